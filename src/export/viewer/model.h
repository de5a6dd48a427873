/* model.h: what the viewer keeps of a run. One load serves the timeline, the tables and mostly the report. */
#pragma once
#include "analysis/guides.h"
#include "analysis/timeline.h"
#include "export/viewer/viewer.h"
#include "import/xplane/trace.h"

/* All captures of a run, on one clock. */
typedef struct {
    Profile profile;
    VEC(XTrace) traces; /* One for each capture. Only those of XPlane files are filled. */
} RunModel;

/* An XPlane file counts as a capture. */
FoundCaptures run_found_captures(XprofRun *run);

const RunModel *run_model(XprofRun *run, Detail detail, Error *err);

enum { LAYER_PROFILE, LAYER_GUIDES, LAYERS };

/* The tracks and slices of the guides are numbered after those of the profile. */
typedef struct {
    const RunModel *model;
    TimelineIndex layers[LAYERS];
    const bool *is_critical;
    const int64_t *shifts_ps; /* For each capture: what puts its times on the common clock. */
} RunTimeline;

bool run_timeline(XprofRun *run, RunTimeline *timeline, Error *err);

/* A track or a slice. */
typedef struct {
    const TimelineIndex *layer;
    uint32_t row;
} LayerRow;

/* False for a number that there is not. */
bool timeline_track(const RunTimeline *timeline, uint64_t id, LayerRow *track);

static inline uint64_t track_id(const RunTimeline *timeline, LayerRow track)
{
    return track.row + (track.layer == timeline->layers ? 0 : timeline->model->profile.tracks.count);
}

static inline int64_t track_shift(const RunTimeline *timeline, LayerRow track)
{
    return timeline->shifts_ps[track.layer->profile->tracks.at[track.row].capture];
}

static inline uint64_t slice_id(const RunTimeline *timeline, LayerRow slice)
{
    return slice.row + (slice.layer == timeline->layers ? 0 : timeline->model->profile.slices.count);
}

/* ---- Parameters ---- */

/* Within half the reach of a profile's times, so that a window can be moved and its ends subtracted. */
int64_t call_integer(const ToolCall *call, const char *name, int64_t fallback);

/* From `start` and `end`. */
Interval call_window(const ToolCall *call);

/* ---- slice.c ---- */

/* As [id, track, lane, start, end]. */
void json_slice_place(Buffer *out, const RunTimeline *timeline, LayerRow at);
