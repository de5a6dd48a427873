/* What fills each step of a GPU, or of a host that has no device. */

#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/host_stats.h"

typedef struct {
    Span span;
    Activity activity;
} Busy;

/* Events of one line and one group that follow each other. */
typedef struct {
    int32_t group;
    size_t first, count;
} Stretch;

typedef struct {
    Span span;
    int32_t group;
    bool names_step;
    Str name; /* Where the file has it. */
} Mark;

typedef struct {
    const XPlane *plane;
    const XLine *line;
    const uint8_t *activities; /* Of each site. */
    Arena arena;
    VEC(Busy) busy;
    VEC(Stretch) stretches;
    VEC(Mark) marks;
} LineWork;

typedef struct {
    const Busy *at;
    size_t count;
} BusyRun;

typedef struct {
    int32_t group;
    Span window;
    StrId name;
    const LineWork *named_by; /* The last mark on the first line that has any. */
    VEC(BusyRun) runs;
    uint64_t activity_ps[ACTIVITY_KINDS], unclipped_ps[ACTIVITY_KINDS];
    unsigned seen; /* A bit for each activity that was ever the foremost. */
} StepWork;

typedef struct {
    Host *host;
    VEC(LineWork) lines;
    Map numbers, producers;
    VEC(StepWork) steps;
} Work;

/* For sites, beside the activities. */
enum { IS_MARKER = ACTIVITY_KINDS, IS_CALL, NAMES_STEP = 0x40, IS_STAGE = 0x80, ACTIVITY_BITS = 0x1F };

Activity activity_of_kernel(Str name, Str shapes)
{
    FrameworkOpKind kind = framework_op_of(name).kind;
    if (kind == FRAMEWORK_OP_COPY_TO_DEVICE)
        return ACTIVITY_HOST_TO_DEVICE;
    if (kind == FRAMEWORK_OP_COPY_TO_HOST || kind == FRAMEWORK_OP_COPY_ON_DEVICE)
        return kind == FRAMEWORK_OP_COPY_TO_HOST ? ACTIVITY_DEVICE_TO_HOST : ACTIVITY_DEVICE_TO_DEVICE;
    if (str_starts_any_case(name, "nccl"))
        return ACTIVITY_COLLECTIVES;

    bool is_half = shapes.len ? str_find(shapes, "half") != NULL : str_find(name, "half") || str_find(name, "fp16");
    return is_half ? ACTIVITY_COMPUTE_16 : ACTIVITY_COMPUTE_32;
}

static unsigned activity_on_host(Str name)
{
    if (!str_find(name, "/") &&
        (str_starts_with(name, "train") || str_starts_with(name, "test") || str_starts_with(name, "TraceContext")))
        return IS_MARKER;
    if (str_starts_with(name, "EagerExecute") || str_starts_with(name, "EagerLocalExecute") ||
        str_starts_with(name, "EagerKernelExecute") || str_starts_with(name, "FunctionRun"))
        return IS_CALL;

    FrameworkOp op = framework_op_of(name);
    if (op.kind == FRAMEWORK_OP_COPY_TO_DEVICE ||
        (op.kind == FRAMEWORK_OP_TENSORFLOW && str_starts_with(op.type, "InfeedEnqueue")))
        return ACTIVITY_HOST_TO_DEVICE;
    if (op.kind == FRAMEWORK_OP_COPY_ON_HOST)
        return ACTIVITY_HOST_TO_HOST;
    return str_starts_any_case(name, "IteratorGetNext") ? ACTIVITY_WAIT_INPUT : ACTIVITY_HOST_COMPUTE;
}

static void plan_plane(Work *work, const XPlane *plane)
{
    Arena *arena = &work->host->scratch;
    uint8_t *activities = ARENA_ARRAY(arena, uint8_t, plane->sites.count);
    for (size_t i = 0; i < plane->sites.count; i++) {
        XStats stats;
        xsite_stats(&stats, plane, &plane->sites.at[i]);
        Str name = plane->kinds.at[plane->sites.at[i].kind].name;
        activities[i] =
            (uint8_t)(plane->role == PLANE_GPU
                          ? activity_of_kernel(name, stat_text(&stats, STAT_SHAPE))
                          : activity_on_host(name) | (stat_text(&stats, STAT_STEP_NAME).len ? NAMES_STEP : 0) |
                                (stat_text(&stats, STAT_STAGE_NAME).len ? IS_STAGE : 0));
    }

    FOR_EACH (line, &plane->lines)
        if (plane->role != PLANE_GPU || !xline_is_derived(line))
            *VEC_ADD(arena, &work->lines) = (LineWork){plane, line, .activities = activities};
}

/* ---- Each line's spans ---- */

static void add_busy(LineWork *line, const XEvent *event, Activity activity)
{
    if (!line->stretches.count || VEC_LAST(&line->stretches)->group != event->group)
        *VEC_ADD(&line->arena, &line->stretches) = (Stretch){event->group, line->busy.count, 0};

    VEC_LAST(&line->stretches)->count++;
    *VEC_ADD(&line->arena, &line->busy) = (Busy){{event->start_ps, event->end_ps}, activity};
}

static void read_stream(void *context, size_t index)
{
    const Work *work = context;
    LineWork *line = &work->lines.at[index];
    VEC_RESERVE(&line->arena, &line->busy, line->line->count);

    const unsigned wanted = EVENT_HAS_GROUP | EVENT_IS_CORRELATED;
    FOR_EACH_EVENT (event, work->host->space, line->line)
        if ((event->flags & wanted) == wanted && event->group >= 0)
            add_busy(line, event, line->activities[event->site]);
}

static uint64_t key_of_link(uint64_t type, uint64_t id)
{
    return id * KEY_SPREAD + type;
}

typedef VEC(const XEvent *) OpenStages;

/* The host waits for the outermost stage of an input pipeline, unless another thread asked for that. */
static bool is_outermost_stage(const Work *work, LineWork *line, OpenStages *open, const XEvent *event)
{
    while (open->count && !xevent_includes(*VEC_LAST(open), event))
        open->count--;

    XStats stats;
    bool is_stage = line->activities[event->site] & IS_STAGE, is_asked_for = false;
    if (event->flags & EVENT_CONSUMES) {
        xevent_stats(&stats, line->plane, event);
        is_asked_for = map_get(&work->producers, key_of_link(stat_integer(&stats, STAT_CONSUMER_TYPE),
                                                             stat_integer(&stats, STAT_CONSUMER)));
    }

    if (is_stage || is_asked_for)
        *VEC_ADD(&line->arena, open) = event;
    return is_stage && !is_asked_for && open->count == 1;
}

/* What lies well inside the span before it, and does the same, changes nothing. Dropping it spares the sort. */
static bool adds_nothing(const LineWork *line, const XEvent *event, Activity activity)
{
    const Busy *last = line->busy.count ? VEC_LAST(&line->busy) : NULL;
    return last && activity == ACTIVITY_HOST_COMPUTE && last->activity == activity &&
           VEC_LAST(&line->stretches)->group == event->group && last->span.start_ps <= event->start_ps &&
           event->end_ps < last->span.end_ps;
}

static void read_thread(void *context, size_t index)
{
    const Work *work = context;
    LineWork *line = &work->lines.at[index];
    OpenStages open = {0};

    FOR_EACH_EVENT (event, work->host->space, line->line) {
        bool waits = line->plane->has_stat[STAT_STAGE_NAME] && is_outermost_stage(work, line, &open, event);
        if (!(event->flags & EVENT_HAS_GROUP) || event->group < 0)
            continue;

        unsigned activity = line->activities[event->site] & ACTIVITY_BITS;
        bool names_step = line->activities[event->site] & NAMES_STEP || event->flags & EVENT_NAMES_STEP;
        if (activity == IS_MARKER || names_step) {
            XStats stats;
            xsite_stats(&stats, line->plane, &line->plane->sites.at[event->site]);
            *VEC_ADD(&line->arena, &line->marks) =
                (Mark){{event->start_ps, event->end_ps},
                       event->group,
                       names_step,
                       event->flags & EVENT_NAMES_STEP ? str_of("") : stat_text(&stats, STAT_STEP_NAME)};
            continue;
        }

        activity = waits && activity == ACTIVITY_HOST_COMPUTE ? ACTIVITY_WAIT_INPUT : activity;
        if (activity != IS_CALL && !adds_nothing(line, event, activity))
            add_busy(line, event, activity);
    }
}

static void read_threads(Work *work)
{
    const XSpace *space = work->host->space;
    plan_plane(work, space->host);
    for (size_t i = 0; space->host->has_stat[STAT_STAGE_NAME] && i < space->links.count; i++)
        if (!space->links.at[i].is_consumer)
            *map_at(&work->producers, &work->host->scratch,
                    key_of_link(space->links.at[i].type, space->links.at[i].id)) = 1;
    parallel_for(work->lines.count, read_thread, work);
}

static void free_lines(Work *work)
{
    FOR_EACH (line, &work->lines)
        arena_free(&line->arena);
}

/* ---- Steps ---- */

static StepWork *step_of(Work *work, int32_t group)
{
    uint32_t number = map_number(&work->numbers, &work->host->scratch, (uint32_t)group);
    if (number == work->steps.count)
        *VEC_ADD(&work->host->scratch, &work->steps) = (StepWork){.group = group};
    return &work->steps.at[number];
}

static void add_stretch(Work *work, const LineWork *line, const Stretch *stretch)
{
    StepWork *step = step_of(work, stretch->group);
    *VEC_ADD(&work->host->scratch, &step->runs) = (BusyRun){line->busy.at + stretch->first, stretch->count};
}

static void widen_window(StepWork *step, Span span)
{
    if (span_length(span) > span_length(step->window))
        step->window = span;
}

/* An edge's key is its time from `origin_ps`, then whether it is a start, then its activity with the foremost first. */
enum { EDGE_TIME_SHIFT = 5, EDGE_IS_START = 16, EDGE_RANKS = 15 };

typedef VEC(SortEntry) Edges;

static Edges list_edges(Arena *arena, const StepWork *step, int64_t origin_ps)
{
    Edges edges = {0};
    size_t count = 0;
    FOR_EACH (run, &step->runs)
        count += 2 * run->count;
    VEC_RESERVE(arena, &edges, count);

    FOR_EACH (run, &step->runs) {
        for (const Busy *busy = run->at; busy < run->at + run->count; busy++) {
            uint64_t rank = EDGE_RANKS - busy->activity;
            edges.at[edges.count++].key =
                time_between(origin_ps, busy->span.start_ps) << EDGE_TIME_SHIFT | EDGE_IS_START | rank;
            edges.at[edges.count++].key = time_between(origin_ps, busy->span.end_ps) << EDGE_TIME_SHIFT | rank;
        }
    }
    sort_entries(edges.at, edges.count);
    return edges;
}

/* Each moment goes to the foremost activity. As in XProf, an instant holds its place until the next end of its kind. */
static void divide_step(StepWork *step, Arena *scratch)
{
    int64_t origin_ps = time_add(step->window.start_ps, -(INT64_C(1) << 57)), open[ACTIVITY_KINDS] = {0};
    uint64_t from = time_between(origin_ps, step->window.start_ps), to = time_between(origin_ps, step->window.end_ps);
    Edges edges = list_edges(scratch, step, origin_ps);
    Activity foremost = ACTIVITY_UNKNOWN;

    for (size_t i = 0; i + 1 < edges.count; i++) {
        uint64_t key = edges.at[i].key, start = key >> EDGE_TIME_SHIFT, end = edges.at[i + 1].key >> EDGE_TIME_SHIFT;
        Activity activity = EDGE_RANKS - (key & EDGE_RANKS);
        open[activity] += key & EDGE_IS_START ? 1 : -1;
        if (key & EDGE_IS_START)
            foremost = MAX(foremost, activity);
        else if (activity == foremost && !open[activity])
            while (foremost && open[foremost] <= 0)
                foremost--;

        step->seen |= 1U << foremost;
        step->unclipped_ps[foremost] += end - start;
        step->activity_ps[foremost] += MIN(end, to) > MAX(start, from) ? MIN(end, to) - MAX(start, from) : 0;
    }
}

enum { STEPS_PER_TASK = 8, MOST_STEPS_ALL_KEPT = 5 };

static void divide_steps(void *context, size_t task)
{
    const Work *work = context;
    Arena scratch = {0};
    for (size_t i = task * STEPS_PER_TASK; i < MIN(work->steps.count, (task + 1) * STEPS_PER_TASK); i++) {
        divide_step(&work->steps.at[i], &scratch);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
}

/* Of many steps, the capture may have cut into the first and the last. */
static void drop_outer_steps(OpStats *stats, size_t first)
{
    size_t count = stats->steps.count - first;
    if (count <= MOST_STEPS_ALL_KEPT)
        return;

    memmove(&stats->steps.at[first], &stats->steps.at[first + 1], (count - 2) * sizeof *stats->steps.at);
    stats->steps.count -= 2;
}

/* A step counts only if some of the `needed` activities filled part of it. */
static void add_steps(Work *work, unsigned needed)
{
    OpStats *stats = work->host->stats;
    size_t first = stats->steps.count;
    VEC_SORT_BY(&work->steps, group);
    parallel_for(divide_up(work->steps.count, STEPS_PER_TASK), divide_steps, work);

    FOR_EACH (step, &work->steps) {
        stats->facts.compute_16_ps += step->unclipped_ps[ACTIVITY_COMPUTE_16];
        stats->facts.compute_32_ps += step->unclipped_ps[ACTIVITY_COMPUTE_32];
        if (!(step->seen & needed) || !span_length(step->window))
            continue;

        CoreStep core = {GPU_CORE,
                         step->name,
                         work->host->name,
                         true,
                         .start_ps = (uint64_t)step->window.start_ps,
                         .duration_ps = span_length(step->window),
                         .activity_ps[ACTIVITY_UNKNOWN] = span_length(step->window)};
        for (Activity activity = ACTIVITY_UNKNOWN + 1; activity < ACTIVITY_KINDS; activity++) {
            core.activity_ps[activity] = step->activity_ps[activity];
            core.activity_ps[ACTIVITY_UNKNOWN] -= step->activity_ps[activity];
        }

        *VEC_ADD(&stats->arena, &stats->steps) =
            (RunStep){(uint32_t)step->group, (uint32_t)stats->cores.count, .core_count = 1};
        *VEC_ADD(&stats->arena, &stats->cores) = core;
    }

    if (stats->facts.rules == RULES_2_24)
        drop_outer_steps(stats, first);
    free_lines(work);
}

/* A device takes part in a step if it both marks it and works in it. */
static void add_device(Work *work, const XPlane *plane)
{
    Map marked = {0}, busy = {0};
    const XSteps *steps = xplane_steps(work->host->space, plane);
    FOR_EACH (step, steps)
        *map_at(&marked, &work->host->scratch, (uint32_t)step->group) = 1;

    FOR_EACH (line, &work->lines) {
        for (size_t i = 0; line->plane == plane && i < line->stretches.count; i++) {
            uint32_t group = (uint32_t)line->stretches.at[i].group;
            if ((*map_at(&busy, &work->host->scratch, group) = map_get(&marked, group)))
                add_stretch(work, line, &line->stretches.at[i]);
        }
    }

    FOR_EACH (step, steps)
        if (map_get(&busy, (uint32_t)step->group))
            widen_window(step_of(work, step->group), step->on_device);
}

void add_gpu_steps(Host *host)
{
    Work work = {.host = host};
    FOR_EACH (plane, &host->devices)
        plan_plane(&work, *plane);
    parallel_for(work.lines.count, read_stream, &work);

    FOR_EACH (plane, &host->devices)
        add_device(&work, *plane);
    add_steps(&work, 1U << ACTIVITY_COMPUTE_16 | 1U << ACTIVITY_COMPUTE_32);
}

void add_cpu_steps(Host *host)
{
    Work work = {.host = host};
    read_threads(&work);

    FOR_EACH (line, &work.lines) {
        FOR_EACH (stretch, &line->stretches)
            add_stretch(&work, line, stretch);
        FOR_EACH (mark, &line->marks) {
            StepWork *step = step_of(&work, mark->group);
            widen_window(step, mark->span);
            if (!mark->names_step || (step->name && step->named_by != line))
                continue;

            step->named_by = line;
            step->name =
                host_keep(host, mark->name.len ? mark->name : xgroup_name(host->space, mark->group, &host->scratch));
        }
    }
    add_steps(&work, 1U << ACTIVITY_HOST_COMPUTE);
}

HostInput host_input_times(Host *host)
{
    Work work = {.host = host};
    HostInput input = {0};
    read_threads(&work);

    FOR_EACH (line, &work.lines) {
        FOR_EACH (stretch, &line->stretches) {
            uint32_t number = map_number(&input.groups, &host->scratch, (uint32_t)stretch->group);
            if (number == input.input_ps.count)
                *VEC_ADD(&host->scratch, &input.input_ps) = 0;

            for (const Busy *busy = line->busy.at + stretch->first;
                 busy < line->busy.at + stretch->first + stretch->count; busy++)
                if (busy->activity == ACTIVITY_WAIT_INPUT || busy->activity == ACTIVITY_HOST_TO_DEVICE)
                    input.input_ps.at[number] += span_length(busy->span);
        }
    }
    free_lines(&work);
    return input;
}
