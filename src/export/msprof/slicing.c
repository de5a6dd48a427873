#include "export/msprof/slicing.h"

#include <stdlib.h>

#include "base/text.h"
#include "codec/json_read.h"

#define SMALLEST_SLICED_BY_STRATEGY (200 * MIB)

bool slicing_read(const char *path, TimelineSlicing *slicing, Error *err)
{
    Arena arena = {0};
    const Json *root;
    bool ok = json_parse_file(&arena, path, &root, err);

    Str state = json_text(json_get(root, "slice_switch"));
    const Json *size = json_get(root, "slice_file_size(MB)"), *strategy = json_get(root, "strategy");
    double megabytes = size ? json_real(size, -1) : 0;
    int64_t number = strategy ? json_integer(strategy, -1) : 0;

    if (ok && !str_is(state, "on") && !str_is(state, "off"))
        ok = error_set(err, STATUS_INVALID, "%s: slice_switch must be \"on\" or \"off\"", path);
    else if (ok && (megabytes < 0 || megabytes > 1e9))
        ok = error_set(err, STATUS_INVALID, "%s: slice_file_size(MB) must be a number from 0", path);
    else if (ok && number != 0 && number != 1)
        ok = error_set(err, STATUS_INVALID, "%s: strategy must be 0 or 1", path);
    else if (ok)
        *slicing = (TimelineSlicing){str_is(state, "on"), (uint64_t)(megabytes * (double)MIB), (int)number};

    arena_free(&arena);
    return ok;
}

static const char *under_variable(Arena *arena, const char *variable, const char *folder)
{
    const char *base = getenv(variable);
    return base && *base ? path_join(arena, base, folder) : NULL;
}

const char *slicing_find(Arena *arena, const char *capture_path)
{
    const char *configuration = under_variable(arena, "XDG_CONFIG_HOME", "anyprof");
    const char *folders[] = {
        capture_path,
        path_parent(arena, capture_path),
        ".",
        configuration ? configuration : under_variable(arena, "HOME", ".config/anyprof"),
        under_variable(arena, "ASCEND_TOOLKIT_HOME", "tools/profiler/profiler_tool/analysis/msconfig"),
    };

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *path = folders[i] ? path_join(arena, folders[i], "msprof_slice.json") : NULL;
        if (path && path_exists(path))
            return path;
    }
    return NULL;
}

/* msprof's estimate of how long a viewer takes to open one part. */
static double seconds_to_open(const Trace *trace, const TracePlan *plan, size_t parts, size_t device_count)
{
    size_t weight = divide_up(plan->size / MAX(plan->events, 1), 80), device_factor = 1 + device_count / 2;
    double load = (double)plan->events / (double)parts * (double)weight;
    return ((5.1 + 7 * load / 36e6) * (double)trace->lane_count / 1000 + 4.5 * load / 1e6) * (double)device_factor;
}

uint64_t slicing_limit(const TimelineSlicing *slicing, const Trace *trace, const TracePlan *plan, size_t device_count)
{
    if (slicing->limit_bytes)
        return slicing->limit_bytes;
    if (plan->size < SMALLEST_SLICED_BY_STRATEGY)
        return plan->size;

    /* With thousands of tracks no number of parts is enough, so they stay above a megabyte. */
    size_t parts = 1;
    while (seconds_to_open(trace, plan, parts, device_count) >= (slicing->strategy ? 10 : 30) &&
           plan->size / parts > MIB)
        parts++;
    return plan->size / parts + trace->metadata.len + 64 * KIB;
}
