#include "codec/wire.h"

enum { MOST_GROUP_DEPTH = 100, LONGEST_VARINT = 10 };

static const uint8_t *read_fixed(const uint8_t *at, const uint8_t *end, size_t width, WireField *field)
{
    if ((size_t)(end - at) < width)
        return NULL;
    field->scalar = width == 8 ? load_u64(at) : load_u32(at);
    return at + width;
}

static const uint8_t *read_group(const uint8_t *start, const uint8_t *end, WireField *group)
{
    uint32_t open[MOST_GROUP_DEPTH] = {group->tag};
    size_t depth = 1;

    for (Wire wire = {start, end, false};;) {
        uint64_t tag = 0;
        const uint8_t *after_tag = wire_varint(wire.at, end, &tag);
        if (!after_tag || tag < 8 || tag > UINT32_MAX)
            return NULL;

        WireField field;
        if ((tag & 7) == WIRE_GROUP && depth < MOST_GROUP_DEPTH) {
            open[depth++] = (uint32_t)tag;
            wire.at = after_tag;
        } else if ((tag & 7) == WIRE_GROUP_END && tag == open[depth - 1] + 1) {
            group->payload = (Str){(const char *)start, (size_t)(wire.at - start)};
            wire.at = after_tag;
            if (--depth == 0)
                return after_tag;
        } else if ((tag & 7) == WIRE_GROUP || !wire_next(&wire, &field)) {
            return NULL;
        }
    }
}

const uint8_t *wire_rare_field(const uint8_t *at, const uint8_t *end, WireField *field)
{
    switch (field->tag & 7) {
    case WIRE_FIXED64:
        return read_fixed(at, end, 8, field);
    case WIRE_FIXED32:
        return read_fixed(at, end, 4, field);
    case WIRE_GROUP:
        return read_group(at, end, field);
    default:
        return NULL;
    }
}

WireField wire_find(Str message, uint32_t tag)
{
    WireField found = {0}, field;
    for (Wire wire = wire_over(message); wire_next(&wire, &field);)
        if (field.tag == tag)
            found = field;
    return found;
}

bool wire_is_whole(Str message)
{
    Wire wire = wire_over(message);
    for (WireField field; wire_next(&wire, &field);)
        continue;
    return !wire.damaged;
}

static char *put_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

void wire_put_varint(Buffer *out, uint64_t value)
{
    buffer_end_at(out, put_varint(buffer_room(out, LONGEST_VARINT), value));
}

void wire_put_scalar(Buffer *out, uint32_t tag, uint64_t value)
{
    wire_put_varint(out, tag);
    if ((tag & 7) == WIRE_VARINT)
        wire_put_varint(out, value);
    else
        buffer_add(out, &value, (tag & 7) == WIRE_FIXED64 ? 8 : 4);
}

void wire_put_bytes(Buffer *out, uint32_t number, Str bytes)
{
    wire_put_varint(out, TAG_BYTES(number));
    wire_put_varint(out, bytes.len);
    buffer_str(out, bytes);
}

/* One byte is kept for the length, which is enough for most payloads. */
size_t wire_open(Buffer *out, uint32_t number)
{
    wire_put_varint(out, TAG_BYTES(number));
    buffer_char(out, 0);
    return out->len;
}

void wire_close(Buffer *out, size_t opened)
{
    char length[LONGEST_VARINT];
    size_t size = out->len - opened, more = (size_t)(put_varint(length, size) - length) - 1;
    if (more) {
        buffer_room(out, more);
        memmove(out->at + opened + more, out->at + opened, size);
        out->len += more;
    }
    memcpy(out->at + opened - 1, length, more + 1);
}
