#include "codec/sqlite_tree.h"

#include "codec/sqlite_page.h"
#include "codec/sqlite_record.h"

void sqlite_append_pages(SqliteFile *file, Buffer *pages)
{
    pages_write(file->output, file->page_count, buffer_view(pages));
    file->page_count += pages->len / SQLITE_PAGE_SIZE;
    pages->len = 0;
}

static void add_parent(const SqliteInterior *interior, const SqliteChild *first, const SqliteChild *last, Buffer *pages)
{
    PageDraft draft = {0};
    for (const SqliteChild *child = first; child < last; child++) {
        uint8_t *at = draft.cells + draft.size;
        store_be32(at, child->page);
        page_add_cell(&draft, (size_t)(interior->write_key(interior->source, child->key, at + 4) - at));
    }
    page_finish(&draft, (PageKind)interior->page_kind, last->page, pages);
}

/* Children are shared out evenly, so that no parent is left with a single one. */
uint32_t sqlite_build_interior(SqliteFile *file, SqliteChildren *children, const SqliteInterior *interior)
{
    size_t fan_out = (SQLITE_PAGE_SIZE - 12) / (2 + 4 + interior->most_key_size);
    Buffer pages = {0};

    while (children->count > 1) {
        size_t parents = divide_up(children->count, fan_out);
        for (size_t i = 0; i < parents; i++) {
            const SqliteChild *last = &children->at[(i + 1) * children->count / parents - 1];
            add_parent(interior, &children->at[i * children->count / parents], last, &pages);
            children->at[i] = (SqliteChild){page_number(file->page_count + i), last->key};
        }

        children->count = parents;
        sqlite_append_pages(file, &pages);
    }

    buffer_free(&pages);
    return children->at[0].page;
}
