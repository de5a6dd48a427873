/* upload.h: results on their way to a store. */
#pragma once

#include "app/remote/claims.h"
#include "app/remote/location.h"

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
