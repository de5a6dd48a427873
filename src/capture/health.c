#include "capture/health.h"

#include <inttypes.h>

#include "base/pool.h"
#include "base/text.h"
#include "capture/serving_layout.h"
#include "capture/xplane_file.h"
#include "codec/input.h"
#include "codec/json_read.h"
#include "codec/trace_read.h"

/* `scratch` is for one capture's listings, which are dropped once it is judged. */
typedef struct {
    Health *health;
    const FoundCapture *found;
    Arena scratch;
} Checker;

static void note(Checker *checker, FindingKind kind, const char *subject)
{
    Health *health = checker->health;
    if (kind == FINDING_KIND_COUNT)
        return;

    const char *kept = arena_copy(&health->arena, str_of(subject));
    *VEC_ADD(&health->arena, &health->findings) = (Finding){kind, kept, NULL};
    health->status = MAX(health->status, kind <= FINDING_NOT_ENDED     ? HEALTH_INVALID
                                         : kind <= FINDING_NO_RAW_DATA ? HEALTH_UNPARSED
                                                                       : HEALTH_VALID);
}

/* Records may straddle slices, so only a whole series must add up. */
static void check_series(Checker *checker, const RawSeries *series, size_t record_size, size_t prefix_length)
{
    uint64_t total = 0;
    bool adds_up = true;

    FOR_EACH (slice, series) {
        bool is_first = slice == series->at || slice[-1].aging != slice->aging;
        bool follows = slice->number == (is_first ? 0 : slice[-1].number + 1);
        uint64_t recorded = msprof_recorded_size(slice->path);
        total += slice->stored_size;

        FindingKind finding = FINDING_KIND_COUNT;
        if ((slice->lost && recorded) || (!follows && !(is_first && slice->aging)))
            finding = FINDING_LOST_SLICE;
        else if (slice->stored_size < recorded && !input_is_packed(slice->path))
            finding = slice->stored_size ? FINDING_CUT_RECORDS : FINDING_EMPTY;

        note(checker, finding, slice->path + prefix_length);
        adds_up &= follows && finding == FINDING_KIND_COUNT;
    }

    if (adds_up && record_size && total % record_size && !input_is_packed(VEC_LAST(series)->path))
        note(checker, FINDING_CUT_RECORDS, VEC_LAST(series)->path + prefix_length);
}

static void check_raw_folder(Checker *checker, const MsprofLayout *layout, const MsprofFolder *folder)
{
    size_t prefix_length = strlen(path_join(&checker->scratch, layout->path, "x")) - 1;
    for (RawKind kind = 0; kind < RAW_KIND_COUNT; kind++)
        check_series(checker, &folder->series[kind], raw_formats[kind].record_size, prefix_length);

    if (!folder->has_data && msprof_has_raw_data(layout))
        note(checker, FINDING_EMPTY, path_join(&checker->scratch, folder->path + prefix_length, "data"));
}

static int64_t rank_of_cann(Checker *checker, const MsprofLayout *layout)
{
    const MsprofFolder *folder = layout->devices.count ? &layout->devices.at[0] : &layout->host;
    const char *path = msprof_metadata_path(&checker->scratch, folder, "info.json");
    const Json *root = NULL;
    Error ignored;
    if (path && !json_parse_file(&checker->scratch, path, &root, &ignored))
        note(checker, FINDING_UNREADABLE, path_join(&checker->scratch, path_name(folder->path), path_name(path)));
    return json_integer(json_get(root, "rank_id"), -1);
}

static void check_cann_data(Checker *checker, const char *path, MsprofLayout *layout)
{
    Health *health = checker->health;
    Error ignored;
    if (!msprof_list(&checker->scratch, path, layout, &ignored))
        note(checker, FINDING_UNREADABLE, path_name(path));

    health->has_raw_data |= msprof_has_raw_data(layout);
    check_raw_folder(checker, layout, &layout->host);
    FOR_EACH (device, &layout->devices) {
        check_raw_folder(checker, layout, device);
        *VEC_ADD(&health->arena, &health->devices) = device->device;
    }

    if (health->rank < 0)
        health->rank = rank_of_cann(checker, layout);
}

static bool has(const Results *results, ResultKind kind)
{
    return results->files[kind].count > 0;
}

static void check_result_files(Checker *checker, const Results *results)
{
    for (ResultKind kind = 0; kind < RESULT_KIND_COUNT; kind++)
        FOR_EACH (path, &results->files[kind])
            note(checker, check_result_file(*path, kind), path_name(*path));

    FOR_EACH (path, &results->others) {
        bool is_table = str_ends_with(str_of(*path), ".csv");
        FindingKind finding = is_table || str_ends_with(str_of(*path), ".json")
                                  ? check_result_file(*path, RESULT_KIND_COUNT)
                                  : FINDING_KIND_COUNT;
        note(checker, is_table || finding == FINDING_EMPTY ? finding : FINDING_KIND_COUNT, path_name(*path));
    }
}

/* Returns whether it is parsed. */
static bool check_parsed(Checker *checker, const Results *results, const char *folder_name)
{
    if (results->exists)
        check_result_files(checker, results);
    else if (checker->health->has_raw_data)
        note(checker, FINDING_NOT_PARSED, folder_name);
    else
        note(checker, FINDING_NO_RAW_DATA, folder_name);
    return results->exists;
}

static void check_msprof_deliverables(Checker *checker, const Results *results)
{
    if (!has(results, RESULT_DATABASE) && !has(results, RESULT_TIMELINE))
        note(checker, FINDING_NO_TIMELINE, "msprof_*.json");
    if (!has(results, RESULT_DATABASE) && !has(results, RESULT_OP_SUMMARY))
        note(checker, FINDING_NO_OPERATORS, "op_summary*.csv");
}

static void check_framework_deliverables(Checker *checker, const Results *results, const FrameworkSettings *settings)
{
    bool has_kernels = settings->level != PROFILER_LEVEL_NONE && (settings->on_device || !settings->on_host);
    if (settings->exports_text && !has(results, RESULT_TRACE_VIEW))
        note(checker, FINDING_NO_TIMELINE, "trace_view.json");
    if (settings->exports_text && has_kernels && !has(results, RESULT_KERNEL_DETAILS))
        note(checker, FINDING_NO_OPERATORS, "kernel_details.csv");
    if (settings->exports_database && !results_database(results))
        note(checker, FINDING_NO_DATABASE, "*_profiler_*.db");
}

static void check_msprof(Checker *checker)
{
    const char *path = checker->health->path;
    MsprofLayout layout;
    check_cann_data(checker, path, &layout);

    FOR_EACH (device, &layout.devices)
        if (!msprof_metadata_path(&checker->scratch, device, "end_info"))
            note(checker, FINDING_NOT_ENDED,
                 arena_printf(&checker->scratch, "device_%d/end_info.%d", device->device, device->device));
    if (!layout.devices.count && msprof_unstopped_folder(&checker->scratch, &layout))
        note(checker, FINDING_NOT_ENDED, "host/end_info");

    Results results = {0};
    results_add_msprof(&checker->scratch, path, &results);
    if (checker->health->status != HEALTH_INVALID && check_parsed(checker, &results, MSPROF_OUTPUT_FOLDER))
        check_msprof_deliverables(checker, &results);
}

/* Some trainers record the size of the job, and every job its groups. */
static void read_world(Checker *checker, const char *metadata_path)
{
    Health *health = checker->health;
    const Json *root;
    Error ignored;
    if (!json_parse_file(&checker->scratch, metadata_path, &root, &ignored))
        note(checker, FINDING_UNREADABLE, path_name(metadata_path));

    const Json *arguments = json_get(root, "distributed_args");
    health->world_size = json_integer(json_get(arguments, "world_size"), -1);
    health->rank = health->rank < 0 ? json_integer(json_get(arguments, "rank"), -1) : health->rank;

    for (const Json *group = json_first(json_get(root, "parallel_group_info")); group; group = group->next)
        for (const Json *rank = json_first(json_get(group, "global_ranks")); rank; rank = rank->next)
            health->world_size = MAX(health->world_size, MIN(json_integer(rank, -2), INT32_MAX) + 1);
}

static void check_framework(Checker *checker)
{
    Health *health = checker->health;
    FrameworkLayout layout;
    Error ignored;
    if (!framework_list(&checker->scratch, health->path, &layout, &ignored))
        note(checker, FINDING_UNREADABLE, path_name(health->path));
    if (!layout.info_path)
        note(checker, FINDING_NOT_STOPPED, "profiler_info.json");
    if (!framework_read_settings(&layout, &health->settings, &ignored))
        note(checker, FINDING_UNREADABLE, path_name(layout.info_path));

    health->is_framework = true;
    health->framework = layout.kind;
    health->rank = health->settings.rank;
    health->has_raw_data = layout.has_host_data;
    if (layout.metadata_path)
        read_world(checker, layout.metadata_path);

    for (FrameworkFile file = 0; file < FRAMEWORK_FILE_COUNT; file++)
        if (layout.files[file])
            note(checker, check_host_file(layout.files[file], &framework_formats[file]), path_name(layout.files[file]));

    MsprofLayout cann;
    if (layout.cann_path)
        check_cann_data(checker, layout.cann_path, &cann);
    if (layout.info_path && check_parsed(checker, &layout.results, FRAMEWORK_OUTPUT_FOLDER))
        check_framework_deliverables(checker, &layout.results, &health->settings);
}

/* Nothing says which kind of export was asked for, so either will do. */
static void check_results(Checker *checker)
{
    Health *health = checker->health;
    Results results = results_apart(&checker->scratch, health->path);
    check_result_files(checker, &results);

    health->is_framework = results_are_of_framework(&results);
    health->framework = has(&results, RESULT_MINDSPORE_DATABASE) ? FRAMEWORK_MINDSPORE : FRAMEWORK_PYTORCH;
    if (health->is_framework)
        check_framework_deliverables(checker, &results,
                                     &(FrameworkSettings){.exports_text = !results_database(&results)});
    else
        check_msprof_deliverables(checker, &results);
}

static void check_side_file(Checker *checker, const char *database, const char *name)
{
    const Json *root;
    Error ignored;
    if (!json_parse_file(&checker->scratch, serving_side_file(&checker->scratch, database, name), &root, &ignored))
        note(checker, FINDING_UNREADABLE, name);
}

/* Returns whether it may hold events. */
static bool check_serving_database(Checker *checker, const char *path)
{
    if (sqlite_is_locked(path)) {
        note(checker, FINDING_LOCKED, path_name(path));
        return true;
    }

    SqliteReader reader;
    Error ignored;
    bool is_whole = sqlite_reader_open(&reader, path, &ignored);
    ServingLayout layout = is_whole || sqlite_reader_salvage(&reader) ? serving_layout_of(&reader) : LAYOUT_NONE;
    bool has_events = layout > LAYOUT_IDLE;
    sqlite_reader_close(&reader);

    if (layout == LAYOUT_MARKS) {
        check_side_file(checker, path, "info.json");
        check_side_file(checker, path, "start_info");
    }
    if (!is_whole)
        note(checker, has_events ? FINDING_CUT_RECORDS : FINDING_UNREADABLE, path_name(path));
    return has_events;
}

/* Analyses read its databases as they are, so it is never unparsed. */
static void check_serving(Checker *checker)
{
    bool has_events = false;
    checker->health->database_count = checker->found->databases.count;
    FOR_EACH (path, &checker->found->databases)
        has_events |= check_serving_database(checker, *path);
    if (!has_events)
        note(checker, FINDING_NO_EVENTS, "");
}

static void note_of_file(Checker *checker, FindingKind kind, Str detail)
{
    Health *health = checker->health;
    note(checker, kind, path_name(health->path));
    VEC_LAST(&health->findings)->detail = arena_copy(&health->arena, detail);
}

static void note_refusal(Checker *checker, const Error *err)
{
    note_of_file(checker, FINDING_NO_PLANES, str_of(error_cause(err, checker->health->path)));
}

/* Analyses read it as it is, so it is never unparsed. */
static void check_xplane(Checker *checker)
{
    XplaneFile file;
    Error err;
    if (!xplane_file_open(&file, checker->health->path, &err)) {
        note_refusal(checker, &err);
    } else if (file.cut) {
        note_of_file(checker, FINDING_CUT_PLANE, str_of(file.cut));
    }

    FOR_EACH (error, &file.errors)
        note_of_file(checker, FINDING_PROFILER_ERROR, *error);
    FOR_EACH (drop, &file.drops)
        note_of_file(checker, FINDING_DROPPED_EVENTS,
                     str_of(arena_printf(&checker->scratch, "%" PRIu64 ", %.*s", drop->count, STR_ARGS(drop->plane))));
    xplane_file_close(&file);
}

/* Nothing but reading it through shows whether JSON is whole. */
static void check_chrome(Checker *checker)
{
    Health *health = checker->health;
    TraceLog log;
    Error err;
    const char *damage;
    trace_log_init(&log, NULL);

    if (!trace_log_read(&log, health->path, &damage, &err))
        note_refusal(checker, &err);
    else if (!log.timed_count)
        note_of_file(checker, FINDING_NO_PLANES, str_of(damage ? damage : "the trace holds no events"));
    else if (damage)
        note_of_file(checker, FINDING_CUT_PLANE, str_of(damage));

    const Json *job = json_get(log.members, "distributedInfo");
    health->rank = json_integer(json_get(job, "rank"), -1);
    health->world_size = MIN(json_integer(json_get(job, "world_size"), -1), INT32_MAX);
    trace_log_free(&log);
}

typedef struct {
    const FoundCaptures *found;
    Health *healths;
} Job;

static void check_one(void *context, size_t index)
{
    static void (*const rules[CAPTURE_KIND_COUNT])(Checker *) = {
        [CAPTURE_MSPROF] = check_msprof,   [CAPTURE_FRAMEWORK] = check_framework, [CAPTURE_RESULTS] = check_results,
        [CAPTURE_SERVING] = check_serving, [CAPTURE_XPLANE] = check_xplane,       [CAPTURE_CHROME] = check_chrome,
    };
    const Job *job = context;
    Checker checker = {.health = &job->healths[index], .found = &job->found->at[index]};
    *checker.health = (Health){.path = checker.found->path, .kind = checker.found->kind, .rank = -1, .world_size = -1};

    rules[job->found->at[index].kind](&checker);
    arena_free(&checker.scratch);
}

Healths health_of_found(const FoundCaptures *found, Arena *arena)
{
    Healths healths = {ARENA_ARRAY(arena, Health, found->count), found->count, found->count};
    parallel_for(found->count, check_one, &(Job){found, healths.at});
    return healths;
}

bool health_check(const char *path, Arena *arena, Healths *healths, Error *err)
{
    FoundCaptures found;
    *healths = (Healths){0};
    if (!captures_find(arena, path, &found, err))
        return false;

    *healths = health_of_found(&found, arena);
    return true;
}

void healths_free(Healths *healths)
{
    FOR_EACH (health, healths)
        arena_free(&health->arena);
}

bool health_is_damaged(const Health *health)
{
    FOR_EACH (finding, &health->findings)
        if (finding->kind >= FINDING_EMPTY)
            return true;
    return false;
}

bool health_is_of_rank(const Health *health, int64_t rank)
{
    FOR_EACH (device, &health->devices)
        if (health->rank < 0 && *device == rank)
            return true;
    return health->rank == rank;
}
