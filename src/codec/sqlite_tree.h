/* sqlite_tree.h: whole b-trees, built from the leaves up. Each function returns the number of the root page. */
#pragma once
#include "codec/sqlite_file.h"

uint32_t sqlite_table_tree(SqliteFile *file, const SqliteRows *rows);
uint32_t sqlite_index_tree(SqliteFile *file, const SqliteRows *rows, const int *columns, size_t column_count);

/* A finished page, and the key that separates it from the next one. */
typedef struct {
    uint32_t page;
    uint64_t key;
} SqliteChild;

typedef VEC(SqliteChild) SqliteChildren;

/* Writes the part of an interior cell that follows the page number, and returns its end. */
typedef uint8_t *SqliteKeyWriter(const void *source, uint64_t key, uint8_t *at);

typedef struct {
    int page_kind;
    size_t most_key_size;
    SqliteKeyWriter *write_key;
    const void *source;
} SqliteInterior;

/* Builds the levels above `children`, which it overwrites. */
uint32_t sqlite_build_interior(SqliteFile *file, SqliteChildren *children, const SqliteInterior *interior);

/* Writes finished pages at the end of the file, and empties the buffer. */
void sqlite_append_pages(SqliteFile *file, Buffer *pages);
