/* Perfetto's own format: one sequence of packets, which begins with the tracks and with every string, once. */
#include "codec/perfetto.h"
#include "codec/wire.h"
#include "export/timeline/sheet.h"

enum { ITEMS_PER_CHUNK = 16384, STRINGS_PER_PACKET = 256 };

typedef struct {
    const Sheet *sheet;
    Buckets outgoing, incoming; /* Flows, by slice. */
} Writer;

static void put(Buffer *out, uint32_t number, uint64_t value)
{
    wire_put_scalar(out, TAG_VARINT(number), value);
}

static size_t open_packet(Buffer *out, unsigned flags)
{
    size_t packet = wire_open(out, TRACE_PACKET);
    put(out, PACKET_SEQUENCE, 1);
    if (flags)
        put(out, PACKET_FLAGS, flags);
    return packet;
}

/* ---- What comes first. Lanes have the lowest ids, which are the shortest. ---- */

static void put_clocks(Buffer *out, const Sheet *sheet)
{
    wire_close(out, open_packet(out, SEQUENCE_STARTS));
    if (!sheet->start_unix_ns)
        return;

    const uint64_t readings[][2] = {{TRACE_CLOCK, 0}, {UNIX_CLOCK, (uint64_t)sheet->start_unix_ns}};
    size_t packet = open_packet(out, 0), clocks = wire_open(out, PACKET_CLOCKS);
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        size_t clock = wire_open(out, CLOCKS_CLOCK);
        put(out, CLOCK_ID, readings[i][0]);
        put(out, CLOCK_TIME, readings[i][1]);
        wire_close(out, clock);
    }
    wire_close(out, clocks);
    wire_close(out, packet);
}

static void put_tracks(Buffer *out, const Sheet *sheet)
{
    for (size_t i = 0; i < sheet->processes.count; i++) {
        size_t packet = open_packet(out, 0), track = wire_open(out, PACKET_TRACK);
        put(out, TRACK_ID, sheet->lanes.count + i + 1);
        size_t process = wire_open(out, TRACK_PROCESS);
        put(out, PROCESS_ID, i + 1);
        wire_put_bytes(out, PROCESS_NAME, sheet->processes.at[i]);
        wire_close(out, process);
        wire_close(out, track);
        wire_close(out, packet);
    }

    FOR_EACH (lane, &sheet->lanes) {
        size_t packet = open_packet(out, 0), track = wire_open(out, PACKET_TRACK);
        put(out, TRACK_ID, (uint64_t)(lane - sheet->lanes.at) + 1);
        wire_put_bytes(out, TRACK_NAME, lane->name);
        put(out, TRACK_PARENT, sheet->lanes.count + lane->process + 1);
        if (lane->is_counter)
            wire_put_bytes(out, TRACK_COUNTER, str_of(""));
        wire_close(out, track);
        wire_close(out, packet);
    }
}

/* A string's id is its position plus one. `uses` has a bit for each table that needs it. */
static void put_strings(Buffer *out, uint32_t table, const Str *texts, const uint32_t *uses, size_t count)
{
    for (size_t i = 0; i < count;) {
        size_t packet = open_packet(out, SEQUENCE_CONTINUES), strings = wire_open(out, PACKET_STRINGS);
        for (size_t added = 0; i < count && added < STRINGS_PER_PACKET; i++) {
            if (uses && !(uses[i] >> table & 1))
                continue;

            size_t string = wire_open(out, table);
            put(out, STRING_ID, i + 1);
            wire_put_bytes(out, STRING_TEXT, texts[i]);
            wire_close(out, string);
            added++;
        }
        wire_close(out, strings);
        wire_close(out, packet);
    }
}

static void put_all_strings(Buffer *out, const Sheet *sheet, Arena *scratch)
{
    uint32_t *uses = ARENA_ARRAY(scratch, uint32_t, sheet->texts.count);
    FOR_EACH (bar, &sheet->bars) {
        uses[bar->name] |= 1 << STRINGS_NAME;
        uses[bar->category] |= bar->category ? 1 << STRINGS_CATEGORY : 0;
        for (Fact fact = 0; bar->op != NO_ROW && fact < TEXT_FACTS; fact++) {
            int64_t text = fact_of(&sheet->profile->ops.at[bar->op], fact);
            if (text != NO_VALUE)
                uses[text] |= 1 << STRINGS_VALUE;
        }
    }

    Str keys[FACT_COUNT];
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        keys[fact] = str_of(fact_names[fact]);

    put_strings(out, STRINGS_KEY, keys, NULL, FACT_COUNT);
    put_strings(out, STRINGS_CATEGORY, sheet->texts.at, uses, sheet->texts.count);
    put_strings(out, STRINGS_NAME, sheet->texts.at, uses, sheet->texts.count);
    put_strings(out, STRINGS_VALUE, sheet->texts.at, uses, sheet->texts.count);
}

/* ---- Events ---- */

typedef struct {
    size_t packet, event;
} OpenEvent;

static OpenEvent open_event(Buffer *out, unsigned type, uint32_t lane, int64_t time_ns)
{
    size_t packet = open_packet(out, type == TYPE_BEGIN ? SEQUENCE_CONTINUES : 0);
    put(out, PACKET_TIME, (uint64_t)time_ns);
    size_t event = wire_open(out, PACKET_EVENT);
    put(out, SLICE_TYPE, type);
    put(out, SLICE_TRACK, lane + 1);
    return (OpenEvent){packet, event};
}

static void close_event(Buffer *out, OpenEvent open)
{
    wire_close(out, open.event);
    wire_close(out, open.packet);
}

static void put_facts(Buffer *out, const Op *op)
{
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        int64_t value = fact_of(op, fact);
        if (value == NO_VALUE)
            continue;

        size_t argument = wire_open(out, SLICE_NOTE);
        put(out, NOTE_NAME, fact + 1);
        put(out, fact < TEXT_FACTS ? NOTE_TEXT : NOTE_INT, (uint64_t)value + (fact < TEXT_FACTS));
        wire_close(out, argument);
    }
}

/* Perfetto drops a flow that is told to end before it has begun, as happens between two clocks. */
static void put_flows(Buffer *out, const Writer *writer, uint32_t bar)
{
    const Sheet *sheet = writer->sheet;
    Bucket outgoing = bucket_of(&writer->outgoing, bar), incoming = bucket_of(&writer->incoming, bar);
    for (size_t i = 0; i < outgoing.count; i++)
        wire_put_scalar(out, TAG_FIXED64(SLICE_FLOW), outgoing.at[i] + 1);

    for (size_t i = 0; i < incoming.count; i++) {
        const Bar *source = &sheet->bars.at[sheet->profile->flows.at[incoming.at[i]].from_slice];
        bool is_later = source->start_ns < sheet->bars.at[bar].start_ns;
        wire_put_scalar(out, TAG_FIXED64(is_later ? SLICE_FLOW_END : SLICE_FLOW), incoming.at[i] + 1);
    }
}

static void put_edge(Buffer *out, const Writer *writer, Edge edge)
{
    const Bar *bar = &writer->sheet->bars.at[edge >> 1];
    if (edge & 1) {
        close_event(out, open_event(out, TYPE_END, bar->lane, bar->end_ns));
        return;
    }

    OpenEvent event = open_event(out, TYPE_BEGIN, bar->lane, bar->start_ns);
    put(out, SLICE_NAME, bar->name + 1);
    if (bar->category)
        put(out, SLICE_CATEGORY, bar->category + 1);
    if (bar->op != NO_ROW)
        put_facts(out, &writer->sheet->profile->ops.at[bar->op]);
    put_flows(out, writer, edge >> 1);
    close_event(out, event);
}

static void put_reading(Buffer *out, const Reading *reading)
{
    OpenEvent event = open_event(out, TYPE_COUNTER, reading->lane, reading->time_ns);
    wire_put_scalar(out, TAG_FIXED64(SLICE_REAL), bits_of_double(reading->value));
    close_event(out, event);
}

static void write_chunk(const void *source, size_t chunk, Buffer *out)
{
    const Writer *writer = source;
    const Sheet *sheet = writer->sheet;
    size_t end = MIN((chunk + 1) * ITEMS_PER_CHUNK, sheet->edges.count + sheet->readings.count);
    for (size_t i = chunk * ITEMS_PER_CHUNK; i < end; i++) {
        if (i < sheet->edges.count)
            put_edge(out, writer, sheet->edges.at[i]);
        else
            put_reading(out, &sheet->readings.at[i - sheet->edges.count]);
    }
}

static Buckets flows_by(const Sheet *sheet, bool by_source, Arena *scratch)
{
    const Profile *profile = sheet->profile;
    uint32_t *bar_of = ARENA_ARRAY(scratch, uint32_t, profile->flows.count);
    for (size_t i = 0; i < profile->flows.count; i++)
        bar_of[i] = by_source ? profile->flows.at[i].from_slice : profile->flows.at[i].to_slice;
    return buckets_build(scratch, bar_of, profile->flows.count, sheet->bars.count);
}

void sheet_write_perfetto(const Sheet *sheet, Output *output)
{
    Arena scratch = {0};
    Buffer head = {0};
    put_clocks(&head, sheet);
    put_tracks(&head, sheet);
    put_all_strings(&head, sheet, &scratch);
    output_append(output, buffer_view(&head));

    Writer writer = {sheet, flows_by(sheet, true, &scratch), flows_by(sheet, false, &scratch)};
    output_append_chunks(output, divide_up(sheet->edges.count + sheet->readings.count, ITEMS_PER_CHUNK), write_chunk,
                         &writer);
    output_finish(output);
    buffer_free(&head);
    arena_free(&scratch);
}
