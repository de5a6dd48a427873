#include "analysis/service.h"

#include "analysis/cache_pressure.h"
#include "base/text.h"

int64_t request_latency(const Request *request, Latency kind)
{
    const int64_t values[LATENCY_KINDS] = {request->first_token_ps, request->per_token_ps, request->latency_ps,
                                           request->queue_ps, request->longest_gap_ps};
    return values[kind];
}

const char *latency_key(Latency kind)
{
    return (const char *const[]){"first_token_ms", "per_token_ms", "latency_ms", "queue_ms", "longest_gap_ms"}[kind];
}

const char *latency_label(Latency kind)
{
    return (const char *const[]){"first token", "each later token", "whole request", "waiting in queues",
                                 "longest token gap"}[kind];
}

bool objective_parse(const char *text, Objective *objective, Error *err)
{
    static const char *const keys[LATENCY_KINDS] = {"ttft", "tpot", "e2e", "queue", "gap"};
    *objective = (Objective){.is_set = true};

    for (Str rest = str_of(text); rest.len;) {
        Str limit = str_split(&rest, ','), key = str_trim(str_split(&limit, '='));
        Latency kind = 0;
        while (kind < LATENCY_KINDS && !str_is(key, keys[kind]))
            kind++;

        int64_t ns;
        if (kind == LATENCY_KINDS || !str_to_duration(str_trim(limit), &ns) || ns <= 0)
            return error_set(
                err, STATUS_INVALID,
                "--slo takes limits on ttft, tpot, e2e, queue and gap, as in ttft=500ms,tpot=50ms; not '%s'", text);
        objective->limits_ps[kind] = MIN(ns, PROFILE_REACH_NS) * 1000;
    }
    return true;
}

bool objective_is_met(const Objective *objective, const Request *request)
{
    bool met = request->latency_ps != NO_VALUE;
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++) {
        int64_t limit = objective->limits_ps[kind], value = request_latency(request, kind);
        bool applies = request->output_tokens != 1 || (kind != LATENCY_PER_TOKEN && kind != LATENCY_GAP);
        met &= !limit || !applies || (value != NO_VALUE && value <= limit);
    }
    return met;
}

static void add_totals(Service *service, const Profile *profile, const Objective *objective)
{
    Interval span = INTERVAL_NONE;
    FOR_EACH (request, &profile->requests) {
        service->preemptions += request->preemptions;
        service->swaps += request->swaps;
        if (request->latency_ps == NO_VALUE)
            continue;

        bool is_good = objective_is_met(objective, request);
        service->complete++;
        service->good += is_good;
        service->input_tokens += (double)MAX(request->input_tokens, 0);
        service->output_tokens += (double)MAX(request->output_tokens, 0);
        service->good_tokens += is_good ? (double)MAX(request->output_tokens, 0) : 0;
        span = interval_cover(span, (Interval){request->start_ps, request->end_ps});
    }
    service->seconds = service->complete ? (double)(span.end - span.start) / 1e12 : 0;
}

static void add_waits(Service *service, const Profile *profile, Arena *arena)
{
    Intervals full = cache_full_times(arena, profile);
    service->has_cache = profile->kv_cache.count > 0;
    FOR_EACH (request, &profile->requests) {
        if (request->latency_ps == NO_VALUE)
            continue;

        Interval first = request_first_wait(request);
        Waits waits = request_waits(request, &full);
        service->cache_wait_ps += (double)waits.for_cache_ps + (double)waits.evicted_ps;
        service->other_wait_ps += (double)waits.other_ps;
        if (first.end - first.start > service->longest_wait.end - service->longest_wait.start)
            service->longest_wait = first;
    }
}

Service service_of(const Profile *profile, const Objective *objective)
{
    Service service = {.requests = profile->requests.count};
    add_totals(&service, profile, objective);

    Arena arena = {0};
    add_waits(&service, profile, &arena);
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++) {
        Samples samples = {0};
        FOR_EACH (request, &profile->requests)
            if (request_latency(request, kind) != NO_VALUE)
                *VEC_ADD(&arena, &samples) = (double)request_latency(request, kind);
        service.latencies[kind] = DISTRIBUTION_OF(&samples);
    }

    Samples sizes = {0}, uses = {0};
    FOR_EACH (batch, &profile->batches)
        *VEC_ADD(&arena, &sizes) = (double)batch->size;
    FOR_EACH (sample, &profile->kv_cache)
        if (!isnan(cache_use_of(sample)))
            *VEC_ADD(&arena, &uses) = cache_use_of(sample);

    service.batch_size = DISTRIBUTION_OF(&sizes);
    service.cache_use = DISTRIBUTION_OF(&uses);
    arena_free(&arena);
    return service;
}
