#include "app/remote/listing.h"

#include "app/remote/mirror_paths.h"
#include "base/clock.h"
#include "base/sort.h"
#include "capture/xplane_layout.h"

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const RemoteFile *)a)->name, ((const RemoteFile *)b)->name);
}

size_t remote_position(const RemoteFiles *files, const char *name)
{
    size_t position;
    PARTITION_POINT(position, files->count, i, strcmp(files->at[i].name, name) < 0);
    return position;
}

bool remote_has_name(const RemoteFiles *files, const char *name, bool as_prefix)
{
    size_t position = remote_position(files, name);
    return position < files->count && strncmp(files->at[position].name, name, strlen(name) + !as_prefix) == 0;
}

/* Some tools mark a folder with an object of the same name. */
static void keep_usable(StoreListing *listing, Notices *notices)
{
    RemoteFiles *files = &listing->files;
    FOR_EACH (file, files)
        if (!is_safe_name(str_of(file->name)))
            notice(notices, NOTICE_WARNING, listing->folder.url, "no file can be named '%.200s', so it is left out",
                   file->name);
    VEC_KEEP_IF(files, file, is_safe_name(str_of(file->name)));
    VEC_ORDER(files, compare_files);

    Arena scratch = {0};
    RemoteFiles all = *files;
    VEC_DETACH(&scratch, &all);
    VEC_KEEP_IF(files, file, !remote_has_name(&all, arena_printf(&scratch, "%s/", file->name), true));
    arena_free(&scratch);
}

static bool list_around_file(StoreListing *listing, Error *err)
{
    listing->file = path_name(listing->folder.url);
    listing->is_shallow = true;
    return location_to_parent(&listing->arena, &listing->folder) &&
           rclone_list(&listing->arena, &listing->folder, true, &listing->files, err);
}

/* A file lists as its own name, and so does a folder that holds one file of its name. */
static bool list(StoreListing *listing, Error *err)
{
    Location parent = listing->folder;
    const char *name = path_name(listing->folder.url);
    bool has_parent = location_to_parent(&listing->arena, &parent), is_file = false;
    if (has_parent && xplane_has_own_name(name))
        return list_around_file(listing, err);
    if (!rclone_list(&listing->arena, &listing->folder, listing->is_shallow, &listing->files, err))
        return false;

    if (has_parent && listing->files.count == 1 && strcmp(listing->files.at->name, name) == 0 &&
        !rclone_is_file(&listing->folder, &is_file, err))
        return false;
    if (is_file) {
        listing->folder = parent;
        listing->file = name;
        listing->is_alone = true;
    }
    return true;
}

bool listing_take(StoreListing *listing, Location location, bool is_shallow, Notices *notices, Error *err)
{
    *listing = (StoreListing){
        listing->arena, mirror_use(err), location, "", .is_shallow = is_shallow, .taken_ns = clock_unix_ns()};
    if (!listing->mirror || !list(listing, err))
        return false;

    keep_usable(listing, notices);
    return !*listing->file || remote_has_name(&listing->files, listing->file, false) ||
           error_set(err, STATUS_PATH, "%s: the store has no such file or folder", location.url);
}

bool listing_take_url(StoreListing *listing, const char *url, Notices *notices, Error *err)
{
    Location location;
    return location_parse(&listing->arena, url, &location, err) && listing_take(listing, location, false, notices, err);
}

void listing_free(StoreListing *listing)
{
    arena_free(&listing->arena);
}
