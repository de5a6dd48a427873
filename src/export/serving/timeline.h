/* timeline.h: what a server's timeline shows, for its two encodings: chrome_tracing.json and profiler.db. */
#pragma once
#include "export/serving/results.h"

typedef struct {
    int64_t pid;
    Str name, label;
} TimelineProcess;

typedef struct {
    int64_t pid;
    Str name; /* It also serves as the thread's id. */
} Lane;

/* A request's pass through a slice. Its phase follows from the request's first and last. */
typedef struct {
    uint32_t slice, request;
} Visit;

/* Anything that is not one of the server's events. */
typedef struct {
    int64_t start_ns, end_ns;
    Str name;
    uint32_t lane;
} PlainSlice;

typedef struct {
    int64_t time_ns;
    double value;
    const char *key;
    uint32_t lane;
} Sample;

typedef struct {
    const Serving *capture;
    Arena arena;
    Profile operators; /* The other captures under the path. */

    VEC(TimelineProcess) processes; /* In the order shown. */
    VEC(Lane) lanes;
    EventList events;
    VEC(uint32_t) event_lanes;
    VEC(Visit) visits;
    uint32_t (*visit_ends)[2]; /* Each request's first and last, plus one. */
    VEC(PlainSlice) plain;
    VEC(Flow) launches; /* Between plain slices. */
    VEC(Sample) samples;
} ServingTimeline;

/* It needs `timeline_free` either way, and must not move. */
bool timeline_build(ServingTimeline *timeline, const ServingView *view, const FoundCaptures *found, Error *err);
void timeline_free(ServingTimeline *timeline);

void timeline_write_json(const ServingTimeline *timeline, Output *output);
void timeline_write_tables(const ServingTimeline *timeline, SqliteFile *file);

/* profiler.db: the timeline, then the tables and their views. */
void serving_write_database(const ServingTimeline *timeline, const Table *tables, size_t count, Output *output);
