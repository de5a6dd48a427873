/* Where the index lies, and what keeps it within its size. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sort.h"
#include "base/system.h"
#include "base/text.h"
#include "load/index.h"

/* The count keeps the look at the folder, which every save takes, to a few milliseconds. */
enum { DEFAULT_MEGABYTES = 4096, MOST_FILES = 2000 };

const char *index_folder(Arena *arena)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache == '/')
        return path_join(arena, cache, "anyprof");
    return home && *home == '/' ? path_join(arena, home, ".cache/anyprof") : NULL;
}

uint64_t size_setting(const char *variable, uint64_t usual_megabytes)
{
    uint64_t megabytes = usual_megabytes;
    const char *setting = getenv(variable);
    if (setting)
        str_to_u64(str_of(setting), &megabytes);
    return MIN(megabytes, UINT32_MAX) * MIB;
}

uint64_t index_size_limit(void)
{
    return size_setting("ANYPROF_CACHE_MB", DEFAULT_MEGABYTES);
}

IndexFiles index_files(Arena *arena, const char *folder)
{
    IndexFiles files = {0};
    PathList names;
    Error ignored;
    path_list(arena, folder, &names, &ignored);

    FOR_EACH (name, &names) {
        struct stat info;
        const char *path = path_join(arena, folder, *name);
        bool is_ours = strlen(*name) == 32 && strspn(*name, "0123456789abcdef") == 32;
        if (is_ours && lstat(path, &info) == 0)
            *VEC_ADD(arena, &files) = (IndexFile){path, (uint64_t)info.st_size, system_file_times(&info).modified_ns};
    }
    VEC_SORT_BY(&files, used_ns);
    return files;
}

void index_trim(const char *folder, uint64_t limit)
{
    Arena scratch = {0};
    IndexFiles files = index_files(&scratch, folder);
    uint64_t size = 0;
    FOR_EACH (file, &files)
        size += file->size;

    for (size_t i = 0; i < files.count && (size > limit || !limit || files.count - i >= MOST_FILES); i++) {
        unlink(files.at[i].path);
        size -= files.at[i].size;
    }
    arena_free(&scratch);
}
