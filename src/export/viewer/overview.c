/* A run's health and its report. */
#include <sys/stat.h>

#include "analysis/op_names.h"
#include "base/text.h"
#include "capture/health_report.h"
#include "export/report/report_json.h"
#include "export/viewer/model.h"
#include "load/load.h"

enum { TOP_OPERATORS = 12 };
#define MOST_BYTES_READ (256 * MIB)

static void add_categories(Buffer *out, const Summary *summary)
{
    double totals_ps[CATEGORY_COUNT] = {0};
    FOR_EACH (series, &summary->series)
        if (series->side == SIDE_DEVICE)
            totals_ps[series->category] += series->total_ps;

    json_open(out, '{');
    for (OpCategory category = 0; category < CATEGORY_COUNT; category++)
        if (totals_ps[category] > 0)
            json_milliseconds(json_key(out, op_category_name(category)),
                              totals_ps[category] / (double)MAX(summary->periods.count, 1));
    json_close(out, '}');
}

void view_report_json(Buffer *out, const Summary *summary, Notices *notices)
{
    json_open(out, '{');
    report_json(out, summary, TOP_OPERATORS);
    report_periods_json(out, summary);
    add_categories(json_key(out, "categories_ms"), summary);
    notices_json(out, notices);
    json_close(out, '}');
}

bool view_report_tool(ToolCall *call, Error *err)
{
    const Summary *summary = run_summary(call->run, err);
    if (summary)
        view_report_json(&call->body, summary, call->run->notices);
    json_finish(&call->body);
    return summary;
}

/* ---- Health ---- */

/* A trace names its devices only when it is read, which a list of runs can afford for small ones. */
static bool is_quick_to_read(const FoundCaptures *found)
{
    uint64_t size = 0;
    struct stat info;
    FOR_EACH (capture, found)
        size += stat(capture->path, &info) == 0 && S_ISREG(info.st_mode) ? (uint64_t)info.st_size : MOST_BYTES_READ;
    return size < MOST_BYTES_READ;
}

/* How many there are of each name. */
static void add_devices(Buffer *out, const FoundCaptures *found, const HealthReport *report, Arena *arena)
{
    Profile profile;
    Notices ignored;
    Error err;
    profile_init(&profile);
    notices_init(&ignored);
    for (size_t i = 0, count = is_quick_to_read(found) ? found->count : 0; i < count; i++)
        load_capture(&(LoadOptions){.allow_unstopped = true}, &found->at[i], &profile, &ignored, &err);

    Tallies names = {0};
    FOR_EACH (device, &profile.devices)
        tally_of(&names, arena, device->name)->count++;
    if (!profile.captures.count && report->card_count && found->at->kind != CAPTURE_SERVING)
        tally_of(&names, arena, intern_text(&profile.strings, "Ascend"))->count = report->card_count;

    json_open(out, '{');
    FOR_EACH (name, &names.groups)
        json_uint(json_any_key(out, profile_text(&profile, (StrId)name->key)), name->count);
    json_close(out, '}');
    notices_free(&ignored);
    profile_free(&profile);
}

bool view_health_tool(ToolCall *call, Error *err)
{
    (void)err;
    FoundCaptures found = run_found_captures(call->run);
    Healths healths = health_of_found(&found, call->arena);
    const char *path = found.count > 1 ? path_parent(call->arena, found.at->path) : found.at->path;
    Language language = str_is(call_text(call, "lang"), "zh") ? LANGUAGE_CHINESE : LANGUAGE_ENGLISH;
    HealthReport report = health_report(path, &healths, found.count > 1, language, call->arena);

    json_open(&call->body, '{');
    health_report_json(&report, call->arena, &call->body);
    add_devices(json_key(&call->body, "devices"), &found, &report, call->arena);
    json_close(&call->body, '}');
    json_finish(&call->body);
    healths_free(&healths);
    return true;
}
