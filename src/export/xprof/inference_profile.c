/* inference_profile, for profiles that hold no requests. One that does is refused, and not shown as empty. */
#include "base/text.h"
#include "export/xprof/tools.h"

static const DataColumn model_columns[] = {{"model_name", "Model Name", .type = DATA_STRING}};

static const DataColumn request_columns[] = {
    {"percentile", "Percentile", .type = DATA_STRING},
    {"request_id", "Request ID", .type = DATA_STRING},
    {"latency_ms", "Latency", .type = DATA_NUMBER},
    {"host_preprocessing", "Host preprocess", .type = DATA_NUMBER},
    {"host_runtime", "Host runtime", .type = DATA_NUMBER},
    {"data_transfer_h2d", "Data transfer H2D", .type = DATA_NUMBER},
    {"data_transfer_d2h", "Data transfer D2H", .type = DATA_NUMBER},
    {"device_compute", "Device compute", .type = DATA_NUMBER},
    {"host_postprocess", "Host postprocess", .type = DATA_NUMBER},
    {"idle time", "Idle time", .type = DATA_NUMBER},
    {"trace_viewer_url", "Trace Viewer URL", .type = DATA_STRING},
};

static bool is_request(Str name)
{
    static const char *const names[] = {"BatchingSessionRun", "SessionRun", "RunGraph", "TfrtModelRun",
                                        "ServingModelRun"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(name, names[i]))
            return true;
    return str_starts_with(name, "ModelServerRequest_");
}

static void find_requests(void *context, XSpace *space)
{
    if (!space->host)
        return;

    xplane_open(space, space->host);
    FOR_EACH (kind, &space->host->kinds)
        *(bool *)context |= is_request(kind->name);
}

bool inference_profile_tool(ToolCall *call, Error *err)
{
    bool has_requests = false;
    if (!run_each_space(call->run, find_requests, &has_requests, err))
        return false;
    if (has_requests)
        return error_set(err, STATUS_INVALID,
                         "%s: the profile holds inference requests, which anyprof does not break down yet; the "
                         "timeline shows them",
                         call->run->files.at[0]);

    DataTable models = DATA_TABLE(call->arena, model_columns, 0);
    data_property(&models, "hasBatching", "false");
    data_property(&models, "hasTensorPattern", "false");
    DATA_ROW(&models, cell_text("ALL"));

    Cell none = cell_real(0);
    DataTable requests = DATA_TABLE(call->arena, request_columns, 0);
    data_property(&requests, "averageLatencyMs", "0.000");
    data_property(&requests, "throughput", "0.0");
    DATA_ROW(&requests, cell_text("Average"), cell_text("N/A"), none, none, none, none, none, none, none, none,
             cell_text(""));

    *VEC_ADD(call->arena, &call->tables) = models;
    *VEC_ADD(call->arena, &call->tables) = requests;
    return reply_with_tables(call);
}
