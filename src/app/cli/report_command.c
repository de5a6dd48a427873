/* `anyprof report`, which is also what `anyprof PATH` runs. */
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/cli/report_screen.h"
#include "app/cli/split_jobs.h"
#include "app/cluster/results.h"
#include "export/report/report_json.h"
#include "export/report/summarise.h"
#include "export/viewer/viewer.h"

enum { DEFAULT_TOP = 10 };

static const Parameter parameters[] = {
    PATH_ARGUMENT,
    {"steps", PARAMETER_TEXT, "LIST", .about = "Only these steps, such as 3-7 or 2,5,10-"},
    {"rank", PARAMETER_TEXT, "LIST", .about = "Only these ranks, such as 2 or 0-7"},
    REPORT_LOOK_PARAMETERS,
    {"request", PARAMETER_TEXT, "ID", .about = "For an LLM server: say why this request was slow"},
    {"html", PARAMETER_TEXT, "FILE", .about = "Also write the report as one page, which needs no server"},
    SLO_PARAMETER,
    {0},
};

void print_report(Invocation *invocation, const Summary *summary)
{
    int64_t top = number_or(invocation, "top", -1);
    Buffer out = {0};
    if (is_given(invocation, "json")) {
        json_open(&out, '{');
        report_json(&out, summary, top < 0 ? DEFAULT_TOP : (size_t)top);
        print_json_result(&out, &invocation->notices);
    } else {
        report_screen(&out, summary,
                      (ReportLook){top, is_given(invocation, "all"), invocation->notices.damage_count > 0});
        console_print(&out);
    }
    buffer_free(&out);
}

static bool report_request(Invocation *invocation, Inputs *inputs, Error *err)
{
    Profile profile;
    profile_init(&profile);
    RequestStory story;
    LoadOptions options = {.detail = DETAIL_DEVICES, .allow_unstopped = is_given(invocation, "partial")};
    bool ok = load_together(inputs, &options, &profile, &invocation->notices, err) &&
              request_story(&inputs->arena, &profile, value_of(invocation, "request").text, &story, err);

    Buffer out = {0};
    if (ok && is_given(invocation, "json")) {
        json_open(&out, '{');
        request_json(&out, &profile, &story);
        print_json_result(&out, &invocation->notices);
    } else if (ok) {
        request_screen(&out, &profile, &story);
        console_print(&out);
    }

    buffer_free(&out);
    profile_free(&profile);
    return ok;
}

static bool report_all(Invocation *invocation, Inputs *inputs, Summary *summary, Error *err)
{
    const char *page = value_of(invocation, "html").text;
    const char *title = path_name(path_in_full(&inputs->arena, inputs->path));
    bool ok = summarise(inputs, is_given(invocation, "partial"), summary, &invocation->notices, err) &&
              (!page || write_report_page(page, title, summary, &invocation->notices, err));
    if (ok)
        print_report(invocation, summary);
    return ok;
}

static bool read_options(const Invocation *invocation, Summary *summary, Error *err)
{
    if (is_given(invocation, "html") && is_given(invocation, "request"))
        return error_set(err, STATUS_USAGE, "--html writes the whole report, so it does not go with --request");

    const char *objective = value_of(invocation, "slo").text;
    return (!objective || objective_parse(objective, &summary->objective, err)) &&
           number_set_parse(value_of(invocation, "steps").text, "steps", &summary->selection.steps, err) &&
           number_set_parse(value_of(invocation, "rank").text, "rank", &summary->selection.ranks, err);
}

static bool reduce_capture(void *context, const FoundCapture *capture, Buffer *result, Notices *notices, Error *err)
{
    const Invocation *invocation = context;
    LoadOptions options = {.detail = SUMMARY_DETAIL, .allow_unstopped = is_given(invocation, "partial")};
    Profile profile;
    Summary one;
    profile_init(&profile);
    summary_init(&one);

    bool ok = read_options(invocation, &one, err) && load_capture(&options, capture, &profile, notices, err);
    if (ok) {
        summary_reduce(&one, &profile, 0);
        summary_pack(result, &one);
    }
    summary_free(&one);
    profile_free(&profile);
    return ok;
}

/* A device without a rank is known by its place among all, which no part knows. */
static bool report_in_parts(Invocation *invocation, Error *err)
{
    if (is_given(invocation, "rank") || is_given(invocation, "request"))
        return error_set(err, STATUS_USAGE, "--rank and --request are for one machine; give the path of that capture");
    if (is_given(invocation, "html"))
        return error_set(err, STATUS_USAGE, "--html is for one machine; a split job gives text or --json");
    return read_options(invocation, &(Summary){0}, err) &&
           run_split_job(invocation, &(ShardWork){.work = reduce_capture, .context = invocation}, err);
}

static bool run(Invocation *invocation, Error *err)
{
    if (is_split_job(invocation))
        return report_in_parts(invocation, err);

    Inputs inputs = {0};
    Summary summary;
    summary_init(&summary);
    bool ok = read_options(invocation, &summary, err) &&
              inputs_open(&inputs, value_of(invocation, "path").text, is_given(invocation, "bypass_cache"), err);

    if (ok && is_given(invocation, "request"))
        ok = report_request(invocation, &inputs, err);
    else if (ok)
        ok = report_all(invocation, &inputs, &summary, err);

    summary_free(&summary);
    inputs_close(&inputs);
    return ok;
}

const Command report_command = {
    .name = "report",
    .summary = "Name what slows the job, and show where the time went",
    .details = "Findings come first, by the time that fixing each would save, with evidence, a next step and a query.\n"
               "Then each device's time, with idle time by what the host was doing, and the top operators.\n"
               "For an LLM server: latencies, throughput and cache use.",
    .examples = "anyprof traces/\n"
                "anyprof report traces/ --rank 2 --steps 10- --all\n"
                "anyprof report traces/ --top 25 --json",
    .parameters = {parameters, analysis_parameters, split_job_parameters},
    .run = run,
};
