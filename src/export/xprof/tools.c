#include "export/xprof/tools.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

static const struct {
    const char *tag;
    Tool *tool;
} tools[] = {
    {"overview_page", overview_page_tool},
    {"input_pipeline_analyzer", input_pipeline_tool},
    {"framework_op_stats", framework_op_stats_tool},
    {"kernel_stats", kernel_stats_tool},
    {"hlo_stats", hlo_stats_tool},
    {"op_profile", op_profile_tool},
    {"roofline_model", roofline_tool},
    {"memory_profile", memory_profile_tool},
    {"pod_viewer", pod_viewer_tool},
    {"graph_viewer", graph_viewer_tool},
    {"memory_viewer", memory_viewer_tool},
};

Tool *tool_tagged(Str tag)
{
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (str_is(tag, tools[i].tag))
            return tools[i].tool;
    return NULL;
}

static Str unescape(Arena *arena, Str text)
{
    char *plain = arena_copy(arena, text), *end = plain;
    for (size_t i = 0; i < text.len; i++) {
        const unsigned char *at = (const unsigned char *)text.at + i;
        bool is_escape = *at == '%' && i + 2 < text.len && isxdigit(at[1]) && isxdigit(at[2]);
        *end++ = (char)(is_escape ? strtol((char[]){(char)at[1], (char)at[2], 0}, NULL, 16) : *at == '+' ? ' ' : *at);
        i += is_escape ? 2 : 0;
    }
    *end = '\0';
    return (Str){plain, (size_t)(end - plain)};
}

Query query_parse(Arena *arena, Str text)
{
    Query query = {0};
    while (text.len) {
        Str value = str_split(&text, '&'), name = str_split(&value, '=');
        QueryParameter parameter = {unescape(arena, name), unescape(arena, value)};
        *VEC_ADD(arena, &query) = parameter;
    }
    return query;
}

const char *query_value(const Query *query, const char *name, const char *fallback)
{
    FOR_EACH (parameter, query)
        if (str_is(parameter->name, name))
            return parameter->value.at;
    return fallback;
}

bool reply_with_tables(ToolCall *call)
{
    buffer_text(&call->body, call->tables.count > 1 ? "[" : "");
    FOR_EACH (table, &call->tables)
        data_table_json(table, &call->body);

    json_finish(&call->body);
    buffer_text(&call->body, call->tables.count > 1 ? "]" : "");
    return true;
}
