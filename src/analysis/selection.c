#include "analysis/selection.h"

#include <inttypes.h>

#include "base/text.h"

static bool parse_range(Str text, Interval *range)
{
    bool has_two_ends = str_find(text, "-") || str_find(text, ":");
    Str first = str_trim(str_split(&text, str_find(text, ":") ? ':' : '-')),
        last = has_two_ends ? str_trim(text) : first;
    *range = (Interval){0, INT64_MAX};
    return (first.len || last.len) && (!first.len || str_to_i64(first, &range->start)) &&
           (!last.len || str_to_i64(last, &range->end)) && range->start <= range->end;
}

bool number_set_parse(const char *text, const char *flag, NumberSet *set, Error *err)
{
    *set = (NumberSet){0};
    for (Str rest = str_of(text ? text : ""); text && (rest.len || !set->count); set->count++) {
        if (set->count == MOST_NUMBER_RANGES)
            return error_set(err, STATUS_INVALID, "--%s takes at most %d ranges", flag, MOST_NUMBER_RANGES);
        if (!parse_range(str_split(&rest, ','), &set->ranges[set->count]))
            return error_set(err, STATUS_INVALID,
                             "--%s takes numbers and rising ranges, as in 3, 2-5,9 or 10-; not '%s'", flag, text);
    }
    return true;
}

bool number_set_holds(const NumberSet *set, int64_t number)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ranges[i].start <= number && number <= set->ranges[i].end)
            return true;
    return !set->count;
}

void number_set_sql(Buffer *out, const NumberSet *set, const char *column)
{
    for (size_t i = 0; i < set->count; i++) {
        buffer_printf(out, "%s%s ", i ? " OR " : " AND (", column);
        if (set->ranges[i].end == INT64_MAX)
            buffer_printf(out, ">= %" PRId64, set->ranges[i].start);
        else
            buffer_printf(out, "BETWEEN %" PRId64 " AND %" PRId64, set->ranges[i].start, set->ranges[i].end);
    }
    buffer_text(out, set->count ? ")" : "");
}
