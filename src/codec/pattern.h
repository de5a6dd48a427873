/* pattern.h: regular expressions in Python's syntax, matched by PCRE2. */
#pragma once
#include "base/error.h"

/* One thread at a time. */
typedef struct {
    struct pcre2_real_code_8 *code;
    struct pcre2_real_match_data_8 *match;
    bool gave_up;   /* Sticky: a search took too many steps, so its answer of no means nothing. */
    bool finds_all; /* As the default patterns do. */
} Pattern;

/* On failure the message is the cause alone. Needs `pattern_free` either way. */
bool pattern_compile(Pattern *pattern, Str source, Error *err);
void pattern_free(Pattern *pattern);

/* Whether it matches anywhere in `text`, which need not be UTF-8. */
bool pattern_finds(Pattern *pattern, Str text);

/* What Python's `str.isdigit` says. */
bool text_is_digits(Str text);
