/* bounds.h: makes a command's output fit an agent's context. */
#pragma once
#include "base/arena.h"

typedef struct {
    Str text;
    const char *note; /* What was left out, or NULL. */
} Bounded;

/* At most `limit` bytes of valid UTF-8. JSON loses its spaces, and stays JSON: its longest lists and strings lose their
 * ends. `output` may be only the start of `size` bytes. */
Bounded bound_output(Arena *arena, Str output, uint64_t size, size_t limit);
