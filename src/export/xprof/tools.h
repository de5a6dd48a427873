/* tools.h: the data of XProf's tools, as its server gives them. */
#pragma once
#include "export/xprof/data_table.h"
#include "export/xprof/run.h"

typedef struct {
    Str name, value;
} QueryParameter;

typedef VEC(QueryParameter) Query;

typedef struct {
    XprofRun *run;
    Query query;
    Arena *arena;
    Buffer body;              /* Stays empty when the tool has no data. */
    const char *content_type; /* JSON, unless the tool says otherwise. */
    DataTables tables;        /* Of a tool whose reply is tables. */
} ToolCall;

typedef bool Tool(ToolCall *call, Error *err);

/* NULL when there is none of that tag. */
Tool *tool_tagged(Str tag);

/* Reads "a=1&b=x%20y". The values are copied, and end in a NUL. */
Query query_parse(Arena *arena, Str text);

/* The first value of that name, or `fallback`, which may be NULL. */
const char *query_value(const Query *query, const char *name, const char *fallback);

/* Each in the file of its name. */
Tool overview_page_tool, input_pipeline_tool, framework_op_stats_tool, kernel_stats_tool, hlo_stats_tool;
Tool op_profile_tool, roofline_tool, memory_profile_tool, pod_viewer_tool;

/* hlo_tools.c */
Tool graph_viewer_tool, memory_viewer_tool, module_list_tool;

/* Writes the call's tables as its body: one alone, or several as a list. Returns true. */
bool reply_with_tables(ToolCall *call);
