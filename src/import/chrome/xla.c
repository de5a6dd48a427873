/* The trace.json.gz of JAX and TensorFlow: a process for each plane of the XSpace, and a thread for each line. */
#include "import/chrome/filler.h"
#include "import/xplane/op_kinds.h"

/* A process is named as "/device:TPU:0", which some releases put between a host's name and a remark. */
static uint32_t device_of(Filler *filler, const Process *process)
{
    Str rest = process->name, type = str_cut_through(&rest, "/device:") ? str_split(&rest, ':') : str_of("");
    int64_t number;
    if ((!str_is(type, "GPU") && !str_is(type, "TPU")) || !str_to_i64(str_split(&rest, ' '), &number))
        return NO_ROW;
    return filler_device(filler, str_is(type, "GPU") ? "GPU" : "TPU", str_is(type, "GPU") ? "" : "Google", number);
}

static void explain_on_host(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning)
{
    bool is_frame = str_starts_with(profile_text(filler->profile, meaning->name), "$");
    meaning->track = filler_thread(filler, lane);
    meaning->role = trace_argument(filler->log, first, ARG_STEP)  ? ROLE_STEP
                    : argument_id(filler, first, ARG_INSTRUCTION) ? ROLE_HOST_WORK
                                                                  : ROLE_CALL;
    meaning->category = filler_word(filler, meaning->role == ROLE_STEP ? "step" : is_frame ? "python" : "host");
}

static void explain(Filler *filler, const Lane *lane, const TraceEvent *first, Meaning *meaning)
{
    const Process *process = process_of(filler, lane);
    meaning->device = device_of(filler, process);
    if (filler_site(filler, first)->phase == 'C')
        return;
    if (meaning->device == NO_ROW) {
        explain_on_host(filler, lane, first, meaning);
        return;
    }

    bool is_gpu = str_find(process->name, ":GPU:"), is_sparse = str_find(process->name, "SparseCore");
    bool is_work = is_gpu ? str_starts_with(lane->name, "Stream")
                          : !is_sparse && (str_is(lane->name, "XLA Ops") || str_is(lane->name, "Async XLA Ops"));
    meaning->role = is_work ? ROLE_WORK : str_is(lane->name, "Steps") ? ROLE_DEVICE_STEP : ROLE_PLAIN;
    meaning->category = filler_word(filler, meaning->role == ROLE_DEVICE_STEP ? "step" : "device");
    meaning->track = filler_track(filler, meaning->device, is_work ? KIND_STREAM : KIND_SUMMARY,
                                  is_work ? lane->number : NO_VALUE, lane->name);
}

/* An instruction's own name for its operator lacks the colon. */
static FrameworkPlace place_in(Arena *arena, Str text)
{
    return framework_place_of(str_find(text, ":") ? text : str_of(arena_printf(arena, "%s:", text.at)));
}

static Str type_in(Arena *arena, Str text)
{
    return place_in(arena, text).type;
}

static Str scope_in(Arena *arena, Str text)
{
    return place_in(arena, text).scope;
}

/* XLA names an instruction after its opcode, as in "all-reduce.16". */
static Str stem_in(Arena *arena, Str instruction)
{
    (void)arena;
    return str_split(&instruction, '.');
}

/* "size:8192" stands among a copy's details. */
static int64_t copied_bytes(Str details)
{
    int64_t bytes = NO_VALUE;
    while (details.len) {
        Str word = str_split(&details, ' ');
        if (str_cut_prefix(&word, "size:"))
            str_to_i64(word, &bytes);
    }
    return bytes;
}

/* Of a TPU's work in the background only collectives count, as with an XPlane file. */
static Kind kind_of(Filler *filler, const TraceEvent *event, Str name)
{
    const Meaning *meaning = &filler->meanings[event->site];
    const Lane *lane = &filler->lanes.at[meaning->lane];
    Str category = argument_text(filler, event, ARG_CATEGORY);
    Kind kind =
        kind_of_category(category.len ? category : stem_in(NULL, argument_text(filler, event, ARG_INSTRUCTION)));

    if (str_is(lane->name, "Async XLA Ops"))
        return (category.len ? kind : kind_of_category(name)) == KIND_COMMUNICATION ? KIND_COMMUNICATION : KIND_NONE;
    if (meaning->role == ROLE_HOST_WORK)
        return filler->has_accelerator ? KIND_NONE : kind;
    if (!str_starts_with(lane->name, "Stream") || kind == KIND_COMMUNICATION)
        return kind;
    return argument_id(filler, event, ARG_COPY_DETAILS) ? KIND_TRANSFER : kind_of_kernel(name);
}

static void describe(Filler *filler, uint32_t slice, Op *op)
{
    const TraceEvent *event = event_of_slice(filler, slice);
    if (!(op->kind = kind_of(filler, event, name_of_slice(filler, slice))))
        return;

    if (op->device == NO_ROW)
        op->device = filler_device(filler, "CPU", "", MAX(argument_integer(filler, event, ARG_DEVICE), 0));
    filler->slices[slice].category = op->kind;

    StrId place = argument_id(filler, event, ARG_NAME), category = argument_id(filler, event, ARG_CATEGORY);
    place = place ? place : argument_id(filler, event, ARG_FRAMEWORK_OP);
    op->scope = filler_derive(filler, MEMO_SCOPE, place, scope_in);
    op->type = op->kind == KIND_COMPUTE ? filler_derive(filler, MEMO_TYPE, place, type_in) : STR_EMPTY;
    op->type = op->type ? op->type : filler_string(filler, category);
    if (!op->type && meaning_of_slice(filler, slice)->role == ROLE_HOST_WORK)
        op->type = filler_derive(filler, MEMO_STEM, argument_id(filler, event, ARG_INSTRUCTION), stem_in);

    op->module = filler_string(filler, argument_id(filler, event, ARG_MODULE));
    op->instruction = category ? op->name : filler_string(filler, argument_id(filler, event, ARG_INSTRUCTION));
    op->source = filler_string(filler, argument_id(filler, event, ARG_SOURCE));
    op->flops = argument_integer(filler, event, ARG_FLOPS);
    op->bytes = argument_integer(filler, event, ARG_BYTES);
    if (op->bytes == NO_VALUE)
        op->bytes = copied_bytes(argument_text(filler, event, ARG_COPY_DETAILS));
}

const Dialect xla_dialect = {"xla_trace", explain, describe, NULL};
