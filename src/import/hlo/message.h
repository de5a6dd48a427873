/* message.h: reads the fields of a protobuf message by number, when they are asked for. The message has passed
 * `hlo_proto_check`, so damage is not reported here: it only ends a walk early. */
#pragma once
#include "base/arena.h"
#include "codec/wire.h"

static inline int64_t message_int(Str message, uint32_t number)
{
    return (int64_t)wire_find(message, TAG_VARINT(number)).scalar;
}

static inline int32_t message_int32(Str message, uint32_t number)
{
    return (int32_t)message_int(message, number);
}

static inline double message_double(Str message, uint32_t number)
{
    WireField field = wire_find(message, TAG_FIXED64(number));
    return wire_double(&field);
}

/* A string, bytes or a message. Empty when it is absent. */
static inline Str message_bytes(Str message, uint32_t number)
{
    WireField field = wire_find(message, TAG_BYTES(number));
    return field.tag ? field.payload : str_of("");
}

static inline bool message_has(Str message, uint32_t number)
{
    return wire_find(message, TAG_BYTES(number)).tag != 0;
}

/* A walk over repeated strings or messages: for (Parts part = message_parts(m, 2); parts_next(&part);) */
typedef struct {
    Wire wire;
    uint32_t tag;
    Str bytes;
    size_t index;
} Parts;

static inline Parts message_parts(Str message, uint32_t number)
{
    return (Parts){.wire = wire_over(message), .tag = TAG_BYTES(number), .index = SIZE_MAX};
}

bool parts_next(Parts *parts);
size_t message_part_count(Str message, uint32_t number);

typedef struct {
    Str *at;
    size_t count;
} PartList;

PartList message_part_list(Arena *arena, Str message, uint32_t number);

/* The same walk over repeated numbers, packed or not. */
typedef struct {
    Wire wire, packed;
    uint32_t tag;
    int64_t value;
    size_t index;
} Integers;

/* `tag` says how wide they are. A float or a double comes as its bits. */
static inline Integers message_scalars(Str message, uint32_t tag)
{
    return (Integers){.wire = wire_over(message), .tag = tag, .index = SIZE_MAX};
}

static inline Integers message_integers(Str message, uint32_t number)
{
    return message_scalars(message, TAG_VARINT(number));
}

bool integers_next(Integers *integers);
size_t integers_left(Integers integers);

static inline size_t message_integer_count(Str message, uint32_t number)
{
    return integers_left(message_integers(message, number));
}

typedef struct {
    int64_t *at;
    size_t count;
} IntegerList;

IntegerList message_integer_list(Arena *arena, Str message, uint32_t number);

/* The first of repeated integers, or 0. */
int64_t message_first_integer(Str message, uint32_t number);

/* Writes repeated integers with commas between them. */
void message_join(Buffer *out, Str message, uint32_t number);

/* The same, in braces. */
void message_braced(Buffer *out, Str message, uint32_t number);

/* Orders two lists of integers as words are ordered. */
int integers_compare(Integers a, Integers b);

/* The entries of a map in the order of their keys, which are integers or strings. A key's last entry counts. */
PartList message_sorted_map(Arena *arena, Str message, uint32_t number);

/* With its fields in the order of their numbers, as protobuf prints them. It is copied only if they are not. */
Str message_in_order(Arena *arena, Str message);
