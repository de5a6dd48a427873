/* Gives each gap in a device's critical path to what the host was doing. */
#include "analysis/device_time.h"

#include "base/sort.h"

/* A gap this short is the cost of one launch, whatever code it passes through. */
#define LAUNCH_GAP_PS INT64_C(100000000)

/* In a gap this long, the glue between launches is the host's own work. */
#define LONG_GAP_PS INT64_C(1000000000)

/* No launch takes this long, and no sync on an idle device: something else holds them up. */
#define STUCK_PS INT64_C(2000000000)

typedef struct {
    Arena *arena;
    DeviceTime *time;
    PathGap gap;
    size_t window, idle, spell; /* Cursors, which only move forward. */

    /* Had it not waited in this sync, the host would be this far ahead. */
    Doing sync;
    int64_t lost_lead_ps;
    size_t next_sync;
} Explainer;

static void add_row(Explainer *explainer, Stall stall)
{
    DeviceTime *time = explainer->time;
    Stall *last = time->stalls.count ? VEC_LAST(&time->stalls) : NULL;
    if (last && last->end_ps == stall.start_ps && last->step == stall.step && last->is_idle == stall.is_idle &&
        last->cause == stall.cause && last->subject == stall.subject && last->detail == stall.detail)
        last->end_ps = stall.end_ps;
    else
        *VEC_ADD(explainer->arena, &time->stalls) = stall;
}

/* Whether the device is idle at `time_ps`, and until when that holds. */
static bool is_idle_at(Explainer *explainer, int64_t time_ps, int64_t *until_ps)
{
    const TimeSplit *split = &explainer->time->split;
    const Intervals *idle = &split->parts[TIME_IDLE];
    if (time_ps < split->span.start || time_ps >= split->span.end) {
        *until_ps = time_ps < split->span.start ? split->span.start : INT64_MAX;
        return true;
    }

    while (explainer->idle < idle->count && idle->at[explainer->idle].end <= time_ps)
        explainer->idle++;
    Interval next = explainer->idle < idle->count ? idle->at[explainer->idle] : (Interval){split->span.end, INT64_MAX};
    *until_ps = next.start <= time_ps ? next.end : next.start;
    return next.start <= time_ps;
}

static void add_stall(Explainer *explainer, int64_t start_ps, int64_t end_ps, Doing doing)
{
    const DeviceTime *time = explainer->time;
    while (start_ps < end_ps && explainer->window < time->windows.count) {
        const StepSpan *window = &time->windows.at[explainer->window];
        if (window->end_ps <= start_ps || !window->is_whole) {
            explainer->window++;
        } else if (start_ps < window->start_ps) {
            start_ps = window->start_ps;
        } else {
            int64_t until_ps;
            bool is_idle = is_idle_at(explainer, start_ps, &until_ps);
            until_ps = MIN(until_ps, MIN(end_ps, window->end_ps));
            add_row(explainer, (Stall){start_ps, until_ps, window->number, is_idle, time->device,
                                       explainer->gap.next_op, doing.cause, doing.subject, doing.detail});
            start_ps = until_ps;
        }
    }
}

/* Notes the syncs that began before `time_ps`. The one that blocked longest takes the blame. */
static void follow_syncs(Explainer *explainer, int64_t time_ps)
{
    const HostSpells *spells = &explainer->time->host->spells;
    for (; explainer->next_sync < spells->count && spells->at[explainer->next_sync].start_ps < time_ps;
         explainer->next_sync++) {
        const HostSpell *spell = &spells->at[explainer->next_sync];
        if (spell->doing.cause != KIND_SYNC)
            continue;

        Interval during = {spell->start_ps, MIN(spell->end_ps, explainer->time->split.span.end)};
        during.start = MAX(during.start, explainer->time->split.span.start);
        int64_t blocked_ps =
            during.start >= during.end
                ? 0
                : during.end - during.start - intervals_length_within(&explainer->time->split.parts[TIME_IDLE], during);
        if (blocked_ps > explainer->lost_lead_ps / 4)
            explainer->sync = spell->doing;
        explainer->lost_lead_ps = MIN(explainer->lost_lead_ps, INT64_MAX / 2) + MIN(blocked_ps, INT64_MAX / 2);
    }
}

/* After a sync the queue is empty, so the device feels every launch: that is the sync's cost, up to the lead lost. */
static void add_host_time(Explainer *explainer, int64_t start_ps, int64_t end_ps, Doing doing)
{
    int64_t gap_ps = explainer->gap.end_ps - explainer->gap.start_ps;
    bool is_plain = doing.cause == KIND_HOST_CODE || doing.cause == KIND_UNTRACED;
    bool is_launching = is_plain && gap_ps < (doing.is_glue ? LONG_GAP_PS : LAUNCH_GAP_PS);
    if ((doing.cause == KIND_LAUNCHING || doing.cause == KIND_SYNC) && end_ps - start_ps >= STUCK_PS)
        doing = explainer->time->has_launches ? (Doing){KIND_HOST_CODE, doing.subject, doing.detail, false}
                                              : (Doing){.cause = KIND_WAITING};
    else if (doing.cause == KIND_LAUNCHING || is_launching)
        doing = (Doing){.cause = KIND_LAUNCHING};

    bool is_overhead = doing.cause == KIND_LAUNCHING || (doing.cause == KIND_UNTRACED && gap_ps < LONG_GAP_PS);
    int64_t felt_ps = MIN(end_ps - start_ps, explainer->lost_lead_ps);
    explainer->lost_lead_ps -= felt_ps;
    if (is_overhead) {
        add_stall(explainer, start_ps, start_ps + felt_ps, explainer->sync);
        start_ps += felt_ps;
    }
    add_stall(explainer, start_ps, end_ps, doing);
}

/* A graph's operators are launched once, when it is loaded. That says nothing of when the host asked for this run. */
static bool is_from_loading(const DeviceTime *time, PathGap gap, int64_t launched_ps)
{
    if (gap.end_ps - gap.start_ps < LAUNCH_GAP_PS)
        return false;

    size_t after;
    PARTITION_POINT(after, time->windows.count, i, time->windows.at[i].start_ps <= gap.end_ps);
    return after > 1 && launched_ps < time->windows.at[after - 2].start_ps;
}

static void explain_gap(Explainer *explainer)
{
    const Profile *profile = explainer->time->profile;
    const HostSpells *spells = &explainer->time->host->spells;
    PathGap gap = explainer->gap;
    uint32_t launch = gap.next_op == NO_ROW ? NO_ROW : profile->ops.at[gap.next_op].launch;
    int64_t launched_ps = launch == NO_ROW ? gap.end_ps : MIN(profile->slices.at[launch].end_ps, gap.end_ps);

    launched_ps = is_from_loading(explainer->time, gap, launched_ps) ? gap.end_ps : launched_ps;

    int64_t now_ps = gap.start_ps;
    while (now_ps < launched_ps) {
        while (explainer->spell < spells->count && spells->at[explainer->spell].end_ps <= now_ps)
            explainer->spell++;

        const HostSpell *spell = explainer->spell < spells->count ? &spells->at[explainer->spell] : NULL;
        bool is_traced = spell && spell->start_ps <= now_ps;
        int64_t until_ps = MIN(launched_ps, is_traced ? spell->end_ps : spell ? spell->start_ps : INT64_MAX);
        follow_syncs(explainer, until_ps);
        add_host_time(explainer, now_ps, until_ps,
                      is_traced ? spell->doing
                                : (Doing){KIND_UNTRACED, .detail = spell ? spell->doing.subject : STR_EMPTY});
        now_ps = until_ps;
    }

    bool is_latency = gap.end_ps - now_ps < LAUNCH_GAP_PS;
    add_stall(explainer, now_ps, gap.end_ps, (Doing){.cause = is_latency ? KIND_LAUNCHING : KIND_WAITING});
}

void explain_gaps(Arena *arena, DeviceTime *time, const PathGaps *gaps)
{
    Explainer explainer = {arena, time, .window = 0};
    FOR_EACH (gap, gaps) {
        explainer.gap = *gap;
        explain_gap(&explainer);
    }
}
