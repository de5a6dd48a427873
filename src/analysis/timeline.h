/* timeline.h: what a window of a timeline shows, at a cost that follows what is visible and not the profile's size.
 *
 * Each track's slices are dealt into lanes, in which none overlap. Both starts and ends are in order there, so the
 * next slice worth drawing is one search away. */
#pragma once
#include "model/intervals.h"
#include "model/profile.h"

typedef struct {
    uint32_t *rows; /* Of slices, or on a counter's track of samples; lane after lane. */
    uint32_t count;
    uint32_t lane_count;
    const uint32_t *lane_starts; /* One more than there are lanes. */
    Interval span;
    bool has_overlaps; /* Otherwise each slice lies inside one of the lane before. */
} TrackLanes;

/* Any number of threads may read it. */
typedef struct {
    Arena arena;
    const Profile *profile;
    TrackLanes *tracks; /* One for each of the profile's. */
    Interval span;      /* INTERVAL_NONE when there is nothing. */
} TimelineIndex;

void timeline_index_build(TimelineIndex *index, const Profile *profile);
void timeline_index_free(TimelineIndex *index);

typedef struct {
    int64_t start_ps;
    uint32_t row;
    uint32_t lane; /* Its depth, where slices nest. */
} Shown;

typedef VEC(Shown) ShownRows;

/* All zeros leaves nothing out. */
typedef struct {
    /* A row is left out if it ends within this time of one that is kept in its lane. So every longer one appears, and
     * no busy stretch looks empty. */
    int64_t step_ps;
    bool drops_hidden; /* A short slice is also left out where the one above it is short too. */
} Thinning;

/* The rows of a track that touch the window, by start and outermost first. */
ShownRows timeline_window(const TimelineIndex *index, uint32_t track, Interval window, Thinning thinning, Arena *arena);

/* The same for the rows whose name passes. `passes` has a flag for each of the profile's strings. */
ShownRows timeline_search(const TimelineIndex *index, uint32_t track, const bool *passes, Arena *arena);
