/* msprof.h: a raw Ascend capture, decoded and joined. Times are Unix ns, and rows refer to each other by number.
 *
 * The host records each task that it hands to a stream (a Launch) inside the calls that caused it. The device
 * records when tasks ran (a Task). A graph is launched once and replayed, so a launch can have many tasks. */
#pragma once
#include "base/interner.h"
#include "base/notices.h"
#include "capture/msprof_layout.h"
#include "import/msprof/chips.h"
#include "import/msprof/clock.h"
#include "import/msprof/codes.h"
#include "import/msprof/metrics.h"
#include "import/msprof/samplers.h"
#include "model/intervals.h"
#include "model/profile.h"

/* No model, no context, or no row. */
#define NONE UINT32_MAX

/* Strings whose ids are fixed. */
typedef enum {
    WORD_NA = 1,
    WORD_ZERO,
    WORD_UNKNOWN,
    WORD_YES,
    WORD_NO,
    WORD_STATIC,
    WORD_DYNAMIC,
    WORD_FFTS_PLUS,
    WORD_MEMCPY_ASYNC,
    WORD_MSTX,
    WORD_COUNT,
} Word;

typedef struct {
    int number;
    uint32_t pid;
    StrId label; /* Such as "NPU:0". */
    Clock clock;
    int64_t uptime_ns; /* Its own, at the moment of `clock`. */
    int64_t start_ns, end_ns;
    bool has_clock, has_end;
    double nominal_mhz;
    int64_t cores[UNIT_COUNT];
    size_t first_task, task_count;
} AscendDevice;

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t connection; /* Counts from 1 over all the calls that were recorded. */
    uint32_t thread;
    StrId name, mode, item;
    uint16_t level;
    bool starts_flow;
} Call;

typedef enum { TENSOR_FORMATS, TENSOR_TYPES, TENSOR_SHAPES, TENSOR_FACETS } TensorFacet;

/* Lists such as "ND;ND". Shapes stand inside double quotes. Row 0 is all N/A. */
typedef struct {
    StrId inputs[TENSOR_FACETS], outputs[TENSOR_FACETS];
} Tensors;

typedef struct {
    StrId name, type, state, hf32, attributes;
    StrId core_name;
    uint32_t core; /* A CORE_ value, or NONE. */
    uint32_t tensors;
    uint32_t blocks, mix_blocks;
    bool drives_collective_on_cpu, drives_collective_on_vector; /* Kernels that only carry a collective out. */
    bool omits_model; /* Known only by its kernel's name, so that op_summary shows none. */
} Operator;

/* The dimensions of a SIMT kernel, such as "4,2,1". */
typedef struct {
    StrId grid, block;
} ThreadShape;

/* Its row number is the database's globalTaskId. A task that only the device saw gets a launch with no time. */
typedef struct {
    int64_t time_ns;
    uint32_t connection; /* The call behind it, or NONE. */
    uint32_t model, context;
    StrId type, kernel_name;
    uint32_t op, transfer, copy; /* Or NONE. */
    uint32_t task;
    uint16_t device, stream, batch;
    bool ends_flow;
    bool spans_busy_time; /* Counts toward the span in which a device is "free" or not. */
} Launch;

typedef struct {
    int64_t start_ns, end_ns;
    double duration_ns;
    float start_fraction_ns;
    uint32_t launch;
    uint32_t counters; /* Or NONE. */
    StrId device_type;
    bool has_subtasks;         /* Which cover the same time. */
    bool follows_context_zero; /* A part of a task that has a context 0. */
} Task;

typedef struct {
    uint32_t launch;
    uint32_t units[UNIT_COUNT]; /* Rows of `unit_counters`. Row 0 is all zeros, for a unit that was idle. */
    uint32_t device;            /* A row of `devices`. */
} TaskCounters;

typedef struct {
    double value;
    uint32_t task;
    StrId label;
} StoredMetric;

typedef struct {
    uint64_t bytes;
    uint32_t launch;
    uint16_t direction;
} Copy;

/* A collective as the host launched it. */
typedef struct {
    uint64_t count;
    uint32_t connection, model;
    StrId name, type, algorithm;
    StrId group, group_hash;
    uint16_t data_type;
    int8_t relay, retry;
} CollectiveCall;

/* One task of a collective, as the host described it. */
typedef struct {
    uint64_t bytes, notify_id;
    double estimated_us;
    uint32_t call; /* A row of `collective_calls`. */
    StrId name, group, group_hash;
    uint32_t local_rank, remote_rank, rank_count;
    int32_t plane; /* -1 when the host did not describe it. */
    uint16_t data_type, link, transport, rdma;
    bool is_master;
} Transfer;

/* One run of a collective on a device. */
typedef struct {
    int64_t start_ns, end_ns;
    double duration_ns;
    uint32_t id; /* Rises from row to row. */
    uint32_t call;
    StrId name, group;
    uint32_t rank_count;
    uint16_t device;
    bool is_fused; /* With a matrix product (MC2). Its kernels stand for it in the summaries. */
} Collective;

typedef struct {
    int64_t start_ns, end_ns;
    double duration_ns;
    double bandwidth; /* GB/s */
    float start_fraction_ns;
    uint32_t launch;
    uint32_t collective_id;
    StrId collective_name;
} CollectiveTask;

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t model, iteration;
    uint16_t device;
} StepSpan;

/* Times that were not marked are 0. */
typedef struct {
    int64_t start_ns, end_ns, forward_ns, backward_ns;
    int64_t forward_to_backward_ns, refresh_ns, data_wait_ns;
    uint32_t model, number;
    uint32_t first_reduce, reduce_count;
    uint16_t device;
    bool from_framework; /* Marked by index around eager work, and not by a graph. */
} Iteration;

enum { USER_RANGE_NO_CONNECTION = 4000000000u };

typedef struct {
    int64_t start_ns, end_ns;
    uint64_t payload;
    uint64_t connection; /* Of an extended range, which the device can mark too. */
    uint32_t pid, thread, category, event, payload_type, message_type;
    StrId message, domain;
    uint32_t device_mark; /* Or NONE. */
} UserRange;

typedef struct {
    int64_t start_ns, end_ns;
    uint64_t connection;
    uint32_t model;
    StrId message;
    uint16_t device, stream;
    uint32_t task;
} DeviceMark;

typedef struct {
    uint64_t bytes[5]; /* Input, output, weight, workspace, total. */
    uint32_t model;
    StrId name, originals;
} Fusion;

/* In the order of the quantities of the power log. */
typedef enum { READING_FREQUENCY, READING_CORE_MV, READING_BUS_MV, READING_KINDS } ReadingKind;

typedef struct {
    int64_t time_ns;
    uint32_t value;
    uint16_t device;
} Reading;

typedef struct {
    int64_t time_ns;
    uint64_t ddr_bytes, hbm_bytes;
    uint16_t device;
    bool whole_device; /* Else this process's share. */
} MemorySample;

typedef struct {
    int64_t time_ns, bytes;
    uint32_t module;
    uint16_t device;
} ModuleMemorySample;

/* GE took memory for an operator, or gave it back. */
typedef struct {
    int64_t time_ns;
    uint64_t address;
    int64_t bytes;               /* Negative for a release. */
    int64_t allocated, reserved; /* Totals afterward. */
    StrId name;
    uint32_t thread;
    uint16_t device; /* As the process numbers it, so it may be none of the capture's. */
    bool is_named;   /* Else the name is a hash. */
} GraphMemoryChange;

/* What the compiler of a static graph set aside, and between which of its nodes. */
typedef struct {
    int64_t bytes;
    uint64_t first_node, last_node, graph;
    StrId name, model;
} PlannedMemory;

/* Of one task's requests to the L2 cache. */
typedef struct {
    double hit_ratio, eviction_ratio;
    StrId name;
    uint16_t device, stream, task;
} CacheUse;

/* A kernel as the AI CPU timed it. */
typedef struct {
    int64_t start_ns;
    double compute_us, copy_us, task_us, dispatch_us, total_us;
    StrId name;
    uint16_t device, stream, task;
} CpuKernel;

/* A group whose collectives the AI CPU carries out. */
typedef struct {
    StrId name, hash;
} ServedGroup;

/* One of the groups that use a worker stream. Links are counted from 1. */
typedef struct {
    uint32_t group, next;
} WorkerLink;

/* A part of one turn of a fused collective, on the AI CPU or on the cube cores. */
typedef struct {
    int64_t start_ns, end_ns;
    StrId name;
    uint16_t device, stream, task;
} TurnPhase;

typedef VEC(Reading) Readings;
typedef VEC(StepSpan) StepSpans;

typedef struct {
    Arena arena;
    Interner strings;
    MsprofLayout layout;

    int chip;
    bool level_zero;    /* Operators have only names. */
    bool has_batches;   /* Flips tell apart the tasks that share an id. */
    bool attached_late; /* Profiling joined a running process. */
    uint32_t pid;
    StrId chip_name, process_name, host_name, host_uid;
    int64_t rank; /* Or -1. */
    Clock host_clock;
    int64_t host_clock_read_ns; /* Its monotonic time as it was read, before the correction for the reading's delay. */
    int64_t start_ns, end_ns;

    int64_t usual_device;      /* For stored rows that name none. */
    VEC(AscendDevice) devices; /* By number. */
    VEC(Call) calls;           /* By start. */
    VEC(Tensors) tensors;
    VEC(Operator) operators;
    VEC(ThreadShape) thread_shapes;
    Map thread_shape_of_operator; /* From 1. */
    VEC(Launch) launches;
    VEC(Task) tasks; /* By device, then start. */
    Metrics metrics;
    VEC(TaskCounters) counters;
    VEC(UnitCounters) unit_counters;
    VEC(StoredMetric) stored_metrics; /* Instead of the above, in a capture that is read from its results. */
    VEC(Copy) copies;
    VEC(CollectiveCall) collective_calls;
    VEC(Transfer) transfers;
    VEC(Collective) collectives; /* By device, then the start of their first task; a device's fused ones last. */
    VEC(CollectiveTask) collective_tasks;
    uint32_t collective_count; /* With those that have no row: the next id. */
    VEC(ServedGroup) served_groups;
    VEC(WorkerLink) worker_links;
    Map server_streams, worker_streams; /* To a served group and to a first link, from 1. */
    Map outer_call_names;               /* From a serving kernel's connection to its collective's name. */
    VEC(TurnPhase) turn_phases;
    VEC(Iteration) iterations; /* By device, then end. */
    StepSpans reduces, fetches;
    VEC(UserRange) user_ranges;
    VEC(DeviceMark) device_marks;
    VEC(Fusion) fusions;
    Map hashes; /* To string ids, plus one. */
    Map model_names;
    Readings readings[READING_KINDS];
    VEC(MemorySample) memory;
    VEC(ModuleMemorySample) module_memory;
    VEC(GraphMemoryChange) graph_memory; /* As recorded. */
    VEC(PlannedMemory) planned_memory;
    VEC(CacheUse) cache_uses;
    VEC(CpuKernel) cpu_kernels; /* By device, then start. */
    Measurements samples[SAMPLER_COUNT];
} Msprof;

typedef struct {
    bool skip_counters; /* Leaves `counters` empty. Their files are still checked for size. */
} MsprofOptions;

/* Damage goes to `notices`, and reading goes on. It fails only when nothing can be read. The capture must not
 * move afterward, and needs `msprof_free` either way. */
bool msprof_read(Msprof *capture, const char *path, const MsprofOptions *options, Notices *notices, Error *err);
void msprof_free(Msprof *capture);

/* A capture that holds nothing. The same rules apply. */
void msprof_init(Msprof *capture);

/* Where a device's time goes, as msprof's Overlap Analysis tracks show it. */
typedef struct {
    Interval time_ns;
    uint16_t device;
    uint8_t part; /* TIME_COMPUTE to TIME_IDLE, which are also msprof's numbers for them. */
} OverlapSpan;

typedef VEC(OverlapSpan) OverlapSpans;

/* By device, then part, then time. */
OverlapSpans msprof_overlap(const Msprof *capture, Arena *arena);

typedef struct {
    const GraphMemoryChange *taking, *release; /* The second may be NULL. */
} GraphAllocation;

typedef VEC(GraphAllocation) GraphAllocations;

/* From the changes since `from_ns`. Those that were released come first, in that order. */
GraphAllocations msprof_graph_allocations(const Msprof *capture, int64_t from_ns, Arena *arena);

/* The capture's number for the device: a process numbers only those that it may see. */
static inline int graph_memory_device(const Msprof *capture, const GraphMemoryChange *change)
{
    return capture->devices.count == 1 ? capture->devices.at[0].number : change->device;
}

/* A piece of work is a task or a collective. They are numbered together, tasks first. */
static inline size_t msprof_work_count(const Msprof *capture)
{
    return capture->tasks.count + capture->collectives.count;
}

static inline Interval msprof_work_time(const Msprof *capture, size_t work)
{
    if (work < capture->tasks.count)
        return (Interval){capture->tasks.at[work].start_ns, capture->tasks.at[work].end_ns};

    const Collective *run = &capture->collectives.at[work - capture->tasks.count];
    return (Interval){run->start_ns, run->end_ns};
}

/* Makes `part` a view of one iteration, with its own rows in `arena`. Model NONE means a framework's step. */
bool msprof_select_iteration(const Msprof *capture, uint32_t model, uint32_t iteration, uint32_t count, Arena *arena,
                             Msprof *part, Error *err);

/* The row of the call with this connection number, or NONE. */
uint32_t msprof_find_call(const Msprof *capture, uint32_t connection);

/* Adds the capture to `profile`. Unless it is NULL, `op_of_work` gets each piece's row of `ops`, or NO_ROW. */
void msprof_fill_profile(const Msprof *capture, Detail detail, Profile *profile, uint32_t *op_of_work);

static inline Str msprof_text(const Msprof *capture, StrId id)
{
    return interned(&capture->strings, id);
}

/* Every row that names a device names one of these. */
static inline const AscendDevice *msprof_device(const Msprof *capture, int number)
{
    const AscendDevice *device = capture->devices.at;
    while (device->number != number)
        device++;
    return device;
}

/* As msprof shows it: -1 when no call is known. */
static inline int64_t launch_connection(const Launch *launch)
{
    return launch->connection == NONE ? -1 : (int64_t)launch->connection;
}

static inline const Transfer *collective_task_transfer(const Msprof *capture, const CollectiveTask *task)
{
    return &capture->transfers.at[capture->launches.at[task->launch].transfer];
}

static inline const Launch *task_launch(const Msprof *capture, const Task *task)
{
    return &capture->launches.at[task->launch];
}

/* NULL for a task that is no operator. */
static inline const Operator *launch_operator(const Msprof *capture, const Launch *launch)
{
    return launch->op == NONE ? NULL : &capture->operators.at[launch->op];
}

/* NULL unless the launch is of a SIMT kernel. */
static inline const ThreadShape *launch_thread_shape(const Msprof *capture, const Launch *launch)
{
    uint32_t number = capture->thread_shapes.count ? map_get(&capture->thread_shape_of_operator, launch->op) : 0;
    return number ? &capture->thread_shapes.at[number - 1] : NULL;
}

/* The host's name for the kind of task, unless the device's says more. */
static inline StrId task_type(const Launch *launch, const Task *task)
{
    return launch->type == WORD_FFTS_PLUS || launch->type == WORD_UNKNOWN ? task->device_type : launch->type;
}

/* The operator's kind of core where that is known, else `task_type`. */
static inline StrId task_shown_type(const Msprof *capture, const Task *task)
{
    const Launch *launch = task_launch(capture, task);
    const Operator *op = launch_operator(capture, launch);
    return op && op->core_name != WORD_NA ? op->core_name : task_type(launch, task);
}

static inline bool operator_computes(const Operator *op)
{
    return op && !op->drives_collective_on_cpu && !op->drives_collective_on_vector;
}

static inline double counter_metric(const Msprof *capture, const TaskCounters *counters, const Metric *metric)
{
    uint32_t unit = counters->units[metric->unit];
    return unit ? metric_value(metric, &capture->unit_counters.at[unit],
                               capture->devices.at[counters->device].nominal_mhz)
                : 0;
}

/* N/A when the capture does not name the model. */
static inline StrId msprof_model_name(const Msprof *capture, uint32_t model)
{
    StrId name = map_get(&capture->model_names, model);
    return name ? name : WORD_NA;
}

/* The low 16 bits are the blocks, and the high ones the ratio of the other unit's blocks to them. */
void operator_set_blocks(Operator *op, uint32_t blocks_and_ratio);

/* What the names of tasks, calls and operators imply. */
bool task_type_spans_busy_time(Str type);
bool call_name_is_event(Str name);
void operator_note_name(Operator *op, Str name);

/* What is known of a collective's task that nothing describes. */
extern const Transfer undescribed_transfer;

/* How many tasks after a run of RDMA payloads complete it: notifications, and a barrier unless point to point. */
size_t rdma_closing_tasks(Str collective_name);

/* From the start of one task to the end of another. */
static inline double collective_tasks_span_ns(const CollectiveTask *first, const CollectiveTask *last)
{
    return (double)(last->start_ns - first->start_ns) + (last->start_fraction_ns - first->start_fraction_ns) +
           last->duration_ns;
}

/* As the timeline shows it. */
static inline StrId msprof_work_name(const Msprof *capture, size_t work)
{
    if (work >= capture->tasks.count)
        return capture->collectives.at[work - capture->tasks.count].name;

    const Launch *launch = task_launch(capture, &capture->tasks.at[work]);
    return launch->op != NONE ? launch_operator(capture, launch)->name : task_type(launch, &capture->tasks.at[work]);
}
