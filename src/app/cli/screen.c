#include "app/cli/screen.h"

#include <inttypes.h>
#include <math.h>

#include "app/cli/console.h"
#include "base/text.h"

enum { LONGEST_NAME = 48, BAR_WIDTH = 24, INDENT = 2, EXPLANATION_INDENT = 10, WIDTH = 118 };

void screen_heading(Screen *screen, const char *title, const char *remark)
{
    buffer_printf(screen->out, "%s%s", screen->out->len ? "\n" : "", console_style(STYLE_BOLD));
    terminal_text(screen->out, str_of(title));
    buffer_text(screen->out, console_style(STYLE_PLAIN));
    buffer_text(screen->out, *remark ? "  " : "");
    terminal_text(screen->out, str_of(remark));
    buffer_char(screen->out, '\n');
}

void screen_paragraph(Screen *screen, size_t indent, const char *label, const char *text)
{
    Buffer *out = screen->out;
    buffer_printf(out, "%*s", (int)indent, label);
    size_t column = indent;
    for (Str rest = str_of(text); rest.len;) {
        Str word = str_split(&rest, ' ');
        size_t width = terminal_width(word);
        if (column > indent && column + 1 + width > WIDTH) {
            buffer_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        }

        buffer_repeat(out, ' ', column > indent);
        column += (column > indent) + width;
        terminal_text(out, word);
    }
    buffer_char(out, '\n');
}

void screen_explanation(Screen *screen, const char *evidence, const char *advice, const char *query)
{
    screen_paragraph(screen, EXPLANATION_INDENT, "why  ", evidence);
    screen_paragraph(screen, EXPLANATION_INDENT, "try  ", advice);

    buffer_printf(screen->out, "%s%*s", console_style(STYLE_DIM), EXPLANATION_INDENT, "sql  ");
    terminal_text(screen->out, str_of(query));
    buffer_printf(screen->out, "%s\n", console_style(STYLE_PLAIN));
}

void screen_columns(Screen *screen, const char *const *names)
{
    for (; *names; names++)
        *VEC_ADD(&screen->arena, &screen->columns) = (Column){*names, NULL};
}

void screen_cells(Screen *screen, const char *const *texts)
{
    for (; *texts; texts++)
        *VEC_ADD(&screen->arena, &screen->cells) = cell_text(*texts);
}

void screen_table(Screen *screen, bool with_header)
{
    size_t width = screen->columns.count, kept = 0;
    int *positions = ARENA_ARRAY(&screen->arena, int, width);
    for (size_t column = 0; column < width; column++) {
        size_t at = column;
        while (at < screen->cells.count && !screen->cells.at[at].length)
            at += width;
        if (at < screen->cells.count)
            positions[kept++] = (int)column;
    }

    Table all =
        table_of_cells(&screen->arena, "", screen->columns.at, width, screen->cells.at, screen->cells.count / width);
    Table table = table_select(&screen->arena, &all, positions, kept);
    TerminalLayout layout = {
        .colour = console_has_colour(), .indent = INDENT, .longest_text = LONGEST_NAME, .headless = !with_header};
    if (kept)
        table_terminal_rows(&table, &layout, screen->out);
    screen->columns.count = screen->cells.count = 0;
}

size_t screen_line_count(const Screen *screen)
{
    size_t count = 0;
    for (size_t i = 0; i < screen->out->len; i++)
        count += screen->out->at[i] == '\n';
    return count;
}

const char *screen_duration(Screen *screen, double picoseconds)
{
    return readable_duration(&screen->arena, picoseconds);
}

const char *screen_percent(Screen *screen, double part, double whole)
{
    return arena_printf(&screen->arena, "%.1f%%", whole > 0 ? part / whole * 100 : 0);
}

const char *screen_bar(Screen *screen, double part, double whole)
{
    static const char full[BAR_WIDTH + 1] = "########################";
    int length = whole > 0 ? (int)lround(MAX(MIN(part / whole, 1), 0) * (double)BAR_WIDTH) : 0;
    return arena_printf(&screen->arena, "%.*s", length, full);
}

const char *screen_count(Screen *screen, uint64_t count, const char *noun)
{
    return arena_printf(&screen->arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* A long scope keeps its innermost parts. */
const char *screen_place(Screen *screen, const char *scope, const char *source)
{
    Str file = str_after_last(str_of(source), '/'), tail = str_of(scope);
    while (tail.len + file.len > LONGEST_NAME - 6 && str_find(tail, "/") &&
           !str_is(str_skip(tail, (size_t)(str_find(tail, "/") - tail.at)), "/backward"))
        str_split(&tail, '/');
    return SCREEN_TEXT(screen, "%s%.*s%s%.*s", tail.at == scope ? "" : "../", STR_ARGS(tail),
                       tail.len && file.len ? " " : "", STR_ARGS(file));
}
