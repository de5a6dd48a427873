/* One profile's summary: its devices, their periods and stalls, and their collectives. */
#include "analysis/summary_reduce.h"

#include "analysis/collectives.h"
#include "analysis/words.h"

/* Stalls that cost less of a device's time lose their subject. */
#define MINOR_SHARE 0.005

/* Smaller transfers measure a link's latency, and not its bandwidth. */
enum { LEAST_RATED_BYTES = 256 * 1024 };

static void add_shares(TimeShares *shares, const TimeShares *more)
{
    shares->total += more->total;
    for (TimePart part = 0; part < TIME_PARTS; part++)
        shares->parts[part] += more->parts[part];
}

/* A step can begin before the device's first work, so idle time is what remains. */
static TimeShares shares_within(const TimeSplit *split, Interval window)
{
    TimeShares shares = {.total = (double)(window.end - window.start)};
    double busy = 0;
    for (TimePart part = 0; part < TIME_PARTS; part++) {
        shares.parts[part] = part == TIME_IDLE ? 0 : (double)intervals_length_within(&split->parts[part], window);
        busy += part == TIME_COMMUNICATION ? 0 : shares.parts[part];
    }
    shares.parts[TIME_IDLE] = shares.total - busy;
    return shares;
}

static TimeShares stated_shares(const Step *step)
{
    TimeShares shares = {.total = (double)(step->end_ps - step->start_ps)};
    shares.parts[TIME_COMPUTE] = (double)step->compute_ps;
    shares.parts[TIME_COMMUNICATION] = (double)step->communication_ps;
    shares.parts[TIME_EXPOSED_COMMUNICATION] = (double)step->exposed_communication_ps;
    shares.parts[TIME_IDLE] = MAX(shares.total - (double)step->compute_ps - (double)step->exposed_communication_ps, 0);
    return shares;
}

static void add_period(Reducer *reducer, const StepSpan *window, const Step *step)
{
    DeviceSummary *device = reducer->device;
    const TimeSplit *split = &reducer->time->split;
    bool is_stated = step && step->compute_ps != NO_VALUE;
    TimeShares shares =
        is_stated ? stated_shares(step) : shares_within(split, (Interval){window->start_ps, window->end_ps});

    Period *period = VEC_ADD(&reducer->summary->arena, &reducer->summary->periods);
    *period = (Period){window->start_ps, window->end_ps, .number = window->number};
    memcpy(period->parts, shares.parts, sizeof shares.parts);
    add_shares(&device->in_periods, &shares);
    device->period_count++;
    device->period_ops += window->op_count;

    if (is_stated)
        add_shares(&device->active, &shares);
    if (step) {
        shares = is_stated ? shares : shares_within(split, (Interval){step->start_ps, step->end_ps});
        tally_add(&device->steps, shares.total);
        add_shares(&device->in_steps, &shares);
    }
}

static void add_periods(Reducer *reducer)
{
    const DeviceTime *time = reducer->time;
    DeviceSummary *device = reducer->device;
    reducer->is_chosen = ARENA_ARRAY(&reducer->scratch, bool, time->windows.count);
    device->first_period = (uint32_t)reducer->summary->periods.count;
    int64_t covered_ps = INT64_MAX;

    FOR_EACH (window, &time->windows) {
        const Step *step = window->step == NO_ROW ? NULL : &time->profile->steps.at[window->step];
        bool is_asked = number_set_holds(&reducer->summary->selection.steps, window->number);
        if (is_asked && !window->is_whole)
            device->cut_steps[window != time->windows.at] = window->number;
        if (!is_asked || !window->is_whole) {
            covered_ps = INT64_MAX;
            continue;
        }

        reducer->is_chosen[window - time->windows.at] = true;
        add_period(reducer, window, step);
        if (step) {
            device->between_steps_ps += step->start_ps > covered_ps ? (double)(step->start_ps - covered_ps) : 0;
            covered_ps = covered_ps == INT64_MAX ? step->end_ps : MAX(covered_ps, step->end_ps);
        }
    }
}

/* ---- Stalls ---- */

typedef struct {
    StallTotal total;
    size_t last_window; /* Plus one. */
    double detail_ps;
    Interval current; /* Stalls that touch count as one for the longest. */
} StallSum;

static void add_to_sum(StallSum *sum, const Stall *stall, size_t window, bool is_first)
{
    StallTotal *total = &sum->total;
    double length = (double)(stall->end_ps - stall->start_ps);
    total->total_ps += length;
    total->idle_ps += stall->is_idle ? length : 0;
    total->first_period_ps += is_first ? length : 0;
    total->periods += sum->last_window != window + 1;
    sum->last_window = window + 1;

    sum->current =
        (Interval){sum->current.end == stall->start_ps ? sum->current.start : stall->start_ps, stall->end_ps};
    if (sum->current.end - sum->current.start > total->longest.end - total->longest.start)
        total->longest = sum->current;
}

static void keep_stalls(Reducer *reducer, const StallSum *sums, size_t count)
{
    Summary *summary = reducer->summary;
    StallTotal minor[KIND_COUNT] = {0};
    reducer->device->first_stall = (uint32_t)summary->stalls.count;

    for (const StallSum *sum = sums; sum < sums + count; sum++) {
        StallTotal total = sum->total, *joined = &minor[total.cause];
        if (total.cause == KIND_COMPILATION) { /* Its many phases are one total, named after the longest. */
            total.subject = total.detail;
            total.detail = STR_EMPTY;
        }

        if (total.subject && total.total_ps >= reducer->device->in_periods.total * MINOR_SHARE) {
            total.subject = reducer_text(reducer, total.subject);
            total.detail = sum->detail_ps > total.total_ps / 2 ? reducer_text(reducer, total.detail) : STR_EMPTY;
            *VEC_ADD(&summary->arena, &summary->stalls) = total;
            continue;
        }

        bool is_longer = total.longest.end - total.longest.start > joined->longest.end - joined->longest.start;
        bool says_more = !total.subject && sum->detail_ps > total.total_ps / 2;
        *joined = (StallTotal){total.cause,
                               .detail = says_more ? reducer_text(reducer, total.detail) : joined->detail,
                               .periods = MAX(joined->periods, total.periods),
                               joined->total_ps + total.total_ps,
                               joined->idle_ps + total.idle_ps,
                               joined->first_period_ps + total.first_period_ps,
                               is_longer ? total.longest : joined->longest};
    }

    /* A profile of totals alone does not say. */
    if (!reducer->time->ops.count && reducer->device->period_count)
        minor[KIND_UNTRACED] = (StallTotal){KIND_UNTRACED, .idle_ps = reducer->device->in_periods.parts[TIME_IDLE]};
    for (Kind cause = 0; cause < KIND_COUNT; cause++)
        if (minor[cause].cause)
            *VEC_ADD(&summary->arena, &summary->stalls) = minor[cause];
    reducer->device->stall_count = (uint32_t)summary->stalls.count - reducer->device->first_stall;
}

static void add_stalls(Reducer *reducer)
{
    VEC(StallSum) sums = {0};
    Map rows = {0};
    Tallies details = {0};
    size_t window = 0, first = SIZE_MAX;

    FOR_EACH (stall, &reducer->time->stalls) {
        if (!reducer_chooses(reducer, &window, stall->start_ps))
            continue;

        uint32_t row = map_number(&rows, &reducer->scratch,
                                  key_of_pair(stall->cause, stall->cause == KIND_COMPILATION ? 0 : stall->subject));
        if (row == sums.count)
            *VEC_ADD(&reducer->scratch, &sums) =
                (StallSum){.total = {stall->cause, .subject = stall->subject}, .current.end = INT64_MIN};
        first = MIN(first, window);
        add_to_sum(&sums.at[row], stall, window, window == first);
        StrId detail = stall->cause == KIND_COMPILATION ? stall->subject : stall->detail;
        if (detail)
            tally_add(tally_of(&details, &reducer->scratch, key_of_pair(row, detail)),
                      (double)(stall->end_ps - stall->start_ps));
    }

    FOR_EACH (detail, &details.groups) {
        StallSum *sum = &sums.at[detail->key >> 32];
        sum->total.detail = detail->total > sum->detail_ps ? (StrId)detail->key : sum->total.detail;
        sum->detail_ps = MAX(sum->detail_ps, detail->total);
    }
    keep_stalls(reducer, sums.at, sums.count);
}

/* ---- Collectives and links ---- */

static void add_meetings(Reducer *reducer)
{
    static const char *const symmetric[] = {"allreduce",      "all_reduce", "all-reduce",    "allgather",
                                            "all_gather",     "all-gather", "reducescatter", "reduce_scatter",
                                            "reduce-scatter", NULL};
    const Profile *profile = reducer->profile;
    CollectiveRuns runs = collective_runs(&reducer->scratch, profile, reducer->time->ops);
    uint32_t row = reducer_device_row(reducer);
    size_t window = 0;

    FOR_EACH (run, &runs) {
        const Op *op = &profile->ops.at[run->op];
        int64_t length_ps = op->end_ps - op->start_ps;
        bool is_symmetric = contains_any(profile_text(profile, op->type ? op->type : op->name), symmetric);
        if (reducer_chooses(reducer, &window, op->start_ps))
            summary_add_meeting(reducer->summary, &(Meeting){run->key, 1, row, row, is_symmetric, length_ps, op->end_ps,
                                                             NO_VALUE, (double)length_ps});
    }
}

/* These take each device's row in the summary, or NO_ROW. */

static void add_links(Summary *summary, const Profile *profile, const uint32_t *rows, Arena *scratch)
{
    double *bytes = ARENA_ARRAY(scratch, double, summary->devices.count),
           *seconds = ARENA_ARRAY(scratch, double, summary->devices.count);
    FOR_EACH (link, &profile->links) {
        uint32_t row = rows[link->device];
        if (row == NO_ROW || link->busy_ps <= 0 || link->bytes / MAX(link->transfers, 1) < LEAST_RATED_BYTES)
            continue;

        DeviceSummary *device = &summary->devices.at[row];
        double rate = (double)link->bytes * 1e12 / (double)link->busy_ps;
        bytes[row] += (double)link->bytes;
        seconds[row] += (double)link->busy_ps / 1e12;
        device->link_bytes_per_s = bytes[row] / seconds[row];
        device->best_link_bytes_per_s = MAX(device->best_link_bytes_per_s, rate);
        if (device->worst_link_bytes_per_s == 0 || rate < device->worst_link_bytes_per_s) {
            device->worst_link_bytes_per_s = rate;
            device->worst_link_peer = link->peer_rank;
        }
    }
}

static void add_clocks(Summary *summary, const Profile *profile, const uint32_t *rows, Arena *scratch)
{
    bool *is_clock = ARENA_ARRAY(scratch, bool, profile->tracks.count);
    FOR_EACH (track, &profile->tracks)
        is_clock[track - profile->tracks.at] = track->kind == KIND_COUNTER && track->device != NO_ROW &&
                                               rows[track->device] != NO_ROW &&
                                               str_contains_any_case(profile_text(profile, track->name), "(mhz)");

    Samples *clocks = ARENA_ARRAY(scratch, Samples, summary->devices.count);
    FOR_EACH (sample, &profile->counters)
        if (is_clock[sample->track])
            *VEC_ADD(scratch, &clocks[rows[profile->tracks.at[sample->track].device]]) = sample->value;
    for (size_t i = 0; i < summary->devices.count; i++)
        summary->devices.at[i].clock_mhz = DISTRIBUTION_OF(&clocks[i]).p50;
}

/* Other processes may share the device, so its whole use counts only when nothing else is known. */
static void add_memory(Summary *summary, const Profile *profile, const uint32_t *rows, Arena *scratch)
{
    bool *has_own = ARENA_ARRAY(scratch, bool, profile->devices.count);
    FOR_EACH (event, &profile->memory)
        has_own[event->device] |= event->pool != KIND_WHOLE_DEVICE;

    FOR_EACH (event, &profile->memory) {
        if (rows[event->device] == NO_ROW || (event->pool == KIND_WHOLE_DEVICE && has_own[event->device]))
            continue;

        DeviceSummary *device = &summary->devices.at[rows[event->device]];
        if (MAX(event->reserved_bytes, event->allocated_bytes) > device->peak_memory_bytes) {
            device->peak_memory_bytes = MAX(event->reserved_bytes, event->allocated_bytes);
            device->peak_memory_time_ps = event->time_ps;
        }
    }
}

/* ---- The whole ---- */

static DeviceSummary describe_device(Reducer *reducer, const DeviceTime *time)
{
    const Device *device = &time->profile->devices.at[time->device];
    const Capture *capture = &time->profile->captures.at[device->capture];
    DeviceSummary described = {
        .id = time->device,
        .capture = device->capture,
        .number = device->number,
        .rank = capture->rank,
        .partial = capture->partial,
        .has_host = time->host->is_traced,
        .op_count = time->ops.count,
        .span = time->ops.count ? time->split.span : (Interval){capture->start_ps, capture->end_ps},
        .cut_steps = {NO_VALUE, NO_VALUE},
        .peak_memory_bytes = NO_VALUE,
        .peak_memory_time_ps = NO_VALUE,
        .memory_bytes = device->memory_bytes,
    };

    /* One at a time, so that they are numbered in this order. */
    described.name = reducer_text(reducer, device->name);
    described.vendor = reducer_text(reducer, device->vendor);
    described.host = reducer_text(reducer, capture->host);
    described.path = reducer_text(reducer, capture->path);
    described.format = reducer_text(reducer, capture->format);
    described.settings = reducer_text(reducer, capture->settings);
    if (time->ops.count)
        described.active = shares_within(&time->split, time->split.span);
    return described;
}

static void add_device(void *context, const DeviceTime *time)
{
    Reducer *reducer = context;
    if (reducer->rows[time->device] == NO_ROW)
        return;

    reducer->time = time;
    reducer->device = VEC_ADD(&reducer->summary->arena, &reducer->summary->devices);
    *reducer->device = describe_device(reducer, time);
    add_periods(reducer);
    add_stalls(reducer);
    add_meetings(reducer);
    reduce_series(reducer);
    arena_reset(&reducer->scratch);
}

/* Returns how many. */
static uint32_t choose_devices(const Summary *one, const Profile *profile, size_t first_device, uint32_t *rows)
{
    uint32_t count = 0;
    for (size_t i = 0; i < profile->devices.count; i++) {
        int64_t rank = profile->captures.at[profile->devices.at[i].capture].rank;
        rows[i] = number_set_holds(&one->selection.ranks, rank == NO_VALUE ? (int64_t)(first_device + i) : rank)
                      ? count++
                      : NO_ROW;
    }
    return count;
}

void summary_reduce(Summary *one, const Profile *profile, size_t first_device)
{
    one->origin_ns = profile->origin_ns;
    one->capture_count = profile->captures.count;
    one->devices_seen = profile->devices.count;
    one->has_service = profile->requests.count || profile->batches.count;
    if (one->has_service)
        one->service = service_of(profile, &one->objective);

    Arena arena = {0};
    Reducer reducer = {one, profile, .rows = ARENA_ARRAY(&arena, uint32_t, profile->devices.count),
                       string_copier(&arena, &one->strings, &profile->strings)};
    if (choose_devices(one, profile, first_device, reducer.rows)) {
        device_times(profile, add_device, &reducer);
        add_links(one, profile, reducer.rows, &arena);
        add_clocks(one, profile, reducer.rows, &arena);
        add_memory(one, profile, reducer.rows, &arena);
    }
    arena_free(&reducer.scratch);
    arena_free(&arena);
}
