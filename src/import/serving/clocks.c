/* Finds hosts whose clocks disagree, from events of one request that can only happen in one order. */
#include "import/serving/reading.h"

static const struct {
    EventKind cause, effect;
} orders[] = {
    {EVENT_DISPATCH, EVENT_PREFILL_RECEIVE},
    {EVENT_DISPATCH, EVENT_ARRIVE},
    {EVENT_ARRIVE, EVENT_ENQUEUE},
    {EVENT_DECODE_SEND, EVENT_DECODE_RECEIVE},
    {EVENT_DECODE_RECEIVE, EVENT_DECODE_SENT},
    {EVENT_PREFILL_RESPOND, EVENT_COORDINATOR_TOKEN},
    {EVENT_DECODE_RESPOND, EVENT_COORDINATOR_FINISH},
    {EVENT_SCHEDULE, EVENT_FORWARD},
    {EVENT_FORWARD, EVENT_DETOKENIZE},
};

/* The least time seen from a cause on one host to its effect on another, by their own clocks. */
typedef struct {
    uint32_t from, to;
    int64_t least_ns;
} Passage;

typedef struct {
    Serving *capture;
    Arena arena;
    Map numbers;
    VEC(Passage) passages;
    bool *is_settled;
} Aligner;

typedef struct {
    const Event *first;
    bool is_ambiguous; /* Several hosts have one. */
} Sighting;

static Sighting *sight(const Serving *capture, EventKind kind, Arena *arena)
{
    Sighting *sightings = ARENA_ARRAY(arena, Sighting, capture->requests.count);
    FOR_EACH (source, &capture->sources) {
        FOR_EACH (event, &source->events) {
            for (size_t i = 0; event->kind == kind && i < event->member_count; i++) {
                Sighting *seen = &sightings[event_member(capture, event, i)->request];
                seen->is_ambiguous |=
                    seen->first && event_process(capture, seen->first)->host != event_process(capture, event)->host;
                seen->first = !seen->first || event->start_ns < seen->first->start_ns ? event : seen->first;
            }
        }
    }
    return sightings;
}

/* Only a request whose arrival was seen has all its first events in the capture. */
static void add_passages(Aligner *aligner, EventKind cause, EventKind effect)
{
    const Serving *capture = aligner->capture;
    Arena scratch = {0};
    const Sighting *causes = sight(capture, cause, &scratch), *effects = sight(capture, effect, &scratch);

    for (size_t i = 0; i < capture->requests.count; i++) {
        if (!causes[i].first || !effects[i].first || causes[i].is_ambiguous || effects[i].is_ambiguous ||
            !capture->requests.at[i].is_listed)
            continue;

        Passage seen = {event_process(capture, causes[i].first)->host, event_process(capture, effects[i].first)->host,
                        effects[i].first->start_ns - causes[i].first->start_ns};
        uint32_t number = map_number(&aligner->numbers, &aligner->arena, key_of_pair(seen.from, seen.to));
        if (number == aligner->passages.count)
            *VEC_ADD(&aligner->arena, &aligner->passages) = seen;
        aligner->passages.at[number].least_ns = MIN(aligner->passages.at[number].least_ns, seen.least_ns);
    }
    arena_free(&scratch);
}

/* The offsets for `host` that put no effect before its cause, given the hosts that are settled. */
static Interval allowed_offsets(const Aligner *aligner, uint32_t host)
{
    const Host *hosts = aligner->capture->hosts.at;
    Interval allowed = {INT64_MIN, INT64_MAX};
    FOR_EACH (passage, &aligner->passages) {
        if (passage->to == host && aligner->is_settled[passage->from])
            allowed.start = MAX(allowed.start, hosts[passage->from].offset_ns - passage->least_ns);
        if (passage->from == host && aligner->is_settled[passage->to])
            allowed.end = MIN(allowed.end, hosts[passage->to].offset_ns + passage->least_ns);
    }
    return allowed;
}

static void settle(Aligner *aligner, uint32_t number, Interval allowed, const char *path, Notices *notices)
{
    Host *host = &aligner->capture->hosts.at[number];
    aligner->is_settled[number] = true;
    if (allowed.start <= 0 && allowed.end >= 0)
        return;

    bool is_bounded = allowed.start > INT64_MIN && allowed.end < INT64_MAX;
    int64_t offset_ns = is_bounded          ? allowed.start / 2 + allowed.end / 2
                        : allowed.start > 0 ? allowed.start
                                            : allowed.end;
    host->offset_ns = MAX(-PROFILE_REACH_NS, MIN(offset_ns, PROFILE_REACH_NS));

    const char *doubt = !is_bounded ? "it may be off by more"
                        : allowed.start > allowed.end
                            ? "it also drifts, so some events stay out of order"
                            : arena_printf(&aligner->arena, "that is right to within %.3f ms",
                                           ((double)allowed.end - (double)allowed.start) / 2e6);
    notice(notices, NOTICE_WARNING, path, "clock skew: host %s runs %.3f ms %s, so its times were corrected; %s",
           serving_text(aligner->capture, host->name).at, fabs((double)host->offset_ns) / 1e6,
           host->offset_ns > 0 ? "behind" : "ahead", doubt);
}

static void shift_times(Serving *capture)
{
    FOR_EACH (source, &capture->sources) {
        int64_t offset_ns =
            source->pids.count ? capture->hosts.at[capture->processes.at[source->process].host].offset_ns : 0;
        FOR_EACH (event, &source->events) {
            event->start_ns = believable_time(event->start_ns + offset_ns);
            event->end_ns = believable_time(event->end_ns + offset_ns);
        }
        FOR_EACH (op, &source->operators) {
            op->start_ns = believable_time(op->start_ns + offset_ns);
            op->end_ns = believable_time(op->end_ns + offset_ns);
        }
    }
}

/* The first host on which requests arrive keeps its clock, and the others follow from their neighbours. */
void clocks_align(Serving *capture, const char *path, Notices *notices)
{
    if (capture->hosts.count < 2)
        return;

    Aligner aligner = {.capture = capture};
    aligner.is_settled = ARENA_ARRAY(&aligner.arena, bool, capture->hosts.count);
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (kinds_have(capture->kinds, orders[i].cause) && kinds_have(capture->kinds, orders[i].effect))
            add_passages(&aligner, orders[i].cause, orders[i].effect);

    FOR_EACH (process, &capture->processes) {
        if (!kinds_have(process->kinds, EVENT_ARRIVE) || aligner.is_settled[process->host])
            continue;

        aligner.is_settled[process->host] = true;
        for (bool progressed = true; progressed;) {
            progressed = false;
            for (uint32_t host = 0; host < capture->hosts.count; host++) {
                Interval allowed = allowed_offsets(&aligner, host);
                if (!aligner.is_settled[host] && (allowed.start > INT64_MIN || allowed.end < INT64_MAX)) {
                    settle(&aligner, host, allowed, path, notices);
                    progressed = true;
                }
            }
        }
    }
    shift_times(capture);
    arena_free(&aligner.arena);
}
