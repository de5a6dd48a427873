#include "import/hlo/literal.h"

#include <math.h>

#include "import/hlo/tokens.h"

enum { LITERAL_SHAPE = 1, LITERAL_PARTS = 10, LITERAL_DYNAMIC_SIZES = 34 };

/* An empty array of many rows takes no room in the proto, but a pair of braces for each row. */
enum { MOST_EMPTY_ROWS = 4096 };

/* ---- Elements ---- */

/* Narrow types are stored as bytes, and the others as repeated numbers. */
static bool is_stored_as_bytes(const HloTypeInfo *type)
{
    return type->bits <= 16 && type->kind != NUMBER_BOOLEAN;
}

static size_t numbers_per_element(const HloTypeInfo *type)
{
    return type->kind == NUMBER_COMPLEX ? 2 : 1;
}

static Integers stored_numbers(Str literal, const HloTypeInfo *type)
{
    uint32_t field = type->literal_field;
    if (type->kind != NUMBER_FLOAT && type->kind != NUMBER_COMPLEX)
        return message_integers(literal, field);
    return message_scalars(literal,
                           type->bits / numbers_per_element(type) == 32 ? TAG_FIXED32(field) : TAG_FIXED64(field));
}

static bool fills(const HloShape *shape, Str literal)
{
    if (shape->type == TYPE_TUPLE) {
        if (message_part_count(literal, LITERAL_PARTS) != shape->parts.count)
            return false;
        for (Parts part = message_parts(literal, LITERAL_PARTS); parts_next(&part);)
            if (!fills(shape->parts.at[part.index], part.bytes))
                return false;
        return true;
    }
    if (!shape->is_array)
        return shape->type == TYPE_TOKEN;

    FOR_EACH (size, &shape->dims)
        if (*size < 0)
            return false;

    const HloTypeInfo *type = &hlo_types[shape->type];
    if (is_stored_as_bytes(type))
        return message_bytes(literal, type->literal_field).len == (uint64_t)shape->elements * divide_up(type->bits, 8);
    return integers_left(stored_numbers(literal, type)) == (uint64_t)shape->elements * numbers_per_element(type);
}

bool hlo_literal_is_whole(HloShapes *shapes, Str literal)
{
    const HloShape *shape = hlo_shape_read(shapes, message_bytes(literal, LITERAL_SHAPE));
    return shape && shape->has_layout && fills(shape, literal);
}

/* The bits of each number, in the order of the layout. */
static const uint64_t *read_numbers(Arena *arena, const HloShape *shape, Str literal)
{
    const HloTypeInfo *type = &hlo_types[shape->type];
    uint64_t *numbers = ARENA_ARRAY(arena, uint64_t, (size_t)shape->elements *numbers_per_element(type));

    if (is_stored_as_bytes(type)) {
        const uint8_t *bytes = (const uint8_t *)message_bytes(literal, type->literal_field).at;
        for (int64_t i = 0; i < shape->elements; i++)
            numbers[i] = type->bits == 16 ? load_u16(bytes + 2 * i) : bytes[i];
    } else {
        for (Integers number = stored_numbers(literal, type); integers_next(&number);)
            numbers[number.index] = (uint64_t)number.value;
    }
    return numbers;
}

static uint64_t low_bits(uint64_t value, int count)
{
    return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

static void write_not_a_number(Buffer *out, bool is_negative, uint64_t payload, uint64_t quiet)
{
    buffer_text(out, is_negative ? "-nan" : "nan");
    if (payload != quiet)
        buffer_printf(out, "(0x%llx)", (unsigned long long)payload);
}

static void write_float(Buffer *out, const HloTypeInfo *type, uint64_t bits)
{
    bool has_sign = type->exponent_bits < type->bits;
    int fraction_bits = type->bits - type->exponent_bits - has_sign;
    uint64_t size = low_bits(bits, type->bits - has_sign), all_ones = low_bits(UINT64_MAX, type->bits - has_sign);
    uint64_t fraction = low_bits(size, fraction_bits), exponent = size >> fraction_bits;
    bool is_negative = has_sign && (bits >> (type->bits - 1) & 1);

    if (type->specials == SPECIALS_IEEE && exponent == all_ones >> fraction_bits) {
        if (fraction)
            write_not_a_number(out, is_negative, fraction, (UINT64_C(1) << fraction_bits) / 2);
        else
            buffer_text(out, is_negative ? "-inf" : "inf");
    } else if ((type->specials == SPECIALS_ALL_ONES && size == all_ones) ||
               (type->specials == SPECIALS_NEGATIVE_ZERO && is_negative && !size)) {
        write_not_a_number(out, is_negative, 0, 0);
    } else {
        bool is_normal = exponent || !fraction_bits;
        double value = ldexp((double)(fraction | (uint64_t)is_normal << fraction_bits),
                             (int)exponent + !is_normal - type->bias - fraction_bits);
        value = is_negative ? -value : value;

        if (type->bits > 16)
            token_real(out, value, type->bits == 32 ? REAL_FLOAT : REAL_DOUBLE);
        else /* The digits that tell any two values of the type apart. */
            buffer_printf(out, "%.*g", 2 + (fraction_bits + 1) * 301 / 1000, value);
    }
}

static void write_element(Buffer *out, const HloShape *shape, const uint64_t *numbers, size_t index)
{
    const HloTypeInfo *type = &hlo_types[shape->type];
    uint64_t bits = numbers[index];

    if (type->kind == NUMBER_BOOLEAN) {
        buffer_text(out, shape->dims.count ? (bits ? "1" : "0") : (bits ? "true" : "false"));
    } else if (type->kind == NUMBER_UNSIGNED) {
        buffer_uint(out, low_bits(bits, type->bits));
    } else if (type->kind == NUMBER_SIGNED) {
        uint64_t sign = UINT64_C(1) << (type->bits - 1);
        buffer_int(out, (int64_t)((low_bits(bits, type->bits) ^ sign) - sign));
    } else if (type->kind == NUMBER_FLOAT) {
        write_float(out, type, bits);
    } else {
        const HloTypeInfo *half = &hlo_types[shape->type == TYPE_C64 ? TYPE_F32 : TYPE_F64];
        buffer_char(out, '(');
        write_float(out, half, numbers[2 * index]);
        buffer_text(out, ", ");
        write_float(out, half, numbers[2 * index + 1]);
        buffer_char(out, ')');
    }
}

/* ---- Arrays ---- */

typedef struct {
    Buffer *out;
    const HloShape *shape;
    const uint64_t *numbers;
    size_t *sizes, *strides;
    const char *line_break;
    size_t empty_rows;
} Array;

/* `row` is the place of this block in the one around it, and `first` the index of its first element. */
static void write_block(Array *array, size_t dim, size_t row, size_t first)
{
    Buffer *out = array->out;
    size_t rank = array->shape->dims.count;
    if (dim == rank) {
        write_element(out, array->shape, array->numbers, first);
        return;
    }

    size_t size = array->sizes[dim];
    bool is_innermost = dim + 1 == rank;
    const char *margin = !is_innermost ? array->line_break : rank > 1 && size > 1 ? " " : "";

    buffer_text(out, is_innermost && dim && array->line_break[0] == '\n' ? "  {" : "{");
    bool is_labelled = rank > 3 && dim && !is_innermost;
    if (is_labelled)
        buffer_printf(out, " /*i%zu=%zu*/", dim - 1, row);
    buffer_text(out, is_labelled && !size ? "" : margin);

    for (size_t i = 0; i < size; i++) {
        token_comma(out, i, ",");
        token_comma(out, i, is_innermost ? " " : array->line_break);
        if (!array->shape->elements && ++array->empty_rows > MOST_EMPTY_ROWS) {
            buffer_text(out, "...");
            break;
        }
        write_block(array, dim + 1, i, first + i * array->strides[dim]);
    }
    buffer_text(out, margin);
    buffer_char(out, '}');
}

static void write_array(Buffer *out, Arena *scratch, const HloShape *shape, Str literal, LiteralStyle style)
{
    size_t rank = shape->dims.count, stride = 1;
    Array array = {
        .out = out,
        .shape = shape,
        .numbers = read_numbers(scratch, shape, literal),
        .sizes = ARENA_ARRAY(scratch, size_t, rank),
        .strides = ARENA_ARRAY(scratch, size_t, rank),
        .line_break = style == LITERAL_LINES ? "\n" : " ",
    };

    Integers used = message_integers(literal, LITERAL_DYNAMIC_SIZES);
    for (size_t i = 0; i < rank; i++) {
        array.sizes[i] = (size_t)shape->dims.at[i];
        if (integers_next(&used))
            array.sizes[i] = MIN(array.sizes[i], (size_t)used.value);

        array.strides[shape->minor_to_major.at[i]] = stride;
        stride *= (size_t)shape->dims.at[shape->minor_to_major.at[i]];
    }

    if (style == LITERAL_WITH_SHAPE) {
        hlo_shape_write(out, shape, true);
        buffer_char(out, ' ');
    }
    write_block(&array, 0, 0, 0);
}

static void write_value(Buffer *out, Arena *scratch, const HloShape *shape, Str literal, LiteralStyle style)
{
    if (shape->is_array) {
        write_array(out, scratch, shape, literal, style);
    } else if (shape->type == TYPE_TOKEN) {
        buffer_text(out, "token");
    } else {
        buffer_text(out, "( ");
        for (Parts part = message_parts(literal, LITERAL_PARTS); parts_next(&part);) {
            token_comma(out, part.index, ", ");
            write_value(out, scratch, shape->parts.at[part.index], part.bytes, style);
        }
        buffer_text(out, " )");
    }
}

void hlo_literal_write(Buffer *out, Arena *scratch, Str literal, LiteralStyle style)
{
    HloShapes shapes;
    hlo_shapes_init(&shapes, scratch);
    const HloShape *shape = hlo_shape_read(&shapes, message_bytes(literal, LITERAL_SHAPE));
    if (shape)
        write_value(out, scratch, shape, literal, style);
}
