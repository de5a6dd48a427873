/* The timeline as trace events, and as the tables that MindStudio Insight reads. */
#include "base/text.h"
#include "codec/json_write.h"
#include "codec/trace_event.h"
#include "codec/trace_file.h"
#include "export/serving/timeline.h"

/* ---- What both encodings share ---- */

static void json_date(Buffer *out, int64_t unix_ns)
{
    buffer_char(out, '"');
    date_text(out, unix_ns, DATE_MICROSECONDS);
    buffer_text(out, "\",");
}

static void slice_args(const ServingTimeline *timeline, size_t row, Buffer *out)
{
    json_open(out, '{');
    if (row < timeline->events.count) {
        const Serving *capture = timeline->capture;
        const Event *event = timeline->events.at[row];
        const Attributes *attributes = event_attributes(capture, event);
        buffer_str(out, attributes->json);
        json_date(json_key(out, "start_datetime"), event->start_ns);
        json_date(json_key(out, "end_datetime"), event->end_ns);
        json_uint(json_key(out, "tid"), event->thread);
        json_quoted_uint(json_key(out, "batch_size"), event->has_list ? event->member_count : 0);
        if (event->phase && !attributes->batch_type.len)
            json_string(json_key(out, "batch_type"), event_batch_type(capture, event));
        if (event->member_count)
            members_json(capture, event, json_key(out, "res_list"));
    }
    json_close(out, '}');
}

static void sample_args(const Sample *sample, Buffer *out)
{
    json_open(out, '{');
    json_double(json_key(out, sample->key), sample->value);
    json_close(out, '}');
}

static size_t slice_count(const ServingTimeline *timeline)
{
    return timeline->events.count + timeline->plain.count;
}

static PlainSlice slice_at(const ServingTimeline *timeline, size_t row)
{
    if (row >= timeline->events.count)
        return timeline->plain.at[row - timeline->events.count];

    const Event *event = timeline->events.at[row];
    return (PlainSlice){event->start_ns, event->end_ns, serving_text(timeline->capture, event->name),
                        timeline->event_lanes.at[row]};
}

typedef struct {
    Str id;
    const char *phase;
    int64_t time_ns;
    uint32_t lane;
} FlowPoint;

static size_t flow_count(const ServingTimeline *timeline)
{
    return timeline->visits.count + 2 * timeline->launches.count;
}

static FlowPoint flow_at(const ServingTimeline *timeline, size_t row)
{
    if (row < timeline->visits.count) {
        const Visit *visit = &timeline->visits.at[row];
        const uint32_t *ends = timeline->visit_ends[visit->request];
        return (FlowPoint){serving_request_id(timeline->capture, visit->request),
                           ends[0] == row + 1   ? "s"
                           : ends[1] == row + 1 ? "f"
                                                : "t",
                           timeline->events.at[visit->slice]->start_ns, timeline->event_lanes.at[visit->slice]};
    }

    row -= timeline->visits.count;
    const Flow *launch = &timeline->launches.at[row / 2];
    const PlainSlice *slice = &timeline->plain.at[row % 2 ? launch->to_slice : launch->from_slice];
    Buffer *id = cell_scratch();
    buffer_text(id, "launch_");
    buffer_uint(id, row / 2);
    return (FlowPoint){buffer_view(id), row % 2 ? "f" : "s", slice->start_ns, slice->lane};
}

/* ---- JSON ---- */

static void add_place(const ServingTimeline *timeline, Buffer *out, const char *phase, int64_t time_ns, uint32_t lane)
{
    buffer_text(out, "\"ph\":\"");
    buffer_char(out, *phase);
    buffer_text(out, "\",");
    json_thousandths(json_key(out, "ts"), time_ns);
    json_int(json_key(out, "pid"), timeline->lanes.at[lane].pid);
    json_string(json_key(out, "tid"), timeline->lanes.at[lane].name);
}

static void write_slice(const void *source, size_t row, Buffer *out)
{
    PlainSlice slice = slice_at(source, row);
    json_open(out, '{');
    json_string(json_key(out, "name"), slice.name);
    add_place(source, out, slice.end_ns > slice.start_ns ? "X" : "I", slice.start_ns, slice.lane);
    json_thousandths(json_key(out, "dur"), slice.end_ns - slice.start_ns);
    slice_args(source, row, json_key(out, "args"));
    json_close(out, '}');
}

static void write_sample(const void *source, size_t row, Buffer *out)
{
    const ServingTimeline *timeline = source;
    const Sample *sample = &timeline->samples.at[row];
    json_open(out, '{');
    json_string(json_key(out, "name"), timeline->lanes.at[sample->lane].name);
    add_place(timeline, out, "C", sample->time_ns, sample->lane);
    sample_args(sample, json_key(out, "args"));
    json_close(out, '}');
}

static void write_flow(const void *source, size_t row, Buffer *out)
{
    FlowPoint point = flow_at(source, row);
    buffer_text(out, "{\"name\":\"flow_");
    json_escape(out, point.id);
    buffer_text(out, "\",");
    add_place(source, out, point.phase, point.time_ns, point.lane);
    json_string(json_key(out, "id"), point.id);
    json_string(json_key(out, "cat"), point.id);
    if (*point.phase == 'f')
        buffer_text(out, "\"bp\":\"e\",");
    json_close(out, '}');
}

void timeline_write_json(const ServingTimeline *timeline, Output *output)
{
    Arena arena = {0};
    Trace trace = {.arena = &arena};
    FOR_EACH (process, &timeline->processes)
        trace_name_process(&trace.metadata, process->pid, process->name, process->label,
                           process - timeline->processes.at);

    trace_add_section(&trace, write_slice, timeline, slice_count(timeline));
    trace_add_section(&trace, write_sample, timeline, timeline->samples.count);
    trace_add_section(&trace, write_flow, timeline, flow_count(timeline));
    trace_write(&trace, output);
    trace_free(&trace);
    arena_free(&arena);
}

/* ---- Tables ---- */

static Cell cell_of_json(Buffer *json)
{
    json_finish(json);
    return cell_str(buffer_view(json));
}

static void fill_process(const void *source, size_t row, Cell *cells)
{
    const TimelineProcess *process = &((const ServingTimeline *)source)->processes.at[row];
    ROW(cells, cell_digits(process->pid), cell_str(process->name), cell_str(process->label), cell_uint(row));
}

static void fill_thread(const void *source, size_t row, Cell *cells)
{
    const Lane *lane = &((const ServingTimeline *)source)->lanes.at[row];
    ROW(cells, cell_int((int64_t)row + 1), cell_str(lane->name), cell_digits(lane->pid), cell_str(lane->name),
        cell_int(0));
}

static void fill_slice(const void *source, size_t row, Cell *cells)
{
    PlainSlice slice = slice_at(source, row);
    Buffer *args = cell_scratch();
    slice_args(source, row, args);
    ROW(cells, cell_int((int64_t)row + 1), cell_int(slice.start_ns), cell_int(slice.end_ns - slice.start_ns),
        cell_str(slice.name), cell_null(), cell_int(slice.lane + 1), cell_null(), cell_of_json(args), cell_null(),
        cell_int(slice.end_ns), cell_null());
}

static void fill_counter(const void *source, size_t row, Cell *cells)
{
    const ServingTimeline *timeline = source;
    const Sample *sample = &timeline->samples.at[row];
    const Lane *lane = &timeline->lanes.at[sample->lane];
    Buffer *args = cell_scratch();
    sample_args(sample, args);
    ROW(cells, cell_int((int64_t)row + 1), cell_str(lane->name), cell_digits(lane->pid), cell_int(sample->time_ns),
        cell_null(), cell_of_json(args));
}

static void fill_flow(const void *source, size_t row, Cell *cells)
{
    FlowPoint point = flow_at(source, row);
    Buffer *name = cell_scratch();
    buffer_text(name, "flow_");
    buffer_str(name, point.id);
    ROW(cells, cell_int((int64_t)row + 1), cell_str(point.id), cell_str(buffer_view(name)), cell_str(point.id),
        cell_int(point.lane + 1), cell_int(point.time_ns), cell_str((Str){point.phase, 1}));
}

void timeline_write_tables(const ServingTimeline *timeline, SqliteFile *file)
{
    static const Column processes[] = {
        {"pid", SQL_TEXT}, {"process_name", SQL_TEXT}, {"label", SQL_TEXT}, {"process_sort_index", NULL}};
    static const Column threads[] = {{"track_id", SQL_KEY},
                                     {"tid", SQL_TEXT},
                                     {"pid", SQL_TEXT},
                                     {"thread_name", SQL_TEXT},
                                     {"thread_sort_index", NULL}};
    static const Column slices[] = {
        {"id", SQL_KEY},     {"timestamp", NULL}, {"duration", NULL},    {"name", SQL_TEXT},
        {"depth", NULL},     {"track_id", NULL},  {"cat", SQL_TEXT},     {"args", SQL_TEXT},
        {"cname", SQL_TEXT}, {"end_time", NULL},  {"flag_id", SQL_TEXT},
    };
    static const Column counters[] = {{"id", SQL_KEY},     {"name", SQL_TEXT}, {"pid", SQL_TEXT},
                                      {"timestamp", NULL}, {"cat", SQL_TEXT},  {"args", SQL_TEXT}};
    static const Column flows[] = {
        {"id", SQL_KEY},    {"flow_id", SQL_TEXT}, {"name", SQL_TEXT}, {"cat", SQL_TEXT},
        {"track_id", NULL}, {"timestamp", NULL},   {"type", SQL_TEXT},
    };
    const Table tables[] = {
        TABLE("process", processes, timeline->processes.count, fill_process, timeline),
        TABLE("thread", threads, timeline->lanes.count, fill_thread, timeline),
        TABLE("slice", slices, slice_count(timeline), fill_slice, timeline),
        TABLE("counter", counters, timeline->samples.count, fill_counter, timeline),
        TABLE("flow", flows, flow_count(timeline), fill_flow, timeline),
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_expect(&tables[i]);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_write_sqlite(&tables[i], file);
}
