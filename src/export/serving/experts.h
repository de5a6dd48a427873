/* experts.h: the tokens that each expert of a model got. */
#pragma once
#include "import/serving/serving.h"

typedef struct {
    const char *instance;
    size_t period;        /* Each new routing starts one. */
    const char *by;       /* "rank", "expert" or "model_expert". */
    const double *tokens; /* Layer after layer. */
    size_t layers, width;
} ExpertMap;

typedef void ExpertMapVisitor(void *context, const ExpertMap *map);

void visit_expert_maps(const Serving *capture, Arena *arena, ExpertMapVisitor *visit, void *context);
