/* mapping.h: a file's bytes, mapped read-only. A file that shrinks meanwhile reads as zeros, and says so. */
#pragma once
#include "base/base.h"

typedef struct MappedRange MappedRange;

/* All zeros is an empty mapping. */
typedef struct {
    Str bytes;
    MappedRange *range;
} Mapping;

/* The descriptor may be closed afterward. Sets errno on failure. */
bool mapping_open(Mapping *mapping, int fd, size_t size);
void mapping_close(Mapping *mapping);

/* Check this before publishing anything that was read. */
bool mapping_has_shrunk(const Mapping *mapping);

/* Says that `part` will not be read for a while, so that it stops counting as the program's memory. */
void mapping_release(const Mapping *mapping, Str part);
