/* diff.h: what got slower from one summary to another, for each step. docs/diff.md gives the rules. */
#pragma once
#include "analysis/summary.h"

/* A mean before and after. `noise` is how far apart the two may be by chance. */
typedef struct {
    double before, after, noise;
} Measure;

static inline double measure_delta(const Measure *measure)
{
    return measure->after - measure->before;
}

static inline bool measure_changed(const Measure *measure)
{
    return measure_delta(measure) > measure->noise || measure_delta(measure) < -measure->noise;
}

/* Whether it rose by more than a share of what it was, and by more than chance explains. */
static inline bool measure_exceeds(const Measure *measure, double share)
{
    return measure_changed(measure) && measure_delta(measure) > measure->before * share;
}

typedef struct {
    Side side;
    const char *name, *scope, *category, *source;
    Measure time;                   /* Picoseconds. */
    double runs_before, runs_after; /* In a step. */
} Change;

typedef VEC(Change) Changes;

typedef enum { MATCH_BY_SCOPE, MATCH_BY_OPERATOR, MATCH_BY_CATEGORY } Matching;

typedef struct {
    const Summary *before, *after;
    Matching matching;
    Measure step, device, communication, idle; /* The last three add up to the first. */

    /* Only what stands out from noise, from the largest rise to the largest fall. */
    Changes changes;
    Changes scopes; /* Device time by scope. Their names are empty. */

    bool has_service;
    Measure latencies[LATENCY_KINDS];
    VEC(const char *) cautions; /* Why the two may not be comparable. */
} Diff;

/* It borrows from the summaries. */
Diff diff_summaries(Arena *arena, const Summary *before, const Summary *after);

const char *side_name(Side side);
const char *matching_name(Matching matching);

typedef VEC(const char *) Trips;

/* The names of the measures that trip a gate at `share`, as JSON spells them. */
Trips diff_gate(Arena *arena, const Diff *diff, double share);
