/* The KV cache's state after each of its events. */
#include "import/serving/reading.h"

/* Where nothing states a cache's size, the most that MindIE ever had free stands in for it. */
static double *find_totals(const Serving *capture, Arena *arena)
{
    double *totals = ARENA_ARRAY(arena, double, capture->processes.count);
    for (size_t i = 0; i < capture->processes.count; i++)
        totals[i] = NAN;

    FOR_EACH (state, &capture->cache) {
        const Event *event = state->event;
        int64_t stated = event_source(capture, event)->total_blocks;
        bool counts_blocks = kinds_have(event_process(capture, event)->kinds, EVENT_ALLOCATE);
        double seen = fmax(state->total, counts_blocks ? state->free : NAN);
        totals[event->process] = stated > 0 ? (double)stated : fmax(totals[event->process], seen);
    }
    return totals;
}

void cache_follow(Serving *capture)
{
    FOR_EACH (event, &capture->events) {
        const double *gauges = event_attributes(capture, *event)->gauges;
        double allocated = gauges[GAUGE_ALLOCATED], free = gauges[GAUGE_FREE_BLOCKS], use = gauges[GAUGE_CACHE_USE];
        if (event_is_of_cache(*event) && (*event)->kind != EVENT_CACHE_HIT)
            *VEC_ADD(&capture->arena, &capture->cache) = (CacheState){
                *event, gauges[GAUGE_TOTAL_BLOCKS], free,
                isnan(allocated) ? gauges[GAUGE_FREE_BEFORE] - free : allocated, use > 1 ? use / 100 : use};
    }

    const double *totals = find_totals(capture, &capture->arena);
    FOR_EACH (state, &capture->cache) {
        state->total = isnan(state->total) ? totals[state->event->process] : state->total;
        if (isnan(state->use) && state->total > 0)
            state->use = (state->total - state->free) / state->total;
    }
}
