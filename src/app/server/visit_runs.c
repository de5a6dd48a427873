/* The run that a request names. */
#include <ctype.h>

#include "app/server/answers.h"
#include "base/text.h"

static const char *named_folder(const Visit *visit, bool *is_session)
{
    const char *session = query_value(&visit->query, "session_path", "");
    *is_session = *session;
    return *session ? session : query_value(&visit->query, "run_path", "");
}

bool visit_list_runs(Visit *visit, ListedRuns *runs, Error *err)
{
    Server *server = visit->server;
    bool is_session;
    const char *folder = named_folder(visit, &is_session);
    if (server->remote && !remote_logs_refresh(server->remote, err))
        return false;
    if (server->remote)
        folder = remote_logs_path(server->remote, visit->arena, folder);
    if (*folder)
        return catalog_list_at(&server->catalog, visit->arena, folder, !is_session, runs, err);

    *runs = catalog_list(&server->catalog, visit->arena);
    return true;
}

static bool find_run(Visit *visit, const char *name, ListedRun *found, Error *err)
{
    Server *server = visit->server;
    bool is_session;
    if (!*named_folder(visit, &is_session))
        return catalog_find(&server->catalog, visit->arena, name, found, err) ||
               (server->remote && remote_logs_refresh(server->remote, err) &&
                catalog_find(&server->catalog, visit->arena, name, found, err));

    ListedRuns runs;
    if (!visit_list_runs(visit, &runs, err))
        return false;

    FOR_EACH (run, &runs) {
        *found = *run;
        if (!*name ? runs.count == 1 : strcmp(run->name, name) == 0)
            return true;
    }
    return error_set(err, STATUS_PATH, "there is no run called '%s' in that folder", name);
}

static bool fetch_run(Visit *visit, ListedRun *run, Error *err)
{
    return !visit->server->remote || remote_logs_fetch(visit->server->remote, run, &visit->hold, err);
}

bool visit_begin_question(Visit *visit, const char *parameter, Question *question, Error *err)
{
    Str name = str_of(query_value(&visit->query, parameter, ""));
    str_cut_suffix(&name, "/");
    if (!find_run(visit, arena_copy(visit->arena, name), &question->run, err) || !fetch_run(visit, &question->run, err))
        return false;

    question->files = catalog_files(&visit->server->catalog, visit->arena, &question->run);
    return question->files.count || question->run.captures.count ||
           error_set(err, STATUS_PATH, "%s: holds no profile", question->run.path);
}

const char *visit_csv_name(Visit *visit, const char *subject)
{
    Str host = str_after_last(str_of(query_value(&visit->query, "host", "")), '-');
    const char *run = query_value(&visit->query, "run", "");
    char *name =
        arena_printf(visit->arena, "%s%s%s%s%.*s", subject, *run ? "_" : "", run, host.len ? "_" : "", STR_ARGS(host));
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '-' ? *at : '_';
    return arena_printf(visit->arena, "%s.csv", name);
}
