/* A page of a sheet: filtered, sorted and summed, as JSON; or all its rows as CSV. */
#include "export/viewer/sheet.h"

#include <math.h>

#include "analysis/tally.h"
#include "base/sort.h"
#include "base/text.h"

enum { USUAL_ROWS = 100, MOST_ROWS = 20000, MOST_GROUPS = 200, CSV_CHUNK_ROWS = 2048 };

typedef struct {
    const Sheet *sheet;
    Table table; /* Of the chosen rows. */
    VEC(SortEntry) chosen;
} Choice;

static const Cell *row_cells(const Sheet *sheet, size_t row)
{
    return sheet->cells.at + row * sheet->columns.count;
}

static size_t row_count(const Sheet *sheet)
{
    return sheet->columns.count ? sheet->cells.count / sheet->columns.count : 0;
}

static void fill_chosen(const void *source, size_t row, Cell *cells)
{
    const Choice *choice = source;
    memcpy(cells, row_cells(choice->sheet, choice->chosen.at[row].item), choice->table.column_count * sizeof *cells);
}

static double cell_number(const Cell *cell)
{
    switch (cell->kind) {
    case CELL_REAL:
        return cell->real;
    case CELL_INT:
        return (double)cell->integer;
    case CELL_UINT:
        return (double)(uint64_t)cell->integer;
    case CELL_DECIMAL:
        return (double)cell->integer / 1000;
    default:
        return NAN;
    }
}

/* ---- Filtering ---- */

static bool row_holds(const Sheet *sheet, size_t row, const char *word)
{
    for (const Cell *cell = row_cells(sheet, row); cell < row_cells(sheet, row + 1); cell++)
        if (cell->kind == CELL_TEXT && str_contains_any_case(cell_view(cell), word))
            return true;
    return false;
}

static bool cell_is(const Cell *cell, Str text)
{
    return cell->kind == CELL_TEXT ? str_equal(cell_view(cell), text) : cell->kind == CELL_NULL && !text.len;
}

/* Each word of `filter` must stand in some cell, and each `only=COLUMN=TEXT` must hold. */
static void filter_rows(Choice *choice, const ToolCall *call)
{
    const Sheet *sheet = choice->sheet;
    for (Str rest = call_text(call, "filter"); rest.len;) {
        const char *word = arena_copy_lower(call->arena, str_split(&rest, ' '));
        VEC_KEEP_IF(&choice->chosen, entry, !*word || row_holds(sheet, entry->item, word));
    }

    FOR_EACH (parameter, &call->query) {
        Str text = parameter->value;
        int column = table_column(&choice->table, arena_copy(call->arena, str_split(&text, '=')));
        if (str_is(parameter->name, "only") && column >= 0)
            VEC_KEEP_IF(&choice->chosen, entry, cell_is(row_cells(sheet, entry->item) + column, text));
    }
}

/* ---- Sorting ---- */

typedef struct {
    Str text;
    SortEntry entry;
} TextEntry;

static int compare_texts(const void *left, const void *right)
{
    return str_compare(((const TextEntry *)left)->text, ((const TextEntry *)right)->text);
}

/* Gives each text its place among the texts as its key. */
static void rank_texts(Choice *choice, int column, bool descends, Arena *arena)
{
    VEC(TextEntry) texts = {0};
    for (uint32_t i = 0; i < choice->chosen.count; i++) {
        const Cell *cell = row_cells(choice->sheet, choice->chosen.at[i].item) + column;
        if (cell->kind == CELL_TEXT)
            *VEC_ADD(arena, &texts) = (TextEntry){cell_view(cell), {.item = i}};
    }
    VEC_ORDER(&texts, compare_texts);

    for (size_t i = 0, rank = 0; i < texts.count; i++) {
        rank += i && texts.at[i].text.at != texts.at[i - 1].text.at;
        choice->chosen.at[texts.at[i].entry.item].key = descends ? texts.count - rank : rank;
    }
}

/* `sort` is a column, with "-" before it for the largest first. Empty cells come last. */
static void sort_rows(Choice *choice, const ToolCall *call)
{
    Str name = call_text(call, "sort");
    bool descends = str_cut_prefix(&name, "-");
    int column = table_column(&choice->table, name.at);
    if (column < 0)
        return;

    FOR_EACH (entry, &choice->chosen) {
        double number = cell_number(row_cells(choice->sheet, entry->item) + column);
        entry->key = isnan(number) ? UINT64_MAX : sort_key_descending(descends ? number : -number);
    }
    rank_texts(choice, column, descends, call->arena);
    sort_entries(choice->chosen.at, choice->chosen.count);
}

/* ---- Writing ---- */

/* The column `sum` by the texts of the column `group`, largest first. Equal texts of a sheet have one address. */
static void add_groups(Buffer *out, const Choice *choice, const ToolCall *call)
{
    int group = table_column(&choice->table, call_text(call, "group").at);
    int sum = table_column(&choice->table, call_text(call, "sum").at);
    Tallies tallies = {0};
    Map names = {0};
    for (size_t i = 0; group >= 0 && sum >= 0 && i < choice->chosen.count; i++) {
        const Cell *cells = row_cells(choice->sheet, choice->chosen.at[i].item);
        uint64_t key = cells[group].kind == CELL_TEXT ? (uintptr_t)cells[group].text : 0;
        *map_at(&names, call->arena, key) = choice->chosen.at[i].item;
        if (isfinite(cell_number(&cells[sum])))
            tally_add(tally_of(&tallies, call->arena, key), cell_number(&cells[sum]));
    }

    tallies_rank(&tallies);
    json_double(json_key(out, "sum"), tallies_total(&tallies));
    json_open(json_key(out, "groups"), '[');
    for (size_t i = 0; i < MIN(tallies.groups.count, MOST_GROUPS); i++) {
        const Tally *tally = &tallies.groups.at[i];
        json_open(out, '[');
        json_string(out,
                    tally->key ? cell_view(row_cells(choice->sheet, map_get(&names, tally->key)) + group) : str_of(""));
        json_double(out, tally->total);
        json_close(out, ']');
    }
    json_close(out, ']');
}

static void add_description(Buffer *out, const Sheets *sheets, const Sheet *sheet)
{
    json_open(json_key(out, "tables"), '[');
    FOR_EACH (other, &sheets->list)
        json_uint(out, row_count(other));
    json_close(out, ']');

    json_open(json_key(out, "columns"), '[');
    for (size_t i = 0; i < sheet->columns.count; i++) {
        json_open(out, '{');
        json_string(json_key(out, "name"), str_of(sheet->columns.at[i].name));
        json_string(json_key(out, "label"), str_of(sheet->labels.at[i]));
        json_close(out, '}');
    }
    json_close(out, ']');

    json_open(json_key(out, "properties"), '{');
    FOR_EACH (property, &sheet->properties)
        json_string(json_any_key(out, str_of(property->key)), property->value);
    json_close(out, '}');
    json_bool(json_key(out, "cut"), sheet->is_cut);
}

static void add_rows(Buffer *out, const Choice *choice, const ToolCall *call)
{
    int64_t offset = call_integer(call, "offset", 0), limit = call_integer(call, "limit", USUAL_ROWS);
    size_t first = (size_t)MAX(offset, 0), end = first + (size_t)MAX(MIN(limit, MOST_ROWS), 0);
    json_uint(json_key(out, "count"), choice->chosen.count);
    json_open(json_key(out, "rows"), '[');
    for (size_t row = first; row < MIN(end, choice->chosen.count); row++) {
        json_open(out, '[');
        for (size_t i = 0; i < choice->table.column_count; i++)
            json_cell(out, row_cells(choice->sheet, choice->chosen.at[row].item) + i);
        json_close(out, ']');
    }
    json_close(out, ']');
}

static void write_csv_chunk(const void *source, size_t chunk, Buffer *out)
{
    const Table *table = source;
    table_csv_rows(table, chunk * CSV_CHUNK_ROWS, MIN((chunk + 1) * CSV_CHUNK_ROWS, table->row_count), CSV_LF, out);
}

static bool reply_with_csv(ToolCall *call, const Choice *choice, Error *err)
{
    if (choice->sheet->is_cut)
        return error_set(err, STATUS_INVALID,
                         "the result is too large for the viewer; `anyprof sql --csv` writes all of it");

    Table table = choice->table;
    Column *columns = ARENA_ARRAY(call->arena, Column, table.column_count);
    for (size_t i = 0; i < table.column_count; i++)
        columns[i].name = choice->sheet->labels.at[i];
    table.columns = columns;
    table.row_count = choice->chosen.count;

    call->content_type = "text/csv";
    table_csv_header(&table, CSV_LF, &call->body);
    reply_with_chunks(call, divide_up(table.row_count, CSV_CHUNK_ROWS), write_csv_chunk, &table);
    return true;
}

bool view_sheet_tool(ToolCall *call, Error *err)
{
    const Sheets *sheets = call_sheets(call, err);
    if (!sheets)
        return false;

    size_t number = (size_t)call_integer(call, "table", 0);
    const Sheet *sheet = number < sheets->list.count ? &sheets->list.at[number] : &(const Sheet){0};
    Choice choice = {sheet, .table = {"sheet", sheet->columns.at, sheet->columns.count, 0, fill_chosen, &choice}};
    for (uint32_t row = 0; row < row_count(sheet); row++)
        *VEC_ADD(call->arena, &choice.chosen) = (SortEntry){.item = row};
    filter_rows(&choice, call);
    sort_rows(&choice, call);
    if (str_is(call_text(call, "format"), "csv"))
        return reply_with_csv(call, &choice, err);

    Buffer *out = &call->body;
    json_open(out, '{');
    add_description(out, sheets, sheet);
    add_rows(out, &choice, call);
    add_groups(out, &choice, call);
    json_close(out, '}');
    json_finish(out);
    return true;
}
