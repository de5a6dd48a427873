/* From a request to its route, and what every reply has in common. */
#include "app/server/server.h"

#include "app/cli/console.h"
#include "app/remote/mirror_paths.h"
#include "base/progress.h"
#include "base/system.h"
#include "base/text.h"
#include "codec/gzip.h"

#define XPROF_PREFIX "/data/plugin/profile"
#define MOST_REPLY_MEMORY (128 * MIB)

/* What XProf's pages load. */
#define XPROF_POLICY                                                                                             \
    "default-src 'self'; script-src 'self' 'unsafe-eval' 'unsafe-inline' https://www.gstatic.com "               \
    "https://www.gstatic.cn https://cdn.jsdelivr.net/npm/; object-src 'none'; style-src 'self' 'unsafe-inline' " \
    "https://fonts.googleapis.com https://www.gstatic.com https://www.gstatic.cn; font-src 'self' data: "        \
    "https://fonts.googleapis.com https://fonts.gstatic.com; connect-src 'self' data: https://www.gstatic.com; " \
    "img-src 'self' blob: data:; frame-src 'self' https://ui.perfetto.dev; frame-ancestors 'self'"

static const Route *const route_lists[] = {page_routes, viewer_routes, xprof_routes};

void visit_describe_reply(Visit *visit, const char *content_type, bool is_gzip)
{
    HttpRequest *request = visit->request;
    bool is_text = str_starts_with(str_of(content_type), "text/") && !strchr(content_type, ';');
    reply_header(request, "Content-Type", "%s%s", content_type, is_text ? "; charset=utf-8" : "");
    if (is_gzip)
        reply_header(request, "Content-Encoding", "gzip");

    reply_header(request, "Vary", "Accept-Encoding");
    reply_header(request, "Cache-Control", "private, no-cache");
    reply_header(request, "Content-Security-Policy", XPROF_POLICY);
    reply_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    reply_header(request, "Referrer-Policy", "same-origin");
    reply_header(request, "X-Content-Type-Options", "nosniff");
}

bool visit_reply(Visit *visit, int status, const char *content_type, Str body)
{
    Buffer packed = {0}, changed = {0};
    body = mirror_show_urls(&changed, body);
    bool is_gzip = request_takes_gzip(visit->request);
    if (is_gzip)
        gzip_finish(&(GzipStream){0}, body, &packed);

    visit->request->status = status;
    visit_describe_reply(visit, content_type, is_gzip);
    reply_last(visit->request, is_gzip ? buffer_view(&packed) : body);
    buffer_free(&changed);
    buffer_free(&packed);
    return true;
}

bool visit_reply_json(Visit *visit, int status, Buffer *json)
{
    json_finish(json);
    visit_reply(visit, status, JSON_TYPE, buffer_view(json));
    buffer_free(json);
    return true;
}

void server_report(const Notices *notices)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Arena arena;
    static Map said;

    Notices news;
    notices_init(&news);
    pthread_mutex_lock(&lock);
    FOR_EACH (item, &notices->list) {
        uint64_t key = digest_of(str_of(item->path)).words[0] ^ digest_of(str_of(item->message)).words[1];
        uint32_t *was_said = map_at(&said, &arena, key);
        if (!*was_said)
            notice(&news, item->kind, item->path, "%s", item->message);
        *was_said = true;
    }
    pthread_mutex_unlock(&lock);

    console_notices(&news);
    notices_free(&news);
}

static const Route *route_at(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(route_lists); i++)
        for (const Route *route = route_lists[i]; route->path; route++)
            if (strcmp(route->path, path) == 0)
                return route;
    return NULL;
}

static const char *plain_path(HttpRequest *request)
{
    Str path = str_of(request->path);
    str_cut_prefix(&path, XPROF_PREFIX);
    str_cut_suffix(&path, "/");
    return path.len ? arena_copy(&request->arena, path) : "/";
}

static void follow_route(Visit *visit, const Route *route)
{
    Error err;
    Method method = visit->request->method;
    bool takes_post = route->traits & ROUTE_TAKES_POST;
    if (takes_post ? method != METHOD_POST : method == METHOD_HEAD && route->traits & ROUTE_ACTS) {
        reply_header(visit->request, "Allow", "%s", takes_post ? "POST" : "GET, POST");
        visit_reply(visit, 405, TEXT_TYPE, str_of("Method Not Allowed"));
    } else if (!route->answer(visit, &err)) {
        int status = err.status == STATUS_PATH    ? 404
                     : err.status == STATUS_USAGE ? 400
                     : err.status == STATUS_STORE ? 502
                                                  : 500;
        visit_reply(visit, status, TEXT_TYPE, str_of(err.message));
    }
}

static void handle(HttpRequest *request, void *context)
{
    Server *server = context;
    double start_s = console_elapsed_s();
    Visit visit = {server, request, &request->arena, plain_path(request),
                   .query = query_parse(&request->arena, str_of(request->query))};
    const Route *route = route_at(visit.path);
    unsigned traits = route ? route->traits : 0;
    const char *refusal = access_refusal(&server->access, request, query_value(&visit.query, "token", NULL),
                                         traits & ROUTE_IS_PAGE, traits & ROUTE_ACTS);

    server->requests_begun++;
    if (refusal)
        visit_reply(&visit, request->status, TEXT_TYPE, str_of(refusal));
    else if (route)
        follow_route(&visit, route);
    else
        visit_reply(&visit, 404, TEXT_TYPE, str_of("Not Found"));
    run_hold_release(&visit.hold);
    server->requests_ended++;

    /* Without the query, which may hold the token. */
    console_log(LOG_DEBUG, "%d %s %s %.1f ms%s", request->status, visit.path, query_value(&visit.query, "tag", "-"),
                (console_elapsed_s() - start_s) * 1000, request_is_wanted(request) ? "" : ", the client hung up");
}

bool server_run(Server *server, Listener *listener, Error *err)
{
    /* Replies have a shelf of their own, so that a long session of zooming never pushes a profile out. */
    size_t reply_memory = MIN(server->memory / 4, MOST_REPLY_MEMORY);
    server->replies = shelf_new(reply_memory);
    server->profiles = shelf_new(server->memory - reply_memory);
    server->largest_kept_reply = reply_memory / 2;

    progress_watch(NULL);
    system_return_freed_memory();
    preload_start(server);
    return http_serve(listener, handle, server, err);
}
