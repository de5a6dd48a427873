/* batches.h: tells apart tasks that share an id. Ids have 16 bits and streams are reused; each wrap or reuse leaves
 * a flip on both host and device, and a task's batch is the number of flips before it on its stream. */
#pragma once
#include "base/arena.h"

/* The first member of any record that gets a batch. */
typedef struct {
    uint64_t ticks;
    uint16_t device, stream, task, batch;
} TaskStamp;

typedef struct {
    uint64_t ticks;
    uint16_t device, stream;
    uint16_t task; /* The flip's own id: tasks with lower ones were issued after the wrap. */
    uint16_t number;
} Flip;

typedef VEC(Flip) Flips;

/* `items` are in time order, and each starts with a TaskStamp. Sorts `flips`. */
void batches_assign(void *items, size_t count, size_t size, Flips *flips);

#define VEC_ASSIGN_BATCHES(vec, flips) batches_assign((vec)->at, (vec)->count, sizeof *(vec)->at, flips)
