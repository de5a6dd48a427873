/* A GPU's derived lines: a set for each stream, the steps, and what launching them took. */
#include <inttypes.h>

#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/derived.h"

enum { MOST_STREAMS = 16, TIDS_PER_STREAM = 6, MOST_RANGE_DEPTH = 64, EVENTS_PER_TASK = 1 << 14 };

typedef struct {
    const XPlane *plane;
    const XLine *line;
    SiteLabels *sites;
    LineSet lines;
    uint64_t rank;
    int64_t *outermost; /* The range of each event. */
    Arena arena;
    VEC(uint64_t) in_graphs; /* Pairs of an instruction's event and its last kernel. */
} Stream;

typedef struct {
    Stream *stream;
    uint32_t first;
} Stretch;

typedef struct {
    Deriver *deriver;
    VEC(Stream) streams;
    VEC(Stretch) stretches;
} Streams;

/* ---- Ranges: two runs of one program are two events, although their kernels follow each other ---- */

void range_tree_read(RangeTree *tree, XSpace *space)
{
    const XPlane *plane = xspace_plane(space, RANGES_PLANE);
    if (!plane)
        return;

    WireField field;
    map_reserve(&tree->positions, &tree->arena, plane->bytes.len / 20);
    for (Wire wire = wire_over(plane->bytes); wire_next(&wire, &field);) {
        XStat stat = xstat_read(field.payload);
        if (field.tag == STATS_OF_PLANE && map_number(&tree->positions, &tree->arena, stat.id) == tree->parents.count)
            *VEC_ADD(&tree->arena, &tree->parents) = stat.type == VALUE_INT ? (int64_t)stat.bits : 0;
    }
}

/* Innermost first. Returns how many there are. */
static size_t ranges_of(const RangeTree *tree, const XPlane *plane, const XEvent *event,
                        int64_t ranges[MOST_RANGE_DEPTH])
{
    XStat own = xstat_find(plane, xevent_bytes(plane, event), STAT_SCOPE_RANGE);
    if (!own.type)
        return 0;

    size_t count = 0;
    ranges[count++] = own.type == VALUE_INT ? (int64_t)own.bits : 0;
    for (uint32_t at; count < MOST_RANGE_DEPTH && (at = map_get(&tree->positions, (uint64_t)ranges[count - 1]));)
        ranges[count++] = tree->parents.at[at - 1];
    return count;
}

/* The mark says that the ranges are as many as the instructions, so that each has its own. */
static void find_ranges(void *context, size_t index)
{
    const Streams *all = context;
    const Filler *filler = all->deriver->filler;
    const Stretch *stretch = &all->stretches.at[index];
    const Stream *stream = stretch->stream;

    for (uint32_t i = stretch->first; i < MIN(stream->line->count, stretch->first + EVENTS_PER_TASK); i++) {
        int64_t ranges[MOST_RANGE_DEPTH];
        XEvent *event = &filler->space->events[stream->line->first + i];
        size_t count = ranges_of(&filler->ranges, stream->plane, event, ranges);
        stream->outermost[i] = count ? ranges[count - 1] : NO_RANGE;
        if (count && count == stream->sites[event->site].instructions.count)
            event->flags |= EVENT_IS_MARKED;
    }
}

/* ---- Streams ---- */

static void label_instructions(Deriver *deriver, SiteLabels *labels, const XStats *stats)
{
    Filler *filler = deriver->filler;
    uint64_t id = stat_integer(stats, STAT_PROGRAM);
    Str prefix = stat_has(stats, STAT_PROGRAM) ? str_of(arena_printf(&filler->scratch, "%" PRIu64, id))
                                               : stat_text(stats, STAT_HLO_MODULE);
    Str name, rest = stat_text(stats, STAT_HLO_OP);
    const char *separator;
    do {
        separator = str_find(rest, "::");
        name = (Str){rest.at, separator ? (size_t)(separator - rest.at) : rest.len};
        rest = str_skip(rest, separator ? name.len + 2 : name.len);
        Label label = deriver_label(
            deriver, name, str_of(arena_printf(&filler->scratch, "%.*s/%.*s", STR_ARGS(prefix), STR_ARGS(name))));
        *VEC_ADD(&filler->scratch, &labels->instructions) = label;
    } while (separator);

    XInstruction hlo = stat_has(stats, STAT_PROGRAM) ? xprograms_find(&filler->programs, id, name) : (XInstruction){0};
    if (!hlo.instruction)
        return;

    HloFacts facts = hlo_facts(&filler->scratch, hlo.module, hlo.instruction);
    HloSource source = hlo_source(&filler->scratch, hlo.module, hlo.instruction);
    deriver_label_op(
        deriver, labels,
        str_of(arena_printf(&filler->scratch, "%.*s:%.*s", STR_ARGS(facts.op_name), STR_ARGS(facts.op_type))));
    if (source.own_file.len)
        labels->source.name =
            filler_keep(filler, str_of(arena_printf(&filler->scratch, "%.*s:%d",
                                                    STR_ARGS(str_after_last(source.own_file, '/')), source.own_line)));
}

static SiteLabels *label_sites(Deriver *deriver, const XPlane *plane)
{
    Filler *filler = deriver->filler;
    SiteLabels *sites = ARENA_ARRAY(&filler->scratch, SiteLabels, plane->sites.count);
    for (size_t i = plane->kinds.count; i < plane->sites.count; i++) {
        XStats stats;
        SiteLabels *labels = &sites[i];
        xsite_stats(&stats, plane, &plane->sites.at[i]);
        labels->takes_part = stat_text(&stats, STAT_KERNEL_DETAILS).len || stat_has(&stats, STAT_GRAPH_EXECUTION);
        labels->is_in_graph = stat_unsigned(&stats, STAT_GRAPH) && stat_has(&stats, STAT_HLO_OP);

        Str program = stat_text(&stats, STAT_HLO_MODULE);
        if (program.len && stat_has(&stats, STAT_PROGRAM))
            program = xprogram_full_name(&filler->scratch, program, stat_integer(&stats, STAT_PROGRAM));
        labels->program.name = filler_keep(filler, program);

        if (stat_has(&stats, STAT_HLO_OP))
            label_instructions(deriver, labels, &stats);
        else if (stat_text(&stats, STAT_TF_OP).len)
            deriver_label_op(deriver, labels, stat_text(&stats, STAT_TF_OP));
    }
    return sites;
}

static void extend_instructions(const Filler *filler, Stream *stream, const SiteLabels *labels, const XEvent *event)
{
    int64_t inner_first[MOST_RANGE_DEPTH], ranges[MOST_RANGE_DEPTH];
    size_t count = event->flags & EVENT_IS_MARKED ? ranges_of(&filler->ranges, stream->plane, event, inner_first) : 0;
    for (size_t i = 0; i < count; i++)
        ranges[i] = inner_first[count - 1 - i];

    DerivedLine *line = stream->lines.instructions;
    derived_extend(line, labels->instructions.at, labels->instructions.count, event,
                   count == labels->instructions.count ? ranges : NULL);
    if (!labels->is_in_graph)
        return;

    uint32_t innermost = VEC_LAST(&line->open)->event;
    stream->in_graphs.count -= stream->in_graphs.count && *VEC_LAST(&stream->in_graphs) >> 32 == innermost;
    *VEC_ADD(&stream->arena, &stream->in_graphs) = key_of_pair(innermost, (uint32_t)(event - filler->space->events));
}

static void derive_stream(void *context, size_t index)
{
    const Streams *all = context;
    const Filler *filler = all->deriver->filler;
    Stream *stream = &all->streams.at[index];
    EventNumbers order = xline_events_in_order(&stream->arena, filler->space, stream->line);

    FOR_EACH (number, &order) {
        const XEvent *event = &filler->space->events[*number];
        const SiteLabels *labels = &stream->sites[event->site];
        if (!labels->takes_part)
            continue;

        derived_extend(stream->lines.programs, &labels->program, labels->program.name != STR_EMPTY, event,
                       stream->outermost ? &stream->outermost[*number - stream->line->first] : NULL);
        extend_instructions(filler, stream, labels, event);
        derived_extend_set(&stream->lines, labels, event);
    }
}

static void note_graphs(Deriver *deriver, const Stream *stream)
{
    FOR_EACH (pair, &stream->in_graphs) {
        XStats stats;
        xevent_stats(&stats, stream->plane, &deriver->filler->space->events[(uint32_t)*pair]);
        Label *label = &stream->lines.instructions->events.at[*pair >> 32].label;

        XNote notes[4] = {deriver->notes.at[label->notes]}, *note = notes + (label->notes > 0);
        *note++ = (XNote){"cuda_graph_id", VALUE_UINT, stat_unsigned(&stats, STAT_GRAPH)};
        if (stat_has(&stats, STAT_CORRELATION))
            *note = (XNote){"correlation_id", VALUE_INT, stat_integer(&stats, STAT_CORRELATION)};
        label->notes = deriver_add_notes(deriver, notes);
    }
}

/* Compute streams come first, and then the busiest. Each is followed by its derived lines. */
static void plan_streams(Streams *all, const XPlane *plane)
{
    Deriver *deriver = all->deriver;
    Arena *arena = &deriver->filler->scratch;
    SiteLabels *sites = label_sites(deriver, plane);
    uint32_t *tids = deriver->tids[plane - deriver->filler->space->planes.at] =
        ARENA_ARRAY(arena, uint32_t, plane->lines.count);

    VEC(Stream) streams = {0};
    FOR_EACH (line, &plane->lines) {
        tids[line - plane->lines.at] = xline_tid(line);
        if (!xline_is_derived(line))
            *VEC_ADD(arena, &streams) =
                (Stream){plane, line, sites, .rank = key_of_pair(!str_find(line->name, "Compute"), ~line->count)};
    }
    VEC_SORT_BY(&streams, rank);

    for (uint32_t i = 0; i < MIN(streams.count, (size_t)MOST_STREAMS); i++) {
        Stream *stream = &streams.at[i];
        uint32_t tid = tids[stream->line - plane->lines.at] = 1 + i * TIDS_PER_STREAM;
        stream->lines =
            deriver_add_set(deriver, plane, arena_printf(arena, " - from #%" PRId64, stream->line->id), tid + 1);
        if (plane->has_stat[STAT_SCOPE_RANGE])
            stream->outermost = ARENA_ARRAY(&stream->arena, int64_t, stream->line->count);
        *VEC_ADD(arena, &all->streams) = *stream;
    }
}

/* ---- Launches ---- */

typedef struct {
    uint64_t key; /* The device, then the group. */
    Span span;
    uint64_t count, total_ps, longest_ps;
} Launches;

typedef VEC(Launches) LaunchList;

static void add_launch(Filler *filler, Map *numbers, LaunchList *list, const XEvent *event)
{
    const XPlane *host = filler->space->host;
    XStat device = xstat_find(host, xevent_bytes(host, event), STAT_DEVICE_ID);
    if ((device.type != VALUE_INT && device.type != VALUE_UINT) || device.bits > UINT32_MAX)
        return;

    uint64_t key = key_of_pair((uint32_t)device.bits, (uint32_t)event->group);
    uint32_t number = map_number(numbers, &filler->scratch, key);
    if (number == list->count)
        *VEC_ADD(&filler->scratch, list) = (Launches){.key = key};

    Launches *launches = &list->at[number];
    launches->span = span_cover(launches->span, (Span){event->start_ps, event->end_ps});
    launches->count++;
    launches->total_ps += xevent_duration(event);
    launches->longest_ps = MAX(launches->longest_ps, xevent_duration(event));
}

/* The driver's own calls lie inside the runtime's, and would count twice. */
static void sum_launches(Filler *filler, LaunchList *list)
{
    const XPlane *host = filler->space->host;
    const unsigned wanted = EVENT_HAS_GROUP | EVENT_IS_CORRELATED;
    Map numbers = {0};
    for (size_t i = 0; host && host->has_stat[STAT_DEVICE_ID] && i < host->lines.count; i++)
        FOR_EACH_EVENT (event, filler->space, &host->lines.at[i])
            if ((event->flags & wanted) == wanted && !str_starts_with(xevent_kind(host, event)->name, "cu"))
                add_launch(filler, &numbers, list, event);
    VEC_SORT_BY(list, key);
}

static XNote note_of_microseconds(const char *key, double picoseconds)
{
    double value = picoseconds / 1e6;
    return (XNote){key, VALUE_REAL, bits_of_double(value)};
}

static void add_launch_line(Deriver *deriver, const XPlane *plane, uint32_t device, const LaunchList *list)
{
    Filler *filler = deriver->filler;
    DerivedLine *line = deriver_add_line(deriver, plane, "Launch Stats", "launches", (uint32_t)LINE_ID_LAUNCHES);
    FOR_EACH (launches, list) {
        StrId step = launches->key >> 32 == device ? filler_group_name(filler, (int32_t)launches->key) : STR_EMPTY;
        if (!step)
            continue;

        const XNote notes[] = {
            {"num_launches", VALUE_INT, launches->count},
            note_of_microseconds("max_launch_time_us", (double)launches->longest_ps),
            note_of_microseconds("avg_launch_time_us", (double)launches->total_ps / (double)launches->count),
            {0}};
        const char *name =
            arena_printf(&filler->scratch, "Launch Stats for %s", profile_text(filler->profile, step).at);
        Label label = {filler_keep(filler, str_of(name)), deriver_add_notes(deriver, notes)};
        *VEC_ADD(&line->arena, &line->events) = (DerivedEvent){launches->span, label, (uint32_t)launches->key + 1};
    }
}

typedef struct {
    Streams streams;
    LaunchList launches;
} GpuLines;

static void derive_part(void *context, size_t index)
{
    GpuLines *all = context;
    if (index)
        derive_stream(&all->streams, index - 1);
    else
        sum_launches(all->streams.deriver->filler, &all->launches);
}

void derive_gpu_lines(Deriver *deriver)
{
    Filler *filler = deriver->filler;
    GpuLines all = {.streams.deriver = deriver};
    Streams *streams = &all.streams;
    FOR_EACH (plane, &filler->space->planes)
        if (plane->role == PLANE_GPU)
            plan_streams(streams, plane);

    FOR_EACH (stream, &streams->streams)
        for (uint32_t i = 0; stream->outermost && i < stream->line->count; i += EVENTS_PER_TASK)
            *VEC_ADD(&filler->scratch, &streams->stretches) = (Stretch){stream, i};
    parallel_for(streams->stretches.count, find_ranges, streams);
    mapping_release(&filler->space->file.mapping, filler->space->file.mapping.bytes);
    parallel_for(streams->streams.count + 1, derive_part, &all);
    arena_free(&filler->ranges.arena);

    FOR_EACH (stream, &streams->streams) {
        note_graphs(deriver, stream);
        arena_free(&stream->arena);
    }

    uint32_t device = 0;
    FOR_EACH (plane, &filler->space->planes) {
        if (plane->role == PLANE_GPU) {
            deriver_add_steps(deriver, plane, (uint32_t)LINE_ID_STEPS);
            add_launch_line(deriver, plane, device++, &all.launches);
        }
    }
}
