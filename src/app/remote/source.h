/* source.h: a URL as a command's input. */
#pragma once
#include "app/remote/mirror.h"
#include "capture/find.h"

/* All zeros is a closed one. It must not move once it is open. */
typedef struct {
    StoreListing listing;
    Mirror mirror;
} Source;

void source_close(Source *source);

/* Lists the URL, and returns its path in the outline. A single file is fetched at once, since only its contents may
 * tell what it is. NULL on failure. */
const char *source_browse(Source *source, const char *url, Notices *notices, Error *err);

/* Fetches what was found by browsing, and makes the paths those of the fetched files. */
bool source_fetch_files(Source *source, PathList *files, Error *err);

/* Fetches every profile under the URL, and returns its path in the mirror, or NULL. */
const char *source_fetch_profiles(Source *source, const char *url, Notices *notices, Error *err);

/* Chooses the files of a capture that was found in the outline, and gives it the paths that they will have. */
void mirror_want_capture(Mirror *mirror, FoundCapture *capture);
