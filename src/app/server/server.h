/* server.h: what the routes share. A route is a row and a function, which runs on the request's own thread. */
#pragma once
#include "app/server/access.h"
#include "app/server/catalog.h"
#include "app/server/remote_logs.h"
#include "export/xprof/tools.h"

typedef struct {
    Access access;
    Catalog catalog;
    RemoteLogs *remote;        /* NULL when the runs lie on this machine. */
    const char *xprof_ui;      /* The folder of XProf's frontend, or NULL. */
    const char *source_prefix; /* Or NULL. These three are only passed on to that frontend. */
    bool hides_capture, labels_tabs;

    size_t memory; /* For both shelves together. */
    Shelf *profiles, *replies;
    size_t largest_kept_reply;

    size_t preloaded_runs;
    _Atomic uint64_t requests_begun, requests_ended;
} Server;

/* One request. */
typedef struct {
    Server *server;
    HttpRequest *request;
    Arena *arena;
    const char *path; /* Without XProf's prefix. */
    Query query;
    RunHold hold;
} Visit;

enum {
    ROUTE_IS_PAGE = 1, /* A link on another site may lead to it. */
    ROUTE_ACTS = 2,
    ROUTE_TAKES_POST = 4, /* And nothing else. */
};

typedef struct {
    const char *path;
    bool (*answer)(Visit *visit, Error *err); /* It fails only before it has sent anything. */
    unsigned traits;
} Route;

/* Each ends in a row without a path. */
extern const Route page_routes[], viewer_routes[], xprof_routes[];

/* Call it once the settings are filled in. Returns only on failure. */
bool server_run(Server *server, Listener *listener, Error *err);

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain"
#define HTML_TYPE "text/html"

/* The headers that say what a reply is. */
void visit_describe_reply(Visit *visit, const char *content_type, bool is_gzip);

/* These send a whole reply, and return true. The second finishes `json` and frees it. */
bool visit_reply(Visit *visit, int status, const char *content_type, Str body);
bool visit_reply_json(Visit *visit, int status, Buffer *json);

/* Routes get at runs only through this and `visit_begin_question`, since the runs may lie in a store. A run that is
 * listed has only the names of its files; those of a question can be read until the request ends. */
bool visit_list_runs(Visit *visit, ListedRuns *runs, Error *err);

/* Says each thing once, however many requests meet it. */
void server_report(const Notices *notices);

/* pages.c: the folder that holds the frontend of the `xprof` package in or under `folder`; with NULL, of the one that
 * is installed. */
const char *find_xprof_ui(Arena *arena, const char *folder, Error *err);

/* counter_names.c: an empty list where that package is not installed. */
bool reply_with_counter_names(Visit *visit, Error *err);

/* preload.c: watches for new runs and loads the newest, for as long as the process lives. */
void preload_start(Server *server);

/* Has these tools' replies made in the background. It takes over the hold. */
void preload_tools(Server *server, const ListedRun *run, const PathList *tags, RunHold *hold);
