#include "base/sort.h"

#include "base/arena.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS, SHORT_LIST = 96 };

/* Profiles are mostly in time order, with neighbours swapped. Insertion sorts those in one pass; it gives up,
 * leaving a stable partial order, once it has moved `budget` entries. */
static bool insertion_sort(SortEntry *entries, size_t count, size_t budget)
{
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        if (entries[i - 1].key <= entries[i].key)
            continue;

        SortEntry entry = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].key > entry.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;

        moves += i - at;
        if (moves > budget)
            return false;
    }
    return true;
}

static void distribute(const SortEntry *from, SortEntry *to, size_t count, int shift)
{
    uint32_t next[DIGIT_VALUES] = {0};
    for (size_t i = 0; i < count; i++)
        next[from[i].key >> shift & (DIGIT_VALUES - 1)]++;

    for (uint32_t digit = 0, before = 0; digit < DIGIT_VALUES; digit++) {
        uint32_t with_digit = next[digit];
        next[digit] = before;
        before += with_digit;
    }

    for (size_t i = 0; i < count; i++)
        to[next[from[i].key >> shift & (DIGIT_VALUES - 1)]++] = from[i];
}

/* Least significant digit first, skipping the bits that all keys share. */
static void radix_sort(SortEntry *entries, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= entries[i].key ^ entries[0].key;

    Arena scratch = {0};
    SortEntry *from = entries, *to = ARENA_ARRAY(&scratch, SortEntry, count);
    while (varying) {
        int shift = __builtin_ctzll(varying);
        distribute(from, to, count, shift);
        varying &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);

        SortEntry *spare = from;
        from = to;
        to = spare;
    }

    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
    arena_free(&scratch);
}

void sort_entries(SortEntry *entries, size_t count)
{
    assert(count <= UINT32_MAX);
    if (!insertion_sort(entries, count, 4 * count + (size_t)SHORT_LIST * SHORT_LIST))
        radix_sort(entries, count);
}

/* Moves item `order[i].item` to place i, by way of a copy: that reads ahead far better than following cycles. */
static void rearrange(char *items, size_t size, const SortEntry *order, size_t count, Arena *scratch)
{
    char small[SHORT_LIST * 64];
    char *sorted = count * size <= sizeof small ? small : arena_take(scratch, count, size);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * size, items + order[i].item * size, size);
    memcpy(items, sorted, count * size);
}

typedef struct {
    SortKeyOf *function; /* When NULL, the key is the member that the other fields describe. */
    size_t offset, width;
    bool is_signed;
} KeySource;

static inline uint64_t key_at(const KeySource *source, const char *item)
{
    if (source->function)
        return source->function(item);

    const uint8_t *at = (const uint8_t *)item + source->offset;
    size_t width = source->width;
    uint64_t bits = width == 8 ? load_u64(at) : width == 4 ? load_u32(at) : width == 2 ? load_u16(at) : *at;
    return bits ^ (uint64_t)source->is_signed << (8 * width - 1);
}

static void sort_items(char *items, size_t count, size_t size, const KeySource *source)
{
    size_t ordered = 1;
    while (ordered < count && key_at(source, items + (ordered - 1) * size) <= key_at(source, items + ordered * size))
        ordered++;
    if (ordered >= count)
        return;

    Arena scratch = {0};
    SortEntry small[SHORT_LIST]; /* Spares the many short sorts a trip to the kernel. */
    SortEntry *order = count <= SHORT_LIST ? small : ARENA_ARRAY(&scratch, SortEntry, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (SortEntry){key_at(source, items + i * size), (uint32_t)i};

    sort_entries(order, count);
    rearrange(items, size, order, count, &scratch);
    arena_free(&scratch);
}

void sort_by(void *items, size_t count, size_t size, SortKeyOf *key_of)
{
    sort_items(items, count, size, &(KeySource){.function = key_of});
}

void sort_by_member(void *items, size_t count, size_t size, size_t offset, size_t width, bool is_signed)
{
    sort_items(items, count, size, &(KeySource){.offset = offset, .width = width, .is_signed = is_signed});
}
