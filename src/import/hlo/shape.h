/* shape.h: the type, dimensions and layout of a value. */
#pragma once
#include "base/buffer.h"
#include "base/interner.h"
#include "import/hlo/message.h"

/* XLA's numbers for its element types. */
typedef enum {
    TYPE_PRED = 1,
    TYPE_S8,
    TYPE_S16,
    TYPE_S32,
    TYPE_S64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_F16,
    TYPE_F32,
    TYPE_F64,
    TYPE_TUPLE,
    TYPE_OPAQUE,
    TYPE_C64,
    TYPE_BF16,
    TYPE_TOKEN,
    TYPE_C128,
    TYPE_F8E5M2,
    TYPE_F8E4M3FN,
    TYPE_S4,
    TYPE_U4,
    TYPE_F8E4M3B11FNUZ,
    TYPE_F8E5M2FNUZ,
    TYPE_F8E4M3FNUZ,
    TYPE_S2,
    TYPE_U2,
    TYPE_F8E4M3,
    TYPE_F8E3M4,
    TYPE_S1,
    TYPE_U1,
    TYPE_F4E2M1FN,
    TYPE_F8E8M0FNU,
    TYPE_BUFFER,
    TYPE_F6E3M2FN,
    TYPE_F6E2M3FN,
    TYPE_COUNT,
} HloType;

typedef enum { NOT_A_NUMBER, NUMBER_BOOLEAN, NUMBER_SIGNED, NUMBER_UNSIGNED, NUMBER_FLOAT, NUMBER_COMPLEX } NumberKind;

/* Which bit patterns of a float are not finite. */
typedef enum { SPECIALS_IEEE, SPECIALS_ALL_ONES, SPECIALS_NEGATIVE_ZERO, SPECIALS_NONE } Specials;

typedef struct {
    const char *name;
    NumberKind kind;
    uint8_t bits;
    uint8_t literal_field; /* Where a LiteralProto keeps such elements. */
    uint8_t exponent_bits; /* The rest describes floats. */
    uint16_t bias;
    Specials specials;
} HloTypeInfo;

extern const HloTypeInfo hlo_types[TYPE_COUNT];

typedef struct HloShape {
    HloType type;
    bool is_array;
    bool has_layout;     /* For a tuple, this holds of all its arrays, */
    bool has_matrix;     /* this says that one has two dimensions or more, */
    bool has_non_number; /* and this that it holds a token or an opaque value. */
    IntegerList dims, minor_to_major;
    struct {
        const struct HloShape **at;
        size_t count;
    } parts;

    int64_t memory_space;
    int64_t elements; /* Of all the arrays in it. */
    int64_t bytes;    /* Without the padding of tiles. A tuple counts only its table of pointers. */
    size_t node_count;
    Str text, text_with_layout; /* Not for a tuple. */
} HloShape;

/* Each distinct array shape is decoded once. */
typedef struct {
    Interner protos;
    VEC(const HloShape *) decoded;
} HloShapes;

void hlo_shapes_init(HloShapes *shapes, Arena *arena);

/* NULL for a ShapeProto that XLA would refuse. */
const HloShape *hlo_shape_read(HloShapes *shapes, Str proto);

/* Copies the list of parts. */
const HloShape *hlo_shape_tuple(Arena *arena, const HloShape *const *parts, size_t count);

void hlo_shape_write(Buffer *out, const HloShape *shape, bool with_layout);

/* The shape itself, or the first part of a tuple. */
static inline const HloShape *hlo_shape_first(const HloShape *shape)
{
    return shape->parts.count ? shape->parts.at[0] : shape;
}

/* Sizes come from the input, so they may wrap but never overflow. */
static inline int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}
