/* sql.h: SQLite queries over a profile's tables, in place. */
#pragma once
#include "model/profile.h"
#include "table/table.h"

/* Gets the result a batch of rows at a time: at least once, so that an empty result still has columns. Returning
 * false stops the query. */
typedef bool SqlSink(void *context, const Table *rows);

/* Finds mistakes in a query before any data is loaded, and tells how much detail it reads. */
bool sql_check(const char *query, Detail *detail, Error *err);

/* Runs one statement that only reads. */
bool sql_run(const Profile *profile, const char *query, SqlSink *sink, void *context, Error *err);
