/* megascale_trace.h: one host's TPUs beside the host's side of their transfers, with flows between the two. */
#pragma once
#include "export/xprof/tools.h"
#include "import/xplane/events.h"

#define NO_RUN (-1)

typedef struct {
    Span span;
    Str stored;
    int64_t run;
    uint32_t first_flow; /* Those that start here are numbered in a row. */
    uint32_t flows_in[2];
    uint32_t hidden; /* If it stands for several, their names. */
    uint32_t hidden_count;
    uint8_t flows_out;
    bool shows_run, is_last_copy;
} ScaleEvent;

typedef struct {
    const XPlane *plane;
    Str name;
    LineRole role;
    VEC(ScaleEvent) events;
    uint64_t device, iteration; /* These three are of a transfer's graph. */
    Str rendezvous;
} ScaleTrack;

typedef VEC(ScaleTrack) ScaleTracks;

typedef struct {
    uint32_t number;
    ScaleTracks own, transfers;
} ScaleDevice;

typedef enum { BYTES_IN, BYTES_OUT, RATE_IN, RATE_OUT, OPEN_COLLECTIVES, OPEN_BYTES, SCALE_COUNTERS } ScaleCounter;

typedef struct {
    int64_t time_ps;
    double change;
} CounterStep;

typedef struct {
    Arena arena;
    Interner texts;
    VEC(ScaleDevice) devices;
    VEC(CounterStep) counters[SCALE_COUNTERS]; /* In the order of time. */
    uint32_t flow_count;
} MegascaleTrace;

/* It borrows from the space, and needs its arena freed. */
void megascale_trace_read(MegascaleTrace *trace, XSpace *space, bool groups_tiny_events);

/* megascale_perfetto.c: as gzipped packets. */
void megascale_trace_write(MegascaleTrace *trace, ToolCall *call);

/* Reads the first "device_7_gid_NAME_3" in `text`, and returns it; empty if there is none. */
Str graph_name_in(Str text, uint64_t *device, Str *rendezvous);

static inline Str scale_event_name(const ScaleTrack *track, const ScaleEvent *event)
{
    return xkind_shown_name(xkind_of_event(track->plane, event->stored));
}

/* megascale_flows.c: adds the device's flows, and its part of the counters. */
void megascale_link_device(MegascaleTrace *trace, ScaleDevice *device);

/* Whether the name is `opcode`, with or without a number. */
bool is_instruction_of(Str name, const char *opcode);
