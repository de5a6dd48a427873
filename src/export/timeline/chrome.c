/* Chrome's JSON. Times are numbers that count from the trace's start, so that no viewer rounds them. */
#include "codec/trace_event.h"
#include "export/timeline/sheet.h"

enum { ITEMS_PER_CHUNK = 4096 };

static TraceLane lane_of(const Sheet *sheet, uint32_t lane)
{
    return (TraceLane){sheet->lanes.at[lane].process + 1, (int64_t)sheet->processes.count + lane + 1};
}

static void begin(Buffer *out, const Sheet *sheet, char phase, Str name, uint32_t lane, int64_t time_ns)
{
    buffer_add(out, (char[]){'{', '"', 'p', 'h', '"', ':', '"', phase, '"', ','}, 10);
    json_string(json_key(out, "name"), name);
    json_int(json_key(out, "pid"), lane_of(sheet, lane).pid);
    json_int(json_key(out, "tid"), lane_of(sheet, lane).tid);
    json_thousandths(json_key(out, "ts"), time_ns);
}

static void put_facts(Buffer *out, const Sheet *sheet, const Op *op)
{
    trace_args(out);
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        int64_t value = fact_of(op, fact);
        if (value != NO_VALUE && fact < TEXT_FACTS)
            json_string(json_key(out, fact_names[fact]), sheet->texts.at[value]);
        else if (value != NO_VALUE)
            json_int(json_key(out, fact_names[fact]), value);
    }
    json_close(out, '}');
}

static void put_bar(Buffer *out, const Sheet *sheet, const Bar *bar)
{
    begin(out, sheet, 'X', sheet->texts.at[bar->name], bar->lane, bar->start_ns);
    json_thousandths(json_key(out, "dur"), bar->end_ns - bar->start_ns);
    if (bar->category)
        json_string(json_key(out, "cat"), sheet->texts.at[bar->category]);
    if (bar->op != NO_ROW)
        put_facts(out, sheet, &sheet->profile->ops.at[bar->op]);
    trace_end(out);
}

static void put_flow_point(Buffer *out, const Sheet *sheet, FlowPhase phase, size_t id, uint32_t slice)
{
    begin(out, sheet, (char)phase, str_of("launch"), sheet->bars.at[slice].lane, sheet->bars.at[slice].start_ns);
    buffer_text(out, phase == FLOW_END ? "\"cat\":\"launch\",\"bp\":\"e\"," : "\"cat\":\"launch\",");
    json_uint(json_key(out, "id"), id + 1);
    trace_end(out);
}

static void put_reading(Buffer *out, const Sheet *sheet, const Reading *reading)
{
    begin(out, sheet, 'C', sheet->lanes.at[reading->lane].name, reading->lane, reading->time_ns);
    trace_args(out);
    json_double(json_key(out, "value"), reading->value);
    trace_end_args(out);
}

static size_t item_count(const Sheet *sheet)
{
    return sheet->edges.count + sheet->profile->flows.count + sheet->readings.count;
}

static void put_item(Buffer *out, const Sheet *sheet, size_t item)
{
    size_t flow = item - sheet->edges.count;
    if (item < sheet->edges.count) {
        if (!(sheet->edges.at[item] & 1))
            put_bar(out, sheet, &sheet->bars.at[sheet->edges.at[item] >> 1]);
    } else if (flow < sheet->profile->flows.count) {
        put_flow_point(out, sheet, FLOW_START, flow, sheet->profile->flows.at[flow].from_slice);
        put_flow_point(out, sheet, FLOW_END, flow, sheet->profile->flows.at[flow].to_slice);
    } else {
        put_reading(out, sheet, &sheet->readings.at[flow - sheet->profile->flows.count]);
    }
}

static void write_chunk(const void *source, size_t chunk, Buffer *out)
{
    for (size_t i = chunk * ITEMS_PER_CHUNK; i < MIN((chunk + 1) * ITEMS_PER_CHUNK, item_count(source)); i++)
        put_item(out, source, i);
}

void sheet_write_chrome(const Sheet *sheet, Output *output)
{
    Buffer head = {0};
    buffer_text(&head, "{\"displayTimeUnit\":\"ns\",");
    if (sheet->start_unix_ns)
        json_int(json_key(&head, "baseTimeNanoseconds"), sheet->start_unix_ns);

    json_open(json_key(&head, "traceEvents"), '[');
    for (size_t i = 0; i < sheet->processes.count; i++)
        trace_name_process(&head, (int64_t)i + 1, sheet->processes.at[i], str_of(""), (int64_t)i);
    for (uint32_t i = 0; i < sheet->lanes.count; i++)
        if (!sheet->lanes.at[i].is_counter)
            trace_name_thread(&head, lane_of(sheet, i), sheet->lanes.at[i].name, i);

    output_append(output, buffer_view(&head));
    output_append_chunks(output, divide_up(item_count(sheet), ITEMS_PER_CHUNK), write_chunk, sheet);
    output->size--; /* The comma after the last event. */
    output_append(output, str_of("]}\n"));
    output_finish(output);
    buffer_free(&head);
}
