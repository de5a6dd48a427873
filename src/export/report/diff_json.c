#include "export/report/report_json.h"

#include <math.h>

static void add_measure(Buffer *out, const Measure *measure)
{
    json_milliseconds(json_key(out, "before"), measure->before);
    json_milliseconds(json_key(out, "after"), measure->after);
    json_milliseconds(json_key(out, "delta"), measure_delta(measure));
    json_milliseconds(json_key(out, "noise"), measure->noise);
    json_bool(json_key(out, "changed"), measure_changed(measure));
}

static void add_total(Buffer *out, const char *key, const Measure *measure)
{
    json_open(json_key(out, key), '{');
    add_measure(out, measure);
    json_close(out, '}');
}

static void add_changes(Buffer *out, const Changes *changes)
{
    json_open(out, '[');
    FOR_EACH (change, changes) {
        json_open(out, '{');
        json_string(json_key(out, "side"), str_of(side_name(change->side)));
        json_string(json_key(out, "name"), str_of(change->name));
        json_string(json_key(out, "scope"), str_of(change->scope));
        json_string(json_key(out, "category"), str_of(change->category));
        json_string(json_key(out, "source"), str_of(change->source));
        json_milliseconds(json_key(out, "delta_ms"), measure_delta(&change->time));
        json_milliseconds(json_key(out, "before_ms"), change->time.before);
        json_milliseconds(json_key(out, "after_ms"), change->time.after);
        json_milliseconds(json_key(out, "noise_ms"), change->time.noise);
        json_double(json_key(out, "runs_before"), change->runs_before);
        json_double(json_key(out, "runs_after"), change->runs_after);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void add_service(Buffer *out, const Diff *diff)
{
    const Service *before = &diff->before->service, *after = &diff->after->service;
    json_open(out, '{');
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++) {
        json_open(json_key(out, latency_key(kind)), '{');
        add_measure(out, &diff->latencies[kind]);
        json_distribution(json_key(out, "distribution_before"), &before->latencies[kind], 1e9);
        json_distribution(json_key(out, "distribution_after"), &after->latencies[kind], 1e9);
        json_close(out, '}');
    }

    json_open(json_key(out, "output_tokens_per_s"), '{');
    json_double(json_key(out, "before"), service_rate(before, before->output_tokens));
    json_double(json_key(out, "after"), service_rate(after, after->output_tokens));
    json_close(out, '}');
    json_close(out, '}');
}

static void add_gate(Buffer *out, const Diff *diff, double gate)
{
    Arena arena = {0};
    Trips trips = diff_gate(&arena, diff, gate);
    json_open(out, '{');
    json_double(json_key(out, "percent"), round(gate * 1e8) / 1e6);
    json_bool(json_key(out, "passed"), !trips.count);
    json_texts(json_key(out, "tripped_by"), trips.at, trips.count);
    json_close(out, '}');
    arena_free(&arena);
}

void diff_json(Buffer *out, const Diff *diff, double gate)
{
    add_total(out, "step_ms", &diff->step);
    add_total(out, "device_ms", &diff->device);
    add_total(out, "exposed_communication_ms", &diff->communication);
    add_total(out, "idle_ms", &diff->idle);
    add_changes(json_key(out, "changes"), &diff->changes);
    add_changes(json_key(out, "scopes"), &diff->scopes);
    json_string(json_key(out, "matched_by"), str_of(matching_name(diff->matching)));
    if (diff->has_service)
        add_service(json_key(out, "serving"), diff);
    if (gate >= 0)
        add_gate(json_key(out, "gate"), diff, gate);

    json_texts(json_key(out, "cautions"), diff->cautions.at, diff->cautions.count);
}
