/* xplane_layout.h: which files hold an XSpace, one host's profile from JAX, TensorFlow or PyTorch/XLA. */
#pragma once
#include "base/path.h"

/* Where the profilers put the runs of a log directory. */
#define XPLANE_RUNS_FOLDER "plugins/profile"

/* Whether the name is one that the profilers give. */
bool xplane_has_own_name(const char *path);

/* By its name, or else by its first bytes. */
bool xplane_recognise(const char *path);

/* Adds the profiles among the `names` in a folder. Renamed or gzipped ones count only where none has its own name,
 * since they are likely to be copies. */
void xplane_collect(Arena *arena, const char *folder, const PathList *names, PathList *files);

/* The file's name without its suffixes. Borrowed. */
Str xplane_host_name(const char *path);
