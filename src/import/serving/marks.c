/* The oldest layout: msprof's marks, on its clock, with long messages in fragments. */
#include "base/number.h"
#include "base/text.h"
#include "codec/input.h"
#include "import/serving/reading.h"

typedef struct {
    int64_t unix_ns, ticks; /* One moment on both clocks. */
    double ns_per_tick;
} MarkClock;

static int64_t logged_number(Str log, const char *label)
{
    int64_t number = 0;
    while (log.len) {
        Str line = str_split(&log, '\n');
        if (str_is(str_trim(str_split(&line, ':')), label))
            str_to_i64(str_trim(line), &number);
    }
    return believable_time(number);
}

static bool read_clock(Source *source, Arena *arena, MarkClock *clock, Error *err)
{
    const Json *info, *start;
    if (!json_parse_file(arena, serving_side_file(arena, source->path, "info.json"), &info, err) ||
        !json_parse_file(arena, serving_side_file(arena, source->path, "start_info"), &start, err))
        return false;

    source->host = interner_keep(&source->strings, json_text(json_get(info, "hostname")));
    int64_t begin_us = MIN(believable_time(json_integer(json_get(start, "collectionTimeBegin"), 0)), INT64_MAX / 4000);
    int64_t monotonic_ns = believable_time(json_integer(json_get(start, "clockMonotonicRaw"), 0));
    double megahertz = json_real(json_get(json_first(json_get(info, "CPU")), "Frequency"), 0);
    *clock = (MarkClock){begin_us * 1000, monotonic_ns, 1};
    if (megahertz <= 0)
        return true;

    Str log;
    if (!input_read_all(arena, serving_side_file(arena, source->path, "host_start.log"), MIB, &log, err))
        return false;
    *clock = (MarkClock){believable_time(clock->unix_ns + logged_number(log, "clock_monotonic_raw") - monotonic_ns),
                         logged_number(log, "cntvct"), 1000 / megahertz};
    return true;
}

static int64_t unix_time(const MarkClock *clock, int64_t ticks)
{
    return clock->unix_ns + round_exactly((double)(believable_time(ticks) - clock->ticks) * clock->ns_per_tick, 1);
}

typedef struct {
    Arena *arena;
    Map numbers;
    VEC(Buffer) texts;
} Fragments;

static void join_fragments(Fragments *fragments, SqliteReader *reader)
{
    FOR_EACH_ROW (reader,
                  "SELECT DISTINCT message, start_time FROM MsprofTxEx WHERE message GLOB 'span=*' ORDER BY 2") {
        Str text = sqlite_reader_text(reader, 0);
        uint64_t mark;
        if (!str_cut_prefix(&text, "span=") || !str_to_u64(str_split(&text, '*'), &mark))
            continue;

        uint32_t number = map_number(&fragments->numbers, fragments->arena, mark);
        if (number == fragments->texts.count)
            *VEC_ADD(fragments->arena, &fragments->texts) = (Buffer){0};
        buffer_str(&fragments->texts.at[number], text);
    }
}

static void read_marks(MessageReader *messages, SqliteReader *reader, const MarkClock *clock,
                       const Fragments *fragments)
{
    Buffer message = {0};
    reader->damaged |=
        !sqlite_reader_query(reader, "SELECT DISTINCT start_time, end_time, pid, tid, event_type, mark_id, "
                                     "message FROM MsprofTxEx WHERE message NOT GLOB 'span=*'");
    while (sqlite_reader_next(reader)) {
        Str own = sqlite_reader_text(reader, 6), none = str_of("");
        bool is_range = str_is(sqlite_reader_text(reader, 4), "start/end");
        bool is_name = is_range || !memchr(own.at, ':', own.len);
        uint32_t number = map_find_number(&fragments->numbers, (uint64_t)sqlite_reader_int(reader, 5));

        message.len = 0;
        buffer_str(&message, is_name ? none : own);
        buffer_str(&message, number < fragments->texts.count ? buffer_view(&fragments->texts.at[number]) : none);
        message_add(messages,
                    &(EventRow){unix_time(clock, sqlite_reader_int(reader, 0)),
                                unix_time(clock, sqlite_reader_int(reader, 1)), sqlite_reader_int(reader, 2),
                                sqlite_reader_int(reader, 3), message.len ? none : own, none, buffer_view(&message)});
    }
    buffer_free(&message);
}

void marks_read(MessageReader *messages, SqliteReader *reader, Notices *notices)
{
    Arena arena = {0};
    Fragments fragments = {.arena = &arena};
    MarkClock clock;
    Error problem;

    if (read_clock(messages->source, &arena, &clock, &problem)) {
        join_fragments(&fragments, reader);
        read_marks(messages, reader, &clock, &fragments);
    } else {
        notice(notices, NOTICE_DAMAGE, messages->source->path, "left out, as its clock is unknown: %s",
               problem.message);
    }

    FOR_EACH (text, &fragments.texts)
        buffer_free(text);
    arena_free(&arena);
}
