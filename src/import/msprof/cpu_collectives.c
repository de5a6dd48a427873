/* Gives the tasks on a group's worker streams to the kernel that was serving the group when they ended. */
#include "import/msprof/cpu_collectives.h"

#include "base/text.h"

/* One run of a kernel that serves a collective. */
typedef struct {
    Interval time_ns;
    Collective collective;
    StrId group, group_hash;
    bool is_fused, has_master;
} Service;

typedef struct {
    Msprof *capture;
    DeviceLog *log;
    const ServerLog *server;
    VEC(Service) services;
    uint32_t *task_of_run; /* Rows of the capture's tasks, or NONE. */
    Map unfused_streams, opens_collective, collective_of_name;
    Map replays, numbers, counts;           /* By launch, by launch, and by stream and group. */
    Map main_streams, planes, plane_counts; /* By group, by group and stream, and by group. */
} Builder;

static void index_log(Builder *builder)
{
    const Msprof *capture = builder->capture;
    DeviceLog *log = builder->log;
    builder->task_of_run = ARENA_ARRAY(&log->arena, uint32_t, log->runs.count);
    for (size_t run = 0, task = log->device->first_task; run < log->runs.count; run++)
        builder->task_of_run[run] = run_is_published(log, run) ? (uint32_t)task++ : NONE;

    FOR_EACH (call, &builder->server->calls)
        *map_at(&builder->unfused_streams, &log->arena, call->stream) = 1;
    FOR_EACH (bound, &builder->server->bounds)
        *map_at(&builder->opens_collective, &log->arena, bound->run) |= bound->is_first;
    FOR_EACH (collective, &capture->collectives)
        if (collective->device == log->device->number)
            *map_at(&builder->collective_of_name, &log->arena, key_of_pair(collective->name, collective->group)) =
                (uint32_t)(collective - capture->collectives.at) + 1;
}

static const ServedCall *call_during(const ServerLog *server, const Run *run)
{
    size_t at;
    PARTITION_POINT(at, server->calls.count, i, server->calls.at[i].ticks < run->stamp.ticks);
    for (; at < server->calls.count && server->calls.at[at].ticks <= run->end_ticks; at++)
        if (server->calls.at[at].stream == run->stamp.stream)
            return &server->calls.at[at];
    return NULL;
}

/* A kernel that marks its first and last tasks need not wait for them. */
static Interval served_time(const Builder *builder, size_t row)
{
    const ServerLog *server = builder->server;
    const Run *run = &builder->log->runs.at[row];
    Interval time = {builder->log->tasks[row].start_ns, builder->log->tasks[row].end_ns};

    size_t at;
    PARTITION_POINT(at, server->bounds.count, i, server->bounds.at[i].ticks < run->stamp.ticks);
    for (; at < server->bounds.count && server->bounds.at[at].ticks <= run->end_ticks; at++) {
        const Task *task = &builder->log->tasks[server->bounds.at[at].run];
        if (server->bounds.at[at].server_stream == run->stamp.stream)
            time = (Interval){server->bounds.at[at].is_first ? task->start_ns : time.start, task->end_ns};
    }
    return time;
}

/* As the host's collectives are named: by their place in their group, and by replay. */
static StrId name_service(Builder *builder, const Service *service, const Task *task, StrId name)
{
    Msprof *capture = builder->capture;
    Arena *arena = &builder->log->arena;
    uint32_t *number = map_at(&builder->numbers, arena, task->launch);
    if (!*number && service->time_ns.start > builder->log->device->start_ns)
        *number =
            ++*map_at(&builder->counts, arena, key_of_pair(task_launch(capture, task)->stream, service->group_hash));

    return collective_name(capture, name, service->group_hash, (int32_t)*number - 1,
                           ++*map_at(&builder->replays, arena, task->launch));
}

static void add_service(Builder *builder, size_t row)
{
    Msprof *capture = builder->capture;
    const Task *task = &builder->log->tasks[row];
    const Launch *launch = task_launch(capture, task);
    const Operator *op = launch_operator(capture, launch);
    const ServedCall *served = call_during(builder->server, &builder->log->runs.at[row]);
    uint32_t group = map_get(&capture->server_streams, launch->stream);

    CollectiveCall call = {
        .count = UINT64_MAX, .data_type = CODE_UNKNOWN, .relay = -1, .retry = -1, .algorithm = WORD_NA};
    call.group = group ? capture->served_groups.at[group - 1].name : WORD_NA;
    call.group_hash = group ? capture->served_groups.at[group - 1].hash : WORD_NA;
    call = served ? served->call : call;
    call.connection = launch->connection;
    call.model = launch->model;
    call.type = op->type;

    Service service = {served_time(builder, row), .group = call.group, .group_hash = call.group_hash,
                       .is_fused = !map_get(&builder->unfused_streams, launch->stream)};
    StrId outer_name = service.is_fused ? STR_EMPTY : map_get(&capture->outer_call_names, launch->connection);
    call.name = outer_name ? outer_name : op->name;
    service.collective = (Collective){
        .id = NONE,
        .call = (uint32_t)capture->collective_calls.count,
        .name = name_service(builder, &service, task, call.name),
        .group = call.group,
        .rank_count = NONE,
        .device = launch->device,
        .is_fused = true,
    };
    if (service.is_fused)
        service.collective.group = intern_text(
            &capture->strings, arena_printf(&builder->log->arena, "%s Aicpu", msprof_text(capture, call.group).at));

    *VEC_ADD(&capture->arena, &capture->collective_calls) = call;
    *VEC_ADD(&builder->log->arena, &builder->services) = service;
}

static bool serves(const Msprof *capture, const Launch *launch)
{
    const Operator *op = launch_operator(capture, launch);
    return op && op->drives_collective_on_cpu && !str_is(msprof_text(capture, op->name), "hcomAicpuInit");
}

/* The main stream is the one that waits for the cube cores, or has a collective's first task. It is the first plane,
 * after the host's own if there is one. */
static void place_transfer(Builder *builder, const Service *service, uint32_t row, Transfer *transfer)
{
    Arena *arena = &builder->log->arena;
    uint32_t stream = builder->log->runs.at[row].stamp.stream;
    uint32_t *main_stream = map_at(&builder->main_streams, arena, service->group_hash);
    bool opens = map_get(&builder->opens_collective, row) ||
                 str_is(msprof_text(builder->capture, builder->log->tasks[row].device_type), "C_CORE_SQE");

    *main_stream = opens ? stream + 1 : *main_stream;
    transfer->is_master = opens ? service->is_fused : *main_stream == stream + 1;
    if (transfer->plane < 0)
        return;

    transfer->plane = !service->is_fused;
    if (!transfer->is_master && !map_get(&builder->opens_collective, row)) {
        uint32_t *plane = map_at(&builder->planes, arena, key_of_pair(service->group_hash, stream));
        *plane = *plane ? *plane : ++*map_at(&builder->plane_counts, arena, service->group_hash);
        transfer->plane += (int32_t)*plane;
    }
}

/* A collective that is not fused is the host's, and only learns whether it was relayed or retried. */
static uint32_t collective_id(Builder *builder, Service *service)
{
    Msprof *capture = builder->capture;
    Collective *own = &service->collective;
    if (own->id != NONE)
        return own->id;

    uint32_t found = service->is_fused ? 0 : map_get(&builder->collective_of_name, key_of_pair(own->name, own->group));
    if (!found)
        return own->id = capture->collective_count++;

    CollectiveCall *call = &capture->collective_calls.at[capture->collectives.at[found - 1].call];
    call->relay = capture->collective_calls.at[own->call].relay;
    call->retry = capture->collective_calls.at[own->call].retry;
    return own->id = capture->collectives.at[found - 1].id;
}

static void extend_collective(Service *service, const Task *task)
{
    Collective *collective = &service->collective;
    collective->start_ns = service->has_master ? MIN(collective->start_ns, task->start_ns) : task->start_ns;
    collective->end_ns = task->end_ns;
    collective->duration_ns = (double)(collective->end_ns - collective->start_ns);
    service->has_master = true;
}

static void add_task(Builder *builder, Service *service, uint32_t row)
{
    Msprof *capture = builder->capture;
    Task *task = &capture->tasks.at[builder->task_of_run[row]];
    uint32_t described = map_get(&builder->server->transfer_of_run, row);

    Transfer transfer = described ? builder->server->transfers.at[described - 1] : undescribed_transfer;
    transfer.call = service->collective.call;
    transfer.group = service->collective.group;
    transfer.group_hash = service->group_hash;
    place_transfer(builder, service, row, &transfer);

    if (task_launch(capture, task)->transfer != NONE) { /* The id has come round again. */
        Launch again = *task_launch(capture, task);
        task->launch = (uint32_t)capture->launches.count;
        *VEC_ADD(&capture->arena, &capture->launches) = again;
    }
    capture->launches.at[task->launch].transfer = (uint32_t)capture->transfers.count;
    *VEC_ADD(&capture->arena, &capture->transfers) = transfer;

    double bandwidth = described && task->duration_ns > 0 ? (double)transfer.bytes / task->duration_ns : 0;
    *VEC_ADD(&capture->arena, &capture->collective_tasks) = (CollectiveTask){task->start_ns,
                                                                             task->end_ns,
                                                                             task->duration_ns,
                                                                             bandwidth,
                                                                             task->start_fraction_ns,
                                                                             task->launch,
                                                                             collective_id(builder, service),
                                                                             service->collective.name};
    if (transfer.is_master)
        extend_collective(service, task);
}

/* Groups may share worker streams, so each has its own place in the list of services. */
static void assign_tasks(Builder *builder)
{
    const Msprof *capture = builder->capture;
    DeviceLog *log = builder->log;
    VEC(SortEntry) by_end = {0};
    for (uint32_t row = 0; row < log->runs.count; row++)
        if (builder->task_of_run[row] != NONE && map_get(&capture->worker_streams, log->runs.at[row].stamp.stream) &&
            (!builder->server->transfers.count || map_get(&builder->server->transfer_of_run, row)))
            *VEC_ADD(&log->arena, &by_end) = (SortEntry){log->runs.at[row].end_ticks, row};
    sort_entries(by_end.at, by_end.count);

    size_t *places = ARENA_ARRAY(&log->arena, size_t, capture->served_groups.count);
    FOR_EACH (entry, &by_end) {
        int64_t end_ns = log->tasks[entry->item].end_ns;
        uint32_t link = map_get(&capture->worker_streams, log->runs.at[entry->item].stamp.stream);
        for (; link; link = capture->worker_links.at[link - 1].next) {
            uint32_t group = capture->worker_links.at[link - 1].group;
            Service *service = builder->services.at + places[group],
                    *end = builder->services.at + builder->services.count;
            while (service < end &&
                   (service->group_hash != capture->served_groups.at[group].hash || service->time_ns.end < end_ns))
                service++;

            places[group] = (size_t)(service - builder->services.at);
            if (service < end && service->time_ns.start <= end_ns)
                add_task(builder, service, entry->item);
        }
    }
}

void cpu_collectives_build(Msprof *capture, DeviceLog *log, ServerLog *server)
{
    if (!capture->served_groups.count)
        return;

    Builder builder = {.capture = capture, .log = log, .server = server};
    VEC_SORT_BY(&server->calls, ticks);
    VEC_SORT_BY(&server->bounds, ticks);
    index_log(&builder);
    for (size_t row = 0; row < log->runs.count; row++)
        if (serves(capture, task_launch(capture, &log->tasks[row])))
            add_service(&builder, row);
    if (!builder.services.count)
        return;

    assign_tasks(&builder);
    VEC_SORT_BY(&builder.services, collective.id);
    FOR_EACH (service, &builder.services)
        if (service->is_fused && service->has_master && service->collective.start_ns >= log->device->start_ns)
            *VEC_ADD(&capture->arena, &capture->collectives) = service->collective;
}
