/* text.h: comparing, splitting and reading borrowed text. */
#pragma once
#include "base/base.h"

static inline bool str_equal(Str a, Str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.at, b.at, a.len) == 0);
}

ALWAYS_INLINE bool str_is(Str text, const char *literal)
{
    return str_equal(text, str_of(literal));
}

ALWAYS_INLINE bool str_starts_with(Str text, const char *prefix)
{
    return text.len >= strlen(prefix) && str_is((Str){text.at, strlen(prefix)}, prefix);
}

ALWAYS_INLINE bool str_ends_with(Str text, const char *suffix)
{
    return text.len >= strlen(suffix) && str_is((Str){text.at + text.len - strlen(suffix), strlen(suffix)}, suffix);
}

static inline bool str_is_ascii(Str text)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < text.len; i++)
        bits |= (unsigned char)text.at[i];
    return bits < 0x80;
}

static inline Str str_skip(Str text, size_t count)
{
    return (Str){text.at + count, text.len - count};
}

/* Orders by bytes, like `strcmp`. */
int str_compare(Str a, Str b);

/* For `qsort`, on items that are a `Str`, or a `const char *`. */
int compare_strs(const void *a, const void *b);
int compare_c_strings(const void *a, const void *b);

/* In either case of ASCII letters. */
bool str_equal_any_case(Str a, Str b);
bool str_starts_any_case(Str text, const char *prefix);

/* Whether it is one of the words that `separator` divides `list` into. */
bool str_is_among(Str text, const char *list, char separator);

/* The lists end in NULL. */
bool str_starts_with_any(Str text, const char *const *prefixes);
bool str_ends_with_any(Str text, const char *const *suffixes);

/* Where `needle` first stands in `text`, or NULL. */
const char *str_find(Str text, const char *needle);

/* Whether it stands there in either case of ASCII letters. */
bool str_has_part_any_case(Str text, Str part);

static inline bool str_contains_any_case(Str text, const char *needle)
{
    return str_has_part_any_case(text, str_of(needle));
}

/* Removes the affix and returns true, if it is there. */
bool str_cut_prefix(Str *text, const char *prefix);
bool str_cut_suffix(Str *text, const char *suffix);

/* The same for a suffix of `separator` and digits. */
bool str_cut_number(Str *text, const char *separator, uint64_t *number);

/* The same for all up to the end of the first `needle`. */
bool str_cut_through(Str *text, const char *needle);

/* Takes any ASCII digits off the front. */
Str str_take_digits(Str *text);

/* Takes what precedes the first `separator`, or everything, off the front of `rest`. */
Str str_split(Str *rest, char separator);

/* What precedes the last `separator`; empty when there is none. */
Str str_before_last(Str text, char separator);

/* What follows the last `separator`; everything when there is none. */
Str str_after_last(Str text, char separator);

Str str_trim(Str text);

/* These read the whole of `text` or fail, leaving `value` as it was. */
bool str_to_u64(Str text, uint64_t *value);
bool str_to_i64(Str text, int64_t *value);
bool str_to_double(Str text, double *value);

/* A plain decimal such as "12.5" as an exact multiple of 10^-scale. Further digits are dropped. */
bool str_to_scaled(Str text, int scale, int64_t *value);

/* A decimal with the unit s, ms or us, such as "1.5s". */
bool str_to_duration(Str text, int64_t *ns);

enum { UTF8_INVALID = -1 };

/* Takes one character off the front of `rest`, which is not empty. A bad byte is taken alone. */
int32_t utf8_take(Str *rest);

/* How many single edits, swaps included, turn one short word into the other. */
size_t edit_distance(Str a, Str b);
