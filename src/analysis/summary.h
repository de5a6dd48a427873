/* summary.h: where the time went. Profiles are added one at a time and not kept, so memory stays flat. */
#pragma once
#include "analysis/service.h"
#include "analysis/tally.h"
#include "model/intervals.h"
#include "model/profile.h"

/* Picoseconds. */
typedef struct {
    double total;
    double parts[TIME_PARTS];
} TimeShares;

typedef struct {
    StrId name, host, path;
    int64_t number, rank;
    bool partial;
    uint64_t op_count;
    TimeShares active; /* From its first work to its last. */

    Tally steps;
    TimeShares in_steps; /* Summed over them. */
    double between_steps_ps;

    int64_t peak_memory_bytes; /* Or NO_VALUE. */
} DeviceSummary;

typedef struct {
    Arena arena;
    Interner strings;
    size_t capture_count;
    VEC(DeviceSummary) devices;
    Objective objective; /* Set it before adding a profile. */
    bool has_service;
    Service service;
    Tallies ops; /* Picoseconds, by `summary_op_kind` and `summary_op_name`. */
} Summary;

/* The summary must not move afterward. */
void summary_init(Summary *summary);
void summary_free(Summary *summary);

void summary_add(Summary *summary, const Profile *profile);

/* Ranks the operators. */
void summary_finish(Summary *summary);

/* The mean time from one step's end to the next one's start. */
static inline double device_step_gap_ps(const DeviceSummary *device)
{
    return device->steps.count > 1 ? device->between_steps_ps / (double)(device->steps.count - 1) : 0;
}

/* Operators are grouped by type, or by name where the profile gives no type. */
static inline Str summary_op_name(const Summary *summary, const Tally *op)
{
    return interned(&summary->strings, (StrId)op->key);
}

static inline Str summary_op_kind(const Summary *summary, const Tally *op)
{
    return interned(&summary->strings, (StrId)(op->key >> 32));
}
