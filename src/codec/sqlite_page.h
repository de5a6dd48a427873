/* sqlite_page.h: b-tree pages of a new SQLite file, made in memory and then given their place.
 *
 *     kind u8 | 0 u16 | cell count u16 | content start u16 | 0 u8 | right child u32, on interior pages
 *     cell offsets, u16 each | free space | the cells
 */
#pragma once
#include "base/output.h"

enum { SQLITE_PAGE_SIZE = 4096, SQLITE_FILE_HEADER_SIZE = 100 };

typedef enum {
    PAGE_INDEX_INTERIOR = 2,
    PAGE_TABLE_INTERIOR = 5,
    PAGE_INDEX_LEAF = 10,
    PAGE_TABLE_LEAF = 13,
} PageKind;

/* The cells of one page, in order. A cell is written at `cells + size` and then added; the spare room lets it
 * be written before it is known to fit. */
typedef struct {
    size_t count, size;
    uint16_t starts[SQLITE_PAGE_SIZE / 4];
    uint8_t cells[2 * SQLITE_PAGE_SIZE];
} PageDraft;

/* What a leaf has left for one more cell. */
static inline bool page_has_room(const PageDraft *draft, size_t cell_size)
{
    return 8 + 2 * (draft->count + 1) + draft->size + cell_size <= SQLITE_PAGE_SIZE;
}

static inline void page_add_cell(PageDraft *draft, size_t cell_size)
{
    draft->starts[draft->count++] = (uint16_t)draft->size;
    draft->size += cell_size;
}

/* Appends the finished page to `pages` and empties the draft. */
void page_finish(PageDraft *draft, PageKind kind, uint32_t right_child, Buffer *pages);

/* Pages are counted from 0 in the order they are placed. SQLite numbers them from 1, and keeps the page at
 * 1 GiB for its locks. */
uint32_t page_number(uint64_t position);

/* Writes pages at consecutive positions from `first`. */
void pages_write(Output *output, uint64_t first, Str pages);
