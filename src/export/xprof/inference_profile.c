/* inference_profile: for each model, some of its requests and batches, and their means. */
#include <inttypes.h>

#include "base/library_sort.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/operators.h"
#include "export/xprof/overview.h"
#include "export/xprof/tools.h"
#include "import/xplane/requests.h"

enum { WITH_BATCHES = 1, SAMPLES_OF_A_PERCENTILE = 10 };

static const DataColumn model_columns[] = {{"model_name", "Model Name", .type = DATA_STRING}};

static const DataColumn request_columns[] = {
    {"percentile", "Percentile", .type = DATA_STRING},
    {"request_id", "Request ID", .type = DATA_STRING},
    {"latency_ms", "Latency", .type = DATA_NUMBER},
    {"batching_request_size", "Request size", DATA_NUMBER, .only = WITH_BATCHES},
    {"host_batch_formation", "Host batch formation", DATA_NUMBER, .only = WITH_BATCHES},
    {"throughput", "Throughput", DATA_STRING, .only = WITH_BATCHES},
    {"host_preprocessing", "Host preprocess", .type = DATA_NUMBER},
    {"host_runtime", "Host runtime", .type = DATA_NUMBER},
    {"data_transfer_h2d", "Data transfer H2D", .type = DATA_NUMBER},
    {"data_transfer_d2h", "Data transfer D2H", .type = DATA_NUMBER},
    {"device_compute", "Device compute", .type = DATA_NUMBER},
    {"host_postprocess", "Host postprocess", .type = DATA_NUMBER},
    {"idle time", "Idle time", .type = DATA_NUMBER},
    {"trace_viewer_url", "Trace Viewer URL", .type = DATA_STRING},
};

static const DataColumn batch_columns[] = {
    {"percentile", "Percentile", .type = DATA_STRING},
    {"batch_id", "Batch ID", .type = DATA_STRING},
    {"latency", "Latency", .type = DATA_NUMBER},
    {"padding_amount", "Padding amount", .type = DATA_NUMBER},
    {"batch_size_after_padding", "Batch size after padding", .type = DATA_NUMBER},
    {"batching_efficiency", "Batching efficiency", .type = DATA_NUMBER},
    {"batching_delay_us", "Batching delay", .type = DATA_NUMBER},
    {"throughput", "Throughput", .type = DATA_STRING},
    {"device_compute", "Device compute", .type = DATA_NUMBER},
    {"program_id", "Program ID(s)", .type = DATA_STRING},
    {"trace_viewer_url", "Trace Viewer URL", .type = DATA_STRING},
};

static const DataColumn tensor_columns[] = {
    {"id", "ID", .type = DATA_NUMBER},
    {"tensor_pattern", "Tensor Pattern", .type = DATA_STRING},
    {"count", "Number of Occurrence", .type = DATA_NUMBER},
    {"percentile", "Linearize/Delinearize latency", .type = DATA_STRING},
};

typedef VEC(const ServedWork *) WorkList;

static void add_host(void *run, XSpace *space)
{
    served_run_add(run, space);
}

static bool read_run(XprofRun *files, Arena *arena, ServedRun *run, Error *err)
{
    *run = (ServedRun){.arena = arena};
    interner_init(&run->strings, arena);
    return run_each_space(files, add_host, run, err);
}

/* The shortest first. Without a model, all that has one, or everything where there are no models. */
static WorkList work_of(const ServedRun *run, const ServedWorks *all, StrId model)
{
    VEC(PairEntry) order = {0};
    FOR_EACH (work, all)
        if (model ? work->model == model : work->model || !run->models.count)
            *VEC_ADD(run->arena, &order) = (PairEntry){work->duration_ps, work->start_ps, (uint32_t)(work - all->at)};
    library_sort(order.at, order.count);

    WorkList list = {0};
    FOR_EACH (entry, &order)
        *VEC_ADD(run->arena, &list) = &all->at[entry->item];
    return list;
}

/* ---- Sums ---- */

typedef struct {
    uint64_t count;
    ServedWork sum;
} WorkSum;

static void add_work(WorkSum *total, const ServedWork *work)
{
    total->count++;
    total->sum.duration_ps += work->duration_ps;
    total->sum.delay_ps += work->delay_ps;
    total->sum.size += work->size;
    total->sum.padding += work->padding;
    for (RequestStage stage = 0; stage < STAGE_KINDS; stage++)
        total->sum.stage_ps[stage] += work->stage_ps[stage];
}

static ServedWork mean_of(const WorkSum *total)
{
    uint64_t count = MAX(total->count, 1);
    ServedWork mean = {.duration_ps = total->sum.duration_ps / count,
                       .delay_ps = total->sum.delay_ps / count,
                       .size = total->sum.size / (int64_t)count,
                       .padding = total->sum.padding / (int64_t)count};
    for (RequestStage stage = 0; stage < STAGE_KINDS; stage++)
        mean.stage_ps[stage] = total->sum.stage_ps[stage] / count;
    return mean;
}

enum { REQUESTS, BATCHES, SIDES };

typedef struct {
    int64_t size;
    WorkSum sums[SIDES];
} SizeSums;

typedef struct {
    WorkList work[SIDES];
    VEC(SizeSums) sizes; /* By the size of the batch. */
} ModelWork;

static ModelWork gather(const ServedRun *run, StrId model)
{
    ModelWork all = {.work = {work_of(run, &run->requests, model), work_of(run, &run->batches, model)}};
    Map numbers = {0};
    FOR_EACH (batch, &all.work[BATCHES]) {
        uint32_t number = map_number(&numbers, run->arena, (uint64_t)(*batch)->size);
        if (number == all.sizes.count)
            *VEC_ADD(run->arena, &all.sizes) = (SizeSums){.size = (*batch)->size};
        add_work(&all.sizes.at[number].sums[BATCHES], *batch);
    }

    FOR_EACH (request, &all.work[REQUESTS]) {
        for (uint32_t i = 0; i < (*request)->batch_count; i++) {
            const ServedWork *batch = &run->batches.at[run->batch_numbers.at[(*request)->first_batch + i]];
            if (batch->model == (*request)->model)
                add_work(&all.sizes.at[map_find_number(&numbers, (uint64_t)batch->size)].sums[REQUESTS], *request);
        }
    }
    VEC_SORT_BY(&all.sizes, size);
    return all;
}

/* ---- Tables ---- */

static Cell milliseconds(uint64_t picoseconds)
{
    return cell_real((double)picoseconds / 1e9);
}

static void add_row(DataTable *table, const ServedRun *run, const char *label, const char *id, const char *rate,
                    const ServedWork *work)
{
    const uint64_t *stages = work->stage_ps;
    if (table->columns == batch_columns)
        DATA_ROW(table, cell_text(label), cell_text(id), milliseconds(work->duration_ps),
                 cell_real((double)work->padding), cell_real((double)work->size),
                 cell_real(safe_divide((double)(work->size - work->padding), (double)work->size)),
                 milliseconds(work->delay_ps), cell_text(rate), milliseconds(stages[STAGE_COMPUTE]),
                 cell_str(work->programs ? interned(&run->strings, work->programs) : str_of("N/A")), cell_text(""));
    else
        DATA_ROW(table, cell_text(label), cell_text(id), milliseconds(work->duration_ps), cell_real((double)work->size),
                 milliseconds(work->delay_ps), cell_text(rate), milliseconds(stages[STAGE_PREPARE]),
                 milliseconds(stages[STAGE_RUNTIME]), milliseconds(stages[STAGE_TO_DEVICE]),
                 milliseconds(stages[STAGE_TO_HOST]), milliseconds(stages[STAGE_COMPUTE]),
                 milliseconds(stages[STAGE_FINISH]), milliseconds(stages[STAGE_IDLE]), cell_text(""));
}

/* All of a few, and of many the first from each of these ranges of percentiles. */
static void add_samples(DataTable *table, const ServedRun *run, const WorkList *list)
{
    static const double ranges[][2] = {{50, 1}, {75, 1}, {90, 1}, {99, 0.5}, {99.9, 0.05}, {99.99, 0.005}};
    size_t taken[COUNT_OF(ranges)] = {0};
    for (size_t i = 0; i < list->count; i++) {
        double percentile = 100.0 * (double)i / (double)list->count;
        bool is_shown = list->count <= COUNT_OF(ranges) * SAMPLES_OF_A_PERCENTILE;
        for (size_t k = 0; k < COUNT_OF(ranges); k++)
            if (percentile >= ranges[k][0] && percentile < ranges[k][0] + ranges[k][1])
                is_shown |= taken[k]++ < SAMPLES_OF_A_PERCENTILE;

        if (is_shown)
            add_row(table, run, arena_printf(table->arena, "%.3f", percentile),
                    arena_printf(table->arena, "%d", list->at[i]->id), "N/A", list->at[i]);
    }
}

static DataTable work_table(const ServedRun *run, const ModelWork *all, int side, unsigned shown)
{
    Arena *arena = run->arena;
    DataTable table = side == BATCHES ? DATA_TABLE(arena, batch_columns, 0) : DATA_TABLE(arena, request_columns, shown);
    WorkSum total = {0};
    uint64_t start_ps = UINT64_MAX, end_ps = 0;
    FOR_EACH (work, &all->work[side]) {
        add_work(&total, *work);
        start_ps = MIN(start_ps, (*work)->start_ps);
        end_ps = MAX(end_ps, (*work)->start_ps + (*work)->duration_ps);
    }

    double count = (double)total.count, rate = end_ps > start_ps ? count / ((double)(end_ps - start_ps) / 1e12) : 0;
    data_property(&table, "throughput", "%.1f", rate);
    data_property(&table, "averageLatencyMs", "%.3f", safe_divide(microseconds(total.sum.duration_ps), count) / 1e3);
    add_samples(&table, run, &all->work[side]);

    FOR_EACH (size, &all->sizes) {
        ServedWork mean = mean_of(&size->sums[side]);
        add_row(&table, run, arena_printf(arena, "Batch size %" PRId64, size->size), "N/A",
                arena_printf(arena, "%.1f", safe_divide((double)size->sums[side].count * rate, count)), &mean);
    }

    ServedWork mean = mean_of(&total);
    add_row(&table, run, side == BATCHES ? "Aggregated" : "Average", "N/A", arena_printf(arena, "%.1f", rate), &mean);
    return table;
}

static void add_settings(DataTable *table, const ServedRun *run, const ServedModel *model)
{
    data_property(table, "hasBatchingParam", "%s", model->has_settings ? "true" : "false");
    if (!model->has_settings)
        return;

    data_property(table, "batchingParamNumBatchThreads", "%" PRId64, model->threads);
    data_property(table, "batchingParamMaxBatchSize", "%" PRId64, model->largest_batch);
    data_property(table, "batchingParamBatchTimeoutMicros", "%" PRId64, model->timeout_us);
    data_property(table, "batchingParamMaxEnqueuedBatches", "%" PRId64, model->most_queued);
    data_property(table, "batchingParamAllowedBatchSizes", "%s", interned(&run->strings, model->allowed_sizes).at);
}

/* `uses` have one pattern, and the shortest comes first. */
static void add_tensor_row(DataTable *table, const ServedRun *run, const PairEntry *uses, size_t count)
{
    static const double percentiles[] = {50, 75, 90, 95, 99, 99.9};
    Buffer pattern = {0}, times = {0};
    for (Str lines = interned(&run->strings, (StrId)uses->major); lines.len;) {
        buffer_text(&pattern, pattern.len ? "<br>" : "");
        add_html(&pattern, str_split(&lines, '\n'));
    }
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        buffer_printf(&times, "%s%.2f%%: %fms", i ? "<br>" : "", percentiles[i],
                      (double)uses[(size_t)(percentiles[i] / 100 * (double)count)].minor / 1e9);

    DATA_ROW(table, cell_count(table->cells.count / table->column_count), cell_str(buffer_keep(&pattern, table->arena)),
             cell_count(count), cell_str(buffer_keep(&times, table->arena)));
}

static DataTable tensor_table(const ServedRun *run, const ModelWork *all)
{
    VEC(PairEntry) uses = {0};
    for (int side = 0; side < SIDES; side++)
        FOR_EACH (work, &all->work[side])
            if ((*work)->tensors)
                *VEC_ADD(run->arena, &uses) = (PairEntry){(*work)->tensors, (*work)->tensors_ps, 0};
    library_sort(uses.at, uses.count);

    DataTable table = DATA_TABLE(run->arena, tensor_columns, 0);
    for (size_t first = 0, end = 0; first < uses.count; first = end) {
        while (end < uses.count && uses.at[end].major == uses.at[first].major)
            end++;
        add_tensor_row(&table, run, &uses.at[first], end - first);
    }
    return table;
}

static bool has_any_model(const ServedRun *run, const ServedWorks *list)
{
    FOR_EACH (work, list)
        if (work->model || !run->models.count)
            return true;
    return false;
}

static bool has_tensors(const ServedWorks *list)
{
    FOR_EACH (work, list)
        if (work->tensors)
            return true;
    return false;
}

typedef struct {
    Str name;
    const ServedModel *model;
} NamedModel;

static int compare_models(const void *a, const void *b)
{
    return str_compare(((const NamedModel *)a)->name, ((const NamedModel *)b)->name);
}

bool inference_profile_tool(ToolCall *call, Error *err)
{
    ServedRun run;
    if (!read_run(call->run, call->arena, &run, err))
        return false;

    VEC(NamedModel) models = {0};
    FOR_EACH (model, &run.models)
        *VEC_ADD(call->arena, &models) = (NamedModel){interned(&run.strings, model->name), model};
    if (!models.count)
        *VEC_ADD(call->arena, &models) = (NamedModel){str_of("ALL"), ARENA_NEW(call->arena, ServedModel)};
    VEC_ORDER(&models, compare_models);

    bool has_batches = has_any_model(&run, &run.batches);
    bool shows_tensors = has_tensors(&run.requests) || has_tensors(&run.batches);
    DataTable names = DATA_TABLE(call->arena, model_columns, 0);
    data_property(&names, "hasBatching", "%s", has_batches ? "true" : "false");
    data_property(&names, "hasTensorPattern", "false");
    FOR_EACH (named, &models)
        DATA_ROW(&names, cell_str(named->name));
    *VEC_ADD(call->arena, &call->tables) = names;

    FOR_EACH (named, &models) {
        ModelWork all = gather(&run, named->model->name);
        *VEC_ADD(call->arena, &call->tables) = work_table(&run, &all, REQUESTS, has_batches ? WITH_BATCHES : 0);
        if (has_batches) {
            *VEC_ADD(call->arena, &call->tables) = work_table(&run, &all, BATCHES, 0);
            add_settings(VEC_LAST(&call->tables), &run, named->model);
        }
        if (shows_tensors)
            *VEC_ADD(call->arena, &call->tables) = tensor_table(&run, &all);
    }
    return reply_with_tables(call);
}

/* ---- The overview's latencies ---- */

static void add_latency(DataTable *table, const char *label, const WorkSum *total)
{
    const uint64_t *stages = total->sum.stage_ps;
    double count = (double)total->count, whole = microseconds(total->sum.duration_ps) / count;
    double device = microseconds(stages[STAGE_COMPUTE]) / count;
    double copies = microseconds(stages[STAGE_TO_DEVICE] + stages[STAGE_TO_HOST]) / count;
    DATA_ROW(table, cell_text(label), cell_real((whole - device - copies) / 1e3), cell_real(device / 1e3),
             cell_real(copies / 1e3), cell_real(whole / 1e3));
}

bool add_request_latencies(DataTable *table, XprofRun *files, Error *err)
{
    static const double percentiles[] = {50, 75, 90, 99, 99.9};
    ServedRun run;
    if (!read_run(files, table->arena, &run, err))
        return false;

    WorkList requests = work_of(&run, &run.requests, STR_EMPTY);
    WorkSum total = {0};
    FOR_EACH (request, &requests)
        add_work(&total, *request);
    if (requests.count)
        add_latency(table, "Avg", &total);

    for (size_t i = 0; requests.count && i < COUNT_OF(percentiles); i++) {
        WorkSum one = {1, *requests.at[(size_t)(percentiles[i] / 100 * (double)requests.count)]};
        add_latency(table, arena_printf(table->arena, "%.1f%%", percentiles[i]), &one);
    }
    return true;
}
