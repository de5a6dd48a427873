#include "import/hlo/print_values.h"

#include "base/text.h"
#include "import/hlo/literal.h"
#include "import/hlo/tokens.h"

enum { MOST_LABELS = 1024 };

static int64_t integer_of(const Value *value)
{
    return message_int(value->message, value->number);
}

static Str bytes_of(const Value *value)
{
    return message_bytes(value->message, value->number);
}

static bool has_integers(const Value *value)
{
    return message_integer_count(value->message, value->number) != 0;
}

/* ---- Numbers and lists ---- */

bool value_list(const Value *value)
{
    message_braced(value->out, value->message, value->number);
    return true;
}

bool value_list_if_any(const Value *value)
{
    return has_integers(value) && value_list(value);
}

bool value_first(const Value *value)
{
    buffer_int(value->out, message_first_integer(value->message, value->number));
    return true;
}

bool value_first_if_any(const Value *value)
{
    return has_integers(value) && message_first_integer(value->message, value->number) != -1 && value_first(value);
}

bool value_flags(const Value *value)
{
    for (Integers flag = message_integers(value->message, value->number); integers_next(&flag);) {
        buffer_char(value->out, flag.index ? ',' : '{');
        buffer_text(value->out, flag.value ? "true" : "false");
    }
    buffer_char(value->out, '}');
    return has_integers(value);
}

bool value_all_dims(const Value *value)
{
    buffer_char(value->out, '{');
    for (size_t i = 0; i < value->instruction->shape->dims.count; i++) {
        token_comma(value->out, i, ",");
        buffer_uint(value->out, i);
    }
    buffer_char(value->out, '}');
    return true;
}

bool value_integer(const Value *value)
{
    buffer_int(value->out, integer_of(value));
    return true;
}

bool value_group_count(const Value *value)
{
    return integer_of(value) > 1 && value_integer(value);
}

bool value_channel(const Value *value)
{
    int64_t channel = hlo_channel(value->instruction);
    buffer_int(value->out, channel);
    return channel != 0;
}

bool value_prefetch_index(const Value *value)
{
    return (value->message.len || hlo_int(value->instruction, HLO_IS_PREFETCH)) && value_integer(value);
}

bool value_float(const Value *value)
{
    buffer_printf(value->out, "%g",
                  float_of_bits((uint32_t)wire_find(value->message, TAG_FIXED32(value->number)).scalar));
    return true;
}

/* ---- Words ---- */

bool value_boolean(const Value *value)
{
    buffer_text(value->out, integer_of(value) ? "true" : "false");
    return true;
}

bool value_flag(const Value *value)
{
    return integer_of(value) && value_boolean(value);
}

bool value_tri_state(const Value *value)
{
    buffer_text(value->out, integer_of(value) == 1 ? "true" : "false");
    return integer_of(value) != 0;
}

bool value_enum(const Value *value)
{
    buffer_str(value->out, schema_enum_name(value->row->values, integer_of(value)));
    return integer_of(value) != value->row->usual;
}

bool value_lower_enum(const Value *value)
{
    Str name = schema_enum_name(value->row->values, integer_of(value));
    token_lower_case(value->out, str_skip(name, MIN(name.len, value->row->skip)));
    return integer_of(value) != value->row->usual;
}

bool value_word(const Value *value)
{
    token_plain(value->out, bytes_of(value));
    return true;
}

bool value_quoted(const Value *value)
{
    token_quoted(value->out, bytes_of(value));
    return true;
}

bool value_config(const Value *value)
{
    return value->printer->style.configs && bytes_of(value).len && value_quoted(value);
}

/* Left out where it follows from the operands' type. */
bool value_comparison_type(const Value *value)
{
    NumberKind kind = hlo_types[hlo_operand_shape(value->instruction, 0)->type].kind;
    const char *implied = kind >= NUMBER_FLOAT ? "FLOAT" : kind == NUMBER_SIGNED ? "SIGNED" : "UNSIGNED";
    return bytes_of(value).len && !str_is(bytes_of(value), implied) && value_word(value);
}

/* One for each operand that is multiplied, whatever the proto holds. */
bool value_precisions(const Value *value)
{
    size_t count = value->instruction->opcode == OP_CUSTOM_CALL ? value->instruction->operands.count : 2;
    Integers stored = message_integers(value->message, value->number);
    bool is_raised = false;

    for (size_t i = 0; i < count; i++) {
        int64_t precision = integers_next(&stored) ? stored.value : 0;
        buffer_char(value->out, i ? ',' : '{');
        token_lower_case(value->out, schema_enum_name(ENUM_PRECISION, precision));
        is_raised |= precision != 0;
    }
    buffer_char(value->out, '}');
    return is_raised;
}

/* ---- Shapes ---- */

static void write_shapes(const Value *value)
{
    HloShapes shapes;
    hlo_shapes_init(&shapes, &value->printer->scratch);
    for (Parts part = message_parts(value->message, value->number); parts_next(&part);) {
        const HloShape *shape = hlo_shape_read(&shapes, part.bytes);
        token_comma(value->out, part.index, ", ");
        if (shape)
            hlo_shape_write(value->out, shape, true);
    }
}

bool value_shape(const Value *value)
{
    write_shapes(value);
    return true;
}

bool value_shapes(const Value *value)
{
    if (!hlo_int(value->instruction, HLO_CONSTRAIN_LAYOUT))
        return false;

    buffer_char(value->out, '{');
    write_shapes(value);
    buffer_char(value->out, '}');
    return true;
}

bool value_literal(const Value *value)
{
    if (value->message.len)
        hlo_literal_write(value->out, &value->printer->scratch, bytes_of(value), LITERAL_WITH_SHAPE);
    return value->message.len != 0;
}

/* ---- Windows, padding and slices ---- */

/* Fields `first` to `last` of each dimension, as in "1_1x0_2". */
static void write_by_dimension(Buffer *out, Str message, uint32_t first, uint32_t last)
{
    for (Parts dim = message_parts(message, 1); parts_next(&dim);) {
        token_comma(out, dim.index, "x");
        for (uint32_t field = first; field <= last; field++) {
            token_comma(out, field - first, "_");
            buffer_int(out, message_int(dim.bytes, field));
        }
    }
}

bool value_window(const Value *value)
{
    static const struct {
        const char *key;
        uint32_t first, last;
        int64_t usual;
    } rows[] = {
        {"size=", WINDOW_SIZE, WINDOW_SIZE, INT64_MIN},
        {" stride=", WINDOW_STRIDE, WINDOW_STRIDE, 1},
        {" pad=", WINDOW_PAD_LOW, WINDOW_PAD_HIGH, 0},
        {" lhs_dilate=", WINDOW_BASE_DILATION, WINDOW_BASE_DILATION, 1},
        {" rhs_dilate=", WINDOW_DILATION, WINDOW_DILATION, 1},
        {" rhs_reversal=", WINDOW_REVERSAL, WINDOW_REVERSAL, 0},
    };

    const HloInstruction *instruction = value->instruction;
    buffer_char(value->out, '{');
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (hlo_window_differs(instruction, rows[i].first, rows[i].usual) ||
            hlo_window_differs(instruction, rows[i].last, rows[i].usual)) {
            buffer_text(value->out, rows[i].key);
            write_by_dimension(value->out, bytes_of(value), rows[i].first, rows[i].last);
        }
    }
    buffer_char(value->out, '}');
    return instruction->opcode == OP_CUSTOM_CALL ? value->message.len != 0 : bytes_of(value).len != 0;
}

static bool some_part_differs(Str message, uint32_t number, uint32_t field, int64_t usual)
{
    for (Parts part = message_parts(message, number); parts_next(&part);)
        if (message_int(part.bytes, field) != usual)
            return true;
    return false;
}

bool value_padding(const Value *value)
{
    bool has_interior = some_part_differs(bytes_of(value), 1, 3, 0);
    write_by_dimension(value->out, bytes_of(value), 1, has_interior ? 3 : 2);
    return true;
}

bool value_slice(const Value *value)
{
    uint32_t last = some_part_differs(value->message, value->number, 3, 1) ? 3 : 2;
    buffer_char(value->out, '{');
    for (Parts dim = message_parts(value->message, value->number); parts_next(&dim);) {
        token_comma(value->out, dim.index, ", ");
        for (uint32_t field = 1; field <= last; field++) {
            buffer_char(value->out, field == 1 ? '[' : ':');
            buffer_int(value->out, message_int(dim.bytes, field));
        }
        buffer_char(value->out, ']');
    }
    buffer_char(value->out, '}');
    return true;
}

/* One array's labels, as in "b01f". `fields` are those of its two letters and of its spatial dimensions. */
static void write_labels(Buffer *out, Str dims, const char *letters, const uint32_t fields[3])
{
    uint16_t roles[MOST_LABELS] = {0}; /* 1 and 2 for the letters, and from 3 for spatial dimensions. */
    size_t count = 0;
    Integers spatial = message_integers(dims, fields[2]);

    for (uint16_t role = 1; role < 3 || (role < MOST_LABELS && integers_next(&spatial)); role++) {
        uint64_t place = (uint64_t)(role < 3 ? message_int(dims, fields[role - 1]) : spatial.value);
        if (place < MOST_LABELS) {
            roles[place] = role;
            count = MAX(count, place + 1);
        }
    }

    for (size_t i = 0; i < count; i++) {
        if (roles[i] < 3)
            buffer_char(out, (char)(roles[i] ? letters[roles[i] - 1] : '?'));
        else
            buffer_int(out, roles[i] - 3);
    }
}

bool value_dim_labels(const Value *value)
{
    if (!value->message.len)
        return false;

    Str dims = bytes_of(value);
    write_labels(value->out, dims, "bf", (uint32_t[]){INPUT_BATCH, INPUT_FEATURE, INPUT_SPATIAL});
    buffer_char(value->out, '_');
    write_labels(value->out, dims, "io", (uint32_t[]){KERNEL_INPUT_FEATURE, KERNEL_OUTPUT_FEATURE, KERNEL_SPATIAL});
    buffer_text(value->out, "->");
    write_labels(value->out, dims, "bf", (uint32_t[]){OUTPUT_BATCH, OUTPUT_FEATURE, OUTPUT_SPATIAL});
    return true;
}

static void write_sparsity(Buffer *out, Str side)
{
    buffer_printf(out, "sparsity=%lldx%lld dimension=%lld stride=%lld idx=%d", (long long)message_int(side, 1),
                  (long long)message_int(side, 2), (long long)message_int(side, 3), (long long)message_int(side, 4),
                  message_int32(side, 5));
}

static void write_scaling(Buffer *out, Str side)
{
    buffer_printf(out, "scale_idx=%d", message_int32(side, 1));
    if (wire_find(side, TAG_VARINT(2)).tag)
        buffer_printf(out, " zero_idx=%d", message_int32(side, 2));

    for (uint32_t field = 3; field <= 4; field++) {
        for (Integers size = message_integers(side, field); integers_next(&size);) {
            buffer_text(out, size.index ? "x" : field == 3 ? " strides=" : " steps=");
            buffer_int(out, size.value);
        }
    }
}

static bool write_sides(const Value *value, void (*write_side)(Buffer *out, Str side))
{
    size_t written = 0;
    for (uint32_t side = 1; side <= 2; side++) {
        if (message_has(bytes_of(value), side)) {
            buffer_char(value->out, written++ ? ' ' : '{');
            buffer_text(value->out, side == 1 ? "lhs={" : "rhs={");
            write_side(value->out, message_bytes(bytes_of(value), side));
            buffer_char(value->out, '}');
        }
    }
    buffer_char(value->out, '}');
    return written != 0;
}

bool value_sparsity(const Value *value)
{
    return write_sides(value, write_sparsity);
}

bool value_block_scaling(const Value *value)
{
    return write_sides(value, write_scaling);
}

bool value_aliasing(const Value *value)
{
    for (Parts alias = message_parts(value->message, value->number); parts_next(&alias);) {
        buffer_text(value->out, alias.index ? ", " : "{");
        message_braced(value->out, alias.bytes, 1);
        buffer_printf(value->out, ": (%lld, ", (long long)message_int(alias.bytes, 2));
        message_braced(value->out, alias.bytes, 3);
        buffer_char(value->out, ')');
    }
    buffer_char(value->out, '}');
    return value->message.len != 0;
}
