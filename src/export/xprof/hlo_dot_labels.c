/* The text in the nodes of a graph. Names are identifiers by now, and everything else is escaped on its way in. */
#include "base/sort.h"
#include "base/text.h"
#include "codec/json_read.h"
#include "export/xprof/hlo_dot.h"
#include "import/hlo/literal.h"
#include "import/hlo/tokens.h"

enum {
    LONGEST_SHAPE = 64,
    LONGEST_DEVICE_LIST = 128,
    LONGEST_CONSTANT = 64,
    MOST_CONSTANT_ELEMENTS = 8,
    MOST_OPERAND_LINES = 32,
    MOST_PRODUCER_STEPS = 4096
};

/* Adds text as a line of the label, cut to `longest` bytes. */
static void add_line(Dot *dot, Str text, size_t longest)
{
    buffer_text(dot->out, "<br/>");
    dot_label_text(dot->out, (Str){text.at, text.len > longest ? longest - 3 : text.len});
    buffer_text(dot->out, text.len > longest ? "..." : "");
}

static Buffer *fresh_text(Dot *dot)
{
    dot->text.len = 0;
    dot->printer.starts = (__typeof__(dot->printer.starts)){0};
    arena_reset(&dot->printer.scratch);
    return &dot->text;
}

/* ---- Attributes ---- */

/* Looks through tuples, copies and calls for what really made a value. */
static const HloInstruction *producer_of(const HloInstruction *value)
{
    int64_t indices[MOST_PRODUCER_STEPS];
    for (size_t depth = 0, steps = 0; steps < MOST_PRODUCER_STEPS; steps++) {
        if (value->opcode == OP_GET_TUPLE_ELEMENT)
            indices[depth++] = hlo_int(value, HLO_TUPLE_INDEX);

        if (value->opcode == OP_GET_TUPLE_ELEMENT || value->opcode == OP_BITCAST || value->opcode == OP_COPY)
            value = value->operands.at[0];
        else if (value->opcode == OP_TUPLE && depth && (uint64_t)indices[depth - 1] < value->operands.count)
            value = value->operands.at[indices[--depth]];
        else if (value->opcode == OP_CALL)
            value = value->callees.at[0]->root;
        else
            break;
    }
    return value;
}

static void add_origin(Dot *dot, const HloInstruction *parameter)
{
    const HloInstruction *call = NULL;
    FOR_EACH (caller, &parameter->parent->callers) {
        if ((*caller)->opcode == OP_CALL && call)
            return;
        call = (*caller)->opcode == OP_CALL ? *caller : call;
    }

    size_t number = (size_t)hlo_int(parameter, HLO_PARAMETER_NUMBER);
    if (!call || number >= call->operands.count)
        return;

    const HloInstruction *producer = producer_of(call->operands.at[number]);
    Str place = producer->parent == dot->module->entry ? str_of("the ENTRY computation") : producer->parent->name;
    buffer_printf(dot->out, "<br/><i>from %.*s in %.*s</i>", STR_ARGS(producer->name), STR_ARGS(place));
}

static void add_attributes(Dot *dot, const HloInstruction *instruction)
{
    const Buffer *text = fresh_text(dot);
    hlo_print_attributes(&dot->printer, instruction);

    size_t count = dot->printer.starts.count;
    for (size_t i = 0; i < count; i++) {
        size_t start = dot->printer.starts.at[i] + strlen(", ");
        Str line = {text->at + start, (i + 1 < count ? dot->printer.starts.at[i + 1] : text->len) - start};

        bool is_list = str_starts_with(line, "replica_groups=") || str_starts_with(line, "source_target_pairs=") ||
                       str_starts_with(line, "control-predecessors=");
        if (str_starts_with(line, "feature_group_count="))
            buffer_printf(dot->out, "<br/><b>%.*s</b>", STR_ARGS(line));
        else
            add_line(dot, line, is_list ? LONGEST_DEVICE_LIST : SIZE_MAX);
    }
}

static void add_plain_callees(Dot *dot, const HloInstruction *instruction)
{
    for (size_t i = 0; i < instruction->callees.count && instruction->opcode != OP_FUSION; i++) {
        const char *operation = dot_plain_operation(instruction->callees.at[i]);
        if (operation && instruction->callees.count == 1)
            buffer_printf(dot->out, "<br/>Subcomputation: <b>%s</b>", operation);
        else if (operation)
            buffer_printf(dot->out, "<br/>Subcomputation %zu: <b>%s</b>", i, operation);
    }
}

/* ---- Operands that have no node of their own ---- */

static void describe_constant(Dot *dot, const HloInstruction *constant, const HloShape *shape)
{
    Buffer *text = &dot->text;
    if (shape->is_array && !shape->elements) {
        buffer_text(text, "{} (");
        hlo_shape_write(text, constant->shape, false);
        buffer_char(text, ')');
        return;
    }

    Str literal = hlo_bytes(constant, HLO_LITERAL);
    if (shape->is_array && constant->shape->elements <= MOST_CONSTANT_ELEMENTS && literal.len && literal.len < KIB) {
        buffer_printf(text, "%.*s ", STR_ARGS(shape->text));
        hlo_literal_write(text, &dot->printer.scratch, literal, LITERAL_LINES);
        if (text->len <= shape->text.len + 1 + LONGEST_CONSTANT)
            return;
    }

    text->len = 0;
    buffer_printf(text, "%s%.*s ", str_starts_with(constant->name, "constant") ? "" : "constant ",
                  STR_ARGS(constant->name));
    hlo_shape_write(text, shape, false);
}

static void describe_element(Buffer *text, const HloInstruction *element)
{
    buffer_printf(text, "tuple-element %lld of %.*s ", (long long)hlo_int(element, HLO_TUPLE_INDEX),
                  STR_ARGS(element->operands.at[0]->name));
    hlo_shape_write(text, element->shape, true);
}

static void describe_operand(Dot *dot, const HloInstruction *operand)
{
    const HloInstruction *argument = dot_argument(operand);
    if (dot_is_constant(operand))
        describe_constant(dot, operand->operands.count ? operand->operands.at[0] : operand, operand->shape);
    else if (argument)
        describe_constant(dot, argument, argument->shape);
    else if (operand->opcode == OP_PARAMETER)
        buffer_printf(&dot->text, "Parameter %lld", (long long)hlo_int(operand, HLO_PARAMETER_NUMBER));
    else
        describe_element(&dot->text, operand);
}

static void add_folded_operands(Dot *dot, const HloInstruction *instruction)
{
    for (size_t i = 0, lines = 0; i < instruction->operands.count; i++) {
        const HloInstruction *operand = instruction->operands.at[i];
        if (lines == MOST_OPERAND_LINES) {
            buffer_text(dot->out, "<br/>...");
            break;
        }
        if (!dot_is_constant(operand) && !dot->is_folded[operand->number])
            continue;

        if (instruction->operands.count > 1)
            buffer_printf(dot->out, "<br/><b>operand %zu</b> = ", i);
        else
            buffer_text(dot->out, "<br/><b>operand</b> = ");
        fresh_text(dot);
        describe_operand(dot, operand);
        dot_label_text(dot->out, buffer_view(&dot->text));
        lines++;
    }

    const HloInstruction *argument = dot_argument(instruction);
    if (argument && argument->opcode == OP_GET_TUPLE_ELEMENT) {
        describe_element(fresh_text(dot), argument);
        add_line(dot, buffer_view(&dot->text), SIZE_MAX);
    }
}

/* ---- Backend settings ---- */

/* These write lines that each start with a newline. */

static void list_real(Buffer *text, const char *key, double value, bool is_shown)
{
    if (is_shown)
        buffer_printf(text, "\n%s=%g", key, value);
}

static void list_dims(Buffer *text, const char *key, const Json *dims, bool is_always_shown)
{
    if (!is_always_shown && !json_first(dims))
        return;

    buffer_printf(text, "\n%s={", key);
    for (const Json *dim = json_first(dims); dim; dim = dim->next)
        buffer_printf(text, "%lld%s", (long long)json_integer(dim, 0), dim->next ? "," : "");
    buffer_char(text, '}');
}

/* Returns whether there is more to it than the dimensions. */
static bool list_matmul(Buffer *text, const HloInstruction *instruction, const Json *config)
{
    bool is_complex = hlo_types[instruction->shape->type].kind == NUMBER_COMPLEX;
    double alpha = json_real(json_get(config, "alpha_real"), 0), beta = json_real(json_get(config, "beta"), 0);
    list_real(text, is_complex ? "alpha_real" : "alpha", alpha, is_complex || alpha != 1);
    list_real(text, "alpha_imag", json_real(json_get(config, "alpha_imag"), 0), is_complex);
    list_real(text, "beta", beta, beta != 0 && beta != 1);
    bool has_scales = text->len != 0;

    const Json *dims = json_get(config, "dot_dimension_numbers");
    list_dims(text, "lhs_batch_dims", json_get(dims, "lhs_batch_dimensions"), false);
    list_dims(text, "lhs_contracting_dims", json_get(dims, "lhs_contracting_dimensions"), true);
    list_dims(text, "rhs_batch_dims", json_get(dims, "rhs_batch_dimensions"), false);
    list_dims(text, "rhs_contracting_dims", json_get(dims, "rhs_contracting_dimensions"), true);
    size_t after_dims = text->len;

    const Json *algorithm = json_get(config, "selected_algorithm");
    Str epilogue = json_text(json_get(config, "epilogue"));
    if (algorithm)
        buffer_printf(text, "\nalgorithm=%lld", (long long)json_integer(algorithm, 0));
    if (epilogue.len && !str_is(epilogue, "DEFAULT"))
        buffer_printf(text, "\nepilogue=%.*s", STR_ARGS(epilogue));
    return has_scales || text->len > after_dims;
}

static void list_knobs(Dot *dot, const Json *knobs)
{
    typedef struct {
        int64_t key, value;
    } Knob;
    VEC(Knob) sorted = {0};
    for (const Json *knob = json_first(knobs); knob; knob = knob->next) {
        VEC_ADD(&dot->printer.scratch, &sorted)->value = json_integer(knob, 0);
        str_to_i64(knob->key, &VEC_LAST(&sorted)->key);
    }

    VEC_SORT_BY(&sorted, key);
    for (size_t i = 0; i < sorted.count; i++)
        buffer_printf(&dot->text, "%sk%lld=%lld", i ? "," : "", (long long)sorted.at[i].key,
                      (long long)sorted.at[i].value);
}

static bool list_convolution(Dot *dot, const Json *config)
{
    Buffer *text = &dot->text;
    double scale = json_real(json_get(config, "conv_result_scale"), 0),
           side = json_real(json_get(config, "side_input_scale"), 0);
    Str mode = json_text(json_get(config, "activation_mode"));
    list_real(text, "conv_result_scale", scale, scale != 1);
    list_real(text, "side_input_scale", side, side != 0 && side != 1);
    list_real(text, "leakyrelu_alpha", json_real(json_get(config, "leakyrelu_alpha"), 0), str_is(mode, "kLeakyRelu"));

    buffer_text(text, "\nactivation_mode=");
    token_lower_case(text, str_cut_prefix(&mode, "k") ? mode : str_of("none"));

    const Json *algorithm = json_get(config, "algorithm");
    buffer_printf(text, "\nalgo=eng%lld{", (long long)json_integer(json_get(algorithm, "algo_id"), 0));
    list_knobs(dot, json_get(algorithm, "tuning_knobs"));
    buffer_char(text, '}');
    return true;
}

/* The settings of cuBLAS and cuDNN are always shown, in short. */
static void add_config(Dot *dot, const HloInstruction *instruction)
{
    bool is_matmul = hlo_is_cublas_matmul(instruction), is_library = is_matmul || hlo_is_cudnn_convolution(instruction);
    if (!is_library && !dot->options->shows_configs)
        return;

    Buffer *text = fresh_text(dot);
    Str config = hlo_shown_config(&dot->printer, instruction);
    const Json *root = NULL;

    if (is_library && (!config.len || json_parse(&dot->printer.scratch, config, &root, &(Error){0}))) {
        bool is_long = is_matmul ? list_matmul(text, instruction, json_get(root, "gemm_backend_config"))
                                 : list_convolution(dot, json_get(root, "cudnn_conv_backend_config"));
        for (Str lines = str_skip(buffer_view(text), !is_long); lines.len;)
            add_line(dot, str_split(&lines, '\n'), SIZE_MAX);
    } else if (dot->options->shows_configs && config.len) {
        buffer_text(dot->out, "<br/>backend_config=\"");
        while (config.len) { /* Quotes are harmless in a label, and XLA leaves these as they are. */
            bool has_quote = memchr(config.at, '"', config.len) != NULL;
            dot_label_text(dot->out, str_split(&config, '"'));
            buffer_text(dot->out, has_quote ? "\"" : "");
        }
        buffer_char(dot->out, '"');
    }
}

/* ---- Whole labels ---- */

void dot_node_label(Dot *dot, const HloInstruction *instruction)
{
    Str opcode = hlo_opcodes[instruction->opcode].name;
    if (instruction->opcode == OP_PARAMETER) {
        buffer_printf(dot->out, "<b>Parameter %lld</b>", (long long)hlo_int(instruction, HLO_PARAMETER_NUMBER));
        add_origin(dot, instruction);
    } else {
        buffer_printf(dot->out, "<b>%.*s</b>", STR_ARGS(instruction->name));
    }

    if (instruction->opcode != OP_PARAMETER && !str_starts_with(instruction->name, opcode.at)) {
        add_line(dot, opcode, SIZE_MAX);
        if (instruction->opcode == OP_FUSION)
            buffer_printf(dot->out, ":%.*s", STR_ARGS(hlo_bytes(instruction, HLO_FUSION_KIND)));
    }

    add_plain_callees(dot, instruction);
    add_attributes(dot, instruction);
    hlo_shape_write(fresh_text(dot), instruction->shape,
                    instruction->opcode != OP_TUPLE && instruction->shape->has_matrix);
    add_line(dot, buffer_view(&dot->text), LONGEST_SHAPE);
    add_folded_operands(dot, instruction);
    add_config(dot, instruction);
}

void dot_fusion_label(Dot *dot, const HloInstruction *fusion)
{
    buffer_printf(dot->out, "Fused expression for <b>%.*s</b>", STR_ARGS(fusion->name));
    add_line(dot, hlo_category(fusion), SIZE_MAX);
    add_attributes(dot, fusion);
    add_config(dot, fusion);
}

void dot_node_tooltip(Dot *dot, const HloInstruction *instruction)
{
    Buffer *text = fresh_text(dot);
    Str metadata = instruction->metadata, file = message_bytes(metadata, METADATA_FILE);

    static const char *const starts[] = {[METADATA_OP_TYPE] = "\nop_type: ", [METADATA_OP_NAME] = "\n"};
    for (uint32_t field = METADATA_OP_NAME; field >= METADATA_OP_TYPE; field--) {
        Str value = message_bytes(metadata, field);
        buffer_text(text, value.len ? starts[field] : "");
        dot_label_text(text, value);
    }
    if (file.len && message_int(metadata, METADATA_LINE))
        buffer_printf(text, "\nsource: %.*s:%d", STR_ARGS(file), message_int32(metadata, METADATA_LINE));

    const HloStacks *stacks = &dot->module->stacks;
    for (uint32_t id = hlo_stack_top(stacks, metadata); id; id = stacks->frames[id].parent) {
        const HloFrame *frame = &stacks->frames[id];
        buffer_printf(text, "\n%.*s:%.*s:%d", STR_ARGS(frame->file), STR_ARGS(frame->function), frame->line);
        if (frame->column)
            buffer_printf(text, ":%d", frame->column);
    }

    if (text->len)
        dot_string_text(dot->out, str_skip(buffer_view(text), 1));
}
