#include "export/msprof/timeline.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "codec/json_read.h"
#include "export/msprof/samplers.h"

static const struct {
    const char *key; /* In a --reports file. */
    Tracks tracks;
    void (*add)(Timeline *timeline);
} groups[] = {
    {"msproftx", TRACKS_USER_RANGES, timeline_add_user_ranges},
    {"cann", TRACKS_CALLS, timeline_add_calls},
    {"ascend", TRACKS_TASKS, timeline_add_tasks},
    {"device_tx", TRACKS_DEVICE_MARKS, timeline_add_device_marks},
    {"step_trace", TRACKS_STEPS, timeline_add_steps},
    {"freq", TRACKS_FREQUENCY, timeline_add_frequency},
    {"communication", TRACKS_COLLECTIVES, timeline_add_collectives},
    {"npu_mem", TRACKS_MEMORY, timeline_add_memory},
    {"overlap_analyse", TRACKS_OVERLAP, timeline_add_overlap},
};

/* msprof's other keys, for tracks that we do not write. */
static const char other_keys[] = "stars_chip_trans ccu os_runtime_api sio biu_perf ub block_detail dpu fusion_task";

void msprof_timeline(const MsprofView *view, unsigned tracks, const WorkAnnotator *annotator, Trace *trace)
{
    Timeline *timeline = ARENA_NEW(trace->arena, Timeline);
    *timeline = (Timeline){view, view->capture, trace, .annotator = annotator ? *annotator : (WorkAnnotator){0}};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (tracks & groups[i].tracks)
            groups[i].add(timeline);
    for (SamplerKind kind = 0; kind < SAMPLER_COUNT; kind++)
        if (tracks & (unsigned)TRACKS_FIRST_SAMPLER << kind)
            timeline_add_sampler(timeline, kind);
}

static bool choose_tracks(const Json *entry, unsigned *tracks)
{
    unsigned named = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        named |= str_is(entry->key, groups[i].key) ? groups[i].tracks : 0;
    for (SamplerKind kind = 0; kind < SAMPLER_COUNT; kind++)
        named |= str_is(entry->key, sampler_outputs[kind].key) ? (unsigned)TRACKS_FIRST_SAMPLER << kind : 0;

    bool known = named || str_is_among(entry->key, other_keys, ' ');
    *tracks |= entry->kind == JSON_TRUE ? named : 0;
    return known && (entry->kind == JSON_TRUE || entry->kind == JSON_FALSE);
}

/* As in msprof, a choice that is not understood selects everything, so that nothing is lost by a typing mistake. */
bool msprof_read_track_choice(const char *path, unsigned *tracks, Notices *notices, Error *err)
{
    Arena arena = {0};
    const Json *root;
    bool ok = json_parse_file(&arena, path, &root, err);
    const Json *entry = json_first(json_get(root, "json_process"));

    *tracks = entry ? 0 : TRACKS_ALL;
    if (ok && !entry)
        notice(notices, NOTICE_WARNING, path, "has no \"json_process\" entries, so every track is exported");

    for (; ok && entry; entry = entry->next) {
        if (!choose_tracks(entry, tracks)) {
            notice(notices, NOTICE_WARNING, path,
                   "\"%.*s\" is not a track set to true or false, so every track is exported", STR_ARGS(entry->key));
            *tracks = TRACKS_ALL;
        }
    }

    arena_free(&arena);
    return ok;
}

static bool is_new(Timeline *timeline, uint64_t key)
{
    return (*map_at(&timeline->named, timeline->trace->arena, key))++ == 0;
}

static Str process_name(const Msprof *capture, Layer layer)
{
    static const Code names[] = {
        {LAYER_CANN, "CANN"},
        {LAYER_HARDWARE, "Ascend Hardware"},
        {LAYER_FREQUENCY, "AI Core Freq"},
        {LAYER_COMMUNICATION, "Communication"},
        {LAYER_MEMORY, "NPU MEM"},
        {LAYER_OVERLAP, "Overlap Analysis"},
        {0, NULL},
    };
    for (SamplerKind kind = 0; kind < SAMPLER_COUNT; kind++)
        if (sampler_outputs[kind].layer == layer)
            return str_of(samplers[kind].name);
    return layer == LAYER_USER ? msprof_text(capture, capture->process_name) : str_of(code_name(names, layer, ""));
}

void timeline_name_process(Timeline *timeline, TraceLane lane)
{
    if (!is_new(timeline, key_of_pair(NONE, (uint32_t)lane.pid)))
        return;

    Layer layer = lane.pid >> 5 & 31;
    const char *label =
        layer < LAYER_HARDWARE ? "CPU" : arena_printf(timeline->trace->arena, "NPU %d", (int)(lane.pid & 31));
    trace_name_process(&timeline->trace->metadata, lane.pid, process_name(timeline->capture, layer), str_of(label),
                       layer);
}

void timeline_name_thread(Timeline *timeline, TraceLane lane, const char *format, ...)
{
    if (!is_new(timeline, key_of_pair((uint32_t)lane.pid, (uint32_t)lane.tid)))
        return;

    va_list args;
    va_start(args, format);
    const char *name = arena_vprintf(timeline->trace->arena, format, args);
    va_end(args);

    timeline_name_process(timeline, lane);
    trace_name_thread(&timeline->trace->metadata, lane, str_of(name), lane.tid);
    timeline->trace->lane_count++;
}

void timeline_launch_flow(Buffer *out, TraceLane lane, FlowPhase phase, uint32_t connection, int64_t time_ns)
{
    trace_numbered_flow(out, lane, "HostToDevice", "HostToDevice", (uint64_t)connection << 32, phase, time_ns);
}
