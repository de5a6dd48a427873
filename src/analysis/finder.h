/* finder.h: what the rules behind findings share. */
#pragma once
#include "analysis/findings.h"

typedef struct {
    Arena *arena;
    const Summary *summary;
    Problems problems;
    double period_ps; /* The mean. */
    const char *per;  /* " a step", or "". */

    bool is_one_job; /* The devices wait for each other in collectives. */
    bool *is_slow;   /* For each device: a finding of its own covers it. */
} Finder;

/* Sets its share of the step. */
void finder_add(Finder *finder, Problem problem);

#define SAY(finder, ...) arena_printf((finder)->arena, __VA_ARGS__)
const char *say_time(Finder *finder, double picoseconds);
const char *say_text(const Finder *finder, StrId id);

/* A text as a literal of SQL. */
const char *say_sql_text(Finder *finder, Str text);

/* Tests for a WHERE clause that keep the chosen steps, or nothing. */
const char *say_sql_steps(Finder *finder, const char *column);

/* Such as "in load_batch (the data loader)". */
const char *say_stall(Finder *finder, const StallTotal *stall);
const char *advice_for_stall(const StallTotal *stall);

/* A device's total with the same cause and subject, or NULL. */
const StallTotal *device_stall(const Summary *summary, const DeviceSummary *device, StrId cause, StrId subject);

typedef double DeviceMeasure(const Finder *finder, const DeviceSummary *device, const void *context);

/* The device whose measure stands for the job. Where ranks wait for each other, fixing one of them saves nothing, so it
 * is the median of those that are not slow; otherwise it is the worst. NULL if no device has operators. */
const DeviceSummary *typical_device(Finder *finder, DeviceMeasure *measure, const void *context);

/* The rules, in the order in which they must run. */
void find_slow_ranks(Finder *finder);
void find_exposed_communication(Finder *finder);
void find_stalls(Finder *finder);
void find_costly_ops(Finder *finder);
void find_service_problems(Finder *finder);
