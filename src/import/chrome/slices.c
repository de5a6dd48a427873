/* Lays the slices out track by track, each track in time order with the outer slice first. */
#include "base/pool.h"
#include "base/sort.h"
#include "import/chrome/filler.h"

/* While they are being sorted, slices carry the number of their event in `group`. */

static bool precedes(const Slice *a, const Slice *b)
{
    return a->start_ps != b->start_ps ? a->start_ps < b->start_ps : a->end_ps > b->end_ps;
}

static size_t run_end(const Slice *slices, size_t start, size_t count)
{
    size_t end = MIN(start + 1, count);
    while (end < count && !precedes(&slices[end], &slices[end - 1]))
        end++;
    return end;
}

/* Merges from the back, so that only the second run needs a copy. */
static void merge_runs(Slice *slices, size_t middle, size_t count, Slice *spare)
{
    memcpy(spare, slices + middle, (count - middle) * sizeof *spare);
    for (size_t left = middle, right = count - middle; right;) {
        bool takes_left = left && precedes(&spare[right - 1], &slices[left - 1]);
        slices[--count] = takes_left ? slices[--left] : spare[--right];
    }
}

/* A profiler writes each kind of event in order, so a track is a few long runs. */
static void sort_track(Slice *slices, size_t count)
{
    Arena scratch = {0};
    VEC(size_t) ends = {0};
    for (size_t end = 0; end < count;)
        *VEC_ADD(&scratch, &ends) = end = run_end(slices, end, count);

    Slice *spare = ARENA_ARRAY(&scratch, Slice, ends.count > 1 ? count : 0);
    while (ends.count > 1) {
        size_t kept = 0;
        for (size_t i = 0, start = 0; i < ends.count; i += 2) {
            size_t end = ends.at[MIN(i + 1, ends.count - 1)];
            merge_runs(slices + start, ends.at[i] - start, end - start, spare);
            ends.at[kept++] = start = end;
        }
        ends.count = kept;
    }
    arena_free(&scratch);
}

static void finish_track(void *context, size_t track)
{
    Filler *filler = context;
    uint32_t first = filler->track_starts[track], end = filler->track_starts[track + 1];
    sort_track(filler->slices + first, end - first);

    for (uint32_t i = first; i < end; i++) {
        Slice *slice = &filler->slices[i];
        uint32_t parent = i == first ? NO_ROW : i - 1;
        while (parent != NO_ROW && filler->slices[parent].end_ps <= slice->start_ps)
            parent = filler->parents[parent];

        filler->parents[i] = parent;
        filler->events[i] = slice->group;
        slice->group = 0;
    }
}

/* ---- Slices that are written as a beginning and an end ---- */

typedef struct {
    uint64_t key;
    int64_t time_ps;
    uint32_t event;
} Bound;

/* Gives the end of each beginning that has one, by its position in `bounds`. */
static Map pair_bounds(Filler *filler, const Bound **sorted)
{
    const TraceLog *log = filler->log;
    VEC(Bound) bounds = {0};
    FOR_EACH (event, &log->events) {
        const TraceSite *site = &log->sites.at[event->site];
        if ((site->phase | 0x20) != 'b' && (site->phase | 0x20) != 'e')
            continue;

        uint64_t key = site->phase < 'a' ? filler->meanings[event->site].lane
                                         : event->id + key_of_pair(site->category + 1, site->process);
        *VEC_ADD(&filler->scratch, &bounds) =
            (Bound){key, filler_time(filler, event), (uint32_t)(event - log->events.at)};
    }
    VEC_SORT_BY(&bounds, time_ps);
    VEC_SORT_BY(&bounds, key);

    Map ends = {0};
    VEC(uint32_t) open = {0};
    FOR_EACH (bound, &bounds) {
        open.count = bound > bounds.at && bound[-1].key == bound->key ? open.count : 0;
        if ((filler_site(filler, &log->events.at[bound->event])->phase | 0x20) == 'b')
            *VEC_ADD(&filler->scratch, &open) = bound->event;
        else if (open.count)
            *map_at(&ends, &filler->scratch, open.at[--open.count]) = (uint32_t)(bound - bounds.at) + 1;
    }
    *sorted = bounds.at;
    return ends;
}

/* ---- The whole ---- */

static bool is_slice(const Filler *filler, const TraceEvent *event)
{
    return filler->meanings[event->site].track != NO_ROW && event->start_ns >= filler->trace->first_ns;
}

static void place_slices(Filler *filler, uint32_t *next)
{
    const TraceLog *log = filler->log;
    const Bound *bounds = NULL;
    bool has_bounds = false;
    FOR_EACH (site, &log->sites)
        has_bounds |= (site->phase | 0x20) == 'b';
    Map ends = has_bounds ? pair_bounds(filler, &bounds) : (Map){0};

    FOR_EACH (event, &log->events) {
        if (!is_slice(filler, event))
            continue;

        const Meaning *meaning = &filler->meanings[event->site];
        uint32_t number = (uint32_t)(event - log->events.at), end = map_get(&ends, number);
        int64_t start_ps = filler_time(filler, event);
        int64_t end_ps = end && bounds ? bounds[end - 1].time_ps
                                       : start_ps + (log->sites.at[event->site].phase == 'X' ? event->duration_ps : 0);
        filler->slices[next[meaning->track - filler->first_track]++] =
            (Slice){start_ps, end_ps, meaning->track, meaning->name, meaning->category, number};
    }
}

void lay_out_slices(Filler *filler)
{
    Profile *profile = filler->profile;
    size_t track_count = profile->tracks.count - filler->first_track;
    uint32_t *starts = filler->track_starts = ARENA_ARRAY(&filler->scratch, uint32_t, track_count + 1);
    FOR_EACH (event, &filler->log->events)
        if (is_slice(filler, event))
            starts[filler->meanings[event->site].track - filler->first_track + 1]++;
    for (size_t track = 0; track < track_count; track++)
        starts[track + 1] += starts[track];

    filler->slice_count = starts[track_count];
    VEC_RESERVE(&profile->arena, &profile->slices, filler->first_slice + filler->slice_count + 1);
    profile->slices.count = filler->first_slice + filler->slice_count;
    filler->slices = profile->slices.at + filler->first_slice;
    filler->events = ARENA_ARRAY(&filler->scratch, uint32_t, filler->slice_count);
    filler->parents = ARENA_ARRAY(&filler->scratch, uint32_t, filler->slice_count);

    place_slices(filler, vec_copy(&filler->scratch, starts, track_count + 1, sizeof *starts));
    parallel_for(track_count, finish_track, filler);
}

uint32_t slice_from(const Filler *filler, uint32_t track, int64_t time_ps)
{
    const uint32_t *starts = filler->track_starts + (track - filler->first_track);
    size_t found;
    PARTITION_POINT(found, starts[1] - starts[0], i, filler->slices[starts[0] + i].start_ps < time_ps);
    return starts[0] + found < starts[1] ? starts[0] + (uint32_t)found : NO_ROW;
}

uint32_t slice_around(const Filler *filler, uint32_t track, int64_t time_ps)
{
    const uint32_t *starts = filler->track_starts + (track - filler->first_track);
    uint32_t after = MIN(slice_from(filler, track, time_ps + 1), starts[1]);
    uint32_t slice = after > starts[0] ? after - 1 : NO_ROW;
    while (slice != NO_ROW && filler->slices[slice].end_ps < time_ps)
        slice = filler->parents[slice];
    return slice;
}
