/* From the way that a run is named to its files. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "app/agent/agent.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/find.h"
#include "capture/xplane_layout.h"
#include "codec/input.h"

const char *user_path(Arena *arena, const char *path)
{
    const char *home = getenv("HOME");
    path = local_path(arena, path);
    bool is_home = home && path[0] == '~' && (!path[1] || path[1] == '/');
    return path_without_trailing_slashes(arena, is_home ? arena_printf(arena, "%s%s", home, path + 1) : path);
}

static void collect(Arena *arena, const char *folder, int depth, PathList *files)
{
    PathList names;
    Error ignored;
    path_list(arena, folder, &names, &ignored);
    xplane_collect(arena, folder, &names, files);

    for (size_t i = 0; depth > 0 && i < names.count; i++) {
        const char *child = path_join(arena, folder, names.at[i]);
        if (path_is_folder(child) && !path_is_link(child))
            collect(arena, child, depth - 1, files);
    }
}

/* The last of a log directory's runs; any other folder is itself. */
static const char *latest_run(Arena *arena, const char *folder)
{
    PathList names;
    Error ignored;
    const char *runs = path_join(arena, folder, XPLANE_RUNS_FOLDER), *latest = NULL;
    path_list(arena, runs, &names, &ignored);
    FOR_EACH (name, &names)
        if ((!latest || strcmp(*name, latest) > 0) && path_is_folder(path_join(arena, runs, *name)))
            latest = *name;
    return latest ? path_join(arena, runs, latest) : folder;
}

static const char *run_named(Arena *arena, const char *logdir, const char *name)
{
    const char *runs = path_join(arena, logdir, XPLANE_RUNS_FOLDER), *run = path_join(arena, runs, name);
    if (!path_exists(run) && strlen(name) == 14 && strspn(name, "0123456789") == 14)
        run = arena_printf(arena, "%s/%.4s_%.2s_%.2s_%.2s_%.2s_%.2s", runs, name, name + 4, name + 6, name + 8,
                           name + 10, name + 12);
    return path_exists(run) ? run : path_join(arena, logdir, name);
}

static void collect_run(Call *call, const char *path, RunNaming naming, PathList *files)
{
    Arena *arena = &call->arena;
    if (path_is_folder(path))
        collect(arena, naming != RUN_AS_NAMED ? latest_run(arena, path) : path, CAPTURE_MOST_DEPTH, files);
    else if (naming == RUN_AS_FOLDER && xplane_has_own_name(path))
        collect(arena, path_parent(arena, path), 0, files);

    if (!path_is_folder(path) && files->count > 1)
        notice(call->run.notices, NOTICE_INFO, path, "it stands for the %zu profiles of its folder, as in XProf",
               files->count);
    else if (!path_is_folder(path))
        *files = (PathList){vec_copy(arena, &path, 1, sizeof path), 1, 1};

    VEC_ORDER(files, compare_c_strings);
}

/* ---- Choosing hosts, and saying which were read ---- */

static bool keep_host(Call *call, const char *host, PathList *files, Error *err)
{
    bool has_whole_name = false;
    FOR_EACH (path, files)
        has_whole_name |= str_is(xplane_host_name(*path), host);

    VEC_KEEP_IF(files, path,
                str_is(has_whole_name ? xplane_host_name(*path) : str_after_last(xplane_host_name(*path), '.'), host));
    return files->count == 1 ||
           error_set(err, STATUS_INVALID, "%s: has %zu hosts called '%s'; give a file's name without its suffix",
                     call->session, files->count, host);
}

/* They may be written as Python's list, or only with commas. */
static Strs listed_hosts(Call *call)
{
    Strs names = {0};
    Literal given = option(call, "hosts");
    FOR_EACH (item, &given.items)
        *VEC_ADD(&call->arena, &names) = str_of(item->text);

    Str rest = str_of(given.kind == LITERAL_LIST || given.kind == LITERAL_NONE ? "" : given.text);
    str_cut_prefix(&rest, "[");
    str_cut_suffix(&rest, "]");
    while (rest.len)
        *VEC_ADD(&call->arena, &names) = str_trim(str_split(&rest, ','));
    VEC_KEEP_IF(&names, name, name->len);
    return names;
}

static bool keep_listed_hosts(Call *call, PathList *files, Error *err)
{
    Literal given = option(call, "hosts");
    if (given.kind == LITERAL_BOOL || (given.kind == LITERAL_TEXT && !*given.text))
        return error_set(err, STATUS_USAGE, "--hosts needs NAMES");

    Map kept = {0};
    Strs names = listed_hosts(call);
    FOR_EACH (name, &names) {
        PathList one = *files;
        VEC_DETACH(&call->arena, &one);
        if (!keep_host(call, arena_copy(&call->arena, *name), &one, err))
            return false;
        *map_at(&kept, &call->arena, (uintptr_t)one.at[0]) = true;
    }
    VEC_KEEP_IF(files, path, !names.count || *map_at(&kept, &call->arena, (uintptr_t)*path));
    return true;
}

static void put_hosts(Buffer *out, const char *key, const PathList *files)
{
    json_open(json_key(out, key), '[');
    FOR_EACH (path, files)
        json_untrusted(out, xplane_host_name(*path));
    json_close(out, ']');
}

static size_t count_runs(Arena *arena, const char *logdir)
{
    PathList names;
    Error ignored;
    const char *runs = path_join(arena, logdir, XPLANE_RUNS_FOLDER);
    path_list(arena, runs, &names, &ignored);
    VEC_KEEP_IF(&names, name, path_is_folder(path_join(arena, runs, *name)));
    return names.count;
}

static void describe_capture(Call *call, const char *path, const PathList *used)
{
    Arena *arena = &call->arena;
    const char *folder = path_is_folder(path) ? latest_run(arena, path) : path_parent(arena, path);
    PathList all = {0};
    collect(arena, folder, path_is_folder(path) ? CAPTURE_MOST_DEPTH : 0, &all);
    VEC_ORDER(&all, compare_c_strings);

    Buffer out = {0};
    json_open(json_key(&out, "capture"), '{');
    put_text(&out, "input", "%s", call->session);
    put_text(&out, "run", "%s", strcmp(folder, ".") == 0 ? "" : path_name(folder));
    put_hosts(&out, "files_used", used);
    put_hosts(&out, "files_available", all.count ? &all : used);
    json_bool(json_key(&out, "combined"), used->count > 1);

    json_open(json_key(&out, "warnings"), '[');
    size_t runs = count_runs(arena, path);
    if (runs > 1)
        put_text(&out, NULL, "This is the latest of %zu runs. Name a run's folder to read another.", runs);
    if (used->count > 1)
        put_text(&out, NULL, "Times and counts are sums over %zu hosts. Name a file, or give --host, to read one.",
                 used->count);
    json_close(&out, ']');
    json_close(&out, '}');
    call->capture = buffer_keep(&out, arena);
}

static bool choose_files(Call *call, const char *path, RunNaming naming, PathList *files, Error *err)
{
    const char *host = option_name(call, "host");
    if (host && (!*host || option(call, "host").kind == LITERAL_BOOL))
        return error_set(err, STATUS_USAGE, "--host needs NAME");
    if (host && !keep_host(call, host, files, err))
        return false;
    if (naming == RUN_AS_LISTED && !keep_listed_hosts(call, files, err))
        return false;

    call->session = host && !is_remote(call->session) ? files->at[0] : call->session;
    describe_capture(call, host ? files->at[0] : path, files);
    return true;
}

/* ---- The whole ---- */

static bool find_files(Call *call, const char *logdir, const char *path, RunNaming naming, PathList *files, Error *err)
{
    if (logdir && !path_exists(logdir = user_path(&call->arena, logdir)))
        return error_system(err, errno, "open it", logdir);
    if (logdir && !path_exists(path))
        path = run_named(&call->arena, logdir, call->session);
    if (!path_exists(path))
        return error_system(err, errno, "open it", path);
    if (!path_is_folder(path) && !input_check(path, err))
        return false;

    *files = (PathList){0};
    collect_run(call, path, naming, files);
    if (!path_is_folder(path) && !xplane_recognise(path))
        return error_set(err, STATUS_PATH, "%s: not an XPlane profile", path);
    if (!files->count)
        return error_set(err, STATUS_PATH, "%s: holds no *.xplane.pb, *.xspace.pb or *.xplane.riegeli (DATA_ABSENT)",
                         path);
    return (naming != RUN_AS_CHOSEN && naming != RUN_AS_LISTED) || choose_files(call, path, naming, files, err);
}

/* A remote run is chosen among the store's names, so that only its own files are fetched. */
bool find_run_files(Call *call, RunNaming naming, PathList *files, Error *err)
{
    const char *logdir = option_name(call, "logdir"), *path = user_path(&call->arena, call->session);
    if (is_remote(call->session)) {
        logdir = NULL;
        if (!(path = source_browse(&call->source, call->session, call->run.notices, err)))
            return false;
    } else if (logdir && is_remote(logdir)) {
        bool is_elsewhere = path_exists(path);
        if (!is_elsewhere && !is_safe_name(str_of(call->session)))
            return error_set(err, STATUS_PATH, "%s: not the name of a run", call->session);
        if (!is_elsewhere && !(logdir = source_browse(&call->source, logdir, call->run.notices, err)))
            return false;
        logdir = is_elsewhere ? NULL : logdir;
    }
    return find_files(call, logdir, path, naming, files, err) && source_fetch_files(&call->source, files, err);
}
