/* json_write.h: JSON into a buffer, with no state. Every value is followed by a comma, which the closing
 * bracket takes back; so any run of values can be made alone, on any thread, and joined to the others. */
#pragma once
#include <math.h>

#include "base/buffer.h"
#include "base/cell.h"
#include "base/scan.h"
#include "codec/json_read.h"

/* The inside of a string. `text` is valid UTF-8. */
void json_escape(Buffer *out, Str text);

void json_cell(Buffer *out, const Cell *cell);

/* Ends a value that was written from `buffer_room` up to `at`. */
ALWAYS_INLINE void json_end_value(Buffer *out, char *at)
{
    *at = ',';
    buffer_end_at(out, at + 1);
}

ALWAYS_INLINE void json_end_string(Buffer *out, char *at)
{
    *at = '"';
    json_end_value(out, at + 1);
}

ALWAYS_INLINE char *json_begin_string(Buffer *out, size_t room)
{
    char *at = buffer_room(out, room + 3);
    *at = '"';
    return at + 1;
}

void json_string(Buffer *out, Str text);

/* A value that was read from valid UTF-8, without its spaces. */
void json_value(Buffer *out, const Json *value);

/* For a path or an argument, which need not be UTF-8. */
void json_untrusted(Buffer *out, Str text);

/* A list of such texts. */
void json_texts(Buffer *out, const char *const *texts, size_t count);

ALWAYS_INLINE void json_int(Buffer *out, int64_t value)
{
    json_end_value(out, put_int(buffer_room(out, NUMBER_ROOM), value));
}

ALWAYS_INLINE void json_uint(Buffer *out, uint64_t value)
{
    json_end_value(out, put_uint(buffer_room(out, NUMBER_ROOM), value));
}

/* As a string, which JavaScript reads without rounding. */
ALWAYS_INLINE void json_quoted_uint(Buffer *out, uint64_t value)
{
    json_end_string(out, put_uint(json_begin_string(out, NUMBER_ROOM), value));
}

ALWAYS_INLINE void json_quoted_int(Buffer *out, int64_t value)
{
    json_end_string(out, put_int(json_begin_string(out, NUMBER_ROOM), value));
}

/* NaN or an infinity, as the string that protobuf's JSON has for it. */
static inline void json_quoted_special(Buffer *out, double value)
{
    buffer_text(out, isnan(value) ? "\"NaN\"," : value > 0 ? "\"Infinity\"," : "\"-Infinity\",");
}

/* NaN and infinity become null. */
void json_double(Buffer *out, double value);

/* Nanoseconds as a number of microseconds, or microseconds as a number of milliseconds. */
ALWAYS_INLINE void json_thousandths(Buffer *out, int64_t value)
{
    json_end_value(out, put_thousandths(buffer_room(out, NUMBER_ROOM), value, 1));
}

/* Microseconds in a string: as a double they would lose digits. */
ALWAYS_INLINE void json_instant(Buffer *out, int64_t unix_ns)
{
    json_end_string(out, put_thousandths(json_begin_string(out, NUMBER_ROOM), unix_ns, 3));
}

static inline void json_bool(Buffer *out, bool value)
{
    buffer_text(out, value ? "true," : "false,");
}

static inline void json_null(Buffer *out)
{
    buffer_text(out, "null,");
}

/* `key` needs no escaping. Returns `out`, so that a member is one line: json_int(json_key(out, "id"), 7). */
ALWAYS_INLINE Buffer *json_key(Buffer *out, const char *key)
{
    size_t length = strlen(key);
    char *at = buffer_room(out, length + 3);
    out->len += length + 3;

    at[0] = '"';
    memcpy(at + 1, key, length);
    at[length + 1] = '"';
    at[length + 2] = ':';
    return out;
}

static inline Buffer *json_any_key(Buffer *out, Str key)
{
    json_string(out, key);
    out->at[out->len - 1] = ':';
    return out;
}

/* Takes back the comma after the last value. */
ALWAYS_INLINE void json_finish(Buffer *out)
{
    out->len -= out->len && out->at[out->len - 1] == ',';
}

ALWAYS_INLINE void json_open(Buffer *out, char bracket)
{
    buffer_char(out, bracket);
}

ALWAYS_INLINE void json_close(Buffer *out, char bracket)
{
    json_finish(out);
    buffer_add(out, (char[]){bracket, ','}, 2);
}
