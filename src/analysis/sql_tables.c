/* A plan narrows the rows that SQLite looks at, and SQLite still tests every constraint on each of them. So a plan
 * may return too many rows, as it does for a value of an odd type, but never too few. */
#include "analysis/sql_tables.h"

#include <math.h>
#include <stdio.h>

#include "analysis/row_index.h"
#include "base/buffer.h"

typedef enum { USE_EQUAL, USE_EXACT, USE_LOWEST, USE_HIGHEST, USE_EARLIEST_END } ConstraintUse;

enum { MOST_CONSTRAINTS = 16 };

typedef struct {
    RowIndexShape shape;
    ConstraintUse uses[MOST_CONSTRAINTS]; /* One for each value that the filter gets. */
    size_t use_count;
    RowIndex *index; /* Built at its first use. */
} Plan;

typedef struct {
    Arena *arena;
    const Store *store;
    const Interner *strings;
    VEC(Plan) plans; /* The first reads every row. */
} Source;

typedef struct {
    sqlite3_vtab base;
    Source *source;
} VirtualTable;

typedef struct {
    sqlite3_vtab_cursor base;
    Source *source;
    RowSearch search;
} Cursor;

/* ---- Planning ---- */

static const Field *field_of_kind(const StoreSchema *schema, FieldKind kind)
{
    for (size_t i = 0; i < schema->field_count; i++)
        if (schema->fields[i].kind == kind)
            return &schema->fields[i];
    return NULL;
}

typedef struct {
    const Field *field; /* NULL when an index is of no use for it. */
    bool is_equal, is_lower, is_upper;
} Constraint;

static Constraint constraint_at(const StoreSchema *schema, sqlite3_index_info *info, int i)
{
    const struct sqlite3_index_constraint *given = &info->aConstraint[i];
    Constraint constraint = {
        .field = &schema->fields[MAX(given->iColumn, 0)], /* The rowid is the id, which comes first. */
        .is_equal = given->op == SQLITE_INDEX_CONSTRAINT_EQ,
        .is_lower = given->op == SQLITE_INDEX_CONSTRAINT_GT || given->op == SQLITE_INDEX_CONSTRAINT_GE,
        .is_upper = given->op == SQLITE_INDEX_CONSTRAINT_LT || given->op == SQLITE_INDEX_CONSTRAINT_LE,
    };

    FieldKind kind = constraint.field->kind;
    bool usable = kind == FIELD_TEXT
                      ? constraint.is_equal && sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0
                      : !field_is_real(kind) && (constraint.is_equal || constraint.is_lower || constraint.is_upper);
    return given->usable && usable ? constraint : (Constraint){0};
}

static bool is_span_field(const Field *field)
{
    return field->kind == FIELD_START || field->kind == FIELD_END;
}

/* An exact id beats everything. Otherwise a span of time is the best range, and any other will do. */
static void choose_range(const StoreSchema *schema, sqlite3_index_info *info, Plan *plan, bool *by_id)
{
    RowIndexShape *shape = &plan->shape;
    for (int i = 0; i < info->nConstraint; i++) {
        Constraint constraint = constraint_at(schema, info, i);
        if (constraint.is_equal && constraint.field->kind == FIELD_ID) {
            *shape = (RowIndexShape){.range = constraint.field};
            *by_id = true;
            return;
        }

        if (!constraint.field || constraint.is_equal || shape->end)
            continue;
        if (is_span_field(constraint.field))
            *shape =
                (RowIndexShape){.range = field_of_kind(schema, FIELD_START), .end = field_of_kind(schema, FIELD_END)};
        else if (!shape->range)
            shape->range = constraint.field;
    }
}

/* False when the plan has no use for the constraint. A row cannot start after it ends, so a latest end is also a
 * latest start. */
static bool find_use(Plan *plan, Constraint constraint, bool by_id, ConstraintUse *use)
{
    RowIndexShape *shape = &plan->shape;
    if (constraint.field == shape->range)
        *use = constraint.is_equal ? USE_EXACT : constraint.is_lower ? USE_LOWEST : USE_HIGHEST;
    else if (constraint.field == shape->end && !constraint.is_equal)
        *use = constraint.is_lower ? USE_EARLIEST_END : USE_HIGHEST;
    else if (constraint.is_equal && !by_id && shape->equal_count < ROW_INDEX_MOST_KEYS)
        *use = USE_EQUAL;
    else
        return false;

    if (*use == USE_EQUAL)
        shape->equal[shape->equal_count++] = constraint.field;
    return true;
}

/* A window closed on both sides holds few rows, and so does any one id or moment. Names, kinds and the ids of small
 * tables are shared by many. */
static double estimate_rows(const Plan *plan, double rows)
{
    bool has_lower = false, has_upper = false;
    for (size_t i = 0; i < plan->use_count; i++) {
        has_lower |= plan->uses[i] == USE_EXACT || plan->uses[i] == USE_LOWEST || plan->uses[i] == USE_EARLIEST_END;
        has_upper |= plan->uses[i] == USE_EXACT || plan->uses[i] == USE_HIGHEST;
    }
    rows = has_lower && has_upper ? log2(rows + 2) : has_lower || has_upper ? rows / 2 : rows;

    for (size_t i = 0; i < plan->shape.equal_count; i++) {
        const Field *field = plan->shape.equal[i];
        bool is_shared = field->kind == FIELD_TEXT || strstr("device_id track_id capture_id", field->name);
        rows = is_shared ? rows / 4 : MIN(rows, 2);
    }
    return MAX(rows, 1);
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    Source *source = ((VirtualTable *)table)->source;
    const StoreSchema *schema = source->store->schema;
    Plan plan = {0};
    bool by_id = false;
    choose_range(schema, info, &plan, &by_id);

    for (int i = 0; i < info->nConstraint && plan.use_count < MOST_CONSTRAINTS; i++) {
        Constraint constraint = constraint_at(schema, info, i);
        if (constraint.field && find_use(&plan, constraint, by_id, &plan.uses[plan.use_count]))
            info->aConstraintUsage[i].argvIndex = (int)++plan.use_count;
    }

    double rows = by_id ? 1 : estimate_rows(&plan, (double)source->store->count);
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = rows + (by_id || !plan.use_count ? 0 : 4);
    info->idxNum = (int)source->plans.count;
    *VEC_ADD(source->arena, &source->plans) = plan;
    return SQLITE_OK;
}

/* ---- Reading ---- */

typedef enum { KEY_FOUND, KEY_MATCHES_NOTHING, KEY_UNUSABLE } KeyResult;

/* A fraction is rounded so that the range it bounds only grows. */
static KeyResult key_of_value(const Source *source, const Field *field, sqlite3_value *value, bool round_up,
                              int64_t *key)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return KEY_MATCHES_NOTHING;

    if (field->kind == FIELD_TEXT && type == SQLITE_TEXT) {
        const char *text = (const char *)sqlite3_value_text(value);
        StrId id;
        bool known = interner_find(source->strings, (Str){text, (size_t)sqlite3_value_bytes(value)}, &id);
        *key = id;
        return known ? KEY_FOUND : KEY_MATCHES_NOTHING;
    }

    if (field->kind == FIELD_TEXT || (type != SQLITE_INTEGER && type != SQLITE_FLOAT))
        return KEY_UNUSABLE;

    double real = sqlite3_value_double(value), whole = round_up ? ceil(real) : floor(real);
    *key = type == SQLITE_INTEGER ? sqlite3_value_int64(value)
           : whole >= 0x1p63      ? INT64_MAX
           : whole < -0x1p63      ? INT64_MIN
                                  : (int64_t)whole;
    return KEY_FOUND;
}

static KeyResult read_query(const Source *source, const Plan *plan, sqlite3_value **values, RowQuery *query)
{
    for (size_t i = 0, equal = 0; i < plan->use_count; i++) {
        ConstraintUse use = plan->uses[i];
        const Field *field = use == USE_EQUAL ? plan->shape.equal[equal] : plan->shape.range;
        int64_t key;
        KeyResult result = key_of_value(source, field, values[i], use == USE_HIGHEST, &key);
        if (result != KEY_FOUND)
            return result;

        if (use == USE_EQUAL)
            query->equal[equal++] = key;
        if (use == USE_EXACT || use == USE_LOWEST)
            query->lowest = MAX(query->lowest, key);
        if (use == USE_EXACT || use == USE_HIGHEST)
            query->highest = MIN(query->highest, key);
        if (use == USE_EARLIEST_END)
            query->earliest_end = MAX(query->earliest_end, key);
    }
    return KEY_FOUND;
}

static const RowIndex *index_of(Source *source, Plan *plan)
{
    FOR_EACH (other, &source->plans)
        if (!plan->index && other->index && memcmp(&other->shape, &plan->shape, sizeof plan->shape) == 0)
            plan->index = other->index;

    if (!plan->index) {
        plan->index = ARENA_NEW(source->arena, RowIndex);
        *plan->index = row_index_build(source->arena, source->store, &plan->shape);
    }
    return plan->index;
}

static int filter(sqlite3_vtab_cursor *base, int plan_number, const char *name, int count, sqlite3_value **values)
{
    (void)name, (void)count;
    Cursor *cursor = (Cursor *)base;
    Source *source = cursor->source;
    RowQuery query = {.lowest = INT64_MIN, .highest = INT64_MAX, .earliest_end = INT64_MIN};

    KeyResult result = read_query(source, &source->plans.at[plan_number], values, &query);
    Plan *plan = &source->plans.at[result == KEY_FOUND ? plan_number : 0];
    cursor->search = (RowSearch){0};
    if (result != KEY_MATCHES_NOTHING)
        cursor->search = row_search_begin(plan->index ? plan->index : index_of(source, plan), &query);
    return SQLITE_OK;
}

static int next(sqlite3_vtab_cursor *base)
{
    row_search_next(&((Cursor *)base)->search);
    return SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base)
{
    const RowSearch *search = &((Cursor *)base)->search;
    return search->at >= search->end;
}

static int column(sqlite3_vtab_cursor *base, sqlite3_context *result, int number)
{
    const Cursor *cursor = (Cursor *)base;
    const Store *store = cursor->source->store;
    Cell cell =
        store_cell(store, &store->schema->fields[number], row_search_row(&cursor->search), cursor->source->strings);

    if (cell.kind == CELL_INT)
        sqlite3_result_int64(result, cell.integer);
    else if (cell.kind == CELL_REAL)
        sqlite3_result_double(result, cell.real);
    else if (cell.kind == CELL_TEXT)
        sqlite3_result_text(result, cell.text, (int)cell.length, SQLITE_STATIC);
    return SQLITE_OK;
}

static int rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *result)
{
    *result = (sqlite3_int64)row_search_row(&((Cursor *)base)->search);
    return SQLITE_OK;
}

/* ---- Life cycle ---- */

static int connect(sqlite3 *db, void *context, int count, const char *const *args, sqlite3_vtab **result, char **error)
{
    (void)count, (void)args, (void)error;
    Source *source = context;
    const StoreSchema *schema = source->store->schema;

    Buffer sql = {0};
    for (size_t i = 0; i < schema->field_count; i++)
        buffer_printf(&sql, "%s %s %s", i ? "," : "CREATE TABLE x(", schema->fields[i].name,
                      field_sql_type(&schema->fields[i]));
    buffer_add(&sql, ")", sizeof ")");
    int status = sqlite3_declare_vtab(db, sql.at);
    buffer_free(&sql);

    VirtualTable *table = ARENA_NEW(source->arena, VirtualTable);
    table->source = source;
    *result = &table->base;
    return status;
}

static int disconnect(sqlite3_vtab *table)
{
    (void)table;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    Cursor *cursor = sqlite3_malloc(sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;

    *cursor = (Cursor){.source = ((VirtualTable *)table)->source};
    *result = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    sqlite3_free(cursor);
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xCreate = connect,
    .xConnect = connect,
    .xBestIndex = best_index,
    .xDisconnect = disconnect,
    .xDestroy = disconnect,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = filter,
    .xNext = next,
    .xEof = at_end,
    .xColumn = column,
    .xRowid = rowid,
};

int sql_tables_create(sqlite3 *db, Arena *arena, const Store *stores, size_t count, const Interner *strings)
{
    int status = SQLITE_OK;
    for (size_t i = 0; i < count && status == SQLITE_OK; i++) {
        Source *source = ARENA_NEW(arena, Source);
        *source = (Source){.arena = arena, .store = &stores[i], .strings = strings};
        *VEC_ADD(arena, &source->plans) = (Plan){0};

        const char *name = stores[i].schema->name;
        status = sqlite3_create_module(db, arena_printf(arena, "profile_%s", name), &module, source);
        if (status == SQLITE_OK)
            status = sqlite3_exec(db, arena_printf(arena, "CREATE VIRTUAL TABLE %s USING profile_%s", name, name), NULL,
                                  NULL, NULL);
    }
    return status;
}
