#include "codec/sqlite_read.h"

#include <sqlite3.h>

#include "base/buffer.h"
#include "codec/input.h"

#define LARGEST_UNPACKED (16384 * MIB)

static const int open_flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

static bool starts_as_database(const char *path, bool *is_packed)
{
    static const char signature[] = "SQLite format 3";
    char head[sizeof signature] = {0};
    Input input;
    Error ignored;
    if (!input_open(&input, path, &ignored))
        return false;

    *is_packed = input.gzip != NULL;
    input_read(&input, head, sizeof head);
    input_close(&input);
    return memcmp(head, signature, sizeof head) == 0;
}

bool sqlite_is_database(const char *path)
{
    bool is_packed;
    return starts_as_database(path, &is_packed);
}

/* "immutable" is what keeps SQLite from making lock and journal files, and only a URI can ask for it. */
static int open_in_place(SqliteReader *reader, const char *path)
{
    Buffer uri = {0};
    buffer_text(&uri, *path == '/' ? "file://" : "file:");
    for (const char *c = path; *c; c++)
        buffer_printf(&uri, strchr("%?#", *c) ? "%%%02x" : "%c", *c);
    buffer_add(&uri, "?immutable=1", sizeof "?immutable=1");

    int status = sqlite3_open_v2(uri.at, &reader->db, open_flags, NULL);
    buffer_free(&uri);
    return status;
}

static int open_in_memory(SqliteReader *reader, Str bytes)
{
    enum { JOURNAL_KIND_AT = 18 };
    unsigned char *image = (unsigned char *)bytes.at;
    if (bytes.len > JOURNAL_KIND_AT + 1) /* A database in memory cannot be in WAL mode. */
        image[JOURNAL_KIND_AT] = image[JOURNAL_KIND_AT + 1] = 1;

    int status = sqlite3_open_v2(":memory:", &reader->db, open_flags, NULL);
    return status != SQLITE_OK ? status
                               : sqlite3_deserialize(reader->db, "main", image, (sqlite3_int64)bytes.len,
                                                     (sqlite3_int64)bytes.len, SQLITE_DESERIALIZE_READONLY);
}

bool sqlite_reader_open(SqliteReader *reader, const char *path, Error *err)
{
    *reader = (SqliteReader){0};
    bool is_packed;
    Str bytes;
    if (!starts_as_database(path, &is_packed))
        return error_set(err, STATUS_INVALID, "%s: empty, unreadable or not a SQLite database", path);
    if (is_packed && !input_read_all(&reader->unpacked, path, LARGEST_UNPACKED, &bytes, err))
        return false;

    int status = is_packed ? open_in_memory(reader, bytes) : open_in_place(reader, path);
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
    arena_free(&reader->unpacked);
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

bool sqlite_reader_is_null(const SqliteReader *reader, int column)
{
    return sqlite3_column_type(reader->statement, column) == SQLITE_NULL;
}

double sqlite_reader_real(const SqliteReader *reader, int column)
{
    return sqlite3_column_double(reader->statement, column);
}

Str sqlite_reader_text(const SqliteReader *reader, int column)
{
    const char *text = (const char *)sqlite3_column_text(reader->statement, column);
    return text ? (Str){text, (size_t)sqlite3_column_bytes(reader->statement, column)} : str_of("");
}
