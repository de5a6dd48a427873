/* sqlite_read.h: queries on a database file that is finished. Nothing is ever written beside it. */
#pragma once
#include "base/error.h"

typedef struct {
    struct sqlite3 *db;
    struct sqlite3_stmt *statement;
    bool damaged; /* Sticky: a query stopped before its end. */
} SqliteReader;

/* The reader needs closing either way. */
bool sqlite_reader_open(SqliteReader *reader, const char *path, Error *err);
void sqlite_reader_close(SqliteReader *reader);

/* Starts a query, ending the one before. False when it names a table or column that is not there. */
bool sqlite_reader_query(SqliteReader *reader, const char *sql);
bool sqlite_reader_next(SqliteReader *reader);

int64_t sqlite_reader_int(const SqliteReader *reader, int column);
