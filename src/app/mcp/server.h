/* server.h: the Model Context Protocol on standard input and output, one JSON-RPC message a line. */
#pragma once
#include "app/cli/command.h"

typedef struct {
    ProgramEntry *entry;
    size_t reply_bytes;
    int64_t query_seconds, call_seconds;
} McpOptions;

/* Returns once the input has ended and every call is answered. */
bool mcp_serve(const McpOptions *options, Error *err);
