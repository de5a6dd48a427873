#include "analysis/service_history.h"

#include "analysis/cache_pressure.h"

enum { PREFILL_SIZE = LATENCY_KINDS, DECODE_SIZE, CACHE_USE, MEASURES };

typedef struct {
    ServiceHistory history;
    Arena scratch;
    Samples *samples; /* MEASURES for each period. */
} Recording;

static size_t period_at(const ServiceHistory *history, int64_t time_ps)
{
    size_t period = (size_t)(MAX(time_ps - history->start_ps, 0) / history->period_ps);
    return MIN(period, history->periods.count - 1);
}

static void add_sample(Recording *recording, int64_t time_ps, size_t measure, double value)
{
    Samples *samples = &recording->samples[period_at(&recording->history, time_ps) * MEASURES + measure];
    *VEC_ADD(&recording->scratch, samples) = value;
}

/* Adds to the member at `offset` of each period its share of `amount`. */
static void spread(ServiceHistory *history, size_t offset, Interval span, double amount)
{
    for (size_t i = period_at(history, span.start); i <= period_at(history, span.end); i++) {
        int64_t start_ps = history->start_ps + (int64_t)i * history->period_ps;
        double inside = (double)(MIN(span.end, start_ps + history->period_ps) - MAX(span.start, start_ps));
        double share = span.end > span.start ? MAX(inside, 0) / (double)(span.end - span.start) : 1;
        *(double *)((char *)&history->periods.at[i] + offset) += amount * share;
    }
}

static void add_presence(ServiceHistory *history, size_t offset, Interval span)
{
    if (span.start < span.end)
        spread(history, offset, span, (double)(span.end - span.start) / (double)history->period_ps);
}

static void add_request(Recording *recording, const Request *request)
{
    ServiceHistory *history = &recording->history;
    add_presence(history, offsetof(ServicePeriod, in_flight), (Interval){request->start_ps, request->end_ps});
    add_presence(history, offsetof(ServicePeriod, waiting), request_first_wait(request));
    if (request->latency_ps == NO_VALUE)
        return;

    int64_t first_token_ps = MIN(request->start_ps + MAX(request->first_token_ps, 0), request->end_ps);
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++)
        if (request_latency(request, kind) != NO_VALUE)
            add_sample(recording, kind == LATENCY_FIRST_TOKEN ? first_token_ps : request->end_ps, kind,
                       (double)request_latency(request, kind));

    spread(history, offsetof(ServicePeriod, input_tokens),
           (Interval){first_token_ps - MAX(request->prefill_ps, 0), first_token_ps},
           (double)MAX(request->input_tokens, 0));
    spread(history, offsetof(ServicePeriod, output_tokens), (Interval){first_token_ps, request->end_ps},
           (double)MAX(request->output_tokens, 0));
}

static void add_scheduler(Recording *recording, const Profile *profile)
{
    FOR_EACH (batch, &profile->batches) {
        if (batch->prefill_size > 0)
            add_sample(recording, batch->start_ps, PREFILL_SIZE, (double)batch->prefill_size);
        if (batch->decode_size > 0)
            add_sample(recording, batch->start_ps, DECODE_SIZE, (double)batch->decode_size);
    }
    FOR_EACH (sample, &profile->kv_cache)
        if (!isnan(cache_use_of(sample)))
            add_sample(recording, sample->time_ps, CACHE_USE, cache_use_of(sample));
}

ServiceHistory service_history(Arena *arena, const Profile *profile, size_t period_count)
{
    Interval span = INTERVAL_NONE;
    FOR_EACH (request, &profile->requests)
        span = interval_cover(span, (Interval){request->start_ps, request->end_ps});
    FOR_EACH (batch, &profile->batches)
        span = interval_cover(span, (Interval){batch->start_ps, batch->end_ps});
    if (span.start > span.end)
        return (ServiceHistory){0};

    Recording recording = {.history = {span.start,
                                       (span.end - span.start) / (int64_t)period_count + 1,
                                       {ARENA_ARRAY(arena, ServicePeriod, period_count), period_count, period_count}}};
    recording.samples = ARENA_ARRAY(&recording.scratch, Samples, MEASURES * period_count);
    FOR_EACH (request, &profile->requests)
        add_request(&recording, request);
    add_scheduler(&recording, profile);

    Samples *samples = recording.samples;
    FOR_EACH (period, &recording.history.periods) {
        for (Latency kind = 0; kind < LATENCY_KINDS; kind++)
            period->latencies[kind] = DISTRIBUTION_OF(&samples[kind]);
        period->prefill_size = DISTRIBUTION_OF(&samples[PREFILL_SIZE]);
        period->decode_size = DISTRIBUTION_OF(&samples[DECODE_SIZE]);
        period->cache_use = DISTRIBUTION_OF(&samples[CACHE_USE]);
        samples += MEASURES;
    }
    arena_free(&recording.scratch);
    return recording.history;
}
