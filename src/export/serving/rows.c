#include <stdlib.h>

#include "base/text.h"
#include "export/serving/results.h"

EventRows *event_rows(const Serving *capture, EventTest *test, Arena *arena)
{
    EventRows *rows = ARENA_NEW(arena, EventRows);
    rows->capture = capture;
    FOR_EACH (event, &capture->events)
        if (test(capture, *event))
            *VEC_ADD(arena, &rows->events) = *event;
    return rows;
}

typedef struct {
    Str text;
    StrId id;
} Named;

static int compare_named(const void *a, const void *b)
{
    return str_compare(((const Named *)a)->text, ((const Named *)b)->text);
}

void sort_by_text(const Interner *strings, StrId *ids, size_t count, Arena *arena)
{
    Named *named = ARENA_ARRAY(arena, Named, count);
    for (size_t i = 0; i < count; i++)
        named[i] = (Named){interned(strings, ids[i]), ids[i]};

    qsort(named, count, sizeof *named, compare_named);
    for (size_t i = 0; i < count; i++)
        ids[i] = named[i].id;
}

void write_csv(const ServingView *view, const char *folder, const Table *table, Arena *arena)
{
    table_expect(table);
    if (table->row_count)
        table_write_csv(table, CSV_LF, outputs_add(view->outputs, folder, arena_printf(arena, "%s.csv", table->name)));
}

const char *file_name_for(Arena *arena, Str text)
{
    enum { LONGEST = 150 };
    Buffer name = {0};
    for (size_t i = 0; i < text.len && (name.len < LONGEST || (text.at[i] & 0xC0) == 0x80); i++) {
        unsigned char c = (unsigned char)text.at[i];
        bool is_safe = c >= ' ' && !strchr(i ? "/\\%" : "/\\%.-", c);
        buffer_printf(&name, is_safe ? "%c" : "%%%02X", c);
    }

    return buffer_keep(&name, arena).at;
}
