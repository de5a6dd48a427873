#include "import/xplane/names.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

typedef struct {
    const char *text;
    uint8_t length, meaning;
} Name;

#define NAME(text, meaning) {text, sizeof(text) - 1, meaning}

static const Name stat_names[] = {
    NAME("_pt", STAT_PRODUCER_TYPE),
    NAME("_p", STAT_PRODUCER),
    NAME("_ct", STAT_CONSUMER_TYPE),
    NAME("_c", STAT_CONSUMER),
    NAME("_pid", STAT_CONSUMER_PROCESS),
    NAME("_r", STAT_ROOT),
    NAME("_a", STAT_ASYNC),
    NAME("correlation_id", STAT_CORRELATION),
    NAME("group_id", STAT_GROUP),
    NAME("tf_op", STAT_TF_OP),
    NAME("hlo_op", STAT_HLO_OP),
    NAME("hlo_module", STAT_HLO_MODULE),
    NAME("program_id", STAT_PROGRAM),
    NAME("kernel_details", STAT_KERNEL_DETAILS),
    NAME("shape", STAT_SHAPE),
    NAME("equation", STAT_EQUATION),
    NAME("is_eager", STAT_EAGER),
    NAME("step_name", STAT_STEP_NAME),
    NAME("_ipl_stage_id", STAT_STAGE_ID),
    NAME("_ipl_stage_name", STAT_STAGE_NAME),
    NAME("_ipl_stage_cat", STAT_STAGE_CATEGORY),
    NAME("device_ordinal", STAT_DEVICE_ORDINAL),
    NAME("cuda_graph_exec_id", STAT_GRAPH_EXECUTION),
    NAME("cuda_graph_id", STAT_GRAPH),
    NAME("source", STAT_SOURCE),
    NAME("flops", STAT_FLOPS),
    NAME("bytes_accessed", STAT_BYTES),
    NAME("id", STAT_ID),
    NAME("step_num", STAT_STEP_NUMBER),
    NAME("iter_num", STAT_ITERATION),
    NAME("graph_type", STAT_GRAPH_TYPE),
    NAME("is_func", STAT_IS_FUNCTION),
    NAME("request_id", STAT_REQUEST),
    NAME("queue_id", STAT_QUEUE),
    NAME("queue_addr", STAT_QUEUE_ADDRESS),
    NAME("run_id", STAT_RUN),
    NAME("core_type", STAT_CORE_TYPE),
    NAME("device_id", STAT_DEVICE_ID),
    NAME("scope_range_id", STAT_SCOPE_RANGE),
    NAME("memcpy_details", STAT_COPY_DETAILS),
    NAME("device_offset_ps", STAT_DEVICE_OFFSET),
    NAME("device_duration_ps", STAT_DEVICE_DURATION),
    NAME("step_idle_time_ps", STAT_STEP_IDLE),
    NAME("Time Scale Multiplier", STAT_TIME_SCALE),
    NAME("dma_stall_duration_ps", STAT_DMA_STALL),
    NAME("vdd_energy_j", STAT_ENERGY),
    NAME("model_flops", STAT_MODEL_FLOPS),
    NAME("all_reduce_unique_id", STAT_ALL_REDUCE),
    NAME("offload_core_id", STAT_OFFLOAD_CORE),
    NAME("tc_offload_start_id", STAT_OFFLOAD_START),
    NAME("flow", STAT_FLOW),
    NAME("counter_value", STAT_COUNTER_VALUE),
    NAME("tf_op_name", STAT_TF_OP_NAME),
    NAME("Memset_details", STAT_FILL_DETAILS),
    NAME("memset_details", STAT_FILL_DETAILS),
    NAME("theoretical_occupancy_pct", STAT_OCCUPANCY),
    NAME("model_id", STAT_MODEL),
    NAME("layout", STAT_LAYOUT),
    NAME("batching_input_task_size", STAT_REQUEST_SIZE),
    NAME("padding_amount", STAT_PADDING),
    NAME("batch_size_after_padding", STAT_PADDED_SIZE),
    NAME("performance_counter_id", STAT_COUNTER),
    NAME("performance_counter_description", STAT_COUNTER_ABOUT),
    NAME("performance_counter_sets", STAT_COUNTER_SETS),
    NAME("global_chip_id", STAT_CHIP),
    NAME("allocator_name", STAT_ALLOCATOR),
    NAME("index_on_host", STAT_INDEX_ON_HOST),
    NAME("bytes_reserved", STAT_BYTES_RESERVED),
    NAME("bytes_allocated", STAT_BYTES_ALLOCATED),
    NAME("bytes_available", STAT_BYTES_AVAILABLE),
    NAME("fragmentation", STAT_FRAGMENTATION),
    NAME("peak_bytes_in_use", STAT_PEAK_BYTES),
    NAME("requested_bytes", STAT_REQUESTED_BYTES),
    NAME("allocation_bytes", STAT_ALLOCATION_BYTES),
    NAME("addr", STAT_ADDRESS),
    NAME("region_type", STAT_REGION_TYPE),
    NAME("data_type", STAT_DATA_TYPE),
    NAME("symbol_id", STAT_SYMBOL),
    NAME("hlo_category", STAT_CATEGORY),
    NAME("deduplicated_name", STAT_DUPLICATE_OF),
    NAME("source_stack", STAT_SOURCE_STACK),
    NAME("memory_access_breakdown", STAT_ACCESSES),
    NAME("raw_bytes_accessed", STAT_RAW_BYTES),
    NAME("shape_with_layout", STAT_SHAPE_WITH_LAYOUT),
    NAME("Hlo Proto", STAT_HLO_PROTO),
    NAME("HLO Proto", STAT_HLO_PROTO),
    NAME("process_id", STAT_PROCESS),
    NAME("profile_start_time", STAT_START_TIME),
    NAME("core_details", STAT_CORE_DETAILS),
    NAME("matrix_unit_utilization_percent", STAT_MATRIX_USE),
    NAME("hbm_utilization_percent", STAT_HBM_USE),
    NAME("device_type_string", STAT_DEVICE_TYPE),
    NAME("device_vendor", STAT_VENDOR),
    NAME("gpu_device_name", STAT_GPU_NAME),
    NAME("clock_rate", STAT_CLOCK_RATE),
    NAME("core_count", STAT_CORE_COUNT),
    NAME("memory_bandwidth", STAT_MEMORY_BANDWIDTH),
    NAME("compute_cap_major", STAT_CAPABILITY_MAJOR),
    NAME("compute_cap_minor", STAT_CAPABILITY_MINOR),
    NAME("has_megacore", STAT_HAS_MEGACORE),
    NAME("has_merged_vmem", STAT_HAS_MERGED_VMEM),
    NAME("peak_teraflops_per_second", STAT_PEAK_FLOPS),
    NAME("peak_hbm_bw_gigabytes_per_second", STAT_PEAK_HBM),
    NAME("peak_sram_rd_bw_gigabytes_per_second", STAT_PEAK_SRAM_READ),
    NAME("peak_sram_wr_bw_gigabytes_per_second", STAT_PEAK_SRAM_WRITE),
    NAME("peak_cmem_rd_bw_gigabytes_per_second", STAT_PEAK_CMEM_READ),
    NAME("peak_cmem_wr_bw_gigabytes_per_second", STAT_PEAK_CMEM_WRITE),
    NAME("peak_vmem_rd_bw_gigabytes_per_second", STAT_PEAK_VMEM_READ),
    NAME("peak_vmem_wr_bw_gigabytes_per_second", STAT_PEAK_VMEM_WRITE),
};

static const Name event_names[] = {
    NAME("MemoryAllocation", EVENT_ALLOCATION),
    NAME("MemoryDeallocation", EVENT_RELEASE),
    NAME("EagerExecute", EVENT_EAGER_CALL),
    NAME("WhileOp-EvalCond", EVENT_LOOP),
    NAME("WhileOp-StartBody", EVENT_LOOP),
    NAME("ForOp", EVENT_LOOP),
    NAME("ParallelForOp", EVENT_LOOP),
    NAME("ForeverOp", EVENT_LOOP),
    NAME("InstantiatedCapturedFunction::Run", EVENT_DATA_FUNCTION),
    NAME("InstantiatedCapturedFunction::RunWithBorrowedArgs", EVENT_DATA_FUNCTION),
    NAME("InstantiatedCapturedFunction::RunInstantiated", EVENT_DATA_FUNCTION),
    NAME("InstantiatedCapturedFunction::RunAsync", EVENT_DATA_FUNCTION),
    NAME("SessionRun", EVENT_RUN),
    NAME("FunctionRun", EVENT_RUN),
    NAME("RunGraph", EVENT_RUN),
    NAME("ThreadpoolListener::StartRegion", EVENT_REGION_START),
    NAME("ThreadpoolListener::StopRegion", EVENT_REGION_STOP),
    NAME("ExecutorState::Process", EVENT_EXECUTOR),
    NAME("IteratorGetNextOp::DoCompute", EVENT_NEXT_ELEMENT),
    NAME("IteratorGetNextAsOptionalOp::DoCompute", EVENT_NEXT_ELEMENT),
    NAME("TraceContext", EVENT_TRACE_CONTEXT),
    NAME("ProcessBatch", EVENT_BATCH),
    NAME("BatchingSessionRun", EVENT_BATCH_REQUEST),
    NAME("TpuExecuteOp", EVENT_TPU_EXECUTE),
    NAME("EnqueueRequestLocked", EVENT_TPU_ENQUEUE),
    NAME("RunProgramRequest", EVENT_TPU_REQUEST),
    NAME("HostCallbackRequest", EVENT_TPU_REQUEST),
    NAME("TransferH2DRequest", EVENT_TPU_REQUEST),
    NAME("TransferPreprocessedH2DRequest", EVENT_TPU_REQUEST),
    NAME("TransferD2HRequest", EVENT_TPU_REQUEST),
    NAME("OnDeviceSendRequest", EVENT_TPU_REQUEST),
    NAME("OnDeviceRecvRequest", EVENT_TPU_REQUEST),
    NAME("OnDeviceSendRecvLocalRequest", EVENT_TPU_REQUEST),
    NAME("CustomWait", EVENT_TPU_REQUEST),
    NAME("OnDeviceSendRequestMulti", EVENT_TPU_REQUEST),
    NAME("OnDeviceRecvRequestMulti", EVENT_TPU_REQUEST),
    NAME("PjrtAsyncWait", EVENT_TPU_REQUEST),
    NAME("DoEnqueueProgram", EVENT_TPU_LAUNCH),
    NAME("DoEnqueueContinuationProgram", EVENT_TPU_CONTINUATION),
    NAME("CompleteCallbacks", EVENT_TPU_COMPLETION),
    NAME("TfOpRun", EVENT_TF_OP),
    NAME("PrefetchProduce", EVENT_HIDDEN),
    NAME("PrefetchConsume", EVENT_HIDDEN),
    NAME("ParallelInterleaveProduce", EVENT_HIDDEN),
    NAME("ParallelInterleaveConsume", EVENT_HIDDEN),
    NAME("ParallelMapProduce", EVENT_HIDDEN),
    NAME("ParallelMapConsume", EVENT_HIDDEN),
    NAME("MapAndBatchProduce", EVENT_HIDDEN),
    NAME("MapAndBatchConsume", EVENT_HIDDEN),
    NAME("ParseExampleProduce", EVENT_HIDDEN),
    NAME("ParseExampleConsume", EVENT_HIDDEN),
    NAME("ParallelInterleaveInitializeInput", EVENT_HIDDEN),
    NAME("Iterator", EVENT_RUNTIME),
    NAME("RunGraphDone", EVENT_RUNTIME),
    NAME("ExecutorDoneCallback", EVENT_RUNTIME),
    NAME("Linearize", EVENT_RUNTIME),
    NAME("Delinearize", EVENT_RUNTIME),
};

static uint8_t meaning_of(const Name *names, size_t count, Str text)
{
    for (size_t i = 0; i < count; i++)
        if (names[i].length == text.len && memcmp(names[i].text, text.at, text.len) == 0)
            return names[i].meaning;
    return 0;
}

StatName stat_named(Str name)
{
    return meaning_of(stat_names, COUNT_OF(stat_names), name);
}

EventType event_type_named(Str name)
{
    EventType type = meaning_of(event_names, COUNT_OF(event_names), name);
    if (type)
        return type;

    FrameworkOpKind kind = framework_op_of(name).kind;
    return kind == FRAMEWORK_OP_TENSORFLOW ? EVENT_TF_OP : kind == FRAMEWORK_OP_DATASET ? EVENT_RUNTIME : EVENT_PLAIN;
}

/* ---- The operators of frameworks ---- */

/* Whether every character is of the class or one of `others`. */
static bool is_made_of(Str text, int (*is_of_class)(int), const char *others)
{
    for (size_t i = 0; i < text.len; i++)
        if (!is_of_class((unsigned char)text.at[i]) && !(text.at[i] && strchr(others, text.at[i])))
            return false;
    return true;
}

static bool is_tensorflow_op(Str name, Str type)
{
    return name.len && type.len && is_made_of((Str){type.at, 1}, isupper, "_") && is_made_of(type, isalnum, "_") &&
           is_made_of((Str){name.at, 1}, isalnum, ".") && is_made_of(name, isalnum, "_./>-");
}

/* A lower-case word, perhaps with parameters in brackets. Returns the word, or nothing. */
static Str jax_primitive(Str type)
{
    Str rest = type, word = str_split(&rest, '[');
    bool is_word = word.len && !isdigit((unsigned char)*word.at) && is_made_of(word, islower, "_0123456789");
    bool ends_well = word.len == type.len || (str_ends_with(rest, "]") && !str_find(rest, "\n"));
    return is_word && ends_well ? word : str_of("");
}

/* The last part of the name, without a suffix such as "_1". */
static Str type_from_name(Str name)
{
    Str type = str_after_last(name, '/'), suffix = str_after_last(type, '_');
    int64_t number;
    return suffix.len < type.len && str_to_i64(suffix, &number) ? str_before_last(type, '_') : type;
}

static FrameworkOp copy_or_unknown(Str text)
{
    static const char *const copies[] = {"MemcpyHToD", "MemcpyDToH", "MemcpyDToD", "MemcpyHToH"};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        if (str_starts_any_case(text, copies[i]))
            return (FrameworkOp){(FrameworkOpKind)(FRAMEWORK_OP_COPY_TO_DEVICE + i), text, str_of(copies[i])};
    return (FrameworkOp){FRAMEWORK_OP_UNKNOWN, text, str_of("")};
}

FrameworkOp framework_op_of(Str text)
{
    Str type = text, name = str_split(&type, ':');
    if (name.len == text.len)
        return copy_or_unknown(text);
    if (str_is(name, "Iterator"))
        return (FrameworkOp){FRAMEWORK_OP_DATASET, text, str_of("Dataset")};
    if (is_tensorflow_op(name, type))
        return (FrameworkOp){FRAMEWORK_OP_TENSORFLOW, name, type};

    Str likely_type = type.len ? type : type_from_name(name), primitive = jax_primitive(likely_type);
    if (primitive.len)
        return (FrameworkOp){FRAMEWORK_OP_JAX, name, primitive};
    return type.len ? (FrameworkOp){FRAMEWORK_OP_UNKNOWN, text, str_of("")}
                    : (FrameworkOp){FRAMEWORK_OP_TENSORFLOW, name, likely_type};
}

bool framework_op_is_backward(Str name, Str type)
{
    bool is_tensorflow = is_tensorflow_op(name, type);
    Str last = str_after_last(name, '/');
    if (!is_tensorflow && type.len && !(jax_primitive(type).len && memmem(last.at, last.len, type.at, type.len)))
        return false;

    for (Str rest = is_tensorflow ? str_before_last(name, '/') : name; rest.len;) {
        Str scope = str_split(&rest, '/');
        if (is_tensorflow ? str_is(scope, "gradient_tape") || str_starts_with(scope, "gradients")
                          : str_starts_with(scope, "transpose("))
            return true;
    }
    return false;
}
