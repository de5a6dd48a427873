/* Tables of a deployment whose nodes either prefill or decode. */
#include <stdlib.h>

#include "base/text.h"
#include "export/serving/results.h"

enum { HAND_OVER_STAGES = EVENT_DECODE_RESPOND - EVENT_PREFILL_RECEIVE + 1 };

Table hand_over_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"rid", SQL_TEXT},
        {"http_req_time(ms)", SQL_TEXT},
        {"send_request_time(ms)", SQL_TEXT},
        {"send_request_succ_time(ms)", SQL_TEXT},
        {"prefill_res_time(ms)", SQL_TEXT},
        {"request_end_time(ms)", SQL_TEXT},
    };
    const Serving *capture = view->capture;
    const Event ***stages = ARENA_ARRAY(arena, const Event **, capture->requests.count);
    VEC(StrId) ids = {0};
    FOR_EACH (event, &capture->events) {
        if ((*event)->kind < EVENT_PREFILL_RECEIVE || (*event)->kind > EVENT_DECODE_RESPOND || !(*event)->member_count)
            continue;

        uint32_t request = event_member(capture, *event, 0)->request;
        if (!stages[request]) {
            stages[request] = ARENA_ARRAY(arena, const Event *, HAND_OVER_STAGES);
            *VEC_ADD(arena, &ids) = capture->requests.at[request].id;
        }
        stages[request][(*event)->kind - EVENT_PREFILL_RECEIVE] = *event;
    }

    Cells cells = {0};
    sort_by_text(&capture->strings, ids.at, ids.count, arena);
    FOR_EACH (id, &ids) {
        const Event **seen = stages[map_find_number(&capture->request_of_id, *id)];
        CELLS_ADD(arena, &cells, cell_str(serving_text(capture, *id)));
        for (size_t i = 0; i < HAND_OVER_STAGES; i++)
            CELLS_ADD(arena, &cells,
                      seen[i] ? cell_kept(arena, cell_date(seen[i]->start_ns, DATE_MILLISECONDS)) : cell_text("0"));
    }
    return TABLE_OF_CELLS(arena, "pd_split_communication", columns, &cells);
}

static Cell literal_of(Arena *arena, const Json *value)
{
    return value ? cell_kept(arena, cell_python(value->source)) : cell_null();
}

Table pull_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"domain", SQL_TEXT},       {"rank", SQL_REAL},          {"rid", SQL_TEXT},
        {"block_tables", SQL_TEXT}, {"batch_seq_len", SQL_TEXT}, {"during_time(ms)", SQL_REAL},
        {"start_time", SQL_TEXT},   {"end_time", SQL_TEXT},
    };
    const Serving *capture = view->capture;
    Cells cells = {0};
    Arena scratch = {0};
    FOR_EACH (entry, &capture->events) {
        const Event *event = *entry;
        if (event->domain != DOMAIN_PULL)
            continue;

        const Json *attributes = event_json(capture, event, &scratch);
        CELLS_ADD(arena, &cells, cell_text("PullKVCache"), cell_known(event_gauge(capture, event, GAUGE_RANK)),
                  cell_kept(arena, cell_ids(capture, event)), literal_of(arena, json_get(attributes, "block_tables")),
                  literal_of(arena, json_get(attributes, "batch_seq_len")), cell_ms(event_duration(event)),
                  cell_kept(arena, cell_date(event->start_ns, DATE_MILLISECONDS)),
                  cell_kept(arena, cell_date(event->end_ns, DATE_MILLISECONDS)));
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return TABLE_OF_CELLS(arena, "pd_split_kvcache", columns, &cells);
}

#define PERIOD_NS INT64_C(5000000000)

typedef struct {
    int64_t period;
    StrId node; /* Its address, a NUL and its type. */
    bool is_end;
} Move;

typedef struct {
    StrId prefill, decode;
    bool was_handed_over, has_finished;
} Route;

typedef struct {
    const Serving *capture;
    Arena *arena;
    Interner nodes;
    Route *routes; /* By request. */
    VEC(Move) moves;
} Coordinator;

static StrId node_of(Coordinator *coordinator, const Json *address, const char *type)
{
    Buffer *key = cell_scratch();
    buffer_printf(key, "%.*s%c%s", STR_ARGS(json_text(address)), 0, type);
    return json_text(address).len ? intern(&coordinator->nodes, buffer_view(key)) : STR_EMPTY;
}

static void add_move(Coordinator *coordinator, const Event *event, StrId node, bool is_end)
{
    if (node)
        *VEC_ADD(coordinator->arena, &coordinator->moves) = (Move){event->start_ns / PERIOD_NS, node, is_end};
}

static void follow_route(Coordinator *coordinator, const Event *event, const Json *attributes)
{
    Route *route = &coordinator->routes[event_member(coordinator->capture, event, 0)->request];
    if (event->kind == EVENT_DISPATCH && !route->prefill && !route->decode) {
        route->prefill = node_of(coordinator, json_get(attributes, "PrefillAddress"), "prefill");
        route->decode = node_of(coordinator, json_get(attributes, "DecodeAddress"), "decode");
        add_move(coordinator, event, route->prefill, false);
    } else if (event->kind == EVENT_COORDINATOR_TOKEN && !route->was_handed_over &&
               str_contains_any_case(json_text(json_get(attributes, "Phase")), "prefill")) {
        route->was_handed_over = true;
        add_move(coordinator, event, route->prefill, true);
        add_move(coordinator, event, route->decode, false);
    } else if (event->kind == EVENT_COORDINATOR_FINISH && !route->has_finished) {
        route->has_finished = true;
        add_move(coordinator, event, route->decode, true);
    }
}

typedef struct {
    Str key;
    StrId id;
    int64_t running;
} Node;

static int compare_nodes(const void *a, const void *b)
{
    return str_compare(((const Node *)a)->key, ((const Node *)b)->key);
}

/* Every node has a row in each period in which any has a move. */
static void add_periods(const Coordinator *coordinator, Cells *cells)
{
    Arena *arena = coordinator->arena;
    size_t count = coordinator->nodes.texts.count;
    Node *nodes = ARENA_ARRAY(arena, Node, count);
    int64_t (*moved)[2] = arena_take(arena, count, sizeof *moved);
    for (StrId id = 0; id < count; id++)
        nodes[id] = (Node){interned(&coordinator->nodes, id), id, 0};
    qsort(nodes, count, sizeof *nodes, compare_nodes);

    FOR_EACH (move, &coordinator->moves) {
        moved[move->node][move->is_end]++;
        if (move != VEC_LAST(&coordinator->moves) && move[1].period == move->period)
            continue;

        Cell time = cell_kept(arena, cell_date(move->period * PERIOD_NS, DATE_SECONDS));
        for (Node *node = nodes + 1; node < nodes + count; node++) {
            const int64_t *counts = moved[node->id];
            node->running = MAX(node->running + counts[0] - counts[1], 0);
            CELLS_ADD(arena, cells, time, cell_text(node->key.at), cell_text(node->key.at + strlen(node->key.at) + 1),
                      cell_int(counts[0]), cell_int(counts[1]), cell_int(node->running));
        }
        memset(moved, 0, count * sizeof *moved);
    }
}

Table coordinator_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"time", SQL_TEXT},  {"address", SQL_TEXT}, {"node_type", SQL_TEXT},
        {"add_count", NULL}, {"end_count", NULL},   {"running_count", NULL},
    };
    const Serving *capture = view->capture;
    Coordinator coordinator = {capture, arena, .routes = ARENA_ARRAY(arena, Route, capture->requests.count)};
    interner_init(&coordinator.nodes, arena);

    Arena scratch = {0};
    FOR_EACH (event, &capture->events) {
        if ((*event)->domain == DOMAIN_COORDINATOR && (*event)->member_count) {
            follow_route(&coordinator, *event, event_json(capture, *event, &scratch));
            arena_reset(&scratch);
        }
    }
    arena_free(&scratch);

    Cells cells = {0};
    add_periods(&coordinator, &cells);
    return TABLE_OF_CELLS(arena, "coordinator", columns, &cells);
}
