/* csv_write.h: rows as RFC 4180 text that is safe to open in a spreadsheet. */
#pragma once
#include "base/buffer.h"
#include "base/cell.h"

typedef enum { CSV_LF, CSV_CRLF } CsvLineEnd;

/* Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void csv_row(Buffer *out, const Cell *cells, size_t count, CsvLineEnd line_end);

/* A cell that is not text, as CSV spells it. */
void csv_number(Buffer *out, const Cell *cell);

/* One cell in quotes whether or not it needs them, and a comma. */
void csv_quoted_cell(Buffer *out, const Cell *cell);
