/* How near each operator, and the whole program, comes to its device's limits. */
#include <inttypes.h>

#include "export/xprof/operators.h"
#include "export/xprof/steps.h"
#include "export/xprof/tools.h"

enum { MOST_OPS = 1000, ON_GPU = 1, ON_TPU = 2 };

static const DataColumn columns[] = {
    {"step", "Step", .type = DATA_STRING},
    {"rank", "Rank", .type = DATA_NUMBER},
    {"category", "Category", .type = DATA_STRING},
    {"operation", "Operation", .type = DATA_STRING},
    {"occurrences", "# Occurrences", .type = DATA_NUMBER},
    {"total_time", "Total Time (us)", .type = DATA_NUMBER},
    {"avg_time", "Avg. time (us)", .type = DATA_NUMBER},
    {"total_self_time", "Total self time (us)", .type = DATA_NUMBER},
    {"avg_self_time", "Avg. self time (us)", .type = DATA_NUMBER},
    {"total_self_time_percent", "Total self time (%)", .type = DATA_NUMBER},
    {"cumulative_total_self_time_percent", "Cumulative total self time (%)", .type = DATA_NUMBER},
    {"dma_stall_percent", "%time stalled by DMA", .type = DATA_NUMBER, .only = ON_TPU},
    {"measured_flop_rate", "Normalized FLOP Rate (GFLOP/s)", .type = DATA_NUMBER},
    {"model_flop_rate", "Model FLOP Rate (GFLOP/s)", .type = DATA_NUMBER},
    {"measured_memory_bw", "Memory BW (GiB/s)", .type = DATA_NUMBER},
    {"hbm_bw", "HBM BW (GiB/s)", .type = DATA_NUMBER},
    {"cmem_read_bw", "CMEM Read BW (GiB/s)", .type = DATA_NUMBER, .only = ON_TPU},
    {"cmem_write_bw", "CMEM Write BW (GiB/s)", .type = DATA_NUMBER, .only = ON_TPU},
    {"vmem_read_bw", "VMEM Read BW (GiB/s)", .type = DATA_NUMBER, .only = ON_TPU},
    {"vmem_write_bw", "VMEM Write BW (GiB/s)", .type = DATA_NUMBER, .only = ON_TPU},
    {"vmem_write_bw", "SHM/L1 BW (GiB/s)", .type = DATA_NUMBER, .only = ON_GPU},
    {"operational_intensity", "Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER},
    {"hbm_operational_intensity", "HBM Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER},
    {"cmem_read_operational_intensity", "CMEM Read Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER,
     .only = ON_TPU},
    {"cmem_write_operational_intensity", "CMEM Write Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER,
     .only = ON_TPU},
    {"vmem_read_operational_intensity", "VMEM Read Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER,
     .only = ON_TPU},
    {"vmem_write_operational_intensity", "VMEM Write Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER,
     .only = ON_TPU},
    {"vmem_write_operational_intensity", "SHM/L1 Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER,
     .only = ON_GPU},
    {"bottleneck_operational_intensity", "Bottleneck Operational Intensity (FLOP/Byte)", .type = DATA_NUMBER},
    {"bound_by", "Bound by", .type = DATA_STRING},
    {"total_time_per_core", "Total Time per core (us)", .type = DATA_NUMBER},
    {"total_time_in_percentage", "Total Time (%)", .type = DATA_NUMBER},
    {"optimal_flop_rate", "Optimal FLOP Rate (GFLOP/s)", .type = DATA_NUMBER},
    {"roofline_efficiency", "Roofline efficiency (%)", .type = DATA_NUMBER},
    {"compute_efficiency", "FLOP Rate / Peak (%)", .type = DATA_NUMBER},
    {"max_mem_bw_utilization", "Max memory BW utilization (among supported memories) (%)", .type = DATA_NUMBER},
    {"include_infeed_outfeed", "Include Infeed/Outfeed", .type = DATA_BOOLEAN},
    {"hlo_module_id", "Program ID", .type = DATA_STRING},
    {"source_info", "Source Info", .type = DATA_STRING},
};

/* In GFLOP/s and GiB/s; 0 for a memory that the device does not have. */
typedef struct {
    double flops, paths[PATH_KINDS];
    bool has_cmem;
} Peaks;

static Peaks peaks_of(const RunFacts *facts)
{
    const double *gigabytes = facts->limits.gigabytes;
    Peaks peaks = {facts->limits.teraflops * 1e3,
                   {gigabytes[BANDWIDTH_HBM]},
                   gigabytes[BANDWIDTH_CMEM_READ] > 0 || gigabytes[BANDWIDTH_CMEM_WRITE] > 0};
    if (peaks.has_cmem) {
        peaks.paths[PATH_CMEM_READ] = gigabytes[BANDWIDTH_CMEM_READ];
        peaks.paths[PATH_CMEM_WRITE] = gigabytes[BANDWIDTH_CMEM_WRITE];
    } else if (facts->hardware == HARDWARE_GPU || facts->limits.has_merged_vmem) {
        peaks.paths[PATH_VMEM_READ] =
            gigabytes[facts->hardware == HARDWARE_GPU ? BANDWIDTH_SRAM_READ : BANDWIDTH_VMEM_READ];
        peaks.paths[PATH_VMEM_WRITE] =
            gigabytes[facts->hardware == HARDWARE_GPU ? BANDWIDTH_SRAM_WRITE : BANDWIDTH_VMEM_WRITE];
    }

    for (MemoryPath path = 0; path < PATH_KINDS; path++)
        peaks.paths[path] /= GIGA_PER_GIBI;
    return peaks;
}

static RooflineRow row_of(const OpStats *stats, const OpSums *sums, uint64_t total_ps, bool includes_feeds)
{
    double count = (double)sums->occurrences;
    RooflineRow row = {
        .step = "Total",
        .occurrences = sums->occurrences,
        .includes_feeds = includes_feeds,
        .total_us = microseconds(sums->time_ps),
        .mean_us = microseconds(sums->time_ps) / count,
        .self_us = microseconds(sums->self_ps),
        .mean_self_us = microseconds(sums->self_ps) / count,
        .stalled_share = safe_divide((double)sums->stalled_ps, (double)sums->time_ps),
        .time_share = safe_divide((double)sums->time_ps, (double)total_ps),
        .rates = rates_of(stats, &sums->work, sums->time_ps),
    };

    Peaks peaks = peaks_of(&stats->facts);
    for (MemoryPath path = 0; path < PATH_KINDS; path++)
        row.memory_efficiency =
            MAX(row.memory_efficiency, safe_divide(row.rates.path_bandwidth[path], peaks.paths[path]));
    row.compute_efficiency = safe_divide(row.rates.flop_rate, peaks.flops);
    row.efficiency = MAX(row.memory_efficiency, row.compute_efficiency);
    row.optimal_flop_rate = safe_divide(row.rates.flop_rate, row.efficiency);
    return row;
}

static RooflineRow row_of_program(const OpStats *stats, const ProgramWork *program, bool includes_feeds)
{
    OpSums sums = {1, program->time_ps - (includes_feeds ? 0 : program->feed_ps), .work = program->without_feeds};
    if (includes_feeds)
        op_work_add(&sums.work, &program->feeds, 1);
    return row_of(stats, &sums, sums.time_ps, includes_feeds);
}

static ProgramWork work_of_run(const OpStats *stats)
{
    ProgramWork work = {.time_ps = stats->device_ops.totals.time_ps};
    FOR_EACH (op, &stats->device_ops.rows) {
        Str category = stats_text(stats, op->category);
        bool is_feed = category_is_feed(category);
        work.feed_ps += is_feed ? op->sums.time_ps : 0;
        if (!category_holds_other_ops(category))
            op_work_add(is_feed ? &work.feeds : &work.without_feeds, &op->sums.work, 1);
    }
    return work;
}

RooflineRow roofline_of_run(const OpStats *stats)
{
    ProgramWork work = work_of_run(stats);
    return row_of_program(stats, &work, true);
}

static void add_op_rows(const OpStats *stats, const OpList *ops, bool includes_feeds, Arena *arena, RooflineRows *rows)
{
    ProgramWork work = work_of_run(stats);
    uint64_t total_ps = work.time_ps - (includes_feeds ? 0 : work.feed_ps);
    *VEC_ADD(arena, rows) = row_of_program(stats, &work, includes_feeds);

    FOR_EACH (op, ops) {
        if (!(*op)->sums.occurrences || (!includes_feeds && category_is_feed(stats_text(stats, (*op)->category))))
            continue;

        RooflineRow row = row_of(stats, &(*op)->sums, total_ps, includes_feeds);
        row.op = *op;
        row.rank = VEC_LAST(rows)->rank + 1;
        row.self_share = safe_divide(row.self_us, microseconds(total_ps));
        row.cumulative_share = VEC_LAST(rows)->cumulative_share + row.self_share;
        *VEC_ADD(arena, rows) = row;
    }
}

static void add_step_rows(const OpStats *stats, bool includes_feeds, Arena *arena, RooflineRows *rows)
{
    ProgramWork all = {0};
    FOR_EACH (step, &stats->steps)
        program_work_add(&all, &step->work);

    if (stats->facts.hardware == HARDWARE_TPU || stats->hosts.count > 1) {
        RooflineRow average = row_of_program(stats, &all, includes_feeds);
        average.step = "Average";
        average.total_us = safe_divide(average.total_us, (double)stats->steps.count);
        *VEC_ADD(arena, rows) = average;
    }

    FOR_EACH (step, &stats->steps) {
        RooflineRow row = row_of_program(stats, &step->work, includes_feeds);
        row.step = arena_printf(arena, "%" PRIu32, step->number);
        *VEC_ADD(arena, rows) = row;
    }
}

RooflineRows roofline_rows(const OpStats *stats, Arena *arena)
{
    RooflineRows rows = {0};
    OpList ops = ops_by_self_time(stats, stats->device_ops.rows.at, stats->device_ops.rows.count, MOST_OPS, arena);
    for (int includes_feeds = 1; includes_feeds >= 0 && stats->facts.hardware > HARDWARE_CPU; includes_feeds--) {
        add_op_rows(stats, &ops, includes_feeds, arena, &rows);
        add_step_rows(stats, includes_feeds, arena, &rows);
    }
    return rows;
}

DataTable roofline_table(const OpStats *stats, Arena *arena)
{
    static const char *const keys[PATH_KINDS][2] = {
        {"peak_hbm_bw", "hbm_ridge_point"},
        {"peak_cmem_read_bw", "cmem_read_ridge_point"},
        {"peak_cmem_write_bw", "cmem_write_ridge_point"},
        {"peak_vmem_read_bw", "vmem_read_ridge_point"},
        {"peak_vmem_write_bw", "vmem_write_ridge_point"},
    };
    const RunFacts *facts = &stats->facts;
    Peaks peaks = peaks_of(facts);
    DataTable table = DATA_TABLE(arena, columns, names_gpu(stats) ? ON_GPU : ON_TPU);

    data_property(&table, "device_type", "%s",
                  facts->hardware > HARDWARE_CPU ? stats_text(stats, facts->device_type).at : "");
    data_property(&table, "peak_flop_rate", "%g", peaks.flops);
    for (MemoryPath path = 0; path < PATH_KINDS; path++) {
        if (names_gpu(stats) && path != PATH_HBM && path != PATH_VMEM_WRITE)
            continue;
        data_property(&table, keys[path][0], "%g", peaks.paths[path]);
        data_property(&table, keys[path][1], "%g", safe_divide(peaks.flops, peaks.paths[path] * GIGA_PER_GIBI));
    }

    if (!names_gpu(stats)) {
        const OpTotals *totals = &stats->device_ops.totals;
        data_property(&table, "megacore", "%d", facts->limits.has_megacore);
        data_property(&table, "has_cmem", "%d", peaks.has_cmem);
        data_property(&table, "has_merged_vmem", "%d", facts->limits.has_merged_vmem);
        data_property(&table, "time_scale_multiplier", "%g",
                      safe_divide((double)totals->scaled_op_ps, (double)totals->op_ps));
    }
    return table;
}

static void add_row(DataTable *table, const OpStats *stats, const RooflineRow *row)
{
    const OpRow *op = row->op;
    const Rates *rates = &row->rates;
    const double *bandwidth = rates->path_bandwidth, *intensity = rates->path_intensity;
    DATA_ROW(table, cell_text(row->step), cell_count(row->rank),
             op ? cell_str(stats_text(stats, op->category)) : cell_text("Program"),
             op ? cell_str(stats_text(stats, op->name)) : cell_text("Program"), cell_count(row->occurrences),
             cell_real(row->total_us), cell_real(row->mean_us), cell_real(row->self_us), cell_real(row->mean_self_us),
             cell_real(row->self_share), cell_real(row->cumulative_share), cell_real(row->stalled_share),
             cell_real(rates->flop_rate), cell_real(rates->model_flop_rate), cell_real(rates->bandwidth));

    for (MemoryPath path = 0; path <= PATH_KINDS; path++) /* The last has a label for each kind of device. */
        DATA_ROW(table, cell_real(bandwidth[MIN(path, PATH_VMEM_WRITE)]));
    DATA_ROW(table, cell_real(rates->intensity));
    for (MemoryPath path = 0; path <= PATH_KINDS; path++)
        DATA_ROW(table, cell_real(intensity[MIN(path, PATH_VMEM_WRITE)]));

    DATA_ROW(table, cell_real(rates->bound_intensity), cell_text(rates->bound_by),
             cell_real(safe_divide(row->total_us, stats->facts.device_count)), cell_real(row->time_share),
             cell_real(row->optimal_flop_rate), cell_real(row->efficiency), cell_real(row->compute_efficiency),
             cell_real(row->memory_efficiency), cell_int(row->includes_feeds),
             cell_text(arena_printf(table->arena, "%" PRIu64, op ? op->program : 0)),
             cell_str(op_source_html(stats, op, table->arena)));
}

bool roofline_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_RUN, err);
    if (!stats)
        return false;

    DataTable table = roofline_table(stats, call->arena);
    RooflineRows rows = roofline_rows(stats, call->arena);
    FOR_EACH (row, &rows)
        add_row(&table, stats, row);

    *VEC_ADD(call->arena, &call->tables) = table;
    *VEC_ADD(call->arena, &call->tables) =
        diagnostics_table(stats, rows.count ? DIAGNOSE_STEPS : DIAGNOSE_NOTHING, call->arena);
    return reply_with_tables(call);
}
