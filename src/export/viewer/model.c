#include "export/viewer/model.h"

#include "analysis/clock_shifts.h"
#include "base/pool.h"
#include "base/text.h"
#include "export/report/summarise.h"

/* What every page needs, but for some queries. */
#define USUAL_DETAIL (SUMMARY_DETAIL | DETAIL_TIMELINE)

enum { MOST_CAPTURES_SUMMED_TOGETHER = 8 };

FoundCaptures run_found_captures(XprofRun *run)
{
    FoundCaptures found = run->files.count ? (FoundCaptures){0} : run->captures;
    FOR_EACH (path, &run->files)
        *VEC_ADD(&run->arena, &found) = (FoundCapture){CAPTURE_XPLANE, *path, .relative_path = path_name(*path)};
    return found;
}

/* ---- The model ---- */

typedef struct {
    XprofRun *run;
    Detail detail;
    RunModel *model;
} ModelOrder;

static bool add_capture(void *context, const FoundCapture *capture, Notices *notices, Error *err)
{
    const ModelOrder *order = context;
    RunModel *model = order->model;
    XTrace trace = {0};
    LoadOptions options = {order->detail, .allow_unstopped = true, .trace = &trace};
    bool ok = load_capture(&options, capture, &model->profile, notices, err);
    while (model->traces.count < model->profile.captures.count)
        *VEC_ADD(&model->profile.arena, &model->traces) = trace;
    return ok;
}

static bool build_model(void *object, void *context, Notices *notices, Error *err)
{
    ModelOrder *order = context;
    FoundCaptures found = run_found_captures(order->run);
    order->model = object;
    profile_init(&order->model->profile);
    return for_each_found(found.at->path, &found, add_capture, order, notices, err);
}

static void clear_model(void *object)
{
    profile_free(&((RunModel *)object)->profile);
}

static size_t model_bytes(const void *object)
{
    return arena_size(&((const RunModel *)object)->profile.arena);
}

static const KeptKind model_kind = {"model", sizeof(RunModel), build_model, clear_model, model_bytes};

const RunModel *run_model(XprofRun *run, Detail detail, Error *err)
{
    detail = detail & ~USUAL_DETAIL ? DETAIL_ALL : USUAL_DETAIL;
    return run_keep(run, &model_kind, NULL, detail == DETAIL_ALL ? "all" : "", &(ModelOrder){run, .detail = detail},
                    err);
}

/* ---- The summary ---- */

typedef struct {
    Summary summary;
    Inputs inputs;
} KeptSummary;

/* A large job is reduced capture by capture, so that its overview needs little memory. An XPlane file is summed up in
 * half the time without the tracks that its timeline derives. */
static bool is_summed_from_model(XprofRun *run)
{
    return run_find(run, &model_kind, NULL, "") ||
           (!run->files.count && run->captures.count <= MOST_CAPTURES_SUMMED_TOGETHER);
}

static bool build_summary(void *object, void *context, Notices *notices, Error *err)
{
    KeptSummary *kept = object;
    XprofRun *run = context;
    FoundCaptures found = run_found_captures(run);
    summary_init(&kept->summary);
    if (!is_summed_from_model(run)) {
        kept->inputs = (Inputs){.path = found.at->path, .found = found};
        index_open_captures(&kept->inputs.index, &found, false);
        return summarise(&kept->inputs, true, &kept->summary, notices, err);
    }

    const RunModel *model = run_model(run, SUMMARY_DETAIL, err);
    notices_copy(notices, run->notices);
    if (model) {
        summary_add(&kept->summary, &model->profile);
        summary_finish(&kept->summary);
    }
    return model;
}

static void clear_summary(void *object)
{
    KeptSummary *kept = object;
    summary_free(&kept->summary);
    inputs_close(&kept->inputs);
}

static size_t summary_bytes(const void *object)
{
    return arena_size(&((const KeptSummary *)object)->summary.arena);
}

const Summary *run_summary(XprofRun *run, Error *err)
{
    static const KeptKind kind = {"summary", sizeof(KeptSummary), build_summary, clear_summary, summary_bytes};
    return run_keep(run, &kind, NULL, "", run, err);
}

/* ---- The timeline ---- */

/* It may outlive the model that it was made from. Its rows hold for any other load of the same files. */
typedef struct {
    TimelineIndex layers[LAYERS];
    Guides guides;
    const int64_t *shifts_ps;
} KeptTimeline;

typedef struct {
    KeptTimeline *kept;
    const Profile *profile;
} Layering;

static void build_layer(void *context, size_t layer)
{
    const Layering *layering = context;
    KeptTimeline *kept = layering->kept;
    if (layer == LAYER_GUIDES)
        guides_build(&kept->guides, layering->profile);
    timeline_index_build(&kept->layers[layer], layer == LAYER_GUIDES ? &kept->guides.tracks : layering->profile);
}

static bool build_timeline(void *object, void *profile, Notices *notices, Error *err)
{
    (void)notices, (void)err;
    KeptTimeline *kept = object;
    parallel_for(LAYERS, build_layer, &(Layering){kept, profile});
    kept->shifts_ps = clock_shifts(&kept->guides.tracks.arena, profile);
    return true;
}

static void clear_timeline(void *object)
{
    KeptTimeline *kept = object;
    timeline_index_free(&kept->layers[LAYER_PROFILE]);
    timeline_index_free(&kept->layers[LAYER_GUIDES]);
    guides_free(&kept->guides);
}

static size_t timeline_bytes(const void *object)
{
    const KeptTimeline *kept = object;
    return arena_size(&kept->layers[LAYER_PROFILE].arena) + arena_size(&kept->layers[LAYER_GUIDES].arena) +
           arena_size(&kept->guides.tracks.arena);
}

bool run_timeline(XprofRun *run, RunTimeline *timeline, Error *err)
{
    static const KeptKind kind = {"lanes", sizeof(KeptTimeline), build_timeline, clear_timeline, timeline_bytes};
    const RunModel *model = run_model(run, DETAIL_TIMELINE, err);
    const KeptTimeline *kept = model ? run_keep(run, &kind, NULL, "", (void *)&model->profile, err) : NULL;
    if (!kept)
        return false;

    *timeline = (RunTimeline){
        model, {kept->layers[LAYER_PROFILE], kept->layers[LAYER_GUIDES]}, kept->guides.is_critical, kept->shifts_ps};
    timeline->layers[LAYER_PROFILE].profile = &model->profile;
    return true;
}

bool timeline_track(const RunTimeline *timeline, uint64_t id, LayerRow *track)
{
    for (const TimelineIndex *layer = timeline->layers; layer < timeline->layers + LAYERS; layer++) {
        *track = (LayerRow){layer, (uint32_t)id};
        if (id < layer->profile->tracks.count)
            return true;
        id -= layer->profile->tracks.count;
    }
    return false;
}

/* ---- Parameters ---- */

int64_t call_integer(const ToolCall *call, const char *name, int64_t fallback)
{
    const int64_t reach = PROFILE_REACH_NS * 1000 / 2;
    str_to_i64(call_text(call, name), &fallback);
    return MAX(-reach, MIN(fallback, reach));
}

Interval call_window(const ToolCall *call)
{
    int64_t start_ps = call_integer(call, "start", INT64_MIN), end_ps = call_integer(call, "end", INT64_MAX);
    return (Interval){start_ps, MAX(start_ps, end_ps)};
}
