/* events.h: a space's events as one array, with the links between them. */
#pragma once
#include "base/sort.h"
#include "import/xplane/stats.h"

typedef enum {
    DECODE_NONE = 0,
    DECODE_DEVICES = 1,
    DECODE_HOST = 2,
    DECODE_ALL = 7,
    DECODE_FOR_HOST = 8, /* Of a device that cannot change the groups of the host's events, only the programs' runs. */
} DecodedPlanes;

/* Once for a space. Unless the profiler grouped it, this also adds thread-pool regions, spells out the links of older
 * runtimes, and sorts the lines of TPUs. */
void xspace_decode(XSpace *space, DecodedPlanes planes);

#define FOR_EACH_EVENT(event, space, line) \
    for (XEvent *event = (space)->events + (line)->first, *end_ = event + (line)->count; event < end_; event++)

static inline uint64_t xevent_duration(const XEvent *event)
{
    return time_between(event->start_ps, event->end_ps);
}

static inline bool xevent_includes(const XEvent *outer, const XEvent *inner)
{
    return outer->start_ps <= inner->start_ps && inner->end_ps <= outer->end_ps;
}

static inline const XKind *xevent_kind(const XPlane *plane, const XEvent *event)
{
    return &plane->kinds.at[plane->sites.at[event->site].kind];
}

/* As stored; empty for an event that was added. */
ALWAYS_INLINE Str xevent_bytes(const XPlane *plane, const XEvent *event)
{
    Wire wire = wire_over(plane->bytes);
    WireField field = {0};
    wire.at += event->at;
    return event->at && wire_next(&wire, &field) ? field.payload : str_of("");
}

static inline void xevent_stats(XStats *stats, const XPlane *plane, const XEvent *event)
{
    xstats_read(stats, plane, xevent_bytes(plane, event), STATS_OF_EVENT);
}

/* Only the stats from STAT_FIRST_OF_SITE to STAT_LAST_OF_SITE hold for all of the site's events. */
static inline void xsite_stats(XStats *stats, const XPlane *plane, const XSite *site)
{
    xstats_read(stats, plane, site->event, STATS_OF_EVENT);
}

/* Only kernels and TensorFlow's operators can. */
static inline bool xevent_can_be_eager(const XPlane *plane, const XEvent *event)
{
    EventType type = xevent_kind(plane, event)->type;
    return type == EVENT_TF_OP ||
           (type == EVENT_PLAIN && plane->role != PLANE_HOST && event->flags & EVENT_IS_CORRELATED);
}

typedef struct {
    int64_t start_ps, end_ps;
} Span;

/* By the device's own clock, where the event has that. */
static inline Span xevent_device_span(const XEvent *event, const XStats *stats)
{
    if (!stat_has(stats, STAT_DEVICE_OFFSET) || !stat_has(stats, STAT_DEVICE_DURATION))
        return (Span){event->start_ps, event->end_ps};

    int64_t start_ps = (int64_t)stat_integer(stats, STAT_DEVICE_OFFSET);
    return (Span){start_ps, time_add(start_ps, (int64_t)stat_integer(stats, STAT_DEVICE_DURATION))};
}

static inline Span xevent_span(const XLine *line, const XEventHead *head)
{
    int64_t start_ps = time_add(xline_start_ps(line), head->offset_ps);
    return (Span){start_ps, time_add(start_ps, head->duration_ps)};
}

static inline uint64_t span_length(Span span)
{
    return time_between(span.start_ps, span.end_ps);
}

static inline bool span_includes(Span outer, Span inner)
{
    return outer.start_ps <= inner.start_ps && inner.end_ps <= outer.end_ps;
}

/* A span of all zeros is none. */
static inline Span span_cover(Span a, Span b)
{
    if (!(a.start_ps | a.end_ps) || !(b.start_ps | b.end_ps))
        return a.start_ps | a.end_ps ? a : b;
    return (Span){MIN(a.start_ps, b.start_ps), MAX(a.end_ps, b.end_ps)};
}

/* How many links belong to earlier events. */
static inline size_t xlinks_before(const XLinks *links, uint32_t event)
{
    size_t count;
    PARTITION_POINT(count, links->count, i, links->at[i].event < event);
    return count;
}

typedef VEC(uint32_t) EventNumbers;

/* order.c: sorts by start, keeping the order of equals. A few sorted runs cost little more than one. */
void xevents_sort(const XEvent *events, EventNumbers *numbers, bool longer_first);

/* The events of the plane's own lines, by start and then shorter first. */
EventNumbers xplane_events_in_order(Arena *arena, const XSpace *space, const XPlane *plane);

/* The same for one line. */
EventNumbers xline_events_in_order(Arena *arena, const XSpace *space, const XLine *line);

/* Adds a region from each start of thread-pool work to its stop, and sorts the line if it got any or is a TPU's.
 * The line has room for `room` events, and `links` are its own. */
void xline_finish(XSpace *space, const XPlane *plane, XLine *line, size_t room, XLinks *links);

/* links.c: the links of one event. */
typedef struct {
    const XPlane *plane;
    const XLine *line;
    uint32_t process; /* The plane's, plus one. */
    Buffer *links;    /* Of XLink. */
} Linker;

/* `stats` hold at least what is different for each event. Returns the event's flags. */
unsigned link_event(const Linker *linker, uint32_t event, EventType type, XStats *stats, Str bytes);
