/* Each allocator's use over time, and what was live at its peak. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/tools.h"
#include "import/xplane/groups.h"

enum { MOST_SAMPLES = 1000, REFERENCE_TYPES = 100 };

typedef VEC(MemoryRecord) Specials;

/* One allocator's, by time. */
typedef VEC(MemoryRecord *) Records;

typedef struct {
    const MemoryRecord *record;
    int special; /* Its place among the allocations that stand for what no event shows, or -1. */
    size_t count;
} Live;

typedef VEC(Live) Lives;

static const char *type_name(int64_t type, Arena *arena)
{
    static const char *const names[] = {"INVALID",
                                        "float",
                                        "double",
                                        "int32",
                                        "uint8",
                                        "int16",
                                        "int8",
                                        "string",
                                        "complex64",
                                        "int64",
                                        "bool",
                                        "qint8",
                                        "quint8",
                                        "qint32",
                                        "bfloat16",
                                        "qint16",
                                        "quint16",
                                        "uint16",
                                        "complex128",
                                        "half",
                                        "resource",
                                        "variant",
                                        "uint32",
                                        "uint64",
                                        "float8_e5m2",
                                        "float8_e4m3fn",
                                        "float8_e4m3fnuz",
                                        "float8_e4m3b11fnuz",
                                        "float8_e5m2fnuz",
                                        "int4",
                                        "uint4"};
    if (type == NO_DATA_TYPE)
        return "";

    int32_t plain = (int32_t)type > REFERENCE_TYPES ? (int32_t)type - REFERENCE_TYPES : (int32_t)type;
    const char *name =
        (size_t)plain < COUNT_OF(names) ? names[plain] : arena_printf(arena, "unknown dtype enum (%d)", plain);
    return plain == (int32_t)type ? name : arena_printf(arena, "%s_ref", name);
}

/* A record outside any step belongs to the next, and a release is described by its allocation. */
static void complete_records(Records *records, Arena *arena)
{
    Map allocations = {0};
    int64_t last_step = NO_STEP;
    for (uint32_t i = 0; i < records->count; i++) {
        MemoryRecord *record = records->at[i];
        last_step = record->step == NO_STEP ? last_step : record->step;
        record->step = record->step == NO_STEP ? last_step + 1 : record->step;

        uint32_t *position = map_at(&allocations, arena, record->address);
        if (record->is_release && *position) {
            const MemoryRecord *allocation = records->at[*position - 1];
            record->op = allocation->op;
            record->region = allocation->region;
            record->data_type = allocation->data_type;
            record->shape = allocation->shape;
        }
        *position = record->is_release ? 0 : *position ? *position : i + 1;
    }
}

typedef struct {
    Live live;
    const char *type;
} Described;

static int compare_lives(const void *left, const void *right)
{
    const Described *x = left, *y = right;
    const MemoryRecord *a = x->live.record, *b = y->live.record;
    if (a->block_bytes != b->block_bytes)
        return a->block_bytes > b->block_bytes ? -1 : 1;
    if (a->requested_bytes != b->requested_bytes)
        return a->requested_bytes > b->requested_bytes ? -1 : 1;

    int order = str_compare(a->op, b->op);
    order = order ? order : str_compare(a->region, b->region);
    order = order ? order : strcmp(x->type, y->type);
    return order ? order : str_compare(a->shape, b->shape);
}

/* The largest first, with those that are alike as one. */
static Lives group_alike(const Lives *lives, Arena *arena)
{
    Described *sorted = ARENA_ARRAY(arena, Described, lives->count);
    for (size_t i = 0; i < lives->count; i++)
        sorted[i] = (Described){lives->at[i], type_name(lives->at[i].record->data_type, arena)};
    qsort(sorted, lives->count, sizeof *sorted, compare_lives);

    Lives groups = {0};
    for (size_t i = 0; i < lives->count; i++) {
        if (!i || compare_lives(&sorted[i - 1], &sorted[i]) != 0)
            *VEC_ADD(arena, &groups) = sorted[i].live;
        VEC_LAST(&groups)->count++;
    }
    return groups;
}

static void add_special(Specials *specials, int64_t bytes, int64_t step, const char *op, const char *region,
                        Arena *arena)
{
    if (bytes > 0)
        *VEC_ADD(arena, specials) = (MemoryRecord){.requested_bytes = bytes,
                                                   .block_bytes = bytes,
                                                   .step = step,
                                                   .op = str_of(op),
                                                   .region = str_of(region),
                                                   .shape = str_of("unknown")};
}

/* Only the allocations of the peak's own step are known one by one. */
static Lives live_at_peak(const Allocator *allocator, const Records *records, Specials *specials, Arena *arena)
{
    int64_t step = 0;
    FOR_EACH (record, records)
        step = allocator_in_use(&(*record)->state) == allocator->at_peak.peak_bytes ? (*record)->step : step;

    Map open = {0};
    uint64_t unexplained = (uint64_t)allocator->at_peak.allocated_bytes;
    for (size_t i = 0; i < records->count && records->at[i]->offset_ps <= allocator->peak_offset_ps; i++) {
        const MemoryRecord *record = records->at[i];
        uint32_t *position = record->step == step ? map_at(&open, arena, record->address) : NULL;
        if (!position)
            continue;
        unexplained += !record->is_release ? -(uint64_t)record->block_bytes
                       : *position         ? (uint64_t)record->block_bytes
                                           : 0;
        *position = record->is_release ? 0 : (uint32_t)i + 1;
    }

    Lives lives = {0};
    for (size_t i = 0; i < records->count; i++)
        if (map_get(&open, records->at[i]->address) == i + 1)
            *VEC_ADD(arena, &lives) = (Live){records->at[i], -1, 0};

    add_special(specials, (int64_t)unexplained, step, "unused preallocated device memory", "persist/dynamic", arena);
    add_special(specials, allocator->at_peak.reserved_bytes, step, "stack", "stack", arena);
    FOR_EACH (special, specials)
        *VEC_ADD(arena, &lives) = (Live){special, (int)(special - specials->at), 0};
    return group_alike(&lives, arena);
}

/* ---- JSON ---- */

static void add_state(Buffer *out, const AllocatorState *state)
{
    json_open(out, '{');
    json_quoted_int(json_key(out, "stackReservedBytes"), state->reserved_bytes);
    json_quoted_int(json_key(out, "heapAllocatedBytes"), state->allocated_bytes);
    json_quoted_int(json_key(out, "freeMemoryBytes"), state->free_bytes);
    proto_double(json_key(out, "fragmentation"), state->fragmentation);
    json_quoted_int(json_key(out, "peakBytesInUse"), state->peak_bytes);
    json_close(out, '}');
}

static void add_activity(Buffer *out, const MemoryRecord *record, Arena *arena)
{
    buffer_text(out,
                record->is_release ? "{\"memoryActivity\":\"DEALLOCATION\"," : "{\"memoryActivity\":\"ALLOCATION\",");
    json_quoted_int(json_key(out, "requestedBytes"), record->requested_bytes);
    json_quoted_int(json_key(out, "allocationBytes"), record->block_bytes);
    json_quoted_uint(json_key(out, "address"), record->address);
    proto_string(json_key(out, "tfOpName"), record->op);
    json_quoted_int(json_key(out, "stepId"), record->step);
    proto_string(json_key(out, "regionType"), record->region);
    proto_string(json_key(out, "dataType"), str_of(type_name(record->data_type, arena)));
    proto_string(json_key(out, "tensorShape"), record->shape);
    json_close(out, '}');
}

static void add_snapshot(Buffer *out, const MemoryRecord *record, Arena *arena)
{
    json_open(out, '{');
    json_quoted_int(json_key(out, "timeOffsetPs"), record->offset_ps);
    add_state(json_key(out, "aggregationStats"), &record->state);
    add_activity(json_key(out, "activityMetadata"), record, arena);
    json_close(out, '}');
}

/* Each sample is the fullest moment of its stretch. The later stretches are one record longer. */
static void add_samples(Buffer *out, const Records *records, Arena *arena)
{
    size_t count = MIN(records->count, (size_t)MOST_SAMPLES), width = records->count / count,
           shorter = count - records->count % count;
    json_open(json_key(out, "sampledTimelineSnapshots"), '[');
    for (size_t i = 0, at = 0; i < count; i++) {
        const MemoryRecord *fullest = records->at[at];
        for (size_t end = at + width + (i >= shorter); at < end; at++)
            fullest = allocator_in_use(&records->at[at]->state) > allocator_in_use(&fullest->state) ? records->at[at]
                                                                                                    : fullest;
        add_snapshot(out, fullest, arena);
    }
    json_close(out, ']');
}

static void add_lives(Buffer *out, const Lives *lives)
{
    int64_t snapshots = 0;
    json_open(json_key(out, "activeAllocations"), '[');
    FOR_EACH (live, lives) {
        json_open(out, '{');
        json_quoted_int(json_key(out, "snapshotIndex"), live->special < 0 ? snapshots++ : -1 - live->special);
        json_quoted_int(json_key(out, "specialIndex"), live->special);
        json_quoted_int(json_key(out, "numOccurrences"), (int64_t)live->count);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static uint64_t offset_of(const void *record)
{
    return sort_key_signed((*(MemoryRecord *const *)record)->offset_ps);
}

static void add_allocator(Buffer *out, const Allocator *allocator, Records *records, Arena *arena)
{
    Specials specials = {0};
    VEC_SORT(records, offset_of);
    complete_records(records, arena);
    Lives lives = live_at_peak(allocator, records, &specials, arena);

    json_open(json_any_key(out, allocator->name), '{');
    json_open(json_key(out, "memoryProfileSnapshots"), '[');
    FOR_EACH (live, &lives)
        if (live->special < 0)
            add_snapshot(out, live->record, arena);
    json_close(out, ']');

    json_open(json_key(out, "profileSummary"), '{');
    json_quoted_int(json_key(out, "peakBytesUsageLifetime"), allocator->lifetime_peak_bytes);
    add_state(json_key(out, "peakStats"), &allocator->at_peak);
    json_quoted_int(json_key(out, "peakStatsTimePs"), allocator->peak_offset_ps);
    json_quoted_int(json_key(out, "memoryCapacity"), allocator_capacity(&allocator->at_peak));
    json_close(out, '}');

    add_lives(out, &lives);
    json_open(json_key(out, "specialAllocations"), '[');
    FOR_EACH (special, &specials)
        add_activity(out, special, arena);
    json_close(out, ']');
    add_samples(out, records, arena);
    json_close(out, '}');
}

static void add_program_runs(Buffer *out, const XSpace *space, const XPlane *plane, const XLine *line, int64_t *count)
{
    FOR_EACH_EVENT (event, space, line) {
        json_open(out, '{');
        proto_string(json_key(out, "name"), xevent_kind(plane, event)->name);
        json_quoted_int(json_key(out, "startTimePs"), (int64_t)time_between(xline_start_ps(line), event->start_ps));
        json_quoted_int(json_key(out, "endTimePs"), (int64_t)time_between(xline_start_ps(line), event->end_ps));
        json_quoted_int(json_key(out, "id"), (*count)++);
        proto_string(json_key(out, "planeName"), str_skip(plane->name, strlen("/device:")));
        json_close(out, '}');
    }
}

static int compare_names(const void *a, const void *b)
{
    return str_compare(((const Allocator *)a)->name, ((const Allocator *)b)->name);
}

static void add_host(void *context, XSpace *space)
{
    ToolCall *call = context;
    Buffer *out = &call->body;
    if (!space->host)
        return;

    bool has_events = xspace_has_memory_events(space);
    xspace_decode(space, DECODE_FOR_HOST | (has_events ? DECODE_ALL : space->has_tpu ? DECODE_DEVICES : DECODE_NONE));
    if (has_events)
        xspace_group(space);

    mapping_release(&space->file.mapping, space->file.mapping.bytes);
    HostMemory memory = xspace_memory(space, call->arena);
    Records *records = ARENA_ARRAY(call->arena, Records, memory.allocators.count);
    FOR_EACH (record, &memory.records)
        *VEC_ADD(call->arena, &records[record->allocator]) = record;

    buffer_text(out, "{\"memoryProfilePerAllocator\":{");
    for (size_t i = 0; i < memory.allocators.count; i++)
        add_allocator(out, &memory.allocators.at[i], &records[i], call->arena);
    json_close(out, '}');

    buffer_text(out, "\"numHosts\":1,\"memoryIds\":[");
    VEC_ORDER(&memory.allocators, compare_names);
    FOR_EACH (allocator, &memory.allocators)
        proto_string(out, allocator->name);
    json_close(out, ']');

    int64_t count = 0;
    buffer_text(out, "\"version\":1,\"hloModules\":[");
    FOR_EACH (plane, &space->planes)
        FOR_EACH (line, &plane->lines)
            if (plane->role >= PLANE_TENSOR_CORE && str_is(line->name, "XLA Modules"))
                add_program_runs(out, space, plane, line, &count);
    json_close(out, ']');
    json_close(out, '}');
    json_finish(out);
}

bool memory_profile_tool(ToolCall *call, Error *err)
{
    if (call->run->files.count != 1)
        return error_set(err, STATUS_INVALID, "memory_profile shows one host at a time; name it with host=");
    return run_each_space(call->run, add_host, call, err);
}
