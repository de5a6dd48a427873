#include "analysis/summary.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/op_names.h"
#include "base/sort.h"

void summary_init(Summary *summary)
{
    *summary = (Summary){0};
    interner_init(&summary->strings, &summary->arena);
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        intern_text(&summary->strings, kind_name(kind));
}

void summary_free(Summary *summary)
{
    arena_free(&summary->arena);
}

/* ---- Merging ---- */

void series_merge(Series *series, const Series *other)
{
    if (other->longest.end - other->longest.start > series->longest.end - series->longest.start) {
        series->longest = other->longest;
        series->device = other->device;
        series->source = other->source;
        series->unit = other->unit;
    }

    series->count += other->count;
    series->total_ps += other->total_ps;
    series->squares += other->squares;
    series->run_squares += other->run_squares;
    series->critical_ps += other->critical_ps;
    series->flops += other->flops;
    series->rated_ps += other->rated_ps;
    series->ideal_ps += other->ideal_ps;
    series->occupied_ps += other->occupied_ps;
    series->occupancy_ps += other->occupancy_ps;
    series->least_shapes = MIN(series->least_shapes - 1, other->least_shapes - 1) + 1;
    series->most_shapes = MAX(series->most_shapes, other->most_shapes);
}

void summary_add_series(Summary *summary, const Series *series)
{
    uint64_t key = key_of_pair(series->name, series->scope) * KEY_SPREAD + (series->category << 2 | series->side);
    uint32_t row = placed_number(&summary->series_rows, &summary->arena, key, MAX(series->name, series->scope));
    if (row == summary->series.count)
        *VEC_ADD(&summary->arena, &summary->series) = *series;
    else
        series_merge(&summary->series.at[row], series);
}

void summary_add_meeting(Summary *summary, const Meeting *meeting)
{
    uint32_t row = map_number(&summary->meeting_rows, &summary->arena, meeting->key);
    if (row == summary->meetings.count) {
        *VEC_ADD(&summary->arena, &summary->meetings) = *meeting;
        return;
    }

    Meeting *all = &summary->meetings.at[row];
    all->ranks += meeting->ranks;
    all->total_ps += meeting->total_ps;
    all->last_in = meeting->shortest_ps < all->shortest_ps ? meeting->last_in : all->last_in;
    all->shortest_ps = MIN(all->shortest_ps, meeting->shortest_ps);
    all->last_out = meeting->latest_end_ps > all->latest_end_ps ? meeting->last_out : all->last_out;
    all->next_latest_end_ps =
        MAX(MIN(all->latest_end_ps, meeting->latest_end_ps), MAX(all->next_latest_end_ps, meeting->next_latest_end_ps));
    all->latest_end_ps = MAX(all->latest_end_ps, meeting->latest_end_ps);
}

typedef struct {
    Summary *summary;
    const Summary *one;
    int64_t shift_ps;
    uint32_t first_device;
    StringCopier texts;
} Merger;

static void move_text(const Merger *merger, StrId *id)
{
    *id = string_copied(&merger->texts, *id);
}

static void move_time(const Merger *merger, int64_t *time_ps)
{
    const int64_t reach_ps = PROFILE_REACH_NS * 1000;
    if (*time_ps != NO_VALUE)
        *time_ps = MAX(-reach_ps, MIN(*time_ps + merger->shift_ps, reach_ps));
}

static void move_span(const Merger *merger, Interval *span)
{
    move_time(merger, &span->start);
    move_time(merger, &span->end);
}

static void merge_devices(const Merger *merger)
{
    Summary *summary = merger->summary;
    FOR_EACH (own, &merger->one->devices) {
        DeviceSummary device = *own;
        StrId *texts[] = {&device.name, &device.vendor, &device.host, &device.path, &device.format, &device.settings};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            move_text(merger, texts[i]);
        move_span(merger, &device.span);
        move_time(merger, &device.peak_memory_time_ps);

        device.id += (uint32_t)summary->devices_seen;
        device.capture += (uint32_t)summary->capture_count;
        device.first_period += (uint32_t)summary->periods.count;
        device.first_stall += (uint32_t)summary->stalls.count;
        *VEC_ADD(&summary->arena, &summary->devices) = device;
    }

    FOR_EACH (own, &merger->one->periods) {
        Period period = *own;
        move_time(merger, &period.start_ps);
        move_time(merger, &period.end_ps);
        *VEC_ADD(&summary->arena, &summary->periods) = period;
    }
    FOR_EACH (own, &merger->one->stalls) {
        StallTotal stall = *own;
        move_text(merger, &stall.subject);
        move_text(merger, &stall.detail);
        move_span(merger, &stall.longest);
        *VEC_ADD(&summary->arena, &summary->stalls) = stall;
    }
}

static void merge_totals(const Merger *merger)
{
    Summary *summary = merger->summary;
    FOR_EACH (own, &merger->one->series) {
        Series series = *own;
        StrId *texts[] = {&series.name, &series.scope, &series.stable_name, &series.source, &series.unit};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            move_text(merger, texts[i]);
        move_span(merger, &series.longest);
        series.device += merger->first_device;
        summary_add_series(summary, &series);
    }

    FOR_EACH (own, &merger->one->meetings) {
        Meeting meeting = *own;
        meeting.last_in += merger->first_device;
        meeting.last_out += merger->first_device;
        move_time(merger, &meeting.latest_end_ps);
        move_time(merger, &meeting.next_latest_end_ps);
        summary_add_meeting(summary, &meeting);
    }

    FOR_EACH (group, &merger->one->ops.groups) {
        StrId name = (StrId)group->key;
        move_text(merger, &name);
        tally_merge(tally_of(&summary->ops, &summary->arena, key_of_pair((StrId)(group->key >> 32), name)), group);
    }
}

void summary_merge(Summary *summary, const Summary *one)
{
    summary->origin_ns = summary->origin_ns ? summary->origin_ns : one->origin_ns;
    int64_t shift_ns = one->origin_ns ? one->origin_ns / 2 - summary->origin_ns / 2 : 0;
    shift_ns = shift_ns > PROFILE_REACH_NS / 4 || shift_ns < -PROFILE_REACH_NS / 4 || !one->origin_ns
                   ? 0
                   : one->origin_ns - summary->origin_ns;

    Arena scratch = {0};
    Merger merger = {summary, one, shift_ns * 1000, (uint32_t)summary->devices.count,
                     string_copier(&scratch, &summary->strings, &one->strings)};
    merge_devices(&merger);
    merge_totals(&merger);
    arena_free(&scratch);

    summary->capture_count += one->capture_count;
    summary->devices_seen += one->devices_seen;
    if (one->has_service) {
        summary->has_service = true;
        summary->service = one->service;
    }
}

void summary_add(Summary *summary, const Profile *profile)
{
    if (!summary->capture_count) {
        summary_reduce(summary, profile, 0);
        return;
    }

    Summary one;
    summary_init(&one);
    one.objective = summary->objective;
    one.selection = summary->selection;

    summary_reduce(&one, profile, summary->devices_seen);
    summary_merge(summary, &one);
    summary_free(&one);
}

void summary_finish(Summary *summary)
{
    tallies_rank(&summary->ops);
}

/* ---- Questions ---- */

bool summary_check_selection(const Summary *summary, const char *path, Error *err)
{
    if (summary->selection.ranks.count && !summary->devices.count)
        return error_set(err, STATUS_INVALID, "%s: none of its %zu devices has such a rank", path,
                         summary->devices_seen);
    if (summary->selection.steps.count && !summary->periods.count)
        return error_set(err, STATUS_INVALID,
                         "%s: it has no whole step with such a number; the SQL table `steps` lists those it has", path);
    return true;
}

TimeShares summary_mean_period(const Summary *summary)
{
    TimeShares mean = {0};
    FOR_EACH (device, &summary->devices) {
        mean.total += device->in_periods.total;
        for (TimePart part = 0; part < TIME_PARTS; part++)
            mean.parts[part] += device->in_periods.parts[part];
    }

    double count = (double)MAX(summary->periods.count, 1);
    mean.total /= count;
    for (TimePart part = 0; part < TIME_PARTS; part++)
        mean.parts[part] /= count;
    return mean;
}

bool summary_has_steps(const Summary *summary)
{
    FOR_EACH (device, &summary->devices)
        if (device->steps.count)
            return true;
    return false;
}

OpOverviews summary_op_overviews(Arena *arena, const Summary *summary)
{
    OpOverviews overviews = {0};
    FOR_EACH (series, &summary->series) {
        if (series->side != SIDE_DEVICE)
            continue;

        uint32_t row =
            map_number(&overviews.rows, arena, key_of_pair(op_category_kind(series->category), series->name));
        if (row == overviews.list.count) {
            *VEC_ADD(arena, &overviews.list) = (OpOverview){*series, series->total_ps, 1};
            continue;
        }

        OpOverview *overview = &overviews.list.at[row];
        StrId source = overview->all.source;
        series_merge(&overview->all, series);
        overview->all.source = source;
        overview->scope_count++;
        if (series->total_ps > overview->largest_ps) {
            overview->largest_ps = series->total_ps;
            overview->all.scope = series->scope;
            overview->all.source = series->source;
            overview->all.category = series->category;
        }
    }
    return overviews;
}

const OpOverview *op_overview_of(const OpOverviews *overviews, const Tally *op)
{
    uint32_t row = map_find_number(&overviews->rows, op->key);
    return row == UINT32_MAX ? NULL : &overviews->list.at[row];
}

double series_roofline(const Series *series)
{
    return series->rated_ps > series->total_ps / 2 ? series->ideal_ps / series->rated_ps : NAN;
}

double series_occupancy(const Series *series)
{
    return series->occupied_ps > series->total_ps / 2 ? series->occupancy_ps / series->occupied_ps : NAN;
}

static uint64_t most_idle_first(const void *stall)
{
    return sort_key_descending(((const StallTotal *)stall)->idle_ps);
}

IdleCauses summary_idle_causes(Arena *arena, const Summary *summary)
{
    IdleCauses causes = {0};
    Map rows = {0};
    FOR_EACH (stall, &summary->stalls) {
        uint32_t row = map_number(&rows, arena, key_of_pair(stall->cause, stall->subject));
        if (row == causes.count)
            *VEC_ADD(arena, &causes) = (StallTotal){stall->cause, .subject = stall->subject};
        causes.at[row].idle_ps += stall->idle_ps / (double)summary->periods.count;
    }

    VEC_KEEP_IF(&causes, cause, cause->idle_ps > 0);
    VEC_SORT(&causes, most_idle_first);
    return causes;
}
