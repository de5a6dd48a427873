#include "app/mcp/bounds.h"

#include <inttypes.h>

#include "base/text.h"
#include "codec/json_write.h"

/* A string may have this many bytes for each item that a list may have, and never fewer than the least. */
enum { BYTES_PER_ITEM = 64, LEAST_TEXT = 256, LEAST_MEMBERS = 64 };

static Str start_of(Str text, size_t size)
{
    if (text.len <= size)
        return text;

    while (size && ((unsigned char)text.at[size] & 0xC0) == 0x80)
        size--;
    return (Str){text.at, size};
}

static size_t text_limit(size_t items)
{
    return MAX(items * BYTES_PER_ITEM, (size_t)LEAST_TEXT);
}

/* It gives up once the limit is passed. */
static void put_cut(Buffer *out, const Json *value, size_t items, size_t limit)
{
    bool is_object = json_is(value, JSON_OBJECT);
    if (json_is(value, JSON_STRING) && value->text.len > text_limit(items)) {
        buffer_char(out, '"');
        json_escape(out, start_of(value->text, text_limit(items)));
        buffer_text(out, "...\",");
        return;
    }
    if (!is_object && !json_is(value, JSON_ARRAY)) {
        json_value(out, value);
        return;
    }

    size_t left = is_object ? MAX(items, (size_t)LEAST_MEMBERS) : items;
    json_open(out, is_object ? '{' : '[');
    for (const Json *item = value->first; item && item->source.len && left-- && out->len <= limit + 1;
         item = item->next)
        put_cut(is_object ? json_any_key(out, item->key) : out, item, items, limit);
    json_close(out, is_object ? '}' : ']');
}

static bool fits(Buffer *out, const Json *root, size_t items, size_t limit)
{
    out->len = 0;
    put_cut(out, root, items, limit);
    json_finish(out);
    return out->len <= limit;
}

/* The most items for each list with which it fits; 0 if even one is too many. */
static size_t most_items(Buffer *out, const Json *root, size_t limit)
{
    size_t low = 0, high = limit;
    if (fits(out, root, high, limit))
        return high;

    while (low + 1 < high) {
        size_t middle = low + (high - low) / 2;
        *(fits(out, root, middle, limit) ? &low : &high) = middle;
    }
    fits(out, root, low, limit);
    return low;
}

Bounded bound_output(Arena *arena, Str output, uint64_t size, size_t limit)
{
    static const char advice[] = "Narrow the question, for example with a filter or a limit.";
    if (output.len && memchr(output.at, 0, output.len))
        return (Bounded){str_of(""), arena_printf(arena,
                                                  "The result is %" PRIu64
                                                  " bytes of binary data. Have the tool write it to a file.",
                                                  size)};

    Buffer valid = {0}, cut = {0};
    buffer_valid_utf8(&valid, output);

    const Json *root;
    Error ignored;
    bool is_whole = size == output.len,
         is_json = json_parse(arena, buffer_view(&valid), &root, &ignored) || (!is_whole && json_first(root));
    size_t items = is_json ? most_items(&cut, root, limit) : 0;
    Str text = items ? buffer_view(&cut) : start_of(buffer_view(&valid), limit);

    Bounded bounded = {arena_str(arena, text), NULL};
    if (items && (items < limit || !is_whole))
        bounded.note =
            arena_printf(arena,
                         "The result has %" PRIu64
                         " bytes, so it was cut: lists keep at most their first %zu items, and strings %zu bytes. %s",
                         size, items, text_limit(items), advice);
    else if (!items && text.len < valid.len)
        bounded.note = arena_printf(arena, "The result has %" PRIu64 " bytes, and these are the first %zu. %s", size,
                                    text.len, advice);

    buffer_free(&valid);
    buffer_free(&cut);
    return bounded;
}
