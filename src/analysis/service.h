/* service.h: how well an LLM server served its requests. */
#pragma once

#include <math.h>

#include "analysis/distribution.h"
#include "base/error.h"
#include "model/intervals.h"
#include "model/profile.h"

typedef enum {
    LATENCY_FIRST_TOKEN,
    LATENCY_PER_TOKEN,
    LATENCY_WHOLE,
    LATENCY_QUEUE,
    LATENCY_GAP,
    LATENCY_KINDS
} Latency;

/* In picoseconds, or NO_VALUE. */
int64_t request_latency(const Request *request, Latency kind);

/* Its name in JSON, such as "first_token_ms", and for people. */
const char *latency_key(Latency kind);
const char *latency_label(Latency kind);

/* As a share of 1, or NAN. */
static inline double cache_use_of(const CacheSample *sample)
{
    bool is_known = sample->total_blocks > 0 && sample->free_blocks != NO_VALUE;
    return is_known ? 1 - (double)sample->free_blocks / (double)sample->total_blocks : NAN;
}

/* Limits that a good request keeps. All zeros sets none. */
typedef struct {
    bool is_set;
    int64_t limits_ps[LATENCY_KINDS];
} Objective;

/* Reads text such as "ttft=500ms,tpot=50ms". */
bool objective_parse(const char *text, Objective *objective, Error *err);

/* A request that is not complete does not meet it. */
bool objective_is_met(const Objective *objective, const Request *request);

/* Totals are over complete requests, and the time from the first one's arrival to the last one's end. */
typedef struct {
    size_t requests, complete, good;
    double seconds, input_tokens, output_tokens, good_tokens;
    int64_t preemptions, swaps;
    Distribution latencies[LATENCY_KINDS]; /* Picoseconds. */
    Distribution batch_size, cache_use;    /* The use is a share of 1. */

    bool has_cache;
    double cache_wait_ps, other_wait_ps; /* Time in queues, by whether a full KV cache explains it. */
    Interval longest_wait;
} Service;

Service service_of(const Profile *profile, const Objective *objective);

static inline double service_rate(const Service *service, double amount)
{
    return service->seconds > 0 ? amount / service->seconds : 0;
}
