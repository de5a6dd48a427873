/* system.h: the calls that Linux does better. system_linux.c and system_portable.c each implement them all. */
#pragma once
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/base.h"

/* How many threads can run at once, given the affinity mask and the container's quota. */
int system_cpu_count(void);

/* The machine's memory in bytes, or the container's limit if that is less. */
uint64_t system_memory_size(void);

/* For a process that runs for days: large blocks go back to the system as soon as they are freed. */
void system_return_freed_memory(void);

/* Whether the kernel vouches that this process's user holds the `peer` end of a TCP connection to `local`. */
bool system_peer_is_same_user(const struct sockaddr_storage *local, const struct sockaddr_storage *peer);

/* Differs between containers whose process ids are apart. */
uint64_t system_process_space(void);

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

/* Unix times. Systems differ in where `stat` keeps the nanoseconds. */
typedef struct {
    int64_t modified_ns, changed_ns;
} FileTimes;

static inline FileTimes system_file_times(const struct stat *info)
{
#ifdef __APPLE__
    struct timespec modified = info->st_mtimespec, changed = info->st_ctimespec;
#else
    struct timespec modified = info->st_mtim, changed = info->st_ctim;
#endif
    return (FileTimes){(int64_t)((uint64_t)modified.tv_sec * 1000000000 + (uint64_t)modified.tv_nsec),
                       (int64_t)((uint64_t)changed.tv_sec * 1000000000 + (uint64_t)changed.tv_nsec)};
}

/* A key that is the same for every path to a file. */
static inline uint64_t system_file_identity(const struct stat *info)
{
    return (uint64_t)info->st_ino ^ (uint64_t)info->st_dev << 44;
}
