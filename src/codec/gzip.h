/* gzip.h: packs bytes as one gzip member, quickly rather than tightly. */
#pragma once
#include "base/buffer.h"

/* All zeros is a stream that has not begun. */
typedef struct {
    bool has_begun;
    uint32_t checksum;
    uint64_t size;
} GzipStream;

/* Appends to `out`, working on all threads. */
void gzip_add(GzipStream *stream, Str bytes, Buffer *out);

/* The same for the last bytes, which may be the only ones. */
void gzip_finish(GzipStream *stream, Str bytes, Buffer *out);
