/* From a profiler's steps to windows that leave no time out, since a stall often lies between two steps. */
#include "analysis/device_time.h"

#include <math.h>

#include "analysis/distribution.h"
#include "base/sort.h"

/* What a step at the capture's edge must have of a usual step's operators. */
#define WHOLE_SHARE 0.7

/* The end of the last work before `time_ps`; that time itself if work is going on. */
static int64_t idle_since(const DeviceTime *time, int64_t time_ps)
{
    const Intervals *idle = &time->split.parts[TIME_IDLE];
    if (time_ps <= time->split.span.start)
        return INT64_MIN;

    size_t at;
    PARTITION_POINT(at, idle->count, i, idle->at[i].end < time_ps);
    return at < idle->count ? MIN(idle->at[at].start, time_ps) : time_ps;
}

/* A step's input is often copied before its first operator. */
static bool is_nearly_idle(const DeviceTime *time, Interval span)
{
    const Intervals *parts = time->split.parts;
    return intervals_length_within(&parts[TIME_COMPUTE], span) +
               intervals_length_within(&parts[TIME_COMMUNICATION], span) ==
           0;
}

/* A step that begins with its first operator gains the idle time before that, from the start of its step on the host.
 */
static void add_lead_ins(DeviceTime *time)
{
    const HostActivity *host = time->host;
    int64_t earlier_ps = INT64_MIN;
    FOR_EACH (window, &time->windows) {
        size_t after;
        PARTITION_POINT(after, host->step_starts.count, i, host->step_starts.at[i] <= window->start_ps);
        int64_t own_ps = window->start_ps, marked_ps = after ? host->step_starts.at[after - 1] : INT64_MIN;
        if (marked_ps > earlier_ps && time->ops.count)
            window->start_ps = is_nearly_idle(time, (Interval){marked_ps, own_ps})
                                   ? marked_ps
                                   : MAX(marked_ps, idle_since(time, own_ps));
        earlier_ps = own_ps;
    }
}

static void count_ops(DeviceTime *time)
{
    size_t at = 0;
    for (size_t i = 0; i < time->ops.count; i++) {
        int64_t start_ps = time->profile->ops.at[time->ops.at[i]].start_ps;
        while (at < time->windows.count && time->windows.at[at].end_ps <= start_ps)
            at++;
        if (at < time->windows.count && time->windows.at[at].start_ps <= start_ps)
            time->windows.at[at].op_count++;
    }
}

/* Only the first and the last can be cut short, and that shows only where steps are otherwise alike. */
static void mark_cut_steps(Arena *arena, DeviceTime *time)
{
    size_t count = time->windows.count;
    StepSpan *first = time->windows.at, *last = VEC_LAST(&time->windows);
    double usual = MAX(first->op_count, last->op_count);
    if (count > 2) {
        Samples inner = {0};
        for (const StepSpan *window = first + 1; window < last; window++)
            *VEC_ADD(arena, &inner) = window->op_count;
        usual = MIN(DISTRIBUTION_OF(&inner).min, count > 3 || usual == 0 ? INFINITY : usual);
    }

    first->is_whole = first->op_count >= usual * WHOLE_SHARE;
    last->is_whole = last->op_count >= usual * WHOLE_SHARE;
}

void find_windows(Arena *arena, DeviceTime *time, Bucket steps, bool others_have_steps)
{
    for (size_t i = 0; i < steps.count; i++) {
        const Step *step = &time->profile->steps.at[steps.at[i]];
        *VEC_ADD(arena, &time->windows) = (StepSpan){step->start_ps, step->end_ps, step->number, steps.at[i], 0, true};
    }
    if (!others_have_steps && time->ops.count)
        *VEC_ADD(arena, &time->windows) =
            (StepSpan){time->split.span.start, time->split.span.end, NO_VALUE, NO_ROW, 0, true};

    VEC_SORT_BY(&time->windows, start_ps);
    if (steps.count)
        add_lead_ins(time);

    /* Where numbers skip, the profiler may have been off. */
    for (size_t i = 1; i < time->windows.count; i++) {
        StepSpan *earlier = &time->windows.at[i - 1], *later = &time->windows.at[i];
        bool follows = (uint64_t)later->number - (uint64_t)earlier->number <= 1 || later->number < earlier->number;
        earlier->end_ps = follows && time->ops.count ? later->start_ps : MIN(earlier->end_ps, later->start_ps);
    }

    count_ops(time);
    if (steps.count > 1)
        mark_cut_steps(arena, time);
}
