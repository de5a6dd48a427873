/* Hosts number their steps apart, so steps are matched by when they ran. The host with the shortest capture leads. */
#include "import/xplane/host_stats.h"

typedef struct {
    uint32_t number;
    const RunStep *steps;
    size_t count;
    Span *spans, whole;
    int64_t shift; /* The leader's step that its first one matches. */
} HostSteps;

static HostSteps steps_of(const OpStats *stats, uint32_t number, Arena *arena)
{
    const StatsHost *host = &stats->hosts.at[number];
    HostSteps result = {number, host->step_count ? &stats->steps.at[host->first_step] : NULL, host->step_count,
                        .spans = ARENA_ARRAY(arena, Span, host->step_count)};
    for (size_t i = 0; i < result.count; i++) {
        for (size_t k = 0; k < result.steps[i].core_count; k++) {
            const CoreStep *core = &stats->cores.at[result.steps[i].first_core + k];
            result.spans[i] = span_cover(
                result.spans[i], (Span){(int64_t)core->start_ps, (int64_t)(core->start_ps + core->duration_ps)});
        }
        result.whole = span_cover(result.whole, result.spans[i]);
    }
    return result;
}

/* The shift at which its steps overlap the leader's most. */
static int64_t best_shift(const HostSteps *host, const HostSteps *leader, Arena *arena)
{
    if (!host->count || !leader->count)
        return 0;

    uint64_t *overlaps = ARENA_ARRAY(arena, uint64_t, host->count + leader->count) + host->count;
    for (int64_t own = 0, led = 0; own < (int64_t)host->count && led < (int64_t)leader->count;) {
        Span a = host->spans[own], b = leader->spans[led],
             both = {MAX(a.start_ps, b.start_ps), MIN(a.end_ps, b.end_ps)};
        overlaps[led - own] += both.start_ps < both.end_ps ? span_length(both) : 0;
        own += a.end_ps <= b.end_ps;
        led += b.end_ps <= a.end_ps;
    }

    int64_t best = 0;
    for (int64_t shift = 1; shift < (int64_t)leader->count; shift++)
        best = overlaps[shift] > overlaps[best] ? shift : best;
    for (int64_t shift = -1; shift > -(int64_t)host->count; shift--)
        best = overlaps[shift] > overlaps[best] ? shift : best;
    return best;
}

static void join_step(OpStats *stats, const CoreStep *cores, RunStep *joined, const HostSteps *host, int64_t led)
{
    const RunStep *step = &host->steps[led - host->shift];
    for (size_t i = step->first_core; i < step->first_core + step->core_count; i++) {
        *VEC_ADD(&stats->arena, &stats->cores) = cores[i];
        VEC_LAST(&stats->cores)->core += host->number * CORES_PER_HOST;
    }
    joined->core_count += step->core_count;
    program_work_add(&joined->work, &step->work);
}

void join_steps_of_hosts(OpStats *stats)
{
    Arena scratch = {0};
    VEC(HostSteps) hosts = {0};

    /* A host without a device among some that have one only coordinates. */
    for (uint32_t i = 0; i < stats->hosts.count; i++)
        if (stats->hosts.at[i].has_device || stats->facts.hardware <= HARDWARE_CPU)
            *VEC_ADD(&scratch, &hosts) = steps_of(stats, i, &scratch);

    const HostSteps *leader = hosts.at;
    FOR_EACH (host, &hosts)
        leader = span_length(host->whole) < span_length(leader->whole) ? host : leader;

    int64_t first = 0, end = leader ? (int64_t)leader->count : 0;
    FOR_EACH (host, &hosts) {
        host->shift = host == leader ? 0 : best_shift(host, leader, &scratch);
        first = MAX(first, host->shift);
        end = MIN(end, host->shift + (int64_t)host->count);
    }

    const CoreStep *cores = stats->cores.at;
    stats->facts.steps_never_meet = first > end;
    stats->cores = (__typeof__(stats->cores)){0};
    stats->steps = (__typeof__(stats->steps)){0};
    for (int64_t led = first; led < end; led++) {
        RunStep joined = {(uint32_t)(led - first), .first_core = (uint32_t)stats->cores.count};
        FOR_EACH (host, &hosts)
            join_step(stats, cores, &joined, host, led);
        *VEC_ADD(&stats->arena, &stats->steps) = joined;
    }
    arena_free(&scratch);
}
