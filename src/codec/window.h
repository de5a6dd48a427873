/* window.h: a file seen through a buffer that slides forward, so that memory follows the longest record. */
#pragma once

#include "base/buffer.h"
#include "codec/input.h"

typedef struct {
    char *at, *end; /* What is in view and unread. The reader advances `at`. */
    Input input;
    Buffer memory;
    uint64_t bytes_read;
    bool exhausted;
} Window;

/* Needs closing only if it succeeds. */
bool window_open(Window *window, const char *path, Error *err);
void window_close(Window *window);

bool window_slide(Window *window, size_t size);

static inline size_t window_size(const Window *window)
{
    return (size_t)(window->end - window->at);
}

/* Brings `size` unread bytes into view, which may move them. False when the file has fewer left. */
static inline bool window_need(Window *window, size_t size)
{
    return window_size(window) >= size || window_slide(window, size);
}

/* Where in the file `at` is. */
static inline uint64_t window_offset(const Window *window)
{
    return window->bytes_read - window_size(window);
}
