/* chrome_layout.h: which files hold a Chrome trace. */
#pragma once
#include "base/path.h"

typedef enum {
    CHROME_NONE,
    CHROME_ANY,      /* It may be some tool's export of a capture that lies nearby. */
    CHROME_RECORDED, /* PyTorch's or JAX's profiler wrote it. */
} ChromeOrigin;

/* By its first bytes, or else by its name. */
ChromeOrigin chrome_recognise(const char *path);

/* Adds the traces among the `names` in a folder, but none that repeats another or one of the `xplanes` there. */
void chrome_collect(Arena *arena, const char *folder, const PathList *names, const PathList *xplanes, PathList *files);

/* The HOST of JAX's "HOST.trace.json.gz", or empty. Borrowed. */
Str chrome_host_name(const char *path);
