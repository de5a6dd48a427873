/* The table of formats: how each kind of capture gets into a profile. */
#include "load/load.h"

#include <stdlib.h>

#include "base/progress.h"
#include "import/chrome/chrome.h"
#include "import/framework/framework.h"
#include "import/serving/serving.h"
#include "import/xplane/to_profile.h"

/* Leaves room on both sides of the origin for the captures' own lengths. */
#define FURTHEST_START_NS (INT64_C(30) * 24 * 3600 * 1000000000)

typedef bool Importer(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                      Error *err);

/* The stop check, which every analysis runs first. */
static bool check_stopped(const char *path, const char *problem, const LoadOptions *options, Error *err)
{
    return !problem || options->allow_unstopped ||
           error_set(err, STATUS_INVALID, "%s: %s, so its figures would mislead; --partial analyses what there is",
                     path, problem);
}

static bool check_near(const char *path, int64_t start_ns, const Profile *profile, Error *err)
{
    return !profile->origin_ns || !start_ns || llabs(start_ns - profile->origin_ns) <= FURTHEST_START_NS ||
           error_set(err, STATUS_INVALID, "%s: taken more than 30 days from the first capture; query it on its own",
                     path);
}

static MsprofOptions reading_for(const LoadOptions *options)
{
    return (MsprofOptions){.skip_counters = !(options->detail & DETAIL_METRICS)};
}

/* Adds the capture if it was read. */
static bool fill(const Framework *capture, bool ok, const char *path, Detail detail, Profile *profile, Error *err)
{
    ok = ok && check_near(path, capture->cann.start_ns, profile, err);
    if (ok)
        framework_fill_profile(capture, detail, profile);
    return ok;
}

static bool import_traces(const char *path, const PathList *files, const LoadOptions *options, Profile *profile,
                          Notices *notices, Error *err)
{
    ChromeTrace trace;
    bool ok = chrome_read(&trace, path, files, notices, err) && check_near(path, trace.start_ns, profile, err);
    if (ok)
        chrome_fill_profile(&trace, options->detail, profile);

    chrome_free(&trace);
    return ok;
}

static bool import_chrome(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                          Error *err)
{
    const char *path = found->path;
    return import_traces(path, &(PathList){&path, 1, 1}, options, profile, notices, err);
}

static bool import_timeline(const Framework *capture, const char *path, const Results *results,
                            const LoadOptions *options, Profile *profile, Notices *notices, Error *err)
{
    if (!import_traces(path, results_timeline(results), options, profile, notices, err))
        return false;

    if (capture->settings.rank >= 0)
        VEC_LAST(&profile->captures)->rank = capture->settings.rank;
    return true;
}

/* Tables know more of the operators than the timeline does, but nothing of the host. */
static bool import_stored(Framework *capture, const char *path, const Results *results, const LoadOptions *options,
                          Profile *profile, Notices *notices, Error *err)
{
    const PathList *timeline = results_timeline(results);
    if (timeline->count && !results_list_operators(results))
        return import_timeline(capture, path, results, options, profile, notices, err);

    ChromeTrace trace = {0};
    bool wants_trace =
        timeline->count && options->detail & (DETAIL_TIMELINE | DETAIL_METRICS) && !results_database(results);
    bool has_trace = wants_trace && chrome_read(&trace, path, timeline, notices, err);
    if (wants_trace && !has_trace)
        notice_error(notices, timeline->at[0], "left out: ", err);

    Detail detail = has_trace ? options->detail & ~DETAIL_TIMELINE : options->detail;
    bool ok =
        fill(capture, framework_read_results(capture, path, results, detail, notices, err), path, detail, profile, err);
    if (ok && has_trace)
        chrome_add_timeline(&trace, profile);

    chrome_free(&trace);
    return ok;
}

static bool import_results(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                           Error *err)
{
    Framework capture;
    framework_init(&capture);
    Results results = results_apart(&capture.arena, found->path);
    bool ok = import_stored(&capture, found->path, &results, options, profile, notices, err);
    framework_free(&capture);
    return ok;
}

static bool import_raw_msprof(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                              Error *err)
{
    Msprof capture;
    MsprofOptions reading = reading_for(options);
    bool ok = msprof_read(&capture, found->path, &reading, notices, err) &&
              check_near(found->path, capture.start_ns, profile, err);
    if (ok)
        msprof_fill_profile(&capture, options->detail, profile, NULL);

    msprof_free(&capture);
    return ok;
}

static bool import_msprof(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                          Error *err)
{
    const char *path = found->path;
    Arena arena = {0};
    MsprofLayout layout;
    bool ok = msprof_list(&arena, path, &layout, err);
    const char *unstopped = ok ? msprof_unstopped_folder(&arena, &layout) : NULL;
    bool is_raw = ok && msprof_has_raw_data(&layout);

    ok = ok && check_stopped(path, unstopped ? "collection did not end normally" : NULL, options, err);
    if (ok && unstopped && !is_raw)
        notice(notices, NOTICE_DAMAGE, unstopped, "has no end_info: collection did not end normally");

    arena_free(&arena);
    return ok && (is_raw ? import_raw_msprof : import_results)(found, options, profile, notices, err);
}

/* Raw data says most, unless part of it is gone and the results still have that. */
static bool read_framework(Framework *capture, const LoadOptions *options, Profile *profile, Notices *notices,
                           Error *err)
{
    const FrameworkLayout *layout = &capture->layout;
    Results results = layout->results;
    bool is_raw = framework_has_raw_data(capture);
    if (!is_raw && !framework_can_read_results(&results) && layout->cann_path && !layout->has_host_data)
        results_add_msprof(&capture->arena, layout->cann_path, &results);

    MsprofOptions reading = reading_for(options);
    bool is_readable = framework_can_read_results(&results) || results_timeline(&results)->count;
    if (is_raw || !(is_readable || (results.exists && !layout->has_host_data && !layout->cann_path)))
        return fill(capture, framework_read(capture, &reading, notices, err), layout->path, options->detail, profile,
                    err);
    return import_stored(capture, layout->path, &results, options, profile, notices, err);
}

static bool import_framework(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                             Error *err)
{
    const char *path = found->path;
    Framework capture;
    framework_init(&capture);
    bool ok = framework_open(&capture, path, notices, err) &&
              check_stopped(path, capture.layout.info_path ? NULL : "collection did not stop normally", options, err);
    if (ok)
        framework_report_unstopped(&capture, notices);

    ok = ok && read_framework(&capture, options, profile, notices, err);
    framework_free(&capture);
    return ok;
}

static bool import_serving(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                           Error *err)
{
    Serving capture;
    bool ok = serving_read(&capture, found->path, &found->databases, notices, err);
    if (ok)
        serving_fill_profile(&capture, found->path, options->detail, profile);

    serving_free(&capture);
    return ok;
}

static bool import_xplane(const FoundCapture *found, const LoadOptions *options, Profile *profile, Notices *notices,
                          Error *err)
{
    XSpace space;
    bool ok = xspace_open(&space, found->path, notices, err) &&
              check_near(found->path, xspace_clock(&space).start_ns, profile, err) &&
              xspace_fill_profile(&space, options->detail, profile, options->trace, notices, err);
    xspace_close(&space);
    return ok;
}

static Importer *const importers[CAPTURE_KIND_COUNT] = {
    [CAPTURE_MSPROF] = import_msprof,   [CAPTURE_FRAMEWORK] = import_framework, [CAPTURE_RESULTS] = import_results,
    [CAPTURE_SERVING] = import_serving, [CAPTURE_XPLANE] = import_xplane,       [CAPTURE_CHROME] = import_chrome,
};

/* Idle time is explained for each device from all that its host did, so the work grows with the product of the two. */
enum { MOST_DEVICES = 4096 };

/* Takes back what a refused capture has added. */
static bool refuse_devices(const FoundCapture *capture, const Profile *before, Profile *profile, Error *err)
{
    error_set(err, STATUS_INVALID, "%s: it has %zu devices, and the limit for one capture is %d", capture->path,
              profile->devices.count - before->devices.count, MOST_DEVICES);
    profile->origin_ns = before->origin_ns;
#define TAKE_BACK(table) profile->table.count = before->table.count;
    PROFILE_TABLES(TAKE_BACK)
#undef TAKE_BACK
    return false;
}

bool load_capture(const LoadOptions *options, const FoundCapture *capture, Profile *profile, Notices *notices,
                  Error *err)
{
    size_t damage_before = notices->damage_count;
    const Profile before = *profile;
    progress_stage("reading");
    if (!importers[capture->kind](capture, options, profile, notices, err))
        return false;
    if (profile->devices.count - before.devices.count > MOST_DEVICES)
        return refuse_devices(capture, &before, profile, err);

    VEC_LAST(&profile->captures)->partial = notices->damage_count > damage_before;
    return true;
}
