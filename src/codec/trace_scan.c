#include "codec/trace_scan.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "codec/json_cursor.h"

/* Marks a position in the scan's `unknown`, in place of an id. */
#define UNKNOWN UINT32_C(0x80000000)

/* No duration is longer than 26 days, so that times can be added. */
#define LONGEST_NS (INT64_MAX / 4000)
#define LATEST_US (INT64_MAX / 2000)

typedef enum { PART_PROCESS, PART_THREAD, PART_CATEGORY, PART_NAME, SITE_PARTS } SitePart;

/* An event's members as they are written. */
typedef struct {
    Str parts[SITE_PARTS];
    Str phase, time, duration, id, binding;
    const char *arguments;
} Members;

/* ---- Values ---- */

typedef struct {
    int64_t ns;
    int64_t rest_ps;
} Instant;

ALWAYS_INLINE const char *take_digits(const char *at, uint64_t *value)
{
    for (*value = 0; (uint8_t)(*at - '0') < 10; at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

static bool read_odd_microseconds(Str text, Instant *time)
{
    double us;
    if (!str_to_double(text, &us) || fabs(us) > (double)LATEST_US)
        return false;

    double ns = floor(us * 1000);
    *time = (Instant){(int64_t)ns, (int64_t)((us * 1000 - ns) * 1000)};
    return true;
}

/* Exact, and rounded to a picosecond: some writers print 36.729 as 36.728999999999999. */
ALWAYS_INLINE bool read_microseconds(Str text, Instant *time)
{
    uint64_t us, ps = 0;
    const char *at = take_digits(text.at, &us);
    bool is_plain = at > text.at && at - text.at < 18 && us <= LATEST_US;

    if (*at == '.') {
        static const uint32_t weights[] = {100000, 10000, 1000, 100, 10, 1};
        size_t place = 0;
        for (at++; (uint8_t)(*at - '0') < 10; at++, place++)
            ps += place < COUNT_OF(weights) ? (uint64_t)(*at - '0') * weights[place]
                                            : place == COUNT_OF(weights) && *at >= '5';
    }

    if (!is_plain || at != text.at + text.len)
        return read_odd_microseconds(text, time);
    *time = (Instant){(int64_t)(us * 1000 + ps / 1000), (int64_t)(ps % 1000)};
    return true;
}

static bool read_number(Str text, double *number)
{
    uint64_t whole;
    if (!text.len || text.len > 15 || take_digits(text.at, &whole) != text.at + text.len)
        return str_to_double(text, number);

    *number = (double)whole;
    return true;
}

static uint32_t unknown_id(TraceScan *scan, Str text)
{
    *VEC_ADD(&scan->arena, &scan->unknown) = text;
    return UNKNOWN | (uint32_t)(scan->unknown.count - 1);
}

static StrId text_id(TraceScan *scan, const TraceLog *log, Str written)
{
    StrId id;
    Str text = written.len && written.at[0] == '[' ? written : json_unescaped(&scan->round, json_unquoted(written));
    return interner_find(&log->strings, text, &id) ? id : unknown_id(scan, text);
}

/* ---- Arguments ---- */

/* The text around `name` can be read. */
ALWAYS_INLINE uint64_t key_hash(Str name)
{
    uint64_t head = load_u64((const uint8_t *)name.at);
    if (name.len < 8)
        return head & ((UINT64_C(1) << 8 * name.len) - 1);
    return head + 31 * load_u64((const uint8_t *)name.at + name.len - 8) + name.len;
}

void trace_keys_index(TraceLog *log)
{
    map_reserve(&log->key_numbers, &log->arena, 256);
    for (const TraceKey *key = log->keys; key->name; key++) {
        Str padded = {arena_printf(&log->arena, "%-8s", key->name), strlen(key->name)};
        *map_at(&log->key_numbers, &log->arena, key_hash(padded)) = (uint32_t)(key - log->keys) + 1;
    }
}

static void keep_argument(TraceScan *scan, const TraceLog *log, const TraceKey *key, Str name, Str value)
{
    TraceArgument argument = {.key = key->key};
    if (!str_is(name, key->name) || str_is(value, "null"))
        return;

    if (key->is_text)
        argument.text = text_id(scan, log, value);
    if (key->is_text || read_number(json_unquoted(value), &argument.number))
        *VEC_ADD(&scan->arena, &scan->arguments) = argument;
}

static void keep_series(TraceScan *scan, const TraceLog *log, Str name, Str value)
{
    TraceArgument argument = {.key = TRACE_SERIES};
    if (read_number(json_unquoted(value), &argument.number)) {
        argument.text = text_id(scan, log, name);
        *VEC_ADD(&scan->arena, &scan->arguments) = argument;
    }
}

ALWAYS_INLINE bool read_arguments(TraceScan *scan, const TraceLog *log, const char **cursor, bool are_series)
{
    const char *at = json_pass_space(*cursor + 1);
    bool ok = true;
    for (Str name; ok && *at != '}' && (ok = json_take_key(&at, &name)); ok = json_take_separator(&at)) {
        Str value = {at, (size_t)(json_value_end(at) - at)};
        uint32_t number = map_get(&log->key_numbers, key_hash(name));
        at += value.len;

        if (are_series)
            keep_series(scan, log, name, value);
        else if (number)
            keep_argument(scan, log, &log->keys[number - 1], name, value);
    }

    *cursor = at + ok;
    return ok;
}

/* ---- Events ---- */

#define KEY(a, b, c, d) ((uint64_t)(a) | (uint64_t)(b) << 8 | (uint64_t)(c) << 16 | (uint64_t)(d) << 24)

/* Ids are compared as text. A table library writes a whole number as 5.0 where its column has gaps. */
ALWAYS_INLINE Str as_id(Str value)
{
    bool is_number = value.at[value.len] != '"';
    return is_number && str_ends_with(value, ".0") ? (Str){value.at, value.len - 2} : value;
}

ALWAYS_INLINE void keep_member(Members *members, Str name, Str value)
{
    uint64_t key = key_hash(name);
    if (key == KEY('p', 'h', 0, 0))
        members->phase = value;
    else if (key == KEY('t', 's', 0, 0))
        members->time = value;
    else if (key == KEY('p', 'i', 'd', 0))
        members->parts[PART_PROCESS] = as_id(value);
    else if (key == KEY('t', 'i', 'd', 0))
        members->parts[PART_THREAD] = as_id(value);
    else if (key == KEY('n', 'a', 'm', 'e'))
        members->parts[PART_NAME] = value;
    else if (key == KEY('c', 'a', 't', 0))
        members->parts[PART_CATEGORY] = value;
    else if (key == KEY('d', 'u', 'r', 0))
        members->duration = value;
    else if (key == KEY('i', 'd', 0, 0))
        members->id = as_id(value);
    else if (key == KEY('b', 'p', 0, 0))
        members->binding = value;
}

static bool read_members(TraceScan *scan, const TraceLog *log, const char **cursor, Members *members)
{
    const char *at = json_pass_space(*cursor + 1);
    bool ok = true;
    for (Str name; ok && *at != '}' && (ok = json_take_key(&at, &name)); ok = ok && json_take_separator(&at)) {
        if (*at == '{' && str_is(name, "args")) {
            members->arguments = at;
            ok = read_arguments(scan, log, &at, false);
        } else {
            Str value = {at, (size_t)(json_value_end(at) - at)};
            keep_member(members, name, json_unquoted(value));
            at += value.len;
        }
    }

    *cursor = at + ok;
    return ok;
}

/* A site's key is the file's number, the phase, and its parts, each ended by a zero. */
static uint32_t site_id(TraceScan *scan, const TraceLog *log, const Members *members, char phase)
{
    size_t size = sizeof log->file_count + 1 + SITE_PARTS;
    for (SitePart part = 0; part < SITE_PARTS; part++)
        size += members->parts[part].len;

    char *key = buffer_room(&scan->site_key, size + sizeof(JsonBlock)), *at = key + sizeof log->file_count;
    memcpy(key, &log->file_count, sizeof log->file_count);
    *at++ = phase;
    for (SitePart part = 0; part < SITE_PARTS; part++) {
        Str text = members->parts[part];
        for (size_t i = 0; i < text.len; i += sizeof(JsonBlock))
            memcpy(at + i, text.at + i, sizeof(JsonBlock));
        at += text.len;
        *at++ = '\0';
    }

    StrId id;
    if (interner_find(&log->site_keys, (Str){key, size}, &id))
        return id - 1;
    return unknown_id(scan, arena_str(&scan->round, (Str){key, size}));
}

static bool is_flow(char phase)
{
    return phase == 's' || phase == 't' || phase == 'f';
}

/* False for an event that should have a time and has none. */
static bool add_event(TraceScan *scan, const TraceLog *log, Members *members, size_t first_argument)
{
    char phase = members->phase.at[0];
    Instant start = {0}, length = {0};
    if (phase != 'M' && !(members->time.len && read_microseconds(members->time, &start)))
        return false;
    if (members->duration.len && !read_microseconds(members->duration, &length))
        return false;

    scan->timed_count += phase != 'M';
    if (log->only_counts)
        return true;

    if (phase == 'C' && members->arguments) {
        scan->arguments.count = first_argument;
        read_arguments(scan, log, &members->arguments, true);
    }
    if (is_flow(phase) && members->parts[PART_CATEGORY].len) /* Some writers number each flow's name. */
        members->parts[PART_NAME].len = 0;

    TraceEvent event = {
        .start_ns = start.ns,
        .duration_ps = length.ns < 0 ? 0 : MIN(length.ns, LONGEST_NS) * 1000 + length.rest_ps,
        .site = site_id(scan, log, members, phase),
        .first_argument = (uint32_t)first_argument,
        .start_rest_ps = (uint16_t)start.rest_ps,
        .argument_count = (uint8_t)MIN(scan->arguments.count - first_argument, UINT8_MAX),
        .binds_to_enclosing = members->binding.len,
    };
    if (phase != 'X' && members->id.len)
        event.id = XXH3_64bits(members->id.at, members->id.len);
    *VEC_ADD(&scan->arena, &scan->events) = event;
    return true;
}

static void note_damage(TraceScan *scan, const char *at)
{
    scan->first_damage = scan->damage_count++ ? scan->first_damage : at;
}

/* False if it is not JSON; the cursor is then on the fault. */
static bool read_event(TraceScan *scan, const TraceLog *log, const char **cursor)
{
    const char *start = *cursor;
    size_t first_argument = scan->arguments.count;
    Members members = {0};
    bool ok = *start == '{' && read_members(scan, log, cursor, &members);

    if (ok && members.phase.len && !add_event(scan, log, &members, first_argument))
        note_damage(scan, start);
    return ok;
}

const char *trace_guess_event(const char *text, const char *from, const char *limit)
{
    for (const char *at = from; at < limit && (at = memchr(at, '{', (size_t)(limit - at))); at++) {
        const char *before = at;
        while (before > text && (json_is_space(before[-1]) || before[-1] == ','))
            before--;
        if (before > text && before[-1] == '}')
            return at;
    }
    return limit;
}

static const char *pass_separators(const char *at)
{
    while (*(at = json_pass_space(at)) == ',')
        at++;
    return at;
}

void trace_scan(TraceScan *scan, const TraceLog *log, const char *begin, const char *limit, TraceText text)
{
    arena_reset(&scan->round);
    scan->events.count = scan->arguments.count = scan->unknown.count = scan->damage_count = scan->timed_count = 0;
    scan->begin = begin;
    scan->ending = SCAN_AT_LIMIT;

    const char *at = pass_separators(begin);
    for (; at < limit && *at != ']'; at = pass_separators(at)) {
        const char *start = at;
        if (read_event(scan, log, &at))
            continue;

        bool is_bad = at < text.end || start < text.overdue;
        const char *next = is_bad ? trace_guess_event(start, start + 1, text.end) : text.end;
        if (next == text.end) {
            scan->ending = SCAN_AT_TEXT_END;
            at = start;
            break;
        }
        note_damage(scan, start);
        at = next;
    }

    scan->stop = at;
    if (*at == ']')
        scan->ending = SCAN_AT_LIST_END;
}

/* ---- Joining ---- */

static uint32_t add_site(TraceLog *log, Str key)
{
    uint32_t site = intern(&log->site_keys, key) - 1;
    if (site < log->sites.count)
        return site;

    StrId parts[SITE_PARTS];
    Str rest = str_skip(key, sizeof log->file_count + 1);
    for (SitePart part = 0; part < SITE_PARTS; part++)
        parts[part] = intern_untrusted(&log->strings, json_unescaped(&log->arena, str_split(&rest, '\0')));

    *VEC_ADD(&log->arena, &log->sites) = (TraceSite){parts[PART_PROCESS], parts[PART_THREAD], parts[PART_CATEGORY],
                                                     parts[PART_NAME],    log->file_count,    key.at[sizeof(uint32_t)]};
    return site;
}

void trace_scan_join(const TraceScan *scan, TraceLog *log)
{
    log->timed_count += scan->timed_count;
    VEC_RESERVE(&log->arena, &log->events, log->events.count + scan->events.count);

    FOR_EACH (scanned, &scan->events) {
        TraceEvent event = *scanned;
        if (event.site & UNKNOWN)
            event.site = add_site(log, scan->unknown.at[event.site ^ UNKNOWN]);
        event.first_argument = (uint32_t)log->arguments.count;
        log->events.at[log->events.count++] = event;

        for (uint32_t i = 0; i < event.argument_count; i++) {
            TraceArgument argument = scan->arguments.at[scanned->first_argument + i];
            if (argument.text & UNKNOWN)
                argument.text = intern_untrusted(&log->strings, scan->unknown.at[argument.text ^ UNKNOWN]);
            *VEC_ADD(&log->arena, &log->arguments) = argument;
        }
    }
}

void trace_scan_free(TraceScan *scan)
{
    arena_free(&scan->arena);
    arena_free(&scan->round);
    buffer_free(&scan->site_key);
}
