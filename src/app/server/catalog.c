#include "app/server/catalog.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/remote/mirror_paths.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "load/index.h"

enum { MOST_DEPTH = 32 };

void catalog_init(Catalog *catalog, const char *root)
{
    *catalog = (Catalog){.root = root};
    pthread_mutex_init(&catalog->lock, NULL);
}

/* ---- Staying inside ---- */

static bool is_under_root(const Catalog *catalog, const char *path)
{
    char full[PATH_MAX];
    if (!realpath(path, full))
        return false;

    Str rest = str_of(full);
    return str_cut_prefix(&rest, catalog->root) && (!rest.len || *rest.at == '/' || strcmp(catalog->root, "/") == 0);
}

/* A remote run is fetched into another part of the mirror, which holds no links. */
static bool is_inside(const Catalog *catalog, const char *path)
{
    return (is_mirrored(catalog->root) && is_mirrored(path)) || is_under_root(catalog, path);
}

typedef struct {
    const Catalog *catalog;
    Arena *arena;
    Map visited; /* Links can lead to a folder twice, or in a circle. */
    ListedRuns runs;
} Walk;

static bool is_new(Walk *walk, const struct stat *info)
{
    return (*map_at(&walk->visited, walk->arena, system_file_identity(info)))++ == 0;
}

/* A link that leads nowhere gives nothing away. */
static bool stays_inside(Walk *walk, const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return true;
    if (path_is_link(path) && !is_inside(walk->catalog, path))
        return false;

    PathList names = {0};
    Error ignored;
    if (S_ISDIR(info.st_mode) && is_new(walk, &info) && !path_list(walk->arena, path, &names, &ignored))
        return false;
    FOR_EACH (name, &names)
        if (!stays_inside(walk, path_join(walk->arena, path, *name)))
            return false;
    return true;
}

bool catalog_confines(const Catalog *catalog, const char *path)
{
    Arena scratch = {0};
    bool ok = is_inside(catalog, path) && stays_inside(&(Walk){catalog, .arena = &scratch}, path);
    arena_free(&scratch);
    return ok;
}

/* ---- A run's files ---- */

PathList catalog_files(const Catalog *catalog, Arena *arena, const ListedRun *run)
{
    PathList names, files = {0};
    Error ignored;
    if (run->captures.count || !is_inside(catalog, run->path))
        return files;

    if (path_list(arena, run->path, &names, &ignored))
        xplane_collect(arena, run->path, &names, &files);
    else if (!path_is_folder(run->path) && xplane_recognise(run->path))
        *VEC_ADD(arena, &files) = run->path;

    VEC_KEEP_IF(&files, path, !path_is_link(*path) || is_inside(catalog, *path));
    VEC_ORDER(&files, compare_c_strings);
    return files;
}

/* ---- Looking for runs ---- */

static void add_run(Walk *walk, const char *name, const char *path, FoundCaptures captures)
{
    name = *name ? name : path_name(path);
    *VEC_ADD(walk->arena, &walk->runs) = (ListedRun){name, path, captures, path_modified_s(path)};
}

static void add_if_run(Walk *walk, const char *name, const char *path)
{
    if (catalog_files(walk->catalog, walk->arena, &(ListedRun){.path = path}).count)
        add_run(walk, name, path, (FoundCaptures){0});
}

/* XProf leaves "plugins/profile" out of a run's name. */
static const char *run_name(Arena *arena, const char *relative_path)
{
    Str prefix = str_before_last(str_of(relative_path), '/');
    if (!str_cut_suffix(&prefix, XPLANE_RUNS_FOLDER) || (prefix.len && !str_ends_with(prefix, "/")))
        return relative_path;
    return arena_printf(arena, "%.*s%s", STR_ARGS(prefix), path_name(relative_path));
}

/* What a link leads to is inside, so the walk gets there by itself. A link counts only as another name for a run. */
static void walk_folder(Walk *walk, const char *folder, const char *relative_path, int depth)
{
    PathList names, files = {0};
    Error ignored;
    path_list(walk->arena, folder, &names, &ignored);
    xplane_collect(walk->arena, folder, &names, &files);
    if (files.count)
        add_if_run(walk, run_name(walk->arena, relative_path), folder);

    for (size_t i = 0; i < names.count && depth < MOST_DEPTH; i++) {
        struct stat info = {0};
        const char *child = path_join(walk->arena, folder, names.at[i]);
        lstat(child, &info);
        if (S_ISDIR(info.st_mode))
            walk_folder(walk, child, path_join(walk->arena, relative_path, names.at[i]), depth + 1);
        else if (S_ISLNK(info.st_mode) && path_is_folder(child))
            add_if_run(walk, run_name(walk->arena, path_join(walk->arena, relative_path, names.at[i])), child);
    }
}

static void add_other_formats(Walk *walk)
{
    FoundCaptures found;
    Error ignored;
    captures_find(walk->arena, walk->catalog->root, &found, &ignored);
    FOR_EACH (capture, &found) {
        VEC_KEEP_IF(&capture->databases, path, is_inside(walk->catalog, *path));
        if (capture->kind != CAPTURE_XPLANE && is_inside(walk->catalog, capture->path) &&
            (capture->kind != CAPTURE_SERVING || capture->databases.count))
            add_run(walk, capture->relative_path, capture->path, (FoundCaptures){capture, 1, 1});
    }
}

static int compare_runs(const void *left, const void *right)
{
    const ListedRun *a = left, *b = right;
    int order = strcmp(b->name, a->name);
    return order ? order : strcmp(b->path, a->path);
}

/* Runs can come to share a name, as "a" and "plugins/profile/a" do. */
static ListedRuns sorted_runs(Walk *walk)
{
    VEC_ORDER(&walk->runs, compare_runs);

    for (size_t i = 1, first = 0; i < walk->runs.count; i++) {
        ListedRun *run = &walk->runs.at[i];
        if (strcmp(run->name, walk->runs.at[first].name) == 0)
            run->name = arena_printf(walk->arena, "%s (%zu)", run->name, i - first + 1);
        else
            first = i;
    }
    return walk->runs;
}

/* ---- Jobs ---- */

static int compare_captures(const void *a, const void *b)
{
    return path_compare_names(((const FoundCapture *)a)->path, ((const FoundCapture *)b)->path);
}

ListedRuns catalog_jobs(Arena *arena, const ListedRuns *runs)
{
    ListedRuns jobs = {0};
    Map rows = {0};
    FOR_EACH (run, runs) {
        const FoundCapture *capture = run->captures.at;
        if (!capture || capture->kind == CAPTURE_SERVING || !*capture->relative_path)
            continue;

        Str folder = str_before_last(str_of(capture->relative_path), '/');
        uint32_t row = map_number(&rows, arena, digest_of(folder).words[0]);
        if (row == jobs.count)
            *VEC_ADD(arena, &jobs) = (ListedRun){.name = path_join(arena, arena_copy(arena, folder), JOB_SUFFIX),
                                                 path_parent(arena, run->path)};

        ListedRun *job = &jobs.at[row];
        job->modified_s = MAX(job->modified_s, run->modified_s);
        *VEC_ADD(arena, &job->captures) = *capture;
    }

    VEC_KEEP_IF(&jobs, job, job->captures.count > 1);
    FOR_EACH (job, &jobs)
        VEC_ORDER(&job->captures, compare_captures);
    return jobs;
}

/* ---- The list as last seen ---- */

ListedRun listed_run_copy(Arena *arena, ListedRun run)
{
    run.name = arena_copy(arena, str_of(run.name));
    run.path = arena_copy(arena, str_of(run.path));
    VEC_DETACH(arena, &run.captures);
    FOR_EACH (capture, &run.captures) {
        capture->path = arena_copy(arena, str_of(capture->path));
        capture->relative_path = arena_copy(arena, str_of(capture->relative_path));
        VEC_DETACH(arena, &capture->databases);
        FOR_EACH (path, &capture->databases)
            *path = arena_copy(arena, str_of(*path));
    }
    return run;
}

ListedRuns catalog_list(Catalog *catalog, Arena *arena)
{
    Walk walk = {catalog, .arena = arena};
    if (path_is_folder(catalog->root))
        walk_folder(&walk, catalog->root, "", 0);
    else
        add_if_run(&walk, arena_copy(arena, xplane_host_name(catalog->root)), catalog->root);
    add_other_formats(&walk);
    ListedRuns runs = sorted_runs(&walk), jobs = catalog_jobs(arena, &runs);

    pthread_mutex_lock(&catalog->lock);
    arena_free(&catalog->arena);
    catalog->runs = runs;
    VEC_DETACH(&catalog->arena, &catalog->runs);
    FOR_EACH (job, &jobs)
        *VEC_ADD(&catalog->arena, &catalog->runs) = *job;
    FOR_EACH (run, &catalog->runs)
        *run = listed_run_copy(&catalog->arena, *run);
    pthread_mutex_unlock(&catalog->lock);
    return runs;
}

/* A serving capture is a list of databases, to which processes add. */
static bool find_as_last_seen(Catalog *catalog, Arena *arena, const char *name, ListedRun *found)
{
    *found = (ListedRun){0};
    pthread_mutex_lock(&catalog->lock);
    FOR_EACH (run, &catalog->runs)
        if (strcmp(run->name, name) == 0)
            *found = listed_run_copy(arena, *run);
    pthread_mutex_unlock(&catalog->lock);
    return found->name && path_exists(found->path);
}

bool catalog_find(Catalog *catalog, Arena *arena, const char *name, ListedRun *run, Error *err)
{
    if (find_as_last_seen(catalog, arena, name, run) &&
        !(run->captures.count && run->captures.at->kind == CAPTURE_SERVING))
        return true;

    catalog_list(catalog, arena);
    return find_as_last_seen(catalog, arena, name, run) ||
           error_set(err, STATUS_PATH, "there is no run called '%s'", name);
}

/* One message for what is outside and what is missing, so that it tells nothing about the rest of the machine. */
bool catalog_list_at(const Catalog *catalog, Arena *arena, const char *folder, bool are_children, ListedRuns *runs,
                     Error *err)
{
    const char *path = *folder == '/' ? folder : path_join(arena, catalog->root, folder);
    path = path_without_trailing_slashes(arena, path);
    if (!is_under_root(catalog, path))
        return error_set(err, STATUS_PATH, "%s: there is no such folder under the one that is served", folder);

    Walk walk = {catalog, .arena = arena};
    PathList names = {0};
    if (are_children && !path_list(arena, path, &names, err))
        return false;
    if (!are_children)
        add_if_run(&walk, "", path);

    FOR_EACH (name, &names)
        if (path_is_folder(path_join(arena, path, *name)))
            add_if_run(&walk, *name, path_join(arena, path, *name));
    *runs = sorted_runs(&walk);
    return true;
}
