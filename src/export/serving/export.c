/* Each table is a row of `results`. All are prepared at once, and then all files are written at once. */
#include "export/serving/export.h"

#include "base/pool.h"
#include "base/progress.h"
#include "base/text.h"
#include "capture/results_layout.h"
#include "codec/input.h"
#include "export/msprof/tables.h"
#include "export/serving/timeline.h"

enum {
    IN_CSV = FORMAT_SUMMARY,
    IN_DATABASE = FORMAT_DATABASE,
    IN_BOTH = IN_CSV | IN_DATABASE,
    IN_ANALYSIS = FORMAT_ALL + 1
};

static const struct {
    ServingTableMaker *make;
    unsigned places;
} results[] = {
    {request_table, IN_BOTH},
    {batch_table, IN_BOTH},
    {cache_table, IN_BOTH},
    {pull_table, IN_BOTH},
    {hand_over_table, IN_BOTH},
    {forward_table, IN_BOTH},
    {coordinator_table, IN_BOTH},
    {request_detail_table, IN_BOTH},
    {goodput_table, IN_BOTH},
    {layer_balance_table, IN_BOTH},
    {exchange_table, IN_BOTH},
    {queue_table, IN_CSV},
    {draft_table, IN_CSV},
    {queue_sample_table, IN_DATABASE},
    {batch_span_table, IN_DATABASE},
    {batch_member_table, IN_DATABASE},
    {first_token_curve, IN_DATABASE},
    {latency_curve, IN_DATABASE},
    {prefill_speed_curve, IN_DATABASE},
    {decode_speed_curve, IN_DATABASE},
    {request_summary_table, IN_ANALYSIS},
    {batch_summary_table, IN_ANALYSIS},
    {service_summary_table, IN_ANALYSIS},
};

typedef struct {
    ServingView view;
    const FoundCaptures *found;
    unsigned places;
    ServingTimeline timeline;
    bool has_timeline;
    Error timeline_problem;
    Arena arenas[COUNT_OF(results)];
    Table tables[COUNT_OF(results)];
} Job;

/* msprof's own files are copied if it has exported the capture. */
static void add_operator_tables(const ServingView *view, const char *path, Arena *arena)
{
    const char *folder = path_join(arena, view->folder, path_name(path));
    Results earlier = {0};
    Error problem;
    bool ok = true, has_copies = false;
    results_add_msprof(arena, path, &earlier);

    for (int list = 0; list < 2; list++) {
        FOR_EACH (file, list ? &earlier.others : &earlier.files[RESULT_OP_SUMMARY]) {
            Str name = str_of(path_name(*file));
            str_cut_suffix(&name, ".gz");
            if (list && !str_starts_with(name, "op_statistic"))
                continue;
            ok = ok && input_copy(*file, outputs_add(view->outputs, folder, arena_copy(arena, name)), &problem);
            has_copies = true;
        }
    }

    Msprof capture = {0};
    if (!has_copies && (ok = msprof_read(&capture, path, &(MsprofOptions){0}, view->notices, &problem))) {
        MsprofView whole = {.capture = &capture};
        Table summary = op_summary_table(&whole, arena), statistics = op_statistic_table(&whole, arena);
        write_csv(view, folder, &summary, arena);
        write_csv(view, folder, &statistics, arena);
    }
    if (!ok)
        notice_error(view->notices, path, "its operator tables are left out: ", &problem);
    msprof_free(&capture);
}

static void write_database(Job *job, Arena *arena)
{
    VEC(Table) tables = {0};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i].places & IN_DATABASE)
            *VEC_ADD(arena, &tables) = job->tables[i];
    serving_write_database(&job->timeline, tables.at, tables.count,
                           database_output(job->view.outputs, job->view.folder, "profiler.db"));
}

static void write_timeline(Job *job, Arena *arena)
{
    (void)arena;
    timeline_write_json(&job->timeline, outputs_add(job->view.outputs, job->view.folder, "chrome_tracing.json"));
}

static void write_pictures_and_operators(Job *job, Arena *arena)
{
    write_operator_charts(&job->view, arena);
    write_expert_load(&job->view, arena);
    FOR_EACH (other, job->found)
        if (other->kind == CAPTURE_MSPROF)
            add_operator_tables(&job->view, other->path, arena);
}

static void write_statistics(Job *job, Arena *arena)
{
    (void)arena;
    if (job->view.options->statistics)
        print_statistics(&job->view, job->view.options->statistics);
}

/* The largest come first, so that no thread is left alone with one at the end. */
static const struct {
    void (*write)(Job *job, Arena *arena);
    unsigned places;
} files[] = {
    {write_database, IN_DATABASE},
    {write_timeline, FORMAT_TIMELINE},
    {write_statistics, FORMAT_ALL},
    {write_pictures_and_operators, IN_CSV},
};

static void prepare(void *context, size_t index)
{
    Job *job = context;
    if (index == 0 && (job->places & (FORMAT_TIMELINE | IN_DATABASE)))
        job->has_timeline = timeline_build(&job->timeline, &job->view, job->found, &job->timeline_problem);
    if (index > 0 && (job->places & results[index - 1].places))
        job->tables[index - 1] = results[index - 1].make(&job->view, &job->arenas[index - 1]);
}

static void write_file(void *context, size_t index)
{
    Job *job = context;
    Arena arena = {0};
    size_t table = index - COUNT_OF(files);
    if (index < COUNT_OF(files) && (job->places & files[index].places))
        files[index].write(job, &arena);
    if (index >= COUNT_OF(files) && (job->places & results[table].places & (IN_CSV | IN_ANALYSIS)))
        write_csv(&job->view, job->view.folder, &job->tables[table], &arena);
    arena_free(&arena);
}

static bool write_parse(const ServingView *view, const FoundCaptures *found, unsigned formats, Error *err)
{
    Job job = {*view, found,
               .places = (formats ? formats : FORMAT_ALL) | (view->options->job == JOB_ANALYZE ? IN_ANALYSIS : 0)};
    parallel_for(1 + COUNT_OF(results), prepare, &job);

    bool ok = job.has_timeline || !(job.places & (FORMAT_TIMELINE | IN_DATABASE));
    if (ok)
        parallel_for(COUNT_OF(files) + COUNT_OF(results), write_file, &job);
    else
        *err = job.timeline_problem;

    timeline_free(&job.timeline);
    for (size_t i = 0; i < COUNT_OF(results); i++)
        arena_free(&job.arenas[i]);
    return ok;
}

bool serving_check_found(const FoundCaptures *found, const char *path, Error *err)
{
    return found->at->kind == CAPTURE_SERVING ||
           error_set(err, STATUS_PATH,
                     "%s: holds no ms_service_*.db or msproftx.db of a server; `anyprof export` reads other captures",
                     path);
}

static bool write_comparison(const ServingView *view, Arena *arena, Error *err)
{
    const char *path = view->options->golden;
    FoundCaptures found;
    Serving golden = {0};
    bool ok = captures_find(arena, path, &found, err) && serving_check_found(&found, path, err) &&
              serving_read(&golden, path, &found.at->databases, view->notices, err);
    if (ok) {
        Table table = comparison_table(view->capture, &golden, arena);
        write_csv(view, view->folder, &table, arena);
    }
    serving_free(&golden);
    return ok;
}

static bool run_job(const ServingView *view, const FoundCaptures *found, unsigned formats, Arena *arena, Error *err)
{
    progress_stage("writing");
    switch (view->options->job) {
    case JOB_SPANS:
        write_span_files(view, arena);
        if (view->options->statistics)
            print_statistics(view, view->options->statistics);
        return true;
    case JOB_SPLIT:
        write_split(view, arena);
        return true;
    case JOB_COMPARE:
        return write_comparison(view, arena, err);
    default:
        return write_parse(view, found, formats, err);
    }
}

bool serving_export(const FoundCaptures *found, const char *destination, const ExportOptions *options, Outputs *outputs,
                    Notices *notices, Error *err)
{
    Serving capture;
    SharedService shared = {.lock = PTHREAD_MUTEX_INITIALIZER};
    Arena arena = {0};
    progress_stage("reading");
    bool ok = serving_read(&capture, found->at->path, &found->at->databases, notices, err) &&
              run_job(&(ServingView){&capture, &options->serving, destination, outputs, notices, &shared}, found,
                      options->formats, &arena, err);

    arena_free(&arena);
    serving_free(&capture);
    return ok;
}
