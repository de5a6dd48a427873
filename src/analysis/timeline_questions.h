/* timeline_questions.h: what someone who looks at a timeline asks about it. */
#pragma once
#include "analysis/tally.h"
#include "analysis/timeline.h"

uint32_t timeline_lane_of(const TimelineIndex *index, uint32_t slice);

/* The slice in the lane above that holds it, or NO_ROW. */
uint32_t timeline_parent_of(const TimelineIndex *index, uint32_t slice);

/* Slices are ordered by start and then by row. */
typedef struct {
    int64_t start_ps;
    uint32_t row;
} SlicePlace;

typedef struct {
    uint32_t row; /* NO_ROW when nothing matches. */
    size_t position, count;
} Match;

/* The first slice after `from`, or the last before it, whose name holds `text` in any case. It wraps around. */
Match timeline_find(const Profile *profile, Str text, SlicePlace from, bool backward);

/* By the id of their name: the part of each slice that lies in the window, and the same without what it holds. */
typedef struct {
    Tallies times;
    VEC(double) self_ps; /* One for each group. */
} RangeTotals;

void timeline_add_totals(const TimelineIndex *index, uint32_t track, Interval window, RangeTotals *totals,
                         Arena *arena);

typedef struct {
    int64_t time_ps;
    double least, most, last;
} CounterBucket;

typedef VEC(CounterBucket) CounterBuckets;

/* A counter's samples in the window, joined within `step_ps`, with one more on each side. No peak is lost. */
CounterBuckets timeline_counter(const TimelineIndex *index, uint32_t track, Interval window, int64_t step_ps,
                                Arena *arena);
