/* Takes the place of base/mapping.c. The address sanitizer cannot see a read past the end of a mapped file. */
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mapping.h"

bool mapping_open(Mapping *mapping, int fd, size_t size)
{
    *mapping = (Mapping){.bytes = {size ? reallocate(NULL, size) : "", size}};
    return !size || pread(fd, (void *)mapping->bytes.at, size, 0) == (ssize_t)size;
}

void mapping_close(Mapping *mapping)
{
    if (mapping->bytes.len)
        free((void *)mapping->bytes.at);
    *mapping = (Mapping){0};
}

bool mapping_has_shrunk(const Mapping *mapping)
{
    (void)mapping;
    return false;
}

void mapping_release(const Mapping *mapping, Str part)
{
    (void)mapping, (void)part;
}
