/* The memory tables: each allocation, the allocator's totals over time, and CANN's modules. */
#include "base/sort.h"
#include "export/framework/results.h"

enum { MOST_DEVICES = 128 };

typedef enum { ROW_SAMPLE, ROW_OWN, ROW_WITH_GE, ROW_GE } TotalsKind;

/* A row with both is at the later of two records, one of which may be NONE. */
typedef struct {
    uint32_t record; /* Of the capture's memory, or of CANN's for a sample. */
    uint32_t change; /* Of GE's memory. */
    TotalsKind kind;
    bool is_of_ge;
} TotalsRow;

typedef struct {
    const Framework *capture;
    const char *labels[MOST_DEVICES];
    VEC(TotalsRow) rows;
    GraphAllocations graph;
    const char **graph_names; /* For each of CANN's strings. */
} Memory;

static Memory *new_memory(const FrameworkView *view, Arena *arena)
{
    Memory *memory = ARENA_NEW(arena, Memory);
    memory->capture = view->capture;
    for (int device = 0; device < MOST_DEVICES; device++)
        memory->labels[device] = arena_printf(arena, "NPU:%d", device);
    return memory;
}

static Cell device_cell(const Memory *memory, int device)
{
    return cell_text(device >= 0 && device < MOST_DEVICES ? memory->labels[device] : "NPU:-1");
}

static Cell scaled(int64_t bytes, double unit)
{
    return bytes == NO_VALUE ? cell_null() : cell_real((double)bytes / unit);
}

/* The cells of an allocation's row from its times on, in ns and bytes. Both kinds of table start from these. */
enum { FIGURE_TIMES = 5, FIGURE_TOTALS = 6 };

static void list_figures(const Allocation *allocation, int64_t *figure)
{
    const MemoryRecord *const *records = allocation->records;
    const MemoryRecord *first = records[MEMORY_ALLOCATE];
    const MemoryRecord *last = records[MEMORY_RELEASE] ? records[MEMORY_RELEASE] : records[MEMORY_INACTIVE];

    for (MemoryChange change = MEMORY_ALLOCATE; change < MEMORY_CHANGES; change++)
        *figure++ = records[change] ? records[change]->time_ns : NO_VALUE;
    for (MemoryChange change = MEMORY_RELEASE; change < MEMORY_CHANGES; change++)
        *figure++ = records[change] ? records[change]->time_ns - first->time_ns : NO_VALUE;

    *figure++ = first->allocated;
    *figure++ = first->reserved;
    *figure++ = first->active;
    *figure++ = last ? last->allocated : NO_VALUE;
    *figure++ = last ? last->reserved : NO_VALUE;
    *figure = last ? last->active : NO_VALUE;
}

static void fill_allocation(const void *source, size_t row, Cell *cell)
{
    const Memory *memory = source;
    const Framework *capture = memory->capture;
    const MemoryRecord *first = capture->allocations.at[row].records[MEMORY_ALLOCATE];
    bool is_mindspore = framework_is_mindspore(capture);
    int64_t figures[FIGURE_TIMES + FIGURE_TOTALS];
    list_figures(&capture->allocations.at[row], figures);

    *cell++ = cell_str(framework_text(capture, first->owner));
    *cell++ = scaled(first->size, (double)KIB);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *cell++ = figures[i] == NO_VALUE ? (is_mindspore ? cell_na() : cell_null())
                  : i >= FIGURE_TIMES    ? scaled(figures[i], (double)MIB)
                  : is_mindspore         ? cell_decimal(figures[i], 1)
                                         : cell_instant(figures[i]);
    *cell++ = cell_known(first->stream);
    *cell = device_cell(memory, framework_device(capture, first));
}

/* As in torch_npu, memory that GE never released shows as released at once, to totals of 0. */
static void fill_graph_allocation(const void *source, size_t row, Cell *cell)
{
    const Memory *memory = source;
    const GraphMemoryChange *taking = memory->graph.at[row].taking, *release = memory->graph.at[row].release;
    int64_t release_ns = (release ? release : taking)->time_ns;

    *cell++ = cell_text(taking->is_named ? memory->graph_names[taking->name] : "cann::");
    *cell++ = cell_real(round_to((double)taking->bytes / (double)KIB, 1000));
    *cell++ = cell_instant(taking->time_ns);
    *cell++ = cell_instant(release_ns);
    *cell++ = cell_null();
    *cell++ = cell_decimal(release_ns - taking->time_ns, 1);
    *cell++ = cell_null();
    *cell++ = scaled(taking->allocated, (double)MIB);
    *cell++ = scaled(taking->reserved, (double)MIB);
    *cell++ = cell_null();
    *cell++ = scaled(release ? release->allocated : 0, (double)MIB);
    *cell++ = scaled(release ? release->reserved : 0, (double)MIB);
    *cell++ = cell_null();
    *cell++ = cell_null();
    *cell = device_cell(memory, taking->device);
}

static void fill_stored_graph_allocation(const void *source, size_t row, Cell *cell)
{
    const Memory *memory = source;
    const GraphMemoryChange *taking = memory->graph.at[row].taking, *release = memory->graph.at[row].release;

    *cell++ = cell_int(taking->name);
    *cell++ = cell_int(taking->bytes);
    *cell++ = cell_int(taking->time_ns);
    *cell++ = release ? cell_int(release->time_ns) : cell_null();
    *cell++ = cell_null();
    *cell++ = release ? cell_int(release->time_ns - taking->time_ns) : cell_null();
    *cell++ = cell_null();
    *cell++ = cell_int(taking->allocated);
    *cell++ = cell_int(taking->reserved);
    *cell++ = cell_null();
    *cell++ = release ? cell_int(release->allocated) : cell_null();
    *cell++ = release ? cell_int(release->reserved) : cell_null();
    *cell++ = cell_null();
    *cell++ = cell_null();
    *cell = cell_int(taking->device);
}

/* torch_npu lists GE's allocations since `from_ns` after its own. */
static Table with_graph_allocations(const FrameworkView *view, Arena *arena, Table own, RowFiller *fill,
                                    int64_t from_ns)
{
    const Msprof *cann = &view->capture->cann;
    if (!cann->graph_memory.count || framework_is_mindspore(view->capture))
        return own;

    Memory *memory = new_memory(view, arena);
    memory->graph = msprof_graph_allocations(cann, from_ns, arena);
    memory->graph_names = ARENA_ARRAY(arena, const char *, cann->strings.texts.count);
    FOR_EACH (change, &cann->graph_memory)
        if (!memory->graph_names[change->name])
            memory->graph_names[change->name] = arena_printf(arena, "cann::%s", msprof_text(cann, change->name).at);
    return table_stack(arena, &own,
                       &(Table){own.name, own.columns, own.column_count, memory->graph.count, fill, memory});
}

Table operator_memory_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Name", NULL},
        {"Size(KB)", NULL},
        {"Allocation Time(us)", NULL},
        {"Release Time(us)", NULL},
        {"Active Release Time(us)", NULL},
        {"Duration(us)", NULL},
        {"Active Duration(us)", NULL},
        {"Allocation Total Allocated(MB)", NULL},
        {"Allocation Total Reserved(MB)", NULL},
        {"Allocation Total Active(MB)", NULL},
        {"Release Total Allocated(MB)", NULL},
        {"Release Total Reserved(MB)", NULL},
        {"Release Total Active(MB)", NULL},
        {"Stream Ptr", NULL},
        {"Device Type", NULL},
    };
    Table own =
        TABLE("operator_memory", columns, view->capture->allocations.count, fill_allocation, new_memory(view, arena));
    return with_graph_allocations(view, arena, own, fill_graph_allocation, INT64_MIN);
}

static void fill_stored_allocation(const void *source, size_t row, Cell *cell)
{
    const Framework *capture = source;
    const MemoryRecord *first = capture->allocations.at[row].records[MEMORY_ALLOCATE];
    int64_t figures[FIGURE_TIMES + FIGURE_TOTALS];
    list_figures(&capture->allocations.at[row], figures);

    *cell++ = cell_int(framework_string_id(first->owner));
    *cell++ = cell_int(first->size);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *cell++ = cell_known(figures[i]);
    *cell++ = cell_known(first->stream);
    *cell = cell_int(framework_device(capture, first));
}

Table stored_allocations_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"name", NULL},
        {"size", NULL},
        {"allocationTime", NULL},
        {"releaseTime", NULL},
        {"activeReleaseTime", NULL},
        {"duration", NULL},
        {"activeDuration", NULL},
        {"allocationTotalAllocated", NULL},
        {"allocationTotalReserved", NULL},
        {"allocationTotalActive", NULL},
        {"releaseTotalAllocated", NULL},
        {"releaseTotalReserved", NULL},
        {"releaseTotalActive", NULL},
        {"streamPtr", NULL},
        {"deviceId", NULL},
    };
    Table own = TABLE("OP_MEMORY", columns, view->capture->allocations.count, fill_stored_allocation, view->capture);
    return with_graph_allocations(view, arena, own, fill_stored_graph_allocation, view->capture->cann.start_ns);
}

static void list_samples(Memory *memory, Arena *arena)
{
    const Msprof *cann = &memory->capture->cann;
    for (uint32_t i = 0; i < cann->memory.count; i++)
        if (!cann->memory.at[i].whole_device)
            *VEC_ADD(arena, &memory->rows) = (TotalsRow){i, NONE, ROW_SAMPLE, false};
}

/* Each record of the allocator or of GE has a twin that adds the other's latest totals on that device. */
static void list_records(Memory *memory, Arena *arena, int64_t from_ns)
{
    const Framework *capture = memory->capture;
    const GraphMemoryChange *changes = capture->cann.graph_memory.at;
    VEC(SortEntry) order = {0};
    for (uint32_t i = 0; i < capture->cann.graph_memory.count && !framework_is_mindspore(capture); i++)
        if (changes[i].time_ns >= from_ns)
            *VEC_ADD(arena, &order) = (SortEntry){sort_key_signed(changes[i].time_ns), i};
    sort_entries(order.at, order.count);

    Map latest_records = {0}, latest_changes = {0};
    for (uint32_t own = 0, next = 0; own < capture->memory.count || next < order.count;) {
        uint32_t change = next < order.count ? order.at[next].item : NONE;
        if (own == capture->memory.count ||
            (change != NONE && changes[change].time_ns < capture->memory.at[own].time_ns)) {
            uint32_t record = map_get(&latest_records, changes[change].device) - 1;
            *VEC_ADD(arena, &memory->rows) = (TotalsRow){NONE, change, ROW_GE, true};
            *VEC_ADD(arena, &memory->rows) = (TotalsRow){record, change, ROW_WITH_GE, true};
            *map_at(&latest_changes, arena, changes[change].device) = change + 1;
            next++;
            continue;
        }

        uint16_t device = (uint16_t)framework_device(capture, &capture->memory.at[own]);
        *VEC_ADD(arena, &memory->rows) = (TotalsRow){own, NONE, ROW_OWN, false};
        if (!capture->memory.at[own].is_workspace) {
            *VEC_ADD(arena, &memory->rows) = (TotalsRow){own, map_get(&latest_changes, device) - 1, ROW_WITH_GE, false};
            *map_at(&latest_records, arena, device) = own + 1;
        }
        own++;
    }
}

/* With the device that results show. */
static MemoryRecord totals_of(const Framework *capture, TotalsRow row)
{
    MemoryRecord totals = row.record == NONE ? (MemoryRecord){.stream = NO_VALUE} : capture->memory.at[row.record];
    totals.device = (int16_t)framework_device(capture, &totals);
    if (row.change == NONE)
        return totals;

    const GraphMemoryChange *change = &capture->cann.graph_memory.at[row.change];
    totals.allocated = MIN(totals.allocated, INT64_MAX / 2) + change->allocated;
    totals.reserved = MIN(totals.reserved, INT64_MAX / 2) + change->reserved;
    totals.time_ns = row.is_of_ge ? change->time_ns : totals.time_ns;
    totals.device = (int16_t)change->device;
    return totals;
}

static void fill_totals(const void *source, size_t row, Cell *cell)
{
    static const char *const components[2][4] = {{"APP", "PTA", "PTA+GE", "GE"},
                                                 {"APP", "MindSpore", "MindSpore+GE", "GE"}};
    const Memory *memory = source;
    const Framework *capture = memory->capture;
    TotalsRow entry = memory->rows.at[row];
    bool is_mindspore = framework_is_mindspore(capture);

    MemoryRecord record;
    if (entry.kind == ROW_SAMPLE) {
        const MemorySample *sample = &capture->cann.memory.at[entry.record];
        int64_t unknown = is_mindspore ? 0 : NO_VALUE,
                bytes = (int64_t)((sample->ddr_bytes + sample->hbm_bytes) / KIB * KIB);
        record = (MemoryRecord){
            sample->time_ns, .allocated = unknown, bytes, unknown, NO_VALUE, .device = (int16_t)sample->device};
    } else {
        record = totals_of(capture, entry);
    }

    *cell++ = cell_text(record.is_workspace ? "WORKSPACE" : components[is_mindspore][entry.kind]);
    *cell++ = is_mindspore ? cell_microseconds(record.time_ns) : cell_instant(record.time_ns);
    *cell++ = scaled(record.allocated, memory_record_unit(capture));
    *cell++ = scaled(record.reserved, memory_record_unit(capture));
    *cell++ = entry.kind == ROW_GE ? cell_null() : scaled(record.active, memory_record_unit(capture));
    *cell++ = cell_known(record.stream);
    *cell = device_cell(memory, record.device);
}

Table memory_record_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Component", NULL},          {"Timestamp(us)", NULL},    {"Total Allocated(MB)", NULL},
        {"Total Reserved(MB)", NULL}, {"Total Active(MB)", NULL}, {"Stream Ptr", NULL},
        {"Device Type", NULL},
    };
    bool is_mindspore = framework_is_mindspore(view->capture);
    Memory *memory = new_memory(view, arena);
    if (!is_mindspore)
        list_samples(memory, arena);
    list_records(memory, arena, INT64_MIN);
    if (is_mindspore)
        list_samples(memory, arena);

    Table table = TABLE("memory_record", columns, memory->rows.count, fill_totals, memory);
    return is_mindspore ? table_without(arena, &table, "Stream Ptr") : table;
}

static void fill_stored_totals(const void *source, size_t row, Cell *cell)
{
    const Memory *memory = source;
    static const int64_t components[] = {
        [ROW_OWN] = STRING_PTA, [ROW_WITH_GE] = STRING_PTA_AND_GE, [ROW_GE] = STRING_GE};
    MemoryRecord record = totals_of(memory->capture, memory->rows.at[row]);

    *cell++ = cell_int(record.is_workspace ? STRING_WORKSPACE : components[memory->rows.at[row].kind]);
    *cell++ = cell_int(record.time_ns);
    *cell++ = cell_int(record.allocated);
    *cell++ = cell_int(record.reserved);
    *cell++ = cell_known(record.active);
    *cell++ = cell_known(record.stream);
    *cell = cell_int(record.device);
}

Table stored_memory_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"component", NULL},   {"timestamp", NULL}, {"totalAllocated", NULL}, {"totalReserved", NULL},
        {"totalActive", NULL}, {"streamPtr", NULL}, {"deviceId", NULL},
    };
    Memory *memory = new_memory(view, arena);
    list_records(memory, arena, view->capture->cann.start_ns);
    return TABLE("MEMORY_RECORD", columns, memory->rows.count, fill_stored_totals, memory);
}

enum { RESERVED_COLUMN = 3 };

static void fill_module_megabytes(const void *source, size_t row, Cell *cells)
{
    const Table *kilobytes = source;
    kilobytes->fill(kilobytes->source, row, cells);
    cells[RESERVED_COLUMN] = scaled(cells[RESERVED_COLUMN].integer, (double)KIB);
}

Table module_megabytes_table(const FrameworkView *view, Arena *arena)
{
    Table *kilobytes = ARENA_NEW(arena, Table);
    *kilobytes = module_memory_table(&view->cann, arena);

    Column *columns = vec_copy(arena, kilobytes->columns, kilobytes->column_count, sizeof(Column));
    columns[RESERVED_COLUMN].name = "Total Reserved(MB)";
    return (Table){kilobytes->name,       columns,  kilobytes->column_count, kilobytes->row_count,
                   fill_module_megabytes, kilobytes};
}
