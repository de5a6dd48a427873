/* Collectives, as the rings that a GPU runs them in. */
#include "import/hlo/cost.h"

static int64_t mesh_group_size(CostModel *model, Str groups)
{
    PartList axes = message_part_list(&model->arena, message_bytes(groups, 1), 1);
    int64_t size = 1;
    for (Parts axis = message_parts(groups, 2); parts_next(&axis);) {
        uint64_t index = (uint64_t)message_int(axis.bytes, 1);
        Str sized = message_has(axis.bytes, 2) ? message_bytes(axis.bytes, 2)
                    : index < axes.count       ? axes.at[index]
                                               : str_of("");
        size = cost_afford(model, sized.len) ? wrapping_product(size, message_int(sized, 2)) : 0;
    }
    return size;
}

/* The size of the largest group. Global ids make sense only with a channel and with groups. */
static int64_t rank_count(CostModel *model, const HloInstruction *instruction)
{
    int64_t ranks = message_int(hlo_bytes(instruction, HLO_IOTA_GROUPS), 2);
    if (hlo_has(instruction, HLO_MESH_GROUPS))
        ranks = mesh_group_size(model, hlo_bytes(instruction, HLO_MESH_GROUPS));

    uint32_t field;
    Str holder = hlo_listed_groups(instruction, &field);
    for (Parts group = message_parts(holder, field); parts_next(&group);)
        ranks = MAX(ranks, (int64_t)message_integer_count(group.bytes, 1));

    model->failed |= hlo_int(instruction, HLO_USE_GLOBAL_IDS) && (!hlo_channel(instruction) || !ranks);
    return MAX(ranks, 1);
}

/* In a ring, a rank handles each piece three times, but its own only twice. */
static float ring_bytes(CostModel *model, const HloInstruction *instruction, int64_t size)
{
    int64_t ranks = rank_count(model, instruction);
    return (float)wrapping_product(size / ranks, wrapping_difference(wrapping_product(ranks, 3), 1));
}

static float reducer_flops(const HloInstruction *instruction)
{
    return cost_elementwise_flops(instruction->callees.at[0]->root->opcode, instruction->shape);
}

void cost_all_reduce(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    int64_t bytes = cost_array_sizes(model, instruction->shape);
    if (instruction->opcode == OP_ALL_REDUCE) {
        tally->output_bytes = (float)bytes;
        for (size_t i = 0; i < instruction->operands.count; i++)
            bytes = wrapping_sum(bytes, cost_size(hlo_operand_shape(instruction, i)));
    }

    rank_count(model, instruction);
    tally->bytes = (float)bytes;
    tally->flops = reducer_flops(instruction);
}

/* The result of a start holds the operands first. */
void cost_all_gather(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    const HloShape *shape = instruction->shape;
    int64_t size = cost_array_sizes(model, shape);
    if (instruction->opcode == OP_ALL_GATHER_START && shape->parts.count)
        size = wrapping_difference(size, cost_array_sizes(model, shape->parts.at[0]));
    tally->bytes = ring_bytes(model, instruction, size);
}

void cost_reduce_scatter(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    int64_t size = 0;
    FOR_EACH (operand, &instruction->operands)
        size = wrapping_sum(size, cost_array_sizes(model, (*operand)->shape));
    tally->bytes = ring_bytes(model, instruction, size);
    tally->flops = reducer_flops(instruction);
}

void cost_async_start(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    *tally = (Tally){0};
    if (instruction->wrapped->opcode == OP_REDUCE_SCATTER)
        cost_reduce_scatter(model, instruction->wrapped, tally);
}
