/* Reads msprof_*.db back. Releases differ in their columns, so a query that needs a newer one has a twin. */
#include "base/sort.h"
#include "base/text.h"
#include "import/msprof/stored.h"

typedef struct {
    StoredDatabase *database;
    Msprof *capture;
    SqliteReader *reader;
    Map operators, copies, transfers; /* By globalTaskId: the row plus one. */
    Map first_runs;                   /* Likewise, a row of `launches`. */
    VEC(uint32_t) next_run;           /* For each launch, the next of the same globalTaskId, plus one. */
} Loader;

StrId stored_text(const StoredDatabase *database, int column)
{
    bool is_null = sqlite_reader_is_null(&database->reader, column);
    return is_null ? STR_EMPTY : map_get(&database->strings, (uint64_t)sqlite_reader_int(&database->reader, column));
}

int64_t stored_time(const StoredDatabase *database, int column)
{
    return believable_time(sqlite_reader_int(&database->reader, column));
}

bool stored_database_open(StoredDatabase *database, Msprof *capture, const char *path, bool salvages, Error *err)
{
    *database = (StoredDatabase){.capture = capture};
    SqliteReader *reader = &database->reader;
    if (!sqlite_reader_open(reader, path, err) && !(salvages && sqlite_reader_salvage(reader)))
        return false;
    if (!sqlite_reader_query(reader, "SELECT id, value FROM STRING_IDS"))
        return !reader->damaged &&
               error_set(err, STATUS_INVALID, "%s: has no table STRING_IDS, so it is not a profile", path);

    while (sqlite_reader_next(reader))
        *map_at(&database->strings, &database->arena, (uint64_t)sqlite_reader_int(reader, 0)) =
            intern_untrusted(&capture->strings, sqlite_reader_text(reader, 1));
    return true;
}

void stored_database_close(StoredDatabase *database, const char *path, Notices *notices)
{
    if (database->reader.damaged)
        notice(notices, NOTICE_DAMAGE, path, "cut short or malformed: some of its rows cannot be read");
    sqlite_reader_close(&database->reader);
    arena_free(&database->arena);
}

static int64_t number(const Loader *loader, int column)
{
    return sqlite_reader_int(loader->reader, column);
}

static StrId text(const Loader *loader, int column)
{
    return stored_text(loader->database, column);
}

static Interval span(const Loader *loader, int column)
{
    int64_t start_ns = stored_time(loader->database, column), end_ns = stored_time(loader->database, column + 1);
    return (Interval){start_ns, MAX(start_ns, end_ns)};
}

static uint16_t device(const Loader *loader, int column)
{
    return stored_device(loader->capture, number(loader, column));
}

/* The row that `map` holds for a column's value, or NONE. */
static uint32_t row_in(const Loader *loader, const Map *map, int column)
{
    return map_get(map, (uint64_t)number(loader, column)) - 1;
}

static void remember(Loader *loader, Map *map, int column, size_t row)
{
    *map_at(map, &loader->database->arena, (uint64_t)number(loader, column)) = (uint32_t)row + 1;
}

/* Calls are numbered anew, from 1. */
static uint32_t connection(const Loader *loader, int column)
{
    uint32_t row = row_in(loader, &loader->database->connections, column);
    return row == NONE ? NONE : row + 1;
}

static void read_session(Loader *loader)
{
    Msprof *capture = loader->capture;
    FOR_EACH_ROW (loader->reader, "SELECT startTimeNs, endTimeNs FROM SESSION_TIME_INFO") {
        capture->start_ns = span(loader, 0).start;
        capture->end_ns = span(loader, 0).end;
    }
    FOR_EACH_ROW (loader->reader, "SELECT hostName FROM HOST_INFO")
        capture->host_name = intern_untrusted(&capture->strings, sqlite_reader_text(loader->reader, 0));
    FOR_EACH_ROW (loader->reader, "SELECT rankId FROM RANK_DEVICE_MAP WHERE rankId >= 0")
        capture->rank = number(loader, 0);

    FOR_EACH_ROW (loader->reader, "SELECT id, name FROM NPU_INFO WHERE id >= 0") {
        device(loader, 0);
        capture->chip_name = intern_untrusted(&capture->strings, sqlite_reader_text(loader->reader, 1));
    }
}

static void read_calls(Loader *loader)
{
    Msprof *capture = loader->capture;
    FOR_EACH_ROW (loader->reader, "SELECT startNs, endNs, type, globalTid, name, connectionId FROM CANN_API") {
        Interval time = span(loader, 0);
        Call call = {time.start,
                     time.end,
                     (uint32_t)capture->calls.count + 1,
                     (uint32_t)number(loader, 3),
                     text(loader, 4),
                     .level = (uint16_t)number(loader, 2)};
        call.starts_flow = call.level == LEVEL_NODE || call_name_is_event(msprof_text(capture, call.name));

        remember(loader, &loader->database->connections, 5, capture->calls.count);
        *VEC_ADD(&capture->arena, &capture->calls) = call;
    }
}

static void add_operator(Loader *loader)
{
    Msprof *capture = loader->capture;
    Operator op = {.name = text(loader, 1), .type = text(loader, 2), .core_name = text(loader, 3)};
    op.tensors = (uint32_t)capture->tensors.count;
    operator_note_name(&op, msprof_text(capture, op.name));

    remember(loader, &loader->operators, 0, capture->operators.count);
    *VEC_ADD(&capture->arena, &capture->operators) = op;
    *VEC_ADD(&capture->arena, &capture->tensors) = (Tensors){
        .inputs = {[TENSOR_TYPES] = text(loader, 4), [TENSOR_SHAPES] = text(loader, 5)},
        .outputs = {[TENSOR_TYPES] = text(loader, 6), [TENSOR_SHAPES] = text(loader, 7)},
    };
}

static void read_descriptions(Loader *loader)
{
    Msprof *capture = loader->capture;
    FOR_EACH_ROW (loader->reader, "SELECT globalTaskId, name, opType, taskType, inputDataTypes, inputShapes, "
                                  "outputDataTypes, outputShapes FROM COMPUTE_TASK_INFO")
        add_operator(loader);
    FOR_EACH_ROW (loader->reader, "SELECT globalTaskId, name, opType, taskType, NULL, NULL, NULL, NULL "
                                  "FROM COMMUNICATION_SCHEDULE_TASK_INFO") {
        add_operator(loader);
        VEC_LAST(&capture->operators)->drives_collective_on_cpu = true;
    }

    *VEC_ADD(&capture->arena, &capture->transfers) = (Transfer){0}; /* Only being one matters. */
    FOR_EACH_ROW (loader->reader, "SELECT globalTaskId FROM COMMUNICATION_TASK_INFO")
        remember(loader, &loader->transfers, 0, 0);

    FOR_EACH_ROW (loader->reader, "SELECT globalTaskId, size FROM MEMCPY_INFO") {
        remember(loader, &loader->copies, 0, capture->copies.count);
        *VEC_ADD(&capture->arena, &capture->copies) = (Copy){.bytes = (uint64_t)MAX(number(loader, 1), 0)};
    }
}

static void note_flow(Msprof *capture, Launch *launch)
{
    Call *call = launch->connection == NONE ? NULL : &capture->calls.at[launch->connection - 1];
    if (call && launch->type == WORD_MEMCPY_ASYNC)
        call->starts_flow = true;

    launch->ends_flow = launch->op != NONE || launch->type == WORD_MEMCPY_ASYNC ||
                        (call && call_name_is_event(msprof_text(capture, call->name)));
}

/* Last first, so that each id's runs are chained in order. */
static void read_tasks(Loader *loader)
{
    Msprof *capture = loader->capture;
    FOR_EACH_ROW (loader->reader, "SELECT startNs, endNs, deviceId, taskType, connectionId, globalTaskId, contextId, "
                                  "streamId, taskId, modelId FROM TASK ORDER BY rowid DESC") {
        Launch launch = stored_launch(device(loader, 2), text(loader, 3));
        if (launch.type == WORD_MSTX)
            continue;

        launch.connection = connection(loader, 4);
        launch.op = row_in(loader, &loader->operators, 5);
        launch.transfer = row_in(loader, &loader->transfers, 5);
        launch.copy = row_in(loader, &loader->copies, 5);
        launch.context = (uint32_t)number(loader, 6);
        launch.stream = (uint16_t)number(loader, 7);
        launch.task = (uint32_t)number(loader, 8);
        launch.model = (uint32_t)number(loader, 9);
        launch.spans_busy_time = launch.context == NONE && task_type_spans_busy_time(msprof_text(capture, launch.type));
        note_flow(capture, &launch);

        *VEC_ADD(&loader->database->arena, &loader->next_run) = row_in(loader, &loader->first_runs, 5) + 1;
        remember(loader, &loader->first_runs, 5, capture->launches.count);
        stored_add_task(capture, &launch, span(loader, 0));
    }
}

/* A task's parts have its ids, and start within it. */
static void mark_whole_tasks(Loader *loader)
{
    Msprof *capture = loader->capture;
    Map latest_whole = {0};
    FOR_EACH (task, &capture->tasks) {
        Launch *launch = &capture->launches.at[task->launch];
        uint64_t key = key_of_pair(launch->device, (uint32_t)launch->stream << 16 | launch->task);
        uint32_t *whole = map_at(&latest_whole, &loader->database->arena, key);

        if (launch->context == NONE) {
            *whole = (uint32_t)(task - capture->tasks.at) + 1;
        } else if (*whole && capture->tasks.at[*whole - 1].end_ns >= task->start_ns) {
            Task *parent = &capture->tasks.at[*whole - 1];
            parent->has_subtasks = true;
            capture->launches.at[parent->launch].spans_busy_time &= launch->connection == NONE;
        }
    }
}

static void read_collectives(Loader *loader)
{
#define COLLECTIVE_COLUMNS "SELECT startNs, endNs, opName, groupName, connectionId, opType, dataType, count, "
    Msprof *capture = loader->capture;
    if (!sqlite_reader_query(loader->reader, COLLECTIVE_COLUMNS "deviceId FROM COMMUNICATION_OP"))
        sqlite_reader_query(loader->reader, COLLECTIVE_COLUMNS "(SELECT deviceId FROM TASK) FROM COMMUNICATION_OP");

    while (sqlite_reader_next(loader->reader)) {
        CollectiveCall *call = stored_add_collective(capture, device(loader, 8), text(loader, 2), span(loader, 0));
        VEC_LAST(&capture->collectives)->group = text(loader, 3);
        call->connection = connection(loader, 4);
        call->type = text(loader, 5);
        call->data_type = (uint16_t)number(loader, 6);
        call->count = (uint64_t)number(loader, 7);
    }
}

static void read_samples(Loader *loader)
{
    Msprof *capture = loader->capture;
    FOR_EACH_ROW (loader->reader, "SELECT timestampNs, ddr, hbm, deviceId, type FROM NPU_MEM")
        *VEC_ADD(&capture->arena, &capture->memory) =
            (MemorySample){stored_time(loader->database, 0), (uint64_t)number(loader, 1), (uint64_t)number(loader, 2),
                           device(loader, 3), str_is(msprof_text(capture, text(loader, 4)), "device")};

    FOR_EACH_ROW (loader->reader,
                  "SELECT timestampNs, size, type, totalAllocate, totalReserve, deviceId FROM NPU_OP_MEM") {
        int64_t bytes = number(loader, 1) & INT64_MAX;
        *VEC_ADD(&capture->arena, &capture->graph_memory) = (GraphMemoryChange){
            .time_ns = stored_time(loader->database, 0),
            .bytes = str_is(msprof_text(capture, text(loader, 2)), "release") ? -bytes : bytes,
            .allocated = number(loader, 3) & INT64_MAX / 2,
            .reserved = number(loader, 4) & INT64_MAX / 2,
            .device = (uint16_t)number(loader, 5),
        };
    }

    FOR_EACH_ROW (loader->reader, "SELECT DISTINCT timestampNs, freq, deviceId FROM AICORE_FREQ")
        *VEC_ADD(&capture->arena, &capture->readings[READING_FREQUENCY]) =
            (Reading){stored_time(loader->database, 0), (uint32_t)number(loader, 1), device(loader, 2)};
}

static void read_user_ranges(Loader *loader)
{
    Msprof *capture = loader->capture;
    Map by_connection = {0};
    FOR_EACH_ROW (loader->reader, "SELECT startNs, endNs, globalTid, message, connectionId FROM MSTX_EVENTS") {
        Interval time = span(loader, 0);
        remember(loader, &by_connection, 4, capture->user_ranges.count);
        *VEC_ADD(&capture->arena, &capture->user_ranges) =
            (UserRange){time.start, time.end, .thread = (uint32_t)number(loader, 2), .message = text(loader, 3),
                        .device_mark = NONE};
    }

    FOR_EACH_ROW (loader->reader, "SELECT startNs, endNs, deviceId, streamId, connectionId FROM TASK "
                                  "WHERE taskType IN (SELECT id FROM STRING_IDS WHERE value = 'MsTx')") {
        Interval time = span(loader, 0);
        uint32_t range = row_in(loader, &by_connection, 4);
        DeviceMark mark = {time.start, time.end, .message = WORD_NA, device(loader, 2), (uint16_t)number(loader, 3)};
        if (range != NONE) {
            mark.message = capture->user_ranges.at[range].message;
            capture->user_ranges.at[range].device_mark = (uint32_t)capture->device_marks.count;
        }
        *VEC_ADD(&capture->arena, &capture->device_marks) = mark;
    }
}

/* msprof lists one metric of every task, and then the next. An id's nth row of a metric belongs to its nth run. */
static void read_metrics(Loader *loader)
{
    Msprof *capture = loader->capture;
    Arena *scratch = &loader->database->arena;
    Map labels = {0}, last_runs = {0}; /* By an id's first run and the metric: a row of `launches`, plus one. */

    FOR_EACH_ROW (loader->reader, "SELECT globalTaskId, name, value FROM TASK_PMU_INFO") {
        StrId name = text(loader, 1), *label = map_at(&labels, scratch, name);
        if (!*label && metric_name_applies(msprof_text(capture, name)))
            *label = intern_text(&capture->strings, metric_label(scratch, msprof_text(capture, name)));
        *label = *label ? *label : WORD_NA;

        uint32_t first_run = row_in(loader, &loader->first_runs, 0);
        if (first_run == NONE || *label == WORD_NA)
            continue;

        uint32_t *last_run = map_at(&last_runs, scratch, key_of_pair(first_run, name));
        uint32_t run = *last_run ? loader->next_run.at[*last_run - 1] - 1 : first_run;
        if (run == NONE)
            continue;

        *last_run = run + 1;
        double scale = str_ends_with(msprof_text(capture, name), "_time") ? 1000 : 1;
        *VEC_ADD(&capture->arena, &capture->stored_metrics) =
            (StoredMetric){sqlite_reader_real(loader->reader, 2) / scale, run, *label};
    }
    VEC_SORT_BY(&capture->stored_metrics, task);
}

void stored_database_read(StoredDatabase *database, Detail detail)
{
    Loader loader = {.database = database, .capture = database->capture, .reader = &database->reader};
    read_session(&loader);
    read_calls(&loader);
    read_descriptions(&loader);
    read_tasks(&loader);
    read_collectives(&loader);
    read_samples(&loader);

    if (detail & DETAIL_TIMELINE)
        read_user_ranges(&loader);
    if (detail & DETAIL_METRICS)
        read_metrics(&loader);

    stored_finish(loader.capture);
    mark_whole_tasks(&loader);
}
