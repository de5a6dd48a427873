/* sqlite_file.h: writes a new SQLite database page by page, on all threads. The library inserts two million
 * rows a second on one core at best; this does twenty times that, and needs no name for the file. */
#pragma once
#include "base/cell.h"
#include "base/output.h"

enum { SQLITE_NO_KEY = -1, SQLITE_MOST_INDEX_COLUMNS = 2 };

/* Fills the cells of one row. Any thread may call it, in any order. */
typedef void RowFiller(const void *source, size_t row, Cell *cells);

typedef struct {
    RowFiller *fill;
    const void *source;
    size_t count, column_count;
    int key_column; /* The INTEGER PRIMARY KEY, whose values rise from row to row; or SQLITE_NO_KEY. */
} SqliteRows;

typedef struct {
    const char *type, *name, *table, *sql;
    uint32_t root;
} SqliteSchemaRow;

typedef struct {
    Output *output;
    Arena arena;
    uint64_t page_count;
    VEC(SqliteSchemaRow) schema;
} SqliteFile;

void sqlite_begin(SqliteFile *file, Output *output);

void sqlite_add_table(SqliteFile *file, const char *name, const char *sql, const SqliteRows *rows);

/* An index on columns that hold an integer in every row, for a table without a key column. */
void sqlite_add_index(SqliteFile *file, const char *name, const char *table, const char *sql, const SqliteRows *rows,
                      const int *columns, size_t column_count);

void sqlite_add_view(SqliteFile *file, const char *name, const char *sql);

/* Writes the schema and frees everything. Failures to write are kept in the output. */
void sqlite_end(SqliteFile *file);
