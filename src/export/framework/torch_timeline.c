/* PyTorch's trace_view.json: its own tracks, msprof's, and arrows from operators to what they launched. */
#include "export/framework/results.h"

typedef struct {
    uint32_t forward, backward; /* Rows of `ops`, or NONE. */
} Pair;

typedef struct {
    const Framework *capture;
    const Str *quoted; /* Each of the capture's strings as JSON. Most repeat, and lists need escaping. */
    VEC(Pair) pairs;
    TraceLane collector;
} TorchTimeline;

static TraceLane lane_of(const Framework *capture, uint32_t thread)
{
    return (TraceLane){capture->pid, thread};
}

ALWAYS_INLINE void begin_slice(Buffer *out, TraceLane lane, Str name, Interval time_ns, const char *category)
{
    trace_slice(out, lane, name, time_ns.start, time_ns.end - time_ns.start);
    json_string(json_key(out, "cat"), str_of(category));
    trace_args(out);
}

static void write_operator(const void *source, size_t row, Buffer *out)
{
    static const char *const keys[OP_DETAILS] = {"Input Dims", "Input type", "Call stack", "Module Hierarchy", "flops"};
    const TorchTimeline *timeline = source;
    const Framework *capture = timeline->capture;
    const HostOp *op = &capture->ops.at[row];

    begin_slice(out, lane_of(capture, op->thread), framework_text(capture, op->name),
                (Interval){op->start_ns, op->end_ns}, "cpu_op");
    json_int(json_key(out, "Sequence number"), op->sequence);
    json_int(json_key(out, "Fwd thread id"), op->forward_thread);
    for (OpDetail detail = 0; detail < OP_DETAILS; detail++)
        if (op->has_details >> detail & 1)
            buffer_str(json_key(out, keys[detail]), timeline->quoted[op->details[detail]]);
    trace_end_args(out);
}

ALWAYS_INLINE void write_queue_span(const Framework *capture, const QueueSpan *span, const char *side, FlowPhase phase,
                                    Buffer *out)
{
    TraceLane lane = lane_of(capture, span->thread);
    begin_slice(out, lane, framework_text(capture, span->name), (Interval){span->start_ns, span->end_ns}, side);
    json_uint(json_key(out, "correlation_id"), span->correlation);
    trace_end_args(out);

    json_uint(framework_flow(out, lane, "enqueue_to_dequeue", "async_task_queue", phase, span->start_ns),
              span->correlation);
    trace_end(out);
}

static void write_enqueue(const void *source, size_t row, Buffer *out)
{
    const Framework *capture = source;
    write_queue_span(capture, &capture->enqueues.at[row], "enqueue", FLOW_START, out);
}

static void write_dequeue(const void *source, size_t row, Buffer *out)
{
    const Framework *capture = source;
    write_queue_span(capture, &capture->dequeues.at[row], "dequeue", FLOW_END, out);
}

static void write_pair(const void *source, size_t row, Buffer *out)
{
    const TorchTimeline *timeline = source;
    const Framework *capture = timeline->capture;
    const Pair *pair = &timeline->pairs.at[row];

    for (int is_end = 0; is_end < 2; is_end++) {
        const HostOp *op = &capture->ops.at[is_end ? pair->backward : pair->forward];
        json_int(framework_flow(out, lane_of(capture, op->thread), "fwdbwd", "fwdbwd", is_end ? FLOW_END : FLOW_START,
                                op->start_ns),
                 op->sequence);
        trace_end(out);
    }
}

/* For each sequence number, the last forward and the last backward operator, if they are on different threads. */
static void pair_operators(TorchTimeline *timeline, Arena *arena)
{
    const HostOp *ops = timeline->capture->ops.at;
    Map numbers = {0};
    for (uint32_t row = 0; row < timeline->capture->ops.count; row++) {
        if (ops[row].sequence < 0)
            continue;

        uint32_t number = map_number(&numbers, arena, (uint64_t)ops[row].sequence);
        if (number == timeline->pairs.count)
            *VEC_ADD(arena, &timeline->pairs) = (Pair){NONE, NONE};
        *(ops[row].forward_thread ? &timeline->pairs.at[number].backward : &timeline->pairs.at[number].forward) = row;
    }

    VEC_KEEP_IF(&timeline->pairs, pair,
                pair->forward != NONE && pair->backward != NONE &&
                    ops[pair->forward].thread != ops[pair->backward].thread);
}

static void write_frame(const void *source, size_t row, Buffer *out)
{
    const Framework *capture = source;
    const PythonFrame *frame = &capture->frames.at[row];

    begin_slice(out, lane_of(capture, frame->thread), framework_text(capture, frame->name),
                (Interval){frame->start_ns, frame->end_ns}, "python_function");
    json_int(json_key(out, "Python id"), frame->id);
    json_int(json_key(out, "Python parent id"), frame->parent_id);
    if (frame->module != NONE)
        json_int(json_key(out, "Python module id"), frame->module);
    trace_end_args(out);
}

static void write_collection(const void *source, size_t row, Buffer *out)
{
    const TorchTimeline *timeline = source;
    begin_slice(out, timeline->collector, str_of("GC"), timeline->capture->collections.at[row], "GC");
    trace_end_args(out);
}

static void write_launch(const void *source, size_t work, TraceLane lane, int64_t start_ns, Buffer *out)
{
    const Framework *capture = source;
    if (capture->causes[work].op == NONE)
        return;

    const HostOp *op = &capture->ops.at[capture->causes[work].op];
    json_int(framework_flow(out, lane_of(capture, op->thread), "torch_to_npu", "async_npu", FLOW_START, op->start_ns),
             start_ns);
    trace_end(out);
    json_int(framework_flow(out, lane, "torch_to_npu", "async_npu", FLOW_END, start_ns), start_ns);
    trace_end(out);
}

typedef struct {
    Arena *arena;
    Map rows;
    VEC(struct {
        uint32_t number;
        bool dequeues;
    }) list;
    uint32_t highest;
} Threads;

static void note_thread(Threads *threads, uint32_t number, bool dequeues)
{
    uint32_t row = map_number(&threads->rows, threads->arena, number);
    if (row == threads->list.count)
        VEC_ADD(threads->arena, &threads->list)->number = number;

    threads->list.at[row].dequeues = dequeues;
    threads->highest = MAX(threads->highest, number);
}

/* Threads that only dequeue come last. */
static void name_threads(const Framework *capture, Trace *trace)
{
    Threads threads = {.arena = trace->arena};
    FOR_EACH (frame, &capture->frames)
        note_thread(&threads, frame->thread, false);
    FOR_EACH (op, &capture->ops)
        note_thread(&threads, op->thread, false);
    FOR_EACH (span, &capture->dequeues)
        note_thread(&threads, span->thread, true);
    FOR_EACH (span, &capture->enqueues)
        note_thread(&threads, span->thread, false);

    if (threads.list.count)
        trace_name_process(&trace->metadata, capture->pid, str_of("Python"), str_of("CPU"), 0);
    FOR_EACH (thread, &threads.list)
        trace_name_thread(&trace->metadata, lane_of(capture, thread->number),
                          str_of(arena_printf(trace->arena, "Thread %u", thread->number)),
                          thread->dequeues ? (int64_t)threads.highest + 1 : thread->number);
}

static void name_collector(TorchTimeline *timeline, Trace *trace)
{
    enum { COLLECTOR_LAYER = 1 };
    const Framework *capture = timeline->capture;
    int device = capture->cann.devices.count ? capture->cann.devices.at[0].number : 31;
    timeline->collector = (TraceLane){(int64_t)capture->pid << 10 | COLLECTOR_LAYER << 5 | device, capture->pid};

    trace_name_process(&trace->metadata, timeline->collector.pid, str_of("Python GC"), str_of("CPU"), COLLECTOR_LAYER);
    trace_name_thread(&trace->metadata, timeline->collector, str_of("Python GC"), capture->pid);
}

static const Str *quote_strings(const Framework *capture, Arena *arena)
{
    Str *quoted = ARENA_ARRAY(arena, Str, capture->strings.texts.count);
    Buffer text = {0};
    for (StrId id = 0; id < capture->strings.texts.count; id++) {
        text.len = 0;
        json_string(&text, framework_text(capture, id));
        quoted[id] = arena_str(arena, buffer_view(&text));
    }
    buffer_free(&text);
    return quoted;
}

void torch_timeline(const FrameworkView *view, Trace *trace)
{
    const Framework *capture = view->capture;
    TorchTimeline *timeline = ARENA_NEW(trace->arena, TorchTimeline);
    *timeline = (TorchTimeline){capture, .quoted = quote_strings(capture, trace->arena)};
    pair_operators(timeline, trace->arena);
    name_threads(capture, trace);
    if (capture->collections.count)
        name_collector(timeline, trace);

    trace_add_section(trace, write_operator, timeline, capture->ops.count);
    trace_add_section(trace, write_dequeue, capture, capture->dequeues.count);
    trace_add_section(trace, write_enqueue, capture, capture->enqueues.count);
    trace_add_section(trace, write_pair, timeline, timeline->pairs.count);
    trace_add_section(trace, write_frame, capture, capture->frames.count);
    trace_add_section(trace, write_collection, timeline, capture->collections.count);

    unsigned hidden = capture->settings.level == PROFILER_LEVEL_0 ? TRACKS_CALLS : 0;
    msprof_timeline(&view->cann, TRACKS_ALL & ~hidden, &(WorkAnnotator){.write = write_launch, .source = capture},
                    trace);
}
