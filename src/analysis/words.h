/* words.h: matching names against lists of words, each of which ends in NULL. */
#pragma once
#include "base/text.h"

/* A text's first kilobyte in lower case, with a hint of each pair of neighbouring bytes in it. A word whose first pair
 * is absent needs no search, and that is most words. */
typedef struct {
    bool may_have_pair[256];
    char lower[KIB];
} Haystack;

static inline uint8_t pair_at(const char *text)
{
    return (uint8_t)(text[0] * 29 + text[1]);
}

static inline void haystack_fill(Haystack *haystack, Str text)
{
    size_t length = MIN(text.len, sizeof haystack->lower - 1);
    for (size_t i = 0; i < length; i++)
        haystack->lower[i] = (char)(text.at[i] >= 'A' && text.at[i] <= 'Z' ? text.at[i] - 'A' + 'a' : text.at[i]);
    haystack->lower[length] = 0;

    memset(haystack->may_have_pair, 0, sizeof haystack->may_have_pair);
    for (size_t i = 1; i < length; i++)
        haystack->may_have_pair[pair_at(&haystack->lower[i - 1])] = true;
}

/* The words are in lower case, and of two letters or more. */
static inline bool haystack_has_any(const Haystack *haystack, const char *const *words)
{
    while (*words && !(haystack->may_have_pair[pair_at(*words)] && strstr(haystack->lower, *words)))
        words++;
    return *words;
}

static inline bool contains_any(Str text, const char *const *words)
{
    Haystack haystack;
    haystack_fill(&haystack, text);
    return haystack_has_any(&haystack, words);
}

/* "fusion.12" and "fusion_7_1" become "fusion". */
static inline Str without_number(Str name)
{
    Str stem = name;
    while (stem.len && stem.at[stem.len - 1] && strchr("0123456789._#- ", stem.at[stem.len - 1]))
        stem.len--;
    return stem.len && name.at[name.len - 1] >= '0' && name.at[name.len - 1] <= '9' ? stem : name;
}

/* Of the text itself, so that it holds across profiles. */
static inline uint64_t text_hash(uint64_t seed, Str text)
{
    uint64_t hash = seed * 31 + UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < text.len; i++)
        hash = (hash ^ (unsigned char)text.at[i]) * UINT64_C(0x100000001B3);
    return hash;
}
