/* interner.h: keeps each distinct string once, and numbers them from 0 in the order they came. */
#pragma once
#include "base/arena.h"
#include "base/map.h"

typedef uint32_t StrId;

/* The id of "" in every interner. */
enum { STR_EMPTY = 0 };

typedef struct {
    uint32_t hash;
    StrId id; /* 0 in a free slot. */
} InternerSlot;

/* Many threads may read while none adds. */
typedef struct {
    Arena *arena;
    VEC(Str) texts; /* Each ends in a NUL that its length leaves out. */
    InternerSlot *slots;
    size_t slot_count; /* A power of two, at least twice the number of texts; or 0. */
} Interner;

void interner_init(Interner *interner, Arena *arena);

/* Makes room for `total` strings, which saves growing step by step. */
void interner_reserve(Interner *interner, size_t total);

/* Takes any bytes, so it also serves to number distinct records. */
StrId intern(Interner *interner, Str bytes);

/* For text from a file: bytes that are not UTF-8 become U+FFFD, so that every writer can trust the result. */
StrId intern_untrusted(Interner *interner, Str text);

/* The same with no look-up, for long text that is seldom repeated and whose id is never compared. */
StrId interner_append(Interner *interner, Str text);

StrId intern_number(Interner *interner, uint64_t number);

ALWAYS_INLINE StrId intern_text(Interner *interner, const char *text)
{
    return intern(interner, str_of(text));
}

uint32_t interner_hash(Str bytes);

/* Starts fetching the memory that a look-up will need, so that a loop over many new strings does not wait for each. */
static inline void interner_foresee(const Interner *interner, uint32_t hash)
{
    if (interner->slot_count)
        __builtin_prefetch(&interner->slots[hash & (interner->slot_count - 1)]);
}

/* False when the string was never added. */
bool interner_find(const Interner *interner, Str bytes, StrId *id);

static inline Str interned(const Interner *interner, StrId id)
{
    return interner->texts.at[id];
}

/* Text from a file, made valid and kept as long as the interner. */
static inline Str interner_keep(Interner *interner, Str text)
{
    return interned(interner, intern_untrusted(interner, text));
}

/* Brings strings from one interner into another, and looks each up only once. `from` must not grow meanwhile. */
typedef struct {
    Interner *into;
    const Interner *from;
    StrId *ids;
} StringCopier;

static inline StringCopier string_copier(Arena *scratch, Interner *into, const Interner *from)
{
    return (StringCopier){into, from, ARENA_ARRAY(scratch, StrId, from->texts.count)};
}

static inline StrId string_copied(const StringCopier *copier, StrId id)
{
    if (id && !copier->ids[id])
        copier->ids[id] = intern(copier->into, interned(copier->from, id));
    return copier->ids[id];
}
