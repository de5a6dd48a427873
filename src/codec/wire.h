/* wire.h: walks protobuf fields in place, and writes them. Reading never allocates. */
#pragma once
#include "base/buffer.h"

enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_GROUP, WIRE_GROUP_END, WIRE_FIXED32 };

/* A field's number with its wire type. Switching on these treats a field of the wrong type as unknown, as protobuf
 * does. */
#define TAG_VARINT(number) ((uint32_t)(number) << 3 | WIRE_VARINT)
#define TAG_FIXED64(number) ((uint32_t)(number) << 3 | WIRE_FIXED64)
#define TAG_BYTES(number) ((uint32_t)(number) << 3 | WIRE_BYTES)
#define TAG_FIXED32(number) ((uint32_t)(number) << 3 | WIRE_FIXED32)

typedef struct {
    const uint8_t *at, *end;
    bool damaged; /* Then `at` is on the bad field. */
} Wire;

typedef struct {
    uint32_t tag;
    uint64_t scalar; /* A varint, fixed-width bits, or the length of a payload. */
    Str payload;     /* Borrows from the input. Set for bytes and groups only. */
} WireField;

ALWAYS_INLINE Wire wire_over(Str message)
{
    const uint8_t *at = (const uint8_t *)message.at;
    return (Wire){at, message.len ? at + message.len : at, false};
}

/* Joins the low seven bits of each byte. */
ALWAYS_INLINE uint64_t wire_septets(uint64_t word)
{
    word = (word & UINT64_C(0x007F007F007F007F)) | (word & UINT64_C(0x7F007F007F007F00)) >> 1;
    word = (word & UINT64_C(0x00003FFF00003FFF)) | (word & UINT64_C(0x3FFF00003FFF0000)) >> 2;
    return (word & UINT64_C(0x0FFFFFFF)) | (word >> 32) << 28;
}

#define WIRE_MORE_BITS UINT64_C(0x8080808080808080)

/* Returns the end of the varint, or NULL when it is cut short or too long. */
ALWAYS_INLINE const uint8_t *wire_varint(const uint8_t *at, const uint8_t *end, uint64_t *value)
{
    if (__builtin_expect(at < end && *at < 0x80, 1)) {
        *value = *at;
        return at + 1;
    }

    uint64_t sum = 0;
    for (unsigned shift = 0; at < end && shift < 70; shift += 7) {
        sum |= (uint64_t)(*at & 0x7F) << shift;
        if (*at++ < 0x80) {
            *value = sum;
            return at;
        }
    }
    return NULL;
}

/* The same, and faster for numbers that are mostly long, such as times. */
ALWAYS_INLINE const uint8_t *wire_long_varint(const uint8_t *at, const uint8_t *end, uint64_t *value)
{
    uint64_t word = end - at >= 8 ? load_u64(at) : WIRE_MORE_BITS, last = ~word & WIRE_MORE_BITS;
    if (!last)
        return wire_varint(at, end, value);

    *value = wire_septets(word & (last ^ (last - 1)));
    return at + __builtin_ctzll(last) / 8 + 1;
}

/* Reads the rest of a field that is neither a varint nor bytes. Returns its end, or NULL. */
const uint8_t *wire_rare_field(const uint8_t *at, const uint8_t *end, WireField *field);

/* False at the end, or on damage. */
ALWAYS_INLINE bool wire_next(Wire *wire, WireField *field)
{
    if (wire->at >= wire->end)
        return false;

    uint64_t tag = 0;
    const uint8_t *at = wire_varint(wire->at, wire->end, &tag);
    *field = (WireField){.tag = (uint32_t)tag};

    if (__builtin_expect(tag - 8 > UINT32_MAX - 8, 0)) {
        at = NULL;
    } else if ((tag & 5) == 0) {
        at = wire_varint(at, wire->end, &field->scalar);
        if (at && (tag & WIRE_BYTES)) {
            field->payload = (Str){(const char *)at, field->scalar};
            at = field->scalar <= (uint64_t)(wire->end - at) ? at + field->scalar : NULL;
        }
    } else {
        WireField rare = *field; /* A copy, so that the caller's field can stay in registers. */
        at = wire_rare_field(at, wire->end, &rare);
        *field = rare;
    }

    if (__builtin_expect(!at, 0)) {
        wire->damaged = true;
        return false;
    }
    wire->at = at;
    return true;
}

enum { READ_AHEAD = 2048 };

/* The same for a long message. Where the next field starts is known only once this one is read, so without a hint the
 * processor would wait for memory at each. */
ALWAYS_INLINE bool wire_next_of_many(Wire *wire, WireField *field)
{
    __builtin_prefetch(wire->at + READ_AHEAD);
    __builtin_prefetch(wire->at + READ_AHEAD + 64);
    return wire_next(wire, field);
}

static inline double wire_double(const WireField *field)
{
    return load_f64((const uint8_t *)&field->scalar);
}

/* The last field of `message` that has this tag; all zeros if there is none. */
WireField wire_find(Str message, uint32_t tag);

/* Whether the fields at the top of `message` are all whole. */
bool wire_is_whole(Str message);

/* ---- Writing ---- */

void wire_put_varint(Buffer *out, uint64_t value);

/* `tag` says which of the three widths `value` takes. */
void wire_put_scalar(Buffer *out, uint32_t tag, uint64_t value);

void wire_put_bytes(Buffer *out, uint32_t number, Str bytes);

/* What is written between these two becomes the payload of field `number`. */
size_t wire_open(Buffer *out, uint32_t number);
void wire_close(Buffer *out, size_t opened);
