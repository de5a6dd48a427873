#include "app/remote/rclone.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "app/remote/child.h"
#include "base/progress.h"
#include "base/text.h"
#include "codec/json_read.h"

extern char **environ;

/* The first release that takes Google's and Azure's credentials from the environment. */
enum { LEAST_MAJOR = 1, LEAST_MINOR = 62 };

#define HOW_TO_INSTALL \
    "install it with `conda install -c conda-forge rclone` or `brew install rclone`, or from rclone.org"

enum { PATIENCE_S = 25, MOST_FILES = 1000000, CODE_NO_FOLDER = 3, LONGEST_COMPLAINT = 700 };

/* The local encoding is the one of listings, so that a file lands under the name that it was listed with. */
#define COMMON_FLAGS \
    "--config= --use-json-log --use-server-modtime --contimeout=5s --timeout=10s --low-level-retries=2 "
#define COPY_FLAGS                                                                                       \
    "copy --no-traverse --ignore-times --transfers=16 --checkers=16 --local-encoding=Slash,Del,Ctl,Dot " \
    "--stats=250ms --stats-log-level=NOTICE "

typedef struct {
    const Location *location;
    Arena scratch, line_arena;
    const char *complaint; /* The last one. */
    int64_t done, bytes;

    Arena *arena; /* For a listing. */
    RemoteFiles *files;
    bool is_file;
} Task;

/* ---- Running it ---- */

/* Settings of stores and of TLS pass. Others, such as RCLONE_DUMP or RCLONE_DRY_RUN, would change what it does. */
static bool is_passed_on(Str variable)
{
    static const char *const kept[] = {"S3_", "GCS_", "AZUREBLOB_", "WEBDAV_", "CA_CERT=", "CLIENT_", "BWLIMIT=", NULL};
    if (!str_cut_prefix(&variable, "RCLONE_"))
        return !str_starts_with(variable, "TZ=");

    return str_starts_with_any(variable, kept);
}

/* Operands follow "--", so that none is read as a flag. */
static Child prepare(Task *task, const char *flags, const char *const *last_words, LineListener *listen)
{
    Arena *arena = &task->scratch;
    Child child = {.listen = listen, .context = task, .patience_s = PATIENCE_S};
    *VEC_ADD(arena, &child.arguments) = "rclone";
    for (Str rest = str_of(flags); rest.len;)
        *VEC_ADD(arena, &child.arguments) = arena_copy(arena, str_split(&rest, ' '));
    do
        *VEC_ADD(arena, &child.arguments) = *last_words;
    while (*last_words++);

    for (char **variable = environ; *variable; variable++)
        if (is_passed_on(str_of(*variable)))
            *VEC_ADD(arena, &child.environment) = *variable;
    FOR_EACH (setting, &task->location->settings)
        *VEC_ADD(arena, &child.environment) = *setting;
    *VEC_ADD(arena, &child.environment) = "TZ=UTC";
    *VEC_ADD(arena, &child.environment) = NULL;
    return child;
}

static LineVerdict hear_version(void *context, Str line)
{
    Task *task = context;
    if (str_cut_prefix(&line, "rclone v"))
        task->complaint = arena_copy(&task->scratch, line);
    return LINE_IS_IDLE;
}

static bool check_version(Task *task, Error *err)
{
    static atomic_bool is_known_good;
    if (is_known_good)
        return true;

    Child child = prepare(task, "--config= version", (const char *[]){NULL}, hear_version);
    ChildEnd end = child_run(&child);
    const char *version = task->complaint;
    Str rest = str_of(version ? version : "");
    uint64_t major = 0, minor = 0;
    str_to_u64(str_split(&rest, '.'), &major);
    str_to_u64((Str){rest.at, strspn(rest.at, "0123456789")}, &minor);

    task->complaint = NULL;
    is_known_good = major > LEAST_MAJOR || (major == LEAST_MAJOR && minor >= LEAST_MINOR);
    const char *found = version                       ? arena_printf(&task->scratch, "the one on PATH is %s", version)
                        : end.start_failure == ENOENT ? "there is none on PATH"
                        : end.start_failure           ? strerror(end.start_failure)
                                                      : "the one on PATH does not say its version";
    return is_known_good || error_set(err, STATUS_INTERNAL, "%s: needs rclone %d.%d or later, and %s; " HOW_TO_INSTALL,
                                      task->location->url, LEAST_MAJOR, LEAST_MINOR, found);
}

static bool explain(Task *task, ChildEnd end, Error *err)
{
    const char *url = task->location->url;
    if (end.start_failure)
        return error_system(err, end.start_failure, "start it", "rclone");
    if (task->files && task->files->count > MOST_FILES)
        return error_set(err, STATUS_INVALID, "%s: holds over %d files; name a folder further down", url, MOST_FILES);
    if (end.code == CODE_NO_FOLDER)
        return error_set(err, STATUS_PATH, "%s: the store has no such file or folder", url);

    const char *said = location_redact(task->location, &task->scratch, str_of(task->complaint ? task->complaint : ""));
    for (char *at = (char *)said; (at = strpbrk(at, "\r\n\t"));)
        *at = ' ';
    if (end.ran_out_of_time)
        return error_set(err, STATUS_STORE, "%s: the store has not answered for %d s%s%.*s", url, PATIENCE_S,
                         *said ? ": " : "", LONGEST_COMPLAINT, said);
    return error_set(err, strstr(said, "no space left on device") ? STATUS_INTERNAL : STATUS_STORE, "%s: %.*s", url,
                     LONGEST_COMPLAINT, *said ? said : "rclone failed, and gave no reason");
}

static bool run(Task *task, const char *flags, const char *const *last_words, LineListener *listen, Error *err)
{
    bool ok = check_version(task, err);
    if (ok) {
        Child child = prepare(task, flags, last_words, listen);
        ChildEnd end = child_run(&child);
        ok = end.code == 0 || explain(task, end, err);
    }

    arena_free(&task->line_arena);
    arena_free(&task->scratch);
    return ok;
}

/* NULL for a line that is no JSON. It is valid until the next line. */
static const Json *parse_line(Task *task, Str line)
{
    const Json *root;
    Error ignored;
    arena_reset(&task->line_arena);
    str_cut_suffix(&line, ",");
    return json_parse(&task->line_arena, line, &root, &ignored) ? root : NULL;
}

static LineVerdict hear_complaint(Task *task, Str line, const Json *entry)
{
    Str text = entry ? json_text(json_get(entry, "msg")) : line;
    if (text.len > 1)
        task->complaint = arena_copy(&task->scratch, text);
    return LINE_IS_IDLE;
}

/* ---- Listing ---- */

/* Such as "2026-05-28T20:26:40.123Z". Fractions are dropped, since not every file system keeps them. */
static int64_t read_time(const char *text)
{
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
    return rest ? (int64_t)timegm(&time) : 0;
}

static LineVerdict hear_file(void *context, Str line)
{
    Task *task = context;
    const Json *entry = parse_line(task, line), *path = json_get(entry, "Path");
    if (!path)
        return hear_complaint(task, line, entry);

    *VEC_ADD(task->arena, task->files) = (RemoteFile){
        arena_copy(task->arena, json_text(path)),
        (uint64_t)MAX(json_integer(json_get(entry, "Size"), 0), 0),
        read_time(arena_copy(&task->line_arena, json_text(json_get(entry, "ModTime")))),
    };
    return task->files->count > MOST_FILES ? LINE_IS_ENOUGH : LINE_IS_PROGRESS;
}

bool rclone_list(Arena *arena, const Location *location, bool is_shallow, RemoteFiles *files, Error *err)
{
    *files = (RemoteFiles){0};
    return run(&(Task){location, .arena = arena, .files = files},
               COMMON_FLAGS "lsjson --files-only --no-mimetype --retries=1",
               (const char *[]){is_shallow ? "--recursive=false" : "--recursive", "--", location->remote, NULL},
               hear_file, err);
}

static LineVerdict hear_kind(void *context, Str line)
{
    Task *task = context;
    task->is_file |= str_starts_with(str_trim(line), "\"IsDir\": false");
    return hear_complaint(task, line, parse_line(task, line));
}

bool rclone_is_file(const Location *location, bool *is_file, Error *err)
{
    Task task = {.location = location};
    bool ok = run(&task, COMMON_FLAGS "lsjson --stat --no-mimetype --retries=1",
                  (const char *[]){"--", location->remote, NULL}, hear_kind, err);
    *is_file = task.is_file;
    return ok;
}

/* ---- Copying ---- */

static LineVerdict hear_copy(void *context, Str line)
{
    Task *task = context;
    const Json *entry = parse_line(task, line), *statistics = json_get(entry, "stats");
    if (!statistics)
        return hear_complaint(task, line, entry);

    int64_t bytes = json_integer(json_get(statistics, "bytes"), 0), before = task->done;
    progress_advance((uint64_t)MAX(bytes - task->bytes, 0));
    task->bytes = MAX(bytes, task->bytes);
    task->done =
        bytes + json_integer(json_get(statistics, "transfers"), 0) + json_integer(json_get(statistics, "listed"), 0);

    /* A large file that has arrived is still summed up, which moves no bytes. */
    bool is_finishing = false;
    for (const Json *file = json_first(json_get(statistics, "transferring")); file; file = file->next)
        is_finishing |= json_integer(json_get(file, "percentage"), 0) == 100;
    return task->done != before || is_finishing ? LINE_IS_PROGRESS : LINE_IS_IDLE;
}

bool rclone_download(const Location *from, const char *names_path, uint64_t size, const char *folder, Error *err)
{
    progress_stage("fetching");
    progress_expect(size);
    return run(&(Task){.location = from}, COMMON_FLAGS COPY_FLAGS "--retries=2 --files-from-raw",
               (const char *[]){names_path, "--", from->remote, folder, NULL}, hear_copy, err);
}

bool rclone_upload(const char *folder, const Location *to, Error *err)
{
    return run(&(Task){.location = to},
               COMMON_FLAGS COPY_FLAGS "--retries=2 --s3-disable-checksum --azureblob-disable-checksum",
               (const char *[]){"--", folder, to->remote, NULL}, hear_copy, err);
}
