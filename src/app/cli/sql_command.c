/* `anyprof sql`, and `save_query`, which is the same into a file. */
#include "analysis/derived.h"
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/cli/query.h"
#include "app/remote/location.h"
#include "table/terminal.h"

#define QUERY_ABOUT "One SQLite statement that only reads"
#define RAW_PARAMETER         \
    {"raw", PARAMETER_SWITCH, \
     .about = "PATH is any SQLite, CSV or JSON file: query its own tables, or the table `file`"}

static const Parameter parameters[] = {
    {"path", PARAMETER_ARGUMENT, "PATH", "A capture, or a folder that holds several", .optional = true,
     .place = PLACE_SOURCE},
    {"query", PARAMETER_ARGUMENT, "QUERY", QUERY_ABOUT, .optional = true},
    {"schema", PARAMETER_SWITCH, .about = "List the tables and their columns; needs no PATH or QUERY"},
    RAW_PARAMETER,
    {0},
};

static bool print_schema(Invocation *invocation, Error *err)
{
    static const Column columns[] = {{"table", NULL}, {"column", NULL}, {"type", NULL}, {"about", NULL}};
    Arena arena = {0};
    Profile empty;
    profile_init(&empty);
    Stores stores = stores_with_derived(&arena, &empty, (Derived){0});
    VEC(Cell) cells = {0};

    FOR_EACH (store, &stores) {
        const StoreSchema *schema = store->schema;
        for (const Field *field = schema->fields; field < schema->fields + schema->field_count; field++) {
            const char *row[] = {schema->name, field->name, field_sql_type(field),
                                 field->kind == FIELD_ID ? schema->about : field->about};
            for (size_t i = 0; i < COUNT_OF(row); i++)
                *VEC_ADD(&arena, &cells) = cell_text(row[i]);
        }
    }

    Table table =
        table_of_cells(&arena, "schema", columns, COUNT_OF(columns), cells.at, cells.count / COUNT_OF(columns));
    bool ok = print_table(invocation, &table, err);
    profile_free(&empty);
    arena_free(&arena);
    return ok;
}

static bool run(Invocation *invocation, Error *err)
{
    static const char own_schema[] = "SELECT m.name AS \"table\", c.name AS \"column\", c.type FROM sqlite_master m, "
                                     "pragma_table_info(m.name) c WHERE m.type IN ('table', 'view')";
    bool is_raw = is_given(invocation, "raw"), wants_schema = is_given(invocation, "schema");
    if (wants_schema && !is_raw)
        return print_schema(invocation, err);

    const char *query = wants_schema ? own_schema : value_of(invocation, "query").text;
    if (!query || !is_given(invocation, "path"))
        return error_set(err, STATUS_USAGE, "sql needs a PATH and a QUERY");
    return print_query(invocation, query, is_raw, 0, err);
}

const Command sql_command = {
    .name = "sql",
    .summary = "Query a profile with SQL",
    .details = "The tables are the same for every format. Times are picoseconds.",
    .examples =
        "anyprof sql --schema\n"
        "anyprof sql PATH 'SELECT type, count(*), sum(dur_ps) / 1e9 AS ms FROM ops GROUP BY 1 ORDER BY 3 DESC'\n"
        "anyprof sql op_statistic.csv --raw 'SELECT * FROM file' --limit 5",
    .parameters = {parameters, query_parameters, analysis_parameters},
    .run = run,
};

/* ---- save_query ---- */

static const Parameter save_parameters[] = {
    PATH_ARGUMENT,
    {"query", PARAMETER_ARGUMENT, "QUERY", .about = QUERY_ABOUT},
    {"output", PARAMETER_ARGUMENT, "FILE", .about = "A CSV file that does not exist yet"},
    RAW_PARAMETER,
    TIMEOUT_PARAMETER,
    {0},
};

typedef struct {
    Output *file;
    Buffer text;
    size_t rows;
} Saving;

static bool save_rows(void *context, const Table *rows)
{
    Saving *saving = context;
    if (!saving->file->size)
        table_csv_header(rows, CSV_LF, &saving->text);
    table_csv_rows(rows, 0, rows->row_count, CSV_LF, &saving->text);
    output_append(saving->file, buffer_view(&saving->text));

    saving->text.len = 0;
    saving->rows += rows->row_count;
    return !saving->file->failure;
}

static void print_saved(Invocation *invocation, Saving *saving)
{
    Buffer *out = &saving->text;
    if (is_given(invocation, "json")) {
        json_open(out, '{');
        json_untrusted(json_key(out, "output"), str_of(saving->file->path));
        json_uint(json_key(out, "rows"), saving->rows);
        print_json_result(out, &invocation->notices);
    } else {
        buffer_printf(out, "Wrote %zu %s to ", saving->rows, saving->rows == 1 ? "row" : "rows");
        terminal_text(out, str_of(saving->file->path));
        buffer_char(out, '\n');
        console_print(out);
    }
}

static bool save(Invocation *invocation, Error *err)
{
    const char *path = value_of(invocation, "output").text;
    if (is_url(path))
        return error_set(err, STATUS_USAGE,
                         "save_query writes only on this machine, where it can spare a file that exists");
    if (path_exists(path) || path_is_link(path))
        return error_set(err, STATUS_PATH, "%s: exists already; give a new name", path);

    Outputs outputs;
    outputs_init(&outputs);
    const char *folder = path_parent(&outputs.arena, path);
    bool ok = outputs_check_folder(folder, err);
    Saving saving = {.file = ok ? outputs_add(&outputs, folder, path_name(path)) : NULL};

    SqlQuery query = {.text = value_of(invocation, "query").text};
    ok = ok && run_query(invocation, query, is_given(invocation, "raw"), save_rows, &saving, err) &&
         outputs_publish(&outputs, err);
    if (ok)
        print_saved(invocation, &saving);

    buffer_free(&saving.text);
    outputs_free(&outputs);
    return ok;
}

const Command save_query_command = {
    .name = "save_query",
    .summary = "Write all the rows of a query to a CSV file",
    .details = "It is for an agent, which has no shell to redirect `sql` with.",
    .examples = "anyprof save_query PATH 'SELECT * FROM ops' ops.csv",
    .parameters = {save_parameters, analysis_parameters},
    .run = save,
    .effect = COMMAND_WRITES,
};
