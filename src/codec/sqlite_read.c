#include "codec/sqlite_read.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/hidden.h"
#include "base/path.h"
#include "codec/input.h"

static const int open_flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

typedef struct {
    bool is_packed;
    uint64_t stored_size, page_size;
} Head;

static bool starts_as_database(const char *path, Head *head)
{
    enum { PAGE_SIZE_AT = 16 };
    uint8_t bytes[PAGE_SIZE_AT + 2] = {0};
    Input input;
    Error ignored;
    if (!input_open(&input, path, &ignored))
        return false;

    input_read(&input, bytes, sizeof bytes);
    uint64_t page_size = (uint64_t)bytes[PAGE_SIZE_AT] << 8 | bytes[PAGE_SIZE_AT + 1];
    *head = (Head){!input_is_plain(&input), input.stored_size, page_size > 1 ? page_size : 65536};
    input_close(&input);
    return memcmp(bytes, "SQLite format 3", PAGE_SIZE_AT) == 0;
}

bool sqlite_is_database(const char *path)
{
    return starts_as_database(path, &(Head){0});
}

static bool has_companion(const char *path, const char *suffix)
{
    Arena arena = {0};
    struct stat info;
    bool found = stat(arena_printf(&arena, "%s%s", path, suffix), &info) == 0 && info.st_size > 0;
    arena_free(&arena);
    return found;
}

/* A writer holds a write lock on SQLite's lock bytes, or in WAL mode only a read lock. */
bool sqlite_is_locked(const char *path)
{
    struct flock lock = {.l_type = has_companion(path, "-shm") ? F_WRLCK : F_RDLCK, .l_start = 1 << 30, .l_len = 512};
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool locked = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
    return locked;
}

static bool copy_privately(SqliteReader *reader, const char *path, Error *err)
{
    static const char *const suffixes[] = {"", "-wal", "-journal"};
    const char *chosen = getenv("TMPDIR"), *temporary = chosen && *chosen ? chosen : "/tmp";
    const char *folder = hidden_name(&reader->arena, temporary);
    if (mkdir(folder, 0700) != 0)
        return error_system(err, errno, "make a folder in it", temporary);

    reader->private_folder = folder;
    hidden_remember(path_join(&reader->arena, folder, "db-shm"));

    Outputs copies;
    outputs_init(&copies);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(suffixes); i++) {
        const char *name = arena_printf(&reader->arena, "db%s", suffixes[i]);
        hidden_remember(path_join(&reader->arena, folder, name));
        if (has_companion(path, suffixes[i]))
            ok = input_copy(arena_printf(&reader->arena, "%s%s", path, suffixes[i]), outputs_add(&copies, folder, name),
                            err);
    }

    ok = ok && outputs_publish(&copies, err);
    outputs_free(&copies);
    return ok;
}

static int open_copy(SqliteReader *reader)
{
    const char *path = path_join(&reader->arena, reader->private_folder, "db");
    return sqlite3_open_v2(path, &reader->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
}

static int read_schema(SqliteReader *reader)
{
    return sqlite3_exec(reader->db, "SELECT 1 FROM sqlite_master LIMIT 1", NULL, NULL, NULL);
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
    Head head;
    Str bytes = {0};
    if (!starts_as_database(path, &head))
        return input_check(path, err) && error_set(err, STATUS_INVALID, "%s: empty or not a SQLite database", path);

    bool needs_recovery = has_companion(path, "-wal") || has_companion(path, "-journal");
    if (needs_recovery && !copy_privately(reader, path, err))
        return false;
    if (!needs_recovery && head.is_packed && !input_read_all(&reader->arena, path, SIZE_MAX, &bytes, err))
        return false;

    int status = needs_recovery   ? open_copy(reader)
                 : head.is_packed ? open_in_memory(reader, bytes)
                                  : open_in_place(reader, path);
    if (status == SQLITE_OK) {
        sqlite3_db_config(reader->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_db_config(reader->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL); /* One could run for ever. */
        status = read_schema(reader);
    }

    /* SQLite reads zeros for the missing part of a last page, and says nothing. */
    uint64_t size = !head.is_packed ? head.stored_size : bytes.len;
    if (size % head.page_size)
        return error_set(err, STATUS_INVALID, "%s: cut short at byte %" PRIu64 ", inside a page", path, size);
    return status == SQLITE_OK || error_set(err, STATUS_INVALID, "%s: %s", path, sqlite3_errmsg(reader->db));
}

bool sqlite_reader_salvage(SqliteReader *reader)
{
    reader->damaged = reader->db &&
                      sqlite3_db_config(reader->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL) == SQLITE_OK &&
                      read_schema(reader) == SQLITE_OK;
    return reader->damaged;
}

void sqlite_reader_close(SqliteReader *reader)
{
    sqlite3_finalize(reader->statement);
    sqlite3_close(reader->db);

    Error ignored;
    if (reader->private_folder)
        path_remove_tree(reader->private_folder, &ignored);
    arena_free(&reader->arena);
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
