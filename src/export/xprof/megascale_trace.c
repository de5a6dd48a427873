#include "export/xprof/megascale_trace.h"

#include <ctype.h>

#include "base/sort.h"
#include "base/text.h"
#include "import/hlo/message.h"

#define TRANSFERS_PLANE "/device:CUSTOM:Megascale Trace"
enum { TINY_PS = 1000 };

/* ---- Names ---- */

/* Leaves what follows the first "device_7_gid_", and returns where that starts; or NULL. */
static const char *take_device(Str *text, uint64_t *device)
{
    for (const char *start; (start = str_find(*text, "device_"));) {
        *text = str_skip(*text, (size_t)(start - text->at) + strlen("device_"));
        if (str_to_u64(str_take_digits(text), device) && str_cut_prefix(text, "_gid_"))
            return start;
    }
    return NULL;
}

Str graph_name_in(Str text, uint64_t *device, Str *rendezvous)
{
    const char *start = take_device(&text, device);
    size_t length = 0;
    for (size_t i = 0; start && i < text.len; i++) {
        unsigned char c = (unsigned char)text.at[i];
        if (!isalnum(c) && c != '_' && c != '.' && c != '-')
            break;
        if (isdigit(c) && i > 1 && (text.at[i - 1] == '_' || length == i))
            length = i + 1;
    }

    *rendezvous = (Str){text.at, length};
    return length ? (Str){start, (size_t)(text.at + length - start)} : str_of("");
}

bool is_instruction_of(Str name, const char *opcode)
{
    if (!str_cut_prefix(&name, opcode))
        return false;

    str_cut_prefix(&name, ".");
    str_take_digits(&name);
    return !name.len;
}

/* ---- Tracks ---- */

static void add_event(MegascaleTrace *trace, ScaleTrack *track, const XLine *line, Str stored)
{
    XEventHead head = xevent_head(stored);
    *VEC_ADD(&trace->arena, &track->events) = (ScaleEvent){xevent_span(line, &head), stored, .run = NO_RUN};
}

static void add_device(MegascaleTrace *trace, const XPlane *plane)
{
    static const char *const names[] = {"1. Steps", "2. XLA Modules", "3. XLA Ops", "4. XLA TraceMe"};
    ScaleDevice device = {.number = plane->ordinal};
    FOR_EACH (line, &plane->lines) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (!str_is(line->name, names[i] + strlen("1. ")))
                continue;

            ScaleTrack *track = VEC_ADD(&trace->arena, &device.own);
            *track = (ScaleTrack){plane, str_of(names[i]), .role = line->role};
            for (Parts event = message_parts(line->bytes, 4); parts_next(&event);)
                add_event(trace, track, line, event.bytes);
        }
    }
    *VEC_ADD(&trace->arena, &trace->devices) = device;
}

/* A key is as "device_7_gid_NAME_3$...^i12", where the last number counts the turns of a loop. */
static bool describe_graph(MegascaleTrace *trace, ScaleTrack *track, Str key)
{
    Str rest = key, rendezvous;
    uint64_t device;
    track->name = str_split(&rest, '$');
    if (str_equal(graph_name_in(track->name, &device, &rendezvous), track->name) && track->name.len)
        track->name =
            str_of(arena_printf(&trace->arena, "%.*s (%llu)", STR_ARGS(rendezvous), (unsigned long long)device));

    Str turn = str_after_last(rest, '^');
    bool is_ordered =
        turn.len < rest.len && str_cut_prefix(&turn, "i") && str_to_u64(str_take_digits(&turn), &track->iteration);
    bool has_device = take_device(&key, &track->device);
    track->rendezvous = is_ordered ? str_split(&key, '$') : str_of("");
    return has_device;
}

static int compare_graphs(const void *left, const void *right)
{
    const ScaleTrack *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    if (!str_equal(a->rendezvous, b->rendezvous))
        return str_compare(a->rendezvous, b->rendezvous);
    if (a->iteration != b->iteration)
        return a->iteration < b->iteration ? -1 : 1;
    return a->events.at[0].stored.at < b->events.at[0].stored.at ? -1 : 1;
}

static ScaleTracks list_graphs(MegascaleTrace *trace, const XPlane *plane)
{
    ScaleTracks graphs = {0};
    Map positions = {0};
    FOR_EACH (line, &plane->lines) {
        for (Parts event = message_parts(line->bytes, 4); parts_next(&event);) {
            XStat stat = xstat_named(plane, event.bytes, "graph_key");
            Str key = xstat_text(plane, &stat);
            uint32_t *position = map_at(&positions, &trace->arena, intern(&trace->texts, key));
            ScaleTrack track = {.plane = plane};
            if (!*position && describe_graph(trace, &track, key)) {
                *VEC_ADD(&trace->arena, &graphs) = track;
                *position = (uint32_t)graphs.count;
            }
            if (*position)
                add_event(trace, &graphs.at[*position - 1], line, event.bytes);
        }
    }
    VEC_ORDER(&graphs, compare_graphs);
    return graphs;
}

/* The transfers number devices across the job, so the n-th of theirs is the host's n-th. */
static void add_graphs(MegascaleTrace *trace, const XPlane *plane)
{
    ScaleTracks graphs = list_graphs(trace, plane);
    size_t device = 0;
    FOR_EACH (graph, &graphs) {
        device += graph != graphs.at && graph[-1].device != graph->device;
        if (device < trace->devices.count)
            *VEC_ADD(&trace->arena, &trace->devices.at[device].transfers) = *graph;
    }
}

/* ---- Order, runs and tiny events ---- */

static uint64_t latest_end_first(const void *event)
{
    return ~sort_key_signed(((const ScaleEvent *)event)->span.end_ps);
}

static void sort_track(ScaleTrack *track)
{
    for (size_t i = 1; i < track->events.count; i++) {
        Span before = track->events.at[i - 1].span, span = track->events.at[i].span;
        if (before.start_ps > span.start_ps || (before.start_ps == span.start_ps && before.end_ps < span.end_ps)) {
            VEC_SORT(&track->events, latest_end_first);
            VEC_SORT_BY(&track->events, span.start_ps);
            return;
        }
    }
}

static void number_programs(ScaleTrack *programs)
{
    int64_t unnumbered = 0;
    FOR_EACH (event, &programs->events) {
        XStat run = xstat_find(programs->plane, event->stored, STAT_RUN);
        event->shows_run = run.type != VALUE_UINT;
        event->run = event->shows_run ? ++unnumbered : (int64_t)run.bits;
    }
}

/* An event belongs to the program that started last. */
static void assign_runs(ScaleTrack *track, const ScaleTrack *programs)
{
    size_t begun = 0;
    if (track->events.count)
        PARTITION_POINT(begun, programs->events.count, i,
                        programs->events.at[i].span.start_ps <= track->events.at[0].span.start_ps);

    FOR_EACH (event, &track->events) {
        while (begun < programs->events.count && programs->events.at[begun].span.start_ps <= event->span.start_ps)
            begun++;
        event->shows_run = begun;
        event->run = begun ? programs->events.at[begun - 1].run : NO_RUN;
    }
}

static bool is_tiny(const ScaleTrack *track, const ScaleEvent *event)
{
    static const char *const transfers[] = {"send", "recv", "send-done", "recv-done"};
    bool is_short = (int64_t)span_length(event->span) < TINY_PS;
    for (size_t i = 0; is_short && i < COUNT_OF(transfers); i++)
        if (is_instruction_of(scale_event_name(track, event), transfers[i]))
            return false;
    return is_short;
}

static ScaleEvent stand_in(MegascaleTrace *trace, const ScaleTrack *track, const ScaleEvent *first, size_t count)
{
    ScaleEvent group = {first->span, str_of(""), first->run, .hidden_count = (uint32_t)count};
    Buffer names = {0};
    for (const ScaleEvent *event = first; event < first + count; event++) {
        group.span.end_ps = MAX(group.span.end_ps, event->span.end_ps);
        buffer_text(&names, event == first ? "" : ", ");
        buffer_str(&names, scale_event_name(track, event));
    }
    group.hidden = intern(&trace->texts, buffer_view(&names));
    buffer_free(&names);
    return group;
}

/* Perfetto counts nanoseconds, so the events that share one become one. */
static void group_tiny_events(MegascaleTrace *trace, ScaleTrack *track)
{
    ScaleEvent *events = track->events.at;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < track->events.count; first = end) {
        while (end < track->events.count && is_tiny(track, &events[end]) && events[end].run == events[first].run &&
               events[end].span.start_ps / TINY_PS == events[first].span.start_ps / TINY_PS)
            end++;
        end = MAX(end, first + 1);
        events[kept++] = end - first > 1 ? stand_in(trace, track, &events[first], end - first) : events[first];
    }
    track->events.count = kept;
}

static void arrange(MegascaleTrace *trace, ScaleDevice *device, bool groups_tiny_events)
{
    const ScaleTrack *programs = &(ScaleTrack){0};
    FOR_EACH (track, &device->own) {
        sort_track(track);
        if (track->role == LINE_MODULES) {
            number_programs(track);
            programs = track;
        }
    }

    FOR_EACH (track, &device->own) {
        if (track->role != LINE_MODULES)
            assign_runs(track, programs);
        if (groups_tiny_events && track->role != LINE_MODULES && track->role != LINE_STEPS)
            group_tiny_events(trace, track);
    }
    FOR_EACH (track, &device->transfers) {
        sort_track(track);
        assign_runs(track, programs);
    }
}

static uint64_t lowest_change_first(const void *step)
{
    return ~sort_key_descending(((const CounterStep *)step)->change);
}

void megascale_trace_read(MegascaleTrace *trace, XSpace *space, bool groups_tiny_events)
{
    *trace = (MegascaleTrace){0};
    interner_init(&trace->texts, &trace->arena);
    xspace_open_planes(space);
    FOR_EACH (plane, &space->planes)
        if (plane->role == PLANE_TENSOR_CORE)
            add_device(trace, plane);
    VEC_SORT_BY(&trace->devices, number);

    XPlane *transfers = xspace_plane(space, TRANSFERS_PLANE);
    if (transfers)
        add_graphs(trace, transfers);

    FOR_EACH (device, &trace->devices) {
        arrange(trace, device, groups_tiny_events);
        megascale_link_device(trace, device);
    }
    for (ScaleCounter counter = 0; counter < SCALE_COUNTERS; counter++) {
        VEC_SORT(&trace->counters[counter], lowest_change_first);
        VEC_SORT_BY(&trace->counters[counter], time_ps);
    }
}
