/* module.h: a decoded module. Its graph and shapes are decoded at once, and the rest stays in the proto until it is
 * asked for. An instruction refers only to earlier ones, and a computation only to earlier ones, so there are no
 * cycles, and calls nest no deeper than HLO_MOST_CALL_DEPTH. */
#pragma once
#include "import/hlo/facts.h"
#include "import/hlo/fields.h"
#include "import/hlo/opcodes.h"
#include "import/hlo/shape.h"
#include "import/hlo/stacks.h"

enum { HLO_MOST_CALL_DEPTH = 200 };

typedef struct HloComputation HloComputation;
typedef struct HloCost HloCost;

typedef struct {
    HloInstruction **at;
    size_t count;
} HloInstructions;

typedef struct {
    HloComputation **at;
    size_t count;
} HloComputations;

struct HloInstruction {
    Str proto, name, metadata;
    uint64_t fields[2]; /* A bit for each field that the proto has. */
    int64_t id;
    const HloShape *shape;
    HloComputation *parent;
    HloInstructions operands, predecessors;
    HloInstructions users; /* Each once, in their stored order. */
    HloComputations callees;
    const HloInstruction *wrapped; /* What an async-start, async-update or async-done runs. */
    uint32_t number;               /* Its place among the module's instructions. */
    HloOpcode opcode;
    bool is_elementwise, has_successors;
};

struct HloComputation {
    Str name, thread;
    HloInstructions instructions; /* In their stored order. */
    HloInstructions parameters;   /* By number. */
    HloInstructions schedule;     /* Empty if it has none. */
    VEC(HloInstruction *) callers;
    const HloInstruction *root;
    const HloInstruction *fusion; /* The first fusion that calls it, if any. */
    uint32_t number, depth;
    bool is_elementwise;
    bool is_one_operation; /* It has nothing but its root and parameters. */
    bool is_async;
};

struct HloModule {
    Str proto, name;
    HloComputations computations; /* Those that are called come before their callers. */
    HloInstructions instructions;
    const HloComputation *entry;
    const HloShape *parameters, *result; /* As the host sees them. The first is a tuple. */
    Interner names;                      /* An instruction's name has the id that follows its number. */
    HloStacks stacks;
    PartList payloads;
    HloCost *costs; /* By instruction; NULL without the cost model. */
};

/* Like `hlo_module_read`, for an HloModuleProto that has passed its check. */
HloModule *hlo_module_decode(Arena *arena, Str module_proto, Error *err);

/* XLA's spelling of a name: an identifier that is neither a type nor reserved. */
Str hlo_tidy_name(Arena *arena, Str name);

static inline bool hlo_has(const HloInstruction *instruction, HloField field)
{
    return instruction->fields[field / 64] >> field % 64 & 1;
}

static inline int64_t hlo_int(const HloInstruction *instruction, HloField field)
{
    return hlo_has(instruction, field) ? message_int(instruction->proto, field) : 0;
}

static inline Str hlo_bytes(const HloInstruction *instruction, HloField field)
{
    return hlo_has(instruction, field) ? message_bytes(instruction->proto, field) : str_of("");
}

static inline const HloShape *hlo_operand_shape(const HloInstruction *instruction, size_t index)
{
    return instruction->operands.at[index]->shape;
}

/* The bytes of a Payload, which holds them or points into the module's `payloads`. */
Str hlo_payload(const PartList *payloads, Str payload);

/* What the compiler's backend noted on an instruction, usually as JSON. */
Str hlo_backend_config(const PartList *payloads, Str instruction_proto);

/* Whether some dimension of an instruction's window has a value other than `usual` in this field. */
bool hlo_window_differs(const HloInstruction *instruction, uint32_t field, int64_t usual);

/* The DotDimensionNumbers of any kind of dot. */
Str hlo_dot_dims(const HloInstruction *instruction);

/* The message that lists a collective's replica groups one by one, and the number of their field in it. */
Str hlo_listed_groups(const HloInstruction *instruction, uint32_t *field);

/* The direction of a comparison, such as "LT". */
Str hlo_direction(const HloInstruction *instruction);

/* The channel of a collective, or 0. */
int64_t hlo_channel(const HloInstruction *instruction);

Str hlo_category(const HloInstruction *instruction);

/* Calls of the libraries that XLA has a cost for. */
bool hlo_is_cublas_matmul(const HloInstruction *instruction);
bool hlo_is_cudnn_convolution(const HloInstruction *instruction);

/* Two orders in which each instruction follows its operands. XLA prints in the first and analyses in the second. */
typedef enum { ORDER_PRINTED, ORDER_ANALYSED } HloOrder;

HloInstructions hlo_post_order(Arena *arena, const HloComputation *computation, HloOrder order);

/* An instruction's place in its computation. */
static inline size_t hlo_place(const HloInstruction *instruction)
{
    return instruction->number - instruction->parent->instructions.at[0]->number;
}
