/* report_screen.h: the report as one screen of text. */
#pragma once
#include "analysis/summary.h"
#include "base/buffer.h"

void report_screen(Buffer *out, const Summary *summary, size_t top, bool partial);
