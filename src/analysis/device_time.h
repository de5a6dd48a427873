/* device_time.h: how one device spent its time: its steps, its critical path, and what it waited for. */
#pragma once
#include "analysis/host_activity.h"
#include "base/buckets.h"
#include "model/intervals.h"

/* A step with the time until the next one. In a capture without steps, a device has one window, over all its work. */
typedef struct {
    int64_t start_ps, end_ps;
    int64_t number; /* Or NO_VALUE. */
    uint32_t step;  /* Or NO_ROW. */
    uint32_t op_count;
    bool is_whole; /* False for a step that the capture's start or end cut short. */
} StepSpan;

/* A time in which nothing that the job waits for ran on the device. */
typedef struct {
    int64_t start_ps, end_ps;
    int64_t step;    /* Its number. */
    int64_t is_idle; /* 0 when other work ran meanwhile, which nothing waited for. */
    uint32_t device;
    uint32_t next_op; /* What ended the wait, or NO_ROW. */
    StrId cause, subject, detail;
} Stall;

/* A part of the chain of work that decided how long the steps took. */
typedef struct {
    int64_t start_ps, end_ps;
    int64_t step;
    int64_t exposed_ps; /* Shortening a collective or a copy saves only the part of it that nothing hides. */
    uint32_t device;
    uint32_t op; /* NO_ROW while the chain is on the host. */
} PathPart;

typedef struct {
    const Profile *profile;
    const HostActivity *host;
    uint32_t device;
    Bucket ops; /* By start, without those that do no work. */
    bool has_launches;
    TimeSplit split;
    VEC(StepSpan) windows; /* In order, without overlap. */

    /* These lie in whole windows, in order. */
    VEC(PathPart) path;
    VEC(Stall) stalls;
} DeviceTime;

typedef void DeviceTimeVisitor(void *context, const DeviceTime *time);

/* Visits each device in turn, on any thread. What it is shown is freed afterward. */
void device_times(const Profile *profile, DeviceTimeVisitor *visit, void *context);

/* ---- The stages ---- */

/* step_spans.c */
void find_windows(Arena *arena, DeviceTime *time, Bucket steps, bool others_have_steps);

/* Between two operators of the path. */
typedef struct {
    int64_t start_ps, end_ps;
    uint32_t next_op;
} PathGap;

typedef VEC(PathGap) PathGaps;

/* critical_path.c */
PathGaps find_critical_path(Arena *arena, DeviceTime *time);

/* stalls.c */
void explain_gaps(Arena *arena, DeviceTime *time, const PathGaps *gaps);
