/* framework_layout.h: which files a capture of the PyTorch or MindSpore profiler has, and how it was set up.
 *
 *     ..._ascend_pt/  profiler_info[_RANK].json   written when collection stops
 *     ..._ascend_ms/  profiler_metadata.json
 *                     FRAMEWORK/                  the framework's own records
 *                     PROF_.../                   CANN's, as msprof would take them
 *                     ASCEND_PROFILER_OUTPUT/     results
 */
#pragma once

#include "capture/msprof_layout.h"
#include "codec/json_read.h"

typedef enum { FRAMEWORK_PYTORCH, FRAMEWORK_MINDSPORE } FrameworkKind;

typedef enum {
    TORCH_OPERATORS,
    TORCH_QUEUE_MARKS,
    TORCH_MEMORY,
    TORCH_PYTHON_EVENTS,
    TORCH_PYTHON_NAMES,
    TORCH_NAMED_PYTHON_EVENTS, /* With the next, what releases 6.0.rc1 and rc2 have for the two before. */
    TORCH_MODULE_CALLS,
    TORCH_COLLECTIONS,
    TORCH_PARAMETERS, /* No result of the parse uses it. */
    MINDSPORE_EVENTS,
    MINDSPORE_ALLOCATIONS,
    MINDSPORE_SHAPES,
    MINDSPORE_CPU_KERNELS,
    MINDSPORE_MEMORY_TOTALS,
    FRAMEWORK_FILE_COUNT,
} FrameworkFile;

enum { ROWS_OF_TLV = 0, ROWS_OF_TEXT = -1 };

typedef struct {
    const char *prefix;
    int row_size; /* In bytes, or one of the ROWS_OF values. */
} FrameworkFormat;

extern const FrameworkFormat framework_formats[FRAMEWORK_FILE_COUNT];

/* What a job asked the device to sample. */
enum { SAMPLES_L2_CACHE = 1, SAMPLES_PORTS = 2, SAMPLES_LINKS = 4 };

typedef enum { PROFILER_LEVEL_NONE = -1, PROFILER_LEVEL_0, PROFILER_LEVEL_1, PROFILER_LEVEL_2 } ProfilerLevel;

typedef struct {
    bool known; /* The file was there, and could be read. */
    ProfilerLevel level;
    bool on_host, on_device;
    bool exports_text, exports_database;
    bool with_stack, with_modules, record_shapes, profile_memory;
    bool has_counters;
    unsigned samplers; /* A sum of the SAMPLES_ values. */
    bool whole_graphs; /* MindSpore ran graphs on the device, so steps do not bound kernels. */
    bool has_schedule;
    int64_t steps; /* How many the schedule records; 0 without one. */
    int64_t rank;  /* Or -1. */

    bool counts_ticks; /* Else records hold monotonic nanoseconds. */
    double tick_mhz;
    int64_t start_ticks, start_monotonic_ns, end_unix_ns, end_monotonic_ns;
} FrameworkSettings;

/* Paths of what is absent are NULL. */
typedef struct {
    const char *path;
    FrameworkKind kind;
    const char *info_path, *metadata_path, *cann_path;
    const char *files[FRAMEWORK_FILE_COUNT];
    bool has_host_data;
    PathList undecoded;
    Results results;
} FrameworkLayout;

bool framework_recognise(Arena *arena, const char *folder, const PathList *names);
bool framework_has_suffix(const char *folder);

bool framework_list(Arena *arena, const char *path, FrameworkLayout *layout, Error *err);

/* On failure, or without the file, the settings are the profiler's defaults. The file's keys also tell the kind. */
bool framework_read_settings(FrameworkLayout *layout, FrameworkSettings *settings, Error *err);

/* Takes the key with its "_", which MindSpore and some releases of torch_npu leave out. */
const Json *framework_setting(const Json *object, const char *key);
