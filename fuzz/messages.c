/* Targets for what clients send. Neither opens a socket or runs a command, and no parameter is used as a path. */
#include <fcntl.h>
#include <unistd.h>

#include "app/agent/agent.h"
#include "app/mcp/bounds.h"
#include "app/mcp/server.h"
#include "app/mcp/tools.h"
#include "app/server/access.h"
#include "base/text.h"
#include "export/viewer/viewer.h"
#include "fuzz.h"

static void check_headers(Str lines, const char *token)
{
    HttpRequest request = {.path = "/", .query = ""};
    while (lines.len) {
        Str value = str_split(&lines, '\n'), name = str_split(&value, ':');
        Header header = {arena_copy(&request.arena, name), arena_copy(&request.arena, str_trim(value))};
        *VEC_ADD(&request.arena, &request.headers) = header;
    }

    request_takes_gzip(&request);
    access_refusal(&(Access){.token = "made-up", .port = 8791, .takes_addresses = true}, &request, token, true, false);
    arena_free(&request.arena);
}

static const ToolRow *tool_asked_for(const Query *query)
{
    static const ToolRow views[] = {{"window", view_window_tool, 0}, {"slice", view_slice_tool, 0},
                                    {"search", view_search_tool, 0}, {"sheet", view_sheet_tool, 0},
                                    {"tracks", view_tracks_tool, 0}, {"report", view_report_tool, 0}};
    Str tag = str_of(query_value(query, "tag", ""));
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (str_is(tag, views[i].tag))
            return &views[i];
    return tool_row(tag);
}

/* A query for one of the tools on a fixed run, and then a header on each line. */
void fuzz_http(Arena *arena, Str input)
{
    static Shelf *shelf;
    shelf = shelf ? shelf : shelf_new(256 * MIB);
    Query query = query_parse(arena, str_split(&input, '\n'));
    check_headers(input, query_value(&query, "token", NULL));

    const ToolRow *row = tool_asked_for(&query);
    if (!row || query_value(&query, "sql", NULL)) /* SQLite parses that, and it can name files. */
        return;

    Error err;
    XprofRun run;
    Notices notices;
    const char *paths[] = {"tpu.xplane.pb", "gpu.xplane.pb"};
    notices_init(&notices);
    run_open(&run, &(PathList){paths, COUNT_OF(paths), 0}, false, &notices);
    run.shelf = shelf;

    ToolCall call = {.run = &run, .query = query, .arena = arena};
    (row->traits & TOOL_TABLES && query_value(&query, "tqx", NULL) ? csv_tool : row->tool)(&call, &err);
    buffer_free(&call.body);
    run_close(&run);
    notices_free(&notices);
}

static int do_nothing(int count, char **args)
{
    (void)count, (void)args;
    return 0;
}

/* The server reads a call's words in another process, where libFuzzer does not see it. */
static void parse_call(Arena *arena, Str line)
{
    Error err;
    PathList words = {0};
    const Json *message;
    if (!json_parse(arena, line, &message, &err))
        return;

    const Json *call = json_get(message, "params"), *arguments = json_get(call, "arguments");
    const Command *command = tool_named(json_text(json_get(call, "name")));
    if (!command || !json_is(arguments, JSON_OBJECT) || !tool_command_line(arena, command, arguments, 30, &words, &err))
        return;

    Invocation invocation = {0};
    invocation_init(&invocation, command);
    (command->speaks_xprof ? agent_parse : invocation_parse)(&invocation, (int)words.count - 1, (char **)words.at + 1,
                                                             &err);
}

static void redirect(int fd, const char *path)
{
    int opened = open(path, O_RDWR);
    require(opened >= 0 && dup2(opened, fd) == fd, "to open a file");
    close(opened);
}

void fuzz_mcp(Arena *arena, Str input)
{
    for (Str lines = input; lines.len;)
        parse_call(arena, str_split(&lines, '\n'));
    bound_output(arena, input, input.len, 1000);

    Error err;
    redirect(STDIN_FILENO, put_file("input.jsonl", input));
    redirect(STDOUT_FILENO, "/dev/null");
    mcp_serve(&(McpOptions){do_nothing, .reply_bytes = 1000, .query_seconds = 30, .call_seconds = 30}, &err);
}
