/* `anyprof diff`. */
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/diff_screen.h"
#include "app/cli/json_result.h"
#include "base/text.h"
#include "export/report/report_json.h"
#include "export/report/summarise.h"

enum { DEFAULT_TOP = 8 };

static const Parameter parameters[] = {
    {"before", PARAMETER_ARGUMENT, "BEFORE", .about = "A capture, or a folder that holds several",
     .place = PLACE_SOURCE},
    {"after", PARAMETER_ARGUMENT, "AFTER", "Another (default: BEFORE, to compare its steps or ranks)", .optional = true,
     .place = PLACE_SOURCE},
    {"fail-above", PARAMETER_TEXT, "PERCENT", .about = "Exit 5 if step time or device time rose by more, such as 5%"},
    {"steps", PARAMETER_TEXT, "LIST", .about = "Only these steps of both, such as 3-7 or 2,5,10-"},
    {"before-steps", PARAMETER_TEXT, "LIST", .about = "Only these steps of BEFORE"},
    {"after-steps", PARAMETER_TEXT, "LIST", .about = "Only these steps of AFTER"},
    {"rank", PARAMETER_TEXT, "LIST", .about = "Only these ranks of both"},
    {"before-rank", PARAMETER_TEXT, "LIST", .about = "Only these ranks of BEFORE"},
    {"after-rank", PARAMETER_TEXT, "LIST", .about = "Only these ranks of AFTER"},
    {"top", PARAMETER_NUMBER, "N", "How many changes to show in each direction (default: 8)", .most = INT32_MAX},
    {0},
};

typedef struct {
    const char *path, *steps_flag, *rank_flag;
    Inputs inputs;
    Summary summary;
} Operand;

static bool read_gate(const char *text, double *gate, Error *err)
{
    Str number = str_trim(str_of(text ? text : ""));
    double percent = -100;
    str_cut_suffix(&number, "%");
    if (text && !(str_to_double(number, &percent) && percent >= 0 && percent < 1e9))
        return error_set(err, STATUS_INVALID, "--fail-above takes a percentage, such as 5%%; not '%s'", text);

    *gate = percent / 100;
    return true;
}

static bool read_numbers(const Invocation *invocation, const char *own, const char *shared, NumberSet *set, Error *err)
{
    const char *flag = is_given(invocation, own) ? own : shared;
    return number_set_parse(value_of(invocation, flag).text, flag, set, err);
}

static bool read_selection(const Invocation *invocation, Operand *operand, Error *err)
{
    Selection *selection = &operand->summary.selection;
    return read_numbers(invocation, operand->steps_flag, "steps", &selection->steps, err) &&
           read_numbers(invocation, operand->rank_flag, "rank", &selection->ranks, err);
}

/* A gate must not pass because a profile is empty. */
static bool load_operand(Invocation *invocation, Operand *operand, Error *err)
{
    return inputs_open(&operand->inputs, operand->path, is_given(invocation, "bypass_cache"), err) &&
           summarise(&operand->inputs, is_given(invocation, "partial"), &operand->summary, &invocation->notices, err) &&
           (operand->summary.periods.count || operand->summary.service.complete ||
            error_set(err, STATUS_INVALID, "%s: it has no operator, step or complete request to compare",
                      operand->path));
}

static void print_diff(Invocation *invocation, const Summary *before, const Summary *after, double gate)
{
    Arena arena = {0};
    Buffer out = {0};
    Diff diff = diff_summaries(&arena, before, after);
    if (gate >= 0 && diff_gate(&arena, &diff, gate).count)
        invocation->outcome = STATUS_CHECK;

    if (is_given(invocation, "json")) {
        FOR_EACH (caution, &diff.cautions)
            notice(&invocation->notices, NOTICE_WARNING, "diff", "%s", *caution);
        json_open(&out, '{');
        diff_json(&out, &diff, gate);
        print_json_result(&out, &invocation->notices);
    } else {
        diff_screen(&out, &diff, (size_t)number_or(invocation, "top", DEFAULT_TOP), gate);
        console_print(&out);
    }
    buffer_free(&out);
    arena_free(&arena);
}

static bool compare(Invocation *invocation, Operand *before, Operand *after, Error *err)
{
    double gate = -1;
    if (!read_gate(value_of(invocation, "fail-above").text, &gate, err) || !read_selection(invocation, before, err) ||
        !read_selection(invocation, after, err))
        return false;
    if (!after->path && memcmp(&before->summary.selection, &after->summary.selection, sizeof(Selection)) == 0)
        return error_set(err, STATUS_USAGE,
                         "diff needs AFTER, or two parts of one run, as in --before-rank 0 --after-rank 2");

    after->path = after->path ? after->path : before->path;
    if (!load_operand(invocation, before, err) || !load_operand(invocation, after, err))
        return false;
    if (before->summary.has_service != after->summary.has_service &&
        !(before->summary.periods.count && after->summary.periods.count))
        return error_set(err, STATUS_INVALID, "only one of %s and %s is a capture of an LLM server", before->path,
                         after->path);

    print_diff(invocation, &before->summary, &after->summary, gate);
    return true;
}

static bool run(Invocation *invocation, Error *err)
{
    Operand operands[] = {{value_of(invocation, "before").text, "before-steps", .rank_flag = "before-rank"},
                          {value_of(invocation, "after").text, "after-steps", .rank_flag = "after-rank"}};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        summary_init(&operands[i].summary);

    bool ok = compare(invocation, &operands[0], &operands[1], err);
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        summary_free(&operands[i].summary);
        inputs_close(&operands[i].inputs);
    }
    return ok;
}

const Command diff_command = {
    .name = "diff",
    .summary = "Show what got slower, and what got faster",
    .details =
        "The change per step, by device operator, scope, host range and cause of idle time. Only what stands out\n"
        "from the noise between steps is listed. For an LLM server: the change in latencies.",
    .examples = "anyprof diff before/ after/\n"
                "anyprof diff before/ after/ --fail-above 5%\n"
                "anyprof diff job/ --before-rank 0 --after-rank 2",
    .parameters = {parameters, analysis_parameters},
    .run = run,
};
