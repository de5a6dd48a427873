/* cost.h: the GPU cost model, which gives the figures that XLA's analysis gives inside XProf. XLA keeps them as
 * floats and adds them in a fixed order. So does this, or large figures would differ in their last digits. */
#pragma once
#include "import/hlo/module.h"

struct HloCost {
    int64_t flops, bytes; /* -1 where the model does not know. */
    int64_t device_flops; /* Fewer for narrow types, which a device works through faster. */
    int64_t bytes_read, bytes_written;
};

/* ---- Shared by the cost*.c files ---- */

typedef struct {
    float bytes;
    float share; /* How many times over its elements are read. */
} OperandUse;

/* The cost of an instruction, or the sum over a computation. */
typedef struct {
    float flops, bytes, output_bytes;
    VEC(OperandUse) operands;
    Map part_bytes; /* A float's bits for each array in a tuple, by its path. */
} Tally;

typedef struct {
    Arena arena;
    const HloModule *module;
    HloCost *costs;
    Tally *tallies; /* By instruction. */
    Tally **sums;   /* By computation; NULL until it is needed. */
    int64_t steps_left;
    bool failed;
} CostModel;

typedef void CostRule(CostModel *model, const HloInstruction *instruction, Tally *tally);

/* A rule starts from a tally in which each operand is read once and the result is written once. */
CostRule cost_by_opcode, cost_fusion, cost_custom_call, cost_convolution;
CostRule cost_all_reduce, cost_all_gather, cost_reduce_scatter, cost_async_start;

/* Costs every instruction in it, once. */
const Tally *cost_computation(CostModel *model, const HloComputation *computation);

/* Folds `other` into `tally`, figure by figure. */
typedef enum { FOLD_SUM, FOLD_LARGER } Fold;
void tally_fold(CostModel *model, Tally *tally, const Tally *other, Fold fold);

OperandUse *tally_operand(CostModel *model, Tally *tally, size_t index);

/* A path names a place in an operand, which starts at its index, or in the result. */
#define PATH_OF_RESULT UINT64_MAX

static inline uint64_t path_into(uint64_t path, size_t part)
{
    path = (path + 1) * KEY_SPREAD;
    return (path ^ path >> 29) + part;
}

void tally_set_part(CostModel *model, Tally *tally, uint64_t path, float bytes);

/* Pays for work that the size of the module does not bound. False, and the model has failed, once too much is spent. */
static inline bool cost_afford(CostModel *model, uint64_t steps)
{
    model->failed |= steps > (uint64_t)model->steps_left;
    model->steps_left -= model->failed ? model->steps_left : (int64_t)steps;
    return !model->failed;
}

/* The model fails if there is no such dimension. */
int64_t cost_dim(CostModel *model, const HloShape *shape, int64_t dim);

static inline int64_t cost_size(const HloShape *shape)
{
    return shape->has_layout ? shape->bytes : 0;
}

/* Of all the arrays in a shape. */
int64_t cost_array_sizes(CostModel *model, const HloShape *shape);

float cost_elementwise_flops(HloOpcode opcode, const HloShape *shape);
int64_t cost_dot_flops(int64_t contracted, const HloShape *result);

/* NaN gives 0, and what is out of range the nearest end of it. */
int64_t cost_to_integer(float value);
