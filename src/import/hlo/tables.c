#include "import/hlo/tables.h"

#include "import/hlo/print.h"

#define INSTRUCTION(member, kind, about) {#member, FIELD_##kind, offsetof(HloInstructionRow, member), about}
#define OPERAND(member, kind, about) {#member, FIELD_##kind, offsetof(HloOperandRow, member), about}

static const Field instruction_fields[] = {
    {"id", FIELD_ID, 0, "The row's number"},
    INSTRUCTION(module, TEXT, "The program's name, with its id in brackets"),
    INSTRUCTION(computation, TEXT, "The computation that holds it"),
    INSTRUCTION(name, TEXT, "Unique within the module"),
    INSTRUCTION(hlo_id, INT, "XLA's own id"),
    INSTRUCTION(opcode, TEXT, "Such as dot or fusion"),
    INSTRUCTION(category, TEXT, "As in XProf's statistics"),
    INSTRUCTION(shape, TEXT, "Of its result, with the layout"),
    INSTRUCTION(bytes, INT, "The size of the result, if that is an array"),
    INSTRUCTION(is_root, INT, "1 for the result of its computation"),
    INSTRUCTION(fusion, REF, "The fusion that it is part of"),
    INSTRUCTION(flops, INT, "For one run, by the GPU cost model"),
    INSTRUCTION(bytes_accessed, INT, "Likewise"),
    INSTRUCTION(op_name, TEXT, "The framework operator that it came from"),
    INSTRUCTION(source_file, TEXT, "Where that was called"),
    INSTRUCTION(source_line, INT, "Likewise"),
    INSTRUCTION(expression, TEXT, "Its line of HLO text, with the shapes of its operands"),
};

static const Field operand_fields[] = {
    OPERAND(instruction, REF, "The row of hlo_instructions that reads a value"),
    OPERAND(position, INT, "Which of its operands this is, from 0"),
    OPERAND(operand, REF, "The row that makes the value"),
};

const StoreSchema hlo_instruction_schema = {"hlo_instructions", "The instructions of compiled XLA programs",
                                            instruction_fields, COUNT_OF(instruction_fields),
                                            sizeof(HloInstructionRow)};

const StoreSchema hlo_operand_schema = {"hlo_operands", "Which HLO instruction reads which", operand_fields,
                                        COUNT_OF(operand_fields), sizeof(HloOperandRow)};

typedef struct {
    const HloModule *module;
    Interner *strings;
    StrId name;
    uint32_t first_row;
    Arena scratch;
    Buffer text;
    size_t text_total;
} Source;

static StrId take_text(Source *source)
{
    StrId id = intern_untrusted(source->strings, buffer_view(&source->text));
    source->text_total += source->text.len;
    source->text.len = 0;
    return id;
}

static int64_t known(const HloFacts *facts, int64_t figure)
{
    return facts->has_cost && figure >= 0 ? figure : NO_VALUE;
}

static HloInstructionRow row_of(Source *source, const HloInstruction *instruction)
{
    arena_reset(&source->scratch);
    HloFacts facts = hlo_facts(&source->scratch, source->module, instruction);
    HloSource place = hlo_stack_place(&source->module->stacks, instruction->metadata);
    const HloComputation *parent = instruction->parent;

    HloInstructionRow row = {
        .hlo_id = instruction->id,
        .bytes = instruction->shape->is_array ? instruction->shape->bytes : NO_VALUE,
        .flops = known(&facts, facts.counted_flops),
        .bytes_accessed = known(&facts, facts.counted_bytes),
        .source_line = place.file.len ? place.line : NO_VALUE,
        .is_root = instruction == parent->root,
        .fusion = parent->fusion ? source->first_row + parent->fusion->number : NO_ROW,
        .module = source->name,
    };
    row.computation = intern(source->strings, parent->name);
    row.name = intern(source->strings, instruction->name);
    row.opcode = intern(source->strings, hlo_opcodes[instruction->opcode].name);
    row.category = intern(source->strings, facts.category);
    row.op_name = intern(source->strings, facts.op_name);
    row.source_file = intern(source->strings, place.file);

    if (source->text_total <= hlo_text_limit(source->module->proto)) {
        hlo_shape_write(&source->text, instruction->shape, true);
        row.shape = take_text(source);
        hlo_expression(source->module, instruction, &source->text);
        row.expression = take_text(source);
    }
    return row;
}

void hlo_tables_add(HloTables *tables, Arena *arena, Interner *strings, const HloModule *module, Str name)
{
    Source source = {.module = module,
                     .strings = strings,
                     .name = intern_untrusted(strings, name),
                     .first_row = (uint32_t)tables->instructions.count};

    FOR_EACH (item, &module->instructions) {
        const HloInstruction *instruction = *item;
        *VEC_ADD(arena, &tables->instructions) = row_of(&source, instruction);

        for (size_t i = 0; i < instruction->operands.count; i++)
            *VEC_ADD(arena, &tables->operands) =
                (HloOperandRow){(int64_t)i, source.first_row + instruction->number,
                                source.first_row + instruction->operands.at[i]->number};
    }

    arena_free(&source.scratch);
    buffer_free(&source.text);
}
