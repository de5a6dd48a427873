/* What the Python interpreter did: frames, replayed from calls and returns, and garbage collections. */
#include "base/sort.h"
#include "base/text.h"
#include "import/framework/reading.h"

#define MODULE_SEPARATOR "######"

enum { TAG_IS_RETURN = 1, TAG_COUNT = 4 };

typedef struct {
    int64_t ticks;
    uint32_t thread;
    StrId name;
    StrId instance; /* For the call of a module, what tells it from others of its class. */
    bool is_return;
} Event;

typedef struct {
    Framework *capture;
    Arena *scratch;
    VEC(Event) names; /* Only their `name` and `instance`. */
    Map name_rows;
    VEC(Event) events;
} Tracer;

static StrId text(Tracer *tracer, Str bytes)
{
    return intern_untrusted(&tracer->capture->strings, bytes);
}

/* u64 key, then field 1 (2 in 6.0.rc3): a function, or CLASS######INSTANCE. */
static bool add_name(void *context, Str record)
{
    Tracer *tracer = context;
    Str fields[3];
    if (record.len < 8 || !tlv_split(str_skip(record, 8), fields, COUNT_OF(fields)))
        return false;

    Str name = fields[1].len ? fields[1] : fields[2];
    const char *separator = str_find(name, MODULE_SEPARATOR);
    Event named = {0};
    if (separator) {
        named.instance = text(tracer, str_skip(name, (size_t)(separator - name.at)));
        name = str_of(arena_printf(tracer->scratch, "nn.Module: %.*s", (int)(separator - name.at), name.at));
    }
    named.name = text(tracer, name);

    *VEC_ADD(tracer->scratch, &tracer->names) = named;
    *map_at(&tracer->name_rows, tracer->scratch, field_u64(record, 0)) = (uint32_t)tracer->names.count;
    return true;
}

static bool add_event(Tracer *tracer, Event event, Str record, size_t tag_at)
{
    event.ticks = field_i64(record, 0);
    event.thread = (uint32_t)field_u64(record, 8);
    event.is_return = record.at[tag_at] & TAG_IS_RETURN;
    if ((uint8_t)record.at[tag_at] >= TAG_COUNT)
        return false;

    *VEC_ADD(tracer->scratch, &tracer->events) = event;
    return true;
}

/* 0 time   8 thread   16 pid   24 key   32 tag */
static bool add_keyed_event(void *context, Str record)
{
    Tracer *tracer = context;
    uint32_t row = map_get(&tracer->name_rows, field_u64(record, 24));
    Event event = row ? tracer->names.at[row - 1]
                      : (Event){.name = intern_number(&tracer->capture->strings, field_u64(record, 24))};
    return add_event(tracer, event, record, 32);
}

/* 0 time   8 thread   16 pid   24 tag   then field 2, the name */
static bool add_named_event(void *context, Str record)
{
    Str fields[3];
    return record.len >= 25 && tlv_split(str_skip(record, 25), fields, COUNT_OF(fields)) &&
           add_event(context, (Event){.name = text(context, fields[2])}, record, 24);
}

/* 0 the position of an event   8 thread   16 pid   then fields 2 and 3, the instance and the class */
static bool mark_module_call(void *context, Str record)
{
    Tracer *tracer = context;
    Str fields[4];
    if (record.len < 24 || !tlv_split(str_skip(record, 24), fields, COUNT_OF(fields)) ||
        field_u64(record, 0) >= tracer->events.count)
        return false;

    Event *event = &tracer->events.at[field_u64(record, 0)];
    event->instance = text(tracer, fields[2]);
    event->name = text(tracer, fields[3]);
    return true;
}

typedef struct {
    Map instances, class_sizes;
    VEC(PythonFrame) stack;
} Replay;

/* A thread numbers the instances of each class as it meets them. */
static void name_module(Tracer *tracer, Replay *replay, const Event *event, PythonFrame *frame)
{
    uint32_t *number = map_at(&replay->instances, tracer->scratch, event->instance);
    if (!*number)
        *number = ++*map_at(&replay->class_sizes, tracer->scratch, event->name);

    frame->module = *number - 1;
    frame->name = text(tracer, str_of(arena_printf(tracer->scratch, "%s_%u",
                                                   framework_text(tracer->capture, event->name).at, frame->module)));
}

static void close_frame(Tracer *tracer, Replay *replay, int64_t ticks)
{
    PythonFrame frame = replay->stack.at[--replay->stack.count];
    frame.end_ns = ticks;
    *VEC_ADD(&tracer->capture->arena, &tracer->capture->frames) = frame;
}

/* Frames that are still open end with the thread's last event. */
static void replay_thread(Tracer *tracer, const Event *events, size_t count)
{
    Replay replay = {0};
    for (const Event *event = events; event < events + count; event++) {
        if (event->is_return && replay.stack.count)
            close_frame(tracer, &replay, event->ticks);
        if (event->is_return)
            continue;

        uint32_t parent = replay.stack.count ? VEC_LAST(&replay.stack)->id : 0;
        PythonFrame frame = {event->ticks, 0, event->thread, event->name, (uint32_t)(event - events), parent, NONE};
        if (event->instance)
            name_module(tracer, &replay, event, &frame);
        *VEC_ADD(tracer->scratch, &replay.stack) = frame;
    }

    while (replay.stack.count)
        close_frame(tracer, &replay, events[count - 1].ticks);
}

/* 0 pid   8 start   16 end */
static bool add_collection(void *context, Str record)
{
    Framework *capture = context;
    *VEC_ADD(&capture->arena, &capture->collections) = (Interval){field_i64(record, 8), field_i64(record, 16)};
    return true;
}

void torch_read_python(HostReader *host)
{
    Tracer tracer = {.capture = host->capture, .scratch = &host->scratch};
    host_file_read(host, TORCH_PYTHON_NAMES, add_name, &tracer);
    host_file_read(host, TORCH_PYTHON_EVENTS, add_keyed_event, &tracer);
    host_file_read(host, TORCH_NAMED_PYTHON_EVENTS, add_named_event, &tracer);
    host_file_read(host, TORCH_MODULE_CALLS, mark_module_call, &tracer);
    host_file_read(host, TORCH_COLLECTIONS, add_collection, host->capture);

    VEC_SORT_BY(&tracer.events, ticks);
    VEC_SORT_BY(&tracer.events, thread);
    const Event *events = tracer.events.at;
    for (size_t first = 0, end = 0; first < tracer.events.count; first = end) {
        while (end < tracer.events.count && events[end].thread == events[first].thread)
            end++;
        replay_thread(&tracer, events + first, end - first);
    }
}
