/* collectives.h: each rank's part in each collective.
 *
 * A collective ends for all its ranks at about the same time, so the rank that spent least time in it arrived last, and
 * that time is the transfer. This needs no common clock. */
#pragma once
#include "base/buckets.h"
#include "model/profile.h"

typedef struct {
    int64_t start_ps, end_ps;
    int64_t number, rank, bytes;
    int64_t ranks, last_rank, wait_ps, transfer_ps;
    double gigabytes_per_s;
    uint32_t op, device;
    StrId name, type, group;
} CollectivePart;

typedef VEC(CollectivePart) CollectiveParts;

typedef struct {
    uint64_t key; /* The same on every rank, in any profile. */
    uint32_t op;
} CollectiveRun;

typedef VEC(CollectiveRun) CollectiveRuns;

/* The collectives among one device's operators, in order of time. */
CollectiveRuns collective_runs(Arena *arena, const Profile *profile, Bucket ops);

CollectiveParts collective_parts(Arena *arena, const Profile *profile);
