/* chrome.h: Chrome traces from PyTorch, JAX and Ascend's tools, in the model. */
#pragma once
#include "base/notices.h"
#include "base/path.h"
#include "codec/trace_read.h"
#include "model/profile.h"

/* One capture, which may be cut into several files. It must not move. */
typedef struct {
    TraceLog log;
    const char *path;
    const PathList *files;
    Notices *notices;
    int64_t base_ns;  /* What the events' times count from. */
    int64_t start_ns; /* Unix time, or 0 if the trace has a clock of its own. */
    int64_t first_ns; /* On the events' clock. */
} ChromeTrace;

/* Fails unless there is a whole event. Needs `chrome_free` either way. */
bool chrome_read(ChromeTrace *trace, const char *path, const PathList *files, Notices *notices, Error *err);
void chrome_free(ChromeTrace *trace);

void chrome_fill_profile(const ChromeTrace *trace, Detail detail, Profile *profile);

/* Gives the profile's last capture, which has operators and no timeline, the timeline of the same run. */
void chrome_add_timeline(const ChromeTrace *trace, Profile *profile);
