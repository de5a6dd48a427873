/* The memory tables: each allocation, the allocator's totals over time, and CANN's modules. */
#include "export/framework/results.h"

enum { MOST_DEVICES = 128 };

typedef struct {
    uint32_t record; /* Of the capture's memory, or of CANN's for a sample. */
    enum { ROW_SAMPLE, ROW_OWN, ROW_WITH_GE } kind;
} TotalsRow;

typedef struct {
    const Framework *capture;
    const char *labels[MOST_DEVICES];
    VEC(TotalsRow) rows;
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
    return TABLE("operator_memory", columns, view->capture->allocations.count, fill_allocation,
                 new_memory(view, arena));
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
    (void)arena;
    return TABLE("OP_MEMORY", columns, view->capture->allocations.count, fill_stored_allocation, view->capture);
}

static void list_samples(Memory *memory, Arena *arena)
{
    const Msprof *cann = &memory->capture->cann;
    for (uint32_t i = 0; i < cann->memory.count; i++)
        if (!cann->memory.at[i].whole_device)
            *VEC_ADD(arena, &memory->rows) = (TotalsRow){i, ROW_SAMPLE};
}

/* Each record of the allocator has a twin that would add the graph engine's memory. */
static void list_records(Memory *memory, Arena *arena)
{
    for (uint32_t i = 0; i < memory->capture->memory.count; i++) {
        *VEC_ADD(arena, &memory->rows) = (TotalsRow){i, ROW_OWN};
        if (!memory->capture->memory.at[i].is_workspace)
            *VEC_ADD(arena, &memory->rows) = (TotalsRow){i, ROW_WITH_GE};
    }
}

static void fill_totals(const void *source, size_t row, Cell *cell)
{
    static const char *const components[2][3] = {{"APP", "PTA", "PTA+GE"}, {"APP", "MindSpore", "MindSpore+GE"}};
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
        record = capture->memory.at[entry.record];
    }

    *cell++ = cell_text(record.is_workspace ? "WORKSPACE" : components[is_mindspore][entry.kind]);
    *cell++ = is_mindspore ? cell_microseconds(record.time_ns) : cell_instant(record.time_ns);
    *cell++ = scaled(record.allocated, memory_record_unit(capture));
    *cell++ = scaled(record.reserved, memory_record_unit(capture));
    *cell++ = scaled(record.active, memory_record_unit(capture));
    *cell++ = cell_known(record.stream);
    *cell = device_cell(memory, framework_device(capture, &record));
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
    (is_mindspore ? list_records : list_samples)(memory, arena);
    (is_mindspore ? list_samples : list_records)(memory, arena);

    Table table = TABLE("memory_record", columns, memory->rows.count, fill_totals, memory);
    return is_mindspore ? table_without(arena, &table, "Stream Ptr") : table;
}

static void fill_stored_totals(const void *source, size_t row, Cell *cell)
{
    const Memory *memory = source;
    const MemoryRecord *record = &memory->capture->memory.at[memory->rows.at[row].record];

    *cell++ = cell_int(record->is_workspace                   ? STRING_WORKSPACE
                       : memory->rows.at[row].kind == ROW_OWN ? STRING_PTA
                                                              : STRING_PTA_AND_GE);
    *cell++ = cell_int(record->time_ns);
    *cell++ = cell_int(record->allocated);
    *cell++ = cell_int(record->reserved);
    *cell++ = cell_known(record->active);
    *cell++ = cell_known(record->stream);
    *cell = cell_int(framework_device(memory->capture, record));
}

Table stored_memory_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"component", NULL},   {"timestamp", NULL}, {"totalAllocated", NULL}, {"totalReserved", NULL},
        {"totalActive", NULL}, {"streamPtr", NULL}, {"deviceId", NULL},
    };
    Memory *memory = new_memory(view, arena);
    list_records(memory, arena);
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
