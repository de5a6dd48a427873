/* Reads msprof's CSV files back, and the frameworks' kernel_details.csv, which is op_summary under other labels. */
#include "base/text.h"
#include "import/msprof/stored.h"

typedef enum {
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_CORE,
    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_DEVICE, /* This one and those below are not always there. */
    COLUMN_STREAM,
    COLUMN_INPUT_SHAPES,
    COLUMN_INPUT_TYPES,
    COLUMN_OUTPUT_SHAPES,
    COLUMN_OUTPUT_TYPES,
    COLUMN_COUNT,
} OperatorColumn;

/* In op_summary, and in kernel_details where that differs. */
static const char *const labels[COLUMN_COUNT][2] = {
    {"Op Name", "Name"},
    {"OP Type", "Type"},
    {"Task Type", "Accelerator Core"},
    {"Task Start Time(us)", "Start Time(us)"},
    {"Task Duration(us)", "Duration(us)"},
    {"Device_id"},
    {"Stream ID"},
    {"Input Shapes"},
    {"Input Data Types"},
    {"Output Shapes"},
    {"Output Data Types"},
};

typedef struct {
    Msprof *capture;
    Detail detail;
    Arena arena;
    Map listed; /* The operators, by `start_key`. */
} Loader;

static uint64_t start_key(uint16_t device, int64_t start_ns)
{
    return (uint64_t)start_ns ^ (uint64_t)device << 52;
}

static StrId text(Loader *loader, const CsvReader *csv, int column)
{
    return column == CSV_NO_COLUMN ? WORD_NA : intern_untrusted(&loader->capture->strings, csv_cell(csv, column));
}

uint16_t stored_row_device(Msprof *capture, CsvReader *csv, int column)
{
    if (column == CSV_NO_COLUMN && capture->devices.count)
        return (uint16_t)capture->devices.at[0].number;
    return stored_device(capture, column == CSV_NO_COLUMN ? capture->usual_device : csv_integer(csv, column, 0));
}

bool stored_next_span(CsvReader *csv, int start_column, int duration_column, Interval *time_ns)
{
    for (int64_t start_ns, duration_ns; csv_next(csv);) {
        if (!csv_thousandths(csv, start_column, &start_ns) || !csv_thousandths(csv, duration_column, &duration_ns))
            continue;

        start_ns = believable_time(start_ns);
        *time_ns = (Interval){start_ns, believable_time(start_ns + believable_time(duration_ns))};
        return true;
    }
    return false;
}

static void add_operator(Loader *loader, CsvReader *csv, const int *at, uint16_t device, Interval time_ns)
{
    Msprof *capture = loader->capture;
    Operator op = {
        .name = text(loader, csv, at[COLUMN_NAME]),
        .type = text(loader, csv, at[COLUMN_TYPE]),
        .core_name = text(loader, csv, at[COLUMN_CORE]),
        .tensors = (uint32_t)capture->tensors.count,
    };
    operator_note_name(&op, msprof_text(capture, op.name));

    Tensors tensors = {0};
    tensors.inputs[TENSOR_SHAPES] = text(loader, csv, at[COLUMN_INPUT_SHAPES]);
    tensors.inputs[TENSOR_TYPES] = text(loader, csv, at[COLUMN_INPUT_TYPES]);
    tensors.outputs[TENSOR_SHAPES] = text(loader, csv, at[COLUMN_OUTPUT_SHAPES]);
    tensors.outputs[TENSOR_TYPES] = text(loader, csv, at[COLUMN_OUTPUT_TYPES]);

    Launch launch = stored_launch(device, op.core_name);
    launch.op = (uint32_t)capture->operators.count;
    launch.stream = (uint16_t)csv_integer(csv, at[COLUMN_STREAM], 0);

    *VEC_ADD(&capture->arena, &capture->operators) = op;
    *VEC_ADD(&capture->arena, &capture->tensors) = tensors;
    *map_at(&loader->listed, &loader->arena, start_key(device, time_ns.start)) = 1;
    stored_add_task(capture, &launch, time_ns);
}

/* For each column, its label if it is a counter's. Only those start in lower case, and two figures derived from them.
 */
static const StrId *metric_labels(Loader *loader, const CsvReader *csv)
{
    StrId *found = ARENA_ARRAY(&loader->arena, StrId, csv->header.count);
    for (size_t i = 0; loader->detail & DETAIL_METRICS && i < csv->header.count; i++) {
        Str label = csv->header.at[i];
        if (*label.at >= 'a' && *label.at <= 'z' && !str_is(label, "memory_bound") &&
            !str_is(label, "cube_utilization(%)"))
            found[i] = intern_untrusted(&loader->capture->strings, label);
    }
    return found;
}

static void read_operators(void *context, CsvReader *csv)
{
    Loader *loader = context;
    Msprof *capture = loader->capture;
    bool is_renamed =
        csv_column(csv, labels[COLUMN_NAME][0]) == CSV_NO_COLUMN && !strstr(path_name(csv->path), "op_summary");

    int at[COLUMN_COUNT];
    for (OperatorColumn i = 0; i < COLUMN_COUNT; i++)
        at[i] = i < COLUMN_DEVICE ? csv_needed_column(csv, labels[i][is_renamed]) : csv_column(csv, labels[i][0]);
    const StrId *metrics = metric_labels(loader, csv);

    for (Interval time_ns; stored_next_span(csv, at[COLUMN_START], at[COLUMN_DURATION], &time_ns);) {
        uint16_t device = stored_row_device(capture, csv, at[COLUMN_DEVICE]);
        Str core = csv_cell(csv, at[COLUMN_CORE]), name = csv_cell(csv, at[COLUMN_NAME]);
        if ((str_is(core, "COMMUNICATION") || str_is(core, "HCCL")) && !str_ends_with(name, "AivKernel")) {
            StrId type = text(loader, csv, at[COLUMN_TYPE]);
            stored_add_collective(capture, device, text(loader, csv, at[COLUMN_NAME]), time_ns)->type = type;
            continue;
        }

        add_operator(loader, csv, at, device, time_ns);
        for (size_t i = 0; loader->detail & DETAIL_METRICS && i < csv->header.count; i++) {
            StoredMetric metric = {.task = VEC_LAST(&capture->tasks)->launch, .label = metrics[i]};
            if (metric.label && csv_real(csv, (int)i, &metric.value))
                *VEC_ADD(&capture->arena, &capture->stored_metrics) = metric;
        }
    }
}

/* Adds the tasks that are no operators: copies, events and the like. Those of collectives cannot be told from other
 * tasks here, so only the kinds that the host launches on their own are taken. */
static void read_tasks(void *context, CsvReader *csv)
{
    Loader *loader = context;
    int start = csv_needed_column(csv, "task_start(us)"), duration = csv_needed_column(csv, "task_time(us)");
    int type = csv_needed_column(csv, "kernel_type"), name = csv_column(csv, "kernel_name");
    int device_column = csv_column(csv, "Device_id"), stream = csv_column(csv, "stream_id");

    for (Interval time_ns; stored_next_span(csv, start, duration, &time_ns);) {
        static const char *const kinds[] = {"MEMCPY",      "EVENT_", "PROFILING_", "KERNEL_",
                                            "MAINTENANCE", "TASK_",  "MODEL_"};
        size_t kind = 0;
        while (kind < COUNT_OF(kinds) && !str_starts_with(csv_cell(csv, type), kinds[kind]))
            kind++;

        uint16_t device = stored_row_device(loader->capture, csv, device_column);
        bool is_kernel = str_starts_with(csv_cell(csv, type), "KERNEL_");
        if (kind == COUNT_OF(kinds) || (is_kernel && map_get(&loader->listed, start_key(device, time_ns.start))))
            continue;

        Launch launch = stored_launch(device, text(loader, csv, type));
        launch.kernel_name = text(loader, csv, name);
        launch.stream = (uint16_t)csv_integer(csv, stream, 0);
        launch.spans_busy_time = task_type_spans_busy_time(csv_cell(csv, type));
        stored_add_task(loader->capture, &launch, time_ns);
    }
}

static void read_memory(void *context, CsvReader *csv)
{
    Msprof *capture = context;
    int time = csv_needed_column(csv, "timestamp(us)"), size = csv_needed_column(csv, "memory(KB)");
    int event = csv_needed_column(csv, "event"), device = csv_column(csv, "Device_id");

    for (int64_t ns, thousandths; csv_next(csv);)
        if (csv_thousandths(csv, time, &ns) && csv_thousandths(csv, size, &thousandths))
            *VEC_ADD(&capture->arena, &capture->memory) = (MemorySample){
                .time_ns = believable_time(ns),
                .hbm_bytes = (uint64_t)thousandths / 1000 * 1024,
                .device = stored_row_device(capture, csv, device),
                .whole_device = !str_is(csv_cell(csv, event), "APP"),
            };
}

static void read_iterations(void *context, CsvReader *csv)
{
    Msprof *capture = context;
    int end = csv_needed_column(csv, "Iteration End(us)"), duration = csv_needed_column(csv, "Iteration Time(us)");
    int number = csv_column(csv, "Iteration ID"), model = csv_column(csv, "Model ID");
    int device = csv_column(csv, "Device_id");

    for (Interval after; stored_next_span(csv, end, duration, &after);) {
        Iteration iteration = {
            .start_ns = after.start - (after.end - after.start),
            .end_ns = after.start,
            .model = (uint32_t)csv_integer(csv, model, 0),
            .number = (uint32_t)csv_integer(csv, number, 0),
            .device = stored_row_device(capture, csv, device),
        };
        iteration.from_framework = iteration.model == NONE;
        *VEC_ADD(&capture->arena, &capture->iterations) = iteration;
    }
}

bool stored_read_files(const PathList *paths, CsvVisitor *read, void *context, Notices *notices, Error *err)
{
    bool ok = true;
    FOR_EACH (path, paths) {
        CsvReader csv;
        bool opened = csv_open(&csv, *path, err);
        if (opened)
            read(context, &csv);

        if (!opened || !csv_close(&csv, err)) {
            notice_error(notices, *path, "", err);
            ok = false;
        } else if (csv.ends_midline) {
            notice(notices, NOTICE_WARNING, *path, "row %zu has no line end, so the file may be cut short",
                   csv.row - 1);
        }
    }
    return ok;
}

/* Slices are numbered from 0, and a gap would go unseen. */
static void check_slices(const PathList *paths, Notices *notices)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *slice = strstr(path_name(paths->at[i]), "_slice_");
        Str rest = str_of(slice ? slice + strlen("_slice_") : "");
        uint64_t number;
        if (str_to_u64(str_split(&rest, '_'), &number) && number != i) {
            notice(notices, NOTICE_DAMAGE, paths->at[i], "slice %zu before it is missing", i);
            return;
        }
    }
}

bool stored_summaries_read(Msprof *capture, const Results *results, Detail detail, Notices *notices, Error *err)
{
    const PathList *operators = &results->files[RESULT_OP_SUMMARY];
    if (!operators->count)
        operators = &results->files[RESULT_KERNEL_DETAILS];

    Loader loader = {.capture = capture, .detail = detail};
    Error ignored;
    check_slices(operators, notices);
    bool ok = stored_read_files(operators, read_operators, &loader, notices, err) || msprof_work_count(capture);

    check_slices(&results->files[RESULT_TASK_TIME], notices);
    stored_read_files(&results->files[RESULT_TASK_TIME], read_tasks, &loader, notices, &ignored);
    stored_read_files(&results->files[RESULT_NPU_MEM], read_memory, capture, notices, &ignored);

    stored_finish(capture);
    arena_free(&loader.arena);
    return ok;
}

void stored_iterations_read(Msprof *capture, const Results *results, Notices *notices)
{
    Error ignored;
    stored_read_files(&results->files[RESULT_STEP_TRACE], read_iterations, capture, notices, &ignored);
}
