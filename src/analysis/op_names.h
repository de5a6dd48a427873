/* op_names.h: names for operators that hold from one run, and one vendor, to the next. */
#pragma once
#include "model/profile.h"

typedef enum {
    CATEGORY_OTHER,
    CATEGORY_MATMUL,
    CATEGORY_CONVOLUTION,
    CATEGORY_ATTENTION,
    CATEGORY_NORMALIZATION,
    CATEGORY_REDUCTION,
    CATEGORY_SORT,
    CATEGORY_INDEXING,
    CATEGORY_OPTIMIZER,
    CATEGORY_ELEMENTWISE,
    CATEGORY_LAYOUT, /* Casts, transposes and copies within the device. */
    CATEGORY_TRANSFER,
    CATEGORY_COMMUNICATION,
    CATEGORY_COUNT,
} OpCategory;

const char *op_category_name(OpCategory category);

static inline Kind op_category_kind(OpCategory category)
{
    return category == CATEGORY_COMMUNICATION ? KIND_COMMUNICATION
           : category == CATEGORY_TRANSFER    ? KIND_TRANSFER
                                              : KIND_COMPUTE;
}

/* The products that a model is meant to spend its time in. */
static inline bool op_category_is_dense(OpCategory category)
{
    return category == CATEGORY_MATMUL || category == CATEGORY_CONVOLUTION || category == CATEGORY_ATTENTION;
}

OpCategory op_category(const Profile *profile, const Op *op);

/* Its type; or else its name, without the numbers and template arguments that a compiler or an autotuner chose. */
Str op_stable_name(const Profile *profile, const Op *op);

/* Without a framework's wrappers: "jit(step)/transpose(jvp(layer_2))/mlp/jit(sort)" becomes "layer_2/mlp". */
Str scope_plain(Arena *arena, Str scope);
