#include "analysis/collectives.h"

#include "analysis/words.h"
#include "base/sort.h"

/* A device's capture's rank; without one, its place among the profile's devices. */
static int64_t device_rank(const Profile *profile, uint32_t device)
{
    int64_t rank = profile->captures.at[profile->devices.at[device].capture].rank;
    return rank == NO_VALUE ? (int64_t)device : rank;
}

/* Ranks issue a group's collectives in one order. A kernel's name may differ between them, so the type stands for it,
 * unless the name holds a sequence number, as Ascend's do. */
static uint64_t series_of(const Profile *profile, const Op *op)
{
    Str name = profile_text(profile, op->name), type = profile_text(profile, op->type);
    bool is_numbered = type.len && str_starts_with(name, type.at) && without_number(name).len < name.len;
    return text_hash(text_hash(0, profile_text(profile, op->group)), is_numbered || !type.len ? name : type);
}

CollectiveRuns collective_runs(Arena *arena, const Profile *profile, Bucket ops)
{
    CollectiveRuns runs = {0};
    for (size_t i = 0; i < ops.count; i++)
        if (profile->ops.at[ops.at[i]].kind == KIND_COMMUNICATION)
            *VEC_ADD(arena, &runs) = (CollectiveRun){sort_key_signed(profile->ops.at[ops.at[i]].start_ps), ops.at[i]};
    VEC_SORT_BY(&runs, key);

    Map counts = {0};
    FOR_EACH (run, &runs) {
        uint64_t series = series_of(profile, &profile->ops.at[run->op]);
        run->key = series + (*map_at(&counts, arena, series))++ * KEY_SPREAD;
    }
    return runs;
}

typedef struct {
    int64_t shortest_ps, last_rank, ranks;
} Meeting;

static void settle(CollectivePart *part, const Meeting *meeting)
{
    bool has_met = meeting->ranks > 1;
    part->ranks = meeting->ranks;
    part->last_rank = has_met ? meeting->last_rank : NO_VALUE;
    part->transfer_ps = has_met ? meeting->shortest_ps : NO_VALUE;
    part->wait_ps = has_met ? part->end_ps - part->start_ps - meeting->shortest_ps : NO_VALUE;
    if (part->bytes > 0 && meeting->shortest_ps > 0)
        part->gigabytes_per_s = (double)part->bytes * 1e3 / (double)meeting->shortest_ps;
}

CollectiveParts collective_parts(Arena *arena, const Profile *profile)
{
    Arena scratch = {0};
    uint32_t *device_of = ARENA_ARRAY(&scratch, uint32_t, profile->ops.count);
    for (size_t i = 0; i < profile->ops.count; i++)
        device_of[i] = profile->ops.at[i].kind == KIND_COMMUNICATION ? profile->ops.at[i].device : NO_GROUP;
    Buckets ops = buckets_build(&scratch, device_of, profile->ops.count, profile->devices.count);

    CollectiveParts parts = {0};
    VEC(Meeting) meetings = {0};
    Map numbers = {0};
    for (uint32_t device = 0; device < profile->devices.count; device++) {
        CollectiveRuns runs = collective_runs(&scratch, profile, bucket_of(&ops, device));
        FOR_EACH (run, &runs) {
            const Op *op = &profile->ops.at[run->op];
            uint32_t number = map_number(&numbers, &scratch, run->key);
            if (number == meetings.count)
                *VEC_ADD(&scratch, &meetings) = (Meeting){.shortest_ps = INT64_MAX};

            Meeting *meeting = &meetings.at[number];
            int64_t rank = device_rank(profile, device);
            if (op->end_ps - op->start_ps < meeting->shortest_ps)
                *meeting = (Meeting){op->end_ps - op->start_ps, rank, meeting->ranks};
            meeting->ranks++;
            *VEC_ADD(arena, &parts) = (CollectivePart){op->start_ps,  op->end_ps, number,   rank,     op->bytes,
                                                       .op = run->op, device,     op->name, op->type, op->group};
        }
    }

    FOR_EACH (part, &parts)
        settle(part, &meetings.at[part->number]);
    arena_free(&scratch);
    return parts;
}
