#include "import/xplane/groups.h"

#include <inttypes.h>

#include "base/sort.h"

enum { GROUPED = EVENT_HAS_GROUP | EVENT_WAS_REACHED };

typedef struct {
    uint32_t event;
    int32_t level;
    int64_t start_ps;
} Root;

typedef struct {
    XSpace *space;
    XGraph *graph;
    Arena scratch;
    Map data_steps; /* Runs of functions inside tf.data, which are not steps. */
    Map levels;     /* Of each root event. */
    VEC(Root) roots;
    bool has_level_zero;
} Grouping;

static bool has_type(const XSpace *space, EventType type)
{
    FOR_EACH (plane, &space->planes)
        if (xplane_has_type(plane, type))
            return true;
    return false;
}

typedef void TypeVisitor(Grouping *grouping, uint32_t event, const XStats *stats);

static void visit_type(Grouping *grouping, EventType type, TypeVisitor *visit)
{
    XSpace *space = grouping->space;
    FOR_EACH (plane, &space->planes) {
        for (size_t i = 0; xplane_has_type(plane, type) && i < plane->lines.count; i++) {
            FOR_EACH_EVENT (event, space, &plane->lines.at[i]) {
                XStats stats;
                if (xevent_kind(plane, event)->type != type)
                    continue;
                xevent_stats(&stats, plane, event);
                visit(grouping, (uint32_t)(event - space->events), &stats);
            }
        }
    }
}

static void start_group(Grouping *grouping, uint32_t root, size_t group)
{
    XSpace *space = grouping->space;
    EventNumbers *roots = &space->groups->roots;
    while (roots->count <= group)
        *VEC_ADD(&space->arena, roots) = NO_EVENT;
    roots->at[group] = root;
    xgraph_spread(grouping->graph, root, GROUPED, (int32_t)group);

    XLineRef of = xgraph_line_of(grouping->graph, root);
    EventType type = xevent_kind(of.plane, &space->events[root])->type;
    if (type != EVENT_RUN && type != EVENT_EXECUTOR && of.line->role != LINE_STEPS && of.line->role != LINE_MODULES)
        space->events[root].flags |= EVENT_NAMES_STEP;
}

static void note_data_step(Grouping *grouping, uint32_t event, const XStats *stats)
{
    (void)event;
    if (stat_has(stats, STAT_ID))
        *map_at(&grouping->data_steps, &grouping->scratch, (uint64_t)stat_signed(stats, STAT_ID)) = 1;
}

static bool is_data_step(const Grouping *grouping, const XStats *stats)
{
    return stat_has(stats, STAT_ID) && map_get(&grouping->data_steps, (uint64_t)stat_signed(stats, STAT_ID));
}

/* ---- A loop inside one run of a TensorFlow graph: each iteration is a step ---- */

typedef struct {
    uint32_t event, iteration;
    int64_t start_ps, run;
} LoopTurn;

typedef struct {
    Grouping grouping; /* First, so that a visitor can find the rest. */
    VEC(LoopTurn) turns;
    Map looping_runs, iterations;
} Loops;

static void note_turn(Grouping *grouping, uint32_t event, const XStats *stats)
{
    Loops *loops = (Loops *)grouping;
    if (!stat_has(stats, STAT_ID) || !stat_has(stats, STAT_ITERATION) || is_data_step(grouping, stats))
        return;

    int64_t run = stat_signed(stats, STAT_ID), number = stat_signed(stats, STAT_ITERATION);
    uint64_t key = (uint64_t)run * KEY_SPREAD + (uint64_t)number;
    *map_at(&loops->looping_runs, &grouping->scratch, (uint64_t)run) |= number != 0;
    *VEC_ADD(&grouping->scratch, &loops->turns) = (LoopTurn){
        event, map_number(&loops->iterations, &grouping->scratch, key), grouping->space->events[event].start_ps, run};
}

static bool group_loops(Loops *loops)
{
    Grouping *grouping = &loops->grouping;
    visit_type(grouping, EVENT_EXECUTOR, note_turn);
    VEC_KEEP_IF(&loops->turns, turn, map_get(&loops->looping_runs, (uint64_t)turn->run));
    VEC_SORT_BY(&loops->turns, start_ps);

    Map groups = {0};
    FOR_EACH (turn, &loops->turns)
        turn->iteration = map_number(&groups, &grouping->scratch, turn->iteration);
    VEC_SORT_BY(&loops->turns, iteration);

    FOR_EACH (turn, &loops->turns) {
        if (turn->iteration == grouping->space->groups->roots.count)
            start_group(grouping, turn->event, turn->iteration);
        else
            xgraph_spread(grouping->graph, turn->event, GROUPED, (int32_t)turn->iteration);
    }
    return loops->turns.count;
}

/* ---- Roots ---- */

typedef struct {
    const Grouping *grouping;
    const XEvent *root;
    int32_t level;
} PeerSearch;

static bool is_peer(void *context, const XPlane *plane, const XEvent *event)
{
    const PeerSearch *search = context;
    const Grouping *grouping = search->grouping;
    (void)plane;
    return event != search->root && event->flags & EVENT_IS_ROOT &&
           (int32_t)map_get(&grouping->levels, (uint64_t)(event - grouping->space->events)) == search->level;
}

/* A root that another of its level leads to is part of that one's step. */
static bool needs_group(Grouping *grouping, uint32_t root, int32_t level)
{
    PeerSearch search = {grouping, &grouping->space->events[root], level};
    if (search.root->flags & EVENT_WAS_REACHED)
        return false;
    return (!level && !grouping->has_level_zero) ||
           xgraph_search_back(grouping->graph, root, is_peer, &search) == NO_EVENT;
}

static void list_roots(Grouping *grouping)
{
    const XEvent *events = grouping->space->events;
    FOR_EACH (link, &grouping->space->links) {
        if (link->type != LINK_ROOT)
            continue;

        XStats stats;
        xevent_stats(&stats, xgraph_line_of(grouping->graph, link->event).plane, &events[link->event]);
        *map_at(&grouping->levels, &grouping->scratch, link->event) = (uint32_t)link->id;
        grouping->has_level_zero |= !link->id;
        if (!is_data_step(grouping, &stats))
            *VEC_ADD(&grouping->scratch, &grouping->roots) =
                (Root){link->event, (int32_t)link->id, events[link->event].start_ps};
    }
}

static uint64_t highest_level_first(const void *root)
{
    return ~sort_key_signed(((const Root *)root)->level);
}

static void group_roots(Grouping *grouping)
{
    VEC_SORT_BY(&grouping->roots, start_ps);
    VEC_SORT(&grouping->roots, highest_level_first);
    FOR_EACH (root, &grouping->roots)
        if (needs_group(grouping, root->event, root->level))
            start_group(grouping, root->event, grouping->space->groups->roots.count);
}

/* Where the host leads to none of them, the n-th step or program of every core is one group. */
static void group_tpu_cores(Grouping *grouping)
{
    XSpace *space = grouping->space;
    VEC(const XLine *) lines = {0};
    FOR_EACH (plane, &space->planes)
        if (plane->role == PLANE_TENSOR_CORE && xplane_leading_line(plane))
            *VEC_ADD(&grouping->scratch, &lines) = xplane_leading_line(plane);

    FOR_EACH (line, &lines)
        for (uint32_t i = 0; i < (*line)->count; i++)
            if (!needs_group(grouping, (*line)->first + i, 0))
                return;

    size_t first_group = space->groups->roots.count;
    FOR_EACH (line, &lines) {
        size_t group = first_group;
        for (uint32_t i = 0; i < (*line)->count; i++)
            if (!(space->events[(*line)->first + i].flags & EVENT_WAS_REACHED))
                start_group(grouping, (*line)->first + i, group++);
    }
}

/* ---- Eager execution ---- */

static bool calls_one_op(const XStats *stats)
{
    return stat_has(stats, STAT_IS_FUNCTION) && !stat_signed(stats, STAT_IS_FUNCTION);
}

static void spread_eagerness(Grouping *grouping, uint32_t event, const XStats *stats)
{
    if (calls_one_op(stats))
        xgraph_spread(grouping->graph, event, EVENT_IS_EAGER, 0);
}

static bool is_eager_call(void *stats, const XPlane *plane, const XEvent *event)
{
    if (xevent_kind(plane, event)->type != EVENT_EAGER_CALL)
        return false;
    xevent_stats(stats, plane, event);
    return true;
}

/* An eager call may itself call a compiled function, so the nearest call decides. */
static void mark_eager_ops(Grouping *grouping)
{
    XSpace *space = grouping->space;
    visit_type(grouping, EVENT_EAGER_CALL, spread_eagerness);
    for (uint32_t i = 0; i < space->event_count; i++) {
        XEvent *event = &space->events[i];
        if (!(event->flags & EVENT_IS_EAGER))
            continue;

        XStats call;
        if (!xevent_can_be_eager(xgraph_line_of(grouping->graph, i).plane, event) ||
            xgraph_search_back(grouping->graph, i, is_eager_call, &call) == NO_EVENT || !calls_one_op(&call))
            event->flags &= (uint16_t)~EVENT_IS_EAGER;
    }
}

void xspace_group(XSpace *space)
{
    space->groups = ARENA_NEW(&space->arena, XGroups);
    if (space->was_grouped || has_type(space, EVENT_LOOP))
        return;

    space->groups->graph = xgraph_build(space);
    Loops loops = {.grouping = {.space = space, .graph = space->groups->graph}};
    Grouping *grouping = &loops.grouping;
    visit_type(grouping, EVENT_DATA_FUNCTION, note_data_step);
    list_roots(grouping);

    if (!group_loops(&loops))
        group_roots(grouping);
    group_tpu_cores(grouping);
    if (has_type(space, EVENT_EAGER_CALL))
        mark_eager_ops(grouping);
    arena_free(&grouping->scratch);
}

/* ---- Names ---- */

typedef struct {
    StatName wanted;
    XStats stats;
} StatSearch;

static bool has_wanted_stat(void *context, const XPlane *plane, const XEvent *event)
{
    StatSearch *search = context;
    xevent_stats(&search->stats, plane, event);
    return stat_has(&search->stats, search->wanted);
}

static bool find_in_context(const XSpace *space, uint32_t root, StatName wanted, StatSearch *search)
{
    search->wanted = wanted;
    FOR_EACH (plane, &space->planes)
        if (plane->has_stat[wanted])
            return xgraph_search_back(space->groups->graph, root, has_wanted_stat, search) != NO_EVENT;
    return false;
}

/* The step's number as the job counts it, or else the group's. One thread at a time. */
static int64_t xgroup_number(XSpace *space, int32_t group)
{
    StatSearch search;
    uint32_t root = xgroup_root(space, group);
    bool has_own = root != NO_EVENT && (find_in_context(space, root, STAT_ITERATION, &search) ||
                                        find_in_context(space, root, STAT_STEP_NUMBER, &search));
    return has_own ? stat_signed(&search.stats, search.wanted) : group;
}

Str xgroup_name(XSpace *space, int32_t group, Arena *arena)
{
    uint32_t root = xgroup_root(space, group);
    if (root == NO_EVENT)
        return str_of("");

    StatSearch search;
    const XEvent *event = &space->events[root];
    Str title = xevent_kind(xgraph_line_of(space->groups->graph, root).plane, event)->name;
    bool has_type_of_graph = find_in_context(space, root, STAT_GRAPH_TYPE, &search);
    if (has_type_of_graph)
        title = stat_text(&search.stats, STAT_GRAPH_TYPE);

    if (!has_type_of_graph && !(event->flags & EVENT_NAMES_STEP))
        return str_of(arena_printf(arena, "%" PRId64, xgroup_number(space, group)));
    return str_of(arena_printf(arena, "%.*s %" PRId64, STR_ARGS(title), xgroup_number(space, group)));
}
