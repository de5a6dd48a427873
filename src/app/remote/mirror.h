/* mirror.h: a store's files on this machine, where every reader can use them as they are.
 *
 * A URL is listed first. Its outline is a tree of empty files with the listed names, in which the code that finds
 * captures and runs can choose. Only what it chose is then fetched. */
#pragma once
#include "app/remote/claims.h"
#include "app/remote/rclone.h"
#include "base/buffer.h"
#include "base/notices.h"

/* It never changes once it is made, so threads may share it. */
typedef struct {
    Arena arena;
    const char *mirror;
    Location folder;
    const char *file;  /* Where the URL names a file in that folder; otherwise "". */
    RemoteFiles files; /* With safe names, in their order. */
    bool is_shallow;
    bool is_alone; /* Nothing is known of the files beside it. */
    int64_t taken_ns;
} StoreListing;

/* The listing starts as all zeros, or with the location in its arena, and needs `listing_free` either way. */
bool listing_take(StoreListing *listing, Location location, bool is_shallow, Notices *notices, Error *err);
bool listing_take_url(StoreListing *listing, const char *url, Notices *notices, Error *err);
void listing_free(StoreListing *listing);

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

/* Whether a path lies in the mirror, where nothing else may be written. */
bool is_mirrored(const char *path);

/* `text` with every path in the mirror turned back into its URL. It is built in the empty `out`, if it has any. */
Str mirror_show_urls(Buffer *out, Str text);

/* A place for results that are to go to a store. */
typedef struct {
    Arena arena;
    Location location;
    Claim claim;
    const char *path; /* Write the file or the folder here. */
} Upload;

/* Needs `upload_close` either way. */
bool upload_open(Upload *upload, const char *url, Error *err);
bool upload_send(Upload *upload, Error *err);
void upload_close(Upload *upload);
