/* tools.h: the data of XProf's tools, as its server gives them. */
#pragma once
#include "base/output.h"
#include "export/xprof/data_table.h"
#include "export/xprof/run.h"

typedef struct {
    Str name, value;
} QueryParameter;

typedef VEC(QueryParameter) Query;

/* Where a reply goes while it is being made. Both calls say whether anyone still waits for it. */
typedef struct ToolSink {
    bool (*take)(struct ToolSink *sink, const char *content_type, Str piece);
    bool (*is_wanted)(struct ToolSink *sink);
} ToolSink;

typedef struct {
    XprofRun *run; /* Of the hosts that were asked for, in that order. */
    Query query;
    Arena *arena;
    Buffer body;              /* Stays empty when the tool has no data. */
    const char *content_type; /* JSON, unless the tool says otherwise. */
    DataTables tables;        /* Of a tool whose reply is tables. */
    ToolSink *sink;           /* Without one, the whole reply stays in `body`. */
    bool wants_tables;        /* Only those count, and not the body. */
} ToolCall;

typedef bool Tool(ToolCall *call, Error *err);

enum {
    TOOL_TABLES = 1,      /* Its reply is tables, so it can be had as CSV. */
    TOOL_JOINS_HOSTS = 2, /* It offers ALL_HOSTS beside each host. */
    TOOL_ONLY_JOINED = 4, /* It offers nothing else. */
    TOOL_TIMELINE = 8,    /* It takes `hosts=a,b`, and runs of any format. */
};

typedef struct {
    const char *tag;
    Tool *tool;
    unsigned traits;
} ToolRow;

/* NULL when there is none of that tag. */
const ToolRow *tool_row(Str tag);
Tool *tool_tagged(Str tag);

/* Reads "a=1&b=x%20y". The values are copied, and end in a NUL. */
Query query_parse(Arena *arena, Str text);

/* The first value of that name, or `fallback`, which may be NULL. */
const char *query_value(const Query *query, const char *name, const char *fallback);

/* tools.c gives each its tag. */
Tool overview_page_tool, input_pipeline_tool, framework_op_stats_tool, kernel_stats_tool, hlo_stats_tool;
Tool op_profile_tool, roofline_tool, memory_profile_tool, pod_viewer_tool, smart_suggestion_tool;
Tool perf_counters_tool, utilization_tool, kernel_utilization_tool;
Tool inference_profile_tool, megascale_tool, run_tools_tool;

/* Whether `megascale_tool` would reply with a trace, which is gzipped already. */
bool asks_for_perfetto(const Query *query);

/* The first table of the tool that the query's `tag` names, which must have TOOL_TABLES, as CSV. */
Tool csv_tool;

/* trace_tools.c */
Tool trace_window_tool, trace_whole_tool;

/* hlo_tools.c */
Tool graph_viewer_tool, memory_viewer_tool, module_list_tool;

/* Writes the call's tables as its body: one alone, or several as a list. Returns true. */
bool reply_with_tables(ToolCall *call);

/* ---- Replies of any length. Call these outside parallel loops, with the content type already set. They wait while the
 * client is behind. False means that it has gone: the tool then returns at once, and its result is ignored. ---- */

/* Hands the body over if it has grown large. Its last byte stays, so that `json_close` can still take a comma back. */
bool reply_flush(ToolCall *call);

/* Appends chunks 0 .. count-1 in order, making them on all threads, and flushes as it goes. A chunk should be some
 * hundreds of KiB. */
bool reply_with_chunks(ToolCall *call, size_t count, ChunkWriter *write, const void *source);

/* A parameter of the call; empty if it is absent. */
static inline Str call_text(const ToolCall *call, const char *name)
{
    return str_of(query_value(&call->query, name, ""));
}
