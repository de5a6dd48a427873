#include "codec/trace_event.h"

#include "base/text.h"

ALWAYS_INLINE void begin_name(Buffer *out, const char *prefix)
{
    buffer_text(out, "{\"name\":\"");
    if (prefix)
        buffer_text(out, prefix);
}

ALWAYS_INLINE void end_name(Buffer *out, TraceLane lane)
{
    buffer_text(out, "\",\"pid\":");
    json_int(out, lane.pid);
    json_int(json_key(out, "tid"), lane.tid);
}

ALWAYS_INLINE void begin_event(Buffer *out, TraceLane lane, const char *prefix, Str name)
{
    begin_name(out, prefix);
    json_escape(out, name);
    end_name(out, lane);
}

ALWAYS_INLINE void add_phase(Buffer *out, char phase)
{
    buffer_add(json_key(out, "ph"), (char[]){'"', phase, '"', ','}, 4);
}

void trace_prefixed_slice(Buffer *restrict out, TraceLane lane, const char *prefix, Str name, int64_t start_ns,
                          int64_t duration_ns)
{
    begin_event(out, lane, prefix, name);
    json_instant(json_key(out, "ts"), start_ns);
    json_thousandths(json_key(out, "dur"), duration_ns);
    add_phase(out, 'X');
}

void trace_begin(Buffer *out, TraceLane lane, Str name, char phase, int64_t time_ns)
{
    begin_event(out, lane, NULL, name);
    json_instant(json_key(out, "ts"), time_ns);
    add_phase(out, phase);
}

void trace_counter(Buffer *out, TraceLane lane, Str name, int64_t time_ns)
{
    trace_begin(out, lane, name, 'C', time_ns);
}

ALWAYS_INLINE void add_flow_members(Buffer *out, Str category, FlowPhase phase, int64_t time_ns)
{
    add_phase(out, (char)phase);
    json_string(json_key(out, "cat"), category);
    json_instant(json_key(out, "ts"), time_ns);
    if (phase == FLOW_END)
        buffer_text(out, "\"bp\":\"e\",");
}

void trace_flow(Buffer *out, TraceLane lane, Str name, Str category, FlowPhase phase, int64_t time_ns)
{
    begin_event(out, lane, NULL, name);
    add_flow_members(out, category, phase, time_ns);
}

void trace_numbered_flow(Buffer *restrict out, TraceLane lane, const char *category, const char *prefix, uint64_t id,
                         FlowPhase phase, int64_t time_ns)
{
    begin_name(out, prefix);
    buffer_uint(out, id);
    end_name(out, lane);

    add_flow_members(out, str_of(category), phase, time_ns);
    json_quoted_uint(json_key(out, "id"), id);
    trace_end(out);
}

static void add_metadata(Buffer *out, TraceLane lane, const char *name, const char *key, Cell value)
{
    begin_event(out, lane, NULL, str_of(name));
    add_phase(out, 'M');
    trace_args(out);
    json_cell(json_key(out, key), &value);
    trace_end_args(out);
}

void trace_name_process(Buffer *out, int64_t pid, Str name, Str label, int64_t sort_index)
{
    TraceLane lane = {pid, 0};
    add_metadata(out, lane, "process_name", "name", cell_str(name));
    if (label.len)
        add_metadata(out, lane, "process_labels", "labels", cell_str(label));
    add_metadata(out, lane, "process_sort_index", "sort_index", cell_int(sort_index));
}

void trace_name_thread(Buffer *out, TraceLane lane, Str name, int64_t sort_index)
{
    add_metadata(out, lane, "thread_name", "name", cell_str(name));
    add_metadata(out, lane, "thread_sort_index", "sort_index", cell_int(sort_index));
}

/* A name cannot hold the marker, because its quotes would be escaped. */
int64_t trace_first_time_ns(Str events)
{
    int64_t time_ns = 0;
    if (str_cut_through(&events, ",\"ts\":\""))
        str_to_scaled(str_split(&events, '"'), 3, &time_ns);
    return time_ns;
}
