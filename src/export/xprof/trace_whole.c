/* `trace_viewer`: plain Chrome JSON in which every event has its arguments, all as text. */
#include "base/text.h"
#include "export/xprof/trace.h"

static void put_text_argument(Buffer *out, const XArgument *argument)
{
    json_untrusted(out, argument->key);
    out->at[out->len - 1] = ':';

    if (argument->type == VALUE_TEXT || argument->type == VALUE_BYTES)
        json_untrusted(out, argument->type == VALUE_TEXT ? argument->text : str_of("<opaque bytes>"));
    else if (argument->type == VALUE_REAL)
        buffer_printf(out, "\"%g\",", double_of_bits(argument->bits));
    else if (argument->type == VALUE_INT)
        json_quoted_int(out, (int64_t)argument->bits);
    else
        json_quoted_uint(out, argument->bits);
}

/* The step and the flow are arguments here, also where the file does not have them. */
static void list_arguments(const TraceHost *host, uint32_t row, Arena *arena, XArguments *arguments)
{
    uint32_t group = host->trace->profile.slices.at[row].group;
    const XFlowEnd *flow = trace_flow_end(host->trace, row);
    trace_arguments(host, row, arena, arguments);
    VEC_KEEP_IF(arguments, argument,
                !(group && str_is(argument->key, "group_id")) && !(flow && str_is(argument->key, "flow")));

    if (group)
        *VEC_ADD(arena, arguments) = (XArgument){str_of("group_id"), VALUE_INT, .bits = (uint64_t)(int32_t)(group - 1)};
    if (flow)
        *VEC_ADD(arena, arguments) =
            (XArgument){str_of("flow"), VALUE_UINT,
                        .bits = (uint64_t)flow->context << 58 | trace_flow_id(host, flow) << 2 | flow->direction};
}

static void write_chunk(const void *source, size_t index, Buffer *out)
{
    const TraceChunk *chunk = (const TraceChunk *)source + index;
    const TracePick *pick = chunk->pick;
    const HostTrace *trace = pick->host->trace;
    Arena scratch = {0};
    XArguments arguments = {0};

    for (size_t i = chunk->first; i < chunk->end; i++) {
        const Slice *slice = &trace->profile.slices.at[pick->rows.at[i].row];
        json_open(out, '{');
        json_uint(json_key(out, "pid"), pick->pid);
        json_uint(json_key(out, "tid"), pick->tid);
        json_string(json_key(out, "name"), profile_text(&trace->profile, slice->name));
        json_double(json_key(out, "ts"), (double)trace_time(trace, slice->start_ps) / 1e6);
        buffer_text(out, slice->end_ps > slice->start_ps ? "\"ph\":\"X\"," : "\"ph\":\"i\",\"s\":\"t\",");
        if (slice->end_ps > slice->start_ps)
            json_double(json_key(out, "dur"), (double)(slice->end_ps - slice->start_ps) / 1e6);

        list_arguments(pick->host, pick->rows.at[i].row, &scratch, &arguments);
        if (arguments.count) {
            json_open(json_key(out, "args"), '{');
            FOR_EACH (argument, &arguments)
                put_text_argument(out, argument);
            json_close(out, '}');
        }
        json_close(out, '}');
    }
    arena_free(&scratch);
}

/* `place` is a process's members, or a thread's. */
static void put_names(Buffer *out, const char *kind, const char *place, Str name, uint32_t number)
{
    if (name.len) {
        buffer_printf(out, "{\"ph\":\"M\",%s,\"name\":\"%s_name\",\"args\":{\"name\":", place, kind);
        json_untrusted(out, name);
        json_close(out, '}');
        json_close(out, '}');
    }
    buffer_printf(out, "{\"ph\":\"M\",%s,\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%u}},", place, kind,
                  number);
}

bool trace_write_whole(ToolCall *call, const TraceView *view)
{
    Buffer *out = &call->body;
    buffer_text(out, "{\"displayTimeUnit\":\"ns\",\"metadata\":{\"highres-ticks\":true},\"traceEvents\":[");
    TraceProcesses processes = trace_processes(view, view->hosts.count > 1, call->arena);
    FOR_EACH (process, &processes) {
        put_names(out, "process", arena_printf(call->arena, "\"pid\":%u", process->pid), process->name, process->pid);
        FOR_EACH (thread, &process->threads)
            put_names(out, "thread", arena_printf(call->arena, "\"pid\":%u,\"tid\":%u", process->pid, (*thread)->tid),
                      pick_name(*thread), (*thread)->tid);
    }

    TraceChunks chunks = trace_chunks(view, call->arena);
    bool is_wanted = reply_with_chunks(call, chunks.count, write_chunk, chunks.at);
    buffer_text(out, "{}]}");
    return is_wanted;
}
