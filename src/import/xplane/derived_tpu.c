/* A TPU core's derived lines: scopes, operators and sources, its joined steps, and copies to and from the host. */
#include "base/library_sort.h"
#include "base/pool.h"
#include "base/text.h"
#include "import/xplane/derived.h"

enum {
    MOST_OFFLOAD_ROWS = LINE_ID_LAST_OFFLOAD - LINE_ID_OFFLOAD + 1,
    SOURCE_LINE_ID = LINE_ID_STEPS + 7,
    SMALL_CORE = 100000
};

typedef struct {
    const XPlane *plane;
    SiteLabels *sites;
    LineSet lines;
    Arena arena;
    EventNumbers offloads;
} Core;

typedef struct {
    Deriver *deriver;
    VEC(Core) cores;
} Cores;

/* "S(5)" is how a shape names the host's memory. */
static bool is_offload(const XKind *kind)
{
    static const char *const words[] = {"copy-start",
                                        "copy-done",
                                        "dynamic-slice-start",
                                        "dynamic-slice-done",
                                        "dynamic-update-slice-start",
                                        "dynamic-update-slice-done"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (str_find(kind->display_name, words[i]))
            return str_find(kind->name, "S(5)");
    return false;
}

static SiteLabels *label_sites(Deriver *deriver, const XPlane *plane)
{
    SiteLabels *sites = ARENA_ARRAY(&deriver->filler->scratch, SiteLabels, plane->sites.count);
    for (size_t i = 0; i < plane->sites.count; i++) {
        XStats stats;
        const XKind *kind = &plane->kinds.at[plane->sites.at[i].kind];
        xstats_read(&stats, plane, kind->message, STATS_OF_KIND);
        if (stat_integer(&stats, STAT_ASYNC))
            continue;

        SiteLabels *labels = &sites[i];
        xstats_add(&stats, plane->sites.at[i].event, STATS_OF_EVENT);
        if (stat_text(&stats, STAT_TF_OP).len)
            deriver_label_op(deriver, labels, stat_text(&stats, STAT_TF_OP));
        labels->source.name = filler_keep(deriver->filler, stat_text(&stats, STAT_SOURCE));
        labels->is_offload = is_offload(kind);
        labels->takes_part = labels->op.name || labels->source.name || labels->is_offload;
    }
    return sites;
}

static bool takes_part(const Core *core, const XEvent *event)
{
    return core->sites[event->site].takes_part && !(event->flags & EVENT_IS_ASYNC);
}

/* Which row a copy gets can depend on the order of instants that coincide. XProf leaves that to its library's sort,
 * which is too slow for more than a small core. */
static EventNumbers events_in_order(const XSpace *space, Core *core)
{
    size_t count = 0;
    FOR_EACH (line, &core->plane->lines)
        count += line->count;

    EventNumbers order = {0};
    FOR_EACH (line, &core->plane->lines)
        FOR_EACH_EVENT (event, space, line)
            if (count <= SMALL_CORE || takes_part(core, event))
                *VEC_ADD(&core->arena, &order) = (uint32_t)(event - space->events);
    if (count > SMALL_CORE) {
        xevents_sort(space->events, &order, false);
        return order;
    }

    PairEntry *entries = ARENA_ARRAY(&core->arena, PairEntry, count);
    for (size_t i = 0; i < count; i++)
        entries[i] = (PairEntry){(uint64_t)space->events[order.at[i]].start_ps,
                                 xevent_duration(&space->events[order.at[i]]), order.at[i]};
    library_sort(entries, count);

    order.count = 0;
    for (size_t i = 0; i < count; i++)
        if (takes_part(core, &space->events[entries[i].item]))
            order.at[order.count++] = entries[i].item;
    return order;
}

static void derive_core(void *context, size_t index)
{
    const Cores *all = context;
    const XSpace *space = all->deriver->filler->space;
    Core *core = &all->cores.at[index];
    EventNumbers order = events_in_order(space, core);

    FOR_EACH (number, &order) {
        const SiteLabels *labels = &core->sites[space->events[*number].site];
        derived_extend_set(&core->lines, labels, &space->events[*number]);
        if (labels->is_offload)
            *VEC_ADD(&core->arena, &core->offloads) = *number;
    }
    derived_close(core->lines.scopes, 0);
}

/* ---- Copies to and from the host: each lasts from its "-start" to its "-done" ---- */

typedef struct {
    EventNumbers starts;
    size_t done;
} Pending;

typedef struct {
    uint32_t copy; /* Plus one. */
    StrId name;
    bool is_start;
} OffloadKind;

typedef struct {
    Deriver *deriver;
    const XPlane *plane;
    Map copies, notes;
    VEC(Pending) pending;
    DerivedLine *rows[MOST_OFFLOAD_ROWS];
    int64_t row_ends[MOST_OFFLOAD_ROWS];
    uint32_t row_count;
} Offloads;

static OffloadKind describe_offload(Offloads *offloads, Str name)
{
    Filler *filler = offloads->deriver->filler;
    const char *start = str_find(name, "-start"), *suffix = start ? start : str_find(name, "-done");
    Str number = str_find(name, ".") ? str_after_last(name, '.') : str_of("0");
    StrId id = filler_keep(filler, str_of(arena_printf(&filler->scratch, "offload-%.*s.%.*s", (int)(suffix - name.at),
                                                       name.at, STR_ARGS(number))));

    uint32_t copy = map_number(&offloads->copies, &filler->scratch, id);
    if (copy == offloads->pending.count)
        *VEC_ADD(&filler->scratch, &offloads->pending) = (Pending){0};
    return (OffloadKind){copy + 1, id, start != NULL};
}

static uint32_t notes_of_copy(Offloads *offloads, const XEvent *start, const XEvent *done)
{
    Filler *filler = offloads->deriver->filler;
    uint32_t *known = map_at(&offloads->notes, &filler->scratch, key_of_pair(start->site, done->site));
    if (*known)
        return *known;

    XStats stats;
    XNote notes[5] = {{"long_name", VALUE_TEXT, STR_EMPTY}, {"_a", VALUE_INT, 1}}, *note = notes + 2;
    xstats_read(&stats, offloads->plane, xevent_kind(offloads->plane, done)->message, STATS_OF_KIND);
    if (stat_has(&stats, STAT_RAW_BYTES))
        *note++ = (XNote){"raw_bytes_accessed", VALUE_INT, (uint64_t)stat_signed(&stats, STAT_RAW_BYTES)};

    xstats_read(&stats, offloads->plane, xevent_kind(offloads->plane, start)->message, STATS_OF_KIND);
    if (stat_has(&stats, STAT_SHAPE_WITH_LAYOUT))
        *note =
            (XNote){"shape_with_layout", VALUE_TEXT, filler_keep(filler, stat_text(&stats, STAT_SHAPE_WITH_LAYOUT))};
    return *known = deriver_add_notes(offloads->deriver, notes);
}

/* The row that has been free for longest; a new one if none is free. */
static DerivedLine *row_for(Offloads *offloads, Span span)
{
    uint32_t row = offloads->row_count;
    for (uint32_t i = 0; i < offloads->row_count; i++)
        if (offloads->row_ends[i] <= (row < offloads->row_count ? offloads->row_ends[row] : span.start_ps))
            row = i;

    row = MIN(row, MOST_OFFLOAD_ROWS - 1);
    if (row == offloads->row_count) {
        const char *name = arena_printf(&offloads->deriver->filler->scratch, "Host Offload Ops row %u", row);
        offloads->rows[offloads->row_count++] =
            deriver_add_line(offloads->deriver, offloads->plane, name, "transfer", (uint32_t)LINE_ID_OFFLOAD + row);
    }
    offloads->row_ends[row] = MAX(offloads->row_ends[row], span.end_ps);
    return offloads->rows[row];
}

static void add_offloads(Deriver *deriver, const Core *core)
{
    Filler *filler = deriver->filler;
    Offloads offloads = {deriver, .plane = core->plane};
    OffloadKind *kinds = ARENA_ARRAY(&filler->scratch, OffloadKind, core->plane->sites.count);

    FOR_EACH (number, &core->offloads) {
        const XEvent *event = &filler->space->events[*number];
        OffloadKind *kind = &kinds[event->site];
        if (!kind->copy)
            *kind = describe_offload(&offloads, xevent_kind(core->plane, event)->display_name);

        Pending *pending = &offloads.pending.at[kind->copy - 1];
        if (kind->is_start) {
            *VEC_ADD(&filler->scratch, &pending->starts) = *number;
        } else if (pending->done < pending->starts.count) {
            const XEvent *start = &filler->space->events[pending->starts.at[pending->done++]];
            DerivedEvent copy = {
                {start->start_ps, event->end_ps}, {kind->name, notes_of_copy(&offloads, start, event)}, 0};
            DerivedLine *row = row_for(&offloads, copy.span);
            *VEC_ADD(&row->arena, &row->events) = copy;
        }
    }
}

/* The joined steps take the place of those that the core recorded. */
static void replace_steps(Deriver *deriver, const XPlane *plane)
{
    const XSpace *space = deriver->filler->space;
    if (!space->groups->graph || !xplane_steps(space, plane)->count)
        return;

    uint32_t *tids = deriver->tids[plane - space->planes.at] =
        ARENA_ARRAY(&deriver->filler->scratch, uint32_t, plane->lines.count);
    uint32_t tid = 0;
    FOR_EACH (line, &plane->lines) {
        tids[line - plane->lines.at] = line->role == LINE_STEPS ? NO_TID : xline_tid(line);
        tid = line->role == LINE_STEPS ? xline_tid(line) : tid;
    }
    deriver_add_steps(deriver, plane, tid);
}

/* A timeline shows a program in the step of the first program that it touches, as it does all else on the core. */
static void regroup_programs(const XSpace *space, const XPlane *plane)
{
    const XLine *line = xplane_leading_line(plane);
    if (!space->groups->graph || !line || line->role != LINE_MODULES)
        return;

    XEvent *programs = space->events + line->first;
    for (size_t i = line->count - 1, first = i; i > 0; i--) {
        for (first = MIN(first, i); first > 0 && programs[first - 1].end_ps >= programs[i].start_ps;)
            first--;
        if (programs[first].flags & EVENT_HAS_GROUP) {
            programs[i].group = programs[first].group;
            programs[i].flags |= EVENT_HAS_GROUP;
        }
    }
}

void derive_tpu_lines(Deriver *deriver)
{
    Filler *filler = deriver->filler;
    Cores all = {.deriver = deriver};
    FOR_EACH (plane, &filler->space->planes) {
        regroup_programs(filler->space, plane);
        if (plane->role == PLANE_TENSOR_CORE || plane->role == PLANE_SPARSE_CORE)
            replace_steps(deriver, plane);
        if (plane->role != PLANE_TENSOR_CORE)
            continue;

        Core core = {plane, label_sites(deriver, plane),
                     .lines = deriver_add_set(deriver, plane, "", (uint32_t)LINE_ID_SCOPES)};
        core.lines.sources->tid = (uint32_t)SOURCE_LINE_ID;
        *VEC_ADD(&filler->scratch, &all.cores) = core;
    }

    parallel_for(all.cores.count, derive_core, &all);
    FOR_EACH (core, &all.cores) {
        add_offloads(deriver, core);
        arena_free(&core->arena);
    }
}
