/* summary_reduce.h: what summary_reduce.c and summary_series.c share. */
#pragma once
#include "analysis/device_time.h"
#include "analysis/summary.h"

typedef struct {
    Summary *summary;
    const Profile *profile;
    uint32_t *rows; /* Each device's in the summary, or NO_ROW. */
    StringCopier texts;

    /* Of the device at hand. */
    const DeviceTime *time;
    DeviceSummary *device;
    bool *is_chosen; /* For each window. */
    Arena scratch;
} Reducer;

static inline StrId reducer_text(Reducer *reducer, StrId id)
{
    return string_copied(&reducer->texts, id);
}

static inline uint32_t reducer_device_row(const Reducer *reducer)
{
    return reducer->rows[reducer->time->device];
}

/* Moves `window` on to the one that holds `time_ps`, and tells whether that is a chosen one. Times must not fall. */
static inline bool reducer_chooses(const Reducer *reducer, size_t *window, int64_t time_ps)
{
    const DeviceTime *time = reducer->time;
    while (*window < time->windows.count && time->windows.at[*window].end_ps <= time_ps)
        ++*window;
    return *window < time->windows.count && time->windows.at[*window].start_ps <= time_ps &&
           reducer->is_chosen[*window];
}

/* Adds the device's operators, its host's activity and its idle time. */
void reduce_series(Reducer *reducer);
