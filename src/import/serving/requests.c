/* Follows each request through its events. */
#include "base/number.h"
#include "import/serving/reading.h"

/* The moments at which a request's tokens came out. */
typedef struct {
    uint32_t count;
    int64_t first_ns, last_ns, longest_gap_ns;
    int64_t queued_before_ns;
} Deliveries;

/* From the surest sign of a token to the least sure. */
typedef enum { SIGN_DETOKENIZED, SIGN_SENT, SIGN_COMPUTED, SIGN_COUNT } Sign;

typedef struct {
    Deliveries deliveries[SIGN_COUNT];
    int64_t first_queued_ns, waiting_since_ns, queued_ns;
    bool was_queued, is_waiting;
    Interval pull_ns;
    uint32_t scheduler; /* The process that last ran it, plus one. */
    uint32_t outputs;
} Progress;

static void deliver(Progress *progress, Sign sign, int64_t time_ns)
{
    Deliveries *deliveries = &progress->deliveries[sign];
    if (deliveries->count++)
        deliveries->longest_gap_ns = MAX(deliveries->longest_gap_ns, time_ns - deliveries->last_ns);
    else
        *deliveries = (Deliveries){1, time_ns, .queued_before_ns = progress->queued_ns};
    deliveries->last_ns = MAX(deliveries->last_ns, time_ns);
}

static void start_waiting(ServedRequest *request, Progress *progress, const Event *event)
{
    request->figures.preemptions += progress->scheduler == event->process + 1U;
    progress->scheduler = 0;
    if (!progress->was_queued)
        progress->first_queued_ns = event->start_ns;
    if (!progress->is_waiting)
        progress->waiting_since_ns = event->start_ns;
    progress->was_queued = progress->is_waiting = true;
}

static void stop_waiting(Progress *progress, const Event *event)
{
    progress->queued_ns += progress->is_waiting ? event->start_ns - progress->waiting_since_ns : 0;
    progress->is_waiting = false;
}

static void follow_queues(const Serving *capture, ServedRequest *request, Progress *progress, const Event *event)
{
    bool is_waiting_queue = event_attributes(capture, event)->queue <= QUEUE_WAITING;
    if (event->kind == EVENT_ENQUEUE && is_waiting_queue)
        start_waiting(request, progress, event);
    if (event->kind == EVENT_DEQUEUE && is_waiting_queue)
        stop_waiting(progress, event);

    if (event->kind == EVENT_SCHEDULE) {
        progress->scheduler = event->process + 1U;
        if (!kinds_have(event_process(capture, event)->kinds, EVENT_DEQUEUE))
            stop_waiting(progress, event);
    }
}

static void follow_tokens(ServedRequest *request, Progress *progress, const Event *event)
{
    bool is_sent = event->kind == EVENT_SEND || event->kind == EVENT_OUTPUT;
    if (is_sent || event->kind == EVENT_RESPOND)
        request->end_ns = MAX(request->end_ns, event->end_ns);
    if (is_sent || event->kind == EVENT_DETOKENIZE || event->kind == EVENT_MODEL)
        deliver(progress,
                is_sent                      ? SIGN_SENT
                : event->kind == EVENT_MODEL ? SIGN_COMPUTED
                                             : SIGN_DETOKENIZED,
                event->end_ns);

    progress->outputs += event->kind == EVENT_OUTPUT;
    request->model_ns += event->kind == EVENT_MODEL ? (double)event_duration(event) : 0;
    request->figures.swaps += event->kind == EVENT_SWAP_OUT;
    if (event->kind == EVENT_ARRIVE && request->arrival_ns == NO_VALUE)
        request->arrival_ns = event->start_ns;
    if (event->kind == EVENT_PULL)
        progress->pull_ns = interval_cover(progress->pull_ns, (Interval){event->start_ns, event->end_ns});
}

static void take_first_count(int64_t *count, double value)
{
    if (*count == NO_VALUE && value >= 0)
        *count = truncate_to_int(value);
}

static void follow_alone(const Serving *capture, ServedRequest *request, const Event *event)
{
    request->is_listed |= event->domain != DOMAIN_CACHE && event->domain != DOMAIN_PULL && event->kind != EVENT_FORWARD;
    take_first_count(&request->figures.input_tokens, event_gauge(capture, event, GAUGE_INPUT_TOKENS));
    take_first_count(&request->figures.output_tokens, event_gauge(capture, event, GAUGE_OUTPUT_TOKENS));
    if (isnan(request->hit_rate))
        request->hit_rate = event_gauge(capture, event, GAUGE_HIT_RATE);
}

static int64_t picoseconds(bool is_known, int64_t ns)
{
    return is_known && ns >= 0 ? MIN(ns, PROFILE_REACH_NS) * 1000 : NO_VALUE;
}

static void split_first_token(ServedRequest *request, const Progress *progress, const Deliveries *tokens)
{
    Request *figures = &request->figures;
    bool was_pulled = progress->pull_ns.start <= progress->pull_ns.end;
    int64_t pull_ns = was_pulled ? progress->pull_ns.end - progress->pull_ns.start : 0;
    figures->transfer_ps = picoseconds(true, pull_ns);

    bool is_known = figures->first_token_ps != NO_VALUE && progress->was_queued;
    int64_t queued_at_ns = progress->first_queued_ns;
    int64_t apart_ns = tokens->queued_before_ns + (progress->pull_ns.end <= tokens->first_ns ? pull_ns : 0);
    figures->tokenize_ps = picoseconds(is_known, is_known ? queued_at_ns - request->arrival_ns : 0);
    figures->first_queue_ps = picoseconds(is_known, tokens->queued_before_ns);
    figures->prefill_ps = picoseconds(is_known, MAX(tokens->first_ns - queued_at_ns, -1) - apart_ns);
}

/* A streaming server responds for each token, so where it reports the size of replies, that is what marks an end. */
static void conclude(ServedRequest *request, const Progress *progress, Sign sign, bool sizes_mark_ends)
{
    Request *figures = &request->figures;
    const Deliveries *tokens = &progress->deliveries[sign];
    bool arrived = request->arrival_ns != NO_VALUE;
    if (sizes_mark_ends && figures->output_tokens == NO_VALUE && !progress->outputs)
        request->end_ns = NO_VALUE;
    if (progress->outputs)
        figures->output_tokens = progress->outputs;

    bool is_complete = arrived && request->end_ns != NO_VALUE;
    int64_t later_tokens = (is_complete && figures->output_tokens > 0 ? figures->output_tokens : tokens->count) - 1;
    request->deliveries = tokens->count;
    figures->latency_ps = picoseconds(is_complete, is_complete ? request->end_ns - request->arrival_ns : 0);
    figures->first_token_ps =
        picoseconds(arrived && tokens->count, arrived ? tokens->first_ns - request->arrival_ns : 0);
    figures->per_token_ps =
        picoseconds(tokens->count && later_tokens > 0, (tokens->last_ns - tokens->first_ns) / MAX(later_tokens, 1));
    figures->longest_gap_ps = picoseconds(tokens->count > 1, tokens->longest_gap_ns);
    figures->queue_ps =
        picoseconds(progress->was_queued && (!progress->is_waiting || progress->queued_ns), progress->queued_ns);
    split_first_token(request, progress, tokens);
}

void requests_measure(Serving *capture)
{
    Arena scratch = {0};
    Progress *all = ARENA_ARRAY(&scratch, Progress, capture->requests.count);
    FOR_EACH (request, &capture->requests) {
        *request = (ServedRequest){request->id,
                                   request->is_listed,
                                   NO_VALUE,
                                   NO_VALUE,
                                   INTERVAL_NONE,
                                   .hit_rate = NAN,
                                   .figures = {.input_tokens = NO_VALUE, .output_tokens = NO_VALUE}};
        all[request - capture->requests.at].pull_ns = request->seen_ns;
    }

    FOR_EACH (entry, &capture->events) {
        const Event *event = *entry;
        for (size_t i = 0; i < event->member_count; i++) {
            uint32_t number = event_member(capture, event, i)->request;
            ServedRequest *request = &capture->requests.at[number];
            request->seen_ns = interval_cover(request->seen_ns, (Interval){event->start_ns, event->end_ns});
            follow_queues(capture, request, &all[number], event);
            follow_tokens(request, &all[number], event);
            if (event->member_count == 1)
                follow_alone(capture, request, event);
        }
    }

    bool sizes_mark_ends = false;
    FOR_EACH (request, &capture->requests)
        sizes_mark_ends |= request->figures.output_tokens != NO_VALUE;

    bool has_sending = kinds_have(capture->kinds, EVENT_SEND) || kinds_have(capture->kinds, EVENT_OUTPUT);
    Sign sign = kinds_have(capture->kinds, EVENT_DETOKENIZE) ? SIGN_DETOKENIZED
                : has_sending                                ? SIGN_SENT
                                                             : SIGN_COMPUTED;
    FOR_EACH (request, &capture->requests)
        conclude(request, &all[request - capture->requests.at], sign, sizes_mark_ends);
    arena_free(&scratch);
}
