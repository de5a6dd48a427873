#include "app/cli/query.h"

#include "analysis/sql_file.h"
#include "app/cli/console.h"
#include "codec/json_write.h"
#include "load/load.h"
#include "table/terminal.h"

const Parameter query_parameters[] = {
    {"csv", PARAMETER_SWITCH, .about = "Print the result as CSV"},
    {"limit", PARAMETER_NUMBER, "N", "Give at most N rows; 0 for all", .most = INT32_MAX},
    TIMEOUT_PARAMETER,
    {0},
};

/* Prints a result a batch of rows at a time. */
typedef struct {
    bool as_json, as_csv;
    size_t batches;
    size_t rows, limit; /* Those seen, and how many to print. */
    TerminalLayout layout;
    Buffer text;
} Printer;

static bool start_printing(Printer *printer, const Invocation *invocation, size_t limit, Error *err)
{
    *printer = (Printer){is_given(invocation, "json"), is_given(invocation, "csv"), .limit = limit ? limit : SIZE_MAX};
    printer->layout.colour = console_has_colour();
    return !printer->as_json || !printer->as_csv || error_set(err, STATUS_USAGE, "give --json or --csv, not both");
}

static bool print_rows(void *context, const Table *batch)
{
    Printer *printer = context;
    Buffer *out = &printer->text;
    Table rows = *batch;
    rows.row_count = MIN(rows.row_count, printer->limit - MIN(printer->rows, printer->limit));
    printer->rows += batch->row_count;

    if (printer->as_json) {
        buffer_text(out, !printer->batches ? "[" : rows.row_count ? "," : "");
        table_json_rows(&rows, 0, rows.row_count, out);
        json_finish(out);
    } else if (printer->as_csv) {
        if (!printer->batches)
            table_csv_header(&rows, CSV_LF, out);
        table_csv_rows(&rows, 0, rows.row_count, CSV_LF, out);
    } else {
        table_terminal_rows(&rows, &printer->layout, out);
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
    if (printer->rows > printer->limit)
        console_log(LOG_INFO, "there are more than these %zu rows; a higher limit gives them", printer->limit);
}

bool print_table(Invocation *invocation, const Table *table, Error *err)
{
    Printer printer;
    if (!start_printing(&printer, invocation, 0, err))
        return false;

    print_rows(&printer, table);
    finish_printing(&printer);
    return true;
}

static const char *parameter_text(const void *source, const char *name)
{
    const Invocation *invocation = source;
    for (size_t i = 0; i < invocation->count; i++)
        if (is_spelled(str_of(name), invocation->parameters[i]->name))
            return invocation->values[i].text;
    return NULL;
}

static void list_derived(Section *section, void *subject)
{
    Derived *derived = subject;
    SECTION_VEC(section, &derived->collectives);
    SECTION_VEC(section, &derived->critical_path);
    SECTION_VEC(section, &derived->stalls);
}

static bool ask_profile(Inputs *inputs, const Profile *profile, SqlQuery query, SqlSink *sink, void *context,
                        Notices *notices, Error *err)
{
    Derivation wanted = sql_derivation(query.text);
    Str name = str_of(arena_printf(&inputs->arena, "derived %d of %s", wanted, inputs->profile_name.at));
    Derived derived = {0};
    Section section = {0};
    if (wanted && !index_load(&inputs->index, name, list_derived, &derived, &section, notices)) {
        derived = derive(&inputs->arena, profile, wanted);
        index_save(&inputs->index, name, list_derived, &derived, notices, notices->list.count);
    }

    query.derived = &derived;
    bool ok = sql_run(profile, &query, sink, context, err);
    section_close(&section);
    return ok;
}

bool run_query(Invocation *invocation, SqlQuery query, bool is_raw, SqlSink *sink, void *context, Error *err)
{
    const char *path = value_of(invocation, "path").text;
    query.seconds = value_of(invocation, "timeout").number;
    if (is_raw)
        return sql_run_on_file(path, &query, sink, context, &invocation->notices, err);

    Inputs inputs = {0};
    Profile profile;
    profile_init(&profile);
    LoadOptions options = {.allow_unstopped = is_given(invocation, "partial")};
    bool ok = sql_check(query.text, &options.detail, err) &&
              inputs_open(&inputs, path, is_given(invocation, "bypass_cache"), err) &&
              load_together(&inputs, &options, &profile, &invocation->notices, err) &&
              ask_profile(&inputs, &profile, query, sink, context, &invocation->notices, err);

    profile_free(&profile);
    inputs_close(&inputs);
    return ok;
}

bool print_query(Invocation *invocation, const char *text, bool is_raw, size_t usual_limit, Error *err)
{
    Printer printer;
    size_t limit = (size_t)number_or(invocation, "limit", (int64_t)usual_limit);
    SqlQuery query = {text, parameter_text, invocation, .most_rows = limit ? limit + 1 : 0};
    bool ok = start_printing(&printer, invocation, limit, err) &&
              run_query(invocation, query, is_raw, print_rows, &printer, err);
    finish_printing(&printer);
    return ok;
}
