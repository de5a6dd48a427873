/* The tools that show a run's compiled programs. */
#include "export/xprof/tools.h"

bool graph_viewer_tool(ToolCall *call, Error *err)
{
    (void)call;
    return error_set(err, STATUS_INVALID, "graph_viewer is not available");
}

bool memory_viewer_tool(ToolCall *call, Error *err)
{
    (void)call;
    return error_set(err, STATUS_INVALID, "memory_viewer is not available");
}

bool module_list_tool(ToolCall *call, Error *err)
{
    (void)call;
    return error_set(err, STATUS_INVALID, "module_list is not available");
}
