/* op_summary: one row for each run of an operator or a collective, with its tensors and counters. */
#include "base/sort.h"
#include "export/msprof/tables.h"

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t row; /* Of `tasks` or of `collectives`. */
    uint16_t device;
    bool is_collective;
} Entry;

typedef struct {
    const Msprof *capture;
    bool names_graphs, has_contexts;
    VEC(Entry) entries;
    VEC(Column) columns;
    VEC(const Metric *) metrics;
    int bound_ratios[3]; /* Positions among the capture's metrics of the load, cube and vector ratios. */
    int cube_ratio;
    bool has_memory_bound;
} OpSummary;

static bool is_listed(const Operator *op)
{
    if (!op || op->core == CORE_COMMUNICATION)
        return op && op->drives_collective_on_vector;
    return op->core != CORE_WRITE_BACK && op->core != CORE_INVALID && op->core != CORE_COMMUNICATION_CPU;
}

static void list_entries(OpSummary *summary, Arena *arena)
{
    const Msprof *capture = summary->capture;
    VEC_RESERVE(arena, &summary->entries, capture->tasks.count + capture->collectives.count);

    FOR_EACH (task, &capture->tasks) {
        const Launch *launch = task_launch(capture, task);
        if (is_listed(launch_operator(capture, launch)))
            *VEC_ADD(arena, &summary->entries) =
                (Entry){task->start_ns, task->end_ns, (uint32_t)(task - capture->tasks.at), launch->device, false};
    }
    if (!capture->collectives.count)
        return;

    FOR_EACH (run, &capture->collectives)
        if (!run->is_fused)
            *VEC_ADD(arena, &summary->entries) =
                (Entry){run->start_ns, run->end_ns, (uint32_t)(run - capture->collectives.at), run->device, true};
    VEC_SORT_BY(&summary->entries, start_ns);
    VEC_SORT_BY(&summary->entries, device);
}

static void add_columns(OpSummary *summary, Arena *arena, bool wanted, const char *const *names)
{
    for (; wanted && *names; names++)
        *VEC_ADD(arena, &summary->columns) = (Column){*names, NULL};
}

#define ADD_COLUMNS(wanted, ...) add_columns(summary, arena, wanted, (const char *const[]){__VA_ARGS__, NULL})

static void list_metrics(OpSummary *summary, Arena *arena)
{
    static const char *const ratios[3][2] = {
        {"mte2_ratio", "mte2_exe_ratio"}, {"mac_ratio", "mac_exe_ratio"}, {"vec_ratio", "vec_exe_ratio"}};
    const Metrics *metrics = &summary->capture->metrics;

    FOR_EACH (metric, metrics) {
        ADD_COLUMNS(metric->applies, metric->label);
        if (metric->applies)
            *VEC_ADD(arena, &summary->metrics) = metric;
    }

    summary->has_memory_bound = true;
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        summary->bound_ratios[i] = MAX(metrics_find(metrics, ratios[i][0]), metrics_find(metrics, ratios[i][1]));
        summary->has_memory_bound &= summary->bound_ratios[i] >= 0;
    }

    summary->cube_ratio = MAX(metrics_find(metrics, "mac_ratio"), metrics_find(metrics, "aic_mac_ratio"));
    ADD_COLUMNS(summary->has_memory_bound, "memory_bound");
    ADD_COLUMNS(summary->cube_ratio >= 0, "cube_utilization(%)");
}

static void list_columns(OpSummary *summary, Arena *arena)
{
    ADD_COLUMNS(true, "Device_id");
    ADD_COLUMNS(summary->names_graphs, "Model Name");
    ADD_COLUMNS(true, "Model ID", "Task ID", "Stream ID");
    ADD_COLUMNS(summary->names_graphs, "Infer ID");
    ADD_COLUMNS(true, "Op Name", "OP Type", "OP State", "Task Type", "Task Start Time(us)", "Task Duration(us)",
                "Task Wait Time(us)", "Block Num");
    ADD_COLUMNS(summary->has_contexts, "Mix Block Num");
    ADD_COLUMNS(true, "HF32 Eligible", "Input Shapes", "Input Data Types", "Input Formats", "Output Shapes",
                "Output Data Types", "Output Formats");
    ADD_COLUMNS(summary->has_contexts, "Context ID");

    if (summary->capture->counters.count)
        list_metrics(summary, arena);
}

/* The iteration of the export that the entry starts in. */
static Cell iteration_cell(const Msprof *capture, const Entry *entry)
{
    const Iteration *all = capture->iterations.at;
    size_t row;
    PARTITION_POINT(row, capture->iterations.count, i,
                    all[i].device < entry->device ||
                        (all[i].device == entry->device && all[i].end_ns < entry->start_ns));
    return row < capture->iterations.count ? cell_int(all[row].number) : cell_na();
}

static Cell *fill_identity(const OpSummary *summary, const Entry *entry, uint32_t model, Cell task, Cell stream,
                           Cell *cell)
{
    *cell++ = cell_int(entry->device);
    if (summary->names_graphs)
        *cell++ = cell_word(summary->capture, msprof_model_name(summary->capture, model));

    *cell++ = cell_int(model);
    *cell++ = task;
    *cell++ = stream;
    if (summary->names_graphs)
        *cell++ = iteration_cell(summary->capture, entry);
    return cell;
}

/* The wait is counted from the end of the row before. */
static Cell *fill_times(const OpSummary *summary, const Entry *entry, Cell *cell)
{
    bool is_first = entry == summary->entries.at;
    int64_t wait_ns = is_first || entry[-1].device != entry->device ? 0 : entry->start_ns - entry[-1].end_ns;

    *cell++ = cell_instant(entry->start_ns);
    *cell++ = cell_microseconds(entry->end_ns - entry->start_ns);
    *cell++ = cell_decimal(MAX(wait_ns, 0), is_first ? 0 : 6);
    return cell;
}

static double shown_ratio(const Msprof *capture, const TaskCounters *counters, int metric)
{
    return (double)round_half_up_thousandths(counter_metric(capture, counters, &capture->metrics.at[metric])) / 1000;
}

static Cell memory_bound(const OpSummary *summary, const TaskCounters *counters)
{
    double load = shown_ratio(summary->capture, counters, summary->bound_ratios[0]);
    double cube = shown_ratio(summary->capture, counters, summary->bound_ratios[1]);
    double vector = shown_ratio(summary->capture, counters, summary->bound_ratios[2]);
    return cube > 0 || vector > 0 ? cell_decimal(round_exactly(load / MAX(cube, vector), 1000), 1) : cell_int(0);
}

/* Where one kind of core does everything, its cycles count only if the cube did some of the work. */
static Cell cube_utilization(const OpSummary *summary, const TaskCounters *counters, int64_t duration_ns)
{
    const Msprof *capture = summary->capture;
    const AscendDevice *device = &capture->devices.at[counters->device];
    double capacity = device->nominal_mhz * (double)device->cores[UNIT_CUBE];
    if (capacity <= 0)
        return cell_na();
    if (!duration_ns)
        return cell_int(0);

    bool used = chip_has_two_units(capture->chip) || shown_ratio(capture, counters, summary->cube_ratio) > 0;
    double cycles = used ? capture->unit_counters.at[counters->units[UNIT_CUBE]].cycles : 0;
    double busy_percent_us = (double)round_exactly(cycles / capacity * 100, 1e6) / 1e6;
    return cell_decimal(round_exactly(busy_percent_us / ((double)duration_ns / 1000), 1000), 3);
}

static Cell *fill_metrics(const OpSummary *summary, const Task *task, Cell *cell)
{
    const Msprof *capture = summary->capture;
    const TaskCounters *counters = &capture->counters.at[task->counters];

    FOR_EACH (metric, &summary->metrics) {
        if ((*metric)->unmeasured)
            *cell++ = cell_na();
        else
            *cell++ = cell_rounded(counter_metric(capture, counters, *metric), (*metric)->form != METRIC_CYCLES);
    }

    if (summary->has_memory_bound)
        *cell++ = memory_bound(summary, counters);
    if (summary->cube_ratio >= 0)
        *cell++ = cube_utilization(summary, counters, task->end_ns - task->start_ns);
    return cell;
}

static Cell *fill_tensors(const Msprof *capture, const StrId facets[TENSOR_FACETS], Cell *cell)
{
    *cell++ = cell_word(capture, facets[TENSOR_SHAPES]);
    *cell++ = cell_word(capture, facets[TENSOR_TYPES]);
    *cell++ = cell_word(capture, facets[TENSOR_FORMATS]);
    return cell;
}

static Cell *fill_task(const OpSummary *summary, const Entry *entry, Cell *cell)
{
    const Msprof *capture = summary->capture;
    const Task *task = &capture->tasks.at[entry->row];
    const Launch *launch = task_launch(capture, task);
    const Operator *op = launch_operator(capture, launch);

    cell = fill_identity(summary, entry, op->omits_model ? NONE : launch->model, cell_int(launch->task),
                         cell_int(launch->stream), cell);
    *cell++ = cell_word(capture, op->name);
    *cell++ = cell_word(capture, op->type);
    *cell++ = cell_word(capture, op->state);
    *cell++ = cell_word(capture, op->core_name);
    cell = fill_times(summary, entry, cell);

    *cell++ = cell_int(op->blocks);
    if (summary->has_contexts)
        *cell++ = cell_int(op->mix_blocks);
    *cell++ = cell_word(capture, op->hf32);

    cell = fill_tensors(capture, capture->tensors.at[op->tensors].inputs, cell);
    cell = fill_tensors(capture, capture->tensors.at[op->tensors].outputs, cell);
    if (summary->has_contexts)
        *cell++ = launch->context == NONE ? cell_na() : cell_int(launch->context);
    return task->counters == NONE ? cell : fill_metrics(summary, task, cell);
}

static Cell *fill_collective(const OpSummary *summary, const Entry *entry, Cell *cell)
{
    const Msprof *capture = summary->capture;
    const Collective *collective = &capture->collectives.at[entry->row];
    const CollectiveCall *call = &capture->collective_calls.at[collective->call];

    cell = fill_identity(summary, entry, call->model, cell_na(), cell_na(), cell);
    *cell++ = cell_word(capture, collective->name);
    *cell++ = cell_word(capture, call->type);
    *cell++ = cell_na();
    *cell++ = cell_text("COMMUNICATION");
    cell = fill_times(summary, entry, cell);
    *cell++ = cell_int(0);
    return cell;
}

static void fill_row(const void *source, size_t row, Cell *cells)
{
    const OpSummary *summary = source;
    const Entry *entry = &summary->entries.at[row];

    Cell *cell = entry->is_collective ? fill_collective(summary, entry, cells) : fill_task(summary, entry, cells);
    while (cell < cells + summary->columns.count)
        *cell++ = cell_na();
}

Table op_summary_table(const MsprofView *view, Arena *arena)
{
    OpSummary *summary = ARENA_NEW(arena, OpSummary);
    summary->capture = view->capture;
    summary->names_graphs = view->names_graphs;
    summary->has_contexts = chip_has_stars(view->capture->chip);

    list_entries(summary, arena);
    list_columns(summary, arena);
    return (Table){"op_summary", summary->columns.at, summary->columns.count, summary->entries.count, fill_row,
                   summary};
}

size_t op_summary_work(const Table *summary, size_t row)
{
    const OpSummary *source = summary->source;
    const Entry *entry = &source->entries.at[row];
    return entry->row + (entry->is_collective ? source->capture->tasks.count : 0);
}
