/* Latencies and speeds over time, for the charts of MindStudio Insight. */
#include "base/sort.h"
#include "export/serving/results.h"

enum { WINDOW_NS = 100000000, LATENCY_POINTS = 100 };

typedef struct {
    int64_t time_ns;
    double value;
} Point;

/* The table that is made of them frees them. */
typedef struct {
    Arena arena;
    Point *at;
    size_t count, capacity;
} Points;

/* The values in time order. Their median goes to `median`. */
static double *values_in_order(Points *points, double *median)
{
    Arena *arena = &points->arena;
    VEC_SORT_BY(points, time_ns);
    double *values = ARENA_ARRAY(arena, double, points->count);
    for (size_t i = 0; i < points->count; i++)
        values[i] = points->at[i].value;

    *median = distribution_of(vec_copy(arena, values, points->count, sizeof *values), points->count).p50;
    return values;
}

static Table windows(const char *name, Points *points, bool shows_minimum, Arena *arena)
{
    const Column columns[] = {{"timestamp", SQL_TEXT},
                              {"p50", SQL_REAL},
                              {"p90", SQL_REAL},
                              {"p99", SQL_REAL},
                              {shows_minimum ? "min_value" : "avg", SQL_REAL},
                              {"p50_alltime", SQL_REAL}};
    double median, *values = values_in_order(points, &median);
    Cells cells = {0};

    for (size_t first = 0, end = 0; first < points->count; first = end) {
        int64_t start_ns = points->at[first].time_ns - (points->at[first].time_ns - points->at[0].time_ns) % WINDOW_NS;
        while (end < points->count && points->at[end].time_ns < start_ns + WINDOW_NS)
            end++;

        Distribution window = distribution_of(values + first, end - first);
        CELLS_ADD(arena, &cells, cell_kept(arena, cell_date(start_ns, DATE_MICROSECONDS)), cell_real(window.p50),
                  cell_real(window.p90), cell_real(window.p99), cell_real(shows_minimum ? window.min : window.mean),
                  cell_real(median));
    }
    arena_free(&points->arena);

    Table table = TABLE_OF_CELLS(arena, name, columns, &cells);
    table.columns = vec_copy(arena, columns, COUNT_OF(columns), sizeof *columns);
    return table;
}

Table first_token_curve(const ServingView *view, Arena *arena)
{
    Points points = {0};
    FOR_EACH (request, &view->capture->requests)
        if (request->figures.first_token_ps != NO_VALUE)
            *VEC_ADD(&points.arena, &points) =
                (Point){request->arrival_ns, (double)request->figures.first_token_ps / 1e9};
    return windows("first_token_latency", &points, true, arena);
}

/* Each point covers all the requests that ended before it. */
Table latency_curve(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"timestamp", SQL_TEXT}, {"avg", SQL_REAL}, {"p99", SQL_REAL},
        {"p90", SQL_REAL},       {"p50", SQL_REAL}, {"p50_alltime", SQL_REAL},
    };
    Points points = {0};
    FOR_EACH (request, &view->capture->requests)
        if (request->figures.latency_ps != NO_VALUE)
            *VEC_ADD(&points.arena, &points) = (Point){request->end_ns, (double)request->figures.latency_ps / 1e6};

    double median, *values = values_in_order(&points, &median);
    Cells cells = {0};
    for (size_t count = 0; count < points.count;) {
        count = MIN(count + MAX(points.count / LATENCY_POINTS, 1), points.count);
        Distribution so_far = distribution_of(values, count);
        CELLS_ADD(arena, &cells, cell_kept(arena, cell_date(points.at[count - 1].time_ns, DATE_MICROSECONDS)),
                  cell_nearest(so_far.mean, 100), cell_nearest(so_far.p99, 100), cell_nearest(so_far.p90, 100),
                  cell_nearest(so_far.p50, 100), cell_real(median));
    }
    arena_free(&points.arena);
    return TABLE_OF_CELLS(arena, "req_latency", columns, &cells);
}

/* Where a batch does not say how many tokens it took of a prompt, it took all. */
static double prompt_tokens(const Serving *capture, const Event *schedule)
{
    double tokens = 0;
    for (size_t i = 0; i < schedule->member_count; i++) {
        int64_t scheduled = event_share(capture, schedule, i)->tokens;
        int64_t whole = capture->requests.at[event_member(capture, schedule, i)->request].figures.input_tokens;
        tokens += member_phase(capture, schedule, i) == PHASE_PREFILL
                      ? (double)(scheduled >= 0 ? scheduled : MAX(whole, 0))
                      : 0;
    }
    return tokens;
}

Table prefill_speed_curve(const ServingView *view, Arena *arena)
{
    Points points = {0};
    FOR_EACH (step, &view->capture->steps) {
        double tokens = prompt_tokens(view->capture, step->schedule);
        int64_t start_ns = step->schedule->start_ns;
        if (tokens > 0 && step->end_ns > start_ns && (step->model || step->worker != NO_ROW))
            *VEC_ADD(&points.arena, &points) = (Point){start_ns, tokens * 1e9 / (double)(step->end_ns - start_ns)};
    }
    return windows("prefill_gen_speed", &points, false, arena);
}

/* For each member of a batch: the batch's size over the time since that member's last run ended. */
Table decode_speed_curve(const ServingView *view, Arena *arena)
{
    const Serving *capture = view->capture;
    EventKind kind = kinds_have(capture->kinds, EVENT_MODEL) ? EVENT_MODEL : EVENT_HAND_OVER;
    const Event **latest = ARENA_ARRAY(arena, const Event *, capture->requests.count);
    Points points = {0};

    FOR_EACH (entry, &capture->events) {
        const Event *event = *entry;
        for (size_t i = 0; event->kind == kind && i < event->member_count; i++) {
            const Event **before = &latest[event_member(capture, event, i)->request];
            bool goes_on =
                event_share(capture, event, i)->iteration > 0 || member_phase(capture, event, i) == PHASE_DECODE;
            if (*before && event->end_ns > (*before)->end_ns && goes_on)
                *VEC_ADD(&points.arena, &points) =
                    (Point){event->start_ns, event->member_count * 1e9 / (double)(event->end_ns - (*before)->end_ns)};
            *before = event;
        }
    }
    return windows("decode_gen_speed", &points, false, arena);
}
