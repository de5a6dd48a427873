/* host_stats.h: the stages that add one host to a run's statistics. */
#pragma once
#include "import/xplane/groups.h"
#include "import/xplane/op_stats.h"
#include "import/xplane/programs.h"

typedef struct {
    OpStats *stats;
    XSpace *space;
    XPrograms programs;
    VEC(XPlane *) devices;
    StrId name;
    Arena scratch;
} Host;

static inline StrId host_keep(Host *host, Str text)
{
    return intern_untrusted(&host->stats->strings, text);
}

/* op_table.c: adds the totals of one device or thread, and its idle time. */
void op_table_close_part(OpTable *table, Arena *arena, Interner *strings, OpTotals part);

/* devices.c */

typedef struct {
    Str type; /* Such as "Nvidia GPU (Hopper)". */
    Str vendor;
    uint64_t cores;
    Limits limits;
} DeviceFacts;

DeviceFacts device_facts(Arena *arena, const XPlane *plane);

/* gpu_ops.c, tpu_ops.c, host_ops.c */
void add_gpu_ops(Host *host);
void add_tpu_ops(Host *host);
void add_host_ops(Host *host);

/* The name of an event's instruction: the last of a nested list. */
Str innermost_hlo_op(const XStats *stats);

/* kernels.c */

typedef struct {
    uint64_t occurrences, total_ns, min_ns, max_ns;
} KernelTimes;

typedef struct {
    Interner shapes;
    size_t first; /* The host's first row. */
    Interner launch_texts;
    VEC(KernelRow) launches; /* What each of those says. */
} KernelIndex;

/* `framework_op` is that of the kernel's instruction, or NULL. */
void add_kernel(Host *host, KernelIndex *index, Str name, const XStats *site, const Str *framework_op,
                KernelTimes times);

/* Sorts the rows from `first` on, and keeps the longest. */
void keep_longest_kernels(OpStats *stats, size_t first);

/* activities.c: the steps of GPUs and CPUs */
void add_gpu_steps(Host *host);
void add_cpu_steps(Host *host);
Activity activity_of_kernel(Str name, Str shapes);

/* How long the host waited for input or fed it, as a position plus one in `input_ps` for each group. */
typedef struct {
    Map groups;
    VEC(uint64_t) input_ps;
} HostInput;

HostInput host_input_times(Host *host);

/* tpu_kinds.c: what a TPU's dictionary says of its operators */

typedef struct {
    bool is_counted;        /* It names a program and a symbol. */
    bool adds_work_of_runs; /* A custom call's events may state work of their own. */
    bool may_wait, is_off_duty, is_feed, holds_other_ops, names_framework_op, is_barrier;
    TpuActivity activity;
    OpWork work; /* Of one run. */
    uint64_t program;
    uint32_t name_hash, provenance_hash; /* For `interner_foresee`. */
} TpuKind;

TpuKind tpu_kind_of(const XPlane *plane, const XKind *kind);

/* A row without sums. Its children are `extra`, those of the dictionary, and the instructions of its fusion. */
OpRow tpu_describe_op(Host *host, const XPlane *plane, const XKind *kind, const OpRows *extra);

/* tpu_steps.c */

/* What one core did in one group. */
typedef struct {
    int32_t group;
    uint64_t op_ps, tpu_ps[TPU_ACTIVITY_KINDS];
    ProgramWork work;
    VEC(Reduction) reductions;
} CoreGroup;

typedef struct {
    const XPlane *plane;
    Map numbers;
    VEC(CoreGroup) groups;
} CoreGroups;

void add_tpu_steps(Host *host, const CoreGroups *cores, size_t count);

/* False where the capture does not describe the core. */
bool tpu_core_details(const XPlane *plane, uint32_t *ordinal, uint32_t *chip);

/* join_steps.c */
void join_steps_of_hosts(OpStats *stats);
