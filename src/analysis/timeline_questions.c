#include "analysis/timeline_questions.h"

#include "base/sort.h"
#include "base/text.h"

/* ---- Nesting ---- */

/* How many of a lane's slices start by that time, counted from the track's first. */
static size_t started_by(const TimelineIndex *index, const TrackLanes *lanes, uint32_t lane, int64_t time_ps)
{
    size_t first = lanes->lane_starts[lane], started;
    const Slice *slices = index->profile->slices.at;
    PARTITION_POINT(started, lanes->lane_starts[lane + 1] - first, i,
                    slices[lanes->rows[first + i]].start_ps <= time_ps);
    return first + started;
}

uint32_t timeline_lane_of(const TimelineIndex *index, uint32_t slice)
{
    const Slice *slices = index->profile->slices.at;
    const TrackLanes *lanes = &index->tracks[slices[slice].track];
    for (uint32_t lane = 0; lane + 1 < lanes->lane_count; lane++)
        for (size_t end = started_by(index, lanes, lane, slices[slice].start_ps);
             end > lanes->lane_starts[lane] && slices[lanes->rows[end - 1]].start_ps == slices[slice].start_ps; end--)
            if (lanes->rows[end - 1] == slice)
                return lane;
    return MAX(lanes->lane_count, 1) - 1;
}

uint32_t timeline_parent_of(const TimelineIndex *index, uint32_t slice)
{
    const Slice *slices = index->profile->slices.at;
    const TrackLanes *lanes = &index->tracks[slices[slice].track];
    uint32_t lane = timeline_lane_of(index, slice);
    size_t end = lane ? started_by(index, lanes, lane - 1, slices[slice].start_ps) : 0;
    bool is_held =
        lane && end > lanes->lane_starts[lane - 1] && slices[lanes->rows[end - 1]].end_ps >= slices[slice].end_ps;
    return is_held ? lanes->rows[end - 1] : NO_ROW;
}

/* ---- Search ---- */

static bool precedes(SlicePlace a, SlicePlace b)
{
    return a.start_ps != b.start_ps ? a.start_ps < b.start_ps : a.row < b.row;
}

static const bool *names_holding(const Profile *profile, Str text, Arena *arena)
{
    const char *needle = arena_copy_lower(arena, text);
    bool *passes = ARENA_ARRAY(arena, bool, profile->strings.texts.count);
    for (StrId id = 0; text.len && id < profile->strings.texts.count; id++)
        passes[id] = str_contains_any_case(profile_text(profile, id), needle);
    return passes;
}

/* The matches on one side of where the search starts. */
typedef struct {
    SlicePlace first, last;
    size_t count;
} Matches;

Match timeline_find(const Profile *profile, Str text, SlicePlace from, bool backward)
{
    Arena scratch = {0};
    const bool *passes = names_holding(profile, text, &scratch);
    Matches before = {0}, after = {0};
    for (uint32_t row = 0; row < profile->slices.count; row++) {
        if (!passes[profile->slices.at[row].name])
            continue;

        SlicePlace place = {profile->slices.at[row].start_ps, row};
        Matches *side = (backward ? precedes(place, from) : !precedes(from, place)) ? &before : &after;
        side->first = !side->count || precedes(place, side->first) ? place : side->first;
        side->last = !side->count || precedes(side->last, place) ? place : side->last;
        side->count++;
    }
    arena_free(&scratch);

    size_t count = before.count + after.count;
    if (!count)
        return (Match){.row = NO_ROW};
    if (backward)
        return before.count ? (Match){before.last.row, before.count - 1, count}
                            : (Match){after.last.row, count - 1, count};
    return after.count ? (Match){after.first.row, before.count, count} : (Match){before.first.row, 0, count};
}

/* ---- Totals ---- */

void timeline_add_totals(const TimelineIndex *index, uint32_t track, Interval window, RangeTotals *totals, Arena *arena)
{
    if (index->profile->tracks.at[track].kind == KIND_COUNTER)
        return;

    Arena scratch = {0};
    struct Open {
        int64_t end_ps;
        size_t group; /* Plus one. */
    } *open = ARENA_ARRAY(&scratch, struct Open, index->tracks[track].lane_count);

    ShownRows rows = timeline_window(index, track, window, (Thinning){0}, &scratch);
    FOR_EACH (shown, &rows) {
        const Slice *slice = &index->profile->slices.at[shown->row];
        double inside_ps = (double)(MIN(slice->end_ps, window.end) - MAX(slice->start_ps, window.start));
        if (inside_ps <= 0 && slice->end_ps > slice->start_ps)
            continue;

        Tally *tally = tally_of(&totals->times, arena, slice->name);
        size_t group = (size_t)(tally - totals->times.groups.at);
        if (group == totals->self_ps.count)
            *VEC_ADD(arena, &totals->self_ps) = 0;

        tally_add(tally, inside_ps);
        totals->self_ps.at[group] += inside_ps;
        open[shown->lane] = (struct Open){slice->end_ps, group + 1};
        if (shown->lane && open[shown->lane - 1].group && open[shown->lane - 1].end_ps >= slice->end_ps)
            totals->self_ps.at[open[shown->lane - 1].group - 1] -= inside_ps;
    }
    arena_free(&scratch);
}

/* ---- Counters ---- */

CounterBuckets timeline_counter(const TimelineIndex *index, uint32_t track, Interval window, int64_t step_ps,
                                Arena *arena)
{
    const TrackLanes *lanes = &index->tracks[track];
    const CounterSample *samples = index->profile->counters.at;
    size_t first, end;
    PARTITION_POINT(first, lanes->count, i, samples[lanes->rows[i]].time_ps < window.start);
    PARTITION_POINT(end, lanes->count, i, samples[lanes->rows[i]].time_ps <= window.end);

    CounterBuckets buckets = {0};
    for (size_t i = first - (first > 0); i < MIN(end + 1, lanes->count); i++) {
        const CounterSample *sample = &samples[lanes->rows[i]];
        if (!buckets.count || sample->time_ps - VEC_LAST(&buckets)->time_ps > step_ps)
            *VEC_ADD(arena, &buckets) = (CounterBucket){sample->time_ps, sample->value, sample->value, sample->value};

        CounterBucket *bucket = VEC_LAST(&buckets);
        bucket->least = MIN(bucket->least, sample->value);
        bucket->most = MAX(bucket->most, sample->value);
        bucket->last = sample->value;
    }
    return buckets;
}
