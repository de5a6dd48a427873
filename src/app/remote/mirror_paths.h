/* mirror_paths.h: where the mirror of this process lies, and its paths as the user is to see them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Makes it at the first call. NULL on failure. */
const char *mirror_use(Error *err);

/* Whether a path lies in the mirror, where nothing else may be written. */
bool is_mirrored(const char *path);

/* `text` with every path in the mirror turned back into its URL. It is built in the empty `out`, if it has any. */
Str mirror_show_urls(Buffer *out, Str text);
