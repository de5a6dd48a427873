/* The tools that list operators: framework_op_stats, kernel_stats and hlo_stats. */
#include <inttypes.h>

#include "base/text.h"
#include "export/xprof/operators.h"
#include "export/xprof/tools.h"

enum { ON_GPU = 1 };

static const DataColumn framework_columns[] = {
    {"rank", "Rank", .type = DATA_NUMBER},
    {"host_or_device", "Host/device", .type = DATA_STRING},
    {"type", "Operation Type", .type = DATA_STRING},
    {"operation", "Operation Name", .type = DATA_STRING},
    {"occurrences", "#Occurrences", .type = DATA_NUMBER},
    {"total_time", "Total time (us)", .type = DATA_NUMBER},
    {"avg_time", "Avg. time (us)", .type = DATA_NUMBER},
    {"total_self_time", "Total self-time (us)", .type = DATA_NUMBER},
    {"avg_self_time", "Avg. self-time (us)", .type = DATA_NUMBER},
    {"device_total_self_time_percent", "Total self-time on Device (%)", .type = DATA_NUMBER},
    {"device_cumulative_total_self_time_percent", "Cumulative total-self time on Device (%)", .type = DATA_NUMBER},
    {"host_total_self_time_percent", "Total self-time on Host (%)", .type = DATA_NUMBER},
    {"Host_cumulative_total_self_time_percent", "Cumulative total-self time on Host (%)", .type = DATA_NUMBER},
    {"measured_flop_rate", "Normalized FLOP Rate (FLOPs/s)", .type = DATA_NUMBER},
    {"model_flop_rate", "Model FLOP Rate (GFLOP/s)", .type = DATA_NUMBER},
    {"measured_memory_bw", "Measured Memory BW (GBytes/Sec)", .type = DATA_NUMBER},
    {"operational_intensity", "Operational Intensity (FLOPs/Byte)", .type = DATA_NUMBER},
    {"gpu_tensorcore_utilization", "GPU TensorCore utilization", .type = DATA_NUMBER, .only = ON_GPU},
    {"bound_by", "Bound by", .type = DATA_STRING},
    {"eager", "Execution mode", .type = DATA_STRING},
};

typedef struct {
    DataTable table;
    bool with_idle, is_training;
    uint64_t rank;
} FrameworkTable;

static void add_framework_rows(FrameworkTable *out, const OpStats *stats, const FrameworkRows *rows,
                               const OpTotals *totals, bool on_device)
{
    double total_us = microseconds(out->with_idle ? totals->time_ps : totals->op_ps), cumulative = 0;
    for (size_t i = 0; i < MIN(rows->count, (size_t)MOST_FRAMEWORK_OPS); i++) {
        const FrameworkRow *row = &rows->at[i];
        if (row->is_idle && !out->with_idle)
            continue;

        Rates rates = rates_of(stats, &row->sums.work, row->sums.time_ps);
        double time_us = microseconds(row->sums.time_ps), self_us = microseconds(row->sums.self_ps);
        double count = (double)row->sums.occurrences, share = safe_divide(self_us, total_us);
        cumulative += share;
        out->is_training |= framework_op_is_backward(row->name, row->type);

        DATA_ROW(&out->table, cell_count(++out->rank), cell_text(on_device ? "Device" : "Host"), cell_str(row->type),
                 cell_str(row->name), cell_real(count), cell_real(time_us), cell_real(safe_divide(time_us, count)),
                 cell_real(self_us), cell_real(safe_divide(self_us, count)), cell_real(on_device ? share : 0),
                 cell_real(on_device ? cumulative : 0), cell_real(on_device ? 0 : share),
                 cell_real(on_device ? 0 : cumulative), cell_real(rates.flop_rate), cell_real(rates.model_flop_rate),
                 cell_real(rates.bandwidth), cell_real(rates.intensity),
                 cell_real(safe_divide((double)row->tensor_core_ns, (double)row->kernel_ns)), cell_text(rates.bound_by),
                 cell_text(row->is_eager ? "Eager" : "Function"));
    }
}

bool framework_op_stats_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_RUN, err);
    if (!stats)
        return false;

    FrameworkRows device = framework_ops_of_devices(stats, call->arena),
                  host = framework_ops_of_hosts(stats, call->arena);
    for (int with_idle = 1; with_idle >= 0; with_idle--) {
        FrameworkTable out = {DATA_TABLE(call->arena, framework_columns, names_gpu(stats) ? ON_GPU : 0),
                              .with_idle = with_idle};
        add_framework_rows(&out, stats, &device, &stats->device_ops.totals, true);
        add_framework_rows(&out, stats, &host, &stats->host_ops.totals, false);
        data_property(&out.table, "architecture_type", "Unknown");
        data_property(&out.table, "task_type", "%s", out.is_training ? "Training" : "Inference");
        *VEC_ADD(call->arena, &call->tables) = out.table;
    }
    return reply_with_tables(call);
}

/* ---- kernel_stats ---- */

static const DataColumn kernel_columns[] = {
    {"rank", "Rank", .type = DATA_NUMBER},
    {"kernel_name", "Kernel Name", .type = DATA_STRING},
    {"registers_per_thread", "Registers per thread", .type = DATA_NUMBER},
    {"shmem_bytes", "Shared Mem bytes", .type = DATA_NUMBER},
    {"block_dim", "Block dim", .type = DATA_STRING},
    {"grid_dim", "Grid dim", .type = DATA_STRING},
    {"occupancy_pct", "Theoretical Occupancy %", .type = DATA_NUMBER},
    {"is_op_tensor_core_eligible", "Op is TensorCore eligible", .type = DATA_BOOLEAN},
    {"is_kernel_using_tensor_core", "Kernel uses TensorCore", .type = DATA_BOOLEAN},
    {"op_name", "Op Name", .type = DATA_STRING},
    {"occurrences", "Occurrences", .type = DATA_NUMBER},
    {"total_duration_us", "Total Duration (μs)", .type = DATA_NUMBER},
    {"avg_duration_us", "Avg Duration (μs)", .type = DATA_NUMBER},
    {"min_duration_us", "Min Duration (μs)", .type = DATA_NUMBER},
    {"max_duration_us", "Max Duration (μs)", .type = DATA_NUMBER},
};

static Cell cell_dimensions(Arena *arena, const uint32_t sizes[3])
{
    return cell_text(arena_printf(arena, "%u,%u,%u", sizes[0], sizes[1], sizes[2]));
}

static Cell cell_nanoseconds(uint64_t ns)
{
    return cell_real((double)ns / 1e3);
}

bool kernel_stats_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_OPS, err);
    if (!stats)
        return false;

    DataTable table = DATA_TABLE(call->arena, kernel_columns, 0);
    FOR_EACH (kernel, &stats->kernels) {
        const KernelShape *shape = &kernel->shape;
        DATA_ROW(
            &table, cell_count((uint64_t)(kernel - stats->kernels.at) + 1), cell_str(stats_text(stats, shape->name)),
            cell_count(shape->registers), cell_count(shape->static_shared_bytes + shape->dynamic_shared_bytes),
            cell_dimensions(call->arena, shape->block), cell_dimensions(call->arena, shape->grid),
            cell_real(kernel->occupancy_percent), cell_int(shape->could_use_them), cell_int(shape->uses_tensor_cores),
            cell_str(stats_text(stats, shape->op_name)), cell_count(kernel->occurrences),
            cell_nanoseconds(kernel->total_ns), cell_nanoseconds(kernel->total_ns / kernel->occurrences),
            cell_nanoseconds(kernel->min_ns), cell_nanoseconds(kernel->max_ns));
    }
    *VEC_ADD(call->arena, &call->tables) = table;
    return reply_with_tables(call);
}

/* ---- hlo_stats ---- */

static const DataColumn hlo_columns[] = {
    {"rank", "Rank", .type = DATA_NUMBER},
    {"program_id", "Program id", .type = DATA_STRING},
    {"category", "HLO op category", .type = DATA_STRING},
    {"hlo_op_name", "HLO op name", .type = DATA_STRING},
    {"hlo_op_expression", "HLO op text", .type = DATA_STRING},
    {"tf_op_name", "Framework op name", .type = DATA_STRING},
    {"occurrences", "#Occurrences", .type = DATA_NUMBER},
    {"total_time", "Total time (us)", .type = DATA_NUMBER},
    {"avg_time", "Avg. time (us)", .type = DATA_NUMBER},
    {"total_self_time", "Total self time (us)", .type = DATA_NUMBER},
    {"avg_self_time", "Avg. self time (us)", .type = DATA_NUMBER},
    {"total_self_time_percent", "Total self time (%)", .type = DATA_NUMBER},
    {"cumulative_total_self_time_percent", "Cumulative total self time (%)", .type = DATA_NUMBER},
    {"dma_stall_percent", "%time stalled by DMA", .type = DATA_NUMBER},
    {"model_flop_rate", "Model GFLOP/s", .type = DATA_NUMBER},
    {"normalized_flop_rate", "Normalized GFLOP/s", .type = DATA_NUMBER},
    {"measured_memory_bw", "Measured memory BW (GiB/s)", .type = DATA_NUMBER},
    {"hbm_bw", "HBM BW (GiB/s)", .type = DATA_NUMBER},
    {"cmem_read_bw", "CMEM Read BW (GiB/s)", .type = DATA_NUMBER},
    {"cmem_write_bw", "CMEM Write BW (GiB/s)", .type = DATA_NUMBER},
    {"operational_intensity", "Operational intensity (FLOPS/Byte)", .type = DATA_NUMBER},
    {"bound_by", "Bound by", .type = DATA_STRING},
    {"hlo_rematerialization", "Rematerialization", .type = DATA_STRING},
    {"outside_compilation", "Outside Compilation", .type = DATA_STRING},
    {"autotuned", "Autotuned", .type = DATA_STRING},
    {"source_info", "Source Info", .type = DATA_STRING},
    {"core_type", "TPU core type", .type = DATA_STRING},
    {"parent_op_name", "Parent op name", .type = DATA_STRING},
    {"vdd_energy", "VDD Energy (J)", .type = DATA_NUMBER},
};

/* What sparse cores did for an operator follows it, without a rank. */
static void add_offloaded(const OpStats *stats, const OpRow *parent, Arena *arena, HloRows *rows)
{
    if (!op_has_offloaded_work(stats, parent))
        return;

    OpList children =
        ops_by_self_time(stats, &stats->children.at[parent->first_child], parent->child_count, SIZE_MAX, arena);
    FOR_EACH (child, &children)
        if ((*child)->core_type == CORE_SPARSE)
            *VEC_ADD(arena, rows) = (HloRow){*child, .parent = parent};
}

HloRows hlo_rows(const OpStats *stats, Arena *arena)
{
    const OpTable *table = &stats->device_ops;
    OpList ops = ops_by_self_time(stats, table->rows.at, table->rows.count, SIZE_MAX, arena);
    HloRows rows = {0};
    HloRow row = {0};
    FOR_EACH (op, &ops) {
        if (!(*op)->sums.occurrences)
            continue;

        double share = safe_divide(microseconds((*op)->sums.self_ps), microseconds(table->totals.time_ps));
        *VEC_ADD(arena, &rows) = row = (HloRow){*op, NULL, row.rank + 1, share, row.cumulative_share + share};
        add_offloaded(stats, *op, arena, &rows);
    }
    return rows;
}

static Str name_in(Str text)
{
    const char *end = str_find(text, " = ");
    text.len = end ? (size_t)(end - text.at) : text.len;
    str_cut_prefix(&text, "%");
    return text;
}

static bool is_rematerialized(Str text, Str provenance)
{
    return str_find(str_split(&text, '='), ".remat") || str_find(provenance, "/rematted_computation/");
}

static Cell cell_yes_or_no(bool value)
{
    return cell_text(value ? "Yes" : "No");
}

static void add_hlo_row(DataTable *table, const OpStats *stats, const HloRow *row)
{
    static const char *const cores[] = {"", "TensorCore", "SparseCore"};
    const OpRow *op = row->op;
    Rates rates = rates_of(stats, &op->sums.work, op->sums.time_ps);
    Str text = stats_text(stats, op->text ? op->text : op->name), provenance = stats_text(stats, op->provenance);
    double time_us = microseconds(op->sums.time_ps), self_us = microseconds(op->sums.self_ps),
           count = (double)op->sums.occurrences;

    DATA_ROW(table, cell_count(row->rank), cell_text(arena_printf(table->arena, "%" PRIu64, op->program)),
             cell_str(stats_text(stats, op->category)), cell_str(name_in(text)), cell_str(text), cell_str(provenance),
             cell_real(count), cell_real(time_us), cell_real(time_us / count), cell_real(self_us),
             cell_real(self_us / count), cell_real(row->share * 100), cell_real(row->cumulative_share * 100),
             cell_real(safe_divide((double)op->sums.stalled_ps, (double)op->sums.time_ps)),
             cell_real(rates.model_flop_rate), cell_real(rates.flop_rate), cell_real(rates.bandwidth),
             cell_real(rates.path_bandwidth[PATH_HBM]), cell_real(rates.path_bandwidth[PATH_CMEM_READ]),
             cell_real(rates.path_bandwidth[PATH_CMEM_WRITE]), cell_real(rates.intensity), cell_text(rates.bound_by),
             cell_yes_or_no(is_rematerialized(stats_text(stats, op->text), provenance)),
             cell_yes_or_no(op_is_outside_compilation(stats, op)), cell_yes_or_no(false),
             cell_str(op_source_html(stats, op, table->arena)), cell_text(cores[op->core_type]),
             cell_str(stats_text(stats, row->parent ? row->parent->name : STR_EMPTY)), cell_real(op->sums.energy_j));
}

bool hlo_stats_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_OPS, err);
    if (!stats)
        return false;

    DataTable table = DATA_TABLE(call->arena, hlo_columns, 0);
    HloRows rows = hlo_rows(stats, call->arena);
    FOR_EACH (row, &rows)
        add_hlo_row(&table, stats, row);
    *VEC_ADD(call->arena, &call->tables) = table;
    return reply_with_tables(call);
}
