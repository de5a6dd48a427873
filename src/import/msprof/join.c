/* Gives each run on a device its launch on the host: the one with the same stream, task, context and batch. */
#include "import/msprof/device.h"

typedef struct {
    Msprof *capture;
    DeviceLog *log;
} Join;

static uint32_t add_unseen_launch(Msprof *capture, const Run *run)
{
    bool is_wide = chip_is_950(capture->chip);
    *VEC_ADD(&capture->arena, &capture->launches) = (Launch){
        .connection = NONE,
        .model = NONE,
        .context = run->context,
        .type = WORD_UNKNOWN,
        .kernel_name = WORD_NA,
        .op = NONE,
        .transfer = NONE,
        .copy = NONE,
        .device = run->stamp.device,
        .stream = is_wide ? UINT16_MAX : run->stamp.stream,
        .task = is_wide ? (uint32_t)run->stamp.stream << 16 | run->stamp.task : run->stamp.task,
        .batch = run->stamp.batch,
        .spans_busy_time = true,
    };
    return (uint32_t)capture->launches.count - 1;
}

/* Both lists are in time order and have one key. With as many launches as runs they pair off. Otherwise a run takes
 * the latest launch before it, which covers a graph's replays. */
static void match(Join *join, Bucket launches, Bucket runs)
{
    Msprof *capture = join->capture;
    uint32_t unseen = launches.count ? NONE : add_unseen_launch(capture, &join->log->runs.at[runs.at[0]]);

    for (size_t i = 0, next = 0; i < runs.count; i++) {
        Task *task = &join->log->tasks[runs.at[i]];
        if (launches.count == runs.count)
            next = i;
        else
            while (next + 1 < launches.count && capture->launches.at[launches.at[next + 1]].time_ns <= task->start_ns)
                next++;
        task->launch = launches.count ? launches.at[next] : unseen;
    }

    /* Profiling that joins a running graph catches its first replay midway. */
    join->log->runs.at[runs.at[0]].dropped = capture->attached_late && launches.count == 1 && runs.count > 1;
}

static uint16_t launch_batch(const Join *join, uint32_t launch)
{
    return join->capture->has_batches ? join->capture->launches.at[launch].batch : 0;
}

/* Both lists share all of the key but the batch, which never falls as time goes on. */
static void match_batches(Join *join, Bucket launches, Bucket runs)
{
    const Run *all_runs = join->log->runs.at;
    for (size_t run = 0, launch = 0; run < runs.count;) {
        uint16_t batch = all_runs[runs.at[run]].stamp.batch;
        while (launch < launches.count && launch_batch(join, launches.at[launch]) < batch)
            launch++;

        Bucket same_runs = {runs.at + run, 0}, same_launches = {launches.at + launch, 0};
        for (; run < runs.count && all_runs[runs.at[run]].stamp.batch == batch; run++)
            same_runs.count++;
        for (; launch < launches.count && launch_batch(join, launches.at[launch]) == batch; launch++)
            same_launches.count++;
        match(join, same_launches, same_runs);
    }
}

static Buckets launches_by_id(const Msprof *capture, const DeviceLog *log, Arena *arena)
{
    uint32_t *ids = ARENA_ARRAY(arena, uint32_t, capture->launches.count);
    for (size_t i = 0; i < capture->launches.count; i++) {
        const Launch *launch = &capture->launches.at[i];
        uint16_t stream = log->encoding == IDS_WIDE ? (uint16_t)(launch->task >> 16) : launch->stream;
        ids[i] = launch->device == log->device->number ? run_id(log, stream, (uint16_t)launch->task, launch->context)
                                                       : NO_GROUP;
    }
    return buckets_build(arena, ids, capture->launches.count, log->ids.count);
}

static uint64_t whole_task_key(const TaskStamp *stamp)
{
    return run_key(stamp->stream, stamp->task, stamp->batch);
}

static void apply_block_counts(Msprof *capture, const DeviceLog *log, Arena *arena)
{
    Map counts = {0};
    FOR_EACH (count, &log->block_counts)
        *map_at(&counts, arena, whole_task_key(&count->stamp)) = (uint32_t)(count - log->block_counts.at) + 1;

    for (size_t i = 0; i < log->runs.count && counts.count; i++) {
        uint32_t found = map_get(&counts, whole_task_key(&log->runs.at[i].stamp));
        uint32_t op = task_launch(capture, &log->tasks[i])->op;
        if (found && op != NONE)
            operator_set_blocks(&capture->operators.at[op], log->block_counts.at[found - 1].blocks_and_ratio);
    }
}

static void mark_subtasks(DeviceLog *log, Arena *arena)
{
    enum { HAS_SUBTASKS = 1, HAS_CONTEXT_ZERO = 2 };
    Map families = {0};
    FOR_EACH (run, &log->runs)
        if (run->context != NONE)
            *map_at(&families, arena, whole_task_key(&run->stamp)) |=
                HAS_SUBTASKS | (run->context ? 0 : HAS_CONTEXT_ZERO);

    for (size_t i = 0; i < log->runs.count && families.count; i++) {
        const Run *run = &log->runs.at[i];
        uint32_t family = map_get(&families, whole_task_key(&run->stamp));
        log->tasks[i].has_subtasks = family && run->context == NONE;
        log->tasks[i].follows_context_zero = (family & HAS_CONTEXT_ZERO) && run->context != 0;
    }
}

static void name_device_types(Msprof *capture, DeviceLog *log)
{
    StrId names[2][256] = {0};
    for (size_t i = 0; i < log->runs.count; i++) {
        const Run *run = &log->runs.at[i];
        bool is_subtask = run->context != NONE;
        const Code *codes = is_subtask                  ? stars_subtask_names
                            : chip_is_950(log->chip)    ? stars_950_task_names
                            : chip_has_stars(log->chip) ? stars_task_names
                                                        : hwts_task_names;

        StrId *name = &names[is_subtask][run->type];
        if (!*name)
            *name = code_intern(&capture->strings, codes, run->type);
        log->tasks[i].device_type = *name;
    }
}

void join_launches(Msprof *capture, DeviceLog *log)
{
    Arena scratch = {0};
    Buckets launches = launches_by_id(capture, log, &scratch);
    Join join = {capture, log};

    for (size_t id = 0; id < log->ids.count; id++)
        match_batches(&join, bucket_of(&launches, id), bucket_of(&log->runs_of_id, id));

    apply_block_counts(capture, log, &scratch);
    mark_subtasks(log, &scratch);
    name_device_types(capture, log);
    arena_free(&scratch);
}

/* A copy's call starts a flow only if the copy ran. */
static void start_flow_at(Msprof *capture, uint32_t connection)
{
    uint32_t row = msprof_find_call(capture, connection);
    if (row != NONE)
        capture->calls.at[row].starts_flow = true;
}

void join_publish(Msprof *capture, DeviceLog *log)
{
    AscendDevice *device = log->device;
    device->first_task = capture->tasks.count;
    VEC_RESERVE(&capture->arena, &capture->tasks, capture->tasks.count + log->runs.count);

    for (size_t i = 0; i < log->runs.count; i++) {
        const Task *task = &log->tasks[i];
        if (!run_is_published(log, i))
            continue;

        *VEC_ADD(&capture->arena, &capture->tasks) = *task;
        if (task_launch(capture, task)->type == WORD_MEMCPY_ASYNC)
            start_flow_at(capture, task_launch(capture, task)->connection);
    }
    device->task_count = capture->tasks.count - device->first_task;
}
