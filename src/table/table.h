/* table.h: a result as named columns and a function that gives any row. Rows are never stored, so a table of any
 * size costs no memory, and writers can share it out among threads. */
#pragma once
#include "base/cell.h"
#include "base/output.h"
#include "codec/csv_write.h"
#include "codec/sqlite_file.h"

enum { TABLE_MOST_COLUMNS = 2048 };

#define SQL_INTEGER "INTEGER"
#define SQL_KEY "INTEGER PRIMARY KEY" /* Its values must rise from row to row. */
#define SQL_NUMERIC "NUMERIC"
#define SQL_REAL "REAL"
#define SQL_TEXT "TEXT"

typedef struct {
    const char *name;
    const char *sql_type; /* For a database; NULL means SQL_INTEGER. */
} Column;

typedef struct {
    const char *name;
    const Column *columns;
    size_t column_count;
    size_t row_count;
    RowFiller *fill;
    const void *source;
} Table;

/* A table over a fixed array of columns. */
#define TABLE(name, columns, row_count, fill, source) \
    ((Table){name, columns, COUNT_OF(columns), row_count, fill, source})

/* The position of a column, or -1. */
int table_column(const Table *table, const char *name);

/* Rows first .. first+count-1 of `table`. */
Table table_rows(Arena *arena, const Table *table, size_t first, size_t count);

/* The columns of `table` at the given positions. */
Table table_select(Arena *arena, const Table *table, const int *positions, size_t count);

/* All columns of `table` but the one of this name. */
Table table_without(Arena *arena, const Table *table, const char *name);

/* The rows of `top`, then those of `bottom`, under the name and columns of `top`. */
Table table_stack(Arena *arena, const Table *top, const Table *bottom);

/* A table over `count` rows of cells that are already in memory. */
Table table_of_cells(Arena *arena, const char *name, const Column *columns, size_t column_count, const Cell *cells,
                     size_t count);

/* Cells that are gathered row by row, for a table that is small. */
typedef VEC(Cell) Cells;

#define CELLS_ADD(arena, cells, ...) \
    cells_add(arena, cells, (const Cell[]){__VA_ARGS__}, sizeof (const Cell[]){__VA_ARGS__} / sizeof(Cell))
#define TABLE_OF_CELLS(arena, name, columns, cells) \
    table_of_cells(arena, name, columns, COUNT_OF(columns), (cells)->at, (cells)->count / COUNT_OF(columns))

void cells_add(Arena *arena, Cells *cells, const Cell *added, size_t count);

/* A number as text, which lasts until the thread has asked for four more. */
Cell cell_digits(int64_t value);

/* Counts the table into the current stage of progress. The writers below advance it. */
void table_expect(const Table *table);

/* ---- One writer for each encoding ---- */

void table_csv_header(const Table *table, CsvLineEnd line_end, Buffer *out);
void table_csv_rows(const Table *table, size_t first, size_t end, CsvLineEnd line_end, Buffer *out);
void table_write_csv(const Table *table, CsvLineEnd line_end, Output *output);

/* Each row is an object keyed by column. A repeated name gets "_2", "_3" and so on, or it would hide a value. */
void table_json_rows(const Table *table, size_t first, size_t end, Buffer *out);
void table_write_json(const Table *table, Output *output);

void table_write_sqlite(const Table *table, SqliteFile *file);

/* `columns` is a list such as "startNs,globalTaskId". */
void table_write_sqlite_index(const Table *table, const char *name, const char *columns, SqliteFile *file);
