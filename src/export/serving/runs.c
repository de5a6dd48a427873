/* Tables of what ran a batch: forward passes, drafts, and each batch's spans and members. */
#include "export/serving/results.h"

static bool is_scheduled_forward(const Serving *capture, const Event *event)
{
    (void)capture;
    return event->kind == EVENT_FORWARD && event->step != NO_ROW;
}

typedef struct {
    int64_t host_start_ns, next_start_ns; /* The next is its file's, or NO_VALUE. */
    uint32_t number;
} ForwardPlace;

typedef struct {
    const EventRows *rows;
    ForwardPlace *places;
} ForwardRows;

static void fill_forward(const void *source, size_t row, Cell *cells)
{
    const ForwardRows *forwards = source;
    const Serving *capture = forwards->rows->capture;
    const Event *event = forwards->rows->events.at[row], *schedule = capture->steps.at[event->step].schedule;
    const ForwardPlace *place = &forwards->places[row];

    ROW(cells, cell_text("forward"), cell_nearest((double)(event->start_ns - place->host_start_ns) / 1e6, 100),
        cell_date(event->start_ns, DATE_MICROSECONDS), cell_date(event->end_ns, DATE_MICROSECONDS),
        cell_ms(event_duration(event)),
        place->next_start_ns == NO_VALUE ? cell_null()
                                         : cell_nearest((double)(place->next_start_ns - event->end_ns) / 1e6, 100),
        cell_int(schedule->member_count), cell_optional(event_batch_type(capture, schedule)), cell_int(place->number),
        cell_optional(event_attributes(capture, event)->dp_rank), cell_str(event_source(capture, event)->name),
        cell_str(process_host(capture, event_process(capture, event))), cell_ms(event->start_ns),
        cell_ms(event->end_ns));
}

Table forward_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"name", SQL_TEXT},
        {"relative_start_time(ms)", SQL_REAL},
        {"start_datetime", SQL_TEXT},
        {"end_datetime", SQL_TEXT},
        {"during_time(ms)", SQL_REAL},
        {"bubble_time(ms)", SQL_REAL},
        {"batch_size", NULL},
        {"batch_type", SQL_TEXT},
        {"forward_iter", NULL},
        {"dp_rank", SQL_TEXT},
        {"prof_id", SQL_TEXT},
        {"hostname", SQL_TEXT},
        {"start_time(ms)", SQL_REAL},
        {"end_time(ms)", SQL_REAL},
    };
    const Serving *capture = view->capture;
    ForwardRows *forwards = ARENA_NEW(arena, ForwardRows);
    const EventRows *rows = event_rows(capture, is_scheduled_forward, arena);
    *forwards = (ForwardRows){rows, ARENA_ARRAY(arena, ForwardPlace, rows->events.count)};

    ForwardPlace **latest = ARENA_ARRAY(arena, ForwardPlace *, capture->sources.count);
    const Event **first = ARENA_ARRAY(arena, const Event *, capture->hosts.count);
    for (size_t i = 0; i < rows->events.count; i++) {
        const Event *event = rows->events.at[i], **of_host = &first[event_process(capture, event)->host];
        ForwardPlace *before = latest[event->source];
        *of_host = *of_host ? *of_host : event;
        if (before)
            before->next_start_ns = event->start_ns;
        forwards->places[i] = (ForwardPlace){(*of_host)->start_ns, NO_VALUE, before ? before->number + 1 : 1};
        latest[event->source] = &forwards->places[i];
    }
    return TABLE("forward", columns, rows->events.count, fill_forward, forwards);
}

typedef struct {
    const Event *event;
    uint32_t index, request;
} Membership;

typedef struct {
    const Serving *capture;
    VEC(Membership) rows;
    const int32_t **blocks; /* For each step, by member; or NULL. */
} MemberRows;

static void add_members(MemberRows *members, const Event *event, Arena *arena)
{
    for (uint32_t i = 0; i < event->member_count; i++)
        *VEC_ADD(arena, &members->rows) = (Membership){event, i, event_member(members->capture, event, i)->request};
}

static Cell cell_if_counted(int32_t count)
{
    return count < 0 ? cell_null() : cell_int(count);
}

static void fill_draft(const void *source, size_t row, Cell *cells)
{
    const MemberRows *members = source;
    const Serving *capture = members->capture;
    const Membership *member = &members->rows.at[row];
    const Event *event = member->event;
    const Share *share = event_share(capture, event, member->index);

    ROW(cells, cell_str(serving_request_id(capture, member->request)), cell_if_counted(share->iteration),
        cell_str(event_source(capture, event)->name), cell_date(event->start_ns, DATE_MICROSECONDS),
        cell_date(event->end_ns, DATE_MICROSECONDS), cell_ms(event_duration(event)), cell_int(MAX(share->drafted, 0)),
        cell_int(MAX(share->accepted, 0)),
        share->drafted > 0 ? cell_nearest((double)share->accepted / share->drafted, 1e4) : cell_null(),
        cell_ms(event_duration(event)));
}

/* Tensor-parallel workers all report the same drafts, so each step has the rows of one. */
Table draft_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"rid", SQL_TEXT},
        {"iter", NULL},
        {"prof_id", SQL_TEXT},
        {"start_datetime", SQL_TEXT},
        {"end_datetime", SQL_TEXT},
        {"during_time(ms)", SQL_REAL},
        {"spec_tokens", NULL},
        {"accepted_tokens", NULL},
        {"accepted_ratio", SQL_REAL},
        {"draft_model_time_ms", SQL_REAL},
    };
    MemberRows *members = ARENA_NEW(arena, MemberRows);
    members->capture = view->capture;
    Map listed = {0};
    FOR_EACH (event, &view->capture->events)
        if ((*event)->kind == EVENT_DRAFT &&
            ((*event)->step == NO_ROW || (*map_at(&listed, arena, (*event)->step))++ == 0))
            add_members(members, *event, arena);
    return TABLE("spec_decode", columns, members->rows.count, fill_draft, members);
}

static void find_blocks(MemberRows *members, const Event *forward, Arena *arena, Arena *scratch)
{
    const Json *count = json_first(json_get(event_json(members->capture, forward, scratch), "blocks"));
    size_t size = members->capture->steps.at[forward->step].schedule->member_count;
    int32_t *blocks = count ? ARENA_ARRAY(arena, int32_t, size) : NULL;
    for (size_t i = 0; blocks && i < size; i++, count = count ? count->next : NULL)
        blocks[i] = (int32_t)json_integer(count, -1);

    members->blocks[forward->step] = blocks;
    arena_reset(scratch);
}

static void fill_member(const void *source, size_t row, Cell *cells)
{
    const MemberRows *members = source;
    const Membership *member = &members->rows.at[row];
    const int32_t *blocks = members->blocks[member->event->step];
    Cell id = cell_str(serving_request_id(members->capture, member->request));
    ROW(cells, cell_int(member->event->step + 1), id, id,
        cell_if_counted(event_share(members->capture, member->event, member->index)->iteration),
        cell_if_counted(blocks ? blocks[member->index] : -1));
}

Table batch_member_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"batch_id", NULL}, {"req_id", SQL_TEXT}, {"rid", SQL_TEXT}, {"iter", NULL}, {"block", NULL}};
    const Serving *capture = view->capture;
    MemberRows *members = ARENA_NEW(arena, MemberRows);
    *members = (MemberRows){capture, .blocks = ARENA_ARRAY(arena, const int32_t *, capture->steps.count)};

    Arena scratch = {0};
    FOR_EACH (entry, &capture->events) {
        const Event *event = *entry;
        if (event->kind == EVENT_SCHEDULE)
            add_members(members, event, arena);
        if (is_scheduled_forward(capture, event) && event->attributes && !members->blocks[event->step])
            find_blocks(members, event, arena, &scratch);
    }
    arena_free(&scratch);
    return TABLE("batch_req", columns, members->rows.count, fill_member, members);
}

static bool is_part_of_step(const Serving *capture, const Event *event)
{
    (void)capture;
    return event->step != NO_ROW && event->kind != EVENT_DRAFT;
}

static void fill_span(const void *source, size_t row, Cell *cells)
{
    const EventRows *rows = source;
    const Event *event = rows->events.at[row];
    ROW(cells, cell_int(event->step + 1), cell_str(serving_text(rows->capture, event->name)),
        cell_int(event_process(rows->capture, event)->unique_pid), cell_decimal(event->start_ns, 1),
        cell_decimal(event->end_ns, 1));
}

Table batch_span_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"batch_id", NULL}, {"event", SQL_TEXT}, {"pid", NULL}, {"start", SQL_REAL}, {"end", SQL_REAL}};
    EventRows *rows = event_rows(view->capture, is_part_of_step, arena);
    return TABLE("batch_exec", columns, rows->events.count, fill_span, rows);
}
