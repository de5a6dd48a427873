#include "model/intervals.h"

#include "base/sort.h"

void intervals_unite(Intervals *set)
{
    VEC_SORT_BY(set, start);

    size_t kept = 0;
    FOR_EACH (interval, set) {
        if (kept && interval->start <= set->at[kept - 1].end)
            set->at[kept - 1].end = MAX(set->at[kept - 1].end, interval->end);
        else
            set->at[kept++] = *interval;
    }
    set->count = kept;
}

Intervals intervals_subtract(Arena *arena, const Intervals *from, const Intervals *removed)
{
    Intervals left = {0};
    size_t next = 0;

    FOR_EACH (interval, from) {
        while (next < removed->count && removed->at[next].end <= interval->start)
            next++;

        int64_t start = interval->start;
        for (size_t i = next; i < removed->count && removed->at[i].start < interval->end; i++) {
            if (start < removed->at[i].start)
                *VEC_ADD(arena, &left) = (Interval){start, removed->at[i].start};
            start = removed->at[i].end;
        }

        if (start < interval->end)
            *VEC_ADD(arena, &left) = (Interval){start, interval->end};
    }
    return left;
}

int64_t intervals_length_within(const Intervals *set, Interval window)
{
    size_t first;
    PARTITION_POINT(first, set->count, i, set->at[i].end <= window.start);

    int64_t length = 0;
    for (size_t i = first; i < set->count && set->at[i].start < window.end; i++)
        length += MIN(set->at[i].end, window.end) - MAX(set->at[i].start, window.start);
    return length;
}

void time_split_finish(TimeSplit *split, Arena *arena)
{
    Intervals *parts = split->parts;
    Intervals *given[] = {&parts[TIME_COMPUTE], &parts[TIME_COMMUNICATION], &parts[TIME_TRANSFER]};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        intervals_unite(given[i]);
        if (given[i]->count)
            split->span = interval_cover(split->span, (Interval){given[i]->at[0].start, VEC_LAST(given[i])->end});
    }

    parts[TIME_IDLE] = (Intervals){&split->span, 1, 1};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i]->count || i == 0)
            parts[TIME_IDLE] = intervals_subtract(arena, &parts[TIME_IDLE], given[i]);

    parts[TIME_EXPOSED_COMMUNICATION] = intervals_subtract(arena, &parts[TIME_COMMUNICATION], &parts[TIME_COMPUTE]);
    parts[TIME_TRANSFER] = intervals_subtract(arena, &parts[TIME_TRANSFER], &parts[TIME_COMPUTE]);
    parts[TIME_TRANSFER] = intervals_subtract(arena, &parts[TIME_TRANSFER], &parts[TIME_COMMUNICATION]);
}
