/* tables.h: instructions and their operands, as rows for SQL. */
#pragma once
#include "import/hlo/facts.h"
#include "table/store.h"

typedef struct {
    int64_t hlo_id, bytes, flops, bytes_accessed, source_line, is_root;
    uint32_t fusion;
    StrId module, computation, name, opcode, category, shape, op_name, source_file, expression;
} HloInstructionRow;

typedef struct {
    int64_t position;
    uint32_t instruction, operand;
} HloOperandRow;

/* All zeros is two empty tables. */
typedef struct {
    VEC(HloInstructionRow) instructions;
    VEC(HloOperandRow) operands;
} HloTables;

extern const StoreSchema hlo_instruction_schema, hlo_operand_schema;

/* Appends a module's rows, under a `name` such as "jit_step(12)". They do not borrow from the module. */
void hlo_tables_add(HloTables *tables, Arena *arena, Interner *strings, const HloModule *module, Str name);
