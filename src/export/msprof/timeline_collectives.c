/* The Communication process: a thread for each group's collectives, followed by one for each of its planes. */
#include "export/msprof/timeline.h"

/* More than any cluster has. It keeps a damaged plane from running the thread ids out. */
enum { MOST_PLANES = 1 << 16 };

typedef struct {
    uint16_t device;
    StrId name;
    uint32_t plane_count, thread;
} Group;

typedef struct {
    const Timeline *timeline;
    const Msprof *capture;
    Map numbers;
    VEC(Group) groups;
} Groups;

static uint32_t plane_of(const Transfer *transfer)
{
    return (uint32_t)MIN(MAX(transfer->plane, 0), MOST_PLANES);
}

static TraceLane lane_of(const Groups *groups, uint16_t device, StrId group, uint32_t offset)
{
    uint32_t thread = groups->groups.at[map_find_number(&groups->numbers, key_of_pair(device, group))].thread;
    return device_lane(groups->capture, LAYER_COMMUNICATION, device, thread + offset);
}

static void add_to_group(Groups *groups, Arena *arena, uint16_t device, StrId name, uint32_t plane_count)
{
    uint32_t number = map_number(&groups->numbers, arena, key_of_pair(device, name));
    if (number == groups->groups.count)
        *VEC_ADD(arena, &groups->groups) = (Group){.device = device, .name = name};
    groups->groups.at[number].plane_count = MAX(groups->groups.at[number].plane_count, plane_count);
}

static void lay_out_groups(Groups *groups, Timeline *timeline)
{
    const Msprof *capture = groups->capture;
    FOR_EACH (task, &capture->collective_tasks) {
        const Transfer *transfer = collective_task_transfer(capture, task);
        add_to_group(groups, timeline->trace->arena, capture->launches.at[task->launch].device, transfer->group,
                     plane_of(transfer) + 1);
    }
    FOR_EACH (run, &capture->collectives)
        add_to_group(groups, timeline->trace->arena, run->device, run->group, 0);

    uint32_t thread = 0;
    FOR_EACH (group, &groups->groups) {
        group->thread = thread;
        thread += 1 + group->plane_count;

        TraceLane lane = lane_of(groups, group->device, group->name, 0);
        if (group->name == WORD_NA)
            timeline_name_thread(timeline, lane, "Communication");
        else
            timeline_name_thread(timeline, lane, "Group %s Communication", msprof_text(capture, group->name).at);
    }
}

static void write_code(Buffer *out, const Code *codes, uint16_t value)
{
    json_string(out, str_of(code_name(codes, value, "")));
}

static void write_collective(const void *source, size_t row, Buffer *out)
{
    const Groups *groups = source;
    const Msprof *capture = groups->capture;
    const Collective *run = &capture->collectives.at[row];
    const CollectiveCall *call = &capture->collective_calls.at[run->call];
    TraceLane lane = lane_of(groups, run->device, run->group, 0);

    trace_slice(out, lane, msprof_text(capture, run->name), run->start_ns, run->end_ns - run->start_ns);
    trace_args(out);
    json_int(json_key(out, "rank_size"), run->rank_count);
    json_int(json_key(out, "connection_id"), call->connection);
    json_int(json_key(out, "model id"), call->model);
    write_code(json_key(out, "data_type"), hccl_data_type_names, call->data_type);
    json_string(json_key(out, "alg_type"), msprof_text(capture, call->algorithm));
    json_uint(json_key(out, "count"), call->count == UINT64_MAX ? NONE : call->count);
    json_string(json_key(out, "relay"), str_of(call->relay == 1 ? "yes" : "no"));
    json_string(json_key(out, "retry"), str_of(call->retry == 1 ? "yes" : "no"));
    timeline_end_work(groups->timeline, capture->tasks.count + row, lane, run->start_ns, out);
    timeline_launch_flow(out, lane, FLOW_END, call->connection, run->start_ns);
}

static void write_task(const void *source, size_t row, Buffer *out)
{
    const Groups *groups = source;
    const Msprof *capture = groups->capture;
    const CollectiveTask *task = &capture->collective_tasks.at[row];
    const Launch *launch = &capture->launches.at[task->launch];
    const Transfer *transfer = collective_task_transfer(capture, task);
    if (transfer->plane < 0)
        return;

    TraceLane lane = lane_of(groups, launch->device, transfer->group, 1 + plane_of(transfer));
    trace_slice(out, lane, msprof_text(capture, transfer->name), task->start_ns, task->end_ns - task->start_ns);
    trace_args(out);
    json_quoted_uint(json_key(out, "notify_id"), transfer->notify_id);
    json_double(json_key(out, "duration estimated(us)"), transfer->estimated_us);
    json_int(json_key(out, "stream id"), launch->stream);
    json_int(json_key(out, "task id"), launch->task);
    json_int(json_key(out, "context id"), launch->context);
    json_string(json_key(out, "task type"), msprof_text(capture, transfer->name));
    json_int(json_key(out, "src rank"), transfer->local_rank);
    json_int(json_key(out, "dst rank"), transfer->remote_rank);
    write_code(json_key(out, "transport type"), hccl_transport_names, transfer->transport);
    json_uint(json_key(out, "size(Byte)"), transfer->bytes);
    write_code(json_key(out, "data type"), hccl_data_type_names, transfer->data_type);
    write_code(json_key(out, "link type"), hccl_link_names, transfer->link);
    json_double(json_key(out, "bandwidth(GB/s)"), task->bandwidth);
    json_int(json_key(out, "model id"), launch->model);
    trace_end_args(out);
}

void timeline_add_collectives(Timeline *timeline)
{
    const Msprof *capture = timeline->capture;
    Groups *groups = ARENA_NEW(timeline->trace->arena, Groups);
    *groups = (Groups){.timeline = timeline, .capture = capture};
    lay_out_groups(groups, timeline);

    FOR_EACH (task, &capture->collective_tasks) {
        const Transfer *transfer = collective_task_transfer(capture, task);
        TraceLane lane =
            lane_of(groups, capture->launches.at[task->launch].device, transfer->group, 1 + plane_of(transfer));
        timeline_name_thread(timeline, lane, "Plane %u", plane_of(transfer));
    }

    trace_add_section(timeline->trace, write_collective, groups, capture->collectives.count);
    trace_add_section(timeline->trace, write_task, groups, capture->level_zero ? 0 : capture->collective_tasks.count);
}
