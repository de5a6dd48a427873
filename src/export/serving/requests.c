/* Tables with a row for each request. */
#include "base/sort.h"
#include "export/serving/results.h"

typedef struct {
    const ServingView *view;
    VEC(const ServedRequest *) requests;
} RequestRows;

static uint64_t arrival_key(const void *request)
{
    return (uint64_t)(*(const ServedRequest *const *)request)->arrival_ns; /* NO_VALUE comes last. */
}

static RequestRows *request_rows(const ServingView *view, Arena *arena)
{
    const Serving *capture = view->capture;
    VEC(StrId) ids = {0};
    FOR_EACH (request, &capture->requests)
        if (request->is_listed)
            *VEC_ADD(arena, &ids) = request->id;
    sort_by_text(&capture->strings, ids.at, ids.count, arena);

    RequestRows *rows = ARENA_NEW(arena, RequestRows);
    rows->view = view;
    FOR_EACH (id, &ids)
        *VEC_ADD(arena, &rows->requests) = &capture->requests.at[map_find_number(&capture->request_of_id, *id)];
    VEC_SORT(&rows->requests, arrival_key);
    return rows;
}

static Cell cell_count(int64_t count)
{
    return count == NO_VALUE ? cell_null() : cell_real((double)count);
}

static Cell cell_ps(int64_t picoseconds)
{
    return picoseconds == NO_VALUE ? cell_null() : cell_ms(picoseconds / 1000);
}

static void fill_request(const void *source, size_t row, Cell *cells)
{
    const RequestRows *rows = source;
    const ServedRequest *request = rows->requests.at[row];
    const Request *figures = &request->figures;
    bool arrived = request->arrival_ns != NO_VALUE;

    ROW(cells, cell_str(serving_text(rows->view->capture, request->id)),
        arrived ? cell_date(request->arrival_ns, DATE_MICROSECONDS) : cell_null(), cell_count(figures->input_tokens),
        cell_count(figures->output_tokens), cell_ps(figures->latency_ps), cell_ps(MAX(figures->queue_ps, 0)),
        cell_ps(MAX(figures->first_token_ps, 0)),
        isnan(request->hit_rate) ? cell_text("N/A") : cell_real(request->hit_rate),
        arrived ? cell_whole_ms(request->arrival_ns) : cell_null());
}

Table request_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"http_rid", SQL_TEXT},
        {"start_datetime", SQL_TEXT},
        {"recv_token_size", SQL_REAL},
        {"reply_token_size", SQL_REAL},
        {"execution_time(ms)", SQL_REAL},
        {"queue_wait_time(ms)", SQL_REAL},
        {"first_token_latency(ms)", SQL_REAL},
        {"cache_hit_rate", SQL_REAL},
        {"start_time(ms)", SQL_REAL},
    };
    RequestRows *rows = request_rows(view, arena);
    return TABLE("request", columns, rows->requests.count, fill_request, rows);
}

static void fill_detail(const void *source, size_t row, Cell *cells)
{
    const RequestRows *rows = source;
    const Request *figures = &rows->requests.at[row]->figures;
    const Objective *objective = &rows->view->options->objective;
    bool is_complete = figures->latency_ps != NO_VALUE;

    ROW(cells, cell_str(serving_text(rows->view->capture, rows->requests.at[row]->id)), cell_int(is_complete),
        cell_ps(figures->first_token_ps), cell_ps(figures->tokenize_ps), cell_ps(figures->first_queue_ps),
        cell_ps(figures->prefill_ps), cell_ps(figures->transfer_ps), cell_ps(figures->per_token_ps),
        cell_ps(figures->longest_gap_ps), cell_int(figures->preemptions), cell_int(figures->swaps),
        objective->is_set && is_complete ? cell_int(objective_is_met(objective, figures)) : cell_null());
}

Table request_detail_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"http_rid", SQL_TEXT},
        {"complete", NULL},
        {"first_token_latency(ms)", SQL_REAL},
        {"tokenize_time(ms)", SQL_REAL},
        {"queue_time(ms)", SQL_REAL},
        {"prefill_time(ms)", SQL_REAL},
        {"kv_transfer_time(ms)", SQL_REAL},
        {"time_per_output_token(ms)", SQL_REAL},
        {"max_token_gap(ms)", SQL_REAL},
        {"preemptions", NULL},
        {"swaps", NULL},
        {"meets_slo", NULL},
    };
    RequestRows *rows = request_rows(view, arena);
    return TABLE("request_detail", columns, rows->requests.count, fill_detail, rows);
}

Service service_of_capture(const ServingView *view)
{
    SharedService *shared = view->shared;
    pthread_mutex_lock(&shared->lock);
    if (!shared->is_known) {
        Profile profile;
        profile_init(&profile);
        serving_fill_profile(view->capture, "", DETAIL_DEVICES, &profile);
        shared->service = service_of(&profile, &view->options->objective);
        shared->is_known = true;
        profile_free(&profile);
    }
    pthread_mutex_unlock(&shared->lock);
    return shared->service;
}

Table goodput_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {{"Metric", SQL_TEXT}, {"Value", SQL_REAL}};
    Cells cells = {0};
    if (view->options->objective.is_set) {
        Service service = service_of_capture(view);
        double good = (double)service.good, complete = (double)service.complete;
        CELLS_ADD(arena, &cells, cell_text("complete_requests"), cell_real(complete));
        CELLS_ADD(arena, &cells, cell_text("good_requests"), cell_real(good));
        CELLS_ADD(arena, &cells, cell_text("good_ratio"), cell_nearest(complete > 0 ? good / complete : 0, 1e4));
        CELLS_ADD(arena, &cells, cell_text("goodput (request/s)"), cell_nearest(service_rate(&service, good), 1e4));
        CELLS_ADD(arena, &cells, cell_text("goodput (token/s)"),
                  cell_nearest(service_rate(&service, service.good_tokens), 1e4));
    }
    return TABLE_OF_CELLS(arena, "goodput", columns, &cells);
}
