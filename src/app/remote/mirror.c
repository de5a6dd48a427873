#include "app/remote/mirror.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output.h"
#include "base/system.h"
#include "base/text.h"

enum { OUTLINE_BYTES_PER_FILE = 256 };

/* ---- Making a folder agree with a listing ---- */

/* What came after the listing was taken is another process's, which knows better. */
static void remove_unlisted(const StoreListing *listing, Arena *scratch, const char *root, const char *relative)
{
    PathList names;
    Error ignored;
    path_list(scratch, path_join(scratch, root, relative), &names, &ignored);
    FOR_EACH (name, &names) {
        const char *child = path_join(scratch, relative, *name), *path = path_join(scratch, root, child);
        struct stat info = {0};
        lstat(path, &info);
        if (S_ISDIR(info.st_mode) && !listing->is_shallow) {
            remove_unlisted(listing, scratch, root, child);
            rmdir(path);
        } else if (!remote_has_name(&listing->files, child, false) &&
                   system_file_times(&info).changed_ns < listing->taken_ns) {
            unlink(path);
        }
    }
}

static bool prune(Mirror *mirror, const char *root, Error *err)
{
    Arena scratch = {0};
    if (!mirror->listing->is_alone)
        remove_unlisted(mirror->listing, &scratch, root, "");
    arena_free(&scratch);
    return path_make_folders(root, err);
}

static bool write_outline(Mirror *mirror, Error *err)
{
    Arena scratch = {0};
    bool ok = prune(mirror, mirror->outline, err);
    for (size_t i = 0; ok && i < mirror->listing->files.count; i++) {
        const char *path = path_join(&scratch, mirror->outline, mirror->listing->files.at[i].name);
        if (!path_exists(path) && (ok = path_make_folders(path_parent(&scratch, path), err))) {
            int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
            ok = fd >= 0 || error_system(err, errno, "write it", path);
            close(fd);
        }
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return ok;
}

const char *mirror_outline(Mirror *mirror, Error *err)
{
    const StoreListing *listing = mirror->listing;
    Arena *arena = &mirror->arena;
    Str key =
        str_of(arena_printf(arena, "outline %s %s %s", listing->folder.store, listing->folder.url, listing->file));
    const char *record =
        arena_printf(arena, "%zu %s\n", listing->files.count * OUTLINE_BYTES_PER_FILE, mirror_name_for(arena, key));
    claim_release(&mirror->outline_claim);
    if (!claim_take(&mirror->outline_claim, arena, listing->mirror, key, str_of(record), listing->folder.url, err))
        return NULL;

    mirror->outline = path_join(arena, mirror->outline_claim.folder, listing->folder.relative);
    int lock = lock_work(mirror->outline_claim.folder, err);
    bool ok = lock >= 0 && write_outline(mirror, err);
    close(lock);
    return ok ? path_join(arena, mirror->outline, listing->file) : NULL;
}

/* ---- Choosing ---- */

const char *mirror_name_of(const Mirror *mirror, const char *outlined)
{
    if (!outlined)
        return mirror->listing->file;

    const char *rest = outlined + strlen(mirror->outline);
    return rest + (*rest == '/');
}

/* From the mirror's own folder. */
static const char *store_folder(Mirror *mirror)
{
    const Location *folder = &mirror->listing->folder;
    return path_join(&mirror->arena, mirror_name_for(&mirror->arena, str_of(folder->store)), folder->relative);
}

const char *mirror_path(Mirror *mirror, const char *outlined)
{
    const char *root = path_join(&mirror->arena, mirror->listing->mirror, store_folder(mirror));
    return path_join(&mirror->arena, root, mirror_name_of(mirror, outlined));
}

typedef bool NameTest(Str name);

static bool is_anything(Str name)
{
    (void)name;
    return true;
}

static bool is_program_here(Str name)
{
    return str_ends_with(name, ".hlo_proto.pb") && !str_find(name, "/");
}

/* A *.trace.json is known by its name, and is not wanted where it only repeats an XPlane file. */
static bool may_be_of_profile(Str name)
{
    static const char *const endings[] = {".pb", ".db", ".db-wal", ".json", ".csv", ".done", ".anyprof", NULL};
    str_cut_suffix(&name, ".gz");
    if (str_ends_with_any(name, endings))
        return !str_ends_with(name, ".trace.json");
    return str_contains_any_case(str_after_last(name, '/'), "xplane");
}

static void want_under(Mirror *mirror, Str folder, NameTest *passes)
{
    const RemoteFiles *files = &mirror->listing->files;
    const char *prefix = arena_printf(&mirror->arena, "%.*s%s", STR_ARGS(folder), folder.len ? "/" : "");
    for (size_t i = remote_position(files, prefix); i < files->count; i++) {
        Str rest = str_of(files->at[i].name);
        if (!str_cut_prefix(&rest, prefix))
            break;
        mirror->is_wanted[i] |= passes(rest);
    }
}

static void want(Mirror *mirror, const char *outlined, NameTest *passes)
{
    const RemoteFiles *files = &mirror->listing->files;
    const char *name = mirror_name_of(mirror, outlined);
    if (!mirror->is_wanted)
        mirror->is_wanted = ARENA_ARRAY(&mirror->arena, bool, files->count);

    if (remote_has_name(files, name, false)) {
        mirror->is_wanted[remote_position(files, name)] = true;
        want_under(mirror, str_before_last(str_of(name), '/'), is_program_here);
    } else {
        want_under(mirror, str_of(name), passes);
    }
}

void mirror_want_all(Mirror *mirror, const char *outlined)
{
    want(mirror, outlined, is_anything);
}

void mirror_want_profiles(Mirror *mirror, const char *outlined)
{
    want(mirror, outlined, may_be_of_profile);
}

/* ---- Fetching ---- */

typedef struct {
    Mirror *mirror;
    const char *root, *incoming;
    RemoteFiles stale;
} Fetch;

static RemoteFiles wanted_files(Mirror *mirror)
{
    RemoteFiles wanted = {0};
    for (size_t i = 0; mirror->is_wanted && i < mirror->listing->files.count; i++)
        if (mirror->is_wanted[i])
            *VEC_ADD(&mirror->arena, &wanted) = mirror->listing->files.at[i];
    return wanted;
}

static bool claim_files(Mirror *mirror, const RemoteFiles *wanted, Error *err)
{
    const StoreListing *listing = mirror->listing;
    const char *folder = store_folder(mirror);
    Buffer record = {0};
    FOR_EACH (file, wanted)
        buffer_printf(&record, "%" PRIu64 " %s/%s\n", file->size, folder, file->name);

    bool ok = claim_take(&mirror->claim, &mirror->arena, listing->mirror, buffer_view(&record), buffer_view(&record),
                         listing->folder.url, err);
    buffer_free(&record);
    return ok;
}

static bool is_current(const Fetch *fetch, const RemoteFile *file)
{
    struct stat info;
    return stat(path_join(&fetch->mirror->arena, fetch->root, file->name), &info) == 0 &&
           (uint64_t)info.st_size == file->size && info.st_mtime == file->modified_s;
}

static bool download(Fetch *fetch, Error *err)
{
    Mirror *mirror = fetch->mirror;
    uint64_t size = 0;
    Buffer names = {0};
    FOR_EACH (file, &fetch->stale) {
        buffer_printf(&names, "%s\n", file->name);
        size += file->size;
    }

    const char *list = path_join(&mirror->arena, mirror->claim.folder, "names");
    bool ok = output_save(list, buffer_view(&names), err) &&
              rclone_download(&mirror->listing->folder, list, size, fetch->incoming, err);
    buffer_free(&names);
    return ok;
}

/* rclone gives a file its name only once it is whole. So what arrived is kept, even if the rest broke off. */
static bool install(Fetch *fetch, const RemoteFile *file, Error *err)
{
    Arena *arena = &fetch->mirror->arena;
    const char *from = path_join(arena, fetch->incoming, file->name), *to = path_join(arena, fetch->root, file->name);
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = (time_t)file->modified_s}};
    if (utimensat(AT_FDCWD, from, times, AT_SYMLINK_NOFOLLOW) != 0)
        return error_set(err, STATUS_STORE, "%s/%s: the store lists it, but does not give it",
                         fetch->mirror->listing->folder.url, file->name);

    return path_make_folders(path_parent(arena, to), err) &&
           (rename(from, to) == 0 || error_system(err, errno, "write it", to));
}

static bool has_arrived_whole(Fetch *fetch, const RemoteFile *file)
{
    struct stat info;
    return stat(path_join(&fetch->mirror->arena, fetch->incoming, file->name), &info) == 0 &&
           (uint64_t)info.st_size == file->size;
}

/* Under the mirror's lock, so that no folder is removed while a file moves into it. */
static bool settle(Fetch *fetch, Error *err)
{
    int lock = lock_work(fetch->mirror->listing->mirror, err);
    bool ok = lock >= 0 && prune(fetch->mirror, fetch->root, err);
    FOR_EACH (file, &fetch->stale)
        ok = ok && install(fetch, file, err);
    close(lock);
    return ok;
}

static bool refresh(Fetch *fetch, Error *err)
{
    Error ignored;
    VEC_KEEP_IF(&fetch->stale, file, !is_current(fetch, file));
    path_remove_tree(fetch->incoming, &ignored);

    bool arrived = !fetch->stale.count || download(fetch, err);
    if (!arrived)
        VEC_KEEP_IF(&fetch->stale, file, has_arrived_whole(fetch, file));

    bool ok = settle(fetch, arrived ? err : &ignored) && arrived;
    path_remove_tree(fetch->incoming, &ignored);
    return ok;
}

bool mirror_fetch(Mirror *mirror, Error *err)
{
    Fetch fetch = {mirror, path_join(&mirror->arena, mirror->listing->mirror, store_folder(mirror)),
                   .stale = wanted_files(mirror)};
    if (!claim_files(mirror, &fetch.stale, err))
        return false;

    fetch.incoming = path_join(&mirror->arena, mirror->claim.folder, "incoming");
    int lock = lock_work(mirror->claim.folder, err); /* Those who want the same files wait, and then find them there. */
    bool ok = lock >= 0 && refresh(&fetch, err);
    close(lock);
    return ok;
}

void mirror_close(Mirror *mirror)
{
    claim_release(&mirror->claim);
    claim_release(&mirror->outline_claim);
    arena_free(&mirror->arena);
}
