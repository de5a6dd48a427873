#include "analysis/sql_file.h"

#include <sqlite3.h>

#include "base/text.h"
#include "codec/csv_read.h"
#include "codec/json_read.h"
#include "codec/sqlite_read.h"

/* A larger decimal is a time stamp. It stays text, since it would lose digits. */
enum { MOST_WHOLE_DIGITS = 12 };

static bool fail(sqlite3 *db, const char *path, Error *err)
{
    return error_set(err, STATUS_INVALID, "%s: %s", path, sqlite3_errmsg(db));
}

static void bind_cell(sqlite3_stmt *insert, int position, Str text)
{
    int64_t integer;
    double real;
    if (!text.len)
        sqlite3_bind_null(insert, position);
    else if (str_to_i64(text, &integer))
        sqlite3_bind_int64(insert, position, integer);
    else if (str_before_last(text, '.').len <= MOST_WHOLE_DIGITS && str_to_double(text, &real))
        sqlite3_bind_double(insert, position, real);
    else
        sqlite3_bind_text(insert, position, text.at, (int)text.len, SQLITE_STATIC);
}

/* A repeated name gets its position. */
static bool create_table(sqlite3 *db, CsvReader *csv, sqlite3_stmt **insert)
{
    sqlite3_str *create = sqlite3_str_new(db), *values = sqlite3_str_new(db);
    for (int i = 0; i < (int)MIN(csv->header.count, (size_t)TABLE_MOST_COLUMNS); i++) {
        const char *name = arena_copy(&csv->arena, csv->header.at[i]);
        sqlite3_str_appendf(create, "%s\"%w", i ? "," : "CREATE TABLE file (", name);
        sqlite3_str_appendf(create, csv_column(csv, name) == i ? "\"" : "_%d\"", i + 1);
        sqlite3_str_appendf(values, "%s?", i ? "," : "INSERT INTO file VALUES (");
    }
    sqlite3_str_appendall(create, "); BEGIN");
    sqlite3_str_appendall(values, ")");

    bool ok = sqlite3_exec(db, sqlite3_str_value(create), NULL, NULL, NULL) == SQLITE_OK &&
              sqlite3_prepare_v2(db, sqlite3_str_value(values), -1, insert, NULL) == SQLITE_OK;
    sqlite3_free(sqlite3_str_finish(create));
    sqlite3_free(sqlite3_str_finish(values));
    return ok;
}

static bool load_csv(sqlite3 *db, const char *path, Notices *notices, Error *err)
{
    CsvReader csv;
    if (!csv_open(&csv, path, err))
        return false;

    sqlite3_stmt *insert = NULL;
    bool ok = create_table(db, &csv, &insert);
    while (ok && csv_next(&csv)) {
        for (int i = 0; i < (int)csv.header.count; i++)
            bind_cell(insert, i + 1, csv_cell(&csv, i));
        ok = sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
    }

    Error damage;
    ok = ok || fail(db, path, err);
    sqlite3_finalize(insert);
    if (!csv_close(&csv, &damage))
        notice_error(notices, path, "", &damage);
    return ok;
}

static bool load_json(sqlite3 *db, const char *path, Error *err)
{
    Arena arena = {0};
    const Json *root;
    sqlite3_stmt *create = NULL;
    bool ok = json_parse_file(&arena, path, &root, err);
    ok = ok && ((sqlite3_prepare_v2(db, "CREATE TABLE file AS SELECT ? AS document", -1, &create, NULL) == SQLITE_OK &&
                 sqlite3_bind_text(create, 1, root->source.at, (int)root->source.len, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_step(create) == SQLITE_DONE) ||
                fail(db, path, err));

    sqlite3_finalize(create);
    arena_free(&arena);
    return ok;
}

static bool load_text(sqlite3 **db, const char *path, Notices *notices, Error *err)
{
    char bytes[64];
    Str head;
    if (!input_read_head(path, bytes, sizeof bytes, &head, err))
        return false;

    head = str_trim(without_byte_order_mark(head));
    if (sqlite3_open_v2(":memory:", db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        out_of_memory();
    return str_starts_with(head, "{") || str_starts_with(head, "[") ? load_json(*db, path, err)
                                                                    : load_csv(*db, path, notices, err);
}

bool sql_run_on_file(const char *path, const SqlQuery *query, SqlSink *sink, void *context, Notices *notices,
                     Error *err)
{
    SqliteReader reader = {0};
    bool ok =
        sqlite_is_database(path) ? sqlite_reader_open(&reader, path, err) : load_text(&reader.db, path, notices, err);
    if (ok)
        sqlite3_db_config(reader.db, SQLITE_DBCONFIG_ENABLE_VIEW, 1, NULL);

    ok = ok && sql_run_on_database(reader.db, query, sink, context, err);
    sqlite_reader_close(&reader);
    return ok;
}
