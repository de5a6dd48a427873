/* space.h: one host's XSpace: planes of lines of events, each with stats. It is read in stages, and only as far as a
 * question needs: the planes' names, then a plane's dictionaries, then where its events lie, then the events. */
#pragma once
#include <pthread.h>

#include "base/map.h"
#include "base/notices.h"
#include "capture/xplane_file.h"
#include "import/xplane/names.h"

typedef enum { PLANE_OTHER, PLANE_HOST, PLANE_GPU, PLANE_TENSOR_CORE, PLANE_SPARSE_CORE, PLANE_OTHER_TPU } PlaneRole;
typedef enum { LINE_OTHER, LINE_STEPS, LINE_MODULES, LINE_OPS } LineRole;

/* From the ids in a file to positions plus one. Ids are nearly always small, but can be any 64 bits. */
typedef struct {
    uint32_t *small;
    size_t small_count;
    Map large;
} XIds;

static inline uint32_t xids_get(const XIds *ids, uint64_t id)
{
    return id < ids->small_count ? ids->small[id] : map_get(&ids->large, id);
}

/* What the events of one name share. */
typedef struct {
    int64_t id;
    Str name, display_name;
    Str message; /* For its stats and children. */
    EventType type;
} XKind;

static inline Str xkind_shown_name(const XKind *kind)
{
    return kind->display_name.len ? kind->display_name : kind->name;
}

typedef struct {
    Str name;
    StatName meaning;
} XStatKind;

/* Events of one kind that agree in the stats that say what they are, such as all runs of a kernel with one launch
 * shape. Work that depends only on those is done once for each site. Their numbers vary from run to run. */
typedef struct {
    uint32_t kind;
    Str event; /* One of them; empty where they have no such stats. */
} XSite;

/* A run of a line's fields, small enough to be one task. */
typedef struct {
    Str bytes;
    uint32_t event_count;
    uint32_t stop_count; /* Of thread-pool regions. */
} XChunk;

typedef struct {
    int64_t id, display_id, start_ns;
    Str name, display_name, bytes;
    LineRole role;
    bool has_events;

    bool is_surveyed;
    VEC(XChunk) chunks;

    uint32_t first, count; /* In the space's events, once decoded. */
} XLine;

typedef struct {
    int64_t id;
    Str name, bytes;
    PlaneRole role;
    uint32_t ordinal; /* The number in a device's name. */

    bool is_open;
    Arena arena;
    Str stats; /* The part of its bytes that holds its own stats. */
    VEC(XLine) lines;
    VEC(XKind) kinds;          /* The first stands for ids that the dictionary lacks. */
    VEC(XStatKind) stat_kinds; /* Likewise. */
    XIds kind_ids, stat_ids;
    uint8_t *small_meanings; /* The StatName of each small id. */
    bool has_stat[STAT_COUNT];
    uint32_t event_types; /* A bit for each EventType of its kinds. */

    bool is_decoded;
    VEC(XSite) sites; /* The first are the kinds themselves. */
    PlacedMap site_numbers;
} XPlane;

enum {
    EVENT_IS_ASYNC = 1 << 0, /* It takes no part in nesting. */
    EVENT_IS_ROOT = 1 << 1,
    EVENT_PRODUCES = 1 << 2,
    EVENT_CONSUMES = 1 << 3,
    EVENT_IS_CORRELATED = 1 << 4, /* A launch, or what was launched. */
    EVENT_HAS_GROUP = 1 << 5,
    EVENT_WAS_REACHED = 1 << 6, /* Its group comes from a root, and not from the file. */
    EVENT_NAMES_STEP = 1 << 7,
    EVENT_IS_EAGER = 1 << 8,
    EVENT_IS_LEAF = 1 << 9,        /* Nothing nests in it, and it ends the nesting of what precedes it. */
    EVENT_WAS_SEARCHED = 1 << 10,  /* Only during a search. */
    EVENT_IS_MARKED = 1 << 11,     /* For the last stage that reads the events. */
    EVENT_HAS_ODD_GROUP = 1 << 12, /* It is not a signed integer, and counts as 0 except in a timeline. */
};

typedef struct {
    int64_t start_ps, end_ps;
    uint32_t site;
    int32_t group;    /* Its step. */
    uint64_t at : 48; /* Where its field starts in its plane; 0 for an event that was added. */
    uint64_t flags : 16;
} XEvent;

/* The kinds of links that have no number in the file. */
enum { LINK_FLOW = 123, LINK_ROOT, LINK_NEXT_ELEMENT, LINK_CORRELATION, LINK_LAUNCH };

/* One end of a link between events. A root is a link too, whose id is its level; and so is a `flow` stat. */
typedef struct {
    uint64_t id;
    uint32_t event;
    uint32_t is_consumer : 1, type : 7, process : 24;
} XLink;

typedef VEC(XLink) XLinks;

typedef struct {
    XplaneFile file;
    Arena arena;
    VEC(XPlane) planes;
    XPlane *host; /* Or NULL. */
    bool has_tpu;

    pthread_mutex_t lock;  /* Guards the damage and the arena while tasks run. */
    const char *damage_at; /* The earliest that was met. */
    const char *damaged_part;

    bool was_grouped; /* By the profiler, which then derived its lines too. */
    XEvent *events;   /* Line after line, with gaps. */
    uint32_t event_count;
    XLinks links; /* In the order of their events. */
    struct XGroups *groups;
} XSpace;

/* Reports a cut, and what the capture says of its own failures. Needs `xspace_close` either way. */
bool xspace_open(XSpace *space, const char *path, Notices *notices, Error *err);
void xspace_close(XSpace *space);

/* Any thread may call it. */
void xspace_mark_damage(XSpace *space, const void *at, const char *part);

/* Call it before trusting what was read. */
bool xspace_check(const XSpace *space, Error *err);

/* The first of that name, or NULL. */
XPlane *xspace_plane(const XSpace *space, const char *name);

/* As the capture gives it. */
Str xspace_hostname(const XSpace *space);

/* TPU planes, or GPU planes where there are none. */
static inline bool xspace_is_device(const XSpace *space, const XPlane *plane)
{
    return space->has_tpu ? plane->role >= PLANE_TENSOR_CORE : plane->role == PLANE_GPU;
}

/* Reads its dictionaries, and the fields that precede each line's events. */
void xplane_open(XSpace *space, XPlane *plane);

/* Opens all planes that may have events. */
void xspace_open_planes(XSpace *space);

typedef struct {
    XPlane *plane;
    XLine *line;
} XLineRef;

typedef VEC(XLineRef) XLineRefs;

/* Divides the lines into chunks, and reads their remaining fields. */
void xspace_survey(XSpace *space, const XLineRefs *lines);

static inline bool xplane_has_type(const XPlane *plane, EventType type)
{
    return plane->event_types >> type & 1;
}

static inline bool xline_is_derived(const XLine *line)
{
    return (int32_t)line->id >= LINE_ID_STEPS && (int32_t)line->id <= LINE_ID_LAST_DERIVED;
}

/* Its number in a timeline. */
static inline uint32_t xline_tid(const XLine *line)
{
    return (uint32_t)(line->display_id ? line->display_id : line->id);
}

/* Times wrap on damaged input, as they do in the profilers. */
static inline int64_t time_add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline uint64_t time_between(int64_t start, int64_t end)
{
    return (uint64_t)end - (uint64_t)start;
}

static inline int64_t xline_start_ps(const XLine *line)
{
    return (int64_t)((uint64_t)line->start_ns * 1000);
}

/* pieces.c: joins planes of one name into a new one. */
Strs xplanes_join(XSpace *space, const Strs *pieces);
