/* One slice in full, and the search for one. */
#include "analysis/timeline_questions.h"
#include "base/text.h"
#include "export/viewer/model.h"
#include "export/xprof/trace.h"

enum { MOST_FLOWS = 200, MOST_PARENTS = 64 };

void json_slice_place(Buffer *out, const RunTimeline *timeline, LayerRow at)
{
    const Slice *slice = &at.layer->profile->slices.at[at.row];
    LayerRow track = {at.layer, slice->track};
    json_open(out, '[');
    json_uint(out, slice_id(timeline, at));
    json_uint(out, track_id(timeline, track));
    json_uint(out, timeline_lane_of(at.layer, at.row));
    json_int(out, slice->start_ps + track_shift(timeline, track));
    json_int(out, slice->end_ps + track_shift(timeline, track));
    json_close(out, ']');
}

static void add_named_place(Buffer *out, const RunTimeline *timeline, uint32_t row)
{
    const Profile *profile = &timeline->model->profile;
    json_open(out, '{');
    json_string(json_key(out, "name"), profile_text(profile, profile->slices.at[row].name));
    json_slice_place(json_key(out, "place"), timeline, (LayerRow){timeline->layers, row});
    json_close(out, '}');
}

/* Those that end in the slice, and those that start in it or in what it holds. */
static void add_flows(Buffer *out, const RunTimeline *timeline, uint32_t row)
{
    const Profile *profile = &timeline->model->profile;
    const Slice *slice = &profile->slices.at[row];
    size_t count = 0;
    json_open(json_key(out, "flows"), '[');
    FOR_EACH (flow, &profile->flows) {
        const Slice *from = &profile->slices.at[flow->from_slice];
        bool starts_here =
            from->track == slice->track && from->start_ps >= slice->start_ps && from->end_ps <= slice->end_ps;
        if ((starts_here || flow->to_slice == row) && count++ < MOST_FLOWS) {
            json_open(out, '[');
            add_named_place(out, timeline, flow->from_slice);
            add_named_place(out, timeline, flow->to_slice);
            json_close(out, ']');
        }
    }
    json_close(out, ']');
    json_uint(json_key(out, "flow_count"), count);
}

static void add_parents(Buffer *out, const RunTimeline *timeline, uint32_t row)
{
    json_open(out, '[');
    for (int i = 0; i < MOST_PARENTS && (row = timeline_parent_of(timeline->layers, row)) != NO_ROW; i++)
        add_named_place(out, timeline, row);
    json_close(out, ']');
}

/* ---- Arguments ---- */

static void add_operator(Buffer *out, const Profile *profile, uint32_t slice, Arena *arena)
{
    Stores stores = profile_stores(profile, arena);
    const Store *ops = stores.at;
    while (strcmp(ops->schema->name, "ops") != 0)
        ops++;

    size_t row = 0;
    while (row < profile->ops.count && profile->ops.at[row].slice != slice)
        row++;

    json_open(out, '{');
    for (size_t i = 0; row < profile->ops.count && i < ops->schema->field_count; i++) {
        const Field *field = &ops->schema->fields[i];
        Cell cell = store_cell(ops, field, row, &profile->strings);
        bool is_fact = field->kind == FIELD_TEXT || field->kind == FIELD_INT || field_is_real(field->kind);
        if (is_fact && cell.kind != CELL_NULL && strcmp(field->name, "name") != 0)
            json_cell(json_key(out, field->name), &cell);
    }
    json_close(out, '}');
}

/* Integers are text, since a page would round the large ones. */
static void add_argument(Buffer *out, const XArgument *argument)
{
    json_open(out, '[');
    json_untrusted(out, argument->key);
    if (argument->type == VALUE_REAL)
        json_double(out, double_of_bits(argument->bits));
    else if (argument->type == VALUE_UINT)
        json_quoted_uint(out, argument->bits);
    else if (argument->type == VALUE_INT)
        json_quoted_int(out, (int64_t)argument->bits);
    else
        json_untrusted(out, argument->text);
    json_close(out, ']');
}

static bool add_stored_arguments(ToolCall *call, const RunModel *model, uint32_t row, Error *err)
{
    const Profile *profile = &model->profile;
    uint32_t capture = profile->tracks.at[profile->slices.at[row].track].capture;
    const XTrace *trace = &model->traces.at[capture];
    if (!trace->path)
        return true;

    TraceHost host = {.path = trace->path};
    XArguments arguments = {0};
    bool ok = trace_host_reopen(&host, call->arena, err);
    if (ok)
        xtrace_arguments(trace, profile, row, host.space, call->arena, &arguments);
    FOR_EACH (argument, &arguments)
        if (argument->type != VALUE_BYTES)
            add_argument(&call->body, argument);

    xspace_close(host.space);
    return ok;
}

/* ---- The tools ---- */

/* A part of the critical path stands for its operator's slice. */
static bool find_slice(const RunTimeline *timeline, int64_t id, LayerRow *at)
{
    const TimelineIndex *guides = &timeline->layers[LAYER_GUIDES];
    uint64_t own_count = timeline->model->profile.slices.count, row = (uint64_t)id - own_count;
    *at = (LayerRow){timeline->layers, (uint32_t)id};
    if ((uint64_t)id < own_count)
        return true;
    if (row >= guides->profile->slices.count)
        return false;

    uint32_t original = guides->profile->slices.at[row].group;
    *at = original ? (LayerRow){timeline->layers, original - 1} : (LayerRow){guides, (uint32_t)row};
    return true;
}

bool view_slice_tool(ToolCall *call, Error *err)
{
    RunTimeline timeline;
    LayerRow at;
    if (!run_timeline(call->run, &timeline, err))
        return false;
    if (!find_slice(&timeline, call_integer(call, "id", -1), &at))
        return error_set(err, STATUS_PATH, "the run has no such slice");

    Buffer *out = &call->body;
    const Profile *profile = at.layer->profile;
    const Slice *slice = &profile->slices.at[at.row];
    json_open(out, '{');
    json_string(json_key(out, "name"), profile_text(profile, slice->name));
    json_string(json_key(out, "category"), profile_text(profile, slice->category));
    json_slice_place(json_key(out, "place"), &timeline, at);

    bool ok = true;
    if (at.layer == timeline.layers) {
        json_bool(json_key(out, "critical"), timeline.is_critical[at.row]);
        add_operator(json_key(out, "operator"), profile, at.row, call->arena);
        add_parents(json_key(out, "parents"), &timeline, at.row);
        add_flows(out, &timeline, at.row);
        json_open(json_key(out, "arguments"), '[');
        ok = add_stored_arguments(call, timeline.model, at.row, err);
        json_close(out, ']');
    }
    json_close(out, '}');
    json_finish(out);
    return ok;
}

bool view_search_tool(ToolCall *call, Error *err)
{
    RunTimeline timeline;
    if (!run_timeline(call->run, &timeline, err))
        return false;

    const Profile *profile = &timeline.model->profile;
    uint64_t row = (uint64_t)call_integer(call, "from", -1);
    SlicePlace from = row < profile->slices.count ? (SlicePlace){profile->slices.at[row].start_ps, (uint32_t)row}
                                                  : (SlicePlace){call_window(call).start - 1, NO_ROW};
    Match match = timeline_find(profile, call_text(call, "find"), from, call_integer(call, "backward", 0));

    Buffer *out = &call->body;
    json_open(out, '{');
    json_uint(json_key(out, "count"), match.count);
    json_uint(json_key(out, "position"), match.position);
    if (match.count)
        json_slice_place(json_key(out, "place"), &timeline, (LayerRow){timeline.layers, match.row});
    json_close(out, '}');
    json_finish(out);
    return true;
}
