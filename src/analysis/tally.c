#include "analysis/tally.h"

#include "base/sort.h"

void tally_merge(Tally *into, const Tally *other)
{
    into->min = into->count ? MIN(into->min, other->min) : other->min;
    into->max = into->count ? MAX(into->max, other->max) : other->max;
    into->total += other->total;
    into->count += other->count;
}

double tallies_total(const Tallies *tallies)
{
    double total = 0;
    FOR_EACH (group, &tallies->groups)
        total += group->total;
    return total;
}

static uint64_t by_total(const void *item)
{
    return sort_key_descending(((const Tally *)item)->total);
}

void tallies_rank(Tallies *tallies)
{
    VEC_SORT(&tallies->groups, by_total);
    tallies->numbers = (Map){0};
}
