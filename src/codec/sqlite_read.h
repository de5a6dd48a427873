/* sqlite_read.h: queries on a database file that is finished, gzipped or not. Nothing is ever written beside it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    struct sqlite3 *db;
    struct sqlite3_stmt *statement;
    Arena arena;
    const char *private_folder; /* Where a copy lies, if one was needed. */
    bool damaged;               /* Sticky: a query stopped before its end. */
} SqliteReader;

bool sqlite_is_database(const char *path);

/* Whether another process is writing it. */
bool sqlite_is_locked(const char *path);

/* A database that a crash left with a journal or a WAL file is recovered in a private copy. The reader needs closing
 * either way. */
bool sqlite_reader_open(SqliteReader *reader, const char *path, Error *err);
void sqlite_reader_close(SqliteReader *reader);

/* After opening failed: whether the pages that are there can still be read, as in a file that is cut short. */
bool sqlite_reader_salvage(SqliteReader *reader);

/* Starts a query, ending the one before. False when it names a table or column that is not there; it has no rows. */
bool sqlite_reader_query(SqliteReader *reader, const char *sql);
bool sqlite_reader_next(SqliteReader *reader);

#define FOR_EACH_ROW(reader, sql) for (sqlite_reader_query(reader, sql); sqlite_reader_next(reader);)

bool sqlite_reader_is_null(const SqliteReader *reader, int column);
int64_t sqlite_reader_int(const SqliteReader *reader, int column);
double sqlite_reader_real(const SqliteReader *reader, int column);

/* Valid until the next row. */
Str sqlite_reader_text(const SqliteReader *reader, int column);
