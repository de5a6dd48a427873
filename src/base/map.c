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
