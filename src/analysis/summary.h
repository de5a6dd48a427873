/* summary.h: where the time went. Each profile is reduced to a few flat rows and not kept, so memory stays flat.
 * Findings and comparisons see nothing else. Times are picoseconds. */
#pragma once
#include "analysis/selection.h"
#include "analysis/service.h"
#include "analysis/tally.h"
#include "model/profile.h"

/* What `summary_add` needs of a profile. */
#define SUMMARY_DETAIL (DETAIL_RECORDED | DETAIL_COSTS)

typedef struct {
    double total;
    double parts[TIME_PARTS];
} TimeShares;

typedef struct {
    StrId name, vendor, host, path, format, settings;
    uint32_t id, capture; /* Its rows in a profile of all the captures. */
    int64_t number, rank;
    bool partial, has_host; /* The latter when host threads were traced. */
    uint64_t op_count;
    Interval span;
    TimeShares active; /* From its first work to its last. */

    /* The chosen steps that are whole, as the profiler bounds them. */
    Tally steps;
    TimeShares in_steps; /* Summed over them. */
    double between_steps_ps;
    int64_t cut_steps[2]; /* The numbers of those that are not whole, or NO_VALUE. */

    /* The same steps, each with the time until the next; or without steps, one period of all the active time. */
    uint32_t first_period, period_count;
    TimeShares in_periods;
    uint64_t period_ops;
    uint64_t shapes_hash;             /* Of the distinct shapes that its operators took. */
    double critical_communication_ps; /* Exposed, and on the critical path. */
    uint32_t first_stall, stall_count;

    double clock_mhz;                                                       /* Or 0. */
    double link_bytes_per_s, best_link_bytes_per_s, worst_link_bytes_per_s; /* Likewise. */
    int64_t worst_link_peer;
    int64_t peak_memory_bytes, peak_memory_time_ps; /* Or NO_VALUE. */
    double memory_bytes;                            /* Or 0. */
} DeviceSummary;

typedef struct {
    int64_t start_ps, end_ps;
    int64_t number; /* Or NO_VALUE. */
    double parts[TIME_PARTS];
} Period;

/* A device's stalls with one cause and subject. Those that cost little are joined under no subject. */
typedef struct {
    StrId cause, subject;
    StrId detail;     /* The one that covers most, if that is over half. */
    uint32_t periods; /* In how many they occur. */
    double total_ps, idle_ps, first_period_ps;
    Interval longest;
} StallTotal;

typedef enum { SIDE_DEVICE, SIDE_HOST, SIDE_IDLE, SIDE_COUNT } Side;

/* The time that one thing takes in each period, over all devices. */
typedef struct {
    uint32_t side;
    uint32_t category; /* An OpCategory on the device, and else a cause. */
    StrId name, scope;
    StrId stable_name, source;
    StrId unit;      /* What ran it; for a copy, its own name, which tells its direction. */
    uint32_t device; /* Of the longest run: a row of `devices`. */
    Interval longest;

    uint64_t count;
    double total_ps;
    double squares;     /* Of each period's distance from its device's mean. */
    double run_squares; /* Of each run's length. */

    double critical_ps, flops;
    double rated_ps, ideal_ps;          /* The runs whose work is known, and what they would take at the roofline. */
    double occupied_ps, occupancy_ps;   /* The runs whose occupancy is known, and the same weighted by it. */
    uint64_t least_shapes, most_shapes; /* Of the hashes of its shapes; 0 without any. */
} Series;

/* One collective, over the ranks that took part. */
typedef struct {
    uint64_t key;
    uint32_t ranks;
    uint32_t last_in, last_out; /* Rows of `devices`. */
    bool is_symmetric;          /* All ranks need all the others' data. */
    int64_t shortest_ps, latest_end_ps, next_latest_end_ps;
    double total_ps;
} Meeting;

/* A part of a split job stores these rows as they are: see app/cluster/results.c, and PART_VERSION. */
typedef struct {
    Arena arena;
    Interner strings;
    Objective objective; /* Set these two before adding a profile. */
    Selection selection;

    int64_t origin_ns;
    size_t capture_count, devices_seen; /* Chosen or not. */
    bool has_service;
    Service service;

    VEC(DeviceSummary) devices;
    VEC(Period) periods;
    VEC(StallTotal) stalls;
    VEC(Series) series;
    VEC(Meeting) meetings;
    Tallies ops; /* By `summary_op_kind` and `summary_op_name`. */

    PlacedMap series_rows;
    Map meeting_rows;
} Summary;

/* The summary must not move afterward. */
void summary_init(Summary *summary);
void summary_free(Summary *summary);

/* Reduces the profile to a summary of its own, and merges that. */
void summary_add(Summary *summary, const Profile *profile);

/* `one` must not be finished. */
void summary_merge(Summary *summary, const Summary *one);

/* Ranks the operators. Nothing can be added afterward. */
void summary_finish(Summary *summary);

/* Fails when the selection left nothing. */
bool summary_check_selection(const Summary *summary, const char *path, Error *err);

static inline Str summary_text(const Summary *summary, StrId id)
{
    return interned(&summary->strings, id);
}

/* The mean time from one step's end to the next one's start. */
static inline double device_step_gap_ps(const DeviceSummary *device)
{
    return device->steps.count > 1 ? device->between_steps_ps / (double)(device->steps.count - 1) : 0;
}

/* Its capture's rank; without one, its place among the devices. */
static inline int64_t summary_rank(const DeviceSummary *device)
{
    return device->rank == NO_VALUE ? (int64_t)device->id : device->rank;
}

static inline double per_period(const DeviceSummary *device, double amount)
{
    return device->period_count ? amount / device->period_count : 0;
}

/* The mean period over all devices. */
TimeShares summary_mean_period(const Summary *summary);

bool summary_has_steps(const Summary *summary);

/* Operators are grouped by type, or by name where the profile gives no type. */
static inline Str summary_op_name(const Summary *summary, const Tally *op)
{
    return summary_text(summary, (StrId)op->key);
}

static inline Str summary_op_kind(const Summary *summary, const Tally *op)
{
    return summary_text(summary, (StrId)(op->key >> 32));
}

/* Adds `other`'s figures, and takes its description if its longest run is longer. Texts must be of one summary. */
void series_merge(Series *series, const Series *other);

/* All the device's series with one name as one, described as the one that takes longest. */
typedef struct {
    Series all;
    double largest_ps;
    size_t scope_count;
} OpOverview;

typedef struct {
    Map rows; /* By kind and name. */
    VEC(OpOverview) list;
} OpOverviews;

OpOverviews summary_op_overviews(Arena *arena, const Summary *summary);

/* NULL for an operator that ran in no period. */
const OpOverview *op_overview_of(const OpOverviews *overviews, const Tally *op);

/* As shares of 1, or NAN where most of the time does not say. */
double series_roofline(const Series *series);
double series_occupancy(const Series *series);

/* A mean period's idle time by cause, largest first. `subject` is set for the causes that cost much. */
typedef VEC(StallTotal) IdleCauses;
IdleCauses summary_idle_causes(Arena *arena, const Summary *summary);

/* ---- summary_reduce.c ---- */

/* Fills an empty summary. `first_device` is the number of devices in earlier profiles, for the selection of ranks. */
void summary_reduce(Summary *one, const Profile *profile, size_t first_device);

/* Merges a row, whose texts are the summary's own, into the one with the same key. */
void summary_add_series(Summary *summary, const Series *series);
void summary_add_meeting(Summary *summary, const Meeting *meeting);
