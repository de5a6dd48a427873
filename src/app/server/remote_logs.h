/* remote_logs.h: a log directory in a store. The catalog walks its outline, and a run is fetched when it is asked
 * about. Any thread may call. */
#pragma once
#include "app/remote/source.h"
#include "app/server/catalog.h"
#include "load/shelf.h"

typedef struct RemoteLogs RemoteLogs;

/* It lives as long as the process. `*root` becomes the path to give the catalog. */
RemoteLogs *remote_logs_open(Arena *arena, const char *url, const char **root, Error *err);

/* Brings the outline up to date, unless that was done in the last few seconds. */
bool remote_logs_refresh(RemoteLogs *logs, Error *err);

/* The outline's path for a URL under the one that is served. Any other text is itself. */
const char *remote_logs_path(const RemoteLogs *logs, Arena *arena, const char *typed);

/* Keeps a fetched run in the mirror. All zeros holds none. */
typedef struct {
    Kept *listing;
    Mirror mirror;
} RunHold;

/* Gives the run the paths of its files in the mirror, which are valid until the hold is released. */
bool remote_logs_fetch(RemoteLogs *logs, ListedRun *run, RunHold *hold, Error *err);
void run_hold_release(RunHold *hold);
