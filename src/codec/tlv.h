/* tlv.h: values that each follow a type and a length.
 *
 *     u16 type   u32 length   length bytes
 */
#pragma once

#include "base/base.h"

enum { TLV_HEAD_SIZE = 6 };

/* No profiler writes a longer one, so a longer length is damage. */
#define TLV_LONGEST_VALUE (16 * MIB)

static inline uint16_t tlv_type(const char *head)
{
    return load_u16((const uint8_t *)head);
}

static inline size_t tlv_length(const char *head)
{
    return load_u32((const uint8_t *)head + 2);
}

static const char tlv_absent[] = "";

/* Tells an empty value from none. */
static inline bool tlv_is_present(Str field)
{
    return field.at != tlv_absent;
}

/* Puts each value of `bytes` at its type's position in `fields`, and passes over types from `count` on. False when
 * the values do not fill `bytes` exactly. */
static inline bool tlv_split(Str bytes, Str *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fields[i] = (Str){tlv_absent, 0};

    while (bytes.len >= TLV_HEAD_SIZE && tlv_length(bytes.at) <= bytes.len - TLV_HEAD_SIZE) {
        Str value = {bytes.at + TLV_HEAD_SIZE, tlv_length(bytes.at)};
        if (tlv_type(bytes.at) < count)
            fields[tlv_type(bytes.at)] = value;
        bytes = (Str){value.at + value.len, bytes.len - TLV_HEAD_SIZE - value.len};
    }
    return bytes.len == 0;
}
