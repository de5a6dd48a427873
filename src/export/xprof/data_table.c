#include "export/xprof/data_table.h"

#include <math.h>

#include "base/double.h"
#include "base/text.h"
#include "codec/csv_write.h"

void data_property(DataTable *table, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Property added = {key, str_of(arena_vprintf(table->arena, format, args))};
    va_end(args);

    Property *place = VEC_ADD(table->arena, &table->properties);
    for (; place > table->properties.at && strcmp(place[-1].key, key) > 0; place--)
        *place = place[-1];
    *place = added;
}

Str data_property_of(const DataTable *table, const char *key)
{
    FOR_EACH (property, &table->properties)
        if (strcmp(property->key, key) == 0)
            return property->value;
    return str_of("");
}

double data_property_number(const DataTable *table, const char *key)
{
    double value = 0;
    Str text = data_property_of(table, key);
    str_cut_suffix(&text, "%");
    str_to_double(text, &value);
    return value;
}

static void add_column(Buffer *out, const DataColumn *column)
{
    static const char *const types[] = {"number", "string", "boolean"};
    json_open(out, '{');
    json_string(json_key(out, "id"), str_of(column->id));
    json_string(json_key(out, "label"), str_of(column->label));
    if (column->role)
        buffer_printf(out, "\"p\":{\"role\":\"%s\"},", column->role);
    json_string(json_key(out, "type"), str_of(types[column->type]));
    json_close(out, '}');
}

static void add_row(Buffer *out, const DataTable *table, const Cell *cells)
{
    buffer_text(out, "{\"c\":[");
    for (size_t i = 0; i < table->column_count; i++) {
        if (!data_column_is_shown(table, &table->columns[i]))
            continue;

        json_open(out, '{');
        if (table->columns[i].format) {
            buffer_text(out, "\"f\":\"");
            table->columns[i].format(out, cells[i].real);
            buffer_text(out, "\",");
        }

        json_key(out, "v");
        if (table->columns[i].type == DATA_BOOLEAN)
            json_bool(out, cells[i].integer);
        else
            json_cell(out, &cells[i]);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

void data_table_json(const DataTable *table, Buffer *out)
{
    if (!table->columns) {
        buffer_text(out, " {},");
        return;
    }

    buffer_text(out, "{\"cols\":[");
    for (size_t i = 0; i < table->column_count; i++)
        if (data_column_is_shown(table, &table->columns[i]))
            add_column(out, &table->columns[i]);
    json_close(out, ']');

    if (table->properties.count) {
        json_open(json_key(out, "p"), '{');
        FOR_EACH (property, &table->properties)
            json_string(json_key(out, property->key), property->value);
        json_close(out, '}');
    }

    json_open(json_key(out, "rows"), '[');
    for (size_t at = 0; at < table->cells.count; at += table->column_count)
        add_row(out, table, &table->cells.at[at]);
    json_close(out, ']');
    json_close(out, '}');
}

/* With NULL cells, the labels. */
static void add_csv_row(Buffer *out, const DataTable *table, const Cell *cells)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const DataColumn *column = &table->columns[i];
        Cell cell = cells ? cells[i] : cell_text(column->label);
        if (cells && column->type == DATA_BOOLEAN)
            cell = cell_text(cell.integer ? "True" : "False");
        if (data_column_is_shown(table, column))
            csv_quoted_cell(out, &cell);
    }
    out->at[out->len - 1] = '\n';
}

void data_table_csv(const DataTable *table, Buffer *out)
{
    if (table->column_count)
        add_csv_row(out, table, NULL);
    for (size_t at = 0; at < table->cells.count; at += table->column_count)
        add_csv_row(out, table, &table->cells.at[at]);
}

/* Fifteen digits where they are enough, and else seventeen. */
void proto_double(Buffer *out, double value)
{
    if (!isfinite(value)) {
        json_quoted_special(out, value);
        return;
    }
    if (fabs(value) < 1e15 && value == (double)(int64_t)value) {
        json_int(out, (int64_t)value);
        return;
    }

    double parsed;
    size_t start = out->len;
    buffer_double_digits(out, value, 15);
    if (!double_parse(out->at + start, out->len - start, &parsed) || parsed != value) {
        out->len = start;
        buffer_double_digits(out, value, 17);
    }
    buffer_char(out, ',');
}

/* Angle brackets are escaped, so that the text cannot end a script. */
void proto_string(Buffer *out, Str text)
{
    Buffer valid = {0};
    if (!str_is_ascii(text)) {
        buffer_valid_utf8(&valid, text);
        text = buffer_view(&valid);
    }

    buffer_char(out, '"');
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && (text.at[plain] | 2) != '>')
            plain++;

        json_escape(out, (Str){text.at, plain});
        if (plain < text.len)
            buffer_text(out, text.at[plain++] == '<' ? "\\u003c" : "\\u003e");
        text = str_skip(text, plain);
    }
    buffer_text(out, "\",");
    buffer_free(&valid);
}
