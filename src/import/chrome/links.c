/* Which slice started which: by the number that a launch shares with its work, and by flow events. */
#include "base/sort.h"
#include "import/chrome/filler.h"

static void add_flow(Filler *filler, uint32_t from, uint32_t to)
{
    uint32_t first = (uint32_t)filler->first_slice;
    PROFILE_ADD(filler->profile, flows, (Flow){first + from, first + to});
}

static void join_correlations(Filler *filler)
{
    const TraceLog *log = filler->log;
    Map calls = {0};
    VEC(SortEntry) work = {0};
    for (uint32_t slice = 0; slice < filler->slice_count; slice++) {
        const TraceEvent *event = event_of_slice(filler, slice);
        Role role = filler->meanings[event->site].role;
        int64_t number = role == ROLE_CALL || role == ROLE_WORK ? argument_integer(filler, event, ARG_CORRELATION) : 0;
        if (number <= 0)
            continue;

        uint64_t key = (uint64_t)number ^ (uint64_t)log->sites.at[event->site].file << 48;
        if (role == ROLE_CALL)
            *map_at(&calls, &filler->scratch, key) = slice + 1;
        else
            *VEC_ADD(&filler->scratch, &work) = (SortEntry){key, slice};
    }

    FOR_EACH (entry, &work)
        if ((filler->launches[entry->item] = map_get(&calls, entry->key)))
            add_flow(filler, filler->launches[entry->item] - 1, entry->item);
}

typedef struct {
    uint64_t key;
    int64_t time_ps;
    uint32_t slice;
    StrId category;
    char phase;
} FlowPoint;

typedef VEC(FlowPoint) FlowPoints;

/* A flow from a framework's operator says why the work ran, and one from a runtime's call when it was launched. */
static void connect(Filler *filler, const FlowPoint *from, const FlowPoint *to)
{
    Role role = meaning_of_slice(filler, from->slice)->role;
    if (from->slice == to->slice || filler->launches[to->slice] == from->slice + 1)
        return;

    Str category = filler_text(filler, from->category);
    if (meaning_of_slice(filler, to->slice)->role == ROLE_WORK)
        (role == ROLE_CALL ? filler->launches : filler->causes)[to->slice] = from->slice + 1;
    else if (str_is(category, "fwdbwd") || str_is(category, "forward_backward"))
        filler->causes[to->slice] = from->slice + 1;
    add_flow(filler, from->slice, to->slice);
}

static FlowPoints list_flow_points(Filler *filler)
{
    const TraceLog *log = filler->log;
    StrId repeated = STR_EMPTY; /* Kineto draws each correlation as a flow too. */
    if (filler->profile->flows.count > filler->first_flow)
        interner_find(&log->strings, str_of("ac2g"), &repeated);

    FlowPoints points = {0};
    FOR_EACH (event, &log->events) {
        const TraceSite *site = &log->sites.at[event->site];
        if ((site->phase != 's' && site->phase != 't' && site->phase != 'f') ||
            (repeated && site->category == repeated))
            continue;

        uint32_t track = filler->lanes.at[filler->meanings[event->site].lane].track;
        if (track == NO_ROW || filler->profile->tracks.at[track].kind == KIND_SUMMARY)
            continue;

        int64_t time_ps = filler_time(filler, event);
        bool binds_to_next = site->phase == 'f' && !event->binds_to_enclosing;
        uint32_t slice = (binds_to_next ? slice_from : slice_around)(filler, track, time_ps);
        uint64_t key = event->id + key_of_pair(site->category, site->name);
        if (slice != NO_ROW)
            *VEC_ADD(&filler->scratch, &points) = (FlowPoint){key, time_ps, slice, site->category, site->phase};
    }
    return points;
}

/* An id may be used again. An end may also precede its start, where the two have different clocks. */
static void join_flows(Filler *filler)
{
    FlowPoints points = list_flow_points(filler);
    VEC_SORT_BY(&points, time_ps);

    Map sources = {0};
    FOR_EACH (point, &points) {
        uint32_t *first = point->phase == 's' ? map_at(&sources, &filler->scratch, point->key) : NULL;
        if (first && !*first)
            *first = (uint32_t)(point - points.at) + 1;
    }

    FOR_EACH (point, &points) {
        uint32_t source = map_get(&sources, point->key);
        if (source && point->phase != 's')
            connect(filler, &points.at[source - 1], point);
        if (source && point->phase != 'f')
            *map_at(&sources, &filler->scratch, point->key) = (uint32_t)(point - points.at) + 1;
    }
}

void link_slices(Filler *filler)
{
    filler->launches = ARENA_ARRAY(&filler->scratch, uint32_t, filler->slice_count);
    filler->causes = ARENA_ARRAY(&filler->scratch, uint32_t, filler->slice_count);
    join_correlations(filler);
    join_flows(filler);
}
