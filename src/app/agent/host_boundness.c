/* check_host_boundness. XProf's verdict needs the matrix units' idleness, which only hardware counters give. */
#include "app/agent/answers.h"
#include "base/text.h"
#include "export/xprof/op_tree.h"
#include "export/xprof/overview.h"

#define HIGH_IDLE_PERCENT 10.0
#define HIGH_DUTY_PERCENT 50.0
#define HIGH_MATRIX_IDLE_PERCENT 70.0

typedef enum { WORK_COMPUTE, WORK_HBM, WORK_INTERCONNECT, WORK_KINDS } WorkKind;

static bool mentions(const OpStats *stats, const OpNode *node, const char *word)
{
    return str_contains_any_case(node->name, word) ||
           (node->op && str_contains_any_case(stats_text(stats, node->op->category), word));
}

static void add_leaves(const OpStats *stats, const OpNode *node, double ps[WORK_KINDS])
{
    static const char *const collectives[] = {"all-reduce",     "all-gather",           "all-to-all",
                                              "reduce-scatter", "collective-broadcast", "collective-permute"};
    FOR_EACH (child, &node->children)
        add_leaves(stats, *child, ps);
    if (node->children.count || !node->sums.occurrences)
        return;

    WorkKind kind = mentions(stats, node, "copy") ? WORK_HBM : WORK_COMPUTE;
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        kind = mentions(stats, node, collectives[i]) ? WORK_INTERCONNECT : kind;
    ps[kind] += (double)node->sums.time_ps;
}

static double figure(const DataTable *table, const char *key)
{
    double value = 0;
    Str text = data_property_of(table, key);
    str_cut_suffix(&text, "%");
    str_to_double(text, &value);
    return value;
}

static void put_reasons(Buffer *out, double duty, double idle)
{
    json_open(json_key(out, "reasons"), '[');
    if (duty > HIGH_DUTY_PERCENT && idle <= HIGH_IDLE_PERCENT) {
        put_text(out, NULL, "The devices are on duty %.1f%% of the time, and seldom idle within a step.", duty);
    } else {
        put_text(out, NULL, "A job counts as host-bound only when every sign says so, and these do not:");
        if (idle <= HIGH_IDLE_PERCENT)
            put_text(out, NULL, "- Idle time is %.1f%% of active time, which is within %.1f%%.", idle,
                     HIGH_IDLE_PERCENT);
        put_text(out, NULL, "- Without hardware counters the matrix units count as 0.0%% idle, which is within %.1f%%.",
                 HIGH_MATRIX_IDLE_PERCENT);
    }
    json_close(out, ']');
}

static void put_verdict(Call *call, const OpStats *stats, double duty, size_t steps, double total_ms)
{
    const RunFacts *facts = &stats->facts;
    const OpNode *root = op_tree(stats, GROUP_BY_CATEGORY, true, &call->arena);
    double cores = MAX(facts->device_count, 1), ms[WORK_KINDS] = {0};
    if (root)
        add_leaves(stats, root, ms);
    for (WorkKind kind = 0; kind < WORK_KINDS; kind++)
        ms[kind] = ms[kind] / 1e9 / cores;

    double barrier_ms =
        safe_divide((double)facts->barrier_ps / 1e6, (double)facts->barrier_count) / 1000 * (double)steps;
    double idle_ms = MAX(total_ms - (ms[WORK_COMPUTE] + ms[WORK_HBM] + ms[WORK_INTERCONNECT]) - barrier_ms, 0);
    double idle_percent = total_ms > idle_ms ? idle_ms / (total_ms - idle_ms) * 100 : 0;
    const struct {
        const char *key;
        double value;
    } metrics[] = {
        {"tpu_duty_cycle_percent", duty},
        {"idle_time_ratio_percent", idle_percent},
        {"equivalent_idle_chips", cores * (idle_ms / total_ms)},
        {"mxu_idleness_percent", 0},
        {"hbm_bandwidth_utilization_percent", 0},
        {"ici_read_utilization_percent", 0},
        {"ici_write_utilization_percent", 0},
        {"scaled_compute_time_ms", ms[WORK_COMPUTE]},
        {"scaled_hbm_time_ms", ms[WORK_HBM]},
        {"scaled_ici_time_ms", ms[WORK_INTERCONNECT]},
        {"scaled_barrier_time_ms", barrier_ms},
        {"pure_idle_time_ms", idle_ms},
        {"total_duration_ms", total_ms},
    };

    Buffer *out = &call->reply;
    bool depends_on_counters = facts->has_counters && idle_percent > HIGH_IDLE_PERCENT;
    buffer_printf(out, "{\"status\":\"%s\",\"metrics\":{", depends_on_counters ? "UNKNOWN" : "NOT_HOST_BOUND");
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        put_rounded(out, metrics[i].key, metrics[i].value, 100);
    json_uint(json_key(out, "number_of_steps"), steps);
    json_uint(json_key(out, "core_count"), (uint64_t)cores);
    json_close(out, '}');

    if (depends_on_counters)
        buffer_text(
            out,
            "\"reasons\":[\"Idle time is high, but the verdict depends on hardware counters, which are not read.\"],");
    else
        put_reasons(out, duty, idle_percent);
    buffer_text(out, "\"recommendations\":[]}");
}

bool answer_host_boundness(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_RUN, err);
    if (!stats)
        return false;

    const DataTable *tables = overview_tables(stats, &call->arena).at, *steps = &tables[OVERVIEW_STEPS];
    size_t count = steps->cells.count / steps->column_count;
    double total_ms = figure(steps, "steptime_ms_average") * (double)count;
    if (total_ms > 0)
        put_verdict(call, stats, figure(&tables[OVERVIEW_ANALYSIS], "device_duty_cycle_percent"), count, total_ms);
    else
        buffer_text(&call->reply,
                    "{\"status\":\"INSUFFICIENT_DATA\",\"reasons\":[\"The profile has no step time to compare with.\"],"
                    "\"recommendations\":[\"Mark the job's steps, and profile it again.\"]}");
    return true;
}
