#include "app/remote/source.h"

void source_close(Source *source)
{
    mirror_close(&source->mirror);
    listing_free(&source->listing);
}

const char *source_browse(Source *source, const char *url, Notices *notices, Error *err)
{
    Mirror *mirror = &source->mirror;
    *mirror = (Mirror){.listing = &source->listing};
    if (!listing_take_url(&source->listing, url, notices, err))
        return NULL;
    if (!source->listing.files.count) {
        error_set(err, STATUS_PATH, "%s: the store has no such file or folder", url);
        return NULL;
    }
    if (!source->listing.is_alone)
        return mirror_outline(mirror, err);

    mirror_want_all(mirror, NULL);
    return mirror_fetch(mirror, err) ? mirror_path(mirror, NULL) : NULL;
}

bool source_fetch_files(Source *source, PathList *files, Error *err)
{
    if (!source->mirror.outline)
        return true;

    FOR_EACH (path, files) {
        mirror_want_all(&source->mirror, *path);
        *path = mirror_path(&source->mirror, *path);
    }
    return mirror_fetch(&source->mirror, err);
}

/* These two kinds are scattered over a folder that may hold anything else. */
void mirror_want_capture(Mirror *mirror, FoundCapture *capture)
{
    if (capture->kind == CAPTURE_SERVING || capture->kind == CAPTURE_RESULTS)
        mirror_want_profiles(mirror, capture->path);
    else
        mirror_want_all(mirror, capture->path);

    capture->path = mirror_path(mirror, capture->path);
    FOR_EACH (path, &capture->databases)
        *path = mirror_path(mirror, *path);
}

static bool source_fetch_captures(Source *source, FoundCaptures *captures, Error *err)
{
    if (!source->mirror.outline)
        return true;

    FOR_EACH (capture, captures)
        mirror_want_capture(&source->mirror, capture);
    return mirror_fetch(&source->mirror, err);
}

const char *source_fetch_profiles(Source *source, const char *url, Notices *notices, Error *err)
{
    const char *browsed = source_browse(source, url, notices, err);
    if (!browsed || !source->mirror.outline)
        return browsed;

    FoundCaptures found;
    Error ignored; /* Names do not show every profile, and the command says so if there is none. */
    captures_find(&source->mirror.arena, browsed, &found, &ignored);
    mirror_want_profiles(&source->mirror, browsed);
    return source_fetch_captures(source, &found, err) ? mirror_path(&source->mirror, NULL) : NULL;
}
