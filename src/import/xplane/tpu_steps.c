/* The steps of TPUs: each core's share of them, and one step's times over all cores. */
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "import/xplane/host_stats.h"

bool tpu_core_details(const XPlane *plane, uint32_t *ordinal, uint32_t *chip)
{
    XStats stats;
    xstats_read(&stats, plane, plane->stats, STATS_OF_PLANE);
    Str details = stat_bytes(&stats, STAT_CORE_DETAILS);
    *ordinal = (uint32_t)wire_find(details, TAG_VARINT(2)).scalar;
    *chip = (uint32_t)wire_find(details, TAG_VARINT(4)).scalar;
    return stat_has(&stats, STAT_CORE_DETAILS) && wire_is_whole(details);
}

/* ---- One step over all cores ---- */

static double milliseconds(uint64_t picoseconds)
{
    return (double)picoseconds / 1e9;
}

static uint64_t idle_on(const CoreStep *core)
{
    uint64_t idle_ps = core->duration_ps;
    for (TpuActivity activity = 0; activity < TPU_ACTIVITY_KINDS; activity++)
        idle_ps -= core->tpu_ps[activity];
    return idle_ps;
}

/* The core that spends least in an all-reduce waits for nobody, so what the others spend beyond that is waiting. */
static void time_reductions(const OpStats *stats, const CoreStep *cores, size_t count, TpuStepTimes *times)
{
    Arena scratch = {0};
    Map numbers = {0};
    VEC(uint64_t) shortest = {0};
    for (const CoreStep *core = cores; core < cores + count; core++) {
        for (size_t i = core->first_reduction; i < core->first_reduction + core->reduction_count; i++) {
            const Reduction *reduction = &stats->reductions.at[i];
            uint32_t number = map_number(&numbers, &scratch, reduction->id);
            if (number == shortest.count)
                *VEC_ADD(&scratch, &shortest) = reduction->duration_ps;
            shortest.at[number] = MIN(shortest.at[number], reduction->duration_ps);
        }
    }

    uint64_t longest_ps = 0;
    for (const CoreStep *core = cores; core < cores + count; core++) {
        uint64_t total_ps = 0, compute_ps = 0;
        for (size_t i = core->first_reduction; i < core->first_reduction + core->reduction_count; i++) {
            total_ps += stats->reductions.at[i].duration_ps;
            compute_ps += shortest.at[map_find_number(&numbers, stats->reductions.at[i].id)];
        }
        if (core->core < FIRST_SPARSE_CORE && total_ps > longest_ps) {
            longest_ps = total_ps;
            times->reduction_compute = milliseconds(compute_ps);
            times->reduction_sync = milliseconds(total_ps - compute_ps);
        }
    }
    arena_free(&scratch);
}

static void time_sparse_cores(const CoreStep *cores, size_t count, TpuStepTimes *times)
{
    uint64_t found = 0, step_ps = 0, idle_ps = 0, least_compute_ps = UINT64_MAX;
    for (const CoreStep *core = cores; core < cores + count; core++) {
        if (core->core < FIRST_SPARSE_CORE)
            continue;

        uint64_t idle = (uint64_t)MAX((int64_t)idle_on(core), 0);
        found++;
        step_ps += core->duration_ps;
        idle_ps += idle;
        least_compute_ps = MIN(least_compute_ps, core->duration_ps - idle);
    }

    if (found) {
        times->sparse_compute = milliseconds(least_compute_ps);
        times->sparse_idle = milliseconds(idle_ps / found);
        times->sparse_step = milliseconds(step_ps / found);
    }
}

TpuStepTimes tpu_step_times(const OpStats *stats, const RunStep *step)
{
    TpuStepTimes times = {0};
    const CoreStep *cores = step->core_count ? &stats->cores.at[step->first_core] : NULL;
    uint64_t found = 0, shortest_ps = UINT64_MAX, least_compute_ps = UINT64_MAX, outfeed_ps = 0;
    if (!cores)
        return times;

    for (const CoreStep *core = cores; core < cores + step->core_count; core++) {
        if (core->core >= FIRST_SPARSE_CORE)
            continue;

        const uint64_t *ps = core->tpu_ps;
        uint64_t wait_ps = ps[TPU_EMBEDDING_INFEED] - MIN(ps[TPU_EMBEDDING_INFEED], ps[TPU_EMBEDDING_OUTFEED]);
        shortest_ps = MIN(shortest_ps, core->duration_ps);
        least_compute_ps =
            MIN(least_compute_ps, ps[TPU_OTHER_WORK] + ps[TPU_EMBEDDING_INFEED] + ps[TPU_EMBEDDING_OUTFEED] - wait_ps);
        outfeed_ps += ps[TPU_OUTFEED];
        times.embedding_wait = MAX(times.embedding_wait, milliseconds(wait_ps));
        times.host_transfer = MAX(times.host_transfer, milliseconds(ps[TPU_HOST_TRANSFER]));
        if (ps[TPU_INFEED] > (times.longest_infeed ? times.longest_infeed->tpu_ps[TPU_INFEED] : 0))
            times.longest_infeed = core;

        double percent = 100.0 * (double)ps[TPU_INFEED] / (double)core->duration_ps;
        times.infeed_percent_min = found++ ? MIN(times.infeed_percent_min, percent) : percent;
        times.infeed_percent_max = MAX(times.infeed_percent_max, percent);
        times.infeed_percent_mean += percent;
    }

    if (found) {
        times.compute = milliseconds(least_compute_ps);
        times.infeed = times.longest_infeed ? milliseconds(times.longest_infeed->tpu_ps[TPU_INFEED]) : 0;
        times.outfeed = milliseconds(outfeed_ps / found);
        times.infeed_percent_mean /= (double)found;
        times.idle =
            MAX(milliseconds(shortest_ps) - tpu_step_busy_ms(&times), 0); /* The all-reduces are in the compute. */
    }
    time_reductions(stats, cores, step->core_count, &times);
    time_sparse_cores(cores, step->core_count, &times);
    return times;
}

/* ---- The steps of one host ---- */

typedef struct {
    const CoreGroups *groups;
    Map marks; /* For each group, its longest step on this core, as a position plus one. */
    const XSteps *steps;
    bool has_details;
    uint32_t ordinal;
} Member;

typedef VEC(Member) Members;

static const XStep *mark_of(const Member *member, int32_t group)
{
    uint32_t position = map_get(&member->marks, (uint32_t)group);
    return position && map_get(&member->groups->numbers, (uint32_t)group) ? &member->steps->at[position - 1] : NULL;
}

/* The cores that both mark a step and work in it. */
static Members list_members(Host *host, const CoreGroups *cores, size_t count)
{
    Members members = {0};
    for (const CoreGroups *core = cores; core < cores + count; core++) {
        Member member = {core, .steps = xplane_steps(host->space, core->plane)};
        uint32_t chip;
        if (core->plane->role != PLANE_SPARSE_CORE)
            member.has_details = tpu_core_details(core->plane, &member.ordinal, &chip);

        bool takes_part = false;
        for (uint32_t i = 0; i < member.steps->count; i++) {
            const XStep *step = &member.steps->at[i];
            uint32_t *longest = map_at(&member.marks, &host->scratch, (uint32_t)step->group);
            if (!*longest || span_length(step->on_device) > span_length(member.steps->at[*longest - 1].on_device))
                *longest = i + 1;
            takes_part |= mark_of(&member, step->group) != NULL;
        }
        if (takes_part)
            *VEC_ADD(&host->scratch, &members) = member;
    }
    return members;
}

static void add_core(Host *host, RunStep *step, const Member *member, Span window)
{
    OpStats *stats = host->stats;
    const XPlane *plane = member->groups->plane;
    const CoreGroup *group = &member->groups->groups.at[map_find_number(&member->groups->numbers, step->number)];
    bool is_sparse = plane->role == PLANE_SPARSE_CORE;
    window = is_sparse ? mark_of(member, group->group)->on_device : window;

    CoreStep core = {(uint32_t)plane->id + (is_sparse ? FIRST_SPARSE_CORE : 0),
                     .host = host->name,
                     .start_ps = (uint64_t)window.start_ps,
                     .duration_ps = span_length(window),
                     .first_reduction = (uint32_t)stats->reductions.count,
                     .reduction_count = (uint32_t)group->reductions.count,
                     .has_details = member->has_details,
                     .ordinal = member->ordinal};
    memcpy(core.tpu_ps, group->tpu_ps, sizeof core.tpu_ps);
    FOR_EACH (reduction, &group->reductions)
        *VEC_ADD(&stats->arena, &stats->reductions) = *reduction;

    *VEC_ADD(&stats->arena, &stats->cores) = core;
    step->core_count++;
    if (!is_sparse) {
        program_work_add(&step->work, &group->work);
        step->work.time_ps += MAX(group->op_ps, core.duration_ps);
    }
}

static void add_step(Host *host, const Members *members, int32_t group)
{
    Span window = {0};
    FOR_EACH (member, members) {
        const XStep *mark = mark_of(member, group);
        if (!mark)
            return;
        window = span_length(mark->on_device) > span_length(window) ? mark->on_device : window;
    }

    RunStep step = {(uint32_t)group, .first_core = (uint32_t)host->stats->cores.count};
    for (size_t i = 0; span_length(window) && i < members->count; i++)
        add_core(host, &step, &members->at[i], window);
    *VEC_ADD(&host->stats->arena, &host->stats->steps) = step;
}

static bool has_infeed_op(const CoreGroups *cores, size_t count)
{
    for (size_t i = 0; i < count; i++)
        FOR_EACH (group, &cores[i].groups)
            if (group->tpu_ps[TPU_INFEED] || group->tpu_ps[TPU_EMBEDDING_INFEED])
                return true;
    return false;
}

/* Where input comes as arguments and not through an infeed, idle time counts as input as far as the host spent it so.
 */
static void charge_input(Host *host, size_t first_step)
{
    OpStats *stats = host->stats;
    HostInput input = host_input_times(host);
    for (size_t i = first_step; i < stats->steps.count; i++) {
        const RunStep *step = &stats->steps.at[i];
        uint32_t number = map_find_number(&input.groups, step->number);
        double idle_ms = number == UINT32_MAX ? 0 : tpu_step_times(stats, step).idle;
        if (idle_ms < 1e-10)
            continue;

        double share = MIN(milliseconds(input.input_ps.at[number]) / idle_ms, 1);
        for (size_t k = step->first_core; k < step->first_core + step->core_count; k++)
            if (stats->cores.at[k].core < FIRST_SPARSE_CORE && (int64_t)idle_on(&stats->cores.at[k]) > 0)
                stats->cores.at[k].tpu_ps[TPU_INFEED] =
                    (uint64_t)truncate_to_int((double)idle_on(&stats->cores.at[k]) * share);
    }
}

void add_tpu_steps(Host *host, const CoreGroups *cores, size_t count)
{
    Members members = list_members(host, cores, count);
    if (!members.count)
        return;

    size_t first_step = host->stats->steps.count;
    CoreGroups first = *members.at->groups;
    VEC_DETACH(&host->scratch, &first.groups);
    VEC_SORT_BY(&first.groups, group);
    FOR_EACH (group, &first.groups)
        add_step(host, &members, group->group);

    if (host->space->host && !has_infeed_op(cores, count))
        charge_input(host, first_step);
}
