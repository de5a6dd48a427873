/* map.h: a hash table from 64-bit keys to 32-bit values, in an arena. */
#pragma once
#include "base/arena.h"

typedef struct {
    uint64_t key;
    uint32_t value;
    bool used;
} MapSlot;

/* All zeros is an empty map. */
typedef struct {
    MapSlot *slots;
    size_t count, capacity;
} Map;

/* A product with this, 2^64 over the golden ratio, spreads a key over all the bits, so that another can be added. */
#define KEY_SPREAD UINT64_C(0x9E3779B97F4A7C15)

/* Makes room for `total` keys, which saves growing step by step. */
void map_reserve(Map *map, Arena *arena, size_t total);

static inline MapSlot *map_probe(const Map *map, uint64_t key)
{
    uint64_t hash = (key ^ key >> 32) * KEY_SPREAD;
    for (size_t i = (size_t)(hash >> 32 ^ hash >> 15);; i++) {
        MapSlot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->used || slot->key == key)
            return slot;
    }
}

/* The key's value, or 0 when it has none. */
static inline uint32_t map_get(const Map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value : 0;
}

/* Where the key's value is kept, starting at 0. Valid until the next key is added. */
static inline uint32_t *map_at(Map *map, Arena *arena, uint64_t key)
{
    if (map->count * 2 >= map->capacity)
        map_reserve(map, arena, map->count + 1);

    MapSlot *slot = map_probe(map, key);
    map->count += !slot->used;
    slot->used = true;
    slot->key = key;
    return &slot->value;
}

static inline uint64_t key_of_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* Numbers distinct keys from 0 in the order they are first seen. A result equal to the count before the call
 * means that the key is new. Such a map stores each number plus one. */
static inline uint32_t map_number(Map *map, Arena *arena, uint64_t key)
{
    uint32_t *value = map_at(map, arena, key);
    if (!*value)
        *value = (uint32_t)map->count;
    return *value - 1;
}

/* The number that `map_number` gave the key, or UINT32_MAX. */
static inline uint32_t map_find_number(const Map *map, uint64_t key)
{
    return map_get(map, key) - 1;
}

/* A map for keys that are made of ids which count up, such as those of strings. Each key comes with a place, which must
 * follow from it: the largest of its ids will do. The first key of each place lies in an array, so that many new keys
 * touch memory in order, where a hash table would miss the cache for each. All zeros is empty. */
typedef struct {
    VEC(MapSlot) firsts;
    Map others;
    size_t count;
} PlacedMap;

uint32_t *placed_at_slowly(PlacedMap *map, Arena *arena, uint64_t key, uint32_t place);

/* Like `map_at`. */
static inline uint32_t *placed_at(PlacedMap *map, Arena *arena, uint64_t key, uint32_t place)
{
    MapSlot *first = place < map->firsts.capacity ? &map->firsts.at[place] : NULL;
    return first && first->used && first->key == key ? &first->value : placed_at_slowly(map, arena, key, place);
}

/* Like `map_number`. */
static inline uint32_t placed_number(PlacedMap *map, Arena *arena, uint64_t key, uint32_t place)
{
    uint32_t *value = placed_at(map, arena, key, place);
    if (!*value)
        *value = (uint32_t)map->count;
    return *value - 1;
}
