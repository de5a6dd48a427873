/* Which arguments the dialects need, and the trace's clock. */
#include "import/chrome/filler.h"

/* 1973. Clocks that count from a boot stay below it. */
#define EARLIEST_UNIX_NS INT64_C(100000000000000000)

#define TEXT(name, key) {name, key, true}
#define NUMBER(name, key) {name, key, false}

static const TraceKey keys[] = {
    TEXT("name", ARG_NAME),
    TEXT("labels", ARG_LABELS),

    /* PyTorch */
    NUMBER("correlation", ARG_CORRELATION),
    NUMBER("device", ARG_DEVICE),
    NUMBER("bytes", ARG_BYTES),
    NUMBER("est. achieved occupancy %", ARG_OCCUPANCY),
    TEXT("Input Dims", ARG_SHAPES),
    TEXT("Input dims", ARG_SHAPES),
    TEXT("Input type", ARG_TYPES),
    TEXT("Collective name", ARG_COLLECTIVE),
    TEXT("Process Group Name", ARG_GROUP),
    NUMBER("In msg nelems", ARG_ELEMENTS),
    NUMBER("Out msg nelems", ARG_OUTPUT_ELEMENTS),
    TEXT("dtype", ARG_ELEMENT_TYPE),
    NUMBER("Bytes", ARG_BYTES),
    NUMBER("Total Allocated", ARG_ALLOCATED),
    NUMBER("Total Reserved", ARG_RESERVED),
    NUMBER("Device Id", ARG_DEVICE),
    NUMBER("Device Type", ARG_DEVICE_TYPE),

    /* JAX and TensorFlow */
    NUMBER("correlation_id", ARG_CORRELATION),
    NUMBER("device_ordinal", ARG_DEVICE),
    NUMBER("bytes_accessed", ARG_BYTES),
    NUMBER("model_flops", ARG_FLOPS),
    NUMBER("theoretical_occupancy_pct", ARG_OCCUPANCY),
    NUMBER("step_num", ARG_STEP),
    TEXT("hlo_module", ARG_MODULE),
    TEXT("hlo_op", ARG_INSTRUCTION),
    TEXT("hlo_category", ARG_CATEGORY),
    TEXT("tf_op", ARG_FRAMEWORK_OP),
    TEXT("source", ARG_SOURCE),
    TEXT("memcpy_details", ARG_COPY_DETAILS),

    /* Ascend */
    TEXT("Task Type", ARG_TASK_TYPE),
    TEXT("data_type", ARG_ELEMENT_TYPE),
    NUMBER("connection_id", ARG_CORRELATION),
    NUMBER("count", ARG_ELEMENTS),
    NUMBER("size(B)", ARG_BYTES),
    NUMBER("stream id", ARG_STREAM),
    NUMBER("Iteration ID", ARG_STEP),
    {0},
};

/* In a trace that has Unix times, a smaller one is a record that was never stamped. */
static void find_clock(ChromeTrace *trace)
{
    const TraceLog *log = &trace->log;
    int64_t base_ns = json_integer(json_get(log->members, "baseTimeNanoseconds"), 0);
    int64_t first_ns = INT64_MAX, first_unix_ns = INT64_MAX;
    FOR_EACH (event, &log->events) {
        if (log->sites.at[event->site].phase == 'M')
            continue;
        first_ns = MIN(first_ns, event->start_ns);
        if (event->start_ns >= EARLIEST_UNIX_NS)
            first_unix_ns = MIN(first_unix_ns, event->start_ns);
    }

    bool is_unix = first_unix_ns < INT64_MAX;
    trace->first_ns = is_unix ? first_unix_ns : first_ns;
    trace->base_ns = is_unix ? 0 : MAX(0, MIN(base_ns, INT64_MAX / 4));
    trace->start_ns = trace->first_ns + trace->base_ns >= EARLIEST_UNIX_NS ? trace->first_ns + trace->base_ns : 0;
}

bool chrome_read(ChromeTrace *trace, const char *path, const PathList *files, Notices *notices, Error *err)
{
    *trace = (ChromeTrace){.path = path, .files = files, .notices = notices};
    trace_log_init(&trace->log, keys);

    FOR_EACH (file, files) {
        const char *damage = NULL;
        uint64_t count_before = trace->log.timed_count;
        bool ok = trace_log_read(&trace->log, *file, &damage, err);
        if (ok && damage && trace->log.timed_count == count_before)
            ok = error_set(err, STATUS_INVALID, "%s: %s", *file, damage);

        if (!ok && files->count == 1)
            return false;
        if (!ok)
            notice_error(notices, *file, "left out: ", err);
        else if (damage)
            notice(notices, NOTICE_DAMAGE, *file, "%s; every whole event was read", damage);
    }

    if (!trace->log.timed_count)
        return error_set(err, STATUS_INVALID, "%s: the trace holds no events", path);
    find_clock(trace);
    return true;
}

void chrome_free(ChromeTrace *trace)
{
    trace_log_free(&trace->log);
}
