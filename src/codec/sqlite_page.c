#include "codec/sqlite_page.h"

#include "codec/sqlite_record.h"

static const uint64_t lock_position = ((uint64_t)1 << 30) / SQLITE_PAGE_SIZE;

void page_finish(PageDraft *draft, PageKind kind, uint32_t right_child, Buffer *pages)
{
    uint8_t *page = (uint8_t *)buffer_room(pages, SQLITE_PAGE_SIZE);
    pages->len += SQLITE_PAGE_SIZE;

    size_t content = SQLITE_PAGE_SIZE - draft->size;
    memset(page, 0, content);
    memcpy(page + content, draft->cells, draft->size);

    page[0] = (uint8_t)kind;
    store_be16(page + 3, draft->count);
    store_be16(page + 5, content);

    uint8_t *offsets = page + 8;
    if (kind == PAGE_TABLE_INTERIOR || kind == PAGE_INDEX_INTERIOR) {
        store_be32(offsets, right_child);
        offsets += 4;
    }
    for (size_t i = 0; i < draft->count; i++)
        store_be16(offsets + 2 * i, content + draft->starts[i]);

    draft->count = draft->size = 0;
}

uint32_t page_number(uint64_t position)
{
    return (uint32_t)(position + 1 + (position >= lock_position));
}

static void write_run(Output *output, uint64_t first, Str pages)
{
    output_write_at(output, (uint64_t)(page_number(first) - 1) * SQLITE_PAGE_SIZE, pages);
}

void pages_write(Output *output, uint64_t first, Str pages)
{
    size_t before_lock = first < lock_position ? MIN(pages.len, (lock_position - first) * SQLITE_PAGE_SIZE) : 0;
    write_run(output, first, (Str){pages.at, before_lock});
    write_run(output, first + before_lock / SQLITE_PAGE_SIZE, (Str){pages.at + before_lock, pages.len - before_lock});
}
