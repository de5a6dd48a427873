/* What the viewer asks for. */
#include "analysis/derived.h"
#include "app/server/answers.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "export/report/report_json.h"
#include "export/viewer/viewer.h"

/* ---- Runs ---- */

static void add_run(Buffer *out, const Server *server, const ListedRun *run)
{
    static const char *const kinds[CAPTURE_KIND_COUNT] = {
        [CAPTURE_MSPROF] = "msprof",   [CAPTURE_FRAMEWORK] = "framework", [CAPTURE_RESULTS] = "results",
        [CAPTURE_SERVING] = "serving", [CAPTURE_XPLANE] = "xplane",       [CAPTURE_CHROME] = "chrome",
    };

    json_open(out, '{');
    json_untrusted(json_key(out, "name"), str_of(run->name));
    json_string(json_key(out, "kind"), str_of(kinds[run->captures.count ? run->captures.at->kind : CAPTURE_XPLANE]));
    json_int(json_key(out, "modified_s"), run->modified_s);
    json_bool(json_key(out, "remote"), server->remote);
    json_open(json_key(out, "members"), '[');
    for (size_t i = 0; run->captures.count > 1 && i < run->captures.count; i++)
        json_untrusted(out, str_of(run->captures.at[i].relative_path));
    json_close(out, ']');
    json_close(out, '}');
}

static bool runs_route(Visit *visit, Error *err)
{
    ListedRuns runs;
    if (!visit_list_runs(visit, &runs, err))
        return false;

    ListedRuns jobs = catalog_jobs(visit->arena, &runs);
    Buffer out = {0};
    json_open(&out, '[');
    FOR_EACH (job, &jobs)
        add_run(&out, visit->server, job);
    FOR_EACH (run, &runs)
        add_run(&out, visit->server, run);
    json_close(&out, ']');
    return visit_reply_json(visit, 200, &out);
}

/* ---- The tables of SQL ---- */

static void open_described(Buffer *out, const char *name, const char *about)
{
    json_open(out, '{');
    json_string(json_key(out, "name"), str_of(name));
    json_string(json_key(out, "about"), str_of(about));
}

static bool schema_route(Visit *visit, Error *err)
{
    (void)err;
    Profile empty;
    profile_init(&empty);
    Stores stores = stores_with_derived(visit->arena, &empty, (Derived){0});
    profile_free(&empty);

    Buffer out = {0};
    json_open(&out, '[');
    FOR_EACH (store, &stores) {
        open_described(&out, store->schema->name, store->schema->about);
        json_open(json_key(&out, "columns"), '[');
        for (size_t i = 0; i < store->schema->field_count; i++) {
            open_described(&out, store->schema->fields[i].name, store->schema->fields[i].about);
            json_close(&out, '}');
        }
        json_close(&out, ']');
        json_close(&out, '}');
    }
    json_close(&out, ']');
    return visit_reply_json(visit, 200, &out);
}

/* ---- One run ---- */

/* Each one's path, its tool, and whether it is seldom asked twice. */
/* clang-format off */
#define VIEWER_TOOLS(EACH) \
    EACH("/api/health", view_health_tool, false)  EACH("/api/report", view_report_tool, false) \
    EACH("/api/tracks", view_tracks_tool, true)   EACH("/api/window", view_window_tool, true) \
    EACH("/api/slice", view_slice_tool, true)     EACH("/api/search", view_search_tool, true) \
    EACH("/api/sheet", view_sheet_tool, true)     EACH("/api/history", view_history_tool, false) \
    EACH("/api/request", view_request_tool, true) EACH("/api/experts", view_experts_tool, false) \
    EACH("/api/tool", view_json_tool, false)
/* clang-format on */
#define AS_TOOL(path, tool, is_passing) {path, tool, is_passing},
#define AS_ROUTE(path, tool, is_passing) {path, tool_route, 0},

static bool tool_route(Visit *visit, Error *err)
{
    static const struct {
        const char *path;
        Tool *tool;
        bool is_passing;
    } tools[] = {VIEWER_TOOLS(AS_TOOL)};

    size_t row = 0;
    while (strcmp(tools[row].path, visit->path) != 0)
        row++;

    Question question = {visit->path, tools[row].tool, .query = visit->query, .is_passing = tools[row].is_passing};
    if (str_is(str_of(query_value(&visit->query, "format", "")), "csv"))
        question.saved_as = visit_csv_name(visit, query_value(&visit->query, "tool", "table"));
    if (!visit_begin_question(visit, "run", &question, err))
        return false;

    Str host = str_of(query_value(&visit->query, "host", ""));
    VEC_KEEP_IF(&question.files, path, !host.len || str_equal(xplane_host_name(*path), host));
    if (!question.files.count && !question.run.captures.count)
        return error_set(err, STATUS_PATH, "the run has no host called '%s'", host.at);
    return answer_visit(visit, &question, err);
}

/* ---- Two runs ---- */

typedef struct {
    Visit *visit;
    Question after;
    XprofRun *run_before;
    Buffer json;
} Comparison;

static const Summary *comparable_summary(XprofRun *run, const char *which, Error *err)
{
    const Summary *summary = run_summary(run, err);
    if (!summary || summary->periods.count || summary->service.complete)
        return summary;

    error_set(err, STATUS_INVALID, "the run %s has no operator, step or complete request to compare", which);
    return NULL;
}

static bool compare_runs(void *context, XprofRun *run, Error *err)
{
    Comparison *comparison = context;
    const Summary *before = comparable_summary(comparison->run_before, "before", err);
    const Summary *after = before ? comparable_summary(run, "after", err) : NULL;
    if (!after)
        return false;
    if (before->has_service != after->has_service && !(before->periods.count && after->periods.count))
        return error_set(err, STATUS_INVALID, "only one of the runs is a capture of an LLM server");

    Diff diff = diff_summaries(comparison->visit->arena, before, after);
    notices_copy(run->notices, comparison->run_before->notices);
    json_open(&comparison->json, '{');
    diff_json(&comparison->json, &diff, -1);
    notices_json(&comparison->json, run->notices);
    json_close(&comparison->json, '}');
    return true;
}

static bool open_after(void *context, XprofRun *run, Error *err)
{
    Comparison *comparison = context;
    comparison->run_before = run;
    return use_run(comparison->visit->server, &comparison->after, compare_runs, comparison, err);
}

/* A visit holds the files of one run, so the earlier run gets a visit of its own. */
static bool diff_route(Visit *visit, Error *err)
{
    Visit other = *visit;
    Question before = {0};
    Comparison comparison = {.visit = visit};
    bool ok = visit_begin_question(&other, "before", &before, err) &&
              visit_begin_question(visit, "run", &comparison.after, err) &&
              use_run(visit->server, &before, open_after, &comparison, err) &&
              visit_reply_json(visit, 200, &comparison.json);

    buffer_free(&comparison.json);
    run_hold_release(&other.hold);
    return ok;
}

const Route viewer_routes[] = {
    {"/api/runs", runs_route, 0},
    {"/api/schema", schema_route, 0},
    {"/api/diff", diff_route, 0},
    VIEWER_TOOLS(AS_ROUTE){0},
};
