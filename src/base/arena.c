#include "base/arena.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/system.h"

/* Small allocations share a block. Large ones get their own, which can grow without a copy. The address
 * sanitizer can only guard allocations that it sees, so under it every one is large. */
#ifdef ANYPROF_SANITIZE
#define LARGE_SIZE ((size_t)1)
#else
#define LARGE_SIZE (32 * KIB)
#endif
#define SHARED_BLOCK_SIZE (256 * KIB)

struct ArenaBlock {
    ArenaBlock *next, *previous;
    size_t size; /* With this header, which the memory follows. */
    _Alignas(16) char memory[];
};

/* Shared blocks that were hardly used, zeroed again. A server makes several arenas for each request, and mapping a
 * block for each would take a quarter of the time of a kept reply. */
static _Atomic(ArenaBlock *) spare_blocks[8];

static ArenaBlock *take_spare(void)
{
    ArenaBlock *block = NULL;
    for (size_t i = 0; !block && i < COUNT_OF(spare_blocks); i++)
        block = spare_blocks[i] ? atomic_exchange(&spare_blocks[i], NULL) : NULL;
    return block;
}

static bool keep_as_spare(const Arena *arena, ArenaBlock *block)
{
    size_t used = SHARED_BLOCK_SIZE - arena->free_size;
    if (!arena->free_at || arena->free_at - used != block->memory || used > LARGE_SIZE)
        return false;

    memset(block, 0, sizeof *block + used);
    for (size_t i = 0; i < COUNT_OF(spare_blocks); i++)
        if (atomic_compare_exchange_strong(&spare_blocks[i], &(ArenaBlock *){NULL}, block))
            return true;
    return false;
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
    ArenaBlock *block = size == SHARED_BLOCK_SIZE ? take_spare() : NULL;
    if (!block && !(block = system_pages_take(sizeof *block + size)))
        out_of_memory();

    block->next = arena->blocks;
    block->size = sizeof *block + size;
    link_block(arena, block);
    return block->memory;
}

static void *grow_block(Arena *arena, char *memory, size_t size)
{
    ArenaBlock *block = (ArenaBlock *)(memory - offsetof(ArenaBlock, memory));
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
        arena->free_at = add_block(arena, SHARED_BLOCK_SIZE);
        arena->free_size = SHARED_BLOCK_SIZE;
    }

    void *memory = arena->free_at;
    arena->free_at += total;
    arena->free_size -= total;
    return memory;
}

void arena_free(Arena *arena)
{
    for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        size_t size = block->size;
        if (!keep_as_spare(arena, block))
            system_pages_return(block, size);
    }
    *arena = (Arena){0};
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
    ArenaBlock *block = arena->blocks;
    if (!block)
        return;

    if (block->next || !arena->free_at) {
        arena_free(arena);
        return;
    }

    memset(block->memory, 0, SHARED_BLOCK_SIZE - arena->free_size);
    arena->free_at = block->memory;
    arena->free_size = SHARED_BLOCK_SIZE;
}

char *arena_copy(Arena *arena, Str text)
{
    char *copy = arena_take(arena, text.len + 1, 1);
    if (text.len)
        memcpy(copy, text.at, text.len);
    return copy;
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
