#include "table/table.h"

#include "base/progress.h"

int table_column(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

typedef struct {
    Table whole;
    size_t first_row;
    const int *positions;
    size_t position_count;
} View;

static void fill_shifted(const void *source, size_t row, Cell *cells)
{
    const View *view = source;
    view->whole.fill(view->whole.source, view->first_row + row, cells);
}

Table table_rows(Arena *arena, const Table *table, size_t first, size_t count)
{
    View *view = ARENA_NEW(arena, View);
    *view = (View){.whole = *table, .first_row = first};
    return (Table){table->name, table->columns, table->column_count, count, fill_shifted, view};
}

static void fill_selected(const void *source, size_t row, Cell *cells)
{
    const View *view = source;
    Cell all[TABLE_MOST_COLUMNS];
    view->whole.fill(view->whole.source, row, all);

    for (size_t i = 0; i < view->position_count; i++)
        cells[i] = all[view->positions[i]];
}

Table table_select(Arena *arena, const Table *table, const int *positions, size_t count)
{
    Column *columns = ARENA_ARRAY(arena, Column, count);
    int *kept = ARENA_ARRAY(arena, int, count);
    for (size_t i = 0; i < count; i++) {
        kept[i] = positions[i];
        columns[i] = table->columns[positions[i]];
    }

    View *view = ARENA_NEW(arena, View);
    *view = (View){.whole = *table, .positions = kept, .position_count = count};
    return (Table){table->name, columns, count, table->row_count, fill_selected, view};
}

Table table_without(Arena *arena, const Table *table, const char *name)
{
    int positions[TABLE_MOST_COLUMNS], unwanted = table_column(table, name);
    size_t count = 0;
    for (int i = 0; i < (int)table->column_count; i++)
        if (i != unwanted)
            positions[count++] = i;
    return table_select(arena, table, positions, count);
}

static void fill_stacked(const void *source, size_t row, Cell *cells)
{
    const Table *top = source, *part = row < top->row_count ? top : top + 1;
    part->fill(part->source, part == top ? row : row - top->row_count, cells);
}

Table table_stack(Arena *arena, const Table *top, const Table *bottom)
{
    const Table *parts = vec_copy(arena, (Table[]){*top, *bottom}, 2, sizeof(Table));
    return (Table){top->name, top->columns, top->column_count, top->row_count + bottom->row_count, fill_stacked, parts};
}

typedef struct {
    const Cell *cells;
    size_t width;
} Grid;

static void fill_from_grid(const void *source, size_t row, Cell *cells)
{
    const Grid *grid = source;
    memcpy(cells, grid->cells + row * grid->width, grid->width * sizeof *cells);
}

Table table_of_cells(Arena *arena, const char *name, const Column *columns, size_t column_count, const Cell *cells,
                     size_t count)
{
    Grid *grid = ARENA_NEW(arena, Grid);
    *grid = (Grid){cells, column_count};
    return (Table){name, columns, column_count, count, fill_from_grid, grid};
}

void cells_add(Arena *arena, Cells *cells, const Cell *added, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *VEC_ADD(arena, cells) = added[i];
}

void table_expect(const Table *table)
{
    progress_expect(table->row_count * table->column_count);
}

Cell cell_digits(int64_t value)
{
    static _Thread_local char texts[4][NUMBER_ROOM];
    static _Thread_local unsigned turn;
    char *text = texts[turn++ % COUNT_OF(texts)];
    return cell_str((Str){text, (size_t)(put_int(text, value) - text)});
}
