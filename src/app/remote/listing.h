/* listing.h: the names of the files under a URL. */
#pragma once

#include "app/remote/rclone.h"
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

/* The first file whose name is not before `name`. */
size_t remote_position(const RemoteFiles *files, const char *name);
bool remote_has_name(const RemoteFiles *files, const char *name, bool as_prefix);
