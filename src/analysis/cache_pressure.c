#include "analysis/cache_pressure.h"

#include "base/sort.h"

/* Requests differ in length, and the one at the head of the queue holds up the rest. So there is room only for
 * this many times what a running request holds on average. */
#define HEADROOM 2.0
#define FULL_SHARE 0.9

typedef struct {
    VEC(CacheSample) samples;
    double size;           /* In blocks. Where it is not recorded, the most that was ever free. */
    double held, requests; /* Summed over batches. */
} Cache;

static void add_full_times(Arena *arena, Intervals *full, const Cache *cache)
{
    double needed = cache->requests > 0 ? cache->held / cache->requests * HEADROOM : 0;
    needed = MAX(MIN(needed, cache->size / 2), cache->size * (1 - FULL_SHARE));
    for (size_t i = 0; i + 1 < cache->samples.count; i++)
        if ((double)cache->samples.at[i].free_blocks < needed)
            *VEC_ADD(arena, full) = (Interval){cache->samples.at[i].time_ps, cache->samples.at[i + 1].time_ps};
}

static void add_batch(Cache *cache, const Batch *batch)
{
    size_t after;
    PARTITION_POINT(after, cache->samples.count, i, cache->samples.at[i].time_ps <= batch->end_ps);
    if (after && batch->decode_size > 0) {
        cache->held += cache->size - (double)cache->samples.at[after - 1].free_blocks;
        cache->requests += (double)batch->size;
    }
}

Intervals cache_full_times(Arena *arena, const Profile *profile)
{
    VEC(Cache) caches = {0};
    Map by_host = {0};
    FOR_EACH (sample, &profile->kv_cache) {
        if (sample->free_blocks == NO_VALUE)
            continue;

        uint32_t row = map_number(&by_host, arena, sample->host);
        if (row == caches.count)
            *VEC_ADD(arena, &caches) = (Cache){0};
        *VEC_ADD(arena, &caches.at[row].samples) = *sample;
        caches.at[row].size = MAX(caches.at[row].size, (double)MAX(sample->total_blocks, sample->free_blocks));
    }

    FOR_EACH (cache, &caches)
        VEC_SORT_BY(&cache->samples, time_ps);
    FOR_EACH (batch, &profile->batches)
        if (map_get(&by_host, batch->host))
            add_batch(&caches.at[map_find_number(&by_host, batch->host)], batch);

    Intervals full = {0};
    FOR_EACH (cache, &caches)
        add_full_times(arena, &full, cache);
    intervals_unite(&full);
    return full;
}

Interval request_first_wait(const Request *request)
{
    int64_t length_ps = request->end_ps - request->start_ps;
    int64_t before_ps = MIN(MAX(request->tokenize_ps, 0), length_ps);
    int64_t wait_ps = MAX(request->first_queue_ps == NO_VALUE ? request->queue_ps : request->first_queue_ps, 0);
    return (Interval){request->start_ps + before_ps,
                      request->start_ps + before_ps + MIN(wait_ps, length_ps - before_ps)};
}

Waits request_waits(const Request *request, const Intervals *full)
{
    Interval first = request_first_wait(request);
    int64_t whole_ps = request->end_ps - request->start_ps, first_ps = first.end - first.start;
    int64_t later_ps = MIN(MAX(MAX(request->queue_ps, 0) - first_ps, 0), request->end_ps - first.end);
    Waits waits = {.for_cache_ps = intervals_length_within(full, first)};

    /* Without a preemption, a later stay is that on a decode node, which follows the first token. */
    if (request->preemptions > 0 || request->swaps > 0) {
        waits.evicted_ps = later_ps;
    } else {
        int64_t start_ps = request->start_ps + MIN(MAX(request->first_token_ps, 0), whole_ps - later_ps);
        waits.for_cache_ps += intervals_length_within(full, (Interval){start_ps, start_ps + later_ps});
    }
    waits.other_ps = first_ps + later_ps - waits.for_cache_ps - waits.evicted_ps;
    return waits;
}
