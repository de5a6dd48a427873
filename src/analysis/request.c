#include "analysis/request.h"

#include <inttypes.h>

#include "analysis/cache_pressure.h"
#include "analysis/finder.h"
#include "base/text.h"

static const struct {
    const char *name, *label, *advice;
} phases[REQUEST_PHASES] = {
    {"tokenize", "tokenising", "Add tokeniser workers, or send token ids."},
    {"queue", "waiting in the queue", "Raise the limits on a batch's requests and tokens, or add replicas."},
    {"kv_wait", "waiting for room in the KV cache",
     "Give the cache more memory, quantise it, or lower the longest context."},
    {"prefill", "reading its prompt", "Cache common prefixes, or shorten the prompt."},
    {"kv_transfer", "moving its KV cache", "Check the link between the prefill and decode nodes."},
    {"preempted", "preempted for lack of KV cache", "Give the cache more memory, or admit fewer requests at once."},
    {"interrupted", "waiting for other requests' prompts", "Read prompts in chunks, or on nodes of their own."},
    {"decode", "generating", "Limit the reply's length, or try speculative decoding."},
};

const char *request_phase_name(RequestPhase phase)
{
    return phases[phase].name;
}

const char *request_phase_label(RequestPhase phase)
{
    return phases[phase].label;
}

static const Request *find_request(const Profile *profile, const char *name, Error *err)
{
    const Request *found = NULL;
    size_t matches = 0;
    FOR_EACH (request, &profile->requests) {
        Str own = profile_text(profile, request->name);
        if (str_is(own, name))
            return request;
        if (str_find(own, name) && !matches++)
            found = request;
    }

    if (!profile->requests.count)
        error_set(err, STATUS_INVALID, "--request needs a capture of an LLM server, and this one has no requests");
    else if (matches != 1)
        error_set(err, STATUS_INVALID, "%s request has '%s' in its id; the SQL table `requests` lists them",
                  matches ? "more than one" : "no", name);
    return matches == 1 ? found : NULL;
}

/* Batches that only read prompts, on schedulers that also generate. */
static Intervals interruptions(Arena *arena, const Profile *profile)
{
    Map generates = {0};
    FOR_EACH (batch, &profile->batches)
        *map_at(&generates, arena, batch->host) |= batch->decode_size > 0;

    Intervals times = {0};
    FOR_EACH (batch, &profile->batches)
        if (batch->prefill_size > 0 && batch->decode_size <= 0 && map_get(&generates, batch->host))
            *VEC_ADD(arena, &times) = (Interval){batch->start_ps, batch->end_ps};
    intervals_unite(&times);
    return times;
}

/* Each phase takes its time from what is left, so that they add up to the whole. */
static void split_request(const Request *request, const Intervals *full, const Intervals *prompts, double *parts)
{
    Waits waits = request_waits(request, full);
    int64_t whole_ps = request->end_ps - request->start_ps;
    Interval later = {request->start_ps + MIN(MAX(request->first_token_ps, 0), whole_ps), request->end_ps};
    const int64_t claims[REQUEST_PHASES] = {
        [PHASE_TOKENIZE] = request->tokenize_ps,
        [PHASE_QUEUE] = waits.other_ps,
        [PHASE_CACHE_WAIT] = waits.for_cache_ps,
        [PHASE_FIRST_TOKEN] = request->prefill_ps,
        [PHASE_TRANSFER] = request->transfer_ps,
        [PHASE_EVICTED] = waits.evicted_ps,
        [PHASE_INTERRUPTED] = request->first_token_ps > 0 ? intervals_length_within(prompts, later) : 0,
        [PHASE_GENERATE] = whole_ps,
    };

    for (RequestPhase phase = 0; phase < REQUEST_PHASES; phase++) {
        int64_t taken_ps = MIN(MAX(claims[phase], 0), whole_ps);
        parts[phase] = (double)taken_ps;
        whole_ps -= taken_ps;
    }
}

static void compare_with_others(Arena *arena, const Profile *profile, RequestStory *story)
{
    Intervals full = cache_full_times(arena, profile), prompts = interruptions(arena, profile);
    split_request(story->request, &full, &prompts, story->own_ps);

    Samples samples[REQUEST_PHASES] = {0}, latencies = {0};
    FOR_EACH (request, &profile->requests) {
        if (request->latency_ps == NO_VALUE)
            continue;

        double parts[REQUEST_PHASES];
        split_request(request, &full, &prompts, parts);
        for (RequestPhase phase = 0; phase < REQUEST_PHASES; phase++)
            *VEC_ADD(arena, &samples[phase]) = parts[phase];
        *VEC_ADD(arena, &latencies) = (double)request->latency_ps;
        story->complete += request != story->request;
        story->faster += request->latency_ps < story->request->end_ps - story->request->start_ps;
    }

    story->usual_latency_ps = DISTRIBUTION_OF(&latencies).p50;
    for (RequestPhase phase = 0; phase < REQUEST_PHASES; phase++)
        story->usual_ps[phase] = DISTRIBUTION_OF(&samples[phase]).p50;
}

static const char *say_size(Finder *finder, const RequestStory *story)
{
    const Request *request = story->request;
    if (story->worst == PHASE_GENERATE && request->output_tokens > 0 && request->per_token_ps > 0)
        return SAY(finder, " Its reply has %" PRId64 " tokens, at %s each.", request->output_tokens,
                   say_time(finder, (double)request->per_token_ps));
    if (story->worst == PHASE_FIRST_TOKEN && request->input_tokens > 0)
        return SAY(finder, " Its prompt has %" PRId64 " tokens.", request->input_tokens);
    return "";
}

bool request_story(Arena *arena, const Profile *profile, const char *name, RequestStory *story, Error *err)
{
    *story = (RequestStory){.request = find_request(profile, name, err)};
    if (!story->request)
        return false;

    compare_with_others(arena, profile, story);
    bool is_slow = (double)(story->request->end_ps - story->request->start_ps) > story->usual_latency_ps * 1.05;
    for (RequestPhase phase = 0; phase < REQUEST_PHASES; phase++)
        if (story->own_ps[phase] - is_slow * story->usual_ps[phase] >
            story->own_ps[story->worst] - is_slow * story->usual_ps[story->worst])
            story->worst = phase;

    Finder finder = {.arena = arena};
    story->verdict =
        SAY(&finder, "%sIt spent %s %s, where the median request spent %s.%s%s",
            is_slow ? "" : "It was no slower than most. ", say_time(&finder, story->own_ps[story->worst]),
            phases[story->worst].label, say_time(&finder, story->usual_ps[story->worst]), say_size(&finder, story),
            story->request->latency_ps == NO_VALUE ? " Part of its life lies outside the capture." : "");
    story->advice = phases[story->worst].advice;
    story->sql = SAY(&finder, "SELECT * FROM requests WHERE name = %s",
                     say_sql_text(&finder, profile_text(profile, story->request->name)));
    return true;
}
