/* mirror.h: a store's files on this machine, where every reader can use them as they are.
 *
 * A URL is listed first. Its outline is a tree of empty files with the listed names, in which the code that finds
 * captures and runs can choose. Only what it chose is then fetched. */
#pragma once
#include "app/remote/claims.h"
#include "app/remote/listing.h"

/* One user's hold on a listing's files. Start it as {listing}. Its paths are valid until `mirror_close`. */
typedef struct {
    const StoreListing *listing;
    Arena arena;
    bool *is_wanted;
    const char *outline; /* Of the listing's folder. */
    Claim outline_claim, claim;
} Mirror;

void mirror_close(Mirror *mirror);

/* Returns the path that stands for the URL in the outline, or NULL. */
const char *mirror_outline(Mirror *mirror, Error *err);

/* Where a path of the outline lies once it is fetched. NULL stands for the URL itself. */
const char *mirror_path(Mirror *mirror, const char *outlined);

/* Its name in the listing. */
const char *mirror_name_of(const Mirror *mirror, const char *outlined);

/* These choose, by a path of the outline or NULL for the URL. A file brings the programs that lie beside it. The
 * second takes from a folder only what may be a profile or part of one, and so leaves out checkpoints. */
void mirror_want_all(Mirror *mirror, const char *outlined);
void mirror_want_profiles(Mirror *mirror, const char *outlined);

/* Brings what was chosen up to date, and keeps it until `mirror_close`. Call it once. */
bool mirror_fetch(Mirror *mirror, Error *err);
