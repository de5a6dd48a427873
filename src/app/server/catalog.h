/* catalog.h: the runs under the served path. Nothing that it gives out leads outside that path. Any thread may ask. */
#pragma once
#include <pthread.h>

#include "capture/find.h"

typedef struct {
    const char *name;
    const char *path;       /* The folder of its XPlane files, or one such file. */
    FoundCaptures captures; /* Or else its captures in another format. */
    int64_t modified_s;
} ListedRun;

typedef VEC(ListedRun) ListedRuns;

ListedRun listed_run_copy(Arena *arena, ListedRun run);

typedef struct {
    const char *root; /* In full. */

    pthread_mutex_t lock;
    Arena arena;
    ListedRuns runs; /* As last seen. */
} Catalog;

void catalog_init(Catalog *catalog, const char *root);

/* Looks again. The names come in reverse order, which for XProf's is the newest first. */
ListedRuns catalog_list(Catalog *catalog, Arena *arena);

/* The captures that share a folder, as one run named by the folder and this suffix. `catalog_find` knows these too. */
#define JOB_SUFFIX "*"
ListedRuns catalog_jobs(Arena *arena, const ListedRuns *runs);

bool catalog_find(Catalog *catalog, Arena *arena, const char *name, ListedRun *run, Error *err);

/* The run that a folder is, or with `are_children` those of the folders in it. A relative path starts at the root. */
bool catalog_list_at(const Catalog *catalog, Arena *arena, const char *folder, bool are_children, ListedRuns *runs,
                     Error *err);

/* A run's XPlane files as they are now, in the order of their names. */
PathList catalog_files(const Catalog *catalog, Arena *arena, const ListedRun *run);

/* Whether the path lies under the root once links are followed, with all that it holds. */
bool catalog_confines(const Catalog *catalog, const char *path);
