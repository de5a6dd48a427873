#include "export/report/report_json.h"

#include "analysis/op_names.h"
#include "base/number.h"

void json_milliseconds(Buffer *out, double picoseconds)
{
    json_double(out, round(picoseconds / 1e3) / 1e6);
}

static void json_known_int(Buffer *out, int64_t value)
{
    Cell cell = value == NO_VALUE ? cell_null() : cell_int(value);
    json_cell(out, &cell);
}

static void json_known_text(Buffer *out, Str text)
{
    if (text.len)
        json_string(out, text);
    else
        json_null(out);
}

static void json_percent(Buffer *out, double share)
{
    json_double(out, round(share * 1e3) / 10);
}

static void add_shares(Buffer *out, const TimeShares *shares, double divisor)
{
    json_milliseconds(json_key(out, "compute_ms"), shares->parts[TIME_COMPUTE] / divisor);
    json_milliseconds(json_key(out, "exposed_communication_ms"), shares->parts[TIME_EXPOSED_COMMUNICATION] / divisor);
    json_milliseconds(json_key(out, "transfer_ms"), shares->parts[TIME_TRANSFER] / divisor);
    json_milliseconds(json_key(out, "idle_ms"), shares->parts[TIME_IDLE] / divisor);
    json_milliseconds(json_key(out, "communication_ms"), shares->parts[TIME_COMMUNICATION] / divisor);
}

static void add_steps(Buffer *out, const DeviceSummary *device)
{
    const Tally *steps = &device->steps;
    if (!steps->count) {
        json_null(out);
        return;
    }

    json_open(out, '{');
    json_uint(json_key(out, "count"), steps->count);
    json_milliseconds(json_key(out, "mean_ms"), tally_mean(steps));
    json_milliseconds(json_key(out, "min_ms"), steps->min);
    json_milliseconds(json_key(out, "max_ms"), steps->max);
    add_shares(out, &device->in_steps, (double)steps->count);
    json_milliseconds(json_key(out, "gap_ms"), device_step_gap_ps(device));
    json_close(out, '}');
}

static void add_device(Buffer *out, const Summary *summary, const DeviceSummary *device)
{
    json_open(out, '{');
    json_uint(json_key(out, "id"), device->id);
    json_string(json_key(out, "name"), summary_text(summary, device->name));
    json_int(json_key(out, "number"), device->number);
    json_known_int(json_key(out, "rank"), device->rank);
    json_string(json_key(out, "host"), summary_text(summary, device->host));
    json_string(json_key(out, "capture"), summary_text(summary, device->path));
    json_uint(json_key(out, "op_count"), device->op_count);
    json_milliseconds(json_key(out, "active_ms"), device->active.total);
    add_shares(out, &device->active, 1);
    add_steps(json_key(out, "steps"), device);
    json_known_int(json_key(out, "peak_memory_bytes"), device->peak_memory_bytes);
    json_close(out, '}');
}

static void add_op(Buffer *out, const Summary *summary, const Tally *op, const OpOverview *overview, double total)
{
    json_open(out, '{');
    json_string(json_key(out, "name"), summary_op_name(summary, op));
    json_string(json_key(out, "kind"), summary_op_kind(summary, op));
    json_uint(json_key(out, "count"), op->count);
    json_milliseconds(json_key(out, "total_ms"), op->total);
    json_milliseconds(json_key(out, "mean_ms"), tally_mean(op));
    json_milliseconds(json_key(out, "max_ms"), op->max);
    json_thousandths(json_key(out, "percent"), total > 0 ? round_half_up_thousandths(op->total / total * 100) : 0);

    const Series *series = overview ? &overview->all : &(const Series){0};
    json_known_text(json_key(out, "category"), str_of(overview ? op_category_name(series->category) : ""));
    json_known_text(json_key(out, "scope"), summary_text(summary, series->scope));
    json_known_text(json_key(out, "source"), summary_text(summary, series->source));
    json_percent(json_key(out, "roofline_percent"), series_roofline(series));
    json_percent(json_key(out, "occupancy_percent"), series_occupancy(series));
    json_close(out, '}');
}

void json_distribution(Buffer *out, const Distribution *values, double unit)
{
    if (!values->count) {
        json_null(out);
        return;
    }

    json_open(out, '{');
    json_uint(json_key(out, "count"), values->count);
    json_double(json_key(out, "mean"), values->mean / unit);
    json_double(json_key(out, "p50"), values->p50 / unit);
    json_double(json_key(out, "p90"), values->p90 / unit);
    json_double(json_key(out, "p99"), values->p99 / unit);
    json_double(json_key(out, "max"), values->max / unit);
    json_close(out, '}');
}

static void add_service(Buffer *out, const Service *service, const Objective *objective)
{
    json_open(out, '{');
    json_uint(json_key(out, "requests"), service->requests);
    json_uint(json_key(out, "complete"), service->complete);
    json_double(json_key(out, "seconds"), service->seconds);
    json_double(json_key(out, "requests_per_s"), service_rate(service, (double)service->complete));
    json_double(json_key(out, "input_tokens_per_s"), service_rate(service, service->input_tokens));
    json_double(json_key(out, "output_tokens_per_s"), service_rate(service, service->output_tokens));
    json_double(json_key(out, "good_requests_per_s"),
                objective->is_set ? service_rate(service, (double)service->good) : NAN);
    json_int(json_key(out, "preemptions"), service->preemptions);
    json_int(json_key(out, "swaps"), service->swaps);

    for (Latency kind = 0; kind < LATENCY_KINDS; kind++)
        json_distribution(json_key(out, latency_key(kind)), &service->latencies[kind], 1e9);
    json_distribution(json_key(out, "batch_size"), &service->batch_size, 1);
    json_distribution(json_key(out, "cache_use"), &service->cache_use, 1);
    json_close(out, '}');
}

static void add_place(Buffer *out, const Summary *summary, const Problem *problem)
{
    const DeviceSummary *device = problem->device;
    bool has_window = problem->window.start <= problem->window.end;
    json_open(out, '{');
    json_known_text(json_key(out, "capture"), summary_text(summary, device ? device->path : STR_EMPTY));
    json_known_int(json_key(out, "capture_id"), device ? (int64_t)device->capture : NO_VALUE);
    json_known_int(json_key(out, "device_id"), device ? (int64_t)device->id : NO_VALUE);
    json_known_int(json_key(out, "rank"), device ? summary_rank(device) : NO_VALUE);
    json_known_int(json_key(out, "start_ps"), has_window ? problem->window.start : NO_VALUE);
    json_known_int(json_key(out, "end_ps"), has_window ? problem->window.end : NO_VALUE);
    json_close(out, '}');
}

static void add_findings(Buffer *out, const Summary *summary, Arena *arena)
{
    Problems problems = find_problems(arena, summary);
    json_open(out, '[');
    FOR_EACH (problem, &problems) {
        json_open(out, '{');
        json_string(json_key(out, "kind"), str_of(problem_kind_name(problem->kind)));
        json_string(json_key(out, "subject"), str_of(problem->subject));
        json_known_text(json_key(out, "cause"), str_of(problem->cause));
        json_milliseconds(json_key(out, "cost_ms"), problem->cost_ps);
        json_percent(json_key(out, "percent"), problem->share);
        json_string(json_key(out, "evidence"), str_of(problem->evidence));
        json_string(json_key(out, "advice"), str_of(problem->advice));
        json_string(json_key(out, "sql"), str_of(problem->sql));
        add_place(json_key(out, "place"), summary, problem);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void add_mean_step(Buffer *out, const Summary *summary, Arena *arena)
{
    TimeShares mean = summary_mean_period(summary);
    if (!summary->periods.count) {
        json_null(out);
        return;
    }

    json_open(out, '{');
    json_milliseconds(json_key(out, "total_ms"), mean.total);
    add_shares(out, &mean, 1);
    json_open(json_key(out, "idle"), '[');
    IdleCauses causes = summary_idle_causes(arena, summary);
    FOR_EACH (cause, &causes) {
        json_open(out, '{');
        json_string(json_key(out, "cause"), summary_text(summary, cause->cause));
        json_known_text(json_key(out, "subject"), summary_text(summary, cause->subject));
        json_milliseconds(json_key(out, "ms"), cause->idle_ps);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void add_cut_steps(Buffer *out, const Summary *summary)
{
    json_open(out, '[');
    FOR_EACH (device, &summary->devices) {
        for (size_t i = 0; i < COUNT_OF(device->cut_steps); i++) {
            if (device->cut_steps[i] == NO_VALUE)
                continue;

            json_open(out, '{');
            json_uint(json_key(out, "device_id"), device->id);
            json_int(json_key(out, "rank"), summary_rank(device));
            json_int(json_key(out, "step"), device->cut_steps[i]);
            json_close(out, '}');
        }
    }
    json_close(out, ']');
}

void report_json(Buffer *out, const Summary *summary, size_t top)
{
    Arena arena = {0};
    add_findings(json_key(out, "findings"), summary, &arena);
    json_string(json_key(out, "cost_per"), str_of(problem_cost_unit(summary)));
    add_mean_step(json_key(out, "step"), summary, &arena);
    add_cut_steps(json_key(out, "incomplete_steps"), summary);
    if (summary->has_service)
        add_service(json_key(out, "serving"), &summary->service, &summary->objective);

    json_open(json_key(out, "devices"), '[');
    FOR_EACH (device, &summary->devices)
        add_device(out, summary, device);
    json_close(out, ']');

    OpOverviews overviews = summary_op_overviews(&arena, summary);
    double total = tallies_total(&summary->ops);
    json_open(json_key(out, "top_ops"), '[');
    for (size_t i = 0; i < MIN(top, summary->ops.groups.count); i++)
        add_op(out, summary, &summary->ops.groups.at[i], op_overview_of(&overviews, &summary->ops.groups.at[i]), total);
    json_close(out, ']');
    arena_free(&arena);
}

void report_periods_json(Buffer *out, const Summary *summary)
{
    json_open(json_key(out, "periods"), '[');
    FOR_EACH (device, &summary->devices) {
        for (size_t i = 0; i < device->period_count; i++) {
            const Period *period = &summary->periods.at[device->first_period + i];
            TimeShares shares = {0};
            memcpy(shares.parts, period->parts, sizeof shares.parts);

            json_open(out, '{');
            json_uint(json_key(out, "device_id"), device->id);
            json_int(json_key(out, "rank"), summary_rank(device));
            json_known_int(json_key(out, "step"), period->number);
            json_int(json_key(out, "start_ps"), period->start_ps);
            json_int(json_key(out, "end_ps"), period->end_ps);
            add_shares(out, &shares, 1);
            json_close(out, '}');
        }
    }
    json_close(out, ']');
}

void request_json(Buffer *out, const Profile *profile, const RequestStory *story)
{
    const Request *request = story->request;
    json_open(json_key(out, "request"), '{');
    json_string(json_key(out, "id"), profile_text(profile, request->name));
    json_bool(json_key(out, "complete"), request->latency_ps != NO_VALUE);
    json_int(json_key(out, "start_ps"), request->start_ps);
    json_int(json_key(out, "end_ps"), request->end_ps);
    json_milliseconds(json_key(out, "latency_ms"), (double)(request->end_ps - request->start_ps));
    json_milliseconds(json_key(out, "median_latency_ms"), story->usual_latency_ps);
    json_known_int(json_key(out, "input_tokens"), request->input_tokens);
    json_known_int(json_key(out, "output_tokens"), request->output_tokens);
    json_known_int(json_key(out, "preemptions"), request->preemptions);
    json_string(json_key(out, "cause"), str_of(request_phase_name(story->worst)));
    json_string(json_key(out, "evidence"), str_of(story->verdict));
    json_string(json_key(out, "advice"), str_of(story->advice));
    json_string(json_key(out, "sql"), str_of(story->sql));

    json_open(json_key(out, "phases"), '[');
    for (RequestPhase phase = 0; phase < REQUEST_PHASES; phase++) {
        json_open(out, '{');
        json_string(json_key(out, "name"), str_of(request_phase_name(phase)));
        json_milliseconds(json_key(out, "ms"), story->own_ps[phase]);
        json_milliseconds(json_key(out, "median_ms"), story->usual_ps[phase]);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void add_notices(Buffer *out, const Notices *notices, NoticeKind kind)
{
    json_open(out, '[');
    FOR_EACH (item, &notices->list) {
        if (item->kind == kind) {
            json_open(out, '{');
            json_untrusted(json_key(out, "path"), str_of(item->path));
            json_untrusted(json_key(out, "message"), str_of(item->message));
            json_close(out, '}');
        }
    }
    json_close(out, ']');
}

void notices_json(Buffer *out, Notices *notices)
{
    notices_settle(notices);
    json_bool(json_key(out, "partial"), notices->damage_count > 0);
    add_notices(json_key(out, "damage"), notices, NOTICE_DAMAGE);
    add_notices(json_key(out, "warnings"), notices, NOTICE_WARNING);
}
