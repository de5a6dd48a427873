#include "app/cli/report_screen.h"

#include <inttypes.h>
#include <math.h>

#include "app/cli/console.h"
#include "base/sort.h"

enum { SCREEN_LINES = 40, MOST_DEVICES_SHOWN = 6, MOST_CAUSES_SHOWN = 4, FEWEST_OPS = 3, MOST_OPS = 10 };
enum { FINDINGS_IN_FULL = 2, MOST_FINDINGS = 5 };

static const struct {
    TimePart part;
    const char *label, *heading;
} shown_parts[] = {
    {TIME_COMPUTE, "compute", "Compute"},
    {TIME_EXPOSED_COMMUNICATION, "exposed communication", "Exposed comm."},
    {TIME_TRANSFER, "transfers", "Transfers"},
    {TIME_IDLE, "idle", "Idle"},
};

static const char *text_of(const Summary *summary, StrId id)
{
    return summary_text(summary, id).at;
}

/* ---- Findings ---- */

static void print_finding(Screen *screen, const Problem *problem, size_t number, bool in_full)
{
    Buffer *out = screen->out;
    buffer_printf(out, "%3zu. %s%s: ", number, console_style(STYLE_BOLD), problem_kind_name(problem->kind));
    terminal_text(out, str_of(problem->subject));
    buffer_text(out, console_style(STYLE_PLAIN));
    if (problem->cost_ps > 0)
        buffer_printf(out, "  %s, %.0f%%", screen_duration(screen, problem->cost_ps), problem->share * 100);
    buffer_char(out, '\n');
    if (in_full)
        screen_explanation(screen, problem->evidence, problem->advice, problem->sql);
}

static void print_findings(Screen *screen, const Summary *summary, bool shows_all)
{
    Problems problems = find_problems(&screen->arena, summary);
    bool has_host = summary->has_service;
    FOR_EACH (device, &summary->devices)
        has_host |= device->has_host;

    const char *unit = problem_cost_unit(summary);
    const char *blind =
        has_host || !summary->ops.groups.count ? "" : "; the profile has no host activity to explain idle time";
    if (!problems.count) {
        screen_heading(screen, "No findings",
                       SCREEN_TEXT(screen, "no cause costs a notable part of the %s%s", unit, blind));
        return;
    }

    bool has_more = !shows_all && problems.count > FINDINGS_IN_FULL;
    screen_heading(screen, screen_count(screen, problems.count, "finding"),
                   SCREEN_TEXT(screen, "by the time that a fix would save %s %s%s", *unit == 'c' ? "in the" : "per",
                               unit, has_more ? "; --all shows each in full" : blind));
    for (size_t i = 0; i < problems.count && (shows_all || i < MOST_FINDINGS); i++)
        print_finding(screen, &problems.at[i], i + 1, shows_all || i < FINDINGS_IN_FULL);
}

/* ---- Devices ---- */

static const char *device_label(Screen *screen, const Summary *summary, const DeviceSummary *device)
{
    bool has_rank = device->rank != NO_VALUE || summary->devices_seen > 1;
    const char *rank = has_rank ? SCREEN_TEXT(screen, "rank %" PRId64 ", ", summary_rank(device)) : "";
    return SCREEN_TEXT(screen, "%sdevice %" PRId64, rank, device->number);
}

static const char *peak_memory(Screen *screen, const DeviceSummary *device)
{
    return device->peak_memory_bytes == NO_VALUE ? ""
                                                 : readable_size(&screen->arena, (double)device->peak_memory_bytes);
}

static void print_title(Screen *screen, const Summary *summary)
{
    const DeviceSummary *device = summary->devices.at;
    const char *host = text_of(summary, device->host), *memory = peak_memory(screen, device);
    if (summary->devices.count > 1)
        screen_heading(screen, screen_count(screen, summary->devices.count, "device"), text_of(summary, device->name));
    else
        screen_heading(screen, text_of(summary, device->name),
                       SCREEN_TEXT(screen, "%s%s%s, %s%s%s", device_label(screen, summary, device), *host ? " on " : "",
                                   host, screen_count(screen, device->op_count, "operator run"),
                                   *memory ? ", peak memory " : "", memory));
}

static const char *describe_cut_steps(Screen *screen, const Summary *summary)
{
    enum { MOST_NAMED = 6 };
    const char *list = "";
    Map seen = {0};
    FOR_EACH (device, &summary->devices)
        for (const int64_t *number = device->cut_steps; number < device->cut_steps + COUNT_OF(device->cut_steps);
             number++)
            if (*number != NO_VALUE && !(*map_at(&seen, &screen->arena, (uint64_t)*number))++ &&
                seen.count <= MOST_NAMED)
                list = SCREEN_TEXT(screen, "%s%s%" PRId64, list, *list ? ", " : "", *number);
    return *list ? SCREEN_TEXT(screen, "; left out as incomplete: step%s %s", seen.count > 1 ? "s" : "", list) : "";
}

static const char *describe_steps(Screen *screen, const Summary *summary)
{
    if (!summary_has_steps(summary))
        return "from the first operator to the last; the profile marks no steps";

    Tally lengths = {0};
    uint32_t count = 0;
    FOR_EACH (period, &summary->periods)
        tally_add(&lengths, (double)(period->end_ps - period->start_ps));
    FOR_EACH (device, &summary->devices)
        count = MAX(count, device->period_count);

    const char *cut = describe_cut_steps(screen, summary);
    if (count == 1)
        return SCREEN_TEXT(screen, "of one step%s", cut);
    return SCREEN_TEXT(screen, "mean of %" PRIu32 " steps from %s to %s%s", count, screen_duration(screen, lengths.min),
                       screen_duration(screen, lengths.max), cut);
}

static void add_time_row(Screen *screen, const char *label, double part, double whole)
{
    SCREEN_CELLS(screen, label, screen_duration(screen, part), screen_percent(screen, part, whole),
                 screen_bar(screen, part, whole));
}

static const char *cause_title(Screen *screen, const Summary *summary, const StallTotal *cause)
{
    if (!cause->subject || cause->cause == KIND_GC)
        return cause->cause == KIND_HOST_CODE ? "other host code" : cause_label(cause->cause);
    return SCREEN_TEXT(screen, cause->cause == KIND_SYNC ? "after %s" : "in %s", text_of(summary, cause->subject));
}

/* The causes that are worth a line, and then the rest as one. */
static IdleCauses shown_causes(Screen *screen, const Summary *summary, const TimeShares *time, double *rest_ps)
{
    IdleCauses causes = summary_idle_causes(&screen->arena, summary);
    size_t count = 0;
    *rest_ps = time->parts[TIME_IDLE];
    for (; count < MIN(causes.count, MOST_CAUSES_SHOWN) && causes.at[count].idle_ps >= time->total * 0.01; count++)
        *rest_ps -= causes.at[count].idle_ps;

    *rest_ps = count && *rest_ps >= time->total * 0.0005 ? *rest_ps : 0;
    causes.count = count;
    return causes;
}

static void print_split(Screen *screen, const Summary *summary, const TimeShares *time)
{
    SCREEN_COLUMNS(screen, "", "", "", "");
    for (size_t i = 0; i < COUNT_OF(shown_parts); i++)
        if (time->parts[shown_parts[i].part] > 0 || shown_parts[i].part == TIME_IDLE)
            add_time_row(screen, shown_parts[i].label, time->parts[shown_parts[i].part], time->total);

    double rest_ps;
    IdleCauses causes = shown_causes(screen, summary, time, &rest_ps);
    FOR_EACH (cause, &causes)
        add_time_row(screen, SCREEN_TEXT(screen, "  %s", cause_title(screen, summary, cause)), cause->idle_ps,
                     time->total);
    if (rest_ps > 0)
        add_time_row(screen, "  the rest", rest_ps, time->total);
    screen_table(screen, false);
}

static void print_idle_line(Screen *screen, const Summary *summary, const TimeShares *time)
{
    double rest_ps;
    IdleCauses causes = shown_causes(screen, summary, time, &rest_ps);
    const char *line = "Idle, on average:";
    FOR_EACH (cause, &causes)
        line = SCREEN_TEXT(screen, "%s%s %s %s", line, cause == causes.at ? "" : ",",
                           screen_duration(screen, cause->idle_ps), cause_title(screen, summary, cause));
    if (causes.count)
        screen_paragraph(screen, 2, "",
                         rest_ps > 0 ? SCREEN_TEXT(screen, "%s, %s the rest", line, screen_duration(screen, rest_ps))
                                     : line);
}

static void add_device_row(Screen *screen, const Summary *summary, const DeviceSummary *device)
{
    const TimeShares *time = device->period_count ? &device->in_periods : &device->active;
    bool needs_path = summary->capture_count > 1 && device->rank == NO_VALUE;
    SCREEN_CELLS(screen, device_label(screen, summary, device),
                 needs_path ? path_name(text_of(summary, device->path)) : "",
                 device->name == summary->devices.at->name ? "" : text_of(summary, device->name),
                 device->steps.count ? SCREEN_TEXT(screen, "%" PRIu64, device->steps.count) : "",
                 screen_duration(screen, time->total / MAX(device->period_count, 1)));
    for (size_t i = 0; i < COUNT_OF(shown_parts); i++)
        SCREEN_CELLS(screen, screen_percent(screen, time->parts[shown_parts[i].part], time->total));
    SCREEN_CELLS(screen, peak_memory(screen, device));
}

/* When they do not all fit, the ones that wait least and most for the others are those worth seeing. */
static void print_devices(Screen *screen, const Summary *summary)
{
    size_t count = summary->devices.count, shown = count <= MOST_DEVICES_SHOWN + 2 ? count : MOST_DEVICES_SHOWN;
    bool communicates = summary_mean_period(summary).parts[TIME_EXPOSED_COMMUNICATION] > 0;
    SortEntry *order = ARENA_ARRAY(&screen->arena, SortEntry, count);
    for (uint32_t i = 0; i < count; i++) {
        const DeviceSummary *device = &summary->devices.at[i];
        double waits_ps = device->in_periods.parts[communicates ? TIME_EXPOSED_COMMUNICATION : TIME_IDLE];
        order[i] = (SortEntry){sort_key_descending(per_period(device, waits_ps)), i};
    }
    sort_entries(order, count);

    bool *chosen = ARENA_ARRAY(&screen->arena, bool, count);
    for (size_t i = 0; i < count; i++)
        chosen[order[i].item] = i < shown / 2 || count - i <= shown - shown / 2;

    SCREEN_COLUMNS(screen, "Device", "Capture", "Chip", "Steps", "Time");
    for (size_t i = 0; i < COUNT_OF(shown_parts); i++)
        SCREEN_COLUMNS(screen, shown_parts[i].heading);
    SCREEN_COLUMNS(screen, "Peak memory");
    for (size_t i = 0; i < count; i++)
        if (chosen[i])
            add_device_row(screen, summary, &summary->devices.at[i]);
    screen_table(screen, true);
    if (shown < count)
        screen_paragraph(screen, 2, "", "These wait least and most; --json lists all.");
}

static void print_time(Screen *screen, const Summary *summary)
{
    TimeShares time = summary_mean_period(summary);
    const char *title = summary_has_steps(summary) ? "Step time" : "Device time";
    screen_heading(screen, SCREEN_TEXT(screen, "%s %s", title, screen_duration(screen, time.total)),
                   describe_steps(screen, summary));
    if (summary->devices.count == 1) {
        print_split(screen, summary, &time);
    } else {
        print_devices(screen, summary);
        print_idle_line(screen, summary, &time);
    }
}

/* ---- Operators ---- */

static const char *op_place(Screen *screen, const Summary *summary, const OpOverview *op)
{
    const char *place =
        op ? screen_place(screen, text_of(summary, op->all.scope), text_of(summary, op->all.source)) : "";
    return *place && op->scope_count > 1 ? SCREEN_TEXT(screen, "%s +%zu", place, op->scope_count - 1) : place;
}

static void print_operators(Screen *screen, const Summary *summary, size_t top)
{
    size_t count = summary->ops.groups.count;
    double total = tallies_total(&summary->ops);
    OpOverviews overviews = summary_op_overviews(&screen->arena, summary);

    screen_heading(screen, "Top operators",
                   count > top ? SCREEN_TEXT(screen, "%zu of %zu, by device time", top, count) : "by device time");
    SCREEN_COLUMNS(screen, "Operator", "Kind", "Runs", "Total", "Mean", "Share", "Roofline", "Where");
    for (const Tally *op = summary->ops.groups.at; op < summary->ops.groups.at + MIN(top, count); op++) {
        const OpOverview *overview = op_overview_of(&overviews, op);
        double roofline = overview ? series_roofline(&overview->all) : NAN;
        SCREEN_CELLS(screen, summary_op_name(summary, op).at, summary_op_kind(summary, op).at,
                     SCREEN_TEXT(screen, "%" PRIu64, op->count), screen_duration(screen, op->total),
                     screen_duration(screen, tally_mean(op)), screen_percent(screen, op->total, total),
                     isnan(roofline) ? "" : SCREEN_TEXT(screen, "%.0f%%", roofline * 100),
                     op_place(screen, summary, overview));
    }
    screen_table(screen, true);
}

/* ---- The whole ---- */

static size_t ops_that_fit(const Screen *screen, bool partial)
{
    size_t used = screen_line_count(screen) + 3 + (partial ? 2 : 0);
    return used + FEWEST_OPS > SCREEN_LINES ? FEWEST_OPS : MIN(SCREEN_LINES - used, MOST_OPS);
}

void report_screen(Buffer *out, const Summary *summary, ReportLook look)
{
    Screen screen = {.out = out};
    const Service *service = &summary->service;
    if (summary->has_service)
        screen_heading(&screen, screen_count(&screen, service->requests, "request"),
                       SCREEN_TEXT(&screen, "%zu complete, over %s", service->complete,
                                   screen_duration(&screen, service->seconds * 1e12)));
    else if (summary->devices.count)
        print_title(&screen, summary);

    print_findings(&screen, summary, look.shows_all);
    if (summary->has_service)
        service_screen(&screen, summary);
    if (summary->periods.count)
        print_time(&screen, summary);
    if (look.top && summary->ops.groups.count)
        print_operators(&screen, summary, look.top < 0 ? ops_that_fit(&screen, look.partial) : (size_t)look.top);

    if (look.partial)
        screen_heading(&screen, "Partial", "part of the input is damaged or missing, so these figures may be too low");
    arena_free(&screen.arena);
}
