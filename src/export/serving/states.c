/* The KV cache and the queues over time. */
#include "base/text.h"
#include "export/serving/results.h"

void fill_cache_cells(const CacheState *state, Cell *cells)
{
    ROW(cells, cell_known(state->total), cell_known(state->total - state->free), cell_known(state->free),
        cell_real(state->allocated > 0 ? state->allocated : 0), cell_real(state->allocated < 0 ? -state->allocated : 0),
        cell_known(state->use));
}

static void fill_cache_totals(const void *source, size_t row, Cell *cells)
{
    const Serving *capture = source;
    const CacheState *state = &capture->cache.at[row];
    ROW(cells, cell_str(serving_text(capture, state->event->name)),
        cell_date(state->event->start_ns, DATE_MICROSECONDS));
    fill_cache_cells(state, cells + 2);
}

static void fill_cache_change(const void *source, size_t row, Cell *cells)
{
    const Serving *capture = source;
    const CacheState *state = &capture->cache.at[row];
    ROW(cells, cell_ids(capture, state->event), cell_str(serving_text(capture, state->event->name)),
        cell_date(state->event->start_ns, DATE_MICROSECONDS), cell_known(state->free), cell_known(state->use));
}

Table cache_table(const ServingView *view, Arena *arena)
{
    static const Column changes[] = {
        {"rid", SQL_TEXT},
        {"name", SQL_TEXT},
        {"start_time", SQL_TEXT},
        {"device_kvcache_left", SQL_REAL},
        {"kvcache_usage_rate", SQL_REAL},
    };
    static const Column totals[] = {
        {"name", SQL_TEXT},         {"start_time", SQL_TEXT},         {"total_blocks", SQL_REAL},
        {"used_blocks", SQL_REAL},  {"free_blocks", SQL_REAL},        {"blocks_allocated", SQL_REAL},
        {"blocks_freed", SQL_REAL}, {"kvcache_usage_rate", SQL_REAL},
    };
    (void)arena;
    const Serving *capture = view->capture;
    return kinds_have(capture->kinds, EVENT_ALLOCATE)
               ? TABLE("kvcache", changes, capture->cache.count, fill_cache_change, capture)
               : TABLE("kvcache", totals, capture->cache.count, fill_cache_totals, capture);
}

typedef struct {
    const Event *event;
    double size;
    Queue queue;
} QueueSample;

typedef struct {
    const Serving *capture;
    VEC(QueueSample) samples;
    const Event **firsts; /* By process. */
} QueueRows;

static QueueRows *queue_rows(const Serving *capture, Arena *arena)
{
    QueueRows *rows = ARENA_NEW(arena, QueueRows);
    *rows = (QueueRows){capture, .firsts = ARENA_ARRAY(arena, const Event *, capture->processes.count)};
    FOR_EACH (entry, &capture->events) {
        const Event *event = *entry;
        const Attributes *attributes = event_attributes(capture, event);
        bool names_queue = attributes->has_queue_label && attributes->queue < QUEUE_OTHER;
        if (event->domain != DOMAIN_SCHEDULE || (event->kind != EVENT_QUEUE_SIZE && !names_queue))
            continue;

        *VEC_ADD(arena, &rows->samples) = (QueueSample){event, attributes->gauges[GAUGE_QUEUE_SIZE], attributes->queue};
        rows->firsts[event->process] = rows->firsts[event->process] ? rows->firsts[event->process] : event;
    }
    return rows;
}

static void fill_queue(const void *source, size_t row, Cell *cells)
{
    const QueueRows *rows = source;
    const QueueSample *sample = &rows->samples.at[row];
    const Event *event = sample->event;
    const Process *process = event_process(rows->capture, event);

    ROW(cells, cell_str(process_host(rows->capture, process)), cell_int(process->pid),
        cell_date(event->start_ns, DATE_MICROSECONDS),
        cell_nearest((double)(event->start_ns - rows->firsts[event->process]->start_ns) / 1e6, 100),
        cell_known(sample->queue == QUEUE_WAITING ? sample->size : NAN),
        cell_known(sample->queue == QUEUE_RUNNING ? sample->size : NAN),
        cell_known(sample->queue == QUEUE_SWAPPED ? sample->size : NAN),
        cell_decimal((event->start_ns + 5000) / 10000 * 10, 1));
}

Table queue_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"hostuid", NULL}, {"pid", NULL},     {"start_datetime", NULL}, {"relative_timestamp(ms)", NULL},
        {"waiting", NULL}, {"running", NULL}, {"swapped", NULL},        {"timestamp(ms)", NULL},
    };
    QueueRows *rows = queue_rows(view->capture, arena);
    return TABLE("request_status", columns, rows->samples.count, fill_queue, rows);
}

static const char *const queue_names[QUEUE_OTHER + 1] = {"", "WAITING", "RUNNING", "SWAPPED", ""};

/* Older MindIE has no sizes, but counts each request into and out of a state. */
static void add_state_counts(QueueRows *rows, Arena *arena)
{
    double sizes[QUEUE_OTHER] = {0};
    FOR_EACH (event, &rows->capture->events) {
        for (Str rest = event_attributes(rows->capture, *event)->json; (*event)->kind == EVENT_STATE && rest.len;) {
            Str change = str_split(&rest, ','), key = str_split(&change, ':');
            double step;
            bool is_count = str_cut_prefix(&key, "\"") && str_cut_suffix(&key, "+\"") && str_to_double(change, &step);
            for (Queue queue = QUEUE_WAITING; is_count && queue < QUEUE_OTHER; queue++)
                if (str_is(key, queue_names[queue]))
                    *VEC_ADD(arena, &rows->samples) =
                        (QueueSample){*event, sizes[queue] = fmax(sizes[queue] + step, 0), queue};
        }
    }
}

static void fill_queue_sample(const void *source, size_t row, Cell *cells)
{
    const QueueSample *sample = &((const QueueRows *)source)->samples.at[row];
    ROW(cells, cell_date(sample->event->start_ns, DATE_MICROSECONDS), cell_known(sample->size),
        cell_optional(str_of(queue_names[sample->queue])));
}

Table queue_sample_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {{"timestamp", SQL_TEXT}, {"QueueSize=", SQL_REAL}, {"status", SQL_TEXT}};
    QueueRows *rows = queue_rows(view->capture, arena);
    if (!rows->samples.count)
        add_state_counts(rows, arena);
    return TABLE("request_status", columns, rows->samples.count, fill_queue_sample, rows);
}
