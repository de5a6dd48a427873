#include "import/xplane/memory.h"

#include "base/interner.h"
#include "base/pool.h"

typedef struct {
    XSpace *space;
    Arena *arena;
    Interner names;
    Map numbers;
    HostMemory memory;
    VEC(const XChunk *) chunks;
} Reading;

static bool is_about_memory(const XKind *kind)
{
    return kind->type == EVENT_ALLOCATION || kind->type == EVENT_RELEASE;
}

/* TPUs number their allocators. */
static uint32_t allocator_of(Reading *reading, const XStats *stats)
{
    char number[NUMBER_ROOM];
    Str name = stat_text(stats, STAT_ALLOCATOR);
    StatName index = stat_has(stats, STAT_DEVICE_ORDINAL) ? STAT_DEVICE_ORDINAL : STAT_INDEX_ON_HOST;
    if (!stat_has(stats, STAT_ALLOCATOR) && stat_has(stats, index))
        name = (Str){number, (size_t)(put_int(number, stat_signed(stats, index)) - number)};

    StrId id = intern_untrusted(&reading->names, name);
    uint32_t position = map_number(&reading->numbers, reading->arena, id);
    if (position == reading->memory.allocators.count)
        *VEC_ADD(reading->arena, &reading->memory.allocators) = (Allocator){.name = interned(&reading->names, id)};
    return position;
}

static MemoryRecord read_record(Reading *reading, Str event)
{
    XStats stats;
    const XPlane *plane = reading->space->host;
    xstats_read(&stats, plane, event, STATS_OF_EVENT);

    MemoryRecord record = {
        .offset_ps = (int64_t)wire_find(event, TAG_VARINT(2)).scalar,
        .allocator = allocator_of(reading, &stats),
        .is_release = xkind_of_event(plane, event)->type == EVENT_RELEASE,
        .state = {stat_signed(&stats, STAT_BYTES_RESERVED), stat_signed(&stats, STAT_BYTES_ALLOCATED),
                  stat_signed(&stats, STAT_BYTES_AVAILABLE), stat_signed(&stats, STAT_PEAK_BYTES),
                  stat_real(&stats, STAT_FRAGMENTATION)},
        .requested_bytes = stat_signed(&stats, STAT_REQUESTED_BYTES),
        .block_bytes = stat_signed(&stats, STAT_ALLOCATION_BYTES),
        .address = (uint64_t)stat_signed(&stats, STAT_ADDRESS),
        .data_type = stat_has(&stats, STAT_DATA_TYPE) ? stat_signed(&stats, STAT_DATA_TYPE) : NO_DATA_TYPE,
        .op = stat_text(&stats, STAT_TF_OP),
        .region = stat_text(&stats, STAT_REGION_TYPE),
        .shape = stat_text(&stats, STAT_SHAPE),
    };

    Allocator *allocator = &reading->memory.allocators.at[record.allocator];
    allocator->lifetime_peak_bytes = record.state.peak_bytes;
    if (allocator_in_use(&record.state) >= allocator->at_peak.peak_bytes) {
        allocator->at_peak = record.state;
        allocator->at_peak.peak_bytes = allocator_in_use(&record.state);
        allocator->peak_offset_ps = record.offset_ps;
    }
    return record;
}

static void read_decoded_line(Reading *reading, const XLine *line)
{
    const XPlane *plane = reading->space->host;
    FOR_EACH_EVENT (event, reading->space, line) {
        if (!is_about_memory(xevent_kind(plane, event)))
            continue;

        MemoryRecord record = read_record(reading, xevent_bytes(plane, event));
        record.time_ps = event->start_ps;
        record.step = event->flags & EVENT_HAS_GROUP ? event->group : NO_STEP;
        *VEC_ADD(reading->arena, &reading->memory.records) = record;
    }
}

static void scan_chunk(void *context, size_t index, Buffer *found, Turn *turn)
{
    Reading *reading = context;
    WireField field;
    for (Wire wire = wire_over(reading->chunks.at[index]->bytes); wire_next(&wire, &field);)
        if (field.tag == TAG_BYTES(4) && is_about_memory(xkind_of_event(reading->space->host, field.payload)))
            buffer_add(found, &field.payload, sizeof field.payload);

    turn_begin(turn);
    for (size_t i = 0; i < found->len / sizeof(Str); i++)
        read_record(reading, ((const Str *)(const void *)found->at)[i]);
    turn_end(turn);
}

static void scan_lines(Reading *reading, XPlane *plane)
{
    XLineRefs lines = {0};
    FOR_EACH (line, &plane->lines)
        *VEC_ADD(reading->arena, &lines) = (XLineRef){plane, line};
    xspace_survey(reading->space, &lines);

    FOR_EACH (line, &plane->lines)
        FOR_EACH (chunk, &line->chunks)
            *VEC_ADD(reading->arena, &reading->chunks) = chunk;
    ordered_for(reading->chunks.count, scan_chunk, reading);
}

HostMemory xspace_memory(XSpace *space, Arena *arena)
{
    Reading reading = {space, .arena = arena};
    XPlane *plane = space->host;
    if (!xspace_has_memory_events(space))
        return reading.memory;

    interner_init(&reading.names, arena);
    if (!plane->is_decoded)
        scan_lines(&reading, plane);
    for (size_t i = 0; plane->is_decoded && i < plane->lines.count; i++)
        read_decoded_line(&reading, &plane->lines.at[i]);
    return reading.memory;
}

bool xspace_has_memory_events(XSpace *space)
{
    if (!space->host)
        return false;

    xplane_open(space, space->host);
    return xplane_has_type(space->host, EVENT_ALLOCATION) || xplane_has_type(space->host, EVENT_RELEASE);
}
