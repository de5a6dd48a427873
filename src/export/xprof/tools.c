#include "export/xprof/tools.h"

#include "base/pool.h"
#include "base/text.h"
#include "codec/url.h"

#define FLUSHED_SIZE (4 * MIB)
#define ROUND_SIZE (8 * MIB)
enum { FEWEST_IN_ROUND = 2, MOST_IN_ROUND = 64 };

static const ToolRow tools[] = {
    {"overview_page", overview_page_tool, TOOL_TABLES | TOOL_ONLY_JOINED},
    {"input_pipeline_analyzer", input_pipeline_tool, TOOL_TABLES | TOOL_JOINS_HOSTS},
    {"framework_op_stats", framework_op_stats_tool, TOOL_TABLES | TOOL_JOINS_HOSTS},
    {"kernel_stats", kernel_stats_tool, TOOL_TABLES | TOOL_JOINS_HOSTS},
    {"hlo_stats", hlo_stats_tool, TOOL_TABLES},
    {"op_profile", op_profile_tool, 0},
    {"roofline_model", roofline_tool, TOOL_TABLES},
    {"memory_profile", memory_profile_tool, 0},
    {"pod_viewer", pod_viewer_tool, TOOL_ONLY_JOINED},
    {"smart_suggestion", smart_suggestion_tool, TOOL_ONLY_JOINED},
    {"inference_profile", inference_profile_tool, TOOL_TABLES},
    {"megascale_stats", megascale_tool, TOOL_TABLES | TOOL_JOINS_HOSTS},
    {"perf_counters", perf_counters_tool, TOOL_TABLES},
    {"utilization_viewer", utilization_tool, TOOL_TABLES},
    {"kernel_utilization", kernel_utilization_tool, 0},
    {"graph_viewer", graph_viewer_tool, 0},
    {"memory_viewer", memory_viewer_tool, 0},
    {"trace_viewer@", trace_window_tool, TOOL_TIMELINE},
    {"trace_viewer", trace_whole_tool, TOOL_TIMELINE},
};

const ToolRow *tool_row(Str tag)
{
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (str_is(tag, tools[i].tag))
            return &tools[i];
    return NULL;
}

Tool *tool_tagged(Str tag)
{
    const ToolRow *row = tool_row(tag);
    return row ? row->tool : NULL;
}

Query query_parse(Arena *arena, Str text)
{
    Query query = {0};
    while (text.len) {
        Str value = str_split(&text, '&'), name = str_split(&value, '=');
        QueryParameter parameter = {url_unescape(arena, name, true), url_unescape(arena, value, true)};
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

bool csv_tool(ToolCall *call, Error *err)
{
    call->wants_tables = true;
    if (!tool_tagged(call_text(call, "tag"))(call, err))
        return false;

    call->body.len = 0;
    call->content_type = "text/csv";
    if (call->tables.count)
        data_table_csv(&call->tables.at[0], &call->body);
    return true;
}

bool reply_flush(ToolCall *call)
{
    Buffer *body = &call->body;
    if (!call->sink || body->len < FLUSHED_SIZE)
        return !call->sink || call->sink->is_wanted(call->sink);

    bool is_wanted = call->sink->take(call->sink, call->content_type, (Str){body->at, body->len - 1});
    body->at[0] = body->at[body->len - 1];
    body->len = 1;
    return is_wanted;
}

typedef struct {
    Buffer *body;
    ChunkWriter *write;
    const void *source;
    size_t first, largest;
} ChunkRound;

static void add_chunk(void *context, size_t index, Buffer *scratch, Turn *turn)
{
    ChunkRound *round = context;
    round->write(round->source, round->first + index, scratch);
    turn_begin(turn);
    buffer_str(round->body, buffer_view(scratch));
    round->largest = MAX(round->largest, scratch->len);
    turn_end(turn);
}

/* In rounds, so that a slow client holds up only the thread of its own request. Long names make large chunks, so the
 * size of one round's sets the number in the next. */
bool reply_with_chunks(ToolCall *call, size_t count, ChunkWriter *write, const void *source)
{
    for (size_t first = 0, at_once = FEWEST_IN_ROUND; first < count;) {
        ChunkRound round = {&call->body, write, source, first, 1};
        ordered_for(MIN(count - first, at_once), add_chunk, &round);
        if (!reply_flush(call))
            return false;

        first += at_once;
        at_once = MAX(MIN(ROUND_SIZE / round.largest, MIN(2 * at_once, MOST_IN_ROUND)), FEWEST_IN_ROUND);
    }
    return true;
}
