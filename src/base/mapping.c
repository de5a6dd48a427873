#include "base/mapping.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

/* Ranges are reused and never freed, so the signal handler can walk them at any moment. */
struct MappedRange {
    MappedRange *next;
    atomic_bool taken, shrunk;
    _Atomic(char *) start, end;
};

static _Atomic(MappedRange *) ranges;
static uintptr_t page_size;

static char *page_of(const void *address)
{
    return (char *)address - (uintptr_t)address % page_size;
}

static void on_bus_error(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    char *page = page_of(info->si_addr);
    for (MappedRange *range = ranges; range; range = range->next) {
        if (page < range->start || page >= range->end)
            continue;

        range->shrunk = true;
        size_t rest = (size_t)(range->end - page);
        if (mmap(page, rest, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    signal(number, SIG_DFL); /* It is not ours, and strikes again on return. */
}

static void watch_bus_errors(void)
{
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, NULL);
}

static MappedRange *take_range(void)
{
    for (MappedRange *range = ranges; range; range = range->next)
        if (!atomic_exchange(&range->taken, true))
            return range;

    MappedRange *range = reallocate(NULL, sizeof *range);
    *range = (MappedRange){.next = ranges, .taken = true};
    while (!atomic_compare_exchange_weak(&ranges, &range->next, range))
        continue;
    return range;
}

bool mapping_open(Mapping *mapping, int fd, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_bus_errors);

    *mapping = (Mapping){.bytes = str_of("")};
    char *start = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (!start || start == MAP_FAILED)
        return !size;

    *mapping = (Mapping){{start, size}, take_range()};
    mapping->range->shrunk = false;
    mapping->range->start = start;
    mapping->range->end = start + size;
    return true;
}

void mapping_close(Mapping *mapping)
{
    if (mapping->range) {
        mapping->range->end = NULL;
        munmap((void *)mapping->bytes.at, mapping->bytes.len);
        mapping->range->taken = false;
    }
    *mapping = (Mapping){0};
}

bool mapping_has_shrunk(const Mapping *mapping)
{
    return mapping->range && mapping->range->shrunk;
}

void mapping_release(const Mapping *mapping, Str part)
{
    if (!mapping->range || part.at < mapping->bytes.at || part.at >= mapping->range->end)
        return;

    /* Each call interrupts all other threads, which a few pages are not worth. */
    char *first = page_of(part.at), *end = page_of(part.at + part.len);
    if ((size_t)(end - first) >= 128 * KIB)
        madvise(first, (size_t)(end - first), MADV_DONTNEED);
}
