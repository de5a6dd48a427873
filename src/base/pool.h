/* pool.h: parallel loops over one set of threads, which start when they are first needed. */
#pragma once
#include "base/buffer.h"

/* Call before the first loop. 0 means one thread for each CPU that the process may use. */
void pool_set_threads(int threads);

typedef void PoolTask(void *context, size_t index);

/* Runs task(context, 0 .. count-1) and returns when all are done. Tasks start in order, and may run loops of
 * their own. The calling thread takes part, so one thread is always enough. Several threads may start loops at once;
 * none of them is ever held up by the tasks of another. */
void parallel_for(size_t count, PoolTask *task, void *context);

/* A task's place in an `ordered_for`. */
typedef struct Turn Turn;

/* `scratch` is empty at the start of each task. Each task calls `turn_begin` and `turn_end` once. */
typedef void OrderedTask(void *context, size_t index, Buffer *scratch, Turn *turn);

/* A parallel loop in which one part of each task runs alone and in index order. That is how chunks of output
 * are made on all threads and still land in the same place at any thread count. */
void ordered_for(size_t count, OrderedTask *task, void *context);
void turn_begin(Turn *turn);
void turn_end(Turn *turn);
