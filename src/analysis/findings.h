/* findings.h: what to fix, by the time that fixing it would save. docs/report.md gives the rules. */
#pragma once
#include "analysis/summary.h"

typedef enum {
    PROBLEM_HOST_BOUND,
    PROBLEM_HOST_SYNC,
    PROBLEM_LAUNCH_BOUND,
    PROBLEM_SLOW_RANK,
    PROBLEM_EXPOSED_COMMUNICATION,
    PROBLEM_HOT_OP,
    PROBLEM_DATA_MOVEMENT,
    PROBLEM_MEMORY_PRESSURE,
    PROBLEM_RECOMPILATION,
    PROBLEM_QUEUEING,
    PROBLEM_KV_PRESSURE,
    PROBLEM_INCOMPLETE_CAPTURE,
    PROBLEM_KIND_COUNT,
} ProblemKind;

const char *problem_kind_name(ProblemKind kind);

/* One finding. Its texts may hold any text of the profile's. */
typedef struct {
    ProblemKind kind;
    const char *subject;
    const char *cause; /* A word that tells the kind apart further, or "". */
    double cost_ps;    /* For each step; without steps, in all; for a server, for each request. */
    double share;      /* Of the time of that. */
    const char *evidence, *advice, *sql;

    /* Where it shows best. The times are those of a profile of all the captures. */
    const DeviceSummary *device; /* Or NULL. */
    Interval window;             /* Or INTERVAL_NONE. */
} Problem;

typedef VEC(Problem) Problems;

/* The costliest first. They borrow from the summary. */
Problems find_problems(Arena *arena, const Summary *summary);

/* What a cost is for: "step", "request" or "capture". */
const char *problem_cost_unit(const Summary *summary);

/* A cause of stalls in words, such as "the data loader". */
const char *cause_label(Kind cause);
