#include "base/progress.h"

#include <stdatomic.h>

static ProgressWatcher *current_watcher;
static _Atomic(const char *) current_stage = "";
static _Atomic uint64_t expected, done;
static atomic_flag watching = ATOMIC_FLAG_INIT;

void progress_watch(ProgressWatcher *watcher)
{
    current_watcher = watcher;
}

void progress_stage(const char *stage)
{
    current_stage = stage;
    expected = done = 0;
    progress_advance(0);
}

void progress_expect(uint64_t units)
{
    expected += units;
}

void progress_advance(uint64_t units)
{
    uint64_t now = atomic_fetch_add(&done, units) + units;
    if (!current_watcher || atomic_flag_test_and_set(&watching))
        return;

    uint64_t total = expected;
    current_watcher(current_stage, total ? (double)MIN(now, total) / (double)total : 0);
    atomic_flag_clear(&watching);
}
