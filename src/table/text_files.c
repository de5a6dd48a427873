/* Tables as CSV and as JSON. */
#include "base/interner.h"
#include "base/progress.h"
#include "codec/json_write.h"
#include "table/table.h"

/* About half a megabyte of text, which stays in the core's cache until it is written. */
enum { CELLS_PER_CHUNK = 64 * 1024 };

typedef struct {
    const Table *table;
    bool as_json;
    CsvLineEnd line_end;
} TextFile;

void table_csv_header(const Table *table, CsvLineEnd line_end, Buffer *out)
{
    Cell cells[TABLE_MOST_COLUMNS];
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = cell_text(table->columns[i].name);
    csv_row(out, cells, table->column_count, line_end);
}

void table_csv_rows(const Table *table, size_t first, size_t end, CsvLineEnd line_end, Buffer *out)
{
    Cell cells[TABLE_MOST_COLUMNS];
    for (size_t row = first; row < end; row++) {
        table->fill(table->source, row, cells);
        csv_row(out, cells, table->column_count, line_end);
    }
}

/* Each column's key, quoted and with its colon. */
static const Str *json_keys(Arena *arena, const Table *table)
{
    Str *keys = ARENA_ARRAY(arena, Str, table->column_count);
    Interner taken;
    interner_init(&taken, arena);
    Buffer text = {0};

    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name, *key = name;
        StrId id;
        for (int repeat = 2; *key && interner_find(&taken, str_of(key), &id); repeat++)
            key = arena_printf(arena, "%s_%d", name, repeat);
        intern_text(&taken, key);

        text.len = 0;
        json_any_key(&text, str_of(key));
        keys[i] = arena_str(arena, buffer_view(&text));
    }

    buffer_free(&text);
    return keys;
}

void table_json_rows(const Table *table, size_t first, size_t end, Buffer *out)
{
    Arena scratch = {0};
    const Str *keys = json_keys(&scratch, table);
    Cell cells[TABLE_MOST_COLUMNS];

    for (size_t row = first; row < end; row++) {
        table->fill(table->source, row, cells);
        json_open(out, '{');
        for (size_t i = 0; i < table->column_count; i++) {
            buffer_str(out, keys[i]);
            json_cell(out, &cells[i]);
        }
        json_close(out, '}');
    }
    arena_free(&scratch);
}

static size_t rows_per_chunk(const Table *table)
{
    assert(table->column_count > 0 && table->column_count <= TABLE_MOST_COLUMNS);
    return CELLS_PER_CHUNK / table->column_count;
}

static void write_chunk(const void *source, size_t chunk, Buffer *out)
{
    const TextFile *file = source;
    const Table *table = file->table;
    size_t first = chunk * rows_per_chunk(table), end = MIN(first + rows_per_chunk(table), table->row_count);

    if (file->as_json)
        table_json_rows(table, first, end, out);
    else
        table_csv_rows(table, first, end, file->line_end, out);
    progress_advance((end - first) * table->column_count);
}

static void append_rows(const TextFile *file, Output *output)
{
    output_append_chunks(output, divide_up(file->table->row_count, rows_per_chunk(file->table)), write_chunk, file);
}

void table_write_csv(const Table *table, CsvLineEnd line_end, Output *output)
{
    Buffer header = {0};
    table_csv_header(table, line_end, &header);
    output_append(output, buffer_view(&header));
    buffer_free(&header);

    append_rows(&(TextFile){.table = table, .line_end = line_end}, output);
    output_finish(output);
}

void table_write_json(const Table *table, Output *output)
{
    output_append(output, str_of("["));
    append_rows(&(TextFile){.table = table, .as_json = true}, output);

    output->size -= table->row_count > 0; /* The comma after the last row. */
    output_append(output, str_of("]"));
    output_finish(output);
}
