/* PyTorch's profiler, which tells what an event is by its category. A trace of any other program reads as threads. */
#include <inttypes.h>

#include "base/sort.h"
#include "import/chrome/filler.h"
#include "import/chrome/peaks.h"
#include "import/xplane/op_kinds.h"

/* ---- The capture and its devices ---- */

static bool is_of_pytorch(const Filler *filler)
{
    return json_get(filler->log->members, "schemaVersion") || json_get(filler->log->members, "distributedInfo");
}

static StrId settings_of(Filler *filler)
{
    static const char *const names[] = {"record_shapes", "profile_memory", "with_stack", "with_modules", "with_flops"};
    const char *list = "";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (json_integer(json_get(filler->log->members, names[i]), 0))
            list = arena_printf(&filler->scratch, "%s%s%s", list, *list ? "," : "", names[i]);
    return filler_word(filler, list);
}

void kineto_describe_capture(Filler *filler)
{
    const Json *members = filler->log->members;
    Capture *capture = &filler->profile->captures.at[filler->capture];
    int64_t rank = json_integer(json_get(json_get(members, "distributedInfo"), "rank"), -1);
    capture->rank = rank < 0 ? NO_VALUE : rank;
    capture->settings = settings_of(filler);
    if (json_get(members, "host_name"))
        capture->host = filler_keep(filler, json_text(json_get(members, "host_name")));
    if (is_of_pytorch(filler))
        capture->format = filler_word(filler, "pytorch");
}

static uint32_t device_numbered(Filler *filler, int64_t number)
{
    size_t count_before = filler->profile->devices.count;
    uint32_t row = filler_device(filler, "GPU", "", number);
    if (row < count_before)
        return row;

    Device *device = &filler->profile->devices.at[row];
    for (const Json *facts = json_first(json_get(filler->log->members, "deviceProperties")); facts;
         facts = facts->next) {
        Str name = json_text(json_get(facts, "name"));
        if (json_integer(json_get(facts, "id"), -1) != number || !name.len)
            continue;

        bool is_amd = str_find(name, "AMD") || str_find(name, "Radeon") || str_find(name, "Instinct");
        device->name = filler_keep(filler, name);
        device->vendor = filler_word(filler, is_amd                            ? "AMD"
                                             : str_find(name, "Intel")         ? "Intel"
                                             : json_get(facts, "computeMajor") ? "Nvidia"
                                                                               : "");
        device->cores = json_integer(json_get(facts, "numSms"), NO_VALUE);
        device->memory_bytes = MAX(json_real(json_get(facts, "totalGlobalMem"), 0), 0);
        set_peaks_by_name(device, name);
    }
    return row;
}

/* ---- What a site means ---- */

/* A frame is named as "models/gpt.py(34): forward". */
static void explain_frame(Filler *filler, Str name, Meaning *meaning)
{
    static const char libraries[] = "torch,torch_npu,triton,numpy,logging,importlib,multiprocessing,concurrent,asyncio,"
                                    "collections,threading.py,typing.py,contextlib.py,functools.py,runpy.py,queue.py,"
                                    "enum.py,copy.py,inspect.py";
    if (str_cut_prefix(&name, "nn.Module: ")) {
        meaning->role = ROLE_RANGE;
        meaning->label = filler_keep(filler, name);
        return;
    }

    const char *close = str_find(name, "): ");
    Str place = {name.at, close ? (size_t)(close - name.at) : 0}, file = str_before_last(place, '('), rest = file;
    if (!file.len || file.at[0] == '<' || str_is_among(str_split(&rest, '/'), libraries, ',') ||
        str_find(file, "-packages/torch"))
        return;

    meaning->role = ROLE_LINE;
    meaning->label = filler_word(
        filler, arena_printf(&filler->scratch, "%.*s:%.*s", STR_ARGS(file), STR_ARGS(str_after_last(place, '('))));
}

/* torch_npu and old releases list the user's ranges among the operators. Operators have a namespace. */
static Role role_of_operator(Str name, const Dialect *dialect)
{
    if (str_starts_with(name, "autograd::engine::"))
        return ROLE_WRAPPER;
    if (dialect != &ascend_dialect)
        return ROLE_OPERATOR;

    bool is_internal = str_find(name, "::") || str_starts_with(name, "acl") || str_find(name, "Backward") ||
                       str_starts_with(name, "Hccl") || str_is_among(name, "empty_tensor,malloc_workspace", ',');
    return is_internal ? ROLE_OPERATOR : ROLE_PLAIN;
}

void explain_torch_host(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning)
{
    Str name = profile_text(filler->profile, meaning->name);
    Str category = filler_text(filler, filler_site(filler, first)->category);
    meaning->track = filler_thread(filler, lane);
    meaning->label = meaning->name;

    if (str_starts_with(name, "ProfilerStep#")) {
        meaning->role = ROLE_STEP;
        meaning->category = filler_word(filler, "step");
    } else if (str_starts_with(name, "gloo:") || str_starts_with(name, "mpi:")) {
        meaning->role = ROLE_HOST_WORK;
        meaning->category = KIND_COMMUNICATION;
    } else if (str_is_among(category, "cpu_op,Operator", ',')) {
        meaning->role = role_of_operator(name, process_of(filler, lane)->dialect);
        meaning->category = filler_word(filler, "cpu_op");
    } else if (str_is(category, "user_annotation")) {
        meaning->role = str_starts_with(name, "nccl:") ? ROLE_PLAIN : ROLE_RANGE;
    } else if (str_is(category, "python_function") && str_is(name, "Python GC")) {
        meaning->category = filler_word(filler, "gc");
    } else if (str_is(category, "python_function")) {
        explain_frame(filler, name, meaning);
    } else if (str_ends_with(category, "_runtime") || str_ends_with(category, "_driver")) {
        meaning->role = ROLE_CALL;
    } else if (str_is(category, "Runtime")) {
        meaning->role = ROLE_CALL;
        meaning->category = filler_word(filler, "cuda_runtime");
    }
}

static Kind kind_of_work(Str category, Str name)
{
    if (str_is_among(category, "gpu_memcpy,gpu_memset,Memcpy,Memset", ','))
        return KIND_TRANSFER;
    if (!str_is_among(category, "kernel,Kernel,mtia_ccp_events", ','))
        return KIND_NONE;
    return kind_of_kernel(name);
}

static void explain_on_device(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning, Kind kind)
{
    int64_t number = argument_integer(filler, first, ARG_DEVICE), stream = MAX(lane->number, 0);
    meaning->device = device_numbered(filler, number < 0 ? MAX(process_of(filler, lane)->number, 0) : number);

    const char *name = arena_printf(&filler->scratch, "Stream %" PRId64, stream);
    if (kind) {
        meaning->role = ROLE_WORK;
        meaning->category = kind;
        meaning->track = filler_track(filler, meaning->device, KIND_STREAM, stream, str_of(name));
    } else {
        bool is_wait = str_is(profile_text(filler->profile, meaning->category), "cuda_sync");
        name = arena_printf(&filler->scratch, "%s %s", name, is_wait ? "waits" : "ranges");
        meaning->track = filler_track(filler, meaning->device, KIND_SUMMARY, NO_VALUE, str_of(name));
    }
}

static void explain(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning)
{
    const TraceSite *site = filler_site(filler, first);
    Str name = filler_text(filler, site->name), category = filler_text(filler, site->category);
    Kind kind = kind_of_work(category, name);
    bool is_about_profiler =
        is_of_pytorch(filler) && (process_of(filler, lane)->number == NO_VALUE || str_is(category, "overhead"));

    if (site->phase == 'C')
        return;
    if (str_is(name, "[memory]"))
        meaning->role = ROLE_MEMORY;
    else if (kind || str_is_among(category, "gpu_user_annotation,cuda_sync", ','))
        explain_on_device(filler, lane, first, meaning, kind);
    else if (is_about_profiler)
        meaning->track = filler_track(filler, NO_ROW, KIND_SUMMARY, NO_VALUE, str_of("Profiler"));
    else
        explain_torch_host(filler, lane, first, meaning);
}

/* The host's memory counts only where the host is the device. */
void kineto_add_memory(Filler *filler, const TraceEvent *event)
{
    bool is_of_host = argument_integer(filler, event, ARG_DEVICE_TYPE) == 0;
    if (is_of_host == filler->has_accelerator)
        return;

    int64_t reserved = argument_integer(filler, event, ARG_RESERVED);
    MemoryEvent memory = {
        .time_ps = filler_time(filler, event),
        .change_bytes = argument_integer(filler, event, ARG_BYTES),
        .allocated_bytes = argument_integer(filler, event, ARG_ALLOCATED),
        .reserved_bytes = is_of_host && !reserved ? NO_VALUE : reserved,
        .device = is_of_host ? filler_device(filler, "CPU", "", 0)
                             : device_numbered(filler, MAX(argument_integer(filler, event, ARG_DEVICE), 0)),
        .pool = filler_word(filler, "framework"),
    };
    PROFILE_ADD(filler->profile, memory, memory);
}

/* ---- Operators ---- */

/* From "_allgather_base", "gloo:all_gather" or "ncclDevKernel_AllGather_RING_LL" to "all_gather". */
static Str collective_type(Arena *arena, Str name)
{
    static const char *const types[][2] = {
        {"allreduce", "all_reduce"},
        {"reducescatter", "reduce_scatter"},
        {"allgather", "all_gather"},
        {"alltoall", "all_to_all"},
        {"broadcast", "broadcast"},
        {"barrier", "barrier"},
        {"sendrecv", "send_recv"},
        {"send", "send"},
        {"recv", "recv"},
        {"reduce", "reduce"},
        {"gather", "gather"},
        {"scatter", "scatter"},
    };

    char *letters = ARENA_ARRAY(arena, char, name.len + 1), *at = letters;
    for (size_t i = 0; i < name.len && name.at[i] != '('; i++)
        if (name.at[i] != '_')
            *at++ = name.at[i];

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_contains_any_case(str_of(letters), types[i][0]))
            return str_of(types[i][1]);
    return str_of("");
}

static StrId only_group(Filler *filler)
{
    const Json *group = json_first(json_get(json_get(filler->log->members, "distributedInfo"), "pg_config"));
    return group && !group->next ? filler_keep(filler, json_text(json_get(group, "pg_name"))) : STR_EMPTY;
}

static void describe_inputs(Filler *filler, uint32_t slice, Op *op)
{
    const TraceEvent *event = event_of_slice(filler, slice);
    op->input_shapes = filler_derive(filler, MEMO_TENSORS, argument_id(filler, event, ARG_SHAPES), tensor_list);
    op->input_types = filler_derive(filler, MEMO_TENSORS, argument_id(filler, event, ARG_TYPES), tensor_list);
}

/* The range such as "nccl:all_to_all" around a kernel's launch, or else the slice itself. */
static uint32_t collective_range(const Filler *filler, uint32_t slice)
{
    uint32_t outer = filler->launches[slice] - 1;
    for (int depth = 0; outer != NO_ROW && depth < 8; depth++, outer = filler->parents[outer])
        if (str_starts_with(name_of_slice(filler, outer), "nccl:"))
            return outer;
    return slice;
}

/* Since PyTorch 2.2 the kernel repeats what `record_param_comms` says of it. */
static void describe_collective(Filler *filler, uint32_t slice, uint32_t caller, Op *op)
{
    uint32_t range = collective_range(filler, slice);
    const TraceEvent *event = event_of_slice(filler, slice), *facts = event;
    if (argument_id(filler, event_of_slice(filler, range), ARG_SHAPES))
        describe_inputs(filler, range, op);

    for (; caller != NO_ROW && !argument_id(filler, facts, ARG_COLLECTIVE); caller = filler->callers[caller].outer_op)
        facts = event_of_slice(filler, caller);

    op->type = filler_derive(filler, MEMO_COLLECTIVE, argument_id(filler, facts, ARG_COLLECTIVE), collective_type);
    if (!op->type)
        op->type = filler_derive(filler, MEMO_COLLECTIVE, filler_site(filler, event_of_slice(filler, range))->name,
                                 collective_type);
    if (!op->type)
        op->type = filler_derive(filler, MEMO_COLLECTIVE, filler_site(filler, event)->name, collective_type);

    StrId group = filler_string(filler, argument_id(filler, facts, ARG_GROUP));
    int64_t in = argument_integer(filler, facts, ARG_ELEMENTS),
            out = argument_integer(filler, facts, ARG_OUTPUT_ELEMENTS);
    op->group = group ? group : only_group(filler);
    op->bytes = tensor_bytes(MAX(in, out), argument_text(filler, facts, ARG_ELEMENT_TYPE));
    if (op->bytes == NO_VALUE)
        op->bytes = first_tensor_bytes(profile_text(filler->profile, op->input_shapes),
                                       profile_text(filler->profile, op->input_types));
}

static bool computes(const Filler *filler, uint32_t slice)
{
    Str name = name_of_slice(filler, slice);
    return meaning_of_slice(filler, slice)->role == ROLE_OPERATOR && str_find(name, "::") &&
           !str_starts_with(name, "torch::") && !str_starts_with(name, "c10d");
}

static bool is_outermost_work(const Filler *filler, uint32_t slice)
{
    if (!computes(filler, slice))
        return false;

    do
        slice = filler->callers[slice].outer_op;
    while (slice != NO_ROW && !computes(filler, slice));
    return slice == NO_ROW;
}

static void describe(Filler *filler, uint32_t slice, Op *op)
{
    const TraceEvent *event = event_of_slice(filler, slice);
    Role role = meaning_of_slice(filler, slice)->role;
    if (role == ROLE_OPERATOR && !is_outermost_work(filler, slice))
        return;

    uint32_t caller = describe_caller(filler, slice, op);
    op->kind = role == ROLE_OPERATOR ? KIND_COMPUTE : filler->slices[slice].category;
    if (role != ROLE_WORK)
        op->device = filler->has_accelerator ? (uint32_t)filler->first_device : filler_device(filler, "CPU", "", 0);
    if (role != ROLE_WORK || caller != NO_ROW)
        describe_inputs(filler, role == ROLE_WORK ? caller : slice, op);

    op->type = caller == NO_ROW ? STR_EMPTY : filler->slices[caller].name;
    if (op->kind == KIND_COMMUNICATION)
        describe_collective(filler, slice, caller, op);
    else if (op->kind == KIND_TRANSFER)
        op->bytes = argument_integer(filler, event, ARG_BYTES);
}

/* A product may take several kernels. Its work goes to the longest. */
static void count_products(Filler *filler)
{
    Profile *profile = filler->profile;
    Map longest = {0};
    for (size_t row = filler->first_op; row < profile->ops.count; row++) {
        Op *op = &profile->ops.at[row];
        if (op->kind != KIND_COMPUTE || !op->input_shapes || !count_product(profile, op) || op->launch == NO_ROW)
            continue;

        uint32_t *rival =
            map_at(&longest, &filler->scratch, filler->callers[op->launch - filler->first_slice].outer_op);
        Op *other = *rival ? &profile->ops.at[*rival - 1] : NULL;
        bool wins = !other || op->end_ps - op->start_ps > other->end_ps - other->start_ps;
        if (other)
            (wins ? other : op)->flops = (wins ? other : op)->bytes = NO_VALUE;
        *rival = wins ? (uint32_t)row + 1 : *rival;
    }
}

/* Gloo's threads take collectives in the order that they were asked for. Nothing else joins the two. */
static void join_host_collectives(Filler *filler)
{
    Profile *profile = filler->profile;
    VEC(SortEntry) calls = {0}, runs = {0};
    for (size_t row = filler->first_op; row < profile->ops.count; row++) {
        const Op *op = &profile->ops.at[row];
        if (op->kind == KIND_COMMUNICATION && profile->tracks.at[profile->slices.at[op->slice].track].device == NO_ROW)
            *VEC_ADD(&filler->scratch, &runs) = (SortEntry){sort_key_signed(op->start_ps), (uint32_t)row};
    }
    for (uint32_t slice = 0; runs.count && slice < filler->slice_count; slice++)
        if (str_starts_with(name_of_slice(filler, slice), "c10d::"))
            *VEC_ADD(&filler->scratch, &calls) = (SortEntry){sort_key_signed(filler->slices[slice].start_ps), slice};

    sort_entries(calls.at, calls.count);
    sort_entries(runs.at, runs.count);
    for (size_t i = 0; calls.count == runs.count && i < runs.count && calls.at[i].key <= runs.at[i].key; i++) {
        Op *op = &profile->ops.at[runs.at[i].item];
        op->launch = (uint32_t)filler->first_slice + calls.at[i].item;
        PROFILE_ADD(profile, flows, (Flow){op->launch, op->slice});
    }
}

static void finish(Filler *filler)
{
    count_products(filler);
    join_host_collectives(filler);
}

const Dialect kineto_dialect = {"chrome", explain, describe, finish};
