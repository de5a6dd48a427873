/* The names of all counters of a TPU model, which XProf's dialog for taking a profile offers. They are the vendor's
 * list, so they come from the user's own copy of its package, where a C++ header has them as "NAME = 123,". */
#include "app/server/server.h"
#include "base/text.h"
#include "codec/input.h"

#define LARGEST_HEADER (16 * MIB)

static Str without_comments(Arena *arena, Str text)
{
    char *kept = arena_take(arena, text.len + 1, 1);
    size_t length = 0;
    while (text.len) {
        Str line = str_split(&text, '\n');
        const char *comment = str_find(line, "//");
        line.len = comment ? (size_t)(comment - line.at) : line.len;
        memcpy(kept + length, line.at, line.len);
        length += line.len;
    }
    return (Str){kept, length};
}

static void put_counters(Buffer *out, Arena *arena, Str header)
{
    header = without_comments(arena, header);
    Str before = str_split(&header, '}');
    for (Str members = str_after_last(before, '{'); members.len;) {
        uint64_t id;
        Str member = str_split(&members, ','), name = str_trim(str_split(&member, '='));
        if (!str_to_u64(str_trim(member), &id))
            continue;

        json_open(out, '{');
        json_untrusted(json_key(out, "name"), str_of(arena_copy_lower(arena, name)));
        json_uint(json_key(out, "val"), id);
        json_close(out, '}');
    }
}

bool reply_with_counter_names(Visit *visit, Error *err)
{
    const char *model = query_value(&visit->query, "device_type", "");
    if (strcmp(model, "v6e") != 0 && strcmp(model, "v7x") != 0)
        return error_set(err, STATUS_INVALID, "names_only needs device_type=v6e or device_type=v7x");

    Error missing;
    Str header;
    Arena *arena = visit->arena;
    const char *pages = visit->server->xprof_ui ? visit->server->xprof_ui : find_xprof_ui(arena, NULL, &missing);
    const char *path = pages ? arena_printf(arena, "%s/../utils/tpu_counter_ids_%s.h", pages, model) : NULL;

    Buffer out = {0};
    json_open(&out, '[');
    if (path && input_read_all(arena, path, LARGEST_HEADER, &header, &missing)) {
        put_counters(&out, arena, header);
    } else {
        Notices notices;
        notices_init(&notices);
        notice(&notices, NOTICE_WARNING, "perf_counters", "there is no list of names: %s", missing.message);
        server_report(&notices);
        notices_free(&notices);
    }
    json_close(&out, ']');
    return visit_reply_json(visit, 200, &out);
}
