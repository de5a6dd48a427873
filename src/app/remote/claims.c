#include "app/remote/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/output.h"
#include "base/sort.h"
#include "base/system.h"
#include "base/text.h"
#include "codec/input.h"
#include "load/index.h"
#include "table/terminal.h"

#define RECORD "record"
#define LONGEST_RECORD (1024 * MIB)
enum { DEFAULT_MEGABYTES = 32768, MOST_CLAIMS = 500 };

const char *mirror_folder(Arena *arena)
{
    const char *index = index_folder(arena);
    return index ? path_join(arena, index, "mirror") : NULL;
}

const char *mirror_prepare(Arena *arena, Error *err)
{
    const char *mirror = mirror_folder(arena);
    if (!mirror) {
        error_set(err, STATUS_PATH, "remote files need a place: set XDG_CACHE_HOME or HOME");
        return NULL;
    }
    if (!path_make_folders(path_parent(arena, index_folder(arena)), err))
        return NULL;

    struct stat info;
    mkdir(index_folder(arena), 0700);
    if ((mkdir(mirror, 0700) != 0 && errno != EEXIST) || stat(mirror, &info) != 0)
        error_system(err, errno, "create the folder", mirror);
    else if (info.st_uid != geteuid() || info.st_mode & 077)
        error_set(err, STATUS_PATH, "%s: is open to other users; remove it, or set XDG_CACHE_HOME", mirror);
    else
        return path_in_full(arena, mirror);
    return NULL;
}

uint64_t mirror_size_limit(void)
{
    return size_setting("ANYPROF_MIRROR_MB", DEFAULT_MEGABYTES);
}

const char *mirror_name_for(Arena *arena, Str key)
{
    return digest_text(arena, digest_of(key));
}

/* ---- Locks. They are on files that are open for writing, which NFS asks for. ---- */

static int lock_file(const char *folder, const char *name, int how)
{
    Arena scratch = {0};
    int fd = open(path_join(&scratch, folder, name), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
        failure = fd < 0 ? errno : EINTR;
    while (failure == EINTR)
        failure = flock(fd, how) == 0 ? 0 : errno;

    if (failure)
        close(fd);
    arena_free(&scratch);
    errno = failure;
    return failure ? -1 : fd;
}

int lock_work(const char *folder, Error *err)
{
    int fd = lock_file(folder, "work", LOCK_EX);
    if (fd < 0)
        error_system(err, errno, "lock it", folder);
    return fd;
}

/* ---- What all claims record ---- */

typedef struct {
    const char *folder;
    Str record;
    int64_t used_ns;
} StoredClaim;

typedef struct {
    uint64_t size;
    size_t claims;
} Recorded;

typedef struct {
    Arena arena;
    const char *mirror;
    VEC(StoredClaim) claims; /* The least recently used first. */
    Interner paths;
    VEC(Recorded) files; /* By the number of the path. */
    uint64_t size;
} Ledger;

static Recorded *take_line(Ledger *ledger, Str *rest, Str *path, uint64_t *size)
{
    *path = str_split(rest, '\n');
    *size = 0;
    str_to_u64(str_split(path, ' '), size);

    StrId number = intern(&ledger->paths, *path);
    while (ledger->files.count <= number)
        *VEC_ADD(&ledger->arena, &ledger->files) = (Recorded){0};
    return &ledger->files.at[number];
}

static void enter(Ledger *ledger, Str record)
{
    while (record.len) {
        Str path;
        uint64_t size;
        Recorded *file = take_line(ledger, &record, &path, &size);
        ledger->size += MAX(size, file->size) - file->size;
        *file = (Recorded){MAX(size, file->size), file->claims + 1};
    }
}

static void ledger_read(Ledger *ledger, const char *mirror)
{
    *ledger = (Ledger){.mirror = mirror};
    interner_init(&ledger->paths, &ledger->arena);
    PathList names;
    Error ignored;
    path_list(&ledger->arena, mirror, &names, &ignored);

    FOR_EACH (name, &names) {
        struct stat info;
        StoredClaim claim = {.folder = path_join(&ledger->arena, mirror, *name)};
        const char *path = path_join(&ledger->arena, claim.folder, RECORD);
        if (stat(path, &info) != 0)
            continue;

        claim.used_ns = system_file_times(&info).modified_ns;
        input_read_all(&ledger->arena, path, LONGEST_RECORD, &claim.record, &ignored);
        enter(ledger, claim.record);
        *VEC_ADD(&ledger->arena, &ledger->claims) = claim;
    }
    VEC_SORT_BY(&ledger->claims, used_ns);
}

/* With the folders that it leaves empty. */
static void remove_file(Ledger *ledger, Str relative)
{
    unlink(arena_printf(&ledger->arena, "%s/%.*s", ledger->mirror, STR_ARGS(relative)));
    while ((relative = str_before_last(relative, '/')).len &&
           rmdir(arena_printf(&ledger->arena, "%s/%.*s", ledger->mirror, STR_ARGS(relative))) == 0)
        continue;
}

static bool drop_unless_in_use(Ledger *ledger, const StoredClaim *claim)
{
    int fd = lock_file(claim->folder, "use", LOCK_EX | LOCK_NB);
    if (fd < 0)
        return false;

    for (Str rest = claim->record; rest.len;) {
        Str path;
        uint64_t size;
        Recorded *file = take_line(ledger, &rest, &path, &size);
        if (--file->claims)
            continue;

        ledger->size -= file->size;
        remove_file(ledger, path);
    }

    Error ignored;
    close(fd);
    path_remove_tree(claim->folder, &ignored);
    return true;
}

/* A claim that records nothing is left over from an upload that was killed. */
static void trim(Ledger *ledger, uint64_t limit)
{
    size_t count = ledger->claims.count;
    FOR_EACH (claim, &ledger->claims)
        if (ledger->size > limit || !limit || count > MOST_CLAIMS || !claim->record.len)
            count -= drop_unless_in_use(ledger, claim);
}

uint64_t mirror_size(const char *mirror, bool clears)
{
    Error ignored;
    int lock = lock_work(mirror, &ignored);
    if (lock < 0)
        return 0;

    Ledger ledger;
    ledger_read(&ledger, mirror);
    if (clears)
        trim(&ledger, 0);
    close(lock);
    arena_free(&ledger.arena);
    return ledger.size;
}

/* ---- Taking a claim ---- */

static bool check_fits_alone(Str record, const char *subject, Arena *scratch, Error *err)
{
    uint64_t total = 0;
    while (record.len) {
        Str line = str_split(&record, '\n');
        uint64_t size = 0;
        str_to_u64(str_split(&line, ' '), &size);
        total += MIN(size, UINT64_C(1) << 43);
    }
    return total <= mirror_size_limit() ||
           error_set(err, STATUS_INVALID,
                     "%s: needs %s, and the mirror may hold %s; name one run, use --shard, or raise ANYPROF_MIRROR_MB",
                     subject, readable_size(scratch, (double)total),
                     readable_size(scratch, (double)mirror_size_limit()));
}

static bool make_room(const char *mirror, Str record, const char *subject, Error *err)
{
    Ledger ledger;
    ledger_read(&ledger, mirror);
    enter(&ledger, record);
    trim(&ledger, mirror_size_limit());

    bool fits = !record.len || ledger.size <= mirror_size_limit() ||
                error_set(err, STATUS_INTERNAL,
                          "%s: the mirror is full of files that are being read; try again, or raise ANYPROF_MIRROR_MB",
                          subject);
    arena_free(&ledger.arena);
    return fits;
}

static bool hold(Claim *claim, Arena *arena, const char *mirror, Str record, const char *subject, Error *err)
{
    mkdir(claim->folder, 0700);
    claim->fd = lock_file(claim->folder, "use", LOCK_SH);
    if (claim->fd < 0)
        return error_system(err, errno, "lock it", claim->folder);

    Str known;
    Error ignored;
    const char *path = path_join(arena, claim->folder, RECORD);
    if (input_read_all(arena, path, LONGEST_RECORD, &known, &ignored) && str_equal(known, record))
        return utimensat(AT_FDCWD, path, NULL, 0) == 0 || error_system(err, errno, "write it", path);

    /* With an empty record the claim is cleared away later, should there be no room now. */
    return (path_exists(path) || output_save(path, str_of(""), err)) && make_room(mirror, record, subject, err) &&
           output_save(path, record, err);
}

bool claim_take(Claim *claim, Arena *arena, const char *mirror, Str key, Str record, const char *subject, Error *err)
{
    int lock = check_fits_alone(record, subject, arena, err) ? lock_work(mirror, err) : -1;
    if (lock < 0)
        return false;

    claim->folder = path_join(arena, mirror, mirror_name_for(arena, key));
    bool ok = hold(claim, arena, mirror, record, subject, err);
    close(lock);
    return ok;
}

void claim_release(Claim *claim)
{
    if (claim->folder)
        close(claim->fd);
    *claim = (Claim){0};
}
