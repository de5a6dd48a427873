/* system.h: the calls that Linux does better. system_linux.c and system_portable.c each implement them all. */
#pragma once
#include "base/base.h"

/* How many threads can run at once, given the affinity mask and the container's quota. */
int system_cpu_count(void);

/* Large zeroed allocations. NULL when there is no room. Growing may move them. */
void *system_pages_take(size_t size);
void *system_pages_grow(void *pages, size_t size, size_t new_size);
void system_pages_return(void *pages, size_t size);

/* Opens a file on the file system of `folder` that has no name, so that a kill leaves nothing behind.
 * -1 where that is not possible. */
int system_unnamed_file(const char *folder);

/* Gives such a file its first name. Sets errno on failure. */
bool system_name_file(int fd, const char *path);

/* A hint that this range of the file is about to be written. */
void system_will_write(int fd, uint64_t offset, size_t size);
