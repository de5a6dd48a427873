/* packer.h: values to bytes and back. One function lists a subject's members for both ways. */
#pragma once
#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    Buffer *out; /* NULL when it unpacks. */
    Str rest;
    Arena *arena;
    bool has_failed; /* Sticky. What is unpacked after that is zero. */
} Packer;

void pack_value(Packer *packer, void *value, size_t size);
void pack_bytes(Packer *packer, Str *bytes);
void pack_text(Packer *packer, const char **text);

/* When it unpacks, these make zeroed room for the items. Each must then take at least `least_size` bytes. */
void *pack_count(Packer *packer, void *items, size_t *count, size_t size, size_t least_size);
void *pack_rows(Packer *packer, void *rows, size_t *count, size_t size);

#define PACK(packer, value) pack_value(packer, value, sizeof *(value))
#define PACK_COUNT(packer, vec) ((vec)->at = pack_count(packer, (vec)->at, &(vec)->count, sizeof *(vec)->at, 8))
#define PACK_ROWS(packer, vec) ((vec)->at = pack_rows(packer, (vec)->at, &(vec)->count, sizeof *(vec)->at))
