/* device_time.h: where the time of all devices went, by XProf 2.24's rules for what is a kernel. */
#pragma once
#include "app/agent/kernel_stats.h"

typedef struct {
    KernelShape shape;
    double occupancy_percent;
} Launch;

/* A kernel's time with one launch shape, or on behalf of one instruction. */
typedef struct {
    StrId kernel, subject;
    int64_t total_ns;
} KernelShare;

typedef struct {
    Interner subjects;
    Map numbers;
    VEC(KernelShare) list;
} KernelShares;

typedef struct {
    StrId name;
    uint64_t count;
    double total_us;
    bool is_custom_call;

    bool is_on_gpu, uses_tensor_cores, has_framework_op, could_use_them;
    const char *last_op, *last_details; /* Stats mostly refer to shared text, which is then read once. */
    StrId last_launch;
} DeviceKernel;

typedef enum { TRANSFER_COPY, TRANSFER_FILL, TRANSFER_KINDS } TransferKind;

typedef struct {
    uint64_t count, total_ns;
    Intervals busy_ns;
} Transfers;

typedef enum { HOLDS_NOTHING, HOLDS_KERNELS, HOLDS_PROGRAMS, HOLDS_REGIONS, HOLDS_DERIVED } LineContent;

typedef struct {
    Intervals busy_ns;
    bool has_regions, is_derived;
} NamedLine;

typedef struct {
    Interval span_ns;
    double duration_us;
    StrId name;
} KernelRun;

typedef struct {
    Scan scan;
    VEC(DeviceKernel) kernels; /* For each name. */
    VEC(DeviceKernel) ranking; /* The longest first. */
    KernelShares launches, instructions;

    Interner plane_names, line_names;
    VEC(NamedLine) lines; /* For each name. */
    Intervals busy_ns, custom_calls_ns;
    Transfers transfers[TRANSFER_KINDS];
    Durations programs_us;
    double outermost_us;

    /* The line that is being read. */
    const XLine *line;
    const char *line_path;
    StrId line_name;
    LineContent content;
    bool is_gpu, is_nvidia, is_pallas;
    VEC(KernelRun) runs;
} DeviceTime;

/* Needs `scan_free` either way. */
bool device_time_read(DeviceTime *time, XprofRun *run, Error *err);
