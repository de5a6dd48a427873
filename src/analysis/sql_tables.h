/* sql_tables.h: stores as SQLite virtual tables. Only sql.c uses it. */
#pragma once
#include <sqlite3.h>

#include "table/store.h"

/* Indexes are built in `arena` as queries need them. Everything given must outlive the connection. */
int sql_tables_create(sqlite3 *db, Arena *arena, const Store *stores, size_t count, const Interner *strings);
