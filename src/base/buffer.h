/* buffer.h: text being built, and numbers as text. This is the inner loop of every export. */
#pragma once
#include "base/arena.h"
#include "base/digits.h"

/* All zeros is an empty buffer. Owns its memory until `buffer_free`. */
typedef struct {
    char *at;
    size_t len, capacity;
} Buffer;

void buffer_grow(Buffer *out, size_t more);
void buffer_free(Buffer *out);

/* Where the next `size` bytes may be written. */
ALWAYS_INLINE char *buffer_room(Buffer *out, size_t size)
{
    if (__builtin_expect(out->capacity - out->len <= size, 0))
        buffer_grow(out, size);
    return out->at + out->len;
}

/* Ends the text at `at`, which lies in the room that was last asked for. */
ALWAYS_INLINE void buffer_end_at(Buffer *out, const char *at)
{
    out->len = (size_t)(at - out->at);
}

ALWAYS_INLINE void buffer_add(Buffer *out, const void *bytes, size_t size)
{
    char *at = buffer_room(out, size);
    out->len += size;
    if (size)
        memcpy(at, bytes, size);
}

ALWAYS_INLINE void buffer_char(Buffer *out, char c)
{
    buffer_add(out, &c, 1);
}

static inline void buffer_str(Buffer *out, Str text)
{
    buffer_add(out, text.at, text.len);
}

ALWAYS_INLINE void buffer_text(Buffer *out, const char *text)
{
    buffer_add(out, text, strlen(text));
}

/* Valid until the buffer next changes. */
static inline Str buffer_view(const Buffer *out)
{
    return (Str){out->at ? out->at : "", out->len};
}

/* Frees the buffer, and returns a copy of its text that ends in a NUL. */
Str buffer_keep(Buffer *out, Arena *arena);

void buffer_repeat(Buffer *out, char c, size_t count);
void buffer_printf(Buffer *out, const char *format, ...) PRINTF_LIKE(2);
void buffer_utf8(Buffer *out, int32_t code);

/* Copies text, putting U+FFFD for each byte that is not UTF-8. */
void buffer_valid_utf8(Buffer *out, Str text);

void buffer_double(Buffer *out, double value);
void buffer_double_digits(Buffer *out, double value, int digits);

static inline void buffer_uint(Buffer *out, uint64_t value)
{
    buffer_end_at(out, put_uint(buffer_room(out, NUMBER_ROOM), value));
}

static inline void buffer_int(Buffer *out, int64_t value)
{
    buffer_end_at(out, put_int(buffer_room(out, NUMBER_ROOM), value));
}
