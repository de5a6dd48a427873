#include "base/text.h"

#include <ctype.h>
#include <strings.h>

#include "base/double.h"

int str_compare(Str a, Str b)
{
    int order = MIN(a.len, b.len) ? memcmp(a.at, b.at, MIN(a.len, b.len)) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

int compare_strs(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

int compare_c_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool str_equal_any_case(Str a, Str b)
{
    return a.len == b.len && (!a.len || strncasecmp(a.at, b.at, a.len) == 0);
}

bool str_starts_any_case(Str text, const char *prefix)
{
    bool differs_at_once = text.len && *prefix && (*text.at ^ *prefix) & ~('a' ^ 'A');
    return !differs_at_once && str_equal_any_case((Str){text.at, MIN(text.len, strlen(prefix))}, str_of(prefix));
}

bool str_is_among(Str text, const char *list, char separator)
{
    for (Str rest = str_of(list); rest.len;)
        if (str_equal(str_split(&rest, separator), text))
            return true;
    return false;
}

bool str_starts_with_any(Str text, const char *const *prefixes)
{
    while (*prefixes && !str_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool str_ends_with_any(Str text, const char *const *suffixes)
{
    while (*suffixes && !str_ends_with(text, *suffixes))
        suffixes++;
    return *suffixes;
}

/* Most names lack even a needle's first letter, and `memmem` takes longer to set up than to search them. */
const char *str_find(Str text, const char *needle)
{
    const char *first = !text.len ? NULL : *needle ? memchr(text.at, *needle, text.len) : text.at;
    return first ? memmem(first, text.len - (size_t)(first - text.at), needle, strlen(needle)) : NULL;
}

bool str_has_part_any_case(Str text, Str part)
{
    for (size_t i = 0; part.len && i + part.len <= text.len; i++)
        if (strncasecmp(text.at + i, part.at, part.len) == 0)
            return true;
    return !part.len;
}

bool str_cut_prefix(Str *text, const char *prefix)
{
    if (!str_starts_with(*text, prefix))
        return false;
    *text = str_skip(*text, strlen(prefix));
    return true;
}

bool str_cut_suffix(Str *text, const char *suffix)
{
    if (!str_ends_with(*text, suffix))
        return false;
    text->len -= strlen(suffix);
    return true;
}

Str str_split(Str *rest, char separator)
{
    if (!rest->len)
        return *rest;

    const char *found = memchr(rest->at, separator, rest->len);
    Str head = {rest->at, found ? (size_t)(found - rest->at) : rest->len};
    *rest = str_skip(*rest, head.len + (found != NULL));
    return head;
}

bool str_cut_through(Str *text, const char *needle)
{
    const char *found = str_find(*text, needle);
    if (found)
        *text = str_skip(*text, (size_t)(found - text->at) + strlen(needle));
    return found;
}

Str str_take_digits(Str *text)
{
    Str digits = {text->at, 0};
    while (digits.len < text->len && text->at[digits.len] >= '0' && text->at[digits.len] <= '9')
        digits.len++;
    *text = str_skip(*text, digits.len);
    return digits;
}

bool str_cut_number(Str *text, const char *separator, uint64_t *number)
{
    Str head = *text;
    while (head.len && head.at[head.len - 1] >= '0' && head.at[head.len - 1] <= '9')
        head.len--;

    Str digits = str_skip(*text, head.len);
    if (!str_cut_suffix(&head, separator) || !str_to_u64(digits, number))
        return false;

    *text = head;
    return true;
}

Str str_before_last(Str text, char separator)
{
    for (size_t i = text.len; i-- > 0;)
        if (text.at[i] == separator)
            return (Str){text.at, i};
    return (Str){text.at, 0};
}

Str str_after_last(Str text, char separator)
{
    size_t start = text.len;
    while (start && text.at[start - 1] != separator)
        start--;
    return str_skip(text, start);
}

Str str_trim(Str text)
{
    while (text.len && isspace((unsigned char)text.at[0]))
        text = str_skip(text, 1);
    while (text.len && isspace((unsigned char)text.at[text.len - 1]))
        text.len--;
    return text;
}

bool str_to_u64(Str text, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned digit = (unsigned char)text.at[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }

    if (text.len)
        *value = sum;
    return text.len > 0;
}

bool str_to_i64(Str text, int64_t *value)
{
    return !str_find(text, ".") && str_to_scaled(text, 0, value);
}

bool str_to_double(Str text, double *value)
{
    return text.len && double_parse(text.at, text.len, value);
}

bool str_to_scaled(Str text, int scale, int64_t *value)
{
    bool negative = str_cut_prefix(&text, "-");
    uint64_t sum;
    if (!str_to_u64(str_split(&text, '.'), &sum))
        return false;

    for (size_t i = 0; i < MAX(text.len, (size_t)scale); i++) {
        unsigned digit = i < text.len ? (unsigned char)text.at[i] - (unsigned)'0' : 0;
        if (digit > 9)
            return false;
        if (i < (size_t)scale && (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum)))
            return false;
    }

    if (sum > INT64_MAX)
        return false;
    *value = negative ? -(int64_t)sum : (int64_t)sum;
    return true;
}

int32_t utf8_take(Str *rest)
{
    static const int32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)rest->at;
    size_t length = at[0] < 0x80 ? 1 : at[0] < 0xC0 ? 0 : at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : at[0] < 0xF8 ? 4 : 0;

    bool valid = length && length <= rest->len;
    int32_t code = length == 1 ? at[0] : at[0] & (0x7F >> length);
    for (size_t i = 1; valid && i < length; i++) {
        valid = (at[i] & 0xC0) == 0x80;
        code = code << 6 | (at[i] & 0x3F);
    }
    valid = valid && code >= smallest[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);

    *rest = str_skip(*rest, valid ? length : 1);
    return valid ? code : UTF8_INVALID;
}

size_t edit_distance(Str a, Str b)
{
    enum { LONGEST = 40 };
    if (a.len > LONGEST || b.len > LONGEST)
        return MAX(a.len, b.len);

    size_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a.len; i++) {
        for (size_t j = 0; j <= b.len; j++) {
            size_t best = i + j;
            if (i && j)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a.at[i - 1] != b.at[j - 1]));
            if (i > 1 && j > 1 && a.at[i - 1] == b.at[j - 2] && a.at[i - 2] == b.at[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a.len][b.len];
}

bool str_to_duration(Str text, int64_t *ns)
{
    int scale = str_cut_suffix(&text, "ms") ? 6 : str_cut_suffix(&text, "us") ? 3 : str_cut_suffix(&text, "s") ? 9 : 0;
    return scale && str_to_scaled(text, scale, ns);
}
