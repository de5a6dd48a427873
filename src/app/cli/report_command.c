/* `anyprof report`, which is also what `anyprof PATH` runs. */
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/cli/report_screen.h"
#include "base/number.h"
#include "load/load.h"

enum { DEFAULT_TOP = 10 };

static const Parameter parameters[] = {
    PATH_ARGUMENT,
    {"top", PARAMETER_NUMBER, "N", "How many operators to list (default: 10)", .most = INT32_MAX},
    SLO_PARAMETER,
    {0},
};

/* To the nanosecond. */
static void json_milliseconds(Buffer *out, double picoseconds)
{
    json_double(out, round(picoseconds / 1e3) / 1e6);
}

static void json_known_int(Buffer *out, int64_t value)
{
    Cell cell = value == NO_VALUE ? cell_null() : cell_int(value);
    json_cell(out, &cell);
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
    json_string(json_key(out, "name"), interned(&summary->strings, device->name));
    json_int(json_key(out, "number"), device->number);
    json_known_int(json_key(out, "rank"), device->rank);
    json_string(json_key(out, "host"), interned(&summary->strings, device->host));
    json_string(json_key(out, "capture"), interned(&summary->strings, device->path));
    json_uint(json_key(out, "op_count"), device->op_count);
    json_milliseconds(json_key(out, "active_ms"), device->active.total);
    add_shares(out, &device->active, 1);
    add_steps(json_key(out, "steps"), device);
    json_known_int(json_key(out, "peak_memory_bytes"), device->peak_memory_bytes);
    json_close(out, '}');
}

static void add_op(Buffer *out, const Summary *summary, const Tally *op, double total)
{
    json_open(out, '{');
    json_string(json_key(out, "name"), summary_op_name(summary, op));
    json_string(json_key(out, "kind"), summary_op_kind(summary, op));
    json_uint(json_key(out, "count"), op->count);
    json_milliseconds(json_key(out, "total_ms"), op->total);
    json_milliseconds(json_key(out, "mean_ms"), tally_mean(op));
    json_milliseconds(json_key(out, "max_ms"), op->max);
    json_thousandths(json_key(out, "percent"), total > 0 ? round_half_up_thousandths(op->total / total * 100) : 0);
    json_close(out, '}');
}

static void add_distribution(Buffer *out, const Distribution *values, double unit)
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
    static const char *const keys[LATENCY_KINDS] = {"first_token_ms", "per_token_ms", "latency_ms", "queue_ms",
                                                    "longest_gap_ms"};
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
        add_distribution(json_key(out, keys[kind]), &service->latencies[kind], 1e9);
    add_distribution(json_key(out, "batch_size"), &service->batch_size, 1);
    add_distribution(json_key(out, "cache_use"), &service->cache_use, 1);
    json_close(out, '}');
}

static void add_report(Buffer *out, const Summary *summary, size_t top)
{
    json_open(out, '{');
    if (summary->has_service)
        add_service(json_key(out, "serving"), &summary->service, &summary->objective);
    json_open(json_key(out, "devices"), '[');
    FOR_EACH (device, &summary->devices)
        add_device(out, summary, device);
    json_close(out, ']');

    double total = tallies_total(&summary->ops);
    json_open(json_key(out, "top_ops"), '[');
    for (size_t i = 0; i < MIN(top, summary->ops.groups.count); i++)
        add_op(out, summary, &summary->ops.groups.at[i], total);
    json_close(out, ']');
}

static void add_profile(void *summary, const Profile *profile)
{
    summary_add(summary, profile);
}

static void list_summary(Section *section, void *subject)
{
    Summary *summary = subject;
    section_strings(section, &summary->strings);
    section_value(section, &summary->capture_count, sizeof summary->capture_count);
    section_value(section, &summary->has_service, sizeof summary->has_service);
    section_value(section, &summary->service, sizeof summary->service);
    SECTION_VEC(section, &summary->devices);
    SECTION_VEC(section, &summary->ops.groups);
}

static bool summarise(Invocation *invocation, Inputs *inputs, Summary *summary, Error *err)
{
    const char *objective = value_of(invocation, "slo").text;
    LoadOptions options = {.detail = DETAIL_DEVICES, .allow_unstopped = is_given(invocation, "partial")};
    if ((objective && !objective_parse(objective, &summary->objective, err)) ||
        !inputs_open(inputs, value_of(invocation, "path").text, is_given(invocation, "bypass_cache"), err))
        return false;

    Notices *notices = &invocation->notices;
    Str name =
        str_of(arena_printf(&inputs->arena, "summary %d %s", options.allow_unstopped, objective ? objective : ""));
    if (index_load(&inputs->index, name, list_summary, summary, &inputs->section, notices))
        return true;

    size_t first_notice = notices->list.count;
    if (!load_each(inputs, &options, add_profile, summary, notices, err))
        return false;

    summary_finish(summary);
    index_save(&inputs->index, name, list_summary, summary, notices, first_notice);
    return true;
}

static bool run(Invocation *invocation, Error *err)
{
    size_t top = is_given(invocation, "top") ? (size_t)value_of(invocation, "top").number : DEFAULT_TOP;
    Inputs inputs = {0};
    Summary summary;
    summary_init(&summary);
    bool ok = summarise(invocation, &inputs, &summary, err);

    Buffer out = {0};
    if (ok && is_given(invocation, "json")) {
        add_report(&out, &summary, top);
        print_json_result(&out, &invocation->notices);
    } else if (ok) {
        report_screen(&out, &summary, top, invocation->notices.damage_count > 0);
        console_print(&out);
    }

    buffer_free(&out);
    summary_free(&summary);
    inputs_close(&inputs);
    return ok;
}

const Command report_command = {
    .name = "report",
    .summary = "Show where the time went",
    .details = "Each device's time, split into compute, exposed communication, transfers and idle; the top operators;\n"
               "and peak memory where the profile has it. For an LLM server: latencies, throughput and cache use.",
    .examples = "anyprof PROF_000001_20260716110804431_ABCDEFGHIJKLMNOP\n"
                "anyprof report captures/ --top 25 --json",
    .parameters = {parameters, analysis_parameters},
    .run = run,
};
