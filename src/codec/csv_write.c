#include "codec/csv_write.h"

#include "base/double.h"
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

static char *put_special_text(char *at, Str text, bool guard, bool quote)
{
    const char *inner_quote = memchr(text.at, '"', text.len);
    quote = quote || inner_quote || memchr(text.at, ',', text.len) || memchr(text.at, '\n', text.len) ||
            memchr(text.at, '\r', text.len);
    if (quote)
        *at++ = '"';
    if (guard)
        *at++ = '\'';

    for (; inner_quote; inner_quote = memchr(text.at, '"', text.len)) {
        size_t length = (size_t)(inner_quote - text.at) + 1;
        memcpy(at, text.at, length);
        at[length] = '"';
        at += length + 1;
        text = str_skip(text, length);
    }
    memcpy(at, text.at, text.len);
    at += text.len;

    if (quote)
        *at++ = '"';
    return at;
}

ALWAYS_INLINE char *put_text(char *at, Str text)
{
    bool guard = text.len && (unsigned char)text.at[0] <= '@' && is_formula(text);
    return !guard && copy_is_plain(at, text, ',', '"') ? at + text.len : put_special_text(at, text, guard, false);
}

/* The commonest kinds are tested first. */
ALWAYS_INLINE char *put_number(char *at, const Cell *cell)
{
    if (cell->kind == CELL_DECIMAL || cell->kind == CELL_INSTANT)
        return put_thousandths(at, cell->integer, cell->decimals);
    if (cell->kind == CELL_INT)
        return put_int(at, cell->integer);
    if (cell->kind == CELL_UINT)
        return put_uint(at, (uint64_t)cell->integer);
    return cell->kind == CELL_REAL ? at + double_print(at, cell->real) : at;
}

void csv_number(Buffer *out, const Cell *cell)
{
    buffer_end_at(out, put_number(buffer_room(out, NUMBER_ROOM), cell));
}

void csv_quoted_cell(Buffer *out, const Cell *cell)
{
    char number[NUMBER_ROOM];
    bool is_text = cell->kind == CELL_TEXT;
    Str text = is_text ? cell_view(cell) : (Str){number, (size_t)(put_number(number, cell) - number)};
    text.at = text.len ? text.at : "";
    buffer_end_at(out, put_special_text(buffer_room(out, 2 * text.len + 3), text, is_text && is_formula(text), true));
    buffer_char(out, ',');
}

void csv_row(Buffer *out, const Cell *cells, size_t count, CsvLineEnd line_end)
{
    size_t room = NUMBER_ROOM;
    for (size_t i = 0; i < count; i++)
        room += NUMBER_ROOM + 2 * (size_t)cells[i].length;
    char *start = buffer_room(out, room), *at = start;

    for (const Cell *cell = cells; cell < cells + count; cell++) {
        at = cell->kind == CELL_TEXT ? put_text(at, cell_view(cell)) : put_number(at, cell);
        if (cell->kind == CELL_INSTANT)
            *at++ = '\t';
        *at++ = ',';
    }
    buffer_end_at(out, at - (count > 0));

    if (at <= start + 1) /* Readers skip a blank line. */
        buffer_text(out, "\"\"");
    if (line_end == CSV_CRLF)
        buffer_char(out, '\r');
    buffer_char(out, '\n');
}
