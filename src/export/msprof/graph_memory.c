/* The summaries and the database table of GE's memory. */
#include "export/msprof/database.h"

static Cell kilobytes(int64_t bytes)
{
    return cell_real(round_to((double)bytes / 1024, 1000));
}

/* It lasts until the thread makes the next. */
static Cell device_label(const GraphMemoryChange *change)
{
    static _Thread_local char text[4 + NUMBER_ROOM] = "NPU:";
    return cell_str((Str){text, (size_t)(put_uint(text + 4, change->device) - text)});
}

static void fill_totals(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const GraphMemoryChange *change = &capture->graph_memory.at[row];

    *cell++ = cell_int(graph_memory_device(capture, change));
    *cell++ = cell_text("GE");
    *cell++ = cell_instant(change->time_ns);
    *cell++ = kilobytes(change->allocated);
    *cell++ = kilobytes(change->reserved);
    *cell++ = device_label(change);
}

Table graph_memory_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},           {"Component", NULL},          {"Timestamp(us)", NULL},
        {"Total Allocated(KB)", NULL}, {"Total Reserved(KB)", NULL}, {"Device", NULL},
    };
    (void)arena;
    return TABLE("memory_record", columns, view->capture->graph_memory.count, fill_totals, view->capture);
}

typedef struct {
    const Msprof *capture;
    GraphAllocations rows;
} AllocationRows;

static void fill_allocation(const void *source, size_t row, Cell *cell)
{
    const AllocationRows *rows = source;
    const GraphMemoryChange *taking = rows->rows.at[row].taking, *release = rows->rows.at[row].release;

    *cell++ = cell_int(graph_memory_device(rows->capture, taking));
    *cell++ = cell_word(rows->capture, taking->is_named ? taking->name : STR_EMPTY);
    *cell++ = kilobytes(taking->bytes);
    *cell++ = cell_instant(taking->time_ns);
    *cell++ = cell_decimal(release ? release->time_ns - taking->time_ns : 0, 1);
    *cell++ = kilobytes(taking->allocated);
    *cell++ = kilobytes(taking->reserved);
    *cell++ = kilobytes(release ? release->allocated : 0);
    *cell++ = kilobytes(release ? release->reserved : 0);
    *cell++ = device_label(taking);
}

Table graph_allocation_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},
        {"Name", NULL},
        {"Size(KB)", NULL},
        {"Allocation Time(us)", NULL},
        {"Duration(us)", NULL},
        {"Allocation Total Allocated(KB)", NULL},
        {"Allocation Total Reserved(KB)", NULL},
        {"Release Total Allocated(KB)", NULL},
        {"Release Total Reserved(KB)", NULL},
        {"Device", NULL},
    };
    AllocationRows *rows = ARENA_NEW(arena, AllocationRows);
    *rows = (AllocationRows){view->capture, msprof_graph_allocations(view->capture, INT64_MIN, arena)};
    return TABLE("operator_memory", columns, rows->rows.count, fill_allocation, rows);
}

static void fill_planned(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const PlannedMemory *planned = &capture->planned_memory.at[row];

    *cell++ = cell_text("host");
    *cell++ = cell_word(capture, planned->name);
    *cell++ = cell_word(capture, planned->model);
    *cell++ = cell_uint(planned->graph);
    *cell++ = cell_uint(planned->first_node);
    *cell++ = cell_uint(planned->last_node);
    *cell++ = planned->bytes % 1024 ? cell_real((double)planned->bytes / 1024) : cell_int(planned->bytes / 1024);
}

Table planned_memory_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},        {"Op Name", NULL},        {"Model Name", NULL}, {"Graph ID", NULL},
        {"Node Index Start", NULL}, {"Node Index End", NULL}, {"Size(KB)", NULL},
    };
    (void)arena;
    return TABLE("static_op_mem", columns, view->capture->planned_memory.count, fill_planned, view->capture);
}

typedef struct {
    const Msprof *capture;
    StrId allocate, release, component;
    VEC(uint32_t) rows;
} ChangeRows;

static void fill_change(const void *source, size_t row, Cell *cell)
{
    const ChangeRows *rows = source;
    const GraphMemoryChange *change = &rows->capture->graph_memory.at[rows->rows.at[row]];

    *cell++ = cell_int(change->name);
    *cell++ = cell_uint(change->address);
    *cell++ = cell_int(change->bytes < 0 ? rows->release : rows->allocate);
    *cell++ = cell_uint(magnitude(change->bytes));
    *cell++ = cell_int(change->time_ns);
    *cell++ = cell_int(global_thread_id(rows->capture, change->thread));
    *cell++ = cell_int(change->allocated);
    *cell++ = cell_int(change->reserved);
    *cell++ = cell_int(rows->component);
    *cell++ = cell_int(change->device);
}

void database_add_graph_memory(Database *database)
{
    static const Column columns[] = {
        {"operatorName", NULL},
        {"addr", NULL},
        {"type", NULL},
        {"size", NULL},
        {"timestampNs", NULL},
        {"globalTid", NULL},
        {"totalAllocate", SQL_NUMERIC},
        {"totalReserve", SQL_NUMERIC},
        {"component", NULL},
        {"deviceId", NULL},
    };
    const Msprof *capture = database->capture;
    if (!capture->graph_memory.count)
        return;

    ChangeRows *rows = ARENA_NEW(database->arena, ChangeRows);
    rows->capture = capture;
    rows->allocate = database_string(database, "allocate");
    rows->release = database_string(database, "release");
    rows->component = database_string(database, "GE");

    for (uint32_t i = 0; i < capture->graph_memory.count; i++)
        if (capture->graph_memory.at[i].time_ns >= capture->start_ns)
            *VEC_ADD(database->arena, &rows->rows) = i;
    database_add(database, TABLE("NPU_OP_MEM", columns, rows->rows.count, fill_change, rows));
}
