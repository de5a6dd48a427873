/* stats.h: the fields of a stored event, and the stats of events, kinds and planes. */
#pragma once
#include "base/text.h"
#include "codec/wire.h"
#include "import/xplane/space.h"

/* The values are the fields' numbers. */
typedef enum {
    VALUE_ABSENT,
    VALUE_EMPTY,
    VALUE_REAL,
    VALUE_UINT,
    VALUE_INT,
    VALUE_TEXT,
    VALUE_BYTES,
    VALUE_REF
} ValueType;

/* Which field holds stats, in each kind of message. */
enum { STATS_OF_EVENT = TAG_BYTES(4), STATS_OF_KIND = TAG_BYTES(5), STATS_OF_PLANE = TAG_BYTES(6) };

typedef struct {
    uint64_t id;
    ValueType type;
    uint64_t bits;     /* A number, or the length of `bytes`. */
    const char *bytes; /* Only for text and bytes. */
} XStat;

/* Most stats are a small id and an integer of up to eight bytes. The stat's field has a tag and a length before it, so
 * the last eight bytes can be read at once. */
ALWAYS_INLINE bool xstat_read_integer(Str message, XStat *stat)
{
    const uint8_t *at = (const uint8_t *)message.at;
    if (message.len - 6 > 5 || at[0] != TAG_VARINT(1) || at[1] >= 0x80 ||
        (at[2] != TAG_VARINT(VALUE_UINT) && at[2] != TAG_VARINT(VALUE_INT)))
        return false;

    size_t spare_bits = 8 * (11 - message.len);
    uint64_t word = load_u64(at + message.len - 8) >> spare_bits;
    if ((word & WIRE_MORE_BITS) != WIRE_MORE_BITS >> spare_bits >> 8)
        return false;

    *stat = (XStat){at[1], at[2] >> 3, wire_septets(word), NULL};
    return true;
}

/* `message` is the payload of a field. */
ALWAYS_INLINE XStat xstat_read(Str message)
{
    XStat stat = {.type = VALUE_EMPTY};
    if (xstat_read_integer(message, &stat))
        return stat;

    WireField field;
    for (Wire wire = wire_over(message); wire_next(&wire, &field);) {
        uint32_t tag = field.tag;
        if (tag == TAG_VARINT(1))
            stat.id = field.scalar;
        else if (tag == TAG_VARINT(4) || tag == TAG_VARINT(3) || tag == TAG_VARINT(7) || tag == TAG_FIXED64(2) ||
                 tag == TAG_BYTES(5) || tag == TAG_BYTES(6))
            stat = (XStat){stat.id, (ValueType)(tag >> 3), field.scalar, field.payload.at};
    }
    return stat;
}

/* The first field of an event or a stat: its id. Writers put it first. */
ALWAYS_INLINE uint64_t leading_id(Str message)
{
    const uint8_t *at = (const uint8_t *)message.at;
    if (message.len >= 3 && at[0] == TAG_VARINT(1) && (at[1] & at[2]) < 0x80)
        return at[1] < 0x80 ? at[1] : (at[1] & 0x7FU) | (uint32_t)at[2] << 7;
    return wire_find(message, TAG_VARINT(1)).scalar;
}

static inline const XStatKind *xstat_kind(const XPlane *plane, uint64_t id)
{
    return &plane->stat_kinds.at[xids_get(&plane->stat_ids, id)];
}

ALWAYS_INLINE StatName xstat_meaning(const XPlane *plane, Str stat)
{
    uint64_t id = leading_id(stat);
    return id < plane->stat_ids.small_count ? plane->small_meanings[id] : xstat_kind(plane, id)->meaning;
}

ALWAYS_INLINE const XKind *xkind_of_event(const XPlane *plane, Str event)
{
    return &plane->kinds.at[xids_get(&plane->kind_ids, leading_id(event))];
}

/* Empty unless it is text, or refers to text. */
static inline Str xstat_text(const XPlane *plane, const XStat *stat)
{
    return stat->type == VALUE_TEXT  ? (Str){stat->bytes, stat->bits}
           : stat->type == VALUE_REF ? xstat_kind(plane, stat->bits)->name
                                     : str_of("");
}

/* `wire_next`, with a short way for the usual field of an event: a stat of under 128 bytes. */
ALWAYS_INLINE bool xevent_next(Wire *wire, WireField *field)
{
    const uint8_t *at = wire->at;
    if (wire->end - at < 2 || at[0] != STATS_OF_EVENT || at[1] >= 0x80 || at[1] > wire->end - at - 2)
        return wire_next(wire, field);

    *field = (WireField){STATS_OF_EVENT, at[1], {(const char *)at + 2, at[1]}};
    wire->at += 2 + at[1];
    return true;
}

/* The first of a message's stats that has this name; VALUE_ABSENT if none has. */
ALWAYS_INLINE XStat xstat_find_in(const XPlane *plane, Str message, uint32_t tag, StatName name)
{
    WireField field;
    for (Wire wire = wire_over(message); xevent_next(&wire, &field);)
        if (field.tag == tag && xstat_meaning(plane, field.payload) == name)
            return xstat_read(field.payload);
    return (XStat){0};
}

ALWAYS_INLINE XStat xstat_find(const XPlane *plane, Str event, StatName name)
{
    return xstat_find_in(plane, event, STATS_OF_EVENT, name);
}

/* The known stats of one message. Of two with one name, the later counts. */
typedef struct {
    const XPlane *plane;
    uint8_t types[STAT_COUNT]; /* ValueType */
    uint64_t bits[STAT_COUNT];
    const char *bytes[STAT_COUNT];
} XStats;

/* Adds a message's stats to those that were read before. */
ALWAYS_INLINE void xstats_add(XStats *stats, Str message, uint32_t tag)
{
    WireField field;
    for (Wire wire = wire_over(message); xevent_next(&wire, &field);) {
        StatName meaning = field.tag == tag ? xstat_meaning(stats->plane, field.payload) : STAT_OTHER;
        if (meaning) {
            XStat stat = xstat_read(field.payload);
            stats->types[meaning] = (uint8_t)stat.type;
            stats->bits[meaning] = stat.bits;
            stats->bytes[meaning] = stat.bytes;
        }
    }
}

ALWAYS_INLINE void xstats_read_inline(XStats *stats, const XPlane *plane, Str message, uint32_t tag)
{
    stats->plane = plane;
    memset(stats->types, 0, sizeof stats->types);
    xstats_add(stats, message, tag);
}

static inline void xstats_read(XStats *stats, const XPlane *plane, Str message, uint32_t tag)
{
    xstats_read_inline(stats, plane, message, tag);
}

static inline bool stat_has(const XStats *stats, StatName name)
{
    return stats->types[name] != VALUE_ABSENT;
}

/* These give 0, or nothing, for a stat that is absent or of another type. */

static inline int64_t stat_signed(const XStats *stats, StatName name)
{
    return stats->types[name] == VALUE_INT ? (int64_t)stats->bits[name] : 0;
}

static inline uint64_t stat_unsigned(const XStats *stats, StatName name)
{
    return stats->types[name] == VALUE_UINT ? stats->bits[name] : 0;
}

static inline uint64_t stat_integer(const XStats *stats, StatName name)
{
    return stats->types[name] == VALUE_INT || stats->types[name] == VALUE_UINT ? stats->bits[name] : 0;
}

static inline double stat_real(const XStats *stats, StatName name)
{
    return stats->types[name] == VALUE_REAL ? double_of_bits(stats->bits[name]) : 0;
}

static inline Str stat_text(const XStats *stats, StatName name)
{
    if (!stat_has(stats, name))
        return str_of("");
    return xstat_text(stats->plane, &(XStat){0, stats->types[name], stats->bits[name], stats->bytes[name]});
}

static inline Str stat_bytes(const XStats *stats, StatName name)
{
    return stats->types[name] == VALUE_BYTES ? (Str){stats->bytes[name], stats->bits[name]} : str_of("");
}

/* An event's own fields. */
typedef struct {
    uint64_t kind_id;
    int64_t offset_ps, duration_ps;
    int64_t occurrences; /* Where it stands for several. */
} XEventHead;

ALWAYS_INLINE void xevent_head_add(XEventHead *head, const WireField *field)
{
    if (field->tag == TAG_VARINT(1))
        head->kind_id = field->scalar;
    else if (field->tag == TAG_VARINT(2))
        head->offset_ps = (int64_t)field->scalar;
    else if (field->tag == TAG_VARINT(3))
        head->duration_ps = (int64_t)field->scalar;
    else if (field->tag == TAG_VARINT(5))
        head->occurrences = (int64_t)field->scalar;
}

/* Takes the three usual fields off the front of an event, when they come in their usual order. */
ALWAYS_INLINE Wire xevent_take_head(Str event, XEventHead *head)
{
    uint64_t values[3] = {0};
    Wire wire = wire_over(event);
#pragma GCC unroll 3
    for (unsigned i = 0; i < 3; i++) {
        const uint8_t *next = NULL;
        if (wire.at < wire.end && *wire.at == TAG_VARINT(i + 1))
            next = i ? wire_long_varint(wire.at + 1, wire.end, &values[i])
                     : wire_varint(wire.at + 1, wire.end, &values[i]);
        wire.at = next ? next : wire.at;
    }

    *head = (XEventHead){values[0], (int64_t)values[1], (int64_t)values[2], 0};
    return wire;
}

/* For readers that meet few events. */
static inline XEventHead xevent_head(Str event)
{
    XEventHead head;
    WireField field;
    for (Wire rest = xevent_take_head(event, &head); xevent_next(&rest, &field);)
        xevent_head_add(&head, &field);
    return head;
}

/* Like `xstat_find`, for a name that only one reader knows. */
static inline XStat xstat_named(const XPlane *plane, Str event, const char *name)
{
    WireField field;
    for (Wire wire = wire_over(event); xevent_next(&wire, &field);)
        if (field.tag == STATS_OF_EVENT && str_is(xstat_kind(plane, leading_id(field.payload))->name, name))
            return xstat_read(field.payload);
    return (XStat){0};
}
