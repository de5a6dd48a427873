#include "codec/json_python.h"

#include "base/text.h"
#include "codec/json_write.h"

static void add_code(Buffer *out, int32_t code)
{
    if (code == UTF8_INVALID)
        code = 0xFFFD;

    if (code > 0xFFFF)
        buffer_printf(out, "\\u%04x\\u%04x", 0xD800 + ((code - 0x10000) >> 10), 0xDC00 + (code & 0x3FF));
    else
        buffer_printf(out, "\\u%04x", code);
}

/* Copies the string at the front of `rest` with everything outside ASCII escaped, and takes it off. */
static void add_string(Buffer *out, Str *rest)
{
    for (size_t plain = 1;; plain = 0) {
        const unsigned char *at = (const unsigned char *)rest->at;
        while (at[plain] != '"' && at[plain] < 0x7F)
            plain += at[plain] == '\\' ? 2 : 1;

        bool is_end = at[plain] == '"';
        buffer_add(out, at, plain + is_end);
        *rest = str_skip(*rest, plain + is_end);
        if (is_end)
            return;
        add_code(out, utf8_take(rest));
    }
}

static void add_line_break(Buffer *out, size_t depth)
{
    buffer_char(out, '\n');
    buffer_repeat(out, ' ', 2 * depth);
}

void json_indent(Buffer *out, Str compact)
{
    static const bool is_punctuation[256] = {['{'] = 1, ['}'] = 1, ['['] = 1, [']'] = 1,
                                             [':'] = 1, [','] = 1, ['"'] = 1};
    buffer_room(out, compact.len + compact.len / 2);

    for (size_t depth = 0; compact.len;) {
        char next = *compact.at;
        if (next == '"') {
            add_string(out, &compact);
            continue;
        }

        size_t scalar = 0;
        while (scalar < compact.len && !is_punctuation[(unsigned char)compact.at[scalar]])
            scalar++;
        if (scalar) {
            buffer_add(out, compact.at, scalar);
            compact = str_skip(compact, scalar);
            continue;
        }

        bool is_empty = str_starts_with(compact, "{}") || str_starts_with(compact, "[]");
        if (next == '}' || next == ']')
            add_line_break(out, --depth);
        buffer_char(out, next);
        if (is_empty)
            buffer_char(out, compact.at[1]);
        compact = str_skip(compact, 1 + is_empty);

        if (next == ':')
            buffer_char(out, ' ');
        else if (next == ',' || (!is_empty && (next == '{' || next == '[')))
            add_line_break(out, depth += next != ',');
    }
}

static void add_on_one_line(Buffer *out, const Json *value)
{
    bool is_object = value->kind == JSON_OBJECT;
    if (!is_object && value->kind != JSON_ARRAY) {
        buffer_str(out, value->source);
        return;
    }

    buffer_char(out, is_object ? '{' : '[');
    for (const Json *item = value->first; item; item = item->next) {
        if (is_object)
            buffer_char(json_any_key(out, item->key), ' ');
        add_on_one_line(out, item);
        buffer_text(out, item->next ? ", " : "");
    }
    buffer_char(out, is_object ? '}' : ']');
}

void json_itemize(Buffer *out, Str compact)
{
    Arena scratch = {0};
    const Json *root = NULL;
    Error unused;
    json_parse(&scratch, compact, &root, &unused);

    size_t width = 0;
    for (const Json *item = json_first(root); item; item = item->next)
        width = MAX(width, item->key.len);

    for (const Json *item = json_first(root); item; item = item->next) {
        if (root->kind == JSON_OBJECT)
            buffer_printf(out, "%.*s:%*s", STR_ARGS(item->key), (int)(width - item->key.len + 1), "");
        if (item->kind == JSON_STRING && !memchr(item->source.at, '\\', item->source.len))
            buffer_add(out, item->source.at + 1, item->source.len - 2);
        else
            add_on_one_line(out, item);
        buffer_text(out, item->next ? "\n" : "");
    }
    arena_free(&scratch);
}
