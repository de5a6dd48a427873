/* words.h: matching names against lists of words, each of which ends in NULL. */
#pragma once
#include "base/text.h"

/* In either case, within the text's first kilobyte. The words are in lower case. */
static inline bool contains_any(Str text, const char *const *words)
{
    char lower[KIB];
    size_t length = MIN(text.len, sizeof lower - 1);
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)(text.at[i] >= 'A' && text.at[i] <= 'Z' ? text.at[i] - 'A' + 'a' : text.at[i]);
    lower[length] = 0;

    while (*words && !strstr(lower, *words))
        words++;
    return *words;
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
