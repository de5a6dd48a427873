/* The file passes through in batches. While one thread reads the next batch, the others scan stretches of this one,
 * each from a guess at where an event starts. A stretch that does not begin where the one before it stopped is scanned
 * again, so a wrong guess costs only time. */
#include "codec/trace_read.h"

#include <inttypes.h>

#include "base/pool.h"
#include "base/progress.h"
#include "base/text.h"
#include "codec/input.h"
#include "codec/json_cursor.h"
#include "codec/trace_scan.h"

#define BATCH_SIZE (4 * MIB)
#define STRETCH_SIZE (128 * KIB)
#define HEADROOM (64 * KIB) /* Before each batch, for what is left of the last. */
#define LONGEST_VALUE (64 * MIB)
#define MOST_ROWS (UINT32_MAX / 4)

enum { STRETCHES = BATCH_SIZE / STRETCH_SIZE };

typedef enum { STAGE_START, STAGE_MEMBERS, STAGE_EVENTS, STAGE_DONE, STAGE_LOST } Stage;

typedef struct {
    TraceLog *log;
    Input input;
    Buffer batch, next, members;
    bool has_next, is_last, is_object, has_list;
    const char *at, *end;
    uint64_t bytes_seen; /* Up to `end`. */
    Stage stage;

    TraceScan scans[STRETCHES];
    size_t stretch_count;
    uint64_t first_damage, damage_count;
} Reader;

void trace_log_init(TraceLog *log, const TraceKey *keys)
{
    *log = (TraceLog){.keys = keys, .only_counts = !keys};
    interner_init(&log->strings, &log->arena);
    interner_init(&log->site_keys, &log->arena);
    if (keys)
        trace_keys_index(log);
}

void trace_log_free(TraceLog *log)
{
    arena_free(&log->arena);
}

/* ---- Batches ---- */

static void read_next(Reader *reader)
{
    reader->next.len = 0;
    char *room = buffer_room(&reader->next, HEADROOM + BATCH_SIZE + JSON_CURSOR_PADDING) + HEADROOM;
    reader->next.len = input_read(&reader->input, room, BATCH_SIZE);
    reader->has_next = true;
    progress_advance(reader->input.gzip ? 0 : reader->next.len);
}

/* Puts the next batch behind what is unread. */
static void advance(Reader *reader)
{
    if (!reader->has_next)
        read_next(reader);

    size_t left = (size_t)(reader->end - reader->at), added = reader->next.len;
    size_t offset = MAX(left, HEADROOM);
    if (offset > HEADROOM) {
        buffer_room(&reader->next, offset + JSON_CURSOR_PADDING);
        memmove(reader->next.at + offset, reader->next.at + HEADROOM, added);
    }

    char *fresh = reader->next.at + offset;
    memcpy(fresh - left, reader->at, left);
    memset(fresh + added, 0, JSON_CURSOR_PADDING);
    reader->at = fresh - left;
    reader->end = fresh + added;
    reader->bytes_seen += added;
    reader->is_last = added < BATCH_SIZE;
    reader->has_next = false;

    Buffer used = reader->batch;
    reader->batch = reader->next;
    reader->next = used;
}

static uint64_t offset_of(const Reader *reader, const char *at)
{
    return reader->bytes_seen - (uint64_t)(reader->end - at);
}

/* ---- The list of events ---- */

static const char *stretch_start(const Reader *reader, size_t stretch)
{
    return stretch < reader->stretch_count ? reader->at + stretch * STRETCH_SIZE : reader->end;
}

static TraceText text_in_view(const Reader *reader)
{
    size_t size = (size_t)(reader->end - reader->at);
    return (TraceText){reader->end, reader->is_last ? reader->end : reader->end - MIN(size, LONGEST_VALUE)};
}

static void work_on_batch(void *context, size_t task)
{
    Reader *reader = context;
    if (task == 0) {
        if (!reader->is_last && !reader->has_next)
            read_next(reader);
        return;
    }

    const char *from = stretch_start(reader, task - 1), *limit = stretch_start(reader, task);
    const char *begin = task == 1 ? from : trace_guess_event(reader->at, from, limit);
    trace_scan(&reader->scans[task - 1], reader->log, begin, limit, text_in_view(reader));
}

/* Returns whether the list has ended. */
static bool take_events(Reader *reader)
{
    reader->stretch_count = MIN(divide_up((size_t)(reader->end - reader->at), STRETCH_SIZE), (size_t)STRETCHES);
    parallel_for(1 + reader->stretch_count, work_on_batch, reader);

    const char *at = reader->at;
    ScanEnd ending = SCAN_AT_LIMIT;
    for (size_t i = 0; i < reader->stretch_count && ending == SCAN_AT_LIMIT; i++) {
        TraceScan *scan = &reader->scans[i];
        if (scan->begin != at)
            trace_scan(scan, reader->log, at, stretch_start(reader, i + 1), text_in_view(reader));

        trace_scan_join(scan, reader->log);
        if (scan->damage_count && !reader->damage_count)
            reader->first_damage = offset_of(reader, scan->first_damage);
        reader->damage_count += scan->damage_count;
        at = scan->stop;
        ending = scan->ending;
    }

    reader->at = at + (ending == SCAN_AT_LIST_END);
    if (ending == SCAN_AT_LIST_END)
        reader->stage = reader->is_object ? STAGE_MEMBERS : STAGE_DONE;
    return ending == SCAN_AT_LIST_END;
}

/* ---- What surrounds it. Each step returns false when it needs more text. ---- */

static bool lose_track(Reader *reader, const char *at)
{
    reader->stage = at < reader->end ? STAGE_LOST : reader->stage;
    return at < reader->end;
}

static bool take_start(Reader *reader)
{
    const char *at = json_pass_space(without_byte_order_mark((Str){reader->at, (size_t)(reader->end - reader->at)}).at);
    if (*at != '{' && *at != '[')
        return lose_track(reader, at);

    reader->is_object = *at == '{';
    reader->has_list = !reader->is_object;
    reader->stage = reader->is_object ? STAGE_MEMBERS : STAGE_EVENTS;
    reader->at = at + 1;
    return true;
}

static bool take_member(Reader *reader)
{
    const char *start = json_pass_space(reader->at), *at = start;
    if (*at == ',' || *at == '}') {
        reader->stage = *at == '}' ? STAGE_DONE : STAGE_MEMBERS;
        reader->at = at + 1;
        return true;
    }

    Str key;
    if (!json_take_key(&at, &key))
        return lose_track(reader, at);
    if (str_is(key, "traceEvents") && *at == '[') {
        reader->has_list = true;
        reader->stage = STAGE_EVENTS;
        reader->at = at + 1;
        return true;
    }

    at = json_value_end(at);
    if (!*at)
        return lose_track(reader, at);

    if (reader->members.len < LONGEST_VALUE) {
        buffer_add(&reader->members, start, (size_t)(at - start));
        buffer_char(&reader->members, ',');
    }
    reader->at = at;
    return true;
}

static bool has_room(const Reader *reader)
{
    const TraceLog *log = reader->log;
    return log->events.count < MOST_ROWS && log->arguments.count < MOST_ROWS;
}

static void take_all(Reader *reader)
{
    while (reader->stage < STAGE_DONE && has_room(reader)) {
        bool moved = reader->stage == STAGE_EVENTS    ? take_events(reader)
                     : reader->stage == STAGE_MEMBERS ? take_member(reader)
                                                      : take_start(reader);
        if (!moved && (reader->is_last || (size_t)(reader->end - reader->at) > LONGEST_VALUE))
            return;
        if (!moved)
            advance(reader);
    }
}

/* ---- The whole ---- */

static const char *describe_damage(const Reader *reader)
{
    Arena *arena = &reader->log->arena;
    const char *ending = reader->input.problem         ? reader->input.problem
                         : reader->stage == STAGE_DONE ? NULL
                         : reader->stage == STAGE_LOST ? "not JSON from here on, or nested too deeply"
                         : reader->is_last             ? "the trace is cut off"
                                                       : "no value ends within 64 MiB, the limit";
    if (ending)
        ending = arena_printf(arena, "byte %" PRIu64 ": %s", offset_of(reader, reader->at), ending);
    if (!reader->damage_count)
        return ending;

    return arena_printf(arena, "byte %" PRIu64 ": %" PRIu64 " unreadable event%s%s%s", reader->first_damage,
                        reader->damage_count, reader->damage_count == 1 ? "" : "s, from here on", ending ? "; " : "",
                        ending ? ending : "");
}

static void keep_members(Reader *reader)
{
    TraceLog *log = reader->log;
    Buffer *members = &reader->members;
    members->len -= members->len > 1;
    buffer_char(members, '}');

    Error ignored; /* The members before a bad one are kept. */
    json_parse(&log->arena, arena_str(&log->arena, buffer_view(members)), &log->members, &ignored);
}

bool trace_log_read(TraceLog *log, const char *path, const char **damage, Error *err)
{
    Reader reader = {.log = log};
    if (!input_open(&reader.input, path, err))
        return false;

    reader.at = reader.end = "";
    progress_expect(reader.input.stored_size);
    buffer_char(&reader.members, '{');
    advance(&reader);

    take_all(&reader);
    keep_members(&reader);
    *damage = describe_damage(&reader);
    log->file_count++;
    progress_advance(reader.input.gzip ? reader.input.stored_size : 0);

    for (size_t i = 0; i < STRETCHES; i++)
        trace_scan_free(&reader.scans[i]);
    buffer_free(&reader.batch);
    buffer_free(&reader.next);
    buffer_free(&reader.members);
    input_close(&reader.input);

    if (!has_room(&reader))
        return error_set(err, STATUS_INVALID, "%s: more than %u events or arguments, the limit", path, MOST_ROWS);
    return reader.has_list || error_set(err, STATUS_INVALID, "%s: %s", path, *damage ? *damage : "has no traceEvents");
}
