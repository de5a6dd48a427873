/* The capture, its operators, counters and memory, and the order of the other stages. */
#include <stdlib.h>

#include "base/sort.h"
#include "capture/chrome_layout.h"
#include "import/chrome/filler.h"

/* 11 days. A clock of the trace's own is kept as it is up to here, so that the ranks of one host stay aligned. */
#define OWN_CLOCK_SPAN_NS INT64_C(1000000000000000)

static Filler begin(const ChromeTrace *trace, Profile *profile, uint32_t capture)
{
    Filler filler = {
        .trace = trace,
        .log = &trace->log,
        .profile = profile,
        .capture = capture,
        .first_device = profile->devices.count,
        .known_device_end = profile->devices.count,
        .first_track = profile->tracks.count,
        .first_slice = profile->slices.count,
        .first_flow = profile->flows.count,
        .first_op = profile->ops.count,
        .shift_ns = trace->start_ns ? trace->base_ns - profile->origin_ns
                                    : -(trace->first_ns / OWN_CLOCK_SPAN_NS * OWN_CLOCK_SPAN_NS),
    };
    filler.strings = ARENA_ARRAY(&filler.scratch, StrId, trace->log.strings.texts.count);
    return filler;
}

static void build_timeline(Filler *filler)
{
    explain_sites(filler);
    lay_out_slices(filler);
    link_slices(filler);
    find_callers(filler);
}

static Op op_of_slice(Filler *filler, uint32_t row)
{
    const Slice *slice = &filler->slices[row];
    const Meaning *meaning = meaning_of_slice(filler, row);
    uint32_t first = (uint32_t)filler->first_slice;
    uint32_t launch = filler->launches[row] || meaning->role != ROLE_WORK ? filler->launches[row] : filler->causes[row];

    Op op = {slice->start_ps,
             slice->end_ps,
             NO_VALUE,
             NO_VALUE,
             meaning->device,
             first + row,
             launch ? first + launch - 1 : NO_ROW,
             .name = slice->name};
    const TraceArgument *occupancy = trace_argument(filler->log, event_of_slice(filler, row), ARG_OCCUPANCY);
    op.occupancy = occupancy && occupancy->number > 0 && occupancy->number <= 100 ? (float)occupancy->number : 0;
    process_of(filler, &filler->lanes.at[meaning->lane])->dialect->describe(filler, row, &op);
    return op;
}

/* Without an accelerator, the host's operators are the device's. */
static void add_ops(Filler *filler)
{
    bool has_accelerator = filler->has_accelerator;
    for (uint32_t row = 0; row < filler->slice_count; row++) {
        Role role = meaning_of_slice(filler, row)->role;
        if (role == ROLE_STEP || role == ROLE_DEVICE_STEP)
            *VEC_ADD(&filler->scratch, &filler->marks) = row;
        if (role != ROLE_WORK && role != ROLE_HOST_WORK && (role != ROLE_OPERATOR || has_accelerator))
            continue;

        Op op = op_of_slice(filler, row);
        if (op.kind)
            PROFILE_ADD(filler->profile, ops, op);
    }

    if (filler->dialect->finish)
        filler->dialect->finish(filler);
}

static uint32_t counter_track(Filler *filler, Map *tracks, const TraceEvent *event, StrId series)
{
    uint32_t *known = map_at(tracks, &filler->scratch, key_of_pair(event->site, series));
    if (!*known) {
        const Meaning *meaning = &filler->meanings[event->site];
        Str name = profile_text(filler->profile, meaning->name), part = filler_text(filler, series);
        if (!str_is(part, "value") && !str_equal(part, name))
            name = str_of(arena_printf(&filler->scratch, "%s (%s)", name.at, part.at));
        *known = filler_track(filler, meaning->device, KIND_COUNTER, NO_VALUE, name) + 1;
    }
    return *known - 1;
}

static void add_samples(Filler *filler, bool with_memory)
{
    const TraceLog *log = filler->log;
    Profile *profile = filler->profile;
    size_t first_sample = profile->counters.count, first_memory = profile->memory.count;
    Map tracks = {0};

    FOR_EACH (event, &log->events) {
        const Meaning *meaning = &filler->meanings[event->site];
        if (meaning->role == ROLE_MEMORY && with_memory)
            kineto_add_memory(filler, event);

        for (uint32_t i = 0; log->sites.at[event->site].phase == 'C' && i < event->argument_count; i++) {
            const TraceArgument *value = &log->arguments.at[event->first_argument + i];
            CounterSample sample = {filler_time(filler, event), value->number,
                                    counter_track(filler, &tracks, event, value->text)};
            PROFILE_ADD(profile, counters, sample);
            if (with_memory && filler->dialect == &ascend_dialect)
                ascend_add_memory(filler, meaning, sample.time_ps, sample.value);
        }
    }

    if (profile->counters.count > first_sample)
        sort_by_member(profile->counters.at + first_sample, profile->counters.count - first_sample,
                       sizeof(CounterSample), offsetof(CounterSample, time_ps), sizeof(int64_t), true);
    if (profile->memory.count > first_memory)
        sort_by_member(profile->memory.at + first_memory, profile->memory.count - first_memory, sizeof(MemoryEvent),
                       offsetof(MemoryEvent, time_ps), sizeof(int64_t), true);
}

static void describe_capture(Filler *filler)
{
    Capture *capture = &filler->profile->captures.at[filler->capture];
    capture->path = filler_word(filler, filler->trace->path);
    capture->format = filler_word(filler, filler->dialect->format);
    if (filler->dialect == &xla_dialect)
        capture->host = filler_keep(filler, chrome_host_name(filler->trace->path));
    kineto_describe_capture(filler);

    capture->start_ps = capture->end_ps = filler_time(filler, &(TraceEvent){.start_ns = filler->trace->first_ns});
    for (size_t i = 0; i < filler->slice_count; i++)
        capture->end_ps = MAX(capture->end_ps, filler->slices[i].end_ps);
}

/* The operators are found through the timeline, so it is made even where it is not wanted. */
static void drop_timeline(Filler *filler, size_t first_sample)
{
    Profile *profile = filler->profile;
    profile->tracks.count = filler->first_track;
    profile->slices.count = filler->first_slice;
    profile->flows.count = filler->first_flow;
    profile->counters.count = first_sample;
    for (size_t i = filler->first_op; i < profile->ops.count; i++)
        profile->ops.at[i].slice = profile->ops.at[i].launch = NO_ROW;
}

void chrome_fill_profile(const ChromeTrace *trace, Detail detail, Profile *profile)
{
    size_t first_sample = profile->counters.count;
    profile->origin_ns = profile->captures.count && profile->origin_ns ? profile->origin_ns : trace->start_ns;
    Filler filler = begin(trace, profile, PROFILE_ADD(profile, captures, (Capture){.rank = NO_VALUE}));

    build_timeline(&filler);
    describe_capture(&filler);
    add_ops(&filler);
    add_samples(&filler, true);
    add_steps(&filler);

    if (!(detail & DETAIL_TIMELINE))
        drop_timeline(&filler, first_sample);
    arena_free(&filler.scratch);
}

/* ---- For operators that are known already ---- */

/* Tables round their times to a quarter of a microsecond. */
enum { MATCH_TOLERANCE_PS = 600000 };

typedef VEC(SortEntry) Starts;

/* The nearest that has no slice yet, and of those one with the same name. */
static Op *match_op(Filler *filler, const Starts *starts, const Op *seen)
{
    size_t first;
    PARTITION_POINT(first, starts->count, i, starts->at[i].key < sort_key_signed(seen->start_ps - MATCH_TOLERANCE_PS));

    Op *best = NULL;
    int64_t least = INT64_MAX;
    for (size_t i = first; i < MIN(starts->count, first + 256); i++) {
        Op *op = &filler->profile->ops.at[starts->at[i].item];
        int64_t late_ps = op->start_ps - seen->start_ps;
        if (late_ps > MATCH_TOLERANCE_PS)
            break;

        int64_t distance = llabs(late_ps) + (op->name == seen->name ? 0 : 2 * MATCH_TOLERANCE_PS);
        bool is_alike = op->name == seen->name ||
                        (op->kind == seen->kind && llabs(op->end_ps - seen->end_ps) <= MATCH_TOLERANCE_PS);
        if (op->slice == NO_ROW && op->device == seen->device && is_alike && distance < least) {
            best = op;
            least = distance;
        }
    }
    return best;
}

void chrome_add_timeline(const ChromeTrace *trace, Profile *profile)
{
    Filler filler = begin(trace, profile, profile_last_row(profile->captures.count));
    while (filler.first_device && profile->devices.at[filler.first_device - 1].capture == filler.capture)
        filler.first_device--;
    filler.has_one_device = profile->devices.count == filler.first_device + 1;

    Starts starts = {0};
    for (size_t end = profile->ops.count; end && profile->ops.at[end - 1].device >= filler.first_device; end--)
        *VEC_ADD(&filler.scratch, &starts) =
            (SortEntry){sort_key_signed(profile->ops.at[end - 1].start_ps), (uint32_t)end - 1};
    sort_entries(starts.at, starts.count);

    build_timeline(&filler);
    add_samples(&filler, false);
    for (uint32_t row = 0; row < filler.slice_count; row++) {
        Op seen = meaning_of_slice(&filler, row)->role == ROLE_WORK ? op_of_slice(&filler, row) : (Op){0};
        Op *known = seen.kind ? match_op(&filler, &starts, &seen) : NULL;
        if (known) {
            known->slice = seen.slice;
            known->launch = seen.launch;
            known->bytes = known->bytes == NO_VALUE ? seen.bytes : known->bytes;
        }
    }
    arena_free(&filler.scratch);
}
