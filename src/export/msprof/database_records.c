/* The tables that mirror one list of the capture each: calls, user ranges, collectives and samples. */
#include "export/msprof/database.h"

static void fill_call(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const Call *call = &capture->calls.at[row];

    *cell++ = cell_int(call->start_ns);
    *cell++ = cell_int(call->end_ns);
    *cell++ = cell_int(call->level);
    *cell++ = cell_int(global_thread_id(capture, call->thread));
    *cell++ = cell_int(call->connection);
    *cell++ = cell_int(call->name);
}

static void fill_user_range(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const UserRange *range = &capture->user_ranges.at[row];

    *cell++ = cell_int(range->start_ns);
    *cell++ = cell_int(range->end_ns);
    *cell++ = cell_int(code_name(user_event_names, range->event, NULL) ? range->event : CODE_INVALID);
    *cell++ = cell_int(NONE);
    *cell++ = cell_int(range->category);
    *cell++ = cell_int(range->message);
    *cell++ = cell_int(global_thread_id(capture, range->thread));
    *cell++ = cell_int(global_thread_id(capture, range->thread));
    *cell++ = cell_int(range->domain);
    *cell++ = cell_uint(range->connection);
}

void database_add_host(Database *database)
{
    static const Column call_columns[] = {
        {"startNs", NULL},   {"endNs", NULL},           {"type", NULL},
        {"globalTid", NULL}, {"connectionId", SQL_KEY}, {"name", NULL},
    };
    static const Column range_columns[] = {
        {"startNs", NULL}, {"endNs", NULL},     {"eventType", NULL},    {"rangeId", NULL},  {"category", NULL},
        {"message", NULL}, {"globalTid", NULL}, {"endGlobalTid", NULL}, {"domainId", NULL}, {"connectionId", NULL},
    };
    const Msprof *capture = database->capture;

    database_add(database, TABLE("CANN_API", call_columns, capture->calls.count, fill_call, capture));
    database_add(database, TABLE("MSTX_EVENTS", range_columns, capture->user_ranges.count, fill_user_range, capture));
}

static void fill_collective(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const Collective *collective = &capture->collectives.at[row];
    const CollectiveCall *call = &capture->collective_calls.at[collective->call];

    *cell++ = cell_int(collective->name);
    *cell++ = cell_int(collective->start_ns);
    *cell++ = cell_int(collective->end_ns);
    *cell++ = cell_int(call->connection);
    *cell++ = cell_int(collective->group);
    *cell++ = cell_int(collective->id);
    *cell++ = cell_int(call->relay);
    *cell++ = cell_int(call->retry);
    *cell++ = cell_int(call->data_type);
    *cell++ = cell_int(call->algorithm);
    *cell++ = cell_uint(call->count);
    *cell++ = cell_int(call->type);
    *cell++ = cell_int(collective->device);
    *cell++ = cell_int(collective->rank_count);
}

static void fill_collective_task(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    const CollectiveTask *task = &capture->collective_tasks.at[row];
    const Transfer *transfer = collective_task_transfer(capture, task);

    *cell++ = cell_int(task->collective_name);
    *cell++ = cell_int(task->launch);
    *cell++ = cell_int(transfer->name);
    *cell++ = cell_int((uint32_t)transfer->plane);
    *cell++ = cell_int(transfer->group);
    *cell++ = cell_uint(transfer->notify_id);
    *cell++ = cell_int(transfer->rdma);
    *cell++ = cell_int(transfer->local_rank);
    *cell++ = cell_int(transfer->remote_rank);
    *cell++ = cell_int(transfer->transport);
    *cell++ = cell_uint(transfer->bytes);
    *cell++ = cell_int(transfer->data_type);
    *cell++ = cell_int(transfer->link);
    *cell++ = cell_int(task->collective_id);
    *cell++ = cell_int(transfer->is_master);
    *cell++ = cell_real(task->bandwidth * 1000 * 1000 * 1000);
}

void database_add_collectives(Database *database)
{
    static const Column run_columns[] = {
        {"opName", NULL},       {"startNs", NULL}, {"endNs", NULL},    {"connectionId", NULL}, {"groupName", NULL},
        {"opId", SQL_KEY},      {"relay", NULL},   {"retry", NULL},    {"dataType", NULL},     {"algType", NULL},
        {"count", SQL_NUMERIC}, {"opType", NULL},  {"deviceId", NULL}, {"rankSize", NULL},
    };
    static const Column task_columns[] = {
        {"name", NULL},      {"globalTaskId", NULL},  {"taskType", NULL}, {"planeId", NULL},
        {"groupName", NULL}, {"notifyId", NULL},      {"rdmaType", NULL}, {"srcRank", NULL},
        {"dstRank", NULL},   {"transportType", NULL}, {"size", NULL},     {"dataType", NULL},
        {"linkType", NULL},  {"opId", NULL},          {"isMaster", NULL}, {"bandwidth", SQL_NUMERIC},
    };
    const Msprof *capture = database->capture;

    Table tasks =
        TABLE("COMMUNICATION_TASK_INFO", task_columns, capture->collective_tasks.count, fill_collective_task, capture);
    database_add(database,
                 TABLE("COMMUNICATION_OP", run_columns, capture->collectives.count, fill_collective, capture));
    database_add_indexed(database, tasks, "CommunicationTaskIndex", "globalTaskId");
}

static void fill_overlap(const void *source, size_t row, Cell *cell)
{
    const OverlapSpan *span = (const OverlapSpan *)source + row;
    *cell++ = cell_uint(row);
    *cell++ = cell_int(span->device);
    *cell++ = cell_int(span->time_ns.start);
    *cell++ = cell_int(span->time_ns.end);
    *cell++ = cell_int(span->part);
}

static void fill_frequency(const void *source, size_t row, Cell *cell)
{
    const Reading *reading = (const Reading *)source + row;
    *cell++ = cell_int(reading->device);
    *cell++ = cell_int(reading->time_ns);
    *cell++ = cell_int(reading->value);
    *cell++ = cell_int(-1);
}

typedef struct {
    const MemorySample *samples;
    StrId process, device;
} MemoryRows;

static void fill_memory(const void *source, size_t row, Cell *cell)
{
    const MemoryRows *rows = source;
    const MemorySample *sample = &rows->samples[row];

    *cell++ = cell_int(sample->whole_device ? rows->device : rows->process);
    *cell++ = cell_uint(sample->ddr_bytes);
    *cell++ = cell_uint(sample->hbm_bytes);
    *cell++ = cell_int(sample->time_ns);
    *cell++ = cell_int(sample->device);
}

static void fill_module_memory(const void *source, size_t row, Cell *cell)
{
    const ModuleMemorySample *sample = (const ModuleMemorySample *)source + row;
    *cell++ = cell_int(sample->module);
    *cell++ = cell_int(sample->time_ns);
    *cell++ = cell_int(sample->bytes);
    *cell++ = cell_int(sample->device);
}

static void add_memory(Database *database)
{
    static const Column memory_columns[] = {
        {"type", NULL}, {"ddr", SQL_NUMERIC}, {"hbm", SQL_NUMERIC}, {"timestampNs", NULL}, {"deviceId", NULL},
    };
    static const Column module_columns[] = {
        {"moduleId", NULL},
        {"timestampNs", NULL},
        {"totalReserved", SQL_NUMERIC},
        {"deviceId", NULL},
    };
    const Msprof *capture = database->capture;

    MemoryRows *rows = ARENA_NEW(database->arena, MemoryRows);
    rows->samples = capture->memory.at;
    rows->process = database_string(database, "app");
    rows->device = database_string(database, "device");

    database_add(database, TABLE("NPU_MEM", memory_columns, capture->memory.count, fill_memory, rows));
    database_add(database, TABLE("NPU_MODULE_MEM", module_columns, capture->module_memory.count, fill_module_memory,
                                 capture->module_memory.at));
}

void database_add_samples(Database *database)
{
    static const Column overlap_columns[] = {
        {"id", SQL_KEY}, {"deviceId", NULL}, {"startNs", SQL_NUMERIC}, {"endNs", SQL_NUMERIC}, {"type", NULL},
    };
    static const Column frequency_columns[] = {
        {"deviceId", NULL},
        {"timestampNs", SQL_NUMERIC},
        {"freq", NULL},
        {"dieId", SQL_NUMERIC},
    };
    const OverlapSpans *overlap = &database->view->overlap;
    const Readings *frequencies = &database->capture->readings[READING_FREQUENCY];

    database_add(database, TABLE("OVERLAP_ANALYSIS", overlap_columns, overlap->count, fill_overlap, overlap->at));
    if (chip_has_stars(database->capture->chip))
        database_add(database,
                     TABLE("AICORE_FREQ", frequency_columns, frequencies->count, fill_frequency, frequencies->at));
    add_memory(database);
}
