#include "import/hlo/message.h"

#include "base/sort.h"
#include "base/text.h"

bool parts_next(Parts *parts)
{
    for (WireField field; wire_next(&parts->wire, &field);) {
        if (field.tag == parts->tag) {
            parts->bytes = field.payload;
            parts->index++;
            return true;
        }
    }
    return false;
}

size_t message_part_count(Str message, uint32_t number)
{
    size_t count = 0;
    for (Parts part = message_parts(message, number); parts_next(&part);)
        count++;
    return count;
}

PartList message_part_list(Arena *arena, Str message, uint32_t number)
{
    PartList list = {.count = message_part_count(message, number)};
    list.at = ARENA_ARRAY(arena, Str, list.count);
    for (Parts part = message_parts(message, number); parts_next(&part);)
        list.at[part.index] = part.bytes;
    return list;
}

static bool take_packed(Integers *integers)
{
    Wire *packed = &integers->packed;
    WireField item = {.tag = integers->tag};
    const uint8_t *after = (item.tag & 7) == WIRE_VARINT ? wire_varint(packed->at, packed->end, &item.scalar)
                                                         : wire_rare_field(packed->at, packed->end, &item);
    packed->at = after ? after : packed->end;
    integers->value = (int64_t)item.scalar;
    return after != NULL;
}

bool integers_next(Integers *integers)
{
    integers->index++;
    while (integers->packed.at == integers->packed.end) {
        WireField field;
        if (!wire_next(&integers->wire, &field))
            return false;

        if (field.tag == integers->tag) {
            integers->value = (int64_t)field.scalar;
            return true;
        }
        if (field.tag == TAG_BYTES(integers->tag >> 3))
            integers->packed = wire_over(field.payload);
    }
    return take_packed(integers);
}

size_t integers_left(Integers integers)
{
    size_t count = 0;
    while (integers_next(&integers))
        count++;
    return count;
}

IntegerList message_integer_list(Arena *arena, Str message, uint32_t number)
{
    IntegerList list = {.count = message_integer_count(message, number)};
    list.at = ARENA_ARRAY(arena, int64_t, list.count);
    for (Integers item = message_integers(message, number); integers_next(&item);)
        list.at[item.index] = item.value;
    return list;
}

int64_t message_first_integer(Str message, uint32_t number)
{
    Integers item = message_integers(message, number);
    return integers_next(&item) ? item.value : 0;
}

void message_join(Buffer *out, Str message, uint32_t number)
{
    for (Integers item = message_integers(message, number); integers_next(&item);) {
        if (item.index)
            buffer_char(out, ',');
        buffer_int(out, item.value);
    }
}

void message_braced(Buffer *out, Str message, uint32_t number)
{
    buffer_char(out, '{');
    message_join(out, message, number);
    buffer_char(out, '}');
}

int integers_compare(Integers a, Integers b)
{
    for (;;) {
        bool more_a = integers_next(&a), more_b = integers_next(&b);
        if (!more_a || !more_b)
            return more_a - more_b;
        if (a.value != b.value)
            return a.value < b.value ? -1 : 1;
    }
}

static int compare_keys(Str a, Str b)
{
    int64_t number_a = message_int(a, 1), number_b = message_int(b, 1);
    if (number_a != number_b)
        return number_a < number_b ? -1 : 1;
    return str_compare(message_bytes(a, 1), message_bytes(b, 1));
}

static int compare_entries(const void *left, const void *right)
{
    const Str *a = left, *b = right;
    int order = compare_keys(*a, *b);
    return order ? order : (a->at > b->at) - (a->at < b->at);
}

PartList message_sorted_map(Arena *arena, Str message, uint32_t number)
{
    PartList entries = message_part_list(arena, message, number);
    VEC_ORDER(&entries, compare_entries);

    const Str *last = entries.at + entries.count;
    VEC_KEEP_IF(&entries, entry, entry + 1 == last || compare_keys(entry[0], entry[1]) != 0);
    return entries;
}

static bool is_in_order(Str message)
{
    WireField field;
    uint32_t last = 0;
    for (Wire wire = wire_over(message); wire_next(&wire, &field); last = field.tag >> 3)
        if (field.tag >> 3 < last)
            return false;
    return true;
}

Str message_in_order(Arena *arena, Str message)
{
    typedef struct {
        uint32_t number;
        Str bytes;
    } StoredField;
    if (is_in_order(message))
        return message;

    VEC(StoredField) fields = {0};
    Wire wire = wire_over(message);
    WireField field;
    for (const uint8_t *start = wire.at; wire_next(&wire, &field); start = wire.at)
        *VEC_ADD(arena, &fields) = (StoredField){field.tag >> 3, {(const char *)start, (size_t)(wire.at - start)}};
    VEC_SORT_BY(&fields, number);

    Buffer sorted = {0};
    FOR_EACH (stored, &fields)
        buffer_str(&sorted, stored->bytes);
    return buffer_keep(&sorted, arena);
}
