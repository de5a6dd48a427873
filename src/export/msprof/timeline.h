/* timeline.h: msprof's timeline, as groups of tracks that can be chosen one by one. */
#pragma once
#include "codec/trace_event.h"
#include "codec/trace_file.h"
#include "export/msprof/tables.h"

typedef enum {
    TRACKS_USER_RANGES = 1 << 0,
    TRACKS_CALLS = 1 << 1,
    TRACKS_TASKS = 1 << 2,
    TRACKS_DEVICE_MARKS = 1 << 3,
    TRACKS_STEPS = 1 << 4,
    TRACKS_FREQUENCY = 1 << 5,
    TRACKS_COLLECTIVES = 1 << 6,
    TRACKS_OVERLAP = 1 << 7,
    TRACKS_MEMORY = 1 << 8,
    TRACKS_FIRST_SAMPLER = 1 << 9, /* And a bit for each of the others. */
    TRACKS_ALL = (TRACKS_FIRST_SAMPLER << SAMPLER_COUNT) - 1,
} Tracks;

/* What a framework adds to each piece of work: events after its slice, and optionally arguments within it. */
typedef struct {
    void (*write)(const void *source, size_t work, TraceLane lane, int64_t start_ns, Buffer *out);
    const void *source;
    void (*write_args)(const void *source, size_t work, Buffer *out);
    void (*write_range_args)(const void *source, size_t user_range, Buffer *out);
} WorkAnnotator;

/* Adds the chosen groups to `trace`. The view must outlive it. The annotator may be NULL. */
void msprof_timeline(const MsprofView *view, unsigned tracks, const WorkAnnotator *annotator, Trace *trace);

/* Reads the choice from a file such as {"json_process": {"ascend": true, "cann": true}}. */
bool msprof_read_track_choice(const char *path, unsigned *tracks, Notices *notices, Error *err);

/* ---- What the files that write the tracks share ---- */

/* A viewer shows processes in this order, and the number is also part of the process id. */
typedef enum {
    LAYER_USER = 6,
    LAYER_CANN = 7,
    LAYER_HOST_CPU = 9,
    LAYER_HOST_MEMORY = 10,
    LAYER_HOST_NETWORK = 11,
    LAYER_HOST_DISK = 12,
    LAYER_HARDWARE = 14,
    LAYER_FREQUENCY = 15,
    LAYER_COMMUNICATION = 16,
    LAYER_MEMORY = 17,
    LAYER_DDR = 18,
    LAYER_ACCELERATORS = 19,
    LAYER_HCCS = 20,
    LAYER_NIC = 21,
    LAYER_ROCE = 22,
    LAYER_PCIE = 23,
    LAYER_HBM = 24,
    LAYER_SOC = 25,
    LAYER_LLC = 27,
    LAYER_QOS = 29,
    LAYER_OVERLAP = 31,
} Layer;

typedef struct {
    const MsprofView *view;
    const Msprof *capture;
    Trace *trace;
    WorkAnnotator annotator;
    Map named; /* Processes and threads that have their metadata. */
} Timeline;

/* Ends the slice of a piece of work, whose arguments are open. */
static inline void timeline_end_work(const Timeline *timeline, size_t work, TraceLane lane, int64_t start_ns,
                                     Buffer *out)
{
    const WorkAnnotator *annotator = &timeline->annotator;
    if (annotator->write_args)
        annotator->write_args(annotator->source, work, out);
    trace_end_args(out);
    if (annotator->write)
        annotator->write(annotator->source, work, lane, start_ns, out);
}

static inline TraceLane host_lane(const Msprof *capture, Layer layer, uint32_t thread)
{
    return (TraceLane){capture->pid << 10 | (uint32_t)layer << 5 | 31, (int32_t)thread};
}

static inline TraceLane device_lane(const Msprof *capture, Layer layer, int device, uint32_t thread)
{
    return (TraceLane){msprof_device(capture, device)->pid << 10 | (uint32_t)layer << 5 | (uint32_t)device,
                       (int32_t)thread};
}

/* Each writes the metadata of a process or a thread the first time that it sees it. */
void timeline_name_process(Timeline *timeline, TraceLane lane);
void timeline_name_thread(Timeline *timeline, TraceLane lane, const char *format, ...) PRINTF_LIKE(3);

/* One end of the arrow from a host call to the work that it launched. */
void timeline_launch_flow(Buffer *out, TraceLane lane, FlowPhase phase, uint32_t connection, int64_t time_ns);

void timeline_add_calls(Timeline *timeline);
void timeline_add_user_ranges(Timeline *timeline);
void timeline_add_device_marks(Timeline *timeline);
void timeline_add_tasks(Timeline *timeline);
void timeline_add_frequency(Timeline *timeline);
void timeline_add_memory(Timeline *timeline);
void timeline_add_overlap(Timeline *timeline);
void timeline_add_collectives(Timeline *timeline);
void timeline_add_steps(Timeline *timeline);
void timeline_add_sampler(Timeline *timeline, SamplerKind kind);
