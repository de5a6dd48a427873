/* When each step ran on each device. A TPU records that; on a GPU it follows from the kernels' groups. */
#include "base/pool.h"
#include "base/text.h"
#include "import/xplane/groups.h"

static bool marks_steps(const XPlane *plane, const XLine *line)
{
    return line->id == LINE_ID_STEPS || (plane->role == PLANE_TENSOR_CORE && str_is(line->name, "Steps")) ||
           (plane->role == PLANE_SPARSE_CORE && str_is(line->name, "Sparse Core Steps"));
}

/* A device may count several steps within one of the host's. */
static void read_steps(const XSpace *space, XPlane *plane, const XLine *line, XSteps *steps)
{
    bool joins = space->groups->graph && plane->role >= PLANE_TENSOR_CORE, follows_step = false;
    uint64_t idle_ps = 0;
    steps->count = 0;

    FOR_EACH_EVENT (event, space, line) {
        XStats stats;
        xevent_stats(&stats, plane, event);
        bool continues = joins && follows_step && VEC_LAST(steps)->group == event->group;
        follows_step = event->flags & EVENT_HAS_GROUP;
        if (!follows_step || (!continues && stat_has(&stats, STAT_STEP_IDLE)))
            idle_ps = 0;
        if (!follows_step)
            continue;

        idle_ps += stat_integer(&stats, STAT_STEP_IDLE);
        Span on_device = xevent_device_span(event, &stats);
        if (!continues)
            *VEC_ADD(&plane->arena, steps) =
                (XStep){{event->start_ps, 0}, on_device, event->group, (uint32_t)(event - space->events), 0};

        XStep *step = VEC_LAST(steps);
        step->shown.end_ps = event->end_ps;
        step->on_device = span_cover(step->on_device, on_device);
        step->idle_ps = idle_ps;
    }
}

/* Each event takes the group of the first step that it touches. */
static void group_by_overlap(XSpace *space, const XLine *line, const XSteps *steps)
{
    const XStep *step = steps->at, *end = steps->at + steps->count;
    FOR_EACH_EVENT (event, space, line) {
        const XStep *next = step;
        while (next < end && next->shown.end_ps < event->start_ps)
            next++;
        if (next == end)
            break;

        step = next;
        if (step->shown.start_ps <= event->end_ps && step->event != NO_EVENT && !(event->flags & EVENT_HAS_GROUP)) {
            event->group = step->group;
            event->flags |= EVENT_HAS_GROUP;
        }
    }
}

static void group_tpu_lines(XSpace *space, XPlane *plane, const XSteps *steps)
{
    const XLine *leading = xplane_leading_line(plane);
    if (!leading)
        return;

    XSteps programs = {0};
    if (leading->role == LINE_MODULES) {
        FOR_EACH_EVENT (event, space, leading)
            *VEC_ADD(&plane->arena, &programs) = (XStep){.shown = {event->start_ps, event->end_ps},
                                                         .group = event->group,
                                                         .event = event->flags & EVENT_HAS_GROUP ? 0 : NO_EVENT};
    }

    const XSteps *spans = programs.count ? &programs : steps;
    FOR_EACH (line, &plane->lines)
        if (spans->count && line->role != LINE_STEPS && !str_is(line->name, "_counters_"))
            group_by_overlap(space, line, spans);
}

/* Work that no root leads to, such as a copy, belongs to the step that came before it. */
static void derive_gpu_steps(XSpace *space, XPlane *plane, XSteps *steps)
{
    Arena scratch = {0};
    EventNumbers order = xplane_events_in_order(&scratch, space, plane);
    XStep *step = NULL;

    FOR_EACH (number, &order) {
        XEvent *event = &space->events[*number];
        if (event->flags & EVENT_HAS_GROUP && (!step || step->group != event->group))
            *(step = VEC_ADD(&plane->arena, steps)) = (XStep){.group = event->group, .event = NO_EVENT};
        if (!step)
            continue;

        event->group = step->group;
        event->flags |= EVENT_HAS_GROUP;
        step->shown = step->on_device = span_cover(step->shown, (Span){event->start_ps, event->end_ps});
    }
    arena_free(&scratch);
}

static void find_steps(void *context, size_t index)
{
    XSpace *space = context;
    XPlane *plane = &space->planes.at[index];
    XSteps *steps = &space->groups->steps[index];
    if (plane->role < PLANE_GPU || !plane->is_decoded)
        return;

    FOR_EACH (line, &plane->lines)
        if (marks_steps(plane, line))
            read_steps(space, plane, line, steps);

    if (plane->role == PLANE_GPU && !space->was_grouped)
        derive_gpu_steps(space, plane, steps);
    else if (space->groups->graph)
        group_tpu_lines(space, plane, steps);
}

void xspace_find_device_steps(XSpace *space)
{
    space->groups->steps = ARENA_ARRAY(&space->arena, XSteps, space->planes.count);
    parallel_for(space->planes.count, find_steps, space);
}
