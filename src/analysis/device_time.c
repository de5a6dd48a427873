#include "analysis/device_time.h"

#include "base/sort.h"

/* The bucket's items are this module's own. */
static void order_by_start(const Profile *profile, Bucket ops)
{
    size_t ordered = 1;
    while (ordered < ops.count &&
           profile->ops.at[ops.at[ordered - 1]].start_ps <= profile->ops.at[ops.at[ordered]].start_ps)
        ordered++;
    if (ordered >= ops.count)
        return;

    Arena scratch = {0};
    SortEntry *order = ARENA_ARRAY(&scratch, SortEntry, ops.count);
    for (size_t i = 0; i < ops.count; i++)
        order[i] = (SortEntry){sort_key_signed(profile->ops.at[ops.at[i]].start_ps), ops.at[i]};
    sort_entries(order, ops.count);
    for (size_t i = 0; i < ops.count; i++)
        ((uint32_t *)ops.at)[i] = order[i].item;
    arena_free(&scratch);
}

static void split_time(Arena *arena, DeviceTime *time)
{
    for (size_t i = 0; i < time->ops.count; i++) {
        const Op *op = &time->profile->ops.at[time->ops.at[i]];
        TimePart part = op->kind == KIND_COMPUTE    ? TIME_COMPUTE
                        : op->kind == KIND_TRANSFER ? TIME_TRANSFER
                                                    : TIME_COMMUNICATION;
        *VEC_ADD(arena, &time->split.parts[part]) = (Interval){op->start_ps, op->end_ps};
        time->has_launches |= op->launch != NO_ROW;
    }
    time->split.span = INTERVAL_NONE;
    time_split_finish(&time->split, arena);
}

void device_times(const Profile *profile, DeviceTimeVisitor *visit, void *context)
{
    if (!profile->devices.count)
        return;

    Arena shared = {0};
    const HostActivity *hosts = host_activities(&shared, profile);
    uint32_t *device_of = ARENA_ARRAY(&shared, uint32_t, MAX(profile->ops.count, profile->steps.count));
    for (size_t i = 0; i < profile->ops.count; i++)
        device_of[i] = profile->ops.at[i].kind == KIND_CONTROL ? NO_GROUP : profile->ops.at[i].device;
    Buckets ops = buckets_build(&shared, device_of, profile->ops.count, profile->devices.count);
    for (size_t i = 0; i < profile->steps.count; i++)
        device_of[i] = profile->steps.at[i].device;
    Buckets steps = buckets_build(&shared, device_of, profile->steps.count, profile->devices.count);

    bool *has_steps = ARENA_ARRAY(&shared, bool, profile->captures.count);
    FOR_EACH (step, &profile->steps)
        has_steps[profile->devices.at[step->device].capture] = true;

    for (uint32_t device = 0; device < profile->devices.count; device++) {
        Arena arena = {0};
        DeviceTime time = {profile, &hosts[profile->devices.at[device].capture], device,
                           .ops = bucket_of(&ops, device)};
        order_by_start(profile, time.ops);
        split_time(&arena, &time);
        find_windows(&arena, &time, bucket_of(&steps, device), has_steps[profile->devices.at[device].capture]);
        if (time.ops.count && time.windows.count) {
            PathGaps gaps = find_critical_path(&arena, &time);
            explain_gaps(&arena, &time, &gaps);
        }

        visit(context, &time);
        arena_free(&arena);
    }
    arena_free(&shared);
}
