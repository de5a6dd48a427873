#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/system.h"

/* Small allocations share a block. Large ones get their own, which can grow without a copy. The address
 * sanitizer can only guard allocations that it sees, so under it every one is large. */
#ifdef ANYPROF_SANITIZE
#define LARGE_SIZE ((size_t)1)
#else
#define LARGE_SIZE (32 * KIB)
#endif

/* Shared blocks double in size, since a profile can have an arena for each of its threads. */
#define FIRST_SHARED_SIZE (2 * KIB)
#define LAST_SHARED_SIZE (128 * KIB)

/* The heap hands out freed memory again. For many small captures, fresh pages would take a third of the time. */
#define MOST_ON_HEAP (256 * KIB)

struct ArenaBlock {
    ArenaBlock *next, *previous;
    size_t size; /* With this header, which the memory follows. */
    _Alignas(16) char memory[];
};

static ArenaBlock *block_of(char *memory)
{
    return (ArenaBlock *)(memory - offsetof(ArenaBlock, memory));
}

static size_t total_size(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        out_of_memory();
    return MAX(total, 1);
}

static void link_block(Arena *arena, ArenaBlock *block)
{
    *(block->previous ? &block->previous->next : &arena->blocks) = block;
    if (block->next)
        block->next->previous = block;
}

static char *add_block(Arena *arena, size_t size)
{
    size += sizeof(ArenaBlock);
    ArenaBlock *block = size <= MOST_ON_HEAP ? calloc(1, size) : system_pages_take(size);
    if (!block)
        out_of_memory();

    block->next = arena->blocks;
    block->size = size;
    link_block(arena, block);
    return block->memory;
}

static void free_block(ArenaBlock *block)
{
    if (block->size <= MOST_ON_HEAP)
        free(block);
    else
        system_pages_return(block, block->size);
}

static void *grow_block(Arena *arena, char *memory, size_t size)
{
    ArenaBlock *block = block_of(memory);
    if (block->size <= MOST_ON_HEAP) {
        size_t used = block->size - sizeof *block;
        void *grown = memcpy(add_block(arena, size), memory, used);
        arena_give_back(arena, memory, used);
        return grown;
    }

    block = system_pages_grow(block, block->size, sizeof *block + size);
    if (!block)
        out_of_memory();

    block->size = sizeof *block + size;
    link_block(arena, block);
    return block->memory;
}

void *arena_take(Arena *arena, size_t count, size_t size)
{
    size_t total = total_size(count, size);
    if (total >= LARGE_SIZE)
        return add_block(arena, total);

    total = (total + 7) & ~(size_t)7;
    if (total > arena->free_size) {
        arena->shared_size = MIN(MAX(2 * MAX(arena->shared_size, total), FIRST_SHARED_SIZE), LAST_SHARED_SIZE);
        arena->free_at = add_block(arena, arena->shared_size);
        arena->free_size = arena->shared_size;
    }

    void *memory = arena->free_at;
    arena->free_at += total;
    arena->free_size -= total;
    return memory;
}

static void free_blocks(ArenaBlock *block, const ArenaBlock *kept)
{
    for (ArenaBlock *next; block; block = next) {
        next = block->next;
        if (block != kept)
            free_block(block);
    }
}

void arena_free(Arena *arena)
{
    free_blocks(arena->blocks, NULL);
    *arena = (Arena){0};
}

void arena_give_back(Arena *arena, void *memory, size_t size)
{
    if (size < LARGE_SIZE)
        return;

    ArenaBlock *block = block_of(memory);
    *(block->previous ? &block->previous->next : &arena->blocks) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    free_block(block);
}

size_t arena_size(const Arena *arena)
{
    size_t size = 0;
    for (const ArenaBlock *block = arena->blocks; block; block = block->next)
        size += block->size;
    return size;
}

void arena_reset(Arena *arena)
{
    if (!arena->free_at) {
        arena_free(arena);
        return;
    }

    size_t used = arena->shared_size - arena->free_size;
    ArenaBlock *kept = block_of(arena->free_at - used);
    free_blocks(arena->blocks, kept);
    kept->next = kept->previous = NULL;
    *arena = (Arena){kept, memset(kept->memory, 0, used), arena->shared_size, arena->shared_size};
}

char *arena_copy(Arena *arena, Str text)
{
    char *copy = arena_take(arena, text.len + 1, 1);
    if (text.len)
        memcpy(copy, text.at, text.len);
    return copy;
}

Str arena_join(Arena *arena, Str first, char separator, Str second)
{
    char *joined = arena_take(arena, first.len + second.len + 2, 1);
    if (first.len)
        memcpy(joined, first.at, first.len);
    joined[first.len] = separator;
    if (second.len)
        memcpy(joined + first.len + 1, second.at, second.len);
    return (Str){joined, first.len + 1 + second.len};
}

char *arena_vprintf(Arena *arena, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);

    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    char *text = arena_take(arena, size, 1);
    vsnprintf(text, size, format, again);

    va_end(again);
    return text;
}

char *arena_copy_lower(Arena *arena, Str text)
{
    char *copy = arena_copy(arena, text);
    for (size_t i = 0; i < text.len; i++)
        copy[i] = (char)(copy[i] >= 'A' && copy[i] <= 'Z' ? copy[i] - 'A' + 'a' : copy[i]);
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void *vec_grow(Arena *arena, void *items, size_t *capacity, size_t total, size_t size)
{
    size_t used = *capacity * size;
    *capacity = MAX(MAX(total, 8), *capacity * 2);

    if (used >= LARGE_SIZE)
        return grow_block(arena, items, total_size(*capacity, size));

    void *grown = arena_take(arena, *capacity, size);
    return used ? memcpy(grown, items, used) : grown;
}

void *vec_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    return count ? memcpy(arena_take(arena, count, size), items, count * size) : NULL;
}
