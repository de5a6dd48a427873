#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/sort.h"
#include "base/text.h"

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    if (!*folder || !*name)
        return arena_copy(arena, str_of(*name ? name : folder));
    return arena_printf(arena, "%s%s%s", folder, str_ends_with(str_of(folder), "/") ? "" : "/", name);
}

const char *path_parent(Arena *arena, const char *path)
{
    size_t length = (size_t)(path_name(path) - path);
    return length ? path_without_trailing_slashes(arena, arena_copy(arena, (Str){path, length})) : ".";
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_without_trailing_slashes(Arena *arena, const char *path)
{
    Str text = str_of(path);
    while (text.len > 1 && text.at[text.len - 1] == '/')
        text.len--;
    return arena_copy(arena, text);
}

const char *path_in_full(Arena *arena, const char *path)
{
    char full[PATH_MAX];
    return realpath(path, full) ? arena_copy(arena, str_of(full)) : path;
}

const char *shell_quoted(Arena *arena, Str text)
{
    char *quoted = ARENA_ARRAY(arena, char, 4 * text.len + 3), *end = stpcpy(quoted, "'");
    for (size_t i = 0; i < text.len; i++)
        end = stpcpy(end, text.at[i] == '\'' ? "'\\''" : (char[]){text.at[i], 0});
    *end = '\'';
    return quoted;
}

bool path_exists(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool path_is_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool path_is_link(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
}

int64_t path_modified_s(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? (int64_t)info.st_mtime : 0;
}

int path_compare_names(const char *a, const char *b)
{
    for (; *a && *b; a++, b++) {
        size_t digits_a = strspn(a, "0123456789"), digits_b = strspn(b, "0123456789");
        if (digits_a && digits_b && digits_a != digits_b)
            return digits_a < digits_b ? -1 : 1;
        if (*a != *b)
            break;
    }
    return (unsigned char)*a - (unsigned char)*b;
}

static int compare_naturally(const void *a, const void *b)
{
    return path_compare_names(*(const char *const *)a, *(const char *const *)b);
}

bool path_list(Arena *arena, const char *folder, PathList *names, Error *err)
{
    *names = (PathList){0};
    DIR *listing = opendir(folder);
    if (!listing)
        return error_system(err, errno, "read the folder", folder);

    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0)
            *VEC_ADD(arena, names) = arena_copy(arena, str_of(entry->d_name));
    closedir(listing);

    VEC_ORDER(names, compare_naturally);
    return true;
}

bool path_make_folders(const char *folder, Error *err)
{
    if (path_is_folder(folder))
        return true;

    Arena scratch = {0};
    const char *parent = path_parent(&scratch, folder);
    bool ok = strcmp(parent, folder) == 0 || path_make_folders(parent, err);
    arena_free(&scratch);

    if (!ok || mkdir(folder, 0777) == 0)
        return ok;

    int code = errno; /* Another process may have made it meanwhile. */
    return path_is_folder(folder) || error_system(err, code, "create the folder", folder);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

bool path_remove_tree(const char *path, Error *err)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           error_system(err, errno, "remove it", path);
}
