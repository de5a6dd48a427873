#include "codec/sqlite_read.h"

#include <sqlite3.h>

#include "base/buffer.h"

/* "immutable" is what keeps SQLite from making lock and journal files, and only a URI can ask for it. */
bool sqlite_reader_open(SqliteReader *reader, const char *path, Error *err)
{
    *reader = (SqliteReader){0};
    Buffer uri = {0};
    buffer_text(&uri, *path == '/' ? "file://" : "file:");
    for (const char *c = path; *c; c++)
        buffer_printf(&uri, strchr("%?#", *c) ? "%%%02x" : "%c", *c);
    buffer_add(&uri, "?immutable=1", sizeof "?immutable=1");

    int status =
        sqlite3_open_v2(uri.at, &reader->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    buffer_free(&uri);

    if (status == SQLITE_OK) {
        sqlite3_db_config(reader->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_db_config(reader->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL); /* One could run for ever. */
        status = sqlite3_exec(reader->db, "SELECT 1 FROM sqlite_master LIMIT 1", NULL, NULL, NULL);
    }
    return status == SQLITE_OK || error_set(err, STATUS_INVALID, "%s: %s", path, sqlite3_errmsg(reader->db));
}

void sqlite_reader_close(SqliteReader *reader)
{
    sqlite3_finalize(reader->statement);
    sqlite3_close(reader->db);
}

bool sqlite_reader_query(SqliteReader *reader, const char *sql)
{
    sqlite3_finalize(reader->statement);
    return sqlite3_prepare_v2(reader->db, sql, -1, &reader->statement, NULL) == SQLITE_OK;
}

bool sqlite_reader_next(SqliteReader *reader)
{
    int status = reader->statement ? sqlite3_step(reader->statement) : SQLITE_DONE;
    reader->damaged |= status != SQLITE_ROW && status != SQLITE_DONE;
    return status == SQLITE_ROW;
}

int64_t sqlite_reader_int(const SqliteReader *reader, int column)
{
    return sqlite3_column_int64(reader->statement, column);
}
