#include "base/system.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int system_cpu_count(void)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return (int)MAX(1, cpus);
}

uint64_t system_memory_size(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void system_return_freed_memory(void)
{
}

bool system_peer_is_same_user(const struct sockaddr_storage *local, const struct sockaddr_storage *peer)
{
    (void)local, (void)peer;
    return false;
}

uint64_t system_process_space(void)
{
    return 0;
}

void *system_pages_take(size_t size)
{
    return calloc(1, size);
}

void *system_pages_grow(void *pages, size_t size, size_t new_size)
{
    void *grown = calloc(1, new_size);
    if (grown) {
        memcpy(grown, pages, size);
        free(pages);
    }
    return grown;
}

void system_pages_return(void *pages, size_t size)
{
    (void)size;
    free(pages);
}

int system_unnamed_file(const char *folder)
{
    (void)folder;
    return -1;
}

bool system_name_file(int fd, const char *path)
{
    (void)fd, (void)path;
    errno = ENOTSUP;
    return false;
}

void system_will_write(int fd, uint64_t offset, size_t size)
{
    (void)fd, (void)offset, (void)size;
}
