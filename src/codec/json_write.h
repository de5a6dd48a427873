/* json_write.h: JSON into a buffer, with no state. Every value is followed by a comma, which the closing
 * bracket takes back; so any run of values can be made alone, on any thread, and joined to the others. */
#pragma once
#include "base/buffer.h"
#include "base/cell.h"

/* The inside of a string, and a whole one. `text` is valid UTF-8. No comma follows. */
void json_escape(Buffer *out, Str text);
void json_quote(Buffer *out, Str text);

void json_cell(Buffer *out, const Cell *cell);

static inline void json_string(Buffer *out, Str text)
{
    json_quote(out, text);
    buffer_char(out, ',');
}

/* For a path or an argument, which need not be UTF-8. */
void json_untrusted(Buffer *out, Str text);

static inline void json_int(Buffer *out, int64_t value)
{
    buffer_int(out, value);
    buffer_char(out, ',');
}

static inline void json_uint(Buffer *out, uint64_t value)
{
    buffer_uint(out, value);
    buffer_char(out, ',');
}

/* As a string, which JavaScript reads without rounding. */
static inline void json_quoted_uint(Buffer *out, uint64_t value)
{
    buffer_char(out, '"');
    buffer_uint(out, value);
    buffer_text(out, "\",");
}

/* NaN and infinity become null. */
void json_double(Buffer *out, double value);

/* Nanoseconds as a number of microseconds, or microseconds as a number of milliseconds. */
static inline void json_thousandths(Buffer *out, int64_t value)
{
    buffer_thousandths(out, value, 1);
    buffer_char(out, ',');
}

/* Microseconds in a string: as a double they would lose digits. */
static inline void json_instant(Buffer *out, int64_t unix_ns)
{
    buffer_char(out, '"');
    buffer_thousandths(out, unix_ns, 3);
    buffer_text(out, "\",");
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
    json_quote(out, key);
    buffer_char(out, ':');
    return out;
}

/* Takes back the comma after the last value. */
static inline void json_finish(Buffer *out)
{
    out->len -= out->len && out->at[out->len - 1] == ',';
}

static inline void json_open(Buffer *out, char bracket)
{
    buffer_char(out, bracket);
}

static inline void json_close(Buffer *out, char bracket)
{
    json_finish(out);
    buffer_add(out, (char[]){bracket, ','}, 2);
}
