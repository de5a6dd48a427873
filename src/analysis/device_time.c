#include "analysis/device_time.h"

#include "base/pool.h"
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

typedef struct {
    const Profile *profile;
    const HostActivity *hosts; /* For each capture. */
    Buckets ops, steps;
    const bool *has_steps; /* For each capture. */
    DeviceTimeVisitor *visit;
    void *context;
} Devices;

static void time_device(void *context, size_t device, Buffer *scratch, Turn *turn)
{
    (void)scratch;
    const Devices *all = context;
    uint32_t capture = all->profile->devices.at[device].capture;
    Arena arena = {0};
    DeviceTime time = {all->profile, &all->hosts[capture], (uint32_t)device, .ops = bucket_of(&all->ops, device)};

    order_by_start(all->profile, time.ops);
    split_time(&arena, &time);
    find_windows(&arena, &time, bucket_of(&all->steps, device), all->has_steps[capture]);
    if (time.ops.count && time.windows.count) {
        PathGaps gaps = find_critical_path(&arena, &time);
        explain_gaps(&arena, &time, &gaps);
    }

    turn_begin(turn);
    all->visit(all->context, &time);
    turn_end(turn);
    arena_free(&arena);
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

    ordered_for(profile->devices.count, time_device, &(Devices){profile, hosts, ops, steps, has_steps, visit, context});
    arena_free(&shared);
}
