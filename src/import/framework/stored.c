/* A capture whose raw data is gone, from its database or else its CSV files. */
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/framework/reading.h"

typedef struct {
    Framework *capture;
    StoredDatabase database;
    Map names, correlations;
} Loader;

static StrId name_in(Loader *loader, int column)
{
    StrId stored = stored_text(&loader->database, column),
          *own = map_at(&loader->names, &loader->database.arena, stored);
    if (!*own)
        *own = intern(&loader->capture->strings, msprof_text(&loader->capture->cann, stored));
    return *own;
}

static void add_api(Loader *loader)
{
    Framework *capture = loader->capture;
    const SqliteReader *reader = &loader->database.reader;
    int64_t start_ns = stored_time(&loader->database, 0), end_ns = MAX(start_ns, stored_time(&loader->database, 1));
    uint32_t thread = (uint32_t)sqlite_reader_int(reader, 2);
    capture->pid = (uint32_t)((uint64_t)sqlite_reader_int(reader, 2) >> 32);
    StrId name = name_in(loader, 3);
    int64_t type = sqlite_reader_int(reader, 4);

    if (type == API_QUEUE) {
        bool is_dequeue = str_starts_with(framework_text(capture, name), "Dequeue");
        uint64_t correlation = map_get(&loader->correlations, (uint64_t)sqlite_reader_int(reader, 5));
        *VEC_ADD(&capture->arena, is_dequeue ? &capture->dequeues : &capture->enqueues) =
            (QueueSpan){start_ns, end_ns, correlation, thread, name, NONE};
    } else if (type == API_PYTHON) {
        *VEC_ADD(&capture->arena, &capture->frames) = (PythonFrame){start_ns, end_ns, thread, name, .module = NONE};
    } else {
        *VEC_ADD(&capture->arena, &capture->ops) = (HostOp){start_ns, end_ns, -1, thread, .name = name};
    }
}

static void read_framework_tables(Loader *loader)
{
    Framework *capture = loader->capture;
    StoredDatabase *database = &loader->database;
    SqliteReader *reader = &database->reader;

    FOR_EACH_ROW (reader, "SELECT id, connectionId FROM CONNECTION_IDS")
        *map_at(&loader->correlations, &database->arena, (uint64_t)sqlite_reader_int(reader, 0)) =
            (uint32_t)sqlite_reader_int(reader, 1);
    FOR_EACH_ROW (reader, "SELECT startNs, endNs, globalTid, name, type, connectionId FROM PYTORCH_API")
        add_api(loader);
    VEC_SORT_BY(&capture->enqueues, end_ns);
    VEC_SORT_BY(&capture->dequeues, end_ns);

    FOR_EACH_ROW (reader, "SELECT startNs, endNs FROM GC_RECORD")
        *VEC_ADD(&capture->arena, &capture->collections) =
            (Interval){stored_time(database, 0), MAX(stored_time(database, 0), stored_time(database, 1))};

    FOR_EACH_ROW (reader, "SELECT timestamp, totalAllocated, totalReserved, deviceId, component FROM MEMORY_RECORD") {
        Str component = msprof_text(&capture->cann, stored_text(database, 4));
        if (str_is(component, "PTA") || str_is(component, "WORKSPACE"))
            *VEC_ADD(&capture->arena, &capture->memory) = (MemoryRecord){
                stored_time(database, 0), .allocated = sqlite_reader_int(reader, 1),
                .reserved = sqlite_reader_int(reader, 2), .device = (int16_t)sqlite_reader_int(reader, 3),
                .is_workspace = str_is(component, "WORKSPACE")};
    }
}

static bool read_database(Framework *capture, const char *path, bool salvages, Detail detail, Notices *notices,
                          Error *err)
{
    Loader loader = {.capture = capture};
    bool ok = stored_database_open(&loader.database, &capture->cann, path, salvages, err);
    if (ok) {
        stored_database_read(&loader.database, detail);
        read_framework_tables(&loader);
    }

    stored_database_close(&loader.database, path, notices);
    return ok;
}

typedef struct {
    Framework *capture;
    Map windows;
    bool wants_samples;
} CsvLoader;

static void read_kernel_steps(void *context, CsvReader *csv)
{
    CsvLoader *loader = context;
    int step = MAX(csv_column(csv, "Step Id"), csv_column(csv, "Step ID")), device = csv_column(csv, "Device_id");
    int start = csv_needed_column(csv, "Start Time(us)"), duration = csv_needed_column(csv, "Duration(us)");

    for (Interval time_ns; step != CSV_NO_COLUMN && stored_next_span(csv, start, duration, &time_ns);) {
        int64_t number = csv_integer(csv, step, NO_VALUE);
        if (number == NO_VALUE)
            continue;

        uint16_t on = stored_row_device(&loader->capture->cann, csv, device);
        StepWindow *window = step_window_for(loader->capture, &loader->windows, on, number);
        window->time_ns = interval_cover(window->time_ns, time_ns);
    }
}

static int64_t nanoseconds_of(double microseconds)
{
    return MIN(believable_time(round_exactly(microseconds, 1000)), PROFILE_REACH_NS);
}

static void read_step_totals(void *context, CsvReader *csv)
{
    static const char *const labels[] = {
        [TIME_COMPUTE] = "Computing",
        [TIME_COMMUNICATION] = "Communication",
        [TIME_EXPOSED_COMMUNICATION] = "Communication(Not Overlapped)",
        [TIME_IDLE] = "Free",
    };
    CsvLoader *loader = context;
    int step = csv_needed_column(csv, "Step"), device = csv_column(csv, "Device_id"), parts[COUNT_OF(labels)];
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        parts[i] = csv_needed_column(csv, labels[i]);

    while (csv_next(csv)) {
        int64_t number = csv_integer(csv, step, NO_VALUE);
        uint16_t on = stored_row_device(&loader->capture->cann, csv, device);
        StepWindow *window = step_window_for(loader->capture, &loader->windows, on, number);

        for (size_t i = 0; i < COUNT_OF(labels); i++) {
            double microseconds = 0;
            csv_real(csv, parts[i], &microseconds);
            window->parts_ns[i] = nanoseconds_of(microseconds);
        }
    }
}

static int64_t bytes_in(const CsvLoader *loader, CsvReader *csv, int column)
{
    double megabytes;
    return csv_real(csv, column, &megabytes) ? round_exactly(megabytes, memory_record_unit(loader->capture)) : NO_VALUE;
}

static void read_memory(void *context, CsvReader *csv)
{
    CsvLoader *loader = context;
    Framework *capture = loader->capture;
    Msprof *cann = &capture->cann;
    int component = csv_needed_column(csv, "Component"), time = csv_needed_column(csv, "Timestamp(us)");
    int allocated = csv_needed_column(csv, "Total Allocated(MB)"),
        reserved = csv_needed_column(csv, "Total Reserved(MB)");
    int device = csv_needed_column(csv, "Device Type");

    for (int64_t time_ns; csv_next(csv);) {
        if (!csv_thousandths(csv, time, &time_ns))
            continue;

        Str pool = csv_cell(csv, component), label = csv_cell(csv, device);
        uint64_t number = 0;
        str_cut_number(&label, "NPU:", &number);
        MemoryRecord record = {believable_time(time_ns), .allocated = bytes_in(loader, csv, allocated),
                               .reserved = bytes_in(loader, csv, reserved), .device = (int16_t)number,
                               .is_workspace = str_is(pool, "WORKSPACE")};

        if (str_is(pool, "APP") && loader->wants_samples)
            *VEC_ADD(&cann->arena, &cann->memory) =
                (MemorySample){record.time_ns, 0, (uint64_t)record.reserved,
                               stored_device(cann, framework_device(capture, &record)), false};
        else if (record.is_workspace || str_is(pool, "PTA") || str_is(pool, "MindSpore"))
            *VEC_ADD(&capture->arena, &capture->memory) = record;
    }
}

/* Older files name the device only in their memory records. */
static void read_device_label(void *context, CsvReader *csv)
{
    int column = csv_column(csv, "Device Type");
    Str label = csv_next(csv) ? csv_cell(csv, column) : str_of("");
    uint64_t number;
    if (str_cut_number(&label, "NPU:", &number))
        *(int64_t *)context = (int64_t)number;
}

/* Without operators, steps are laid end to end, as nothing says when they ran. */
static void keep_only_totals(Framework *capture)
{
    int64_t time_ns = capture->cann.start_ns;
    FOR_EACH (window, &capture->step_windows) {
        window->only_totals = true;
        window->time_ns = (Interval){time_ns, believable_time(time_ns + step_window_length(window))};
        time_ns = window->time_ns.end;
    }
    capture->cann.end_ns = time_ns;
}

static void read_steps(CsvLoader *loader, const Results *results, Notices *notices)
{
    Framework *capture = loader->capture;
    Error ignored;
    bool has_operators = msprof_work_count(&capture->cann) > 0;

    if (has_operators)
        stored_read_files(&results->files[RESULT_KERNEL_DETAILS], read_kernel_steps, loader, notices, &ignored);
    if (!has_operators || !framework_is_mindspore(capture))
        stored_read_files(&results->files[RESULT_STEP_TRACE_TIME], read_step_totals, loader, notices, &ignored);

    if (has_operators) {
        VEC_KEEP_IF(&capture->step_windows, window, window->time_ns.start <= window->time_ns.end);
        step_windows_fit(capture);
    } else if (capture->step_windows.count) {
        capture->cann.start_ns = believable_time(capture->settings.end_unix_ns);
        keep_only_totals(capture);
        notice(notices, NOTICE_WARNING, capture->cann.layout.path,
               "has no kernel_details.csv or database, so only its steps' totals are known");
    }
}

static bool has_summaries(const Results *results)
{
    return results->files[RESULT_OP_SUMMARY].count || results->files[RESULT_KERNEL_DETAILS].count ||
           results->files[RESULT_TASK_TIME].count || results->files[RESULT_STEP_TRACE_TIME].count;
}

bool framework_can_read_results(const Results *results)
{
    return results_database(results) || has_summaries(results);
}

static bool read_summaries(Framework *capture, const Results *results, Detail detail, Notices *notices, Error *err)
{
    int64_t device = 0;
    if (capture->is_framework)
        stored_read_files(&results->files[RESULT_MEMORY_RECORD], read_device_label, &device, notices, err);

    capture->cann.usual_device = device;
    return stored_summaries_read(&capture->cann, results, detail, notices, err);
}

bool framework_read_results(Framework *capture, const char *path, const Results *results, Detail detail,
                            Notices *notices, Error *err)
{
    if (!framework_can_read_results(results))
        return error_set(err, STATUS_INVALID, "%s: has no raw data, database, CSV summaries or timeline", path);

    const char *database = results_database(results);
    capture->cann.layout.path = path;
    capture->is_framework |= results_are_of_framework(results);
    if (result_path(results, RESULT_MINDSPORE_DATABASE))
        capture->layout.kind = FRAMEWORK_MINDSPORE;

    bool from_database = database && read_database(capture, database, !has_summaries(results), detail, notices, err);
    if (database && !from_database && has_summaries(results))
        notice_error(notices, database, "", err);
    if (!from_database && !(has_summaries(results) && read_summaries(capture, results, detail, notices, err)))
        return false;

    framework_span_host(capture);
    stored_iterations_read(&capture->cann, results, notices);
    capture->overlap = msprof_overlap(&capture->cann, &capture->arena);
    join_host(capture);
    join_device(capture);
    steps_derive(capture);

    CsvLoader loader = {.capture = capture, .wants_samples = !capture->cann.memory.count};
    if (capture->is_framework && !capture->ops.count) {
        read_steps(&loader, results, notices);
        stored_read_files(&results->files[RESULT_MEMORY_RECORD], read_memory, &loader, notices, err);
    }
    return true;
}
