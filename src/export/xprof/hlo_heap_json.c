/* The memory viewer's data. It is protobuf's JSON, which leaves out whatever is zero or empty. */
#include "base/sort.h"
#include "base/text.h"
#include "codec/json_write.h"
#include "export/xprof/hlo_heap.h"
#include "import/hlo/module.h"

/* The memory space in which a TPU's instructions reserve room of their own. */
enum { SPACE_VMEM = 1 };

typedef struct {
    Arena *arena;
    const Heap *heap;
    Buffer *out;
    Buffer text;
} Writer;

static void put_text(Buffer *out, const char *key, Str text)
{
    if (text.len)
        json_string(json_key(out, key), text);
}

static void put_count(Buffer *out, const char *key, int64_t value)
{
    if (value)
        json_int(json_key(out, key), value);
}

/* Protobuf quotes integers of 64 bits. */
static void put_id(Buffer *out, int64_t id)
{
    if (id)
        json_quoted_int(json_key(out, "id"), id);
}

static void put_mib(Buffer *out, const char *key, int64_t bytes)
{
    if (bytes)
        json_double(json_key(out, key), heap_mib(bytes));
}

/* Returns where the member starts, for `close_member`. */
static size_t open_member(Buffer *out, const char *key, char bracket)
{
    size_t start = out->len;
    json_open(json_key(out, key), bracket);
    return start;
}

/* Takes the member back if it is empty. */
static void close_member(Buffer *out, size_t start, char bracket)
{
    if (out->at[out->len - 1] == ',')
        json_close(out, bracket);
    else
        out->len = start;
}

static Str shape_text(Writer *writer, const HeapBuffer *buffer)
{
    writer->text.len = 0;
    hlo_shape_write(&writer->text, buffer->shape, true);
    return buffer_view(&writer->text);
}

static Str full_name(Writer *writer, const HeapBuffer *buffer)
{
    writer->text.len = 0;
    heap_buffer_name(&writer->text, buffer);
    return buffer_view(&writer->text);
}

static void put_source(Writer *writer, const HeapBuffer *buffer)
{
    HloSource source = hlo_stack_source(writer->arena, &writer->heap->stacks, buffer->metadata);
    if (!source.file.len)
        return;

    Buffer *out = writer->out;
    str_cut_suffix(&source.stack, "\n");
    open_member(out, "sourceInfo", '{');
    put_text(out, "fileName", source.file);
    put_count(out, "lineNumber", source.line);
    put_text(out, "stackFrame", source.stack);
    json_close(out, '}');
}

/* ---- The steps and the peak ---- */

static void write_steps(const Heap *heap, Buffer *out)
{
    double base = heap_mib(heap->indefinite_bytes);
    size_t start = open_member(out, "heapSizes", '[');
    FOR_EACH (step, &heap->steps)
        json_double(out, heap_mib(step->bytes) + base);
    close_member(out, start, ']');

    start = open_member(out, "unpaddedHeapSizes", '[');
    FOR_EACH (step, &heap->steps)
        json_double(out, heap_mib(step->unpadded_bytes) + base);
    close_member(out, start, ']');

    start = open_member(out, "hloInstructionNames", '[');
    FOR_EACH (step, &heap->steps)
        json_string(out, step->instruction_name);
    close_member(out, start, ']');

    start = open_member(out, "logicalBufferSpans", '{');
    FOR_EACH (buffer, &heap->buffers) {
        if (buffer->has_span) {
            buffer_printf(out, "\"%d\":{", (int32_t)buffer->id);
            put_count(out, "start", (int64_t)buffer->first_step);
            put_count(out, "limit", (int64_t)buffer->last_step);
            json_close(out, '}');
        }
    }
    close_member(out, start, '}');
}

/* The one after the last buffer stands for all the small ones. */
static void write_peak_object(Writer *writer, size_t number)
{
    Buffer *out = writer->out;
    const Heap *heap = writer->heap;
    json_open(out, '{');
    json_uint(json_key(out, "numbered"), number);

    if (number == heap->peak.count) {
        buffer_printf(out, "\"label\":\"small (<%d bytes)\",\"logicalBufferId\":-1,", HEAP_SMALL_BYTES);
        put_mib(out, "logicalBufferSizeMib", heap->small_bytes);
    } else {
        const HeapBuffer *buffer = heap->peak.at[number];
        Str op_name = message_bytes(buffer->metadata, METADATA_OP_NAME), shape = shape_text(writer, buffer);
        put_text(out, "label",
                 str_of(arena_printf(writer->arena, "%.*s: %.*s # %.*s", STR_ARGS(buffer->name), STR_ARGS(shape),
                                     STR_ARGS(op_name))));
        put_count(out, "logicalBufferId", (int32_t)buffer->id);
        put_mib(out, "logicalBufferSizeMib", buffer->size);
        put_mib(out, "unpaddedShapeMib", buffer->shape->bytes);
        put_text(out, "shapeString", shape);
        put_text(out, "instructionName", full_name(writer, buffer));
        put_text(out, "tfOpName", op_name);
        put_text(out, "groupName", str_of(buffer->allocation->category));
        put_text(out, "opCode", buffer->opcode);
        put_source(writer, buffer);
    }
    json_close(out, '}');
}

static void write_peak(Writer *writer)
{
    const Heap *heap = writer->heap;
    Buffer *out = writer->out;
    size_t count = heap->peak.count + (heap->small_bytes != 0);
    if (!count)
        return;

    SortEntry *by_size = ARENA_ARRAY(writer->arena, SortEntry, count);
    uint32_t *ranks = ARENA_ARRAY(writer->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        by_size[i] =
            (SortEntry){~sort_key_signed(i < heap->peak.count ? heap->peak.at[i]->size : heap->small_bytes), i};
    sort_entries(by_size, count);
    for (uint32_t i = 0; i < count; i++)
        ranks[by_size[i].item] = i;

    for (int is_sorted = 0; is_sorted < 2; is_sorted++) {
        open_member(out, is_sorted ? "maxHeapBySize" : "maxHeap", '[');
        for (size_t i = 0; i < count && out->len <= heap->text_limit; i++)
            write_peak_object(writer, is_sorted ? by_size[i].item : i);
        json_close(out, ']');

        open_member(out, is_sorted ? "bySizeToMaxHeap" : "maxHeapToBySize", '[');
        for (size_t i = 0; i < count; i++)
            json_uint(out, is_sorted ? by_size[i].item : ranks[i]);
        json_close(out, ']');
    }
}

/* ---- Allocations ---- */

static bool is_reusable(const HeapAllocation *allocation)
{
    return !message_int(allocation->proto, ALLOCATION_IS_THREAD_LOCAL) &&
           !message_int(allocation->proto, ALLOCATION_IS_TUPLE);
}

/* Returns the text of its shape, which lasts until the next. */
static Str write_assigned(Writer *writer, Str assigned)
{
    Buffer *out = writer->out;
    int64_t id = message_int(assigned, ASSIGNED_BUFFER);
    const HeapBuffer *buffer = heap_buffer(writer->heap, id);
    Str shape = buffer ? shape_text(writer, buffer) : str_of("");

    json_open(out, '{');
    put_id(out, id);
    put_text(out, "shape", shape);
    put_mib(out, "sizeMib", message_int(assigned, ASSIGNED_SIZE));
    if (buffer) {
        put_text(out, "hloName", buffer->name);
        size_t start = open_member(out, "shapeIndex", '[');
        FOR_EACH (step, &buffer->path)
            json_quoted_int(out, *step);
        close_member(out, start, ']');
    }
    json_close(out, '}');
    return shape;
}

static void write_indefinite(Writer *writer, const HeapAllocation *allocation)
{
    Buffer *out = writer->out;
    json_open(out, '{');
    put_id(out, allocation->index);
    put_mib(out, "sizeMib", allocation->size);

    size_t start = open_member(out, "attributes", '[');
    buffer_text(out, message_int(allocation->proto, ALLOCATION_IS_PARAMETER) ? "\"entry computation parameter\"," : "");
    buffer_text(out, message_int(allocation->proto, ALLOCATION_IS_OUTPUT) ? "\"may-be live out\"," : "");
    buffer_text(out, is_reusable(allocation) ? "\"reusable\"," : "");
    close_member(out, start, ']');

    Str common = {0};
    start = open_member(out, "logicalBuffers", '[');
    for (Parts assigned = message_parts(allocation->proto, ALLOCATION_ASSIGNED);
         out->len <= writer->heap->text_limit && parts_next(&assigned);) {
        Str shape = write_assigned(writer, assigned.bytes);
        if (!assigned.index)
            common = arena_str(writer->arena, shape);
        else if (!str_equal(common, shape))
            common.len = 0;
    }
    close_member(out, start, ']');
    put_text(out, "commonShape", common);
    json_close(out, '}');
}

static void write_allocations(Writer *writer)
{
    Buffer *out = writer->out;
    int64_t parameters = 0, outputs = 0, not_reusable = 0, indefinite = 0;

    size_t start = open_member(out, "indefiniteLifetimes", '[');
    FOR_EACH (allocation, &writer->heap->allocations) {
        if (allocation->space != writer->heap->space)
            continue;

        parameters =
            wrapping_sum(parameters, message_int(allocation->proto, ALLOCATION_IS_PARAMETER) ? allocation->size : 0);
        outputs = wrapping_sum(outputs, message_int(allocation->proto, ALLOCATION_IS_OUTPUT) ? allocation->size : 0);
        not_reusable = wrapping_sum(not_reusable, is_reusable(allocation) ? 0 : allocation->size);
        if (allocation->is_indefinite) {
            indefinite = wrapping_sum(indefinite, allocation->size);
            write_indefinite(writer, allocation);
        }
    }
    close_member(out, start, ']');

    put_mib(out, "entryComputationParametersMib", parameters);
    put_mib(out, "nonReusableMib", not_reusable);
    put_mib(out, "maybeLiveOutMib", outputs);
    put_mib(out, "totalBufferAllocationMib", writer->heap->total_bytes);
    put_mib(out, "indefiniteBufferAllocationMib", indefinite);
}

static int64_t scoped_bytes(Str config)
{
    Arena arena = {0};
    const Json *root;
    int64_t most = 0;
    if (str_find(config, "used_scoped_memory_configs") && json_parse(&arena, config, &root, &(Error){0}))
        for (const Json *entry = json_first(json_get(root, "used_scoped_memory_configs")); entry; entry = entry->next)
            if (json_integer(json_get(entry, "memory_space"), 0) == SPACE_VMEM)
                most = MAX(most, json_integer(json_get(entry, "size"), 0));
    arena_free(&arena);
    return most;
}

static void write_largest_scoped(const Writer *writer)
{
    PartList payloads = message_part_list(writer->arena, writer->heap->module, MODULE_PAYLOADS);
    int64_t most = 0;
    Str name = {0};
    size_t scanned = 0;

    for (Parts computation = message_parts(writer->heap->module, MODULE_COMPUTATIONS); parts_next(&computation);) {
        for (Parts item = message_parts(computation.bytes, COMPUTATION_INSTRUCTIONS);
             scanned <= writer->heap->text_limit && parts_next(&item);) {
            Str config = hlo_backend_config(&payloads, item.bytes);
            int64_t bytes = scoped_bytes(config);
            name = bytes > most ? message_bytes(item.bytes, HLO_NAME) : name;
            most = MAX(most, bytes);
            scanned += config.len;
        }
    }
    put_mib(writer->out, "maxScopedVmemAllocationMib", most);
    put_text(writer->out, "maxScopedVmemInstructionName", name);
}

static void write_block(Writer *writer, const HeapBlock *block)
{
    Buffer *out = writer->out;
    const HeapBuffer *buffer = block->buffer;
    json_open(out, '{');
    put_count(out, "logicalBufferId", buffer ? (int32_t)buffer->id : -1);
    put_text(out, "name", buffer ? full_name(writer, buffer) : str_of(block->allocation->category));
    put_count(out, "offset", block->offset);
    put_count(out, "size", block->size);
    put_count(out, "startStep", (int64_t)block->first_step);
    put_count(out, "endStep", (int64_t)block->last_step);
    put_text(out, "category", str_of(block->allocation->category));

    if (buffer) {
        put_text(out, "tfOpName", message_bytes(buffer->metadata, METADATA_OP_NAME));
        put_source(writer, buffer);
        put_text(out, "shapeString", shape_text(writer, buffer));
        put_count(out, "unpaddedSize", buffer->shape->bytes);
    }
    buffer_printf(out, "\"color\":\"#%06x\"},", block->rgb);
}

void heap_write_json(Arena *arena, const Heap *heap, Buffer *out)
{
    Writer writer = {.arena = arena, .heap = heap, .out = out};
    json_open(out, '{');
    put_text(out, "moduleName", message_bytes(heap->module, MODULE_NAME));
    put_text(out, "entryComputationName", message_bytes(heap->module, MODULE_ENTRY_NAME));
    put_mib(out, "peakHeapMib", wrapping_sum(heap->peak_bytes, heap->indefinite_bytes));
    put_mib(out, "peakUnpaddedHeapMib", wrapping_sum(heap->peak_unpadded_bytes, heap->indefinite_bytes));
    put_count(out, "peakHeapSizePosition", (int64_t)heap->peak_step);

    write_steps(heap, out);
    write_peak(&writer);
    write_allocations(&writer);
    if (heap->space == SPACE_VMEM)
        write_largest_scoped(&writer);

    HeapTimeline timeline = heap_timeline(arena, heap);
    size_t start = open_member(out, "bufferBlocks", '[');
    for (size_t i = 0; i < timeline.blocks.count && out->len <= heap->text_limit; i++)
        write_block(&writer, &timeline.blocks.at[i]);
    close_member(out, start, ']');

    json_close(out, '}');
    json_finish(out);
    buffer_free(&writer.text);
}
