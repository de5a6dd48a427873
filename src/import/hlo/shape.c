#include "import/hlo/shape.h"

#include "base/text.h"
#include "import/hlo/tokens.h"

enum { SHAPE_TYPE = 2, SHAPE_DIMS, SHAPE_PARTS, SHAPE_LAYOUT, SHAPE_IS_DYNAMIC };
enum {
    LAYOUT_ORDER = 1,
    LAYOUT_TILES = 6,
    LAYOUT_ELEMENT_BITS,
    LAYOUT_MEMORY_SPACE,
    LAYOUT_PREFIX_BYTES = 15,
    LAYOUT_ALIGNMENT,
    LAYOUT_SPLITS,
};
enum { POINTER_BYTES = 8, MOST_RANK = 1024 };

/* As a dimension it has no bound; in a tile it is merged with the next. */
#define OPEN_SIZE INT64_MIN

#define WHOLE(name, kind, bits, field) {name, NUMBER_##kind, bits, field, 0, 0, SPECIALS_NONE}
#define REAL(name, bits, field, exponent, bias, specials) \
    {name, NUMBER_FLOAT, bits, field, exponent, bias, SPECIALS_##specials}

const HloTypeInfo hlo_types[TYPE_COUNT] = {
    [TYPE_PRED] = WHOLE("pred", BOOLEAN, 1, 2),
    [TYPE_S1] = WHOLE("s1", SIGNED, 1, 30),
    [TYPE_S2] = WHOLE("s2", SIGNED, 2, 26),
    [TYPE_S4] = WHOLE("s4", SIGNED, 4, 21),
    [TYPE_S8] = WHOLE("s8", SIGNED, 8, 15),
    [TYPE_S16] = WHOLE("s16", SIGNED, 16, 17),
    [TYPE_S32] = WHOLE("s32", SIGNED, 32, 4),
    [TYPE_S64] = WHOLE("s64", SIGNED, 64, 5),
    [TYPE_U1] = WHOLE("u1", UNSIGNED, 1, 31),
    [TYPE_U2] = WHOLE("u2", UNSIGNED, 2, 27),
    [TYPE_U4] = WHOLE("u4", UNSIGNED, 4, 22),
    [TYPE_U8] = WHOLE("u8", UNSIGNED, 8, 3),
    [TYPE_U16] = WHOLE("u16", UNSIGNED, 16, 16),
    [TYPE_U32] = WHOLE("u32", UNSIGNED, 32, 6),
    [TYPE_U64] = WHOLE("u64", UNSIGNED, 64, 7),
    [TYPE_F4E2M1FN] = REAL("f4e2m1fn", 4, 32, 2, 1, NONE),
    [TYPE_F6E2M3FN] = REAL("f6e2m3fn", 6, 36, 2, 1, NONE),
    [TYPE_F6E3M2FN] = REAL("f6e3m2fn", 6, 35, 3, 3, NONE),
    [TYPE_F8E3M4] = REAL("f8e3m4", 8, 29, 3, 3, IEEE),
    [TYPE_F8E4M3] = REAL("f8e4m3", 8, 28, 4, 7, IEEE),
    [TYPE_F8E4M3FN] = REAL("f8e4m3fn", 8, 20, 4, 7, ALL_ONES),
    [TYPE_F8E4M3FNUZ] = REAL("f8e4m3fnuz", 8, 25, 4, 8, NEGATIVE_ZERO),
    [TYPE_F8E4M3B11FNUZ] = REAL("f8e4m3b11fnuz", 8, 23, 4, 11, NEGATIVE_ZERO),
    [TYPE_F8E5M2] = REAL("f8e5m2", 8, 19, 5, 15, IEEE),
    [TYPE_F8E5M2FNUZ] = REAL("f8e5m2fnuz", 8, 24, 5, 16, NEGATIVE_ZERO),
    [TYPE_F8E8M0FNU] = REAL("f8e8m0fnu", 8, 33, 8, 127, ALL_ONES),
    [TYPE_F16] = REAL("f16", 16, 11, 5, 15, IEEE),
    [TYPE_BF16] = REAL("bf16", 16, 13, 8, 127, IEEE),
    [TYPE_F32] = REAL("f32", 32, 8, 8, 127, IEEE),
    [TYPE_F64] = REAL("f64", 64, 9, 11, 1023, IEEE),
    [TYPE_C64] = WHOLE("c64", COMPLEX, 64, 12),
    [TYPE_C128] = WHOLE("c128", COMPLEX, 128, 18),
    [TYPE_TUPLE] = {.name = "tuple"},
    [TYPE_OPAQUE] = {.name = "opaque"},
    [TYPE_TOKEN] = {.name = "token"},
    [TYPE_BUFFER] = {.name = "buffer"},
};

void hlo_shapes_init(HloShapes *shapes, Arena *arena)
{
    *shapes = (HloShapes){0};
    interner_init(&shapes->protos, arena);
    *VEC_ADD(arena, &shapes->decoded) = NULL; /* The empty proto. */
}

/* ---- Text ---- */

static void write_dims(Buffer *out, const HloShape *shape, Str proto)
{
    Integers is_dynamic = message_integers(proto, SHAPE_IS_DYNAMIC);
    buffer_text(out, hlo_types[shape->type].name);
    buffer_char(out, '[');

    for (size_t i = 0; i < shape->dims.count; i++) {
        token_comma(out, i, ",");
        bool varies = integers_next(&is_dynamic) && is_dynamic.value;
        if (varies && shape->dims.at[i] == OPEN_SIZE) {
            buffer_char(out, '?');
        } else {
            buffer_text(out, varies ? "<=" : "");
            buffer_int(out, shape->dims.at[i]);
        }
    }
    buffer_char(out, ']');
}

static void write_tiles(Buffer *out, Str layout)
{
    for (Parts tile = message_parts(layout, LAYOUT_TILES); parts_next(&tile);) {
        buffer_text(out, tile.index ? "(" : "T(");
        for (Integers size = message_integers(tile.bytes, 1); integers_next(&size);) {
            token_comma(out, size.index, ",");
            if (size.value == OPEN_SIZE)
                buffer_char(out, '*');
            else
                buffer_int(out, size.value);
        }
        buffer_char(out, ')');
    }
}

static void write_setting(Buffer *out, char letter, int64_t value, int64_t usual)
{
    if (value && value != usual)
        buffer_printf(out, "%c(%lld)", letter, (long long)value);
}

static void write_layout(Buffer *out, const HloShape *shape, Str layout)
{
    size_t start = out->len;
    buffer_char(out, '{');
    message_join(out, layout, LAYOUT_ORDER);
    buffer_char(out, ':');

    write_tiles(out, layout);
    write_setting(out, 'L', message_int(layout, LAYOUT_ALIGNMENT), 1);
    write_setting(out, 'E', message_int(layout, LAYOUT_ELEMENT_BITS), 0);
    write_setting(out, 'S', shape->memory_space, 0);
    for (Parts split = message_parts(layout, LAYOUT_SPLITS); parts_next(&split);) {
        buffer_printf(out, "%s(%lld:", split.index ? "" : "SC", (long long)message_int(split.bytes, 1));
        message_join(out, split.bytes, 2);
        buffer_char(out, ')');
    }
    write_setting(out, 'M', message_int(layout, LAYOUT_PREFIX_BYTES), 0);

    out->len -= out->at[out->len - 1] == ':';
    buffer_char(out, '}');
    if (out->len == start + 2)
        out->len = start; /* A scalar's plain layout is not shown. */
}

void hlo_shape_write(Buffer *out, const HloShape *shape, bool with_layout)
{
    if (shape->type != TYPE_TUPLE) {
        buffer_str(out, with_layout ? shape->text_with_layout : shape->text);
        return;
    }

    buffer_char(out, '(');
    for (size_t i = 0; i < shape->parts.count; i++) {
        token_numbered_comma(out, i);
        hlo_shape_write(out, shape->parts.at[i], with_layout);
    }
    buffer_char(out, ')');
}

/* ---- Decoding ---- */

static bool is_permutation(IntegerList order)
{
    bool seen[MOST_RANK] = {false};
    FOR_EACH (dim, &order) {
        if ((uint64_t)*dim >= order.count || seen[*dim])
            return false;
        seen[*dim] = true;
    }
    return true;
}

static bool measure_array(HloShape *shape, int64_t element_bits)
{
    shape->elements = 1;
    FOR_EACH (size, &shape->dims)
        if (*size != OPEN_SIZE && (*size < 0 || __builtin_mul_overflow(shape->elements, *size, &shape->elements)))
            return false;

    if (!element_bits)
        return !__builtin_mul_overflow(shape->elements, (hlo_types[shape->type].bits + 7) / 8, &shape->bytes);

    int64_t bits;
    if (element_bits < 0 || __builtin_mul_overflow(shape->elements, element_bits, &bits))
        return false;
    shape->bytes = bits / 8 + (bits % 8 != 0);
    return true;
}

static bool read_array(Arena *arena, HloShape *shape, Str proto, Str layout)
{
    shape->dims = message_integer_list(arena, proto, SHAPE_DIMS);
    shape->minor_to_major = message_integer_list(arena, layout, LAYOUT_ORDER);
    shape->memory_space = message_int(layout, LAYOUT_MEMORY_SPACE);
    shape->has_layout = message_has(proto, SHAPE_LAYOUT);
    shape->has_matrix = shape->dims.count > 1;

    size_t rank = shape->dims.count, flags = message_integer_count(proto, SHAPE_IS_DYNAMIC);
    if (rank > MOST_RANK || (flags && flags != rank))
        return false;
    if (shape->has_layout && (shape->minor_to_major.count != rank || !is_permutation(shape->minor_to_major)))
        return false;
    return measure_array(shape, message_int(layout, LAYOUT_ELEMENT_BITS));
}

static const HloShape *read_leaf(Arena *arena, HloType type, Str proto)
{
    HloShape *shape = ARENA_NEW(arena, HloShape);
    Str layout = message_bytes(proto, SHAPE_LAYOUT);
    *shape = (HloShape){.type = type, .is_array = hlo_types[type].kind != NOT_A_NUMBER, .node_count = 1};

    if (!shape->is_array) {
        shape->has_layout = shape->has_non_number = true;
        shape->bytes = type == TYPE_OPAQUE ? POINTER_BYTES : 0;
    } else if (!read_array(arena, shape, proto, layout)) {
        return NULL;
    }

    Buffer text = {0};
    write_dims(&text, shape, proto);
    size_t plain_length = text.len;
    if (shape->is_array && shape->has_layout)
        write_layout(&text, shape, layout);

    shape->text_with_layout = arena_str(arena, buffer_view(&text));
    shape->text = (Str){shape->text_with_layout.at, plain_length};
    buffer_free(&text);
    return shape;
}

/* A buffer is an array that is updated in place. Only its text differs. */
static const HloShape *read_buffer(HloShapes *shapes, Str proto)
{
    Arena *arena = shapes->protos.arena;
    const HloShape *array = hlo_shape_read(shapes, message_bytes(proto, SHAPE_PARTS));
    if (!array || !array->is_array || str_starts_with(array->text, "b("))
        return NULL;

    HloShape *shape = vec_copy(arena, array, 1, sizeof *array);
    shape->text = str_of(arena_printf(arena, "b(%.*s)", STR_ARGS(array->text)));
    shape->text_with_layout = str_of(arena_printf(arena, "b(%.*s)", STR_ARGS(array->text_with_layout)));
    return shape;
}

static const HloShape *tuple_owning(Arena *arena, const HloShape **parts, size_t count)
{
    HloShape *tuple = ARENA_NEW(arena, HloShape);
    *tuple = (HloShape){
        .type = TYPE_TUPLE,
        .has_layout = true,
        .parts = {parts, count},
        .bytes = (int64_t)count * POINTER_BYTES,
        .node_count = 1,
    };

    for (size_t i = 0; i < count; i++) {
        tuple->has_layout &= parts[i]->has_layout;
        tuple->has_matrix |= parts[i]->has_matrix;
        tuple->has_non_number |= parts[i]->has_non_number;
        tuple->elements = wrapping_sum(tuple->elements, parts[i]->elements);
        tuple->node_count += parts[i]->node_count;
    }
    return tuple;
}

const HloShape *hlo_shape_tuple(Arena *arena, const HloShape *const *parts, size_t count)
{
    return tuple_owning(arena, vec_copy(arena, parts, count, sizeof *parts), count);
}

static const HloShape *read_tuple(HloShapes *shapes, Str proto)
{
    size_t count = message_part_count(proto, SHAPE_PARTS);
    const HloShape **parts = ARENA_ARRAY(shapes->protos.arena, const HloShape *, count);

    for (Parts part = message_parts(proto, SHAPE_PARTS); parts_next(&part);)
        if (!(parts[part.index] = hlo_shape_read(shapes, part.bytes)))
            return NULL;
    return tuple_owning(shapes->protos.arena, parts, count);
}

const HloShape *hlo_shape_read(HloShapes *shapes, Str proto)
{
    StrId id;
    if (interner_find(&shapes->protos, proto, &id))
        return shapes->decoded.at[id];

    int32_t type = message_int32(proto, SHAPE_TYPE);
    if (type <= 0 || type >= TYPE_COUNT)
        return NULL;
    if (type == TYPE_TUPLE)
        return read_tuple(shapes, proto);
    if (type == TYPE_BUFFER)
        return read_buffer(shapes, proto);

    Arena *arena = shapes->protos.arena;
    const HloShape *shape = read_leaf(arena, (HloType)type, proto);
    intern(&shapes->protos, proto);
    *VEC_ADD(arena, &shapes->decoded) = shape;
    return shape;
}
