/* The allocation timeline: each buffer as a rectangle, with steps across and addresses up. */
#include <math.h>

#include "export/xprof/hlo_graph.h"
#include "export/xprof/hlo_heap.h"

enum { WHITE_RGB = 0xFFFFFF };

/* In points, of which Graphviz has 72 to the inch. */
#define CANVAS 4096.0
#define INCH 72.0
#define MARGIN (0.02 * INCH)

/* Light enough for black text, with neighbours far apart in hue. */
static uint32_t colour_numbered(size_t number)
{
    uint32_t rgb = 0;
    for (int channel = 0; channel < 3; channel++)
        rgb = rgb << 8 | (uint32_t)(185 + 60 * cos(2.39996 * (double)number + 2.0944 * channel));
    return rgb;
}

static void add_blocks(HeapTimeline *timeline, Arena *arena, const Heap *heap, const HeapAllocation *allocation,
                       int64_t base)
{
    *VEC_ADD(arena, &timeline->blocks) =
        (HeapBlock){allocation, NULL, base, allocation->size, 0, timeline->step_count, WHITE_RGB};

    for (Parts assigned = message_parts(allocation->proto, ALLOCATION_ASSIGNED); parts_next(&assigned);) {
        const HeapBuffer *buffer = heap_buffer(heap, message_int(assigned.bytes, ASSIGNED_BUFFER));
        if (!buffer || !buffer->has_span || buffer->owner)
            continue;

        uint32_t rgb = colour_numbered(buffer->colour ? buffer->colour - 1 : timeline->blocks.count);
        *VEC_ADD(arena, &timeline->blocks) =
            (HeapBlock){allocation,        buffer, wrapping_sum(base, buffer->offset), buffer->size, buffer->first_step,
                        buffer->last_step, rgb};
    }
}

HeapTimeline heap_timeline(Arena *arena, const Heap *heap)
{
    HeapTimeline timeline = {0};
    FOR_EACH (allocation, &heap->allocations)
        if (allocation->space == heap->space && !allocation->is_indefinite && allocation->size > 0)
            timeline.step_count = MAX(timeline.step_count, allocation->event_count);

    FOR_EACH (allocation, &heap->allocations) {
        if (allocation->space == heap->space && !allocation->is_indefinite && timeline.step_count) {
            add_blocks(&timeline, arena, heap, allocation, timeline.bytes);
            timeline.bytes = wrapping_sum(timeline.bytes, allocation->size);
        }
    }
    return timeline;
}

static void describe(Buffer *text, const HeapBlock *block)
{
    const HeapBuffer *buffer = block->buffer;
    if (!buffer) {
        buffer_printf(text, "buffer_allocation_id:%lld\nsize:%lld\nbuffer_counts:%zu\n",
                      (long long)block->allocation->index, (long long)block->size,
                      message_part_count(block->allocation->proto, ALLOCATION_ASSIGNED));
        return;
    }

    buffer_printf(text, "buffer_id:%lld\nhlo_op:%.*s\nshape:", (long long)buffer->id, STR_ARGS(buffer->name));
    hlo_shape_write(text, buffer->shape, true);
    buffer_printf(text, "\nsize:%lld\nunpadded_size:%lld\noffset:%lld\nspan:(%zu,%zu)", (long long)buffer->size,
                  (long long)buffer->shape->bytes, (long long)buffer->offset, buffer->first_step, buffer->last_step);
}

/* As much of a name as fits. */
static void write_label(Buffer *out, Str name, double width, double height, double font)
{
    double letters = height - 2 * MARGIN < 1.2 * font ? 0 : floor((width - 2 * MARGIN) / (0.55 * font));
    if ((double)name.len <= letters) {
        dot_string_text(out, name);
    } else if (letters > 3) {
        dot_string_text(out, (Str){name.at, (size_t)letters - 3});
        buffer_text(out, "...");
    }
}

static void draw_timeline(const HeapTimeline *timeline, size_t limit, Buffer *out)
{
    double across = CANVAS / (double)timeline->step_count, up = CANVAS / (double)timeline->bytes;
    Buffer text = {0};
    size_t drawn = 0;

    buffer_text(out, "graph G {\n epsilon=0.5 \n inputscale=72 \n node "
                     "[shape=box,style=filled,fontname=\"Arial\",margin=\"0.02,0.02\"];\n  ");
    FOR_EACH (block, &timeline->blocks) {
        double steps = (double)block->last_step - (double)block->first_step;
        double width = steps * across, height = (double)block->size * up, font = fmin(fmax(0.6 * height, 8), 14);
        if (width < 1 || height < 1 || out->len > limit)
            continue;

        text.len = 0;
        describe(&text, block);
        buffer_printf(out, "\"%zu\" [tooltip=\"", drawn++);
        dot_string_text(out, buffer_view(&text));
        buffer_printf(out,
                      "\", pos=\"%.2f,%.2f!\", width=\"%.4f\", height=\"%.4f\", fixedsize=true, color=\"#%06x\", "
                      "fontsize=%.1f, label=\"",
                      ((double)block->first_step + steps / 2) * across,
                      ((double)block->offset + (double)block->size / 2) * up, width / INCH, height / INCH, block->rgb,
                      font);
        write_label(out, block->buffer ? block->buffer->name : str_of(""), width, height, font);
        buffer_text(out, "\"];\n");
    }
    buffer_char(out, '}');
    buffer_free(&text);
}

void heap_write_timeline_page(Arena *arena, const Heap *heap, Buffer *out)
{
    HeapTimeline timeline = heap_timeline(arena, heap);
    if (timeline.bytes <= 0) {
        buffer_text(out, "<!DOCTYPE html>\n<p>This module has no temporary buffers in this memory space, so it has no "
                         "timeline.</p>\n");
        return;
    }

    Buffer dot = {0};
    draw_timeline(&timeline, heap->text_limit, &dot);
    hlo_graph_page(buffer_view(&dot), "neato", out);
    buffer_free(&dot);
}
