/* terminal.h: text and tables for people. Nothing from a profile can move the cursor or change the screen. */
#pragma once
#include "table/table.h"

/* Appends text with control characters, direction marks and bad bytes spelled out, as in \x1b. */
void terminal_text(Buffer *out, Str text);

/* How many columns the result of `terminal_text` fills. */
size_t terminal_width(Str text);

/* All zeros is a plain table with whole cells. Keep one layout for all the batches of a long result. */
typedef struct {
    bool colour, headless;
    size_t indent;
    size_t longest_text; /* Longer text loses its middle; 0 for no limit. */
    bool started;
    uint16_t widths[TABLE_MOST_COLUMNS];
    bool right_aligned[TABLE_MOST_COLUMNS];
} TerminalLayout;

/* Aligned columns. The header comes with the first batch. */
void table_terminal_rows(const Table *table, TerminalLayout *layout, Buffer *out);

/* A duration such as "1.25 ms", and a size such as "3.2 GiB". */
const char *readable_duration(Arena *arena, double picoseconds);
const char *readable_size(Arena *arena, double bytes);
