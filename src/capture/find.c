#include "capture/find.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/chrome_layout.h"
#include "capture/framework_layout.h"
#include "capture/serving_layout.h"
#include "capture/xplane_layout.h"
#include "codec/input.h"

typedef bool Recogniser(Arena *arena, const char *folder, const PathList *names);

/* First match wins, so a kind that holds another precedes it. */
static const struct {
    CaptureKind kind;
    Recogniser *recognise;
} kinds[] = {
    {CAPTURE_FRAMEWORK, framework_recognise},
    {CAPTURE_MSPROF, msprof_recognise},
};

typedef struct {
    Arena *arena;
    FoundCaptures *found;
    Map visited; /* Links can lead to a folder twice, or in a circle. */
    const char *hint;
    PathList serving;
    FoundCaptures exported_traces; /* They count only where there is nothing else. */
} Search;

static bool is_new_folder(Search *search, const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISDIR(info.st_mode))
        return false;

    return (*map_at(&search->visited, search->arena, system_file_identity(&info)))++ == 0;
}

/* What to say about an entry that is probably what the user meant. */
static const char *hint_for(const char *name)
{
    static const char *const archives[] = {".zip", ".tar", ".tar.gz", ".tgz", ".xz",
                                           ".zst", ".bz2", ".7z",     ".rar", NULL};
    if (str_ends_with_any(str_of(name), archives))
        return "unpack the archive first";

    if (str_starts_with(str_of(name), "JOB") || str_starts_with(str_of(name), "hwts.log."))
        return "the JOB layout of early CANN releases is not supported";
    if (str_starts_with(str_of(name), "host_start.log") || str_find(str_of(name), ".slice_"))
        return "this is part of a capture: give the folder that holds host and device_N";
    return NULL;
}

static bool add(Search *search, CaptureKind kind, const char *path, const char *relative_path)
{
    *VEC_ADD(search->arena, search->found) = (FoundCapture){kind, path, .relative_path = relative_path};
    return true;
}

static bool holds_results(const PathList *names)
{
    FOR_EACH (name, names)
        if (results_recognise_name(*name) || strcmp(*name, MSPROF_OUTPUT_FOLDER) == 0)
            return true;
    return false;
}

static void add_files(Search *search, const char *folder, const PathList *names, const char *relative_path)
{
    PathList files = {0};
    xplane_collect(search->arena, folder, names, &files);
    FOR_EACH (file, &files)
        add(search, CAPTURE_XPLANE, *file, path_join(search->arena, relative_path, path_name(*file)));

    PathList candidates = {0};
    chrome_collect(search->arena, folder, names, &files, &candidates);
    FOR_EACH (file, &candidates) {
        ChromeOrigin origin = chrome_recognise(*file);
        if (origin)
            *VEC_ADD(search->arena, origin == CHROME_RECORDED ? search->found : &search->exported_traces) =
                (FoundCapture){CAPTURE_CHROME, *file,
                               .relative_path = path_join(search->arena, relative_path, path_name(*file))};
    }
}

static bool search_folder(Search *search, const char *folder, const char *relative_path, int depth, Error *err)
{
    PathList names;
    if (!path_list(search->arena, folder, &names, err)) /* Such as lost+found. */
        return depth > 0 && !str_starts_with(str_of(path_name(folder)), "PROF_") && !framework_has_suffix(folder);

    if (serving_collect(search->arena, folder, &names, &search->serving))
        return true;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].recognise(search->arena, folder, &names))
            return add(search, kinds[i].kind, folder, relative_path);

    size_t count_before = search->found->count;
    add_files(search, folder, &names, relative_path);
    FOR_EACH (name, &names) {
        const char *child = path_join(search->arena, folder, *name);
        search->hint = search->hint ? search->hint : hint_for(*name);
        if (depth == CAPTURE_MOST_DEPTH && !search->hint && path_is_folder(child))
            search->hint = "some of it lies more than 8 folders down, the limit; give a folder nearer to the capture";
        if (depth < CAPTURE_MOST_DEPTH && strcmp(*name, MSPROF_OUTPUT_FOLDER) != 0 && is_new_folder(search, child) &&
            !search_folder(search, child, path_join(search->arena, relative_path, *name), depth + 1, err))
            return false;
    }

    /* A stray result, or a name, counts only where there is nothing better. */
    if (search->found->count == count_before && holds_results(&names))
        add(search, CAPTURE_RESULTS, folder, relative_path);
    else if (search->found->count == count_before && framework_has_suffix(folder))
        add(search, CAPTURE_FRAMEWORK, folder, relative_path);
    return true;
}

/* Results that lie beside captures are copies of theirs, and would count twice. */
static void drop_stray_results(FoundCaptures *found)
{
    bool has_capture = false;
    FOR_EACH (capture, found)
        has_capture |= capture->kind != CAPTURE_RESULTS;

    VEC_KEEP_IF(found, capture,
                capture->kind != CAPTURE_RESULTS || !has_capture ||
                    str_starts_with(str_of(path_name(capture->path)), "PROF_"));
}

/* Its export copies operator tables into folders that are named like captures, so results count beside it only if
 * they have a timeline. */
static void put_serving_first(Search *search, const char *path)
{
    FoundCaptures others = *search->found;
    *search->found = (FoundCaptures){0};
    *VEC_ADD(search->arena, search->found) = (FoundCapture){CAPTURE_SERVING, path, "", search->serving};
    FOR_EACH (other, &others) {
        Results results = other->kind == CAPTURE_RESULTS ? results_apart(search->arena, other->path) : (Results){0};
        if (other->kind != CAPTURE_RESULTS || results_timeline(&results)->count)
            *VEC_ADD(search->arena, search->found) = *other;
    }
}

bool captures_find(Arena *arena, const char *path, FoundCaptures *found, Error *err)
{
    *found = (FoundCaptures){0};
    if (!path_exists(path))
        return error_system(err, errno, "open it", path);

    path = path_without_trailing_slashes(arena, path);
    Search search = {.arena = arena, .found = found, .hint = hint_for(path_name(path))};
    Results file = {0};
    bool is_folder = is_new_folder(&search, path);
    if (!(is_folder ? search_folder(&search, path, "", 0, err) : input_check(path, err)))
        return false;
    if (!is_folder && serving_is_database(path))
        *VEC_ADD(arena, &search.serving) = path;
    else if (!is_folder && xplane_recognise(path))
        add(&search, CAPTURE_XPLANE, path, "");
    else if (!is_folder)
        results_add(arena, path, &file);

    if (file.exists)
        add(&search, CAPTURE_RESULTS, path, "");
    else if (!is_folder && !found->count && chrome_recognise(path))
        add(&search, CAPTURE_CHROME, path, "");
    drop_stray_results(found);
    if (search.serving.count)
        put_serving_first(&search, path);
    if (!found->count)
        *found = search.exported_traces;

    const char *expected = "expected a PROF_*, *_ascend_pt or *_ascend_ms folder, its results, ms_service_*.db, "
                           "*.xplane.pb, a Chrome trace, or a parent of some";
    return found->count ||
           error_set(err, STATUS_PATH, "%s: no capture found: %s", path, search.hint ? search.hint : expected);
}

/* In each folder the search takes XPlane files, then traces, and then the folders. */
static int turn_of(const FoundCapture *capture, Str path_below)
{
    return path_below.len ? 2 : capture->kind == CAPTURE_XPLANE ? 0 : capture->kind == CAPTURE_CHROME ? 1 : 2;
}

int captures_compare(const FoundCapture *a, const FoundCapture *b)
{
    Arena scratch = {0};
    Str rest_a = str_of(a->relative_path), rest_b = str_of(b->relative_path);
    int order = (rest_a.len > 0) - (rest_b.len > 0);
    while (!order && (rest_a.len || rest_b.len)) {
        const char *name_a = arena_copy(&scratch, str_split(&rest_a, '/'));
        const char *name_b = arena_copy(&scratch, str_split(&rest_b, '/'));
        order = turn_of(a, rest_a) - turn_of(b, rest_b);
        order = order ? order : path_compare_names(name_a, name_b);
    }
    arena_free(&scratch);
    return order;
}
