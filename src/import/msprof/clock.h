/* clock.h: counter ticks to Unix time. */
#pragma once
#include "base/base.h"

/* Times that are believed: up to the year 2096, or as long an uptime. */
#define LONGEST_UPTIME_NS INT64_C(4000000000000000000)

typedef struct {
    double mhz;           /* 0 when a tick is already a nanosecond of the monotonic clock. */
    uint64_t ticks;       /* One moment on the counter... */
    int64_t monotonic_ns; /* ...and the same moment on the host's monotonic clock. */
    int64_t to_unix_ns;   /* What turns that clock into Unix time. */
} Clock;

int64_t clock_unix_ns(const Clock *clock, uint64_t ticks);
int64_t clock_duration_ns(const Clock *clock, uint64_t ticks);

/* A device task's time, with the parts of a nanosecond that sums and rates are computed from. */
typedef struct {
    int64_t start_ns, end_ns;
    double duration_ns;
    float start_fraction_ns;
} TaskTime;

TaskTime clock_task_time(const Clock *clock, uint64_t start_ticks, uint64_t end_ticks);
