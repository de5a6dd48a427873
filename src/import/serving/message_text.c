/* From a message as it was stored to JSON. */
#include "base/text.h"
#include "import/serving/reading.h"

/* The older layouts write carets for quotes, and may leave out the outer braces. */
static Str as_object(MessageReader *reader, Str message)
{
    bool has_carets = reader->source->layout != LAYOUT_SLICE, has_braces = str_starts_with(message, "{");
    if (has_braces && !has_carets && str_is_ascii(message))
        return message;

    Buffer *text = &reader->text;
    text->len = 0;
    if (!has_braces) {
        str_cut_suffix(&message, ",");
        buffer_char(text, '{');
    }
    if (str_is_ascii(message))
        buffer_str(text, message);
    else
        buffer_valid_utf8(text, message);
    if (!has_braces)
        buffer_char(text, '}');

    for (char *c = text->at, *end = c + text->len; has_carets && c < end; c++)
        *c = (char)(*c == '^' ? '"' : *c);
    return buffer_view(text);
}

/* Whether what follows a quote goes on as JSON does after a string. */
static bool can_end_string(Str rest)
{
    static const char *const sequels[] = {",\"", ",{", ":", "},", "}}", "}]", "],", "]}", "]]", NULL};
    return str_starts_with_any(rest, sequels) || str_is(rest, "}");
}

/* The C++ API writes compact JSON, but puts strings in as they are. */
static Str with_strings_escaped(Buffer *out, Str text)
{
    out->len = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.at[i];
        bool is_boundary = c == '"' && (!in_string || can_end_string(str_skip(text, i + 1)));
        if (in_string && !is_boundary && (c == '"' || c == '\\'))
            buffer_char(out, '\\');
        buffer_char(out, c);
        in_string ^= is_boundary;
    }
    return buffer_view(out);
}

bool message_parse(MessageReader *reader, Str message, const Json **root)
{
    Error ignored;
    Str text = as_object(reader, message);
    if (json_parse(&reader->scratch, text, root, &ignored))
        return true;

    const Json *repaired;
    bool ok = json_parse(&reader->scratch, with_strings_escaped(&reader->repaired, text), &repaired, &ignored);
    *root = ok ? repaired : *root;
    return ok;
}
