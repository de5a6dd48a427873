/* An LLM server over time, one request's story, and the load on its experts. */
#include <math.h>

#include "analysis/service_history.h"
#include "export/report/report_json.h"
#include "export/serving/experts.h"
#include "export/viewer/model.h"

/* A period should hold a few requests, or its percentiles say nothing. */
enum { FEWEST_PERIODS = 24, MOST_PERIODS = 160, REQUESTS_PER_PERIOD = 4 };

static void add_period(Buffer *out, const ServicePeriod *period, double seconds)
{
    json_open(out, '{');
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++)
        json_distribution(json_key(out, latency_key(kind)), &period->latencies[kind], 1e9);
    json_double(json_key(out, "input_tokens_per_s"), period->input_tokens / seconds);
    json_double(json_key(out, "output_tokens_per_s"), period->output_tokens / seconds);
    json_double(json_key(out, "waiting"), period->waiting);
    json_double(json_key(out, "in_flight"), period->in_flight);
    json_distribution(json_key(out, "prefill_size"), &period->prefill_size, 1);
    json_distribution(json_key(out, "decode_size"), &period->decode_size, 1);
    json_distribution(json_key(out, "cache_use"), &period->cache_use, 1);
    json_close(out, '}');
}

bool view_history_tool(ToolCall *call, Error *err)
{
    const RunModel *model = run_model(call->run, DETAIL_DEVICES, err);
    if (!model)
        return false;

    size_t count = MAX(FEWEST_PERIODS, MIN(model->profile.requests.count / REQUESTS_PER_PERIOD, MOST_PERIODS));
    ServiceHistory history = service_history(call->arena, &model->profile, count);
    Buffer *out = &call->body;
    json_open(out, '{');
    json_int(json_key(out, "start_ps"), history.start_ps);
    json_int(json_key(out, "period_ps"), history.period_ps);
    json_open(json_key(out, "periods"), '[');
    FOR_EACH (period, &history.periods)
        add_period(out, period, (double)history.period_ps / 1e12);
    json_close(out, ']');
    json_close(out, '}');
    json_finish(out);
    return true;
}

bool view_request_tool(ToolCall *call, Error *err)
{
    RequestStory story;
    const RunModel *model = run_model(call->run, DETAIL_DEVICES, err);
    if (!model || !request_story(call->arena, &model->profile, call_text(call, "id").at, &story, err))
        return false;

    json_open(&call->body, '{');
    request_json(&call->body, &model->profile, &story);
    json_close(&call->body, '}');
    json_finish(&call->body);
    return true;
}

/* ---- Experts ---- */

typedef struct {
    Buffer *out;
    int64_t wanted, seen;
} MapListing;

static void add_map(void *context, const ExpertMap *map)
{
    MapListing *listing = context;
    Buffer *out = listing->out;
    json_open(out, '{');
    json_untrusted(json_key(out, "instance"), str_of(map->instance));
    json_uint(json_key(out, "period"), map->period);
    json_string(json_key(out, "by"), str_of(map->by));
    json_uint(json_key(out, "width"), map->width);
    if (listing->seen++ == listing->wanted) {
        json_open(json_key(out, "tokens"), '[');
        for (size_t i = 0; i < map->layers * map->width; i++)
            json_double(out, map->tokens[i]);
        json_close(out, ']');
    }
    json_close(out, '}');
}

/* Lists all maps, with the tokens of the one numbered `map`. The model does not hold them. */
bool view_experts_tool(ToolCall *call, Error *err)
{
    const FoundCapture *found = run_found_captures(call->run).at;
    if (found->kind != CAPTURE_SERVING)
        return error_set(err, STATUS_PATH, "the run is not a capture of an LLM server");

    Serving capture;
    bool ok = serving_read(&capture, found->path, &found->databases, call->run->notices, err);
    json_open(&call->body, '[');
    if (ok)
        visit_expert_maps(&capture, call->arena, add_map,
                          &(MapListing){&call->body, .wanted = call_integer(call, "map", 0)});
    json_close(&call->body, ']');
    json_finish(&call->body);
    serving_free(&capture);
    return ok;
}
