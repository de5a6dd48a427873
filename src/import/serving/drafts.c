/* Speculative decoding: how many of each request's draft tokens were accepted. A worker says so one step later. */
#include "base/text.h"
#include "import/serving/reading.h"

typedef struct {
    Serving *capture;
    Arena arena, scratch;
    Map totals; /* Accepted tokens, by process and request. */
} Judge;

static void set_accepted(Source *source, Member *member, int32_t accepted)
{
    Share share = source->shares.at[member->share];
    Str rest = share.json;
    if (str_cut_through(&rest, "\"num_spec_accepted_tokens\":")) {
        size_t head = share.json.len - rest.len;
        int64_t old;
        if (str_to_i64(str_split(&rest, ','), &old) && old != accepted)
            share.json =
                str_of(arena_printf(&source->arena, "%.*s%d,%.*s", (int)head, share.json.at, accepted, STR_ARGS(rest)));
    }

    share.accepted = accepted;
    member->share = (uint32_t)source->shares.count;
    *VEC_ADD(&source->arena, &source->shares) = share;
}

/* No step follows the last one, but a complete request's size says what is left. */
static int64_t accepted_at_last(const ServedRequest *request, uint32_t so_far)
{
    return request->figures.latency_ps == NO_VALUE || request->figures.output_tokens == NO_VALUE
               ? 0
               : request->figures.output_tokens - request->deliveries - so_far;
}

static void judge_draft(Judge *judge, const Event *draft, const Event *next_run)
{
    Serving *capture = judge->capture;
    Source *source = &capture->sources.at[draft->source];
    const Json *counts = NULL;
    Error ignored;
    if (next_run)
        json_parse(&judge->scratch, json_text(json_get(event_json(capture, next_run, &judge->scratch), ACCEPTED_KEY)),
                   &counts, &ignored);

    Map accepted = {0};
    for (const Json *count = json_first(counts); count; count = count->next)
        *map_at(&accepted, &judge->scratch, serving_find_request(capture, count->key)) =
            (uint32_t)json_integer(count, 0);

    for (size_t i = 0; i < draft->member_count; i++) {
        Member *member = &source->members.at[draft->first_member + i];
        int32_t drafted = source->shares.at[member->share].drafted;
        uint32_t *total = map_at(&judge->totals, &judge->arena, key_of_pair(draft->process, member->request));
        int64_t count = next_run ? map_get(&accepted, member->request)
                                 : accepted_at_last(&capture->requests.at[member->request], *total);

        count = MAX(0, MIN(count, drafted));
        *total += (uint32_t)count;
        if (drafted >= 0)
            set_accepted(source, member, (int32_t)count);
    }
    arena_reset(&judge->scratch);
}

void drafts_judge(Serving *capture)
{
    if (!kinds_have(capture->kinds, EVENT_DRAFT))
        return;

    Judge judge = {.capture = capture};
    EventList *open = ARENA_ARRAY(&judge.arena, EventList, capture->processes.count);
    FOR_EACH (event, &capture->events) {
        EventList *drafts = &open[(*event)->process];
        if ((*event)->kind == EVENT_DRAFT)
            *VEC_ADD(&judge.arena, drafts) = *event;
        if ((*event)->kind != EVENT_RUNNER)
            continue;

        FOR_EACH (draft, drafts)
            judge_draft(&judge, *draft, *event);
        drafts->count = 0;
    }

    for (size_t process = 0; process < capture->processes.count; process++)
        FOR_EACH (draft, &open[process])
            judge_draft(&judge, *draft, NULL);
    arena_free(&judge.scratch);
    arena_free(&judge.arena);
}
