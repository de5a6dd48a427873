#include "capture/results_layout.h"

#include "base/text.h"
#include "codec/csv_read.h"
#include "codec/sqlite_read.h"

/* Old releases write a file for each iteration: device_N/timeline/msprof_DEVICE_MODEL_ITERATION.json. */
#define OLD_TIMELINE_FOLDER "timeline"

/* A name is STEM[_slice_N][_NUMBER...]EXTENSION[.gz]. The last number is a time stamp or a rank. */
static const struct {
    const char *stem, *extension;
} patterns[RESULT_KIND_COUNT] = {
    [RESULT_DATABASE] = {"msprof", ".db"},
    [RESULT_OP_SUMMARY] = {"op_summary", ".csv"},
    [RESULT_TASK_TIME] = {"task_time", ".csv"},
    [RESULT_STEP_TRACE] = {"step_trace", ".csv"},
    [RESULT_NPU_MEM] = {"npu_mem", ".csv"},
    [RESULT_TIMELINE] = {"msprof", ".json"},
    [RESULT_PYTORCH_DATABASE] = {"ascend_pytorch_profiler", ".db"},
    [RESULT_MINDSPORE_DATABASE] = {"ascend_mindspore_profiler", ".db"},
    [RESULT_ANALYSIS_DATABASE] = {"analysis", ".db"},
    [RESULT_KERNEL_DETAILS] = {"kernel_details", ".csv"},
    [RESULT_STEP_TRACE_TIME] = {"step_trace_time", ".csv"},
    [RESULT_MEMORY_RECORD] = {"memory_record", ".csv"},
    [RESULT_TRACE_VIEW] = {"trace_view", ".json"},
};

typedef struct {
    ResultKind kind; /* RESULT_KIND_COUNT for any other file. */
    uint64_t stamp, slice;
} ResultName;

static ResultName parse_name(const char *name)
{
    for (ResultKind kind = 0; kind < RESULT_KIND_COUNT; kind++) {
        ResultName parsed = {kind, 0, 0};
        Str rest = str_of(name);
        str_cut_suffix(&rest, ".gz");
        if (!str_cut_suffix(&rest, patterns[kind].extension) || !str_cut_prefix(&rest, patterns[kind].stem))
            continue;

        str_cut_number(&rest, "_", &parsed.stamp);
        str_cut_number(&rest, "_slice_", &parsed.slice);
        for (uint64_t other; str_cut_number(&rest, "_", &other);)
            continue;
        if (!rest.len)
            return parsed;
    }
    return (ResultName){.kind = RESULT_KIND_COUNT};
}

bool results_recognise_name(const char *name)
{
    ResultKind kind = parse_name(name).kind;
    return kind == RESULT_DATABASE || kind == RESULT_OP_SUMMARY || kind == RESULT_TASK_TIME ||
           kind == RESULT_PYTORCH_DATABASE || kind == RESULT_MINDSPORE_DATABASE || kind == RESULT_KERNEL_DETAILS ||
           kind == RESULT_STEP_TRACE_TIME || kind == RESULT_TRACE_VIEW || kind == RESULT_TIMELINE;
}

/* msprof stamps each slice as it writes it, so an export is a slice 0 and the rising numbers that follow it. */
static void keep_newest_export(PathList *files)
{
    uint64_t newest = 0;
    FOR_EACH (path, files)
        if (parse_name(path_name(*path)).slice == 0)
            newest = MAX(newest, parse_name(path_name(*path)).stamp);

    size_t kept = 0;
    FOR_EACH (path, files) {
        ResultName name = parse_name(path_name(*path));
        bool repeats = kept && parse_name(path_name(files->at[kept - 1])).slice == name.slice;
        if (name.stamp >= newest && !repeats)
            files->at[kept++] = *path;
    }
    files->count = kept;
}

static void add_folder(Arena *arena, const char *folder, bool only_databases, Results *results)
{
    PathList names;
    Error ignored;
    if (!path_list(arena, folder, &names, &ignored))
        return;

    results->exists |= !only_databases;
    FOR_EACH (name, &names) {
        ResultKind kind = parse_name(*name).kind;
        if (only_databases && kind != RESULT_DATABASE)
            continue;

        *VEC_ADD(arena, kind == RESULT_KIND_COUNT ? &results->others : &results->files[kind]) =
            path_join(arena, folder, *name);
        results->exists = true;
    }

    for (ResultKind kind = 0; kind < RESULT_KIND_COUNT; kind++)
        if (kind != RESULT_TIMELINE || strcmp(path_name(folder), OLD_TIMELINE_FOLDER) != 0)
            keep_newest_export(&results->files[kind]);
}

static ResultKind kind_by_content(const char *path)
{
    Error ignored;
    if (sqlite_is_database(path)) {
        SqliteReader reader;
        bool opened = sqlite_reader_open(&reader, path, &ignored);
        ResultKind kind = !opened                                                     ? RESULT_DATABASE
                          : sqlite_reader_query(&reader, "SELECT * FROM PYTORCH_API") ? RESULT_PYTORCH_DATABASE
                          : sqlite_reader_query(&reader, "SELECT * FROM STRING_IDS")  ? RESULT_DATABASE
                                                                                      : RESULT_KIND_COUNT;
        sqlite_reader_close(&reader);
        return kind;
    }

    CsvReader csv;
    if (!csv_open(&csv, path, &ignored))
        return RESULT_KIND_COUNT;
    ResultKind kind = csv_column(&csv, "Task Start Time(us)") != CSV_NO_COLUMN ? RESULT_OP_SUMMARY
                      : csv_column(&csv, "Accelerator Core") != CSV_NO_COLUMN  ? RESULT_KERNEL_DETAILS
                                                                               : RESULT_KIND_COUNT;
    csv_close(&csv, &ignored);
    return kind;
}

void results_add(Arena *arena, const char *path, Results *results)
{
    if (path_is_folder(path) || !path_exists(path)) {
        add_folder(arena, path, false, results);
        return;
    }

    ResultKind kind =
        results_recognise_name(path_name(path)) ? parse_name(path_name(path)).kind : kind_by_content(path);
    if (kind != RESULT_KIND_COUNT) {
        *VEC_ADD(arena, &results->files[kind]) = path;
        results->exists = true;
    }
}

static void add_old_timelines(Arena *arena, const char *capture_path, Results *results)
{
    PathList devices, names;
    Error ignored;
    path_list(arena, capture_path, &devices, &ignored);

    FOR_EACH (device, &devices) {
        const char *folder = path_join(arena, path_join(arena, capture_path, *device), OLD_TIMELINE_FOLDER);
        if (!str_starts_with(str_of(*device), "device_") || !path_list(arena, folder, &names, &ignored))
            continue;

        FOR_EACH (name, &names)
            if (parse_name(*name).kind == RESULT_TIMELINE)
                *VEC_ADD(arena, &results->files[RESULT_TIMELINE]) = path_join(arena, folder, *name);
    }
    results->exists |= results->files[RESULT_TIMELINE].count > 0;
}

void results_add_msprof(Arena *arena, const char *capture_path, Results *results)
{
    add_folder(arena, capture_path, true, results);
    add_folder(arena, path_join(arena, capture_path, MSPROF_OUTPUT_FOLDER), false, results);
    if (!results->exists)
        add_old_timelines(arena, capture_path, results);
}

Results results_apart(Arena *arena, const char *path)
{
    Results results = {0};
    results_add(arena, path, &results);
    results_add(arena, path_join(arena, path, MSPROF_OUTPUT_FOLDER), &results);
    if (!results.files[RESULT_TIMELINE].count && !results_list_operators(&results))
        add_old_timelines(arena, path, &results);
    return results;
}

const char *results_database(const Results *results)
{
    static const ResultKind kinds[] = {RESULT_PYTORCH_DATABASE, RESULT_MINDSPORE_DATABASE, RESULT_DATABASE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (results->files[kinds[i]].count)
            return result_path(results, kinds[i]);
    return NULL;
}

bool results_list_operators(const Results *results)
{
    return results_database(results) || result_path(results, RESULT_OP_SUMMARY) ||
           result_path(results, RESULT_TASK_TIME) || result_path(results, RESULT_KERNEL_DETAILS);
}

const PathList *results_timeline(const Results *results)
{
    return &results->files[result_path(results, RESULT_TRACE_VIEW) ? RESULT_TRACE_VIEW : RESULT_TIMELINE];
}

bool results_are_of_framework(const Results *results)
{
    for (ResultKind kind = RESULT_PYTORCH_DATABASE; kind < RESULT_KIND_COUNT; kind++)
        if (results->files[kind].count && kind != RESULT_MEMORY_RECORD) /* msprof has one of that name too. */
            return true;
    return false;
}
