#include "export/export.h"

#include "base/progress.h"
#include "export/msprof/export.h"
#include "load/load.h"

typedef struct {
    /* Adds the capture's results to `outputs`, which the caller publishes. */
    bool (*write)(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                  Notices *notices, Error *err);
    bool (*clear)(const char *capture_path, Error *err);
} Exporter;

static const Exporter exporters[CAPTURE_KIND_COUNT] = {
    [CAPTURE_MSPROF] = {msprof_export, msprof_clear},
};

typedef struct {
    const ExportOptions *options;
    ExportListener *listen;
    void *context;
} Exporting;

static bool export_capture(void *context, const FoundCapture *capture, Notices *notices, Error *err)
{
    const Exporting *exporting = context;
    const ExportOptions *options = exporting->options;
    const Exporter *exporter = &exporters[capture->kind];
    Outputs outputs;
    outputs_init(&outputs);

    const char *destination = capture->path;
    if (options->destination)
        destination = path_join(&outputs.arena, options->destination, capture->relative_path);

    progress_stage("reading");
    bool ok = outputs_check_folder(destination, err) &&
              exporter->write(capture->path, destination, options, &outputs, notices, err) &&
              outputs_publish(&outputs, err);
    if (ok)
        exporting->listen(exporting->context, capture->path, destination, &outputs);
    outputs_free(&outputs);

    return ok && (!options->clear || options->destination || exporter->clear(capture->path, err));
}

bool export_path(const char *path, const ExportOptions *options, ExportListener *listen, void *context,
                 Notices *notices, Error *err)
{
    return for_each_capture(path, export_capture, &(Exporting){options, listen, context}, notices, err);
}
