/* diff_screen.h: a comparison as one screen of text. */
#pragma once
#include "analysis/diff.h"

/* `top` limits what got slower, and what got faster. `gate` is a share of 1, or negative for none. */
void diff_screen(Buffer *out, const Diff *diff, size_t top, double gate);
