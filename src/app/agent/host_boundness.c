/* check_host_boundness. XProf's verdict needs the matrix units' idleness, which only hardware counters give. */
#include <math.h>

#include "app/agent/answers.h"
#include "base/text.h"
#include "export/xprof/op_tree.h"
#include "export/xprof/overview.h"

#define HIGH_IDLE_PERCENT 10.0
#define HIGH_DUTY_PERCENT 50.0
#define HIGH_MATRIX_IDLE_PERCENT 70.0
#define HIGH_LINK_PERCENT 30.0

/* In percent. */
typedef struct {
    double duty, idle, matrix_idle, link_read, link_write;
} Signs;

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

static bool has_busy_links(const Signs *signs)
{
    return MAX(signs->link_read, signs->link_write) >= HIGH_LINK_PERCENT;
}

static bool is_host_bound(const Signs *signs)
{
    return signs->idle > HIGH_IDLE_PERCENT && signs->matrix_idle > HIGH_MATRIX_IDLE_PERCENT && !has_busy_links(signs);
}

static void put_objections(Buffer *out, const Signs *signs)
{
    put_text(out, NULL, "A job counts as host-bound only when every sign says so, and these do not:");
    if (signs->idle <= HIGH_IDLE_PERCENT)
        put_text(out, NULL, "- Idle time is %.1f%% of active time, which is within %.1f%%.", signs->idle,
                 HIGH_IDLE_PERCENT);
    if (signs->matrix_idle <= HIGH_MATRIX_IDLE_PERCENT)
        put_text(out, NULL,
                 "- The matrix units count as %.1f%% idle (0 without hardware counters), which is within %.1f%%.",
                 signs->matrix_idle, HIGH_MATRIX_IDLE_PERCENT);
    if (has_busy_links(signs))
        put_text(out, NULL, "- The links between chips are busy: %.1f%% reading and %.1f%% writing, against %.1f%%.",
                 signs->link_read, signs->link_write, HIGH_LINK_PERCENT);
}

static void put_reasons(Buffer *out, const Signs *signs, double idle_chips)
{
    json_open(json_key(out, "reasons"), '[');
    if (is_host_bound(signs))
        put_text(out, NULL,
                 "Idle time is over %.1f%% of active time, and the matrix units and links have little to do.",
                 HIGH_IDLE_PERCENT);
    else if (signs->duty > HIGH_DUTY_PERCENT && signs->idle <= HIGH_IDLE_PERCENT)
        put_text(out, NULL, "The devices are on duty %.1f%% of the time, and seldom idle within a step.", signs->duty);
    else
        put_objections(out, signs);
    json_close(out, ']');

    json_open(json_key(out, "recommendations"), '[');
    if (is_host_bound(signs)) {
        put_text(out, NULL, "The wait costs as much as %.1f chips doing nothing.", idle_chips);
        put_text(out, NULL, "Look at the input pipeline first, and then at the work of the host between launches.");
        put_text(out, NULL, "Run get_step_trace to see whether every step waits, or only some.");
    }
    json_close(out, ']');
}

/* Of the first core of the first host. */
static bool read_counters(Call *call, Signs *signs, Error *err)
{
    UnitPercents units;
    if (!read_unit_percents(call, (int64_t[]){0, 0, 0}, &units, err))
        return false;

    signs->matrix_idle = matrix_idle_percent(&units);
    signs->link_read = fmax(unit_percent(&units, "ICI (Read)"), 0);
    signs->link_write = fmax(unit_percent(&units, "ICI (Write)"), 0);
    return true;
}

static void put_verdict(Call *call, const OpStats *stats, Signs signs, size_t steps, double total_ms)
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
    signs.idle = total_ms > idle_ms ? idle_ms / (total_ms - idle_ms) * 100 : 0;
    const struct {
        const char *key;
        double value;
    } metrics[] = {
        {"tpu_duty_cycle_percent", signs.duty},
        {"idle_time_ratio_percent", signs.idle},
        {"equivalent_idle_chips", cores * (idle_ms / total_ms)},
        {"mxu_idleness_percent", signs.matrix_idle},
        {"hbm_bandwidth_utilization_percent", 0},
        {"ici_read_utilization_percent", signs.link_read},
        {"ici_write_utilization_percent", signs.link_write},
        {"scaled_compute_time_ms", ms[WORK_COMPUTE]},
        {"scaled_hbm_time_ms", ms[WORK_HBM]},
        {"scaled_ici_time_ms", ms[WORK_INTERCONNECT]},
        {"scaled_barrier_time_ms", barrier_ms},
        {"pure_idle_time_ms", idle_ms},
        {"total_duration_ms", total_ms},
    };

    Buffer *out = &call->reply;
    buffer_printf(out, "{\"status\":\"%s\",\"metrics\":{", is_host_bound(&signs) ? "HOST_BOUND" : "NOT_HOST_BOUND");
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        put_rounded(out, metrics[i].key, metrics[i].value, 100);
    json_uint(json_key(out, "number_of_steps"), steps);
    json_uint(json_key(out, "core_count"), (uint64_t)cores);
    json_close(out, '}');

    put_reasons(out, &signs, cores * (idle_ms / total_ms));
    json_close(out, '}');
}

bool answer_host_boundness(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_RUN, err);
    if (!stats)
        return false;

    const DataTable *tables = overview_tables(stats, &call->arena).at, *steps = &tables[OVERVIEW_STEPS];
    size_t count = steps->cells.count / steps->column_count;
    double total_ms = data_property_number(steps, "steptime_ms_average") * (double)count;
    Signs signs = {.duty = data_property_number(&tables[OVERVIEW_ANALYSIS], "device_duty_cycle_percent")};
    if (total_ms > 0 && stats->facts.has_counters && !read_counters(call, &signs, err))
        return false;

    if (total_ms > 0)
        put_verdict(call, stats, signs, count, total_ms);
    else
        buffer_text(&call->reply,
                    "{\"status\":\"INSUFFICIENT_DATA\",\"reasons\":[\"The profile has no step time to compare with.\"],"
                    "\"recommendations\":[\"Mark the job's steps, and profile it again.\"]}");
    return true;
}
