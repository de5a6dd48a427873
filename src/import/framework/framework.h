/* framework.h: a capture of the PyTorch or MindSpore profiler, joined to the CANN capture in it.
 *
 * An operator on the host launches work on the device. With torch_npu's task queue it only enqueues that, and
 * another thread dequeues it and calls CANN. Times are Unix ns, and rows refer to each other by number or NONE. */
#pragma once

#include "capture/framework_layout.h"
#include "import/msprof/msprof.h"

typedef enum {
    HOST_OPERATOR,
    HOST_PYTHON,     /* MindSpore's frames; PyTorch's are in `frames`. */
    HOST_INSTANT,    /* MindSpore's, as are the next two. */
    HOST_FLOW_START, /* Only the start of an arrow. */
    HOST_CPU_KERNEL,
} HostOpKind;

/* The types of rows in the table PYTORCH_API. */
typedef enum { API_OPERATOR = 50001, API_QUEUE, API_PYTHON, API_RANGE } ApiType;

typedef enum { OP_SHAPES, OP_TYPES, OP_STACK, OP_MODULES, OP_FLOPS, OP_DETAILS } OpDetail;

typedef struct {
    int64_t start_ns, end_ns;
    int64_t sequence; /* What ties a backward operator, or the end of a MindSpore flow, to its cause; or -1. */
    uint32_t thread, forward_thread;
    uint32_t parent; /* In one tree over all threads, as torch_npu builds it. */
    StrId name;
    StrId details[OP_DETAILS]; /* As results show them: with a line break after each ";" in the first three. */
    uint8_t has_details;       /* A bit for each that was recorded, even if empty. */
    uint8_t kind;              /* HostOpKind */
} HostOp;

typedef struct {
    int64_t start_ns, end_ns;
    uint64_t correlation;
    uint32_t thread;
    StrId name;     /* With "Enqueue" or "Dequeue". */
    uint32_t cause; /* For an enqueue its operator, and for a dequeue its enqueue. */
} QueueSpan;

typedef VEC(QueueSpan) QueueSpans;

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t thread;
    StrId name;
    uint32_t id, parent_id;
    uint32_t module; /* Which instance of its class, or NONE for a function. */
} PythonFrame;

/* The caching allocator logs a release when the tensor goes, and the end of its activity when streams are done. */
typedef enum { MEMORY_ALLOCATE, MEMORY_RELEASE, MEMORY_INACTIVE, MEMORY_CHANGES } MemoryChange;

/* Figures that a release does not record are NO_VALUE. */
typedef struct {
    int64_t time_ns;
    uint64_t address;
    int64_t size, allocated, reserved, active, stream;
    uint32_t thread;
    StrId owner;
    int16_t device;
    uint8_t change; /* MemoryChange */
    bool is_workspace, is_external;
} MemoryRecord;

typedef VEC(MemoryRecord) MemoryRecords;

typedef struct {
    const MemoryRecord *records[MEMORY_CHANGES]; /* Only the first is always there. */
} Allocation;

/* Who launched one piece of the device's work. */
typedef struct {
    int64_t launch_ns; /* NO_VALUE when no call is known. */
    uint32_t thread;
    uint32_t op;
    uint32_t enqueue;
} WorkCause;

typedef struct {
    StrId label; /* Its number, as text. */
    uint32_t op;
    Interval host_ns;
    Interval range_ns; /* Device events that start in it belong to it. INTERVAL_NONE if it launched nothing. */
} FrameworkStep;

/* One step on one device. Events of the Overlap Analysis count whole, in the step in which they start. */
typedef struct {
    uint16_t device;
    uint32_t step; /* NONE in a capture without steps. */
    int64_t parts_ns[TIME_PARTS];
    int64_t bubble_ns, preparing_ns;
    Interval cover_ns;  /* Of all its events. */
    Interval window_ns; /* Of those that do not overlap, so that the windows of steps do not either. */
    int64_t first_work_ns;
} StepTime;

/* A step as the model gets it. */
typedef struct {
    uint16_t device;
    int64_t number;
    Interval time_ns;
    bool only_totals; /* Its operators are gone, and `parts_ns` is all that is known. */
    int64_t parts_ns[TIME_PARTS];
} StepWindow;

typedef struct {
    Interval time_ns;
    StrId operation, stage, info;
} DatasetEvent;

typedef struct {
    StrId name, shapes;
} ShapeRecord;

/* Finds the first of some spans that holds a time. Spans are added by thread, and in order within each. */
typedef struct {
    int64_t start_ns, reach_ns; /* The latest end so far. */
    uint32_t thread, row;
} IndexedSpan;

typedef VEC(IndexedSpan) SpanIndex;

typedef struct {
    Arena arena;
    Interner strings;
    FrameworkLayout layout;
    FrameworkSettings settings;
    bool is_framework; /* False for the stored results of msprof alone. */
    bool has_cann;
    Msprof cann;
    OverlapSpans overlap;
    uint32_t pid;

    VEC(HostOp) ops;               /* By start. */
    QueueSpans enqueues, dequeues; /* By end. */
    VEC(PythonFrame) frames;
    Intervals collections;
    VEC(DatasetEvent) dataset;
    VEC(ShapeRecord) shapes;

    MemoryRecords memory;         /* The allocator's totals, by time. */
    MemoryRecords memory_changes; /* The same rows for PyTorch. MindSpore logs the two apart. */
    VEC(Allocation) allocations;  /* By time. */

    WorkCause *causes; /* One for each piece of `cann`'s work. */
    VEC(FrameworkStep) steps;
    SpanIndex step_index;
    VEC(StepTime) step_times; /* By device, then step. */
    VEC(StepWindow) step_windows;
} Framework;

/* The capture must not move after this, and needs `framework_free`. */
void framework_init(Framework *capture);
void framework_free(Framework *capture);

/* Lists the files and reads the settings. */
bool framework_open(Framework *capture, const char *path, Notices *notices, Error *err);

/* For a caller that goes on although collection may never have stopped. */
void framework_report_unstopped(Framework *capture, Notices *notices);

/* Whether every part that the profiler recorded is still there in raw form. */
bool framework_has_raw_data(Framework *capture);

/* Reads and joins the raw data. Damage goes to `notices`; it fails only when nothing can be read. */
bool framework_read(Framework *capture, const MsprofOptions *options, Notices *notices, Error *err);

/* Sets `allocations`, which only the memory tables need. */
void framework_find_allocations(Framework *capture);

/* Whether results hold anything that `framework_read_results` can use. */
bool framework_can_read_results(const Results *results);

/* Reads the database, or else the CSV files. They may also be msprof's. */
bool framework_read_results(Framework *capture, const char *path, const Results *results, Detail detail,
                            Notices *notices, Error *err);

void framework_fill_profile(const Framework *capture, Detail detail, Profile *profile);

bool framework_is_step(Str operator_name);

/* The row of the step that a device event starting then belongs to, or NONE. */
uint32_t framework_step_at(const Framework *capture, int64_t time_ns);

/* MindSpore goes by the launch where it knows one. */
uint32_t framework_step_of_work(const Framework *capture, size_t work);

static inline Str framework_text(const Framework *capture, StrId id)
{
    return interned(&capture->strings, id);
}

static inline bool framework_is_mindspore(const Framework *capture)
{
    return capture->layout.kind == FRAMEWORK_MINDSPORE;
}

/* Whether results tell the steps' kernels and collectives apart. */
static inline bool framework_labels_steps(const Framework *capture)
{
    const FrameworkSettings *settings = &capture->settings;
    return capture->step_index.count &&
           (!framework_is_mindspore(capture) || (settings->has_schedule && !settings->whole_graphs));
}

/* The framework's numbers are those of the devices that it may see, so CANN's counts where there is one. */
static inline int framework_device(const Framework *capture, const MemoryRecord *record)
{
    return capture->cann.devices.count == 1 ? capture->cann.devices.at[0].number : record->device;
}

/* MindSpore's MB of memory_record.csv is 1000 KB. */
static inline double memory_record_unit(const Framework *capture)
{
    return framework_is_mindspore(capture) ? 1024000 : 1048576;
}

/* ---- Searching ---- */

void span_index_add(SpanIndex *index, Arena *arena, uint32_t thread, Interval time_ns, uint32_t row);

/* Both ends count. NONE when no span holds the time. */
uint32_t span_index_find(const SpanIndex *index, uint32_t thread, int64_t time_ns);

typedef bool OpFilter(Str name);

/* The operators that a filter accepts, by thread and then start. */
typedef VEC(uint32_t) ThreadOrder;
ThreadOrder thread_order(const Framework *capture, Arena *arena, OpFilter *accepts);

/* The last of them on the thread that starts by then, or NONE. */
uint32_t thread_order_find(const Framework *capture, const ThreadOrder *order, uint32_t thread, int64_t time_ns);

SpanIndex span_index_of_ops(const Framework *capture, Arena *arena, OpFilter *accepts);
SpanIndex span_index_of_dequeues(const Framework *capture, Arena *arena);
