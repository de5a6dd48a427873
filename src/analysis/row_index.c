#include "analysis/row_index.h"

#include "base/sort.h"

enum { ROWS_PER_LEAF = 16 };

static int64_t key_at(const RowIndex *index, const Field *field, size_t position)
{
    return store_key(index->store, field, index->rows ? index->rows[position] : position);
}

static void sort_by_field(const Store *store, const Field *field, SortEntry *order)
{
    for (size_t i = 0; i < store->count; i++)
        order[i].key = sort_key_signed(store_key(store, field, order[i].item));
    sort_entries(order, store->count);
}

static uint32_t *sorted_rows(Arena *arena, const Store *store, const RowIndexShape *shape)
{
    Arena scratch = {0};
    SortEntry *order = ARENA_ARRAY(&scratch, SortEntry, store->count);
    for (size_t i = 0; i < store->count; i++)
        order[i].item = (uint32_t)i;

    if (shape->range)
        sort_by_field(store, shape->range, order);
    for (size_t key = shape->equal_count; key-- > 0;)
        sort_by_field(store, shape->equal[key], order);

    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, store->count);
    for (size_t i = 0; i < store->count; i++)
        rows[i] = order[i].item;
    arena_free(&scratch);
    return rows;
}

static void build_end_tree(RowIndex *index, Arena *arena)
{
    size_t count = index->store->count;
    for (index->leaf_count = 1; index->leaf_count * ROWS_PER_LEAF < count;)
        index->leaf_count *= 2;

    int64_t *tree = index->latest_end = ARENA_ARRAY(arena, int64_t, 2 * index->leaf_count);
    for (size_t node = index->leaf_count; node < 2 * index->leaf_count; node++)
        tree[node] = INT64_MIN;

    for (size_t position = 0; position < count; position++) {
        int64_t *leaf = &tree[index->leaf_count + position / ROWS_PER_LEAF],
                end = key_at(index, index->shape.end, position);
        *leaf = MAX(*leaf, end);
    }
    for (size_t node = index->leaf_count - 1; node > 0; node--)
        tree[node] = MAX(tree[2 * node], tree[2 * node + 1]);
}

RowIndex row_index_build(Arena *arena, const Store *store, const RowIndexShape *shape)
{
    RowIndex index = {.store = store, .shape = *shape};
    if (shape->equal_count || (shape->range && shape->range->kind != FIELD_ID))
        index.rows = sorted_rows(arena, store, shape);
    if (shape->end)
        build_end_tree(&index, arena);
    return index;
}

/* Orders the row at a position against the query's equal keys followed by `bound`. */
static int compare_at(const RowIndex *index, size_t position, const RowQuery *query, int64_t bound)
{
    const RowIndexShape *shape = &index->shape;
    for (size_t key = 0; key < shape->equal_count + (shape->range != NULL); key++) {
        bool is_equal_key = key < shape->equal_count;
        int64_t have = key_at(index, is_equal_key ? shape->equal[key] : shape->range, position);
        int64_t want = is_equal_key ? query->equal[key] : bound;
        if (have != want)
            return have < want ? -1 : 1;
    }
    return 0;
}

/* The first leaf from `leaf` on that holds an end as late as `earliest`, or the number of leaves. */
static size_t next_leaf(const RowIndex *index, size_t leaf, int64_t earliest)
{
    size_t node = index->leaf_count + leaf;
    while (index->latest_end[node] < earliest) {
        while (node & 1)
            node /= 2;
        if (!node)
            return index->leaf_count;
        node++;
    }

    while (node < index->leaf_count)
        node = 2 * node + (index->latest_end[2 * node] < earliest);
    return node - index->leaf_count;
}

static void skip_early_ends(RowSearch *search)
{
    const RowIndex *index = search->index;
    while (index->shape.end && search->at < search->end &&
           key_at(index, index->shape.end, search->at) < search->earliest_end) {
        size_t leaf_start = next_leaf(index, search->at / ROWS_PER_LEAF, search->earliest_end) * ROWS_PER_LEAF;
        search->at = MIN(MAX(leaf_start, search->at + 1), search->end);
    }
}

RowSearch row_search_begin(const RowIndex *index, const RowQuery *query)
{
    RowSearch search = {.index = index, .earliest_end = query->earliest_end};
    size_t count = index->store->count;

    if (!index->rows && index->shape.range) { /* A range of ids is a range of rows. */
        search.at = (size_t)MAX(query->lowest, 0);
        search.end = query->highest < 0 ? 0 : MIN((size_t)query->highest + 1, count);
    } else {
        PARTITION_POINT(search.at, count, i, compare_at(index, i, query, query->lowest) < 0);
        PARTITION_POINT(search.end, count, i, compare_at(index, i, query, query->highest) <= 0);
    }

    search.at = MIN(search.at, search.end);
    skip_early_ends(&search);
    return search;
}

void row_search_next(RowSearch *search)
{
    search->at++;
    skip_early_ends(search);
}
