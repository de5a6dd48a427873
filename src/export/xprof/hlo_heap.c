#include "export/xprof/hlo_heap.h"

#include "import/hlo/print.h"

enum { ASSIGNMENT_BUFFERS = 1, ASSIGNMENT_ALLOCATIONS = 3, ASSIGNMENT_TRACES };
enum { BUFFER_ID = 1, BUFFER_SIZE, BUFFER_LOCATION, BUFFER_SPACE };
enum { LOCATION_PATH = 3, LOCATION_INSTRUCTION };
enum { EVENT_KIND = 1, EVENT_BUFFER, EVENT_INSTRUCTION = 4, EVENT_OWNER };
enum { EVENT_ALLOCATE, EVENT_FREE, EVENT_SHARE };

HeapBuffer *heap_buffer(const Heap *heap, int64_t id)
{
    uint32_t number = map_find_number(&heap->buffer_numbers, (uint64_t)id);
    HeapBuffer *buffer = number == UINT32_MAX ? NULL : &heap->buffers.at[number];
    return buffer && buffer->allocation && buffer->shape ? buffer : NULL;
}

void heap_buffer_name(Buffer *out, const HeapBuffer *buffer)
{
    buffer_str(out, buffer->name);
    for (size_t i = 0; i < buffer->path.count; i++) {
        buffer_char(out, i ? ',' : '{');
        buffer_int(out, buffer->path.at[i]);
    }
    buffer_text(out, buffer->path.count ? "}" : "");
}

/* ---- Reading ---- */

typedef struct {
    Str name, opcode, metadata;
    const HloShape *shape;
} Maker;

static Maker read_maker(HloShapes *shapes, Str proto)
{
    return (Maker){message_bytes(proto, HLO_NAME), message_bytes(proto, HLO_OPCODE), message_bytes(proto, HLO_METADATA),
                   hlo_shape_read(shapes, message_bytes(proto, HLO_SHAPE))};
}

/* XProf takes only the last step of the path into a tuple, and so does this, to report the same sizes. */
static const HloShape *shape_at(const HloShape *shape, const IntegerList *path)
{
    uint64_t last = path->count ? (uint64_t)*VEC_LAST(path) : UINT64_MAX;
    return shape && last < shape->parts.count ? shape->parts.at[last] : shape;
}

/* Gives each buffer its instruction and its shape. Most instructions are fused, and make none. */
static void find_makers(Heap *heap, Arena *arena)
{
    Map numbers = {0};
    FOR_EACH (buffer, &heap->buffers)
        map_number(&numbers, arena, (uint64_t)buffer->instruction_id);

    HloShapes shapes;
    hlo_shapes_init(&shapes, arena);
    Maker *makers = ARENA_ARRAY(arena, Maker, numbers.count);

    for (Parts computation = message_parts(heap->module, MODULE_COMPUTATIONS); parts_next(&computation);) {
        for (Parts item = message_parts(computation.bytes, COMPUTATION_INSTRUCTIONS); parts_next(&item);) {
            uint32_t number = map_find_number(&numbers, (uint64_t)message_int(item.bytes, HLO_ID));
            if (number != UINT32_MAX)
                makers[number] = read_maker(&shapes, item.bytes);
        }
    }

    FOR_EACH (buffer, &heap->buffers) {
        const Maker *maker = &makers[map_find_number(&numbers, (uint64_t)buffer->instruction_id)];
        buffer->name = maker->name;
        buffer->opcode = maker->opcode;
        buffer->metadata = maker->metadata;
        buffer->shape = shape_at(maker->shape, &buffer->path);
    }
}

static void read_buffers(Heap *heap, Arena *arena, Str assignment)
{
    for (Parts part = message_parts(assignment, ASSIGNMENT_BUFFERS); parts_next(&part);) {
        int64_t id = message_int(part.bytes, BUFFER_ID);
        uint32_t number = map_number(&heap->buffer_numbers, arena, (uint64_t)id);
        if (number < heap->buffers.count)
            continue;

        Str location = message_bytes(part.bytes, BUFFER_LOCATION);
        *VEC_ADD(arena, &heap->buffers) = (HeapBuffer){
            .id = id,
            .size = message_int(part.bytes, BUFFER_SIZE),
            .space = message_int(part.bytes, BUFFER_SPACE),
            .instruction_id = message_int(location, LOCATION_INSTRUCTION),
            .path = message_integer_list(arena, location, LOCATION_PATH),
        };
    }
    find_makers(heap, arena);
}

static HeapAllocation read_allocation(Str proto)
{
    static const struct {
        uint32_t field;
        const char *category;
    } lasting[] = {
        {ALLOCATION_IS_PARAMETER, "Parameter"},
        {ALLOCATION_IS_OUTPUT, "Output"},
        {ALLOCATION_IS_THREAD_LOCAL, "Thread-local"},
        {ALLOCATION_IS_CONSTANT, "Constant"},
    };

    HeapAllocation allocation = {
        .proto = proto,
        .index = message_int(proto, ALLOCATION_INDEX),
        .size = message_int(proto, ALLOCATION_SIZE),
        .space = message_int(proto, ALLOCATION_SPACE),
    };
    for (size_t i = 0; i < COUNT_OF(lasting) && !allocation.is_indefinite; i++) {
        allocation.is_indefinite = message_int(proto, lasting[i].field);
        allocation.category = allocation.is_indefinite ? lasting[i].category : "Temporary";
    }
    return allocation;
}

static void read_allocations(Heap *heap, Arena *arena, Str assignment)
{
    for (Parts part = message_parts(assignment, ASSIGNMENT_ALLOCATIONS); parts_next(&part);)
        *VEC_ADD(arena, &heap->allocations) = read_allocation(part.bytes);

    FOR_EACH (allocation, &heap->allocations) {
        for (Parts assigned = message_parts(allocation->proto, ALLOCATION_ASSIGNED); parts_next(&assigned);) {
            uint32_t number =
                map_find_number(&heap->buffer_numbers, (uint64_t)message_int(assigned.bytes, ASSIGNED_BUFFER));
            if (number != UINT32_MAX) {
                heap->buffers.at[number].allocation = allocation;
                heap->buffers.at[number].offset = message_int(assigned.bytes, ASSIGNED_OFFSET);
            }
        }
    }

    for (Parts trace = message_parts(assignment, ASSIGNMENT_TRACES); parts_next(&trace);) {
        Parts event = message_parts(trace.bytes, 1);
        const HeapBuffer *first = parts_next(&event) ? heap_buffer(heap, message_int(event.bytes, EVENT_BUFFER)) : NULL;
        if (first) {
            first->allocation->trace = trace.bytes;
            first->allocation->event_count = message_part_count(trace.bytes, 1);
        }
    }
}

/* That of the largest temporary allocation, or else the one with most events in this memory space. */
static Str choose_trace(const Heap *heap, Str assignment)
{
    const HeapAllocation *largest = NULL;
    FOR_EACH (allocation, &heap->allocations)
        if (allocation->space == heap->space && !allocation->is_indefinite && allocation->trace.len &&
            (!largest || allocation->size > largest->size))
            largest = allocation;
    if (largest)
        return largest->trace;

    Str busiest = {0};
    size_t most = 0;
    for (Parts trace = message_parts(assignment, ASSIGNMENT_TRACES); parts_next(&trace);) {
        size_t count = 0;
        for (Parts event = message_parts(trace.bytes, 1); parts_next(&event);) {
            const HeapBuffer *buffer = heap_buffer(heap, message_int(event.bytes, EVENT_BUFFER));
            count += buffer && buffer->space == heap->space;
        }
        busiest = count > most ? trace.bytes : busiest;
        most = MAX(most, count);
    }
    return busiest;
}

/* ---- Replaying ---- */

/* A time that a buffer's memory is in use. */
typedef struct {
    HeapBuffer *face;
    size_t first_step, last_step;
} Stay;

typedef struct {
    Heap *heap;
    Arena *arena;
    size_t step, step_count;
    int64_t bytes, unpadded_bytes;
    VEC(Stay) stays;
} Replay;

static HeapBuffer *root_owner(HeapBuffer *buffer)
{
    for (; buffer->owner; buffer = buffer->owner)
        if (buffer->owner->owner)
            buffer->owner = buffer->owner->owner;
    return buffer;
}

static void resize(Replay *replay, const HeapBuffer *owner, int64_t sign)
{
    replay->bytes = wrapping_sum(replay->bytes, wrapping_product(sign, owner->size));
    replay->unpadded_bytes = wrapping_sum(replay->unpadded_bytes, sign * owner->shape->bytes);
}

static void occupy(Replay *replay, HeapBuffer *owner, HeapBuffer *user)
{
    user->has_span = true;
    user->first_step = replay->step;
    user->last_step = replay->step_count - 1;

    *VEC_ADD(replay->arena, &replay->stays) = (Stay){owner->face ? owner->face : owner, replay->step, SIZE_MAX};
    owner->open_stay = replay->stays.count;
    resize(replay, owner, 1);

    Heap *heap = replay->heap;
    if (replay->bytes > heap->peak_bytes) {
        heap->peak_bytes = replay->bytes;
        heap->peak_unpadded_bytes = replay->unpadded_bytes;
        heap->peak_step = replay->step;
    }
}

static bool release(Replay *replay, HeapBuffer *buffer)
{
    HeapBuffer *owner = root_owner(buffer);
    if (buffer->owner)
        buffer->last_step = replay->step;

    if (--owner->holders == 0) {
        resize(replay, owner, -1);
        owner->last_step = replay->step;
        if (owner->open_stay)
            replay->stays.at[owner->open_stay - 1].last_step = replay->step;
    }
    return owner->holders >= 0 && replay->bytes >= 0;
}

static void share(Replay *replay, HeapBuffer *buffer, HeapBuffer *with)
{
    HeapBuffer *owner = root_owner(with);
    buffer->owner = owner == buffer ? NULL : owner;
    if (++owner->holders == 1) {
        owner->face = buffer;
        occupy(replay, owner, buffer);
    }
}

static bool apply(Replay *replay, Str event, HeapBuffer *buffer)
{
    int64_t kind = message_int(event, EVENT_KIND);
    HeapBuffer *with = kind == EVENT_SHARE ? heap_buffer(replay->heap, message_int(event, EVENT_OWNER)) : NULL;

    if (kind == EVENT_ALLOCATE) {
        root_owner(buffer)->holders++;
        occupy(replay, buffer, buffer);
    } else if (with) {
        share(replay, buffer, with);
    }
    return kind == EVENT_FREE ? release(replay, buffer) : kind == EVENT_ALLOCATE || kind == EVENT_SHARE;
}

static bool replay_trace(Replay *replay, Str trace, Error *err)
{
    Heap *heap = replay->heap;
    const HeapAllocation *allocation = NULL;
    replay->step_count = message_part_count(trace, 1);

    for (Parts event = message_parts(trace, 1); parts_next(&event); replay->step++) {
        *VEC_ADD(replay->arena, &heap->steps) =
            (HeapStep){replay->bytes, replay->unpadded_bytes, message_bytes(event.bytes, EVENT_INSTRUCTION)};
        HeapBuffer *buffer = heap_buffer(heap, message_int(event.bytes, EVENT_BUFFER));
        if (!buffer)
            continue;

        if (allocation && buffer->allocation != allocation)
            return error_set(err, STATUS_INVALID, "heap event %zu: buffer %lld lies in another allocation", event.index,
                             (long long)buffer->id);
        if (!apply(replay, event.bytes, buffer))
            return error_set(err, STATUS_INVALID,
                             "heap event %zu: buffer %lld is freed twice, or the event is of no known kind",
                             event.index, (long long)buffer->id);
        allocation = buffer->allocation;
    }

    if (trace.len)
        *VEC_ADD(replay->arena, &heap->steps) = (HeapStep){replay->bytes, replay->unpadded_bytes, str_of("")};
    return true;
}

/* ---- The peak ---- */

static void add_to_peak(Heap *heap, Arena *arena, HeapBuffer *buffer)
{
    if (buffer->size < HEAP_SMALL_BYTES) {
        heap->small_bytes = wrapping_sum(heap->small_bytes, buffer->size);
    } else {
        *VEC_ADD(arena, &heap->peak) = buffer;
        buffer->colour = heap->peak.count;
    }
}

/* Its largest buffer stands for an allocation that lasts. */
static void add_indefinite(Heap *heap, Arena *arena, const HeapAllocation *allocation)
{
    HeapBuffer *largest = NULL;
    for (Parts assigned = message_parts(allocation->proto, ALLOCATION_ASSIGNED); parts_next(&assigned);) {
        HeapBuffer *buffer = heap_buffer(heap, message_int(assigned.bytes, ASSIGNED_BUFFER));
        if (buffer && buffer->size > (largest ? largest->size : 0))
            largest = buffer;
    }

    if (largest)
        heap->indefinite_bytes = wrapping_sum(heap->indefinite_bytes, largest->allocation->size);
    if (largest && heap->space == 0)
        add_to_peak(heap, arena, largest);
}

bool heap_simulate(Heap *heap, Arena *arena, Str hlo_proto, int64_t space, Error *err)
{
    Str assignment = message_bytes(hlo_proto, PROTO_BUFFER_ASSIGNMENT);
    *heap = (Heap){
        .module = message_bytes(hlo_proto, PROTO_MODULE), .space = space, .text_limit = hlo_text_limit(hlo_proto)};
    heap->stacks = hlo_stacks_read(arena, heap->module);
    read_buffers(heap, arena, assignment);
    read_allocations(heap, arena, assignment);

    Replay replay = {.heap = heap, .arena = arena};
    if (!replay_trace(&replay, choose_trace(heap, assignment), err))
        return false;

    FOR_EACH (allocation, &heap->allocations) {
        if (allocation->space == space)
            heap->total_bytes = wrapping_sum(heap->total_bytes, allocation->size);
        if (allocation->space == space && allocation->is_indefinite)
            add_indefinite(heap, arena, allocation);
    }
    FOR_EACH (stay, &replay.stays)
        if (heap->peak_bytes && stay->first_step <= heap->peak_step && heap->peak_step < stay->last_step)
            add_to_peak(heap, arena, stay->face);
    return true;
}
