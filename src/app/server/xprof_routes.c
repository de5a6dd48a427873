/* XProf's HTTP API. */

#include "app/remote/capture.h"
#include "app/server/answers.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/xplane_layout.h"

#define ALL_HOSTS "ALL_HOSTS"

static const char *parameter(const Visit *visit, const char *name)
{
    return query_value(&visit->query, name, "");
}

/* ---- Runs and hosts ---- */

static bool add_host(Visit *visit, const PathList *all, Str host, PathList *chosen, Error *err)
{
    FOR_EACH (path, all) {
        if (str_equal(xplane_host_name(*path), host)) {
            *VEC_ADD(visit->arena, chosen) = *path;
            return true;
        }
    }
    return error_set(err, STATUS_PATH, "the run has no host called '%.*s'", STR_ARGS(host));
}

static bool choose_hosts(Visit *visit, const ToolRow *row, Question *question, Error *err)
{
    Str several = str_of(row->traits & TOOL_TIMELINE ? parameter(visit, "hosts") : "");
    Str one = str_of(parameter(visit, "host"));
    PathList all = question->files;
    if (!all.count || (!several.len && (!one.len || str_is(one, ALL_HOSTS))))
        return true;

    question->files = (PathList){0};
    if (!several.len)
        return add_host(visit, &all, one, &question->files, err);
    while (several.len)
        if (!add_host(visit, &all, str_split(&several, ','), &question->files, err))
            return false;
    return true;
}

static bool runs_route(Visit *visit, Error *err)
{
    ListedRuns runs;
    if (!visit_list_runs(visit, &runs, err))
        return false;

    Buffer out = {0};
    json_open(&out, '[');
    FOR_EACH (run, &runs)
        json_untrusted(&out, str_of(run->name));
    json_close(&out, ']');
    return visit_reply_json(visit, 200, &out);
}

static Strs hosts_for(Arena *arena, const Question *question, unsigned traits)
{
    Strs hosts = {0};
    if (question->files.count > 1 && traits & (TOOL_JOINS_HOSTS | TOOL_ONLY_JOINED))
        *VEC_ADD(arena, &hosts) = str_of(ALL_HOSTS);
    if (hosts.count && traits & TOOL_ONLY_JOINED)
        return hosts;

    FOR_EACH (path, &question->files)
        *VEC_ADD(arena, &hosts) = xplane_host_name(*path);
    if (!hosts.count)
        *VEC_ADD(arena, &hosts) = str_of(path_name(question->run.path));
    VEC_ORDER(&hosts, compare_strs);
    return hosts;
}

/* With Python's spaces, as XProf sends it. */
static bool hosts_route(Visit *visit, Error *err)
{
    Question question = {0};
    if (!visit_begin_question(visit, "run", &question, err))
        return false;

    const ToolRow *row = tool_row(str_of(parameter(visit, "tag")));
    Strs hosts = hosts_for(visit->arena, &question, row ? row->traits : 0);
    Buffer out = {0};
    FOR_EACH (host, &hosts) {
        buffer_text(&out, out.len ? " {\"hostname\": " : "[{\"hostname\": ");
        json_untrusted(&out, *host);
        json_close(&out, '}');
    }
    json_close(&out, ']');
    return visit_reply_json(visit, 200, &out);
}

/* ---- Tools ---- */

static bool run_tools_route(Visit *visit, Error *err)
{
    Question question = {"run_tools", .tool = run_tools_tool};
    return visit_begin_question(visit, "run", &question, err) && answer_visit(visit, &question, err);
}

static bool module_list_route(Visit *visit, Error *err)
{
    Question question = {"module_list", module_list_tool, .may_be_empty = true};
    return visit_begin_question(visit, "run", &question, err) &&
           (question.files.count ? answer_visit(visit, &question, err)
                                 : visit_reply(visit, 200, TEXT_TYPE, str_of("")));
}

static const ToolRow *tool_question(Visit *visit, Question *question, Error *err)
{
    const ToolRow *row = tool_row(str_of(parameter(visit, "tag")));
    if (!visit_begin_question(visit, "run", question, err))
        return NULL;
    if (!row || (!question->files.count && !(row->traits & TOOL_TIMELINE))) {
        error_set(err, STATUS_PATH, "No Data");
        return NULL;
    }

    question->name = row->tag;
    question->tool = row->tool;
    question->may_be_empty = row->tool == graph_viewer_tool; /* The text of an empty module is. */
    question->query = visit->query;
    return choose_hosts(visit, row, question, err) ? row : NULL;
}

static bool data_route(Visit *visit, Error *err)
{
    if (strcmp(parameter(visit, "tag"), "perf_counters") == 0 && strcmp(parameter(visit, "names_only"), "1") == 0)
        return reply_with_counter_names(visit, err);

    bool is_megascale = strcmp(parameter(visit, "tag"), "megascale_stats") == 0;
    Question question = {.is_packed = is_megascale && asks_for_perfetto(&visit->query)};
    return tool_question(visit, &question, err) && answer_visit(visit, &question, err);
}

static bool data_csv_route(Visit *visit, Error *err)
{
    Question question = {.saved_as = visit_csv_name(visit, parameter(visit, "tag"))};
    const ToolRow *row = tool_question(visit, &question, err);
    if (!row)
        return false;
    if (!(row->traits & TOOL_TABLES))
        return error_set(err, STATUS_USAGE, "%s has no table to give as CSV", row->tag);

    question.name = arena_printf(visit->arena, "%s as CSV", row->tag);
    question.tool = csv_tool;
    return answer_visit(visit, &question, err);
}

/* ---- Work for later ---- */

static bool choose_tools(Visit *visit, Question *question, PathList *tags, Error *err)
{
    Buffer offered = {0};
    bool ok = answer_in_place(visit->server, question, &offered, err);
    Str rest = str_of(*parameter(visit, "tools") ? parameter(visit, "tools") : "overview_page,trace_viewer@");
    while (ok && rest.len) {
        const ToolRow *row = tool_row(str_trim(str_split(&rest, ',')));
        if (row && str_find(buffer_view(&offered), arena_printf(visit->arena, "\"%s\"", row->tag)))
            *VEC_ADD(visit->arena, tags) = row->tag;
    }

    buffer_free(&offered);
    return ok && (tags->count || error_set(err, STATUS_USAGE, "the run has none of these tools"));
}

static bool generate_cache_route(Visit *visit, Error *err)
{
    Question question = {.tool = run_tools_tool};
    PathList tags = {0};
    if (!*parameter(visit, "session_path"))
        return error_set(err, STATUS_USAGE, "name a run's folder with session_path");
    if (!visit_begin_question(visit, "run", &question, err) || !choose_tools(visit, &question, &tags, err))
        return false;

    preload_tools(visit->server, &question.run, &tags, &visit->hold);
    return visit_reply(visit, 202, JSON_TYPE,
                       str_of("{\"message\": \"The replies are being prepared.\", \"status\": \"ACCEPTED\"}"));
}

/* ---- Taking a profile ---- */

static bool is_still_waiting(void *request)
{
    return request_is_wanted(request);
}

static bool check_may_capture(Visit *visit, Error *err)
{
    const Catalog *catalog = &visit->server->catalog;
    const char *runs = path_join(visit->arena, catalog->root, XPLANE_RUNS_FOLDER);
    if (strcmp(parameter(visit, "is_tpu_name"), "true") == 0)
        return error_set(err, STATUS_INVALID, "TPUs cannot be looked up by name; give their addresses as HOST:PORT");
    if (visit->server->remote)
        return error_set(err, STATUS_INVALID, "the server only reads a store; `anyprof capture -o URL` writes to one");
    if (!path_is_folder(catalog->root))
        return error_set(err, STATUS_PATH, "one file is served, so there is no folder for a new run");

    for (; strcmp(runs, catalog->root) != 0; runs = path_parent(visit->arena, runs))
        if (path_is_link(runs) && !catalog_confines(catalog, runs))
            return error_set(err, STATUS_PATH, "%s: it leads out of the folder that is served", runs);
    return true;
}

static bool capture_route(Visit *visit, Error *err)
{
    CaptureOrder order = {parameter(visit, *parameter(visit, "worker_list") ? "worker_list" : "service_addr"),
                          visit->server->catalog.root, .is_wanted = is_still_waiting, visit->request};
    for (size_t i = 0; i < SETTING_COUNT; i++)
        order.given[i] = query_value(&visit->query, capture_parameters[i].name, NULL);

    PathList files = {0};
    Notices notices;
    notices_init(&notices);
    bool ok = check_may_capture(visit, err) && capture_remotely(&order, visit->arena, &files, &notices, err);
    const char *text = ok ? arena_printf(visit->arena, "The profile is in the new run %s.",
                                         path_name(path_parent(visit->arena, files.at[0])))
                          : err->message;
    FOR_EACH (item, &notices.list)
        text = arena_printf(visit->arena, "%s %s: %s.", text, item->path, item->message);
    notices_free(&notices);

    Buffer out = {0};
    json_open(&out, '{');
    json_untrusted(json_key(&out, ok ? "result" : "error"), str_of(text));
    json_close(&out, '}');
    return visit_reply_json(visit, ok ? 200 : 500, &out);
}

/* ---- Settings ---- */

static bool config_route(Visit *visit, Error *err)
{
    (void)err;
    const Server *server = visit->server;
    Buffer out = {0};
    json_open(&out, '{');
    json_bool(json_key(&out, "enableTabNameLabel"), server->labels_tabs);
    json_bool(json_key(&out, "hideCaptureProfileButton"), server->hides_capture);
    if (server->source_prefix)
        json_untrusted(json_key(&out, "srcPathPrefix"), str_of(server->source_prefix));
    else
        json_null(json_key(&out, "srcPathPrefix"));
    json_close(&out, '}');
    return visit_reply_json(visit, 200, &out);
}

/* The release whose replies these are. */
static bool version_route(Visit *visit, Error *err)
{
    (void)err;
    reply_header(visit->request, "Server", "anyprof/" ANYPROF_VERSION);
    return visit_reply(visit, 200, TEXT_TYPE, str_of("2.23.2"));
}

const Route xprof_routes[] = {
    {"/runs", runs_route, 0},
    {"/run_tools", run_tools_route, 0},
    {"/hosts", hosts_route, 0},
    {"/module_list", module_list_route, 0},
    {"/data", data_route, 0},
    {"/data_csv", data_csv_route, 0},
    {"/generate_cache", generate_cache_route, ROUTE_ACTS | ROUTE_TAKES_POST},
    {"/capture_profile", capture_route, ROUTE_ACTS},
    {"/config", config_route, 0},
    {"/version", version_route, 0},
    {0},
};
