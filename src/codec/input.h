/* input.h: reads a file from front to back. What is gzipped is unpacked, and text in UTF-16 comes out as UTF-8. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "base/output.h"

typedef struct {
    int fd;
    struct gzFile_s *gzip;
    struct WideText *wide;
    bool is_measured;     /* Its gzip data is known to end within the limit. */
    uint64_t stored_size; /* On disk, so before unpacking. */
    const char *problem;  /* Why reading stopped before the end; NULL if it did not. */
} Input;

/* Refuses, by name, what stands in a file's place: an archive, other compression than gzip, or a Git LFS pointer. */
bool input_open(Input *input, const char *path, Error *err);
void input_close(Input *input);

/* Whether `input_open` would succeed. */
bool input_check(const char *path, Error *err);

/* Whether the bytes behind `fd` are those that `input_read` gives. */
static inline bool input_is_plain(const Input *input)
{
    return !input->gzip && !input->wide;
}

/* The most that any compressed file may hold. Profiles pack to a fifth or a twentieth of their size. */
uint64_t unpacked_limit(uint64_t stored_size);

/* Returns less than `size` only at the end, or on a problem. */
size_t input_read(Input *input, void *to, size_t size);

/* The start of a file, in `room`. It is empty on failure. */
bool input_read_head(const char *path, char *room, size_t size, Str *head, Error *err);

/* Whether a file is gzipped. */
bool input_is_packed(const char *path);

/* A whole file of at most `limit` bytes. On failure `bytes` holds what could be read. */
bool input_read_all(Arena *arena, const char *path, size_t limit, Str *bytes, Error *err);

/* Writes a file's unpacked bytes to `output`. */
bool input_copy(const char *path, Output *output, Error *err);

/* Drops the mark that Windows editors put before UTF-8. */
Str without_byte_order_mark(Str text);
