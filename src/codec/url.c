#include "codec/url.h"

#include <ctype.h>
#include <stdlib.h>

Str url_unescape(Arena *arena, Str text, bool is_query)
{
    char *plain = arena_copy(arena, text), *end = plain;
    for (size_t i = 0; i < text.len; i++) {
        const unsigned char *at = (const unsigned char *)text.at + i;
        if (*at == '%' && i + 2 < text.len && isxdigit(at[1]) && isxdigit(at[2])) {
            *end++ = (char)strtol((char[]){(char)at[1], (char)at[2], 0}, NULL, 16);
            i += 2;
        } else {
            *end++ = (char)(is_query && *at == '+' ? ' ' : *at);
        }
    }

    *end = '\0';
    return (Str){plain, (size_t)(end - plain)};
}
