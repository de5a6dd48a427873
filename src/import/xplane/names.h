/* names.h: the names that carry meaning in an XSpace. Ids are local to a plane, so only names can. */
#pragma once
#include "base/base.h"

/* Decoding an event looks only at the first two runs of these. */
typedef enum {
    STAT_OTHER,

    /* Different for each event: */
    STAT_PRODUCER_TYPE,
    STAT_PRODUCER,
    STAT_CONSUMER_TYPE,
    STAT_CONSUMER,
    STAT_CONSUMER_PROCESS,
    STAT_ROOT,
    STAT_ASYNC,
    STAT_CORRELATION,
    STAT_GROUP,
    STAT_FLOW,

    /* The same for many events, which then share a site: */
    STAT_TF_OP,
    STAT_FIRST_OF_SITE = STAT_TF_OP,
    STAT_HLO_OP,
    STAT_HLO_MODULE,
    STAT_PROGRAM,
    STAT_KERNEL_DETAILS,
    STAT_SHAPE,
    STAT_EQUATION,
    STAT_EAGER,
    STAT_STEP_NAME,
    STAT_STAGE_ID,
    STAT_STAGE_NAME,
    STAT_STAGE_CATEGORY,
    STAT_DEVICE_ORDINAL,
    STAT_GRAPH_EXECUTION,
    STAT_GRAPH,
    STAT_SOURCE,
    STAT_FLOPS,
    STAT_BYTES,
    STAT_LAST_OF_SITE = STAT_BYTES,

    /* Other stats of events: */
    STAT_ID,
    STAT_STEP_NUMBER,
    STAT_ITERATION,
    STAT_GRAPH_TYPE,
    STAT_IS_FUNCTION,
    STAT_REQUEST,
    STAT_QUEUE,
    STAT_QUEUE_ADDRESS,
    STAT_RUN,
    STAT_CORE_TYPE,
    STAT_DEVICE_ID,
    STAT_SCOPE_RANGE,
    STAT_COPY_DETAILS,
    STAT_DEVICE_OFFSET,
    STAT_DEVICE_DURATION,
    STAT_STEP_IDLE,
    STAT_TIME_SCALE,
    STAT_DMA_STALL,
    STAT_ENERGY,
    STAT_MODEL_FLOPS,
    STAT_ALL_REDUCE,
    STAT_OFFLOAD_CORE,
    STAT_OFFLOAD_START,
    STAT_COUNTER_VALUE,
    STAT_TF_OP_NAME,
    STAT_FILL_DETAILS,
    STAT_OCCUPANCY,

    /* Of a server's requests and batches: */
    STAT_MODEL,
    STAT_LAYOUT,
    STAT_REQUEST_SIZE,
    STAT_PADDING,
    STAT_PADDED_SIZE,

    /* Of hardware counters: */
    STAT_COUNTER,
    STAT_COUNTER_ABOUT,
    STAT_COUNTER_SETS,
    STAT_CHIP,

    /* Of memory events: */
    STAT_ALLOCATOR,
    STAT_INDEX_ON_HOST,
    STAT_BYTES_RESERVED,
    STAT_BYTES_ALLOCATED,
    STAT_BYTES_AVAILABLE,
    STAT_FRAGMENTATION,
    STAT_PEAK_BYTES,
    STAT_REQUESTED_BYTES,
    STAT_ALLOCATION_BYTES,
    STAT_ADDRESS,
    STAT_REGION_TYPE,
    STAT_DATA_TYPE,

    /* Of kinds of events: */
    STAT_SYMBOL,
    STAT_CATEGORY,
    STAT_DUPLICATE_OF,
    STAT_SOURCE_STACK,
    STAT_ACCESSES,
    STAT_RAW_BYTES,
    STAT_SHAPE_WITH_LAYOUT,
    STAT_HLO_PROTO,

    /* Of planes: */
    STAT_PROCESS,
    STAT_START_TIME,
    STAT_CORE_DETAILS,
    STAT_MATRIX_USE,
    STAT_HBM_USE,
    STAT_DEVICE_TYPE,
    STAT_VENDOR,
    STAT_GPU_NAME,
    STAT_CLOCK_RATE,
    STAT_CORE_COUNT,
    STAT_MEMORY_BANDWIDTH,
    STAT_CAPABILITY_MAJOR,
    STAT_CAPABILITY_MINOR,
    STAT_HAS_MEGACORE,
    STAT_HAS_MERGED_VMEM,
    STAT_PEAK_FLOPS,
    STAT_PEAK_HBM, /* The bandwidths are in the order of `Bandwidth`. */
    STAT_PEAK_SRAM_READ,
    STAT_PEAK_SRAM_WRITE,
    STAT_PEAK_CMEM_READ,
    STAT_PEAK_CMEM_WRITE,
    STAT_PEAK_VMEM_READ,
    STAT_PEAK_VMEM_WRITE,
    STAT_COUNT,
} StatName;

typedef enum {
    EVENT_PLAIN,
    EVENT_RUNTIME, /* Of the framework's runtime, with no part below. It is never a kernel or a launch. */
    EVENT_HIDDEN,  /* The same, and not shown in timelines. */
    EVENT_TF_OP,
    EVENT_ALLOCATION,
    EVENT_RELEASE,
    EVENT_EAGER_CALL,
    EVENT_LOOP, /* Profiles that have one are not grouped into steps. */
    EVENT_DATA_FUNCTION,
    EVENT_RUN, /* A root whose name says nothing. */
    EVENT_REGION_START,
    EVENT_REGION_STOP,

    /* From here on, an event has links that its stats do not spell out. */
    EVENT_EXECUTOR,
    EVENT_FIRST_LINKED = EVENT_EXECUTOR,
    EVENT_NEXT_ELEMENT,
    EVENT_TRACE_CONTEXT,
    EVENT_BATCH,
    EVENT_BATCH_REQUEST,
    EVENT_TPU_EXECUTE,
    EVENT_TPU_ENQUEUE,
    EVENT_TPU_REQUEST,
    EVENT_TPU_LAUNCH,
    EVENT_TPU_CONTINUATION,
    EVENT_TPU_COMPLETION,
} EventType;

StatName stat_named(Str name);
EventType event_type_named(Str name);

#define HOST_PLANE "/host:CPU"
#define PROGRAMS_PLANE "/host:metadata"
#define RANGES_PLANE "/host:__ScopeRangeCallStack__"
#define GPU_PLANE_PREFIX "/device:GPU:"
#define TPU_PLANE_PREFIX "/device:TPU:"

/* The bits of a launch's `run_id` that the device keeps. */
enum { TPU_RUN_MASK = (1 << 27) - 1 };

/* The ids of the lines that are derived from others. */
enum {
    LINE_ID_STEPS = -559038737, /* 0xDEADBEEF */
    LINE_ID_LAUNCHES = LINE_ID_STEPS + 1,
    LINE_ID_SCOPES = LINE_ID_STEPS + 2,
    LINE_ID_OFFLOAD = LINE_ID_STEPS + 8,
    LINE_ID_LAST_OFFLOAD = LINE_ID_STEPS + 48,
    LINE_ID_LAST_DERIVED = LINE_ID_STEPS + 389,
};

/* ---- The operators of frameworks ---- */

typedef enum {
    FRAMEWORK_OP_UNKNOWN,
    FRAMEWORK_OP_TENSORFLOW,
    FRAMEWORK_OP_JAX,
    FRAMEWORK_OP_DATASET,
    FRAMEWORK_OP_COPY_TO_DEVICE,
    FRAMEWORK_OP_COPY_TO_HOST,
    FRAMEWORK_OP_COPY_ON_DEVICE,
    FRAMEWORK_OP_COPY_ON_HOST,
} FrameworkOpKind;

typedef struct {
    FrameworkOpKind kind;
    Str name, type; /* Borrowed. */
} FrameworkOp;

/* Reads "scope/name:Type" and its relatives. Anything else is an unknown operator of that name. */
FrameworkOp framework_op_of(Str text);

/* Whether an operator belongs to a backward pass. */
bool framework_op_is_backward(Str name, Str type);
