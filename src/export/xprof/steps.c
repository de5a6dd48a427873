#include "export/xprof/steps.h"

#include <inttypes.h>
#include <math.h>

#include "export/xprof/tools.h"

const char *const share_labels[SHARE_KINDS] = {"Device compute", "Device to device", "Device collective communication",
                                               "Host compute",   "Kernel launch",    "Input",
                                               "Output",         "Compilation",      "All others"};

/* ACTIVITY_KINDS stands for none. Launches and compilation are never told apart from the rest. */
static const Activity activities_of[SHARE_KINDS][2] = {
    {ACTIVITY_COMPUTE_16, ACTIVITY_COMPUTE_32}, {ACTIVITY_DEVICE_TO_DEVICE, ACTIVITY_KINDS},
    {ACTIVITY_COLLECTIVES, ACTIVITY_KINDS},     {ACTIVITY_HOST_COMPUTE, ACTIVITY_KINDS},
    {ACTIVITY_KINDS, ACTIVITY_KINDS},           {ACTIVITY_WAIT_INPUT, ACTIVITY_HOST_TO_DEVICE},
    {ACTIVITY_DEVICE_TO_HOST, ACTIVITY_KINDS},  {ACTIVITY_KINDS, ACTIVITY_KINDS},
    {ACTIVITY_UNKNOWN, ACTIVITY_KINDS},
};

static uint64_t part_ps(const CoreStep *core, StepShare share, size_t part)
{
    return activities_of[share][part] < ACTIVITY_KINDS ? core->activity_ps[activities_of[share][part]] : 0;
}

uint64_t step_share_ps(const CoreStep *core, StepShare share)
{
    return part_ps(core, share, 0) + part_ps(core, share, 1);
}

double step_share_ms(const CoreStep *core, StepShare share)
{
    return (double)part_ps(core, share, 0) / 1e9 + (double)part_ps(core, share, 1) / 1e9;
}

const char *step_bottleneck(const CoreStep *core)
{
    StepShare largest = 0;
    for (StepShare share = 1; share < SHARE_KINDS; share++) {
        uint64_t time_ps = step_share_ps(core, share), largest_ps = step_share_ps(core, largest);
        if (time_ps > largest_ps || (time_ps == largest_ps && strcmp(share_labels[share], share_labels[largest]) > 0))
            largest = share;
    }
    return share_labels[largest];
}

const CoreStep *first_host_of(const OpStats *stats, const RunStep *step)
{
    return step->core_count && stats->cores.at[step->first_core].core == GPU_CORE ? &stats->cores.at[step->first_core]
                                                                                  : NULL;
}

/* ---- Summaries ---- */

typedef struct {
    double count, sum, squares, min, max;
} Sample;

static void sample_add(Sample *sample, double value)
{
    sample->min = sample->count != 0 ? MIN(sample->min, value) : value;
    sample->max = MAX(sample->max, value);
    sample->count++;
    sample->sum += value;
    sample->squares += value * value;
}

static double sample_mean(const Sample *sample)
{
    return safe_divide(sample->sum, sample->count);
}

static double sample_deviation(const Sample *sample)
{
    double spread = sample->min == sample->max ? 0 : sample->squares - sample->sum * sample->sum / sample->count;
    return spread > 0 ? sqrt(spread / (sample->count - 1)) : 0;
}

static void add_summary(DataTable *table, const char *prefix, const Sample *sample, int decimals)
{
    const char *const suffixes[] = {"average", "standard_deviation", "minimum", "maximum"};
    const double values[] = {sample_mean(sample), sample_deviation(sample), sample->min, sample->max};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        data_property(table, arena_printf(table->arena, "%s_%s", prefix, suffixes[i]), "%.*f", decimals, values[i]);
}

/* A step lasts as long as on its slowest core. */
static Sample step_times(const OpStats *stats)
{
    Sample times = {0};
    FOR_EACH (step, &stats->steps) {
        uint64_t longest_ps = 0;
        for (size_t i = step->first_core; i < step->first_core + step->core_count; i++)
            if (stats->cores.at[i].core < FIRST_SPARSE_CORE)
                longest_ps = MAX(longest_ps, stats->cores.at[i].duration_ps);
        sample_add(&times, (double)longest_ps / 1e9);
    }
    return times;
}

/* ---- GPUs and CPUs ---- */

static const DataColumn step_columns[] = {
    {"stepnum", "Step number", .type = DATA_STRING},
    {"deviceComputeTimeMs", "Device compute", .type = DATA_NUMBER},
    {"deviceToDeviceTimeMs", "Device to device", .type = DATA_NUMBER},
    {"deviceCollectivesTimeMs", "Device collective communication", .type = DATA_NUMBER},
    {"hostComputeTimeMs", "Host compute", .type = DATA_NUMBER},
    {"kernelLaunchTimeMs", "Kernel launch", .type = DATA_NUMBER},
    {"infeedTimeMs", "Input", .type = DATA_NUMBER},
    {"outfeedTimeMs", "Output", .type = DATA_NUMBER},
    {"compileTimeMs", "Compilation", .type = DATA_NUMBER},
    {"otherTimeMs", "All others", .type = DATA_NUMBER},
    {"tooltip", "tooltip", .type = DATA_STRING, .role = "tooltip"},
    {"stepTimeMs", "Step time", .type = DATA_NUMBER},
};

static void add_step_row(DataTable *table, const OpStats *stats, const RunStep *step, const CoreStep *core)
{
    double ms[SHARE_KINDS], step_ms = (double)core->duration_ps / 1e9;
    const char *name =
        core->name ? stats_text(stats, core->name).at : arena_printf(table->arena, "%" PRIu32, step->number);
    DATA_ROW(table, cell_text(name));
    for (StepShare share = 0; share < SHARE_KINDS; share++)
        DATA_ROW(table, cell_real(ms[share] = step_share_ms(core, share)));

    Buffer tip = {0};
    buffer_printf(&tip, "Step %s, duration: %.2f ms", name, step_ms);
    for (StepShare share = SHARE_KINDS; share-- > 0;)
        buffer_printf(&tip, "\n-%s: %.2f ms", share == SHARE_COLLECTIVES ? "Device collectives" : share_labels[share],
                      ms[share]);
    DATA_ROW(table, cell_str(buffer_keep(&tip, table->arena)), cell_real(step_ms));
}

/* This table of XProf's has the sentence under both keys. */
static void add_verdict(DataTable *table, const char *name, const Verdict *verdict)
{
    data_property(table, arena_printf(table->arena, "%s_bottleneck", name), "%s", verdict->statement);
    data_property(table, arena_printf(table->arena, "%s_statement", name), "%s", verdict->statement);
}

/* Returns the share of a step that goes to copying input. */
static double tabulate_steps(const OpStats *stats, StepTables *tables, Arena *arena)
{
    static const char *const keys[SHARE_KINDS] = {"device_compute", "device_to_device", "device_collectives",
                                                  "host_compute",   "kernel_launch",    "infeed",
                                                  "outfeed",        "compile",          "other"};
    DataTable *table = &tables->steps;
    *table = DATA_TABLE(arena, step_columns, 0);
    Sample shares[SHARE_KINDS] = {0}, copying = {0}, own_times = {0}, times = step_times(stats);
    FOR_EACH (step, &stats->steps) {
        const CoreStep *core = first_host_of(stats, step);
        if (!core)
            continue;

        add_step_row(table, stats, step, core);
        for (StepShare share = 0; share < SHARE_KINDS; share++)
            sample_add(&shares[share], step_share_ms(core, share));
        sample_add(&copying, (double)core->activity_ps[ACTIVITY_HOST_TO_DEVICE] / 1e9);
        sample_add(&own_times, (double)core->duration_ps / 1e9);
    }

    double percent[SHARE_KINDS];
    for (StepShare share = 0; share < SHARE_KINDS; share++) {
        data_property(table, arena_printf(arena, "%s_time_ms_avg", keys[share]), "%.1f", sample_mean(&shares[share]));
        data_property(table, arena_printf(arena, "%s_time_ms_sdv", keys[share]), "%.1f",
                      sample_deviation(&shares[share]));
        percent[share] = safe_divide(100 * shares[share].sum, own_times.sum);
    }

    tables->verdicts = judge_steps(arena, own_times.sum > 0, percent);
    add_verdict(table, "device_collectives", &tables->verdicts.collectives);
    add_verdict(table, "kernel_launch", &tables->verdicts.launch);
    add_verdict(table, "all_other", &tables->verdicts.other);
    add_summary(table, "steptime_ms", &times, 1);
    data_property(table, "step_time_graph_column_ids",
                  "stepnum,deviceComputeTimeMs,deviceToDeviceTimeMs,deviceCollectivesTimeMs,"
                  "hostComputeTimeMs,kernelLaunchTimeMs,infeedTimeMs,outfeedTimeMs,compileTimeMs,otherTimeMs, tooltip");
    return safe_divide(sample_mean(&copying), sample_mean(&times));
}

/* ---- TPUs ---- */

enum { WITHOUT_SPARSE_CORES = 1 };

static const DataColumn tpu_columns[] = {
    {"stepnum", "stepnum", .type = DATA_STRING},
    {"tcComputeTimeMs", "TensorCore compute (in ms)", .type = DATA_NUMBER},
    {"scv0ComputeTimeMs", "SparseCoreV0 compute (in ms)", .type = DATA_NUMBER, .only = WITHOUT_SPARSE_CORES},
    {"scv0InfeedTimeMs", "SparseCoreV0 input (in ms)", .type = DATA_NUMBER, .only = WITHOUT_SPARSE_CORES},
    {"tcInfeedTimeMs", "TensorCore input (in ms)", .type = DATA_NUMBER},
    {"tcOutfeedTimeMs", "TensorCore output (in ms)", .type = DATA_NUMBER},
    {"tcIdleTimeMs", "TensorCore idle (in ms)", .type = DATA_NUMBER},
    {"hostTransferTimeMs", "Host transfer (in ms)", .type = DATA_NUMBER},
    {"tooltip", "tooltip", .type = DATA_STRING, .role = "tooltip"},
    {"infeedPercentAverage", "% step time waiting for input data", .type = DATA_NUMBER},
    {"infeedPercentMin", "Infeed percent min", .type = DATA_NUMBER, .role = "interval"},
    {"infeedPercentMax", "Infeed percent max", .type = DATA_NUMBER, .role = "interval"},
};

static void add_tpu_row(DataTable *table, const RunStep *step, const TpuStepTimes *times)
{
    int32_t number = step->core_count ? (int32_t)step->number : -1;
    double step_ms = tpu_step_busy_ms(times) + times->idle - (times->reduction_compute + times->reduction_sync);
    const char *tip = arena_printf(table->arena, "step %d:\nTime waiting for input data = %.3f ms, Step time = %.3f ms",
                                   number, times->infeed, step_ms);
    DATA_ROW(table, cell_text(arena_printf(table->arena, "%d", number)), cell_real(times->compute),
             cell_real(times->embedding_wait), cell_real(0), cell_real(times->infeed), cell_real(times->outfeed),
             cell_real(times->idle), cell_real(times->host_transfer), cell_text(tip),
             cell_real(times->infeed_percent_mean), cell_real(times->infeed_percent_min),
             cell_real(times->infeed_percent_max));
}

static void add_tpu_means(DataTable *table, const TpuStepTimes *sums, double count, bool has_sparse_steps)
{
    const struct {
        const char *key;
        double sum;
        bool is_shown;
    } means[] = {
        {"tc_compute_ms_average", sums->compute, true},
        {"tc_infeed_ms_average", sums->infeed, true},
        {"tc_outfeed_ms_average", sums->outfeed, true},
        {"tc_idle_ms_average", sums->idle, true},
        {"host_transfer_ms_average", sums->host_transfer, true},
        {"scv0_compute_ms_average", sums->embedding_wait, table->shown},
        {"scv0_infeed_ms_average", 0, table->shown},
        {"sc_compute_ms_average", sums->sparse_compute, has_sparse_steps},
        {"sc_infeed_ms_average", 0, has_sparse_steps},
        {"sc_outfeed_ms_average", 0, has_sparse_steps},
        {"sc_idle_ms_average", sums->sparse_idle, has_sparse_steps},
    };
    for (size_t i = 0; i < COUNT_OF(means); i++)
        if (means[i].is_shown)
            data_property(table, means[i].key, "%.2f", safe_divide(means[i].sum, count));
    if (has_sparse_steps)
        data_property(table, "sc_step_time_ms_average", "%.1f", sums->sparse_step / count);
}

static void tabulate_tpu_steps(const OpStats *stats, StepTables *tables, Arena *arena)
{
    DataTable *table = &tables->steps;
    *table = DATA_TABLE(arena, tpu_columns, stats->facts.has_sparse_cores ? 0 : WITHOUT_SPARSE_CORES);
    TpuStepTimes sums = {0};
    Sample infeed_percent = {0}, sparse_steps = {0}, times = step_times(stats);
    double total_ms = 0;

    FOR_EACH (step, &stats->steps) {
        TpuStepTimes own = tpu_step_times(stats, step);
        add_tpu_row(table, step, &own);
        sample_add(&infeed_percent, own.infeed_percent_max);
        sample_add(&sparse_steps, own.sparse_step);
        total_ms += tpu_step_busy_ms(&own) + own.idle;
        sums = (TpuStepTimes){sums.compute + own.compute,
                              sums.infeed + own.infeed,
                              sums.outfeed + own.outfeed,
                              sums.idle + own.idle,
                              sums.host_transfer + own.host_transfer,
                              sums.embedding_wait + own.embedding_wait,
                              .sparse_compute = sums.sparse_compute + own.sparse_compute,
                              .sparse_idle = sums.sparse_idle + own.sparse_idle,
                              .sparse_step = sparse_steps.sum};
    }

    double percent[SHARE_KINDS] = {[SHARE_INPUT] = safe_divide(100 * sums.infeed, total_ms),
                                   [SHARE_OUTPUT] = safe_divide(100 * sums.outfeed, total_ms)};
    tables->verdicts = judge_steps(arena, total_ms > 0, percent);
    add_tpu_means(table, &sums, times.count, stats->facts.has_sparse_cores && sparse_steps.min > 0);
    add_summary(table, "steptime_ms", &times, 2);
    add_summary(table, "infeed_percent", &infeed_percent, 1);
    data_property(table, "output_conclusion", "%s", tables->verdicts.output.statement);
    data_property(table, "step_time_graph_column_ids",
                  "stepnum,tcComputeTimeMs,%stcInfeedTimeMs,tcOutfeedTimeMs,tcIdleTimeMs,hostTransferTimeMs,tooltip",
                  table->shown ? "scv0ComputeTimeMs,scv0InfeedTimeMs," : "");
}

StepTables step_tables(const OpStats *stats, Arena *arena)
{
    StepTables tables;
    double feeding_share = 0;
    if (stats->facts.hardware == HARDWARE_TPU)
        tabulate_tpu_steps(stats, &tables, arena);
    else
        feeding_share = tabulate_steps(stats, &tables, arena);

    bool uses_pipeline;
    tables.input_ops = input_ops_table(stats, feeding_share, &uses_pipeline, arena);
    data_property(&tables.steps, "hardware_type", "%s", hardware_names[stats->facts.hardware]);
    data_property(&tables.steps, "input_conclusion", "%s", tables.verdicts.input.statement);
    data_property(&tables.steps, "summary_nextstep", "%s", next_step_advice(&tables.verdicts.input, uses_pipeline));
    return tables;
}

/* ---- input_pipeline_analyzer ---- */

/* A column for each step of a TPU, with the core that waited longest for input. */
static DataTable longest_infeeds_table(const OpStats *stats, Arena *arena)
{
    size_t count = stats->facts.hardware == HARDWARE_TPU ? stats->steps.count + 1 : 0;
    DataColumn *columns = ARENA_ARRAY(arena, DataColumn, count);
    DataTable table = {arena, columns, .column_count = count};
    if (!count)
        return table;

    columns[0] = (DataColumn){"index", "Index", .type = DATA_STRING};
    DATA_ROW(&table, cell_text("Step number"));
    for (size_t i = 1; i < count; i++) {
        const char *index = arena_printf(arena, "%zu", i - 1);
        const RunStep *step = &stats->steps.at[i - 1];
        columns[i] = (DataColumn){index, index, .type = DATA_STRING};
        DATA_ROW(&table, cell_text(arena_printf(arena, "%d", step->core_count ? (int32_t)step->number : -1)));
    }

    DATA_ROW(&table, cell_text("Core name"));
    FOR_EACH (step, &stats->steps) {
        const CoreStep *core = tpu_step_times(stats, step).longest_infeed;
        DATA_ROW(&table, cell_text(core && core->has_details
                                       ? arena_printf(arena, "%s:%u", stats_text(stats, core->host).at, core->ordinal)
                                       : "unknown"));
    }
    return table;
}

bool input_pipeline_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_RUN, err);
    if (!stats)
        return false;

    StepTables steps = step_tables(stats, call->arena);
    DataTable tables[] = {longest_infeeds_table(stats, call->arena), steps.steps, steps.input_ops,
                          input_advice_table(call->arena), diagnostics_table(stats, DIAGNOSE_STEPS, call->arena)};
    call->tables = (DataTables){vec_copy(call->arena, tables, COUNT_OF(tables), sizeof *tables), COUNT_OF(tables), 0};
    return reply_with_tables(call);
}
