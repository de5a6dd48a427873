/* trace_file.h: a timeline as one JSON array of events, or as several that each open on their own. */
#pragma once
#include "base/output.h"

/* Writes the events of one item, such as a slice and its flow, or nothing. Any thread may call it. */
typedef void TraceItemWriter(const void *source, size_t item, Buffer *out);

typedef struct {
    TraceItemWriter *write;
    const void *source;
    size_t count;
} TraceSection;

/* All zeros, with an arena, is an empty timeline. */
typedef struct {
    Arena *arena;
    Buffer metadata; /* The events that name processes and threads. */
    size_t lane_count;
    VEC(TraceSection) sections;
} Trace;

void trace_add_section(Trace *trace, TraceItemWriter *write, const void *source, size_t count);
void trace_free(Trace *trace);

void trace_write(const Trace *trace, Output *output);

typedef struct {
    int64_t time_ns;
    uint32_t section, item;
    uint32_t size, events;
} TraceItem;

/* A timeline's items in time order, with their sizes, and where to cut them. */
typedef struct {
    VEC(TraceItem) items;
    uint64_t size, events;
    VEC(size_t) part_ends;
} TracePlan;

/* Costs as much as formatting the timeline once. The plan lives in the trace's arena. */
void trace_measure(const Trace *trace, TracePlan *plan);

/* Cuts into parts of at most `limit` bytes, which only a part with a single item can pass. */
void trace_cut(const Trace *trace, TracePlan *plan, uint64_t limit);

/* Every part starts with all the metadata. */
void trace_write_part(const Trace *trace, const TracePlan *plan, size_t part, Output *output);
