/* `anyprof check`. */
#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/remote/mirror.h"
#include "capture/health_report.h"
#include "export/export.h"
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

static void print_report(Check *check)
{
    const HealthReport *report = &check->report;
    Buffer out = {0};
    if (is_given(check->invocation, "quiet") && report->status == HEALTH_VALID)
        return;

    if (is_given(check->invocation, "json")) {
        json_open(&out, '{');
        health_report_json(report, &check->arena, &out);
        print_json_object(&out);
    }

    for (ReportLine line = 0; line < REPORT_LINES && !is_given(check->invocation, "json"); line++) {
        if (report->lines[line].count) {
            buffer_printf(&out, "%s%s%s", console_style(STYLE_BOLD), health_line_label(report, line),
                          console_style(STYLE_PLAIN));
            terminal_text(&out, str_of(health_line_text(report, line, &check->arena)));
            buffer_char(&out, '\n');
        }
    }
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
        print_report(check);
    if (any_to_parse && !fixes && !is_given(check->invocation, "json"))
        fixes = console_confirm(check->report.language == LANGUAGE_CHINESE ? "现在解析吗？" : "Parse it now?");
    if (!any_to_parse || !fixes)
        return true;

    if (!parse_and_examine(check, err))
        return false;
    print_report(check);
    return true;
}

static bool run(Invocation *invocation, Error *err)
{
    if (is_given(invocation, "fix") && is_mirrored(value_of(invocation, "path").text))
        return error_set(err, STATUS_USAGE, "--fix does not write to a store; `anyprof export URL -o URL` does");

    Check check = {.invocation = invocation};
    bool ok = check_and_offer(&check, err);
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
