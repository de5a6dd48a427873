/* The leaves of a table. Chunks of rows become pages on any thread, and take their place in the file in turn.
 *
 *     cell:     record size (varint) | rowid (varint) | the record, or its start | first overflow page u32
 *     overflow: next page u32, or 0 | more of the record
 */
#include "base/pool.h"
#include "base/progress.h"
#include "codec/sqlite_page.h"
#include "codec/sqlite_record.h"
#include "codec/sqlite_tree.h"

enum {
    CELLS_PER_CHUNK = 96 * 1024,
    MOST_LOCAL = SQLITE_PAGE_SIZE - 35,
    LEAST_LOCAL = (SQLITE_PAGE_SIZE - 12) * 32 / 255 - 23,
    OVERFLOW_ROOM = SQLITE_PAGE_SIZE - 4,
};

/* A page number that can only be written once the chunk has its place. */
typedef struct {
    size_t offset; /* In the chunk's pages; in the draft, while the leaf that holds it is unfinished. */
    size_t target; /* Counted from the chunk's first page. */
    bool in_draft;
} PageLink;

typedef struct {
    Arena arena;
    Buffer *pages;
    PageDraft draft;
    uint64_t last_rowid;
    SqliteChildren leaves; /* Pages are counted from the chunk's first. */
    VEC(PageLink) links;
    size_t settled_links;
    Buffer record, values;
} Chunk;

typedef struct {
    SqliteFile *file;
    const SqliteRows *rows;
    size_t rows_per_chunk;
    Arena arena;
    SqliteChildren leaves;
} TableBuild;

static size_t next_page(const Chunk *chunk)
{
    return chunk->pages->len / SQLITE_PAGE_SIZE;
}

static void finish_leaf(Chunk *chunk)
{
    size_t content = chunk->pages->len + SQLITE_PAGE_SIZE - chunk->draft.size;
    for (; chunk->settled_links < chunk->links.count; chunk->settled_links++)
        if (chunk->links.at[chunk->settled_links].in_draft)
            chunk->links.at[chunk->settled_links].offset += content;

    *VEC_ADD(&chunk->arena, &chunk->leaves) = (SqliteChild){(uint32_t)next_page(chunk), chunk->last_rowid};
    page_finish(&chunk->draft, PAGE_TABLE_LEAF, 0, chunk->pages);
}

/* Returns where the `local` bytes that stay on the leaf go. */
static uint8_t *begin_cell(Chunk *chunk, uint64_t rowid, size_t record_size, size_t local)
{
    size_t size = sqlite_varint_size(record_size) + sqlite_varint_size(rowid) + local;
    if (!page_has_room(&chunk->draft, size))
        finish_leaf(chunk);

    uint8_t *at = chunk->draft.cells + chunk->draft.size;
    page_add_cell(&chunk->draft, size);
    chunk->last_rowid = rowid;
    return sqlite_put_varint(sqlite_put_varint(at, record_size), rowid);
}

static void add_overflow_pages(Chunk *chunk, const uint8_t *rest, size_t size)
{
    for (size_t done = 0; done < size; done += OVERFLOW_ROOM) {
        size_t part = MIN(size - done, (size_t)OVERFLOW_ROOM);
        if (done + part < size)
            *VEC_ADD(&chunk->arena, &chunk->links) = (PageLink){chunk->pages->len, next_page(chunk) + 1, false};

        buffer_repeat(chunk->pages, 0, 4);
        buffer_add(chunk->pages, rest + done, part);
        buffer_repeat(chunk->pages, 0, OVERFLOW_ROOM - part);
    }
}

/* Leaves any row's record in `chunk->record`. */
static void build_record(Chunk *chunk, const Cell *cells, size_t count)
{
    uint8_t types[SQLITE_MOST_COLUMNS * SQLITE_VARINT_MAX + SQLITE_RECORD_SLACK], *type = types;
    Buffer *values = &chunk->values;
    values->len = chunk->record.len = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t serial_type;
        uint8_t *at = (uint8_t *)buffer_room(values, cells[i].length + SQLITE_RECORD_SLACK);
        buffer_end_at(values, (char *)sqlite_put_value(at, &cells[i], &serial_type));
        type = sqlite_put_varint(type, serial_type);
    }

    size_t types_size = (size_t)(type - types), header_size = types_size + (types_size < 127 ? 1 : 2);
    uint8_t *at = (uint8_t *)buffer_room(&chunk->record, SQLITE_VARINT_MAX);
    buffer_end_at(&chunk->record, (char *)sqlite_put_varint(at, header_size));
    buffer_add(&chunk->record, types, types_size);
    buffer_str(&chunk->record, buffer_view(values));
}

static void add_any_row(Chunk *chunk, uint64_t rowid, const Cell *cells, size_t count)
{
    build_record(chunk, cells, count);
    const uint8_t *bytes = (const uint8_t *)chunk->record.at;
    size_t size = chunk->record.len;
    if (size <= MOST_LOCAL) {
        memcpy(begin_cell(chunk, rowid, size, size), bytes, size);
        return;
    }

    size_t local = LEAST_LOCAL + (size - LEAST_LOCAL) % OVERFLOW_ROOM;
    if (local > MOST_LOCAL)
        local = LEAST_LOCAL;

    memcpy(begin_cell(chunk, rowid, size, local + 4), bytes, local);
    *VEC_ADD(&chunk->arena, &chunk->links) = (PageLink){chunk->draft.size - 4, next_page(chunk), true};
    add_overflow_pages(chunk, bytes + local, size - local);
}

/* Nearly every row is short and fits its page. It is written in place on that bet, which takes half the time.
 * False when the bet is lost, and then nothing was added. */
ALWAYS_INLINE bool add_short_row(Chunk *chunk, uint64_t rowid, const Cell *cells, size_t count)
{
    uint8_t *cell = chunk->draft.cells + chunk->draft.size, *record = sqlite_put_varint(cell + 1, rowid);
    const uint8_t *end = sqlite_put_short_record(record, cells, count);
    if (!end || end - record >= 128 || !page_has_room(&chunk->draft, (size_t)(end - cell)))
        return false;

    *cell = (uint8_t)(end - record);
    page_add_cell(&chunk->draft, (size_t)(end - cell));
    chunk->last_rowid = rowid;
    return true;
}

static void add_rows(Chunk *chunk, const SqliteRows *rows, size_t first, size_t end)
{
    Cell cells[SQLITE_MOST_COLUMNS];
    size_t count = rows->column_count;

    for (size_t row = first; row < end; row++) {
        rows->fill(rows->source, row, cells);
        uint64_t rowid = row + 1;
        if (rows->key_column != SQLITE_NO_KEY) {
            rowid = (uint64_t)cells[rows->key_column].integer;
            cells[rows->key_column] = cell_null();
        }

        if (!add_short_row(chunk, rowid, cells, count))
            add_any_row(chunk, rowid, cells, count);
    }

    finish_leaf(chunk);
    buffer_free(&chunk->record);
    buffer_free(&chunk->values);
}

static uint64_t place_chunk(TableBuild *build, const Chunk *chunk)
{
    uint64_t first = build->file->page_count;
    build->file->page_count += next_page(chunk);

    FOR_EACH (leaf, &chunk->leaves)
        *VEC_ADD(&build->arena, &build->leaves) = (SqliteChild){page_number(first + leaf->page), leaf->key};
    return first;
}

static void write_chunk(void *context, size_t index, Buffer *scratch, Turn *turn)
{
    TableBuild *build = context;
    Output *output = build->file->output;
    size_t first_row = index * build->rows_per_chunk;
    size_t row_count = output->failure ? 0 : MIN(build->rows_per_chunk, build->rows->count - first_row);

    Chunk chunk = {.pages = scratch};
    add_rows(&chunk, build->rows, first_row, first_row + row_count);

    turn_begin(turn);
    uint64_t first_page = place_chunk(build, &chunk);
    turn_end(turn);

    FOR_EACH (link, &chunk.links)
        store_be32((uint8_t *)scratch->at + link->offset, page_number(first_page + link->target));
    pages_write(output, first_page, buffer_view(scratch));

    arena_free(&chunk.arena);
    progress_advance(row_count * build->rows->column_count);
}

static uint8_t *write_rowid(const void *source, uint64_t rowid, uint8_t *at)
{
    (void)source;
    return sqlite_put_varint(at, rowid);
}

uint32_t sqlite_table_tree(SqliteFile *file, const SqliteRows *rows)
{
    assert(rows->column_count > 0 && rows->column_count <= SQLITE_MOST_COLUMNS);
    TableBuild build = {.file = file, .rows = rows, .rows_per_chunk = CELLS_PER_CHUNK / rows->column_count};
    ordered_for(MAX(1, divide_up(rows->count, build.rows_per_chunk)), write_chunk, &build);

    SqliteInterior interior = {PAGE_TABLE_INTERIOR, SQLITE_VARINT_MAX, write_rowid, NULL};
    uint32_t root = sqlite_build_interior(file, &build.leaves, &interior);
    arena_free(&build.arena);
    return root;
}
