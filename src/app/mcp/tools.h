/* tools.h: the rows of the command table as MCP tools. */
#pragma once
#include "app/cli/command.h"
#include "codec/json_write.h"

/* The items of the list of tools. */
void tools_list(Buffer *out);

/* NULL unless the command is offered as a tool. */
const Command *tool_named(Str name);

/* The command line for a call. No argument can become another flag. */
bool tool_command_line(Arena *arena, const Command *command, const Json *arguments, int64_t query_seconds,
                       PathList *line, Error *err);
