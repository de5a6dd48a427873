/* What each opcode costs. Those without a rule only move their operands and their result. */
#include "import/hlo/cost.h"

#define RULE(name) static void name(CostModel *model, const HloInstruction *instruction, Tally *tally)

/* XLA counts an elementwise operation as the clock cycles that it took on an sm_86 GPU, whatever the device, or as
 * USUAL_CYCLES where the table has 0. */
enum { USUAL_CYCLES = 3 };
static const HloType timed_types[] = {TYPE_F16, TYPE_F32, TYPE_F64, TYPE_C64, TYPE_C128, TYPE_S8, TYPE_S16,
                                      TYPE_S32, TYPE_S64, TYPE_U8,  TYPE_U16, TYPE_U32,  TYPE_U64};
static const uint16_t cycles[OP_COUNT][COUNT_OF(timed_types)] = {
    [OP_ADD] = {0, 0, 97, 0, 97},
    [OP_ATAN2] = {482, 486, 3747, 5353, 39027},
    [OP_CBRT] = {925, 867, 6339},
    [OP_COSINE] = {691, 662, 1717, 0, 6613},
    [OP_DIVIDE] = {0, 0, 2016, 687, 7941, 370, 367, 306, 918, 306, 302, 115, 838},
    [OP_EXPONENTIAL] = {108, 86, 1652, 1360, 4028},
    [OP_EXPONENTIAL_MINUS_ONE] = {396, 381, 1900, 1400, 4161},
    [OP_LOG] = {266, 244, 608, 950, 7599},
    [OP_LOG_PLUS_ONE] = {284, 262, 2073, 842, 6962},
    [OP_LOGISTIC] = {226, 176, 2412},
    [OP_MULTIPLY] = {0, 0, 97, 0, 270},
    [OP_POWER] = {975, 925, 5511, 3351, 18205, 392, 396, 0, 601, 388, 399, 0, 604},
    [OP_RSQRT] = {97, 75, 698, 2383, 11318},
    [OP_SINE] = {0, 662, 1789, 0, 5878},
    [OP_SQRT] = {97, 75, 986, 3193, 15606},
    [OP_SUBTRACT] = {0, 0, 97, 0, 97},
    [OP_TANH] = {212, 190, 1609, 0, 9939},
};

float cost_elementwise_flops(HloOpcode opcode, const HloShape *shape)
{
    int64_t each = USUAL_CYCLES;
    for (size_t i = 0; i < COUNT_OF(timed_types); i++)
        if (timed_types[i] == shape->type && cycles[opcode][i])
            each = cycles[opcode][i];
    return (float)wrapping_product(each, shape->elements);
}

static int64_t operand_size(const HloInstruction *instruction, size_t index)
{
    return index < instruction->operands.count ? cost_size(hlo_operand_shape(instruction, index)) : 0;
}

static int64_t operand_elements(const HloInstruction *instruction, size_t index)
{
    return index < instruction->operands.count ? hlo_operand_shape(instruction, index)->elements : 0;
}

/* The FLOPs of calling a computation so many times. */
static float repeated(CostModel *model, const HloInstruction *instruction, size_t callee, int64_t times)
{
    return cost_computation(model, instruction->callees.at[callee])->flops * (float)times;
}

/* ---- Moving data ---- */

RULE(free_of_charge)
{
    (void)model, (void)instruction;
    tally->bytes = tally->output_bytes = 0;
    FOR_EACH (use, &tally->operands)
        use->bytes = 0;
}

RULE(tuple)
{
    free_of_charge(model, instruction, tally);
    tally->bytes = tally->output_bytes = (float)cost_size(instruction->shape);
}

/* One that the layouts undo moves nothing. */
RULE(transpose)
{
    const HloShape *from = hlo_operand_shape(instruction, 0), *to = instruction->shape;
    IntegerList order = message_integer_list(&model->arena, instruction->proto, HLO_DIMENSIONS);
    if (from->type != to->type || order.count != from->minor_to_major.count || order.count != to->minor_to_major.count)
        return;

    for (size_t i = 0; i < order.count; i++)
        if (order.at[to->minor_to_major.at[i]] != from->minor_to_major.at[i])
            return;
    free_of_charge(model, instruction, tally);
}

/* Reads `piece` and writes it again, at a place that operand `index` gives. */
static void move_piece(CostModel *model, const HloInstruction *instruction, Tally *tally, const HloShape *piece,
                       size_t index)
{
    int64_t size = cost_size(piece), index_size = operand_size(instruction, index);
    tally->bytes = (float)wrapping_sum(wrapping_product(size, 2), index_size);
    tally->output_bytes = tally_operand(model, tally, index - 1)->bytes = (float)size;
    if (index < instruction->operands.count)
        tally_operand(model, tally, index)->bytes = (float)index_size;
}

/* Slices too. */
RULE(gather)
{
    move_piece(model, instruction, tally, instruction->shape, 1);
    tally->operands.at[0].share =
        (float)((double)instruction->shape->elements / (double)operand_elements(instruction, 0));
}

RULE(dynamic_update_slice)
{
    int64_t elements = instruction->shape->elements;
    move_piece(model, instruction, tally, hlo_operand_shape(instruction, 1), 2);
    tally->operands.at[0] = (OperandUse){
        0, (float)((double)wrapping_difference(elements, operand_elements(instruction, 1)) / (double)elements)};
}

RULE(scatter)
{
    size_t count = instruction->operands.count / 2;
    int64_t updates = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t size = operand_size(instruction, count + 1 + i);
        tally_operand(model, tally, count + 1 + i)->bytes = (float)size;
        tally_operand(model, tally, i)->bytes = (float)size;
        updates = wrapping_sum(updates, size);
    }

    tally_operand(model, tally, count)->bytes = (float)operand_size(instruction, count);
    tally->bytes = (float)wrapping_sum(wrapping_product(updates, 3), operand_size(instruction, count));
    tally->output_bytes = (float)updates;
    tally->flops = repeated(model, instruction, 0, operand_elements(instruction, count + 1));
}

/* Joining along an inner dimension that is not a whole number of warps is taken to be far slower. */
RULE(concatenate)
{
    int64_t dim = message_first_integer(instruction->proto, HLO_DIMENSIONS);
    bool is_ragged = dim > 0 && cost_dim(model, hlo_operand_shape(instruction, 0), dim) % 32;
    tally->flops = (float)wrapping_product(is_ragged ? 400 : 6, instruction->shape->elements);
}

static void note_arrays(CostModel *model, Tally *tally, const HloShape *shape, uint64_t path)
{
    if (shape->is_array)
        tally_set_part(model, tally, path, (float)cost_size(shape));
    for (size_t i = 0; i < shape->parts.count && cost_afford(model, 16); i++)
        note_arrays(model, tally, shape->parts.at[i], path_into(path, i));
}

RULE(infeed)
{
    note_arrays(model, tally, instruction->shape, PATH_OF_RESULT);
    tally->bytes = tally->output_bytes = (float)cost_array_sizes(model, instruction->shape);
}

RULE(outfeed)
{
    note_arrays(model, tally, hlo_operand_shape(instruction, 0), 0);
    tally->bytes = tally->operands.at[0].bytes = (float)cost_array_sizes(model, hlo_operand_shape(instruction, 0));
}

/* ---- Arithmetic ---- */

int64_t cost_dot_flops(int64_t contracted, const HloShape *result)
{
    return wrapping_product(wrapping_product(2, contracted), result->elements);
}

RULE(dot)
{
    int64_t contracted = 1;
    for (Integers dim = message_integers(hlo_dot_dims(instruction), 1); integers_next(&dim);)
        contracted = wrapping_product(contracted, cost_dim(model, hlo_operand_shape(instruction, 0), dim.value));
    int64_t flops = cost_dot_flops(contracted, instruction->shape);

    /* Each row meets one group only. */
    if (message_integer_count(hlo_bytes(instruction, HLO_RAGGED_DOT_DIMS), 3))
        flops /= MAX(cost_dim(model, instruction->shape, 0), 1);
    tally->flops = (float)flops;
}

static int64_t floor_log2(int64_t value)
{
    return value ? 63 - __builtin_clzll((uint64_t)value) : -1;
}

RULE(fft)
{
    (void)model;
    int64_t flops = wrapping_product(8, hlo_shape_first(hlo_operand_shape(instruction, 0))->elements);
    for (Integers length = message_integers(instruction->proto, HLO_FFT_LENGTH); integers_next(&length);)
        flops = wrapping_product(flops, floor_log2(length.value));
    tally->flops = (float)flops;
}

RULE(sort)
{
    (void)model;
    int64_t elements = operand_elements(instruction, 0);
    tally->flops = elements > 0 ? (float)wrapping_product(elements, floor_log2(elements - 1) + 1) : 0;
}

static int64_t matrix_side(CostModel *model, const HloInstruction *instruction)
{
    const HloShape *matrix = hlo_operand_shape(instruction, 0);
    return cost_dim(model, matrix, (int64_t)matrix->dims.count - 1);
}

RULE(triangular_solve)
{
    tally->bytes = tally->output_bytes + tally->operands.at[0].bytes / 2 + tally->operands.at[1].bytes;
    tally->operands.at[0].bytes = tally->operands.at[1].bytes;
    tally->flops = (float)cost_dot_flops(matrix_side(model, instruction), hlo_operand_shape(instruction, 1));
}

RULE(cholesky)
{
    tally->bytes = tally->operands.at[0].bytes;
    tally->output_bytes = tally->operands.at[0].bytes = tally->bytes / 2;

    int64_t flops = wrapping_product(matrix_side(model, instruction), operand_elements(instruction, 0)) / 3;
    tally->flops = (float)flops;
}

/* ---- Calls ---- */

RULE(map)
{
    tally->flops = repeated(model, instruction, 0, instruction->shape->elements);
}

RULE(scan)
{
    tally->flops = repeated(model, instruction, 0, operand_elements(instruction, 1));
}

/* Each element of the result reads the initial values. */
RULE(reduce)
{
    int64_t results = hlo_shape_first(instruction->shape)->elements,
            bytes = cost_array_sizes(model, instruction->shape);
    tally->flops = repeated(model, instruction, 0, wrapping_difference(operand_elements(instruction, 0), results));
    tally->output_bytes = (float)bytes;

    for (size_t i = 0; i < instruction->operands.count; i++) {
        if (i < instruction->operands.count / 2) {
            bytes = cost_to_integer((float)bytes + tally->operands.at[i].bytes);
        } else {
            int64_t size = wrapping_product(results, operand_size(instruction, i));
            tally->operands.at[i] = (OperandUse){(float)size, (float)results};
            bytes = wrapping_sum(bytes, size);
        }
    }
    tally->bytes = (float)bytes;
}

static int64_t steps_in_window(const HloInstruction *instruction)
{
    int64_t elements = 1;
    for (Parts dim = message_parts(hlo_bytes(instruction, HLO_WINDOW), 1); parts_next(&dim);)
        elements = wrapping_product(elements, message_int(dim.bytes, WINDOW_SIZE));
    return wrapping_difference(elements, 1);
}

/* The length of the one dimension that every window covers whole, which makes it a plain reduction; or 0. */
static int64_t wholly_reduced_length(CostModel *model, const HloInstruction *instruction)
{
    size_t wide = 0, padded = 0;
    int64_t length = 0;
    for (Parts dim = message_parts(hlo_bytes(instruction, HLO_WINDOW), 1);
         instruction->shape->is_array && parts_next(&dim);) {
        int64_t size = message_int(dim.bytes, WINDOW_SIZE), low = message_int(dim.bytes, WINDOW_PAD_LOW);
        int64_t high = message_int(dim.bytes, WINDOW_PAD_HIGH),
                side = cost_dim(model, instruction->shape, (int64_t)dim.index);
        wide += size != 1;
        padded += low || high;
        if (low > 0 && low == high && size == wrapping_sum(side, low) && side == wrapping_sum(low, 1))
            length = side;
    }
    return wide == 1 && padded == 1 ? length : 0;
}

RULE(reduce_window)
{
    int64_t results = hlo_shape_first(instruction->shape)->elements, length = wholly_reduced_length(model, instruction);
    int64_t times = length > 0 ? wrapping_sum(results / length, length - 1)
                               : wrapping_product(steps_in_window(instruction), results);
    tally->flops = repeated(model, instruction, 0, times);
}

RULE(select_and_scatter)
{
    int64_t sources = operand_elements(instruction, 1);
    tally->flops = repeated(model, instruction, 0, wrapping_product(sources, steps_in_window(instruction)));
    tally->flops += repeated(model, instruction, 1, sources);
}

/* A loop counts as one round, and a conditional as the dearest of its branches in each figure. */
RULE(control_flow)
{
    *tally = (Tally){0};
    for (size_t i = 0; i < instruction->callees.count; i++)
        tally_fold(model, tally, cost_computation(model, instruction->callees.at[i]),
                   i && instruction->opcode == OP_CONDITIONAL ? FOLD_LARGER : FOLD_SUM);
}

static CostRule *const rules[OP_COUNT] = {
    [OP_ADD_DEPENDENCY] = free_of_charge,
    [OP_AFTER_ALL] = free_of_charge,
    [OP_ALL_GATHER] = cost_all_gather,
    [OP_ALL_GATHER_START] = cost_all_gather,
    [OP_ALL_REDUCE] = cost_all_reduce,
    [OP_ALL_REDUCE_START] = cost_all_reduce,
    [OP_ASYNC_START] = cost_async_start,
    [OP_BITCAST] = free_of_charge,
    [OP_CALL] = control_flow,
    [OP_CHOLESKY] = cholesky,
    [OP_CONCATENATE] = concatenate,
    [OP_CONDITIONAL] = control_flow,
    [OP_CONSTANT] = free_of_charge,
    [OP_CONVOLUTION] = cost_convolution,
    [OP_CUSTOM_CALL] = cost_custom_call,
    [OP_DOMAIN] = free_of_charge,
    [OP_DOT] = dot,
    [OP_DYNAMIC_SLICE] = gather,
    [OP_DYNAMIC_UPDATE_SLICE] = dynamic_update_slice,
    [OP_FFT] = fft,
    [OP_FUSION] = cost_fusion,
    [OP_GATHER] = gather,
    [OP_GET_TUPLE_ELEMENT] = free_of_charge,
    [OP_INFEED] = infeed,
    [OP_MAP] = map,
    [OP_OUTFEED] = outfeed,
    [OP_PARAMETER] = free_of_charge,
    [OP_RAGGED_DOT] = dot,
    [OP_REDUCE] = reduce,
    [OP_REDUCE_SCATTER] = cost_reduce_scatter,
    [OP_REDUCE_WINDOW] = reduce_window,
    [OP_SCALED_DOT] = dot,
    [OP_SCAN] = scan,
    [OP_SCATTER] = scatter,
    [OP_SELECT_AND_SCATTER] = select_and_scatter,
    [OP_SLICE] = gather,
    [OP_SORT] = sort,
    [OP_TRANSPOSE] = transpose,
    [OP_TRIANGULAR_SOLVE] = triangular_solve,
    [OP_TUPLE] = tuple,
    [OP_WHILE] = control_flow,
};

void cost_by_opcode(CostModel *model, const HloInstruction *instruction, Tally *tally)
{
    HloOpcode opcode = instruction->opcode;
    if (rules[opcode])
        rules[opcode](model, instruction, tally);
    else if (hlo_opcodes[opcode].is_elementwise && opcode != OP_COPY && opcode != OP_RNG)
        tally->flops = cost_elementwise_flops(opcode, instruction->shape);
}
