/* Findings about what the host did while the device waited. */
#include "analysis/finder.h"

#include <inttypes.h>

/* Less than this is no problem, whatever its share. */
#define LEAST_COST_PS 20e6

/* Of the step. */
#define SCATTERED_SHARE 0.15
#define UNSEEN_SHARE 0.25

static const struct {
    const char *label;
    ProblemKind kind;
    double least_share; /* Of the step. 0 for a cause that is never a finding. */
    const char *advice;
} causes[KIND_COUNT] = {
    [KIND_HOST_CODE] =
        {"host code", PROBLEM_HOST_BOUND, 0.05,
         "Move this work off the thread that launches, do it less often, or launch the next step's work before it."},
    [KIND_DATA_LOADER] =
        {"the data loader", PROBLEM_HOST_BOUND, 0.05,
         "Prefetch batches in the background: add loader workers, and move decoding and augmentation into them."},
    [KIND_GC] = {"garbage collection", PROBLEM_HOST_BOUND, 0.05,
                 "Call gc.freeze() after setup, or gc.disable() and collect on all ranks in the same step."},
    [KIND_SYNC] = {"a sync", PROBLEM_HOST_SYNC, 0.05,
                   "Keep the value on the device and read it every few steps, or copy it without blocking and read it "
                   "a step later."},
    [KIND_COMPILATION] = {"compilation", PROBLEM_RECOMPILATION, 0.02,
                          "Find what changes between calls, usually a shape or a Python constant: pad or bucket it, or "
                          "mark it as dynamic."},
    [KIND_LAUNCHING] =
        {"launching", PROBLEM_LAUNCH_BOUND, 0.15,
         "Launch less: capture the step as a graph, compile it to fuse operators, or use a larger batch."},
    [KIND_COPYING] = {"copying", PROBLEM_DATA_MOVEMENT, 0.05,
                      "Copy from pinned memory without blocking, and send the next batch while this one computes."},
    [KIND_ALLOCATING] = {"allocating memory", PROBLEM_MEMORY_PRESSURE, 0.05,
                         "The allocator goes to the driver while the job runs. Stop emptying its cache, keep shapes "
                         "steady, or lower the peak."},
    [KIND_WAITING] = {"held on the device", PROBLEM_HOST_BOUND, 0, ""},
    [KIND_UNTRACED] = {"untraced host time", PROBLEM_HOST_BOUND, 0.10,
                       "Trace the host with a named range around each part of the loop, or with Python stacks, to see "
                       "what runs there."},
};

const char *cause_label(Kind cause)
{
    return causes[cause].label;
}

const StallTotal *device_stall(const Summary *summary, const DeviceSummary *device, StrId cause, StrId subject)
{
    for (size_t i = device->first_stall; i < device->first_stall + device->stall_count; i++)
        if (summary->stalls.at[i].cause == cause && summary->stalls.at[i].subject == subject)
            return &summary->stalls.at[i];
    return NULL;
}

const char *say_stall(Finder *finder, const StallTotal *stall)
{
    if (!stall->subject || stall->cause == KIND_GC)
        return cause_label(stall->cause);
    return stall->cause == KIND_HOST_CODE
               ? say_text(finder, stall->subject)
               : SAY(finder, "%s (%s)", say_text(finder, stall->subject), cause_label(stall->cause));
}

static bool is_warm_up(const StallTotal *stall, uint32_t period_count)
{
    return period_count > 1 && stall->first_period_ps > stall->total_ps * 0.9;
}

const char *advice_for_stall(const StallTotal *stall)
{
    return causes[stall->cause].advice;
}

static double stall_cost(const Finder *finder, const DeviceSummary *device, const void *context)
{
    const StallTotal *wanted = context, *own = device_stall(finder->summary, device, wanted->cause, wanted->subject);
    return own ? per_period(device, own->total_ps) : 0;
}

static const char *say_how_often(Finder *finder, const DeviceSummary *device, const StallTotal *stall)
{
    if (device->period_count < 2)
        return "";
    if (is_warm_up(stall, device->period_count))
        return " Nearly all of it is in the first step.";
    if (stall->periods == device->period_count)
        return " It does so in every step.";
    return SAY(finder, " It does so in %" PRIu32 " of %" PRIu32 " steps, for up to %s.", stall->periods,
               device->period_count, say_time(finder, (double)(stall->longest.end - stall->longest.start)));
}

static const char *say_evidence(Finder *finder, const DeviceSummary *device, const StallTotal *stall)
{
    const char *cost = SAY(finder, "%s%s", say_time(finder, per_period(device, stall->total_ps)), finder->per);
    const char *often = say_how_often(finder, device, stall);
    const char *detail = stall->detail ? SAY(finder, " (%s)", say_text(finder, stall->detail)) : "";
    double ops = (double)MAX(device->period_ops, 1), busy = device->in_periods.parts[TIME_COMPUTE];

    switch (stall->cause) {
    case KIND_LAUNCHING:
        return SAY(finder, "The device waits %s for launches: its %.0f operators run %s each, with gaps of %s.", cost,
                   per_period(device, ops), say_time(finder, busy / ops), say_time(finder, stall->total_ps / ops));
    case KIND_SYNC:
        return SAY(finder,
                   "%s%s blocks the host until the queue is empty, and the device then waits %s for new work.%s",
                   say_text(finder, stall->subject), detail, cost, often);
    case KIND_UNTRACED:
        if (!device->has_host)
            return SAY(finder, "The device idles %s in long gaps, and the profile has no host activity to say why.%s",
                       cost, often);
        return SAY(finder, "The device waits %s while the host is in code that no range or operator covers%s.%s", cost,
                   stall->detail ? SAY(finder, ", just before %s", say_text(finder, stall->detail)) : "", often);
    case KIND_COMPILATION:
        return SAY(finder, "The device waits %s while the host compiles, most of all in %s.%s", cost,
                   say_text(finder, stall->subject), often);
    case KIND_GC:
        return SAY(finder, "The device waits %s while Python collects garbage%s.%s", cost, detail, often);
    default:
        return SAY(finder, "The device waits %s while the host is in %s%s.%s", cost, say_text(finder, stall->subject),
                   detail, often);
    }
}

static void add_stall(Finder *finder, const DeviceSummary *device, const StallTotal *stall)
{
    const char *subject = stall->subject ? say_text(finder, stall->subject) : cause_label(stall->cause);
    const char *of_subject =
        stall->subject && stall->cause != KIND_COMPILATION
            ? SAY(finder, " AND subject = %s", say_sql_text(finder, summary_text(finder->summary, stall->subject)))
            : "";
    const char *of_device =
        finder->summary->devices_seen > 1 ? SAY(finder, " AND device_id = %" PRIu32, device->id) : "";

    finder_add(
        finder,
        (Problem){causes[stall->cause].kind, stall->cause == KIND_LAUNCHING ? "kernel launches" : subject,
                  kind_name(stall->cause), per_period(device, stall->total_ps),
                  .evidence = say_evidence(finder, device, stall),
                  .advice = is_warm_up(stall, device->period_count)
                                ? "This looks like warm-up. Start profiling later, or leave the step out with --steps."
                                : advice_for_stall(stall),
                  .sql = SAY(finder, "SELECT sum(dur_ps) / %" PRIu32 "e9 AS ms FROM stalls WHERE cause = '%s'%s%s%s",
                             device->period_count, kind_name(stall->cause), of_subject, of_device,
                             say_sql_steps(finder, "step")),
                  .device = device, .window = stall->longest});
}

/* What the host does in only one step may be rare in the job, so it must cost twice as much. */
static bool is_notable(const Finder *finder, const DeviceSummary *device, const StallTotal *stall)
{
    bool may_be_rare = causes[stall->cause].kind == PROBLEM_HOST_BOUND && stall->periods == 1 && *finder->per;
    double least_ps = device->in_periods.total * causes[stall->cause].least_share * (may_be_rare ? 2 : 1);
    return stall->total_ps >= least_ps && per_period(device, stall->total_ps) >= LEAST_COST_PS;
}

static bool is_scattered(const Finder *finder, const DeviceSummary *device, const StallTotal *stall)
{
    return stall->cause == KIND_HOST_CODE && (!stall->subject || !is_notable(finder, device, stall));
}

static double scattered_cost(const Finder *finder, const DeviceSummary *device, const void *context)
{
    (void)context;
    const StallTotal *stalls = finder->summary->stalls.at + device->first_stall;
    double total_ps = 0;
    for (const StallTotal *stall = stalls; stall < stalls + device->stall_count; stall++)
        total_ps += is_scattered(finder, device, stall) ? stall->total_ps : 0;
    return per_period(device, total_ps);
}

/* Many ranges that each cost little, or one that is named anew in each step. */
static void find_scattered_code(Finder *finder)
{
    const DeviceSummary *device = typical_device(finder, scattered_cost, NULL);
    double cost_ps = device ? scattered_cost(finder, device, NULL) : 0;
    if (cost_ps < LEAST_COST_PS || cost_ps < per_period(device, device->in_periods.total) * SCATTERED_SHARE)
        return;

    const StallTotal *stalls = finder->summary->stalls.at + device->first_stall, *largest = NULL;
    for (const StallTotal *stall = stalls; stall < stalls + device->stall_count; stall++)
        if (is_scattered(finder, device, stall) &&
            (!largest || !largest->subject || (stall->subject && stall->total_ps > largest->total_ps)))
            largest = stall;

    finder_add(finder,
               (Problem){PROBLEM_HOST_BOUND, "scattered host code", kind_name(KIND_HOST_CODE), cost_ps,
                         .evidence = SAY(
                             finder, "The device waits %s%s for many ranges and functions that each cost little%s%s.",
                             say_time(finder, cost_ps), finder->per, largest->subject ? ", such as " : "",
                             say_text(finder, largest->subject)),
                         .advice = advice_for_stall(largest),
                         .sql = SAY(finder,
                                    "SELECT subject, sum(dur_ps) / %" PRIu32
                                    "e9 AS ms FROM stalls WHERE cause = 'host_code' AND device_id = %" PRIu32
                                    "%s GROUP BY 1 ORDER BY 2 DESC",
                                    device->period_count, device->id, say_sql_steps(finder, "step")),
                         .device = device, .window = largest->longest});
}

/* Launched work does not start on an idle device, unless something runs there that the profile does not show. */
static void find_unseen_work(Finder *finder)
{
    const StallTotal wanted = {.cause = KIND_WAITING};
    const DeviceSummary *device = typical_device(finder, stall_cost, &wanted);
    const StallTotal *stall = device ? device_stall(finder->summary, device, KIND_WAITING, STR_EMPTY) : NULL;
    if (!stall || !device->vendor || stall->idle_ps < device->in_periods.total * UNSEEN_SHARE)
        return;

    finder_add(
        finder,
        (Problem){PROBLEM_INCOMPLETE_CAPTURE, "unseen device work", kind_name(KIND_WAITING),
                  .evidence = SAY(
                      finder,
                      "For %s%s, work is launched but does not start, and nothing in the profile runs on the device.",
                      say_time(finder, per_period(device, stall->idle_ps)), finder->per),
                  .advice = "See whether another process shares the device, or whether the profiler dropped kernels "
                            "such as collectives.",
                  .sql = SAY(finder,
                             "SELECT sum(dur_ps) / %" PRIu32
                             "e9 AS ms FROM stalls WHERE cause = 'waiting' AND idle AND device_id = %" PRIu32 "%s",
                             device->period_count, device->id, say_sql_steps(finder, "step")),
                  .device = device, .window = stall->longest});
}

void find_stalls(Finder *finder)
{
    find_unseen_work(finder);
    find_scattered_code(finder);

    Map seen = {0};
    FOR_EACH (stall, &finder->summary->stalls) {
        bool is_remainder = !stall->subject && stall->cause != KIND_LAUNCHING && stall->cause != KIND_UNTRACED;
        if (causes[stall->cause].least_share == 0 || is_remainder ||
            (*map_at(&seen, finder->arena, key_of_pair(stall->cause, stall->subject)))++)
            continue;

        const DeviceSummary *device = typical_device(finder, stall_cost, stall);
        const StallTotal *own = device ? device_stall(finder->summary, device, stall->cause, stall->subject) : NULL;
        if (own && is_notable(finder, device, own))
            add_stall(finder, device, own);
    }
}
