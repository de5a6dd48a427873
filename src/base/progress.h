/* progress.h: how far the current stage has come. Any thread may report; the front end may watch. */
#pragma once
#include "base/base.h"

/* Called by one thread at a time: at the start of each stage with 0, then as it advances. */
typedef void ProgressWatcher(const char *stage, double fraction);

void progress_watch(ProgressWatcher *watcher);

/* Starts a stage; of those that run at once, the latest shows. `stage` is a literal such as "reading". */
void progress_stage(const char *stage);

/* Units are the stage's own, such as bytes or cells. Announce work before doing it. */
void progress_expect(uint64_t units);
void progress_advance(uint64_t units);
