#include "import/msprof/batches.h"

#include "base/map.h"
#include "base/sort.h"

enum { STREAM_DESTROYED = 65535 };

typedef struct {
    uint16_t batch;
    uint32_t last; /* The stream's latest item since its last flip, plus one. */
} Stream;

typedef struct {
    Arena arena;
    char *items;
    size_t size;
    uint32_t *previous; /* For each item, what `last` was before it. */
    Map numbers;
    VEC(Stream) streams;
} Sweep;

static TaskStamp *stamp_at(const Sweep *sweep, size_t index)
{
    return (TaskStamp *)(sweep->items + index * sweep->size);
}

static Stream *stream_of(Sweep *sweep, uint16_t device, uint16_t stream)
{
    uint32_t number = map_number(&sweep->numbers, &sweep->arena, key_of_pair(device, stream));
    if (number == sweep->streams.count)
        *VEC_ADD(&sweep->arena, &sweep->streams) = (Stream){0};
    return &sweep->streams.at[number];
}

/* A flip can trail the wrap that it reports. The tasks in between already have low ids again. */
static void apply_flip(Sweep *sweep, const Flip *flip)
{
    Stream *stream = stream_of(sweep, flip->device, flip->stream);
    bool is_wrap = flip->number != STREAM_DESTROYED && flip->task != STREAM_DESTROYED;
    stream->batch++;

    for (uint32_t item = stream->last; is_wrap && item && stamp_at(sweep, item - 1)->task < flip->task;
         item = sweep->previous[item - 1])
        stamp_at(sweep, item - 1)->batch = stream->batch;
    stream->last = 0;
}

void batches_assign(void *items, size_t count, size_t size, Flips *flips)
{
    Sweep sweep = {.items = items, .size = size};
    sweep.previous = ARENA_ARRAY(&sweep.arena, uint32_t, count);
    VEC_SORT_BY(flips, ticks);

    size_t next_flip = 0;
    for (size_t i = 0; i < count; i++) {
        TaskStamp *stamp = stamp_at(&sweep, i);
        while (next_flip < flips->count && flips->at[next_flip].ticks < stamp->ticks)
            apply_flip(&sweep, &flips->at[next_flip++]);

        Stream *stream = stream_of(&sweep, stamp->device, stamp->stream);
        stamp->batch = stream->batch;
        sweep.previous[i] = stream->last;
        stream->last = (uint32_t)i + 1;
    }

    while (next_flip < flips->count)
        apply_flip(&sweep, &flips->at[next_flip++]);
    arena_free(&sweep.arena);
}
