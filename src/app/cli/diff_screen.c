#include "app/cli/diff_screen.h"

#include <math.h>

#include "app/cli/screen.h"

enum { MOST_SCOPES = 4 };

static const char *signed_time(Screen *screen, double picoseconds)
{
    return SCREEN_TEXT(screen, "%s%s",
                       picoseconds > 0   ? "+"
                       : picoseconds < 0 ? "-"
                                         : "",
                       screen_duration(screen, fabs(picoseconds)));
}

static const char *signed_percent(Screen *screen, double before, double after)
{
    return before > 0 ? SCREEN_TEXT(screen, "%+.1f%%", (after / before - 1) * 100) : after > 0 ? "new" : "";
}

static const char *verdict_on(Screen *screen, const Measure *measure)
{
    if (measure_changed(measure))
        return measure_delta(measure) > 0 ? "slower" : "faster";
    return measure_delta(measure) == 0 || isinf(measure->noise)
               ? ""
               : SCREEN_TEXT(screen, "within noise of %s", screen_duration(screen, measure->noise));
}

static void add_total(Screen *screen, const char *label, const Measure *measure)
{
    if (measure->before > 0 || measure->after > 0)
        SCREEN_CELLS(screen, label, screen_duration(screen, measure->before), screen_duration(screen, measure->after),
                     signed_time(screen, measure_delta(measure)),
                     signed_percent(screen, measure->before, measure->after), verdict_on(screen, measure));
}

static const char *describe_side(Screen *screen, const Summary *summary)
{
    uint32_t steps = 0;
    FOR_EACH (device, &summary->devices)
        steps = MAX(steps, device->period_count);
    return SCREEN_TEXT(screen, "%s on %s",
                       summary_has_steps(summary) ? screen_count(screen, steps, "step") : "all the work",
                       screen_count(screen, summary->devices.count, "device"));
}

static void print_totals(Screen *screen, const Diff *diff)
{
    screen_heading(
        screen, "Mean step",
        SCREEN_TEXT(screen, "%s, then %s", describe_side(screen, diff->before), describe_side(screen, diff->after)));
    SCREEN_COLUMNS(screen, "", "Before", "After", "Change", "", "");
    add_total(screen, "step time", &diff->step);
    add_total(screen, "  device time", &diff->device);
    add_total(screen, "  exposed communication", &diff->communication);
    add_total(screen, "  idle", &diff->idle);
    screen_table(screen, true);
}

static const char *shift_of(Screen *screen, double before, double after)
{
    return SCREEN_TEXT(screen, "%s -> %s", screen_duration(screen, before), screen_duration(screen, after));
}

static void print_service(Screen *screen, const Diff *diff)
{
    const Service *before = &diff->before->service, *after = &diff->after->service;
    screen_heading(screen, "Latency",
                   SCREEN_TEXT(screen, "of %s, then %zu", screen_count(screen, before->complete, "complete request"),
                               after->complete));
    SCREEN_COLUMNS(screen, "", "P50", "P99", "Mean", "", "");
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++) {
        const Distribution *first = &before->latencies[kind], *second = &after->latencies[kind];
        if (first->count && second->count)
            SCREEN_CELLS(screen, latency_label(kind), shift_of(screen, first->p50, second->p50),
                         shift_of(screen, first->p99, second->p99), shift_of(screen, first->mean, second->mean),
                         signed_percent(screen, first->mean, second->mean),
                         measure_changed(&diff->latencies[kind]) ? verdict_on(screen, &diff->latencies[kind])
                                                                 : "within noise");
    }
    screen_table(screen, true);

    screen_heading(screen, "Throughput",
                   SCREEN_TEXT(screen, "%.0f -> %.0f output tokens/s, with %lld -> %lld preemptions",
                               service_rate(before, before->output_tokens), service_rate(after, after->output_tokens),
                               (long long)before->preemptions, (long long)after->preemptions));
}

/* From the largest, in the direction of `sign`. NULL after the last. */
static const Change *change_at(const Changes *changes, size_t position, int sign)
{
    const Change *change =
        position >= changes->count ? NULL : &changes->at[sign > 0 ? position : changes->count - 1 - position];
    return change && measure_delta(&change->time) * sign > 0 ? change : NULL;
}

static const char *describe_runs(Screen *screen, const Change *change)
{
    bool differs =
        fabs(change->runs_after - change->runs_before) >= 0.5 && change->runs_before > 0 && change->runs_after > 0;
    return change->side == SIDE_DEVICE && differs
               ? SCREEN_TEXT(screen, "%.0f -> %.0f", change->runs_before, change->runs_after)
               : "";
}

static void print_scopes(Screen *screen, const Changes *scopes, int sign)
{
    const char *line = "By scope:";
    const Change *scope;
    size_t count = 0;
    for (; count < MOST_SCOPES && (scope = change_at(scopes, count, sign)); count++)
        line = SCREEN_TEXT(screen, "%s%s %s %s", line, count ? "," : "", scope->scope,
                           signed_time(screen, measure_delta(&scope->time)));
    if (count)
        screen_paragraph(screen, 2, "", line);
}

/* Each side keeps a share of the rows, so that the host's larger swings do not push out the device's changes. */
static void print_changes(Screen *screen, const Diff *diff, int sign, size_t top)
{
    size_t count = 0, shown = 0, on_device = 0, elsewhere = 0;
    const Change *change;
    for (; (change = change_at(&diff->changes, count, sign)); count++)
        on_device += change->side == SIDE_DEVICE;

    SCREEN_COLUMNS(screen, "Change", "Side", "Name", "Before", "After", "Runs", "Where");
    for (size_t i = 0; i < count && shown < top; i++) {
        change = change_at(&diff->changes, i, sign);
        if (change->side != SIDE_DEVICE && elsewhere++ >= top - MIN(on_device, top / 2))
            continue;

        shown++;
        SCREEN_CELLS(screen, signed_time(screen, measure_delta(&change->time)), side_name(change->side), change->name,
                     change->runs_before > 0 ? screen_duration(screen, change->time.before) : "-",
                     change->runs_after > 0 ? screen_duration(screen, change->time.after) : "-",
                     describe_runs(screen, change), screen_place(screen, change->scope, change->source));
    }

    if (count)
        screen_heading(screen, sign > 0 ? "Slower" : "Faster",
                       shown < count ? SCREEN_TEXT(screen, "%zu of %zu; --top lists more", shown, count) : "");
    screen_table(screen, true);
    if (count)
        print_scopes(screen, &diff->scopes, sign);
}

static void print_gate(Screen *screen, const Diff *diff, double gate)
{
    Trips trips = diff_gate(&screen->arena, diff, gate);
    const char *names = "";
    FOR_EACH (trip, &trips)
        names = SCREEN_TEXT(screen, "%s%s%s", names, *names ? " and " : "", *trip);
    screen_heading(screen, trips.count ? "Gate failed" : "Gate passed",
                   SCREEN_TEXT(screen, "%s rose by more than %g%% and beyond noise", trips.count ? names : "no total",
                               gate * 100));
}

void diff_screen(Buffer *out, const Diff *diff, size_t top, double gate)
{
    Screen screen = {.out = out};
    if (diff->has_service)
        print_service(&screen, diff);
    if (diff->before->periods.count && diff->after->periods.count)
        print_totals(&screen, diff);

    print_changes(&screen, diff, 1, top);
    print_changes(&screen, diff, -1, top);
    if (!diff->changes.count && !diff->has_service)
        screen_heading(&screen, "No change", "in any operator, host range or cause of idle time stands out from noise");

    if (diff->cautions.count)
        screen_heading(&screen, "Take care", "");
    FOR_EACH (caution, &diff->cautions)
        screen_paragraph(&screen, 2, "", *caution);
    if (gate >= 0)
        print_gate(&screen, diff, gate);
    arena_free(&screen.arena);
}
