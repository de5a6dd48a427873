/* The critical path, walked backward from a device's last work.
 *
 * Profiles do not say what an operator waited for, so the walk goes by times. It follows the device's main streams and
 * its collectives, and work on another stream only when something started, or a sync returned, as that work ended.
 * Where an operator was launched after the one before it had ended, the host was late. The path then stays on the host,
 * and shortening operators saves nothing, back to the last time that the host waited for the device. */
#include "analysis/device_time.h"

#include "base/sort.h"
#include "base/text.h"

#define BACK_TO_BACK_PS INT64_C(10000000)
#define HANDOVER_PS INT64_C(50000000) /* From one stream to another. */
#define QUIET_PS INT64_C(200000000)

/* A main stream runs at least this share of the operators that the busiest one does. */
#define MAIN_SHARE 0.34

/* How far back a stream's last operator is looked for, among those of other streams. */
enum { MOST_SKIPPED = 256 };

typedef struct {
    DeviceTime *time;
    Arena *arena;
    SortEntry *by_end;
    bool *is_main; /* For each track, and lastly for operators without one. */
    VEC(int64_t) launches;
    size_t spell, launch, window; /* Where the last search for each ended. */
} Walk;

static const Op *op_at(const Walk *walk, size_t position)
{
    return &walk->time->profile->ops.at[walk->by_end[position].item];
}

static size_t track_of(const Walk *walk, const Op *op)
{
    const Profile *profile = walk->time->profile;
    return op->slice == NO_ROW ? profile->tracks.count : profile->slices.at[op->slice].track;
}

static const Slice *launch_of(const Walk *walk, const Op *op)
{
    return op->launch == NO_ROW ? NULL : &walk->time->profile->slices.at[op->launch];
}

/* Where the host's processors are the device, the input pipeline's operators are among the device's. */
static bool prepares_input(const Profile *profile, size_t track)
{
    return track < profile->tracks.count &&
           str_starts_with(profile_text(profile, profile->tracks.at[track].name), "tf_data");
}

static void prepare(Walk *walk, Arena *scratch)
{
    const Profile *profile = walk->time->profile;
    Bucket ops = walk->time->ops;
    size_t *counts = ARENA_ARRAY(scratch, size_t, profile->tracks.count + 1), most = 0;
    VEC(size_t) tracks = {0};
    walk->is_main = ARENA_ARRAY(scratch, bool, profile->tracks.count + 1);
    walk->by_end = ARENA_ARRAY(scratch, SortEntry, ops.count);

    for (size_t i = 0; i < ops.count; i++) {
        const Op *op = &profile->ops.at[ops.at[i]];
        size_t track = track_of(walk, op), *count = &counts[track];
        if (!walk->is_main[track])
            *VEC_ADD(scratch, &tracks) = track;
        walk->is_main[track] = true;

        walk->by_end[i] = (SortEntry){sort_key_signed(op->end_ps), ops.at[i]};
        *count += op->kind == KIND_COMPUTE;
        most = MAX(most, *count);
        if (op->launch != NO_ROW)
            *VEC_ADD(scratch, &walk->launches) = launch_of(walk, op)->start_ps;
    }
    sort_entries(walk->by_end, ops.count);
    sort_by_member(walk->launches.at, walk->launches.count, sizeof(int64_t), 0, sizeof(int64_t), true);

    /* Without launches, nothing tells that work was not waited for. */
    FOR_EACH (track, &tracks)
        walk->is_main[*track] = !prepares_input(profile, *track) &&
                                (!walk->launches.count || (double)counts[*track] >= (double)most * MAIN_SHARE);
}

static bool is_followed(const Walk *walk, const Op *op)
{
    return op->kind == KIND_COMMUNICATION || walk->is_main[track_of(walk, op)];
}

/* The first that ends after `time_ps`, or NULL. */
static const HostSpell *spell_after(Walk *walk, int64_t time_ps)
{
    const HostSpells *spells = &walk->time->host->spells;
    PARTITION_POINT_NEAR(walk->spell, spells->count, i, spells->at[i].end_ps <= time_ps);
    return walk->spell < spells->count ? &spells->at[walk->spell] : NULL;
}

/* Whether a sync, or a copy that blocks, was under way when `op` ended. */
static bool is_awaited(Walk *walk, const Op *op)
{
    const HostSpell *spell = spell_after(walk, op->end_ps - MIN(BACK_TO_BACK_PS, (op->end_ps - op->start_ps) / 2));
    return spell && spell->start_ps <= op->end_ps && spell->end_ps - op->end_ps <= QUIET_PS &&
           (spell->doing.cause == KIND_SYNC || (spell->doing.cause == KIND_COPYING && op->kind == KIND_TRANSFER));
}

/* Many waits leave no trace. A host that had long launched nothing was waiting if it went on soon after `op` ended, or
 * if it was in no traced code at all. */
static bool host_waited_for(Walk *walk, const Op *op, int64_t resumed_ps)
{
    PARTITION_POINT_NEAR(walk->launch, walk->launches.count, i, walk->launches.at[i] <= op->end_ps);
    int64_t quiet_ps = walk->launch ? op->end_ps - walk->launches.at[walk->launch - 1] : 0;
    if (quiet_ps >= QUIET_PS) {
        const HostSpell *spell = spell_after(walk, op->end_ps);
        if (resumed_ps - op->end_ps < quiet_ps / 2 || !spell || spell->start_ps >= op->end_ps)
            return true;
    }
    return is_awaited(walk, op);
}

/* The position of what the operator at `position` came after, plus one; or 0. */
static size_t find_predecessor(Walk *walk, size_t position)
{
    const Op *op = op_at(walk, position);
    size_t end = position;
    int64_t latest_ps = op->start_ps + MIN(BACK_TO_BACK_PS, (op->end_ps - op->start_ps) / 2);
    if (end && op_at(walk, end - 1)->end_ps > latest_ps)
        PARTITION_POINT(end, position, i, op_at(walk, i)->end_ps <= latest_ps);

    size_t side = 0;
    for (size_t at = end; at && end - at < MOST_SKIPPED; at--) {
        const Op *other = op_at(walk, at - 1);
        if (track_of(walk, other) == track_of(walk, op) || is_followed(walk, other))
            return side && op->start_ps - other->end_ps > BACK_TO_BACK_PS ? side : at;

        const Slice *launch = launch_of(walk, op);
        bool hands_over = op->start_ps - other->end_ps <= HANDOVER_PS &&
                          (launch ? launch->start_ps < other->end_ps : walk->time->has_launches);
        side = !side && (hands_over || is_awaited(walk, other)) ? at : side;
    }
    return side ? side : end > MOST_SKIPPED ? end : 0;
}

static size_t find_last(Walk *walk)
{
    size_t at = walk->time->ops.count;
    while (at > 1 && !is_followed(walk, op_at(walk, at - 1)) && !is_awaited(walk, op_at(walk, at - 1)))
        at--;
    return at;
}

/* Parts come last first, and are cut at the edges of steps. */
static void add_part(Walk *walk, int64_t start_ps, int64_t end_ps, uint32_t op)
{
    DeviceTime *time = walk->time;
    PARTITION_POINT_NEAR(walk->window, time->windows.count, i, time->windows.at[i].end_ps <= end_ps);
    size_t end = MIN(walk->window + 1, time->windows.count);
    for (; end && time->windows.at[end - 1].end_ps > start_ps; end--) {
        const StepSpan *window = &time->windows.at[end - 1];
        PathPart part = {
            MAX(start_ps, window->start_ps), MIN(end_ps, window->end_ps), window->number, 0, time->device, op};
        PathPart *later = time->path.count ? VEC_LAST(&time->path) : NULL;
        if (!window->is_whole || part.start_ps >= part.end_ps)
            continue;

        if (later && later->op == op && later->start_ps == part.end_ps && later->step == part.step)
            later->start_ps = part.start_ps;
        else
            *VEC_ADD(walk->arena, &time->path) = part;
    }
}

static void measure_parts(DeviceTime *time)
{
    FOR_EACH (part, &time->path) {
        Kind kind = part->op == NO_ROW ? KIND_COMPUTE : time->profile->ops.at[part->op].kind;
        const Intervals *exposed =
            &time->split.parts[kind == KIND_TRANSFER ? TIME_TRANSFER : TIME_EXPOSED_COMMUNICATION];
        part->exposed_ps = kind == KIND_COMPUTE
                               ? part->end_ps - part->start_ps
                               : intervals_length_within(exposed, (Interval){part->start_ps, part->end_ps});
    }
}

#define REVERSE(vec)                                      \
    for (size_t i_ = 0; i_ < (vec)->count / 2; i_++) {    \
        __typeof__(*(vec)->at) kept_ = (vec)->at[i_];     \
        (vec)->at[i_] = (vec)->at[(vec)->count - 1 - i_]; \
        (vec)->at[(vec)->count - 1 - i_] = kept_;         \
    }

PathGaps find_critical_path(Arena *arena, DeviceTime *time)
{
    Arena scratch = {0};
    Walk walk = {time, arena, .by_end = NULL};
    prepare(&walk, &scratch);

    PathGaps gaps = {0};
    int64_t now_ps = VEC_LAST(&time->windows)->end_ps;
    uint32_t next = NO_ROW;
    bool is_on_device = true;
    for (size_t at = find_last(&walk); at; at = find_predecessor(&walk, at - 1)) {
        const Op *op = op_at(&walk, at - 1);
        const Slice *launch = next == NO_ROW ? NULL : launch_of(&walk, &time->profile->ops.at[next]);
        bool is_late = launch && now_ps - op->end_ps > BACK_TO_BACK_PS && launch->end_ps > op->end_ps - BACK_TO_BACK_PS;
        if (next == NO_ROW && walk.launches.count)
            is_on_device = now_ps - op->end_ps <= QUIET_PS || host_waited_for(&walk, op, now_ps);
        else if (is_late || !is_on_device)
            is_on_device = is_late ? host_waited_for(&walk, op, now_ps) : is_awaited(&walk, op);

        if (op->end_ps < now_ps) {
            *VEC_ADD(arena, &gaps) = (PathGap){op->end_ps, now_ps, next};
            if (is_late || !is_on_device || !launch)
                add_part(&walk, op->end_ps, now_ps, NO_ROW);
        }

        next = walk.by_end[at - 1].item;
        add_part(&walk, op->start_ps, MIN(op->end_ps, now_ps), is_on_device ? next : NO_ROW);
        now_ps = MIN(now_ps, op->start_ps);
    }

    *VEC_ADD(arena, &gaps) = (PathGap){MIN(time->windows.at->start_ps, now_ps), now_ps, next};
    add_part(&walk, time->windows.at->start_ps, now_ps, NO_ROW);
    REVERSE(&gaps)
    REVERSE(&time->path)
    measure_parts(time);
    arena_free(&scratch);
    return gaps;
}
