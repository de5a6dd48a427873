/* Perfetto's TracePackets, all of one sequence. A text is written once, and from then on named by a number. */
#include "base/number.h"
#include "base/text.h"
#include "codec/gzip.h"
#include "codec/perfetto.h"
#include "export/xprof/megascale_trace.h"
#include "import/hlo/message.h"

#define PACKED_AT_ONCE (4 * MIB)

typedef struct {
    uint32_t name, tag;
    uint64_t bits;
} Note;

typedef VEC(Note) Notes;

/* The notes that are not stats. */
typedef enum { OWN_LONG_NAME, OWN_ADVICE, OWN_HIDDEN, OWN_RUN, OWN_LAST, OWN_FLOW_OUT, OWN_FLOW_IN, OWN_NOTES } OwnNote;

/* A stat's name is also the text of the stats that refer to it. */
typedef struct {
    uint32_t as_name, as_value;
} StatTexts;

/* What all events of a kind have. */
typedef struct {
    uint32_t name;
    Notes notes;
} KindNotes;

typedef struct {
    MegascaleTrace *trace;
    ToolCall *call;
    GzipStream gzip;
    Buffer out, new_texts;
    bool has_begun, is_wanted;
    uint64_t track_count;
    Map written; /* The pairs of a StringTable and a text. */
    Notes notes;
    uint32_t own_names[OWN_NOTES];

    const XPlane *plane; /* The rest are for this one. */
    KindNotes *kinds;
    StatTexts *stat_texts;
} Writer;

static uint32_t text_id(Writer *writer, StringTable kind, Str text)
{
    StrId id = intern_untrusted(&writer->trace->texts, text);
    uint32_t *is_written = map_at(&writer->written, &writer->trace->arena, key_of_pair(kind, id));
    if (!*is_written) {
        size_t entry = wire_open(&writer->new_texts, kind);
        wire_put_scalar(&writer->new_texts, TAG_VARINT(STRING_ID), id + 1);
        wire_put_bytes(&writer->new_texts, STRING_TEXT, interned(&writer->trace->texts, id));
        wire_close(&writer->new_texts, entry);
    }
    *is_written = true;
    return id + 1;
}

/* `known` is 0 until the text has been written. */
static uint32_t known_text_id(Writer *writer, uint32_t *known, StringTable kind, Str text)
{
    if (!*known)
        *known = text_id(writer, kind, text);
    return *known;
}

static size_t open_packet(Writer *writer)
{
    size_t packet = wire_open(&writer->out, TRACE_PACKET);
    wire_put_scalar(&writer->out, TAG_VARINT(PACKET_SEQUENCE), 1);
    wire_put_scalar(&writer->out, TAG_VARINT(PACKET_FLAGS),
                    SEQUENCE_CONTINUES | (writer->has_begun ? 0 : SEQUENCE_STARTS));
    if (writer->new_texts.len)
        wire_put_bytes(&writer->out, PACKET_STRINGS, buffer_view(&writer->new_texts));
    writer->new_texts.len = 0;
    writer->has_begun = true;
    return packet;
}

static void close_packet(Writer *writer, size_t packet, size_t body)
{
    wire_close(&writer->out, body);
    wire_close(&writer->out, packet);
    if (writer->out.len < PACKED_AT_ONCE)
        return;

    gzip_add(&writer->gzip, buffer_view(&writer->out), &writer->call->body);
    writer->out.len = 0;
    writer->is_wanted = writer->is_wanted && reply_flush(writer->call);
}

/* Returns its id. Only a counter has a unit and an axis. */
static uint64_t put_track(Writer *writer, Str name, uint64_t parent, const char *unit, const char *axis)
{
    Buffer *out = &writer->out;
    size_t packet = open_packet(writer), track = wire_open(out, PACKET_TRACK);
    wire_put_scalar(out, TAG_VARINT(TRACK_ID), ++writer->track_count);
    wire_put_bytes(out, TRACK_NAME, name);
    if (parent)
        wire_put_scalar(out, TAG_VARINT(TRACK_PARENT), parent);
    if (unit) {
        size_t counter = wire_open(out, TRACK_COUNTER);
        wire_put_bytes(out, COUNTER_UNIT, str_of(unit));
        wire_put_bytes(out, COUNTER_AXIS, str_of(axis));
        wire_close(out, counter);
    }
    close_packet(writer, packet, track);
    return writer->track_count;
}

static uint64_t put_group(Writer *writer, const char *name, uint64_t parent)
{
    return put_track(writer, str_of(name), parent, NULL, NULL);
}

/* On the latest track. */
static size_t open_event(Writer *writer, int64_t time_ps, int type)
{
    wire_put_scalar(&writer->out, TAG_VARINT(PACKET_TIME), (uint64_t)(time_ps / 1000));
    size_t event = wire_open(&writer->out, PACKET_EVENT);
    wire_put_scalar(&writer->out, TAG_VARINT(SLICE_TYPE), (uint64_t)type);
    wire_put_scalar(&writer->out, TAG_VARINT(SLICE_TRACK), writer->track_count);
    return event;
}

/* ---- Counters ---- */

static void put_counter(Writer *writer, ScaleCounter counter)
{
    const CounterStep *steps = writer->trace->counters[counter].at;
    size_t count = writer->trace->counters[counter].count;
    double value = 0;
    for (size_t i = 0; i < count; i++) {
        value += steps[i].change;
        if (i + 1 < count && steps[i + 1].time_ps == steps[i].time_ps)
            continue;

        size_t packet = open_packet(writer), event = open_event(writer, steps[i].time_ps, TYPE_COUNTER);
        if (counter == RATE_IN || counter == RATE_OUT)
            wire_put_scalar(&writer->out, TAG_FIXED64(SLICE_REAL), load_u64((const uint8_t *)&value));
        else
            wire_put_scalar(&writer->out, TAG_VARINT(SLICE_COUNT), (uint64_t)truncate_to_int(value));
        close_packet(writer, packet, event);
    }
}

static void put_counters(Writer *writer)
{
    static const char *const labels[SCALE_COUNTERS][3] = {
        {"Outstanding Bytes RX", "bytes", "outstanding_bytes"},
        {"Outstanding Bytes TX", "bytes", "outstanding_bytes"},
        {"Bandwidth RX (Gbps)", "Gbps", "bandwidth"},
        {"Bandwidth TX (Gbps)", "Gbps", "bandwidth"},
        {"Inflight Collectives", "count", "inflight_collectives"},
        {"Inflight Collective Payload", "bytes", "inflight_collective_payload"},
    };
    uint64_t all = 0, groups[2] = {0};
    for (ScaleCounter counter = 0; counter < SCALE_COUNTERS; counter++) {
        bool is_of_network = counter < OPEN_COLLECTIVES;
        if (!writer->trace->counters[counter].count)
            continue;

        all = all ? all : put_group(writer, "1. Global Counters", 0);
        if (!groups[is_of_network])
            groups[is_of_network] = put_group(writer, is_of_network ? "Network" : "Megascale", all);
        put_track(writer, str_of(labels[counter][0]), groups[is_of_network], labels[counter][1], labels[counter][2]);
        put_counter(writer, counter);
    }
}

/* ---- An event's notes ---- */

static void add_note(Writer *writer, Notes *notes, OwnNote note, uint32_t field, uint64_t bits)
{
    static const char *const names[OWN_NOTES] = {"long_name",        "description", "hidden_events", "run_id",
                                                 "is_last_instance", "flow_out",    "flow_in"};
    uint32_t name = known_text_id(writer, &writer->own_names[note], STRINGS_KEY, str_of(names[note]));
    *VEC_ADD(&writer->trace->arena, notes) = (Note){name, TAG_VARINT(field), bits};
}

static StatTexts *texts_of(const Writer *writer, const XStatKind *kind)
{
    return &writer->stat_texts[kind - writer->plane->stat_kinds.at];
}

static uint32_t value_id(Writer *writer, const XStat *stat)
{
    if (stat->type != VALUE_REF)
        return text_id(writer, STRINGS_VALUE, xstat_text(writer->plane, stat));

    const XStatKind *kind = xstat_kind(writer->plane, stat->bits);
    return known_text_id(writer, &texts_of(writer, kind)->as_value, STRINGS_VALUE, kind->name);
}

static bool is_left_out(StatName meaning)
{
    return (meaning >= STAT_PRODUCER_TYPE && meaning <= STAT_CONSUMER) || meaning == STAT_ROOT ||
           meaning == STAT_ASYNC || meaning == STAT_FLOW || meaning == STAT_FLOPS || meaning == STAT_KERNEL_DETAILS ||
           meaning == STAT_PROGRAM || meaning == STAT_SYMBOL || meaning == STAT_SOURCE || meaning == STAT_SOURCE_STACK;
}

static void add_stats(Writer *writer, Notes *notes, Str message, uint32_t tag)
{
    static const uint32_t tags[] = {[VALUE_REAL] = TAG_FIXED64(NOTE_REAL),
                                    [VALUE_UINT] = TAG_VARINT(NOTE_UINT),
                                    [VALUE_INT] = TAG_VARINT(NOTE_INT)};
    WireField field;
    for (Wire wire = wire_over(message); xevent_next(&wire, &field);) {
        XStat stat = field.tag == tag ? xstat_read(field.payload) : (XStat){0};
        const XStatKind *kind = xstat_kind(writer->plane, stat.id);
        if (stat.type < VALUE_REAL || is_left_out(kind->meaning))
            continue;

        uint32_t name = known_text_id(writer, &texts_of(writer, kind)->as_name, STRINGS_KEY, kind->name);
        Note note = {name, TAG_VARINT(NOTE_TEXT), stat.bits};
        if (stat.type < VALUE_TEXT)
            note.tag = tags[stat.type];
        else
            note.bits = value_id(writer, &stat);
        *VEC_ADD(&writer->trace->arena, notes) = note;
    }
}

static const KindNotes *kind_notes(Writer *writer, const XKind *kind)
{
    KindNotes *known = &writer->kinds[kind - writer->plane->kinds.at];
    if (known->name)
        return known;

    known->name = text_id(writer, STRINGS_NAME, xkind_shown_name(kind));
    if (kind->display_name.len)
        add_note(writer, &known->notes, OWN_LONG_NAME, NOTE_TEXT, text_id(writer, STRINGS_VALUE, kind->name));
    add_stats(writer, &known->notes, kind->message, STATS_OF_KIND);
    return known;
}

/* These two fill the writer's notes, and return the event's name. */

static uint32_t describe_group(Writer *writer, const ScaleEvent *event)
{
    Str advice = str_of("Add group_tiny_events=false to the address to see each of these events.");
    add_note(writer, &writer->notes, OWN_ADVICE, NOTE_TEXT, text_id(writer, STRINGS_VALUE, advice));
    add_note(writer, &writer->notes, OWN_HIDDEN, NOTE_TEXT,
             text_id(writer, STRINGS_VALUE, interned(&writer->trace->texts, event->hidden)));
    return text_id(writer, STRINGS_NAME,
                   str_of(arena_printf(&writer->trace->arena, "%u events are hidden", event->hidden_count)));
}

static uint32_t describe_event(Writer *writer, const ScaleEvent *event)
{
    Notes *notes = &writer->notes;
    const KindNotes *kind = kind_notes(writer, xkind_of_event(writer->plane, event->stored));
    FOR_EACH (note, &kind->notes)
        *VEC_ADD(&writer->trace->arena, notes) = *note;
    add_stats(writer, notes, event->stored, STATS_OF_EVENT);

    if (event->shows_run)
        add_note(writer, notes, OWN_RUN, NOTE_INT, (uint64_t)event->run);
    if (event->is_last_copy)
        add_note(writer, notes, OWN_LAST, NOTE_INT, 1);
    for (uint32_t i = 0; i < event->flows_out; i++)
        add_note(writer, notes, OWN_FLOW_OUT, NOTE_INT, event->first_flow + i);
    for (size_t i = 0; i < COUNT_OF(event->flows_in) && event->flows_in[i]; i++)
        add_note(writer, notes, OWN_FLOW_IN, NOTE_INT, event->flows_in[i]);
    return kind->name;
}

/* Notes of one name become a list. */
static void put_notes(Buffer *out, Notes *notes)
{
    VEC_SORT_BY(notes, name);
    for (size_t first = 0, end = 0; first < notes->count; first = end) {
        while (end < notes->count && notes->at[end].name == notes->at[first].name)
            end++;

        size_t whole = wire_open(out, SLICE_NOTE);
        wire_put_scalar(out, TAG_VARINT(NOTE_NAME), notes->at[first].name);
        if (end - first == 1)
            wire_put_scalar(out, notes->at[first].tag, notes->at[first].bits);
        for (size_t i = first; end - first > 1 && i < end; i++) {
            size_t item = wire_open(out, NOTE_ITEM);
            wire_put_scalar(out, notes->at[i].tag, notes->at[i].bits);
            wire_close(out, item);
        }
        wire_close(out, whole);
    }
    notes->count = 0;
}

/* ---- Slices ---- */

/* Flows arrive at a slice's start, and leave from its end. */
static void put_event(Writer *writer, const ScaleEvent *event)
{
    Buffer *out = &writer->out;
    bool is_instant = !span_length(event->span);
    uint32_t name = event->hidden_count ? describe_group(writer, event) : describe_event(writer, event);
    size_t packet = open_packet(writer),
           body = open_event(writer, event->span.start_ps, is_instant ? TYPE_INSTANT : TYPE_BEGIN);
    wire_put_scalar(out, TAG_VARINT(SLICE_NAME), name);
    put_notes(out, &writer->notes);
    for (size_t i = 0; i < COUNT_OF(event->flows_in) && event->flows_in[i]; i++)
        wire_put_scalar(out, TAG_FIXED64(SLICE_FLOW), event->flows_in[i]);

    if (!is_instant) {
        close_packet(writer, packet, body);
        packet = open_packet(writer);
        body = open_event(writer, event->span.end_ps, TYPE_END);
    }
    for (uint32_t i = 0; i < event->flows_out; i++)
        wire_put_scalar(out, TAG_FIXED64(SLICE_FLOW), event->first_flow + i);
    close_packet(writer, packet, body);
}

static void put_tracks(Writer *writer, const ScaleTracks *tracks, uint64_t parent)
{
    FOR_EACH (track, tracks) {
        if (track->plane != writer->plane) {
            writer->plane = track->plane;
            writer->kinds = ARENA_ARRAY(&writer->trace->arena, KindNotes, track->plane->kinds.count);
            writer->stat_texts = ARENA_ARRAY(&writer->trace->arena, StatTexts, track->plane->stat_kinds.count);
        }

        put_track(writer, track->name, parent, NULL, NULL);
        for (size_t i = 0; writer->is_wanted && i < track->events.count; i++)
            put_event(writer, &track->events.at[i]);
    }
}

void megascale_trace_write(MegascaleTrace *trace, ToolCall *call)
{
    Writer writer = {trace, call, .is_wanted = true};
    put_counters(&writer);

    uint64_t all = trace->devices.count ? put_group(&writer, "2. TPUs", 0) : 0;
    FOR_EACH (device, &trace->devices) {
        uint64_t own = put_group(&writer, arena_printf(&trace->arena, TPU_PLANE_PREFIX "%u", device->number), all);
        put_tracks(&writer, &device->own, own);
        if (device->transfers.count)
            put_tracks(&writer, &device->transfers, put_group(&writer, "Megascale", own));
    }

    gzip_finish(&writer.gzip, buffer_view(&writer.out), &call->body);
    buffer_free(&writer.out);
    buffer_free(&writer.new_texts);
}
