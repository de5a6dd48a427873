/* url.h: the escapes of URLs. */
#pragma once
#include "base/arena.h"

/* Reads "x%20y", and in a query "x+y". The result ends in a NUL. */
Str url_unescape(Arena *arena, Str text, bool is_query);
