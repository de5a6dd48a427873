/* Finds a node, and what lies around it. */

#include "base/text.h"
#include "codec/json_write.h"
#include "export/xprof/hlo_dot.h"

/* An instruction with more users than this does not bring them into the graph. */
enum { MOST_USERS = 16 };

bool hlo_find_node(const HloModule *module, Str name, const HloInstruction **instruction,
                   const HloComputation **computation, Error *err)
{
    if (!name.len)
        return error_set(err, STATUS_INVALID, "node_name is needed: give the name of an instruction or a computation");

    Str bare = name;
    str_cut_prefix(&bare, "%");
    *instruction = NULL;
    *computation = NULL;

    for (size_t i = module->instructions.count; i--;)
        if (str_equal_any_case(module->instructions.at[i]->name, bare))
            *instruction = module->instructions.at[i];
    for (size_t i = module->computations.count; i--;)
        if (str_equal_any_case(module->computations.at[i]->name, name))
            *computation = module->computations.at[i];

    return *instruction || *computation ||
           error_set(err, STATUS_INVALID, "module %.*s has no instruction or computation named %.*s",
                     STR_ARGS(module->name), STR_ARGS(name));
}

/* ---- Adjacent nodes ---- */

static void write_adjacent(const HloInstruction *start, bool are_users, size_t limit, Buffer *out)
{
    Arena arena = {0};
    VEC(const HloInstruction *) waiting = {0};
    *VEC_ADD(&arena, &waiting) = start;

    json_open(out, '[');
    for (size_t steps = 0; waiting.count && steps < limit && out->len < limit; steps++) {
        const HloInstruction *next = waiting.at[--waiting.count];
        bool is_passed = next->opcode == OP_GET_TUPLE_ELEMENT && str_starts_with(next->name, "get-tuple-element");
        if (next != start && !is_passed) {
            json_string(out, next->name);
            continue;
        }

        const HloInstructions *beyond = are_users ? &next->users : &next->operands;
        for (size_t i = beyond->count; i--;)
            *VEC_ADD(&arena, &waiting) = beyond->at[i];
    }
    json_close(out, ']');
    arena_free(&arena);
}

bool hlo_adjacent_nodes(const HloModule *module, Str node, Buffer *out, Error *err)
{
    const HloInstruction *instruction;
    const HloComputation *computation;
    if (!hlo_find_node(module, node, &instruction, &computation, err))
        return false;
    if (!instruction)
        return error_set(err, STATUS_INVALID, "%.*s is a computation, and only instructions have adjacent nodes",
                         STR_ARGS(node));

    size_t limit = out->len + hlo_text_limit(module->proto);
    json_open(out, '{');
    write_adjacent(instruction, true, limit, json_key(out, "consumer_names"));
    write_adjacent(instruction, false, limit, json_key(out, "operand_names"));
    json_close(out, '}');
    json_finish(out);
    return true;
}

/* ---- A neighbourhood ---- */

typedef struct {
    const HloInstruction *instruction;
    uint32_t distance;
} Visit;

typedef struct {
    Dot *dot;
    const HloInstruction *centre;
    bool *is_reached;
    VEC(Visit) queue;
    Map queued;
} Search;

static bool calls(const HloInstruction *instruction, const char *target)
{
    return instruction->opcode == OP_CUSTOM_CALL && str_is(hlo_bytes(instruction, HLO_TARGET), target);
}

/* A parameter that only hands on the state of a TPU's asynchronous collective. There are many, and they say nothing. */
static bool is_collective_state(const HloInstruction *instruction)
{
    const HloInstruction *argument = dot_argument(instruction);
    if (!argument || instruction->users.count != 1 || argument->opcode != OP_GET_TUPLE_ELEMENT ||
        argument->operands.at[0]->opcode != OP_FUSION)
        return false;

    const char *middle = "async_collective_fusion";
    const HloComputation *source = argument->operands.at[0]->callees.at[0], *own = instruction->parent;
    const HloInstruction *user = instruction->users.at[0];
    return (calls(source->root, "AsyncCollectiveStart") && str_starts_with(own->name, middle) && user == own->root) ||
           (calls(user, "AsyncCollectiveDone") && str_starts_with(source->name, middle));
}

static void enqueue(Search *search, const HloInstruction *instruction, uint32_t distance)
{
    uint32_t *seen = map_at(&search->queued, &search->dot->arena, key_of_pair(instruction->number, distance));
    if (!(*seen)++)
        *VEC_ADD(&search->dot->arena, &search->queue) = (Visit){instruction, distance};
}

/* A step to or from a bitcast is free, and a tuple's operands are left out unless it is the centre. */
static Visibility spread(Search *search, const HloInstruction *from, uint32_t distance)
{
    if (from->opcode != OP_TUPLE || from == search->centre)
        FOR_EACH (operand, &from->operands)
            if (!search->is_reached[(*operand)->number])
                enqueue(search, *operand, distance + (from->opcode != OP_BITCAST && (*operand)->opcode != OP_BITCAST));

    FOR_EACH (callee, &from->callees)
        enqueue(search, (*callee)->root, distance + 1);

    if (from->opcode == OP_CONSTANT)
        return SHOWN;
    if (from->users.count > MOST_USERS)
        return LACKS_USERS;

    FOR_EACH (user, &from->users)
        if (!search->is_reached[(*user)->number])
            enqueue(search, *user, distance + 1);
    return SHOWN;
}

static bool are_all_there(const Search *search, const HloInstructions *instructions)
{
    FOR_EACH (item, instructions)
        if (!search->is_reached[(*item)->number] && (*item)->opcode != OP_CONSTANT &&
            (*item)->parent == search->centre->parent)
            return false;
    return true;
}

void dot_choose_around(Dot *dot, const HloInstruction *centre)
{
    Search search = {dot, centre, ARENA_ARRAY(&dot->arena, bool, dot->module->instructions.count), {0}, {0}};
    enqueue(&search, centre, 0);

    for (size_t i = 0; i < search.queue.count; i++) {
        Visit visit = search.queue.at[i];
        search.is_reached[visit.instruction->number] = true;
        dot->visibility[visit.instruction->number] =
            (uint8_t)(visit.distance == dot->options->radius ? SHOWN
                                                             : spread(&search, visit.instruction, visit.distance));
    }

    FOR_EACH (item, &dot->module->instructions) {
        const HloInstruction *instruction = *item;
        uint8_t *visibility = &dot->visibility[instruction->number];
        bool is_reached = search.is_reached[instruction->number];

        if (is_collective_state(instruction) || (!is_reached && instruction->parent == centre->parent))
            *visibility = HIDDEN;
        else if (is_reached && !are_all_there(&search, &instruction->operands))
            *visibility = LACKS_OPERANDS;
        else if (is_reached && are_all_there(&search, &instruction->users))
            *visibility = SHOWN;
    }
    dot->visibility[centre->number] = CENTRE;
}
