/* service_history.h: how an LLM server did over time, in equal periods. */
#pragma once
#include "analysis/service.h"

typedef struct {
    Distribution latencies[LATENCY_KINDS]; /* Each counts when it is known: at the first token, or at the end. */
    double input_tokens, output_tokens;    /* Each request's are spread evenly over its prefill, or its decoding. */
    double waiting, in_flight;             /* The mean number of requests. */
    Distribution prefill_size, decode_size, cache_use;
} ServicePeriod;

typedef struct {
    int64_t start_ps, period_ps;
    VEC(ServicePeriod) periods;
} ServiceHistory;

ServiceHistory service_history(Arena *arena, const Profile *profile, size_t period_count);
