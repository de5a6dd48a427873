/* Each file is a row of `files`, and all are written at once. */
#include "export/framework/export.h"

#include <inttypes.h>

#include "base/pool.h"
#include "base/progress.h"
#include "base/text.h"
#include "codec/input.h"
#include "export/framework/results.h"

typedef struct {
    FrameworkView view;
    unsigned formats;
    const char *folder;
    Outputs *outputs;
    Notices *notices;
} Job;

typedef enum { FOR_PYTORCH = 1 << FRAMEWORK_PYTORCH, FOR_MINDSPORE = 1 << FRAMEWORK_MINDSPORE, FOR_BOTH = 3 } Audience;

/* It has one of the three functions. A table without rows gives no file. */
typedef struct {
    ExportFormat format;
    Audience audience;
    ProfilerLevel least_level;
    void (*write)(Job *job, Arena *arena);
    FrameworkTableMaker *make_table;
    TableMaker *make_msprof_table;
    unsigned sampler; /* One of the SAMPLES_ values that the job must have asked for, or 0. */
} ResultFile;

static void write_timeline(Job *job, Arena *arena)
{
    Trace trace = {.arena = arena};
    (framework_is_mindspore(job->view.capture) ? mindspore_timeline : torch_timeline)(&job->view, &trace);
    trace_write(&trace, outputs_add(job->outputs, job->folder, "trace_view.json"));
    trace_free(&trace);
}

static void write_database(Job *job, Arena *arena)
{
    const Framework *capture = job->view.capture;
    bool is_mindspore = framework_is_mindspore(capture);
    if (is_mindspore && !capture->has_cann)
        return;

    DatabaseTables tables = is_mindspore ? msprof_database_tables(&job->view.cann, arena)
                                         : torch_database_tables(&job->view, arena, job->notices);
    FOR_EACH (entry, &tables)
        table_expect(&entry->table);

    const char *rank = capture->settings.rank < 0 ? "" : arena_printf(arena, "_%" PRId64, capture->settings.rank);
    const char *name = arena_printf(arena, "ascend_%s_profiler%s.db", is_mindspore ? "mindspore" : "pytorch", rank);
    database_write(&tables, database_output(job->outputs, job->folder, name));
}

static void write_analysis_database(Job *job, Arena *arena)
{
    const FrameworkView *view = &job->view;
    DatabaseTable all[] = {
        {.table = stored_step_times_table(view, arena)},
        {.table = communication_time_table(&view->communication)},
        {.table = communication_bandwidth_table(&view->communication, arena)},
        {.table = communication_matrix_table(&view->matrix)},
    };
    DatabaseTables tables = {all, view->communication.count ? COUNT_OF(all) : 1, COUNT_OF(all)};
    if (view->capture->has_cann)
        database_write(&tables, database_output(job->outputs, job->folder, "analysis.db"));
}

static void write_communication_database(Job *job, Arena *arena)
{
    Communication all = communication_analyse(&job->view.capture->cann, arena);
    if (all.count)
        communication_write_database(&all, RULES_ALL, arena,
                                     database_output(job->outputs, job->folder, "communication_analyzer.db"));
}

static void write_communication(Job *job, Arena *arena)
{
    if (!job->view.communication.count)
        return;
    communication_write_steps(&job->view, arena, outputs_add(job->outputs, job->folder, "communication.json"));
    communication_write_step_matrix(&job->view, outputs_add(job->outputs, job->folder, "communication_matrix.json"));
}

static Table data_preprocess_table(const FrameworkView *view, Arena *arena)
{
    Table table = cpu_kernel_table(&view->cann, arena);
    table.name = "data_preprocess";
    return table;
}

/* The largest come first, so that no thread is left alone with one at the end. */
static const ResultFile files[] = {
    {FORMAT_DATABASE, FOR_BOTH, PROFILER_LEVEL_NONE, .write = write_database},
    {FORMAT_TIMELINE, FOR_BOTH, PROFILER_LEVEL_NONE, .write = write_timeline},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_NONE, .make_table = operator_details_table},
    {FORMAT_SUMMARY, FOR_BOTH, PROFILER_LEVEL_0, .make_table = kernel_details_table},
    {FORMAT_SUMMARY, FOR_BOTH, PROFILER_LEVEL_NONE, .make_table = memory_record_table},
    {FORMAT_SUMMARY, FOR_BOTH, PROFILER_LEVEL_NONE, .make_table = operator_memory_table},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_0, .make_msprof_table = task_time_table},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_1, .make_msprof_table = api_statistic_table},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_1, .make_msprof_table = op_statistic_table},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_0, .make_table = module_megabytes_table},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_2, .make_table = data_preprocess_table},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_NONE, .make_msprof_table = l2_cache_table, SAMPLES_L2_CACHE},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_NONE, .make_msprof_table = nic_table, SAMPLES_PORTS},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_NONE, .make_msprof_table = roce_table, SAMPLES_PORTS},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_NONE, .make_msprof_table = pcie_table, SAMPLES_LINKS},
    {FORMAT_SUMMARY, FOR_PYTORCH, PROFILER_LEVEL_NONE, .make_msprof_table = hccs_table, SAMPLES_LINKS},
    {FORMAT_SUMMARY, FOR_MINDSPORE, PROFILER_LEVEL_NONE, .make_msprof_table = api_statistic_table},
    {FORMAT_SUMMARY, FOR_MINDSPORE, PROFILER_LEVEL_NONE, .make_msprof_table = op_statistic_table},
    {FORMAT_SUMMARY, FOR_MINDSPORE, PROFILER_LEVEL_NONE, .make_msprof_table = module_memory_table},
    {FORMAT_SUMMARY, FOR_MINDSPORE, PROFILER_LEVEL_NONE, .make_table = shapes_table},
    {FORMAT_SUMMARY, FOR_MINDSPORE, PROFILER_LEVEL_NONE, .make_table = dataset_table},
    {FORMAT_SUMMARY, FOR_BOTH, PROFILER_LEVEL_0, .make_table = step_trace_time_table},
    {FORMAT_TIMELINE, FOR_BOTH, PROFILER_LEVEL_0, .write = write_communication},
    {FORMAT_DATABASE, FOR_PYTORCH, PROFILER_LEVEL_0, .write = write_analysis_database},
    {FORMAT_DATABASE, FOR_MINDSPORE, PROFILER_LEVEL_0, .write = write_communication_database},
};

static void write_table(Job *job, const ResultFile *file, Arena *arena)
{
    Table table =
        file->make_table ? file->make_table(&job->view, arena) : file->make_msprof_table(&job->view.cann, arena);
    table_expect(&table);
    if (table.row_count)
        table_write_csv(&table, CSV_CRLF,
                        outputs_add(job->outputs, job->folder, arena_printf(arena, "%s.csv", table.name)));
}

static void write_file(void *context, size_t index)
{
    Job *job = context;
    const Framework *capture = job->view.capture;
    const ResultFile *file = &files[index];
    if (!(job->formats & file->format) || !(file->audience >> capture->layout.kind & 1) ||
        capture->settings.level < file->least_level || (file->sampler & ~capture->settings.samplers))
        return;

    Arena arena = {0};
    if (file->write)
        file->write(job, &arena);
    else
        write_table(job, file, &arena);
    arena_free(&arena);
}

/* With these beside them, results in another folder are a capture of their own, with a rank and settings. */
static void copy_description(Framework *capture, const char *destination, Outputs *outputs)
{
    const char *paths[] = {capture->layout.info_path, capture->layout.metadata_path};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Str bytes, name = str_of(paths[i] ? path_name(paths[i]) : "");
        Error reported_elsewhere;
        str_cut_suffix(&name, ".gz");
        if (paths[i] && input_read_all(&capture->arena, paths[i], 64 * MIB, &bytes, &reported_elsewhere))
            output_append(outputs_add(outputs, destination, arena_copy(&capture->arena, name)), bytes);
    }
}

/* Results that the raw data can no longer give must not be replaced by poorer ones. */
static bool check_nothing_is_lost(Framework *capture, const char *folder, Error *err)
{
    Results earlier = {0};
    results_add(&capture->arena, folder, &earlier);
    bool has_some_raw_data = capture->layout.has_host_data || capture->layout.cann_path;

    return framework_has_raw_data(capture) ||
           !(framework_can_read_results(&earlier) || result_path(&earlier, RESULT_TRACE_VIEW)) ||
           error_set(err, STATUS_INVALID,
                     "%s: already parsed, and %s raw data is gone, so its results stay as they are%s",
                     capture->layout.path, has_some_raw_data ? "some or all of its" : "its",
                     has_some_raw_data ? "; -o DIR exports what is left" : "");
}

static void warn_of_unused_options(const ExportOptions *options, const char *path, Notices *notices)
{
    if (options->iteration_count || options->track_choice || options->summaries_as_json || options->slice_bytes ||
        options->slice_config)
        notice(notices, NOTICE_WARNING, path,
               "the options for iterations, tracks, slices and JSON summaries apply only to PROF_* folders");
}

static void write_files(Job *job, Framework *capture)
{
    progress_stage("writing");
    job->view = (FrameworkView){capture, .cann = {&capture->cann, .overlap = capture->overlap}};
    if (job->formats & (FORMAT_SUMMARY | FORMAT_DATABASE))
        framework_find_allocations(capture);
    if (job->formats & (FORMAT_TIMELINE | FORMAT_DATABASE))
        communication_group_by_step(&job->view, &capture->arena);

    parallel_for(COUNT_OF(files), write_file, job);
    if (!framework_is_mindspore(capture))
        outputs_add(job->outputs, job->folder, "analyse.done");
}

bool framework_export(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                      Notices *notices, Error *err)
{
    Framework capture;
    framework_init(&capture);
    Job job = {.folder = path_join(&capture.arena, destination, FRAMEWORK_OUTPUT_FOLDER),
               .outputs = outputs,
               .notices = notices};

    bool ok = framework_open(&capture, capture_path, notices, err) && check_nothing_is_lost(&capture, job.folder, err);
    job.formats = options->formats ? options->formats : capture.settings.exports_text ? FORMAT_ALL : FORMAT_DATABASE;
    ok =
        ok && framework_read(&capture, &(MsprofOptions){.skip_counters = job.formats == FORMAT_TIMELINE}, notices, err);

    if (ok) {
        framework_report_unstopped(&capture, notices);
        warn_of_unused_options(options, capture_path, notices);
        write_files(&job, &capture);
    }
    if (ok && !path_is_same(capture_path, destination))
        copy_description(&capture, destination, outputs);

    framework_free(&capture);
    return ok;
}
