/* msprof_layout.h: which files a raw Ascend capture has.
 *
 *     PROF_.../host/      info.json  sample.json  start_info  end_info  host_start.log
 *                         data/<aging|unaging>.<api_event.data | compact.KIND | additional.KIND>.slice_K
 *              device_N/  the same with ".N" appended, and dev_start.log.N
 *                         data/KIND.data.N.slice_K
 *
 * Beside each file, X.done gives the size that the profiler wrote. */
#pragma once
#include "capture/results_layout.h"

typedef enum {
    RAW_CALLS,
    RAW_HASH_DICTIONARY,
    RAW_TYPE_DICTIONARY,
    RAW_TASK_TRACK,
    RAW_NODE_BASIC,
    RAW_NODE_ATTRIBUTE,
    RAW_COLLECTIVE_INFO,
    RAW_COPY_INFO,
    RAW_ID_ENCODING,
    RAW_TENSORS,
    RAW_CONTEXTS,
    RAW_TRANSFER_INFO,
    RAW_FUSIONS,
    RAW_GRAPH_NAMES,
    RAW_CAPTURED_STREAMS,
    RAW_CAPTURED_OPERATORS,
    RAW_LONG_CAPTURED_OPERATORS,
    RAW_SERVED_GROUPS,
    RAW_USER_RANGES,
    RAW_GRAPH_MEMORY,
    RAW_STATIC_MEMORY,
    RAW_HOST_CPU,
    RAW_HOST_MEMORY,
    RAW_HOST_DISK,
    RAW_HOST_NETWORK,
    /* On a device: */
    RAW_STARS,
    RAW_STARS_COUNTERS,
    RAW_HWTS,
    RAW_HWTS_VECTOR,
    RAW_HWTS_COUNTERS,
    RAW_SCHEDULER,
    RAW_FREQUENCY,
    RAW_POWER_STATE,
    RAW_MEMORY,
    RAW_PROCESS_MEMORY,
    RAW_MODULE_MEMORY,
    RAW_STARS_SAMPLES,
    RAW_HBM,
    RAW_LLC,
    RAW_DDR,
    RAW_QOS,
    RAW_PCIE,
    RAW_HCCS,
    RAW_NIC,
    RAW_ROCE,
    RAW_L2_CACHE,
    RAW_AI_CPU,
    RAW_OLD_AI_CPU,
    RAW_KIND_COUNT,
} RawKind;

typedef struct {
    const char *name;     /* The file's name without its age, device and slice. */
    uint16_t record_size; /* 0 for lines of text. A reader may know better for its chip or release. */
    uint16_t mark_at;
    uint16_t mark; /* What every record holds at `mark_at`; 0 when there is no such thing. */
} RawFormat;

enum { HOST_RECORD_MARK = 0x5A5A };

extern const RawFormat raw_formats[RAW_KIND_COUNT];

typedef struct {
    const char *path;
    uint64_t number;
    uint64_t stored_size;
    bool aging; /* A storage limit may have deleted the slices before it. */
    bool lost;  /* Only its .done file is there. */
} RawSlice;

/* The slices of one kind, in the order to read them. */
typedef VEC(RawSlice) RawSeries;

enum { MSPROF_HOST = -1 };

typedef struct {
    const char *path;
    int device; /* Or MSPROF_HOST. */
    bool exists, has_data;
    PathList names; /* Of the files beside data/. */
    RawSeries series[RAW_KIND_COUNT];
    PathList undecoded; /* The first file of each kind that we do not read. */
} MsprofFolder;

typedef struct {
    const char *path;
    MsprofFolder host;
    VEC(MsprofFolder) devices; /* By number. */
    int64_t newest_data_s;     /* When a raw file last changed. */
} MsprofLayout;

bool msprof_recognise(Arena *arena, const char *folder, const PathList *names);

bool msprof_list(Arena *arena, const char *path, MsprofLayout *layout, Error *err);

/* The path of a file such as "info.json", with or without its device number and ".gz"; NULL if it is absent. */
const char *msprof_metadata_path(Arena *arena, const MsprofFolder *folder, const char *name);

/* The size that the profiler recorded for a file; 0 when it recorded none. */
uint64_t msprof_recorded_size(const char *path);

bool msprof_has_raw_data(const MsprofLayout *layout);

/* A folder that lacks its end_info, or NULL when collection ended normally. */
const char *msprof_unstopped_folder(Arena *arena, const MsprofLayout *layout);
