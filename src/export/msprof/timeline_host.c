/* The host's tracks: CANN's calls and the user's ranges, with the marks that those make on a device. */
#include "export/msprof/timeline.h"

static const char *level_prefix(uint16_t level)
{
    static const Code prefixes[] = {
        {LEVEL_ACL, "AscendCL@"},
        {LEVEL_NODE, "Node@"},
        {LEVEL_RUNTIME, "Runtime@"},
        {LEVEL_MODEL, "Model@"},
        {LEVEL_COMMUNICATION, "Communication@"},
        {0, NULL},
    };
    return code_name(prefixes, level, "Api@");
}

static void write_call(const void *source, size_t row, Buffer *out)
{
    const Msprof *capture = source;
    const Call *call = &capture->calls.at[row];
    TraceLane lane = host_lane(capture, LAYER_CANN, call->thread);

    trace_prefixed_slice(out, lane, level_prefix(call->level), msprof_text(capture, call->name), call->start_ns,
                         call->end_ns - call->start_ns);
    trace_args(out);
    json_int(json_key(out, "Thread Id"), call->thread);
    json_string(json_key(out, "Mode"), msprof_text(capture, call->mode));
    json_string(json_key(out, "level"), str_of(code_name(level_names, call->level, "")));
    json_string(json_key(out, "id"), msprof_text(capture, call->level == LEVEL_ACL ? call->name : WORD_ZERO));
    json_string(json_key(out, "item_id"), msprof_text(capture, call->item));
    json_int(json_key(out, "connection_id"), call->connection);
    trace_end_args(out);

    if (call->starts_flow)
        timeline_launch_flow(out, lane, FLOW_START, call->connection, call->start_ns);
}

void timeline_add_calls(Timeline *timeline)
{
    const Msprof *capture = timeline->capture;
    FOR_EACH (call, &capture->calls)
        if (call == capture->calls.at || call->thread != call[-1].thread)
            timeline_name_thread(timeline, host_lane(capture, LAYER_CANN, call->thread), "Thread %d",
                                 (int32_t)call->thread);
    trace_add_section(timeline->trace, write_call, capture, capture->calls.count);
}

static void write_mark_flow(Buffer *out, TraceLane lane, FlowPhase phase, uint64_t connection, int64_t time_ns)
{
    trace_numbered_flow(out, lane, "MsTx", "MsTx_", connection, phase, time_ns);
}

static void write_user_range(const void *source, size_t row, Buffer *out)
{
    const Timeline *timeline = source;
    const Msprof *capture = timeline->capture;
    const UserRange *range = &capture->user_ranges.at[row];
    TraceLane lane = host_lane(capture, LAYER_USER, range->thread);
    bool plain = range->connection == USER_RANGE_NO_CONNECTION;

    trace_slice(out, lane, msprof_text(capture, range->message), range->start_ns, range->end_ns - range->start_ns);
    trace_args(out);
    if (plain) {
        json_quoted_uint(json_key(out, "Category"), range->category);
        json_int(json_key(out, "Payload_type"), range->payload_type);
        json_uint(json_key(out, "Payload_value"), range->payload);
        json_int(json_key(out, "Message_type"), range->message_type);
    }
    json_string(json_key(out, "event_type"), str_of(code_name(user_event_names, range->event, "")));
    if (!plain)
        json_string(json_key(out, "domain"), msprof_text(capture, range->domain));
    if (timeline->annotator.write_range_args)
        timeline->annotator.write_range_args(timeline->annotator.source, row, out);
    trace_end_args(out);

    if (!plain)
        write_mark_flow(out, lane, FLOW_START, range->connection, range->start_ns);
}

void timeline_add_user_ranges(Timeline *timeline)
{
    const Msprof *capture = timeline->capture;
    FOR_EACH (range, &capture->user_ranges)
        timeline_name_thread(timeline, host_lane(capture, LAYER_USER, range->thread), "Thread %d",
                             (int32_t)range->thread);
    trace_add_section(timeline->trace, write_user_range, timeline, capture->user_ranges.count);
}

static void write_device_mark(const void *source, size_t row, Buffer *out)
{
    const Msprof *capture = source;
    const DeviceMark *mark = &capture->device_marks.at[row];
    TraceLane lane = device_lane(capture, LAYER_HARDWARE, mark->device, mark->stream);

    trace_slice(out, lane, msprof_text(capture, mark->message), mark->start_ns, mark->end_ns - mark->start_ns);
    trace_args(out);
    json_int(json_key(out, "Physic Stream Id"), mark->stream);
    json_int(json_key(out, "Task Id"), mark->task);
    trace_end_args(out);
    write_mark_flow(out, lane, FLOW_END, mark->connection, mark->start_ns);
}

void timeline_add_device_marks(Timeline *timeline)
{
    const Msprof *capture = timeline->capture;
    FOR_EACH (mark, &capture->device_marks)
        timeline_name_thread(timeline, device_lane(capture, LAYER_HARDWARE, mark->device, mark->stream), "Stream %d",
                             mark->stream);
    trace_add_section(timeline->trace, write_device_mark, capture, capture->device_marks.count);
}
