#include "codec/json_write.h"

#include <math.h>

#include "base/scan.h"

static void add_escaped(Buffer *out, Str text)
{
    static const char meanings[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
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
    if (!buffer_add_if_plain(out, text, '"', '\\'))
        add_escaped(out, text);
}

void json_quote(Buffer *out, Str text)
{
    buffer_char(out, '"');
    json_escape(out, text);
    buffer_char(out, '"');
}

void json_untrusted(Buffer *out, Str text)
{
    Buffer valid = {0};
    buffer_valid_utf8(&valid, text);
    json_string(out, buffer_view(&valid));
    buffer_free(&valid);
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
        buffer_thousandths(out, cell->integer, cell->decimals);
        buffer_char(out, ',');
        break;
    case CELL_INSTANT:
        buffer_char(out, '"');
        buffer_thousandths(out, cell->integer, 3);
        buffer_text(out, "\\t\",");
        break;
    }
}
