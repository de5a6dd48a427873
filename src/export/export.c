#include "export/export.h"

#include "base/progress.h"
#include "capture/framework_layout.h"
#include "export/framework/export.h"
#include "export/msprof/export.h"
#include "export/serving/export.h"
#include "export/timeline/export.h"
#include "load/load.h"

/* Adds the capture's results to `outputs`, which the caller publishes. */
typedef bool Exporter(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                      Notices *notices, Error *err);

static bool refuse_results(const char *path, Error *err)
{
    return error_set(err, STATUS_INVALID,
                     "%s: holds results but no raw data, so there is nothing to export; "
                     "`anyprof report` and `anyprof sql` read it as it is, and --format perfetto or chrome converts it",
                     path);
}

/* Finds what to export, and how. That may be a part of `capture`, which it then changes. */
static bool choose_exporter(FoundCapture *capture, const ExportOptions *options, Arena *arena, Exporter **exporter,
                            Error *err)
{
    if (capture->kind == CAPTURE_FRAMEWORK && !options->only_cann) {
        *exporter = framework_export;
        return true;
    }

    if (capture->kind == CAPTURE_XPLANE || capture->kind == CAPTURE_CHROME)
        return error_set(err, STATUS_INVALID,
                         "%s: %s needs no export; `anyprof report`, `anyprof sql` and "
                         "`anyprof serve` read it as it is, and --format perfetto or chrome converts it",
                         capture->path, capture->kind == CAPTURE_XPLANE ? "an XPlane profile" : "a Chrome trace");

    FrameworkLayout framework = {0};
    if (capture->kind == CAPTURE_FRAMEWORK && !framework_list(arena, capture->path, &framework, err))
        return false;
    if (framework.cann_path)
        *capture =
            (FoundCapture){CAPTURE_MSPROF, framework.cann_path,
                           .relative_path = path_join(arena, capture->relative_path, path_name(framework.cann_path))};

    MsprofLayout layout;
    Results results = {0};
    *exporter = options->analysis_rules ? msprof_analyze : msprof_export;
    if (capture->kind != CAPTURE_MSPROF)
        return refuse_results(capture->path, err);

    results_add_msprof(arena, capture->path, &results);
    return msprof_list(arena, capture->path, &layout, err) &&
           (msprof_has_raw_data(&layout) || !results.exists || refuse_results(capture->path, err));
}

typedef struct {
    const ExportOptions *options;
    ExportListener *listen;
    void *context;
} Exporting;

static bool export_capture(void *context, const FoundCapture *found, CaptureTurn *turn, Notices *notices, Error *err)
{
    const Exporting *exporting = context;
    const ExportOptions *options = exporting->options;
    FoundCapture capture = *found;
    Exporter *export = NULL;
    Outputs outputs;
    outputs_init(&outputs);
    progress_stage("reading");

    bool ok = choose_exporter(&capture, options, &outputs.arena, &export, err);
    const char *destination =
        options->destination ? path_join(&outputs.arena, options->destination, capture.relative_path) : capture.path;
    ok = ok && outputs_check_folder(destination, err) &&
         export(capture.path, destination, options, &outputs, notices, err) && outputs_publish(&outputs, err);

    capture_await_turn(turn);
    if (ok)
        exporting->listen(exporting->context, capture.path, destination, &outputs);
    if (ok && options->clear && !options->destination && capture.kind == CAPTURE_MSPROF)
        ok = msprof_clear(capture.path, err);

    outputs_free(&outputs);
    return ok;
}

/* The other captures that were found are part of its timeline. */
static bool export_serving(const Exporting *exporting, const FoundCaptures *found, Notices *notices, Error *err)
{
    const ExportOptions *options = exporting->options;
    const char *destination = options->destination ? options->destination : "output";
    Outputs outputs;
    outputs_init(&outputs);

    bool ok = outputs_check_folder(destination, err) &&
              serving_export(found, destination, options, &outputs, notices, err) && outputs_publish(&outputs, err);
    if (ok)
        exporting->listen(exporting->context, found->at->path, destination, &outputs);
    outputs_free(&outputs);
    return ok;
}

bool export_found(const FoundCapture *capture, const ExportOptions *options, ExportListener *listen, void *context,
                  Notices *notices, Error *err)
{
    return export_capture(&(Exporting){options, listen, context}, capture, NULL, notices, err);
}

void export_keep_needed(FoundCaptures *found)
{
    VEC_KEEP_IF(found, capture, capture->kind != CAPTURE_XPLANE && capture->kind != CAPTURE_CHROME);
    found->count = MAX(found->count, 1);
}

static bool export_others(Exporting *exporting, const char *path, FoundCaptures found, Notices *notices, Error *err)
{
    VEC_KEEP_IF(&found, capture, capture->kind != CAPTURE_SERVING);
    if (!found.count)
        return error_set(err, STATUS_PATH, "%s: holds a serving capture and no PROF_* folder; `anyprof parse` reads it",
                         path);

    export_keep_needed(&found);
    return for_each_found_side_by_side(path, &found, export_capture, exporting, notices, err);
}

static bool export_as_vendor(const char *path, const ExportOptions *options, ExportListener *listen, void *context,
                             Notices *notices, Error *err)
{
    Exporting exporting = {options, listen, context};
    Arena arena = {0};
    FoundCaptures found;
    bool ok = captures_find(&arena, path, &found, err), is_serving = ok && found.at->kind == CAPTURE_SERVING;

    const ServingOptions *serving = &options->serving;
    if (ok && !is_serving && (serving->request || serving->from.kind || serving->to.kind || serving->objective.is_set))
        notice(notices, NOTICE_WARNING, path,
               "--slo, --request, --from and --to apply only to an LLM server's capture");

    if (serving->is_required || (is_serving && !options->only_cann))
        ok = ok && serving_check_found(&found, path, err) && export_serving(&exporting, &found, notices, err);
    else
        ok = ok && export_others(&exporting, path, found, notices, err);

    arena_free(&arena);
    return ok;
}

bool export_path(const char *path, const ExportOptions *options, ExportListener *listen, void *context,
                 Notices *notices, Error *err)
{
    ExportOptions of_vendor = *options;
    of_vendor.formats &= FORMAT_ALL;
    if (of_vendor.formats == options->formats)
        return export_as_vendor(path, options, listen, context, notices, err);

    return timeline_export(path, options, listen, context, notices, err) &&
           (!of_vendor.formats || export_as_vendor(path, &of_vendor, listen, context, notices, err));
}
