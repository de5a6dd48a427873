#include "base/pool.h"
#include "base/sort.h"
#include "import/serving/reading.h"

typedef struct {
    Serving *capture;
    Notices *notices;
    Error *errors; /* One for each source; its status is 0 unless that failed. */
} Reading;

static void read_one(void *context, size_t index)
{
    Reading *reading = context;
    Error problem;
    if (!source_read(&reading->capture->sources.at[index], reading->notices, &problem))
        reading->errors[index] = problem;
}

static bool read_sources(Serving *capture, const PathList *databases, Notices *notices, Error *err)
{
    FOR_EACH (path, databases)
        *VEC_ADD(&capture->arena, &capture->sources) = (Source){.path = *path};

    Reading reading = {capture, notices, ARENA_ARRAY(&capture->arena, Error, databases->count)};
    parallel_for(databases->count, read_one, &reading);
    for (size_t i = 0; i < databases->count; i++) {
        if (reading.errors[i].status) {
            *err = reading.errors[i];
            return false;
        }
    }
    return true;
}

static uint64_t start_key(const void *event)
{
    return (uint64_t)(*(const Event *const *)event)->start_ns;
}

static void order_events(Serving *capture)
{
    capture->span_ns = INTERVAL_NONE;
    FOR_EACH (source, &capture->sources) {
        FOR_EACH (event, &source->events) {
            *VEC_ADD(&capture->arena, &capture->events) = event;
            capture->span_ns = interval_cover(capture->span_ns, (Interval){event->start_ns, event->end_ns});
        }
        FOR_EACH (op, &source->operators)
            capture->span_ns = interval_cover(capture->span_ns, (Interval){op->start_ns, op->end_ns});
    }
    VEC_SORT(&capture->events, start_key);
}

bool serving_read(Serving *capture, const char *path, const PathList *databases, Notices *notices, Error *err)
{
    *capture = (Serving){0};
    vocabulary_init(&capture->strings, &capture->arena);
    if (!serving_check_unlocked(databases, err) || !read_sources(capture, databases, notices, err) ||
        !processes_join(capture, path, err))
        return false;

    identities_join(capture);
    clocks_align(capture, path, notices);
    order_events(capture);
    if (capture->span_ns.start > capture->span_ns.end)
        return error_set(err, STATUS_INVALID,
                         "%s: its databases hold no events; was profiling on while the server ran?", path);

    identities_separate_reuses(capture);
    steps_find(capture);
    requests_measure(capture);
    drafts_judge(capture);
    cache_follow(capture);
    return true;
}

void serving_free(Serving *capture)
{
    FOR_EACH (source, &capture->sources)
        arena_free(&source->arena);
    arena_free(&capture->arena);
}

bool event_holds(const Serving *capture, const Event *event, uint32_t request)
{
    for (size_t i = 0; i < event->member_count; i++)
        if (event_member(capture, event, i)->request == request)
            return true;
    return false;
}

const Json *event_json(const Serving *capture, const Event *event, Arena *arena)
{
    Str members = event_attributes(capture, event)->json;
    char *text = arena_take(arena, members.len + 2, 1);
    size_t end = MAX(members.len, 1);
    memcpy(text + 1, members.at, members.len);
    text[0] = '{';
    text[end] = '}';

    const Json *root;
    Error impossible;
    json_parse(arena, (Str){text, end + 1}, &root, &impossible);
    return root;
}
