/* `anyprof check`. */
#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/remote/mirror_paths.h"
#include "capture/health_report.h"
#include "codec/json_write.h"
#include "export/export.h"
#include "load/load.h"
#include "table/terminal.h"

static const Parameter parameters[] = {
    PATH_ARGUMENT,
    {"fix", PARAMETER_SWITCH, .about = "Parse what is unparsed, without asking"},
    {"rank", PARAMETER_NUMBER, "N", "Check only this rank", .most = INT32_MAX},
    {"lang", PARAMETER_CHOICE, "en|zh", .about = "The language of the report (default: en)"},
    {"quiet", PARAMETER_SWITCH, .about = "Print nothing when the status is valid", .letter = 'q'},
    {0},
};

typedef struct {
    Invocation *invocation;
    Arena arena;
    Healths all, chosen;
    HealthReport report;
    Str printed;
} Check;

static bool examine(Check *check, Error *err)
{
    const char *path = value_of(check->invocation, "path").text;
    Value rank = value_of(check->invocation, "rank");
    healths_free(&check->all);
    if (!health_check(path, &check->arena, &check->all, err))
        return false;

    check->chosen = check->all;
    VEC_DETACH(&check->arena, &check->chosen);
    VEC_KEEP_IF(&check->chosen, health, !rank.text || health_is_of_rank(health, rank.number));
    if (!check->chosen.count)
        return error_set(err, STATUS_PATH, "%s: no capture there says that it is rank %" PRId64, path, rank.number);

    bool is_one_capture = check->chosen.count == 1 && (rank.text || path_is_same(path, check->chosen.at->path));
    check->report =
        health_report(is_one_capture ? check->chosen.at->path : path, &check->chosen, !rank.text && !is_one_capture,
                      (Language)value_of(check->invocation, "lang").number, &check->arena);
    return true;
}

static void print_health(Check *check)
{
    const HealthReport *report = &check->report;
    Buffer out = {0};
    if (is_given(check->invocation, "quiet") && report->status == HEALTH_VALID)
        return;

    if (is_given(check->invocation, "json")) {
        json_open(&out, '{');
        health_report_json(report, &check->arena, &out);
        json_close(&out, '}');
        json_finish(&out);
        buffer_char(&out, '\n');
    }

    for (ReportLine line = 0; line < REPORT_LINES && !is_given(check->invocation, "json"); line++) {
        if (report->lines[line].count) {
            buffer_printf(&out, "%s%s%s", console_style(STYLE_BOLD), health_line_label(report, line),
                          console_style(STYLE_PLAIN));
            terminal_text(&out, str_of(health_line_text(report, line, &check->arena)));
            buffer_char(&out, '\n');
        }
    }
    check->printed = arena_str(&check->arena, buffer_view(&out));
    console_print(&out);
    buffer_free(&out);
}

static bool can_parse(const Health *health)
{
    return health->status == HEALTH_UNPARSED && health->has_raw_data && !is_mirrored(health->path);
}

static void log_parsed(void *context, const char *capture_path, const char *destination, const Outputs *outputs)
{
    (void)context, (void)destination;
    console_log(LOG_INFO, "%s: parsed into %zu files", capture_path, outputs->files.count);
}

/* A capture that cannot be parsed stays unparsed, and the others go on. */
static bool parse_and_examine(Check *check, Error *err)
{
    Notices *notices = &check->invocation->notices;
    FOR_EACH (health, &check->chosen) {
        if (!can_parse(health) || export_path(health->path, &(ExportOptions){.slice_rows = DEFAULT_SLICE_ROWS},
                                              log_parsed, NULL, notices, err))
            continue;
        if (err->status == STATUS_INTERNAL)
            return false;
        notice_error(notices, health->path, "not parsed: ", err);
    }
    return examine(check, err);
}

static bool check_and_offer(Check *check, Error *err)
{
    if (!examine(check, err))
        return false;

    bool any_to_parse = false, fixes = is_given(check->invocation, "fix");
    FOR_EACH (health, &check->chosen)
        any_to_parse |= can_parse(health);

    if (!any_to_parse || !fixes)
        print_health(check);
    if (any_to_parse && !fixes && !is_given(check->invocation, "json"))
        fixes = console_confirm(check->report.language == LANGUAGE_CHINESE ? "现在解析吗？" : "Parse it now?");
    if (!any_to_parse || !fixes)
        return true;

    if (!parse_and_examine(check, err))
        return false;
    print_health(check);
    return true;
}

static void list_answer(Section *section, void *subject)
{
    Check *check = subject;
    section_value(section, &check->report.status, sizeof check->report.status);
    section_value(section, &check->report.is_damaged, sizeof check->report.is_damaged);
    section_text(section, &check->printed);
}

/* Chrome traces are read through, so the answer about them is kept in the index. */
static bool check_traces(Check *check, const Index *index, Error *err)
{
    Notices *notices = &check->invocation->notices;
    Buffer name = {0};
    buffer_str(&name, invocation_key(check->invocation, &check->arena));
    buffer_text(&name, console_style(STYLE_BOLD));

    Section section;
    bool ok = index_load(index, buffer_view(&name), list_answer, check, &section, notices);
    if (ok)
        console_print(&(Buffer){(char *)check->printed.at, check->printed.len, 0});
    else if ((ok = check_and_offer(check, err)))
        index_save(index, buffer_view(&name), list_answer, check, notices, notices->list.count);

    section_close(&section);
    buffer_free(&name);
    return ok;
}

static bool check_path(Check *check, Error *err)
{
    Inputs inputs = {0};
    bool ok = captures_find(&inputs.arena, value_of(check->invocation, "path").text, &inputs.found, err),
         are_traces = ok;
    PathList traces = {0};
    FOR_EACH (capture, &inputs.found) {
        are_traces &= capture->kind == CAPTURE_CHROME;
        *VEC_ADD(&inputs.arena, &traces) = capture->path;
    }

    if (are_traces)
        index_open(&inputs.index, &traces, false);
    ok = ok && (are_traces ? check_traces(check, &inputs.index, err) : check_and_offer(check, err));
    inputs_close(&inputs);
    return ok;
}

static bool run(Invocation *invocation, Error *err)
{
    if (is_given(invocation, "fix") && is_mirrored(value_of(invocation, "path").text))
        return error_set(err, STATUS_USAGE, "--fix does not write to a store; `anyprof export URL -o URL` does");

    Check check = {.invocation = invocation};
    bool ok = check_path(&check, err);
    invocation->outcome = check.report.status == HEALTH_INVALID    ? STATUS_INVALID
                          : check.report.status == HEALTH_UNPARSED ? STATUS_CHECK
                          : check.report.is_damaged                ? STATUS_PARTIAL
                                                                   : STATUS_DONE;
    healths_free(&check.all);
    arena_free(&check.arena);
    return ok;
}

const Command check_command = {
    .name = "check",
    .summary = "Tell whether a capture is whole and parsed, and what it allows",
    .details = "It exits with 0 when valid, 5 when unparsed, 4 when invalid, and 6 when valid but a file is damaged.",
    .examples = "anyprof check node0_52000_20260528202640000_ascend_pt\n"
                "anyprof check ranks/ --fix --lang zh\n"
                "anyprof check ranks/ --rank 3 --json",
    .parameters = {parameters},
    .run = run,
    .effect = COMMAND_WRITES,
};
