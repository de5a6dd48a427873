#include "codec/json_cursor.h"

#include "codec/json_read.h"

const char *json_container_end(const char *at)
{
    for (size_t depth = 0;; at++) {
        char c = *at;
        if (c == '"')
            c = *(at = json_string_end(at + 1));

        depth += (c | 0x20) == '{';
        if (!c || depth > JSON_MOST_DEPTH)
            return at;
        if ((c | 0x20) == '}' && --depth == 0)
            return at + 1;
    }
}

Str json_unescaped(Arena *arena, Str inside)
{
    if (!inside.len || !memchr(inside.at, '\\', inside.len))
        return inside;

    char *quoted = ARENA_ARRAY(arena, char, inside.len + 2);
    memcpy(quoted + 1, inside.at, inside.len);
    quoted[0] = quoted[inside.len + 1] = '"';

    const Json *string;
    Error ignored;
    return json_parse(arena, (Str){quoted, inside.len + 2}, &string, &ignored) ? string->text : inside;
}
