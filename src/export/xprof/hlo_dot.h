/* hlo_dot.h: what the files that draw a graph share. */
#pragma once
#include "export/xprof/hlo_graph.h"
#include "import/hlo/print.h"

typedef enum {
    SHOWN,
    HIDDEN,
    CENTRE,
    LACKS_OPERANDS, /* These two are drawn faintly, as the graph goes on beyond them. */
    LACKS_USERS,
} Visibility;

typedef struct {
    const HloModule *module;
    const HloGraphOptions *options;
    const HloComputation *top;
    Arena arena;
    Buffer *out;
    Buffer edges, text;
    HloPrinter printer;  /* Writes to `text`. */
    uint8_t *visibility; /* These two by instruction. */
    bool *is_folded;
    bool *is_drawn; /* By computation. */
    Map edge_counts;
} Dot;

/* False, with an error, if there is neither. A computation of that name takes precedence in a graph. */
bool hlo_find_node(const HloModule *module, Str name, const HloInstruction **instruction,
                   const HloComputation **computation, Error *err);

/* Sets the visibility of every instruction. */
void dot_choose_around(Dot *dot, const HloInstruction *centre);

/* What a fused parameter stands for; NULL for any other instruction. */
const HloInstruction *dot_argument(const HloInstruction *instruction);

/* A constant, or a scalar one that a fusion broadcasts. These are shown as text in their users. */
bool dot_is_constant(const HloInstruction *instruction);

/* The name of what a computation does to two scalars, such as "add"; NULL if it does anything else. */
const char *dot_plain_operation(const HloComputation *computation);

/* The parts of a node, and of the box that stands for a fusion. */
void dot_node_label(Dot *dot, const HloInstruction *instruction);
void dot_node_tooltip(Dot *dot, const HloInstruction *instruction);
void dot_fusion_label(Dot *dot, const HloInstruction *fusion);
