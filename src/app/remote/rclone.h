/* rclone.h: the three things that rclone is asked to do. A store's failure has STATUS_STORE. */
#pragma once
#include "app/remote/location.h"

typedef struct {
    const char *name; /* From the folder that was listed. It is the store's text, and may be anything. */
    uint64_t size;
    int64_t modified_s;
} RemoteFile;

typedef VEC(RemoteFile) RemoteFiles;

/* Every file under a folder, or with `is_shallow` in it. A file lists as its own name. */
bool rclone_list(Arena *arena, const Location *location, bool is_shallow, RemoteFiles *files, Error *err);

bool rclone_is_file(const Location *location, bool *is_file, Error *err);

/* Fetches, in parallel, the files whose names are the lines of `names_path`. One that is gone is passed over. */
bool rclone_download(const Location *from, const char *names_path, uint64_t size, const char *folder, Error *err);

/* Adds the folder's files, and removes nothing. */
bool rclone_upload(const char *folder, const Location *to, Error *err);
