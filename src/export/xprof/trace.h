/* trace.h: XProf's timeline of a run in any format. A request picks rows of each host's tracks, and one of three
 * writers prints them. */
#pragma once
#include "analysis/timeline.h"
#include "export/xprof/tools.h"
#include "import/xplane/trace.h"

enum { PIDS_PER_HOST = 1000 };

/* One XPlane file, or all captures of a run in another format. It never changes once it is built. */
typedef struct {
    Profile profile;
    XTrace shown;
    TimelineIndex index;
} HostTrace;

/* ---- trace_hosts.c ---- */

typedef struct {
    const HostTrace *trace;
    const char *path; /* NULL in other formats. */
    uint32_t pid_base;
    XSpace *space;         /* These two are there once arguments are wanted. */
    uint32_t *op_of_slice; /* Plus one. */
} TraceHost;

typedef VEC(TraceHost) TraceHosts;

/* Of several, one that is damaged is left out with a notice. They last until the run is closed. */
bool trace_hosts_open(ToolCall *call, TraceHosts *hosts, Error *err);

/* Opens the host's `space`, which needs closing either way. */
bool trace_host_reopen(TraceHost *host, Arena *arena, Error *err);

/* Call it before `trace_arguments`. The hosts then need `trace_hosts_close`. */
bool trace_hosts_want_arguments(ToolCall *call, TraceHosts *hosts, Error *err);
void trace_hosts_close(TraceHosts *hosts);

/* Any thread may call it. */
void trace_arguments(const TraceHost *host, uint32_t slice, Arena *arena, XArguments *arguments);

/* NULL for a slice that is in no flow. */
const XFlowEnd *trace_flow_end(const HostTrace *trace, uint32_t slice);

/* ---- What a request shows ---- */

typedef struct {
    const TraceHost *host;
    uint32_t track, pid, tid;
    Arena arena;
    ShownRows rows;
} TracePick;

typedef struct {
    TraceHosts hosts;
    VEC(TracePick) picks; /* One for each track, by process and thread. */
    bool with_arguments, with_all_frames, full_dma;
} TraceView;

static inline Str pick_name(const TracePick *pick)
{
    const Profile *profile = &pick->host->trace->profile;
    return profile_text(profile, profile->tracks.at[pick->track].name);
}

static inline bool pick_is_counter(const TracePick *pick)
{
    return pick->host->trace->profile.tracks.at[pick->track].kind == KIND_COUNTER;
}

/* A smaller timeline is never thinned. */
static inline bool trace_is_large(const HostTrace *trace)
{
    return trace->profile.slices.count + trace->profile.counters.count >= 500000;
}

/* As the file counts. */
static inline uint64_t trace_time(const HostTrace *trace, int64_t time_ps)
{
    return (uint64_t)time_add(time_ps, trace->shown.zero_ps);
}

static inline uint64_t trace_flow_id(const TraceHost *host, const XFlowEnd *end)
{
    return end->is_stored ? end->id : end->id + (uint64_t)(host->pid_base / PIDS_PER_HOST) * UINT64_C(0x1000000000);
}

/* ---- trace_view.c ---- */

/* Empty for the two that have none. */
const char *trace_context_name(unsigned context);

/* Tells a slice from others of its host that agree in name, start and length. `place` is among the pick's rows. */
uint64_t trace_unique_id(const TracePick *pick, size_t place);

/* Of all hosts, as their files count. */
void trace_full_span(const TraceView *view, uint64_t *start_ps, uint64_t *end_ps);

bool trace_has_tpu(const TraceView *view);

typedef struct {
    uint32_t pid;
    Str name;
    VEC(const TracePick *) threads; /* One for each number. */
} TraceProcess;

typedef VEC(TraceProcess) TraceProcesses;

/* `with_host` puts the host's name before each plane's. */
TraceProcesses trace_processes(const TraceView *view, bool with_host, Arena *arena);

/* ---- The writers: trace_json.c, trace_proto.c, trace_whole.c ---- */

bool trace_write_json(ToolCall *call, const TraceView *view);
bool trace_write_proto(ToolCall *call, const TraceView *view);
bool trace_write_whole(ToolCall *call, const TraceView *view);

/* A run of one pick's rows, small enough to be one task. */
typedef struct {
    const TracePick *pick;
    size_t first, end;
} TraceChunk;

typedef VEC(TraceChunk) TraceChunks;

TraceChunks trace_chunks(const TraceView *view, Arena *arena);
