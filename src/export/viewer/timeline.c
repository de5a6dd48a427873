/* A run's tracks, and what a window shows of them. */
#include "analysis/timeline_questions.h"
#include "base/text.h"
#include "export/viewer/model.h"

/* These bound a reply, and with it the page's memory, whatever the profile's size. */
enum { MOST_COLUMNS = 16384, MOST_LANES = 1024, MOST_FLOWS = 1000, LONGEST_LABEL = 160 };

enum { MARK_CRITICAL = 1, MARK_STALL = 2, MARK_MATCH = 4, MARK_BITS = 3 };

/* ---- Tracks ---- */

static void json_row(Buffer *out, uint32_t row)
{
    if (row == NO_ROW)
        json_null(out);
    else
        json_uint(out, row);
}

static void add_owners(Buffer *out, const RunTimeline *timeline)
{
    const Profile *profile = &timeline->model->profile;
    json_open(json_key(out, "captures"), '[');
    FOR_EACH (capture, &profile->captures) {
        json_open(out, '{');
        json_string(json_key(out, "host"), profile_text(profile, capture->host));
        json_row(json_key(out, "rank"), capture->rank == NO_VALUE ? NO_ROW : (uint32_t)capture->rank);
        json_int(json_key(out, "shift"), timeline->shifts_ps[capture - profile->captures.at]);
        json_close(out, '}');
    }
    json_close(out, ']');

    json_open(json_key(out, "devices"), '[');
    FOR_EACH (device, &profile->devices) {
        json_open(out, '{');
        json_string(json_key(out, "name"), profile_text(profile, device->name));
        json_row(json_key(out, "number"), device->number == NO_VALUE ? NO_ROW : (uint32_t)device->number);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static int64_t outermost_time(LayerRow track)
{
    const TrackLanes *lanes = &track.layer->tracks[track.row];
    int64_t total_ps = 0;
    for (uint32_t i = 0; i < lanes->lane_starts[1]; i++) {
        const Slice *slice = &track.layer->profile->slices.at[lanes->rows[i]];
        total_ps += slice->end_ps - slice->start_ps;
    }
    return total_ps;
}

static void add_track(Buffer *out, const RunTimeline *timeline, LayerRow at, size_t launches, Arena *arena)
{
    const Profile *profile = at.layer->profile;
    const Track *track = &profile->tracks.at[at.row];
    json_open(out, '{');
    json_uint(json_key(out, "id"), track_id(timeline, at));
    json_uint(json_key(out, "capture"), track->capture);
    json_row(json_key(out, "device"), track->device);
    json_string(json_key(out, "name"), profile_text(profile, track->name));
    json_string(json_key(out, "kind"), profile_text(profile, track->kind));
    json_bool(json_key(out, "guide"), at.layer != timeline->layers);
    json_uint(json_key(out, "lanes"), at.layer->tracks[at.row].lane_count);
    json_uint(json_key(out, "count"), at.layer->tracks[at.row].count);
    json_uint(json_key(out, "launches"), launches);

    if (track->kind == KIND_COUNTER) {
        const CounterBucket *all = timeline_counter(at.layer, at.row, at.layer->span, INT64_MAX, arena).at;
        json_double(json_key(out, "least"), all->least);
        json_double(json_key(out, "most"), all->most);
    } else {
        json_int(json_key(out, "busy"), outermost_time(at));
    }
    json_close(out, '}');
}

static void add_tracks(Buffer *out, const RunTimeline *timeline, Arena *arena)
{
    const Profile *profile = &timeline->model->profile;
    size_t *launches = ARENA_ARRAY(arena, size_t, profile->tracks.count);
    FOR_EACH (op, &profile->ops)
        if (op->launch != NO_ROW)
            launches[profile->slices.at[op->launch].track]++;

    LayerRow at;
    json_open(out, '[');
    for (uint64_t id = 0; timeline_track(timeline, id, &at); id++)
        if (at.layer->tracks[at.row].count)
            add_track(out, timeline, at, id < profile->tracks.count ? launches[id] : 0, arena);
    json_close(out, ']');
}

static Interval span_of_tracks(const RunTimeline *timeline)
{
    LayerRow at;
    Interval all = INTERVAL_NONE;
    for (uint64_t id = 0; timeline_track(timeline, id, &at); id++)
        if (at.layer->tracks[at.row].count)
            all = interval_cover(all, interval_moved(at.layer->tracks[at.row].span, track_shift(timeline, at)));
    return all;
}

bool view_tracks_tool(ToolCall *call, Error *err)
{
    RunTimeline timeline;
    if (!run_timeline(call->run, &timeline, err))
        return false;

    Buffer *out = &call->body;
    Interval span = span_of_tracks(&timeline);
    json_open(out, '{');
    json_int(json_key(out, "start"), span.start <= span.end ? span.start : 0);
    json_int(json_key(out, "end"), span.start <= span.end ? span.end : 0);
    add_owners(out, &timeline);
    add_tracks(json_key(out, "tracks"), &timeline, call->arena);
    json_close(out, '}');
    json_finish(out);
    return true;
}

/* ---- A window ---- */

typedef struct {
    LayerRow track;
    uint64_t first_lane, end_lane;
    Interval window; /* On the clock of its capture. */
} Strip;

typedef struct {
    RunTimeline timeline;
    Interval window;
    int64_t step_ps;
    const char *sought; /* In lower case, or empty. */
    VEC(Strip) strips;
} Window;

/* "3,7:16:32" is track 3, and lanes 16 to 31 of track 7. */
static bool read_strips(const ToolCall *call, Window *window, Error *err)
{
    uint64_t lanes = 0;
    for (Str rest = call_text(call, "tracks"); rest.len;) {
        Str item = str_split(&rest, ',');
        Strip strip = {.end_lane = UINT32_MAX};
        uint64_t id;
        if (!str_to_u64(str_split(&item, ':'), &id) || !timeline_track(&window->timeline, id, &strip.track))
            return error_set(err, STATUS_USAGE, "tracks: the run has no such track");

        str_to_u64(str_split(&item, ':'), &strip.first_lane);
        str_to_u64(item, &strip.end_lane);
        strip.end_lane = MIN(strip.end_lane, strip.track.layer->tracks[strip.track.row].lane_count);
        strip.window = interval_moved(window->window, -track_shift(&window->timeline, strip.track));
        lanes += strip.end_lane > strip.first_lane ? strip.end_lane - strip.first_lane : 1;
        *VEC_ADD(call->arena, &window->strips) = strip;
    }
    return lanes <= MOST_LANES || error_set(err, STATUS_USAGE, "tracks: ask for at most %d lanes", MOST_LANES);
}

static Str label_of(Str name)
{
    size_t length = MIN(name.len, LONGEST_LABEL);
    while (length < name.len && (name.at[length] & 0xC0) == 0x80)
        length--;
    return (Str){name.at, length};
}

static unsigned marks_of(const Window *window, LayerRow at)
{
    const Profile *profile = at.layer->profile;
    const Slice *slice = &profile->slices.at[at.row];
    if (at.layer == window->timeline.layers)
        return window->timeline.is_critical[at.row] ? MARK_CRITICAL : 0;
    return MARK_CRITICAL | (str_is(profile_text(profile, slice->category), "stall") ? MARK_STALL : 0);
}

typedef struct {
    Str text;
    bool matches;
} Label;

/* Five numbers each: start from the window's, length, lane and marks, name, id. */
static void add_slices(Buffer *out, const Window *window, const Strip *strip, Arena *scratch)
{
    const TimelineIndex *layer = strip->track.layer;
    ShownRows rows =
        timeline_window(layer, strip->track.row, strip->window, (Thinning){.step_ps = window->step_ps}, scratch);
    VEC_KEEP_IF(&rows, shown, shown->lane >= strip->first_lane && shown->lane < strip->end_lane);
    VEC(Label) labels = {0};
    Map numbers = {0};

    json_open(json_key(out, "slices"), '[');
    FOR_EACH (shown, &rows) {
        const Slice *slice = &layer->profile->slices.at[shown->row];
        uint32_t label = map_number(&numbers, scratch, slice->name);
        if (label == labels.count) {
            Str name = profile_text(layer->profile, slice->name);
            *VEC_ADD(scratch, &labels) = (Label){name, *window->sought && str_contains_any_case(name, window->sought)};
        }

        LayerRow at = {layer, shown->row};
        json_int(out, slice->start_ps - strip->window.start);
        json_int(out, slice->end_ps - slice->start_ps);
        json_uint(out, (uint64_t)shown->lane << MARK_BITS | marks_of(window, at) |
                           (labels.at[label].matches ? MARK_MATCH : 0));
        json_uint(out, label);
        json_uint(out, slice_id(&window->timeline, at));
    }
    json_close(out, ']');

    json_open(json_key(out, "names"), '[');
    FOR_EACH (label, &labels)
        json_string(out, label_of(label->text));
    json_close(out, ']');
}

/* Four numbers each: time from the window's start, least, most, last. */
static void add_samples(Buffer *out, const Window *window, const Strip *strip, Arena *scratch)
{
    CounterBuckets buckets =
        timeline_counter(strip->track.layer, strip->track.row, strip->window, window->step_ps, scratch);
    json_open(json_key(out, "samples"), '[');
    FOR_EACH (bucket, &buckets) {
        json_int(out, bucket->time_ps - strip->window.start);
        json_double(out, bucket->least);
        json_double(out, bucket->most);
        json_double(out, bucket->last);
    }
    json_close(out, ']');
}

static void write_strip(const void *source, size_t index, Buffer *out)
{
    const Window *window = source;
    const Strip *strip = &window->strips.at[index];
    Arena scratch = {0};
    json_open(out, '{');
    json_uint(json_key(out, "id"), track_id(&window->timeline, strip->track));
    if (strip->track.layer->profile->tracks.at[strip->track.row].kind == KIND_COUNTER)
        add_samples(out, window, strip, &scratch);
    else
        add_slices(out, window, strip, &scratch);
    json_close(out, '}');
    arena_free(&scratch);
}

/* Of too many, an even sample. */
static void add_flows(Buffer *out, const Window *window, Arena *arena)
{
    const TimelineIndex *layer = window->timeline.layers;
    const Slice *slices = layer->profile->slices.at;
    VEC(const Flow *) flows = {0};
    FOR_EACH (flow, &layer->profile->flows) {
        const Slice *from = &slices[flow->from_slice], *to = &slices[flow->to_slice];
        Interval shown = interval_moved(window->window, -track_shift(&window->timeline, (LayerRow){layer, to->track}));
        if (to->start_ps >= shown.start && from->start_ps <= shown.end)
            *VEC_ADD(arena, &flows) = flow;
    }

    json_open(out, '[');
    for (size_t i = 0; i < flows.count; i += divide_up(flows.count, MOST_FLOWS)) {
        json_open(out, '[');
        json_slice_place(out, &window->timeline, (LayerRow){layer, flows.at[i]->from_slice});
        json_slice_place(out, &window->timeline, (LayerRow){layer, flows.at[i]->to_slice});
        json_close(out, ']');
    }
    json_close(out, ']');
}

bool view_window_tool(ToolCall *call, Error *err)
{
    Window window = {.window = call_window(call), .sought = arena_copy_lower(call->arena, call_text(call, "find"))};
    if (!run_timeline(call->run, &window.timeline, err) || !read_strips(call, &window, err))
        return false;

    int64_t columns = call_integer(call, "columns", MOST_COLUMNS);
    window.step_ps = (window.window.end - window.window.start) / MAX(1, MIN(columns, MOST_COLUMNS)) + 1;

    Buffer *out = &call->body;
    json_open(out, '{');
    if (call_integer(call, "flows", 0))
        add_flows(json_key(out, "flows"), &window, call->arena);
    json_open(json_key(out, "tracks"), '[');
    reply_with_chunks(call, window.strips.count, write_strip, &window);
    json_close(out, ']');
    json_close(out, '}');
    json_finish(out);
    return true;
}
