/* The operators that read and prepare input on the host. */
#include <strings.h>

#include "base/text.h"
#include "export/xprof/operators.h"
#include "export/xprof/steps.h"

typedef enum { INPUT_ENQUEUE, INPUT_READ, INPUT_READ_AHEAD, INPUT_PREPARE, INPUT_UNKNOWN, INPUT_NONE } InputKind;

static const DataColumn columns[] = {
    {"opName", "Input Op", .type = DATA_STRING},
    {"count", "Count", .type = DATA_NUMBER},
    {"timeInMs", "Total Time (in ms)", .type = DATA_NUMBER},
    {"timeInPercent", "Total Time (as % of total input-processing time)", .type = DATA_NUMBER},
    {"selfTimeInMs", "Total Self Time (in ms)", .type = DATA_NUMBER},
    {"selfTimeInPercent", "Total Self Time (as % of total input-processing time)", .type = DATA_NUMBER},
    {"category", "Category", .type = DATA_STRING},
};

static InputKind kind_of_dataset(Str name)
{
    static const char *const readers[] = {
        "::TFRecord", "::TextLine", "::FixedLengthRecord", "::SSTable", "::RecordIO", "::ArrayRecord", NULL};
    static const char *const ahead[] = {"::MemoryReader", "::MemoryWriter", "::Interleave", "::Prefetch",
                                        "::ParallelMap"};
    bool reads = str_ends_with_any(name, readers), is_ahead = false;
    for (size_t i = 0; i < COUNT_OF(ahead); i++)
        is_ahead |= str_find(name, ahead[i]) != NULL;
    return !reads ? INPUT_PREPARE : is_ahead ? INPUT_READ_AHEAD : INPUT_READ;
}

/* Pipelines other than tf.data name the kinds of their stages. */
static InputKind kind_of(const FrameworkRow *op)
{
    static const char *const stages[INPUT_NONE] = {"enqueue", "read", NULL, "preprocessing", "unknown"};
    for (InputKind kind = 0; kind < INPUT_NONE; kind++)
        if (stages[kind] && strcasecmp(op->type.at, stages[kind]) == 0)
            return kind;

    if (str_starts_with(op->type, "InfeedEnqueue") || str_is(op->type, "MemcpyHToD"))
        return INPUT_ENQUEUE;
    return str_is(op->type, "Dataset") ? kind_of_dataset(op->name) : INPUT_NONE;
}

/* Operators overlap on many threads, so their times are scaled to what the share of enqueueing implies. */
static bool add_breakdown(DataTable *table, const double us[INPUT_NONE], double share)
{
    static const char *const keys[] = {[INPUT_READ] = "demanded_file_read_us",
                                       [INPUT_READ_AHEAD] = "advanced_file_read_us",
                                       [INPUT_PREPARE] = "preprocessing_us"};
    double measured_us = us[INPUT_READ] + us[INPUT_READ_AHEAD] + us[INPUT_PREPARE];
    double scaled_us = share != 0 ? us[INPUT_ENQUEUE] * (1 - share) / share : measured_us, rest_us = scaled_us;
    for (InputKind kind = INPUT_READ; kind <= INPUT_PREPARE; kind++) {
        double own_us = safe_divide(scaled_us * us[kind], measured_us);
        data_property(table, keys[kind], "%.3f", own_us);
        rest_us -= own_us;
    }

    data_property(table, "enqueue_us", "%.3f", us[INPUT_ENQUEUE]);
    data_property(table, "unclassified_nonequeue_us", "%.3f", rest_us > 0 ? rest_us : 0);
    return scaled_us > 0 && measured_us > 0;
}

DataTable input_ops_table(const OpStats *stats, double feeding_share, bool *uses_pipeline, Arena *arena)
{
    static const char *const labels[] = {"Enqueue", "Demanded file read", "Advanced file read", "Preprocessing",
                                         "Unknown"};
    FrameworkRows ops = framework_ops_of_hosts(stats, arena);
    VEC_KEEP_IF(&ops, op, kind_of(op) != INPUT_NONE);
    uint64_t total_ps = 0;
    FOR_EACH (op, &ops)
        total_ps += op->sums.self_ps;

    DataTable table = DATA_TABLE(arena, columns, 0);
    double us[INPUT_NONE] = {0};
    FOR_EACH (op, &ops) {
        double time_ps = (double)op->sums.time_ps, self_ps = (double)op->sums.self_ps;
        us[kind_of(op)] += self_ps / 1e6;
        DATA_ROW(&table, cell_str(op->name), cell_count(op->sums.occurrences), cell_real(time_ps / 1e9),
                 cell_real(100 * safe_divide(time_ps, (double)total_ps) / 100), cell_real(self_ps / 1e9),
                 cell_real(100 * safe_divide(self_ps, (double)total_ps) / 100), cell_text(labels[kind_of(op)]));
    }

    const RunFacts *facts = &stats->facts;
    double share =
        facts->enqueue_period_ps ? (double)facts->enqueue_ps / (double)facts->enqueue_period_ps : feeding_share;
    *uses_pipeline = add_breakdown(&table, us, MIN(share, 1));
    return table;
}
