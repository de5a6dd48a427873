/* overlap.h: the time in which asynchronous operations were under way, and how much of it other work hid. */
#pragma once
#include "app/agent/kernel_stats.h"

typedef enum { ENGINE_SPARSE, ENGINE_TENSOR, ENGINES, ENGINE_ASYNC = ENGINES } Engine;
extern const char *const engine_lines[];

typedef struct {
    double start_ps; /* As it is shown, which may be from the Unix epoch. */
    Interval span;   /* From the first event of its host. */
    StrId name, family;
    int64_t exposed_ps;
} Window;

typedef VEC(Window) Windows;

typedef struct {
    Str host, name; /* The host is empty where there is only one. */
    bool has_engine[ENGINES], has_async_line;
    Intervals busy[ENGINES], compute;
    Windows windows, ends; /* The second are the events that start or finish one. */
    uint64_t unpaired;
} OverlapPlane;

typedef enum { ROLE_UNKNOWN, ROLE_COMPUTE, ROLE_START, ROLE_DONE } AsyncRole;

typedef struct {
    AsyncRole role;
    StrId instruction, family, pair;
} OverlapName;

typedef struct {
    Scan scan;
    const PathList *files;
    Interner words;
    VEC(OverlapName) names;   /* For each name. */
    VEC(OverlapPlane) planes; /* By host and name, once read. */

    const XPlane *plane; /* The one that is being read. */
    const char *path;
    double zero_ps;
} Overlap;

/* Sets each window's exposed time, and unites the sets. Needs `scan_free` either way. */
bool overlap_read(Overlap *overlap, XprofRun *run, Error *err);
