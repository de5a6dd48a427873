/* profile.h: what a profile says, in terms that belong to no vendor. Importers fill it; analyses see nothing else.
 *
 * Rows refer to each other by number, with NO_ROW for none. Times are picoseconds from `origin_ns`.
 * schema.c describes every column, and is what `anyprof sql` shows. */
#pragma once
#include "base/interner.h"
#include "table/store.h"

/* Kinds are strings whose ids are fixed, so that C compares integers and SQL reads words. */
typedef enum {
    KIND_NONE = STR_EMPTY,
    /* Tracks */
    KIND_THREAD,
    KIND_STREAM,
    KIND_COUNTER,
    KIND_SUMMARY, /* It sums up other tracks, as the scopes of a stream's kernels do. */
    /* Device operators */
    KIND_COMPUTE,
    KIND_COMMUNICATION,
    KIND_TRANSFER,
    KIND_CONTROL, /* Events, waits and the like: the device does no work. */
    /* Memory pools */
    KIND_WHOLE_DEVICE,
    /* What the host does while a device waits for it */
    KIND_HOST_CODE, /* A user's range, a Python function, or an operator that runs on the host. */
    KIND_DATA_LOADER,
    KIND_GC,
    KIND_SYNC,
    KIND_COMPILATION,
    KIND_LAUNCHING,
    KIND_COPYING,
    KIND_ALLOCATING,
    KIND_WAITING, /* The work is launched, and the device waits for something else. */
    KIND_UNTRACED,
    KIND_COUNT,
} Kind;

const char *kind_name(Kind kind);

typedef struct {
    StrId path, format, host;
    int64_t rank;
    int64_t partial; /* 1 when part of the input was damaged or missing. */
    int64_t start_ps, end_ps;
    int64_t clock_offset_ps;
    StrId settings;
} Capture;

typedef struct {
    uint32_t capture;
    StrId name, vendor;
    int64_t number;
    int64_t cores;
    double peak_flops, peak_bytes_per_s, memory_bytes; /* 0 when not known. */
} Device;

typedef struct {
    uint32_t capture, device;
    StrId name, kind;
    int64_t number;
} Track;

typedef struct {
    int64_t start_ps, end_ps;
    uint32_t track;
    StrId name, category;
    uint32_t group; /* The profiler's number for its step, plus one; or 0. */
} Slice;

typedef struct {
    uint32_t from_slice, to_slice;
} Flow;

typedef struct {
    int64_t time_ps;
    double value;
    uint32_t track;
} CounterSample;

typedef struct {
    int64_t start_ps, end_ps;
    int64_t flops, bytes;
    uint32_t device, slice, launch;
    StrId name, type, kind, unit, scope, group;
    StrId input_shapes, input_types, output_shapes, output_types;
    StrId module, instruction, source;
    float occupancy, utilization; /* In percent; 0 when not known. */
} Op;

typedef struct {
    int64_t start_ps, end_ps;
    int64_t number;
    uint32_t device;
    StrId name;
    int64_t compute_ps, communication_ps, exposed_communication_ps; /* Only where the operators are missing. */
} Step;

static inline Step step_of_operators(int64_t start_ps, int64_t end_ps, int64_t number, uint32_t device, StrId name)
{
    return (Step){start_ps, end_ps, number, device, name, NO_VALUE, NO_VALUE, NO_VALUE};
}

typedef struct {
    int64_t time_ps;
    int64_t change_bytes, allocated_bytes, reserved_bytes;
    uint32_t device;
    StrId pool;
} MemoryEvent;

/* All that a device's collectives sent to one peer over one kind of link. */
typedef struct {
    int64_t peer_rank, transfers, bytes, busy_ps;
    uint32_t device;
    StrId type, group;
} PeerLink;

/* A hardware counter's reading for one operator. */
typedef struct {
    uint32_t op;
    StrId name;
    double value;
} OpMetric;

/* A request to an LLM server. What the capture does not show is NO_VALUE. */
typedef struct {
    int64_t start_ps, end_ps;
    int64_t latency_ps, first_token_ps, per_token_ps, longest_gap_ps, queue_ps;
    int64_t tokenize_ps, first_queue_ps, prefill_ps, transfer_ps;
    int64_t input_tokens, output_tokens, preemptions, swaps;
    uint32_t capture;
    StrId name;
} Request;

/* One step of an LLM server's scheduler. */
typedef struct {
    int64_t start_ps, end_ps;
    int64_t size, prefill_size, decode_size;
    uint32_t capture;
    StrId host, type;
} Batch;

typedef struct {
    int64_t time_ps;
    int64_t free_blocks, total_blocks;
    uint32_t capture;
    StrId host;
} CacheSample;

/* An instruction of a compiled XLA program. */
typedef struct {
    int64_t hlo_id, bytes, flops, bytes_accessed, source_line, is_root;
    uint32_t fusion;
    StrId module, computation, name, opcode, category, shape, op_name, source_file, expression;
} HloInstructionRow;

typedef struct {
    int64_t position;
    uint32_t instruction, operand;
} HloOperandRow;

typedef struct {
    Arena arena;
    Interner strings;
    int64_t origin_ns; /* Unix time. The first capture sets it. */

    VEC(Capture) captures;
    VEC(Device) devices;
    VEC(Track) tracks;
    VEC(Slice) slices;
    VEC(Flow) flows;
    VEC(CounterSample) counters;
    VEC(Op) ops;
    VEC(Step) steps;
    VEC(MemoryEvent) memory;
    VEC(OpMetric) op_metrics;
    VEC(Request) requests;
    VEC(Batch) batches;
    VEC(CacheSample) kv_cache;
    VEC(HloInstructionRow) hlo_instructions;
    VEC(HloOperandRow) hlo_operands;
    VEC(PeerLink) links;
} Profile;

/* How much of a capture a question needs: any sum of these. */
typedef enum {
    DETAIL_DEVICES = 0,   /* Always: captures, devices, operators, steps, memory, and a server's tables. */
    DETAIL_RECORDED = 1,  /* Tracks, slices, flows and counters, as the profiler recorded them. */
    DETAIL_TIMELINE = 17, /* Those, and the tracks that are derived to sum them up. */
    DETAIL_COSTS = 2,     /* What hardware counters and cost models say about operators, in their own columns. */
    DETAIL_METRICS = 10,  /* That, and each counter's reading as a row. */
    DETAIL_PROGRAMS = 4,  /* The instructions of compiled programs. */
    DETAIL_ALL = 31,
} Detail;

static inline bool detail_has_all(Detail detail, Detail wanted)
{
    return (detail & wanted) == wanted;
}

/* The detail at which a column of a table is filled. An empty column stands for the table's rows. */
Detail profile_detail_for(const char *table, const char *column);

/* The profile must not move afterward. */
void profile_init(Profile *profile);
void profile_free(Profile *profile);

/* A time from a file stops in the year 2096, so that two can be added or subtracted. */
#define LATEST_UNIX_NS INT64_C(4000000000000000000)

static inline int64_t believable_time(int64_t ns)
{
    return MAX(0, MIN(ns, LATEST_UNIX_NS));
}

/* Times stop at this distance from the origin, 53 days, so that any two can be subtracted. */
#define PROFILE_REACH_NS (INT64_MAX / 2000)

static inline int64_t profile_time_ps(const Profile *profile, int64_t unix_ns)
{
    int64_t earliest = profile->origin_ns - PROFILE_REACH_NS, latest = profile->origin_ns + PROFILE_REACH_NS;
    return (MAX(earliest, MIN(unix_ns, latest)) - profile->origin_ns) * 1000;
}

static inline Str profile_text(const Profile *profile, StrId id)
{
    return interned(&profile->strings, id);
}

static inline uint32_t profile_last_row(size_t count)
{
    return (uint32_t)count - 1;
}

/* Appends a row to one of the profile's tables and gives its number. */
#define PROFILE_ADD(profile, table, ...) \
    (*VEC_ADD(&(profile)->arena, &(profile)->table) = (__VA_ARGS__), profile_last_row((profile)->table.count))

/* Applies `EACH` to the name of every table, in the order of the schema. */
/* clang-format off */
#define PROFILE_TABLES(EACH) \
    EACH(captures) EACH(devices) EACH(tracks) EACH(slices) EACH(flows) EACH(counters) \
    EACH(ops) EACH(steps) EACH(memory) EACH(op_metrics) EACH(requests) EACH(batches) \
    EACH(kv_cache) EACH(hlo_instructions) EACH(hlo_operands) EACH(links)
/* clang-format on */

typedef VEC(Store) Stores;

/* Every table, always the same ones in the same order. Valid until the profile next grows. */
Stores profile_stores(const Profile *profile, Arena *arena);
