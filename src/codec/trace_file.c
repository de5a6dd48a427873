#include "codec/trace_file.h"

#include "base/pool.h"
#include "base/progress.h"
#include "base/sort.h"
#include "base/text.h"
#include "codec/trace_event.h"

/* About 600 KB of text: large enough for cheap writes, small enough to stay in the core's cache. */
enum { ITEMS_PER_CHUNK = 2048, PROGRESS_PER_ITEM = 20 };

void trace_add_section(Trace *trace, TraceItemWriter *write, const void *source, size_t count)
{
    if (count)
        *VEC_ADD(trace->arena, &trace->sections) = (TraceSection){write, source, count};
    progress_expect(count * PROGRESS_PER_ITEM);
}

void trace_free(Trace *trace)
{
    buffer_free(&trace->metadata);
}

static void begin_file(const Trace *trace, Output *output)
{
    output_append(output, str_of("["));
    output_append(output, buffer_view(&trace->metadata));
}

static void end_file(Output *output)
{
    output->size -= output->size > 1; /* The comma after the last event. */
    output_append(output, str_of("]"));
    output_finish(output);
}

static void write_section_chunk(const void *source, size_t chunk, Buffer *out)
{
    const TraceSection *section = source;
    size_t first = chunk * ITEMS_PER_CHUNK, end = MIN(first + ITEMS_PER_CHUNK, section->count);

    for (size_t item = first; item < end; item++)
        section->write(section->source, item, out);
    progress_advance((end - first) * PROGRESS_PER_ITEM);
}

void trace_write(const Trace *trace, Output *output)
{
    begin_file(trace, output);
    FOR_EACH (section, &trace->sections)
        output_append_chunks(output, divide_up(section->count, ITEMS_PER_CHUNK), write_section_chunk, section);
    end_file(output);
}

typedef struct {
    const Trace *trace;
    TraceItem *items;
    size_t count;
} ItemRange;

static void write_item(const Trace *trace, const TraceItem *item, Buffer *out)
{
    const TraceSection *section = &trace->sections.at[item->section];
    section->write(section->source, item->item, out);
}

static uint32_t count_events(Str text)
{
    uint32_t count = 0;
    for (const char *found; (found = str_find(text, ",\"ph\":")); count++)
        text = str_skip(text, (size_t)(found - text.at) + 1);
    return count;
}

static void measure_chunk(void *context, size_t chunk)
{
    const ItemRange *range = context;
    Buffer text = {0};

    for (size_t i = chunk * ITEMS_PER_CHUNK; i < MIN((chunk + 1) * ITEMS_PER_CHUNK, range->count); i++) {
        TraceItem *item = &range->items[i];
        text.len = 0;
        write_item(range->trace, item, &text);

        item->time_ns = trace_first_time_ns(buffer_view(&text));
        item->size = (uint32_t)text.len;
        item->events = count_events(buffer_view(&text));
    }
    buffer_free(&text);
}

void trace_measure(const Trace *trace, TracePlan *plan)
{
    *plan = (TracePlan){.size = trace->metadata.len + 1};
    for (uint32_t section = 0; section < trace->sections.count; section++)
        for (uint32_t item = 0; item < trace->sections.at[section].count; item++)
            *VEC_ADD(trace->arena, &plan->items) = (TraceItem){.section = section, .item = item};

    ItemRange all = {trace, plan->items.at, plan->items.count};
    parallel_for(divide_up(all.count, ITEMS_PER_CHUNK), measure_chunk, &all);
    VEC_SORT_BY(&plan->items, time_ns);

    FOR_EACH (item, &plan->items) {
        plan->size += item->size;
        plan->events += item->events;
    }
}

void trace_cut(const Trace *trace, TracePlan *plan, uint64_t limit)
{
    uint64_t overhead = trace->metadata.len + 1, filled = 0;
    uint64_t room = limit > overhead ? limit - overhead : limit; /* Or there would be a part for every item. */

    for (size_t i = 0; i < plan->items.count; i++) {
        uint32_t size = plan->items.at[i].size;
        if (filled && size && filled + size > room) {
            *VEC_ADD(trace->arena, &plan->part_ends) = i;
            filled = 0;
        }
        filled += size;
    }
    *VEC_ADD(trace->arena, &plan->part_ends) = plan->items.count;
}

static void write_range_chunk(const void *source, size_t chunk, Buffer *out)
{
    const ItemRange *range = source;
    size_t first = chunk * ITEMS_PER_CHUNK, end = MIN(first + ITEMS_PER_CHUNK, range->count);

    for (size_t i = first; i < end; i++)
        write_item(range->trace, &range->items[i], out);
    progress_advance((end - first) * PROGRESS_PER_ITEM);
}

void trace_write_part(const Trace *trace, const TracePlan *plan, size_t part, Output *output)
{
    size_t first = part ? plan->part_ends.at[part - 1] : 0;
    ItemRange range = {trace, plan->items.at + first, plan->part_ends.at[part] - first};

    begin_file(trace, output);
    output_append_chunks(output, divide_up(range.count, ITEMS_PER_CHUNK), write_range_chunk, &range);
    end_file(output);
}
