#include "import/xplane/events.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"

typedef struct {
    XLineRef of;
    const XChunk *chunk;
    uint32_t process;
    uint32_t first_event;
} Piece;

typedef struct {
    XLineRef of;
    size_t room;
    XLinks links; /* Its part of the space's. */
} LinePlan;

typedef struct {
    XSpace *space;
    Arena scratch;
    VEC(Piece) pieces;
    VEC(LinePlan) lines;
} Decoding;

/* ---- One event ---- */

typedef struct {
    uint64_t key;
    XSite site;
    uint32_t number; /* In the plane, once the piece has had its turn. */
} MetSite;

typedef struct {
    XSpace *space;
    XPlane *plane;
    Linker linker;
    Arena arena;
    Map positions;
    VEC(MetSite) sites; /* Until the piece's turn, its events count these on from the plane's kinds. */
    XStats stats;
} Decoder;

static uint32_t site_for(Decoder *decoder, uint64_t key, uint32_t kind, Str event)
{
    uint32_t position = map_number(&decoder->positions, &decoder->arena, key);
    if (position == decoder->sites.count)
        *VEC_ADD(&decoder->arena, &decoder->sites) = (MetSite){key, {kind, event}, 0};
    return (uint32_t)decoder->plane->kinds.count + position;
}

/* Returns whether any stat is different for each event. `key` tells the others apart; it stays 0 without any. */
ALWAYS_INLINE bool read_stats(Decoder *decoder, Wire *wire, XEventHead *head, uint64_t *key)
{
    bool has_own = false;
    for (WireField field; xevent_next(wire, &field);) {
        if (field.tag != STATS_OF_EVENT) {
            xevent_head_add(head, &field);
            continue;
        }

        StatName meaning = xstat_meaning(decoder->plane, field.payload);
        if (meaning >= STAT_FIRST_OF_SITE && meaning <= STAT_LAST_OF_SITE) {
            *key = XXH3_64bits_withSeed(field.payload.at, field.payload.len, 0) + (*key << 7 | *key >> 57);
        } else if (meaning && meaning < STAT_FIRST_OF_SITE) {
            XStat stat = xstat_read(field.payload);
            decoder->stats.types[meaning] = (uint8_t)stat.type;
            decoder->stats.bits[meaning] = stat.bits;
            has_own = true;
        }
    }
    return has_own;
}

ALWAYS_INLINE XEvent decode_event(Decoder *decoder, uint32_t number, Str bytes, const uint8_t *field_start)
{
    const XPlane *plane = decoder->plane;
    XEventHead head;
    uint64_t key = 0;
    Wire wire = xevent_take_head(bytes, &head);
    bool has_own = read_stats(decoder, &wire, &head, &key);
    if (wire.damaged)
        xspace_mark_damage(decoder->space, wire.at, "an event");

    uint32_t kind = xids_get(&plane->kind_ids, head.kind_id);
    EventType type = plane->kinds.at[kind].type;
    unsigned flags = 0;
    int32_t group = 0;
    if (has_own || type >= EVENT_FIRST_LINKED || decoder->linker.line->role == LINE_MODULES) {
        group = (int32_t)stat_signed(&decoder->stats, STAT_GROUP);
        flags = link_event(&decoder->linker, number, type, &decoder->stats, bytes);
        memset(decoder->stats.types, 0, STAT_FIRST_OF_SITE);
    }

    int64_t start_ps = time_add(xline_start_ps(decoder->linker.line), head.offset_ps);
    return (XEvent){
        .start_ps = start_ps,
        .end_ps = time_add(start_ps, head.duration_ps),
        .site = key ? site_for(decoder, key + kind * KEY_SPREAD, kind, bytes) : kind,
        .group = group,
        .at = (uint64_t)((const char *)field_start - plane->bytes.at) & UINT64_C(0xFFFFFFFFFFFF),
        .flags = (uint16_t)flags,
    };
}

/* ---- A chunk, a line, and all of them ---- */

/* Pieces do this in order, so that neither a site's number nor the event that stands for it depends on the threads. */
static void number_sites(Decoder *decoder)
{
    XPlane *plane = decoder->plane;
    FOR_EACH (met, &decoder->sites) {
        uint32_t *number = placed_at(&plane->site_numbers, &plane->arena, met->key, met->site.kind);
        if (!*number) {
            *number = (uint32_t)plane->sites.count;
            *VEC_ADD(&plane->arena, &plane->sites) = met->site;
        }
        met->number = *number;
    }
}

static void decode_piece(void *context, size_t index, Buffer *links, Turn *turn)
{
    Decoding *decoding = context;
    XSpace *space = decoding->space;
    Piece *piece = &decoding->pieces.at[index];
    Decoder decoder = {space,
                       piece->of.plane,
                       {piece->of.plane, piece->of.line, piece->process, links},
                       .stats.plane = piece->of.plane};

    /* The count is the survey's, in case the file has changed since. */
    uint32_t number = piece->first_event, end = number + piece->chunk->event_count;
    WireField field;
    Wire wire = wire_over(piece->chunk->bytes);
    for (const uint8_t *at = wire.at; number < end && wire_next(&wire, &field); at = wire.at) {
        if (field.tag == TAG_BYTES(4)) {
            space->events[number] = decode_event(&decoder, number, field.payload, at);
            number++;
        }
    }

    if (piece->of.plane->role < PLANE_TENSOR_CORE) /* Only a TPU's events are all read again. */
        mapping_release(&space->file.mapping, piece->chunk->bytes);

    turn_begin(turn);
    number_sites(&decoder);
    VEC_RESERVE(&space->arena, &space->links, space->links.count + links->len / sizeof(XLink) + 1);
    memcpy(space->links.at + space->links.count, buffer_view(links).at, links->len);
    space->links.count += links->len / sizeof(XLink);
    turn_end(turn);

    size_t kind_count = decoder.plane->kinds.count;
    for (uint32_t i = piece->first_event; decoder.sites.count && i < number; i++)
        if (space->events[i].site >= kind_count)
            space->events[i].site = decoder.sites.at[space->events[i].site - kind_count].number;
    arena_free(&decoder.arena);
}

static void finish_line(void *context, size_t index)
{
    const Decoding *decoding = context;
    XSpace *space = decoding->space;
    LinePlan *plan = &decoding->lines.at[index];
    XLine *line = plan->of.line;

    if (!space->was_grouped)
        xline_finish(space, plan->of.plane, line, plan->room, &plan->links);
    space->events[line->first + line->count].flags = EVENT_IS_LEAF;
}

static void plan_line(Decoding *decoding, XLineRef of, uint32_t process)
{
    XSpace *space = decoding->space;
    LinePlan plan = {.of = of};
    of.line->first = space->event_count;

    size_t count = 0;
    FOR_EACH (chunk, &of.line->chunks) {
        *VEC_ADD(&decoding->scratch, &decoding->pieces) = (Piece){of, chunk, process, of.line->first + (uint32_t)count};
        count += chunk->event_count;
        plan.room += chunk->event_count + chunk->stop_count;
    }
    if (plan.room >= UINT32_MAX - 1 - space->event_count)
        out_of_memory();

    of.line->count = (uint32_t)count;
    space->event_count += (uint32_t)plan.room + 1;
    *VEC_ADD(&decoding->scratch, &decoding->lines) = plan;
}

static void plan_plane(Decoding *decoding, XPlane *plane)
{
    if (xplane_has_type(plane, EVENT_REGION_STOP))
        *VEC_ADD(&plane->arena, &plane->kinds) =
            (XKind){0, str_of("ThreadpoolListener::Region"), str_of(""), str_of(""), EVENT_PLAIN};
    for (uint32_t kind = 0; kind < plane->kinds.count; kind++)
        *VEC_ADD(&plane->arena, &plane->sites) = (XSite){kind, str_of("")};

    XStats stats;
    xstats_read(&stats, plane, plane->stats, STATS_OF_PLANE);
    uint32_t process = stat_has(&stats, STAT_PROCESS) ? (uint32_t)stat_integer(&stats, STAT_PROCESS) + 1 : 0;
    FOR_EACH (line, &plane->lines)
        plan_line(decoding, (XLineRef){plane, line}, process);
}

static void place_links(Decoding *decoding)
{
    XLinks *links = &decoding->space->links;
    VEC_RESERVE(&decoding->space->arena, links, links->count + 1);
    FOR_EACH (plan, &decoding->lines) {
        size_t first = xlinks_before(links, plan->of.line->first);
        plan->links =
            (XLinks){links->at + first, xlinks_before(links, plan->of.line->first + plan->of.line->count) - first, 0};
    }
}

static bool takes_part_in_grouping(Str plane)
{
    static const char *const prefixes[] = {"/device",         "#Chip",
                                           "/custom:",        HOST_PLANE,
                                           PROGRAMS_PLANE,    RANGES_PLANE,
                                           "/host:tfstreamz", "Syscalls",
                                           "/host:CUPTI",     "/host:python-tracer",
                                           "Host CPUs",       NULL};
    return str_starts_with_any(plane, prefixes);
}

/* Opens the planes. */
static bool xspace_was_grouped(XSpace *space)
{
    xspace_open_planes(space);
    FOR_EACH (plane, &space->planes)
        if (plane->is_open && takes_part_in_grouping(plane->name) && !plane->has_stat[STAT_GROUP])
            return false;

    XPlane *ranges = xspace_plane(space, RANGES_PLANE);
    if (ranges)
        xplane_open(space, ranges);
    return !ranges || ranges->has_stat[STAT_GROUP];
}

/* Groups spread from roots, and from producers to consumers. */
static bool leads_nowhere(const XPlane *device)
{
    return !device->has_stat[STAT_ROOT] && !device->has_stat[STAT_PRODUCER] &&
           !(device->event_types >> EVENT_EAGER_CALL);
}

void xspace_decode(XSpace *space, DecodedPlanes planes)
{
    Decoding decoding = {.space = space};
    XLineRefs lines = {0};
    space->was_grouped = xspace_was_grouped(space);
    FOR_EACH (plane, &space->planes) {
        DecodedPlanes part = xspace_is_device(space, plane) ? DECODE_DEVICES
                             : plane == space->host         ? DECODE_HOST
                                                            : DECODE_ALL;
        plane->is_decoded = plane->is_open && (planes & part) == part;
        bool needs_all = !(planes & DECODE_FOR_HOST) || part != DECODE_DEVICES || !leads_nowhere(plane);
        for (size_t i = 0; plane->is_decoded && i < plane->lines.count; i++)
            if (needs_all || plane->lines.at[i].role == LINE_MODULES)
                *VEC_ADD(&decoding.scratch, &lines) = (XLineRef){plane, &plane->lines.at[i]};
    }

    xspace_survey(space, &lines);
    FOR_EACH (plane, &space->planes)
        if (plane->is_decoded)
            plan_plane(&decoding, plane);

    space->events = ARENA_ARRAY(&space->arena, XEvent, space->event_count);
    ordered_for(decoding.pieces.count, decode_piece, &decoding);
    place_links(&decoding);
    parallel_for(decoding.lines.count, finish_line, &decoding);
    arena_free(&decoding.scratch);
}
