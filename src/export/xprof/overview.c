#include "export/xprof/overview.h"

#include "export/xprof/operators.h"
#include "export/xprof/tools.h"

enum { TOP_OPS = 10, ON_GPU = 1, ELSEWHERE = 2 };
static const double LITTLE_16_BIT_PERCENT = 10;

static const DataColumn top_columns[] = {
    {"selfTimePercent", "Time (%)", .type = DATA_NUMBER},
    {"cumulativeTimePercent", "Cumulative time (%)", .type = DATA_NUMBER},
    {"category", "Category", .type = DATA_STRING},
    {"operation", "Operation", .type = DATA_STRING},
    {"flopRate", "Bf16 Normalized Flop Rate(GFLOPs/Sec)", .only = ELSEWHERE},
    {"flopRate", "GFLOPs/Sec", .only = ON_GPU},
    {"tcEligibility", "TensorCore eligibility", DATA_BOOLEAN, .only = ON_GPU},
    {"tcUtilization", "Op is using TensorCore", DATA_BOOLEAN, .only = ON_GPU},
};

static const DataColumn environment_columns[] = {
    {"host_id", "host_id", .type = DATA_STRING},
    {"command_line", "command_line", .type = DATA_STRING},
    {"start_time", "start_time", .type = DATA_STRING},
    {"bns_address", "bns_address", .type = DATA_STRING},
};

static const DataColumn tip_columns[] = {
    {"tip_type", "tip_type", .type = DATA_STRING},
    {"link", "link", .type = DATA_STRING},
    {"description", "description", .type = DATA_STRING},
};

static const DataColumn latency_columns[] = {
    {"percentile", "percentile", .type = DATA_STRING},
    {"hostTimeMs", "Host time (in ms)", .type = DATA_NUMBER},
    {"deviceTimeMs", "Device time (in ms)", .type = DATA_NUMBER},
    {"communicationTimeMs", "Host-device communication time (in ms)", .type = DATA_NUMBER},
    {"totalTimeMs", "Total latency (in ms)", .type = DATA_NUMBER},
};

static void add_percent(DataTable *table, const char *key, double percent)
{
    if (percent >= 0)
        data_property(table, key, "%.1f%%", percent);
    else
        data_property(table, key, "unknown");
}

static double percent_of(uint64_t part, uint64_t whole)
{
    return 100 * safe_divide((double)part, (double)whole);
}

typedef struct {
    uint64_t count, time_ps, eager_ps;
} OpCounts;

static OpCounts count_ops(const FrameworkRows *ops)
{
    OpCounts counts = {0};
    FOR_EACH (op, ops) {
        counts.count += op->sums.occurrences;
        counts.time_ps += op->is_idle ? 0 : op->sums.self_ps;
        counts.eager_ps += op->is_eager ? op->sums.self_ps : 0;
    }
    return counts;
}

static void add_top_ops(DataTable *table, const FrameworkRows *ops, uint64_t total_ps)
{
    double cumulative = 0;
    for (size_t i = 0; i < ops->count && table->cells.count < TOP_OPS * table->column_count; i++) {
        const FrameworkRow *op = &ops->at[i];
        if (op->is_idle)
            continue;

        double share = safe_divide((double)op->sums.self_ps, (double)total_ps);
        Cell rate = cell_real(safe_divide(op->sums.work.flops, (double)op->sums.time_ps / 1e3));
        DATA_ROW(table, cell_real(share), cell_real(cumulative += share), cell_str(op->type), cell_str(op->name), rate,
                 rate, cell_int(op->could_use_tensor_cores), cell_int(op->tensor_core_ns > 0));
    }
}

static double idle_percent(const OpTotals *totals)
{
    return (1 - safe_divide((double)totals->op_ps, (double)totals->time_ps)) * 100;
}

static double duty_percent(const RunFacts *facts, Duty duty)
{
    return percent_of(facts->busy_ps[duty], facts->busy_ps[duty] + facts->idle_ps[duty]);
}

static void add_tpu_use(DataTable *table, const OpStats *stats)
{
    const RunFacts *facts = &stats->facts;
    bool is_tpu = facts->hardware == HARDWARE_TPU;
    add_percent(table, "flop_rate_utilization_relative_to_roofline", 0);
    add_percent(table, "memory_bw_utilization_relative_to_hw_limit", 0);
    add_percent(table, "device_idle_time_percent", is_tpu ? idle_percent(&stats->device_ops.totals) : 0);
    add_percent(table, "host_idle_time_percent", is_tpu ? idle_percent(&stats->host_ops.totals) : 0);
    add_percent(table, "device_duty_cycle_percent", duty_percent(facts, DUTY_LIKELY));
    add_percent(table, "device_duty_cycle_high_confidence_percent", duty_percent(facts, DUTY_SURE));
    if (facts->idle_ps[DUTY_SURE])
        data_property(table, "idle_time_high_confidence_ps", "%g", (double)facts->idle_ps[DUTY_SURE]);
}

static DataTable analysis_table(const OpStats *stats, Arena *arena)
{
    const RunFacts *facts = &stats->facts;
    DataTable table = DATA_TABLE(arena, top_columns, names_gpu(stats) ? ON_GPU : ELSEWHERE);
    FrameworkRows device_ops = framework_ops_of_devices(stats, arena), host_ops = framework_ops_of_hosts(stats, arena);
    OpCounts device = count_ops(&device_ops), host = count_ops(&host_ops);
    add_top_ops(&table, &device_ops, stats->device_ops.totals.op_ps);

    add_percent(&table, "host_tf_op_percent", percent_of(host.count, host.count + device.count));
    add_percent(&table, "device_tf_op_percent", percent_of(device.count, host.count + device.count));
    add_percent(&table, "host_op_time_eager_percent", percent_of(host.eager_ps, host.time_ps));
    add_percent(&table, "device_op_time_eager_percent", percent_of(device.eager_ps, device.time_ps));
    size_t matrix_hosts = facts->rules == RULES_2_24 ? facts->matrix_unit_hosts : stats->hosts.count;
    add_percent(&table, "mxu_utilization_percent", safe_divide(facts->matrix_unit_percent, (double)matrix_hosts));
    add_percent(&table, "hbm_utilization_percent", facts->hbm_percent / (double)stats->hosts.count);
    data_property(&table, "host_trace_level", "0");
    data_property(&table, "remark_color", "%s", "");
    data_property(&table, "remark_text", "%s", "");

    if (names_gpu(stats)) {
        add_percent(&table, "device_compute_16bit_percent",
                    percent_of(facts->compute_16_ps, facts->compute_16_ps + facts->compute_32_ps));
        add_percent(&table, "device_compute_32bit_percent",
                    percent_of(facts->compute_32_ps, facts->compute_16_ps + facts->compute_32_ps));
    } else {
        add_tpu_use(&table, stats);
    }
    return table;
}

/* Each file is a task, and several may name one host. */
static DataTable environment_table(const OpStats *stats, Arena *arena)
{
    Map names = {0};
    FOR_EACH (host, &stats->hosts)
        map_at(&names, arena, host->name);

    DataTable table = DATA_TABLE(arena, environment_columns, 0);
    data_property(&table, "host_count", "%zu", names.count);
    data_property(&table, "task_count", "%zu (num tasks per host = %zu)", stats->hosts.count,
                  stats->hosts.count / MAX(names.count, 1));
    data_property(&table, "device_type", "%s", stats_text(stats, stats->facts.device_type).at);
    data_property(&table, "device_core_count", "%u", stats->facts.device_count);
    data_property(&table, "is_training", "%s", stats->facts.is_training ? "true" : "false");
    return table;
}

static void add_tips(DataTable *table, bool is_tpu)
{
    const char *host = "Where to look on the host", *device = "Where to look on the device",
               *other = "Other useful resources";
    const char *const tips[][3] = {
        {"faq", "Run anyprof check to see whether the capture is whole.", "Tool troubleshooting / FAQ"},
        {"host", "The input pipeline page shows which stage the steps wait for.", host},
        {"host", "The timeline shows what each thread did while the device was idle.", host},
        {"device",
         is_tpu ? "The operator profile shows which instructions take the time."
                : "The framework's operator table shows which ones take the time.",
         device},
        {"device", "The timeline shows the gaps between a device's operators.", device},
        {"doc", "Run anyprof report for the split of each device's time.", other},
        {"doc", "Run anyprof sql to ask anything else of the profile.", other},
    };
    for (size_t i = 0; i < COUNT_OF(tips); i++)
        DATA_ROW(table, cell_text(tips[i][0]), cell_text(tips[i][1]), cell_text(tips[i][2]));
}

static void add_verdict(DataTable *table, const char *name, const Verdict *verdict)
{
    data_property(table, arena_printf(table->arena, "%s_bottleneck", name), "%s", verdict->level);
    data_property(table, arena_printf(table->arena, "%s_statement", name), "%s", verdict->statement);
}

static DataTable advice_table(const OpStats *stats, const Verdicts *verdicts, Arena *arena)
{
    const RunFacts *facts = &stats->facts;
    DataTable table = DATA_TABLE(arena, tip_columns, 0);
    add_tips(&table, facts->hardware == HARDWARE_TPU);

    /* XProf passes no verdict here on the steps of TPUs. */
    static const Verdicts silent = {{"", ""}, {"", ""}, {"", ""}, {"", ""}, {"", ""}};
    verdicts = facts->hardware == HARDWARE_TPU && stats->steps.count ? &silent : verdicts;

    const char *level = verdicts->input.level;
    data_property(&table, "bottleneck", "%s", level);
    data_property(&table, "statement", "%s", verdicts->input.statement);
    data_property(&table, "non_bottleneck_tip_types", "%s",
                  strcmp(level, "host") == 0     ? "device"
                  : strcmp(level, "device") == 0 ? "host"
                                                 : "");
    add_verdict(&table, "kernel_launch", &verdicts->launch);
    add_verdict(&table, "all_other", &verdicts->other);
    add_verdict(&table, "device_collectives", &verdicts->collectives);

    uint64_t compute_ps = facts->compute_16_ps + facts->compute_32_ps;
    double narrow = percent_of(facts->compute_16_ps, compute_ps);
    if (compute_ps && narrow < LITTLE_16_BIT_PERCENT)
        data_property(&table, "precision_statement",
                      "Kernels that name a 16-bit type take %.1f%% of compute time. If the model does run in 32 bits, "
                      "try mixed precision.",
                      narrow);
    else
        data_property(&table, "precision_statement", "%s", "");
    return table;
}

DataTables overview_tables(const OpStats *stats, Arena *arena)
{
    StepTables steps = step_tables(stats, arena);
    DataTable tables[] = {
        [OVERVIEW_ANALYSIS] = analysis_table(stats, arena),
        [OVERVIEW_STEPS] = steps.steps,
        [OVERVIEW_ENVIRONMENT] = environment_table(stats, arena),
        [OVERVIEW_ADVICE] = advice_table(stats, &steps.verdicts, arena),
        [OVERVIEW_LATENCY] = DATA_TABLE(arena, latency_columns, 0),
        {.arena = arena},
        diagnostics_table(stats, DIAGNOSE_CAPTURE, arena),
    };
    return (DataTables){vec_copy(arena, tables, COUNT_OF(tables), sizeof *tables), COUNT_OF(tables), 0};
}

bool overview_page_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_RUN, err);
    if (!stats)
        return false;

    call->tables = overview_tables(stats, call->arena);
    bool has_latencies = stats->facts.may_serve && !stats->facts.is_training;
    return (!has_latencies || add_request_latencies(&call->tables.at[OVERVIEW_LATENCY], call->run, err)) &&
           reply_with_tables(call);
}
