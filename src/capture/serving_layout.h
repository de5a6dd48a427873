/* serving_layout.h: the databases of msServiceProfiler, one for each process of an LLM server. */
#pragma once
#include "base/path.h"
#include "codec/sqlite_read.h"

typedef enum {
    LAYOUT_NONE,
    LAYOUT_IDLE, /* Its process recorded nothing. */
    LAYOUT_SLICE,
    LAYOUT_MSTX,
    LAYOUT_MARKS, /* msproftx.db, in a PROF_* folder. */
    LAYOUT_OPERATORS,
} ServingLayout;

ServingLayout serving_layout_of(SqliteReader *reader);

/* By its contents. */
bool serving_is_database(const char *path);

/* Adds the databases among a folder's `names`. Returns true for a PROF_* folder that holds nothing else to read. */
bool serving_collect(Arena *arena, const char *folder, const PathList *names, PathList *databases);

/* A file that belongs to a msproftx.db. It lies in the folder `host`, which is the database's own or its parent. */
const char *serving_side_file(Arena *arena, const char *database, const char *name);

/* Fails if the profiler still holds one of them after a short wait. */
bool serving_check_unlocked(const PathList *databases, Error *err);
