/* The Step Trace threads: each model's iterations and their phases. */
#include <inttypes.h>
#include <stdio.h>

#include "export/msprof/timeline.h"

enum { FIRST_STEP_THREAD = 70000, NAME_SIZE = 80 };

static TraceLane step_lane(const Msprof *capture, uint16_t device, uint32_t model)
{
    return device_lane(capture, LAYER_HARDWARE, device, model + FIRST_STEP_THREAD);
}

/* Begins a slice and its arguments. */
static void begin_phase(Buffer *out, TraceLane lane, const char *name, const char *category, int64_t start_ns,
                        int64_t duration_ns)
{
    trace_slice(out, lane, str_of(name), start_ns, duration_ns);
    json_string(json_key(out, "cat"), str_of(category));
    trace_args(out);
}

static void begin_numbered_phase(Buffer *out, TraceLane lane, const Iteration *iteration, const char *title,
                                 const char *category, Interval time_ns)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s %u", title, iteration->number);
    begin_phase(out, lane, name, category, time_ns.start, time_ns.end - time_ns.start);
    json_int(json_key(out, "Iteration ID"), iteration->number);
}

static void write_moment(Buffer *out, int64_t time_ns)
{
    if (time_ns)
        json_instant(out, time_ns);
    else
        json_string(out, str_of("N/A"));
}

static void begin_data_wait(Buffer *out, TraceLane lane, FlowPhase phase, uint32_t number, int64_t time_ns)
{
    char name[NAME_SIZE], id[NAME_SIZE];
    snprintf(name, sizeof name, "Data_aug Bound %u", number);
    snprintf(id, sizeof id, "Data_aug Bound %" PRId64 "_%" PRId64, lane.pid, lane.tid);

    trace_flow(out, lane, str_of(name), str_of("Data_aug Bound"), phase, time_ns);
    json_string(json_key(out, "id"), str_of(id));
    trace_args(out);
}

static void write_training_phases(Buffer *out, TraceLane lane, const Iteration *iteration)
{
    int64_t forward = iteration->forward_ns, backward = iteration->backward_ns;
    begin_numbered_phase(out, lane, iteration, "FP_BP Time", "FP_BP Time",
                         (Interval){forward, forward + iteration->forward_to_backward_ns});
    json_instant(json_key(out, "FP Start"), forward);
    json_instant(json_key(out, "BP End"), backward);
    json_thousandths(json_key(out, "FP_BP Time(us)"), iteration->forward_to_backward_ns);
    trace_end_args(out);

    begin_numbered_phase(out, lane, iteration, "Iteration Refresh", "Iteration Refresh",
                         (Interval){backward, backward + iteration->refresh_ns});
    json_instant(json_key(out, "BP End"), backward);
    json_instant(json_key(out, "Iteration End"), iteration->end_ns);
    json_thousandths(json_key(out, "Iteration Refresh(us)"), iteration->refresh_ns);
    trace_end_args(out);

    begin_data_wait(out, lane, FLOW_STEP, iteration->number - 1, forward);
    json_int(json_key(out, "Iteration ID"), iteration->number);
    trace_end_args(out);

    begin_data_wait(out, lane, FLOW_START, iteration->number, backward + iteration->data_wait_ns / 2);
    json_thousandths(json_key(out, "Data_aug Bound(us)"), iteration->data_wait_ns);
    trace_end_args(out);
}

static void write_iteration(const void *source, size_t row, Buffer *out)
{
    const Msprof *capture = source;
    const Iteration *iteration = &capture->iterations.at[row];
    TraceLane lane = step_lane(capture, iteration->device, iteration->model);

    begin_numbered_phase(out, lane, iteration, "Iteration", "Iteration Time",
                         (Interval){iteration->start_ns, iteration->end_ns});
    write_moment(json_key(out, "FP Start"), iteration->forward_ns);
    write_moment(json_key(out, "BP End"), iteration->backward_ns);
    json_instant(json_key(out, "Iteration End"), iteration->end_ns);
    json_thousandths(json_key(out, "Iteration Time(us)"), iteration->end_ns - iteration->start_ns);
    trace_end_args(out);

    if (iteration->forward_ns && iteration->backward_ns)
        write_training_phases(out, lane, iteration);
}

static void write_reduce(const void *source, size_t row, Buffer *out)
{
    const Msprof *capture = source;
    const StepSpan *span = &capture->reduces.at[row];
    char name[NAME_SIZE], start_key[NAME_SIZE], end_key[NAME_SIZE];
    snprintf(name, sizeof name, "Reduce_%u_%zu", span->iteration, row);
    snprintf(start_key, sizeof start_key, "Reduce Start %zu", row);
    snprintf(end_key, sizeof end_key, "Reduce End %zu", row);

    begin_phase(out, step_lane(capture, span->device, span->model), name, "Reduce", span->start_ns,
                span->end_ns - span->start_ns);
    json_int(json_key(out, "Iteration ID"), span->iteration);
    json_quoted_uint(json_key(out, start_key), (uint64_t)span->start_ns);
    json_quoted_uint(json_key(out, end_key), (uint64_t)span->end_ns);
    trace_end_args(out);
}

static void write_fetch(const void *source, size_t row, Buffer *out)
{
    const Msprof *capture = source;
    const StepSpan *span = &capture->fetches.at[row];

    begin_phase(out, step_lane(capture, span->device, span->model), "GetNext", "GetNext Time", span->start_ns,
                span->end_ns - span->start_ns);
    json_instant(json_key(out, "GetNext Start"), span->start_ns);
    json_instant(json_key(out, "GetNext End"), span->end_ns);
    json_thousandths(json_key(out, "GetNext Time(us)"), span->end_ns - span->start_ns);
    trace_end_args(out);
}

static void name_lane(Timeline *timeline, uint16_t device, uint32_t model)
{
    timeline_name_thread(timeline, step_lane(timeline->capture, device, model), "Step Trace(Model ID:%u)", model);
}

void timeline_add_steps(Timeline *timeline)
{
    const Msprof *capture = timeline->capture;
    FOR_EACH (iteration, &capture->iterations)
        name_lane(timeline, iteration->device, iteration->model);
    FOR_EACH (span, &capture->reduces)
        name_lane(timeline, span->device, span->model);
    FOR_EACH (span, &capture->fetches)
        name_lane(timeline, span->device, span->model);

    trace_add_section(timeline->trace, write_iteration, capture, capture->iterations.count);
    trace_add_section(timeline->trace, write_reduce, capture, capture->reduces.count);
    trace_add_section(timeline->trace, write_fetch, capture, capture->fetches.count);
}
