#include "codec/json_write.h"

#include <math.h>

#include "base/text.h"

static void add_escaped(Buffer *out, Str text)
{
    static const char meanings[] = "\"\\\n\r\t\b\f", letters[] = "\"\\nrtbf";
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.at[i];
        const char *known = NULL;

        if (c >= ' ' && c != '"' && c != '\\')
            buffer_char(out, (char)c);
        else if (c && (known = strchr(meanings, c)))
            buffer_add(out, (char[]){'\\', letters[known - meanings]}, 2);
        else
            buffer_printf(out, "\\u%04x", c);
    }
}

void json_escape(Buffer *out, Str text)
{
    if (copy_is_plain(buffer_room(out, text.len), text, '"', '\\'))
        out->len += text.len;
    else
        add_escaped(out, text);
}

void json_string(Buffer *out, Str text)
{
    char *at = json_begin_string(out, text.len);
    if (copy_is_plain(at, text, '"', '\\')) {
        json_end_string(out, at + text.len);
        return;
    }

    buffer_end_at(out, at);
    add_escaped(out, text);
    buffer_text(out, "\",");
}

void json_untrusted(Buffer *out, Str text)
{
    if (str_is_ascii(text)) {
        json_string(out, text);
        return;
    }

    Buffer valid = {0};
    buffer_valid_utf8(&valid, text);
    json_string(out, buffer_view(&valid));
    buffer_free(&valid);
}

void json_texts(Buffer *out, const char *const *texts, size_t count)
{
    json_open(out, '[');
    for (size_t i = 0; i < count; i++)
        json_untrusted(out, str_of(texts[i]));
    json_close(out, ']');
}

void json_double(Buffer *out, double value)
{
    if (!isfinite(value)) {
        json_null(out);
        return;
    }

    buffer_double(out, value);
    buffer_char(out, ',');
}

void json_cell(Buffer *out, const Cell *cell)
{
    switch ((CellKind)cell->kind) {
    case CELL_NULL:
        json_null(out);
        break;
    case CELL_INT:
        json_int(out, cell->integer);
        break;
    case CELL_UINT:
        json_uint(out, (uint64_t)cell->integer);
        break;
    case CELL_REAL:
        json_double(out, cell->real);
        break;
    case CELL_TEXT:
        json_string(out, cell_view(cell));
        break;
    case CELL_DECIMAL:
        json_end_value(out, put_thousandths(buffer_room(out, NUMBER_ROOM), cell->integer, cell->decimals));
        break;
    case CELL_INSTANT:
        buffer_end_at(out, put_thousandths(json_begin_string(out, NUMBER_ROOM), cell->integer, 3));
        buffer_text(out, "\\t\",");
        break;
    }
}

void json_value(Buffer *out, const Json *value)
{
    bool is_object = value->kind == JSON_OBJECT;
    if (is_object || value->kind == JSON_ARRAY) {
        json_open(out, is_object ? '{' : '[');
        for (const Json *member = value->first; member; member = member->next)
            json_value(is_object ? json_any_key(out, member->key) : out, member);
        json_close(out, is_object ? '}' : ']');
    } else if (value->kind == JSON_STRING) {
        json_string(out, value->text);
    } else {
        buffer_str(out, value->kind == JSON_NULL ? str_of("null") : value->text);
        buffer_char(out, ',');
    }
}
