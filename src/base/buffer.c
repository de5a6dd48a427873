#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/double.h"
#include "base/error.h"
#include "base/text.h"

/* A sign, 20 digits, a point and its decimals, and the spill of an eight-byte store. */
enum { NUMBER_ROOM = 48 };

#define ASCII_ZEROS UINT64_C(0x3030303030303030)

void buffer_grow(Buffer *out, size_t more)
{
    out->capacity = MAX(out->capacity * 2, out->len + more + 256);
    out->at = reallocate(out->at, out->capacity);
}

void buffer_free(Buffer *out)
{
    free(out->at);
    *out = (Buffer){0};
}

void buffer_repeat(Buffer *out, char c, size_t count)
{
    memset(buffer_room(out, count), c, count);
    out->len += count;
}

void buffer_printf(Buffer *out, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);

    size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    vsnprintf(buffer_room(out, length + 1), length + 1, format, again);
    out->len += length;

    va_end(again);
    va_end(args);
}

void buffer_utf8(Buffer *out, int32_t code)
{
    static const unsigned char lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    buffer_char(out, (char)(lead[extra] | code >> (6 * extra)));
    while (extra--)
        buffer_char(out, (char)(0x80 | (code >> (6 * extra) & 0x3F)));
}

void buffer_valid_utf8(Buffer *out, Str text)
{
    while (text.len) {
        int32_t code = utf8_take(&text);
        buffer_utf8(out, code == UTF8_INVALID ? 0xFFFD : code);
    }
}

/* The eight digits of a value below 10^8, one to a byte, first digit lowest. All lanes divide at once. */
static inline uint64_t eight_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

static inline char *put_padded(char *at, uint32_t value)
{
    uint64_t text = eight_digits(value) + ASCII_ZEROS;
    memcpy(at, &text, 8);
    return at + 8;
}

static inline char *put_unpadded(char *at, uint32_t value)
{
    if (value < 10) {
        *at = (char)('0' + value);
        return at + 1;
    }

    uint64_t digits = eight_digits(value);
    int zeros = __builtin_ctzll(digits) / 8;
    uint64_t text = (digits + ASCII_ZEROS) >> (8 * zeros);
    memcpy(at, &text, 8);
    return at + 8 - zeros;
}

static inline char *put_uint(char *at, uint64_t value)
{
    const uint64_t group = 100000000;
    if (value < group)
        return put_unpadded(at, (uint32_t)value);

    uint64_t high = value / group;
    if (high < group)
        at = put_unpadded(at, (uint32_t)high);
    else
        at = put_padded(put_unpadded(at, (uint32_t)(high / group)), (uint32_t)(high % group));
    return put_padded(at, (uint32_t)(value % group));
}

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static inline char *put_sign(char *at, int64_t value)
{
    *at = '-';
    return at + (value < 0);
}

void buffer_uint(Buffer *out, uint64_t value)
{
    char *at = put_uint(buffer_room(out, NUMBER_ROOM), value);
    out->len = (size_t)(at - out->at);
}

void buffer_int(Buffer *out, int64_t value)
{
    char *at = put_uint(put_sign(buffer_room(out, NUMBER_ROOM), value), magnitude(value));
    out->len = (size_t)(at - out->at);
}

void buffer_double(Buffer *out, double value)
{
    size_t length = double_print(buffer_room(out, DOUBLE_TEXT_MAX), value);
    out->len += length;
}

void buffer_thousandths(Buffer *out, int64_t value, int decimals)
{
    assert(decimals >= 0 && decimals <= 7);
    char *at = put_uint(put_sign(buffer_room(out, NUMBER_ROOM), value), magnitude(value) / 1000);

    uint32_t fraction = (uint32_t)(magnitude(value) % 1000);
    uint64_t digits = fraction / 100 | (fraction / 10 % 10) << 8 | (fraction % 10) << 16;
    uint64_t text = (digits + ASCII_ZEROS) << 8 | '.';
    memcpy(at, &text, 8);

    int needed = (digits > 0) + (digits > 0xFF) + (digits > 0xFFFF);
    int places = MAX(needed, decimals);
    out->len = (size_t)(at - out->at) + (size_t)(places + (places > 0));
}
