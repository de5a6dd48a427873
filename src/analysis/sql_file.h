/* sql_file.h: queries on a file's own tables, for what the model does not hold. */
#pragma once
#include "analysis/sql.h"
#include "base/notices.h"

/* A SQLite database is itself. A CSV file is the table `file`. A JSON file is that table's one `document`. */
bool sql_run_on_file(const char *path, const SqlQuery *query, SqlSink *sink, void *context, Notices *notices,
                     Error *err);
