/* hlo_heap.h: where a program's buffers lie and when they live, from the compiler's own simulation of its heap.
 * It needs no more of the module than names and shapes, so it works even on one with an opcode that is not known. */
#pragma once
#include "import/hlo/shape.h"
#include "import/hlo/stacks.h"

/* Smaller buffers are added up, and not listed. */
enum { HEAP_SMALL_BYTES = 16 * 1024 };

enum {
    ALLOCATION_INDEX = 1,
    ALLOCATION_SIZE,
    ALLOCATION_IS_THREAD_LOCAL,
    ALLOCATION_IS_PARAMETER = 5,
    ALLOCATION_IS_OUTPUT = 7,
    ALLOCATION_SPACE,
    ALLOCATION_ASSIGNED,
    ALLOCATION_IS_TUPLE = 11,
    ALLOCATION_IS_CONSTANT
};
enum { ASSIGNED_BUFFER = 1, ASSIGNED_OFFSET, ASSIGNED_SIZE };

typedef struct {
    Str proto;
    int64_t index, size, space;
    const char *category;
    bool is_indefinite; /* It lives for the whole run. */
    Str trace;          /* The simulation of its heap, if there is one. */
    size_t event_count;
} HeapAllocation;

typedef struct HeapBuffer {
    int64_t id, size, offset, space;
    int64_t instruction_id;
    Str name, opcode, metadata; /* Of the instruction that makes it. */
    IntegerList path;           /* Its place in that instruction's tuple. */
    HeapAllocation *allocation;
    const HloShape *shape;

    bool has_span;
    size_t first_step, last_step;
    struct HeapBuffer *owner; /* The buffer whose memory it shares, if any. */
    struct HeapBuffer *face;  /* The last to have taken its memory up again. */
    int64_t holders;
    size_t open_stay; /* Its latest stay on the heap, plus one. */
    size_t colour;    /* Its place in `peak`, plus one. */
} HeapBuffer;

/* The heap just before an event. */
typedef struct {
    int64_t bytes, unpadded_bytes;
    Str instruction_name;
} HeapStep;

typedef struct {
    Str module;
    int64_t space;
    HloStacks stacks;
    size_t text_limit;               /* A reply that grows beyond this is cut short, and is not to be used. */
    VEC(HeapAllocation) allocations; /* Of all memory spaces. */
    VEC(HeapBuffer) buffers;
    Map buffer_numbers;

    VEC(HeapStep) steps;
    size_t peak_step;
    int64_t peak_bytes, peak_unpadded_bytes; /* Of the heap alone. */
    int64_t indefinite_bytes, total_bytes;
    VEC(HeapBuffer *) peak; /* What is live at the peak, but for the small ones. */
    int64_t small_bytes;
} Heap;

/* The proto has passed its check. Fails for a simulation that contradicts itself. */
bool heap_simulate(Heap *heap, Arena *arena, Str hlo_proto, int64_t space, Error *err);

/* NULL unless it lies in an allocation, and its instruction is known. */
HeapBuffer *heap_buffer(const Heap *heap, int64_t id);

/* The instruction's name, with the buffer's place in its tuple. */
void heap_buffer_name(Buffer *out, const HeapBuffer *buffer);

static inline double heap_mib(int64_t bytes)
{
    return (double)bytes / (double)MIB;
}

/* A rectangle of the allocation timeline: a whole allocation, or a buffer in it. */
typedef struct {
    const HeapAllocation *allocation;
    const HeapBuffer *buffer; /* NULL for the allocation itself. */
    int64_t offset, size;
    size_t first_step, last_step;
    uint32_t rgb;
} HeapBlock;

typedef struct {
    VEC(HeapBlock) blocks;
    size_t step_count;
    int64_t bytes;
} HeapTimeline;

HeapTimeline heap_timeline(Arena *arena, const Heap *heap);

/* The memory viewer's two replies. */
void heap_write_json(Arena *arena, const Heap *heap, Buffer *out);
void heap_write_timeline_page(Arena *arena, const Heap *heap, Buffer *out);
