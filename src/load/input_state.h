/* input_state.h: tells whether files have changed, without reading them. */
#pragma once

#include "base/path.h"

typedef struct {
    uint64_t words[2];
} Digest;

Digest digest_of(Str bytes);

/* As 32 hexadecimal digits. */
const char *digest_text(Arena *arena, Digest digest);

static inline bool digest_equal(Digest a, Digest b)
{
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

typedef struct {
    Digest digest;    /* Of this build, and of each input's size, identity and times. */
    bool has_settled; /* A file that changed a moment ago could change again without its times showing it. */
} InputState;

/* Inputs are files, or folders with all that they hold. */
InputState input_state(const PathList *inputs);

/* The size of a file, or of all that a folder holds. */
uint64_t input_bytes(const char *path);
