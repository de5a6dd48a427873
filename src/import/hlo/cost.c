/* The walk over a module, and the arithmetic of tallies. */
#include "import/hlo/cost.h"

#include <math.h>

#include "import/hlo/tokens.h"

int64_t cost_to_integer(float value)
{
    return isnan(value) ? 0 : value >= 0x1p63F ? INT64_MAX : value <= -0x1p63F ? INT64_MIN : (int64_t)value;
}

int64_t cost_dim(CostModel *model, const HloShape *shape, int64_t dim)
{
    model->failed |= (uint64_t)dim >= shape->dims.count;
    return model->failed ? 1 : shape->dims.at[dim];
}

int64_t cost_array_sizes(CostModel *model, const HloShape *shape)
{
    int64_t size = shape->is_array ? cost_size(shape) : 0;
    if (cost_afford(model, shape->parts.count))
        FOR_EACH (part, &shape->parts)
            size = wrapping_sum(size, cost_array_sizes(model, *part));
    return size;
}

/* ---- Tallies ---- */

OperandUse *tally_operand(CostModel *model, Tally *tally, size_t index)
{
    while (tally->operands.count <= index)
        *VEC_ADD(&model->arena, &tally->operands) = (OperandUse){0};
    return &tally->operands.at[index];
}

void tally_set_part(CostModel *model, Tally *tally, uint64_t path, float bytes)
{
    memcpy(map_at(&tally->part_bytes, &model->arena, path), &bytes, sizeof bytes);
}

static float tally_part(const Tally *tally, uint64_t path)
{
    return float_of_bits(map_get(&tally->part_bytes, path));
}

static float folded(float a, float b, Fold fold)
{
    return fold == FOLD_SUM ? a + b : b != 0 && b > a ? b : a;
}

void tally_fold(CostModel *model, Tally *tally, const Tally *other, Fold fold)
{
    if (!cost_afford(model, 16 * (other->operands.count + other->part_bytes.capacity)))
        return;

    tally->flops = folded(tally->flops, other->flops, fold);
    tally->bytes = folded(tally->bytes, other->bytes, fold);
    tally->output_bytes = folded(tally->output_bytes, other->output_bytes, fold);

    for (size_t i = 0; i < other->operands.count; i++) {
        OperandUse *use = tally_operand(model, tally, i);
        use->bytes = folded(use->bytes, other->operands.at[i].bytes, fold);
        use->share = folded(use->share, other->operands.at[i].share, fold);
    }
    for (size_t i = 0; i < other->part_bytes.capacity; i++) {
        const MapSlot *slot = &other->part_bytes.slots[i];
        if (slot->used)
            tally_set_part(model, tally, slot->key,
                           folded(tally_part(tally, slot->key), float_of_bits(slot->value), fold));
    }
}

static void add_leaf_sizes(CostModel *model, const HloShape *shape, float *bytes)
{
    if (shape->type != TYPE_TUPLE)
        *bytes += (float)cost_size(shape);
    else if (cost_afford(model, shape->parts.count))
        FOR_EACH (part, &shape->parts)
            add_leaf_sizes(model, *part, bytes);
}

static Tally plain_tally(CostModel *model, const HloInstruction *instruction)
{
    Tally tally = {0};
    add_leaf_sizes(model, instruction->shape, &tally.output_bytes);
    tally.bytes = tally.output_bytes;

    tally.operands.count = tally.operands.capacity = instruction->operands.count;
    if (tally.operands.count)
        tally.operands.at = ARENA_ARRAY(&model->arena, OperandUse, tally.operands.count);

    for (size_t i = 0; i < instruction->operands.count; i++) {
        tally.operands.at[i] = (OperandUse){(float)cost_size(hlo_operand_shape(instruction, i)), 1};
        tally.bytes += tally.operands.at[i].bytes;
    }
    return tally;
}

/* ---- From a tally to the figures ---- */

/* What moves to or from main memory, of a value whose whole has `whole_bytes` against it. */
static int64_t main_memory_bytes(CostModel *model, const Tally *tally, const HloShape *shape, uint64_t path,
                                 float whole_bytes)
{
    if (shape->is_array)
        return shape->has_layout && !shape->memory_space ? cost_to_integer(whole_bytes) : 0;

    int64_t bytes = 0;
    for (size_t i = 0; i < shape->parts.count && tally->part_bytes.count && cost_afford(model, 1); i++) {
        uint64_t inner = path_into(path, i);
        bytes =
            wrapping_sum(bytes, main_memory_bytes(model, tally, shape->parts.at[i], inner, tally_part(tally, inner)));
    }
    return bytes;
}

/* How many times faster than usual a device works on the instruction's operands. */
static float rate_of(const HloInstruction *instruction)
{
    size_t count = instruction->operands.count;
    if (instruction->opcode == OP_CUSTOM_CALL)
        count = hlo_is_cublas_matmul(instruction) ? MIN(count, 1) : 0;

    int widest = 0;
    for (size_t i = 0; i < count; i++)
        widest = MAX(widest, hlo_types[hlo_operand_shape(instruction, i)->type].bits);
    return widest == 8 ? 2.0F : widest == 4 ? 4.0F : 1.0F;
}

static HloCost figures_of(CostModel *model, const HloInstruction *instruction, const Tally *tally)
{
    HloCost cost = {.flops = cost_to_integer(tally->flops), .bytes = cost_to_integer(tally->bytes)};
    cost.device_flops = cost.flops - cost_to_integer(tally->flops - tally->flops / rate_of(instruction));
    if (cost.bytes <= 0)
        return cost;

    for (size_t i = 0; i < instruction->operands.count; i++) {
        float whole = i < tally->operands.count ? tally->operands.at[i].bytes : 0;
        cost.bytes_read =
            wrapping_sum(cost.bytes_read, main_memory_bytes(model, tally, hlo_operand_shape(instruction, i), i, whole));
    }
    cost.bytes_written = main_memory_bytes(model, tally, instruction->shape, PATH_OF_RESULT, tally->output_bytes);
    return cost;
}

/* ---- The walk ---- */

/* Costs one instruction alone, and adds it to `sum`. */
static void cost_instruction(CostModel *model, const HloInstruction *instruction, Tally *sum);

/* XLA counts what an async-start runs as part of the computation that starts it. */
static void cost_wrapped(CostModel *model, const HloInstruction *wrapped, Tally *sum)
{
    HloInstructions order = hlo_post_order(&model->arena, wrapped->parent, ORDER_ANALYSED);
    if (cost_afford(model, 256 * order.count))
        FOR_EACH (instruction, &order)
            cost_instruction(model, *instruction, sum);
}

static void cost_instruction(CostModel *model, const HloInstruction *instruction, Tally *sum)
{
    if (instruction->opcode == OP_ASYNC_START && !model->failed)
        cost_wrapped(model, instruction->wrapped, sum);
    if (!cost_afford(model, instruction->operands.count + instruction->proto.len / 16))
        return;

    Tally *tally = &model->tallies[instruction->number];
    *tally = plain_tally(model, instruction);
    cost_by_opcode(model, instruction, tally);

    model->costs[instruction->number] = figures_of(model, instruction, tally);
    if (sum)
        tally_fold(model, sum, tally, FOLD_SUM);
}

const Tally *cost_computation(CostModel *model, const HloComputation *computation)
{
    Tally **sum = &model->sums[computation->number];
    if (*sum)
        return *sum;

    /* A fusion works out its own total, so its body needs neither a sum nor an order. */
    bool needs_sum = computation->callers.count != 1 || !computation->fusion;
    HloInstructions order =
        needs_sum ? hlo_post_order(&model->arena, computation, ORDER_ANALYSED) : computation->instructions;

    *sum = ARENA_NEW(&model->arena, Tally);
    FOR_EACH (instruction, &order)
        cost_instruction(model, *instruction, needs_sum ? *sum : NULL);
    return *sum;
}

void hlo_module_add_gpu_costs(Arena *arena, HloModule *module)
{
    CostModel model = {
        .module = module,
        .costs = ARENA_ARRAY(arena, HloCost, module->instructions.count),
        .steps_left = 50000000 + 32 * (int64_t)module->proto.len,
    };
    model.tallies = ARENA_ARRAY(&model.arena, Tally, module->instructions.count);
    model.sums = ARENA_ARRAY(&model.arena, Tally *, module->computations.count);

    cost_computation(&model, module->entry);
    module->costs = model.failed ? NULL : model.costs;
    arena_free(&model.arena);
}
