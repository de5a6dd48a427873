#include "app/agent/overlap.h"

#include "base/sort.h"
#include "base/text.h"
#include "capture/xplane_layout.h"

const char *const engine_lines[] = {"Sparse Core Ops", "XLA Ops", "Async XLA Ops"};

/* Times are kept within this, so that their differences fit. */
#define REACH_PS 0x1p60

/* ---- Names ---- */

static bool is_number(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (text.at[i] < '0' || text.at[i] > '9')
            return false;
    return true;
}

static Str instruction_in(Str name)
{
    name = str_trim(name);
    const char *equals = str_cut_prefix(&name, "%") ? str_find(name, " = ") : NULL;
    return str_trim(equals ? (Str){name.at, (size_t)(equals - name.at)} : name);
}

/* The last part between dots that is no number. */
static Str family_of(Str base)
{
    for (Str rest = base; rest.len; rest = str_before_last(rest, '.'))
        if (!is_number(str_after_last(rest, '.')))
            return str_after_last(rest, '.');
    return base;
}

/* "all-gather-start.3" and "all-gather-done.3" are the pair "all-gather.3", of the family "all-gather". */
static OverlapName describe(Overlap *overlap, Str name)
{
    Str whole = instruction_in(name), number = str_after_last(whole, '.');
    bool is_numbered = number.len && number.len < whole.len && is_number(number);
    Str base = is_numbered ? str_before_last(whole, '.') : whole, ending = str_skip(whole, base.len);

    AsyncRole role = str_cut_suffix(&base, "-done")                                                    ? ROLE_DONE
                     : str_cut_suffix(&base, "-start") || str_is(base, "send") || str_is(base, "recv") ? ROLE_START
                                                                                                       : ROLE_COMPUTE;
    role = base.len ? role : ROLE_COMPUTE;
    const char *pair = arena_printf(&overlap->scan.arena, "%.*s%.*s", STR_ARGS(base), STR_ARGS(ending));
    return (OverlapName){role, intern(&overlap->words, whole),
                         intern(&overlap->words, family_of(role == ROLE_COMPUTE ? whole : base)),
                         intern_text(&overlap->words, pair)};
}

/* ---- Reading ---- */

static Engine engine_of(const XLine *line)
{
    Engine engine = 0;
    while (engine <= ENGINE_ASYNC && !str_is(line->name, engine_lines[engine]))
        engine++;
    return engine;
}

static bool wants_plane(Scan *scan, Str name)
{
    (void)scan;
    return !str_is(name, PROGRAMS_PLANE);
}

static bool wants_line(Scan *scan, const XPlane *plane, const XLine *line)
{
    (void)scan, (void)plane;
    return engine_of(line) <= ENGINE_ASYNC;
}

/* The file's name, unless another folder of the run has one of that name too. */
static Str host_label(const PathList *files, const char *path)
{
    size_t sharing = 0;
    FOR_EACH (file, files)
        sharing += str_equal(xplane_host_name(*file), xplane_host_name(path));
    return files->count == 1 ? str_of("") : sharing == 1 ? xplane_host_name(path) : str_of(path);
}

static void begin_plane(Overlap *overlap, const XPlane *plane, const ScannedEvent *first)
{
    Interner *words = &overlap->words;
    const char *path = overlap->scan.path;
    overlap->zero_ps = path == overlap->path ? overlap->zero_ps : trunc(first->start_ns * 1000);
    overlap->plane = plane;
    overlap->path = path;
    *VEC_ADD(&overlap->scan.arena, &overlap->planes) = (OverlapPlane){
        .host = interner_keep(words, host_label(overlap->files, path)), .name = interner_keep(words, plane->name)};
}

static int64_t within_reach(double ps)
{
    return (int64_t)MAX(-REACH_PS, MIN(ps, REACH_PS));
}

static void add_events(Scan *scan, const XPlane *stored, const XLine *line, const ScannedEvent *events, size_t count)
{
    Overlap *overlap = (Overlap *)scan;
    if (count && (stored != overlap->plane || scan->path != overlap->path))
        begin_plane(overlap, stored, events);

    Engine engine = engine_of(line);
    VEC_COVER_NAMES(scan, &overlap->names);
    for (const ScannedEvent *event = events; event < events + count; event++) {
        OverlapPlane *plane = VEC_LAST(&overlap->planes);
        OverlapName *name = &overlap->names.at[event->name];
        if (!name->role)
            *name = describe(overlap, interned(&scan->names, event->name));

        int64_t start = within_reach(trunc(event->start_ns * 1000) - overlap->zero_ps);
        Window window = {trunc(event->start_ns * 1000),
                         {start, start + within_reach(event->duration_ns * 1000)},
                         .name = event->name};
        if (engine == ENGINE_ASYNC) {
            plane->has_async_line = true;
            *VEC_ADD(&scan->arena, &plane->windows) = window;
            continue;
        }

        plane->has_engine[engine] = true;
        if (name->role != ROLE_COMPUTE)
            *VEC_ADD(&scan->arena, &plane->ends) = window;
        if (window.span.end > start)
            intervals_add(&scan->arena, &plane->busy[engine], window.span);
        if (window.span.end > start && name->role == ROLE_COMPUTE)
            intervals_add(&scan->arena, &plane->compute, window.span);
    }
}

/* ---- Windows ---- */

static uint64_t earliest_first(const void *window)
{
    return sort_key_signed(((const Window *)window)->span.start);
}

/* Each end takes the oldest open start of its pair. */
static void pair_ends(Overlap *overlap, OverlapPlane *plane)
{
    Arena scratch = {0};
    size_t words = overlap->words.texts.count;
    uint32_t *oldest = ARENA_ARRAY(&scratch, uint32_t, words), *newest = ARENA_ARRAY(&scratch, uint32_t, words);
    uint32_t *next = ARENA_ARRAY(&scratch, uint32_t, plane->ends.count + 1); /* All hold positions plus one. */

    VEC_SORT(&plane->ends, earliest_first);
    for (uint32_t i = 0; i < plane->ends.count; i++) {
        const OverlapName *name = &overlap->names.at[plane->ends.at[i].name];
        uint32_t *open = &oldest[name->pair];
        if (name->role == ROLE_START) {
            *(*open ? &next[newest[name->pair]] : open) = i + 1;
            newest[name->pair] = i + 1;
        } else if (*open) {
            Window *window = VEC_ADD(&overlap->scan.arena, &plane->windows);
            *window = plane->ends.at[*open - 1];
            window->span.end = plane->ends.at[i].span.end;
            *open = next[*open];
        }
    }
    plane->unpaired = plane->ends.count - 2 * plane->windows.count;
    arena_free(&scratch);
}

/* `sums` has the length of the intervals that precede each. */
static int64_t covered_before(const Intervals *set, const int64_t *sums, int64_t time)
{
    size_t begun;
    PARTITION_POINT(begun, set->count, i, set->at[i].start < time);
    return begun ? sums[begun] - MAX(set->at[begun - 1].end - time, 0) : 0;
}

static void finish_plane(Overlap *overlap, OverlapPlane *plane)
{
    const Intervals *compute = &plane->compute;
    intervals_unite(&plane->compute);
    for (Engine engine = 0; engine < ENGINES; engine++)
        intervals_unite(&plane->busy[engine]);
    if (!plane->has_async_line)
        pair_ends(overlap, plane);

    int64_t *sums = ARENA_ARRAY(&overlap->scan.arena, int64_t, compute->count + 1);
    for (size_t i = 0; i < compute->count; i++)
        sums[i + 1] = sums[i] + compute->at[i].end - compute->at[i].start;

    FOR_EACH (window, &plane->windows) {
        const OverlapName *name = &overlap->names.at[window->name];
        Interval span = window->span;
        int64_t hidden_ps = covered_before(compute, sums, span.end) - covered_before(compute, sums, span.start);
        *window = (Window){window->start_ps, span, name->instruction, name->family, span.end - span.start - hidden_ps};
    }
}

static int compare_planes(const void *left, const void *right)
{
    const OverlapPlane *a = left, *b = right;
    return str_equal(a->host, b->host) ? str_compare(a->name, b->name) : str_compare(a->host, b->host);
}

bool overlap_read(Overlap *overlap, XprofRun *run, Error *err)
{
    *overlap = (Overlap){{wants_plane, wants_line, .visit = add_events}, .files = &run->files};
    interner_init(&overlap->words, &overlap->scan.arena);
    if (!scan_run(&overlap->scan, run, err))
        return false;

    FOR_EACH (plane, &overlap->planes)
        finish_plane(overlap, plane);
    VEC_ORDER(&overlap->planes, compare_planes);
    return true;
}
