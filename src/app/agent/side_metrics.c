/* One run's headline figures in diff_sessions: those of get_kpi_metrics, and what XProf 2.24 adds to them. */
#include "app/agent/answers.h"
#include "app/agent/custom_calls.h"
#include "base/number.h"
#include "capture/xplane_layout.h"

#define NOTABLE_CUSTOM_CALL_PERCENT 10.0

static const char *flops_provenance(const CustomCalls *calls, double stated_flops)
{
    if (calls->guessed_flops == 0)
        return calls->has_opaque ? "opaque_custom_call" : "xla_cost_model";
    return stated_flops > 0 || calls->has_opaque ? "mixed" : "derived_from_shapes";
}

static void put_custom_call_share(Buffer *out, const CustomCalls *calls)
{
    double percent = MIN(round_to(calls->time_percent, 100), 100);
    if (percent < NOTABLE_CUSTOM_CALL_PERCENT)
        return;

    json_double(json_key(out, "custom_call_share_pct"), percent);
    put_text(out, "custom_call_warning",
             "Custom calls take %.2f%% of the time, and the compiler may not know their work.", percent);
}

typedef struct {
    double total_ms;
    uint64_t steps, longest_ps; /* The latter is of the step that is being read. */
} HostTimes;

static const HostTimes *step_times_of_hosts(const OpStats *stats, Arena *arena)
{
    HostTimes *hosts = ARENA_ARRAY(arena, HostTimes, stats->hosts.count);
    FOR_EACH (step, &stats->steps) {
        for (size_t i = step->first_core; i < step->first_core + step->core_count; i++) {
            const CoreStep *core = &stats->cores.at[i];
            size_t host = core->core / CORES_PER_HOST;
            if (core->core < FIRST_SPARSE_CORE && host < stats->hosts.count)
                hosts[host].longest_ps = MAX(hosts[host].longest_ps, core->duration_ps);
        }
        for (HostTimes *host = hosts; host < hosts + stats->hosts.count; host++) {
            host->total_ms += (double)host->longest_ps / 1e9;
            host->steps += host->longest_ps > 0;
            host->longest_ps = 0;
        }
    }
    return hosts;
}

static void put_hosts(Call *side, const OpStats *stats)
{
    Buffer *out = &side->reply;
    put_text(out, "step_time_scope", "per_step_max_across_hosts");
    put_text(out, "step_time_warning", "A step lasts as long as on the slowest core of any host.");

    size_t timed = 0;
    const HostTimes *hosts = step_times_of_hosts(stats, &side->arena);
    for (size_t i = 0; i < stats->hosts.count; i++)
        timed += hosts[i].steps > 0;
    if (timed < 2)
        return;

    bool has_every_file = stats->hosts.count == side->run.files.count; /* A damaged one is left out. */
    json_open(json_key(out, "per_host_step_time_ms"), '{');
    for (size_t i = 0; i < stats->hosts.count; i++) {
        Str name =
            has_every_file ? xplane_host_name(side->run.files.at[i]) : stats_text(stats, stats->hosts.at[i].name);
        if (hosts[i].steps)
            put_text(json_any_key(out, name), NULL, "%.2f", hosts[i].total_ms / (double)hosts[i].steps);
    }
    json_close(out, '}');
}

bool put_side_metrics(Call *side, const OpStats *stats, Error *err)
{
    Buffer *out = &side->reply;
    RooflineRow run = roofline_of_run(stats);
    CustomCalls calls = custom_calls_of(stats, &side->arena);
    double time_ns = run.total_us * 1e3, stated_flops = run.rates.flop_rate * time_ns;
    double compute_efficiency =
        run.compute_efficiency + safe_divide(calls.guessed_flops, time_ns * stats->facts.limits.teraflops * 1e3);
    if (!put_kpi_metrics(side, stats, MAX(run.efficiency, compute_efficiency), err))
        return false;

    put_text(out, "flops_provenance", "%s", flops_provenance(&calls, stated_flops));
    put_rounded(out, "derived_flops_fraction", safe_divide(calls.guessed_flops, stated_flops + calls.guessed_flops),
                1e4);
    if (stats->facts.hardware > HARDWARE_CPU)
        put_text(out, "compute_efficiency_percent", "%.2f%%", compute_efficiency * 100);
    put_custom_call_share(out, &calls);
    if (side->run.files.count > 1)
        put_hosts(side, stats);
    json_close(out, '}');
    return true;
}
