/* profiler_info.json. PyTorch nests the settings and starts some with "_"; MindSpore has them in one object. */
#include "base/text.h"
#include "capture/framework_layout.h"
#include "codec/json_read.h"

#define MOST_STEPS 1000000000

const Json *framework_setting(const Json *object, const char *key)
{
    const Json *value = json_get(object, key);
    return value ? value : json_get(object, key + 1);
}

static bool is_on(const Json *object, const char *key)
{
    return json_is(json_get(object, key), JSON_TRUE);
}

/* Whether a string, or one in a list, ends in `word`. */
static bool names(const Json *value, const char *word)
{
    for (const Json *item = json_first(value); item; item = item->next)
        if (str_ends_with(json_text(item), word))
            return true;
    return str_ends_with(json_text(value), word);
}

static void read_common(const Json *common, FrameworkSettings *settings)
{
    const Json *activities = json_get(common, "activities"), *schedule = json_get(common, "schedule");
    int64_t steps = json_integer(framework_setting(schedule, "_active"), 0);

    settings->on_host = names(activities, "CPU");
    settings->on_device = names(activities, "NPU");
    settings->with_stack = is_on(common, "with_stack");
    settings->with_modules = is_on(common, "with_modules");
    settings->record_shapes = is_on(common, "record_shapes");
    settings->profile_memory = is_on(common, "profile_memory");
    settings->steps = steps > 0 && steps <= MOST_STEPS ? steps : 0;
    settings->has_schedule =
        json_get(common, "is_set_schedule") ? is_on(common, "is_set_schedule") : settings->steps > 0;
}

static void read_experimental(const Json *experimental, FrameworkSettings *settings)
{
    const Json *level = framework_setting(experimental, "_profiler_level"),
               *type = framework_setting(experimental, "_export_type");
    Str metrics = json_text(framework_setting(experimental, "_aic_metrics"));

    settings->level = str_contains_any_case(json_text(level), "none") ? PROFILER_LEVEL_NONE
                      : names(level, "Level2")                        ? PROFILER_LEVEL_2
                      : names(level, "Level1")                        ? PROFILER_LEVEL_1
                                                                      : PROFILER_LEVEL_0;
    settings->has_counters = metrics.len && !str_contains_any_case(metrics, "none");
    settings->samplers = (is_on(experimental, "_l2_cache") ? SAMPLES_L2_CACHE : 0u) |
                         (is_on(experimental, "_sys_io") ? SAMPLES_PORTS : 0u) |
                         (is_on(experimental, "_sys_interconnection") ? SAMPLES_LINKS : 0u);
    settings->exports_database = names(type, "db");
    settings->exports_text = names(type, "text") || !settings->exports_database;
}

static void read_clocks(const Json *root, FrameworkSettings *settings)
{
    const Json *start = json_get(root, "start_info"), *end = json_get(root, "end_info");
    settings->counts_ticks = is_on(start, "syscnt_enable");
    settings->tick_mhz = json_real(json_get(start, "freq"), 0);
    settings->start_ticks = json_integer(json_get(start, "start_cnt"), 0);
    settings->start_monotonic_ns = json_integer(json_get(start, "start_monotonic"), 0);
    settings->end_unix_ns = json_integer(json_get(end, "collectionTimeEnd"), 0);
    settings->end_monotonic_ns = json_integer(json_get(end, "MonotonicTimeEnd"), 0);
}

static int64_t rank_in_name(const char *path)
{
    Str name = str_of(path_name(path));
    name = str_split(&name, '.');
    uint64_t rank;
    return str_cut_number(&name, "_", &rank) && rank <= INT32_MAX ? (int64_t)rank : -1;
}

bool framework_read_settings(FrameworkLayout *layout, FrameworkSettings *settings, Error *err)
{
    *settings = (FrameworkSettings){.rank = -1, .exports_text = true};
    if (!layout->info_path)
        return true;

    Arena arena = {0};
    const Json *root;
    settings->known = json_parse_file(&arena, layout->info_path, &root, err);

    const Json *mindspore = json_get(root, "profiler_parameters"), *config = json_get(root, "config");
    if (mindspore || config)
        layout->kind = mindspore ? FRAMEWORK_MINDSPORE : FRAMEWORK_PYTORCH;

    read_common(mindspore ? mindspore : json_get(config, "common_config"), settings);
    read_experimental(mindspore ? mindspore : json_get(config, "experimental_config"), settings);
    read_clocks(root, settings);
    settings->counts_ticks |= mindspore != NULL;
    settings->whole_graphs = str_is(json_text(json_get(root, "jit_level")), "O2");

    const Json *rank = json_get(mindspore ? json_get(root, "ms_profiler_info") : root, "rank_id");
    settings->rank = json_integer(rank, rank_in_name(layout->info_path));
    if (settings->rank < 0 || settings->rank > INT32_MAX)
        settings->rank = -1;

    arena_free(&arena);
    return settings->known;
}
