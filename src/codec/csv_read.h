/* csv_read.h: the rows of a CSV file with a header, one at a time.
 *
 *     CsvReader csv;
 *     if (csv_open(&csv, path, err)) {
 *         int name = csv_column(&csv, "Name");
 *         while (csv_next(&csv)) ... csv_cell(&csv, name) ...
 *         ok = csv_close(&csv, err);
 *     }
 */
#pragma once

#include "base/arena.h"
#include "codec/window.h"

enum { CSV_NO_COLUMN = -1 };

typedef struct {
    Arena arena;
    Window window;
    char line_end;
    bool ends_midline; /* The last row has no line end. If it has all its cells, it is taken as it is. */
    const char *path;
    VEC(Str) header, cells;
    size_t row; /* As a spreadsheet counts: the header is 1. */
    size_t spoiled_rows, last_spoiled_row;
    const char *first_spoiled, *ending; /* "row N: cause". There is an ending only if reading stopped early. */
} CsvReader;

/* Needs closing only if it succeeds. */
bool csv_open(CsvReader *csv, const char *path, Error *err);

/* False if a row was spoiled, or reading stopped before the end. */
bool csv_close(CsvReader *csv, Error *err);

int csv_column(const CsvReader *csv, const char *name);

/* The same, and it stops the reading when there is no such column. */
int csv_needed_column(CsvReader *csv, const char *name);

/* Passes over empty rows, and those with zero bytes. */
bool csv_next(CsvReader *csv);

/* Without surrounding space or a formula's guard, and empty for no column. Valid until the next row. */
static inline Str csv_cell(const CsvReader *csv, int column)
{
    return column >= 0 && (size_t)column < csv->cells.count ? csv->cells.at[column] : str_of("");
}

/* A plain decimal in thousandths. Anything else spoils the row, and gives false. */
bool csv_thousandths(CsvReader *csv, int column, int64_t *value);

/* A cell without a digit, such as N/A, has no value. Any other that is no number also spoils the row. */
bool csv_real(CsvReader *csv, int column, double *value);

/* Likewise. It takes 13.0 too, which pandas writes for 13. */
int64_t csv_integer(CsvReader *csv, int column, int64_t fallback);
