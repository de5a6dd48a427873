#include "codec/csv_read.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

#define LONGEST_ROW (16 * MIB)

static bool spoil_row(CsvReader *csv, const char *problem)
{
    if (!csv->spoiled_rows)
        csv->first_spoiled = arena_printf(&csv->arena, "row %zu: %s", csv->row, problem);
    csv->spoiled_rows += csv->last_spoiled_row != csv->row;
    csv->last_spoiled_row = csv->row;
    return false;
}

static bool stop(CsvReader *csv, const char *problem)
{
    if (!csv->ending)
        csv->ending = arena_printf(&csv->arena, "row %zu: %s", csv->row, problem);
    return false;
}

static bool toggles_quoting(const char *at, const char *end)
{
    bool odd = false;
    for (; (at = memchr(at, '"', (size_t)(end - at))); at++)
        odd = !odd;
    return odd;
}

/* Brings the next row into view, and gives its length with its line end. It is 0 at the end of the file. */
static size_t measure_row(CsvReader *csv)
{
    Window *window = &csv->window;
    size_t length = 0;
    bool quoted = false;

    while (length <= LONGEST_ROW && window_need(window, length + 1)) {
        const char *from = window->at + length, *line_end = memchr(from, csv->line_end, (size_t)(window->end - from));
        const char *to = line_end ? line_end + 1 : window->end;
        quoted ^= toggles_quoting(from, to);
        length = (size_t)(to - window->at);
        if (line_end && !quoted)
            return length;
    }

    if (window->input.problem || length > LONGEST_ROW || quoted)
        return stop(csv, window->input.problem  ? window->input.problem
                         : length > LONGEST_ROW ? "longer than 16 MiB, the limit for a row"
                                                : "cut short inside quotes");
    return length;
}

/* Removes the quotes in place, and returns where the text after them starts. */
static char *unquote(char *at, const char *end, Str *text)
{
    char *to = at;
    text->at = at;
    for (at++; at < end && (*at != '"' || (at + 1 < end && at[1] == '"')); at += 1 + (*at == '"'))
        *to++ = *at;

    text->len = (size_t)(to - text->at);
    return at;
}

/* Returns whether any cell has text. */
static bool split_row(CsvReader *csv, char *at, const char *end)
{
    bool has_text = false;
    for (csv->cells.count = 0; at <= end; at++) {
        Str text = {at, 0};
        bool quoted = at < end && *at == '"';
        if (quoted)
            at = unquote(at, end, &text);
        while (at < end && *at != ',')
            at++;

        text = str_trim(quoted ? text : (Str){text.at, (size_t)(at - text.at)});
        if (text.len > 1 && text.at[0] == '\'' && text.at[1] && strchr("=+-@", text.at[1]))
            text = str_skip(text, 1);
        *VEC_ADD(&csv->arena, &csv->cells) = text;
        has_text |= text.len > 0;
    }
    return has_text;
}

bool csv_next(CsvReader *csv)
{
    while (!csv->ending) {
        csv->row++;
        size_t length = measure_row(csv);
        if (!length)
            return false;

        char *row = csv->window.at;
        bool has_line_end = row[length - 1] == csv->line_end;
        csv->window.at += length;
        csv->ends_midline = !has_line_end;
        if (memchr(row, 0, length)) /* A hole, in which any number of rows lay. */
            (csv->header.count ? spoil_row : stop)(csv, "holds zero bytes, so the file is damaged or not text");
        else if (split_row(csv, row, row + length - has_line_end))
            return has_line_end || csv->cells.count >= csv->header.count || stop(csv, "cut short");
    }
    return false;
}

bool csv_open(CsvReader *csv, const char *path, Error *err)
{
    *csv = (CsvReader){.path = path};
    if (!window_open(&csv->window, path, err))
        return false;

    window_need(&csv->window, 64 * KIB);
    Str start = {csv->window.at, window_size(&csv->window)};
    csv->window.at += start.len - without_byte_order_mark(start).len;
    csv->line_end = start.len && !memchr(start.at, '\n', start.len) ? '\r' : '\n'; /* Excel's "CSV (Macintosh)". */

    if (!csv_next(csv))
        stop(csv, "the file is empty");
    for (size_t i = 0; !csv->ending && i < csv->cells.count; i++)
        *VEC_ADD(&csv->arena, &csv->header) = arena_str(&csv->arena, csv->cells.at[i]);
    return true;
}

bool csv_close(CsvReader *csv, Error *err)
{
    Arena *arena = &csv->arena;
    const char *loss = csv->first_spoiled;
    if (csv->spoiled_rows > 1)
        loss = arena_printf(arena, "%s; %zu rows are damaged", loss, csv->spoiled_rows);
    if (csv->ending)
        loss = loss ? arena_printf(arena, "%s; %s", loss, csv->ending) : csv->ending;

    bool ok = !loss || error_set(err, STATUS_INVALID, "%s: %s", csv->path, loss);
    window_close(&csv->window);
    arena_free(arena);
    return ok;
}

int csv_column(const CsvReader *csv, const char *name)
{
    for (size_t i = 0; i < csv->header.count; i++)
        if (str_is(csv->header.at[i], name))
            return (int)i;
    return CSV_NO_COLUMN;
}

int csv_needed_column(CsvReader *csv, const char *name)
{
    int column = csv_column(csv, name);
    if (column == CSV_NO_COLUMN)
        stop(csv,
             arena_printf(&csv->arena,
                          "no column \"%s\"; the file must be UTF-8 with commas, and start with its header", name));
    return column;
}

static bool spoil_cell(CsvReader *csv, int column, const char *complaint)
{
    char problem[256];
    Str text = csv_cell(csv, column);
    snprintf(problem, sizeof problem, "\"%.*s\" in \"%s\" %s", (int)MIN(text.len, 40), text.at,
             csv->header.at[column].at, complaint);
    return spoil_row(csv, problem);
}

bool csv_thousandths(CsvReader *csv, int column, int64_t *value)
{
    Str text = csv_cell(csv, column);
    return str_to_scaled(text, 3, value) ||
           spoil_cell(csv, column,
                      str_find(text, "E+")
                          ? "is not a plain decimal; a spreadsheet has rounded it, so use the original file"
                          : "is not a plain decimal");
}

bool csv_real(CsvReader *csv, int column, double *value)
{
    Str text = csv_cell(csv, column);
    if (str_to_double(text, value))
        return true;

    bool has_digit = !str_is_ascii(text);
    for (size_t i = 0; i < text.len; i++)
        has_digit |= text.at[i] >= '0' && text.at[i] <= '9';
    return has_digit && spoil_cell(csv, column, "is not a number with a point and no other separator");
}

int64_t csv_integer(CsvReader *csv, int column, int64_t fallback)
{
    int64_t integer;
    double real;
    if (str_to_i64(csv_cell(csv, column), &integer))
        return integer;
    return csv_real(csv, column, &real) && fabs(real) < 0x1p63 ? (int64_t)real : fallback;
}
