/* Where the time of each request and batch went. */

#include "base/library_sort.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/groups.h"
#include "import/xplane/request_groups.h"

typedef struct {
    ServedRun *run;
    const XSpace *space;
    Groups *groups;
    const Items *items;
    StrId first_model;

    Arena arena, scratch;
    VEC(PairEntry) edges; /* The starts and ends of the stages that are yet to be swept. */
} Timing;

/* ---- Stages ---- */

static void add_stage(Timing *timing, RequestStage stage, int64_t start_ps, int64_t end_ps)
{
    /* At one moment, ends come before starts, and later stages before earlier ones. */
    *VEC_ADD(&timing->arena, &timing->edges) = (PairEntry){(uint64_t)start_ps, 2 * STAGE_KINDS - stage, stage};
    *VEC_ADD(&timing->arena, &timing->edges) = (PairEntry){(uint64_t)MAX(start_ps, end_ps), STAGE_KINDS - stage, stage};
}

/* A stage of no length begins after its end, and so lasts until a later stage ends. */
static void sweep_stages(Timing *timing, uint64_t stage_ps[STAGE_KINDS])
{
    int64_t open[STAGE_KINDS] = {0};
    uint32_t current = STAGE_IDLE;
    library_sort(timing->edges.at, timing->edges.count);
    for (size_t i = 0; i + 1 < timing->edges.count; i++) {
        const PairEntry *edge = &timing->edges.at[i];
        bool is_start = edge->minor > STAGE_KINDS;
        open[edge->item] += is_start ? 1 : -1;
        if (is_start)
            current = MAX(current, edge->item);
        else if (edge->item == current && !open[current])
            while (current && open[current] <= 0)
                current--;
        stage_ps[current] += edge[1].major - edge->major;
    }
    timing->edges.count = 0;
}

/* The moments that bound a request's stages on the host, over all its groups. */
typedef struct {
    int64_t scheduled_ps, joined_ps, executed_ps; /* The first of each, or INT64_MAX. */
    int64_t completed_ps, computed_ps;            /* The last, or INT64_MIN. */
} Milestones;

static int64_t marked_or(const Group *group, Mark mark, int64_t otherwise)
{
    return group->marks >> mark & 1 ? group->marked_ps[mark - MARK_SCHEDULE] : otherwise;
}

static void add_group_stages(Timing *timing, const Group *group, Milestones *times)
{
    FOR_EACH_ITEM (stage, timing->items, group->stages) {
        add_stage(timing, stage->value, stage->span.start_ps, stage->span.end_ps);
        if (stage->value == STAGE_COMPUTE)
            times->computed_ps = MAX(times->computed_ps, stage->span.end_ps);
    }
    if (group->marks >> MARK_EXECUTE & group->marks >> MARK_LAUNCH & 1)
        add_stage(timing, STAGE_RUNTIME, marked_or(group, MARK_EXECUTE, 0), marked_or(group, MARK_LAUNCH, 0));

    times->scheduled_ps = MIN(times->scheduled_ps, marked_or(group, MARK_SCHEDULE, INT64_MAX));
    times->joined_ps = MIN(times->joined_ps, marked_or(group, MARK_JOIN, INT64_MAX));
    times->executed_ps = MIN(times->executed_ps, marked_or(group, MARK_EXECUTE, INT64_MAX));
    times->completed_ps = MAX(times->completed_ps, marked_or(group, MARK_COMPLETE, INT64_MIN));
}

static void split_request(Timing *timing, const Group *request, ServedWork *work)
{
    Milestones times = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MIN, INT64_MIN};
    add_group_stages(timing, request, &times);
    FOR_EACH_ITEM (child, timing->items, request->children)
        add_group_stages(timing, &timing->groups->at[child->value], &times);

    int64_t done_ps = times.completed_ps > INT64_MIN ? times.completed_ps : times.computed_ps;
    if (times.executed_ps < INT64_MAX)
        add_stage(timing, STAGE_PREPARE, request->span.start_ps, times.executed_ps);
    if (done_ps > INT64_MIN)
        add_stage(timing, STAGE_FINISH, done_ps, request->span.end_ps);
    if (times.scheduled_ps < INT64_MAX && times.joined_ps < INT64_MAX)
        add_stage(timing, STAGE_BATCHING, times.scheduled_ps, times.joined_ps);
    sweep_stages(timing, work->stage_ps);
}

/* ---- The run's requests and batches ---- */

static StrId settled_model(const Timing *timing, StrId model)
{
    const ServedRun *run = timing->run;
    return model != FIRST_MODEL  ? model
           : timing->first_model ? timing->first_model
           : run->models.count   ? run->models.at[0].name
                                 : STR_EMPTY;
}

/* There is no pattern unless every tensor has a shape and a layout. */
static void describe_tensors(Timing *timing, const Group *group, ServedWork *work, Arena *scratch)
{
    Strs lines = {0};
    FOR_EACH_ITEM (tensor, timing->items, group->tensors) {
        XStats stats;
        const XEvent *event = &timing->space->events[tensor->value];
        xevent_stats(&stats, timing->space->host, event);
        if (!stat_has(&stats, STAT_SHAPE) || !stat_has(&stats, STAT_LAYOUT))
            return;

        work->tensors_ps += span_length(tensor->span);
        *VEC_ADD(scratch, &lines) =
            str_of(arena_printf(scratch, "%.*s %.*s %.*s", STR_ARGS(xevent_kind(stats.plane, event)->name),
                                STR_ARGS(stat_text(&stats, STAT_SHAPE)), STR_ARGS(stat_text(&stats, STAT_LAYOUT))));
    }

    Buffer text = {0};
    VEC_ORDER(&lines, compare_strs);
    FOR_EACH (line, &lines) {
        buffer_text(&text, line == lines.at ? "" : "\n");
        buffer_str(&text, *line);
    }
    work->tensors = intern_untrusted(&timing->run->strings, buffer_view(&text));
    buffer_free(&text);
}

/* Each once, in the order in which they were met. */
static void describe_programs(Timing *timing, const Group *group, ServedWork *work, Arena *scratch)
{
    VEC(StrId) latest_first = {0};
    FOR_EACH_ITEM (program, timing->items, group->programs)
        *VEC_ADD(scratch, &latest_first) = program->value;

    Map seen = {0};
    Buffer text = {0};
    for (size_t i = latest_first.count; i-- > 0;)
        if (!(*map_at(&seen, scratch, latest_first.at[i]))++)
            buffer_printf(&text, "%s%s", text.len ? ", " : "", interned(&timing->run->strings, latest_first.at[i]).at);
    work->programs = intern(&timing->run->strings, buffer_view(&text));
    buffer_free(&text);
}

static void keep_work(Timing *timing, const Group *group, ServedWork *work, ServedWorks *list)
{
    if (group->tensors)
        describe_tensors(timing, group, work, &timing->scratch);
    if (group->is_batch && group->programs)
        describe_programs(timing, group, work, &timing->scratch);
    arena_reset(&timing->scratch);

    work->id = group->id;
    work->model = settled_model(timing, group->model);
    work->size = group->size;
    work->padding = group->padding;
    work->start_ps = (uint64_t)group->span.start_ps;
    work->duration_ps = span_length(group->span);
    *VEC_ADD(timing->run->arena, list) = *work;
}

static void keep_batch(Timing *timing, Group *batch)
{
    const Group *first = batch->first_parent ? &timing->groups->at[batch->first_parent - 1] : NULL;
    batch->model = first && first->is_request ? first->model : FIRST_MODEL;
    batch->number = (uint32_t)timing->run->batches.count;
    FOR_EACH_ITEM (stage, timing->items, batch->stages)
        add_stage(timing, stage->value, stage->span.start_ps, stage->span.end_ps);

    ServedWork work = {0};
    sweep_stages(timing, work.stage_ps);
    keep_work(timing, batch, &work, &timing->run->batches);
}

/* A request lasts at least until its first batch ends, and a batch's delay is that of its earliest request. */
static void keep_request(Timing *timing, Group *request)
{
    ServedRun *run = timing->run;
    ServedWork work = {.first_batch = (uint32_t)run->batch_numbers.count};
    FOR_EACH_ITEM (child, timing->items, request->children) {
        const Group *batch = &timing->groups->at[child->value];
        if (!batch->is_batch)
            continue;

        uint64_t delay_ps = time_between(request->span.start_ps, MAX(request->span.start_ps, batch->span.start_ps));
        run->batches.at[batch->number].delay_ps = MAX(run->batches.at[batch->number].delay_ps, delay_ps);
        *VEC_ADD(run->arena, &run->batch_numbers) = batch->number;
        if (!work.batch_count++) {
            work.delay_ps = delay_ps;
            request->span.end_ps = MAX(request->span.end_ps, batch->span.end_ps);
        }
    }

    split_request(timing, request, &work);
    if (request->span.end_ps > request->span.start_ps)
        keep_work(timing, request, &work, &run->requests);
}

void served_run_add_groups(ServedRun *run, const XSpace *space, Groups *groups, const Items *items, StrId first_model)
{
    Timing timing = {run, space, groups, items, .first_model = first_model};
    FOR_EACH (group, groups)
        if (group->is_batch &= space->groups->graph != NULL)
            keep_batch(&timing, group);
    FOR_EACH (group, groups)
        if (group->is_request)
            keep_request(&timing, group);

    arena_free(&timing.arena);
    arena_free(&timing.scratch);
}
