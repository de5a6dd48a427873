/* arena.h: memory that is freed all at once, and vectors that live in it. One thread at a time. */
#pragma once
#include <stdarg.h>

#include "base/base.h"

typedef struct ArenaBlock ArenaBlock;

/* All zeros is an empty arena. */
typedef struct {
    ArenaBlock *blocks;
    char *free_at;
    size_t free_size, shared_size; /* Of the block that small allocations come from. */
} Arena;

/* Zeroed, and never NULL: see `out_of_memory`. */
void *arena_take(Arena *arena, size_t count, size_t size);
void arena_free(Arena *arena);

/* For a table that has moved, of which nothing keeps a copy. Only a large one is freed before the arena is. */
void arena_give_back(Arena *arena, void *memory, size_t size);

/* The bytes that it has taken from the system, touched or not. */
size_t arena_size(const Arena *arena);

/* Like `arena_free`, but cheap enough for a loop when little was taken: it keeps a block for the next round. */
void arena_reset(Arena *arena);

#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_take(arena, count, sizeof(Type)))
#define ARENA_NEW(arena, Type) ARENA_ARRAY(arena, Type, 1)

/* Copies that end in a NUL. */
char *arena_copy(Arena *arena, Str text);
char *arena_copy_lower(Arena *arena, Str text); /* ASCII letters go into lower case. */
Str arena_join(Arena *arena, Str first, char separator, Str second);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(Arena *arena, const char *format, va_list args);

static inline Str arena_str(Arena *arena, Str text)
{
    return (Str){arena_copy(arena, text), text.len};
}

/* A growing array. All zeros is an empty one. It must always be given the same arena. */
#define VEC(Type)               \
    struct {                    \
        Type *at;               \
        size_t count, capacity; \
    }

/* Makes room for `total` items. Room that is never used costs address space only. */
#define VEC_RESERVE(arena, vec, total)                                                                \
    ((total) > (vec)->capacity                                                                        \
         ? (void)((vec)->at = vec_grow(arena, (vec)->at, &(vec)->capacity, total, sizeof *(vec)->at)) \
         : (void)0)

/* Appends an item and returns it, to be assigned whole. Earlier items may move. */
#define VEC_ADD(arena, vec) (VEC_RESERVE(arena, vec, (vec)->count + 1), &(vec)->at[(vec)->count++])

#define VEC_LAST(vec) (&(vec)->at[(vec)->count - 1])

/* Declares `item`, a pointer to each element in turn. The vector must not grow meanwhile. */
#define FOR_EACH(item, vec) \
    for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)

void *vec_grow(Arena *arena, void *items, size_t *capacity, size_t total, size_t size);

/* Drops the items for which `keep`, an expression on the pointer `item`, is false. */
#define VEC_KEEP_IF(vec, item, keep)          \
    do {                                      \
        size_t kept_ = 0;                     \
        FOR_EACH (item, vec)                  \
            if (keep)                         \
                (vec)->at[kept_++] = *(item); \
        (vec)->count = kept_;                 \
    } while (0)

/* Gives the vector items of its own in `arena`, so that changing them leaves the originals alone. */
#define VEC_DETACH(arena, vec) \
    ((vec)->capacity = (vec)->count, (vec)->at = vec_copy(arena, (vec)->at, (vec)->count, sizeof *(vec)->at))

void *vec_copy(Arena *arena, const void *items, size_t count, size_t size);
