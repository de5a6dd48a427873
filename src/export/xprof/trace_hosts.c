/* The timelines of a run's hosts: built once, kept on the run's shelf, and numbered in XProf's way. */
#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/trace.h"
#include "load/load.h"

static void clear_trace(void *object)
{
    HostTrace *trace = object;
    timeline_index_free(&trace->index);
    profile_free(&trace->profile);
}

static size_t bytes_of_trace(const void *object)
{
    const HostTrace *trace = object;
    return arena_size(&trace->profile.arena) + arena_size(&trace->index.arena);
}

static bool build_of_file(void *object, void *path, Notices *notices, Error *err)
{
    HostTrace *trace = object;
    XSpace space;
    profile_init(&trace->profile);

    bool ok = xspace_open(&space, path, notices, err) &&
              xspace_fill_trace(&space, &trace->profile, &trace->shown, notices, err);
    xspace_close(&space);
    if (ok)
        timeline_index_build(&trace->index, &trace->profile);
    return ok;
}

/* ---- Other formats ---- */

static StrId name_process(Profile *profile, const Track *track)
{
    Buffer name = {0};
    const Capture *capture = &profile->captures.at[track->capture];
    if (capture->rank != NO_VALUE)
        buffer_printf(&name, "rank %lld ", (long long)capture->rank);
    if (capture->host)
        buffer_printf(&name, "%s ", profile_text(profile, capture->host).at);

    const Device *device = track->device == NO_ROW ? NULL : &profile->devices.at[track->device];
    if (device)
        buffer_printf(&name, "/device:%s:%lld", profile_text(profile, device->name).at, (long long)device->number);
    else
        buffer_text(&name, HOST_PLANE);

    StrId id = intern(&profile->strings, buffer_view(&name));
    buffer_free(&name);
    return id;
}

/* Each capture counts as a host, and its tracks keep their order. */
static void number_tracks(Profile *profile, XTrace *shown)
{
    Map processes = {0};
    uint32_t *device_counts = ARENA_ARRAY(&profile->arena, uint32_t, profile->captures.count);
    for (uint32_t i = 0; i < profile->tracks.count; i++) {
        const Track *track = &profile->tracks.at[i];
        uint32_t process = map_number(&processes, &profile->arena, key_of_pair(track->capture, track->device));
        if (process == shown->processes.count) {
            uint32_t pid =
                track->device == NO_ROW ? FIRST_HOST_PID : FIRST_DEVICE_PID + device_counts[track->capture]++;
            XProcess added = {track->capture * PIDS_PER_HOST + pid, name_process(profile, track), false};
            *VEC_ADD(&profile->arena, &shown->processes) = added;
        }
        *VEC_ADD(&profile->arena, &shown->tracks) = (XTrack){shown->processes.at[process].pid, .tid = i + 1};
    }
}

/* A slice can be in one flow only, so being started counts before starting another. */
static void list_flow_ends(Profile *profile, XTrace *shown)
{
    FOR_EACH (flow, &profile->flows)
        *VEC_ADD(&profile->arena, &shown->flow_ends) =
            (XFlowEnd){flow->from_slice, flow->from_slice, .direction = FLOW_OUT};
    FOR_EACH (flow, &profile->flows)
        *VEC_ADD(&profile->arena, &shown->flow_ends) =
            (XFlowEnd){flow->from_slice, flow->to_slice, .direction = FLOW_IN};
    VEC_SORT_BY(&shown->flow_ends, slice);
}

static bool add_capture(void *profile, const FoundCapture *capture, Notices *notices, Error *err)
{
    return load_capture(&(LoadOptions){.detail = DETAIL_TIMELINE, .allow_unstopped = true}, capture, profile, notices,
                        err);
}

static bool build_of_captures(void *object, void *context, Notices *notices, Error *err)
{
    HostTrace *trace = object;
    const FoundCaptures *captures = context;
    profile_init(&trace->profile);
    if (!for_each_found(captures->at->path, captures, add_capture, &trace->profile, notices, err))
        return false;

    number_tracks(&trace->profile, &trace->shown);
    list_flow_ends(&trace->profile, &trace->shown);
    timeline_index_build(&trace->index, &trace->profile);
    trace->shown.zero_ps = -MIN(trace->index.span.start, 0);
    return true;
}

static void add_op_arguments(const Profile *profile, const Op *op, Arena *arena, XArguments *arguments)
{
    const struct {
        const char *key;
        StrId text;
    } texts[] = {{"type", op->type},
                 {"unit", op->unit},
                 {"scope", op->scope},
                 {"source", op->source},
                 {"comm_group", op->group},
                 {"input_shapes", op->input_shapes},
                 {"input_types", op->input_types},
                 {"output_shapes", op->output_shapes},
                 {"output_types", op->output_types}};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i].text)
            *VEC_ADD(arena, arguments) =
                (XArgument){str_of(texts[i].key), VALUE_TEXT, 0, profile_text(profile, texts[i].text)};
    if (op->bytes != NO_VALUE)
        *VEC_ADD(arena, arguments) = (XArgument){str_of("bytes"), VALUE_INT, (uint64_t)op->bytes, str_of("")};
}

/* ---- A run ---- */

bool trace_hosts_open(ToolCall *call, TraceHosts *hosts, Error *err)
{
    static const KeptKind of_file = {"timeline", sizeof(HostTrace), build_of_file, clear_trace, bytes_of_trace};
    static const KeptKind of_captures = {"timeline", sizeof(HostTrace), build_of_captures, clear_trace, bytes_of_trace};
    XprofRun *run = call->run;

    for (size_t i = 0; i < MAX(run->files.count, 1); i++) {
        const char *path = run->files.count ? run->files.at[i] : NULL;
        const HostTrace *trace = path ? run_keep(run, &of_file, path, "", (void *)path, err)
                                      : run_keep(run, &of_captures, NULL, "", &run->captures, err);
        if (trace)
            *VEC_ADD(call->arena, hosts) = (TraceHost){trace, path, .pid_base = (uint32_t)(i + 1) * PIDS_PER_HOST};
        else if (run->files.count > 1)
            notice_error(run->notices, path, "left out: ", err);
    }
    return hosts->count;
}

bool trace_host_reopen(TraceHost *host, Arena *arena, Error *err)
{
    Notices said_before;
    notices_init(&said_before);
    bool ok = xspace_open(host->space = ARENA_NEW(arena, XSpace), host->path, &said_before, err);
    notices_free(&said_before);
    if (ok)
        xspace_open_planes(host->space);
    return ok;
}

bool trace_hosts_want_arguments(ToolCall *call, TraceHosts *hosts, Error *err)
{
    FOR_EACH (host, hosts) {
        const Profile *profile = &host->trace->profile;
        if (host->path && !trace_host_reopen(host, call->arena, err))
            return false;

        host->op_of_slice = host->path ? NULL : ARENA_ARRAY(call->arena, uint32_t, profile->slices.count);
        for (uint32_t i = 0; host->op_of_slice && i < profile->ops.count; i++)
            if (profile->ops.at[i].slice != NO_ROW)
                host->op_of_slice[profile->ops.at[i].slice] = i + 1;
    }
    return true;
}

void trace_hosts_close(TraceHosts *hosts)
{
    FOR_EACH (host, hosts)
        if (host->space)
            xspace_close(host->space);
}

void trace_arguments(const TraceHost *host, uint32_t slice, Arena *arena, XArguments *arguments)
{
    const Profile *profile = &host->trace->profile;
    arguments->count = 0;
    if (host->space) {
        xtrace_arguments(&host->trace->shown, profile, slice, host->space, arena, arguments);
        return;
    }

    *VEC_ADD(arena, arguments) =
        (XArgument){str_of("category"), VALUE_TEXT, 0, profile_text(profile, profile->slices.at[slice].category)};
    if (host->op_of_slice[slice])
        add_op_arguments(profile, &profile->ops.at[host->op_of_slice[slice] - 1], arena, arguments);
}

const XFlowEnd *trace_flow_end(const HostTrace *trace, uint32_t slice)
{
    const XFlowEnd *ends = trace->shown.flow_ends.at;
    if (trace->shown.origins.count && !trace->shown.origins.at[slice].has_flow)
        return NULL;

    size_t after;
    PARTITION_POINT(after, trace->shown.flow_ends.count, i, ends[i].slice <= slice);
    return after && ends[after - 1].slice == slice ? &ends[after - 1] : NULL;
}
