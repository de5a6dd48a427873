#include "analysis/sql.h"

#include <inttypes.h>

#include "analysis/derived.h"
#include "analysis/sql_tables.h"
#include "base/clock.h"
#include "base/text.h"

enum { CELLS_PER_BATCH = 64 * 1024, STEPS_PER_CLOCK_READING = 4096 };

static const char only_reads[] = "only queries that read are allowed";

typedef struct {
    Detail detail;
    Derivation derivation;
} Needs;

static int authorize(void *context, int action, const char *first, const char *second, const char *db, const char *view)
{
    (void)db, (void)view;
    Needs *needs = context;

    switch (action) {
    case SQLITE_READ:
        needs->derivation |= derivation_for(first);
        needs->detail |= profile_detail_for(first, second ? second : "") | derivation_detail(needs->derivation);
        return SQLITE_OK;
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return sqlite3_stricmp(second, "load_extension") && sqlite3_stricmp(second, "fts3_tokenizer") ? SQLITE_OK
                                                                                                      : SQLITE_DENY;
    case SQLITE_PRAGMA:
        return sqlite3_strlike("table\\_%", first, '\\') == 0 ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE: /* SQLite asks this when it sets up json_each and the like. A real update is not read-only. */
        return strcmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static bool fail(sqlite3 *db, Error *err)
{
    const char *message = sqlite3_errmsg(db);
    bool writes = sqlite3_errcode(db) == SQLITE_AUTH || strstr(message, "may not be modified");
    if (writes)
        return error_set(err, STATUS_INVALID, "query: %s", only_reads);

    const char *hint =
        str_starts_with(str_of(message), "no such") ? "; `anyprof sql --schema` lists tables and columns" : "";
    return error_set(err, sqlite3_errcode(db) == SQLITE_NOMEM ? STATUS_INTERNAL : STATUS_INVALID, "query: %s%s",
                     message, hint);
}

static bool prepare(sqlite3 *db, const char *query, sqlite3_stmt **statement, Error *err)
{
    const char *rest;
    if (sqlite3_prepare_v2(db, query, -1, statement, &rest) != SQLITE_OK)
        return fail(db, err);
    if (!*statement)
        return error_set(err, STATUS_INVALID, "query: it is empty");
    if (!sqlite3_stmt_readonly(*statement) || !sqlite3_column_count(*statement))
        return error_set(err, STATUS_INVALID, "query: %s", only_reads);

    sqlite3_stmt *second = NULL;
    bool alone = sqlite3_prepare_v2(db, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return alone || error_set(err, STATUS_INVALID, "query: give one statement at a time");
}

/* SQL can make any bytes. Text is kept as valid UTF-8, and a blob as hex digits. */
static Str keep_text(Arena *arena, const void *bytes, int size, bool as_hex, Buffer *scratch)
{
    scratch->len = 0;
    for (int i = 0; as_hex && i < size; i++)
        buffer_printf(scratch, "%02x", ((const unsigned char *)bytes)[i]);
    if (!as_hex)
        buffer_valid_utf8(scratch, (Str){bytes, (size_t)size});
    return arena_str(arena, buffer_view(scratch));
}

static Cell read_cell(sqlite3_stmt *statement, int column, Arena *arena, Buffer *scratch)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER)
        return cell_int(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return cell_real(sqlite3_column_double(statement, column));
    if (type == SQLITE_NULL)
        return cell_null();

    const void *bytes = sqlite3_column_blob(statement, column);
    return cell_str(keep_text(arena, bytes, sqlite3_column_bytes(statement, column), type == SQLITE_BLOB, scratch));
}

static const Column *read_columns(sqlite3_stmt *statement, Arena *arena, Buffer *scratch)
{
    int count = sqlite3_column_count(statement);
    Column *columns = ARENA_ARRAY(arena, Column, (size_t)count);
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(statement, i);
        columns[i].name = keep_text(arena, name, name ? (int)strlen(name) : 0, false, scratch).at;
    }
    return columns;
}

static int deliver_rows(sqlite3_stmt *statement, size_t left, SqlSink *sink, void *context, Arena *arena)
{
    Buffer scratch = {0};
    const Column *columns = read_columns(statement, arena, &scratch);
    size_t width = (size_t)sqlite3_column_count(statement);
    Cell *cells = ARENA_ARRAY(arena, Cell, CELLS_PER_BATCH);
    int status = SQLITE_ROW;

    while (status == SQLITE_ROW) {
        Arena texts = {0};
        size_t count = 0;
        for (; count < MIN(CELLS_PER_BATCH / width, left) && (status = sqlite3_step(statement)) == SQLITE_ROW; count++)
            for (size_t i = 0; i < width; i++)
                cells[count * width + i] = read_cell(statement, (int)i, &texts, &scratch);

        Table batch = table_of_cells(&texts, "result", columns, width, cells, count);
        if ((status == SQLITE_ROW || status == SQLITE_DONE) && (!sink(context, &batch) || !(left -= count)))
            status = SQLITE_DONE;
        arena_free(&texts);
    }

    buffer_free(&scratch);
    return status;
}

static bool open_profile(sqlite3 **db, const Profile *profile, Derived derived, Arena *arena, Error *err)
{
    Stores stores = stores_with_derived(arena, profile, derived);
    if (sqlite3_open_v2(":memory:", db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        sql_tables_create(*db, arena, stores.at, stores.count, &profile->strings) != SQLITE_OK ||
        sqlite3_exec(*db, "PRAGMA cache_size = -262144; PRAGMA query_only = ON", NULL, NULL, NULL) != SQLITE_OK)
        return error_set(err, STATUS_INTERNAL, "SQLite did not start: %s", sqlite3_errmsg(*db));
    return true;
}

static int is_overdue(void *deadline_ns)
{
    return clock_steady_ns() > *(const int64_t *)deadline_ns;
}

static bool execute(sqlite3 *db, sqlite3_stmt *statement, const SqlQuery *query, SqlSink *sink, void *context,
                    Error *err)
{
    for (int i = 1; query->value_of && i <= sqlite3_bind_parameter_count(statement); i++) {
        const char *name = sqlite3_bind_parameter_name(statement, i);
        sqlite3_bind_text(statement, i, name ? query->value_of(query->source, name + 1) : NULL, -1, SQLITE_STATIC);
    }

    Arena arena = {0};
    int64_t deadline_ns = clock_steady_ns() + query->seconds * 1000000000;
    sqlite3_progress_handler(db, STEPS_PER_CLOCK_READING, query->seconds ? is_overdue : NULL, &deadline_ns);
    int status = deliver_rows(statement, query->most_rows ? query->most_rows : SIZE_MAX, sink, context, &arena);
    sqlite3_progress_handler(db, 0, NULL, NULL);
    arena_free(&arena);

    if (status == SQLITE_INTERRUPT)
        return error_set(err, STATUS_INVALID, "query: stopped after %" PRId64 " s, the limit", query->seconds);
    return status == SQLITE_DONE || fail(db, err);
}

/* Without a sink it is only prepared. */
static bool ask(sqlite3 *db, const SqlQuery *query, Needs *needs, SqlSink *sink, void *context, Error *err)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(db, SQLITE_LIMIT_COLUMN, TABLE_MOST_COLUMNS);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);

    bool ok = sqlite3_set_authorizer(db, authorize, needs) == SQLITE_OK && prepare(db, query->text, &statement, err) &&
              (!sink || execute(db, statement, query, sink, context, err));
    sqlite3_finalize(statement);
    sqlite3_set_authorizer(db, NULL, NULL);
    return ok;
}

bool sql_run_on_database(sqlite3 *db, const SqlQuery *query, SqlSink *sink, void *context, Error *err)
{
    Needs ignored = {0};
    return ask(db, query, &ignored, sink, context, err);
}

static bool run(const Profile *profile, const SqlQuery *query, Needs *needs, SqlSink *sink, void *context, Error *err)
{
    Arena arena = {0};
    sqlite3 *db = NULL;

    Derived derived = query->derived ? *query->derived : derive(&arena, profile, needs->derivation);
    bool ok = open_profile(&db, profile, derived, &arena, err) && ask(db, query, needs, sink, context, err);
    sqlite3_close(db);
    arena_free(&arena);
    return ok;
}

static bool find_needs(const char *query, Needs *needs, Error *err)
{
    Profile empty;
    profile_init(&empty);
    *needs = (Needs){0};
    bool ok = run(&empty, &(SqlQuery){.text = query}, needs, NULL, NULL, err);
    profile_free(&empty);

    /* The authorizer is not told of the columns that these joins compare. */
    if (str_contains_any_case(str_of(query), "using") || str_contains_any_case(str_of(query), "natural"))
        *needs = (Needs){DETAIL_ALL, DERIVED_COLLECTIVES | DERIVED_PATH};
    return ok;
}

bool sql_check(const char *query, Detail *detail, Error *err)
{
    Needs needs;
    bool ok = find_needs(query, &needs, err);
    *detail = needs.detail;
    return ok;
}

Derivation sql_derivation(const char *query)
{
    Needs needs;
    Error ignored;
    find_needs(query, &needs, &ignored);
    return needs.derivation;
}

bool sql_run(const Profile *profile, const SqlQuery *query, SqlSink *sink, void *context, Error *err)
{
    Needs needs;
    return find_needs(query->text, &needs, err) && run(profile, query, &needs, sink, context, err);
}

void sql_limit_memory(uint64_t bytes)
{
    sqlite3_hard_heap_limit64((int64_t)bytes);
}
