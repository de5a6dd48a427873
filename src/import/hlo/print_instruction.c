/* One instruction, and the attributes that any opcode may have. */
#include "base/text.h"
#include "import/hlo/literal.h"
#include "import/hlo/print.h"
#include "import/hlo/schema.h"
#include "import/hlo/tokens.h"

enum { MOST_SMALL_CONSTANT = 10 };

void hlo_printer_free(HloPrinter *printer)
{
    arena_free(&printer->scratch);
}

void hlo_print_key(HloPrinter *printer, const char *key)
{
    if (printer->notes_attributes)
        *VEC_ADD(&printer->scratch, &printer->starts) = printer->out->len;
    buffer_text(printer->out, ", ");
    buffer_text(printer->out, key);
    buffer_char(printer->out, '=');
}

void hlo_print_name(HloPrinter *printer, Str name)
{
    if (printer->out->len > printer->limit)
        return;
    if (printer->style.verbose)
        buffer_char(printer->out, '%');
    buffer_str(printer->out, name);
}

/* ---- Metadata ---- */

static const struct {
    const char *key;
    uint32_t field;
    bool is_text;
} metadata_rows[] = {
    {"op_type", METADATA_OP_TYPE, true},
    {"op_name", METADATA_OP_NAME, true},
    {"source_file", METADATA_FILE, true},
    {"source_line", METADATA_LINE, false},
    {"source_end_line", METADATA_END_LINE, false},
    {"source_column", METADATA_COLUMN, false},
    {"source_end_column", METADATA_END_COLUMN, false},
    {"profile_type", METADATA_PROFILE_TYPE, true},
    {"deduplicated_name", METADATA_DEDUPLICATED_NAME, true},
    {"scheduling_name", METADATA_SCHEDULING_NAME, true},
    {"stack_frame_id", METADATA_FRAME, false},
    {"metadata_payload", METADATA_PAYLOAD, true},
};

typedef struct {
    Str proto;
    WireField fields[METADATA_PAYLOAD + 1];
} Metadata;

static void read_metadata(Metadata *metadata, Str proto)
{
    *metadata = (Metadata){.proto = proto};
    WireField field;
    for (Wire wire = wire_over(proto); wire_next(&wire, &field);)
        if (field.tag >> 3 < COUNT_OF(metadata->fields))
            metadata->fields[field.tag >> 3] = field;
}

static void write_metadata(HloPrinter *printer, const Metadata *metadata)
{
    Buffer *out = printer->out;
    for (size_t i = 0, written = 0; i < COUNT_OF(metadata_rows); i++) {
        uint32_t number = metadata_rows[i].field;
        const WireField *field = &metadata->fields[number];
        if (!field->scalar)
            continue;

        token_comma(out, written++, " ");
        buffer_text(out, metadata_rows[i].key);
        buffer_char(out, '=');
        if (number == METADATA_PROFILE_TYPE)
            message_braced(out, metadata->proto, number);
        else if (number == METADATA_PAYLOAD)
            token_quoted(out, hlo_payload(&printer->module->payloads, field->payload));
        else if (metadata_rows[i].is_text)
            token_quoted(out, field->payload);
        else
            buffer_int(out, (int32_t)field->scalar);
    }
}

void hlo_print_metadata(HloPrinter *printer, Str proto)
{
    Metadata metadata;
    read_metadata(&metadata, proto);
    if (printer->out->len <= printer->limit)
        write_metadata(printer, &metadata);
}

static void print_own_metadata(HloPrinter *printer, const HloInstruction *instruction)
{
    Metadata metadata;
    read_metadata(&metadata, instruction->metadata);

    WireField *fields = metadata.fields;
    if (printer->frame_numbers)
        fields[METADATA_FRAME].scalar =
            printer->frame_numbers[hlo_stack_top(&printer->module->stacks, instruction->metadata)];

    if (fields[METADATA_OP_TYPE].scalar || fields[METADATA_OP_NAME].scalar || fields[METADATA_FILE].scalar ||
        fields[METADATA_SCHEDULING_NAME].scalar || fields[METADATA_FRAME].scalar || fields[METADATA_PAYLOAD].tag) {
        buffer_text(printer->out, ", metadata={");
        write_metadata(printer, &metadata);
        buffer_char(printer->out, '}');
    }
}

/* ---- Attributes of any opcode ---- */

void hlo_print_frontend_attributes(HloPrinter *printer, Str attributes)
{
    if (!attributes.len)
        return;

    hlo_print_key(printer, "frontend_attributes");
    buffer_char(printer->out, '{');
    PartList entries = message_sorted_map(&printer->scratch, attributes, 1);
    for (size_t i = 0; i < entries.count; i++) {
        token_comma(printer->out, i, ",");
        token_plain(printer->out, message_bytes(entries.at[i], 1));
        buffer_char(printer->out, '=');
        token_object_or_quoted(printer->out, message_bytes(entries.at[i], 2));
    }
    buffer_char(printer->out, '}');
}

static void print_callee(HloPrinter *printer, const char *key, const HloInstruction *instruction, size_t index)
{
    hlo_print_key(printer, key);
    hlo_print_name(printer, instruction->callees.at[index]->name);
}

static void print_callee_list(HloPrinter *printer, const char *key, const HloInstruction *instruction)
{
    hlo_print_key(printer, key);
    buffer_char(printer->out, '{');
    for (size_t i = 0; i < instruction->callees.count; i++) {
        token_comma(printer->out, i, ", ");
        hlo_print_name(printer, instruction->callees.at[i]->name);
    }
    buffer_char(printer->out, '}');
}

/* An asynchronous step whose computation is one operation is shown as that operation. */
static bool shows_wrapped(const HloInstruction *instruction)
{
    return instruction->wrapped && instruction->wrapped->parent->is_one_operation;
}

static void print_callees(HloPrinter *printer, const HloInstruction *instruction)
{
    HloOpcode opcode = instruction->opcode;
    if (opcode == OP_WHILE) {
        print_callee(printer, "condition", instruction, 1);
        print_callee(printer, "body", instruction, 0);
    } else if (opcode == OP_SELECT_AND_SCATTER) {
        print_callee(printer, "select", instruction, 0);
        print_callee(printer, "scatter", instruction, 1);
    } else if (opcode == OP_CONDITIONAL && hlo_operand_shape(instruction, 0)->type == TYPE_PRED) {
        print_callee(printer, "true_computation", instruction, 0);
        print_callee(printer, "false_computation", instruction, 1);
    } else if (opcode == OP_CONDITIONAL || opcode == OP_CUSTOM_CALL) {
        print_callee_list(printer, opcode == OP_CONDITIONAL ? "branch_computations" : "called_computations",
                          instruction);
    } else if (!shows_wrapped(instruction)) {
        print_callee(printer, opcode == OP_FUSION || opcode == OP_ASYNC_START ? "calls" : "to_apply", instruction, 0);
    }

    if (opcode == OP_CALL && hlo_int(instruction, HLO_IS_COMPOSITE))
        buffer_text(printer->out, ", is_composite=true");
}

static void print_predecessors(HloPrinter *printer, const HloInstruction *instruction)
{
    hlo_print_key(printer, "control-predecessors");
    buffer_char(printer->out, '{');
    for (size_t i = 0; i < instruction->predecessors.count; i++) {
        token_comma(printer->out, i, ", ");
        hlo_print_name(printer, instruction->predecessors.at[i]->name);
    }
    buffer_char(printer->out, '}');
}

static void print_statistics(HloPrinter *printer, Str statistics)
{
    if (!message_has(statistics, 2))
        return;

    hlo_print_key(printer, "statistics");
    buffer_printf(printer->out, "{visualizing_index=%lld", (long long)message_int(statistics, 1));
    for (Parts statistic = message_parts(statistics, 2); parts_next(&statistic);) {
        buffer_char(printer->out, ',');
        token_plain(printer->out, message_bytes(statistic.bytes, 1));
        buffer_printf(printer->out, "=%g", message_double(statistic.bytes, 2));
    }
    buffer_char(printer->out, '}');
}

static void print_accuracy(HloPrinter *printer, Str accuracy)
{
    if (message_int(accuracy, 1)) {
        hlo_print_key(printer, "result_accuracy");
        buffer_text(printer->out, "{mode=");
        token_lower_case(printer->out, schema_enum_name(ENUM_ACCURACY_MODE, message_int(accuracy, 1)));
        buffer_char(printer->out, '}');
    } else if (message_has(accuracy, 2)) {
        Str tolerance = message_bytes(accuracy, 2);
        hlo_print_key(printer, "result_accuracy");
        buffer_printf(printer->out, "{tolerance={atol=%g,rtol=%g,ulps=%lld}}", message_double(tolerance, 1),
                      message_double(tolerance, 2), (long long)message_int(tolerance, 3));
    }
}

static void print_attributes(HloPrinter *printer, const HloInstruction *instruction, bool with_frontend)
{
    Str frontend = hlo_bytes(instruction, HLO_FRONTEND_ATTRIBUTES);
    if (instruction->opcode == OP_ASYNC_START) {
        Str thread = hlo_bytes(instruction, HLO_ASYNC_THREAD);
        if (thread.len && !str_is(thread, "main")) {
            hlo_print_key(printer, "async_execution_thread");
            token_quoted(printer->out, thread);
        }
        if (shows_wrapped(instruction))
            print_attributes(printer, instruction->wrapped, !frontend.len);
    }

    hlo_print_own_attributes(printer, instruction);
    if (printer->style.callees && instruction->callees.count)
        print_callees(printer, instruction);

    if (hlo_has(instruction, HLO_SHARDING)) {
        hlo_print_key(printer, "sharding");
        hlo_print_sharding(printer, hlo_bytes(instruction, HLO_SHARDING), instruction->shape);
    }
    if (with_frontend)
        hlo_print_frontend_attributes(printer, frontend);
    if (printer->style.verbose && instruction->predecessors.count)
        print_predecessors(printer, instruction);

    print_statistics(printer, hlo_bytes(instruction, HLO_STATISTICS));
    print_accuracy(printer, hlo_bytes(instruction, HLO_ACCURACY));
}

void hlo_print_attributes(HloPrinter *printer, const HloInstruction *instruction)
{
    print_attributes(printer, instruction, true);
}

/* ---- Origins ---- */

void hlo_print_original_array(Buffer *out, Str array)
{
    buffer_text(out, "{\"");
    token_plain(out, message_bytes(array, 1));
    buffer_char(out, '"');
    if (message_integer_count(array, 2)) {
        buffer_char(out, ' ');
        message_braced(out, array, 2);
    }
    buffer_char(out, '}');
}

/* The leaves of a tuple come in order, each with its path. Brackets go where one path leaves the last. */
static void print_origin(HloPrinter *printer, Str origin)
{
    Buffer *out = printer->out;
    if (message_int(origin, 2) || !message_has(origin, 1)) {
        buffer_text(out, message_int(origin, 2) ? "[synthetic_call]" : "()");
        return;
    }

    IntegerList last = {0};
    for (Parts leaf = message_parts(origin, 1); parts_next(&leaf);) {
        IntegerList path = message_integer_list(&printer->scratch, leaf.bytes, 1);
        size_t open = 0;
        while (open < MIN(path.count, last.count) && (!open || path.at[open - 1] == last.at[open - 1]))
            open++;

        buffer_repeat(out, ')', last.count - open);
        token_comma(out, leaf.index, ", ");
        buffer_repeat(out, '(', path.count - open);
        if (message_has(leaf.bytes, 2))
            hlo_print_original_array(out, message_bytes(leaf.bytes, 2));
        else
            buffer_text(out, "{}");
        last = path;
    }
    buffer_repeat(out, ')', last.count);
}

/* ---- The instruction ---- */

/* XLA drops this retired setting from older programs, where it is empty. */
static const char retired_setting[] = "\"wait_on_operation_queues\":[],";

Str hlo_shown_config(HloPrinter *printer, const HloInstruction *instruction)
{
    Str config = hlo_backend_config(&printer->module->payloads, instruction->proto);
    const char *found = config.len ? str_find(config, retired_setting) : NULL;
    if (!found)
        return config;

    char *kept = arena_copy(&printer->scratch, config);
    size_t before = (size_t)(found - config.at), length = config.len - strlen(retired_setting);
    memcpy(kept + before, found + strlen(retired_setting), length - before);
    return (Str){kept, length};
}

static void print_operands(HloPrinter *printer, const HloInstruction *instruction)
{
    Buffer *out = printer->out;
    const HloShape *shape = instruction->shape;

    if (instruction->opcode == OP_PARAMETER) {
        buffer_int(out, hlo_int(instruction, HLO_PARAMETER_NUMBER));
    } else if (instruction->opcode == OP_CONSTANT) {
        bool is_shown = printer->style.large_constants || (shape->is_array && shape->elements <= MOST_SMALL_CONSTANT);
        if (is_shown && hlo_has(instruction, HLO_LITERAL))
            hlo_literal_write(out, &printer->scratch, hlo_bytes(instruction, HLO_LITERAL), LITERAL_ONE_LINE);
        else
            buffer_text(out, "{...}");
    }

    for (size_t i = 0; i < instruction->operands.count && out->len <= printer->limit; i++) {
        if (printer->style.verbose)
            token_numbered_comma(out, i);
        else
            token_comma(out, i, ", ");

        if (printer->style.operand_shapes) {
            hlo_shape_write(out, hlo_operand_shape(instruction, i), true);
            buffer_char(out, ' ');
        }
        hlo_print_name(printer, instruction->operands.at[i]->name);
    }
}

void hlo_print_instruction(HloPrinter *printer, const HloInstruction *instruction)
{
    Buffer *out = printer->out;
    hlo_print_name(printer, instruction->name);
    buffer_text(out, " = ");
    hlo_shape_write(out, instruction->shape, true);
    buffer_char(out, ' ');

    Str opcode = hlo_opcodes[instruction->opcode].name;
    if (shows_wrapped(instruction) && str_cut_prefix(&opcode, "async"))
        buffer_str(out, hlo_opcodes[instruction->wrapped->opcode].name);
    buffer_str(out, opcode);

    buffer_char(out, '(');
    print_operands(printer, instruction);
    buffer_char(out, ')');
    hlo_print_attributes(printer, instruction);

    if (hlo_has(instruction, HLO_ORIGIN)) {
        buffer_text(out, ", origin={");
        print_origin(printer, hlo_bytes(instruction, HLO_ORIGIN));
        buffer_char(out, '}');
    }
    if (printer->style.metadata)
        print_own_metadata(printer, instruction);

    Str config = printer->style.configs ? hlo_shown_config(printer, instruction) : str_of("");
    if (config.len) {
        buffer_text(out, ", backend_config=");
        token_object_or_quoted(out, config);
    }
}
