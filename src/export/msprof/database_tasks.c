/* The tables of device tasks: when they ran, which operators they are, what they counted and what they copied. */
#include "export/msprof/database.h"

/* ---- TASK ---- */

static const Column task_columns[] = {
    {"startNs", NULL},      {"endNs", NULL},     {"deviceId", NULL}, {"connectionId", NULL},
    {"globalTaskId", NULL}, {"globalPid", NULL}, {"taskType", NULL}, {"contextId", NULL},
    {"streamId", NULL},     {"taskId", NULL},    {"modelId", NULL},
};

/* A user's mark on the device is a task too. It has no launch, so its id follows theirs. */
static void fill_device_mark(const Msprof *capture, size_t row, Cell *cell)
{
    const DeviceMark *mark = &capture->device_marks.at[row];
    *cell++ = cell_int(mark->start_ns);
    *cell++ = cell_int(mark->end_ns);
    *cell++ = cell_int(mark->device);
    *cell++ = cell_uint(mark->connection);
    *cell++ = cell_uint(capture->launches.count + row);
    *cell++ = cell_int(capture->pid);
    *cell++ = cell_int(WORD_MSTX);
    *cell++ = cell_int(NONE);
    *cell++ = cell_int(mark->stream);
    *cell++ = cell_int(mark->task);
    *cell++ = cell_int(mark->model);
}

static void fill_task(const void *source, size_t row, Cell *cell)
{
    const Msprof *capture = source;
    if (row >= capture->tasks.count) {
        fill_device_mark(capture, row - capture->tasks.count, cell);
        return;
    }

    const Task *task = &capture->tasks.at[row];
    const Launch *launch = task_launch(capture, task);
    *cell++ = cell_int(task->start_ns);
    *cell++ = cell_int(task->end_ns);
    *cell++ = cell_int(launch->device);
    *cell++ = cell_int(launch_connection(launch));
    *cell++ = cell_int(task->launch);
    *cell++ = cell_int(capture->pid);
    *cell++ = cell_int(task_type(launch, task));
    *cell++ = cell_int(launch->context);
    *cell++ = cell_int(launch->stream);
    *cell++ = cell_int(launch->task);
    *cell++ = cell_int(launch->model);
}

/* ---- COMPUTE_TASK_INFO and COMMUNICATION_SCHEDULE_TASK_INFO ---- */

typedef struct {
    const Msprof *capture;
    VEC(uint32_t) launches;
} OperatorRows;

static const Column compute_columns[] = {
    {"name", NULL},        {"globalTaskId", SQL_KEY}, {"blockNum", NULL},        {"mixBlockNum", NULL},
    {"taskType", NULL},    {"opType", NULL},          {"inputFormats", NULL},    {"inputDataTypes", NULL},
    {"inputShapes", NULL}, {"outputFormats", NULL},   {"outputDataTypes", NULL}, {"outputShapes", NULL},
    {"attrInfo", NULL},    {"opState", NULL},         {"hf32Eligible", NULL},    {"gridDim", NULL},
    {"blockDim", NULL},
};

static void fill_operator(const void *source, size_t row, Cell *cell)
{
    const OperatorRows *rows = source;
    uint32_t launch = rows->launches.at[row];
    const Operator *op = launch_operator(rows->capture, &rows->capture->launches.at[launch]);
    const Tensors *tensors = &rows->capture->tensors.at[op->tensors];
    const ThreadShape *shape = launch_thread_shape(rows->capture, &rows->capture->launches.at[launch]);

    *cell++ = cell_int(op->name);
    *cell++ = cell_int(launch);
    *cell++ = cell_int(op->blocks);
    *cell++ = cell_int(op->mix_blocks);
    *cell++ = cell_int(op->core_name);
    *cell++ = cell_int(op->type);
    for (TensorFacet facet = 0; facet < TENSOR_FACETS; facet++)
        *cell++ = cell_int(tensors->inputs[facet]);
    for (TensorFacet facet = 0; facet < TENSOR_FACETS; facet++)
        *cell++ = cell_int(tensors->outputs[facet]);

    *cell++ = cell_int(op->attributes);
    *cell++ = cell_int(op->state);
    *cell++ = cell_int(op->hf32);
    *cell++ = cell_int(shape ? shape->grid : WORD_NA);
    *cell++ = cell_int(shape ? shape->block : WORD_NA);
}

static Table operator_table(Database *database, const char *name, bool schedules_collectives)
{
    const Msprof *capture = database->capture;
    OperatorRows *rows = ARENA_NEW(database->arena, OperatorRows);
    rows->capture = capture;

    for (uint32_t i = 0; i < capture->launches.count; i++) {
        const Operator *op = launch_operator(capture, &capture->launches.at[i]);
        if (op && op->drives_collective_on_cpu == schedules_collectives)
            *VEC_ADD(database->arena, &rows->launches) = i;
    }
    return TABLE(name, compute_columns, rows->launches.count, fill_operator, rows);
}

/* ---- TASK_PMU_INFO: a row for each metric of each task, and so most of the file ---- */

typedef struct {
    const Msprof *capture;
    StrId *names;
} MetricRows;

static void fill_metric(const void *source, size_t row, Cell *cell)
{
    const MetricRows *rows = source;
    const Msprof *capture = rows->capture;
    size_t task = row / capture->metrics.count, position = row % capture->metrics.count;

    const TaskCounters *counters = &capture->counters.at[task];
    const Metric *metric = &capture->metrics.at[position];
    *cell++ = cell_int(counters->launch);
    *cell++ = cell_int(rows->names[position]);
    *cell++ = cell_real(counter_metric(capture, counters, metric) * (metric_is_time(metric) ? 1000 : 1));
}

static void add_metrics(Database *database)
{
    static const Column columns[] = {{"globalTaskId", NULL}, {"name", NULL}, {"value", SQL_NUMERIC}};
    const Msprof *capture = database->capture;
    if (!chip_has_stars(capture->chip) || !capture->counters.count)
        return;

    MetricRows *rows = ARENA_NEW(database->arena, MetricRows);
    *rows = (MetricRows){capture, ARENA_ARRAY(database->arena, StrId, capture->metrics.count)};
    for (size_t i = 0; i < capture->metrics.count; i++)
        rows->names[i] = database_string(database, capture->metrics.at[i].name);
    database_add(database,
                 TABLE("TASK_PMU_INFO", columns, capture->counters.count * capture->metrics.count, fill_metric, rows));
}

/* ---- MEMCPY_INFO ---- */

static const Column copy_columns[] = {
    {"globalTaskId", SQL_NUMERIC}, {"size", SQL_NUMERIC}, {"memcpyOperation", SQL_NUMERIC}};

static void fill_copy(const void *source, size_t row, Cell *cell)
{
    const Copy *copy = (const Copy *)source + row;
    *cell++ = cell_int(copy->launch);
    *cell++ = cell_uint(copy->bytes);
    *cell++ = cell_int(copy->direction);
}

void database_add_tasks(Database *database)
{
    static const int schedule_columns[] = {0, 1, 4, 5};
    const Msprof *capture = database->capture;

    Table tasks = TABLE("TASK", task_columns, capture->tasks.count + capture->device_marks.count, fill_task, capture);
    database_add_indexed(database, tasks, "TaskIndex", "startNs,globalTaskId");

    Table schedulers = operator_table(database, "COMMUNICATION_SCHEDULE_TASK_INFO", true);
    database_add(database, operator_table(database, "COMPUTE_TASK_INFO", false));
    database_add(database, table_select(database->arena, &schedulers, schedule_columns, COUNT_OF(schedule_columns)));

    add_metrics(database);
    database_add(database, TABLE("MEMCPY_INFO", copy_columns, capture->copies.count, fill_copy, capture->copies.at));
}
