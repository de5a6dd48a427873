/* Each step on each core. */
#include "export/xprof/steps.h"
#include "export/xprof/tools.h"

static void add_core(Buffer *out, const OpStats *stats, const RunStep *step, const CoreStep *core)
{
    buffer_printf(out, "\"%u\":{", core->core);
    proto_string(json_key(out, "hostName"), stats_text(stats, core->host));
    buffer_printf(out, "\"chipId\":0,\"nodeId\":0,\"stepNum\":%u,", step->number);
    proto_double(json_key(out, "totalDurationUs"), (double)core->duration_ps / 1e6);
    proto_string(json_key(out, "bottleneck"), str_of(step_bottleneck(core)));

    json_open(json_key(out, "stepBreakdownUs"), '{');
    for (StepShare share = 0; share < SHARE_KINDS; share++) {
        buffer_printf(out, "\"%d\":", (int)share + 1);
        proto_double(out, (double)step_share_ps(core, share) / 1e6);
    }
    json_close(out, '}');
    json_close(out, '}');
}

static void add_step(Buffer *out, const OpStats *stats, const RunStep *step)
{
    buffer_printf(out, "{\"stepNum\":%u,\"podStatsPerCore\":{", step->number);
    for (size_t i = step->first_core; i < step->first_core + step->core_count; i++)
        add_core(out, stats, step, &stats->cores.at[i]);
    json_close(out, '}');
    buffer_text(out, "\"channelDb\":[],\"coreIdToReplicaIdMap\":{},\"allReduceOpDb\":[]},");
}

bool pod_viewer_tool(ToolCall *call, Error *err)
{
    const OpStats *stats = run_stats(call->run, PART_RUN, err);
    if (!stats)
        return false;

    Buffer *out = &call->body;
    buffer_text(out, "{\"podStatsSequence\":{\"podStatsMap\":[");
    FOR_EACH (step, &stats->steps)
        add_step(out, stats, step);
    json_close(out, ']');
    json_close(out, '}');

    buffer_text(out, "\"diagnostics\":{\"info\":[],\"warnings\":[");
    if (missing_steps_reason(stats))
        proto_string(out, str_of(missing_steps_reason(stats)));
    json_close(out, ']');

    buffer_text(out, "\"errors\":[]},\"stepBreakdownEvents\":[");
    for (StepShare share = 0; share < SHARE_KINDS; share++)
        buffer_printf(out, "{\"id\":%d,\"name\":\"%s\"},", (int)share + 1, share_labels[share]);
    json_close(out, ']');

    proto_string(json_key(out, "deviceType"), stats_text(stats, stats->facts.device_type));
    json_close(out, '}');
    json_finish(out);
    return true;
}
