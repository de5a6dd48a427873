/* Steps: which of the device's time belongs to each, and how that time was spent. */
#include "base/sort.h"
#include "base/text.h"
#include "import/framework/reading.h"

bool framework_is_step(Str name)
{
    return str_find(name, "ProfilerStep#") != NULL;
}

/* Gives each operator's step. For PyTorch only an outermost operator can be one. */
static const uint32_t *list_steps(Framework *capture, Arena *scratch)
{
    uint32_t *step_of = ARENA_ARRAY(scratch, uint32_t, capture->ops.count);
    FOR_EACH (op, &capture->ops) {
        uint32_t row = (uint32_t)(op - capture->ops.at);
        Str name = framework_text(capture, op->name);
        step_of[row] = op->parent == NONE ? NONE : step_of[op->parent];
        if ((op->parent != NONE && !framework_is_mindspore(capture)) || !framework_is_step(name))
            continue;

        step_of[row] = (uint32_t)capture->steps.count;
        StrId label = intern(&capture->strings, str_skip(name, str_before_last(name, '#').len + 1));
        Interval host_ns = {op->start_ns, op->end_ns};
        *VEC_ADD(&capture->arena, &capture->steps) =
            (FrameworkStep){label, row, host_ns, framework_is_mindspore(capture) ? host_ns : INTERVAL_NONE};
    }
    return step_of;
}

/* The first and the last thing that a step launched, and when their work ran. */
typedef struct {
    bool any;
    uint64_t first, last;
    Interval time_ns;
} Launched;

static void note_launch(Launched *launched, uint64_t order, Interval time_ns)
{
    if (!launched->any)
        *launched = (Launched){true, order, order, time_ns};

    if (order <= launched->first)
        launched->time_ns.start = order < launched->first ? time_ns.start : MIN(launched->time_ns.start, time_ns.start);
    if (order >= launched->last)
        launched->time_ns.end = order > launched->last ? time_ns.end : MAX(launched->time_ns.end, time_ns.end);
    launched->first = MIN(launched->first, order);
    launched->last = MAX(launched->last, order);
}

/* A step runs from the start of its first launch's work until that of its last has ended, and so has the host. */
static void find_ranges(Framework *capture, const uint32_t *step_of, Arena *scratch)
{
    Launched *launched = ARENA_ARRAY(scratch, Launched, capture->steps.count);
    bool any = false;
    for (size_t work = 0; work < msprof_work_count(&capture->cann); work++) {
        const WorkCause *cause = &capture->causes[work];
        if (cause->op == NONE || step_of[cause->op] == NONE)
            continue;

        uint64_t order =
            cause->enqueue == NONE ? (uint64_t)cause->launch_ns : capture->enqueues.at[cause->enqueue].correlation;
        note_launch(&launched[step_of[cause->op]], order, msprof_work_time(&capture->cann, work));
        any = true;
    }

    FOR_EACH (enqueue, &capture->enqueues) {
        uint32_t step = any && enqueue->cause != NONE ? step_of[enqueue->cause] : NONE;
        if (step != NONE)
            capture->steps.at[step].range_ns = capture->steps.at[step].host_ns;
    }

    FOR_EACH (step, &capture->steps) {
        const Launched *own = &launched[step - capture->steps.at];
        if (own->any)
            step->range_ns = (Interval){own->time_ns.start, MAX(own->time_ns.end, step->host_ns.end)};
    }
}

/* For PyTorch, what starts just as a step ends is not part of it. */
static void index_steps(Framework *capture)
{
    FOR_EACH (step, &capture->steps)
        if (step->range_ns.start <= step->range_ns.end)
            span_index_add(&capture->step_index, &capture->arena, 0,
                           (Interval){step->range_ns.start, step->range_ns.end - !framework_is_mindspore(capture)},
                           (uint32_t)(step - capture->steps.at));
}

uint32_t framework_step_at(const Framework *capture, int64_t time_ns)
{
    return span_index_find(&capture->step_index, 0, time_ns);
}

uint32_t framework_step_of_work(const Framework *capture, size_t work)
{
    uint32_t op = framework_is_mindspore(capture) ? capture->causes[work].op : NONE;
    uint32_t step = op == NONE ? NONE : framework_step_at(capture, capture->ops.at[op].start_ns);
    return step != NONE ? step : framework_step_at(capture, msprof_work_time(&capture->cann, work).start);
}

static StepTime *step_time_for(Framework *capture, Map *rows, uint16_t device, uint32_t step)
{
    uint32_t row = map_number(rows, &capture->arena, key_of_pair(device, step));
    if (row == capture->step_times.count)
        *VEC_ADD(&capture->arena, &capture->step_times) =
            (StepTime){device, step, .cover_ns = INTERVAL_NONE, .window_ns = INTERVAL_NONE, .first_work_ns = INT64_MAX};
    return &capture->step_times.at[row];
}

/* NULL for an event between steps. */
static StepTime *count_event(Framework *capture, Map *rows, uint16_t device, Interval time_ns)
{
    uint32_t step = framework_step_at(capture, time_ns.start);
    if (step == NONE && capture->step_index.count)
        return NULL;

    StepTime *total = step_time_for(capture, rows, device, step);
    total->cover_ns = interval_cover(total->cover_ns, time_ns);
    return total;
}

static void add_up_events(Framework *capture, Map *rows)
{
    FOR_EACH (span, &capture->overlap) {
        StepTime *total = count_event(capture, rows, span->device, span->time_ns);
        if (!total)
            continue;

        total->parts_ns[span->part] += span->time_ns.end - span->time_ns.start;
        if (span->part != TIME_COMMUNICATION)
            total->window_ns = interval_cover(total->window_ns, span->time_ns);
        if (span->part == TIME_COMPUTE || span->part == TIME_COMMUNICATION)
            total->first_work_ns = MIN(total->first_work_ns, span->time_ns.start);
    }

    FOR_EACH (run, &capture->cann.collectives) {
        bool receives = str_starts_with(msprof_text(&capture->cann, run->name), "hcom_receive");
        StepTime *total =
            receives ? count_event(capture, rows, run->device, (Interval){run->start_ns, run->end_ns}) : NULL;
        if (total)
            total->bubble_ns = MIN(total->bubble_ns + (run->end_ns - run->start_ns), LATEST_UNIX_NS);
    }
}

/* MindSpore lists every step, and splits free time at their bounds. */
static void clip_free_time(Framework *capture, Map *rows, Arena *scratch)
{
    FOR_EACH (device, &capture->cann.devices) {
        Intervals idle = {0};
        FOR_EACH (span, &capture->overlap)
            if (span->device == device->number && span->part == TIME_IDLE)
                *VEC_ADD(scratch, &idle) = span->time_ns;

        for (uint32_t step = 0; step < capture->steps.count; step++)
            step_time_for(capture, rows, (uint16_t)device->number, step)->parts_ns[TIME_IDLE] =
                intervals_length_within(&idle, capture->steps.at[step].host_ns);
    }
}

static void time_steps(Framework *capture, Arena *scratch)
{
    Map rows = {0};
    add_up_events(capture, &rows);
    if (framework_is_mindspore(capture))
        clip_free_time(capture, &rows, scratch);

    VEC_SORT_BY(&capture->step_times, step);
    VEC_SORT_BY(&capture->step_times, device);

    const HostOp *first_op = capture->ops.at;
    while (first_op && first_op->kind != HOST_OPERATOR && first_op->kind != HOST_PYTHON)
        first_op = first_op == VEC_LAST(&capture->ops) ? NULL : first_op + 1;

    FOR_EACH (total, &capture->step_times) {
        const HostOp *start = total->step == NONE ? first_op : &capture->ops.at[capture->steps.at[total->step].op];
        total->preparing_ns = start && total->first_work_ns != INT64_MAX ? total->first_work_ns - start->start_ns : 0;
    }
}

static int64_t step_number(const Framework *capture, uint32_t step)
{
    int64_t number = step;
    str_to_i64(framework_text(capture, capture->steps.at[step].label), &number);
    return number;
}

/* MindSpore times steps on the host, which runs ahead, so a window comes from the kernels that the step launched. */
static void list_windows(Framework *capture)
{
    const Msprof *cann = &capture->cann;
    Map rows = {0};
    if (!framework_is_mindspore(capture)) {
        FOR_EACH (total, &capture->step_times)
            if (total->step != NONE && total->window_ns.start <= total->window_ns.end)
                *VEC_ADD(&capture->arena, &capture->step_windows) =
                    (StepWindow){total->device, step_number(capture, total->step), .time_ns = total->window_ns};
        return;
    }

    for (size_t work = 0; framework_labels_steps(capture) && work < msprof_work_count(cann); work++) {
        const Launch *launch = work < cann->tasks.count ? task_launch(cann, &cann->tasks.at[work]) : NULL;
        uint32_t step = launch && launch->op == NONE ? NONE : framework_step_of_work(capture, work);
        if (step == NONE)
            continue;

        uint16_t device = launch ? launch->device : cann->collectives.at[work - cann->tasks.count].device;
        StepWindow *window = step_window_for(capture, &rows, device, step_number(capture, step));
        window->time_ns = interval_cover(window->time_ns, msprof_work_time(cann, work));
    }
    step_windows_fit(capture);
}

void steps_derive(Framework *capture)
{
    Arena scratch = {0};
    const uint32_t *step_of = list_steps(capture, &scratch);
    if (!framework_is_mindspore(capture))
        find_ranges(capture, step_of, &scratch);

    index_steps(capture);
    time_steps(capture, &scratch);
    list_windows(capture);
    arena_free(&scratch);
}
