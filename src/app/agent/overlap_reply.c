/* analyze_async_overlap. */
#include <stdlib.h>

#include "app/agent/overlap.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/xplane_layout.h"

typedef enum { HIDDEN, PARTLY_HIDDEN, EXPOSED, VERDICTS } Verdict;
static const char *const verdict_names[VERDICTS] = {"hidden", "partial", "exposed"};

typedef struct {
    Str name;
    uint64_t count, span_ps, exposed_ps, verdicts[VERDICTS];
} Bucket;

typedef struct {
    const OverlapPlane *plane;
    const Window *window;
} PlacedWindow;

typedef struct {
    Call *call;
    Overlap overlap;
    Literal hidden_from, exposed_to;
    Bucket all, *planes;
    VEC(Bucket) families;
    VEC(PlacedWindow) windows;
} Report;

static double hidden_share(const Window *window)
{
    int64_t span_ps = window->span.end - window->span.start;
    return (double)(span_ps - window->exposed_ps) / (double)span_ps;
}

static Verdict verdict_on(const Report *report, const Window *window)
{
    double share = hidden_share(window);
    return share >= report->hidden_from.real ? HIDDEN : share <= report->exposed_to.real ? EXPOSED : PARTLY_HIDDEN;
}

static void add_to(Bucket *bucket, const Window *window, Verdict verdict)
{
    bucket->count++;
    bucket->span_ps += time_between(window->span.start, window->span.end);
    bucket->exposed_ps += (uint64_t)window->exposed_ps;
    bucket->verdicts[verdict]++;
}

static void add_up(Report *report)
{
    Arena *arena = &report->call->arena;
    const Overlap *overlap = &report->overlap;
    Map families = {0};
    report->planes = ARENA_ARRAY(arena, Bucket, overlap->planes.count);
    FOR_EACH (plane, &overlap->planes) {
        FOR_EACH (window, &plane->windows) {
            if (window->span.end <= window->span.start)
                continue;

            uint32_t family = map_number(&families, arena, window->family);
            if (family == report->families.count)
                *VEC_ADD(arena, &report->families) = (Bucket){.name = interned(&overlap->words, window->family)};

            Verdict verdict = verdict_on(report, window);
            add_to(&report->all, window, verdict);
            add_to(&report->families.at[family], window, verdict);
            add_to(&report->planes[plane - overlap->planes.at], window, verdict);
            *VEC_ADD(arena, &report->windows) = (PlacedWindow){plane, window};
        }
    }
}

/* Leaves the object open. */
static void put_bucket(Buffer *out, const Bucket *bucket)
{
    json_open(out, '{');
    json_uint(json_key(out, "count"), bucket->count);
    json_uint(json_key(out, "span_ps"), bucket->span_ps);
    json_uint(json_key(out, "exposed_ps"), bucket->exposed_ps);
    for (Verdict verdict = 0; verdict < VERDICTS; verdict++)
        json_uint(json_key(out, verdict_names[verdict]), bucket->verdicts[verdict]);
}

static void put_summary(Buffer *out, const Report *report)
{
    uint64_t unpaired = 0;
    FOR_EACH (plane, &report->overlap.planes)
        unpaired += plane->unpaired;

    const Bucket *all = &report->all;
    put_bucket(json_key(out, "summary"), all);
    json_uint(json_key(out, "unpaired_ops"), unpaired);
    json_double(json_key(out, "overlap_ratio"),
                all->span_ps ? 1 - (double)all->exposed_ps / (double)all->span_ps : NAN);
    json_close(out, '}');
}

static int compare_families(const void *left, const void *right)
{
    const Bucket *a = left, *b = right;
    return a->exposed_ps == b->exposed_ps ? str_compare(a->name, b->name) : a->exposed_ps > b->exposed_ps ? -1 : 1;
}

static void put_families(Buffer *out, Report *report)
{
    VEC_ORDER(&report->families, compare_families);

    json_open(json_key(out, "by_op"), '{');
    FOR_EACH (family, &report->families) {
        put_bucket(json_any_key(out, family->name), family);
        json_close(out, '}');
    }
    json_close(out, '}');
}

static void put_planes(Buffer *out, const Report *report)
{
    const Overlap *overlap = &report->overlap;
    json_open(json_key(out, "by_plane"), '{');
    FOR_EACH (plane, &overlap->planes) {
        if (!plane->windows.count)
            continue;

        bool names_host = !str_equal(overlap->planes.at[0].host, VEC_LAST(&overlap->planes)->host);
        Str key = names_host ? str_of(arena_printf(&report->call->arena, "%s:%s", plane->host.at, plane->name.at))
                             : plane->name;
        put_bucket(json_any_key(out, key), &report->planes[plane - overlap->planes.at]);
        put_text(out, "window_source", "%s", plane->has_async_line ? engine_lines[ENGINE_ASYNC] : "start_done_pairs");
        if (names_host)
            json_string(json_key(out, "host"), plane->host);
        json_close(out, '}');
    }
    json_close(out, '}');
}

static uint64_t most_exposed_first(const void *placed)
{
    return ~sort_key_signed(((const PlacedWindow *)placed)->window->exposed_ps);
}

static int compare_windows(const void *left, const void *right)
{
    const PlacedWindow *a = left, *b = right;
    if (a->window->exposed_ps != b->window->exposed_ps)
        return a->window->exposed_ps > b->window->exposed_ps ? -1 : 1;
    if (a->plane != b->plane)
        return a->plane < b->plane ? -1 : 1;
    if (a->window->span.start != b->window->span.start)
        return a->window->span.start < b->window->span.start ? -1 : 1;
    return a->window < b->window ? -1 : 1;
}

/* Only those that tie with the last one listed need the full order. */
static void keep_most_exposed(Report *report, int64_t most)
{
    PlacedWindow *all = report->windows.at;
    size_t kept = MIN((size_t)MAX(most, 0), report->windows.count), tied = kept;
    VEC_SORT(&report->windows, most_exposed_first);
    while (kept && tied < report->windows.count && all[tied].window->exposed_ps == all[kept - 1].window->exposed_ps)
        tied++;
    if (kept)
        qsort(all, tied, sizeof *all, compare_windows);
    report->windows.count = kept;
}

static void put_windows(Buffer *out, const Report *report)
{
    json_open(json_key(out, "top_exposed"), '[');
    FOR_EACH (placed, &report->windows) {
        const Window *window = placed->window;
        json_open(out, '{');
        json_string(json_key(out, "plane"), placed->plane->name);
        json_string(json_key(out, "name"), interned(&report->overlap.words, window->name));
        json_string(json_key(out, "op"), interned(&report->overlap.words, window->family));
        buffer_printf(json_key(out, "start_ps"), "%.0f,", window->start_ps + 0.0);
        json_int(json_key(out, "span_ps"), window->span.end - window->span.start);
        json_int(json_key(out, "exposed_ps"), window->exposed_ps);
        json_double(json_key(out, "overlap_ratio"), hidden_share(window));
        put_text(out, "class", "%s", verdict_names[verdict_on(report, window)]);
        if (placed->plane->host.len)
            json_string(json_key(out, "host"), placed->plane->host);
        json_close(out, '}');
    }
    json_close(out, ']');
}

/* ---- The cores of one chip, working at once ---- */

typedef struct {
    const OverlapPlane *plane;
    Engine engine;
    uint64_t chip, host, busy_ps;
} Core;

typedef VEC(Core) Cores;

typedef struct {
    const Core *a, *b;
    uint64_t shared_ps;
} CorePair;

/* Of "/device:TPU:0" and of "/device:TPU:0 SparseCore 1". */
static bool chip_in(Str name, uint64_t *chip)
{
    uint64_t core;
    return str_cut_prefix(&name, TPU_PLANE_PREFIX) && str_to_u64(str_split(&name, ' '), chip) &&
           (!name.len || (str_starts_with(name, "SparseCore ") && str_cut_number(&name, " ", &core)));
}

static Cores list_cores(Report *report)
{
    Cores cores = {0};
    uint64_t chip, host = 0;
    FOR_EACH (plane, &report->overlap.planes) {
        host += plane != report->overlap.planes.at && !str_equal(plane[-1].host, plane->host);
        for (Engine engine = 0; engine < ENGINES; engine++)
            if (plane->has_engine[engine] && chip_in(plane->name, &chip))
                *VEC_ADD(&report->call->arena, &cores) =
                    (Core){plane, engine, chip, host, united_length(&plane->busy[engine])};
    }
    VEC_SORT_BY(&cores, chip);
    VEC_SORT_BY(&cores, host);
    return cores;
}

/* Leaves the object open. */
static void put_core(Buffer *out, const Core *core)
{
    json_open(out, '{');
    json_string(json_key(out, "plane"), core->plane->name);
    put_text(out, "line", "%s", engine_lines[core->engine]);
}

static uint64_t most_shared_first(const void *pair)
{
    return ~((const CorePair *)pair)->shared_ps;
}

static void put_pairs(Call *call, const Core *first, const Core *end)
{
    Buffer *out = &call->reply;
    VEC(CorePair) pairs = {0};
    for (const Core *a = first; a < end; a++) {
        for (const Core *b = a + 1; b < end; b++) {
            Arena scratch = {0};
            Intervals alone = intervals_subtract(&scratch, &a->plane->busy[a->engine], &b->plane->busy[b->engine]);
            *VEC_ADD(&call->arena, &pairs) = (CorePair){a, b, a->busy_ps - united_length(&alone)};
            arena_free(&scratch);
        }
    }

    VEC_SORT(&pairs, most_shared_first);
    json_open(json_key(out, "pairs"), '[');
    FOR_EACH (pair, &pairs) {
        json_open(out, '{');
        put_core(json_key(out, "a"), pair->a);
        json_close(out, '}');
        put_core(json_key(out, "b"), pair->b);
        json_close(out, '}');
        json_uint(json_key(out, "concurrent_ps"), pair->shared_ps);
        json_double(json_key(out, "concurrent_ratio"),
                    safe_divide((double)pair->shared_ps, (double)MIN(pair->a->busy_ps, pair->b->busy_ps)));
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_chip(Call *call, const Core *first, const Core *end)
{
    Buffer *out = &call->reply;
    json_open(out, '{');
    json_uint(json_key(out, "chip"), first->chip);
    json_open(json_key(out, "engines"), '[');
    for (const Core *core = first; core < end; core++) {
        put_core(out, core);
        json_uint(json_key(out, "busy_ps"), core->busy_ps);
        json_close(out, '}');
    }
    json_close(out, ']');

    put_pairs(call, first, end);
    if (first->plane->host.len)
        json_string(json_key(out, "host"), first->plane->host);
    json_close(out, '}');
}

static void put_chips(Buffer *out, Report *report)
{
    Cores cores = list_cores(report);
    json_open(json_key(out, "concurrency"), '[');
    for (size_t first = 0, end = 0; first < cores.count; first = end) {
        while (end < cores.count && cores.at[end].host == cores.at[first].host &&
               cores.at[end].chip == cores.at[first].chip)
            end++;
        if (end - first > 1)
            put_chip(report->call, &cores.at[first], &cores.at[end]);
    }
    json_close(out, ']');
}

/* ---- The whole ---- */

static void put_report(Call *call, Report *report)
{
    Buffer *out = &call->reply;
    add_up(report);
    keep_most_exposed(report, option_int(call, "top_k"));

    json_open(out, '{');
    put_summary(out, report);
    put_families(out, report);
    put_planes(out, report);
    put_windows(out, report);
    put_chips(out, report);

    json_open(json_key(out, "thresholds"), '{');
    json_double(json_key(out, "hidden"), report->hidden_from.real);
    json_double(json_key(out, "exposed"), report->exposed_to.real);
    json_close(out, '}');

    put_text(out, "status", "%s", report->overlap.planes.count ? "OK" : "NO_DEVICE_TIMELINE_EVENTS");
    if (!report->overlap.planes.count)
        put_text(out, "reason",
                 "The run has no stored line of XLA's operators. For a GPU, `anyprof report` gives the "
                 "communication that compute does not hide.");
    put_text(out, "session_id", "%s", call->session);
    put_text(out, "backend", "xplane");
    if (option_name(call, "host"))
        json_untrusted(json_key(out, "host"), str_after_last(xplane_host_name(call->run.files.at[0]), '.'));
    json_close(out, '}');
}

bool answer_async_overlap(Call *call, Error *err)
{
    Report report = {call, .hidden_from = option_number(call, "hidden_threshold"),
                     .exposed_to = option_number(call, "exposed_threshold")};
    if (!(0 <= report.exposed_to.real && report.exposed_to.real < report.hidden_from.real &&
          report.hidden_from.real <= 1))
        return error_set(err, STATUS_INVALID, "the thresholds lie from 0 to 1, with --exposed_threshold the lower");

    Str backend = str_of(option(call, "backend").text);
    if (!str_is(backend, "xplane") && !str_is(backend, "events_db"))
        return error_set(err, STATUS_INVALID, "--backend takes xplane or events_db");

    bool ok = overlap_read(&report.overlap, &call->run, err);
    if (ok)
        put_report(call, &report);
    scan_free(&report.overlap.scan);
    return ok;
}
