/* `anyprof get_profiler_config`, with the keys of msprof-mcp's tool of that name. */

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "base/text.h"
#include "capture/find.h"
#include "capture/framework_layout.h"
#include "codec/json_python.h"
#include "codec/json_write.h"

static const Parameter parameters[] = {
    {"profiler_path", PARAMETER_ARGUMENT, "PATH", "A profiler_info*.json, its capture, or a folder of ranks",
     .optional = true, .place = PLACE_SOURCE},
    {"json_path", PARAMETER_TEXT, "PATH", .about = "Another name for profiler_path", .place = PLACE_SOURCE},
    {0},
};

/* Of a job, the first rank's: they are set up alike. */
static bool find_file(Arena *arena, const char *path, const char **file, Notices *notices, Error *err)
{
    *file = path;
    if (!path_is_folder(path))
        return true;

    FoundCaptures found;
    if (!captures_find(arena, path, &found, err))
        return false;

    size_t count = 0;
    FOR_EACH (capture, &found) {
        FrameworkLayout layout;
        if (capture->kind == CAPTURE_FRAMEWORK && framework_list(arena, capture->path, &layout, err) &&
            layout.info_path && !count++)
            *file = layout.info_path;
    }

    if (count > 1)
        notice(notices, NOTICE_INFO, path, "this is the first of its %zu captures; `anyprof check` compares them",
               count);
    return count || error_set(err, STATUS_PATH, "%s: holds no profiler_info*.json", path);
}

/* `keys` are separated by spaces. One that is absent is null, or what follows its "=". */
static void put_settings(Buffer *out, const Json *object, const char *keys, Arena *arena)
{
    for (Str rest = str_of(keys); rest.len;) {
        Str fallback = str_split(&rest, ' '), key = str_split(&fallback, '=');
        const Json *value = framework_setting(object, arena_printf(arena, "_%.*s", STR_ARGS(key)));
        if (value)
            json_value(json_any_key(out, key), value);
        else
            buffer_printf(json_any_key(out, key), "%.*s,", STR_ARGS(fallback.len ? fallback : str_of("null")));
    }
}

static void put_member(Buffer *out, const char *key, const Json *value, const char *fallback)
{
    if (value)
        json_value(json_key(out, key), value);
    else
        buffer_printf(json_key(out, key), "%s,", fallback);
}

static void put_config(Buffer *out, const char *file, const Json *root, Arena *arena)
{
    const Json *mindspore = json_get(root, "profiler_parameters"), *config = json_get(root, "config");
    const Json *common = mindspore ? mindspore : json_get(config, "common_config"), *end = json_get(root, "end_info");

    json_open(out, '{');
    json_untrusted(json_key(out, "file"), str_of(file));
    put_member(out, "rank_id", json_get(mindspore ? json_get(root, "ms_profiler_info") : root, "rank_id"), "null");

    json_open(json_key(out, "general_config"), '{');
    put_settings(out, common, "activities=[] record_shapes profile_memory with_stack with_flops with_modules", arena);
    json_close(out, '}');
    put_member(out, "scheduling", json_get(common, "schedule"), "{}");

    json_open(json_key(out, "experimental_config"), '{');
    put_settings(out, mindspore ? mindspore : json_get(config, "experimental_config"),
                 "profiler_level aic_metrics l2_cache data_simplification export_type", arena);
    json_close(out, '}');

    json_open(json_key(out, "runtime_info"), '{');
    put_settings(out, json_get(root, "start_info"), "freq start_cnt start_monotonic", arena);
    put_member(out, "collection_time_end", json_get(end, "collectionTimeEnd"), "null");
    put_member(out, "monotonic_time_end", json_get(end, "MonotonicTimeEnd"), "null");
    json_close(out, '}');
    json_close(out, '}');
    json_finish(out);
}

static bool run(Invocation *invocation, Error *err)
{
    const char *path = value_of(invocation, is_given(invocation, "json_path") ? "json_path" : "profiler_path").text,
               *file;
    if (!path)
        return error_set(err, STATUS_USAGE, "get_profiler_config needs a PATH");

    Arena arena = {0};
    const Json *root;
    bool ok = find_file(&arena, path, &file, &invocation->notices, err) && json_parse_file(&arena, file, &root, err) &&
              (json_get(root, "config") || json_get(root, "profiler_parameters") ||
               error_set(err, STATUS_INVALID, "%s: not a profiler_info file of PyTorch or MindSpore", file));

    Buffer compact = {0}, valid = {0}, out = {0};
    if (ok) {
        put_config(&compact, file, root, &arena);
        buffer_valid_utf8(&valid, buffer_view(&compact));
        json_indent(&out, buffer_view(&valid));
        buffer_char(&out, '\n');
        console_print(&out);
    }

    buffer_free(&compact);
    buffer_free(&valid);
    buffer_free(&out);
    arena_free(&arena);
    return ok;
}

const Command config_command = {
    .name = "get_profiler_config",
    .summary = "How an Ascend capture of PyTorch or MindSpore was set up",
    .details = "Activities, schedule, level, counters and clocks, as JSON.",
    .examples = "anyprof get_profiler_config node0_52000_20260528202640000_ascend_pt",
    .parameters = {parameters},
    .run = run,
};
