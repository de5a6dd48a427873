/* The timeline as a `TraceDataResponse`, compressed with zstd: a series for each thread, counter, and name of
 * background work, with its times as differences. */
#include <zstd.h>

#include "base/sort.h"
#include "export/xprof/trace.h"

enum { SERIES_OF_THREAD = 1, SERIES_OF_COUNTER = 2, SERIES_OF_NAME = 3 };

typedef struct {
    StrId name;
    uint32_t row;
    int64_t start_ps;
    const XFlowEnd *flow;
    uint64_t unique_id;
} Member;

typedef VEC(Member) Members;

typedef struct {
    Arena *arena;
    Buffer out;
    Interner strings;
    const TraceHost *host;
    StrId *names; /* Ours, for each of the host's strings. */
} Writer;

/* Protobuf leaves out a number that is 0. */
static void put_number(Buffer *out, uint32_t field, uint64_t value)
{
    if (value)
        wire_put_scalar(out, TAG_VARINT(field), value);
}

static StrId name_for(Writer *writer, StrId name)
{
    if (!writer->names[name])
        writer->names[name] = intern(&writer->strings, profile_text(&writer->host->trace->profile, name));
    return writer->names[name];
}

static void put_slice_facts(Writer *writer, const Member *member)
{
    Buffer *out = &writer->out;
    uint32_t group = writer->host->trace->profile.slices.at[member->row].group;
    if (member->flow) {
        uint64_t id = trace_flow_id(writer->host, member->flow);
        put_number(out, 1, (uint32_t)(member->flow->is_stored ? id : id + (id >> 32) * 0x9E3779B1));
        put_number(out, 2, intern_text(&writer->strings, trace_context_name(member->flow->context)));
    }
    put_number(out, 3, group ? group - 1 : 0);
    put_number(out, 4, member->unique_id);
}

static void put_sample(Writer *writer, const CounterSample *sample)
{
    if (writer->host->trace->shown.tracks.at[sample->track].counts_integers && sample->value >= 0)
        wire_put_scalar(&writer->out, TAG_VARINT(6), (uint64_t)MIN(sample->value, 0x1.fffffffffffffp63));
    else
        wire_put_scalar(&writer->out, TAG_FIXED64(5), bits_of_double(sample->value));
}

static void put_columns(Writer *writer, unsigned series, const Member *members, size_t count)
{
    Buffer *out = &writer->out;
    const HostTrace *trace = writer->host->trace;
    size_t column = wire_open(out, 2);
    for (size_t i = 0; i < count; i++)
        wire_put_varint(out,
                        trace_time(trace, members[i].start_ps) - (i ? trace_time(trace, members[i - 1].start_ps) : 0));
    wire_close(out, column);

    if (series != SERIES_OF_COUNTER) {
        column = wire_open(out, 3);
        for (size_t i = 0; i < count; i++)
            wire_put_varint(out, time_between(members[i].start_ps, trace->profile.slices.at[members[i].row].end_ps));
        wire_close(out, column);
    }

    if (series == SERIES_OF_THREAD) {
        column = wire_open(out, 4);
        for (size_t i = 0; i < count; i++)
            wire_put_varint(out, members[i].name);
        wire_close(out, column);
    }
}

static void put_series(Writer *writer, unsigned series, const TracePick *pick, const Member *members, size_t count)
{
    Buffer *out = &writer->out;
    if (!count)
        return;

    size_t whole = wire_open(out, series), part = wire_open(out, 1);
    put_number(out, 1, pick->pid);
    put_number(out, series == SERIES_OF_THREAD ? 2 : 3, series == SERIES_OF_THREAD ? pick->tid : members->name);
    wire_close(out, part);
    put_columns(writer, series, members, count);

    for (const Member *member = members; member < members + count; member++) {
        part = wire_open(out, 5);
        if (series == SERIES_OF_COUNTER)
            put_sample(writer, &writer->host->trace->profile.counters.at[member->row]);
        else
            put_slice_facts(writer, member);
        wire_close(out, part);
    }
    wire_close(out, whole);
}

static void put_pick(Writer *writer, const TracePick *pick, Members *own, Members *background)
{
    const HostTrace *trace = pick->host->trace;
    if (writer->host != pick->host)
        writer->names = ARENA_ARRAY(writer->arena, StrId, trace->profile.strings.texts.count);
    writer->host = pick->host;

    own->count = 0;
    bool is_counter = pick_is_counter(pick);
    FOR_EACH (shown, &pick->rows) {
        StrId name =
            is_counter ? trace->profile.tracks.at[pick->track].name : trace->profile.slices.at[shown->row].name;
        Member member = {name_for(writer, name), shown->row, shown->start_ps,
                         is_counter ? NULL : trace_flow_end(trace, shown->row),
                         is_counter ? 0 : trace_unique_id(pick, (size_t)(shown - pick->rows.at))};
        Members *members = member.flow && member.flow->is_async ? background : own;
        *VEC_ADD(writer->arena, members) = member;
    }
    put_series(writer, is_counter ? SERIES_OF_COUNTER : SERIES_OF_THREAD, pick, own->at, own->count);
}

static void put_background(Writer *writer, const TracePick *pick, Members *members)
{
    VEC_SORT_BY(members, start_ps);
    VEC_SORT_BY(members, name);
    for (size_t first = 0, end = 0; first < members->count; first = end) {
        while (end < members->count && members->at[end].name == members->at[first].name)
            end++;
        put_series(writer, SERIES_OF_NAME, pick, members->at + first, end - first);
    }
    members->count = 0;
}

static void put_named(Buffer *out, Str name, uint32_t number)
{
    wire_put_bytes(out, 1, name);
    put_number(out, 2, number);
    wire_put_scalar(out, TAG_VARINT(3), number);
}

static void put_processes(Writer *writer, const TraceView *view)
{
    Buffer *out = &writer->out;
    TraceProcesses processes = trace_processes(view, true, writer->arena);
    size_t all = wire_open(out, 4);
    FOR_EACH (process, &processes) {
        size_t whole = wire_open(out, 1);
        put_named(out, interner_keep(&writer->strings, process->name), process->pid);
        FOR_EACH (thread, &process->threads) {
            size_t part = wire_open(out, 4);
            put_named(out, pick_name(*thread), (*thread)->tid);
            wire_close(out, part);
        }
        wire_close(out, whole);
    }
    wire_close(out, all);
}

static void put_detail(Buffer *out, const char *name, bool value)
{
    size_t whole = wire_open(out, 6);
    wire_put_bytes(out, 1, str_of(name));
    put_number(out, 2, value);
    wire_close(out, whole);
}

bool trace_write_proto(ToolCall *call, const TraceView *view)
{
    Writer writer = {.arena = call->arena};
    Buffer *out = &writer.out;
    Members own = {0}, background = {0};
    interner_init(&writer.strings, call->arena);
    FOR_EACH (pick, &view->picks) {
        put_pick(&writer, pick, &own, &background);
        if (pick == VEC_LAST(&view->picks) || pick[1].pid != pick->pid || pick[1].host != pick->host)
            put_background(&writer, pick, &background);
    }

    FOR_EACH (text, &writer.strings.texts)
        wire_put_bytes(out, 5, *text);
    put_processes(&writer, view);
    put_detail(out, "mpmd_pipeline_view", false);
    if (trace_has_tpu(view))
        put_detail(out, "full_dma", view->full_dma);

    uint64_t start_ps, end_ps;
    trace_full_span(view, &start_ps, &end_ps);
    wire_put_scalar(out, TAG_VARINT(7), start_ps);
    wire_put_scalar(out, TAG_VARINT(8), end_ps);

    size_t room = ZSTD_compressBound(out->len),
           size = ZSTD_compress(buffer_room(&call->body, room), room, out->at, out->len, 1);
    if (ZSTD_isError(size))
        out_of_memory();
    call->body.len += size;
    call->content_type = "application/octet-stream";
    buffer_free(out);
    return true;
}
