/* tokens.h: strings and numbers as HLO text spells them. */
#pragma once
#include "base/buffer.h"

/* In double quotes, with C's escapes. */
void token_quoted(Buffer *out, Str text);

/* As it is, but for control characters, which are escaped so that they cannot drive a terminal. */
void token_plain(Buffer *out, Str text);

/* The same for text that must stay on its line: a line end is escaped too, and so is each of `marks`. */
void token_in_line(Buffer *out, Str text, const char *marks);

/* As it is if it is one JSON object, and quoted otherwise. */
void token_object_or_quoted(Buffer *out, Str text);

void token_lower_case(Buffer *out, Str text);

typedef enum { REAL_FLOAT, REAL_DOUBLE } RealWidth;

/* With as many digits as the type always holds (6 or 15) if they read back the same, and otherwise 9 or 17. */
void token_real(Buffer *out, double value, RealWidth width);

/* What stands before item `index` of a list. Every fifth item is marked with its number. */
void token_numbered_comma(Buffer *out, size_t index);

static inline void token_comma(Buffer *out, size_t index, const char *comma)
{
    if (index)
        buffer_text(out, comma);
}
