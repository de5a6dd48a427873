#include "export/xprof/utilization.h"

#include <math.h>

#include "base/sort.h"
#include "base/text.h"
#include "codec/json_python.h"
#include "export/xprof/tools.h"

static const DataColumn use_columns[] = {
    {"host", "Host", .type = DATA_NUMBER},     {"device", "Device", .type = DATA_NUMBER},
    {"sample", "Sample", .type = DATA_NUMBER}, {"node", "Node", .type = DATA_NUMBER},
    {"name", "Name", .type = DATA_STRING},     {"achieved", "Achieved", .type = DATA_NUMBER},
    {"peak", "Peak", .type = DATA_NUMBER},     {"unit", "Unit", .type = DATA_STRING},
};

bool run_samples(XprofRun *run, SampleChoice choice, Arena *arena, SampledRun *sampled, Error *err)
{
    *sampled = (SampledRun){arena, .choice = choice};
    return run_each_space(run, sampled_run_add, sampled, err);
}

bool utilization_tool(ToolCall *call, Error *err)
{
    SampledRun sampled;
    if (!run_samples(call->run, (SampleChoice){.device = -1}, call->arena, &sampled, err))
        return false;

    DataTable table = DATA_TABLE(call->arena, use_columns, 0);
    FOR_EACH (device, &sampled.devices)
        FOR_EACH (sample, &device->samples)
            FOR_EACH (use, &sample->uses)
                DATA_ROW(&table, cell_count(device->host), cell_real((double)device->id), cell_real((double)sample->id),
                         cell_count(use->node), cell_text(use->name), cell_real(use->achieved), cell_real(use->peak),
                         cell_text(use->unit));
    *VEC_ADD(call->arena, &call->tables) = table;
    return reply_with_tables(call);
}

/* ---- By kernel ---- */

static const struct {
    const char *key, *name;
} precisions[] = {{"BF16", "MXU BF16"}, {"FP8", "MXU E4M3 + E5M2"}, {"Int4", "MXU I4"}, {"Int8", "MXU I8"}};

static double percent_of(double part, double whole)
{
    return whole > 0 ? round(part / whole * 10000) / 100 : 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const UnitUse *)a)->name, ((const UnitUse *)b)->name);
}

/* One for each name, over all cores, in the order of the names. */
static UnitUses added_up(const UnitSample *sample, Arena *arena)
{
    UnitUses all = {0}, sums = {0};
    FOR_EACH (use, &sample->uses) {
        if (use->peak > 0)
            *VEC_ADD(arena, &all) = *use;
        if (use->peak > 0 && str_starts_with(str_of(use->name), "HBM Rd+Wr"))
            VEC_LAST(&all)->name = "HBM Bandwidth Utilization";
    }
    VEC_ORDER(&all, compare_names);

    FOR_EACH (use, &all) {
        if (!sums.count || compare_names(VEC_LAST(&sums), use))
            *VEC_ADD(arena, &sums) = (UnitUse){.name = use->name};
        VEC_LAST(&sums)->achieved += use->achieved;
        VEC_LAST(&sums)->peak += use->peak;
    }
    return sums;
}

/* Removes it from the list. */
static UnitUse take_use(UnitUses *uses, const char *name)
{
    UnitUse taken = {0};
    FOR_EACH (use, uses)
        taken = strcmp(use->name, name) == 0 ? *use : taken;
    VEC_KEEP_IF(uses, use, use->name != taken.name);
    return taken;
}

static void put_kernel(Buffer *out, const UnitSample *sample, Arena *scratch)
{
    UnitUses uses = added_up(sample, scratch);
    UnitUse matrix = take_use(&uses, "Avg MXU Busy");
    double cycles[COUNT_OF(precisions)], all_cycles = 0;
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        all_cycles += cycles[i] = take_use(&uses, precisions[i].name).achieved;

    json_open(out, '{');
    json_double(json_key(out, "duration_us"), sample->duration_us);
    json_untrusted(json_key(out, "kernel_name"), sample->kernel);
    json_open(json_key(out, "mxu_cycles_breakdown"), '{');
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        json_double(json_key(out, precisions[i].key), percent_of(cycles[i], all_cycles));
    json_close(out, '}');
    json_bool(json_key(out, "mxu_is_anomaly"), percent_of(matrix.achieved, matrix.peak) > 100);
    json_double(json_key(out, "mxu_utilization"), percent_of(matrix.achieved, matrix.peak));

    json_open(json_key(out, "other_metrics"), '{');
    FOR_EACH (use, &uses)
        json_double(json_key(out, use->name), percent_of(use->achieved, use->peak));
    json_close(out, '}');
    json_close(out, '}');
}

void kernel_utilization_json(const SampledRun *sampled, Buffer *out)
{
    Arena scratch = {0};
    buffer_text(out, "{\"devices\":[");
    FOR_EACH (device, &sampled->devices) {
        json_open(out, '{');
        json_int(json_key(out, "device_id"), device->id);
        json_string(json_key(out, "device_type"), device->type);
        if (sampled->host_count > 1)
            json_uint(json_key(out, "host"), device->host);

        json_open(json_key(out, "kernels"), '[');
        FOR_EACH (sample, &device->samples) {
            put_kernel(out, sample, &scratch);
            arena_reset(&scratch);
        }
        json_close(out, ']');
        json_close(out, '}');
    }
    json_close(out, ']');
    buffer_text(out, "\"status\":\"SUCCESS\"},");
    arena_free(&scratch);
}

bool kernel_utilization_tool(ToolCall *call, Error *err)
{
    SampledRun sampled;
    if (!run_samples(call->run, (SampleChoice){true, .device = -1}, call->arena, &sampled, err))
        return false;

    Buffer compact = {0};
    kernel_utilization_json(&sampled, &compact);
    json_finish(&compact);
    json_indent(&call->body, buffer_view(&compact));
    buffer_free(&compact);
    return true;
}
