/* health.h: whether a capture stopped, is parsed and is whole. It reads only names, sizes, settings and the ends of
 * files, so its cost does not grow with a capture's size. Only a Chrome trace is read through. */
#pragma once

#include "capture/find.h"
#include "capture/framework_layout.h"

/* From best to worst. */
typedef enum { HEALTH_VALID, HEALTH_UNPARSED, HEALTH_INVALID } HealthStatus;

typedef enum {
    FINDING_LOCKED,
    FINDING_NO_EVENTS,
    FINDING_NO_PLANES,
    FINDING_NOT_STOPPED,
    FINDING_NOT_ENDED,
    FINDING_NOT_PARSED,
    FINDING_NO_RAW_DATA,
    FINDING_NO_TIMELINE,
    FINDING_NO_OPERATORS,
    FINDING_NO_DATABASE,
    FINDING_PROFILER_ERROR,
    FINDING_DROPPED_EVENTS,

    /* Damage: */
    FINDING_EMPTY,
    FINDING_UNREADABLE,
    FINDING_CUT_RESULT,
    FINDING_CUT_RECORDS,
    FINDING_LOST_SLICE,
    FINDING_CUT_PLANE,
    FINDING_KIND_COUNT,
} FindingKind;

typedef struct {
    FindingKind kind;
    const char *subject; /* A file's name, or its path within the PROF_* folder. */
    const char *detail;  /* What the file or its reader says of it; or NULL. */
} Finding;

typedef struct {
    Arena arena;
    const char *path;
    HealthStatus status;
    CaptureKind kind;
    bool is_framework, has_raw_data; /* A folder of results can be a framework's too. */
    FrameworkKind framework;
    FrameworkSettings settings;
    int64_t rank, world_size; /* Or -1. */
    size_t database_count;    /* Of a serving capture. */
    VEC(int) devices;
    VEC(Finding) findings;
} Health;

typedef VEC(Health) Healths;

/* Checks every capture under `path`, on all threads. The list needs `healths_free` either way. */
bool health_check(const char *path, Arena *arena, Healths *healths, Error *err);
Healths health_of_found(const FoundCaptures *found, Arena *arena);
void healths_free(Healths *healths);

bool health_is_damaged(const Health *health);

/* Whether it is that rank's, or where it has no rank, that device's. */
bool health_is_of_rank(const Health *health, int64_t rank);

/* ---- file_ends.c: what the end of a file says of it. Each gives FINDING_KIND_COUNT for a whole one. ---- */

FindingKind check_result_file(const char *path, ResultKind kind);
FindingKind check_host_file(const char *path, const FrameworkFormat *format);
