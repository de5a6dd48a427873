/* Decodes a module, and refuses one that the rest of this folder could not walk safely. */
#include "import/hlo/module.h"

#include "base/text.h"
#include "import/hlo/literal.h"

typedef struct {
    Arena *arena;
    Error *err;
    HloModule *module;
    HloShapes shapes;
    Map instruction_by_id; /* These two hold a number plus one. */
    Map computation_by_id;
} Reader;

/* The fields of an instruction that are needed only while it is read. */
typedef struct {
    Str opcode, shape;
    Str operands, predecessors, callees; /* The stretch of the proto that holds each. */
} Pending;

static bool refuse(const Reader *reader, const char *kind, Str name, const char *cause)
{
    return error_set(reader->err, STATUS_INVALID, "%s %.*s %s", kind, STR_ARGS(name), cause);
}

static bool refuse_instruction(const Reader *reader, const HloInstruction *instruction, const char *cause)
{
    return refuse(reader, "instruction", instruction->name, cause);
}

/* ---- Instructions ---- */

static void stretch(Str *span, const uint8_t *start, const uint8_t *end)
{
    span->at = span->at ? span->at : (const char *)start;
    span->len = (size_t)((const char *)end - span->at);
}

static Pending scan_fields(HloInstruction *instruction)
{
    Pending pending = {0};
    Wire wire = wire_over(instruction->proto);
    WireField field;

    for (const uint8_t *start = wire.at; wire_next(&wire, &field); start = wire.at) {
        uint32_t number = field.tag >> 3;
        if (number < 128)
            instruction->fields[number / 64] |= UINT64_C(1) << number % 64;

        if (field.tag == TAG_BYTES(HLO_NAME))
            instruction->name = field.payload;
        else if (field.tag == TAG_BYTES(HLO_OPCODE))
            pending.opcode = field.payload;
        else if (field.tag == TAG_BYTES(HLO_SHAPE))
            pending.shape = field.payload;
        else if (field.tag == TAG_BYTES(HLO_METADATA))
            instruction->metadata = field.payload;
        else if (field.tag == TAG_VARINT(HLO_ID))
            instruction->id = (int64_t)field.scalar;
        else if (number == HLO_OPERANDS)
            stretch(&pending.operands, start, wire.at);
        else if (number == HLO_PREDECESSORS)
            stretch(&pending.predecessors, start, wire.at);
        else if (number == HLO_CALLEES)
            stretch(&pending.callees, start, wire.at);
    }
    return pending;
}

/* The upper half of an id repeats the computation's, or is zero in older modules. */
static uint64_t instruction_key(const HloComputation *computation, int64_t id)
{
    return key_of_pair(computation->number, (uint32_t)id);
}

static HloInstruction *instruction_with_id(const Reader *reader, const HloComputation *computation, int64_t id)
{
    uint32_t found = map_get(&reader->instruction_by_id, instruction_key(computation, id));
    return found ? reader->module->instructions.at[found - 1] : NULL;
}

static HloComputation *computation_with_id(const Reader *reader, int64_t id)
{
    uint32_t found = map_get(&reader->computation_by_id, (uint64_t)id);
    return found ? reader->module->computations.at[found - 1] : NULL;
}

static bool resolve(const Reader *reader, const HloComputation *computation, Integers id, HloInstructions *list)
{
    if (id.wire.at == id.wire.end)
        return true;

    list->at = ARENA_ARRAY(reader->arena, HloInstruction *, integers_left(id));
    while (integers_next(&id))
        if (!(list->at[list->count++] = instruction_with_id(reader, computation, id.value)))
            return false;
    return true;
}

static bool link_callees(const Reader *reader, HloInstruction *instruction, Integers id)
{
    if (!hlo_opcodes[instruction->opcode].callees)
        return true;

    HloComputation *parent = instruction->parent;
    instruction->callees.at = ARENA_ARRAY(reader->arena, HloComputation *, integers_left(id));
    while (integers_next(&id)) {
        HloComputation *callee = computation_with_id(reader, id.value);
        if (!callee)
            return refuse_instruction(reader, instruction, "calls a computation that does not come before it");
        if (callee->depth >= HLO_MOST_CALL_DEPTH)
            return refuse_instruction(reader, instruction, "nests its calls too deeply");

        instruction->callees.at[instruction->callees.count++] = callee;
        parent->depth = MAX(parent->depth, callee->depth + 1);
        if (!callee->callers.count || *VEC_LAST(&callee->callers) != instruction)
            *VEC_ADD(reader->arena, &callee->callers) = instruction;
    }
    return true;
}

static bool link_instruction(const Reader *reader, HloInstruction *instruction, const Pending *pending)
{
    const HloComputation *parent = instruction->parent;
    if (!resolve(reader, parent, message_integers(pending->operands, HLO_OPERANDS), &instruction->operands) ||
        !resolve(reader, parent, message_integers(pending->predecessors, HLO_PREDECESSORS), &instruction->predecessors))
        return refuse_instruction(reader, instruction, "depends on an instruction that does not come before it");
    if (!link_callees(reader, instruction, message_integers(pending->callees, HLO_CALLEES)))
        return false;

    const HloOpcodeInfo *info = &hlo_opcodes[instruction->opcode];
    if (!hlo_count_suits(instruction->operands.count, info->operands))
        return refuse_instruction(reader, instruction, "has the wrong number of operands");
    if (!hlo_count_suits(instruction->callees.count, info->callees))
        return refuse_instruction(reader, instruction, "calls the wrong number of computations");

    FOR_EACH (predecessor, &instruction->predecessors)
        (*predecessor)->has_successors = true;
    return true;
}

/* XLA does not take the shape of a transfer from the proto, but builds it from the data's. */
static const HloShape *transfer_shape(Reader *reader, const HloShape *data, bool has_context)
{
    static const char token_proto[] = {TAG_VARINT(2), TYPE_TOKEN};
    static const char context_proto[] = {TAG_VARINT(2), TYPE_U32, TAG_BYTES(5), 0};
    const HloShape *token = hlo_shape_read(&reader->shapes, (Str){token_proto, sizeof token_proto});
    const HloShape *context = hlo_shape_read(&reader->shapes, (Str){context_proto, sizeof context_proto});

    const HloShape *parts[] = {data, has_context ? context : token, token};
    return hlo_shape_tuple(reader->arena, parts, has_context ? 3 : 2);
}

static int storage_bits(const HloShape *shape)
{
    return shape->type == TYPE_PRED ? 8 : hlo_types[shape->type].bits;
}

static bool adopt_fusion(HloInstruction *instruction)
{
    HloComputation *body = instruction->callees.at[0];
    body->fusion = body->fusion ? body->fusion : instruction;
    instruction->is_elementwise = body->is_elementwise;
    return hlo_category(instruction).len && instruction->operands.count == body->parameters.count;
}

/* Completes what some opcodes need beyond their row. False if the instruction makes no sense. */
static bool complete(Reader *reader, HloInstruction *instruction)
{
    const HloInstruction *first = instruction->operands.count ? instruction->operands.at[0] : instruction;
    instruction->is_elementwise = hlo_opcodes[instruction->opcode].is_elementwise;

    switch (instruction->opcode) {
    case OP_FUSION:
        return adopt_fusion(instruction);
    case OP_BITCAST_CONVERT:
        instruction->is_elementwise = storage_bits(instruction->shape) == storage_bits(first->shape);
        return true;
    case OP_ASYNC_START:
        instruction->callees.at[0]->is_async = true;
        instruction->wrapped = instruction->callees.at[0]->root;
        return true;
    case OP_ASYNC_UPDATE:
    case OP_ASYNC_DONE:
        instruction->wrapped = first->wrapped;
        return first->wrapped != NULL;
    case OP_CONDITIONAL:
        return instruction->operands.count == instruction->callees.count + 1 &&
               (first->shape->type != TYPE_PRED || instruction->callees.count == 2);
    case OP_COMPARE:
        return hlo_direction(instruction).len != 0;
    case OP_SEND:
        /* Only plain data is taken up, or a chain of sends would nest its shapes without end. */
        if (!first->shape->has_non_number)
            instruction->shape = transfer_shape(reader, first->shape, true);
        return true;
    case OP_RECV:
        instruction->shape = transfer_shape(reader, hlo_shape_first(instruction->shape), true);
        return true;
    case OP_RECV_DONE:
        instruction->shape = transfer_shape(reader, hlo_shape_first(first->shape), false);
        return first->opcode == OP_RECV;
    default:
        return true;
    }
}

static bool add_instruction(Reader *reader, HloInstruction *instruction)
{
    HloModule *module = reader->module;
    uint32_t *slot =
        map_at(&reader->instruction_by_id, reader->arena, instruction_key(instruction->parent, instruction->id));
    if (*slot || instruction->id < 0)
        return refuse_instruction(reader, instruction, "has no id of its own");
    if (intern(&module->names, instruction->name) != instruction->number + 1)
        return refuse_instruction(reader, instruction, "has no name of its own");

    *slot = instruction->number + 1;
    module->instructions.at[module->instructions.count++] = instruction;
    return true;
}

static bool read_instruction(Reader *reader, HloComputation *parent, Str proto)
{
    HloInstruction *instruction = ARENA_NEW(reader->arena, HloInstruction);
    instruction->proto = proto;
    instruction->parent = parent;
    instruction->number = (uint32_t)reader->module->instructions.count;
    instruction->name = instruction->metadata = str_of("");

    Pending pending = scan_fields(instruction);
    instruction->name = hlo_tidy_name(reader->arena, instruction->name);
    instruction->opcode = hlo_opcode_named(pending.opcode);
    if (instruction->opcode == OP_COUNT) {
        Str shown = hlo_tidy_name(reader->arena, pending.opcode.len ? pending.opcode : str_of("none"));
        return refuse_instruction(reader, instruction,
                                  arena_printf(reader->arena, "has an unknown opcode: %.*s", STR_ARGS(shown)));
    }

    if (!(instruction->shape = hlo_shape_read(&reader->shapes, pending.shape)))
        return refuse_instruction(reader, instruction, "has an invalid shape");
    if (hlo_has(instruction, HLO_LITERAL) &&
        !hlo_literal_is_whole(&reader->shapes, hlo_bytes(instruction, HLO_LITERAL)))
        return refuse_instruction(reader, instruction, "has a literal that does not fill its shape");
    if (!link_instruction(reader, instruction, &pending))
        return false;
    if (!complete(reader, instruction))
        return refuse_instruction(reader, instruction, "does not suit its opcode");
    return add_instruction(reader, instruction);
}

/* ---- Computations ---- */

static bool number_parameters(const Reader *reader, HloComputation *computation)
{
    HloInstructions *parameters = &computation->parameters;
    FOR_EACH (instruction, &computation->instructions)
        parameters->count += (*instruction)->opcode == OP_PARAMETER;
    parameters->at = ARENA_ARRAY(reader->arena, HloInstruction *, parameters->count);

    computation->is_elementwise = computation->is_one_operation = true;
    FOR_EACH (item, &computation->instructions) {
        HloInstruction *instruction = *item;
        if (instruction->opcode != OP_PARAMETER) {
            computation->is_elementwise &= instruction->is_elementwise;
            computation->is_one_operation &= instruction == computation->root;
            continue;
        }

        uint64_t number = (uint64_t)hlo_int(instruction, HLO_PARAMETER_NUMBER);
        if (number >= parameters->count || parameters->at[number])
            return refuse_instruction(reader, instruction, "has no parameter number of its own");
        parameters->at[number] = instruction;
    }
    return true;
}

static void list_users(Arena *arena, const HloComputation *computation)
{
    size_t total = 0;
    FOR_EACH (user, &computation->instructions) {
        total += (*user)->operands.count;
        FOR_EACH (operand, &(*user)->operands)
            (*operand)->users.count++;
    }

    HloInstruction **room = ARENA_ARRAY(arena, HloInstruction *, total);
    FOR_EACH (item, &computation->instructions) {
        HloInstruction *instruction = *item;
        instruction->users.at = room;
        room += instruction->users.count;
        instruction->users.count = 0;

        FOR_EACH (operand, &instruction->operands) {
            HloInstructions *users = &(*operand)->users;
            if (!users->count || *VEC_LAST(users) != instruction)
                users->at[users->count++] = instruction;
        }
    }
}

static bool read_computation(Reader *reader, Str proto)
{
    HloModule *module = reader->module;
    HloComputation *computation = ARENA_NEW(reader->arena, HloComputation);
    computation->name = hlo_tidy_name(reader->arena, message_bytes(proto, COMPUTATION_NAME));
    computation->thread = message_bytes(proto, COMPUTATION_THREAD);
    computation->number = (uint32_t)module->computations.count;
    computation->instructions.at = module->instructions.at + module->instructions.count;

    for (Parts part = message_parts(proto, COMPUTATION_INSTRUCTIONS); parts_next(&part);
         computation->instructions.count++)
        if (!read_instruction(reader, computation, part.bytes))
            return false;

    computation->root = instruction_with_id(reader, computation, message_int(proto, COMPUTATION_ROOT_ID));
    if (!computation->root)
        return refuse(reader, "computation", computation->name, "has no root");

    uint32_t *slot = map_at(&reader->computation_by_id, reader->arena, (uint64_t)message_int(proto, COMPUTATION_ID));
    if (*slot)
        return refuse(reader, "computation", computation->name, "has no id of its own");
    *slot = computation->number + 1;
    module->computations.at[module->computations.count++] = computation;

    list_users(reader->arena, computation);
    return number_parameters(reader, computation);
}

/* ---- The module ---- */

static bool read_schedule(const Reader *reader)
{
    Str schedule = message_bytes(reader->module->proto, MODULE_SCHEDULE);
    for (Parts entry = message_parts(schedule, 1); parts_next(&entry);) {
        HloComputation *computation = computation_with_id(reader, message_int(entry.bytes, 1));
        if (!computation)
            continue;

        computation->schedule.count = 0;
        if (!resolve(reader, computation, message_integers(message_bytes(entry.bytes, 2), 1), &computation->schedule) ||
            computation->schedule.count > computation->instructions.count)
            return refuse(reader, "computation", computation->name, "has a schedule of other instructions");
    }
    return true;
}

static bool read_signature(Reader *reader)
{
    HloModule *module = reader->module;
    Str signature = message_bytes(module->proto, MODULE_SIGNATURE);
    size_t count = message_part_count(signature, 1);
    const HloShape **parameters = ARENA_ARRAY(reader->arena, const HloShape *, count);

    bool is_sound = (module->result = hlo_shape_read(&reader->shapes, message_bytes(signature, 2))) != NULL;
    for (Parts part = message_parts(signature, 1); is_sound && parts_next(&part);)
        is_sound = (parameters[part.index] = hlo_shape_read(&reader->shapes, part.bytes)) != NULL;
    if (!is_sound)
        return refuse(reader, "module", module->name, "has no valid signature");

    module->parameters = hlo_shape_tuple(reader->arena, parameters, count);
    return true;
}

static void make_room(Reader *reader)
{
    HloModule *module = reader->module;
    size_t computations = 0, instructions = 0;
    for (Parts part = message_parts(module->proto, MODULE_COMPUTATIONS); parts_next(&part); computations++)
        instructions += message_part_count(part.bytes, COMPUTATION_INSTRUCTIONS);

    module->computations.at = ARENA_ARRAY(reader->arena, HloComputation *, computations);
    module->instructions.at = ARENA_ARRAY(reader->arena, HloInstruction *, instructions);

    size_t plausible = MIN(instructions, module->proto.len / 32);
    map_reserve(&reader->instruction_by_id, reader->arena, plausible + 1);
    interner_reserve(&module->names, plausible + 1);
}

HloModule *hlo_module_decode(Arena *arena, Str module_proto, Error *err)
{
    HloModule *module = ARENA_NEW(arena, HloModule);
    module->proto = module_proto;
    module->name = hlo_tidy_name(arena, message_bytes(module_proto, MODULE_NAME));
    module->payloads = message_part_list(arena, module_proto, MODULE_PAYLOADS);
    module->stacks = hlo_stacks_read(arena, module_proto);
    interner_init(&module->names, arena);

    Reader reader = {.arena = arena, .err = err, .module = module};
    hlo_shapes_init(&reader.shapes, arena);
    make_room(&reader);

    for (Parts part = message_parts(module_proto, MODULE_COMPUTATIONS); parts_next(&part);)
        if (!read_computation(&reader, part.bytes))
            return NULL;

    module->entry = computation_with_id(&reader, message_int(module_proto, MODULE_ENTRY_ID));
    bool is_whole = module->entry ? read_signature(&reader) && read_schedule(&reader)
                                  : refuse(&reader, "module", module->name, "has no entry computation");
    return is_whole ? module : NULL;
}

HloModule *hlo_module_read(Arena *arena, Str hlo_proto, Error *err)
{
    return hlo_proto_check(hlo_proto, err) ? hlo_module_decode(arena, message_bytes(hlo_proto, PROTO_MODULE), err)
                                           : NULL;
}
