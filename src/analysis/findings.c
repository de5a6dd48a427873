#include "analysis/finder.h"

#include <inttypes.h>

#include "base/sort.h"
#include "table/terminal.h"

/* Memory that is this full makes allocators free and retry. */
#define FULL_MEMORY_SHARE 0.95

const char *problem_kind_name(ProblemKind kind)
{
    static const char *const names[PROBLEM_KIND_COUNT] = {
        "host_bound",  "host_sync",         "launch_bound",    "slow_rank",     "exposed_communication",
        "hot_op",      "data_movement",     "memory_pressure", "recompilation", "queueing",
        "kv_pressure", "incomplete_capture"};
    return names[kind];
}

const char *problem_cost_unit(const Summary *summary)
{
    return summary->has_service ? "request" : summary_has_steps(summary) ? "step" : "capture";
}

void finder_add(Finder *finder, Problem problem)
{
    problem.cause = problem.cause ? problem.cause : "";
    problem.share = finder->period_ps > 0 ? MIN(problem.cost_ps / finder->period_ps, 1) : 0;
    *VEC_ADD(finder->arena, &finder->problems) = problem;
}

const char *say_time(Finder *finder, double picoseconds)
{
    return readable_duration(finder->arena, picoseconds);
}

const char *say_text(const Finder *finder, StrId id)
{
    return summary_text(finder->summary, id).at;
}

const char *say_sql_text(Finder *finder, Str text)
{
    Buffer out = {0};
    buffer_char(&out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.at[i])
            buffer_repeat(&out, text.at[i], text.at[i] == '\'' ? 2 : 1);
        else
            buffer_text(&out, "' || char(0) || '");
    }
    buffer_char(&out, '\'');
    return buffer_keep(&out, finder->arena).at;
}

const char *say_sql_steps(Finder *finder, const char *column)
{
    Buffer out = {0};
    number_set_sql(&out, &finder->summary->selection.steps, column);
    return buffer_keep(&out, finder->arena).at;
}

const DeviceSummary *typical_device(Finder *finder, DeviceMeasure *measure, const void *context)
{
    const Summary *summary = finder->summary;
    Arena scratch = {0};
    VEC(SortEntry) order = {0};
    double most_ops = 0;
    FOR_EACH (device, &summary->devices)
        most_ops = MAX(most_ops, per_period(device, (double)device->period_ops));

    /* A device that the job hardly uses is idle for that reason. */
    for (uint32_t i = 0; i < summary->devices.count; i++)
        if (per_period(&summary->devices.at[i], (double)summary->devices.at[i].period_ops) > most_ops / 4 &&
            !finder->is_slow[i])
            *VEC_ADD(&scratch, &order) =
                (SortEntry){sort_key_descending(measure(finder, &summary->devices.at[i], context)), i};

    sort_entries(order.at, order.count);
    const DeviceSummary *device =
        order.count ? &summary->devices
                           .at[order.at[finder->is_one_job || summary->capture_count == 1 ? order.count / 2 : 0].item]
                    : NULL;
    arena_free(&scratch);
    return device;
}

/* ---- Rules that cost no time that can be measured ---- */

static double memory_share(const DeviceSummary *device)
{
    return device->memory_bytes > 0 && device->peak_memory_bytes > 0
               ? (double)device->peak_memory_bytes / device->memory_bytes
               : 0;
}

static void find_full_memory(Finder *finder)
{
    const DeviceSummary *fullest = finder->summary->devices.at;
    FOR_EACH (device, &finder->summary->devices)
        fullest = memory_share(device) > memory_share(fullest) ? device : fullest;
    if (!fullest || memory_share(fullest) < FULL_MEMORY_SHARE)
        return;

    finder_add(
        finder,
        (Problem){
            PROBLEM_MEMORY_PRESSURE, SAY(finder, "rank %" PRId64, summary_rank(fullest)), "peak",
            .evidence = SAY(finder, "Memory peaks at %s, %.0f%% of the %s that the job may use.",
                            readable_size(finder->arena, (double)fullest->peak_memory_bytes),
                            memory_share(fullest) * 100, readable_size(finder->arena, fullest->memory_bytes)),
            .advice = "A slightly larger batch will run out. Recompute activations, shard the optimizer's state, or "
                      "shrink the batch.",
            .sql = SAY(finder,
                       "SELECT pool, max(allocated_bytes), max(reserved_bytes) FROM memory WHERE device_id = %" PRIu32
                       " GROUP BY 1",
                       fullest->id),
            .device = fullest, .window = {fullest->peak_memory_time_ps, fullest->peak_memory_time_ps}});
}

static void find_missing_data(Finder *finder)
{
    const Summary *summary = finder->summary;
    const DeviceSummary *damaged = NULL;
    size_t damaged_count = 0;
    FOR_EACH (device, &summary->devices) {
        damaged = damaged || !device->partial ? damaged : device;
        damaged_count += device->partial;
    }

    if (damaged)
        finder_add(
            finder,
            (Problem){
                PROBLEM_INCOMPLETE_CAPTURE, SAY(finder, "rank %" PRId64, summary_rank(damaged)), "damaged",
                .evidence =
                    SAY(finder, "The records of %zu of %zu devices are damaged or cut short, so times may be too low.",
                        damaged_count, summary->devices.count),
                .advice = "`anyprof check` names the files. Let the profiler stop before the job exits, and check for "
                          "a full disk.",
                .sql = "SELECT path, rank FROM captures WHERE partial", .device = damaged, .window = damaged->span});

    if (!summary->ops.groups.count && !summary->periods.count && !summary->has_service)
        finder_add(finder, (Problem){PROBLEM_INCOMPLETE_CAPTURE, "device activity", "empty",
                                     .evidence = "The profile lists no operator on a device.",
                                     .advice = "Turn on the profiler's device tracing, check that its library loaded, "
                                               "and profile while the job runs.",
                                     .sql = "SELECT count(*) FROM ops", .device = summary->devices.at,
                                     .window = INTERVAL_NONE});
}

static uint64_t costliest_first(const void *problem)
{
    return sort_key_descending(((const Problem *)problem)->cost_ps);
}

Problems find_problems(Arena *arena, const Summary *summary)
{
    Finder finder = {arena, summary, .per = summary_has_steps(summary) ? " a step" : "",
                     .is_slow = ARENA_ARRAY(arena, bool, summary->devices.count)};
    if (summary->has_service) {
        finder.period_ps = summary->service.latencies[LATENCY_WHOLE].mean;
        find_service_problems(&finder);
    } else {
        finder.period_ps = summary_mean_period(summary).total;
        find_slow_ranks(&finder);
        find_exposed_communication(&finder);
        find_stalls(&finder);
        find_costly_ops(&finder);
    }

    find_full_memory(&finder);
    find_missing_data(&finder);
    VEC_SORT(&finder.problems, costliest_first);
    return finder.problems;
}
