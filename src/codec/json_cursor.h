/* json_cursor.h: steps over JSON in place, for files too large for a tree. It checks only what it needs to find where
 * values end.
 *
 * The text must be followed by JSON_CURSOR_PADDING zeros, so that no step needs to know where it ends. Each function
 * takes a place and returns the next. A step that fails stays on a byte which the step after it will refuse. */
#pragma once
#include "base/arena.h"

enum { JSON_CURSOR_PADDING = 64 };

typedef uint8_t JsonBlock __attribute__((vector_size(16)));

ALWAYS_INLINE JsonBlock json_block_at(const char *at)
{
    JsonBlock block;
    memcpy(&block, at, sizeof block);
    return block;
}

/* The position of the first byte that a comparison set, or 16. */
ALWAYS_INLINE unsigned json_first_match(JsonBlock matches)
{
#ifdef __SSE2__
    typedef char Bytes __attribute__((vector_size(16)));
    return (unsigned)__builtin_ctz((unsigned)__builtin_ia32_pmovmskb128((Bytes)matches) | 1 << 16);
#else
    uint64_t halves[2];
    memcpy(halves, &matches, sizeof halves);
    return halves[0] ? (unsigned)__builtin_ctzll(halves[0]) / 8
                     : 8 + (halves[1] ? (unsigned)__builtin_ctzll(halves[1]) / 8 : 8);
#endif
}

ALWAYS_INLINE bool json_is_space(char c)
{
    return (uint8_t)(c - 1) < ' ';
}

ALWAYS_INLINE const char *json_pass_space(const char *at)
{
    at += *at == ' ';
    while (json_is_space(*at))
        at += json_first_match((JsonBlock)(json_block_at(at) - 1 >= ' '));
    return at;
}

/* From inside a string to its closing quote, or to a zero. */
ALWAYS_INLINE const char *json_string_end(const char *at)
{
    for (;;) {
        JsonBlock block = json_block_at(at);
        unsigned first = json_first_match((JsonBlock)((block == '"') | (block == '\\') | (block == 0)));
        at += first;
        if (first == sizeof block)
            continue;
        if (__builtin_expect(*at != '\\', 1))
            return at;
        at += 1 + (at[1] != 0);
    }
}

/* Over a number or a word. */
ALWAYS_INLINE const char *json_word_end(const char *at)
{
    for (;;) {
        JsonBlock block = json_block_at(at);
        unsigned first = json_first_match((JsonBlock)((block <= '"') | (block == ',') | ((block | 0x20) >= '{')));
        at += first;
        if (first < sizeof block)
            return at;
    }
}

/* From an opening bracket past its closing one; or to a zero, or to where it nests too deep. */
const char *json_container_end(const char *at);

/* Over any value. */
ALWAYS_INLINE const char *json_value_end(const char *at)
{
    if (*at == '"') {
        at = json_string_end(at + 1);
        return at + (*at == '"');
    }
    return (*at | 0x20) == '{' ? json_container_end(at) : json_word_end(at);
}

/* Reads `"key":` and moves to the value. */
ALWAYS_INLINE bool json_take_key(const char **cursor, Str *key)
{
    const char *at = *cursor;
    if (*at != '"')
        return false;

    *cursor = json_string_end(at + 1);
    *key = (Str){at + 1, (size_t)(*cursor - at - 1)};
    if (**cursor != '"')
        return false;

    at = *cursor + 1;
    if (__builtin_expect(*at != ':', 0) && *(*cursor = at = json_pass_space(at)) != ':')
        return false;
    *cursor = json_pass_space(at + 1);
    return true;
}

/* After a member's value: moves to the next key or to the closing brace. */
ALWAYS_INLINE bool json_take_separator(const char **cursor)
{
    const char *at = *cursor;
    if (*at != ',' && *(*cursor = at = json_pass_space(at)) != ',')
        return *at == '}';
    *cursor = json_pass_space(at + 1);
    return true;
}

/* A value as written, but a string without its quotes. */
ALWAYS_INLINE Str json_unquoted(Str value)
{
    return value.len >= 2 && value.at[0] == '"' ? (Str){value.at + 1, value.len - 2} : value;
}

/* The inside of a string without its escapes. One that JSON does not allow, as in a Windows path, stays as it is. */
Str json_unescaped(Arena *arena, Str inside);
