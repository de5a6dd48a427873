/* stacks.h: the Python stacks that a module's instructions were traced from. */
#pragma once
#include "import/hlo/facts.h"

typedef struct {
    Str file, function;
    int32_t line, end_line, column, end_column;
    uint32_t parent; /* 0 at the bottom of the stack. */
    uint32_t depth;  /* 0 for a stack that is broken, circular or deeper than any program's. */
} HloFrame;

typedef struct {
    HloFrame *frames; /* By id, from 1. */
    size_t count;
} HloStacks;

HloStacks hlo_stacks_read(Arena *arena, Str module_proto);

/* The id of the frame that an OpMetadata names, or 0 when it names no sound one. */
uint32_t hlo_stack_top(const HloStacks *stacks, Str metadata);

/* The file and the line alone. */
HloSource hlo_stack_place(const HloStacks *stacks, Str metadata);

/* With the stack too, each line of which ends in a newline. */
HloSource hlo_stack_source(Arena *arena, const HloStacks *stacks, Str metadata);
