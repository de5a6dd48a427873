/* Tables in a SQLite file. Their names and column names are the program's own, never a profile's. */
#include <ctype.h>

#include "base/text.h"
#include "table/table.h"

static const char *type_of(const Column *column)
{
    return column->sql_type ? column->sql_type : SQL_INTEGER;
}

static bool is_identifier(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!isalpha((unsigned char)*c) && *c != '_' && (c == name || !isdigit((unsigned char)*c)))
            return false;
    return true;
}

static SqliteRows rows_of(const Table *table)
{
    SqliteRows rows = {table->fill, table->source, table->row_count, table->column_count, SQLITE_NO_KEY};
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(type_of(&table->columns[i]), SQL_KEY) == 0)
            rows.key_column = (int)i;
    return rows;
}

void table_write_sqlite(const Table *table, SqliteFile *file)
{
    Buffer sql = {0};
    buffer_printf(&sql, "CREATE TABLE %s (", table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name, *quote = is_identifier(name) ? "" : "\"";
        buffer_printf(&sql, "%s%s%s%s %s", i ? ", " : "", quote, name, quote, type_of(&table->columns[i]));
    }
    buffer_add(&sql, ")", sizeof ")");

    SqliteRows rows = rows_of(table);
    sqlite_add_table(file, table->name, sql.at, &rows);
    buffer_free(&sql);
}

void table_write_sqlite_index(const Table *table, const char *name, const char *columns, SqliteFile *file)
{
    int positions[SQLITE_MOST_INDEX_COLUMNS];
    size_t count = 0;
    for (Str rest = str_of(columns); rest.len && count < COUNT_OF(positions); count++) {
        positions[count] = table_column(table, arena_copy(&file->arena, str_split(&rest, ',')));
        assert(positions[count] >= 0);
    }

    const char *sql = arena_printf(&file->arena, "CREATE INDEX %s ON %s (%s)", name, table->name, columns);
    SqliteRows rows = rows_of(table);
    sqlite_add_index(file, name, table->name, sql, &rows, positions, count);
}
