/* query.h: runs a query for a command, and prints its rows. */
#pragma once
#include "analysis/sql.h"
#include "app/cli/command.h"

/* What every command that calls `print_query` takes, besides a "path" and `analysis_parameters`. */
extern const Parameter query_parameters[];

#define TIMEOUT_PARAMETER \
    {"timeout", PARAMETER_NUMBER, "S", "Stop the query after so many seconds", .least = 1, .most = INT32_MAX}

/* Asks the model of the path, or with `is_raw` the file's own tables. */
bool run_query(Invocation *invocation, SqlQuery query, bool is_raw, SqlSink *sink, void *context, Error *err);

/* `usual_limit` is the count of rows without --limit; 0 for all. A name such as ":pattern" in the query stands for
 * the command's parameter. */
bool print_query(Invocation *invocation, const char *text, bool is_raw, size_t usual_limit, Error *err);

bool print_table(Invocation *invocation, const Table *table, Error *err);
