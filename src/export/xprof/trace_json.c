/* `trace_viewer@` as Chrome's trace format, with XProf's additions. */
#include <math.h>

#include "base/text.h"
#include "export/xprof/trace.h"

/* A longer instruction is given as a stack frame, which the page shows better. */
enum { LONGEST_PLAIN_NAME = 16 };

typedef struct {
    const TraceView *view;
    TraceChunks chunks;
    Arena *arena;
    Interner *frames; /* Only with arguments, which one thread writes. */
    XArguments *arguments;
} Writer;

static void put_digits(Buffer *out, double value, int digits)
{
    buffer_double_digits(out, value, digits);
    buffer_char(out, ',');
}

/* XProf prints 17 digits. A large timeline gets the exact decimal, which is shorter and reads back the same. */
ALWAYS_INLINE void put_microseconds(Buffer *out, const HostTrace *trace, uint64_t picoseconds)
{
    if (!trace_is_large(trace)) {
        put_digits(out, (double)picoseconds / 1e6, 17);
        return;
    }

    uint32_t rest = three_digits[picoseconds % 1000];
    char *at = put_thousandths(buffer_room(out, NUMBER_ROOM), (int64_t)(picoseconds / 1000), rest >> 24 ? 3 : 0);
    memcpy(at, &rest, sizeof rest);
    json_end_value(out, at + (rest >> 24));
}

static void put_real(Buffer *out, Str key, double value)
{
    if (!isfinite(value))
        json_quoted_special(out, value);
    else if (str_ends_with(key, "(util %)") || str_ends_with(key, " (MB/sec)"))
        buffer_printf(out, "%.2f,", value);
    else
        put_digits(out, value, 17);
}

/* ---- Slices ---- */

static bool is_frame(const XArgument *argument)
{
    return argument->type == VALUE_TEXT && argument->text.len > LONGEST_PLAIN_NAME &&
           (str_is(argument->key, "long_name") || str_is(argument->key, "hlo_text"));
}

/* These shape the event itself. */
static bool is_left_out(const XArgument *argument)
{
    bool is_integer = argument->type == VALUE_INT || argument->type == VALUE_UINT;
    return argument->type == VALUE_BYTES ||
           (is_integer &&
            (str_is(argument->key, "flow") || str_is(argument->key, "group_id") || str_is(argument->key, "_a")));
}

/* An integer that JavaScript would round is given as text. */
static void put_argument(Buffer *out, const XArgument *argument)
{
    json_untrusted(out, argument->key);
    out->at[out->len - 1] = ':';

    uint64_t size = argument->type == VALUE_INT ? magnitude((int64_t)argument->bits) : argument->bits;
    const char *quote = size > UINT64_C(1) << 53 ? "\"" : "",
               *sign = argument->type == VALUE_INT && (int64_t)argument->bits < 0 ? "-" : "";
    if (argument->type == VALUE_TEXT)
        json_untrusted(out, argument->text);
    else if (argument->type == VALUE_REAL)
        put_real(out, argument->key, double_of_bits(argument->bits));
    else
        buffer_printf(out, "%s%s%llu%s,", quote, sign, (unsigned long long)size, quote);
}

static void put_arguments(const Writer *writer, const TracePick *pick, size_t place, Buffer *out)
{
    uint32_t row = pick->rows.at[place].row;
    const Slice *slice = &pick->host->trace->profile.slices.at[row];
    json_open(json_key(out, "args"), '{');
    if (slice->group)
        json_int(json_key(out, "group_id"), (int32_t)(slice->group - 1));
    if (!writer->frames) {
        json_uint(json_key(out, "uid"), trace_unique_id(pick, place));
        json_close(out, '}');
        return;
    }

    StrId frame = STR_EMPTY;
    trace_arguments(pick->host, row, writer->arena, writer->arguments);
    FOR_EACH (argument, writer->arguments) {
        if (!frame && is_frame(argument))
            frame = intern_untrusted(writer->frames, argument->text);
        else if (!is_left_out(argument))
            put_argument(out, argument);
    }

    json_close(out, '}');
    if (frame)
        json_uint(json_key(out, "sf"), frame);
}

static void begin_event(const TracePick *pick, bool is_on_thread, Str name, uint64_t time_ps, Buffer *out)
{
    json_open(out, '{');
    json_uint(json_key(out, "pid"), pick->pid);
    if (is_on_thread)
        json_uint(json_key(out, "tid"), pick->tid);
    json_string(json_key(out, "name"), name);
    put_microseconds(json_key(out, "ts"), pick->host->trace, time_ps);
}

static void begin_async(const TracePick *pick, const Slice *slice, const XFlowEnd *flow, int64_t time_ps,
                        const char *phase, Buffer *out)
{
    const HostTrace *trace = pick->host->trace;
    begin_event(pick, false, profile_text(&trace->profile, slice->name), trace_time(trace, time_ps), out);
    json_uint(json_key(out, "id"), trace_flow_id(pick->host, flow));
    json_string(json_key(out, "cat"), str_of(trace_context_name(flow->context)));
    json_string(json_key(out, "ph"), str_of(phase));
}

static void put_async(const Writer *writer, const TracePick *pick, size_t place, const XFlowEnd *flow, Buffer *out)
{
    const Slice *slice = &pick->host->trace->profile.slices.at[pick->rows.at[place].row];
    begin_async(pick, slice, flow, slice->start_ps, flow->direction == FLOW_IN ? "e" : "b", out);
    put_arguments(writer, pick, place, out);
    json_close(out, '}');
    if (flow->direction != FLOW_THROUGH)
        return;

    begin_async(pick, slice, flow, slice->end_ps, "e", out);
    if (slice->group)
        buffer_printf(out, "\"args\":{\"group_id\":%d}", (int32_t)(slice->group - 1));
    json_close(out, '}');
}

static void put_slice(const Writer *writer, const TracePick *pick, size_t place, Buffer *out)
{
    uint32_t row = pick->rows.at[place].row;
    const HostTrace *trace = pick->host->trace;
    const Slice *slice = &trace->profile.slices.at[row];
    const XFlowEnd *flow = trace_flow_end(trace, row);
    if (flow && flow->is_async) {
        put_async(writer, pick, place, flow, out);
        return;
    }

    begin_event(pick, true, profile_text(&trace->profile, slice->name), trace_time(trace, slice->start_ps), out);
    put_microseconds(json_key(out, "dur"), trace, MAX(time_between(slice->start_ps, slice->end_ps), 1));
    if (flow) {
        json_uint(json_key(out, "bind_id"), trace_flow_id(pick->host, flow));
        if (*trace_context_name(flow->context))
            json_string(json_key(out, "cat"), str_of(trace_context_name(flow->context)));
        if (flow->direction & FLOW_IN)
            buffer_text(out, "\"flow_in\":true,");
        if (flow->direction & FLOW_OUT)
            buffer_text(out, "\"flow_out\":true,");
    }

    buffer_text(out, "\"ph\":\"X\",");
    put_arguments(writer, pick, place, out);
    json_close(out, '}');
}

/* A counter is one event that lists its samples. */
static void put_samples(const TraceChunk *chunk, Buffer *out)
{
    const TracePick *pick = chunk->pick;
    const HostTrace *trace = pick->host->trace;
    const XTrack *track = &trace->shown.tracks.at[pick->track];
    Str unit = track->unit ? profile_text(&trace->profile, track->unit) : str_of("value");
    if (!chunk->first) {
        buffer_printf(out, "{\"pid\":%u,\"name\":", pick->pid);
        json_string(out, pick_name(pick));
        buffer_text(out, "\"ph\":\"C\",");
        json_string(json_key(out, "event_stats"), unit);
        json_open(json_key(out, "entries"), '[');
    }

    for (size_t i = chunk->first; i < chunk->end; i++) {
        const CounterSample *sample = &trace->profile.counters.at[pick->rows.at[i].row];
        json_open(out, '[');
        put_microseconds(out, trace, trace_time(trace, sample->time_ps));
        put_real(out, track->counts_integers ? str_of("") : unit, sample->value);
        json_close(out, ']');
    }

    if (chunk->end == pick->rows.count) {
        json_close(out, ']');
        json_close(out, '}');
    }
}

static void write_chunk(const void *source, size_t index, Buffer *out)
{
    const Writer *writer = source;
    const TraceChunk *chunk = &writer->chunks.at[index];
    const TracePick *pick = chunk->pick;
    if (pick_is_counter(pick)) {
        put_samples(chunk, out);
        return;
    }

    for (size_t i = chunk->first; i < chunk->end; i++) {
        __builtin_prefetch(&pick->host->trace->profile.slices.at[pick->rows.at[MIN(i + 8, chunk->end - 1)].row]);
        put_slice(writer, pick, i, out);
    }
}

/* ---- The rest of the reply ---- */

static void put_processes(const TraceView *view, Arena *arena, Buffer *out)
{
    TraceProcesses processes = trace_processes(view, true, arena);
    FOR_EACH (process, &processes) {
        buffer_text(out, "{\"args\":{\"name\":");
        json_untrusted(out, process->name);
        json_close(out, '}');
        buffer_printf(out, "\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%u,\"thread_count\":%zu},", process->pid,
                      process->threads.count);
        buffer_printf(out, "{\"args\":{\"sort_index\":%u},\"name\":\"process_sort_index\",\"ph\":\"M\",\"pid\":%u},",
                      process->pid, process->pid);

        FOR_EACH (thread, &process->threads) {
            uint32_t tid = (*thread)->tid;
            buffer_text(out, "{\"args\":{\"name\":");
            json_string(out, pick_name(*thread));
            json_close(out, '}');
            buffer_printf(out, "\"name\":\"thread_name\",\"ph\":\"M\",\"pid\":%u,\"tid\":%u},", process->pid, tid);
            buffer_printf(
                out,
                "{\"args\":{\"sort_index\":%u},\"name\":\"thread_sort_index\",\"ph\":\"M\",\"pid\":%u,\"tid\":%u},",
                tid, process->pid, tid);
        }
    }
}

static void put_head(const TraceView *view, Buffer *out)
{
    buffer_text(
        out,
        "{\"displayTimeUnit\":\"ns\",\"metadata\":{\"highres-ticks\":true},\"codeLink\":\"\",\"useNewBackend\":false,"
        "\"details\":[{\"name\":\"mpmd_pipeline_view\",\"value\":false},");
    if (trace_has_tpu(view))
        buffer_printf(out, "{\"name\":\"full_dma\",\"value\":%s}", view->full_dma ? "true" : "false");
    json_close(out, ']');

    size_t count = 0, samples = 0;
    FOR_EACH (pick, &view->picks) {
        count += pick->rows.count;
        samples += pick_is_counter(pick) ? pick->rows.count : 0;
    }
    json_uint(json_key(out, "returnedEventsSize"), count);
    json_uint(json_key(out, "totalCounterEvents"), samples);
    buffer_text(out, "\"showCounterMessage\":\"\",\"filteredByVisibility\":true,");

    uint64_t start_ps, end_ps;
    trace_full_span(view, &start_ps, &end_ps);
    json_open(json_key(out, "fullTimespan"), '[');
    put_digits(out, (double)start_ps / 1e9, 6);
    put_digits(out, (double)end_ps / 1e9, 6);
    json_close(out, ']');
}

static void add_all_frames(const Writer *writer, const TraceHost *host)
{
    XArguments *names = writer->arguments;
    names->count = 0;
    if (host->space)
        xtrace_long_names(&host->trace->shown, &host->trace->profile, host->space, writer->arena, names);
    FOR_EACH (name, names)
        if (is_frame(name))
            intern_untrusted(writer->frames, name->text);
}

static void put_frames(const Writer *writer, Buffer *out)
{
    for (size_t i = 0; writer->view->with_all_frames && i < writer->view->hosts.count; i++)
        add_all_frames(writer, &writer->view->hosts.at[i]);

    json_open(json_key(out, "stackFrames"), '{');
    for (StrId frame = 1; writer->frames && frame < writer->frames->texts.count; frame++) {
        buffer_printf(out, "\"%u\":{\"name\":", frame);
        json_string(out, interned(writer->frames, frame));
        json_close(out, '}');
    }
    json_close(out, '}');
}

bool trace_write_json(ToolCall *call, const TraceView *view)
{
    Interner frames;
    XArguments arguments = {0};
    interner_init(&frames, call->arena);
    Writer writer = {view, trace_chunks(view, call->arena), call->arena, view->with_arguments ? &frames : NULL,
                     &arguments};

    Buffer *out = &call->body;
    put_head(view, out);
    json_open(json_key(out, "traceEvents"), '[');
    put_processes(view, call->arena, out);

    bool is_wanted = view->with_arguments || reply_with_chunks(call, writer.chunks.count, write_chunk, &writer);
    for (size_t i = 0; view->with_arguments && is_wanted && i < writer.chunks.count; i++) {
        write_chunk(&writer, i, out);
        is_wanted = reply_flush(call);
    }

    json_close(out, ']');
    put_frames(&writer, out);
    json_close(out, '}');
    json_finish(out);
    return is_wanted;
}
