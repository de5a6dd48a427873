#include "app/remote/upload.h"

#include <inttypes.h>
#include <unistd.h>

#include "app/remote/mirror_paths.h"
#include "app/remote/rclone.h"
#include "base/clock.h"

bool upload_open(Upload *upload, const char *url, Error *err)
{
    *upload = (Upload){0};
    Arena *arena = &upload->arena;
    const char *mirror = location_parse(arena, url, &upload->location, err) ? mirror_use(err) : NULL;
    Str key = str_of(arena_printf(arena, "upload %ld %" PRId64 " %s", (long)getpid(), clock_unix_ns(), url));
    if (!mirror || !claim_take(&upload->claim, arena, mirror, key, str_of(""), upload->location.url, err))
        return false;

    upload->path = path_join(arena, upload->claim.folder, upload->location.relative);
    return true;
}

bool upload_send(Upload *upload, Error *err)
{
    const char *folder = upload->path;
    if (!path_exists(folder))
        return true;

    if (!path_is_folder(folder) && !location_to_parent(&upload->arena, &upload->location))
        return error_set(err, STATUS_PATH, "%s: names no file", upload->location.url);
    return rclone_upload(path_is_folder(folder) ? folder : path_parent(&upload->arena, folder), &upload->location, err);
}

void upload_close(Upload *upload)
{
    Error ignored;
    if (upload->claim.folder)
        path_remove_tree(upload->claim.folder, &ignored);
    claim_release(&upload->claim);
    arena_free(&upload->arena);
}
