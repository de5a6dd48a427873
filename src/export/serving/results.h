/* results.h: what the files that declare a serving capture's results share. */
#pragma once
#include "base/output.h"
#include "capture/find.h"
#include "export/serving/options.h"
#include "import/serving/serving.h"
#include "table/table.h"

/* Several tables want it at once, and the first works it out. */
typedef struct {
    pthread_mutex_t lock;
    bool is_known;
    Service service;
} SharedService;

typedef struct {
    const Serving *capture;
    const ServingOptions *options;
    const char *folder;
    Outputs *outputs;
    Notices *notices;
    SharedService *shared;
} ServingView;

/* Columns carry the labels of the CSV file. A table without rows is not written. */
typedef Table ServingTableMaker(const ServingView *view, Arena *arena);

ServingTableMaker request_table, request_detail_table, goodput_table, hand_over_table, pull_table, coordinator_table;
ServingTableMaker batch_table, forward_table, draft_table, batch_span_table, batch_member_table;
ServingTableMaker cache_table, queue_table, queue_sample_table;
ServingTableMaker first_token_curve, latency_curve, prefill_speed_curve, decode_speed_curve;
ServingTableMaker request_summary_table, batch_summary_table, service_summary_table;
ServingTableMaker layer_balance_table, exchange_table;

void write_expert_load(const ServingView *view, Arena *arena);
void write_operator_charts(const ServingView *view, Arena *arena);
void write_span_files(const ServingView *view, Arena *arena);
void write_split(const ServingView *view, Arena *arena);
Table comparison_table(const Serving *input, const Serving *golden, Arena *arena);
void print_statistics(const ServingView *view, Buffer *out);

/* Total, used, free, allocated and freed blocks, and the share in use. */
void fill_cache_cells(const CacheState *state, Cell *cells);

/* The model's view of the requests alone. */
Service service_of_capture(const ServingView *view);

/* ---- rows.c ---- */

/* The source of a table with a row for each of some events. */
typedef struct {
    const Serving *capture;
    EventList events;
} EventRows;

typedef bool EventTest(const Serving *capture, const Event *event);
EventRows *event_rows(const Serving *capture, EventTest *test, Arena *arena);

/* Orders ids by their text. */
void sort_by_text(const Interner *strings, StrId *ids, size_t count, Arena *arena);

/* Writes it as NAME.csv, in `folder`. */
void write_csv(const ServingView *view, const char *folder, const Table *table, Arena *arena);

/* Text from a profile as part of a file's name. */
const char *file_name_for(Arena *arena, Str text);

/* ---- cells.c. Text that they make lasts for one row. ---- */

enum { DATE_SECONDS = 19, DATE_MILLISECONDS = 23, DATE_MICROSECONDS = 26 };

/* An empty buffer that lasts until the thread has asked for eight more. */
Buffer *cell_scratch(void);

/* "YYYY-MM-DD HH:MM:SS:ffffff" in UTC+8, cut to `length`. */
void date_text(Buffer *out, int64_t unix_ns, size_t length);
Cell cell_date(int64_t unix_ns, size_t length);

/* The ids of an event as JSON: one, or a list. */
void members_json(const Serving *capture, const Event *event, Buffer *out);

/* JSON without spaces, and maybe with a last comma, in Python's spelling. */
Cell cell_python(Str json);
Cell cell_members(const Serving *capture, const Event *event);

/* The ids alone, with commas between them. */
Cell cell_ids(const Serving *capture, const Event *event);

/* The same cell, with text that outlasts the row. */
Cell cell_kept(Arena *arena, Cell cell);

Cell cell_nearest(double value, double unit);

static inline Cell cell_known(double value)
{
    return isfinite(value) ? cell_real(value) : cell_null();
}

static inline Cell cell_optional(Str text)
{
    return text.len ? cell_str(text) : cell_null();
}

static inline Cell cell_ms(int64_t ns)
{
    int64_t whole = ns / 1000000;
    return cell_real(whole < INT32_MAX ? (double)ns / 1e6 : (double)whole + (double)(ns % 1000000) / 1e6);
}

static inline Cell cell_whole_ms(int64_t ns)
{
    return cell_ms(ns - ns % 1000000);
}

#define ROW(cells, ...) memcpy(cells, (const Cell[]){__VA_ARGS__}, sizeof (const Cell[]){__VA_ARGS__})
