/* buckets.h: groups numbered items by a small integer, keeping their order within each group. */
#pragma once
#include "base/arena.h"

/* Items with this group are left out. */
#define NO_GROUP UINT32_MAX

typedef struct {
    uint32_t *items; /* Group after group. */
    uint32_t *starts;
} Buckets;

typedef struct {
    const uint32_t *at;
    size_t count;
} Bucket;

Buckets buckets_build(Arena *arena, const uint32_t *group_of, size_t item_count, size_t group_count);

static inline Bucket bucket_of(const Buckets *buckets, size_t group)
{
    return (Bucket){buckets->items + buckets->starts[group], buckets->starts[group + 1] - buckets->starts[group]};
}
