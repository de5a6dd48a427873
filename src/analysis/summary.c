#include "analysis/summary.h"

void summary_init(Summary *summary)
{
    *summary = (Summary){0};
    interner_init(&summary->strings, &summary->arena);
}

void summary_free(Summary *summary)
{
    arena_free(&summary->arena);
}

static StrId keep_text(Summary *summary, const Profile *profile, StrId id)
{
    return intern(&summary->strings, profile_text(profile, id));
}

static void add_shares(TimeShares *shares, const TimeSplit *split, Interval window)
{
    double busy = 0;
    for (TimePart part = 0; part < TIME_PARTS; part++) {
        double length = part == TIME_IDLE ? 0 : (double)intervals_length_within(&split->parts[part], window);
        shares->parts[part] += length;
        busy += part == TIME_COMMUNICATION ? 0 : length;
    }

    /* A step can begin before the device's first work, so idle time is what remains. */
    shares->total += (double)(window.end - window.start);
    shares->parts[TIME_IDLE] += (double)(window.end - window.start) - busy;
}

static void add_totals(TimeShares *shares, const Step *step)
{
    double length = (double)(step->end_ps - step->start_ps);
    shares->total += length;
    shares->parts[TIME_COMPUTE] += (double)step->compute_ps;
    shares->parts[TIME_COMMUNICATION] += (double)step->communication_ps;
    shares->parts[TIME_EXPOSED_COMMUNICATION] += (double)step->exposed_communication_ps;
    shares->parts[TIME_IDLE] += MAX(length - (double)step->compute_ps - (double)step->exposed_communication_ps, 0);
}

static void add_steps(DeviceSummary *devices, const Profile *profile, const TimeSplit *splits, Arena *scratch)
{
    Intervals *covered = ARENA_ARRAY(scratch, Intervals, profile->devices.count);
    FOR_EACH (step, &profile->steps) {
        Interval window = {step->start_ps, step->end_ps};
        tally_add(&devices[step->device].steps, (double)(window.end - window.start));
        if (step->compute_ps == NO_VALUE) {
            add_shares(&devices[step->device].in_steps, &splits[step->device], window);
        } else {
            add_totals(&devices[step->device].in_steps, step);
            add_totals(&devices[step->device].active, step);
        }
        *VEC_ADD(scratch, &covered[step->device]) = window;
    }

    for (size_t device = 0; device < profile->devices.count; device++) {
        intervals_unite(&covered[device]);
        for (size_t i = 1; i < covered[device].count; i++)
            devices[device].between_steps_ps += (double)(covered[device].at[i].start - covered[device].at[i - 1].end);
    }
}

static void add_time(DeviceSummary *devices, const Profile *profile, Arena *scratch)
{
    TimeSplit *splits = ARENA_ARRAY(scratch, TimeSplit, profile->devices.count);
    FOR_EACH (op, &profile->ops) {
        if (op->kind == KIND_CONTROL)
            continue;

        TimePart part = op->kind == KIND_COMPUTE    ? TIME_COMPUTE
                        : op->kind == KIND_TRANSFER ? TIME_TRANSFER
                                                    : TIME_COMMUNICATION;
        *VEC_ADD(scratch, &splits[op->device].parts[part]) = (Interval){op->start_ps, op->end_ps};
        devices[op->device].op_count++;
    }

    for (size_t device = 0; device < profile->devices.count; device++) {
        splits[device].span = INTERVAL_NONE;
        time_split_finish(&splits[device], scratch);
        if (devices[device].op_count)
            add_shares(&devices[device].active, &splits[device], splits[device].span);
    }
    add_steps(devices, profile, splits, scratch);
}

/* Other processes may share the device, so its whole use counts only when nothing else is known. */
static void add_memory(DeviceSummary *devices, const Profile *profile, Arena *scratch)
{
    bool *has_own = ARENA_ARRAY(scratch, bool, profile->devices.count);
    FOR_EACH (event, &profile->memory)
        has_own[event->device] |= event->pool != KIND_WHOLE_DEVICE;

    FOR_EACH (event, &profile->memory) {
        int64_t *peak = &devices[event->device].peak_memory_bytes;
        if (event->pool != KIND_WHOLE_DEVICE || !has_own[event->device])
            *peak = MAX(*peak, MAX(event->reserved_bytes, event->allocated_bytes));
    }
}

static void add_ops(Summary *summary, const Profile *profile, Arena *scratch)
{
    Tallies ops = {0};
    FOR_EACH (op, &profile->ops)
        if (op->kind != KIND_CONTROL)
            tally_add(tally_of(&ops, scratch, key_of_pair(op->kind, op->type ? op->type : op->name)),
                      (double)(op->end_ps - op->start_ps));

    FOR_EACH (group, &ops.groups) {
        StrId kind = keep_text(summary, profile, (StrId)(group->key >> 32));
        StrId name = keep_text(summary, profile, (StrId)group->key);
        tally_merge(tally_of(&summary->ops, &summary->arena, key_of_pair(kind, name)), group);
    }
}

void summary_add(Summary *summary, const Profile *profile)
{
    size_t first = summary->devices.count;
    summary->capture_count += profile->captures.count;

    FOR_EACH (device, &profile->devices) {
        const Capture *capture = &profile->captures.at[device->capture];
        DeviceSummary added = {
            .name = keep_text(summary, profile, device->name),
            .host = keep_text(summary, profile, capture->host),
            .path = keep_text(summary, profile, capture->path),
            .number = device->number,
            .rank = capture->rank,
            .partial = capture->partial,
            .peak_memory_bytes = NO_VALUE,
        };
        *VEC_ADD(&summary->arena, &summary->devices) = added;
    }
    if (profile->requests.count || profile->batches.count) {
        summary->has_service = true;
        summary->service = service_of(profile, &summary->objective);
    }
    if (!profile->devices.count)
        return;

    Arena scratch = {0};
    add_time(summary->devices.at + first, profile, &scratch);
    add_memory(summary->devices.at + first, profile, &scratch);
    add_ops(summary, profile, &scratch);
    arena_free(&scratch);
}

void summary_finish(Summary *summary)
{
    tallies_rank(&summary->ops);
}
