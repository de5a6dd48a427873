/* No edge is stored. Lines are in the order of nesting, so what an event holds is the run of events that follows it;
 * and links are found from either end in one hash table. */
#include "import/xplane/graph.h"

#include "base/sort.h"

/* An id that this many events produce and this many consume is no link, but a default value. */
enum { CROWD = 64, BLOCK_BITS = 4 };

typedef struct {
    XLineRef of;
    uint32_t *parents; /* Made when first asked for. */
} GraphLine;

struct XGraph {
    XSpace *space;
    Arena *arena;
    VEC(GraphLine) lines;
    XLinks links;
    uint32_t *first_link;   /* For each block of events. */
    uint32_t *heads, *next; /* Chains of links, the latest first. Each holds a position plus one. */
    size_t mask;
    EventNumbers pending, seen;
    XMeetings meetings;
};

XLine *xplane_leading_line(const XPlane *plane)
{
    XLine *steps = NULL, *programs = NULL;
    FOR_EACH (line, &plane->lines) {
        steps = line->role == LINE_STEPS ? line : steps;
        programs = line->role == LINE_MODULES ? line : programs;
    }

    if (plane->role != PLANE_TENSOR_CORE && plane->role != PLANE_SPARSE_CORE)
        return NULL;
    return steps && steps->count ? steps : programs && programs->count ? programs : NULL;
}

static GraphLine *line_of(const XGraph *graph, uint32_t event)
{
    size_t after;
    PARTITION_POINT(after, graph->lines.count, i, graph->lines.at[i].of.line->first <= event);
    return &graph->lines.at[after - 1];
}

XLineRef xgraph_line_of(const XGraph *graph, uint32_t event)
{
    return line_of(graph, event)->of;
}

/* ---- Building ---- */

/* Moves a line's links to the leading events that hold their own. The others get a type that joins nothing. */
static void move_links_to(XGraph *graph, const XLine *line, const XLine *leading)
{
    XEvent *events = graph->space->events;
    const XLinks *stored = &graph->space->links;
    uint32_t holder = leading ? leading->first : 0, end = leading ? holder + leading->count : 0;

    for (size_t i = xlinks_before(stored, line->first); i < xlinks_before(stored, line->first + line->count); i++) {
        XLink *link = &graph->links.at[i];
        while (holder < end && events[holder].end_ps <= events[link->event].start_ps)
            holder++;

        if (holder < end && xevent_includes(&events[holder], &events[link->event])) {
            link->event = holder;
            events[holder].flags |= link->is_consumer ? EVENT_CONSUMES : EVENT_PRODUCES;
        } else {
            link->type = LINK_CORRELATION;
        }
    }
}

static void prepare_tpu_plane(XGraph *graph, const XPlane *plane)
{
    const XLine *leading = xplane_leading_line(plane);
    FOR_EACH (line, &plane->lines) {
        if (line != leading) {
            move_links_to(graph, line, leading);
            continue;
        }
        FOR_EACH_EVENT (event, graph->space, line)
            event->flags |= EVENT_IS_LEAF;
    }

    const XLine *last = VEC_LAST(&plane->lines);
    size_t first = xlinks_before(&graph->space->links, plane->lines.at->first);
    XLinks own = {graph->links.at + first, xlinks_before(&graph->space->links, last->first + last->count) - first, 0};
    VEC_SORT_BY(&own, event);
}

/* Ids mostly count up, so neighbours are kept together, and so are the two ends of a link. */
static size_t chain_of(const XGraph *graph, const XLink *link, bool is_consumer)
{
    uint64_t page =
        ((link->id >> 8) + ((uint64_t)link->process << 7 | link->type) * UINT64_C(0xD6E8FEB86659FD93)) * KEY_SPREAD;
    return (((page >> 32) + link->id) << 1 | is_consumer) & graph->mask;
}

static bool joins_events(const XLink *link)
{
    return link->type != LINK_FLOW && link->type != LINK_ROOT && link->type != LINK_CORRELATION;
}

static void index_links(XGraph *graph)
{
    size_t count = graph->links.count, blocks = (graph->space->event_count >> BLOCK_BITS) + 1, block = 0;
    for (graph->mask = 1; graph->mask < count;)
        graph->mask = graph->mask * 2 + 1;

    graph->heads = ARENA_ARRAY(graph->arena, uint32_t, graph->mask + 1);
    graph->next = ARENA_ARRAY(graph->arena, uint32_t, count);
    graph->first_link = ARENA_ARRAY(graph->arena, uint32_t, blocks);

    for (uint32_t i = 0; i < count; i++) {
        const XLink *link = &graph->links.at[i];
        while (block <= link->event >> BLOCK_BITS)
            graph->first_link[block++] = i;
        if (joins_events(link)) {
            uint32_t *head = &graph->heads[chain_of(graph, link, link->is_consumer)];
            graph->next[i] = *head;
            *head = i + 1;
        }
    }
    while (block < blocks)
        graph->first_link[block++] = (uint32_t)count;
}

XGraph *xgraph_build(XSpace *space)
{
    XGraph *graph = ARENA_NEW(&space->arena, XGraph);
    *graph = (XGraph){.space = space, .arena = &space->arena, .links = space->links};
    if (space->has_tpu)
        VEC_DETACH(graph->arena, &graph->links);

    FOR_EACH (plane, &space->planes) {
        for (size_t i = 0; plane->is_decoded && i < plane->lines.count; i++)
            *VEC_ADD(graph->arena, &graph->lines) = (GraphLine){{plane, &plane->lines.at[i]}, NULL};
        if (plane->is_decoded && plane->role >= PLANE_TENSOR_CORE && plane->lines.count && graph->links.count)
            prepare_tpu_plane(graph, plane);
    }

    index_links(graph);
    return graph;
}

/* ---- Following links ---- */

/* The next link from `position` on that has the id of `link` and is of that side. */
ALWAYS_INLINE uint32_t next_match(const XGraph *graph, uint32_t position, const XLink *link)
{
    for (; position; position = graph->next[position - 1]) {
        const XLink *other = &graph->links.at[position - 1];
        if (other->id == link->id && other->type == link->type && other->process == link->process)
            break;
    }
    return position;
}

ALWAYS_INLINE uint32_t first_match(const XGraph *graph, const XLink *link, bool is_consumer)
{
    return next_match(graph, graph->heads[chain_of(graph, link, is_consumer)], link);
}

static bool is_crowded(const XGraph *graph, const XLink *link, uint32_t position)
{
    size_t count = 0;
    for (; position && count < CROWD; position = next_match(graph, graph->next[position - 1], link))
        count++;
    return count == CROWD;
}

/* Of several launches with one id, only the latest counts. */
ALWAYS_INLINE void add_other_ends(XGraph *graph, const XLink *link, Arena *arena, EventNumbers *ends)
{
    uint32_t position = first_match(graph, link, !link->is_consumer);
    bool has_one_producer = link->type >= LINK_NEXT_ELEMENT;
    if (!position ||
        (has_one_producer && !link->is_consumer && &graph->links.at[first_match(graph, link, false) - 1] != link))
        return;
    if (!has_one_producer && is_crowded(graph, link, position) &&
        is_crowded(graph, link, first_match(graph, link, link->is_consumer)))
        return;

    do {
        *VEC_ADD(arena, ends) = graph->links.at[position - 1].event;
        position = next_match(graph, graph->next[position - 1], link);
    } while (position && !(has_one_producer && link->is_consumer));
}

ALWAYS_INLINE void follow_links(XGraph *graph, uint32_t event, bool backward, Arena *arena, EventNumbers *ends)
{
    const XLink *end = graph->links.at + graph->links.count;
    for (const XLink *link = graph->links.at + graph->first_link[event >> BLOCK_BITS];
         link < end && link->event <= event; link++)
        if (link->event == event && link->is_consumer == backward && joins_events(link))
            add_other_ends(graph, link, arena, ends);
}

ALWAYS_INLINE void mark(XGraph *graph, XEvent *event, unsigned flags, int32_t group)
{
    event->flags |= (uint16_t)flags;
    event->group = flags & EVENT_HAS_GROUP ? group : event->group;
    if (event->flags & EVENT_PRODUCES)
        follow_links(graph, (uint32_t)(event - graph->space->events), false, graph->arena, &graph->pending);
}

static void meet(XGraph *graph, const XEvent *event, unsigned flags, int32_t group)
{
    if (flags & EVENT_HAS_GROUP && event->group != group)
        *VEC_ADD(graph->arena, &graph->meetings) = (XMeeting){group, event->group};
}

XMeetings *xgraph_meetings(XGraph *graph)
{
    return &graph->meetings;
}

void xgraph_spread(XGraph *graph, uint32_t from, unsigned flags, int32_t group)
{
    graph->pending.count = 0;
    *VEC_ADD(graph->arena, &graph->pending) = from;

    for (size_t i = 0; i < graph->pending.count; i++) {
        XEvent *top = &graph->space->events[graph->pending.at[i]];
        if ((top->flags & flags) == flags) {
            meet(graph, top, flags, group);
            continue;
        }

        mark(graph, top, flags, group);
        if (top->flags & (EVENT_IS_LEAF | EVENT_IS_ASYNC))
            continue;
        for (XEvent *event = top + 1, *met = NULL; !(event->flags & EVENT_IS_LEAF); event++) {
            if (event->flags & EVENT_IS_ASYNC)
                continue;
            if (!xevent_includes(top, event))
                break;
            if ((event->flags & flags) != flags)
                mark(graph, event, flags, group);
            else if (!met || !xevent_includes(met, event))
                meet(graph, met = event, flags, group);
        }
    }
}

/* ---- Looking back ---- */

static uint32_t parent_of(XGraph *graph, GraphLine *known, uint32_t event)
{
    const XEvent *events = graph->space->events;
    uint32_t first = known->of.line->first;
    if (events[event].flags & (EVENT_IS_LEAF | EVENT_IS_ASYNC))
        return NO_EVENT;
    if (known->parents)
        return known->parents[event - first];

    known->parents = ARENA_ARRAY(graph->arena, uint32_t, known->of.line->count);
    for (uint32_t i = first, open = NO_EVENT; i < first + known->of.line->count; i++) {
        if (events[i].flags & EVENT_IS_ASYNC)
            continue;
        while (open != NO_EVENT && !xevent_includes(&events[open], &events[i]))
            open = known->parents[open - first];
        known->parents[i - first] = open;
        open = i;
    }
    return known->parents[event - first];
}

uint32_t xgraph_search_back(XGraph *graph, uint32_t from, EventTest *test, void *context)
{
    XEvent *events = graph->space->events;
    EventNumbers *seen = &graph->seen;
    uint32_t found = NO_EVENT;
    seen->count = 0;
    *VEC_ADD(graph->arena, seen) = from;

    for (size_t i = 0; i < seen->count && found == NO_EVENT; i++) {
        uint32_t event = seen->at[i];
        if (event == NO_EVENT || events[event].flags & EVENT_WAS_SEARCHED)
            continue;

        GraphLine *line = line_of(graph, event);
        events[event].flags |= EVENT_WAS_SEARCHED;
        found = test(context, line->of.plane, &events[event]) ? event : NO_EVENT;

        uint32_t parent = parent_of(graph, line, event);
        *VEC_ADD(graph->arena, seen) = parent;
        if (events[event].flags & EVENT_CONSUMES)
            follow_links(graph, event, true, graph->arena, seen);
    }

    FOR_EACH (event, seen)
        if (*event != NO_EVENT)
            events[*event].flags &= (uint16_t)~EVENT_WAS_SEARCHED;
    return found;
}
