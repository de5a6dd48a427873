/* The leaves of an index. A cell is its record's size (varint) and the record: the key columns, then the rowid.
 * Unlike in a table, the entry that separates two pages lives in their parent only. */
#include "base/sort.h"
#include "codec/sqlite_page.h"
#include "codec/sqlite_record.h"
#include "codec/sqlite_tree.h"

enum { MOST_ENTRY_SIZE = 2 + 9 * (SQLITE_MOST_INDEX_COLUMNS + 1), PAGES_PER_WRITE = 128 };

typedef struct {
    int64_t keys[SQLITE_MOST_INDEX_COLUMNS];
    int64_t rowid;
} Entry;

typedef struct {
    VEC(Entry) entries;
    size_t column_count;
} Index;

static uint8_t *write_entry(const void *source, uint64_t position, uint8_t *at)
{
    const Index *index = source;
    const Entry *entry = &index->entries.at[position];

    Cell cells[SQLITE_MOST_INDEX_COLUMNS + 1];
    for (size_t i = 0; i < index->column_count; i++)
        cells[i] = cell_int(entry->keys[i]);
    cells[index->column_count] = cell_int(entry->rowid);

    uint8_t *end = sqlite_put_short_record(at + 1, cells, index->column_count + 1);
    *at = (uint8_t)(end - at - 1);
    return end;
}

static bool ties_are_in_order(const Index *index)
{
    for (size_t i = 1; i < index->entries.count; i++) {
        const Entry *a = &index->entries.at[i - 1], *b = a + 1;
        if (a->keys[0] == b->keys[0] && a->keys[1] > b->keys[1])
            return false;
    }
    return true;
}

static void collect_entries(Index *index, Arena *arena, const SqliteRows *rows, const int *columns)
{
    Cell cells[SQLITE_MOST_COLUMNS];
    VEC_RESERVE(arena, &index->entries, rows->count);

    for (size_t row = 0; row < rows->count; row++) {
        rows->fill(rows->source, row, cells);
        Entry entry = {.rowid = (int64_t)row + 1};
        for (size_t i = 0; i < index->column_count; i++)
            entry.keys[i] = cells[columns[i]].integer;
        *VEC_ADD(arena, &index->entries) = entry;
    }

    /* Rows usually come in the order of the first key, and it usually settles everything. */
    VEC_SORT_BY(&index->entries, keys[0]);
    if (!ties_are_in_order(index)) {
        VEC_SORT_BY(&index->entries, keys[1]);
        VEC_SORT_BY(&index->entries, keys[0]);
    }
}

static void write_leaves(SqliteFile *file, const Index *index, Arena *arena, SqliteChildren *leaves)
{
    Buffer pages = {0};
    PageDraft draft = {0};

    for (size_t i = 0, count = index->entries.count; i <= count; i++) {
        /* A leaf ends early enough that the last entry never has to be a separator. */
        bool is_separator = i + 1 < count && !page_has_room(&draft, 2 * MOST_ENTRY_SIZE + 2);
        if (i < count && !is_separator) {
            uint8_t *at = draft.cells + draft.size;
            page_add_cell(&draft, (size_t)(write_entry(index, i, at) - at));
            continue;
        }

        *VEC_ADD(arena, leaves) = (SqliteChild){page_number(file->page_count + pages.len / SQLITE_PAGE_SIZE), i};
        page_finish(&draft, PAGE_INDEX_LEAF, 0, &pages);
        if (i == count || pages.len == (size_t)PAGES_PER_WRITE * SQLITE_PAGE_SIZE)
            sqlite_append_pages(file, &pages);
    }
    buffer_free(&pages);
}

uint32_t sqlite_index_tree(SqliteFile *file, const SqliteRows *rows, const int *columns, size_t column_count)
{
    assert(rows->key_column == SQLITE_NO_KEY && column_count <= SQLITE_MOST_INDEX_COLUMNS);
    Arena scratch = {0};
    Index index = {.column_count = column_count};
    SqliteChildren leaves = {0};

    collect_entries(&index, &scratch, rows, columns);
    write_leaves(file, &index, &scratch, &leaves);

    SqliteInterior interior = {PAGE_INDEX_INTERIOR, MOST_ENTRY_SIZE, write_entry, &index};
    uint32_t root = sqlite_build_interior(file, &leaves, &interior);
    arena_free(&scratch);
    return root;
}
