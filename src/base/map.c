#include "base/map.h"

void map_reserve(Map *map, Arena *arena, size_t total)
{
    if (total * 2 <= map->capacity)
        return;

    Map grown = {.count = map->count, .capacity = 16};
    while (grown.capacity < total * 2)
        grown.capacity *= 2;
    grown.slots = ARENA_ARRAY(arena, MapSlot, grown.capacity);

    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].used)
            *map_probe(&grown, map->slots[i].key) = map->slots[i];
    *map = grown;
}

uint32_t *placed_at_slowly(PlacedMap *map, Arena *arena, uint64_t key, uint32_t place)
{
    MapSlot *other = map->others.count ? map_probe(&map->others, key) : NULL;
    if (other && other->used)
        return &other->value;

    /* The array must stay in proportion to the keys. */
    if (place < 8 * ++map->count + 256)
        VEC_RESERVE(arena, &map->firsts, (size_t)place + 1);
    if (place >= map->firsts.capacity || map->firsts.at[place].used)
        return map_at(&map->others, arena, key);

    map->firsts.at[place] = (MapSlot){key, 0, true};
    return &map->firsts.at[place].value;
}
