#include "export/serving/timeline.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "load/load.h"

/* The pids of what is not one of the server's processes. */
enum { DEVICE_USE_PID = 1, FIRST_OPERATOR_PID = 5000000 };

typedef struct {
    ServingTimeline *timeline;
    const Serving *capture;
    Interval window_ns;
    uint32_t request; /* Or NO_ROW for all. */
    Arena arena;
    Interner lane_keys; /* Of a lane, its number plus one. */
    Interner places;
    VEC(uint32_t) lane_of_place;
} Builder;

static uint32_t lane_named(Builder *builder, int64_t pid, const char *name)
{
    ServingTimeline *timeline = builder->timeline;
    uint32_t lane = intern_text(&builder->lane_keys, arena_printf(&builder->arena, "%" PRId64 " %s", pid, name)) - 1;
    if (lane == timeline->lanes.count)
        *VEC_ADD(&timeline->arena, &timeline->lanes) = (Lane){pid, str_of(arena_copy(&timeline->arena, str_of(name)))};
    return lane;
}

typedef enum { USE_SLICE, USE_CACHE, USE_QUEUE, USE_DEVICE } LaneUse;

static const char *lane_name(Builder *builder, const Event *event, LaneUse use)
{
    const Serving *capture = builder->capture;
    const char *domain = serving_text(capture, event->domain ? event->domain : event->name).at;
    Str rank = event_source(capture, event)->dp_rank;
    double group = event_gauge(capture, event, GAUGE_GROUP);

    if (use == USE_DEVICE)
        return "NPU Usage";
    if (use == USE_QUEUE)
        return event_attributes(capture, event)->queue == QUEUE_WAITING ? "WaitingQueue" : "RunningQueue";
    if (use == USE_CACHE)
        return !isnan(group) ? arena_printf(&builder->arena, "%s-dp%.0f", domain, group)
               : rank.len    ? arena_printf(&builder->arena, "%s-dp%s", domain, rank.at)
                             : domain;
    if (event->domain == DOMAIN_REQUEST || event->domain == DOMAIN_STATE)
        return domain;
    return arena_printf(&builder->arena, "%s(%" PRIu32 ")", domain, event->thread);
}

static uint32_t lane_of(Builder *builder, const Event *event, LaneUse use)
{
    const Attributes *attributes = event_attributes(builder->capture, event);
    uint32_t detail = use == USE_QUEUE   ? attributes->queue
                      : use == USE_CACHE ? (uint32_t)truncate_to_int(attributes->gauges[GAUGE_GROUP])
                                         : event->thread;
    const uint32_t place[] = {event->process, event->domain, event->domain ? 0 : event->name, use, detail};

    uint32_t number = intern(&builder->places, (Str){(const char *)place, sizeof place}) - 1;
    if (number == builder->lane_of_place.count) {
        int64_t pid = use == USE_DEVICE ? DEVICE_USE_PID : event_process(builder->capture, event)->unique_pid;
        *VEC_ADD(&builder->arena, &builder->lane_of_place) = lane_named(builder, pid, lane_name(builder, event, use));
    }
    return builder->lane_of_place.at[number];
}

static bool is_in_window(const Builder *builder, int64_t start_ns, int64_t end_ns)
{
    return end_ns >= builder->window_ns.start && start_ns <= builder->window_ns.end;
}

static void add_sample(Builder *builder, const Event *event, LaneUse use, const char *key, Gauge gauge)
{
    double value = event_gauge(builder->capture, event, gauge);
    if (!isnan(value))
        *VEC_ADD(&builder->timeline->arena, &builder->timeline->samples) =
            (Sample){event->start_ns, value, key, lane_of(builder, event, use)};
}

static void add_slice(Builder *builder, const Event *event)
{
    ServingTimeline *timeline = builder->timeline;
    for (size_t i = 0; i < event->member_count; i++) {
        uint32_t request = event_member(builder->capture, event, i)->request, *ends = timeline->visit_ends[request];
        if (builder->request != NO_ROW && request != builder->request)
            continue;

        *VEC_ADD(&timeline->arena, &timeline->visits) = (Visit){(uint32_t)timeline->events.count, request};
        ends[1] = (uint32_t)timeline->visits.count;
        ends[0] = ends[0] ? ends[0] : ends[1];
    }
    *VEC_ADD(&timeline->arena, &timeline->events) = event;
    *VEC_ADD(&timeline->arena, &timeline->event_lanes) = lane_of(builder, event, USE_SLICE);
}

static void add_event(Builder *builder, const Event *event)
{
    const Serving *capture = builder->capture;
    const Attributes *attributes = event_attributes(capture, event);
    if (event_is_of_cache(event))
        add_sample(builder, event, USE_CACHE, "Device Block", GAUGE_FREE_BLOCKS);
    if (event->domain == DOMAIN_NPU)
        add_sample(builder, event, USE_DEVICE, "Usage", GAUGE_DEVICE_USE);
    if (event->kind == EVENT_QUEUE_SIZE && attributes->has_queue_label &&
        (attributes->queue == QUEUE_WAITING || attributes->queue == QUEUE_RUNNING))
        add_sample(builder, event, USE_QUEUE, "Queue Size", GAUGE_QUEUE_SIZE);

    bool is_about_others =
        builder->request != NO_ROW && event->member_count && !event_holds(capture, event, builder->request);
    if (!event_is_of_cache(event) && event->domain != DOMAIN_META && event->domain != DOMAIN_NPU && !is_about_others)
        add_slice(builder, event);
}

/* A flow needs two ends. */
static void drop_lone_visits(ServingTimeline *timeline)
{
    size_t kept = 0;
    for (uint32_t i = 0; i < timeline->visits.count; i++) {
        uint32_t *ends = timeline->visit_ends[timeline->visits.at[i].request];
        if (ends[0] == i + 1 && ends[1] == i + 1)
            continue;

        timeline->visits.at[kept++] = timeline->visits.at[i];
        for (size_t end = 0; end < 2; end++)
            ends[end] = ends[end] == i + 1 ? (uint32_t)kept : ends[end];
    }
    timeline->visits.count = kept;
}

static uint32_t add_plain(Builder *builder, PlainSlice slice)
{
    if (!is_in_window(builder, slice.start_ns, slice.end_ns))
        return NO_ROW;
    *VEC_ADD(&builder->timeline->arena, &builder->timeline->plain) = slice;
    return (uint32_t)builder->timeline->plain.count - 1;
}

static void add_own_operators(Builder *builder, const Source *source)
{
    uint32_t lanes[] = {NO_ROW, NO_ROW};
    FOR_EACH (op, &source->operators) {
        if (op->kind == OPERATOR_COLLECTIVE)
            continue;
        if (lanes[op->kind] == NO_ROW)
            lanes[op->kind] = lane_named(builder, builder->capture->processes.at[source->process].unique_pid,
                                         op->kind == OPERATOR_CALL ? "Api" : "Kernel");
        add_plain(builder,
                  (PlainSlice){op->start_ns, op->end_ns, serving_text(builder->capture, op->name), lanes[op->kind]});
    }
}

static uint64_t process_order(const void *entry)
{
    const Process *process = *(const Process *const *)entry;
    return kinds_have(process->kinds, EVENT_DISPATCH) ? 0 : (uint64_t)process->unique_pid + 1;
}

/* What a process does, by its events: one that schedules or takes requests may also run the model. */
static const char *role_of(const Process *process, Arena *arena)
{
    static const EventKind scheduling[] = {EVENT_ARRIVE, EVENT_SCHEDULE, EVENT_DETOKENIZE, EVENT_RESPOND};
    for (size_t i = 0; i < COUNT_OF(scheduling); i++)
        if (kinds_have(process->kinds, scheduling[i]))
            return "schedule";
    return kinds_have(process->kinds, EVENT_FORWARD) || kinds_have(process->kinds, EVENT_RUNNER)
               ? "forward"
               : arena_printf(arena, "%" PRId64, process->pid);
}

static void add_processes(Builder *builder)
{
    Arena *arena = &builder->timeline->arena;
    VEC(const Process *) order = {0};
    FOR_EACH (process, &builder->capture->processes)
        *VEC_ADD(&builder->arena, &order) = process;
    VEC_SORT(&order, process_order);

    FOR_EACH (entry, &order) {
        const Process *process = *entry;
        Str rank = process->source->dp_rank;
        const char *label =
            arena_printf(arena, "%s%s%s", process_host(builder->capture, process).at, rank.len ? ",dp" : "", rank.at);
        *VEC_ADD(arena, &builder->timeline->processes) =
            (TimelineProcess){process->unique_pid, str_of(role_of(process, arena)), str_of(label)};
    }
}

/* Each capture's host, and each of its devices, is a process. */
static uint32_t *lanes_of_tracks(Builder *builder, const Profile *profile)
{
    ServingTimeline *timeline = builder->timeline;
    uint32_t *lanes = ARENA_ARRAY(&builder->arena, uint32_t, profile->tracks.count);
    Map owners = {0};
    FOR_EACH (track, &profile->tracks) {
        size_t known = owners.count;
        int64_t pid = FIRST_OPERATOR_PID +
                      (int64_t)map_number(&owners, &builder->arena, key_of_pair(track->capture, track->device));
        bool is_npu = track->device != NO_ROW &&
                      str_is(profile_text(profile, profile->devices.at[track->device].vendor), "Huawei");
        const char *name = track->device == NO_ROW
                               ? "Host operators"
                               : arena_printf(&timeline->arena, "%s %" PRId64, is_npu ? "NPU" : "Device",
                                              profile->devices.at[track->device].number);
        if (owners.count > known)
            *VEC_ADD(&timeline->arena, &timeline->processes) = (TimelineProcess){
                pid, str_of(name),
                str_of(path_name(profile_text(profile, profile->captures.at[track->capture].path).at))};
        lanes[track - profile->tracks.at] = lane_named(builder, pid, profile_text(profile, track->name).at);
    }
    return lanes;
}

static void add_other_captures(Builder *builder)
{
    ServingTimeline *timeline = builder->timeline;
    const Profile *profile = &timeline->operators;
    const uint32_t *lanes = lanes_of_tracks(builder, profile);
    uint32_t *shown = ARENA_ARRAY(&builder->arena, uint32_t, profile->slices.count);

    FOR_EACH (slice, &profile->slices)
        shown[slice - profile->slices.at] =
            add_plain(builder, (PlainSlice){profile->origin_ns + slice->start_ps / 1000,
                                            profile->origin_ns + slice->end_ps / 1000,
                                            profile_text(profile, slice->name), lanes[slice->track]});
    FOR_EACH (flow, &profile->flows)
        if (shown[flow->from_slice] != NO_ROW && shown[flow->to_slice] != NO_ROW)
            *VEC_ADD(&timeline->arena, &timeline->launches) = (Flow){shown[flow->from_slice], shown[flow->to_slice]};
    FOR_EACH (sample, &profile->counters) {
        int64_t time_ns = profile->origin_ns + sample->time_ps / 1000;
        if (is_in_window(builder, time_ns, time_ns))
            *VEC_ADD(&timeline->arena, &timeline->samples) =
                (Sample){time_ns, sample->value, "value", lanes[sample->track]};
    }
}

static bool load_other_captures(ServingTimeline *timeline, const FoundCaptures *found, Notices *notices, Error *err)
{
    for (const FoundCapture *other = found->at + 1; other < found->at + found->count; other++) {
        if (load_capture(&(LoadOptions){DETAIL_TIMELINE, .allow_unstopped = true}, other, &timeline->operators, notices,
                         err))
            continue;
        if (err->status == STATUS_INTERNAL)
            return false;
        notice_error(notices, other->path, "left out of the timeline: ", err);
    }
    return true;
}

static int64_t time_of(const Serving *capture, Moment moment, int64_t otherwise)
{
    return moment.kind == MOMENT_NONE ? otherwise
                                      : moment.ns + (moment.kind == MOMENT_AFTER_START ? capture->span_ns.start : 0);
}

static bool choose_window(Builder *builder, const ServingOptions *options, Error *err)
{
    const Serving *capture = builder->capture;
    builder->request = options->request ? serving_find_request(capture, str_of(options->request)) : NO_ROW;
    if (options->request && builder->request == NO_ROW)
        return error_set(err, STATUS_INVALID, "no request has the id '%s'; request.csv lists them", options->request);

    Interval whole =
        options->request ? capture->requests.at[builder->request].seen_ns : (Interval){INT64_MIN, INT64_MAX};
    builder->window_ns = (Interval){MAX(time_of(capture, options->from, INT64_MIN), whole.start),
                                    MIN(time_of(capture, options->to, INT64_MAX), whole.end)};
    return (builder->window_ns.start <= builder->window_ns.end &&
            is_in_window(builder, capture->span_ns.start, capture->span_ns.end)) ||
           error_set(err, STATUS_INVALID, "--from and --to leave nothing of a capture that lasts %.3f s",
                     (double)(capture->span_ns.end - capture->span_ns.start) / 1e9);
}

bool timeline_build(ServingTimeline *timeline, const ServingView *view, const FoundCaptures *found, Error *err)
{
    const Serving *capture = view->capture;
    *timeline = (ServingTimeline){.capture = capture};
    profile_init(&timeline->operators);
    Builder builder = {timeline, .capture = capture};
    if (!choose_window(&builder, view->options, err) || !load_other_captures(timeline, found, view->notices, err))
        return false;

    interner_init(&builder.lane_keys, &builder.arena);
    interner_init(&builder.places, &builder.arena);
    timeline->visit_ends = arena_take(&timeline->arena, capture->requests.count, sizeof *timeline->visit_ends);
    add_processes(&builder);
    FOR_EACH (event, &capture->events)
        if (is_in_window(&builder, (*event)->start_ns, (*event)->end_ns))
            add_event(&builder, *event);
    drop_lone_visits(timeline);

    FOR_EACH (source, &capture->sources)
        add_own_operators(&builder, source);
    add_other_captures(&builder);
    arena_free(&builder.arena);
    return true;
}

void timeline_free(ServingTimeline *timeline)
{
    profile_free(&timeline->operators);
    arena_free(&timeline->arena);
}
