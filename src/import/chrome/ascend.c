/* msprof_*.json and trace_view.json: a process for each layer of the host and of each device. */
#include <inttypes.h>

#include "import/chrome/filler.h"

static bool is_hardware(const Process *process)
{
    return str_is(process->name, "Ascend Hardware") || str_is(process->name, "Task Scheduler");
}

bool ascend_owns(const Process *process)
{
    return is_hardware(process) || str_is(process->name, "CANN");
}

/* Recent releases label a process "NPU 3". Before that its id ended in five bits for the device, and before that each
 * device had its own folder. */
static int64_t device_number(const Filler *filler, const Process *process)
{
    uint64_t number;
    Str label = process->label, folder = str_of(filler->trace->files->at[process->file]);
    if (str_cut_number(&label, "NPU ", &number))
        return (int64_t)(number & INT32_MAX);

    folder = str_before_last(folder, '/');
    if (str_cut_suffix(&folder, "/timeline") && str_cut_number(&folder, "device_", &number))
        return (int64_t)(number & INT32_MAX);
    return process->number >= 1 << 24 ? process->number & 31 : 0;
}

/* ---- What a site means ---- */

/* A call is named as "AscendCL@aclnnMatmul". */
static void explain_call(Filler *filler, Str name, Meaning *meaning)
{
    static const char *const layers[][2] = {{"AscendCL", "acl"}, {"Runtime", "runtime"}, {"Node", "node"},
                                            {"Model", "model"},  {"Hccl", "hccl"},       {"Communication", "hccl"}};
    Str layer = str_split(&name, '@');
    meaning->role = ROLE_CALL;
    meaning->name = filler_keep(filler, name.len ? name : layer);
    meaning->category = filler_word(filler, "api");
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        if (str_is(layer, layers[i][0]))
            meaning->category = filler_word(filler, layers[i][1]);
}

static void explain_on_host(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning)
{
    Str process = process_of(filler, lane)->name;
    Str name = profile_text(filler->profile, meaning->name),
        category = profile_text(filler->profile, meaning->category);
    explain_torch_host(filler, lane, first, meaning);

    if (str_is(process, "CANN"))
        explain_call(filler, name, meaning);
    else if (str_is(category, "GC"))
        meaning->category = filler_word(filler, "gc");
    else if (!meaning->category)
        meaning->category = filler_word(filler, str_is(process, "MindSpore") ? "cpu_op" : "user");
    else if (meaning->role == ROLE_HOST_WORK)
        meaning->role = ROLE_PLAIN;
}

static void explain_on_device(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning)
{
    const Process *process = process_of(filler, lane);
    bool is_communication = str_is(process->name, "HCCL") || str_is(process->name, "Communication");
    Str name = lane->name, model = lane->name;

    if (is_hardware(process) && str_starts_with(name, "Stream")) {
        meaning->role = ROLE_WORK;
        meaning->track = filler_track(filler, meaning->device, KIND_STREAM, lane->number, name);
    } else if (is_communication && !str_starts_with(name, "Plane")) {
        if (str_cut_prefix(&name, "Group "))
            str_cut_suffix(&name, " Communication");
        meaning->role = ROLE_WORK;
        meaning->category = KIND_COMMUNICATION;
        meaning->label = name.len < lane->name.len ? filler_keep(filler, name) : STR_EMPTY;
        meaning->track = filler_track(filler, meaning->device, KIND_COMMUNICATION, NO_VALUE, name);
    } else {
        bool is_step = str_is(filler_text(filler, filler_site(filler, first)->category), "Iteration Time");
        meaning->role = is_communication ? ROLE_PART : is_step ? ROLE_DEVICE_STEP : ROLE_PLAIN;
        if (is_step && str_cut_prefix(&model, "Step Trace(Model ID:") && str_cut_suffix(&model, ")"))
            meaning->label = filler_word(filler, arena_printf(&filler->scratch, "model %.*s", STR_ARGS(model)));
        if (is_communication) /* Each group has its own planes. */
            name = str_of(arena_printf(&filler->scratch, "%.*s (%" PRId64 ")", STR_ARGS(name), lane->number));
        meaning->track = filler_track(filler, meaning->device, KIND_SUMMARY, NO_VALUE, name);
    }
}

static void explain(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning)
{
    const Process *process = process_of(filler, lane);
    if (str_starts_with(process->label, "NPU") || is_hardware(process) || str_is(process->name, "HCCL") ||
        str_is(process->name, "Overlap Analysis"))
        meaning->device = filler_device(filler, "Ascend", "Huawei", device_number(filler, process));

    if (filler_site(filler, first)->phase != 'C')
        (meaning->device == NO_ROW ? explain_on_host : explain_on_device)(filler, lane, first, meaning);
}

void ascend_add_memory(Filler *filler, const Meaning *counter, int64_t time_ps, double kib)
{
    Str name = profile_text(filler->profile, counter->name);
    bool is_whole = str_is(name, "Device/Memory");
    if ((is_whole || str_is(name, "APP/Memory")) && counter->device != NO_ROW && kib >= 0 && kib < 1e15)
        PROFILE_ADD(filler->profile, memory,
                    (MemoryEvent){time_ps, NO_VALUE, NO_VALUE, (int64_t)(kib * 1024), counter->device,
                                  is_whole ? KIND_WHOLE_DEVICE : filler_word(filler, "process")});
}

/* ---- Operators ---- */

/* From "aclnnMatmul_MatMulV3Common_MatMulV3", "Default/net/Conv2D-op12" or "hcom_allReduce__937_2_1". */
static Str type_in(Arena *arena, Str name)
{
    (void)arena;
    uint64_t number;
    if (str_starts_with(name, "aclnn"))
        return str_after_last(name, '_');

    name = str_after_last(name, '/');
    while (str_cut_number(&name, "_", &number) || str_cut_number(&name, "-op", &number))
        continue;
    return name;
}

static Str scope_in(Arena *arena, Str name)
{
    (void)arena;
    return str_before_last(name, '/');
}

static uint64_t part_key(int64_t stream, int64_t start_ps)
{
    return (uint64_t)start_ps ^ (uint64_t)stream << 52;
}

/* A collective's tasks show on their streams, and again on the planes of its group. */
static bool is_part_of_collective(Filler *filler, uint32_t slice, const Lane *lane)
{
    if (!filler->parts.capacity) {
        map_reserve(&filler->parts, &filler->scratch, 1);
        for (uint32_t row = 0; row < filler->slice_count; row++)
            if (meaning_of_slice(filler, row)->role == ROLE_PART)
                *map_at(&filler->parts, &filler->scratch,
                        part_key(argument_integer(filler, event_of_slice(filler, row), ARG_STREAM),
                                 filler->slices[row].start_ps)) = 1;
    }
    return map_get(&filler->parts, part_key(lane->number, filler->slices[slice].start_ps));
}

static Kind kind_of_task(Filler *filler, uint32_t slice, Str type)
{
    const Lane *lane = &filler->lanes.at[meaning_of_slice(filler, slice)->lane];
    if (is_part_of_collective(filler, slice, lane) || str_is(type, "COMMUNICATION") || str_is(type, "HCCL") ||
        str_starts_with(name_of_slice(filler, slice), "hcom_"))
        return KIND_COMMUNICATION;
    if (str_starts_with(type, "KERNEL_") || str_starts_with(type, "AI") || str_starts_with(type, "MIX_AI") ||
        str_starts_with(type, "DSA") || str_is(type, "DVPP") || str_is(type, "FUSION") || str_is(type, "WRITE_BACK") ||
        str_is(type, "FFTS_PLUS"))
        return KIND_COMPUTE;
    return str_starts_with(type, "MEMCPY") || str_starts_with(type, "SDMA") || str_starts_with(type, "PCIE_DMA")
               ? KIND_TRANSFER
               : KIND_CONTROL;
}

static void describe(Filler *filler, uint32_t slice, Op *op)
{
    const TraceEvent *event = event_of_slice(filler, slice);
    const Meaning *meaning = meaning_of_slice(filler, slice);
    StrId name = filler_site(filler, event)->name;
    if (meaning->role != ROLE_WORK)
        return;

    if (meaning->category == KIND_COMMUNICATION) {
        op->kind = KIND_COMMUNICATION;
        op->unit = filler_word(filler, "COMMUNICATION");
        op->group = meaning->label;
        op->bytes =
            tensor_bytes(argument_integer(filler, event, ARG_ELEMENTS), argument_text(filler, event, ARG_ELEMENT_TYPE));
    } else {
        Kind kind = kind_of_task(filler, slice, argument_text(filler, event, ARG_TASK_TYPE));
        filler->slices[slice].category = kind;
        op->kind = kind == KIND_COMMUNICATION ? KIND_NONE : kind;
        op->unit = filler_string(filler, argument_id(filler, event, ARG_TASK_TYPE));
        op->bytes = argument_integer(filler, event, ARG_BYTES);
    }

    if (op->kind == KIND_COMPUTE || op->kind == KIND_COMMUNICATION) {
        op->type = filler_derive(filler, MEMO_TASK_TYPE, name, type_in);
        op->scope = filler_derive(filler, MEMO_TASK_SCOPE, name, scope_in);
    }
    describe_caller(filler, slice, op);
}

const Dialect ascend_dialect = {"ascend_timeline", explain, describe, NULL};
