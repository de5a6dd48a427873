/* cache_pressure.h: when an LLM server's KV cache kept requests waiting. */
#pragma once
#include "model/intervals.h"
#include "model/profile.h"

/* The times at which a cache had too little room to be sure of taking one more request. */
Intervals cache_full_times(Arena *arena, const Profile *profile);

/* A request's time in queues, by its reason. */
typedef struct {
    int64_t for_cache_ps, evicted_ps, other_ps;
} Waits;

Waits request_waits(const Request *request, const Intervals *full);

/* Its stay in the queue before its first token; empty when that is not known. */
Interval request_first_wait(const Request *request);
