/* From the way that a run is named to its files. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "app/agent/agent.h"
#include "base/text.h"
#include "capture/find.h"
#include "capture/xplane_layout.h"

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

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void collect_run(Call *call, const char *path, RunNaming naming, PathList *files)
{
    Arena *arena = &call->arena;
    if (path_is_folder(path))
        collect(arena, naming == RUN_AS_FOLDER ? latest_run(arena, path) : path, CAPTURE_MOST_DEPTH, files);
    else if (naming == RUN_AS_FOLDER && xplane_has_own_name(path))
        collect(arena, path_parent(arena, path), 0, files);

    if (!path_is_folder(path) && files->count > 1)
        notice(call->run.notices, NOTICE_INFO, path, "it stands for the %zu profiles of its folder, as in XProf",
               files->count);
    else if (!path_is_folder(path))
        *files = (PathList){vec_copy(arena, &path, 1, sizeof path), 1, 1};

    if (files->count)
        qsort(files->at, files->count, sizeof *files->at, compare_paths);
}

static bool find_files(Call *call, const char *logdir, const char *path, RunNaming naming, PathList *files, Error *err)
{
    if (logdir && !path_exists(logdir = user_path(&call->arena, logdir)))
        return error_system(err, errno, "open it", logdir);
    if (logdir && !path_exists(path))
        path = run_named(&call->arena, logdir, call->session);
    if (!path_exists(path))
        return error_system(err, errno, "open it", path);

    *files = (PathList){0};
    collect_run(call, path, naming, files);
    if (!path_is_folder(path) && !xplane_recognise(path))
        return error_set(err, STATUS_PATH, "%s: not an XPlane profile", path);
    return files->count ||
           error_set(err, STATUS_PATH, "%s: holds no *.xplane.pb, *.xspace.pb or *.xplane.riegeli (DATA_ABSENT)", path);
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
