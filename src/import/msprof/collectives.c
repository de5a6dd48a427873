/* Runs of collectives on one device, built from their tasks. */
#include "base/buffer.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/msprof/device.h"

typedef struct {
    Collective collective;
    uint32_t replay; /* From 1. */
    StrId group, group_hash;
    const CollectiveTask *first_master, *last_master;
    uint32_t last_launch;
} Building;

typedef struct {
    Msprof *capture;
    const DeviceLog *log;
    Arena arena;
    VEC(CollectiveTask) tasks; /* By start. */
    VEC(Building) runs;
} Builder;

size_t rdma_closing_tasks(Str collective_name)
{
    return str_contains_any_case(collective_name, "send") || str_contains_any_case(collective_name, "receive") ? 2 : 4;
}

static double bandwidth(double bytes, double ns)
{
    return ns > 0 ? bytes / ns : 0;
}

/* A launch's nth run belongs to its collective's nth run. */
static void gather_tasks(Builder *builder)
{
    const Msprof *capture = builder->capture;
    uint32_t *replays = ARENA_ARRAY(&builder->arena, uint32_t, capture->transfers.count);
    Map numbers = {0};

    for (size_t i = 0; i < builder->log->runs.count; i++) {
        const Task *task = &builder->log->tasks[i];
        uint32_t row = task_launch(capture, task)->transfer;
        if (row == NONE)
            continue;

        const Transfer *transfer = &capture->transfers.at[row];
        uint32_t run = map_number(&numbers, &builder->arena, key_of_pair(transfer->call, ++replays[row]));
        if (run == builder->runs.count)
            *VEC_ADD(&builder->arena, &builder->runs) = (Building){
                {.call = transfer->call}, replays[row], transfer->group, transfer->group_hash, NULL, NULL, 0};

        *VEC_ADD(&builder->arena, &builder->tasks) =
            (CollectiveTask){task->start_ns,
                             task->end_ns,
                             task->duration_ns,
                             bandwidth((double)(int64_t)transfer->bytes, task->duration_ns),
                             task->start_fraction_ns,
                             task->launch,
                             run,
                             STR_EMPTY};
    }
}

static void extend_run(const Msprof *capture, Building *run, const CollectiveTask *task)
{
    const Transfer *transfer = collective_task_transfer(capture, task);
    if (task->launch >= run->last_launch) {
        run->last_launch = task->launch;
        run->collective.rank_count = transfer->rank_count;
    }

    if (transfer->is_master && !run->first_master)
        run->first_master = run->last_master = task;
    if (transfer->is_master && collective_tasks_span_ns(run->first_master, task) >
                                   collective_tasks_span_ns(run->first_master, run->last_master))
        run->last_master = task;
}

/* For each call, its place among those of its group that ran during the capture, in the order of launching. */
static const int32_t *number_calls(Builder *builder)
{
    const Msprof *capture = builder->capture;
    const Building **first_run = ARENA_ARRAY(&builder->arena, const Building *, capture->collective_calls.count);
    FOR_EACH (task, &builder->tasks) {
        const Building *run = &builder->runs.at[task->collective_id];
        if (task->start_ns > builder->log->device->start_ns && !first_run[run->collective.call])
            first_run[run->collective.call] = run;
    }

    int32_t *numbers = ARENA_ARRAY(&builder->arena, int32_t, capture->collective_calls.count);
    Map counts = {0};
    for (size_t call = 0; call < capture->collective_calls.count; call++) {
        bool on_cpu = str_find(msprof_text(capture, capture->collective_calls.at[call].name), "AicpuKernel");
        numbers[call] = -1;
        if (first_run[call])
            numbers[call] = (int32_t)(*map_at(&counts, &builder->arena, key_of_pair(first_run[call]->group, on_cpu)))++;
    }
    return numbers;
}

StrId collective_name(Msprof *capture, StrId call_name, StrId group_hash, int32_t number, uint32_t replay)
{
    Buffer name = {0};
    Str hash = msprof_text(capture, group_hash);
    buffer_str(&name, msprof_text(capture, call_name));
    buffer_char(&name, '_');
    buffer_str(&name, str_skip(hash, hash.len - MIN(hash.len, 3)));
    buffer_char(&name, '_');
    buffer_int(&name, number);
    buffer_char(&name, '_');
    buffer_uint(&name, replay);

    StrId id = intern(&capture->strings, buffer_view(&name));
    buffer_free(&name);
    return id;
}

static void name_runs(Builder *builder)
{
    Msprof *capture = builder->capture;
    const int32_t *numbers = number_calls(builder);
    FOR_EACH (run, &builder->runs)
        run->collective.name = collective_name(capture, capture->collective_calls.at[run->collective.call].name,
                                               run->group_hash, numbers[run->collective.call], run->replay);
}

/* An RDMA task only queues its payload. Consecutive ones share the time until the transfer is complete.
 * `order` lists the tasks of one plane of one run. */
static void share_rdma_time(Builder *builder, const SortEntry *order, size_t count)
{
    const Msprof *capture = builder->capture;
    CollectiveTask *tasks = builder->tasks.at;
    Str name = msprof_text(capture, builder->runs.at[tasks[order[0].item].collective_id].collective.name);

    for (size_t first = 0, end = 0; first < count; first = end = MAX(end, first + 1)) {
        double bytes = 0;
        for (; end < count && collective_task_transfer(capture, &tasks[order[end].item])->rdma == RDMA_SEND_PAYLOAD;
             end++)
            bytes += (double)collective_task_transfer(capture, &tasks[order[end].item])->bytes;

        size_t closing = end - 1 + rdma_closing_tasks(name);
        for (size_t i = first; i < end && closing < count; i++)
            tasks[order[i].item].bandwidth =
                bandwidth(bytes, collective_tasks_span_ns(&tasks[order[first].item], &tasks[order[closing].item]));
    }
}

static void rate_rdma(Builder *builder)
{
    bool any = false;
    size_t count = builder->tasks.count;
    SortEntry *order = ARENA_ARRAY(&builder->arena, SortEntry, count);
    for (size_t i = 0; i < count; i++) {
        const Transfer *transfer = collective_task_transfer(builder->capture, &builder->tasks.at[i]);
        order[i] = (SortEntry){key_of_pair(builder->tasks.at[i].collective_id, (uint32_t)transfer->plane), (uint32_t)i};
        any |= transfer->rdma == RDMA_SEND_PAYLOAD;
    }
    if (!any)
        return;

    sort_entries(order, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end].key == order[first].key)
            end++;
        share_rdma_time(builder, order + first, end - first);
    }
}

static void publish(Builder *builder)
{
    Msprof *capture = builder->capture;
    const AscendDevice *device = builder->log->device;
    uint32_t first_id = capture->collective_count;
    capture->collective_count += (uint32_t)builder->runs.count;

    FOR_EACH (run, &builder->runs) {
        if (!run->first_master || run->first_master->start_ns < device->start_ns)
            continue;

        Collective *collective = VEC_ADD(&capture->arena, &capture->collectives);
        *collective = run->collective;
        collective->start_ns = run->first_master->start_ns;
        collective->end_ns = run->last_master->end_ns;
        collective->duration_ns = collective_tasks_span_ns(run->first_master, run->last_master);
        collective->id = first_id + (uint32_t)(run - builder->runs.at);
        collective->group = run->group;
        collective->device = (uint16_t)device->number;
    }

    VEC_RESERVE(&capture->arena, &capture->collective_tasks, capture->collective_tasks.count + builder->tasks.count);
    FOR_EACH (task, &builder->tasks) {
        task->collective_name = builder->runs.at[task->collective_id].collective.name;
        task->collective_id += first_id;
        if (task->start_ns >= device->start_ns)
            *VEC_ADD(&capture->arena, &capture->collective_tasks) = *task;
    }
}

void collectives_build(Msprof *capture, const DeviceLog *log)
{
    if (!capture->transfers.count)
        return;

    Builder builder = {.capture = capture, .log = log};
    gather_tasks(&builder);
    FOR_EACH (task, &builder.tasks)
        extend_run(capture, &builder.runs.at[task->collective_id], task);

    name_runs(&builder);
    rate_rdma(&builder);
    publish(&builder);
    arena_free(&builder.arena);
}
