/* digits.h: integers as text, into memory that is known to have room. Each returns the end of what it wrote. */
#pragma once
#include "base/base.h"

/* A sign, 20 digits, a point and its decimals, and the spill of an eight-byte store. */
enum { NUMBER_ROOM = 48 };

/* The three digits of 0 to 999, first digit lowest, under the count of them that is left without trailing zeros. */
extern const uint32_t three_digits[1000];

#define ASCII_ZEROS UINT64_C(0x3030303030303030)

char *put_large(char *at, uint64_t value);

ALWAYS_INLINE char *put_uint(char *at, uint64_t value)
{
    if (value >= 1000)
        return put_large(at, value);

    int zeros = (value < 10) + (value < 100);
    uint32_t text = three_digits[value] >> (8 * zeros);
    memcpy(at, &text, 4);
    return at + 3 - zeros;
}

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

ALWAYS_INLINE char *put_int(char *at, int64_t value)
{
    *at = '-';
    return put_uint(at + (value < 0), magnitude(value));
}

/* Writes value / 1000 exactly. Trailing zeros are dropped, or added, to leave at least `decimals` places, up to 7. */
ALWAYS_INLINE char *put_thousandths(char *at, int64_t value, unsigned decimals)
{
    uint64_t whole = magnitude(value) / 1000;
    uint32_t fraction = three_digits[magnitude(value) - whole * 1000];
    *at = '-';
    at = put_uint(at + (value < 0), whole);

    uint64_t text = ASCII_ZEROS << 32 | (uint32_t)(fraction << 8) | '.';
    memcpy(at, &text, 8);

    unsigned places = MAX(fraction >> 24, decimals);
    return at + places + (places > 0);
}
