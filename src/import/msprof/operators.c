/* Operators: what the notes of a node call, or a kernel's own record, say about a task. */
#include "base/text.h"
#include "import/msprof/launching.h"

static StrId core_name(Launching *launching, uint32_t core)
{
    uint32_t *name = map_at(&launching->core_names, &launching->host->scratch, core);
    if (!*name)
        *name = code_intern(&launching->capture->strings, core_type_names, core);
    return *name;
}

static Operator operator_named(StrId name)
{
    return (Operator){.name = name, .type = WORD_NA, .state = WORD_NA, .hf32 = WORD_NA, .core = NONE};
}

void operator_set_blocks(Operator *op, uint32_t blocks_and_ratio)
{
    op->blocks = blocks_and_ratio & 0xFFFF;
    op->mix_blocks = op->blocks * (blocks_and_ratio >> 16);
}

static uint32_t add_operator(Launching *launching, Operator op)
{
    Msprof *capture = launching->capture;
    Str name = msprof_text(capture, op.name);

    op.core_name = op.core == NONE ? WORD_NA : core_name(launching, op.core);
    operator_note_name(&op, name);
    if (launching->class->is_simt)
        *map_at(&capture->thread_shape_of_operator, &capture->arena, capture->operators.count) =
            launching->record->blocks + 1;
    else if (launching->record->blocks != NONE)
        operator_set_blocks(&op, launching->record->blocks);

    *VEC_ADD(&capture->arena, &capture->operators) = op;
    return (uint32_t)capture->operators.count - 1;
}

void launch_plain_task(Launching *launching)
{
    uint32_t core = launching->class->core, op = NONE;
    StrId name = launching->record->kernel_name;
    const CapturedOperator *captured = core == NONE ? NULL : captured_operator(launching->host, &launching->base);

    if (launching->class->is_simt && launching->capture->level_zero) /* As in msprof. */
        launching->capture->thread_shapes.at[launching->record->blocks] = (ThreadShape){WORD_NA, WORD_NA};

    if (captured) {
        Operator named = operator_named(captured->op.name);
        named.attributes = captured->op.attributes;
        op = add_operator(launching, launching->capture->level_zero ? named : captured->op);
        launching->base.model = launching->base.model == NONE ? captured->model : launching->base.model;
    } else if (core != NONE && name != WORD_NA) {
        Operator kernel = operator_named(name);
        kernel.omits_model = true;
        if (!launching->capture->level_zero) {
            kernel.type = name;
            kernel.core = core;
        }
        op = add_operator(launching, kernel);
    }
    bool is_mixed = core == CORE_MIX_CUBE || core == CORE_MIX_VECTOR;
    launching_add(launching, is_mixed && !chip_is_950(launching->capture->chip) ? 0 : NONE, op);
}

static bool is_subgraph(const Launching *launching)
{
    const Note *first = NULL;
    FOR_EACH_NOTE (note, launching->host, launching->node) {
        bool names_operator =
            note->kind == RAW_NODE_BASIC || (launching->capture->level_zero && note->kind == RAW_CONTEXTS);
        if (names_operator && first && first->kind == note->kind && first->name != note->name)
            return launching->class->name == WORD_FFTS_PLUS;
        if (names_operator && !first)
            first = note;
    }
    return false;
}

/* A subgraph's notes go by name. Otherwise the node is one operator, whatever its notes call it. */
static OperatorNotes *operator_for(Launching *launching, Map *by_name, const Note *note)
{
    size_t number = by_name ? map_number(by_name, &launching->brief, note->name) : 0;
    if (number == launching->operators.count)
        *VEC_ADD(&launching->host->scratch, &launching->operators) = (OperatorNotes){.name = note->name};
    return &launching->operators.at[number];
}

/* Fills `launching->operators`, and returns whether the node has any context records. */
static bool gather_notes(Launching *launching, bool by_name)
{
    Map names = {0};
    bool has_contexts = false;
    launching->operators.count = 0;

    FOR_EACH_NOTE (note, launching->host, launching->node) {
        has_contexts |= note->kind == RAW_CONTEXTS;
        if (note->kind == RAW_COLLECTIVE_INFO || (note->kind == RAW_CONTEXTS && !launching->class->has_contexts))
            continue;

        OperatorNotes *op = operator_for(launching, by_name ? &names : NULL, note);
        if (note->kind == RAW_NODE_BASIC)
            op->basic = note;
        else if (note->kind == RAW_NODE_ATTRIBUTE)
            op->attributes = note;
        else if (note->kind == RAW_CONTEXTS)
            op->contexts = note;
        else if (!op->tensors || op->tensors->name != note->name)
            op->tensors = note;
    }
    return has_contexts;
}

/* A long list continues in the notes that follow, under the same name. */
static uint32_t tensors_of(Launching *launching, const Note *first)
{
    launching->pieces.count = 0;
    for (const Note *note = first; note && note->kind == RAW_TENSORS && note->name == first->name;
         note = note_at(launching->host, note->next))
        *VEC_ADD(&launching->host->scratch, &launching->pieces) = note->tensor_bytes;
    return tensors_describe(launching->host, launching->pieces.at, launching->pieces.count);
}

/* A kernel under a communication call carries the collective out, and is named after it. */
static void rename_for_collective(Launching *launching, Operator *op)
{
    Host *host = launching->host;
    op->name = host_hashed_text(host, host->calls.at[launching->communication].item);
    if (launching->class->core == CORE_CPU)
        op->core = CORE_COMMUNICATION_CPU;
    else if (launching->class->core == CORE_CUBE)
        op->core = CORE_COMMUNICATION;
}

/* NONE when the capture's level promises a description, and the node has none. */
static uint32_t describe_operator(Launching *launching, const OperatorNotes *notes)
{
    static const Note undescribed = {.basic = {.type = WORD_ZERO, .core = CORE_CUBE}};
    bool in_collective = launching->communication != NONE;
    const Note *basic = notes->basic ? notes->basic : in_collective ? &undescribed : NULL;

    if (launching->capture->level_zero)
        return add_operator(launching, operator_named(notes->name));
    if (!basic)
        return NONE;

    Operator op = {
        .name = basic->name,
        .type = basic->basic.type,
        .state = basic->basic.is_dynamic ? WORD_DYNAMIC : WORD_STATIC,
        .hf32 = basic->basic.hf32 ? WORD_YES : WORD_NO,
        .attributes = notes->attributes ? notes->attributes->attributes : STR_EMPTY,
        .core = basic->basic.core,
        .tensors = notes->tensors ? tensors_of(launching, notes->tensors) : 0,
    };
    operator_set_blocks(&op, basic->basic.blocks);

    if (in_collective)
        rename_for_collective(launching, &op);
    else if (launching->class->core == CORE_CPU && op.core == CORE_COMMUNICATION)
        op.core = CORE_CPU;
    return add_operator(launching, op);
}

/* Returns whether it launched the task as a whole, and not contexts of it. */
static bool launch_operator_contexts(Launching *launching, const OperatorNotes *notes)
{
    uint32_t op = describe_operator(launching, notes);
    if (!notes->contexts) {
        launching_add(launching, NONE, op);
        return true;
    }

    for (uint32_t i = 0; i < notes->contexts->contexts.count; i++)
        launching_add(launching, launching->host->contexts.at[notes->contexts->contexts.first + i], op);
    return false;
}

void launch_node_operators(Launching *launching)
{
    Host *host = launching->host;
    bool subgraph = is_subgraph(launching);
    bool has_contexts = gather_notes(launching, subgraph), launched_whole = false;

    /* The note that stands for the subgraph itself describes no operator. */
    VEC_KEEP_IF(&launching->operators, op,
                !(op->basic && op->basic->basic.core == CORE_FFTS_PLUS) && (op->contexts || !subgraph));

    if (!launching->operators.count && !has_contexts) {
        uint32_t call = launching->communication != NONE ? launching->communication : launching->node;
        *VEC_ADD(&host->scratch, &launching->operators) =
            (OperatorNotes){.name = host_hashed_text(host, host->calls.at[call].item)};
    }

    FOR_EACH (notes, &launching->operators)
        launched_whole |= launch_operator_contexts(launching, notes);
    if (!launched_whole)
        launching_add(launching, NONE, NONE);
}

void operator_note_name(Operator *op, Str name)
{
    op->drives_collective_on_cpu = str_ends_with(name, "AicpuKernel");
    op->drives_collective_on_vector = str_ends_with(name, "AivKernel");
}
