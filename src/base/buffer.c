#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/double.h"
#include "base/error.h"
#include "base/text.h"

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

Str buffer_keep(Buffer *out, Arena *arena)
{
    Str kept = arena_str(arena, buffer_view(out));
    buffer_free(out);
    return kept;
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

void buffer_double(Buffer *out, double value)
{
    size_t length = double_print(buffer_room(out, DOUBLE_TEXT_MAX), value);
    out->len += length;
}

void buffer_double_digits(Buffer *out, double value, int digits)
{
    out->len += double_print_digits(buffer_room(out, DOUBLE_TEXT_MAX), value, digits);
}
