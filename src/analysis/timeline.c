#include "analysis/timeline.h"

#include <pthread.h>

#include "base/buckets.h"
#include "base/pool.h"
#include "base/sort.h"

enum { PARTS = 8 };

/* Slices and samples, read alike. */
typedef struct {
    const char *starts, *ends, *tracks;
    size_t size, count;
} Rows;

static Rows slice_rows(const Profile *profile)
{
    const Slice *first = profile->slices.at;
    return first ? (Rows){(const char *)&first->start_ps, (const char *)&first->end_ps, (const char *)&first->track,
                          sizeof *first, profile->slices.count}
                 : (Rows){0};
}

static Rows sample_rows(const Profile *profile)
{
    const CounterSample *first = profile->counters.at;
    return first ? (Rows){(const char *)&first->time_ps, (const char *)&first->time_ps, (const char *)&first->track,
                          sizeof *first, profile->counters.count}
                 : (Rows){0};
}

static Rows rows_of_track(const Profile *profile, size_t track)
{
    return profile->tracks.at[track].kind == KIND_COUNTER ? sample_rows(profile) : slice_rows(profile);
}

ALWAYS_INLINE Interval span_of(const Rows *rows, uint32_t row)
{
    return (Interval){(int64_t)load_u64((const uint8_t *)rows->starts + row * rows->size),
                      (int64_t)load_u64((const uint8_t *)rows->ends + row * rows->size)};
}

ALWAYS_INLINE uint32_t track_of(const Rows *rows, size_t row)
{
    return load_u32((const uint8_t *)rows->tracks + row * rows->size);
}

/* ---- Rows by track ---- */

typedef struct {
    Rows rows;
    uint32_t *places[PARTS]; /* For each track: first how many rows the part has, and then where the next goes. */
    uint32_t *dealt;
} Dealing;

/* Rows mostly come in long runs of one track. */
static void deal_part(void *context, size_t part)
{
    const Dealing *dealing = context;
    const Rows rows = dealing->rows;
    for (size_t row = rows.count * part / PARTS, end = rows.count * (part + 1) / PARTS; row < end;) {
        uint32_t track = track_of(&rows, row), place = dealing->places[part][track];
        for (; row < end && track_of(&rows, row) == track; row++, place++)
            if (dealing->dealt)
                dealing->dealt[place] = (uint32_t)row;
        dealing->places[part][track] = place;
    }
}

static void deal_to_tracks(TimelineIndex *index, Rows rows, bool are_samples)
{
    const Profile *profile = index->profile;
    Arena scratch = {0};
    Dealing dealing = {.rows = rows};
    for (size_t part = 0; part < PARTS; part++)
        dealing.places[part] = ARENA_ARRAY(&scratch, uint32_t, profile->tracks.count);
    parallel_for(PARTS, deal_part, &dealing);

    dealing.dealt = ARENA_ARRAY(&index->arena, uint32_t, rows.count);
    for (uint32_t track = 0, next = 0; track < profile->tracks.count; track++) {
        uint32_t first = next;
        for (size_t part = 0; part < PARTS; part++) {
            uint32_t count = dealing.places[part][track];
            dealing.places[part][track] = next;
            next += count;
        }
        if ((profile->tracks.at[track].kind == KIND_COUNTER) == are_samples)
            index->tracks[track] = (TrackLanes){dealing.dealt + first, .count = next - first};
    }

    parallel_for(PARTS, deal_part, &dealing);
    arena_free(&scratch);
}

/* ---- Lanes ---- */

static void sort_rows(const Rows *rows, TrackLanes *track, Arena *scratch)
{
    SortEntry *order = ARENA_ARRAY(scratch, SortEntry, track->count);
    for (uint32_t i = 0; i < track->count; i++)
        order[i] = (SortEntry){sort_key_signed(span_of(rows, track->rows[i]).start), track->rows[i]};
    sort_entries(order, track->count);

    SORT_TIES(order, track->count, entry, ~sort_key_signed(span_of(rows, entry->item).end));
    for (uint32_t i = 0; i < track->count; i++)
        track->rows[i] = order[i].item;
}

/* A slice goes below the one that holds it. One that only overlaps another takes the first lane that is free.
 * Fails unless the rows are in the order of nesting. */
static bool choose_lanes(const Rows *rows, TrackLanes *track, uint32_t *lanes, Arena *scratch)
{
    VEC(int64_t) ends = {0};
    Interval last = {INT64_MIN, INT64_MAX}, all = INTERVAL_NONE;
    size_t lane = 0;

    for (uint32_t i = 0; i < track->count; i++, lane++) {
        Interval span = span_of(rows, track->rows[i]);
        if (span.start < last.start || (span.start == last.start && span.end > last.end))
            return false;

        while (lane && ends.at[lane - 1] <= span.start)
            lane--;
        if (lane && ends.at[lane - 1] < span.end) {
            track->has_overlaps = true;
            lane = 0;
        }
        while (lane < ends.count && ends.at[lane] > span.start)
            lane++;

        *(lane < ends.count ? &ends.at[lane] : VEC_ADD(scratch, &ends)) = span.end;
        lanes[i] = (uint32_t)lane;
        all = interval_cover(all, last = span);
    }

    track->lane_count = (uint32_t)ends.count;
    track->span = all;
    return true;
}

typedef struct {
    TimelineIndex *index;
    const SortEntry *longest_first;
    pthread_mutex_t lock; /* Guards the index's arena. */
} Laying;

static void lay_track(void *context, size_t task)
{
    Laying *laying = context;
    TrackLanes *track = &laying->index->tracks[laying->longest_first[task].item];
    const Rows rows = rows_of_track(laying->index->profile, laying->longest_first[task].item);
    Arena scratch = {0};

    uint32_t *lanes = ARENA_ARRAY(&scratch, uint32_t, track->count);
    while (!choose_lanes(&rows, track, lanes, &scratch))
        sort_rows(&rows, track, &scratch);

    Buckets buckets = {.starts = (uint32_t[]){0, track->count}};
    if (track->lane_count > 1) {
        buckets = buckets_build(&scratch, lanes, track->count, track->lane_count);
        for (uint32_t i = 0; i < track->count; i++)
            lanes[i] = track->rows[buckets.items[i]];
        memcpy(track->rows, lanes, track->count * sizeof *lanes);
    }

    pthread_mutex_lock(&laying->lock);
    track->lane_starts = vec_copy(&laying->index->arena, buckets.starts, track->lane_count + 1, sizeof(uint32_t));
    pthread_mutex_unlock(&laying->lock);
    arena_free(&scratch);
}

void timeline_index_build(TimelineIndex *index, const Profile *profile)
{
    size_t count = profile->tracks.count;
    *index = (TimelineIndex){.profile = profile, .span = INTERVAL_NONE};
    index->tracks = ARENA_ARRAY(&index->arena, TrackLanes, count);
    deal_to_tracks(index, slice_rows(profile), false);
    deal_to_tracks(index, sample_rows(profile), true);

    SortEntry *order = ARENA_ARRAY(&index->arena, SortEntry, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (SortEntry){~index->tracks[i].count, i};
    sort_entries(order, count);

    Laying laying = {index, order, PTHREAD_MUTEX_INITIALIZER};
    parallel_for(count, lay_track, &laying);
    for (size_t i = 0; i < count; i++)
        index->span = interval_cover(index->span, index->tracks[i].span);
}

void timeline_index_free(TimelineIndex *index)
{
    arena_free(&index->arena);
}

/* ---- Questions ---- */

/* How many of a lane's rows end by that time. They are about as many as `guess`, so the search starts there. */
static size_t count_ended(const Rows *rows, const uint32_t *lane, size_t count, int64_t time_ps, size_t guess)
{
    size_t low = 0, high = MIN(guess + 1, count), ended;
    for (; high < count && span_of(rows, lane[high - 1]).end <= time_ps; high = MIN(2 * high, count))
        low = high;

    PARTITION_POINT(ended, high - low, i, span_of(rows, lane[low + i]).end <= time_ps);
    return low + ended;
}

typedef struct {
    Rows rows;
    Interval window;
    Thinning thinning;
    bool has_overlaps;
    Arena *arena;
    ShownRows shown;
    size_t above, end_above; /* What is shown of the lane before, from the first that may still hold a slice. */
} Scan;

static bool is_below_long_one(Scan *scan, Interval span)
{
    for (; scan->above < scan->end_above; scan->above++) {
        Interval above = span_of(&scan->rows, scan->shown.at[scan->above].row);
        if (above.end >= span.start && above.end - above.start > scan->thinning.step_ps)
            return above.start <= span.end;
    }
    return false;
}

static void scan_lane(Scan *scan, uint32_t lane, const uint32_t *at, const uint32_t *end)
{
    const Rows rows = scan->rows;
    int64_t step_ps = scan->thinning.step_ps;
    bool drops_hidden = lane && step_ps && scan->thinning.drops_hidden;
    at += count_ended(&rows, at, (size_t)(end - at), MAX(scan->window.start, INT64_MIN + 1) - 1, (size_t)(end - at));

    for (size_t skipped = 0; at < end && span_of(&rows, *at).start <= scan->window.end; at += skipped) {
        Interval span = span_of(&rows, *at++);
        int64_t next_ps = MIN(span.end, INT64_MAX - step_ps) + step_ps;
        if (!drops_hidden || span.end - span.start > step_ps || is_below_long_one(scan, span))
            *VEC_ADD(scan->arena, &scan->shown) = (Shown){span.start, at[-1], lane};
        else if (!scan->has_overlaps) /* Then nothing shows before the next long slice above. */
            next_ps = scan->above < scan->end_above ? scan->shown.at[scan->above].start_ps - 1 : INT64_MAX;

        if (step_ps)
            skipped = count_ended(&rows, at, (size_t)(end - at), next_ps, skipped);
    }
}

ShownRows timeline_window(const TimelineIndex *index, uint32_t track, Interval window, Thinning thinning, Arena *arena)
{
    const TrackLanes *lanes = &index->tracks[track];
    Scan scan = {rows_of_track(index->profile, track), window, thinning, lanes->has_overlaps, .arena = arena};
    for (uint32_t lane = 0; lane < lanes->lane_count; lane++) {
        size_t first = scan.shown.count;
        scan_lane(&scan, lane, lanes->rows + lanes->lane_starts[lane], lanes->rows + lanes->lane_starts[lane + 1]);
        scan.above = first;
        scan.end_above = scan.shown.count;
    }

    VEC_SORT_BY(&scan.shown, start_ps);
    return scan.shown;
}

ShownRows timeline_search(const TimelineIndex *index, uint32_t track, const bool *passes, Arena *arena)
{
    const Profile *profile = index->profile;
    if (profile->tracks.at[track].kind == KIND_COUNTER)
        return passes[profile->tracks.at[track].name] ? timeline_window(index, track, index->span, (Thinning){0}, arena)
                                                      : (ShownRows){0};

    const TrackLanes *lanes = &index->tracks[track];
    ShownRows shown = {0};
    for (uint32_t lane = 0; lane < lanes->lane_count; lane++) {
        for (uint32_t i = lanes->lane_starts[lane]; i < lanes->lane_starts[lane + 1]; i++) {
            const Slice *slice = &profile->slices.at[lanes->rows[i]];
            if (passes[slice->name])
                *VEC_ADD(arena, &shown) = (Shown){slice->start_ps, lanes->rows[i], lane};
        }
    }
    VEC_SORT_BY(&shown, start_ps);
    return shown;
}
