/* torch.op_range and torch.op_mark: operators, and the spans of the task queue. */
#include "base/buffer.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/framework/reading.h"

/* An operator:  0 start   8 end   16 sequence   24 pid   32 thread   40 ending thread   48 forward thread
 *              56 scope (from 6.0.rc3)   then a byte for "async", and text fields, of which the name is first. */
typedef struct {
    size_t fixed_size;
    uint8_t name, details[OP_DETAILS]; /* The types of the text fields. */
} OperatorLayout;

enum { OPERATOR_FIELDS = 11 };

static const OperatorLayout operator_layouts[] = {
    {57, 3, {5, 4, 6, 7, 8}},  /* Up to 6.0.rc2 */
    {58, 3, {5, 4, 8, 9, 10}}, /* 6.0.rc3 */
    {58, 2, {4, 3, 8, 9, 10}},
};

typedef struct {
    Framework *capture;
    Arena *scratch;
    const OperatorLayout *layout;
    Interner lists;   /* As they are recorded. */
    VEC(StrId) shown; /* For each of those, the capture's string. */
} OperatorReader;

/* The files name no version, but where the name's type stands tells it. */
static const OperatorLayout *detect_layout(Str record)
{
    for (const OperatorLayout *layout = operator_layouts; layout < operator_layouts + COUNT_OF(operator_layouts);
         layout++)
        if (record.len >= layout->fixed_size + TLV_HEAD_SIZE &&
            tlv_type(record.at + layout->fixed_size) == layout->name)
            return layout;
    return NULL;
}

static StrId intern_list(OperatorReader *reader, Str list)
{
    StrId number = intern(&reader->lists, list);
    if (number < reader->shown.count)
        return reader->shown.at[number];

    Buffer lines = {0};
    for (size_t i = 0; i < list.len; i++)
        buffer_add(&lines, list.at[i] == ';' ? ";\r\n" : list.at + i, list.at[i] == ';' ? 3 : 1);

    *VEC_ADD(reader->scratch, &reader->shown) = intern_untrusted(&reader->capture->strings, buffer_view(&lines));
    buffer_free(&lines);
    return *VEC_LAST(&reader->shown);
}

static bool add_operator(void *context, Str record)
{
    OperatorReader *reader = context;
    Framework *capture = reader->capture;
    const OperatorLayout *layout = reader->layout = reader->layout ? reader->layout : detect_layout(record);
    Str fields[OPERATOR_FIELDS];
    if (!layout || record.len < layout->fixed_size ||
        !tlv_split(str_skip(record, layout->fixed_size), fields, OPERATOR_FIELDS))
        return false;

    HostOp op = {
        .start_ns = field_i64(record, 0),
        .end_ns = field_i64(record, 8),
        .sequence = field_i64(record, 16),
        .thread = (uint32_t)field_u64(record, 32),
        .forward_thread = (uint32_t)field_u64(record, 48),
        .name = intern_untrusted(&capture->strings, fields[layout->name]),
    };
    for (OpDetail detail = 0; detail < OP_DETAILS; detail++) {
        Str text = fields[layout->details[detail]];
        op.has_details |= (uint8_t)(tlv_is_present(text) << detail);
        if (text.len)
            op.details[detail] =
                detail <= OP_STACK ? intern_list(reader, text) : intern_untrusted(&capture->strings, text);
    }

    capture->pid = capture->pid ? capture->pid : (uint32_t)field_u64(record, 24);
    *VEC_ADD(&capture->arena, &capture->ops) = op;
    return true;
}

void torch_read_operators(HostReader *host)
{
    OperatorReader reader = {.capture = host->capture, .scratch = &host->scratch};
    interner_init(&reader.lists, reader.scratch);
    *VEC_ADD(reader.scratch, &reader.shown) = STR_EMPTY;
    host_file_read(host, TORCH_OPERATORS, add_operator, &reader);
}

/* A mark:  0 time   8 category   16 correlation   24 thread   32 pid   40 its name, of type 1 (2 up to 6.0.rc3) */
enum { MARK_SIZE = 40, MARK_IS_END = 1, MARK_IS_DEQUEUE = 2, MARK_CATEGORIES = 4 };

typedef struct {
    int64_t ticks;
    uint64_t correlation;
    uint32_t thread;
    StrId name;
    uint8_t category;
} Mark;

typedef struct {
    HostReader *host;
    VEC(Mark) marks;
} MarkReader;

static bool add_mark(void *context, Str record)
{
    MarkReader *reader = context;
    Framework *capture = reader->host->capture;
    Str fields[3];
    if (record.len < MARK_SIZE || field_u64(record, 8) >= MARK_CATEGORIES ||
        !tlv_split(str_skip(record, MARK_SIZE), fields, COUNT_OF(fields)))
        return false;

    capture->pid = capture->pid ? capture->pid : (uint32_t)field_u64(record, 32);
    *VEC_ADD(&reader->host->scratch, &reader->marks) = (Mark){
        field_i64(record, 0), field_u64(record, 16), (uint32_t)field_u64(record, 24),
        intern_untrusted(&capture->strings, fields[1].len ? fields[1] : fields[2]), (uint8_t)field_u64(record, 8)};
    return true;
}

/* An end closes the latest start of its side, thread and name. */
static void pair_marks(MarkReader *reader)
{
    Framework *capture = reader->host->capture;
    Map open[2] = {0};
    FOR_EACH (mark, &reader->marks) {
        bool is_dequeue = mark->category & MARK_IS_DEQUEUE;
        uint32_t *start = map_at(&open[is_dequeue], &reader->host->scratch, key_of_pair(mark->thread, mark->name));

        if (*start && (mark->category & MARK_IS_END))
            *VEC_ADD(&capture->arena, is_dequeue ? &capture->dequeues : &capture->enqueues) = (QueueSpan){
                reader->marks.at[*start - 1].ticks, mark->ticks, mark->correlation, mark->thread, mark->name, NONE};
        *start = mark->category & MARK_IS_END ? 0 : (uint32_t)(mark - reader->marks.at) + 1;
    }
}

static StrId prefixed(HostReader *host, Map *known, const char *prefix, StrId name)
{
    uint32_t *id = map_at(known, &host->scratch, name);
    if (!*id)
        *id = intern_text(&host->capture->strings,
                          arena_printf(&host->scratch, "%s%s", prefix, framework_text(host->capture, name).at));
    return *id;
}

/* An enqueue is named after its dequeue. */
static void name_spans(HostReader *host)
{
    Framework *capture = host->capture;
    Map by_correlation = {0}, enqueue_names = {0}, dequeue_names = {0};
    map_reserve(&by_correlation, &host->scratch, capture->dequeues.count);

    FOR_EACH (span, &capture->dequeues) {
        *map_at(&by_correlation, &host->scratch, span->correlation) =
            prefixed(host, &enqueue_names, "Enqueue@", span->name);
        span->name = prefixed(host, &dequeue_names, "Dequeue@", span->name);
    }
    FOR_EACH (span, &capture->enqueues) {
        StrId name = map_get(&by_correlation, span->correlation);
        span->name = name ? name : intern_text(&capture->strings, "Enqueue");
    }
}

void torch_read_queue(HostReader *host)
{
    MarkReader reader = {.host = host};
    host_file_read(host, TORCH_QUEUE_MARKS, add_mark, &reader);
    VEC_SORT_BY(&reader.marks, ticks);
    pair_marks(&reader);
    name_spans(host);
}
