#include "import/hlo/tables.h"

#include "import/hlo/print.h"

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

void hlo_tables_add(Profile *profile, const HloModule *module, Str name)
{
    Interner *strings = &profile->strings;
    Source source = {.module = module,
                     .strings = strings,
                     .name = intern_untrusted(strings, name),
                     .first_row = (uint32_t)profile->hlo_instructions.count};

    FOR_EACH (item, &module->instructions) {
        const HloInstruction *instruction = *item;
        *VEC_ADD(&profile->arena, &profile->hlo_instructions) = row_of(&source, instruction);

        for (size_t i = 0; i < instruction->operands.count; i++)
            *VEC_ADD(&profile->arena, &profile->hlo_operands) =
                (HloOperandRow){(int64_t)i, source.first_row + instruction->number,
                                source.first_row + instruction->operands.at[i]->number};
    }

    arena_free(&source.scratch);
    buffer_free(&source.text);
}
