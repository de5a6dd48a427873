/* path.h: names and folders. Strings that are returned live in the given arena. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

typedef VEC(const char *) PathList;

const char *path_join(Arena *arena, const char *folder, const char *name);
const char *path_parent(Arena *arena, const char *path);

/* The last component, borrowed. `path` has no trailing slash. */
const char *path_name(const char *path);

const char *path_without_trailing_slashes(Arena *arena, const char *path);

/* From the root and without links; the path itself if it cannot be followed. */
const char *path_in_full(Arena *arena, const char *path);

/* In single quotes, as one word of a POSIX shell. */
const char *shell_quoted(Arena *arena, Str text);

/* These follow symbolic links. */
bool path_exists(const char *path);
bool path_is_folder(const char *path);
bool path_is_same(const char *a, const char *b);

bool path_is_link(const char *path);

/* When the file last changed, in Unix seconds; 0 if that is unknown. */
int64_t path_modified_s(const char *path);

/* Like `strcmp`, with runs of digits in numeric order. */
int path_compare_names(const char *a, const char *b);

/* The names in a folder, in that order. Hidden names, and the clutter that macOS adds
 * to archives, are left out. */
bool path_list(Arena *arena, const char *folder, PathList *names, Error *err);

/* Like `mkdir -p`. */
bool path_make_folders(const char *folder, Error *err);

/* Like `rm -rf`: it never follows a symbolic link. */
bool path_remove_tree(const char *path, Error *err);
