/* programs.h: the compiled XLA programs that a space carries. */
#pragma once
#include "import/hlo/facts.h"
#include "import/xplane/space.h"

typedef struct {
    uint64_t id;
    Str name;                /* The module's, without the id. */
    Str proto;               /* A serialized HloProto, borrowed from the space. */
    const HloModule *module; /* Once read, unless it is damaged. */
    Arena arena;
} XProgram;

typedef struct {
    VEC(XProgram) list; /* One for each id. */
    Map numbers;
} XPrograms;

/* Decodes none of them. The list lives in the space, and needs `xprograms_free` once they are read. */
XPrograms xprograms_list(XSpace *space);

/* Decodes them all. One that cannot be decoded is left out with a notice. */
void xprograms_read(XPrograms *programs, bool with_gpu_costs, const char *path, Notices *notices);
void xprograms_free(XPrograms *programs);

/* As "jit_step(42)". */
Str xprogram_full_name(Arena *arena, Str name, uint64_t id);

typedef struct {
    const HloModule *module;
    const HloInstruction *instruction; /* NULL if there is no such program or instruction. */
} XInstruction;

XInstruction xprograms_find(const XPrograms *programs, uint64_t id, Str name);

/* "name:type" of the framework operator that an instruction came from, as profiles spell it; empty if unknown. */
Str hlo_framework_op(Arena *arena, const HloFacts *facts);
