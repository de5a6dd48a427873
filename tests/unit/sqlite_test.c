/* What our page writer wrote, as the SQLite library reads it. */
#include <sqlite3.h>
#include <stdio.h>

#include "base/text.h"
#include "table/table.h"
#include "unit.h"

enum { COLUMN_COUNT = 4, LONGEST_TEXT = 200000 };

static const char path[] = "./written.db";
static char letters[LONGEST_TEXT];

static Cell random_cell(size_t longest_text)
{
    switch (random_below(4)) {
    case 0:
        return cell_null();
    case 1:
        return cell_int(random_int());
    case 2:
        return cell_real((double)random_int() / 7);
    default:
        return cell_str((Str){letters, random_below(longest_text)});
    }
}

static Table random_table(Arena *arena, size_t count, size_t longest_text, bool keyed)
{
    static const Column columns[][COLUMN_COUNT] = {
        {{"a", SQL_INTEGER}, {"b", SQL_INTEGER}, {"c", "BLOB"}, {"d", "BLOB"}},
        {{"a", SQL_KEY}, {"b", SQL_INTEGER}, {"c", "BLOB"}, {"d", "BLOB"}},
    };
    Cell *cells = ARENA_ARRAY(arena, Cell, count * COLUMN_COUNT);
    int64_t key = -1000;
    for (Cell *row = cells; row < cells + count * COLUMN_COUNT; row += COLUMN_COUNT) {
        key += 1 + (int64_t)random_below(1 << 20);
        row[0] = cell_int(keyed ? key : random_int() % 5);
        row[1] = cell_int(random_int());
        row[2] = random_cell(longest_text);
        row[3] = random_cell(longest_text);
    }
    return table_of_cells(arena, "t", columns[keyed], COLUMN_COUNT, cells, count);
}

static void write_database(const Table *table, bool indexed)
{
    Outputs outputs;
    SqliteFile file;
    Error err;
    outputs_init(&outputs);
    sqlite_begin(&file, outputs_add(&outputs, ".", path + 2));
    table_write_sqlite(table, &file);
    if (indexed)
        table_write_sqlite_index(table, "i", "a,b", &file);
    sqlite_end(&file);
    assert_true(outputs_publish(&outputs, &err));
    outputs_free(&outputs);
}

static void assert_cell(sqlite3_stmt *statement, int column, const Cell *cell)
{
    int type = sqlite3_column_type(statement, column);
    if (cell->kind == CELL_INT) {
        assert_true(type == SQLITE_INTEGER && sqlite3_column_int64(statement, column) == cell->integer);
    } else if (cell->kind == CELL_REAL) {
        assert_true(sqlite3_column_double(statement, column) == cell->real);
    } else if (cell->kind == CELL_TEXT) {
        assert_int_equal(type, SQLITE_TEXT);
        assert_true(str_equal(str_of((const char *)sqlite3_column_text(statement, column)), cell_view(cell)));
    } else {
        assert_int_equal(type, SQLITE_NULL);
    }
}

static void assert_rows(sqlite3 *db, const Table *table)
{
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_prepare_v2(db, "SELECT * FROM t ORDER BY rowid", -1, &statement, NULL), SQLITE_OK);
    for (size_t row = 0; row < table->row_count; row++) {
        Cell cells[COLUMN_COUNT];
        table->fill(table->source, row, cells);
        assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
        for (int column = 0; column < COLUMN_COUNT; column++)
            assert_cell(statement, column, &cells[column]);
    }
    assert_int_equal(sqlite3_step(statement), SQLITE_DONE);
    sqlite3_finalize(statement);
}

static void assert_intact(sqlite3 *db)
{
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_prepare_v2(db, "PRAGMA integrity_check", -1, &statement, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    assert_string_equal((const char *)sqlite3_column_text(statement, 0), "ok");
    sqlite3_finalize(statement);
}

TEST(tables_read_back_and_can_be_changed)
{
    for (size_t i = 0; i < sizeof letters; i++)
        letters[i] = (char)('a' + random_below(26));

    for (size_t round = 0; round < 120; round++) {
        Arena arena = {0};
        bool long_text = round % 3 == 0, keyed = round % 2;
        size_t count = round < 4 ? round / 2 : round > 117 ? 300000 : random_below(long_text ? 200 : 9000);
        Table table = random_table(&arena, count, long_text ? LONGEST_TEXT >> random_below(6) : 40, keyed);
        write_database(&table, !keyed);

        sqlite3 *db;
        assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
        assert_intact(db);
        assert_rows(db, &table);

        const char *change = "PRAGMA synchronous = OFF; CREATE TABLE u (x); DELETE FROM t WHERE b % 3; "
                             "INSERT INTO t (b) VALUES (1)";
        assert_int_equal(sqlite3_exec(db, change, NULL, NULL, NULL), SQLITE_OK);
        assert_intact(db);

        sqlite3_close(db);
        remove(path);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_read_back_and_can_be_changed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
