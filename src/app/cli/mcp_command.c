/* `anyprof mcp`. */
#include <signal.h>

#include "analysis/sql.h"
#include "app/cli/commands.h"
#include "app/mcp/server.h"
#include "base/system.h"

static const Parameter parameters[] = {
    {"reply-size", PARAMETER_NUMBER, "BYTES", "Cut each result to this size (default: 50000)", .least = 1000,
     .most = 8 << 20},
    {"query-timeout", PARAMETER_NUMBER, "S", "Stop a query after so many seconds (default: 30)", .least = 1,
     .most = INT32_MAX},
    {"call-timeout", PARAMETER_NUMBER, "S", "Stop any call after so many seconds (default: 600)", .least = 1,
     .most = INT32_MAX},
    {0},
};

static bool run(Invocation *invocation, Error *err)
{
    signal(SIGPIPE, SIG_IGN); /* If the client goes away, its calls are still to be stopped. */
    signal(SIGCHLD, SIG_DFL);
    sql_limit_memory(system_memory_size() / 2);

    McpOptions options = {invocation->entry, (size_t)number_or(invocation, "reply-size", 50000),
                          number_or(invocation, "query-timeout", 30), number_or(invocation, "call-timeout", 600)};
    return mcp_serve(&options, err);
}

const Command mcp_command = {
    .name = "mcp",
    .summary = "Offer these commands to an agent, over the Model Context Protocol",
    .details = "The agent's client starts it, and talks to it on standard input and output.",
    .examples = "anyprof mcp\n"
                "anyprof mcp --reply-size 200000 --query-timeout 120",
    .parameters = {parameters},
    .run = run,
    .effect = COMMAND_NO_TOOL,
};
