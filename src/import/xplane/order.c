/* Puts events in the order of time. */
#include "base/sort.h"
#include "import/xplane/events.h"

ALWAYS_INLINE bool comes_before(const XEvent *a, const XEvent *b, bool longer_first)
{
    if (a->start_ps != b->start_ps)
        return a->start_ps < b->start_ps;
    return longer_first ? a->end_ps > b->end_ps : a->end_ps < b->end_ps;
}

static void merge_runs(const XEvent *events, const uint32_t *from, const uint32_t bounds[3], uint32_t *to,
                       bool longer_first)
{
    size_t left = bounds[0], right = bounds[1];
    for (size_t i = bounds[0]; i < bounds[2]; i++) {
        bool takes_right = left == bounds[1] ||
                           (right < bounds[2] && comes_before(&events[from[right]], &events[from[left]], longer_first));
        to[i] = from[takes_right ? right++ : left++];
    }
}

void xevents_sort(const XEvent *events, EventNumbers *numbers, bool longer_first)
{
    Arena scratch = {0};
    EventNumbers runs = {0}; /* Where each starts. */
    uint32_t *from = numbers->at, count = (uint32_t)numbers->count;
    for (uint32_t i = 0; i < count; i++)
        if (!i || comes_before(&events[from[i]], &events[from[i - 1]], longer_first))
            *VEC_ADD(&scratch, &runs) = i;

    for (uint32_t *to = runs.count > 1 ? ARENA_ARRAY(&scratch, uint32_t, count) : NULL; runs.count > 1;) {
        for (size_t i = 0; i < runs.count; i += 2) {
            uint32_t bounds[3] = {runs.at[i], i + 1 < runs.count ? runs.at[i + 1] : count,
                                  i + 2 < runs.count ? runs.at[i + 2] : count};
            merge_runs(events, from, bounds, to, longer_first);
            runs.at[i / 2] = bounds[0];
        }

        uint32_t *spare = from;
        from = to;
        to = spare;
        runs.count = divide_up(runs.count, 2);
    }

    if (from != numbers->at)
        memcpy(numbers->at, from, count * sizeof *from);
    arena_free(&scratch);
}

static void add_numbers(Arena *arena, EventNumbers *numbers, const XLine *line)
{
    VEC_RESERVE(arena, numbers, numbers->count + line->count);
    for (uint32_t i = 0; i < line->count; i++)
        numbers->at[numbers->count++] = line->first + i;
}

EventNumbers xplane_events_in_order(Arena *arena, const XSpace *space, const XPlane *plane)
{
    EventNumbers numbers = {0};
    FOR_EACH (line, &plane->lines)
        if (!xline_is_derived(line))
            add_numbers(arena, &numbers, line);

    xevents_sort(space->events, &numbers, false);
    return numbers;
}

EventNumbers xline_events_in_order(Arena *arena, const XSpace *space, const XLine *line)
{
    EventNumbers numbers = {0};
    add_numbers(arena, &numbers, line);
    xevents_sort(space->events, &numbers, false);
    return numbers;
}

/* Moves the events, and their links with them. */
static void sort_line(XEvent *events, const XLine *line, XLinks *links)
{
    size_t ordered = line->first + 1, end = line->first + line->count;
    while (ordered < end && !comes_before(&events[ordered], &events[ordered - 1], true))
        ordered++;
    if (ordered >= end)
        return;

    Arena scratch = {0};
    EventNumbers order = {0};
    add_numbers(&scratch, &order, line);
    xevents_sort(events, &order, true);

    uint32_t *places = ARENA_ARRAY(&scratch, uint32_t, line->count);
    const XEvent *before = vec_copy(&scratch, events + line->first, line->count, sizeof *events);
    for (uint32_t i = 0; i < line->count; i++) {
        events[line->first + i] = before[order.at[i] - line->first];
        places[order.at[i] - line->first] = line->first + i;
    }

    FOR_EACH (link, links)
        link->event = places[link->event - line->first];
    VEC_SORT_BY(links, event);
    arena_free(&scratch);
}

static bool opens_region(const XPlane *plane, const XEvent *event)
{
    if (event->flags & EVENT_CONSUMES)
        return true;

    XStats stats;
    xevent_stats(&stats, plane, event);
    return stat_has(&stats, STAT_CONSUMER);
}

static bool add_regions(XSpace *space, const XPlane *plane, XLine *line, size_t room)
{
    int64_t start_ps = 0;
    uint32_t stored = line->count, site = (uint32_t)plane->kinds.count - 1;
    FOR_EACH_EVENT (event, space, line) {
        EventType type = xevent_kind(plane, event)->type;
        if (type == EVENT_REGION_START && opens_region(plane, event))
            start_ps = event->start_ps;
        else if (type == EVENT_REGION_STOP && start_ps && line->count < room)
            space->events[line->first + line->count++] = (XEvent){start_ps, event->start_ps, .site = site};
    }
    return line->count > stored;
}

void xline_finish(XSpace *space, const XPlane *plane, XLine *line, size_t room, XLinks *links)
{
    if ((room > line->count && add_regions(space, plane, line, room)) || plane->role == PLANE_TENSOR_CORE)
        sort_line(space->events, line, links);
}
