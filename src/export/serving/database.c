/* profiler.db. MindStudio Insight lists the views that data_table names, and charts every view named *_curve. */
#include "base/text.h"
#include "export/serving/timeline.h"

typedef struct {
    const char *table, *name;
    const char *english, *chinese;
    const char *query; /* NULL shows the table under the labels of its CSV file. */
} View;

#define TIME "substr(timestamp, 1, 19) || '.' || substr(timestamp, 21) AS time"
#define BY_STEP(columns)                                                                          \
    "SELECT row_number() OVER (ORDER BY start_datetime) - 1 AS batch_id, " columns " FROM batch " \
    "WHERE name IN ('BatchSchedule', 'batchFrameworkProcessing', 'Schedule') ORDER BY 1"
#define ROUNDED(name, scale, unit) ", round(" name scale ", 4) AS \"" name "(" unit ")\""
#define FOUR_FIGURES(table, scale, unit)                                                               \
    "SELECT " TIME ROUNDED("avg", scale, unit) ROUNDED("p99", scale, unit) ROUNDED("p90", scale, unit) \
        ROUNDED("p50", scale, unit) " FROM " table " ORDER BY 1"
#define QUEUE(name, status) ", CASE status WHEN '" status "' THEN \"QueueSize=\" ELSE 0.0 END AS " name

static const View views[] = {
    {"request", "request_data", "Each request's sizes and latencies", "每个请求的长度与时延", NULL},
    {"request_detail", "request_detail_info", "Where each request's time went", "每个请求的耗时构成", NULL},
    {"goodput", "goodput_info", "Requests that met the objective", "满足 SLO 的请求", NULL},
    {"batch", "batch_info", "Each batch as it was scheduled and run", "每个批次的调度与执行", NULL},
    {"kvcache", "kvcache_usage", "The KV cache after each change", "每次变化后的 KV 缓存", NULL},
    {"pd_split_kvcache", "pd_split_pull_kvcache", "Pulls of the KV cache to decode nodes", "decode 节点拉取 KV 缓存",
     NULL},
    {"pd_split_communication", "pd_communication_info", "Each request's way from prefill to decode",
     "请求从 prefill 到 decode 的各时刻", NULL},
    {"forward", "forward_info", "Each forward pass, and the pause after it", "每次前向计算及其后的空闲", NULL},
    {"coordinator", "coordinator_info", "Requests on each node, every five seconds", "每五秒各节点上的请求数", NULL},
    {"batch", "Batch_Size_curve", "Requests in each batch", "每个批次的请求数",
     BY_STEP("batch_size AS total_batch_size, prefill_batch_size, decode_batch_size")},
    {"batch", "Batch_Token_curve", "Tokens in each batch", "每个批次的 token 数",
     BY_STEP("total_scheduled_tokens, prefill_scheduled_tokens, decode_scheduled_tokens")},
    {"kvcache", "Kvcache_Usage_Percent_curve", "How full the KV cache is", "KV 缓存占用率",
     "SELECT start_datetime AS datetime, kvcache_usage_rate * 100 AS kvcache_usage_percent FROM kvcache ORDER BY 1"},
    {"request_status", "Request_Status_curve", "The length of each queue", "各队列的长度",
     "SELECT " TIME QUEUE("waiting", "WAITING") QUEUE("swapped", "SWAPPED") QUEUE(
         "running", "RUNNING") " FROM request_status WHERE \"QueueSize=\" != 0 AND status IS NOT NULL ORDER BY 1"},
    {"first_token_latency", "First_Token_Latency_curve", "The wait for the first token, by arrival",
     "按到达时刻统计的首 token 时延",
     "SELECT " TIME ", p99 AS \"p99(ms)\", p90 AS \"p90(ms)\", p50 AS \"p50(ms)\", min_value AS \"min(ms)\" FROM "
     "first_token_latency ORDER BY 1"},
    {"req_latency", "Request_Latency_curve", "The latency of all requests ended so far", "已结束请求的整体时延",
     FOUR_FIGURES("req_latency", " / 1000", "ms")},
    {"prefill_gen_speed", "Prefill_Generate_Speed_Latency_curve", "Prompt tokens read each second",
     "每秒处理的输入 token 数", FOUR_FIGURES("prefill_gen_speed", "", "tokens/s")},
    {"decode_gen_speed", "Decode_Generate_Speed_Latency_curve", "Tokens generated each second", "每秒生成的 token 数",
     FOUR_FIGURES("decode_gen_speed", "", "tokens/s")},
};

typedef struct {
    SqliteFile file;
    Cells listed, descriptions;
} Writer;

/* Stored columns mostly drop the unit, and call a date what it is. */
static const char *stored_name(Arena *arena, const Table *table, const Column *column)
{
    Str name = str_of(column->name);
    bool is_moment = str_starts_with(name, "start_time") || str_starts_with(name, "end_time");
    if (is_moment && strcmp(column->sql_type, SQL_TEXT) == 0)
        return name.at[0] == 's' ? "start_datetime" : "end_datetime";
    if (!is_moment || strcmp(table->name, "forward") == 0)
        str_cut_suffix(&name, "(ms)");
    return arena_copy(arena, name);
}

static void add_view(Writer *writer, const View *view, const char *query)
{
    Arena *arena = &writer->file.arena;
    sqlite_add_view(&writer->file, view->name, arena_printf(arena, "CREATE VIEW %s AS %s", view->name, query));
    CELLS_ADD(arena, &writer->descriptions, cell_text(view->name), cell_text(view->english), cell_text(view->chinese));
    if (!str_ends_with(str_of(view->name), "_curve"))
        CELLS_ADD(arena, &writer->listed, cell_int((int64_t)writer->listed.count / 3 + 1), cell_text(view->name),
                  cell_text(view->name));
}

static void add_quoted(Buffer *sql, Str text, char quote)
{
    buffer_char(sql, quote);
    for (size_t i = 0; i < text.len; i++)
        buffer_repeat(sql, text.at[i], text.at[i] == quote ? 2 : 1);
    buffer_char(sql, quote);
}

static void add_series(Buffer *sql, Str node)
{
    buffer_text(sql, ", max(CASE node_type || ' ' || address WHEN ");
    add_quoted(sql, node, '\'');
    buffer_text(sql, " THEN add_count END) AS ");
    add_quoted(sql, node, '"');
}

/* A series for each node, all of which the first period lists. */
static void add_coordinator_curve(Writer *writer, const Table *table)
{
    enum { TIME_COLUMN, ADDRESS_COLUMN, TYPE_COLUMN, MOST_SERIES = 1000 };
    static const char *const types[] = {"decode", "prefill"};
    static const View view = {"coordinator", "Coordinator_curve", "Requests that each node took", "各节点新增的请求数",
                              NULL};
    Arena *arena = &writer->file.arena;
    Buffer sql = {0};
    buffer_text(&sql, "SELECT time");

    Cell first[6], cells[6];
    table->fill(table->source, 0, first);
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        for (size_t row = 0; row < MIN(table->row_count, (size_t)MOST_SERIES); row++) {
            table->fill(table->source, row, cells);
            if (strcmp(cells[TIME_COLUMN].text, first[TIME_COLUMN].text) == 0 &&
                strcmp(cells[TYPE_COLUMN].text, types[type]) == 0)
                add_series(&sql, str_of(arena_printf(arena, "%s %s", types[type], cells[ADDRESS_COLUMN].text)));
        }
    }
    add_view(writer, &view,
             arena_printf(arena, "%.*s FROM coordinator GROUP BY 1 ORDER BY 1", STR_ARGS(buffer_view(&sql))));
    buffer_free(&sql);
}

static void add_table(Writer *writer, const Table *table)
{
    Arena *arena = &writer->file.arena;
    Column *columns = vec_copy(arena, table->columns, table->column_count, sizeof *columns);
    Buffer labelled = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        columns[i].name = stored_name(arena, table, &table->columns[i]);
        buffer_printf(&labelled, "%s \"%s\" AS \"%s\"", i ? "," : "SELECT", columns[i].name, table->columns[i].name);
    }
    buffer_printf(&labelled, " FROM %s", table->name);

    Table stored = *table;
    stored.columns = columns;
    table_expect(&stored);
    table_write_sqlite(&stored, &writer->file);

    for (const View *view = views; view < views + COUNT_OF(views); view++)
        if (strcmp(view->table, table->name) == 0)
            add_view(writer, view, view->query ? view->query : arena_copy(arena, buffer_view(&labelled)));
    if (strcmp(table->name, "coordinator") == 0)
        add_coordinator_curve(writer, table);
    buffer_free(&labelled);
}

static void add_catalogue(Writer *writer)
{
    static const Column listed[] = {{"id", SQL_KEY}, {"name", SQL_TEXT}, {"view_name", SQL_TEXT}};
    static const Column descriptions[] = {{"key", SQL_TEXT}, {"value_en", SQL_TEXT}, {"value_zh", SQL_TEXT}};
    static const Column links[] = {{"source_name", SQL_TEXT}, {"target_table", SQL_TEXT}, {"target_name", SQL_TEXT}};
    Arena *arena = &writer->file.arena;
    Cells link = {0};
    CELLS_ADD(arena, &link, cell_text("rid"), cell_text("request"), cell_text("http_rid"));

    const Table tables[] = {TABLE_OF_CELLS(arena, "data_table", listed, &writer->listed),
                            TABLE_OF_CELLS(arena, "translate", descriptions, &writer->descriptions),
                            TABLE_OF_CELLS(arena, "data_link", links, &link)};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_write_sqlite(&tables[i], &writer->file);
}

void serving_write_database(const ServingTimeline *timeline, const Table *tables, size_t count, Output *output)
{
    Writer writer = {0};
    sqlite_begin(&writer.file, output);
    timeline_write_tables(timeline, &writer.file);
    for (size_t i = 0; i < count; i++)
        if (tables[i].row_count)
            add_table(&writer, &tables[i]);
    add_catalogue(&writer);
    sqlite_end(&writer.file);
}
