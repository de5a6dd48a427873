/* op_stats.h: what the events of a run add up to: its operators, kernels and steps. Hosts are added one at a time and
 * not kept. Apart from its vectors it holds no pointers, so that the index can save it as it is. */
#pragma once
#include "base/interner.h"
#include "base/notices.h"

/* What a question needs. The hosts and their devices' limits are always there. */
typedef enum {
    PART_OPS = 1,        /* The operators of devices. */
    PART_FUSED = 2,      /* The instructions inside a TPU's fusions. */
    PART_FUSED_TEXT = 4, /* Their text. */
    PART_RUN = 8,        /* Steps, kernels, the operators of hosts, and how busy TPUs were. */
    PART_ALL = 15,
} StatsParts;

/* Whose figures to give. By XProf 2.24's rules:
 * - Of more than five steps on a host's GPUs or CPUs, the first and the last are left out.
 * - A TPU's custom call does only the work that the dictionary states, like any operator.
 * - A core that ran nothing was idle for no time, where 2.23 has a picosecond.
 * - The use of matrix units is the mean over the hosts that state it, and not over all. */
typedef enum { RULES_2_23, RULES_2_24 } StatsRules;

typedef enum { HARDWARE_UNKNOWN, HARDWARE_CPU, HARDWARE_GPU, HARDWARE_TPU } Hardware;
extern const char *const hardware_names[];

typedef enum { MEMORY_OTHER, MEMORY_HBM, MEMORY_CMEM, MEMORY_VMEM, MEMORY_KINDS } MemoryKind;
typedef enum { ACCESS_OTHER, ACCESS_READ, ACCESS_WRITE, ACCESS_KINDS } AccessKind;
typedef enum { CORE_UNKNOWN, CORE_TENSOR, CORE_SPARSE } CoreType;

typedef enum {
    BANDWIDTH_HBM,
    BANDWIDTH_SRAM_READ,
    BANDWIDTH_SRAM_WRITE,
    BANDWIDTH_CMEM_READ,
    BANDWIDTH_CMEM_WRITE,
    BANDWIDTH_VMEM_READ,
    BANDWIDTH_VMEM_WRITE,
    BANDWIDTH_KINDS,
} Bandwidth;

/* Of one device. */
typedef struct {
    double teraflops;
    double gigabytes[BANDWIDTH_KINDS]; /* A second. */
    bool has_merged_vmem, has_megacore;
} Limits;

/* The work of operators. */
typedef struct {
    double flops; /* As if they were bf16. */
    double model_flops;
    uint64_t bytes;
    uint64_t moved[MEMORY_KINDS][ACCESS_KINDS];
    bool has_moves; /* Otherwise all bytes count as HBM's. */
} OpWork;

typedef struct {
    uint64_t occurrences;
    uint64_t time_ps, self_ps;
    uint64_t scaled_ps; /* At the device's full clock. */
    uint64_t stalled_ps;
    double energy_j;
    OpWork work;
} OpSums;

typedef struct {
    uint64_t program;
    StrId name, text, category, duplicate_of;
    StrId provenance; /* The framework's operator, as "scope/name:Type". */
    StrId file, stack;
    int32_t line;
    uint32_t first_child, child_count; /* In the run's `children`. */
    uint8_t core_type;                 /* CoreType */
    bool is_eager;
    OpSums sums;
} OpRow;

typedef VEC(OpRow) OpRows;

typedef struct {
    uint64_t time_ps; /* With idle time. */
    uint64_t op_ps, scaled_op_ps;
} OpTotals;

/* One row for each program and name. One row, of the category IDLE, holds the time in which nothing ran. */
typedef struct {
    OpRows rows;
    PlacedMap numbers;
    OpTotals totals;
} OpTable;

typedef struct {
    StrId name, op_name;
    uint32_t grid[3], block[3];
    uint32_t registers, static_shared_bytes, dynamic_shared_bytes;
    uint16_t uses_tensor_cores, could_use_them;
} KernelShape;

typedef struct {
    KernelShape shape;
    float occupancy_percent;
    uint64_t occurrences, total_ns, min_ns, max_ns;
} KernelRow;

/* What fills a step on a GPU or a CPU. Where several overlap, the later in this list counts. */
typedef enum {
    ACTIVITY_UNKNOWN,
    ACTIVITY_HOST_COMPUTE,
    ACTIVITY_HOST_TO_HOST,
    ACTIVITY_HOST_TO_DEVICE,
    ACTIVITY_COLLECTIVES,
    ACTIVITY_WAIT_INPUT,
    ACTIVITY_DEVICE_TO_DEVICE,
    ACTIVITY_DEVICE_TO_HOST,
    ACTIVITY_COMPUTE_32,
    ACTIVITY_COMPUTE_16,
    ACTIVITY_KINDS,
} Activity;

/* What fills a step on a TPU core. */
typedef enum {
    TPU_OTHER_WORK,
    TPU_INFEED,
    TPU_OUTFEED,
    TPU_HOST_TRANSFER,
    TPU_EMBEDDING_INFEED,
    TPU_EMBEDDING_OUTFEED,
    TPU_ACTIVITY_KINDS,
} TpuActivity;

enum { GPU_CORE = 1, CORES_PER_HOST = 1000, FIRST_SPARSE_CORE = 1000000 };

/* A step on one TPU core, or on all GPUs or CPUs of one host. */
typedef struct {
    uint32_t core;
    StrId name, host;
    bool has_details; /* The capture describes the core. */
    uint32_t ordinal;
    uint64_t start_ps, duration_ps;
    uint64_t activity_ps[ACTIVITY_KINDS], tpu_ps[TPU_ACTIVITY_KINDS];
    uint32_t first_reduction, reduction_count;
} CoreStep;

/* One core's part in an all-reduce. */
typedef struct {
    uint64_t id, duration_ps;
} Reduction;

/* A program's work: all of it, and that of its infeeds and outfeeds. */
typedef struct {
    uint64_t time_ps, feed_ps;
    OpWork without_feeds, feeds;
} ProgramWork;

typedef struct {
    uint32_t number;
    uint32_t first_core, core_count;
    ProgramWork work; /* Only on TPUs. */
} RunStep;

typedef struct {
    uint64_t id;
    StrId name;
} ProgramName;

typedef struct {
    StrId name;
    bool has_device;
    uint32_t first_step, step_count; /* Until the hosts' steps are joined. */
} StatsHost;

/* A custom call that states no FLOPs may be doing nothing but wait, so it counts only as likely work. */
typedef enum { DUTY_SURE, DUTY_LIKELY, DUTY_KINDS } Duty;

typedef struct {
    StatsParts parts;
    StatsRules rules;
    Hardware hardware;
    StrId device_type;
    uint32_t device_count;
    Limits limits;
    bool is_training, steps_never_meet, may_serve, has_counters, has_sparse_cores;
    double matrix_unit_percent, hbm_percent;           /* Summed over the hosts. */
    uint32_t matrix_unit_hosts;                        /* Those that state it. */
    uint64_t busy_ps[DUTY_KINDS], idle_ps[DUTY_KINDS]; /* Of TPU chips. */
    uint64_t barrier_ps, barrier_count;                /* Cores waiting for each other. */
    uint64_t compute_16_ps, compute_32_ps;
    uint64_t enqueue_ps, enqueue_period_ps; /* How long hosts fed devices, and how often. */
} RunFacts;

typedef struct {
    Arena arena;
    Interner strings;
    RunFacts facts;
    VEC(StatsHost) hosts;
    OpTable device_ops, host_ops;
    OpRows children;
    VEC(KernelRow) kernels; /* The longest in total first. */
    VEC(RunStep) steps;
    VEC(CoreStep) cores;
    VEC(Reduction) reductions;
    VEC(ProgramName) programs;
    VEC(StrId) errors, warnings; /* That the profiler recorded. */
} OpStats;

/* It must not move afterward. */
void op_stats_init(OpStats *stats, StatsParts parts, StatsRules rules);
void op_stats_free(OpStats *stats);

/* After a failure the statistics are of no use. */
bool op_stats_add_host(OpStats *stats, const char *path, Notices *notices, Error *err);

/* Keeps the steps that all hosts took part in, and the longest kernels. */
void op_stats_finish(OpStats *stats);

static inline Str stats_text(const OpStats *stats, StrId id)
{
    return interned(&stats->strings, id);
}

/* ---- op_table.c ---- */

#define IDLE_OP "IDLE"

/* The row, which is made if it is new: it then has no category and no occurrences. Valid until the next is made. */
OpRow *op_table_row(OpTable *table, Arena *arena, uint64_t program, StrId name);

void op_work_add(OpWork *sum, const OpWork *work, uint64_t times);
void op_sums_add(OpSums *sum, const OpSums *more);
void program_work_add(ProgramWork *sum, const ProgramWork *more);

/* What an HLO category says of its operators. */
bool category_holds_other_ops(Str category);
bool category_is_feed(Str category);

/* ---- kernels.c ---- */

/* Sets the shape, but for its names, from the stat `kernel_details`. Returns the occupancy in percent. */
double kernel_read_launch(KernelShape *shape, Str details);

/* As far as names tell. */
bool kernel_uses_tensor_cores(Str kernel);
bool op_could_use_tensor_cores(Str op);
bool equation_is_product_of_two(Str equation);

/* ---- tpu_steps.c: one step over all TPU cores, in milliseconds and percent ---- */

typedef struct {
    double compute, infeed, outfeed, idle, host_transfer, embedding_wait;
    double reduction_compute, reduction_sync;
    double infeed_percent_mean, infeed_percent_min, infeed_percent_max;
    double sparse_compute, sparse_idle, sparse_step;
    const CoreStep *longest_infeed; /* Or NULL. */
} TpuStepTimes;

TpuStepTimes tpu_step_times(const OpStats *stats, const RunStep *step);

static inline double tpu_step_busy_ms(const TpuStepTimes *times)
{
    return times->compute + times->embedding_wait + times->infeed + (times->reduction_compute + times->reduction_sync) +
           times->outfeed;
}
