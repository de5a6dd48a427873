/* The model's timeline: a track for each stored or derived line, and a slice for each event that is shown. */
#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/derived.h"

enum { EVENTS_PER_TASK = 1 << 15, LAST_CONTEXT = 17, CONTEXT_GPU_LAUNCH = 9 };

typedef struct {
    StrId name, category;
    bool is_hidden, is_async;
} SiteLook;

/* Part of one line, stored or derived. */
typedef struct {
    const XPlane *plane;
    const SiteLook *sites;
    DerivedLine *derived;
    uint32_t track;
    StrId category;
    uint32_t first, end; /* In the space's events, or the derived line's. */
    size_t count, first_slice;
} Stretch;

typedef struct {
    Filler *filler;
    Deriver deriver;
    VEC(Stretch) stretches;
    const Stretch *batch; /* The first of those that are being written. */
} Layout;

/* ---- Tracks ---- */

static uint32_t add_track(Filler *filler, const XPlane *plane, Track track, XTrack shown)
{
    Profile *profile = filler->profile;
    shown.plane = (uint32_t)(plane - filler->space->planes.at);
    track.capture = filler->capture;
    track.device = filler->devices[shown.plane];
    if (filler->trace)
        *VEC_ADD(&profile->arena, &filler->trace->tracks) = shown;
    return PROFILE_ADD(profile, tracks, track);
}

static void add_stretches(Layout *layout, Stretch whole)
{
    for (uint32_t first = whole.first, end = whole.end; first < end; first = whole.end) {
        whole.first = first;
        whole.end = first + MIN(end - first, (uint32_t)EVENTS_PER_TASK);
        whole.count = whole.end - first;
        *VEC_ADD(&layout->filler->scratch, &layout->stretches) = whole;
    }
}

static const char *category_of(const XPlane *plane, const XKind *kind, const XStats *site)
{
    if (stat_text(site, STAT_STEP_NAME).len)
        return "step";
    if (plane->role != PLANE_HOST)
        return "device";
    return str_starts_with(kind->name, "$") ? "python" : kind->type == EVENT_TF_OP ? "operator" : "host";
}

static const SiteLook *look_at_sites(Filler *filler, const XPlane *plane)
{
    SiteLook *looks = ARENA_ARRAY(&filler->scratch, SiteLook, plane->sites.count);
    for (size_t i = 0; i < plane->sites.count; i++) {
        XStats stats;
        const XKind *kind = &plane->kinds.at[plane->sites.at[i].kind];
        xstats_read(&stats, plane, kind->message, STATS_OF_KIND);
        looks[i].is_async = stat_has(&stats, STAT_ASYNC);
        xstats_add(&stats, plane->sites.at[i].event, STATS_OF_EVENT);

        Str step = stat_text(&stats, STAT_STEP_NAME);
        looks[i].name = filler_keep(filler, step.len ? step : xkind_shown_name(kind));
        looks[i].category = intern_text(&filler->profile->strings, category_of(plane, kind, &stats));
        looks[i].is_hidden =
            kind->type == EVENT_HIDDEN || kind->type == EVENT_ALLOCATION || kind->type == EVENT_RELEASE;
    }
    return looks;
}

/* A sample's value is its first stat. */
static void add_counters(Filler *filler, const XPlane *plane, const XLine *line, const SiteLook *sites, uint32_t pid)
{
    Map tracks = {0};
    FOR_EACH_EVENT (event, filler->space, line) {
        WireField field = {0};
        for (Wire wire = wire_over(xevent_bytes(plane, event));
             field.tag != STATS_OF_EVENT && wire_next(&wire, &field);)
            continue;

        XStat stat = xstat_read(field.tag == STATS_OF_EVENT ? field.payload : str_of(""));
        if (stat.type < VALUE_REAL || stat.type > VALUE_INT)
            continue;

        uint32_t *track = map_at(&tracks, &filler->scratch, sites[event->site].name);
        if (!*track)
            *track = 1 + add_track(filler, plane, (Track){.name = sites[event->site].name, KIND_COUNTER, NO_VALUE},
                                   (XTrack){pid, .unit = filler_keep(filler, xstat_kind(plane, stat.id)->name),
                                            stat.type != VALUE_REAL});

        double value = stat.type == VALUE_REAL  ? double_of_bits(stat.bits)
                       : stat.type == VALUE_INT ? (double)(int64_t)stat.bits
                                                : (double)stat.bits;
        PROFILE_ADD(filler->profile, counters,
                    (CounterSample){filler_time(filler, event->start_ps), value, *track - 1});
    }
}

static void add_stored_lines(Layout *layout, const XPlane *plane, uint32_t pid)
{
    Filler *filler = layout->filler;
    const SiteLook *sites = look_at_sites(filler, plane);
    const uint32_t *tids = layout->deriver.tids[plane - filler->space->planes.at];

    FOR_EACH (line, &plane->lines) {
        uint32_t tid = tids ? tids[line - plane->lines.at] : xline_tid(line);
        if (!line->count || (tids && tid == NO_TID) || str_starts_with(line->name, "counters_"))
            continue;
        if (str_is(line->name, "_counters_")) {
            add_counters(filler, plane, line, sites, pid);
            continue;
        }

        bool sums_up = xline_is_derived(line) || line->role == LINE_STEPS;
        Track track = {.name = filler_keep(filler, line->display_name.len ? line->display_name : line->name),
                       .kind = sums_up                 ? KIND_SUMMARY
                               : pid >= FIRST_HOST_PID ? KIND_THREAD
                                                       : KIND_STREAM,
                       .number = xline_is_derived(line) ? NO_VALUE : line->id};
        uint32_t row = add_track(filler, plane, track, (XTrack){pid, .tid = tid});
        add_stretches(layout,
                      (Stretch){plane, sites, .track = row, .first = line->first, .end = line->first + line->count});
    }
}

static void add_derived_lines(Layout *layout, const XPlane *plane, uint32_t pid)
{
    Filler *filler = layout->filler;
    FOR_EACH (item, &layout->deriver.lines) {
        DerivedLine *line = *item;
        if (line->plane != plane || !line->events.count)
            continue;

        Track track = {.name = filler_keep(filler, str_of(line->name)), KIND_SUMMARY, NO_VALUE};
        uint32_t row = add_track(filler, plane, track, (XTrack){pid, .tid = line->tid});
        add_stretches(layout, (Stretch){plane, NULL, line, row, filler_keep(filler, str_of(line->category)),
                                        .end = (uint32_t)line->events.count});
    }
}

/* 0 for a plane that is not shown. */
static uint32_t pid_of(const XSpace *space, const XPlane *plane)
{
    if (xspace_is_device(space, plane))
        return (uint64_t)plane->id < LAST_DEVICE_PID ? FIRST_DEVICE_PID + (uint32_t)plane->id : FIRST_DEVICE_PID;
    if (str_starts_with(plane->name, "/device:CUSTOM:"))
        return FIRST_CUSTOM_PID + (uint32_t)plane->id;

    uint32_t pid = FIRST_HOST_PID;
    FOR_EACH (other, &space->planes)
        pid += str_starts_with(other->name, HOST_PLANE) && str_compare(other->name, plane->name) < 0;
    return str_starts_with(plane->name, HOST_PLANE) ? pid : 0;
}

static bool has_dma(const XSpace *space, const XPlane *plane)
{
    bool is_uncore =
        str_find(plane->name, "Host Interface") || str_find(plane->name, "HBM") || str_find(plane->name, "ICI Router");
    return space->has_tpu && (plane->role >= PLANE_TENSOR_CORE || (str_find(plane->name, "#Chip") && is_uncore));
}

static void add_plane(Layout *layout, const XPlane *plane)
{
    Filler *filler = layout->filler;
    uint32_t pid = plane->lines.count ? pid_of(filler->space, plane) : 0;
    size_t tracks_before = filler->profile->tracks.count;
    if (!pid)
        return;

    add_stored_lines(layout, plane, pid);
    add_derived_lines(layout, plane, pid);

    bool drops_empty_lines =
        !filler->space->was_grouped && (plane->role == PLANE_GPU || plane->role == PLANE_TENSOR_CORE);
    if (filler->trace && (filler->profile->tracks.count > tracks_before || !drops_empty_lines)) {
        XProcess process = {pid, filler_keep(filler, plane->name), has_dma(filler->space, plane)};
        *VEC_ADD(&filler->profile->arena, &filler->trace->processes) = process;
    }
}

/* ---- Slices ---- */

static void count_shown(void *context, size_t index)
{
    const Layout *layout = context;
    Stretch *stretch = &layout->stretches.at[index];
    const uint32_t hidden = 1U << EVENT_HIDDEN | 1U << EVENT_ALLOCATION | 1U << EVENT_RELEASE;
    for (uint32_t i = stretch->first; !stretch->derived && stretch->plane->event_types & hidden && i < stretch->end;
         i++)
        stretch->count -= stretch->sites[layout->filler->space->events[i].site].is_hidden;
}

/* Small ids stay small, since replies are shorter then. */
static uint64_t id_of_flow(uint64_t id, unsigned context)
{
    return (id >> 27 ? (id ^ id >> 29) * KEY_SPREAD >> 21 : id) << 5 | context;
}

static XFlowEnd end_of_flow(const XSpace *space, const XLink *link, uint32_t slice)
{
    bool is_launch = link->type == LINK_LAUNCH || link->type == LINK_CORRELATION;
    if (link->type == LINK_FLOW)
        return (XFlowEnd){link->id << 6 >> 8,
                          slice,
                          link->id & 3,
                          link->id >> 58 <= LAST_CONTEXT ? (uint8_t)(link->id >> 58) : 0,
                          false,
                          true};
    if (space->was_grouped || (link->type > LINK_FLOW && !is_launch))
        return (XFlowEnd){0};

    uint8_t context = is_launch ? CONTEXT_GPU_LAUNCH : link->type <= LAST_CONTEXT ? (uint8_t)link->type : 0;
    return (XFlowEnd){id_of_flow(link->id, is_launch ? LAST_CONTEXT + 1 : context),
                      slice,
                      link->is_consumer ? FLOW_IN : FLOW_OUT,
                      context,
                      false,
                      false};
}

/* Each end takes the place of its link, so that threads need not agree on any. */
static void write_shown(const Filler *filler, const Stretch *stretch)
{
    const XSpace *space = filler->space;
    uint32_t slice = (uint32_t)stretch->first_slice;
    size_t link = xlinks_before(&space->links, stretch->first);

    for (uint32_t i = stretch->first; i < stretch->end; i++) {
        const XEvent *event = &space->events[i];
        const SiteLook *site = &stretch->sites[event->site];
        bool has_flow = false;
        for (; link < space->links.count && space->links.at[link].event == i; link++) {
            XFlowEnd *end = &filler->trace->flow_ends.at[link];
            *end = site->is_hidden ? (XFlowEnd){0} : end_of_flow(space, &space->links.at[link], slice);
            end->is_async = site->is_async || event->flags & EVENT_IS_ASYNC;
            has_flow |= end->direction;
        }

        if (!site->is_hidden)
            filler->trace->origins.at[slice++] =
                (XOrigin){event->at,
                          event->at != 0,
                          (event->flags & EVENT_NAMES_STEP) != 0,
                          space->groups->graph && xevent_can_be_eager(stretch->plane, event),
                          (event->flags & EVENT_IS_EAGER) != 0,
                          has_flow};
    }
}

static uint32_t shown_group(const XPlane *plane, const XEvent *event)
{
    if ((event->flags & (EVENT_HAS_ODD_GROUP | EVENT_WAS_REACHED)) != EVENT_HAS_ODD_GROUP)
        return group_plus_one(event);

    XStat stored = xstat_find(plane, xevent_bytes(plane, event), STAT_GROUP);
    return stored.type == VALUE_UINT ? (uint32_t)stored.bits + 1 : 0;
}

static void write_stored(const Filler *filler, const Stretch *stretch, StrId step_category)
{
    Slice *slices = filler->profile->slices.at, *slice = slices + stretch->first_slice;
    for (uint32_t i = stretch->first; i < stretch->end; i++) {
        const XEvent *event = &filler->space->events[i];
        const SiteLook *site = &stretch->sites[event->site];
        if (site->is_hidden)
            continue;

        Span span = filler_span(filler, event->start_ps, event->end_ps);
        bool names_step = event->flags & EVENT_NAMES_STEP;
        *slice++ = (Slice){span.start_ps,
                           span.end_ps,
                           stretch->track,
                           names_step ? filler->group_names[event->group] : site->name,
                           names_step ? step_category : site->category,
                           shown_group(stretch->plane, event)};
        if (filler->slice_of)
            filler->slice_of[i] = (uint32_t)(slice - slices);
    }
}

static void write_derived(const Filler *filler, const Stretch *stretch)
{
    for (size_t i = stretch->first, row = stretch->first_slice; i < stretch->end; i++, row++) {
        const DerivedEvent *event = &stretch->derived->events.at[i];
        Span span = filler_span(filler, event->span.start_ps, event->span.end_ps);
        filler->profile->slices.at[row] =
            (Slice){span.start_ps, span.end_ps, stretch->track, event->label.name, stretch->category, event->group};
        if (filler->trace)
            filler->trace->origins.at[row] = (XOrigin){.at = event->label.notes};
    }
}

static void write_stretch(void *context, size_t index)
{
    const Layout *layout = context;
    const Filler *filler = layout->filler;
    const Stretch *stretch = &layout->batch[index];
    if (stretch->derived) {
        write_derived(filler, stretch);
        return;
    }

    StrId step_category = STR_EMPTY;
    interner_find(&filler->profile->strings, str_of("step"), &step_category);
    write_stored(filler, stretch, step_category);
    if (filler->trace)
        write_shown(filler, stretch);
}

/* Each derived line is freed once it is written, so that the next takes its memory. */
static void write_slices(Layout *layout)
{
    const Stretch *end = layout->stretches.at + layout->stretches.count;
    for (int are_derived = 1; are_derived >= 0; are_derived--) {
        for (const Stretch *next = layout->batch = layout->stretches.at; next && next < end; layout->batch = next) {
            DerivedLine *line = next->derived;
            while (next < end && next->derived == line)
                next++;
            if ((line != NULL) != are_derived)
                continue;

            parallel_for((size_t)(next - layout->batch), write_stretch, layout);
            if (line)
                arena_free(&line->arena);
        }
    }
}

static void make_room(Layout *layout)
{
    Filler *filler = layout->filler;
    Profile *profile = filler->profile;
    FOR_EACH (stretch, &layout->stretches) {
        stretch->first_slice = profile->slices.count;
        profile->slices.count += stretch->count;
    }
    if (profile->slices.count >= NO_ROW)
        out_of_memory();
    VEC_RESERVE(&profile->arena, &profile->slices, profile->slices.count + 1);

    XTrace *trace = filler->trace;
    if (trace) {
        trace->origins.at = ARENA_ARRAY(&profile->arena, XOrigin, trace->origins.count = profile->slices.count);
        trace->flow_ends.at =
            ARENA_ARRAY(&profile->arena, XFlowEnd, trace->flow_ends.count = filler->space->links.count);
        trace->notes = layout->deriver.notes;
        VEC_DETACH(&profile->arena, &trace->notes);
    }
}

/* ---- Flows ---- */

static uint64_t key_of_link(const XLink *link)
{
    return link->id + key_of_pair(link->process, link->type) * KEY_SPREAD;
}

static bool is_cause_or_effect(const Filler *filler, const XLink *link)
{
    return link->type != LINK_ROOT && link->type != LINK_FLOW && link->type != LINK_CORRELATION &&
           filler->slice_of[link->event];
}

/* Of several causes with one id, the one that was stored last counts. */
static void add_flows(Filler *filler)
{
    const XLinks *links = &filler->space->links;
    Map causes = {0};
    map_reserve(&causes, &filler->scratch, links->count / 2);
    FOR_EACH (link, links)
        if (!link->is_consumer && is_cause_or_effect(filler, link))
            *map_at(&causes, &filler->scratch, key_of_link(link)) = filler->slice_of[link->event];

    FOR_EACH (link, links) {
        uint32_t cause =
            link->is_consumer && is_cause_or_effect(filler, link) ? map_get(&causes, key_of_link(link)) : 0;
        if (cause) {
            filler->launch_of[link->event] = cause;
            PROFILE_ADD(filler->profile, flows, (Flow){cause - 1, filler->slice_of[link->event] - 1});
        }
    }
}

void fill_timeline(Filler *filler)
{
    XSpace *space = filler->space;
    Layout layout = {.filler = filler};
    filler_keep(filler, str_of("step"));
    FOR_EACH (root, &space->groups->roots)
        if (*root != NO_EVENT && space->events[*root].flags & EVENT_NAMES_STEP)
            filler_group_name(filler, space->events[*root].group);

    derive_lines(&layout.deriver, filler);
    FOR_EACH (plane, &space->planes)
        add_plane(&layout, plane);
    mapping_release(&space->file.mapping, space->file.mapping.bytes);

    parallel_for(layout.stretches.count, count_shown, &layout);
    make_room(&layout);
    write_slices(&layout);
    deriver_free(&layout.deriver);

    if (filler->trace)
        VEC_KEEP_IF(&filler->trace->flow_ends, end, end->direction);
    if (filler->slice_of)
        add_flows(filler);
}
