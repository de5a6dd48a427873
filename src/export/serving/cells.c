#include <time.h>

#include "base/number.h"
#include "base/text.h"
#include "codec/json_write.h"
#include "export/serving/results.h"

/* msServiceProfiler's dates are in China's time, wherever it runs. */
enum { ZONE_OFFSET_S = 8 * 3600 };

Buffer *cell_scratch(void)
{
    static _Thread_local Buffer buffers[8];
    static _Thread_local unsigned turn;
    Buffer *buffer = &buffers[turn++ % COUNT_OF(buffers)];
    buffer->len = 0;
    return buffer;
}

void date_text(Buffer *out, int64_t unix_ns, size_t length)
{
    static _Thread_local char seconds_text[32];
    static _Thread_local time_t known_second = -1;
    time_t second = unix_ns / 1000000000 + ZONE_OFFSET_S;
    if (second != known_second) {
        struct tm parts;
        strftime(seconds_text, sizeof seconds_text, "%Y-%m-%d %H:%M:%S", gmtime_r(&second, &parts));
        known_second = second;
    }

    char *at = buffer_room(out, DATE_SECONDS + NUMBER_ROOM);
    memcpy(at, seconds_text, DATE_SECONDS);
    put_uint(at + DATE_SECONDS, (uint64_t)(1000000 + unix_ns / 1000 % 1000000));
    at[DATE_SECONDS] = ':'; /* In place of the 1 that kept the zeros. */
    out->len += length;
}

Cell cell_date(int64_t unix_ns, size_t length)
{
    Buffer *text = cell_scratch();
    date_text(text, unix_ns, length);
    return cell_str(buffer_view(text));
}

bool moment_parse(const char *text, Moment *moment, Error *err)
{
    *moment = (Moment){text ? MOMENT_AFTER_START : MOMENT_NONE, 0};
    if (!text || (str_to_duration(str_of(text), &moment->ns) && moment->ns >= 0 && moment->ns < PROFILE_REACH_NS))
        return true;

    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d %H:%M:%S", &parts);
    Buffer *fraction = cell_scratch();
    buffer_printf(fraction, "0.%s", rest && *rest ? rest + 1 : "0");
    if (!rest || (*rest && !strchr(":.", *rest)) || parts.tm_year < 70 || parts.tm_year > 200 ||
        !str_to_scaled(buffer_view(fraction), 9, &moment->ns))
        return error_set(
            err, STATUS_INVALID,
            "'%s' is neither a duration such as 1.5s or 200ms, nor a time such as 2026-01-01 08:00:00:500000", text);

    *moment = (Moment){MOMENT_UNIX, moment->ns + ((int64_t)timegm(&parts) - ZONE_OFFSET_S) * 1000000000};
    return true;
}

void members_json(const Serving *capture, const Event *event, Buffer *out)
{
    if (event->has_list)
        json_open(out, '[');

    for (size_t i = 0; i < event->member_count; i++) {
        const Member *member = event_member(capture, event, i);
        if (member->share != SHARE_BARE)
            buffer_text(out, "{\"rid\":");
        json_string(out, serving_request_id(capture, member->request));
        buffer_str(out, event_share(capture, event, i)->json);
        if (member->share != SHARE_BARE)
            json_close(out, '}');
    }

    if (event->has_list)
        json_close(out, ']');
}

/* Takes a string that starts at `at`. JSON's escapes mean the same to Python. */
static const char *put_python_string(char **to, const char *at)
{
    char *out = *to;
    *out++ = '\'';
    for (at++; *at != '"'; *out++ = *at++) {
        if (*at == '\'')
            *out++ = '\\';
        else if (*at == '\\')
            *out++ = *at++;
    }
    *out++ = '\'';
    *to = out;
    return at + 1;
}

Cell cell_python(Str json)
{
    str_cut_suffix(&json, ",");
    Buffer *text = cell_scratch();
    char *out = buffer_room(text, 2 * json.len);

    for (const char *at = json.at; at < json.at + json.len;) {
        char c = *at;
        if (c == '"') {
            at = put_python_string(&out, at);
        } else if (c == 'n' || c == 't' || c == 'f') {
            Str word = str_of(c == 'n' ? "None" : c == 't' ? "True" : "False");
            memcpy(out, word.at, word.len);
            out += word.len;
            at += word.len;
        } else {
            *out++ = *at++;
            *out = ' ';
            out += c == ',' || c == ':';
        }
    }
    buffer_end_at(text, out);
    return cell_optional(buffer_view(text));
}

Cell cell_members(const Serving *capture, const Event *event)
{
    if (!event->has_list)
        return cell_ids(capture, event);

    Buffer *json = cell_scratch();
    members_json(capture, event, json);
    return cell_python(buffer_view(json));
}

Cell cell_ids(const Serving *capture, const Event *event)
{
    Buffer *text = cell_scratch();
    for (size_t i = 0; i < event->member_count; i++) {
        buffer_text(text, i ? "," : "");
        buffer_str(text, serving_request_id(capture, event_member(capture, event, i)->request));
    }
    return cell_optional(buffer_view(text));
}

Cell cell_nearest(double value, double unit)
{
    return isfinite(value) ? cell_real((double)round_exactly(value, unit) / unit) : cell_null();
}

Cell cell_kept(Arena *arena, Cell cell)
{
    return cell.kind == CELL_TEXT ? cell_str(arena_str(arena, cell_view(&cell))) : cell;
}
