/* The scheduler's steps: their phase, and the spans that are part of each. */
#include "base/text.h"
#include "import/serving/reading.h"

Str event_batch_type(const Serving *capture, const Event *event)
{
    static const char *const names[PHASE_COUNT] = {"",       "Prefill", "Decode", "Prefill, Decode",
                                                   "Extend", "Mixed",   "Dummy",  "Other"};
    Str own = event_attributes(capture, event)->batch_type;
    return own.len ? own : str_of(names[event->phase]);
}

static Phase phase_of_code(double code)
{
    static const Phase phases[] = {PHASE_PREFILL, PHASE_DECODE, PHASE_EXTEND, PHASE_MIXED, PHASE_DUMMY, PHASE_DUMMY};
    return isnan(code) ? PHASE_NONE : code >= 0 && code <= 5 ? phases[(int)code] : PHASE_OTHER;
}

/* PHASE_BOTH is the two others' bits together. A node that only prefills or only decodes has no batch of the other
 * phase, whatever its iterations suggest. */
static Phase phase_of(const Serving *capture, const Event *event)
{
    const Attributes *attributes = event_attributes(capture, event);
    if (event_source(capture, event)->has_batch_codes)
        return phase_of_code(attributes->gauges[GAUGE_BATCH_TYPE]);
    if (attributes->batch_type.len)
        return (str_contains_any_case(attributes->batch_type, "prefill") ? PHASE_PREFILL : 0) |
               (str_contains_any_case(attributes->batch_type, "decode") ? PHASE_DECODE : 0);

    Phase phase = PHASE_NONE;
    for (size_t i = 0; event->has_list && i < event->member_count; i++) {
        int32_t iteration = event_share(capture, event, i)->iteration;
        phase |= iteration < 0 ? PHASE_NONE : iteration ? PHASE_DECODE : PHASE_PREFILL;
    }

    uint64_t kinds = event_process(capture, event)->kinds;
    bool contradicts = (phase == PHASE_DECODE && kinds_have(kinds, EVENT_PREFILL_RESPOND)) ||
                       (phase == PHASE_PREFILL && kinds_have(kinds, EVENT_DECODE_RESPOND));
    return contradicts ? PHASE_OTHER : phase;
}

/* The span that says most about an event's members: itself, or the one that scheduled them. */
static const Event *event_batch(const Serving *capture, const Event *event)
{
    const Share *share = event->member_count ? event_share(capture, event, 0) : NULL;
    bool says_enough = share && (share->type >= 0 || share->iteration >= 0);
    return says_enough || event->step == NO_ROW ? event : capture->steps.at[event->step].schedule;
}

Phase member_phase(const Serving *capture, const Event *batch, size_t index)
{
    const Share *share = event_share(capture, batch, index);
    int32_t progress = share->type >= 0 ? share->type : share->iteration;
    return progress >= 0               ? (progress ? PHASE_DECODE : PHASE_PREFILL)
           : batch->phase < PHASE_BOTH ? batch->phase
                                       : PHASE_NONE;
}

BatchShape batch_shape(const Serving *capture, const Event *event)
{
    const Event *batch = event_batch(capture, event);
    BatchShape shape = {0};
    for (size_t i = 0; batch->has_list && i < batch->member_count; i++) {
        Phase phase = member_phase(capture, batch, i);
        shape.sizes[phase]++;
        shape.tokens[phase] += batch == event ? MAX(event_share(capture, batch, i)->tokens, 0) : 0;
    }
    return shape;
}

typedef struct {
    Serving *capture;
    Arena arena;
    StrId schedule_name;
    Map latest_of_list, latest_of_process; /* Steps, plus one. */
    Map lists_seen;
} Finder;

/* An engine that has several of these nests the later ones in the first. */
static StrId schedule_name(const Serving *capture)
{
    static const char *const names[] = {"BatchSchedule", "batchFrameworkProcessing", "Schedule"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        FOR_EACH (event, &capture->events)
            if ((*event)->kind == EVENT_SCHEDULE && str_is(serving_text(capture, (*event)->name), names[i]))
                return (*event)->name;
    return STR_EMPTY;
}

static uint64_t list_key(const Serving *capture, const Event *event)
{
    uint64_t key = 0;
    for (size_t i = 0; i < event->member_count; i++)
        key = ((key ^ key >> 29) + event_member(capture, event, i)->request + 1) * KEY_SPREAD;
    return key;
}

static void add_step(Finder *finder, Event *event, size_t position)
{
    Serving *capture = finder->capture;
    uint64_t key = list_key(capture, event);
    uint32_t *latest = map_at(&finder->latest_of_list, &finder->arena, key);
    ServingStep step = {event, .position = position, .end_ns = event->end_ns,
                        .worker = *latest ? capture->steps.at[*latest - 1].worker : NO_ROW,
                        .is_new_list = (*map_at(&finder->lists_seen, &finder->arena, key + event->phase))++ == 0};

    event->step = (uint32_t)capture->steps.count;
    *VEC_ADD(&capture->arena, &capture->steps) = step;
    *latest = *map_at(&finder->latest_of_process, &finder->arena, event->process) = event->step + 1;
}

/* A span without ids can only be part of its own process's step. */
static void join_step(Finder *finder, Event *event)
{
    Serving *capture = finder->capture;
    event->step = (event->member_count ? map_get(&finder->latest_of_list, list_key(capture, event))
                                       : map_get(&finder->latest_of_process, event->process)) -
                  1;
    if (event->step == NO_ROW)
        return;

    ServingStep *step = &capture->steps.at[event->step];
    step->end_ns = MAX(step->end_ns, event->end_ns);
    if (event->kind == EVENT_MODEL)
        step->model = event;
    if (event->kind == EVENT_FORWARD && step->worker == NO_ROW)
        step->worker = event->process;
}

/* vLLM v0 gives the tokens that each step added, in place of the iteration. */
static void count_iterations(Finder *finder, const Event *event, Map *totals)
{
    Source *source = &finder->capture->sources.at[event->source];
    for (size_t i = 0; i < event->member_count; i++) {
        Member *member = &source->members.at[event->first_member + i];
        Share share = source->shares.at[member->share];
        if (!str_find(share.json, "\"iter_size\":"))
            return;

        uint32_t *total = map_at(totals, &finder->arena, key_of_pair(event->name, member->request)); /* Plus one. */
        *total = *total ? (uint32_t)MIN((int64_t)*total + MAX(share.iteration, 0), INT32_MAX) : 1;
        share.iteration = (int32_t)*total - 1;
        member->share = (uint32_t)source->shares.count;
        *VEC_ADD(&source->arena, &source->shares) = share;
    }
}

void steps_find(Serving *capture)
{
    Finder finder = {capture, .schedule_name = schedule_name(capture)};
    Map totals = {0};
    for (size_t i = 0; i < capture->events.count; i++) {
        Event *event = (Event *)capture->events.at[i];
        if (event->kind == EVENT_SCHEDULE && event->name != finder.schedule_name)
            event->kind = EVENT_OTHER;
        if (event->kind == EVENT_SCHEDULE || event->kind == EVENT_MODEL)
            count_iterations(&finder, event, &totals);

        event->phase = (uint8_t)phase_of(capture, event);
        if (event->kind == EVENT_SCHEDULE)
            add_step(&finder, event, i);
        else if (event->kind > EVENT_SCHEDULE && event->kind <= EVENT_DRAFT)
            join_step(&finder, event);
    }
    arena_free(&finder.arena);
}
