/* screen.h: headings, paragraphs and tables for people. */
#pragma once
#include "table/terminal.h"

typedef struct {
    Arena arena;
    Buffer *out;
    VEC(Column) columns;
    Cells cells;
} Screen;

#define SCREEN_TEXT(screen, ...) arena_printf(&(screen)->arena, __VA_ARGS__)

/* After an empty line, unless it is the first. */
void screen_heading(Screen *screen, const char *title, const char *remark);

/* Breaks lines between words. `label` goes before the first, within the indent. */
void screen_paragraph(Screen *screen, size_t indent, const char *label, const char *text);

/* What follows a finding. The query stays on one line, however long, so that it can be copied. */
void screen_explanation(Screen *screen, const char *evidence, const char *advice, const char *query);

/* The names end in NULL. */
#define SCREEN_COLUMNS(screen, ...) screen_columns(screen, (const char *const[]){__VA_ARGS__, NULL})
#define SCREEN_CELLS(screen, ...) screen_cells(screen, (const char *const[]){__VA_ARGS__, NULL})
void screen_columns(Screen *screen, const char *const *names);
void screen_cells(Screen *screen, const char *const *texts);

/* Prints the columns and cells that were added, without the columns that are empty, and forgets them. */
void screen_table(Screen *screen, bool with_header);

size_t screen_line_count(const Screen *screen);

const char *screen_duration(Screen *screen, double picoseconds);
const char *screen_percent(Screen *screen, double part, double whole);
const char *screen_bar(Screen *screen, double part, double whole);
const char *screen_count(Screen *screen, uint64_t count, const char *noun);

/* Where an operator is in the model: its scope, and the last part of its file with the line. */
const char *screen_place(Screen *screen, const char *scope, const char *source);
