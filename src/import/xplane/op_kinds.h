/* op_kinds.h: what an operator is, judged by its names. A Chrome trace of the same run has them too. */
#pragma once
#include "model/profile.h"

/* By its HLO category. */
Kind kind_of_category(Str category);

/* By the name of a GPU's kernel or copy. */
Kind kind_of_kernel(Str name);

typedef struct {
    Str scope, type;
} FrameworkPlace;

/* From text such as "layer_2/mlp/dot_general:". Both are empty if it names no operator. */
FrameworkPlace framework_place_of(Str text);
