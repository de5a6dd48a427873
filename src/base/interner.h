/* interner.h: keeps each distinct string once, and numbers them from 0 in the order they came. */
#pragma once
#include "base/arena.h"
#include "base/map.h"

typedef uint32_t StrId;

/* The id of "" in every interner. */
enum { STR_EMPTY = 0 };

/* Many threads may read while none adds. */
typedef struct {
    Arena *arena;
    VEC(Str) texts; /* Each ends in a NUL that its length leaves out. */
    Map by_hash;
} Interner;

void interner_init(Interner *interner, Arena *arena);

/* Takes any bytes, so it also serves to number distinct records. */
StrId intern(Interner *interner, Str bytes);

/* For text from a file: bytes that are not UTF-8 become U+FFFD, so that every writer can trust the result. */
StrId intern_untrusted(Interner *interner, Str text);

StrId intern_number(Interner *interner, uint64_t number);

ALWAYS_INLINE StrId intern_text(Interner *interner, const char *text)
{
    return intern(interner, str_of(text));
}

/* False when the string was never added. */
bool interner_find(const Interner *interner, Str bytes, StrId *id);

static inline Str interned(const Interner *interner, StrId id)
{
    return interner->texts.at[id];
}
