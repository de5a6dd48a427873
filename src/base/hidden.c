/* A name is .anyprof-MACHINE-PROCESS-TIME-SERIAL.tmp, so that a later process can tell whether its owner is gone. */
#include "base/hidden.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/path.h"
#include "base/system.h"
#include "base/text.h"

#define PREFIX ".anyprof-"
#define SUFFIX ".tmp"

/* Nothing but its age tells whether another machine still works on a file. */
enum { ABANDONED_AFTER_S = 24 * 3600 };

/* ---- This process's names ---- */

/* Every name that was ever used, the newest first. It only grows, so a signal handler can walk it at any moment. */
typedef struct Name {
    struct Name *next;
    char path[];
} Name;

static _Atomic(Name *) names;
static atomic_int renamers, ending_signal;

void hidden_remember(const char *path)
{
    size_t size = strlen(path) + 1;
    Name *name = reallocate(NULL, sizeof *name + size);
    memcpy(name->path, path, size);

    name->next = atomic_load(&names);
    while (!atomic_compare_exchange_weak(&names, &name->next, name))
        continue;
}

void hidden_remove_all(void)
{
    for (const Name *name = atomic_load(&names); name; name = name->next)
        if (unlink(name->path) != 0)
            rmdir(name->path);
}

bool hidden_begin_renaming(void)
{
    renamers++;
    return !ending_signal;
}

void hidden_end_renaming(void)
{
    if (--renamers == 0 && ending_signal)
        raise(ending_signal);
}

bool hidden_puts_off(int signal_number)
{
    ending_signal = signal_number;
    return renamers > 0;
}

/* ---- What others left ---- */

/* Stands for the processes that share one set of ids: a host, or a container. */
static uint64_t this_machine(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return (uint32_t)XXH3_64bits_withSeed(host, strlen(host), system_process_space());
}

static bool is_abandoned(const char *path, Str owner)
{
    struct stat info;
    uint64_t machine, process;
    if (!str_to_u64(str_split(&owner, '-'), &machine) || !str_to_u64(str_split(&owner, '-'), &process) ||
        lstat(path, &info) != 0 || info.st_uid != geteuid())
        return false;

    if (machine == this_machine())
        return kill((pid_t)process, 0) != 0 && errno == ESRCH;
    return time(NULL) - info.st_mtime > ABANDONED_AFTER_S;
}

static void remove_abandoned(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;

    Arena scratch = {0};
    Error ignored;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        Str owner = str_of(entry->d_name);
        if (!str_cut_prefix(&owner, PREFIX) || !str_ends_with(owner, SUFFIX))
            continue;

        const char *path = path_join(&scratch, folder, entry->d_name);
        if (is_abandoned(path, owner))
            path_remove_tree(path, &ignored);
    }
    arena_free(&scratch);
    closedir(listing);
}

static bool is_first_use(const char *folder)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Arena arena;
    static Map uses;

    pthread_mutex_lock(&lock);
    bool is_first = (*map_at(&uses, &arena, XXH3_64bits(folder, strlen(folder))))++ == 0;
    pthread_mutex_unlock(&lock);
    return is_first;
}

const char *hidden_name(Arena *arena, const char *folder)
{
    static atomic_uint serial;
    if (is_first_use(folder))
        remove_abandoned(folder);

    const char *path = arena_printf(arena, "%s/" PREFIX "%" PRIu64 "-%ld-%ld-%u" SUFFIX, folder, this_machine(),
                                    (long)getpid(), (long)(clock_unix_ns() % 1000000000), atomic_fetch_add(&serial, 1));
    hidden_remember(path);
    return path;
}
