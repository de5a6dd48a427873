/* Each result is a row of `results`. All are prepared at once, and then all are written at once. */
#include "export/msprof/export.h"

#include "base/pool.h"
#include "base/progress.h"
#include "export/msprof/destination.h"
#include "export/msprof/slicing.h"
#include "export/msprof/timeline.h"

typedef struct {
    ExportFormat format;
    const char *name; /* Of a timeline. */
    unsigned tracks;
    TableMaker *make_table;
    bool whole_capture; /* It is not narrowed to the chosen iteration. */
} Result;

/* The largest come first, so that no thread is left alone with one at the end. */
static const Result results[] = {
    {FORMAT_DATABASE, .whole_capture = true},
    {FORMAT_TIMELINE, "msprof", .tracks = TRACKS_ALL},
    {FORMAT_SUMMARY, .make_table = op_summary_table},
    {FORMAT_SUMMARY, .make_table = task_time_table},
    {FORMAT_SUMMARY, .make_table = api_statistic_table},
    {FORMAT_SUMMARY, .make_table = op_statistic_table},
    {FORMAT_SUMMARY, .make_table = communication_statistic_table},
    {FORMAT_SUMMARY, .make_table = fusion_op_table},
    {FORMAT_SUMMARY, .make_table = step_trace_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = user_range_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = memory_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = module_memory_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = cpu_kernel_table},
    {FORMAT_SUMMARY, .make_table = graph_memory_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = graph_allocation_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = planned_memory_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = l2_cache_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = hbm_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = llc_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = ddr_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = pcie_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = hccs_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = nic_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = roce_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = host_cpu_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = host_memory_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = host_disk_table, .whole_capture = true},
    {FORMAT_SUMMARY, .make_table = host_network_table, .whole_capture = true},
    {FORMAT_TIMELINE, "step_trace", .tracks = TRACKS_STEPS, .whole_capture = true},
    {FORMAT_TIMELINE, "msprof_tx", .tracks = TRACKS_USER_RANGES | TRACKS_DEVICE_MARKS, .whole_capture = true},
};

typedef struct {
    Arena arena;
    DatabaseTables tables;
    Trace trace;
    Table table;
} Prepared;

typedef struct {
    const ExportOptions *options;
    Outputs *outputs;
    Arena arena;
    unsigned formats, tracks;
    TimelineSlicing slicing;
    MsprofView whole, chosen;
    const char *folder, *text_folder;
    char stamps[2][STAMP_SIZE];
    Prepared prepared[COUNT_OF(results)];
} Job;

static void prepare_result(void *context, size_t index)
{
    Job *job = context;
    const Result *result = &results[index];
    Prepared *prepared = &job->prepared[index];
    const MsprofView *view = result->whole_capture ? &job->whole : &job->chosen;
    if (!(job->formats & result->format))
        return;

    if (result->format == FORMAT_DATABASE) {
        prepared->tables = msprof_database_tables(view, &prepared->arena);
        FOR_EACH (entry, &prepared->tables)
            table_expect(&entry->table);
    } else if (result->format == FORMAT_TIMELINE) {
        prepared->trace.arena = &prepared->arena;
        msprof_timeline(view, result->tracks & job->tracks, NULL, &prepared->trace);
    } else {
        prepared->table = result->make_table(view, &prepared->arena);
        table_expect(&prepared->table);
    }
}

/* KIND_STAMP.EXTENSION, with "_slice_N" after the kind when there are several parts. */
static Output *add_text_file(Job *job, Arena *arena, const char *kind, size_t part, size_t part_count,
                             const char *ending)
{
    const char *slice = part_count > 1 ? arena_printf(arena, "_slice_%zu", part) : "";
    return outputs_add(job->outputs, job->text_folder, arena_printf(arena, "%s%s_%s", kind, slice, ending));
}

static void write_timeline(Job *job, const Result *result, Prepared *prepared)
{
    const Trace *trace = &prepared->trace;
    const char *ending = arena_printf(&prepared->arena, "%s.json", job->stamps[0]);
    if (!job->slicing.on) {
        trace_write(trace, add_text_file(job, &prepared->arena, result->name, 0, 1, ending));
        return;
    }

    TracePlan plan;
    trace_measure(trace, &plan);
    trace_cut(trace, &plan, slicing_limit(&job->slicing, trace, &plan, job->whole.capture->devices.count));

    size_t count = plan.part_ends.count;
    for (size_t part = 0; part < count; part++)
        trace_write_part(trace, &plan, part, add_text_file(job, &prepared->arena, result->name, part, count, ending));
}

/* As JSON, a summary would take the name of the timeline of its kind, so it gets the later stamp. It names the
 * device only when there are several to tell apart. */
static void write_summary(Job *job, Prepared *prepared)
{
    Arena *arena = &prepared->arena;
    bool as_json = job->options->summaries_as_json;
    const char *ending = arena_printf(arena, "%s.%s", job->stamps[as_json], as_json ? "json" : "csv");

    Table table = prepared->table;
    if (as_json && job->whole.capture->devices.count <= 1)
        table = table_without(arena, &table, "Device_id");

    size_t limit = job->options->slice_rows ? job->options->slice_rows : table.row_count;
    for (size_t part = 0, count = divide_up(table.row_count, limit); part < count; part++) {
        Table rows = table_rows(arena, &table, part * limit, MIN(limit, table.row_count - part * limit));
        Output *output = add_text_file(job, arena, table.name, part, count, ending);
        if (as_json)
            table_write_json(&rows, output);
        else
            table_write_csv(&rows, CSV_LF, output);
    }
}

static void write_result(void *context, size_t index)
{
    Job *job = context;
    Prepared *prepared = &job->prepared[index];

    if (prepared->tables.count) {
        const char *name = arena_printf(&prepared->arena, "msprof_%s.db", job->stamps[0]);
        database_write(&prepared->tables, outputs_add(job->outputs, job->folder, name));
    }
    if (prepared->trace.metadata.len)
        write_timeline(job, &results[index], prepared);
    if (prepared->table.row_count)
        write_summary(job, prepared);

    trace_free(&prepared->trace);
    arena_free(&prepared->arena);
}

static bool choose_slicing(Job *job, const char *capture_path, Error *err)
{
    const ExportOptions *options = job->options;
    job->slicing = (TimelineSlicing){.on = options->slice_bytes > 0, .limit_bytes = options->slice_bytes};
    if (options->has_slice_bytes || !(job->formats & FORMAT_TIMELINE))
        return true;

    const char *path = options->slice_config ? options->slice_config : slicing_find(&job->arena, capture_path);
    return !path || slicing_read(path, &job->slicing, err);
}

static bool choose_views(Job *job, const Msprof *capture, Error *err)
{
    const ExportOptions *options = job->options;
    bool shows_overlap = (job->formats & FORMAT_TIMELINE) && (job->tracks & TRACKS_OVERLAP);

    job->whole = (MsprofView){.capture = capture};
    if ((job->formats & FORMAT_DATABASE) || (shows_overlap && !options->iteration_count))
        job->whole.overlap = msprof_overlap(capture, &job->arena);
    job->chosen = job->whole;
    if (!options->iteration_count)
        return true;

    Msprof *part = ARENA_NEW(&job->arena, Msprof);
    if (!msprof_select_iteration(capture, options->model, options->iteration, options->iteration_count, &job->arena,
                                 part, err))
        return false;

    job->chosen = (MsprofView){part, msprof_overlap(part, &job->arena), options->model != NONE};
    return true;
}

/* MindStudio Insight keeps its own tables in the database, so one that is up to date stays, as with msprof. */
static void keep_earlier_database(Job *job, const Msprof *capture, Notices *notices)
{
    const char *earlier =
        job->formats & FORMAT_DATABASE ? destination_database(&job->arena, job->folder, capture) : NULL;
    if (earlier) {
        notice(notices, NOTICE_INFO, earlier, "kept from an earlier export; delete it to get a new one");
        job->formats &= ~(unsigned)FORMAT_DATABASE;
    }
}

static void write_results(Job *job)
{
    progress_stage("writing");
    destination_stamps(job->folder, job->text_folder, job->stamps);
    parallel_for(COUNT_OF(results), prepare_result, job);
    parallel_for(COUNT_OF(results), write_result, job);

    if (job->formats & (FORMAT_SUMMARY | FORMAT_TIMELINE))
        output_append(outputs_add(job->outputs, job->text_folder, "README.txt"), str_of(msprof_readme));
}

bool msprof_export(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                   Notices *notices, Error *err)
{
    Job job = {.options = options,
               .outputs = outputs,
               .formats = options->formats ? options->formats : FORMAT_ALL,
               .tracks = TRACKS_ALL,
               .folder = destination};
    job.text_folder = path_join(&job.arena, destination, MSPROF_OUTPUT_FOLDER);

    Msprof capture = {0};
    MsprofOptions reading = {.skip_counters = options->formats == FORMAT_TIMELINE};
    bool ok = (!options->track_choice || msprof_read_track_choice(options->track_choice, &job.tracks, notices, err)) &&
              choose_slicing(&job, capture_path, err) && msprof_read(&capture, capture_path, &reading, notices, err);
    if (ok)
        keep_earlier_database(&job, &capture, notices);

    ok = ok && choose_views(&job, &capture, err);
    if (ok)
        write_results(&job);

    msprof_free(&capture);
    arena_free(&job.arena);
    return ok;
}

bool msprof_clear(const char *capture_path, Error *err)
{
    Arena arena = {0};
    MsprofLayout layout;
    bool ok = msprof_list(&arena, capture_path, &layout, err) &&
              path_remove_tree(path_join(&arena, layout.host.path, "sqlite"), err);

    for (size_t i = 0; ok && i < layout.devices.count; i++)
        ok = path_remove_tree(path_join(&arena, layout.devices.at[i].path, "sqlite"), err);
    arena_free(&arena);
    return ok;
}
