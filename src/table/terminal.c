#include "table/terminal.h"

#include <math.h>

#include "base/text.h"

enum { WIDEST_PADDING = 200, COLUMN_GAP = 2 };

static bool is_unsafe(int32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* `wcwidth` would need a UTF-8 locale, which cluster containers often lack. */
static size_t character_width(int32_t code)
{
    static const int32_t wide[][2] = {{0x1100, 0x115F}, {0x2E80, 0xA4CF},   {0xAC00, 0xD7A3},
                                      {0xF900, 0xFAFF}, {0xFE30, 0xFE6F},   {0xFF00, 0xFF60},
                                      {0xFFE0, 0xFFE6}, {0x1F300, 0x1FAFF}, {0x20000, 0x3FFFD}};
    if (is_unsafe(code))
        return code < 0x100 ? 4 : 6;

    for (size_t i = 0; code >= wide[0][0] && i < COUNT_OF(wide); i++)
        if (code >= wide[i][0] && code <= wide[i][1])
            return 2;
    return code < 0x300 || code > 0x36F;
}

void terminal_text(Buffer *out, Str text)
{
    while (text.len) {
        unsigned char first = (unsigned char)text.at[0];
        int32_t code = utf8_take(&text);

        if (code == UTF8_INVALID)
            buffer_printf(out, "\\x%02x", first);
        else if (is_unsafe(code))
            buffer_printf(out, code < 0x100 ? "\\x%02x" : "\\u%04x", (unsigned)code);
        else
            buffer_utf8(out, code);
    }
}

size_t terminal_width(Str text)
{
    size_t width = 0;
    while (text.len)
        width += character_width(utf8_take(&text));
    return width;
}

/* Operator names differ at their ends more than in the middle. */
static void add_shortened(Buffer *out, Str text, size_t limit)
{
    size_t width = terminal_width(text);
    if (!limit || width <= limit) {
        buffer_str(out, text);
        return;
    }

    Str rest = text;
    size_t head = 0;
    while (head + 6 < limit * 2 / 3)
        head += character_width(utf8_take(&rest));
    buffer_add(out, text.at, text.len - rest.len);
    buffer_text(out, "...");

    for (width -= head; head + 3 + width > limit && rest.len;)
        width -= character_width(utf8_take(&rest));
    buffer_str(out, rest);
}

static Str cell_as_text(const Cell *cell, const TerminalLayout *layout, Buffer *scratch)
{
    scratch->len = 0;
    if (cell->kind == CELL_TEXT)
        add_shortened(scratch, cell_view(cell), layout->longest_text);
    else
        csv_number(scratch, cell);
    return buffer_view(scratch);
}

/* Also true for text such as "1.5 ms" and "12%". */
static bool looks_numeric(const Cell *cell)
{
    return cell->kind != CELL_TEXT || cell->length == 0 || (cell->text[0] >= '0' && cell->text[0] <= '9');
}

static void measure_row(const Cell *cells, size_t count, TerminalLayout *layout, Buffer *scratch)
{
    for (size_t i = 0; i < count; i++) {
        size_t width = terminal_width(cell_as_text(&cells[i], layout, scratch));
        layout->widths[i] = (uint16_t)MAX(layout->widths[i], MIN(width, (size_t)WIDEST_PADDING));
    }
}

static void add_row(const Cell *cells, size_t count, const TerminalLayout *layout, Buffer *scratch, Buffer *out)
{
    size_t owed = layout->indent; /* Spaces are written only before more text, so no line ends in any. */
    for (size_t i = 0; i < count; i++) {
        Str text = cell_as_text(&cells[i], layout, scratch);
        size_t width = terminal_width(text), padding = layout->widths[i] - MIN(width, layout->widths[i]);

        owed += layout->right_aligned[i] ? padding : 0;
        if (text.len) {
            buffer_repeat(out, ' ', owed);
            terminal_text(out, text);
            owed = 0;
        }
        owed += (layout->right_aligned[i] ? 0 : padding) + COLUMN_GAP;
    }
}

static void add_header(const Table *table, TerminalLayout *layout, Buffer *scratch, Buffer *out)
{
    Cell names[TABLE_MOST_COLUMNS];
    for (size_t i = 0; i < table->column_count; i++)
        names[i] = cell_text(table->columns[i].name);
    measure_row(names, table->column_count, layout, scratch);

    buffer_text(out, layout->colour ? "\033[2m" : "");
    add_row(names, table->column_count, layout, scratch, out);
    buffer_text(out, layout->colour ? "\033[0m\n" : "\n");
}

void table_terminal_rows(const Table *table, TerminalLayout *layout, Buffer *out)
{
    Cell cells[TABLE_MOST_COLUMNS];
    Buffer scratch = {0};

    for (size_t row = 0; row < table->row_count; row++) {
        table->fill(table->source, row, cells);
        measure_row(cells, table->column_count, layout, &scratch);
        for (size_t i = 0; i < table->column_count && !layout->started; i++)
            layout->right_aligned[i] = (row == 0 || layout->right_aligned[i]) && looks_numeric(&cells[i]);
    }

    if (!layout->started && !layout->headless)
        add_header(table, layout, &scratch, out);
    layout->started = true;

    for (size_t row = 0; row < table->row_count; row++) {
        table->fill(table->source, row, cells);
        add_row(cells, table->column_count, layout, &scratch, out);
        buffer_char(out, '\n');
    }
    buffer_free(&scratch);
}

/* Three significant digits, in the largest unit that leaves at least 1. */
static const char *readable(Arena *arena, double value, double step, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; unit + 1 < unit_count && fabs(value) >= step - 0.5; unit++)
        value /= step;

    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return arena_printf(arena, "%.*f %s", decimals, value, units[unit]);
}

const char *readable_duration(Arena *arena, double picoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return picoseconds == 0 ? "0" : readable(arena, picoseconds / 1000, 1000, units, COUNT_OF(units));
}

const char *readable_size(Arena *arena, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return readable(arena, bytes, 1024, units, COUNT_OF(units));
}
