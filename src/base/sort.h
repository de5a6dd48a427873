/* sort.h: stable sorting by integer keys in linear time, and binary search. For several keys, sort by the least
 * important first. */
#pragma once
#include <stdlib.h>

#include "base/base.h"

typedef struct {
    uint64_t key;
    uint32_t item;
} SortEntry;

void sort_entries(SortEntry *entries, size_t count);

/* Orders each run of sorted entries that have one key by `next_key`, an expression on the pointer `entry`. */
#define SORT_TIES(entries, count, entry, next_key)                                         \
    do {                                                                                   \
        for (size_t first_ = 0, end_ = 1; first_ < (count); first_ = end_++) {             \
            while (end_ < (count) && (entries)[end_].key == (entries)[first_].key)         \
                end_++;                                                                    \
            if (end_ - first_ == 1)                                                        \
                continue;                                                                  \
            for (SortEntry *entry = (entries) + first_; entry < (entries) + end_; entry++) \
                entry->key = (next_key);                                                   \
            sort_entries((entries) + first_, end_ - first_);                               \
        }                                                                                  \
    } while (0)

/* The key that orders signed values. */
static inline uint64_t sort_key_signed(int64_t value)
{
    return (uint64_t)value ^ UINT64_C(1) << 63;
}

/* The key that orders doubles from largest to smallest. */
static inline uint64_t sort_key_descending(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? bits : ~bits ^ UINT64_C(1) << 63;
}

typedef uint64_t SortKeyOf(const void *item);

/* Sorts items of any size in place. Input that is already in order costs one pass and no memory. */
void sort_by(void *items, size_t count, size_t size, SortKeyOf *key_of);

/* The same, by an integer member of the items. */
void sort_by_member(void *items, size_t count, size_t size, size_t offset, size_t width, bool is_signed);

#define VEC_SORT(vec, key_of) sort_by((vec)->at, (vec)->count, sizeof *(vec)->at, key_of)

#define VEC_SORT_BY(vec, member)                                                                         \
    sort_by_member((vec)->at, (vec)->count, sizeof *(vec)->at, offsetof(__typeof__(*(vec)->at), member), \
                   sizeof((vec)->at->member), (__typeof__((vec)->at->member))-1 < 1)

/* For an order that no integer gives. It is slower, and not stable. */
#define VEC_ORDER(vec, compare) ((vec)->count ? qsort((vec)->at, (vec)->count, sizeof *(vec)->at, compare) : (void)0)

/* The same as PARTITION_POINT below, for a `hint` that holds the last result, which is likely to be near. */
#define PARTITION_POINT_NEAR(hint, count, index, is_before)                                         \
    do {                                                                                            \
        size_t index = (hint), moves_ = 0;                                                          \
        while (moves_++ < 8 && index < (count) && (is_before))                                      \
            index++;                                                                                \
        for ((hint) = index; moves_ <= 8 && (hint) && (index = (hint) - 1, !(is_before)); moves_++) \
            (hint)--;                                                                               \
        if (moves_ > 8)                                                                             \
            PARTITION_POINT(hint, count, index##_, (index = index##_, (is_before)));                \
    } while (0)

/* Binary search: sets `result` to the first `index` in 0 .. count-1 for which `is_before` is false, or to `count`.
 * The condition must hold for a prefix and no further. */
#define PARTITION_POINT(result, count, index, is_before) \
    do {                                                 \
        size_t low_ = 0, high_ = (count);                \
        while (low_ < high_) {                           \
            size_t index = low_ + (high_ - low_) / 2;    \
            if (is_before)                               \
                low_ = index + 1;                        \
            else                                         \
                high_ = index;                           \
        }                                                \
        (result) = low_;                                 \
    } while (0)
