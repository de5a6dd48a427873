/* trace_event.h: events of the Chrome trace format, which Perfetto, chrome://tracing and MindStudio Insight open.
 *
 * An event is begun, given further members with json_write.h, and ended:
 *
 *     trace_slice(out, lane, name, start_ns, duration_ns);
 *     trace_args(out);
 *     json_int(json_key(out, "Task Id"), 7);
 *     trace_end_args(out);
 */
#pragma once
#include "codec/json_write.h"

typedef struct {
    int64_t pid, tid;
} TraceLane;

typedef enum { FLOW_START = 's', FLOW_STEP = 't', FLOW_END = 'f' } FlowPhase;

/* The name is `prefix`, which needs no escaping, followed by `name`. */
void trace_prefixed_slice(Buffer *out, TraceLane lane, const char *prefix, Str name, int64_t start_ns,
                          int64_t duration_ns);

static inline void trace_slice(Buffer *out, TraceLane lane, Str name, int64_t start_ns, int64_t duration_ns)
{
    trace_prefixed_slice(out, lane, NULL, name, start_ns, duration_ns);
}

/* For any other event: only its name, lane and time. */
void trace_begin(Buffer *out, TraceLane lane, Str name, char phase, int64_t time_ns);

void trace_counter(Buffer *out, TraceLane lane, Str name, int64_t time_ns);

/* The caller adds "id". An end binds to the slice that encloses it. */
void trace_flow(Buffer *out, TraceLane lane, Str name, Str category, FlowPhase phase, int64_t time_ns);

/* A whole flow event whose name is `prefix` followed by its id. */
void trace_numbered_flow(Buffer *out, TraceLane lane, const char *category, const char *prefix, uint64_t id,
                         FlowPhase phase, int64_t time_ns);

ALWAYS_INLINE void trace_args(Buffer *out)
{
    json_open(json_key(out, "args"), '{');
}

ALWAYS_INLINE void trace_end(Buffer *out)
{
    json_close(out, '}');
}

ALWAYS_INLINE void trace_end_args(Buffer *out)
{
    json_close(out, '}');
    json_close(out, '}');
}

/* Whole metadata events. The label may be empty. */
void trace_name_process(Buffer *out, int64_t pid, Str name, Str label, int64_t sort_index);
void trace_name_thread(Buffer *out, TraceLane lane, Str name, int64_t sort_index);

/* When the first of these written events begins, or 0 if none has a time. */
int64_t trace_first_time_ns(Str events);
