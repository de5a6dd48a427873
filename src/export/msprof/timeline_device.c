/* A device's tracks: its streams, its clock and memory, and the Overlap Analysis. */
#include "export/msprof/timeline.h"

static void write_copy_args(const Task *task, const Copy *copy, Buffer *out)
{
    json_uint(json_key(out, "size(B)"), copy->bytes);
    json_double(json_key(out, "bandwidth(GB/s)"), task->duration_ns > 0 ? (double)copy->bytes / task->duration_ns : 0);
    json_string(json_key(out, "operation"), str_of(code_name(copy_direction_names, copy->direction, "other")));
}

static void write_task(const void *source, size_t row, Buffer *out)
{
    const Timeline *timeline = source;
    const Msprof *capture = timeline->capture;
    const Task *task = &capture->tasks.at[row];
    if (task->has_subtasks)
        return;

    const Launch *launch = task_launch(capture, task);
    TraceLane lane = device_lane(capture, LAYER_HARDWARE, launch->device, launch->stream);
    bool shows_engine = launch->type == WORD_MEMCPY_ASYNC && chip_has_two_units(capture->chip);
    StrId type = shows_engine ? task->device_type : task_shown_type(capture, task);

    trace_slice(out, lane, msprof_text(capture, msprof_work_name(capture, row)), task->start_ns,
                task->end_ns - task->start_ns);
    trace_args(out);
    json_int(json_key(out, "Model Id"), launch->model);
    json_string(json_key(out, "Task Type"), msprof_text(capture, type));
    json_int(json_key(out, "Physic Stream Id"), launch->stream);
    json_int(json_key(out, "Task Id"), launch->task);
    json_int(json_key(out, "Batch Id"), launch->batch);
    json_int(json_key(out, "Subtask Id"), launch->context);
    json_uint(json_key(out, "connection_id"), (uint64_t)launch_connection(launch));
    const ThreadShape *shape = launch_thread_shape(capture, launch);
    if (shape) {
        json_string(json_key(out, "Grid Dim"), msprof_text(capture, shape->grid));
        json_string(json_key(out, "Block Dim"), msprof_text(capture, shape->block));
    }
    if (launch->copy != NONE)
        write_copy_args(task, &capture->copies.at[launch->copy], out);
    timeline_end_work(timeline, row, lane, task->start_ns, out);

    if (launch->ends_flow)
        timeline_launch_flow(out, lane, FLOW_END, launch->connection, task->start_ns);
}

static void write_phase(const void *source, size_t row, Buffer *out)
{
    const Msprof *capture = source;
    const TurnPhase *phase = &capture->turn_phases.at[row];

    trace_slice(out, device_lane(capture, LAYER_HARDWARE, phase->device, phase->stream),
                msprof_text(capture, phase->name), phase->start_ns, phase->end_ns - phase->start_ns);
    trace_args(out);
    json_int(json_key(out, "Physic Stream Id"), phase->stream);
    json_int(json_key(out, "Task Id"), phase->task);
    trace_end_args(out);
}

void timeline_add_tasks(Timeline *timeline)
{
    const Msprof *capture = timeline->capture;
    const Launch *previous = NULL;

    FOR_EACH (task, &capture->tasks) {
        const Launch *launch = task_launch(capture, task);
        if (!previous || launch->stream != previous->stream || launch->device != previous->device)
            timeline_name_thread(timeline, device_lane(capture, LAYER_HARDWARE, launch->device, launch->stream),
                                 "Stream %d", launch->stream);
        previous = launch;
    }
    trace_add_section(timeline->trace, write_task, timeline, capture->tasks.count);

    FOR_EACH (phase, &capture->turn_phases)
        timeline_name_thread(timeline, device_lane(capture, LAYER_HARDWARE, phase->device, phase->stream), "Stream %d",
                             phase->stream);
    trace_add_section(timeline->trace, write_phase, capture, capture->turn_phases.count);
}

static void write_frequency(const void *source, size_t row, Buffer *out)
{
    const Msprof *capture = source;
    const Reading *reading = &capture->readings[READING_FREQUENCY].at[row];

    trace_counter(out, device_lane(capture, LAYER_FREQUENCY, reading->device, 0), str_of("AI Core Freq"),
                  reading->time_ns);
    trace_args(out);
    json_int(json_key(out, "MHz"), reading->value);
    trace_end_args(out);
}

void timeline_add_frequency(Timeline *timeline)
{
    const Readings *readings = &timeline->capture->readings[READING_FREQUENCY];
    FOR_EACH (reading, readings)
        timeline_name_process(timeline, device_lane(timeline->capture, LAYER_FREQUENCY, reading->device, 0));
    trace_add_section(timeline->trace, write_frequency, timeline->capture, readings->count);
}

static void write_memory(const void *source, size_t row, Buffer *out)
{
    static const char *const names[2][3] = {{"APP/DDR", "APP/HBM", "APP/Memory"},
                                            {"Device/DDR", "Device/HBM", "Device/Memory"}};
    const Msprof *capture = source;
    const MemorySample *sample = &capture->memory.at[row];
    const uint64_t bytes[] = {sample->ddr_bytes, sample->hbm_bytes, sample->ddr_bytes + sample->hbm_bytes};

    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        trace_counter(out, device_lane(capture, LAYER_MEMORY, sample->device, 0),
                      str_of(names[sample->whole_device][i]), sample->time_ns);
        trace_args(out);
        json_double(json_key(out, "KB"), (double)bytes[i] / 1024);
        trace_end_args(out);
    }
}

void timeline_add_memory(Timeline *timeline)
{
    const Msprof *capture = timeline->capture;
    FOR_EACH (sample, &capture->memory)
        timeline_name_process(timeline, device_lane(capture, LAYER_MEMORY, sample->device, 0));
    trace_add_section(timeline->trace, write_memory, capture, capture->memory.count);
}

static const char *const overlap_names[] = {
    [TIME_COMPUTE] = "Computing",
    [TIME_COMMUNICATION] = "Communication",
    [TIME_EXPOSED_COMMUNICATION] = "Communication(Not Overlapped)",
    [TIME_IDLE] = "Free",
};

static void write_overlap(const void *source, size_t row, Buffer *out)
{
    const MsprofView *view = source;
    const OverlapSpan *span = &view->overlap.at[row];
    TraceLane lane = device_lane(view->capture, LAYER_OVERLAP, span->device, span->part);

    trace_slice(out, lane, str_of(overlap_names[span->part]), span->time_ns.start,
                span->time_ns.end - span->time_ns.start);
    trace_args(out);
    trace_end_args(out);
}

void timeline_add_overlap(Timeline *timeline)
{
    const OverlapSpans *spans = &timeline->view->overlap;
    bool only_free = spans->count == 1 && spans->at[0].part == TIME_IDLE;
    if (only_free && !chip_has_two_units(timeline->capture->chip)) /* As in msprof. */
        return;

    FOR_EACH (span, spans)
        for (uint32_t part = 0;
             part < COUNT_OF(overlap_names) && (span == spans->at || span->device != span[-1].device); part++)
            timeline_name_thread(timeline, device_lane(timeline->capture, LAYER_OVERLAP, span->device, part), "%s",
                                 overlap_names[part]);
    trace_add_section(timeline->trace, write_overlap, timeline->view, spans->count);
}
