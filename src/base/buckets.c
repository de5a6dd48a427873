#include "base/buckets.h"

Buckets buckets_build(Arena *arena, const uint32_t *group_of, size_t item_count, size_t group_count)
{
    /* Each count goes two places on, so that filling the groups leaves each start in its own place. */
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, group_count + 2);
    for (size_t item = 0; item < item_count; item++)
        if (group_of[item] != NO_GROUP)
            starts[group_of[item] + 2]++;

    for (size_t group = 2; group < group_count + 2; group++)
        starts[group] += starts[group - 1];

    uint32_t *items = ARENA_ARRAY(arena, uint32_t, starts[group_count + 1]);
    for (size_t item = 0; item < item_count; item++)
        if (group_of[item] != NO_GROUP)
            items[starts[group_of[item] + 1]++] = (uint32_t)item;
    return (Buckets){items, starts};
}
