/* Findings about an LLM server. Costs are for each request. */
#include "analysis/finder.h"

#include <inttypes.h>

/* Of a request's latency. */
#define WAIT_SHARE 0.10

static void find_cache_pressure(Finder *finder, const Service *service)
{
    double cost_ps = service->cache_wait_ps / (double)service->complete;
    if (cost_ps < finder->period_ps * (service->preemptions || service->swaps ? WAIT_SHARE / 5 : WAIT_SHARE))
        return;

    const char *peak =
        service->cache_use.count ? SAY(finder, " It peaks at %.0f%%.", service->cache_use.max * 100) : "";
    finder_add(
        finder,
        (Problem){
            PROBLEM_KV_PRESSURE, "KV cache", .cost_ps = cost_ps,
            .evidence = SAY(
                finder,
                "A request waits %s on average while the cache has no room for it.%s Requests were preempted %" PRId64
                " times and swapped out %" PRId64 " times.",
                say_time(finder, cost_ps), peak, service->preemptions, service->swaps),
            .advice = "Give the cache more memory, quantise it, or lower the longest context; else admit fewer "
                      "requests at once.",
            .sql = "SELECT avg(queue_ps) / 1e9 AS queued_ms, sum(preemptions), sum(swaps), (SELECT min(free_blocks) "
                   "FROM kv_cache) AS least_free FROM requests",
            .window = service->longest_wait});
}

static void find_queueing(Finder *finder, const Service *service)
{
    double cost_ps = service->other_wait_ps / (double)service->complete;
    if (cost_ps < finder->period_ps * WAIT_SHARE)
        return;

    finder_add(
        finder,
        (Problem){PROBLEM_QUEUEING, "waiting queue", .cost_ps = cost_ps,
                  .evidence = SAY(finder,
                                  "A request waits %s on average%s; the longest wait is %s. Batches hold %.1f "
                                  "requests, and %.0f at most.",
                                  say_time(finder, cost_ps), service->has_cache ? " although the cache has room" : "",
                                  say_time(finder, service->latencies[LATENCY_QUEUE].max), service->batch_size.mean,
                                  service->batch_size.max),
                  .advice = "Requests arrive faster than they are served. Raise the limits on a batch's requests and "
                            "tokens, or add replicas.",
                  .sql = "SELECT avg(queue_ps) / 1e9 AS queued_ms, max(queue_ps) / 1e9 AS longest_ms FROM requests",
                  .window = service->longest_wait});
}

void find_service_problems(Finder *finder)
{
    const Service *service = &finder->summary->service;
    if (service->complete && finder->period_ps > 0) {
        find_cache_pressure(finder, service);
        find_queueing(finder, service);
    }

    if (service->complete * 2 < service->requests)
        finder_add(
            finder,
            (Problem){PROBLEM_INCOMPLETE_CAPTURE, "requests", "cut",
                      .evidence = SAY(
                          finder,
                          "Only %zu of %zu requests both arrive and end within the capture, so long ones are missed.",
                          service->complete, service->requests),
                      .advice = "Profile for longer than the slowest request takes, with the Request domain on.",
                      .sql = "SELECT count(*), count(latency_ps) AS complete FROM requests", .window = INTERVAL_NONE});
}
