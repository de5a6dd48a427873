/* sql.h: SQLite queries over a profile's tables, in place. */
#pragma once
#include "analysis/derived.h"
#include "table/table.h"

/* Gets the result a batch of rows at a time: at least once, so that an empty result still has columns. Returning
 * false stops the query. */
typedef bool SqlSink(void *context, const Table *rows);

/* Finds mistakes in a query before any data is loaded, and tells how much detail it reads. */
bool sql_check(const char *query, Detail *detail, Error *err);

/* What a query that has no mistake needs derived. */
Derivation sql_derivation(const char *query);

/* One statement that only reads. */
typedef struct {
    const char *text;

    /* If set, it gives the text for each name such as ":pattern", or NULL. */
    const char *(*value_of)(const void *source, const char *name);
    const void *source;

    const Derived *derived; /* What `sql_derivation` asks for, if the caller has it. */

    size_t most_rows; /* These two are 0 for no limit. */
    int64_t seconds;
} SqlQuery;

bool sql_run(const Profile *profile, const SqlQuery *query, SqlSink *sink, void *context, Error *err);

/* For all queries of this process. */
void sql_limit_memory(uint64_t bytes);

struct sqlite3;
bool sql_run_on_database(struct sqlite3 *db, const SqlQuery *query, SqlSink *sink, void *context, Error *err);
