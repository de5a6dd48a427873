/* ascend_pytorch_profiler.db: msprof's database, with PyTorch's tables added and a few of msprof's extended. */
#include "base/sort.h"
#include "base/text.h"
#include "codec/json_read.h"
#include "export/framework/results.h"

#define FIRST_HOST_CONNECTION (INT64_C(5) << 28)

/* An entry of CONNECTION_IDS. Its owner counts dequeues, then enqueues, then operators. */
typedef struct {
    uint32_t owner;
    int64_t connection;
} Connection;

typedef struct {
    StrId stack;
    uint32_t depth;
    StrId frame; /* Of `frames`. */
} StackFrame;

typedef struct {
    const Framework *capture;
    Arena *arena;
    DatabaseTables tables;
    VEC(Connection) connections;
    bool *is_connected; /* For each operator. */
    Interner frames;    /* Their ids follow those of the capture's strings. */
    VEC(StackFrame) stack_frames;
} TorchDatabase;

static uint32_t first_operator_owner(const Framework *capture)
{
    return (uint32_t)(capture->dequeues.count + capture->enqueues.count);
}

static void add_connection(TorchDatabase *database, uint32_t op, int64_t connection)
{
    if (op == NONE)
        return;
    *VEC_ADD(database->arena, &database->connections) =
        (Connection){first_operator_owner(database->capture) + op, connection};
    database->is_connected[op] = true;
}

static bool marks_range(Str name)
{
    return str_starts_with(name, "mstx_");
}

static bool does_work(Str name)
{
    return !marks_range(name);
}

typedef struct {
    const Framework *capture;
    OpFilter *accepts;
    ThreadOrder ops;
    SpanIndex dequeues;
} Finder;

/* The innermost operator strictly around a call, or with a queue, around the enqueue that led to it. */
static uint32_t operator_behind(const Finder *finder, uint32_t thread, Interval time_ns)
{
    const Framework *capture = finder->capture;
    if (capture->dequeues.count) {
        uint32_t row = span_index_find(&finder->dequeues, thread, time_ns.start);
        if (row == NONE || capture->dequeues.at[row].cause == NONE)
            return NONE;

        const QueueSpan *enqueue = &capture->enqueues.at[capture->dequeues.at[row].cause];
        thread = enqueue->thread;
        time_ns = (Interval){enqueue->start_ns, enqueue->end_ns};
    }

    const HostOp *ops = capture->ops.at;
    uint32_t op = thread_order_find(capture, &finder->ops, thread, time_ns.start - 1);
    while (op != NONE && (ops[op].thread != thread || ops[op].end_ns <= time_ns.end ||
                          !finder->accepts(framework_text(capture, ops[op].name))))
        op = ops[op].parent;
    return op;
}

static void connect_to_cann(TorchDatabase *database)
{
    const Framework *capture = database->capture;
    const Msprof *cann = &capture->cann;
    Arena scratch = {0};

    Finder finder = {capture, does_work, thread_order(capture, &scratch, does_work),
                     span_index_of_dequeues(capture, &scratch)};
    FOR_EACH (call, &cann->calls)
        if (call->level == LEVEL_NODE && str_is(msprof_text(cann, call->name), "launch"))
            add_connection(database, operator_behind(&finder, call->thread, (Interval){call->start_ns, call->end_ns}),
                           call->connection);

    if (cann->user_ranges.count)
        finder = (Finder){capture, marks_range, thread_order(capture, &scratch, marks_range), finder.dequeues};
    FOR_EACH (range, &cann->user_ranges)
        add_connection(database, operator_behind(&finder, range->thread, (Interval){range->start_ns, range->start_ns}),
                       (int64_t)range->connection);
    arena_free(&scratch);
}

/* For each sequence number, the forward and the backward operator that end last share a new id. */
static void connect_backward(TorchDatabase *database, int64_t next_connection)
{
    const HostOp *ops = database->capture->ops.at;
    Arena scratch = {0};
    Map last[2] = {0};

    for (uint32_t row = 0; row < database->capture->ops.count; row++) {
        uint32_t *kept = ops[row].sequence < 0
                             ? NULL
                             : map_at(&last[ops[row].forward_thread != 0], &scratch, (uint64_t)ops[row].sequence);
        if (kept && (!*kept || ops[row].end_ns > ops[*kept - 1].end_ns))
            *kept = row + 1;
    }

    for (uint32_t row = 0; row < database->capture->ops.count; row++) {
        uint64_t sequence = (uint64_t)ops[row].sequence;
        if (ops[row].sequence >= 0 && map_get(&last[0], sequence) == row + 1 && map_get(&last[1], sequence)) {
            add_connection(database, row, next_connection);
            add_connection(database, map_get(&last[1], sequence) - 1, next_connection++);
        }
    }
    arena_free(&scratch);
}

static const QueueSpan *queue_span(const Framework *capture, size_t owner)
{
    return owner < capture->dequeues.count ? &capture->dequeues.at[owner]
                                           : &capture->enqueues.at[owner - capture->dequeues.count];
}

static void list_connections(TorchDatabase *database)
{
    const Framework *capture = database->capture;
    int64_t highest = FIRST_HOST_CONNECTION;
    for (uint32_t owner = 0; owner < first_operator_owner(capture); owner++) {
        int64_t connection =
            FIRST_HOST_CONNECTION + (int64_t)(queue_span(capture, owner)->correlation & INT64_MAX >> 2);
        *VEC_ADD(database->arena, &database->connections) = (Connection){owner, connection};
        highest = MAX(highest, connection);
    }

    database->is_connected = ARENA_ARRAY(database->arena, bool, capture->ops.count);
    connect_backward(database, highest + 1);
    connect_to_cann(database);
    VEC_SORT_BY(&database->connections, owner);
}

static void fill_connection(const void *source, size_t row, Cell *cell)
{
    const Connection *connection = (const Connection *)source + row;
    *cell++ = cell_int(connection->owner);
    *cell = cell_int(connection->connection);
}

/* A stack is listed once, under the id of its text. */
static void list_stacks(TorchDatabase *database)
{
    const Framework *capture = database->capture;
    bool *listed = ARENA_ARRAY(database->arena, bool, capture->strings.texts.count);
    interner_init(&database->frames, database->arena);

    FOR_EACH (op, &capture->ops) {
        StrId stack = op->details[OP_STACK];
        Str rest = listed[stack] ? str_of("") : framework_text(capture, stack);
        listed[stack] = true;

        for (uint32_t depth = 0; rest.len; depth++) {
            *VEC_ADD(database->arena, &database->stack_frames) =
                (StackFrame){stack, depth, intern(&database->frames, str_split(&rest, ';'))};
            str_cut_prefix(&rest, "\r\n");
        }
    }
}

static void fill_stack_frame(const void *source, size_t row, Cell *cell)
{
    const TorchDatabase *database = source;
    const StackFrame *entry = &database->stack_frames.at[row];
    *cell++ = cell_int(entry->stack);
    *cell++ = cell_int(framework_string_id(
        entry->frame ? (StrId)database->capture->strings.texts.count + entry->frame - 1 : STR_EMPTY));
    *cell = cell_int(entry->depth);
}

static void fill_string(const void *source, size_t row, Cell *cell)
{
    static const char *const words[] = {"PTA", "PTA+GE", "WORKSPACE", "GE"};
    const TorchDatabase *database = source;
    size_t id = row - COUNT_OF(words) + 1, own = database->capture->strings.texts.count;

    *cell++ = cell_uint(STRING_PTA + row);
    *cell = row < COUNT_OF(words) ? cell_text(words[row])
            : id < own            ? cell_str(framework_text(database->capture, (StrId)id))
                                  : cell_str(interned(&database->frames, (StrId)(id - own + 1)));
}

static Cell global_thread(const Framework *capture, uint32_t thread)
{
    return cell_int((int64_t)key_of_pair(capture->pid, thread));
}

static void fill_api(const Framework *capture, Interval time_ns, uint32_t thread, Cell connection, StrId name,
                     ApiType type, Cell *cell)
{
    *cell++ = cell_digits(time_ns.start);
    *cell++ = cell_digits(time_ns.end);
    *cell++ = global_thread(capture, thread);
    *cell++ = connection;
    *cell++ = cell_int(framework_string_id(name));
    for (int i = 0; i < 5; i++)
        *cell++ = cell_null();
    *cell = cell_int(type);
}

static Cell string_or_null(StrId id)
{
    return id ? cell_int(framework_string_id(id)) : cell_null();
}

static void fill_any_api(const void *source, size_t row, Cell *cells)
{
    const TorchDatabase *database = source;
    const Framework *capture = database->capture;
    size_t first_op = first_operator_owner(capture), first_frame = first_op + capture->ops.count;

    if (row < first_op) {
        const QueueSpan *span = queue_span(capture, row);
        fill_api(capture, (Interval){span->start_ns, span->end_ns}, span->thread, cell_uint(row), span->name, API_QUEUE,
                 cells);
    } else if (row < first_frame) {
        const HostOp *op = &capture->ops.at[row - first_op];
        Cell connection = database->is_connected[row - first_op] ? cell_uint(row) : cell_null(), *cell = cells + 5;
        fill_api(capture, (Interval){op->start_ns, op->end_ns}, op->thread, connection, op->name, API_OPERATOR, cells);
        *cell++ = cell_int(op->sequence);
        *cell++ = cell_int(op->forward_thread);
        *cell++ = string_or_null(op->details[OP_TYPES]);
        *cell++ = string_or_null(op->details[OP_SHAPES]);
        *cell = op->details[OP_STACK] ? cell_int(op->details[OP_STACK]) : cell_null();
    } else {
        const PythonFrame *frame = &capture->frames.at[row - first_frame];
        fill_api(capture, (Interval){frame->start_ns, frame->end_ns}, frame->thread, cell_null(), frame->name,
                 API_PYTHON, cells);
    }
}

/* Adds the table, or its rows to msprof's table of that name. */
static void add(TorchDatabase *database, Table table)
{
    FOR_EACH (entry, &database->tables) {
        if (strcmp(entry->table.name, table.name) == 0) {
            entry->table = table_stack(database->arena, &entry->table, &table);
            return;
        }
    }

    if (table.row_count)
        *VEC_ADD(database->arena, &database->tables) = (DatabaseTable){.table = table};
}

static void add_calls(TorchDatabase *database)
{
    static const Column api_columns[] = {
        {"startNs", SQL_TEXT}, {"endNs", SQL_TEXT},      {"globalTid", NULL},   {"connectionId", NULL},
        {"name", NULL},        {"sequenceNumber", NULL}, {"fwdThreadId", NULL}, {"inputDtypes", NULL},
        {"inputShapes", NULL}, {"callchainId", NULL},    {"type", NULL},
    };
    static const Column connection_columns[] = {{"id", NULL}, {"connectionId", NULL}};
    static const Column stack_columns[] = {{"id", NULL}, {"stack", NULL}, {"stackDepth", NULL}};
    static const Column string_columns[] = {{"id", NULL}, {"value", SQL_TEXT}};
    const Framework *capture = database->capture;
    list_connections(database);
    list_stacks(database);

    size_t api_count = first_operator_owner(capture) + capture->ops.count + capture->frames.count;
    size_t string_count =
        FIRST_CAPTURE_STRING - STRING_PTA + capture->strings.texts.count - 1 + database->frames.texts.count - 1;
    add(database, TABLE("PYTORCH_API", api_columns, api_count, fill_any_api, database));
    add(database, TABLE("CONNECTION_IDS", connection_columns, database->connections.count, fill_connection,
                        database->connections.at));
    add(database, TABLE("PYTORCH_CALLCHAINS", stack_columns, database->stack_frames.count, fill_stack_frame, database));
    add(database, TABLE("STRING_IDS", string_columns, string_count, fill_string, database));
}

static void add_host_times(TorchDatabase *database)
{
    static const Column step_columns[] = {{"id", NULL}, {"startNs", NULL}, {"endNs", NULL}};
    static const Column collection_columns[] = {{"startNs", NULL}, {"endNs", NULL}, {"globalTid", NULL}};
    const Framework *capture = database->capture;
    Arena *arena = database->arena;
    Cells steps = {0}, collections = {0};

    FOR_EACH (step, &capture->steps) {
        Str label = framework_text(capture, step->label);
        int64_t number;
        CELLS_ADD(arena, &steps, str_to_i64(label, &number) ? cell_int(number) : cell_null(),
                  cell_int(step->host_ns.start), cell_int(step->host_ns.end));
    }
    FOR_EACH (time_ns, &capture->collections)
        CELLS_ADD(arena, &collections, cell_int(time_ns->start), cell_int(time_ns->end),
                  global_thread(capture, capture->pid));

    add(database, TABLE_OF_CELLS(arena, "STEP_TIME", step_columns, &steps));
    add(database, TABLE_OF_CELLS(arena, "GC_RECORD", collection_columns, &collections));
}

static void add_description(TorchDatabase *database, Notices *notices)
{
    static const Column type_columns[] = {{"id", NULL}, {"name", SQL_TEXT}};
    static const Column rank_columns[] = {{"rankId", NULL}, {"deviceId", NULL}};
    static const Column metadata_columns[] = {{"name", SQL_TEXT}, {"value", SQL_TEXT}};
    const Framework *capture = database->capture;
    Arena *arena = database->arena;
    Cells types = {0}, ranks = {0}, metadata = {0};

    CELLS_ADD(arena, &types, cell_int(API_OPERATOR), cell_text("op"), cell_int(API_QUEUE), cell_text("queue"),
              cell_int(API_PYTHON), cell_text("trace"), cell_int(API_RANGE), cell_text("mstx"));
    for (size_t i = 0; i < MAX(capture->cann.devices.count, 1); i++)
        CELLS_ADD(arena, &ranks, cell_int(capture->settings.rank),
                  cell_int(capture->cann.devices.count ? capture->cann.devices.at[i].number : -1));

    const Json *root = NULL;
    Error err;
    if (capture->layout.metadata_path && !json_parse_file(arena, capture->layout.metadata_path, &root, &err))
        notice_error(notices, capture->layout.metadata_path, "", &err);
    for (const Json *entry = json_first(root); entry && entry->source.len; entry = entry->next)
        CELLS_ADD(arena, &metadata, cell_str(entry->key), cell_str(entry->source));

    VEC_KEEP_IF(&database->tables, entry, strcmp(entry->table.name, "RANK_DEVICE_MAP") != 0);
    add(database, TABLE_OF_CELLS(arena, "ENUM_API_TYPE", type_columns, &types));
    add(database, TABLE_OF_CELLS(arena, "RANK_DEVICE_MAP", rank_columns, &ranks));
    add(database, TABLE_OF_CELLS(arena, "META_DATA", metadata_columns, &metadata));
}

DatabaseTables torch_database_tables(const FrameworkView *view, Arena *arena, Notices *notices)
{
    TorchDatabase *database = ARENA_NEW(arena, TorchDatabase);
    *database = (TorchDatabase){.capture = view->capture, .arena = arena};
    if (view->capture->has_cann)
        database->tables = msprof_database_tables(&view->cann, arena);

    add_calls(database);
    add_host_times(database);
    add_description(database, notices);
    add(database, stored_memory_table(view, arena));
    add(database, stored_allocations_table(view, arena));
    return database->tables;
}
