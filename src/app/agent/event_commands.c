/* The commands that list and add up stored events. */
#include <math.h>
#include <stdlib.h>

#include "app/agent/scan.h"
#include "base/moments.h"
#include "base/number.h"
#include "codec/pattern.h"

typedef struct {
    Scan scan;
    Call *call;
    Pattern planes, events;
    VEC(uint8_t) verdicts; /* For each name: 0 until it is tried, then 1 plus whether it matches. */
} Search;

static bool compile_option(Call *call, const char *name, Pattern *pattern, Error *err)
{
    const char *source = option_text(call, name);
    Error cause;
    return pattern_compile(pattern, str_of(source), &cause) ||
           error_set(err, STATUS_INTERNAL, "--%s: '%.500s' is not a regular expression: %s", name, source,
                     cause.message);
}

static bool wants_plane(Scan *scan, Str name)
{
    return pattern_finds(&((Search *)scan)->planes, name);
}

ALWAYS_INLINE bool matches(Search *search, StrId name)
{
    uint8_t *verdict = &search->verdicts.at[name];
    if (!*verdict)
        *verdict = 1 + pattern_finds(&search->events, interned(&search->scan.names, name));
    return *verdict == 2;
}

static bool search_run(Search *search, Error *err)
{
    Call *call = search->call;
    search->scan.wants_plane = wants_plane;
    bool ok = compile_option(call, "plane_regex", &search->planes, err) &&
              compile_option(call, "event_regex", &search->events, err) && scan_run(&search->scan, &call->run, err);
    if (ok && (search->planes.gave_up || search->events.gave_up))
        ok = error_set(err, STATUS_INVALID, "--%s_regex takes too many steps to match; make it simpler",
                       search->planes.gave_up ? "plane" : "event");

    pattern_free(&search->planes);
    pattern_free(&search->events);
    return ok;
}

/* ---- list_xplane_events ---- */

typedef struct {
    Search search;
    double from_ps, to_ps, most, skipped;
    uint64_t matched, returned;
    uint64_t surveyed, after_page; /* Events, where nothing is filtered. */
} Listing;

static bool has_window(const Listing *listing)
{
    return listing->from_ps > -INFINITY || listing->to_ps < INFINITY;
}

/* Without a filter, the events that lie well outside the page need only be counted. */
static bool touches_page(Scan *scan, size_t count)
{
    Listing *listing = (Listing *)scan;
    if (!listing->search.events.finds_all || has_window(listing))
        return true;

    bool is_after = (double)listing->surveyed > MAX(listing->skipped, 0) + listing->most + 1;
    listing->surveyed += count;
    bool is_before = (double)listing->surveyed < listing->skipped;
    listing->matched += is_before ? count : 0;
    listing->after_page += is_after ? count : 0;
    return !is_before && !is_after;
}

/* Times from the Unix epoch do not fit in 64 bits. */
static void put_whole(Buffer *out, const char *key, double value)
{
    if (fabs(value) < 0x1p62)
        json_int(json_key(out, key), (int64_t)value);
    else
        buffer_printf(json_key(out, key), "%.0f,", value);
}

static void list_events(Scan *scan, const XPlane *plane, const XLine *line, const ScannedEvent *events, size_t count)
{
    Listing *listing = (Listing *)scan;
    Buffer *out = &listing->search.call->reply;
    bool is_windowed = has_window(listing);
    VEC_COVER_NAMES(scan, &listing->search.verdicts);

    for (const ScannedEvent *event = events; event < events + count; event++) {
        double start_ps = event->start_ns * 1000, duration_ps = event->duration_ns * 1000;
        if (is_windowed &&
            (trunc(start_ps) < listing->from_ps || trunc(start_ps) + trunc(duration_ps) > listing->to_ps))
            continue;
        if (!matches(&listing->search, event->name) || (double)listing->matched++ < listing->skipped ||
            (double)listing->returned >= listing->most)
            continue;

        listing->returned++;
        json_open(out, '{');
        json_untrusted(json_key(out, "plane"), plane->name);
        json_untrusted(json_key(out, "line_id"), line->name);
        json_string(json_key(out, "event"), interned(&scan->names, event->name));
        put_whole(out, "offset_ps", start_ps);
        put_whole(out, "duration_ps", duration_ps);
        json_close(out, '}');
    }
}

static double real_or(Call *call, const char *name, double absent)
{
    Literal number = option_number(call, name);
    return number.kind == LITERAL_NONE ? absent : number.real;
}

static bool answer_list(Call *call, Error *err)
{
    double most = real_or(call, "max_events", 0);
    Listing listing = {
        {.scan = {.wants_chunk = touches_page, .visit = list_events, .may_repeat_names = true}, .call = call},
        real_or(call, "start_time_ps", -INFINITY),
        real_or(call, "end_time_ps", INFINITY),
        most > 0 ? most : INFINITY,
        .skipped = real_or(call, "offset", 0)};

    Buffer *out = &call->reply;
    buffer_text(out, "{\"events\":[");
    bool ok = search_run(&listing.search, err);
    listing.matched += listing.after_page;
    json_close(out, ']');
    json_uint(json_key(out, "returned"), listing.returned);
    json_uint(json_key(out, "total_matched"), listing.matched);
    json_bool(json_key(out, "truncated"), (double)listing.matched > (double)listing.returned + listing.skipped);
    json_close(out, '}');
    scan_free(&listing.search.scan);
    return ok;
}

/* ---- aggregate_xplane_events ---- */

typedef struct {
    Search search;
    VEC(Moments) durations; /* For each name. */
    VEC(StrId) order;
    uint64_t scanned;
} Totals;

static void add_up(Scan *scan, const XPlane *plane, const XLine *line, const ScannedEvent *events, size_t count)
{
    Totals *totals = (Totals *)scan;
    (void)plane, (void)line;
    VEC_COVER_NAMES(scan, &totals->search.verdicts);
    VEC_COVER_NAMES(scan, &totals->durations);
    totals->scanned += count;

    for (const ScannedEvent *event = events; event < events + count; event++) {
        Moments *durations = &totals->durations.at[event->name];
        if (!matches(&totals->search, event->name))
            continue;
        if (!durations->count)
            *VEC_ADD(&scan->arena, &totals->order) = event->name;
        moments_add(durations, truncate_to_int(event->duration_ns * 1000));
    }
}

typedef struct {
    const Moments *durations;
    Str name;
    size_t position;
} Aggregate;

static int compare_totals(const void *left, const void *right)
{
    const Aggregate *a = left, *b = right;
    if (a->durations->sum != b->durations->sum)
        return a->durations->sum > b->durations->sum ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static void put_aggregate(Buffer *out, const Aggregate *aggregate)
{
    const Moments *durations = aggregate->durations;
    json_open(out, '{');
    json_string(json_key(out, "event"), aggregate->name);
    json_uint(json_key(out, "count"), durations->count);
    buffer_int128(json_key(out, "total_duration_ps"), durations->sum);
    buffer_char(out, ',');
    json_double(json_key(out, "avg_duration_ps"), moments_mean(durations));
    json_int(json_key(out, "min_duration_ps"), durations->min);
    json_int(json_key(out, "max_duration_ps"), durations->max);
    json_double(json_key(out, "std_dev_ps"), moments_deviation(durations));
    json_close(out, '}');
}

static void put_totals(Totals *totals)
{
    Scan *scan = &totals->search.scan;
    Buffer *out = &totals->search.call->reply;
    Aggregate *list = ARENA_ARRAY(&scan->arena, Aggregate, totals->order.count);
    size_t count = totals->order.count;
    for (size_t i = 0; i < count; i++)
        list[i] =
            (Aggregate){&totals->durations.at[totals->order.at[i]], interned(&scan->names, totals->order.at[i]), i};
    qsort(list, count, sizeof *list, compare_totals);

    buffer_text(out, "{\"aggregates\":[");
    for (size_t i = 0; i < count; i++)
        put_aggregate(out, &list[i]);
    json_close(out, ']');
    json_uint(json_key(out, "returned"), count);
    json_uint(json_key(out, "total_matched"), count);
    json_uint(json_key(out, "events_scanned"), totals->scanned);
    buffer_text(out, "\"truncated\":false}");
}

static bool answer_aggregate(Call *call, Error *err)
{
    Totals totals = {.search = {.scan.visit = add_up, .call = call}};
    bool ok = search_run(&totals.search, err);
    if (ok)
        put_totals(&totals);
    scan_free(&totals.search.scan);
    return ok;
}

static const Parameter list_parameters[] = {
    {"plane_regex", PARAMETER_TEXT, "REGEX", "Only planes whose name it matches", .fallback = ".*"},
    {"event_regex", PARAMETER_TEXT, "REGEX", "Only events whose name it matches", .fallback = ".*"},
    {"start_time_ps", PARAMETER_NUMBER, "N", .about = "Only events that start at or after this"},
    {"end_time_ps", PARAMETER_NUMBER, "N", .about = "Only events that end at or before this"},
    {"max_events", PARAMETER_NUMBER, "N", "How many to list; 0 for all", .fallback = "100"},
    {"offset", PARAMETER_NUMBER, "N", "How many to skip first", .fallback = "0"},
    {0},
};

static const Parameter aggregate_parameters[] = {
    {"plane_regex", PARAMETER_TEXT, "REGEX", "Only planes whose name it matches", .fallback = ".*",
     .by_position = true},
    {"event_regex", PARAMETER_TEXT, "REGEX", "Only events whose name it matches", .fallback = ".*",
     .by_position = true},
    {0},
};

static const Parameter kernel_parameters[] = {
    {"kernel_name", PARAMETER_TEXT, "NAME", .about = "Only the kernel of exactly this name"},
    {"limit", PARAMETER_NUMBER, "N", "How many to list; 0 for all", .fallback = "10"},
    {"output_format", PARAMETER_TEXT, "FORMAT", "json, markdown or dict", .fallback = "json"},
    {"include_summary", PARAMETER_SWITCH, .about = "Give the time in which any kernel ran, and that of programs"},
    {"device_to_use", PARAMETER_TEXT, "DEVICE", "Accepted; every device counts", .fallback = "TPU:0"},
    {"trace_matchers", PARAMETER_TEXT, "LIST",
     .about = "Only kernels that match one of these patterns, such as '[\"gemm\",\"^nccl\"]'"},
    {0},
};

static const Parameter step_time_parameters[] = {
    {"func_name", PARAMETER_TEXT, "NAME", .about = "Only programs whose name holds this"},
    {"output_format", PARAMETER_TEXT, "FORMAT", "json or dict", .fallback = "json"},
    {0},
};

const AgentCommand event_commands[] = {
    {AGENT_COMMAND("get_kernel_stats", kernel_parameters, "Each kernel's total, count and mean",
                   "Of all devices together, in microseconds.", " --limit 5 --output_format markdown"),
     answer_kernel_stats, RUN_AS_NAMED, .wrong_type = STATUS_INTERNAL,
     .answer_from_model = answer_kernel_stats_from_model},
    {AGENT_COMMAND("get_avg_step_time", step_time_parameters, "The mean time of a TPU's programs",
                   "Each run of a program on a core counts as a step.", " --func_name train_step"),
     answer_average_step_time, RUN_AS_NAMED, .wrong_type = STATUS_INTERNAL},
    {AGENT_COMMAND("list_xplane_events", list_parameters, "Events as they are stored",
                   "Patterns have Python's syntax, and times are in picoseconds.",
                   " --plane_regex=GPU --event_regex='^nccl'"),
     answer_list, RUN_AS_NAMED, .wrong_type = STATUS_INTERNAL},
    {AGENT_COMMAND("aggregate_xplane_events", aggregate_parameters, "Events added up by name",
                   "Patterns have Python's syntax, and times are in picoseconds.", " --plane_regex=CPU"),
     answer_aggregate, RUN_AS_NAMED, .wrong_type = STATUS_INTERNAL},
    {.answer = NULL},
};
