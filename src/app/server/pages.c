/* The pages for a browser: the viewer's, and XProf's, which come from the user's own copy of its package. */
#include <glob.h>
#include <stdlib.h>

#include "app/server/server.h"
#include "base/text.h"
#include "codec/input.h"
#include "export/viewer/viewer.h"

#define LARGEST_FILE (256 * MIB)

/* ---- Finding the package ---- */

static const char *first_match(Arena *arena, const char *folder, const char *pattern)
{
    Buffer full = {0};
    for (const char *at = folder; *at; at++)
        buffer_printf(&full, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buffer_printf(&full, "/%s", pattern);

    glob_t found = {0};
    const char *path = glob(full.at, 0, NULL, &found) == 0 ? arena_copy(arena, str_of(found.gl_pathv[0])) : NULL;
    globfree(&found);
    buffer_free(&full);
    return path;
}

/* The folder may be the frontend's own, the package's, one that holds packages, or a Python environment. */
static const char *frontend_under(Arena *arena, const char *folder)
{
    static const char *const places[] = {".", "static", "xprof/static", "lib*/python3*/*-packages/xprof/static"};
    for (size_t i = 0; folder && *folder && i < COUNT_OF(places); i++) {
        const char *mark = first_match(arena, folder, path_join(arena, places[i], "trace_viewer_index.html"));
        if (mark)
            return path_in_full(arena, path_parent(arena, mark));
    }
    return NULL;
}

/* No Python is started: an environment lies one folder above its programs. */
static const char *installed_frontend(Arena *arena)
{
    static const struct {
        const char *variable, *step;
    } places[] = {{"XPROF_STATIC_DIR", ""}, {"PYTHONPATH", ""}, {"VIRTUAL_ENV", ""},
                  {"CONDA_PREFIX", ""},     {"PATH", ".."},     {"HOME", ".local"}};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *value = getenv(places[i].variable);
        for (Str rest = str_of(value ? value : ""); rest.len;) {
            const char *entry = arena_copy(arena, str_split(&rest, ':'));
            const char *found = *entry ? frontend_under(arena, path_join(arena, entry, places[i].step)) : NULL;
            if (found)
                return found;
        }
    }
    return NULL;
}

const char *find_xprof_ui(Arena *arena, const char *folder, Error *err)
{
    const char *found = folder ? frontend_under(arena, folder) : installed_frontend(arena);
    if (!found && folder)
        error_set(err, STATUS_PATH, "%s: holds no frontend of XProf; give the folder of the xprof package", folder);
    else if (!found)
        error_set(err, STATUS_PATH, "the xprof package is not installed; `pip install xprof`, or give its folder");
    return found;
}

/* ---- Routes ---- */

static const char *type_of(Str name)
{
    static const char *const types[][2] = {
        {"html", HTML_TYPE}, {"css", "text/css"}, {"js", "application/javascript"}, {"wasm", "application/wasm"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_is(str_after_last(name, '.'), types[i][0]))
            return types[i][1];
    return "application/octet-stream";
}

static bool send_file(Visit *visit, const char *name, Error *err)
{
    if (!visit->server->xprof_ui)
        return error_set(err, STATUS_PATH, "Not Found");

    Str bytes;
    const char *path = path_join(visit->arena, visit->server->xprof_ui, name);
    return input_read_all(visit->arena, path, LARGEST_FILE, &bytes, err) &&
           visit_reply(visit, 200, type_of(str_of(name)), bytes);
}

/* Only the names in the table get here, so a request never chooses a path. */
static bool file_route(Visit *visit, Error *err)
{
    return send_file(visit, path_name(visit->path), err);
}

static bool send_packed(Visit *visit, const PackedFile *file, const char *content_type)
{
    bool is_gzip = request_takes_gzip(visit->request);
    visit_describe_reply(visit, content_type, is_gzip);
    reply_last(visit->request, is_gzip ? (Str){file->gzip, file->gzip_size} : packed_file_text(visit->arena, file));
    return true;
}

static bool viewer_route(Visit *visit, Error *err)
{
    (void)err;
    return send_packed(visit, &viewer_page, HTML_TYPE);
}

static bool graphviz_route(Visit *visit, Error *err)
{
    (void)err;
    return send_packed(visit, &viewer_graphviz, type_of(str_of(visit->path)));
}

static bool page_route(Visit *visit, Error *err)
{
    return visit->server->xprof_ui ? send_file(visit, "index.html", err) : viewer_route(visit, err);
}

const Route page_routes[] = {
    {"/", page_route, ROUTE_IS_PAGE},
    {"/local", page_route, ROUTE_IS_PAGE},
    {"/index.html", page_route, ROUTE_IS_PAGE},
    {"/viewer.html", viewer_route, ROUTE_IS_PAGE},
    {"/viz.js", graphviz_route, 0},
    {"/index.js", file_route, 0},
    {"/bundle.js", file_route, 0},
    {"/runtime.js", file_route, 0},
    {"/zone.js", file_route, 0},
    {"/styles.css", file_route, 0},
    {"/materialicons.woff2", file_route, 0},
    {"/trace_viewer_index.html", file_route, 0},
    {"/trace_viewer_index.js", file_route, 0},
    {"/trace_viewer_v2.js", file_route, 0},
    {"/trace_viewer_v2.wasm", file_route, 0},
    {0},
};
