/* `anyprof sql`. */
#include "analysis/derived.h"
#include "analysis/sql.h"
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "codec/json_write.h"
#include "load/load.h"
#include "table/terminal.h"

static const Parameter parameters[] = {
    {"path", PARAMETER_ARGUMENT, "PATH", "A capture, or a folder that holds several", .optional = true,
     .place = PLACE_SOURCE},
    {"query", PARAMETER_ARGUMENT, "QUERY", "One SQLite statement that only reads", .optional = true},
    {"csv", PARAMETER_SWITCH, .about = "Print the result as CSV"},
    {"schema", PARAMETER_SWITCH, .about = "List the tables and their columns; needs no PATH or QUERY"},
    {0},
};

/* Prints a result a batch of rows at a time. */
typedef struct {
    bool as_json, as_csv;
    size_t batches;
    TerminalLayout layout;
    Buffer text;
} Printer;

static bool print_rows(void *context, const Table *rows)
{
    Printer *printer = context;
    Buffer *out = &printer->text;

    if (printer->as_json) {
        buffer_text(out, !printer->batches ? "[" : rows->row_count ? "," : "");
        table_json_rows(rows, 0, rows->row_count, out);
        json_finish(out);
    } else if (printer->as_csv) {
        if (!printer->batches)
            table_csv_header(rows, CSV_LF, out);
        table_csv_rows(rows, 0, rows->row_count, CSV_LF, out);
    } else {
        table_terminal_rows(rows, &printer->layout, out);
    }

    printer->batches++;
    return console_print(out);
}

static void finish_printing(Printer *printer)
{
    if (printer->as_json && printer->batches)
        buffer_text(&printer->text, "]\n");
    console_print(&printer->text);
    buffer_free(&printer->text);
}

static void print_schema(const Profile *profile, Printer *printer)
{
    static const Column columns[] = {{"table", NULL}, {"column", NULL}, {"type", NULL}, {"about", NULL}};
    Arena arena = {0};
    Stores stores = stores_with_derived(&arena, profile, DERIVED_NONE);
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
    print_rows(printer, &table);
    arena_free(&arena);
}

static bool answer(Invocation *invocation, Inputs *inputs, Profile *profile, Printer *printer, Error *err)
{
    const char *path = value_of(invocation, "path").text, *query = value_of(invocation, "query").text;
    if (printer->as_json && printer->as_csv)
        return error_set(err, STATUS_USAGE, "give --json or --csv, not both");
    if (is_given(invocation, "schema")) {
        print_schema(profile, printer);
        return true;
    }
    if (!query)
        return error_set(err, STATUS_USAGE, "sql needs a PATH and a QUERY");

    LoadOptions options = {.allow_unstopped = is_given(invocation, "partial")};
    return sql_check(query, &options.detail, err) &&
           inputs_open(inputs, path, is_given(invocation, "bypass_cache"), err) &&
           load_together(inputs, &options, profile, &invocation->notices, err) &&
           sql_run(profile, query, print_rows, printer, err);
}

static bool run(Invocation *invocation, Error *err)
{
    Printer printer = {.as_json = is_given(invocation, "json"), .as_csv = is_given(invocation, "csv")};
    printer.layout.colour = console_has_colour();
    Inputs inputs = {0};
    Profile profile;
    profile_init(&profile);

    bool ok = answer(invocation, &inputs, &profile, &printer, err);
    finish_printing(&printer);
    profile_free(&profile);
    inputs_close(&inputs);
    return ok;
}

const Command sql_command = {
    .name = "sql",
    .summary = "Query a profile with SQL",
    .details = "The tables are the same for every format. Times are picoseconds.",
    .examples = "anyprof sql --schema\n"
                "anyprof sql PATH 'SELECT type, count(*), sum(dur_ps) / 1e9 AS ms FROM ops GROUP BY 1 ORDER BY 3 DESC'",
    .parameters = {parameters, analysis_parameters},
    .run = run,
};
