/* torch.memory_usage, and for both frameworks the life of each allocation. */
#include "base/text.h"
#include "import/framework/reading.h"

enum { DEVICE_IS_NPU = 20 };

/* 0 address   8 time   16 size   24 allocated   32 reserved   [40 active   48 stream]   single bytes   thread   pid
 *
 * The length tells the release. Positions of what a release lacks are 0. */
typedef struct {
    size_t length;
    uint8_t device_type, component, change, allocator;
} MemoryLayout;

static const MemoryLayout memory_layouts[] = {
    {77, 56, 58, 59, 60}, /* From 7.1.0 */
    {76, 56, 0, 58, 59},  /* From 6.0.rc2 */
    {75, 56, 0, 58, 0},   /* 6.0.rc1 */
    {58, 40, 0, 0, 0},
};

static bool add_record(void *context, Str record)
{
    Framework *capture = context;
    const uint8_t *bytes = (const uint8_t *)record.at;
    const MemoryLayout *layout = memory_layouts;
    while (layout->length != record.len)
        if (++layout == memory_layouts + COUNT_OF(memory_layouts))
            return false;

    int64_t size = field_i64(record, 16);
    MemoryRecord added = {
        .time_ns = field_i64(record, 8),
        .address = field_u64(record, 0),
        .size = size,
        .allocated = field_i64(record, 24),
        .reserved = field_i64(record, 32),
        .active = layout->change ? field_i64(record, 40) : NO_VALUE,
        .stream = layout->change ? field_i64(record, 48) : NO_VALUE,
        .thread = (uint32_t)field_u64(record, record.len - 16),
        .device = (int16_t)(int8_t)bytes[layout->device_type + 1],
        .change = layout->change ? bytes[layout->change]
                  : size > 0     ? MEMORY_ALLOCATE
                                 : MEMORY_RELEASE,
        .is_workspace = layout->component && bytes[layout->component] == 1,
        .is_external = layout->allocator && bytes[layout->allocator] != 0,
    };
    if (bytes[layout->device_type] == DEVICE_IS_NPU)
        *VEC_ADD(&capture->arena, &capture->memory) = added;
    return true;
}

void torch_read_memory(HostReader *host)
{
    host_file_read(host, TORCH_MEMORY, add_record, host->capture);
}

typedef struct {
    const Framework *capture;
    ThreadOrder ops;
    SpanIndex dequeues;
} Namer;

static bool says_what_memory_is_for(Str name)
{
    return !str_is(name, "empty_tensor") && !str_is(name, "malloc_workspace");
}

static bool is_library_operator(Str name)
{
    return str_starts_with(name, "aten") || str_starts_with(name, "npu");
}

/* What the queue's thread allocates is for the library's operator that enqueued the work. */
static StrId owner_of(const Namer *namer, const MemoryRecord *record)
{
    const Framework *capture = namer->capture;
    const HostOp *ops = capture->ops.at;
    uint32_t dequeue = span_index_find(&namer->dequeues, record->thread, record->time_ns), op = NONE;

    if (dequeue == NONE) {
        op = thread_order_find(capture, &namer->ops, record->thread, record->time_ns);
        while (op != NONE && ops[op].end_ns < record->time_ns)
            op = ops[op].parent;
    } else if (capture->dequeues.at[dequeue].cause != NONE) {
        const QueueSpan *enqueue = &capture->enqueues.at[capture->dequeues.at[dequeue].cause];
        op = thread_order_find(capture, &namer->ops, enqueue->thread, enqueue->end_ns);
        while (op != NONE && !is_library_operator(framework_text(capture, ops[op].name)))
            op = ops[op].parent;
    }
    return op == NONE ? STR_EMPTY : ops[op].name;
}

static void name_allocations(Framework *capture, Arena *scratch)
{
    Namer namer = {capture, thread_order(capture, scratch, says_what_memory_is_for),
                   span_index_of_dequeues(capture, scratch)};
    FOR_EACH (record, &capture->memory_changes)
        if (record->change == MEMORY_ALLOCATE)
            record->owner = owner_of(&namer, record);
}

/* An allocation takes the records of its address that follow it, until a kind repeats. */
void framework_find_allocations(Framework *capture)
{
    Arena scratch = {0};
    if (!framework_is_mindspore(capture) && capture->memory.count) {
        capture->memory_changes = capture->memory;
        name_allocations(capture, &scratch);
    }

    Map open = {0};
    FOR_EACH (record, &capture->memory_changes) {
        if (record->is_external || record->change >= MEMORY_CHANGES)
            continue;

        uint32_t *row = map_at(&open, &scratch, record->address);
        if (record->change == MEMORY_ALLOCATE) {
            *VEC_ADD(&capture->arena, &capture->allocations) = (Allocation){{record}};
            *row = (uint32_t)capture->allocations.count;
        } else if (*row && !capture->allocations.at[*row - 1].records[record->change]) {
            capture->allocations.at[*row - 1].records[record->change] = record;
        } else {
            *row = 0;
        }
    }
    arena_free(&scratch);
}
