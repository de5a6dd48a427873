/* MindSpore's trace_view.json: its events and CPU kernels, msprof's tracks, and the model's scopes over time. */
#include "base/sort.h"
#include "base/text.h"
#include "export/framework/results.h"

enum { PROCESS_EVENTS = 1, PROCESS_CPU_KERNELS, PROCESS_SCOPES, SCOPES_SORT_INDEX = 12, MOST_SCOPE_DEPTH = 256 };

typedef struct {
    uint32_t from, to; /* Rows of `ops`. */
} Arrow;

typedef struct {
    Interval time_ns;
    Str name; /* A whole path, or in the result one part of it. */
    uint32_t depth;
} Scope;

typedef VEC(Scope) Scopes;

typedef struct {
    const Framework *capture;
    Trace *trace;
    Map named;
    VEC(Arrow) flows;
    SpanIndex markers;
    Scopes scopes;
} MindsporeTimeline;

static TraceLane lane_of(const HostOp *op)
{
    return (TraceLane){op->kind == HOST_CPU_KERNEL ? PROCESS_CPU_KERNELS : PROCESS_EVENTS, op->thread};
}

static void name_lane(MindsporeTimeline *timeline, TraceLane lane)
{
    static const char *const names[] = {[PROCESS_EVENTS] = "MindSpore", "CPU OP", "Scope Layer"};
    Trace *trace = timeline->trace;
    bool of_scopes = lane.pid == PROCESS_SCOPES;

    if (!(*map_at(&timeline->named, trace->arena, (uint64_t)lane.pid))++)
        trace_name_process(&trace->metadata, lane.pid, str_of(names[lane.pid]), str_of(of_scopes ? "" : "CPU"),
                           of_scopes ? SCOPES_SORT_INDEX : lane.pid);
    if (!(*map_at(&timeline->named, trace->arena, key_of_pair((uint32_t)lane.pid, (uint32_t)lane.tid)))++)
        trace_name_thread(&trace->metadata, lane, str_of(arena_printf(trace->arena, "Thread %u", (uint32_t)lane.tid)),
                          lane.tid);
}

/* MindSpore quotes lengths too. */
static void begin_slice(Buffer *out, TraceLane lane, Str name, Interval time_ns, const char *category)
{
    trace_begin(out, lane, name, 'X', time_ns.start);
    json_instant(json_key(out, "dur"), time_ns.end - time_ns.start);
    json_string(json_key(out, "cat"), str_of(category));
}

static void write_event(const void *source, size_t row, Buffer *out)
{
    const Framework *capture = source;
    const HostOp *op = &capture->ops.at[row];
    Str name = framework_text(capture, op->name);
    if (op->kind == HOST_FLOW_START)
        return;

    if (op->kind == HOST_INSTANT)
        trace_begin(out, lane_of(op), name, 'i', op->start_ns);
    else
        begin_slice(out, lane_of(op), name, (Interval){op->start_ns, op->end_ns},
                    op->kind == HOST_PYTHON ? "python_function" : "");

    trace_args(out);
    if (op->kind == HOST_CPU_KERNEL)
        json_string(json_key(out, "type"), framework_text(capture, op->details[OP_TYPES]));
    trace_end_args(out);
}

static void write_flow(const void *source, size_t row, Buffer *out)
{
    const MindsporeTimeline *timeline = source;
    for (int is_end = 0; is_end < 2; is_end++) {
        const HostOp *op =
            &timeline->capture->ops.at[is_end ? timeline->flows.at[row].to : timeline->flows.at[row].from];
        json_quoted_uint(framework_flow(out, lane_of(op), "mindspore_to_self", "async_mindspore",
                                        is_end ? FLOW_END : FLOW_START, op->start_ns),
                         (uint64_t)op->sequence);
        trace_end(out);
    }
}

/* An id that more than one event has at either end draws nothing. */
static void pair_flows(MindsporeTimeline *timeline)
{
    enum { AMBIGUOUS = NONE - 1 };
    Arena *arena = timeline->trace->arena;
    Map numbers = {0};

    FOR_EACH (op, &timeline->capture->ops) {
        if (op->sequence == -1 || op->kind == HOST_INSTANT)
            continue;

        uint32_t number = map_number(&numbers, arena, (uint64_t)op->sequence);
        if (number == timeline->flows.count)
            *VEC_ADD(arena, &timeline->flows) = (Arrow){NONE, NONE};
        uint32_t *end = op->kind == HOST_FLOW_START ? &timeline->flows.at[number].from : &timeline->flows.at[number].to;
        *end = *end == NONE ? (uint32_t)(op - timeline->capture->ops.at) : AMBIGUOUS;
    }
    VEC_KEEP_IF(&timeline->flows, flow, flow->from < AMBIGUOUS && flow->to < AMBIGUOUS);
}

/* Its id is the time at which it arrives. */
static void write_arrow(Buffer *out, const char *name, const char *category, const HostOp *from, TraceLane to,
                        int64_t time_ns)
{
    json_instant(framework_flow(out, lane_of(from), name, category, FLOW_START, from->start_ns), time_ns);
    trace_end(out);
    json_instant(framework_flow(out, to, name, category, FLOW_END, time_ns), time_ns);
    trace_end(out);
}

static void write_launch(const void *source, size_t work, TraceLane lane, int64_t start_ns, Buffer *out)
{
    const Framework *capture = ((const MindsporeTimeline *)source)->capture;
    if (capture->causes[work].op != NONE)
        write_arrow(out, "mindspore_to_npu", "async_npu", &capture->ops.at[capture->causes[work].op], lane, start_ns);
}

static void name_cause(const Framework *capture, uint32_t op, Buffer *out)
{
    if (op != NONE)
        json_string(json_key(out, "mindspore_op"), framework_text(capture, capture->ops.at[op].name));
}

static void write_launcher(const void *source, size_t work, Buffer *out)
{
    const MindsporeTimeline *timeline = source;
    name_cause(timeline->capture, timeline->capture->causes[work].op, out);
}

/* The event that marked one of CANN's user ranges, or NONE. */
static uint32_t marker_of(const MindsporeTimeline *timeline, size_t row)
{
    const UserRange *range = &timeline->capture->cann.user_ranges.at[row];
    return span_index_find(&timeline->markers, range->thread, range->start_ns);
}

static void write_range_marker(const void *source, size_t row, Buffer *out)
{
    const MindsporeTimeline *timeline = source;
    name_cause(timeline->capture, marker_of(timeline, row), out);
}

static void write_range_arrow(const void *source, size_t row, Buffer *out)
{
    const MindsporeTimeline *timeline = source;
    const Framework *capture = timeline->capture;
    const UserRange *range = &capture->cann.user_ranges.at[row];
    uint32_t op = marker_of(timeline, row);
    if (op != NONE)
        write_arrow(out, "mindspore_to_mstx", "MsTx", &capture->ops.at[op],
                    host_lane(&capture->cann, LAYER_USER, range->thread), range->start_ns);
}

static bool marks_range(Str name)
{
    return str_find(name, "Mstx") != NULL;
}

static bool is_in_model(Str name)
{
    return str_starts_with(name, "Default") || str_starts_with(name, "Gradients") ||
           str_starts_with(name, "recompute_Default");
}

static size_t depth_of(Str path)
{
    size_t depth = 0;
    for (size_t i = 0; i < path.len; i++)
        depth += path.at[i] == '/';
    return depth;
}

/* A kernel's place in the model is in its own name, or after the last "::" in that of its launch. */
static Scopes list_places(const Framework *capture, Arena *arena)
{
    Scopes places = {0};
    FOR_EACH (op, &capture->ops)
        if (op->kind == HOST_CPU_KERNEL && is_in_model(framework_text(capture, op->name)))
            *VEC_ADD(arena, &places) = (Scope){{op->start_ns, op->end_ns}, .name = framework_text(capture, op->name)};

    for (size_t work = 0; work < capture->cann.tasks.count; work++) {
        uint32_t op = capture->causes[work].op;
        Str own = msprof_text(&capture->cann, msprof_work_name(&capture->cann, work));
        Str launch = framework_text(capture, op == NONE ? STR_EMPTY : capture->ops.at[op].name);
        for (const char *colons; (colons = str_find(launch, "::"));)
            launch = str_skip(launch, (size_t)(colons + 2 - launch.at));

        if (!capture->cann.tasks.at[work].has_subtasks && (is_in_model(own) || is_in_model(launch)))
            *VEC_ADD(arena, &places) = (Scope){msprof_work_time(&capture->cann, work),
                                               .name = depth_of(launch) > depth_of(own) ? launch : own};
    }
    VEC_SORT_BY(&places, time_ns.start);
    return places;
}

/* Kernels in a row extend the scopes that they share. One that starts inside the open outermost scope is left out. */
static void merge_scopes(MindsporeTimeline *timeline)
{
    Arena *arena = timeline->trace->arena;
    Scopes places = list_places(timeline->capture, arena), *scopes = &timeline->scopes;
    size_t open[MOST_SCOPE_DEPTH], open_count = 0;

    FOR_EACH (place, &places) {
        if (open_count && place->time_ns.start < scopes->at[open[0]].time_ns.end)
            continue;

        Str rest = place->name;
        bool shared = true;
        for (uint32_t depth = 0, count = (uint32_t)MIN(depth_of(rest), (size_t)MOST_SCOPE_DEPTH); depth < count;
             depth++) {
            Str part = str_split(&rest, '/');
            shared = shared && depth < open_count && str_equal(scopes->at[open[depth]].name, part);
            if (shared) {
                scopes->at[open[depth]].time_ns.end = place->time_ns.end;
                continue;
            }

            open[depth] = scopes->count;
            open_count = MAX(open_count, depth + 1);
            *VEC_ADD(arena, scopes) = (Scope){place->time_ns, part, depth};
            name_lane(timeline, (TraceLane){PROCESS_SCOPES, depth});
        }
    }
}

static void write_scope(const void *source, size_t row, Buffer *out)
{
    const Scope *scope = (const Scope *)source + row;
    begin_slice(out, (TraceLane){PROCESS_SCOPES, scope->depth}, scope->name, scope->time_ns, "");
    trace_args(out);
    trace_end_args(out);
}

void mindspore_timeline(const FrameworkView *view, Trace *trace)
{
    const Framework *capture = view->capture;
    MindsporeTimeline *timeline = ARENA_NEW(trace->arena, MindsporeTimeline);
    *timeline = (MindsporeTimeline){.capture = capture, .trace = trace};

    FOR_EACH (op, &capture->ops)
        if (op->kind != HOST_FLOW_START)
            name_lane(timeline, lane_of(op));
    pair_flows(timeline);
    timeline->markers = span_index_of_ops(capture, trace->arena, marks_range);
    merge_scopes(timeline);

    trace_add_section(trace, write_event, capture, capture->ops.count);
    msprof_timeline(&view->cann, TRACKS_ALL,
                    &(WorkAnnotator){write_launch, timeline, write_launcher, write_range_marker}, trace);
    trace_add_section(trace, write_flow, timeline, timeline->flows.count);
    trace_add_section(trace, write_range_arrow, timeline, capture->cann.user_ranges.count);
    trace_add_section(trace, write_scope, timeline->scopes.at, timeline->scopes.count);
}
