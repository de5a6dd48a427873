#include "export/timeline/sheet.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/sort.h"

/* A bar tries a track's first lanes, and then a few more in rotation. That bounds the cost of many overlaps. */
enum { FIRST_LANES = 4, ROTATING_LANES = 16 };

const char *const fact_names[FACT_COUNT] = {"type",        "scope",       "source", "comm_group", "input_shapes",
                                            "input_types", "instruction", "flops",  "bytes"};

int64_t fact_of(const Op *op, Fact fact)
{
    const int64_t values[FACT_COUNT] = {op->type,        op->scope,       op->source, op->group, op->input_shapes,
                                        op->input_types, op->instruction, op->flops,  op->bytes};
    return fact < TEXT_FACTS && !values[fact] ? NO_VALUE : values[fact];
}

typedef struct {
    Sheet *sheet;
    Arena scratch;
    uint64_t *zero_ps; /* For each capture, its time at the sheet's start. */
    Map processes;
} Builder;

/* ---- Processes and the clock ---- */

static Str process_name(Sheet *sheet, uint32_t capture_row, uint32_t device_row)
{
    const Profile *profile = sheet->profile;
    const Capture *capture = &profile->captures.at[capture_row];
    const char *part = "Host", *owner = "";
    if (device_row != NO_ROW)
        part =
            arena_printf(&sheet->arena, "%s %" PRId64, profile_text(profile, profile->devices.at[device_row].name).at,
                         profile->devices.at[device_row].number);

    if (capture->rank != NO_VALUE)
        owner = arena_printf(&sheet->arena, "Rank %" PRId64, capture->rank);
    else if (profile->captures.count > 1)
        owner = capture->host ? profile_text(profile, capture->host).at
                              : path_name(profile_text(profile, capture->path).at);
    return str_of(arena_printf(&sheet->arena, "%s%s%s", owner, *owner ? ": " : "", part));
}

static uint32_t process_of(Builder *builder, uint32_t capture, uint32_t device)
{
    Sheet *sheet = builder->sheet;
    uint32_t process = map_number(&builder->processes, &builder->scratch, key_of_pair(capture, device));
    if (process == sheet->processes.count)
        *VEC_ADD(&sheet->arena, &sheet->processes) = process_name(sheet, capture, device);
    return process;
}

static void list_processes(Builder *builder)
{
    const Profile *profile = builder->sheet->profile;
    for (uint32_t capture = 0, device = 0; capture < profile->captures.count; capture++) {
        process_of(builder, capture, NO_ROW);
        for (; device < profile->devices.count && profile->devices.at[device].capture == capture; device++)
            process_of(builder, capture, device);
    }
}

static void set_clock(Builder *builder, const int64_t *shifts)
{
    const Profile *profile = builder->sheet->profile;
    int64_t first = INT64_MAX;

    FOR_EACH (slice, &profile->slices)
        first = MIN(first, slice->start_ps + shifts[profile->tracks.at[slice->track].capture]);
    FOR_EACH (sample, &profile->counters)
        first = MIN(first, sample->time_ps + shifts[profile->tracks.at[sample->track].capture]);
    FOR_EACH (step, &profile->steps)
        first = MIN(first, step->start_ps + shifts[profile->devices.at[step->device].capture]);
    FOR_EACH (event, &profile->memory)
        first = MIN(first, event->time_ps + shifts[profile->devices.at[event->device].capture]);

    int64_t first_ns = first == INT64_MAX ? 0 : first / 1000 - (first % 1000 < 0);
    builder->sheet->start_unix_ns = profile->origin_ns ? profile->origin_ns + first_ns : 0;
    builder->zero_ps = ARENA_ARRAY(&builder->scratch, uint64_t, profile->captures.count);
    for (size_t i = 0; i < profile->captures.count; i++)
        builder->zero_ps[i] = (uint64_t)first_ns * 1000 - (uint64_t)shifts[i];
}

static int64_t sheet_time(const Builder *builder, uint32_t capture, int64_t time_ps)
{
    return (int64_t)(((uint64_t)time_ps - builder->zero_ps[capture]) / 1000);
}

static uint32_t add_lane(Sheet *sheet, SheetLane lane)
{
    *VEC_ADD(&sheet->arena, &sheet->lanes) = lane;
    return profile_last_row(sheet->lanes.count);
}

/* ---- Bars ---- */

typedef struct {
    uint32_t lane;
    VEC(uint32_t) open;
} Nest;

static void close_until(Sheet *sheet, Nest *nest, int64_t time_ns)
{
    while (nest->open.count && sheet->bars.at[*VEC_LAST(&nest->open)].end_ns <= time_ns)
        *VEC_ADD(&sheet->arena, &sheet->edges) = nest->open.at[--nest->open.count] << 1 | 1;
}

static bool has_room(Sheet *sheet, Nest *nest, const Bar *bar)
{
    close_until(sheet, nest, bar->start_ns);
    return !nest->open.count || sheet->bars.at[*VEC_LAST(&nest->open)].end_ns >= bar->end_ns;
}

/* By start, and the longest first. */
static const SortEntry *in_order(const Sheet *sheet, Bucket bars, Arena *scratch)
{
    SortEntry *order = ARENA_ARRAY(scratch, SortEntry, bars.count);
    for (size_t i = 0; i < bars.count; i++)
        order[i] = (SortEntry){(uint64_t)sheet->bars.at[bars.at[i]].start_ns, bars.at[i]};
    sort_entries(order, bars.count);

    SORT_TIES(order, bars.count, entry, ~(uint64_t)sheet->bars.at[entry->item].end_ns);
    return order;
}

/* Deals one track's bars into as many lanes as it takes for them to nest. */
static void nest_bars(Sheet *sheet, Bucket bars, SheetLane lane)
{
    Arena scratch = {0};
    VEC(Nest) nests = {0};
    const SortEntry *order = in_order(sheet, bars, &scratch);

    for (size_t i = 0, turn = 0; i < bars.count; i++) {
        Bar *bar = &sheet->bars.at[order[i].item];
        Nest *nest = NULL;
        for (size_t tried = 0; !nest && tried < MIN(nests.count, (size_t)FIRST_LANES + ROTATING_LANES); tried++) {
            nest = &nests.at[tried < FIRST_LANES ? tried : FIRST_LANES + turn++ % (nests.count - FIRST_LANES)];
            nest = has_room(sheet, nest, bar) ? nest : NULL;
        }
        if (!nest)
            *(nest = VEC_ADD(&scratch, &nests)) = (Nest){.lane = add_lane(sheet, lane)};

        bar->lane = nest->lane;
        *VEC_ADD(&scratch, &nest->open) = order[i].item;
        *VEC_ADD(&sheet->arena, &sheet->edges) = order[i].item << 1;
    }

    FOR_EACH (nest, &nests)
        close_until(sheet, nest, INT64_MAX);
    arena_free(&scratch);
}

static StrId add_text(Sheet *sheet, const char *text)
{
    *VEC_ADD(&sheet->arena, &sheet->texts) = str_of(text);
    return profile_last_row(sheet->texts.count);
}

/* Until the bars are nested, `lane` is their track. Each device's steps are a track before the profile's own. */
static void list_bars(Builder *builder)
{
    Sheet *sheet = builder->sheet;
    const Profile *profile = sheet->profile;
    VEC_RESERVE(&sheet->arena, &sheet->bars, profile->slices.count + profile->steps.count);

    FOR_EACH (slice, &profile->slices) {
        uint32_t capture = profile->tracks.at[slice->track].capture;
        *VEC_ADD(&sheet->arena, &sheet->bars) = (Bar){sheet_time(builder, capture, slice->start_ps),
                                                      sheet_time(builder, capture, slice->end_ps),
                                                      slice->name,
                                                      slice->category,
                                                      (uint32_t)profile->devices.count + slice->track,
                                                      NO_ROW};
    }
    FOR_EACH (op, &profile->ops)
        if (op->slice != NO_ROW)
            sheet->bars.at[op->slice].op = (uint32_t)(op - profile->ops.at);

    StrId category = add_text(sheet, "step");
    FOR_EACH (step, &profile->steps) {
        uint32_t capture = profile->devices.at[step->device].capture;
        StrId name = add_text(sheet, arena_printf(&sheet->arena, "Step %" PRId64, step->number));
        *VEC_ADD(&sheet->arena, &sheet->bars) = (Bar){sheet_time(builder, capture, step->start_ps),
                                                      sheet_time(builder, capture, step->end_ps),
                                                      name,
                                                      category,
                                                      step->device,
                                                      NO_ROW};
    }
}

static SheetLane lane_of_track(Builder *builder, const Track *track)
{
    return (SheetLane){process_of(builder, track->capture, track->device),
                       profile_text(builder->sheet->profile, track->name), track->kind == KIND_COUNTER};
}

static void add_bars(Builder *builder)
{
    Sheet *sheet = builder->sheet;
    const Profile *profile = sheet->profile;
    list_bars(builder);

    uint32_t *track_of = ARENA_ARRAY(&builder->scratch, uint32_t, sheet->bars.count);
    for (size_t i = 0; i < sheet->bars.count; i++)
        track_of[i] = sheet->bars.at[i].lane;
    Buckets tracks =
        buckets_build(&builder->scratch, track_of, sheet->bars.count, profile->devices.count + profile->tracks.count);

    VEC_RESERVE(&sheet->arena, &sheet->edges, 2 * sheet->bars.count);
    for (uint32_t i = 0; i < profile->devices.count; i++)
        nest_bars(sheet, bucket_of(&tracks, i),
                  (SheetLane){process_of(builder, profile->devices.at[i].capture, i), .name = str_of("Steps")});
    for (size_t i = 0; i < profile->tracks.count; i++)
        nest_bars(sheet, bucket_of(&tracks, profile->devices.count + i),
                  lane_of_track(builder, &profile->tracks.at[i]));
}

/* ---- Counters ---- */

static void add_counters(Builder *builder)
{
    Sheet *sheet = builder->sheet;
    const Profile *profile = sheet->profile;
    uint32_t *lanes = ARENA_ARRAY(&builder->scratch, uint32_t, profile->tracks.count);
    FOR_EACH (sample, &profile->counters) {
        const Track *track = &profile->tracks.at[sample->track];
        if (!lanes[sample->track])
            lanes[sample->track] = add_lane(sheet, lane_of_track(builder, track)) + 1;
        *VEC_ADD(&sheet->arena, &sheet->readings) =
            (Reading){sheet_time(builder, track->capture, sample->time_ps), sample->value, lanes[sample->track] - 1};
    }
}

static void add_memory(Builder *builder, bool is_reserved)
{
    Sheet *sheet = builder->sheet;
    const Profile *profile = sheet->profile;
    Map lanes = {0};
    FOR_EACH (event, &profile->memory) {
        int64_t bytes = is_reserved ? event->reserved_bytes : event->allocated_bytes;
        uint32_t capture = profile->devices.at[event->device].capture;
        if (bytes == NO_VALUE)
            continue;

        uint32_t *lane = map_at(&lanes, &builder->scratch, key_of_pair(event->device, event->pool));
        if (!*lane) {
            const char *name =
                arena_printf(&sheet->arena, "Memory %s, %s (bytes)", is_reserved ? "reserved" : "allocated",
                             profile_text(profile, event->pool).at);
            *lane = add_lane(sheet, (SheetLane){process_of(builder, capture, event->device), str_of(name), true}) + 1;
        }
        *VEC_ADD(&sheet->arena, &sheet->readings) =
            (Reading){sheet_time(builder, capture, event->time_ps), (double)bytes, *lane - 1};
    }
}

void sheet_build(Sheet *sheet, const Profile *profile, const int64_t *shifts_ps)
{
    *sheet = (Sheet){.profile = profile};
    Builder builder = {.sheet = sheet};
    for (StrId id = 0; id < profile->strings.texts.count; id++)
        *VEC_ADD(&sheet->arena, &sheet->texts) = profile_text(profile, id);

    list_processes(&builder);
    set_clock(&builder, shifts_ps);
    add_bars(&builder);
    add_counters(&builder);
    add_memory(&builder, false);
    add_memory(&builder, true);
    arena_free(&builder.scratch);
}

void sheet_free(Sheet *sheet)
{
    arena_free(&sheet->arena);
}
