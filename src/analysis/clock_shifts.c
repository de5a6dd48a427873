#include "analysis/clock_shifts.h"

#include <math.h>

#include "analysis/collectives.h"
#include "base/sort.h"
#include "base/text.h"

#define FURTHEST_PS (PROFILE_REACH_NS * 250)

/* A broadcast or a send may be over on one rank before another has begun. */
static bool needs_every_rank(const Profile *profile, const CollectivePart *part)
{
    Str type = profile_text(profile, part->type ? part->type : part->name);
    return str_contains_any_case(type, "all") ||
           (str_contains_any_case(type, "reduce") && str_contains_any_case(type, "scatter"));
}

/* Each part is held against the first rank of its collective, whose shift is known already. */
static int64_t shift_of(const Profile *profile, const CollectivePart *parts, size_t count,
                        const CollectivePart *const *firsts, const int64_t *shifts)
{
    Arena scratch = {0};
    VEC(SortEntry) lags = {0};
    size_t impossible = 0;
    uint32_t capture = profile->devices.at[parts->device].capture;

    for (const CollectivePart *part = parts; part < parts + count; part++) {
        const CollectivePart *first = firsts[part->number];
        uint32_t other = profile->devices.at[first->device].capture;
        double lag_ps = (double)first->end_ps - (double)part->end_ps + (double)shifts[other];
        if (other == capture || !needs_every_rank(profile, part) || fabs(lag_ps) > (double)FURTHEST_PS)
            continue;

        int64_t lag = first->end_ps - part->end_ps + shifts[other];
        impossible += lag > first->end_ps - first->start_ps || -lag > part->end_ps - part->start_ps;
        VEC_ADD(&scratch, &lags)->key = sort_key_signed(lag);
    }

    sort_entries(lags.at, lags.count);
    int64_t shift = 2 * impossible > lags.count ? (int64_t)sort_key_signed((int64_t)lags.at[lags.count / 2].key) : 0;
    arena_free(&scratch);
    return shift;
}

int64_t *clock_shifts(Arena *arena, const Profile *profile)
{
    int64_t *shifts = ARENA_ARRAY(arena, int64_t, profile->captures.count);
    Arena scratch = {0};
    CollectiveParts parts = profile->captures.count > 1 ? collective_parts(&scratch, profile) : (CollectiveParts){0};
    const CollectivePart **firsts = ARENA_ARRAY(&scratch, const CollectivePart *, parts.count);
    FOR_EACH (part, &parts)
        firsts[part->number] = firsts[part->number] ? firsts[part->number] : part;

    Map hosts = {0}; /* The ranks of a host share its clock. */
    for (size_t first = 0, end = 0; first < parts.count; first = end) {
        uint32_t capture = profile->devices.at[parts.at[first].device].capture;
        while (end < parts.count && profile->devices.at[parts.at[end].device].capture == capture)
            end++;

        StrId host = profile->captures.at[capture].host;
        uint32_t *neighbour = map_at(&hosts, &scratch, host);
        shifts[capture] = host && *neighbour ? shifts[*neighbour - 1]
                                             : shift_of(profile, parts.at + first, end - first, firsts, shifts);
        *neighbour = capture + 1;
    }

    arena_free(&scratch);
    return shifts;
}
