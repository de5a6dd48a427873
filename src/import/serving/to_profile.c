#include <inttypes.h>

#include "base/number.h"
#include "import/serving/serving.h"

typedef struct {
    const Serving *capture;
    Profile *profile;
    uint32_t row; /* The capture's. */
    Arena arena;
    StrId *names;
    Map tracks, devices; /* Rows, plus one. */
} Filler;

static StrId name_of(Filler *filler, StrId id)
{
    if (!filler->names[id])
        filler->names[id] = intern(&filler->profile->strings, serving_text(filler->capture, id));
    return filler->names[id];
}

static StrId host_of(Filler *filler, const Event *event)
{
    return name_of(filler, filler->capture->hosts.at[event_process(filler->capture, event)->host].name);
}

static int64_t known_count(double value)
{
    return isnan(value) ? NO_VALUE : truncate_to_int(value);
}

static void add_requests(Filler *filler)
{
    Profile *profile = filler->profile;
    FOR_EACH (served, &filler->capture->requests) {
        Request request = served->figures;
        bool is_complete = request.latency_ps != NO_VALUE;
        request.start_ps = profile_time_ps(profile, is_complete ? served->arrival_ns : served->seen_ns.start);
        request.end_ps = profile_time_ps(profile, is_complete ? served->end_ns : served->seen_ns.end);
        request.capture = filler->row;
        request.name = name_of(filler, served->id);
        if (served->is_listed)
            PROFILE_ADD(profile, requests, request);
    }
}

static void add_batches_and_cache(Filler *filler)
{
    const Serving *capture = filler->capture;
    Profile *profile = filler->profile;
    FOR_EACH (step, &capture->steps) {
        const Event *event = step->schedule;
        BatchShape shape = batch_shape(capture, event);
        PROFILE_ADD(profile, batches,
                    (Batch){profile_time_ps(profile, event->start_ns), profile_time_ps(profile, step->end_ns),
                            event->member_count, shape.sizes[PHASE_PREFILL], shape.sizes[PHASE_DECODE], filler->row,
                            host_of(filler, event), intern(&profile->strings, event_batch_type(capture, event))});
    }
    FOR_EACH (state, &capture->cache)
        PROFILE_ADD(profile, kv_cache,
                    (CacheSample){profile_time_ps(profile, state->event->start_ns), known_count(state->free),
                                  known_count(state->total), filler->row, host_of(filler, state->event)});
}

static uint32_t track_for(Filler *filler, uint16_t process_number, uint32_t device, uint32_t lane)
{
    uint32_t *track = map_at(&filler->tracks, &filler->arena, key_of_pair(process_number | (device + 1) << 16, lane));
    if (!*track) {
        const Process *process = &filler->capture->processes.at[process_number];
        const char *name =
            arena_printf(&filler->arena, "%s pid %" PRId64 " %s %" PRIu32, process_host(filler->capture, process).at,
                         process->pid, device == NO_ROW ? "thread" : "stream", lane);
        *track = 1 + PROFILE_ADD(filler->profile, tracks,
                                 (Track){filler->row, device, intern_text(&filler->profile->strings, name),
                                         device == NO_ROW ? KIND_THREAD : KIND_STREAM, lane});
    }
    return *track - 1;
}

static uint32_t add_slice(Filler *filler, Interval time_ns, uint32_t track, StrId name, StrId category)
{
    Profile *profile = filler->profile;
    return PROFILE_ADD(profile, slices,
                       (Slice){profile_time_ps(profile, time_ns.start), profile_time_ps(profile, time_ns.end), track,
                               name_of(filler, name), .category = category});
}

static uint32_t device_for(Filler *filler, const Source *source, uint16_t number)
{
    Profile *profile = filler->profile;
    uint32_t *device = map_at(&filler->devices, &filler->arena,
                              key_of_pair(filler->capture->processes.at[source->process].host, number));
    if (!*device)
        *device = 1 + PROFILE_ADD(profile, devices,
                                  (Device){filler->row, intern_text(&profile->strings, "Ascend"),
                                           intern_text(&profile->strings, "Huawei"), number, .cores = NO_VALUE});
    return *device - 1;
}

static void add_operator(Filler *filler, const Source *source, const ServingOperator *op, Detail detail)
{
    Profile *profile = filler->profile;
    Kind kind = op->kind == OPERATOR_CALL ? KIND_NONE : op->kind == OPERATOR_KERNEL ? KIND_COMPUTE : KIND_COMMUNICATION;
    uint32_t device = kind ? device_for(filler, source, op->device) : NO_ROW, slice = NO_ROW;
    if (detail & DETAIL_TIMELINE)
        slice = add_slice(filler, (Interval){op->start_ns, op->end_ns},
                          track_for(filler, source->process, device, op->lane), op->name, kind);
    if (kind)
        PROFILE_ADD(profile, ops,
                    (Op){profile_time_ps(profile, op->start_ns), profile_time_ps(profile, op->end_ns), NO_VALUE,
                         NO_VALUE, device, slice, NO_ROW, name_of(filler, op->name), .kind = kind});
}

void serving_fill_profile(const Serving *capture, const char *path, Detail detail, Profile *profile)
{
    if (!profile->captures.count)
        profile->origin_ns = capture->span_ns.start;

    Filler filler = {.capture = capture, .profile = profile};
    filler.names = ARENA_ARRAY(&filler.arena, StrId, capture->strings.texts.count);
    filler.row = PROFILE_ADD(
        profile, captures,
        (Capture){intern_untrusted(&profile->strings, str_of(path)), intern_text(&profile->strings, "serving"),
                  capture->hosts.count == 1 ? name_of(&filler, capture->hosts.at->name) : STR_EMPTY, NO_VALUE, 0,
                  profile_time_ps(profile, capture->span_ns.start), profile_time_ps(profile, capture->span_ns.end),
                  .clock_offset_ps = 0});
    add_requests(&filler);
    add_batches_and_cache(&filler);

    FOR_EACH (source, &capture->sources)
        FOR_EACH (op, &source->operators)
            add_operator(&filler, source, op, detail);

    for (size_t i = 0; detail & DETAIL_TIMELINE && i < capture->events.count; i++) {
        const Event *event = capture->events.at[i];
        add_slice(&filler, (Interval){event->start_ns, event->end_ns},
                  track_for(&filler, event->process, NO_ROW, event->thread), event->name,
                  name_of(&filler, event->domain));
    }
    arena_free(&filler.arena);
}
