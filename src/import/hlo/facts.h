/* facts.h: what statistics need to know about a compiled XLA program and its instructions. */
#pragma once
#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/notices.h"

typedef struct HloModule HloModule;
typedef struct HloInstruction HloInstruction;

/* The module's name in a serialized HloProto, without decoding the rest. */
Str hlo_proto_name(Str hlo_proto);

/* Whether protobuf would accept a serialized HloProto: every nested field is whole, and its text is UTF-8. */
bool hlo_proto_check(Str hlo_proto, Error *err);

/* Decodes a serialized HloProto, which the module goes on borrowing. NULL if protobuf or XLA would reject it.
 * Once it is made, and its costs are added, any number of threads may read it. */
HloModule *hlo_module_read(Arena *arena, Str hlo_proto, Error *err);

/* Runs the GPU cost model, which fills the costs in `hlo_facts`. */
void hlo_module_add_gpu_costs(Arena *arena, HloModule *module);

/* Whether the names of its operators show a backward pass or an optimizer. */
bool hlo_module_is_training(const HloModule *module);

/* NULL when no instruction has exactly this name. */
const HloInstruction *hlo_instruction_named(const HloModule *module, Str name);

/* Bytes that one run of an instruction moves in one direction. */
typedef struct {
    uint64_t memory_space;
    int64_t bytes;
    bool is_read;
} HloAccess;

typedef struct {
    Str name, category, deduplicated_name;
    Str op_name, op_type; /* Of the framework operator that it came from. */
    bool is_plumbing;     /* A parameter or a tuple. */

    /* The instructions of a fusion, in their stored order. */
    const HloInstruction *const *fused;
    size_t fused_count;

    /* The rest is zero without `hlo_module_add_gpu_costs`, or where the model fails. */
    bool has_cost;
    int64_t counted_flops, counted_bytes; /* As XLA's analysis counts them; -1 where it does not know. */
    int64_t model_flops, device_flops, bytes;
    const HloAccess *accesses;
    size_t access_count;
} HloFacts;

HloFacts hlo_facts(Arena *arena, const HloModule *module, const HloInstruction *instruction);

typedef struct {
    Str file, stack; /* The stack has a line of FILE:LINE:COLUMN for each frame. */
    int32_t line;    /* -1 where there is no file. */
    Str own_file;    /* These two are as the instruction itself holds them, without a look at its stack. */
    int32_t own_line;
} HloSource;

HloSource hlo_source(Arena *arena, const HloModule *module, const HloInstruction *instruction);

/* One line of text, with operand shapes, and without metadata, backend settings and large constants. */
void hlo_expression(const HloModule *module, const HloInstruction *instruction, Buffer *out);

/* Says that a program is left out. Broken bytes are damage. What only makes no sense may be from a newer XLA. */
void hlo_leave_out(Str proto, Str name, const char *path, const Error *cause, Notices *notices);
