/* `trace_viewer@` and `trace_viewer`: which rows a request asks for. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/trace.h"

/* `trace_viewer` gives no more than the earliest events. */
enum { MOST_WHOLE_EVENTS = 1000000 };

typedef struct {
    TraceView view;
    double start_ms, end_ms, duration_ms;
    uint64_t resolution, unique_id;
    const char *event_name, *prefix;
    const bool **matches; /* For each host and string. */
} TraceRequest;

/* ---- Options. As in XProf, what cannot be read counts as not found. ---- */

static bool read_real(const ToolCall *call, const char *name, double *value, Error *err)
{
    char *end;
    const char *text = query_value(&call->query, name, "0");
    *value = strtod(text, &end);
    return (end > text && !str_trim(str_of(end)).len) || error_set(err, STATUS_PATH, "%s must be a number", name);
}

static bool read_count(const ToolCall *call, const char *name, uint64_t *value, Error *err)
{
    double real;
    const char *text = query_value(&call->query, name, NULL);
    if (!text || str_to_u64(str_trim(str_of(text)), value))
        return true;
    if (!read_real(call, name, &real, err))
        return false;

    *value = double_to_u64(real);
    return true;
}

static bool read_switch(const ToolCall *call, const char *name)
{
    return strcasecmp(query_value(&call->query, name, ""), "true") == 0;
}

static bool read_request(const ToolCall *call, TraceRequest *request, Error *err)
{
    *request = (TraceRequest){.view.full_dma = read_switch(call, "full_dma"), .resolution = 8000};
    request->event_name = query_value(&call->query, "event_name", "");
    request->prefix = query_value(&call->query, "search_prefix", "");
    request->view.with_all_frames = !*request->event_name && *request->prefix && read_switch(call, "search_metadata");
    request->view.with_arguments = *request->event_name || request->view.with_all_frames;

    return read_real(call, "start_time_ms", &request->start_ms, err) &&
           read_real(call, "end_time_ms", &request->end_ms, err) &&
           read_real(call, "duration_ms", &request->duration_ms, err) &&
           read_count(call, "resolution", &request->resolution, err) &&
           read_count(call, "unique_id", &request->unique_id, err);
}

/* ---- Picking ---- */

static uint64_t picoseconds(double milliseconds)
{
    return milliseconds > 0 ? double_to_u64(fmin(milliseconds * 1e9, 0x1.fffffffffffffp63)) : 0;
}

static int64_t profile_time_of(const HostTrace *trace, uint64_t time_ps)
{
    uint64_t zero_ps = (uint64_t)trace->shown.zero_ps;
    return time_ps >= zero_ps ? (int64_t)MIN(time_ps - zero_ps, (uint64_t)INT64_MAX)
                              : -(int64_t)MIN(zero_ps - time_ps, (uint64_t)INT64_MAX);
}

/* A start after the end means that instant. Only after that does an end of 0 mean the end of the trace. */
static ShownRows pick_window(const TraceRequest *request, TracePick *pick)
{
    const HostTrace *trace = pick->host->trace;
    uint64_t start_ps = picoseconds(request->start_ms), end_ps = MAX(start_ps, picoseconds(request->end_ms));
    Interval window = {start_ps ? MAX(profile_time_of(trace, start_ps), trace->index.span.start)
                                : trace->index.span.start,
                       end_ps ? MIN(profile_time_of(trace, end_ps), trace->index.span.end) : trace->index.span.end};
    if (window.start > window.end)
        return (ShownRows){0};

    bool is_thinned = request->resolution && trace_is_large(trace);
    uint64_t step_ps = is_thinned ? time_between(window.start, window.end) / request->resolution : 0;
    return timeline_window(&trace->index, pick->track, window, (Thinning){(int64_t)step_ps, .drops_hidden = true},
                           &pick->arena);
}

/* An instant is shown as lasting one picosecond, and so it is asked for. */
static ShownRows pick_event(const TraceRequest *request, TracePick *pick)
{
    const HostTrace *trace = pick->host->trace;
    int64_t start_ps = profile_time_of(trace, double_to_u64(round(request->start_ms * 1e9)));
    uint64_t duration_ps = MAX(double_to_u64(round(request->duration_ms * 1e9)), 1);
    if (pick_is_counter(pick))
        return (ShownRows){0};

    const Slice *slices = trace->profile.slices.at;
    ShownRows rows =
        timeline_window(&trace->index, pick->track, (Interval){start_ps, start_ps}, (Thinning){0}, &pick->arena);
    VEC_KEEP_IF(&rows, shown,
                shown->start_ps == start_ps &&
                    MAX(time_between(start_ps, slices[shown->row].end_ps), 1) == duration_ps &&
                    str_is(profile_text(&trace->profile, slices[shown->row].name), request->event_name));
    return rows;
}

static bool has_dma(const TracePick *pick)
{
    FOR_EACH (process, &pick->host->trace->shown.processes)
        if (pick->host->pid_base + process->pid == pick->pid)
            return process->has_dma;
    return false;
}

static bool is_transfer(const HostTrace *trace, uint32_t slice)
{
    const XFlowEnd *end = trace_flow_end(trace, slice);
    return end && end->direction == FLOW_THROUGH;
}

static void pick_rows(void *context, size_t index)
{
    const TraceRequest *request = context;
    TracePick *pick = &request->view.picks.at[index];
    const HostTrace *trace = pick->host->trace;
    if (*request->event_name) {
        pick->rows = pick_event(request, pick);
        return;
    }

    pick->rows = *request->prefix ? timeline_search(&trace->index, pick->track,
                                                    request->matches[pick->host - request->view.hosts.at], &pick->arena)
                                  : pick_window(request, pick);
    if (!request->view.full_dma && !pick_is_counter(pick) && has_dma(pick))
        VEC_KEEP_IF(&pick->rows, shown, !is_transfer(trace, shown->row));
}

static void match_names(TraceRequest *request, Arena *arena)
{
    request->matches = ARENA_ARRAY(arena, const bool *, request->view.hosts.count);
    FOR_EACH (host, &request->view.hosts) {
        const Interner *strings = &host->trace->profile.strings;
        bool *matches = ARENA_ARRAY(arena, bool, strings->texts.count);
        for (StrId id = 0; id < strings->texts.count; id++)
            matches[id] = str_starts_with(interned(strings, id), request->prefix);
        request->matches[host - request->view.hosts.at] = matches;
    }
}

/* With an id that fits none of them, the first will do. */
static bool keep_one_event(TraceRequest *request, Error *err)
{
    TracePick *owner = NULL;
    Shown chosen = {0};
    bool fits = false;
    FOR_EACH (pick, &request->view.picks) {
        for (size_t i = 0; i < pick->rows.count && !fits; i++) {
            fits = trace_unique_id(pick, i) == request->unique_id;
            if (fits || !owner) {
                owner = pick;
                chosen = pick->rows.at[i];
            }
        }
        pick->rows.count = 0;
    }

    if (owner)
        *VEC_ADD(&owner->arena, &owner->rows) = chosen;
    return owner || error_set(err, STATUS_PATH, "no event has that name, start and length");
}

static bool fill_view(ToolCall *call, TraceRequest *request, Error *err)
{
    TraceView *view = &request->view;
    FOR_EACH (host, &view->hosts)
        for (uint32_t i = 0; i < host->trace->shown.tracks.count; i++) {
            const XTrack *track = &host->trace->shown.tracks.at[i];
            *VEC_ADD(call->arena, &view->picks) = (TracePick){host, i, host->pid_base + track->pid, .tid = track->tid};
        }
    VEC_SORT_BY(&view->picks, tid);
    VEC_SORT_BY(&view->picks, pid);

    if (*request->prefix)
        match_names(request, call->arena);
    parallel_for(view->picks.count, pick_rows, request);
    return (!*request->event_name || keep_one_event(request, err)) &&
           (!view->with_arguments || trace_hosts_want_arguments(call, &view->hosts, err));
}

static bool close_view(TraceView *view, bool ok)
{
    FOR_EACH (pick, &view->picks)
        arena_free(&pick->arena);
    trace_hosts_close(&view->hosts);
    return ok;
}

static bool wants_proto(const ToolCall *call)
{
    return !query_value(&call->query, "event_name", NULL) && strcmp(query_value(&call->query, "format", ""), "pb") == 0;
}

bool trace_window_tool(ToolCall *call, Error *err)
{
    TraceRequest request;
    bool ok = read_request(call, &request, err) && trace_hosts_open(call, &request.view.hosts, err) &&
              fill_view(call, &request, err) &&
              (wants_proto(call) ? trace_write_proto : trace_write_json)(call, &request.view);
    return close_view(&request.view, ok);
}

/* ---- The whole timeline ---- */

static size_t count_before(const ShownRows *rows, const HostTrace *trace, uint64_t time_ps)
{
    size_t count;
    PARTITION_POINT(count, rows->count, i, trace_time(trace, rows->at[i].start_ps) < time_ps);
    return count;
}

static size_t count_all_before(const TraceView *view, uint64_t time_ps)
{
    size_t count = 0;
    FOR_EACH (pick, &view->picks)
        count += count_before(&pick->rows, pick->host->trace, time_ps);
    return count;
}

/* It shows neither counters nor a TPU's background work. */
static void keep_earliest(TraceView *view, Notices *notices)
{
    FOR_EACH (pick, &view->picks)
        if (pick_is_counter(pick) || str_is(pick_name(pick), "Async XLA Ops"))
            pick->rows.count = 0;
    if (count_all_before(view, UINT64_MAX) <= MOST_WHOLE_EVENTS)
        return;

    size_t end_ps;
    PARTITION_POINT(end_ps, SIZE_MAX, time_ps, count_all_before(view, time_ps + 1) <= MOST_WHOLE_EVENTS);
    FOR_EACH (pick, &view->picks)
        pick->rows.count = count_before(&pick->rows, pick->host->trace, end_ps);
    notice(notices, NOTICE_WARNING, view->hosts.at->path ? view->hosts.at->path : "trace_viewer",
           "trace_viewer gives only the first million events; trace_viewer@ reaches them all");
}

bool trace_whole_tool(ToolCall *call, Error *err)
{
    TraceRequest request = {
        .view = {.with_arguments = !wants_proto(call), .full_dma = true}, .event_name = "", .prefix = ""};
    bool ok = trace_hosts_open(call, &request.view.hosts, err);
    FOR_EACH (host, &request.view.hosts)
        host->pid_base -= PIDS_PER_HOST;

    ok = ok && fill_view(call, &request, err);
    if (ok && request.view.with_arguments)
        keep_earliest(&request.view, call->run->notices);
    return close_view(&request.view,
                      ok && (wants_proto(call) ? trace_write_proto : trace_write_whole)(call, &request.view));
}
