#include "analysis/guides.h"

#include <inttypes.h>

#include "analysis/device_time.h"
#include "analysis/findings.h"

typedef struct {
    const Profile *profile;
    Guides *guides;
    Profile *own;
    Arena scratch;
    StringCopier texts;
    Map tracks;
    Intervals *on_host; /* For each capture: when a critical path is on its host. */
} Drafting;

static StrId own_text(Drafting *drafting, const char *text)
{
    return intern_text(&drafting->own->strings, text);
}

static uint32_t track_for(Drafting *drafting, uint32_t capture, uint32_t device, StrId name, Kind kind)
{
    uint32_t owner = device == NO_ROW ? ~capture : device;
    uint32_t row = map_number(&drafting->tracks, &drafting->scratch, key_of_pair(owner, name));
    if (row == drafting->own->tracks.count)
        PROFILE_ADD(drafting->own, tracks, (Track){capture, device, name, kind, NO_VALUE});
    return row;
}

static uint32_t device_track(Drafting *drafting, uint32_t device, StrId name, Kind kind)
{
    return track_for(drafting, drafting->profile->devices.at[device].capture, device, name, kind);
}

static void add_steps(Drafting *drafting)
{
    StrId title = own_text(drafting, GUIDE_STEPS), category = own_text(drafting, "step");
    FOR_EACH (step, &drafting->profile->steps) {
        if (step->device == NO_ROW)
            continue;

        const char *name =
            step->number == NO_VALUE ? "step" : arena_printf(&drafting->scratch, "step %" PRId64, step->number);
        Slice slice = {step->start_ps, step->end_ps, device_track(drafting, step->device, title, KIND_SUMMARY),
                       own_text(drafting, name), .category = category};
        PROFILE_ADD(drafting->own, slices, slice);
    }
}

static void add_path_part(Drafting *drafting, uint32_t track, const PathPart *part)
{
    const Profile *profile = drafting->profile;
    Slice slice = {part->start_ps, part->end_ps, .track = track};
    if (part->op == NO_ROW) {
        slice.name = slice.category = own_text(drafting, "host");
        Intervals *on_host = &drafting->on_host[profile->devices.at[part->device].capture];
        intervals_add(&drafting->scratch, on_host, (Interval){part->start_ps, part->end_ps});
    } else {
        const Op *op = &profile->ops.at[part->op];
        slice.name = string_copied(&drafting->texts, op->name);
        slice.category = op->kind;
        slice.group = op->slice + 1;
        if (op->slice != NO_ROW)
            drafting->guides->is_critical[op->slice] = true;
    }
    PROFILE_ADD(drafting->own, slices, slice);
}

static void add_path_and_stalls(void *context, const DeviceTime *time)
{
    Drafting *drafting = context;
    uint32_t track = device_track(drafting, time->device, own_text(drafting, GUIDE_CRITICAL_PATH), KIND_SUMMARY);
    FOR_EACH (part, &time->path)
        add_path_part(drafting, track, part);

    StrId category = own_text(drafting, "stall");
    track = device_track(drafting, time->device, own_text(drafting, GUIDE_STALLS), KIND_SUMMARY);
    FOR_EACH (stall, &time->stalls) {
        StrId name = stall->subject ? string_copied(&drafting->texts, stall->subject)
                                    : own_text(drafting, cause_label(stall->cause));
        PROFILE_ADD(drafting->own, slices, (Slice){stall->start_ps, stall->end_ps, track, name, .category = category});
    }
}

/* While the path is on a host, it goes through the threads that launch work. */
static void mark_host_path(Drafting *drafting)
{
    const Profile *profile = drafting->profile;
    bool *launches = ARENA_ARRAY(&drafting->scratch, bool, profile->tracks.count);
    FOR_EACH (op, &profile->ops)
        if (op->launch != NO_ROW)
            launches[profile->slices.at[op->launch].track] = true;
    for (size_t i = 0; i < profile->captures.count; i++)
        intervals_unite(&drafting->on_host[i]);

    for (size_t row = 0; row < profile->slices.count; row++) {
        const Slice *slice = &profile->slices.at[row];
        if (launches[slice->track] &&
            intervals_length_within(&drafting->on_host[profile->tracks.at[slice->track].capture],
                                    (Interval){slice->start_ps, slice->end_ps}))
            drafting->guides->is_critical[row] = true;
    }
}

static void add_sample(Drafting *drafting, uint32_t track, int64_t time_ps, int64_t value)
{
    PROFILE_ADD(drafting->own, counters, (CounterSample){time_ps, (double)value, track});
}

static void add_memory_sample(Drafting *drafting, Map *names, const MemoryEvent *event, bool is_reserved)
{
    int64_t bytes = is_reserved ? event->reserved_bytes : event->allocated_bytes;
    if (bytes == NO_VALUE || event->device == NO_ROW)
        return;

    uint32_t *name = map_at(names, &drafting->scratch, key_of_pair(event->pool, is_reserved));
    if (!*name)
        *name = own_text(drafting, arena_printf(&drafting->scratch, "%s %s (bytes)",
                                                profile_text(drafting->profile, event->pool).at,
                                                is_reserved ? "reserved" : "allocated"));
    add_sample(drafting, device_track(drafting, event->device, *name, KIND_COUNTER), event->time_ps, bytes);
}

static void add_memory(Drafting *drafting)
{
    Map names = {0};
    FOR_EACH (event, &drafting->profile->memory) {
        add_memory_sample(drafting, &names, event, false);
        add_memory_sample(drafting, &names, event, true);
    }
}

static uint32_t server_track(Drafting *drafting, uint32_t capture, StrId host, const char *what, Kind kind)
{
    const char *name = arena_printf(&drafting->scratch, "%s %s", profile_text(drafting->profile, host).at, what);
    return track_for(drafting, capture, NO_ROW, own_text(drafting, name + (*name == ' ')), kind);
}

static void add_server(Drafting *drafting)
{
    StrId category = own_text(drafting, "batch");
    FOR_EACH (batch, &drafting->profile->batches) {
        Slice slice = {batch->start_ps, MAX(batch->start_ps, batch->end_ps),
                       server_track(drafting, batch->capture, batch->host, "batches", KIND_SUMMARY),
                       string_copied(&drafting->texts, batch->type), .category = category};
        PROFILE_ADD(drafting->own, slices, slice);
        if (batch->size != NO_VALUE)
            add_sample(drafting, server_track(drafting, batch->capture, batch->host, "batch size", KIND_COUNTER),
                       batch->start_ps, batch->size);
    }
    FOR_EACH (sample, &drafting->profile->kv_cache)
        if (sample->free_blocks != NO_VALUE)
            add_sample(drafting, server_track(drafting, sample->capture, sample->host, "free KV blocks", KIND_COUNTER),
                       sample->time_ps, sample->free_blocks);
}

void guides_build(Guides *guides, const Profile *profile)
{
    profile_init(&guides->tracks);
    guides->is_critical = ARENA_ARRAY(&guides->tracks.arena, bool, profile->slices.count);
    Drafting drafting = {profile, guides, .own = &guides->tracks};
    drafting.texts = string_copier(&drafting.scratch, &drafting.own->strings, &profile->strings);
    drafting.on_host = ARENA_ARRAY(&drafting.scratch, Intervals, profile->captures.count);

    add_steps(&drafting);
    device_times(profile, add_path_and_stalls, &drafting);
    mark_host_path(&drafting);
    add_memory(&drafting);
    add_server(&drafting);
    arena_free(&drafting.scratch);
}

void guides_free(Guides *guides)
{
    profile_free(&guides->tracks);
}
