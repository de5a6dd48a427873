#include "codec/csv_write.h"

#include "base/scan.h"
#include "base/text.h"

static bool is_formula(Str text)
{
    while (text.len && text.at[0] == ' ') /* Some spreadsheets trim before they look. */
        text = str_skip(text, 1);
    if (!text.len)
        return false;

    char first = text.at[0];
    double number;
    if (first == '-')
        return text.len > 1 && !str_to_double(text, &number);
    return first == '=' || first == '+' || first == '@' || first == '\t' || first == '\r';
}

static void add_special_text(Buffer *out, Str text, bool guard)
{
    bool quote = false;
    for (size_t i = 0; i < text.len; i++)
        quote |= text.at[i] == ',' || text.at[i] == '"' || text.at[i] == '\n' || text.at[i] == '\r';

    char *at = buffer_room(out, 2 * text.len + 3);
    if (quote)
        *at++ = '"';
    if (guard)
        *at++ = '\'';

    for (size_t i = 0; i < text.len; i++) {
        if (text.at[i] == '"')
            *at++ = '"';
        *at++ = text.at[i];
    }

    if (quote)
        *at++ = '"';
    out->len = (size_t)(at - out->at);
}

static void add_text(Buffer *out, Str text)
{
    bool guard = text.len && (unsigned char)text.at[0] <= '@' && is_formula(text);
    if (guard || !buffer_add_if_plain(out, text, ',', '"'))
        add_special_text(out, text, guard);
}

void csv_number(Buffer *out, const Cell *cell)
{
    switch ((CellKind)cell->kind) {
    case CELL_NULL:
    case CELL_TEXT:
        break;
    case CELL_INT:
        buffer_int(out, cell->integer);
        break;
    case CELL_UINT:
        buffer_uint(out, (uint64_t)cell->integer);
        break;
    case CELL_REAL:
        buffer_double(out, cell->real);
        break;
    case CELL_DECIMAL:
    case CELL_INSTANT:
        buffer_thousandths(out, cell->integer, cell->decimals);
        break;
    }
}

void csv_row(Buffer *out, const Cell *cells, size_t count, CsvLineEnd line_end)
{
    size_t start = out->len;
    for (const Cell *cell = cells; cell < cells + count; cell++) {
        if (cell->kind == CELL_TEXT)
            add_text(out, cell_view(cell));
        else
            csv_number(out, cell);

        if (cell->kind == CELL_INSTANT)
            buffer_char(out, '\t');
        buffer_char(out, ',');
    }
    out->len -= count > 0;

    if (out->len == start) /* Readers skip a blank line. */
        buffer_text(out, "\"\"");
    if (line_end == CSV_CRLF)
        buffer_char(out, '\r');
    buffer_char(out, '\n');
}
