/* The capture, its devices, steps and memory, and the order of the other stages. */
#include "import/xplane/to_profile.h"

#include <inttypes.h>

#include "base/pool.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "import/hlo/tables.h"
#include "import/xplane/derived.h"
#include "import/xplane/host_stats.h"
#include "import/xplane/memory.h"

/* A line that starts later than this, 11 days, counts from 1970 and not from the capture's start. */
#define LATEST_RELATIVE_NS INT64_C(1000000000000000)

XClock xspace_clock(XSpace *space)
{
    int64_t earliest_ns = INT64_MAX;
    xspace_open_planes(space);
    FOR_EACH (plane, &space->planes)
        FOR_EACH (line, &plane->lines)
            earliest_ns = line->has_events ? MIN(earliest_ns, line->start_ns) : earliest_ns;
    if (earliest_ns > LATEST_RELATIVE_NS && earliest_ns < INT64_MAX / 2)
        return (XClock){earliest_ns, xline_start_ps(&(XLine){.start_ns = earliest_ns})};

    const XPlane *task = xspace_plane(space, "Task Environment");
    if (!task)
        return (XClock){0};

    XStats stats;
    xstats_read(&stats, task, task->stats, STATS_OF_PLANE);
    return (XClock){(int64_t)MIN(stat_integer(&stats, STAT_START_TIME), (uint64_t)INT64_MAX / 2), 0};
}

StrId filler_group_name(Filler *filler, int32_t group)
{
    if (xgroup_root(filler->space, group) == NO_EVENT)
        return STR_EMPTY;

    StrId *name = &filler->group_names[group];
    return *name = *name ? *name : filler_keep(filler, xgroup_name(filler->space, group, &filler->scratch));
}

/* ---- Devices ---- */

uint32_t filler_processor(Filler *filler, uint64_t number)
{
    uint32_t *row = map_at(&filler->processors, &filler->scratch, number);
    if (!*row)
        *row = 1 + PROFILE_ADD(filler->profile, devices,
                               (Device){filler->capture, filler_keep(filler, str_of("CPU")), STR_EMPTY, (int64_t)number,
                                        .cores = NO_VALUE});
    return *row - 1;
}

static bool has_events(const XPlane *plane)
{
    FOR_EACH (line, &plane->lines)
        if (line->count)
            return true;
    return false;
}

static uint32_t add_device(Filler *filler, const XPlane *plane)
{
    XStats stats;
    xstats_read(&stats, plane, plane->stats, STATS_OF_PLANE);
    DeviceFacts facts = device_facts(&filler->scratch, plane);
    Str name = stat_text(&stats, STAT_GPU_NAME).len ? stat_text(&stats, STAT_GPU_NAME) : facts.type;
    if (plane->role == PLANE_SPARSE_CORE)
        name = str_skip(plane->name, strlen("/device:"));

    Device device = {filler->capture, filler_keep(filler, name.len ? name : str_of("TPU")), .number = plane->ordinal,
                     .cores = facts.cores ? (int64_t)facts.cores : NO_VALUE};
    device.vendor = filler_keep(filler, facts.vendor);
    device.peak_flops = facts.limits.teraflops * 1e12;
    device.peak_bytes_per_s = facts.limits.gigabytes[BANDWIDTH_HBM] * 1e9;
    return PROFILE_ADD(filler->profile, devices, device);
}

static bool computes(const XSpace *space, const XPlane *plane)
{
    return xspace_is_device(space, plane) && plane->role != PLANE_OTHER_TPU;
}

/* The profiler lists all of a host's devices. Those that the job did not use are left out, unless no work is to be seen
 * at all. */
static void add_devices(Filler *filler)
{
    const XSpace *space = filler->space;
    bool any_is_used = space->host && space->host->has_stat[STAT_HLO_OP];
    FOR_EACH (plane, &space->planes)
        any_is_used |= computes(space, plane) && has_events(plane);

    filler->devices = ARENA_ARRAY(&filler->scratch, uint32_t, space->planes.count);
    for (size_t i = 0; i < space->planes.count; i++) {
        const XPlane *plane = &space->planes.at[i];
        bool is_listed = computes(space, plane) && (has_events(plane) || !any_is_used);
        filler->devices[i] = is_listed ? add_device(filler, plane) : NO_ROW;
        filler->has_accelerator |= is_listed;
    }
}

static void add_capture(Filler *filler)
{
    XSpace *space = filler->space;
    Profile *profile = filler->profile;
    XClock clock = xspace_clock(space);
    profile->origin_ns = profile->captures.count && profile->origin_ns ? profile->origin_ns : clock.start_ns;
    filler->shift_ps =
        (int64_t)time_between(clock.zero_ps, clock.start_ns ? profile_time_ps(profile, clock.start_ns) : 0);

    Str host = space->file.hostnames.count ? xspace_hostname(space) : xplane_host_name(space->file.path);
    Capture capture = {.path = filler_keep(filler, str_of(space->file.path)), .rank = NO_VALUE};
    capture.format = filler_keep(filler, str_of("xplane"));
    capture.host = filler_keep(filler, host);
    filler->capture = PROFILE_ADD(profile, captures, capture);
    add_devices(filler);
}

static void set_capture_span(Filler *filler)
{
    Span all = {INT64_MAX, INT64_MIN};
    FOR_EACH (plane, &filler->space->planes)
        FOR_EACH (line, &plane->lines)
            FOR_EACH_EVENT (event, filler->space, line)
                all = (Span){MIN(all.start_ps, event->start_ps), MAX(all.end_ps, event->end_ps)};

    Span span = all.start_ps <= all.end_ps ? filler_span(filler, all.start_ps, all.end_ps) : (Span){0};
    filler->profile->captures.at[filler->capture].start_ps = span.start_ps;
    filler->profile->captures.at[filler->capture].end_ps = span.end_ps;
}

/* ---- Steps ---- */

typedef struct {
    Span span;
    int32_t group;
    Str stored_name; /* Where the profiler did the grouping. */
} StepMark;

typedef VEC(StepMark) StepMarks;

static StepMark mark_of(const XPlane *plane, const XEvent *event, Span span, int32_t group)
{
    XStats stats;
    xstats_read(&stats, plane, event ? xevent_bytes(plane, event) : str_of(""), STATS_OF_EVENT);
    return (StepMark){span, group, stat_text(&stats, STAT_STEP_NAME)};
}

/* Marks of one group make one step. */
static void add_steps(Filler *filler, uint32_t device, StepMarks *marks)
{
    VEC_SORT_BY(marks, group);
    for (size_t i = 0; i < marks->count; i++) {
        StepMark mark = marks->at[i];
        for (; i + 1 < marks->count && marks->at[i + 1].group == mark.group; i++)
            mark.span = span_cover(mark.span, marks->at[i + 1].span);

        Str full = mark.stored_name.len ? mark.stored_name
                                        : profile_text(filler->profile, filler_group_name(filler, mark.group));
        int64_t number = mark.group;
        Str name = str_to_i64(str_after_last(full, ' '), &number) ? str_before_last(full, ' ') : full;

        Span span = filler_span(filler, mark.span.start_ps, mark.span.end_ps);
        Step step = step_of_operators(span.start_ps, span.end_ps, number, device, filler_keep(filler, name));
        PROFILE_ADD(filler->profile, steps, step);
    }
}

static void add_device_steps(Filler *filler, const XPlane *plane, uint32_t device)
{
    StepMarks marks = {0};
    FOR_EACH (step, xplane_steps(filler->space, plane)) {
        const XEvent *event = step->event == NO_EVENT ? NULL : &filler->space->events[step->event];
        *VEC_ADD(&filler->scratch, &marks) = mark_of(plane, event, step->shown, step->group);
    }
    add_steps(filler, device, &marks);
}

static void add_processor_steps(Filler *filler, const XPlane *plane)
{
    bool *names_step = ARENA_ARRAY(&filler->scratch, bool, plane->sites.count);
    for (size_t i = 0; plane->has_stat[STAT_STEP_NAME] && i < plane->sites.count; i++) {
        XStats stats;
        xsite_stats(&stats, plane, &plane->sites.at[i]);
        names_step[i] = stat_text(&stats, STAT_STEP_NAME).len;
    }

    StepMarks marks = {0};
    FOR_EACH (line, &plane->lines)
        FOR_EACH_EVENT (event, filler->space, line)
            if (event->flags & EVENT_HAS_GROUP && (event->flags & EVENT_NAMES_STEP || names_step[event->site]))
                *VEC_ADD(&filler->scratch, &marks) =
                    mark_of(plane, event, (Span){event->start_ps, event->end_ps}, event->group);

    if (marks.count && !filler->processors.count)
        filler_processor(filler, 0);
    for (uint32_t device = 0; device < filler->profile->devices.count; device++)
        if (filler->profile->devices.at[device].capture == filler->capture)
            add_steps(filler, device, &marks);
}

static void fill_steps(Filler *filler)
{
    const XSpace *space = filler->space;
    for (size_t i = 0; i < space->planes.count; i++)
        if (filler->devices[i] != NO_ROW)
            add_device_steps(filler, &space->planes.at[i], filler->devices[i]);
    if (!filler->has_accelerator && space->host)
        add_processor_steps(filler, space->host);
}

/* ---- Memory ---- */

/* A GPU's allocator is named as "GPU_0_bfc", and a TPU's by its number. The others hold the host's memory. */
static uint32_t device_of_allocator(Filler *filler, Str name)
{
    if (!filler->has_accelerator)
        return filler_processor(filler, 0);

    uint64_t number;
    str_cut_prefix(&name, "GPU_");
    if (!str_to_u64(str_split(&name, '_'), &number))
        return NO_ROW;

    for (size_t i = 0; i < filler->space->planes.count; i++) {
        const XPlane *plane = &filler->space->planes.at[i];
        if (filler->devices[i] != NO_ROW && plane->role != PLANE_SPARSE_CORE && plane->ordinal == number)
            return filler->devices[i];
    }
    return NO_ROW;
}

static void fill_memory(Filler *filler)
{
    HostMemory memory = xspace_memory(filler->space, &filler->scratch);
    MemoryEvent *pools = ARENA_ARRAY(&filler->scratch, MemoryEvent, memory.allocators.count);
    for (size_t i = 0; i < memory.allocators.count; i++) {
        pools[i].device = device_of_allocator(filler, memory.allocators.at[i].name);
        pools[i].pool = filler_keep(filler, memory.allocators.at[i].name);
    }

    VEC_SORT_BY(&memory.records, time_ps);
    FOR_EACH (record, &memory.records) {
        MemoryEvent event = pools[record->allocator];
        event.time_ps = filler_time(filler, record->time_ps);
        event.change_bytes = record->is_release ? (int64_t)time_between(record->block_bytes, 0) : record->block_bytes;
        event.allocated_bytes = record->state.allocated_bytes;
        event.reserved_bytes = allocator_in_use(&record->state);
        if (event.device == NO_ROW)
            continue;

        double *capacity = &filler->profile->devices.at[event.device].memory_bytes;
        if (filler->has_accelerator && record->state.free_bytes > 0)
            *capacity = MAX(*capacity, (double)allocator_capacity(&record->state));
        PROFILE_ADD(filler->profile, memory, event);
    }
}

/* ---- The whole ---- */

/* Hosts of one job run the same programs. */
static void fill_programs(Filler *filler)
{
    Map listed = {0};
    FOR_EACH (row, &filler->profile->hlo_instructions)
        *map_at(&listed, &filler->scratch, row->module) = 1;

    FOR_EACH (program, &filler->programs.list) {
        Str name = xprogram_full_name(&filler->scratch, program->name, program->id);
        if (program->module && !map_get(&listed, filler_keep(filler, name)))
            hlo_tables_add(filler->profile, program->module, name);
    }
}

typedef struct {
    Filler *filler;
    Detail detail;
    Notices *notices;
} Preparation;

/* Grouping has one thread, and leaves the others to the rest. */
static void prepare_part(void *context, size_t task)
{
    const Preparation *preparation = context;
    Filler *filler = preparation->filler;
    XSpace *space = filler->space;
    Detail detail = preparation->detail;
    bool has_gpu = filler->has_accelerator && !space->has_tpu;

    if (task == 0) {
        xspace_group(space);
        xspace_find_device_steps(space);
    } else if (task == 1 && has_gpu && filler->derives_lines) {
        range_tree_read(&filler->ranges, space);
    } else if (task == 2 && (has_gpu || detail & DETAIL_PROGRAMS || !(filler->trace || space->has_tpu))) {
        bool wants_costs = detail & DETAIL_PROGRAMS || (detail & DETAIL_METRICS && !space->has_tpu);
        xprograms_read(&filler->programs, wants_costs, space->file.path, preparation->notices);
    }
}

static bool prepare(Filler *filler, Detail detail, Notices *notices, Error *err)
{
    XSpace *space = filler->space;
    filler->derives_lines = detail_has_all(detail, DETAIL_TIMELINE);
    xspace_decode(space, DECODE_ALL);
    filler->programs = xprograms_list(space);
    if (!xspace_check(space, err))
        return false;

    add_capture(filler);
    parallel_for(3, prepare_part, &(Preparation){filler, detail, notices});
    filler->group_names = ARENA_ARRAY(&filler->scratch, StrId, space->groups->roots.count);
    return true;
}

static bool finish(Filler *filler, bool ok, Error *err)
{
    xprograms_free(&filler->programs);
    arena_free(&filler->ranges.arena);
    arena_free(&filler->scratch);
    return ok && xspace_check(filler->space, err);
}

/* Its rows are the profile's, so those of earlier captures stay empty. */
static void begin_trace(Filler *filler, XTrace *trace)
{
    const XSpace *space = filler->space;
    *trace = (XTrace){.zero_ps = (int64_t)time_between(filler->shift_ps, 0), space->was_grouped, space->has_tpu};
    while (trace->tracks.count < filler->profile->tracks.count)
        *VEC_ADD(&filler->profile->arena, &trace->tracks) = (XTrack){0};
    filler->trace = trace;
}

bool xspace_fill_profile(XSpace *space, Detail detail, Profile *profile, XTrace *trace, Notices *notices, Error *err)
{
    Filler filler = {space, .profile = profile};
    if (!prepare(&filler, detail, notices, err))
        return finish(&filler, false, err);

    if (trace) {
        begin_trace(&filler, trace);
        trace->path = arena_copy(&profile->arena, str_of(space->file.path));
    }
    if (detail & DETAIL_TIMELINE) {
        filler.slice_of = ARENA_ARRAY(&filler.scratch, uint32_t, space->event_count);
        filler.launch_of = ARENA_ARRAY(&filler.scratch, uint32_t, space->event_count);
        fill_timeline(&filler);
    }
    if (detail & DETAIL_PROGRAMS)
        fill_programs(&filler);

    set_capture_span(&filler);
    fill_ops(&filler);
    fill_memory(&filler);
    fill_steps(&filler);
    return finish(&filler, true, err);
}

bool xspace_fill_trace(XSpace *space, Profile *profile, XTrace *trace, Notices *notices, Error *err)
{
    Filler filler = {space, profile, .trace = trace};
    bool ok = prepare(&filler, DETAIL_TIMELINE, notices, err);
    begin_trace(&filler, trace);
    if (ok)
        fill_timeline(&filler);
    return finish(&filler, ok, err);
}
