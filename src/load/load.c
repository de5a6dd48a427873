#include "load/load.h"

#include <stdlib.h>

#include "base/progress.h"
#include "import/msprof/msprof.h"

/* Leaves room on both sides of the origin for the captures' own lengths. */
#define FURTHEST_START_NS (INT64_C(30) * 24 * 3600 * 1000000000)

typedef bool Importer(const char *path, const LoadOptions *options, Profile *profile, Notices *notices, Error *err);

static bool check_usable(const char *path, bool stopped, int64_t start_ns, const LoadOptions *options,
                         const Profile *profile, Error *err)
{
    if (!stopped && !options->allow_unstopped)
        return error_set(err, STATUS_INVALID,
                         "%s: collection did not end normally, so its figures would mislead; "
                         "--partial analyses what there is",
                         path);

    if (profile->captures.count && llabs(start_ns - profile->origin_ns) > FURTHEST_START_NS)
        return error_set(err, STATUS_INVALID, "%s: taken more than 30 days from the first capture; query it on its own",
                         path);
    return true;
}

static bool import_msprof(const char *path, const LoadOptions *options, Profile *profile, Notices *notices, Error *err)
{
    Msprof capture;
    bool ok = msprof_read(&capture, path, &(MsprofOptions){.skip_counters = options->detail < DETAIL_METRICS}, notices,
                          err) &&
              check_usable(path, capture.stopped, capture.start_ns, options, profile, err);
    if (ok)
        msprof_fill_profile(&capture, options->detail, profile);

    msprof_free(&capture);
    return ok;
}

static Importer *const importers[CAPTURE_KIND_COUNT] = {
    [CAPTURE_MSPROF] = import_msprof,
};

bool for_each_capture(const char *path, CaptureTask *task, void *context, Notices *notices, Error *err)
{
    Arena arena = {0};
    FoundCaptures found;
    bool ok = captures_find(&arena, path, &found, err), any_done = false;

    for (size_t i = 0; ok && i < found.count; i++) {
        bool done = task(context, &found.at[i], notices, err);
        any_done |= done;
        ok = done || (found.count > 1 && err->status != STATUS_INTERNAL);
        if (ok && !done)
            notice_error(notices, found.at[i].path, "left out: ", err);
    }

    if (ok && !any_done)
        ok = error_set(err, err->status, "%s: none of its %zu captures could be used", path, found.count);
    arena_free(&arena);
    return ok;
}

typedef struct {
    const LoadOptions *options;
    Profile *shared;
    ProfileVisitor *visit;
    void *context;
} Loading;

static bool add_capture(const LoadOptions *options, const FoundCapture *capture, Profile *profile, Notices *notices,
                        Error *err)
{
    size_t damage_before = notices->damage_count;
    progress_stage("reading");
    if (!importers[capture->kind](capture->path, options, profile, notices, err))
        return false;

    VEC_LAST(&profile->captures)->partial = notices->damage_count > damage_before;
    return true;
}

static bool add_to_shared(void *context, const FoundCapture *capture, Notices *notices, Error *err)
{
    const Loading *loading = context;
    return add_capture(loading->options, capture, loading->shared, notices, err);
}

bool load_together(const char *path, const LoadOptions *options, Profile *profile, Notices *notices, Error *err)
{
    return for_each_capture(path, add_to_shared, &(Loading){.options = options, .shared = profile}, notices, err);
}

static bool visit_alone(void *context, const FoundCapture *capture, Notices *notices, Error *err)
{
    const Loading *loading = context;
    Profile profile;
    profile_init(&profile);

    bool ok = add_capture(loading->options, capture, &profile, notices, err);
    if (ok)
        loading->visit(loading->context, &profile);

    profile_free(&profile);
    return ok;
}

bool load_each(const char *path, const LoadOptions *options, ProfileVisitor *visit, void *context, Notices *notices,
               Error *err)
{
    return for_each_capture(path, visit_alone, &(Loading){options, NULL, visit, context}, notices, err);
}
