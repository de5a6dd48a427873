/* Iterations, from the marks that a graph or a framework makes the device log. */
#include "base/sort.h"
#include "import/msprof/device.h"

enum {
    TAG_MODEL_START = 0,
    TAG_MODEL_END = 1,
    TAG_FORWARD_START = 2,
    TAG_BACKWARD_END = 3,
    TAG_ITERATION_END = 4,
    TAG_FIRST_REDUCE = 10000, /* In these ranges an even tag starts a span, and an odd one ends it. */
    TAG_FIRST_FETCH = 20000,
    TAG_STEP_START = 60000,
    TAG_STEP_END = 60001,
};

/* An iteration being put together. Several can be open at once, because the next forward pass may begin before
 * this one's gradients are applied. */
typedef struct {
    uint64_t ticks[TAG_ITERATION_END + 1]; /* By tag; 0 until it is seen. */
    uint16_t last_tag;
    uint32_t model, number; /* The number is 0 for a pass that is no whole iteration. */
    uint64_t start, end;
    uint32_t first_reduce, reduce_count;
    bool from_framework;
} Pass;

typedef struct {
    uint64_t start, end;
    uint32_t pass;
    uint16_t stream;
} RawSpan;

typedef VEC(RawSpan) RawSpans;

typedef struct {
    Arena *arena;
    VEC(Pass) passes;
    size_t first_open;
    RawSpans reduces, fetches;
    Map open_spans; /* From a pass, a stream and a kind to its latest span, plus one. */
} Steps;

/* The oldest open pass that has yet to reach `tag`, or NULL. Passes move on in order, so it is among the last. */
static Pass *pass_before(Steps *steps, uint16_t tag)
{
    enum { MOST_IN_FLIGHT = 64 };
    Pass *found = NULL;
    size_t first = MAX(steps->first_open, steps->passes.count - MIN(steps->passes.count, (size_t)MOST_IN_FLIGHT));
    for (size_t i = steps->passes.count; i-- > first;)
        found = steps->passes.at[i].last_tag < tag ? &steps->passes.at[i] : found;
    return found;
}

static void add_phase(Steps *steps, const StepMark *mark)
{
    Pass *pass = mark->tag == TAG_MODEL_START ? NULL : pass_before(steps, mark->tag);
    if (!pass) {
        pass = VEC_ADD(steps->arena, &steps->passes);
        *pass = (Pass){.model = mark->model};
    }
    pass->ticks[mark->tag] = mark->ticks;
    pass->last_tag = mark->tag;
}

/* Closes the passes of the oldest execution that is open. */
static void end_execution(Steps *steps, const StepMark *mark)
{
    if (steps->first_open == steps->passes.count)
        return;

    Pass *passes = steps->passes.at;
    passes[steps->first_open++].ticks[TAG_MODEL_END] = mark->ticks;
    while (steps->first_open < steps->passes.count && !passes[steps->first_open].ticks[TAG_MODEL_START])
        steps->first_open++;
}

static void add_span_edge(Steps *steps, const StepMark *mark)
{
    bool is_fetch = mark->tag >= TAG_FIRST_FETCH;
    const Pass *pass = !is_fetch                                 ? pass_before(steps, TAG_ITERATION_END)
                       : steps->first_open < steps->passes.count ? VEC_LAST(&steps->passes)
                                                                 : NULL;
    if (!pass)
        return;

    RawSpans *spans = is_fetch ? &steps->fetches : &steps->reduces;
    uint32_t number = (uint32_t)(pass - steps->passes.at);
    uint32_t *latest =
        map_at(&steps->open_spans, steps->arena, key_of_pair(number, (uint32_t)is_fetch << 16 | mark->stream));

    if (mark->tag % 2 == 0) {
        *VEC_ADD(steps->arena, spans) = (RawSpan){mark->ticks, 0, number, mark->stream};
        *latest = (uint32_t)spans->count;
    } else if (*latest) {
        spans->at[*latest - 1].end = mark->ticks;
    }
}

static void gather_graph_marks(Steps *steps, DeviceLog *log)
{
    VEC_SORT_BY(&log->marks, ticks);
    VEC_SORT_BY(&log->marks, model);

    FOR_EACH (mark, &log->marks) {
        if (mark != log->marks.at && mark->model != mark[-1].model)
            steps->first_open = steps->passes.count;

        if (mark->tag == TAG_MODEL_END)
            end_execution(steps, mark);
        else if (mark->tag <= TAG_ITERATION_END)
            add_phase(steps, mark);
        else if (mark->tag >= TAG_FIRST_REDUCE && mark->tag < TAG_STEP_START)
            add_span_edge(steps, mark);
    }
}

/* An iteration runs from its model's start, or from the end of the one before, to its own end or its model's. */
static void number_passes(Steps *steps)
{
    uint64_t previous_end = 0;
    uint32_t count = 0;

    FOR_EACH (pass, &steps->passes) {
        if (pass != steps->passes.at && pass->model != pass[-1].model)
            previous_end = count = 0;

        pass->start = pass->ticks[TAG_MODEL_START] ? pass->ticks[TAG_MODEL_START] : previous_end;
        pass->end = pass->ticks[TAG_ITERATION_END] ? pass->ticks[TAG_ITERATION_END] : pass->ticks[TAG_MODEL_END];
        if (pass->start && pass->end > pass->start) {
            pass->number = ++count;
            previous_end = pass->end;
        }
    }
}

/* A framework brackets each step with two marks that share an index. */
static void gather_framework_steps(Steps *steps, DeviceLog *log)
{
    Map starts = {0};
    FOR_EACH (mark, &log->marks) {
        if (mark->tag == TAG_STEP_START)
            *map_at(&starts, steps->arena, mark->index) = (uint32_t)(mark - log->marks.at) + 1;

        uint32_t start = mark->tag == TAG_STEP_END ? map_get(&starts, mark->index) : 0;
        if (start && log->marks.at[start - 1].ticks <= mark->ticks)
            *VEC_ADD(steps->arena, &steps->passes) = (Pass){.model = mark->model,
                                                            .number = (uint32_t)mark->index,
                                                            .start = log->marks.at[start - 1].ticks,
                                                            .end = mark->ticks,
                                                            .from_framework = true};
    }
}

static void publish_spans(Msprof *capture, const DeviceLog *log, Steps *steps, RawSpans *spans, StepSpans *published)
{
    const AscendDevice *device = log->device;
    VEC_SORT_BY(spans, stream);
    VEC_SORT_BY(spans, pass);

    FOR_EACH (span, spans) {
        Pass *pass = &steps->passes.at[span->pass];
        StepSpan step = {clock_unix_ns(&device->clock, span->start), clock_unix_ns(&device->clock, span->end),
                         pass->model, pass->number, (uint16_t)device->number};
        if (!pass->number || span->end < span->start || step.start_ns < device->start_ns)
            continue;

        if (published == &capture->reduces && !pass->reduce_count++)
            pass->first_reduce = (uint32_t)published->count;
        *VEC_ADD(&capture->arena, published) = step;
    }
}

/* From the closest earlier iteration's end to this one's forward start. `passes` are sorted by end. */
static uint64_t data_wait_ticks(const Pass *passes, const Pass *pass)
{
    uint64_t forward = pass->ticks[TAG_FORWARD_START];
    size_t earlier;
    PARTITION_POINT(earlier, (size_t)(pass - passes), i, passes[i].end < forward);
    return earlier ? forward - passes[earlier - 1].end : 0;
}

static Iteration describe_iteration(const AscendDevice *device, const Pass *passes, const Pass *pass)
{
    const Clock *clock = &device->clock;
    uint64_t forward = pass->ticks[TAG_FORWARD_START], backward = forward ? pass->ticks[TAG_BACKWARD_END] : 0;
    int64_t end_ns = clock_unix_ns(clock, pass->end);

    return (Iteration){
        .start_ns = end_ns - clock_duration_ns(clock, pass->end - pass->start),
        .end_ns = end_ns,
        .forward_ns = forward ? clock_unix_ns(clock, forward) : 0,
        .backward_ns = backward ? clock_unix_ns(clock, backward) : 0,
        .forward_to_backward_ns = backward ? clock_duration_ns(clock, backward - forward) : 0,
        .refresh_ns = backward && backward < pass->end ? clock_duration_ns(clock, pass->end - backward) : 0,
        .data_wait_ns = clock_duration_ns(clock, data_wait_ticks(passes, pass)),
        .model = pass->model,
        .number = pass->number,
        .first_reduce = pass->first_reduce,
        .reduce_count = pass->reduce_count,
        .device = (uint16_t)device->number,
        .from_framework = pass->from_framework,
    };
}

void steps_build(Msprof *capture, DeviceLog *log)
{
    Steps steps = {.arena = &log->arena};
    gather_graph_marks(&steps, log);
    number_passes(&steps);
    publish_spans(capture, log, &steps, &steps.reduces, &capture->reduces);
    publish_spans(capture, log, &steps, &steps.fetches, &capture->fetches);

    VEC_KEEP_IF(&steps.passes, pass, pass->number);
    gather_framework_steps(&steps, log);
    VEC_SORT_BY(&steps.passes, end);

    FOR_EACH (pass, &steps.passes) {
        Iteration iteration = describe_iteration(log->device, steps.passes.at, pass);
        if (iteration.start_ns >= log->device->start_ns)
            *VEC_ADD(&capture->arena, &capture->iterations) = iteration;
    }
}
