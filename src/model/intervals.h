/* intervals.h: sets of time, in any one unit. */
#pragma once
#include "base/arena.h"

typedef struct {
    int64_t start, end;
} Interval;

typedef VEC(Interval) Intervals;

/* The interval that `interval_cover` starts from. */
#define INTERVAL_NONE ((Interval){INT64_MAX, INT64_MIN})

static inline Interval interval_cover(Interval a, Interval b)
{
    return (Interval){MIN(a.start, b.start), MAX(a.end, b.end)};
}

/* Merges with the last where it can, which keeps a set small that is filled in the order of time. */
static inline void intervals_add(Arena *arena, Intervals *set, Interval added)
{
    Interval *last = set->count ? VEC_LAST(set) : NULL;
    if (last && last->start <= added.start && added.start <= last->end)
        last->end = MAX(last->end, added.end);
    else
        *VEC_ADD(arena, set) = added;
}

static inline Interval interval_moved(Interval interval, int64_t by)
{
    return (Interval){interval.start + by, interval.end + by};
}

/* Sorts the intervals and merges those that overlap or touch. The functions below need sets in this form. */
void intervals_unite(Intervals *set);

Intervals intervals_subtract(Arena *arena, const Intervals *from, const Intervals *removed);

/* How much of the set lies inside `window`. */
int64_t intervals_length_within(const Intervals *set, Interval window);

/* What a device does at each moment of a span. The parts other than TIME_COMMUNICATION do not overlap, and
 * together they cover the span. */
typedef enum {
    TIME_COMPUTE,
    TIME_COMMUNICATION,
    TIME_EXPOSED_COMMUNICATION, /* No compute hides it. */
    TIME_IDLE,
    TIME_TRANSFER, /* Copies that nothing above hides. */
    TIME_PARTS,
} TimePart;

typedef struct {
    Interval span;
    Intervals parts[TIME_PARTS];
} TimeSplit;

/* Takes the raw intervals of compute, communication and transfers, and derives the rest. The span grows to cover
 * them all. */
void time_split_finish(TimeSplit *split, Arena *arena);
