#include "codec/sqlite_file.h"

#include "codec/sqlite_page.h"
#include "codec/sqlite_record.h"
#include "codec/sqlite_tree.h"

void sqlite_begin(SqliteFile *file, Output *output)
{
    *file = (SqliteFile){.output = output, .page_count = 1}; /* The first page is written last. */
}

static void add_to_schema(SqliteFile *file, SqliteSchemaRow row)
{
    row.name = arena_copy(&file->arena, str_of(row.name));
    row.table = arena_copy(&file->arena, str_of(row.table));
    row.sql = arena_copy(&file->arena, str_of(row.sql));
    *VEC_ADD(&file->arena, &file->schema) = row;
}

void sqlite_add_table(SqliteFile *file, const char *name, const char *sql, const SqliteRows *rows)
{
    add_to_schema(file, (SqliteSchemaRow){"table", name, name, sql, sqlite_table_tree(file, rows)});
}

void sqlite_add_index(SqliteFile *file, const char *name, const char *table, const char *sql, const SqliteRows *rows,
                      const int *columns, size_t column_count)
{
    uint32_t root = sqlite_index_tree(file, rows, columns, column_count);
    add_to_schema(file, (SqliteSchemaRow){"index", name, table, sql, root});
}

void sqlite_add_view(SqliteFile *file, const char *name, const char *sql)
{
    add_to_schema(file, (SqliteSchemaRow){"view", name, name, sql, 0});
}

static void fill_schema_row(const void *source, size_t row, Cell *cells)
{
    const SqliteSchemaRow *entry = (const SqliteSchemaRow *)source + row;
    cells[0] = cell_text(entry->type);
    cells[1] = cell_text(entry->name);
    cells[2] = cell_text(entry->table);
    cells[3] = cell_int(entry->root);
    cells[4] = cell_text(entry->sql);
}

static void put_file_header(uint8_t *page, uint32_t last_page)
{
    static const uint8_t versions_and_fractions[] = {1, 1, 0, 64, 32, 32};
    memcpy(page, "SQLite format 3", 16);
    store_be16(page + 16, SQLITE_PAGE_SIZE);
    memcpy(page + 18, versions_and_fractions, sizeof versions_and_fractions);

    store_be32(page + 24, 1); /* Change counter. */
    store_be32(page + 28, last_page);
    store_be32(page + 40, 1);       /* Schema cookie. */
    store_be32(page + 44, 4);       /* Schema format. */
    store_be32(page + 56, 1);       /* UTF-8. */
    store_be32(page + 92, 1);       /* The change for which the page count holds. */
    store_be32(page + 96, 3040001); /* The library version whose format this is. */
}

/* The schema's root must be the first page, which has less room than the others. It gets no cells, only a right
 * child: the library leaves it so too, whenever the schema outgrows it. */
void sqlite_end(SqliteFile *file)
{
    uint8_t page[SQLITE_PAGE_SIZE] = {0}, *root = page + SQLITE_FILE_HEADER_SIZE;
    root[0] = PAGE_TABLE_LEAF;
    store_be16(root + 5, SQLITE_PAGE_SIZE);

    if (file->schema.count) {
        SqliteRows rows = {fill_schema_row, file->schema.at, file->schema.count, 5, SQLITE_NO_KEY};
        root[0] = PAGE_TABLE_INTERIOR;
        store_be32(root + 8, sqlite_table_tree(file, &rows));
    }

    uint32_t last_page = page_number(file->page_count - 1);
    put_file_header(page, last_page);
    pages_write(file->output, 0, (Str){(const char *)page, sizeof page});

    file->output->size = (uint64_t)last_page * SQLITE_PAGE_SIZE;
    output_finish(file->output);
    arena_free(&file->arena);
}
