/* clock.h: the time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline int64_t clock_unix_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}

/* For durations and deadlines. */
static inline int64_t clock_steady_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
