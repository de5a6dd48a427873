/* What joins a TPU's sends and receives to the host's copies, and how much was on the network. */
#include "base/text.h"
#include "export/xprof/megascale_trace.h"

#define MOST_GIGABITS 200.0 /* A higher rate comes from a wrong duration. */

typedef enum { SEND_TO_DONE, SEND_TO_COPY, RECV_TO_COPY, COPY_TO_DONE, SEND_NAMES, FLOW_KINDS } FlowKind;

/* Flows that have started, the oldest first. Each holds a flow's number. */
typedef struct {
    uint32_t oldest, newest;
    StrId rendezvous; /* For SEND_NAMES, whose subject is the number of a send. */
} Queue;

typedef struct {
    MegascaleTrace *trace;
    Arena arena;
    Map runs, subjects;      /* These number them, so that a pair makes one key. */
    Map numbers[FLOW_KINDS]; /* Of the queue of each pair, plus one. */
    VEC(Queue) queues;
    Map next; /* Of each flow in its queue. */
} Linking;

static Queue *queue_of(Linking *linking, FlowKind kind, const ScaleEvent *event, uint64_t subject)
{
    Arena *arena = &linking->arena;
    uint32_t run = map_number(&linking->runs, arena, (uint64_t)event->run);
    uint32_t *number =
        map_at(&linking->numbers[kind], arena, key_of_pair(run, map_number(&linking->subjects, arena, subject)));
    if (!*number) {
        *VEC_ADD(arena, &linking->queues) = (Queue){0};
        *number = (uint32_t)linking->queues.count;
    }
    return &linking->queues.at[*number - 1];
}

static uint32_t start_flow(Linking *linking, ScaleEvent *event)
{
    uint32_t flow = ++linking->trace->flow_count;
    event->first_flow = event->flows_out++ ? event->first_flow : flow;
    return flow;
}

static void push_flow(Linking *linking, FlowKind kind, ScaleEvent *event, StrId rendezvous)
{
    Queue *queue = queue_of(linking, kind, event, rendezvous);
    uint32_t flow = start_flow(linking, event);
    *(queue->oldest ? map_at(&linking->next, &linking->arena, queue->newest) : &queue->oldest) = flow;
    queue->newest = flow;
}

static void pop_flow(Linking *linking, FlowKind kind, ScaleEvent *event, StrId rendezvous)
{
    Queue *queue = queue_of(linking, kind, event, rendezvous);
    event->flows_in[event->flows_in[0] != 0] = queue->oldest;
    queue->oldest = map_get(&linking->next, queue->oldest);
}

/* ---- On the TPU ---- */

static uint64_t number_in(Str name)
{
    uint64_t number = 0;
    str_cut_number(&name, ".", &number);
    return number;
}

static void link_start(Linking *linking, const XKind *kind, ScaleEvent *event)
{
    bool is_send = is_instruction_of(kind->display_name, "send");
    Str rest = is_send || is_instruction_of(kind->display_name, "recv") ? kind->name : str_of("");
    bool found = str_cut_through(&rest, "_xla_host_transfer_rendezvous=\"");
    StrId rendezvous = found ? intern(&linking->trace->texts, str_split(&rest, '"')) : STR_EMPTY;
    if (!rendezvous)
        return;

    if (is_send) {
        queue_of(linking, SEND_NAMES, event, number_in(kind->display_name))->rendezvous = rendezvous;
        push_flow(linking, SEND_TO_DONE, event, rendezvous);
    }
    start_flow(linking, event); /* To the recv-done, where XProf leaves it open. */
    push_flow(linking, is_send ? SEND_TO_COPY : RECV_TO_COPY, event, rendezvous);
}

static void link_done(Linking *linking, const XKind *kind, ScaleEvent *event)
{
    if (!is_instruction_of(xkind_shown_name(kind), "send-done"))
        return;

    StrId rendezvous = queue_of(linking, SEND_NAMES, event, number_in(xkind_shown_name(kind)))->rendezvous;
    pop_flow(linking, SEND_TO_DONE, event, rendezvous);
    pop_flow(linking, COPY_TO_DONE, event, rendezvous);
}

static void each_op(Linking *linking, ScaleDevice *device, void (*link)(Linking *, const XKind *, ScaleEvent *))
{
    FOR_EACH (track, &device->own)
        FOR_EACH (event, &track->events)
            if (track->role == LINE_OPS && event->run != NO_RUN)
                link(linking, xkind_of_event(track->plane, event->stored), event);
}

/* ---- On the host ---- */

static bool is_whole_graph(Str name)
{
    uint64_t device;
    Str rendezvous;
    return name.len && graph_name_in(name, &device, &rendezvous).len == name.len;
}

static void mark_last_copies(ScaleTrack *track, const ScaleEvent *graph)
{
    ScaleEvent *last[2] = {0}, *end = track->events.at + track->events.count;
    for (ScaleEvent *event = track->events.at + (graph - track->events.at) + 1;
         event < end && event->span.start_ps < graph->span.end_ps; event++) {
        last[0] = str_is(scale_event_name(track, event), "HostToDevice END") ? event : last[0];
        last[1] = str_is(scale_event_name(track, event), "DeviceToHost END") ? event : last[1];
    }
    for (size_t i = 0; i < COUNT_OF(last); i++)
        if (last[i])
            last[i]->is_last_copy = true;
}

static void link_copy(Linking *linking, const ScaleTrack *track, ScaleEvent *event, Str name)
{
    bool is_to_host = str_cut_prefix(&name, "DeviceToHost ");
    if (event->run == NO_RUN || (!is_to_host && !str_cut_prefix(&name, "HostToDevice ")))
        return;

    uint64_t device;
    Str text;
    XStat key = xstat_named(track->plane, event->stored, "graph_key");
    XStat action = xstat_named(track->plane, event->stored, "action_index");
    if (!graph_name_in(xstat_text(track->plane, &key), &device, &text).len)
        return;

    StrId rendezvous = intern(&linking->trace->texts, text);
    if (str_is(name, "START") && action.type == VALUE_INT && !action.bits) {
        pop_flow(linking, is_to_host ? SEND_TO_COPY : RECV_TO_COPY, event, rendezvous);
    } else if (event->is_last_copy && is_to_host) {
        push_flow(linking, COPY_TO_DONE, event, rendezvous);
    } else if (event->is_last_copy) { /* A nanosecond earlier, so that its flow starts inside the graph's slice. */
        event->span.end_ps = MAX(time_add(event->span.end_ps, -1000), event->span.start_ps);
        start_flow(linking, event);
    }
}

static void count_during(MegascaleTrace *trace, ScaleCounter counter, Span span, double amount)
{
    *VEC_ADD(&trace->arena, &trace->counters[counter]) = (CounterStep){span.start_ps, amount};
    *VEC_ADD(&trace->arena, &trace->counters[counter]) = (CounterStep){span.end_ps, -amount};
}

/* Takes a number off the front, and then `ending`. */
static bool take_number(Str *text, uint64_t *number, const char *ending)
{
    return str_to_u64(str_take_digits(text), number) && str_cut_prefix(text, ending);
}

/* The sizes are listed as "s0->1d|$c0=4096", from one slice to another. */
static void count_message(MegascaleTrace *trace, const ScaleTrack *track, const ScaleEvent *event, bool is_sent)
{
    XStat length =
        xstat_named(track->plane, event->stored, is_sent ? "action_duration_ns" : "network_transport_latency_us");
    XStat listed = xstat_named(track->plane, event->stored, "buffer_sizes");
    if (length.type != (is_sent ? VALUE_INT : VALUE_UINT))
        return;

    uint64_t length_ns = length.bits * (is_sent ? 1 : 1000), from, to, chunk, bytes;
    Span span = {(int64_t)((uint64_t)event->span.end_ps - length_ns * 1000), event->span.end_ps};
    for (Str rest = xstat_text(track->plane, &listed); rest.len;) {
        str_split(&rest, 's');
        if (!take_number(&rest, &from, "->") || !take_number(&rest, &to, "d|$c") || !take_number(&rest, &chunk, "=") ||
            !take_number(&rest, &bytes, "") || from == to)
            continue;

        count_during(trace, is_sent ? BYTES_OUT : BYTES_IN, span, (double)bytes);
        if ((int64_t)length_ns > 0 && (double)bytes * 8 / (double)length_ns <= MOST_GIGABITS)
            count_during(trace, is_sent ? RATE_OUT : RATE_IN, span, (double)bytes * 8 / (double)length_ns);
    }
}

static void link_transfer(Linking *linking, ScaleTrack *track)
{
    FOR_EACH (event, &track->events) {
        Str name = scale_event_name(track, event);
        if (is_whole_graph(name)) {
            XStat size = xstat_named(track->plane, event->stored, "input_size");
            mark_last_copies(track, event);
            count_during(linking->trace, OPEN_COLLECTIVES, event->span, 1);
            if (size.type == VALUE_INT)
                count_during(linking->trace, OPEN_BYTES, event->span, (double)(int64_t)size.bits);
        } else if (str_is(name, "NetworkSend END") || str_is(name, "NetworkReceive END")) {
            count_message(linking->trace, track, event, str_is(name, "NetworkSend END"));
        } else {
            link_copy(linking, track, event, name);
        }
    }
}

void megascale_link_device(MegascaleTrace *trace, ScaleDevice *device)
{
    Linking linking = {.trace = trace};
    each_op(&linking, device, link_start);
    FOR_EACH (track, &device->transfers)
        link_transfer(&linking, track);
    each_op(&linking, device, link_done);
    arena_free(&linking.arena);
}
