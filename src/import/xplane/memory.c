#include "import/xplane/memory.h"

#include "base/interner.h"
#include "base/pool.h"
#include "base/text.h"

enum { EVENTS_PER_TASK = 1 << 15 };

/* A record whose allocator is not looked up yet. TPUs number theirs. */
typedef struct {
    MemoryRecord record;
    Str allocator;
    bool is_numbered;
    int64_t number;
} Found;

typedef struct {
    const XChunk *chunk; /* Unless the plane is decoded. */
    uint32_t first, end;
} Task;

typedef struct {
    XSpace *space;
    Arena *arena;
    Interner names;
    Map numbers;
    HostMemory memory;
    VEC(Task) tasks;
} Reading;

static bool is_about_memory(const XKind *kind)
{
    return kind->type == EVENT_ALLOCATION || kind->type == EVENT_RELEASE;
}

static MemoryRecord *read_record(const XPlane *plane, Str event, Buffer *out)
{
    XStats stats;
    XEventHead head;
    xevent_take_head(event, &head);
    xstats_read(&stats, plane, event, STATS_OF_EVENT);

    Found *found = (Found *)(void *)buffer_room(out, sizeof *found);
    out->len += sizeof *found;
    StatName index = stat_has(&stats, STAT_DEVICE_ORDINAL) ? STAT_DEVICE_ORDINAL : STAT_INDEX_ON_HOST;
    found->allocator = stat_text(&stats, STAT_ALLOCATOR);
    found->is_numbered = !stat_has(&stats, STAT_ALLOCATOR) && stat_has(&stats, index);
    found->number = stat_signed(&stats, index);
    found->record = (MemoryRecord){
        .offset_ps = head.offset_ps ? head.offset_ps : (int64_t)wire_find(event, TAG_VARINT(2)).scalar,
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
    return &found->record;
}

static uint32_t allocator_of(Reading *reading, const Found *found)
{
    char number[NUMBER_ROOM];
    Str name = found->is_numbered ? (Str){number, (size_t)(put_int(number, found->number) - number)} : found->allocator;
    StrId id = intern_untrusted(&reading->names, name);
    uint32_t position = map_number(&reading->numbers, reading->arena, id);
    if (position == reading->memory.allocators.count)
        *VEC_ADD(reading->arena, &reading->memory.allocators) = (Allocator){.name = interned(&reading->names, id)};
    return position;
}

static void add_record(Reading *reading, Found *found)
{
    MemoryRecord *record = &found->record;
    record->allocator = allocator_of(reading, found);
    if (reading->space->host->is_decoded)
        *VEC_ADD(reading->arena, &reading->memory.records) = *record;

    Allocator *allocator = &reading->memory.allocators.at[record->allocator];
    allocator->lifetime_peak_bytes = record->state.peak_bytes;
    if (allocator_in_use(&record->state) >= allocator->at_peak.peak_bytes) {
        allocator->at_peak = record->state;
        allocator->at_peak.peak_bytes = allocator_in_use(&record->state);
        allocator->peak_offset_ps = record->offset_ps;
    }
}

static void read_task(void *context, size_t index, Buffer *found, Turn *turn)
{
    Reading *reading = context;
    const XPlane *plane = reading->space->host;
    const Task *task = &reading->tasks.at[index];

    WireField field;
    for (Wire wire = wire_over(task->chunk ? task->chunk->bytes : str_of("")); wire_next(&wire, &field);)
        if (field.tag == TAG_BYTES(4) && is_about_memory(xkind_of_event(plane, field.payload)))
            read_record(plane, field.payload, found);

    for (uint32_t i = task->first; i < task->end; i++) {
        const XEvent *event = &reading->space->events[i];
        if (is_about_memory(xevent_kind(plane, event))) {
            MemoryRecord *record = read_record(plane, xevent_bytes(plane, event), found);
            record->time_ps = event->start_ps;
            record->step = event->flags & EVENT_HAS_GROUP ? event->group : NO_STEP;
        }
    }

    turn_begin(turn);
    for (size_t i = 0; i < found->len / sizeof(Found); i++)
        add_record(reading, (Found *)(void *)found->at + i);
    turn_end(turn);
}

static void plan_tasks(Reading *reading, XPlane *plane)
{
    XLineRefs lines = {0};
    FOR_EACH (line, &plane->lines)
        *VEC_ADD(reading->arena, &lines) = (XLineRef){plane, line};
    xspace_survey(reading->space, &lines);

    FOR_EACH (line, &plane->lines) {
        for (size_t i = 0; !plane->is_decoded && i < line->chunks.count; i++)
            *VEC_ADD(reading->arena, &reading->tasks) = (Task){.chunk = &line->chunks.at[i]};
        for (uint32_t i = 0; i < line->count; i += EVENTS_PER_TASK)
            *VEC_ADD(reading->arena, &reading->tasks) =
                (Task){NULL, line->first + i, line->first + MIN(line->count, i + EVENTS_PER_TASK)};
    }
}

HostMemory xspace_memory(XSpace *space, Arena *arena)
{
    Reading reading = {space, .arena = arena};
    if (!xspace_has_memory_events(space))
        return reading.memory;

    interner_init(&reading.names, arena);
    plan_tasks(&reading, space->host);
    ordered_for(reading.tasks.count, read_task, &reading);
    return reading.memory;
}

bool xspace_has_memory_events(XSpace *space)
{
    if (!space->host)
        return false;

    xplane_open(space, space->host);
    return xplane_has_type(space->host, EVENT_ALLOCATION) || xplane_has_type(space->host, EVENT_RELEASE);
}
