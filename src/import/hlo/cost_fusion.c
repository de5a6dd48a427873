/* A fusion computes each instruction in it only as often as its result needs, and touches memory only at its edges. */
#include <math.h>

#include "base/text.h"
#include "import/hlo/cost.h"

/* Smaller constants are part of the code. */
enum { MOST_IMMEDIATE_ELEMENTS = 8 };

/* How many times over an instruction's elements are computed. */
typedef struct {
    float share;
    float demand;  /* The part of it that users with an indexing of their own ask for. */
    uint32_t mark; /* The last instruction whose demand reached it, plus one. */
} Usage;

typedef struct {
    CostModel *model;
    Tally *tally;
    Usage *usages; /* By place in the body. */
    const HloInstruction **stack;
} Fusion;

static Str without_type(const HloShape *shape)
{
    Str text = shape->text_with_layout;
    str_split(&text, '[');
    return text;
}

/* Whether it reads its operands at the very index that it is read at, so that readers can share the work. */
static bool keeps_index(const HloInstruction *instruction)
{
    if (instruction->opcode == OP_BITCAST)
        return str_equal(without_type(instruction->shape), without_type(hlo_operand_shape(instruction, 0)));
    return instruction->is_elementwise || instruction->opcode == OP_TUPLE ||
           instruction->opcode == OP_GET_TUPLE_ELEMENT;
}

/* Adds an instruction's demand to its own share, and once to that of everything that it reaches at the same index. */
static void spread_demand(Fusion *fusion, const HloInstruction *source)
{
    float demand = fusion->usages[hlo_place(source)].demand;
    size_t depth = 0;
    fusion->stack[depth++] = source;

    while (depth) {
        const HloInstruction *instruction = fusion->stack[--depth];
        fusion->usages[hlo_place(instruction)].share += demand;
        if (!keeps_index(instruction) || !cost_afford(fusion->model, instruction->operands.count))
            continue;

        FOR_EACH (operand, &instruction->operands) {
            Usage *usage = &fusion->usages[hlo_place(*operand)];
            if (usage->mark != source->number + 1)
                fusion->stack[depth++] = *operand;
            usage->mark = source->number + 1;
        }
    }
}

/* Demand is rounded up to whole elements. */
static void pass_demand(Fusion *fusion, const HloInstruction *instruction, float share)
{
    const Tally *own = &fusion->model->tallies[instruction->number];
    for (size_t i = 0; i < MIN(instruction->operands.count, own->operands.count); i++) {
        int64_t elements = hlo_operand_shape(instruction, i)->elements;
        double needed = ceilf(share * own->operands.at[i].share * (float)elements);
        if (elements)
            fusion->usages[hlo_place(instruction->operands.at[i])].demand += (float)(needed / (double)elements);
    }
}

static void count_flops(Fusion *fusion, const HloComputation *body)
{
    HloInstructions order = hlo_post_order(&fusion->model->arena, body, ORDER_PRINTED);
    fusion->usages[hlo_place(body->root)].demand = 1;

    for (size_t i = order.count; i--;) {
        const HloInstruction *instruction = order.at[i];
        const Usage *usage = &fusion->usages[hlo_place(instruction)];
        if (usage->demand != 0)
            spread_demand(fusion, instruction);

        fusion->tally->flops += usage->share * fusion->model->tallies[instruction->number].flops;
        if (!keeps_index(instruction))
            pass_demand(fusion, instruction, usage->share);
    }
}

/* `producer` makes this part of the result, or all of it. An update in place writes only the new piece. */
static float count_writes(Fusion *fusion, const HloShape *shape, const HloInstruction *producer, uint64_t path)
{
    float bytes = 0;
    if (shape->is_array) {
        bool is_in_place = producer->opcode == OP_DYNAMIC_UPDATE_SLICE;
        bytes = (float)cost_size(is_in_place ? hlo_operand_shape(producer, 1) : shape);
        if (is_in_place)
            tally_operand(fusion->model, &fusion->model->tallies[producer->number], 0)->share = 0;
        fusion->tally->bytes += bytes;
    }

    for (size_t i = 0; i < shape->parts.count; i++) {
        bool is_known = path == PATH_OF_RESULT && producer->opcode == OP_TUPLE && i < producer->operands.count;
        const HloInstruction *inner = is_known && shape->parts.at[i]->is_array ? producer->operands.at[i] : producer;
        bytes += count_writes(fusion, shape->parts.at[i], inner, path_into(path, i));
    }

    if (path != PATH_OF_RESULT)
        tally_set_part(fusion->model, fusion->tally, path, bytes);
    return bytes;
}

/* Reading an element again is taken to hit the cache. */
static float bytes_read_from(const Fusion *fusion, const HloInstruction *source)
{
    return (float)cost_size(source->shape) * fminf(fusion->usages[hlo_place(source)].share, 1);
}

/* The user that takes this part of a tuple, or the tuple itself if there is none. */
static const HloInstruction *taker_of(Fusion *fusion, const HloInstruction *tuple, size_t part)
{
    if (cost_afford(fusion->model, tuple->users.count))
        FOR_EACH (user, &tuple->users)
            if ((*user)->opcode == OP_GET_TUPLE_ELEMENT && (size_t)hlo_int(*user, HLO_TUPLE_INDEX) == part)
                return *user;
    return tuple;
}

static int64_t count_reads(Fusion *fusion, const HloShape *shape, const HloInstruction *source, uint64_t path)
{
    if (shape->type != TYPE_TUPLE)
        return cost_to_integer(roundf(bytes_read_from(fusion, source)));

    int64_t bytes = 0;
    for (size_t i = 0; i < shape->parts.count && cost_afford(fusion->model, 16); i++) {
        int64_t part = count_reads(fusion, shape->parts.at[i], taker_of(fusion, source, i), path_into(path, i));
        tally_set_part(fusion->model, fusion->tally, path_into(path, i), (float)part);
        bytes = wrapping_sum(bytes, part);
    }
    return bytes;
}

/* A custom fusion around a gather or a scatter costs what that alone does. */
static bool cost_as_lookup(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    if (!str_is(hlo_bytes(instruction, HLO_FUSION_KIND), "kCustom"))
        return false;

    FOR_EACH (inner, &instruction->callees.at[0]->instructions) {
        if ((*inner)->opcode == OP_GATHER || (*inner)->opcode == OP_SCATTER) {
            cost_by_opcode(model, *inner, tally);
            return true;
        }
    }
    return false;
}

void cost_fusion(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    const HloComputation *body = instruction->callees.at[0];
    if (!cost_afford(model, 64 * body->instructions.count) || cost_as_lookup(model, instruction, tally))
        return;

    cost_computation(model, body);
    Fusion fusion = {
        .model = model,
        .tally = tally,
        .usages = ARENA_ARRAY(&model->arena, Usage, body->instructions.count),
        .stack = ARENA_ARRAY(&model->arena, const HloInstruction *, body->instructions.count),
    };

    tally->bytes = 0;
    tally->output_bytes = count_writes(&fusion, instruction->shape, body->root, PATH_OF_RESULT);
    count_flops(&fusion, body);

    FOR_EACH (inner, &body->instructions)
        if ((*inner)->opcode == OP_CONSTANT && (*inner)->shape->elements > MOST_IMMEDIATE_ELEMENTS)
            tally->bytes += bytes_read_from(&fusion, *inner);

    for (size_t i = 0; i < body->parameters.count; i++) {
        const HloInstruction *parameter = body->parameters.at[i];
        float bytes = (float)count_reads(&fusion, parameter->shape, parameter, i);
        tally->operands.at[i] = (OperandUse){bytes, fusion.usages[hlo_place(parameter)].share};
        tally->bytes += bytes;
    }
}
