/* The summaries that list records as they are: tasks, iterations, fusions, user ranges, memory and the like. */
#include "base/sort.h"
#include "export/msprof/tables.h"

/* Some of a capture's rows, in the order to show them. */
typedef struct {
    const Msprof *capture;
    VEC(SortEntry) rows;
    size_t column_count;
} Listing;

static Listing *new_listing(const MsprofView *view, Arena *arena)
{
    Listing *listing = ARENA_NEW(arena, Listing);
    listing->capture = view->capture;
    return listing;
}

static void fill_task(const void *source, size_t row, Cell *cell)
{
    const Listing *listing = source;
    const Msprof *capture = listing->capture;
    const Task *task = &capture->tasks.at[listing->rows.at[row].item];
    const Launch *launch = task_launch(capture, task);

    *cell++ = cell_int(launch->device);
    *cell++ = cell_word(capture, launch->kernel_name);
    *cell++ = cell_word(capture, task_shown_type(capture, task));
    *cell++ = cell_int(launch->stream);
    *cell++ = cell_int(launch->task);
    *cell++ = cell_microseconds((int64_t)task->duration_ns);
    *cell++ = cell_instant(task->start_ns);
    *cell++ = cell_instant(task->end_ns);
}

Table task_time_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL}, {"kernel_name", NULL},   {"kernel_type", NULL},    {"stream_id", NULL},
        {"task_id", NULL},   {"task_time(us)", NULL}, {"task_start(us)", NULL}, {"task_stop(us)", NULL},
    };
    const Msprof *capture = view->capture;
    Listing *listing = new_listing(view, arena);
    VEC_RESERVE(arena, &listing->rows, capture->tasks.count);

    for (uint32_t i = 0; i < capture->tasks.count; i++)
        if (!capture->tasks.at[i].follows_context_zero)
            *VEC_ADD(arena, &listing->rows) = (SortEntry){sort_key_signed(capture->tasks.at[i].start_ns), i};

    sort_entries(listing->rows.at, listing->rows.count);
    return TABLE("task_time", columns, listing->rows.count, fill_task, listing);
}

static void fill_iteration(const void *source, size_t row, Cell *cells)
{
    const Listing *listing = source;
    const Iteration *iteration = &listing->capture->iterations.at[row];
    Cell *cell = cells;

    *cell++ = cell_int(iteration->device);
    *cell++ = cell_int(iteration->number);
    *cell++ = cell_instant(iteration->forward_ns);
    *cell++ = cell_instant(iteration->backward_ns);
    *cell++ = cell_instant(iteration->end_ns);
    *cell++ = cell_microseconds(iteration->end_ns - iteration->start_ns);
    *cell++ = cell_microseconds(iteration->forward_to_backward_ns);
    *cell++ = cell_microseconds(iteration->refresh_ns);
    *cell++ = cell_microseconds(iteration->data_wait_ns);
    *cell++ = cell_int(iteration->model);

    for (size_t i = 0; cell < cells + listing->column_count; i++) {
        const StepSpan *reduce =
            i < iteration->reduce_count ? &listing->capture->reduces.at[iteration->first_reduce + i] : NULL;
        *cell++ = reduce ? cell_instant(reduce->start_ns) : cell_na();
        *cell++ = reduce ? cell_microseconds(reduce->end_ns - reduce->start_ns) : cell_na();
    }
}

Table step_trace_table(const MsprofView *view, Arena *arena)
{
    static const char *const names[] = {
        "Device_id",          "Iteration ID",      "FP Start(us)",          "BP End(us)",         "Iteration End(us)",
        "Iteration Time(us)", "FP to BP Time(us)", "Iteration Refresh(us)", "Data Aug Bound(us)", "Model ID",
    };
    const Msprof *capture = view->capture;
    Listing *listing = new_listing(view, arena);
    size_t reduces = 0;
    FOR_EACH (iteration, &capture->iterations)
        reduces = MAX(reduces, iteration->reduce_count);

    size_t count = listing->column_count = MIN(COUNT_OF(names) + 2 * reduces, (size_t)TABLE_MOST_COLUMNS);
    Column *columns = ARENA_ARRAY(arena, Column, count);
    for (size_t i = 0; i < count; i++)
        columns[i].name = i < COUNT_OF(names) ? names[i] : i % 2 ? "Reduce Duration(us)" : "Reduce Start(us)";
    return (Table){"step_trace", columns, count, capture->iterations.count, fill_iteration, listing};
}

static void fill_fusion(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const Fusion *fusion = &capture->fusions.at[row];

    *cell++ = cell_text("host");
    *cell++ = cell_word(capture, map_get(&capture->model_names, fusion->model));
    *cell++ = cell_int(fusion->model);
    *cell++ = cell_word(capture, fusion->name);
    *cell++ = cell_word(capture, fusion->originals);
    for (size_t i = 0; i < COUNT_OF(fusion->bytes); i++)
        *cell++ = cell_real((double)fusion->bytes[i] / 1024);
}

Table fusion_op_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},         {"Model Name", NULL},        {"Model ID", NULL},
        {"Fusion Op", NULL},         {"Original Ops", NULL},      {"Memory Input(KB)", NULL},
        {"Memory Output(KB)", NULL}, {"Memory Weight(KB)", NULL}, {"Memory Workspace(KB)", NULL},
        {"Memory Total(KB)", NULL},
    };
    (void)arena;
    return TABLE("fusion_op", columns, view->capture->fusions.count, fill_fusion, view->capture);
}

static void fill_user_range(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const UserRange *range = &capture->user_ranges.at[row];
    const DeviceMark *mark = range->device_mark == NONE ? NULL : &capture->device_marks.at[range->device_mark];
    bool plain = range->connection == USER_RANGE_NO_CONNECTION;

    *cell++ = mark ? cell_int(mark->device) : cell_text("host");
    *cell++ = cell_int(range->pid);
    *cell++ = cell_int(range->thread);
    *cell++ = plain ? cell_int(range->category) : cell_na();
    *cell++ = cell_text(code_name(user_event_names, range->event, ""));
    *cell++ = plain ? cell_int((int32_t)range->payload_type) : cell_na();
    *cell++ = plain ? cell_uint(range->payload) : cell_na();
    *cell++ = cell_instant(range->start_ns);
    *cell++ = cell_instant(range->end_ns);
    *cell++ = plain ? cell_int((int32_t)range->message_type) : cell_na();
    *cell++ = cell_word(capture, range->message);
    *cell++ = plain ? cell_na() : cell_word(capture, range->domain);
    *cell++ = mark ? cell_instant(mark->start_ns) : cell_na();
    *cell++ = mark ? cell_instant(mark->end_ns) : cell_na();
}

Table user_range_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},
        {"pid", NULL},
        {"tid", NULL},
        {"category", NULL},
        {"event_type", NULL},
        {"payload_type", NULL},
        {"payload_value", NULL},
        {"Start_time(us)", NULL},
        {"End_time(us)", NULL},
        {"message_type", NULL},
        {"message", NULL},
        {"domain", NULL},
        {"Device Start_time(us)", NULL},
        {"Device End_time(us)", NULL},
    };
    (void)arena;
    return TABLE("msprof_tx", columns, view->capture->user_ranges.count, fill_user_range, view->capture);
}

static void fill_memory(const void *source, size_t row, Cell *cell)
{
    const MemorySample *sample = (const MemorySample *)source + row;
    *cell++ = cell_int(sample->device);
    *cell++ = cell_text(sample->whole_device ? "Device" : "APP");
    *cell++ = cell_uint(sample->ddr_bytes / 1024);
    *cell++ = cell_uint(sample->hbm_bytes / 1024);
    *cell++ = cell_uint((sample->ddr_bytes + sample->hbm_bytes) / 1024);
    *cell++ = cell_instant(sample->time_ns);
}

Table memory_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL}, {"event", NULL},      {"ddr(KB)", NULL},
        {"hbm(KB)", NULL},   {"memory(KB)", NULL}, {"timestamp(us)", NULL},
    };
    (void)arena;
    return TABLE("npu_mem", columns, view->capture->memory.count, fill_memory, view->capture->memory.at);
}

static void fill_module_memory(const void *source, size_t row, Cell *cell)
{
    const Listing *listing = source;
    const ModuleMemorySample *sample = &listing->capture->module_memory.at[listing->rows.at[row].item];

    *cell++ = cell_int(sample->device);
    *cell++ = cell_text(code_name(module_names, sample->module, "UNKNOWN"));
    *cell++ = cell_instant(sample->time_ns);
    *cell++ = cell_int(sample->bytes < 0 ? -1 : sample->bytes / 1024);
    *cell++ = cell_word(listing->capture, msprof_device(listing->capture, sample->device)->label);
}

Table module_memory_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},          {"Component", NULL}, {"Timestamp(us)", NULL},
        {"Total Reserved(KB)", NULL}, {"Device", NULL},
    };
    const Msprof *capture = view->capture;
    Listing *listing = new_listing(view, arena);
    for (uint32_t i = 0; i < capture->module_memory.count; i++)
        *VEC_ADD(arena, &listing->rows) = (SortEntry){sort_key_signed(capture->module_memory.at[i].time_ns), i};
    sort_entries(listing->rows.at, listing->rows.count);

    FOR_EACH (row, &listing->rows)
        row->key = capture->module_memory.at[row->item].module;
    sort_entries(listing->rows.at, listing->rows.count);
    return TABLE("npu_module_mem", columns, listing->rows.count, fill_module_memory, listing);
}

static void fill_cache_use(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const CacheUse *use = &capture->cache_uses.at[row];

    *cell++ = cell_int(use->device);
    *cell++ = cell_int(use->stream);
    *cell++ = cell_int(use->task);
    *cell++ = chip_has_stars(capture->chip) ? cell_na() : cell_real(round_to(use->hit_ratio, 1e6));
    *cell++ = cell_real(round_to(use->eviction_ratio, 1e6));
    *cell++ = cell_word(capture, use->name);
}

Table l2_cache_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL}, {"Stream Id", NULL},   {"Task Id", NULL},
        {"Hit Rate", NULL},  {"Victim Rate", NULL}, {"Op Name", NULL},
    };
    Table table = TABLE("l2_cache", columns, view->capture->cache_uses.count, fill_cache_use, view->capture);
    return view->capture->operators.count ? table : table_without(arena, &table, "Op Name");
}

static void fill_cpu_kernel(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const CpuKernel *kernel = &capture->cpu_kernels.at[row];

    *cell++ = cell_int(kernel->device);
    *cell++ = cell_instant(kernel->start_ns);
    *cell++ = cell_word(capture, kernel->name);
    *cell++ = cell_rounded(kernel->compute_us, 1);
    *cell++ = cell_rounded(kernel->copy_us, 1);
    *cell++ = cell_rounded(kernel->task_us, 1);
    *cell++ = cell_rounded(kernel->dispatch_us, 1);
    *cell++ = cell_rounded(kernel->total_us, 1);
    *cell++ = cell_int(kernel->stream);
    *cell++ = cell_int(kernel->task);
}

Table cpu_kernel_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},         {"Timestamp(us)", NULL},   {"Node", NULL},
        {"Compute_time(us)", NULL},  {"Memcpy_time(us)", NULL}, {"Task_time(us)", NULL},
        {"Dispatch_time(us)", NULL}, {"Total_time(us)", NULL},  {"Stream ID", NULL},
        {"Task ID", NULL},
    };
    (void)arena;
    return TABLE("aicpu", columns, view->capture->cpu_kernels.count, fill_cpu_kernel, view->capture);
}
