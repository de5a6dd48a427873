/* Answers one of XProf's `data` or `module_list` requests without a server: tool_driver 'ROUTE?QUERY' FILE... */
#include <stdio.h>

#include "base/pool.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "export/xprof/tools.h"

int main(int count, char **args)
{
    Arena arena = {0};
    Str query = str_of(args[1]), route = str_split(&query, '?');
    XprofRun run;
    ToolCall call = {&run, query_parse(&arena, query), .arena = &arena};

    PathList files = {0};
    const char *host = query_value(&call.query, "host", "ALL_HOSTS");
    for (int i = 2; i < count; i++)
        if (strcmp(host, "ALL_HOSTS") == 0 || str_is(xplane_host_name(args[i]), host))
            *VEC_ADD(&arena, &files) = args[i];

    Notices notices;
    notices_init(&notices);
    pool_set_threads(0);
    run_open(&run, &files, false, &notices);

    Error err = {STATUS_USAGE, "no such tool"};
    Tool *tool =
        str_is(route, "module_list") ? module_list_tool : tool_tagged(str_of(query_value(&call.query, "tag", "")));
    bool ok = tool && tool(&call, &err);
    fwrite(buffer_view(&call.body).at, 1, call.body.len, stdout);
    FOR_EACH (item, &notices.list)
        fprintf(stderr, "%s: %s\n", item->path, item->message);
    fputs(ok ? "" : err.message, stderr);

    buffer_free(&call.body);
    run_close(&run);
    notices_free(&notices);
    arena_free(&arena);
    return ok ? 0 : (int)err.status;
}
