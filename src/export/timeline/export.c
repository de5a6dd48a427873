#include "export/timeline/export.h"

#include "analysis/clock_shifts.h"
#include "base/progress.h"
#include "base/text.h"
#include "export/timeline/sheet.h"
#include "load/load.h"

static const struct {
    ExportFormat format;
    const char *name, *suffixes;
    void (*write)(const Sheet *sheet, Output *output);
} formats[] = {
    {FORMAT_PERFETTO, "timeline.pftrace", "pftrace,perfetto-trace,pb", sheet_write_perfetto},
    {FORMAT_CHROME, "timeline.json", "json", sheet_write_chrome},
};

static bool names_file(const ExportOptions *options)
{
    const char *path = options->destination;
    if (!path || path_is_folder(path) || !strchr(path_name(path), '.'))
        return false;

    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (Str rest = str_of(formats[i].suffixes); options->formats == formats[i].format && rest.len;)
            if (str_equal(str_split(&rest, ','), str_after_last(str_of(path), '.')))
                return true;
    return false;
}

static bool check_spares_inputs(const Inputs *inputs, const Outputs *outputs, Error *err)
{
    FOR_EACH (file, &outputs->files)
        FOR_EACH (capture, &inputs->found)
            if (path_is_same((*file)->path, capture->path))
                return error_set(err, STATUS_PATH, "%s: is being read; give -o another place", capture->path);
    return true;
}

static const int64_t *align_clocks(const Profile *profile, Arena *arena, Notices *notices)
{
    const int64_t *shifts_ps = clock_shifts(arena, profile);
    for (size_t i = 0; i < profile->captures.count; i++)
        if (shifts_ps[i])
            notice(notices, NOTICE_WARNING, profile_text(profile, profile->captures.at[i].path).at,
                   "its clock is off; moved by %+.3f ms, so that its collectives end with the others'",
                   (double)shifts_ps[i] / 1e9);
    return shifts_ps;
}

static void write_files(const Profile *profile, const ExportOptions *options, const char *folder, Outputs *outputs,
                        Notices *notices)
{
    Sheet sheet;
    progress_stage("writing");
    sheet_build(&sheet, profile, align_clocks(profile, &outputs->arena, notices));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (options->formats & formats[i].format)
            formats[i].write(
                &sheet,
                outputs_add(outputs, folder, names_file(options) ? path_name(options->destination) : formats[i].name));
    sheet_free(&sheet);
}

bool timeline_export(const char *path, const ExportOptions *options, ExportListener *listen, void *context,
                     Notices *notices, Error *err)
{
    Inputs inputs;
    Outputs outputs;
    Profile profile;
    outputs_init(&outputs);
    profile_init(&profile);

    const char *folder = names_file(options)    ? path_parent(&outputs.arena, options->destination)
                         : options->destination ? options->destination
                                                : ".";
    LoadOptions loading = {DETAIL_TIMELINE | DETAIL_METRICS, .allow_unstopped = true};
    bool ok = inputs_open(&inputs, path, true, err) && outputs_check_folder(folder, err);
    inputs.index.folder = NULL; /* Only queries are worth an index of every event. */
    if ((ok = ok && load_together(&inputs, &loading, &profile, notices, err)))
        write_files(&profile, options, folder, &outputs, notices);

    ok = ok && check_spares_inputs(&inputs, &outputs, err) && outputs_publish(&outputs, err);
    if (ok)
        listen(context, path, folder, &outputs);

    outputs_free(&outputs);
    profile_free(&profile);
    inputs_close(&inputs);
    return ok;
}
