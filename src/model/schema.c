/* The model's tables as users see them in SQL. docs/sql.md lists the same columns, and a test compares the two. */
#include <strings.h>

#include "model/profile.h"

static const Field capture_fields[] = {
    ID_FIELD,
    {"path", FIELD_TEXT, offsetof(Capture, path), "Where it was read from"},
    {"format", FIELD_TEXT, offsetof(Capture, format),
     "msprof, torch_npu, mindspore, serving, xplane, pytorch, xla_trace, ascend_timeline or chrome"},
    {"host", FIELD_TEXT, offsetof(Capture, host), "The host's name"},
    {"rank", FIELD_INT, offsetof(Capture, rank), "Its rank in a distributed job"},
    {"partial", FIELD_INT, offsetof(Capture, partial), "1 when part of it was damaged or missing, else 0"},
    SPAN_FIELDS(Capture),
    {"clock_offset_ps", FIELD_INT, offsetof(Capture, clock_offset_ps), "What was added to its times to align them"},
    {"settings", FIELD_TEXT, offsetof(Capture, settings),
     "Options of the profiler that slow the job, such as with_stack"},
};

static const Field device_fields[] = {
    ID_FIELD,
    {"capture_id", FIELD_REF, offsetof(Device, capture), "captures.id"},
    {"number", FIELD_INT, offsetof(Device, number), "Its number on its host"},
    {"name", FIELD_TEXT, offsetof(Device, name), "The chip, such as Ascend910B"},
    {"vendor", FIELD_TEXT, offsetof(Device, vendor), "Who makes it"},
    {"cores", FIELD_INT, offsetof(Device, cores), "How many matrix cores it has"},
    {"peak_flops", FIELD_AMOUNT, offsetof(Device, peak_flops), "A second, on 16-bit matrices"},
    {"peak_bytes_per_s", FIELD_AMOUNT, offsetof(Device, peak_bytes_per_s), "The bandwidth of its main memory"},
    {"memory_bytes", FIELD_AMOUNT, offsetof(Device, memory_bytes), "How much of that memory the job may use"},
};

static const Field track_fields[] = {
    ID_FIELD,
    {"capture_id", FIELD_REF, offsetof(Track, capture), "captures.id"},
    {"device_id", FIELD_REF, offsetof(Track, device), "devices.id; NULL on the host"},
    {"kind", FIELD_TEXT, offsetof(Track, kind), "thread, stream, communication, counter, or summary (of other tracks)"},
    {"number", FIELD_INT, offsetof(Track, number), "The thread's or stream's number"},
    {"name", FIELD_TEXT, offsetof(Track, name), "As a timeline shows it"},
};

static const Field slice_fields[] = {
    ID_FIELD,
    {"track_id", FIELD_REF, offsetof(Slice, track), "tracks.id"},
    {"name", FIELD_TEXT, offsetof(Slice, name), "The call, range or operator"},
    {"category", FIELD_TEXT, offsetof(Slice, category), "The layer that reported it, or an operator's kind"},
    SPAN_FIELDS(Slice),
};

static const Field flow_fields[] = {
    ID_FIELD,
    {"from_slice_id", FIELD_REF, offsetof(Flow, from_slice), "slices.id of the cause"},
    {"to_slice_id", FIELD_REF, offsetof(Flow, to_slice), "slices.id of what it started"},
};

static const Field counter_fields[] = {
    ID_FIELD,
    {"track_id", FIELD_REF, offsetof(CounterSample, track), "tracks.id; its name has the unit"},
    {"time_ps", FIELD_INT, offsetof(CounterSample, time_ps), "Picoseconds from the profile's origin"},
    {"value", FIELD_REAL, offsetof(CounterSample, value), "Holds until the next sample"},
};

static const Field op_fields[] = {
    ID_FIELD,
    {"device_id", FIELD_REF, offsetof(Op, device), "devices.id"},
    {"slice_id", FIELD_REF, offsetof(Op, slice), "slices.id of the same work on its track"},
    {"launch_id", FIELD_REF, offsetof(Op, launch), "slices.id of the host call that launched it"},
    {"name", FIELD_TEXT, offsetof(Op, name), "The operator, kernel or collective"},
    {"type", FIELD_TEXT, offsetof(Op, type), "Such as MatMulV2"},
    {"kind", FIELD_TEXT, offsetof(Op, kind), "compute, communication, transfer or control"},
    {"unit", FIELD_TEXT, offsetof(Op, unit), "What ran it, such as AI_VECTOR_CORE"},
    {"scope", FIELD_TEXT, offsetof(Op, scope), "Its place in the model, such as layer_2/mlp"},
    SPAN_FIELDS(Op),
    {"flops", FIELD_INT, offsetof(Op, flops), "Arithmetic operations done"},
    {"bytes", FIELD_INT, offsetof(Op, bytes), "Bytes moved; for a collective, the size of its data"},
    {"comm_group", FIELD_TEXT, offsetof(Op, group), "A collective's group"},
    {"input_shapes", FIELD_TEXT, offsetof(Op, input_shapes), "Such as 8,2048;2048,1000"},
    {"input_types", FIELD_TEXT, offsetof(Op, input_types), "Such as FLOAT16;FLOAT16"},
    {"output_shapes", FIELD_TEXT, offsetof(Op, output_shapes), "As input_shapes"},
    {"output_types", FIELD_TEXT, offsetof(Op, output_types), "As input_types"},
    {"module", FIELD_TEXT, offsetof(Op, module), "hlo_instructions.module of the instruction that it ran"},
    {"instruction", FIELD_TEXT, offsetof(Op, instruction), "hlo_instructions.name"},
    {"source", FIELD_TEXT, offsetof(Op, source), "The file and line that it came from"},
    {"occupancy", FIELD_PERCENT, offsetof(Op, occupancy), "The share of the device's threads that it can fill"},
    {"utilization", FIELD_PERCENT, offsetof(Op, utilization), "How busy its busiest arithmetic or memory pipeline was"},
};

static const Field step_fields[] = {
    ID_FIELD,
    {"device_id", FIELD_REF, offsetof(Step, device), "devices.id"},
    {"number", FIELD_INT, offsetof(Step, number), "As the profiler counts it"},
    {"name", FIELD_TEXT, offsetof(Step, name), "What was stepping, such as a graph's name"},
    SPAN_FIELDS(Step),
    {"compute_ps", FIELD_INT, offsetof(Step, compute_ps), "The vendor's total, only where the step's ops are missing"},
    {"communication_ps", FIELD_INT, offsetof(Step, communication_ps), "Likewise"},
    {"exposed_communication_ps", FIELD_INT, offsetof(Step, exposed_communication_ps), "Likewise"},
};

static const Field memory_fields[] = {
    ID_FIELD,
    {"device_id", FIELD_REF, offsetof(MemoryEvent, device), "devices.id"},
    {"pool", FIELD_TEXT, offsetof(MemoryEvent, pool),
     "An allocator (framework, workspace, graph) or a sampler (process, device)"},
    {"time_ps", FIELD_INT, offsetof(MemoryEvent, time_ps), "Picoseconds from the profile's origin"},
    {"change_bytes", FIELD_INT, offsetof(MemoryEvent, change_bytes), "Negative for a release; NULL for a sample"},
    {"allocated_bytes", FIELD_INT, offsetof(MemoryEvent, allocated_bytes), "In use in the pool afterward"},
    {"reserved_bytes", FIELD_INT, offsetof(MemoryEvent, reserved_bytes), "Held by the pool afterward"},
};

static const Field op_metric_fields[] = {
    ID_FIELD,
    {"op_id", FIELD_REF, offsetof(OpMetric, op), "ops.id"},
    {"name", FIELD_TEXT, offsetof(OpMetric, name), "The vendor's name for it, with its unit"},
    {"value", FIELD_REAL, offsetof(OpMetric, value), "Unrounded"},
};

static const Field request_fields[] = {
    ID_FIELD,
    {"capture_id", FIELD_REF, offsetof(Request, capture), "captures.id"},
    {"name", FIELD_TEXT, offsetof(Request, name), "The id that the client sees"},
    SPAN_FIELDS(Request),
    {"latency_ps", FIELD_INT, offsetof(Request, latency_ps),
     "From arrival to the last response; NULL if either is outside the capture"},
    {"first_token_ps", FIELD_INT, offsetof(Request, first_token_ps), "From arrival to the first token"},
    {"per_token_ps", FIELD_INT, offsetof(Request, per_token_ps), "The mean time for each token after the first"},
    {"longest_gap_ps", FIELD_INT, offsetof(Request, longest_gap_ps),
     "The longest time between two deliveries of tokens"},
    {"queue_ps", FIELD_INT, offsetof(Request, queue_ps), "All its stays in waiting queues"},
    {"tokenize_ps", FIELD_INT, offsetof(Request, tokenize_ps), "From arrival to the first queue"},
    {"first_queue_ps", FIELD_INT, offsetof(Request, first_queue_ps), "The part of queue_ps before the first token"},
    {"prefill_ps", FIELD_INT, offsetof(Request, prefill_ps), "The rest of first_token_ps"},
    {"transfer_ps", FIELD_INT, offsetof(Request, transfer_ps), "Pulling its KV cache to a decode node"},
    {"input_tokens", FIELD_INT, offsetof(Request, input_tokens), "The length of the prompt"},
    {"output_tokens", FIELD_INT, offsetof(Request, output_tokens), "The length of the reply"},
    {"preemptions", FIELD_INT, offsetof(Request, preemptions), "How often it was sent back to wait"},
    {"swaps", FIELD_INT, offsetof(Request, swaps), "How often its cache was swapped out"},
};

static const Field batch_fields[] = {
    ID_FIELD,
    {"capture_id", FIELD_REF, offsetof(Batch, capture), "captures.id"},
    {"host", FIELD_TEXT, offsetof(Batch, host), "The scheduler's host"},
    {"type", FIELD_TEXT, offsetof(Batch, type), "As the engine names it, such as Prefill"},
    SPAN_FIELDS(Batch),
    {"size", FIELD_INT, offsetof(Batch, size), "How many requests it holds"},
    {"prefill_size", FIELD_INT, offsetof(Batch, prefill_size), "Those that read their prompt"},
    {"decode_size", FIELD_INT, offsetof(Batch, decode_size), "Those that generate"},
};

static const Field cache_fields[] = {
    ID_FIELD,
    {"capture_id", FIELD_REF, offsetof(CacheSample, capture), "captures.id"},
    {"host", FIELD_TEXT, offsetof(CacheSample, host), "The scheduler's host"},
    {"time_ps", FIELD_INT, offsetof(CacheSample, time_ps), "Picoseconds from the profile's origin"},
    {"free_blocks", FIELD_INT, offsetof(CacheSample, free_blocks), "SGLang counts tokens"},
    {"total_blocks", FIELD_INT, offsetof(CacheSample, total_blocks), "The cache's size"},
};

static const Field instruction_fields[] = {
    ID_FIELD,
    {"module", FIELD_TEXT, offsetof(HloInstructionRow, module), "The program's name, with its id in brackets"},
    {"computation", FIELD_TEXT, offsetof(HloInstructionRow, computation), "The computation that holds it"},
    {"name", FIELD_TEXT, offsetof(HloInstructionRow, name), "Unique within the module"},
    {"hlo_id", FIELD_INT, offsetof(HloInstructionRow, hlo_id), "XLA's own id"},
    {"opcode", FIELD_TEXT, offsetof(HloInstructionRow, opcode), "Such as dot or fusion"},
    {"category", FIELD_TEXT, offsetof(HloInstructionRow, category), "As in XProf's statistics"},
    {"shape", FIELD_TEXT, offsetof(HloInstructionRow, shape), "Of its result, with the layout"},
    {"bytes", FIELD_INT, offsetof(HloInstructionRow, bytes), "The size of the result, if that is an array"},
    {"is_root", FIELD_INT, offsetof(HloInstructionRow, is_root), "1 for the result of its computation"},
    {"fusion_id", FIELD_REF, offsetof(HloInstructionRow, fusion),
     "hlo_instructions.id of the fusion that it is part of"},
    {"flops", FIELD_INT, offsetof(HloInstructionRow, flops), "For one run, by the GPU cost model"},
    {"bytes_accessed", FIELD_INT, offsetof(HloInstructionRow, bytes_accessed), "Likewise"},
    {"op_name", FIELD_TEXT, offsetof(HloInstructionRow, op_name), "The framework operator that it came from"},
    {"source_file", FIELD_TEXT, offsetof(HloInstructionRow, source_file), "Where that was called"},
    {"source_line", FIELD_INT, offsetof(HloInstructionRow, source_line), "Likewise"},
    {"expression", FIELD_TEXT, offsetof(HloInstructionRow, expression),
     "Its line of HLO text, with the shapes of its operands"},
};

static const Field operand_fields[] = {
    ID_FIELD,
    {"instruction_id", FIELD_REF, offsetof(HloOperandRow, instruction),
     "hlo_instructions.id of the one that reads a value"},
    {"position", FIELD_INT, offsetof(HloOperandRow, position), "Which of its operands this is, from 0"},
    {"operand_id", FIELD_REF, offsetof(HloOperandRow, operand), "hlo_instructions.id of the one that makes it"},
};

static const Field link_fields[] = {
    ID_FIELD,
    {"device_id", FIELD_REF, offsetof(PeerLink, device), "devices.id"},
    {"comm_group", FIELD_TEXT, offsetof(PeerLink, group), "The collectives' group"},
    {"peer_rank", FIELD_INT, offsetof(PeerLink, peer_rank), "The other end, by its rank in that group"},
    {"type", FIELD_TEXT, offsetof(PeerLink, type), "Such as HCCS or ROCE"},
    {"transfers", FIELD_INT, offsetof(PeerLink, transfers), "How many there were"},
    {"bytes", FIELD_INT, offsetof(PeerLink, bytes), "What they carried"},
    {"busy_ps", FIELD_INT, offsetof(PeerLink, busy_ps), "How long they took"},
};

static const StoreSchema *const schemas[] = {
    SCHEMA("captures", Capture, capture_fields, "One row for each capture under the path"),
    SCHEMA("devices", Device, device_fields, "The accelerators"),
    SCHEMA("tracks", Track, track_fields, "The rows of a timeline"),
    SCHEMA("slices", Slice, slice_fields, "Everything that has a start and an end, on the host and on devices"),
    SCHEMA("flows", Flow, flow_fields, "Which slice started which"),
    SCHEMA("counters", CounterSample, counter_fields, "Values over time"),
    SCHEMA("ops", Op, op_fields, "One row for each run of an operator, collective or copy on a device"),
    SCHEMA("steps", Step, step_fields, "Training or inference steps, on each device"),
    SCHEMA("memory", MemoryEvent, memory_fields, "Device memory over time"),
    SCHEMA("op_metrics", OpMetric, op_metric_fields, "Hardware counters of operators"),
    SCHEMA("requests", Request, request_fields, "Requests to an LLM server, each from its first event to its last"),
    SCHEMA("batches", Batch, batch_fields,
           "Steps of an LLM server, each from scheduling to the end of the model's run"),
    SCHEMA("kv_cache", CacheSample, cache_fields, "An LLM server's KV cache over time"),
    SCHEMA("hlo_instructions", HloInstructionRow, instruction_fields, "The instructions of compiled XLA programs"),
    SCHEMA("hlo_operands", HloOperandRow, operand_fields, "Which HLO instruction reads which"),
    SCHEMA("links", PeerLink, link_fields, "What each device exchanged with each peer, where the profiler records it"),
};

Detail profile_detail_for(const char *table, const char *column)
{
    static const struct {
        const char *table, *column; /* NULL for every column. */
        Detail detail;
    } needs[] = {
        {"tracks", NULL, DETAIL_TIMELINE},
        {"slices", NULL, DETAIL_TIMELINE},
        {"flows", NULL, DETAIL_TIMELINE},
        {"counters", NULL, DETAIL_TIMELINE},
        {"ops", "slice_id", DETAIL_TIMELINE},
        {"ops", "launch_id", DETAIL_TIMELINE},
        {"op_metrics", NULL, DETAIL_METRICS},
        {"ops", "flops", DETAIL_COSTS},
        {"ops", "utilization", DETAIL_COSTS},
        {"ops", "bytes", DETAIL_COSTS},
        {"hlo_instructions", NULL, DETAIL_PROGRAMS},
        {"hlo_operands", NULL, DETAIL_PROGRAMS},
    };

    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (strcasecmp(needs[i].table, table) == 0 && (!needs[i].column || strcasecmp(needs[i].column, column) == 0))
            return needs[i].detail;
    return DETAIL_DEVICES;
}

Stores profile_stores(const Profile *profile, Arena *arena)
{
#define ROWS(table) {NULL, profile->table.at, profile->table.count},
    const Store rows[COUNT_OF(schemas)] = {PROFILE_TABLES(ROWS)};
#undef ROWS

    Stores stores = {0};
    for (size_t i = 0; i < COUNT_OF(schemas); i++)
        *VEC_ADD(arena, &stores) = (Store){schemas[i], rows[i].rows, rows[i].count};
    return stores;
}
