/* batch.csv: the scheduler's spans, and those that run their batches. */
#include "codec/json_write.h"
#include "export/serving/results.h"

enum {
    FIRST_CACHE_COLUMN = 8,
    CACHE_COLUMNS = 6,
    PROF_ID_COLUMN = 6,
    FIRST_DRAFT_COLUMN = 20,
    MOST_DRAFT_PLACES = 256
};

static const Column batch_columns[] = {
    {"name", SQL_TEXT},
    {"res_list", SQL_TEXT},
    {"start_datetime", SQL_TEXT},
    {"end_datetime", SQL_TEXT},
    {"during_time(ms)", SQL_REAL},
    {"batch_type", SQL_TEXT},
    {"prof_id", SQL_TEXT},
    {"batch_size", SQL_REAL},
    {"total_blocks", SQL_REAL},
    {"used_blocks", SQL_REAL},
    {"free_blocks", SQL_REAL},
    {"blocks_allocated", SQL_REAL},
    {"blocks_freed", SQL_REAL},
    {"kvcache_usage_rate", SQL_REAL},
    {"prefill_batch_size", NULL},
    {"decode_batch_size", NULL},
    {"prefill_scheduled_tokens", NULL},
    {"decode_scheduled_tokens", NULL},
    {"total_scheduled_tokens", NULL},
    {"dp_rank", SQL_TEXT},
    {"accepted_ratio", SQL_REAL},
    {"accepted_ratio_per_pos", SQL_TEXT},
    {"start_time(ms)", SQL_REAL},
    {"end_time(ms)", SQL_REAL},
};

typedef struct {
    const EventRows *rows;
    const CacheState **cache_of_step; /* May hold NULL. */
} BatchRows;

static bool is_batch_span(const Serving *capture, const Event *event)
{
    (void)capture;
    return (event->kind >= EVENT_SCHEDULE && event->kind <= EVENT_RUNNER) || event->kind == EVENT_DRAFT;
}

/* Each step takes its file's first status at or after its start, or else the last. */
static const CacheState **match_cache(const Serving *capture, Arena *arena)
{
    const CacheState **matches = ARENA_ARRAY(arena, const CacheState *, capture->steps.count);
    const CacheState **next = ARENA_ARRAY(arena, const CacheState *, capture->sources.count);
    FOR_EACH (state, &capture->cache)
        if (state->event->kind == EVENT_CACHE_STATUS)
            next[state->event->source] = state;

    size_t unseen = capture->cache.count;
    for (size_t step = capture->steps.count; step-- > 0;) {
        const Event *schedule = capture->steps.at[step].schedule;
        for (; unseen && capture->cache.at[unseen - 1].event->start_ns >= schedule->start_ns; unseen--)
            if (capture->cache.at[unseen - 1].event->kind == EVENT_CACHE_STATUS)
                next[capture->cache.at[unseen - 1].event->source] = &capture->cache.at[unseen - 1];
        matches[step] = next[schedule->source];
    }
    return matches;
}

static void fill_acceptance(const Serving *capture, const Event *event, Cell *cells)
{
    double drafted[MOST_DRAFT_PLACES] = {0}, accepted[MOST_DRAFT_PLACES] = {0}, all_drafted = 0, all_accepted = 0;
    for (size_t i = 0; i < event->member_count; i++) {
        const Share *share = event_share(capture, event, i);
        all_drafted += MAX(share->drafted, 0);
        all_accepted += MAX(share->accepted, 0);
        for (int place = 0; place < MIN(share->drafted, MOST_DRAFT_PLACES); place++) {
            drafted[place]++;
            accepted[place] += place < share->accepted;
        }
    }

    Buffer *json = cell_scratch();
    json_open(json, '{');
    for (int place = 0; place < MOST_DRAFT_PLACES && drafted[place] > 0; place++) {
        buffer_printf(json, "\"%d\":", place);
        json_double(json, cell_nearest(accepted[place] / drafted[place], 1e4).real);
    }
    json_close(json, '}');
    ROW(cells, cell_nearest(all_drafted > 0 ? all_accepted / all_drafted : 0, 1e4), cell_python(buffer_view(json)));
}

static void fill_batch(const void *source, size_t row, Cell *cells)
{
    const BatchRows *batches = source;
    const Serving *capture = batches->rows->capture;
    const Event *event = batches->rows->events.at[row];
    const CacheState *state = event->kind == EVENT_SCHEDULE ? batches->cache_of_step[event->step] : NULL;
    BatchShape shape = batch_shape(capture, event);

    ROW(cells, cell_str(serving_text(capture, event->name)), cell_members(capture, event),
        cell_date(event->start_ns, DATE_MICROSECONDS), cell_date(event->end_ns, DATE_MICROSECONDS),
        cell_ms(event_duration(event)), cell_optional(event_batch_type(capture, event)),
        cell_str(event_source(capture, event)->name), cell_real(event->has_list ? event->member_count : 0));
    fill_cache_cells(state ? state : &(CacheState){0}, cells + FIRST_CACHE_COLUMN);
    ROW(cells + FIRST_CACHE_COLUMN + CACHE_COLUMNS, cell_int(shape.sizes[PHASE_PREFILL]),
        cell_int(shape.sizes[PHASE_DECODE]), cell_int(shape.tokens[PHASE_PREFILL]),
        cell_int(shape.tokens[PHASE_DECODE]),
        cell_int(shape.tokens[PHASE_PREFILL] + shape.tokens[PHASE_DECODE] + shape.tokens[PHASE_NONE]),
        cell_optional(event_source(capture, event)->dp_rank), cell_null(), cell_null(), cell_ms(event->start_ns),
        cell_ms(event->end_ns));
    if (event->kind == EVENT_DRAFT)
        fill_acceptance(capture, event, cells + FIRST_DRAFT_COLUMN);
}

Table batch_table(const ServingView *view, Arena *arena)
{
    const Serving *capture = view->capture;
    BatchRows *batches = ARENA_NEW(arena, BatchRows);
    *batches = (BatchRows){event_rows(capture, is_batch_span, arena), match_cache(capture, arena)};

    bool is_left_out[COUNT_OF(batch_columns)] = {[PROF_ID_COLUMN] = capture->sources.at->layout == LAYOUT_MARKS};
    is_left_out[FIRST_DRAFT_COLUMN] = is_left_out[FIRST_DRAFT_COLUMN + 1] = !kinds_have(capture->kinds, EVENT_DRAFT);
    memset(is_left_out + FIRST_CACHE_COLUMN, true, CACHE_COLUMNS);
    for (size_t step = 0; step < capture->steps.count; step++) {
        Cell cells[CACHE_COLUMNS];
        fill_cache_cells(batches->cache_of_step[step] ? batches->cache_of_step[step] : &(CacheState){0}, cells);
        for (size_t i = 0; i < CACHE_COLUMNS; i++)
            is_left_out[FIRST_CACHE_COLUMN + i] &= cells[i].real == 0;
    }

    VEC(int) kept = {0};
    for (int i = 0; i < (int)COUNT_OF(batch_columns); i++)
        if (!is_left_out[i])
            *VEC_ADD(arena, &kept) = i;
    Table all = TABLE("batch", batch_columns, batches->rows->events.count, fill_batch, batches);
    return table_select(arena, &all, kept.at, kept.count);
}
