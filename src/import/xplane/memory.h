/* memory.h: what the allocators of a host recorded. */
#pragma once
#include "import/xplane/events.h"

typedef struct {
    int64_t reserved_bytes, allocated_bytes, free_bytes, peak_bytes;
    double fragmentation;
} AllocatorState;

enum { NO_DATA_TYPE = -1, NO_STEP = -1 };

typedef struct {
    int64_t offset_ps, time_ps; /* From its line's start, and from the capture's. */
    uint32_t allocator;
    bool is_release;
    AllocatorState state;
    int64_t requested_bytes, block_bytes, step;
    uint64_t address;
    int64_t data_type;
    Str op, region, shape;
} MemoryRecord;

typedef struct {
    Str name;
    AllocatorState at_peak; /* Its `peak_bytes` is what was in use then. */
    int64_t peak_offset_ps, lifetime_peak_bytes;
} Allocator;

typedef struct {
    VEC(Allocator) allocators;
    VEC(MemoryRecord) records; /* Line after line. */
} HostMemory;

bool xspace_has_memory_events(XSpace *space);

/* Records are kept, with their steps, only if the host's plane is decoded. Text is borrowed from the space. */
HostMemory xspace_memory(XSpace *space, Arena *arena);

static inline int64_t allocator_in_use(const AllocatorState *state)
{
    return time_add(state->reserved_bytes, state->allocated_bytes);
}

static inline int64_t allocator_capacity(const AllocatorState *state)
{
    return time_add(allocator_in_use(state), state->free_bytes);
}
