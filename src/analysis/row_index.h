/* row_index.h: finds a store's rows by equal keys and by ranges of time, so that joins are not quadratic. */
#pragma once
#include "table/store.h"

enum { ROW_INDEX_MOST_KEYS = 4 };

/* The rows are ordered by the `equal` fields and then by `range`. */
typedef struct {
    const Field *equal[ROW_INDEX_MOST_KEYS];
    size_t equal_count;
    const Field *range; /* Or NULL. */
    const Field *end;   /* When `range` is a start: the end that goes with it. */
} RowIndexShape;

typedef struct {
    const Store *store;
    RowIndexShape shape;
    uint32_t *rows;

    /* A binary tree over blocks of `rows`, in an array from 1: the latest end below each node. It lets a search
     * for overlaps skip rows that ended too early, even when one long row spans them all. */
    int64_t *latest_end;
    size_t leaf_count;
} RowIndex;

typedef struct {
    int64_t equal[ROW_INDEX_MOST_KEYS];
    int64_t lowest, highest; /* Of the range field, inclusive. */
    int64_t earliest_end;
} RowQuery;

typedef struct {
    const RowIndex *index;
    size_t at, end; /* Positions in the index; the search is over when they meet. */
    int64_t earliest_end;
} RowSearch;

RowIndex row_index_build(Arena *arena, const Store *store, const RowIndexShape *shape);

RowSearch row_search_begin(const RowIndex *index, const RowQuery *query);
void row_search_next(RowSearch *search);

static inline size_t row_search_row(const RowSearch *search)
{
    return search->index->rows ? search->index->rows[search->at] : search->at;
}
