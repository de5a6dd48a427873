/* tally.h: group by a key, and add up. */
#pragma once
#include "base/map.h"

/* Doubles hold integers exactly up to 2^53, and never overflow on damaged input. */
typedef struct {
    uint64_t key;
    uint64_t count;
    double total, min, max;
} Tally;

/* All zeros is empty. */
typedef struct {
    Map numbers;
    VEC(Tally) groups; /* In the order first seen, until sorted. */
} Tallies;

static inline void tally_add(Tally *tally, double value)
{
    tally->min = tally->count ? MIN(tally->min, value) : value;
    tally->max = tally->count ? MAX(tally->max, value) : value;
    tally->total += value;
    tally->count++;
}

static inline double tally_mean(const Tally *tally)
{
    return tally->count ? tally->total / (double)tally->count : 0;
}

/* The key's group, made if it is new. Valid until the next one is made. */
static inline Tally *tally_of(Tallies *tallies, Arena *arena, uint64_t key)
{
    uint32_t number = map_number(&tallies->numbers, arena, key);
    if (number == tallies->groups.count)
        *VEC_ADD(arena, &tallies->groups) = (Tally){.key = key};
    return &tallies->groups.at[number];
}

void tally_merge(Tally *into, const Tally *other);
double tallies_total(const Tallies *tallies);

/* Puts the largest total first. Nothing can be added afterward. */
void tallies_rank(Tallies *tallies);
