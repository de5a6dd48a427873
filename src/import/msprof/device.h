/* device.h: the steps that decode device_N/data and join it to the host's launches. Only this folder uses it. */
#pragma once
#include "base/buckets.h"
#include "base/sort.h"
#include "import/msprof/batches.h"
#include "import/msprof/metadata.h"
#include "import/msprof/records.h"

/* How a device's records spell a stream and a task. In a run's key, the high half of a wide id stands for the stream.
 */
typedef enum { IDS_CLASSIC, IDS_EXPANDED, IDS_WIDE } IdEncoding;

/* A task as the device logged it. */
typedef struct {
    TaskStamp stamp; /* Of its start. */
    uint64_t end_ticks;
    uint32_t context;
    uint32_t id; /* The number of its stream, task and context in `DeviceLog.ids`. */
    uint8_t type;
    bool ended, dropped;
} Run;

/* One end of a run. */
typedef struct {
    uint64_t ticks;
    uint32_t context;
    uint32_t id;
    uint16_t stream, task;
    uint8_t type;
    bool is_end;
} Edge;

typedef VEC(Edge) Edges;

typedef struct {
    uint64_t ticks, index;
    uint32_t model, task;
    uint16_t stream, tag;
} StepMark;

/* The device chose the number of blocks itself. */
typedef struct {
    TaskStamp stamp;
    uint32_t blocks_and_ratio;
} BlockCount;

typedef struct {
    uint64_t ticks;
    uint32_t value;
} PowerChange;

typedef VEC(PowerChange) PowerChanges;

/* A record that STARS logs at intervals, among those of tasks or in a file of their own. */
typedef struct {
    uint8_t record[64];
    bool reads_first; /* Of an accelerator's two levels of each kind. */
} StarsSample;

typedef struct {
    Arena arena;
    const MsprofFolder *folder;
    AscendDevice *device;
    const DecodeSettings *settings;
    Notices *notices;
    int chip;
    bool has_batches;
    IdEncoding encoding;

    VEC(Run) runs; /* By start. */
    Task *tasks;   /* One for each run. */
    Map ids;
    Buckets runs_of_id;

    Flips flips;
    VEC(StepMark) marks;
    VEC(BlockCount) block_counts;
    PowerChanges frequencies;                          /* In time order, the first at the device's start. */
    VEC(StarsSample) accelerator_samples, soc_samples; /* The former by time. */
} DeviceLog;

static inline Records device_records(const DeviceLog *log, RawKind kind)
{
    return records_open(log->folder, kind, log->notices);
}

static inline uint64_t run_key(uint16_t stream, uint16_t task, uint32_t context)
{
    return key_of_pair((uint32_t)stream << 16 | task, context);
}

/* The number of a key among the runs, or NONE. */
static inline uint32_t run_id(const DeviceLog *log, uint16_t stream, uint16_t task, uint32_t context)
{
    return map_find_number(&log->ids, run_key(stream, task, context));
}

/* The run of that key that was going on at `ticks`, or NONE. */
static inline uint32_t run_at(const DeviceLog *log, uint32_t id, uint64_t ticks)
{
    Bucket runs = bucket_of(&log->runs_of_id, id);
    size_t low;
    PARTITION_POINT(low, runs.count, i, log->runs.at[runs.at[i]].end_ticks < ticks);
    return low < runs.count && log->runs.at[runs.at[low]].stamp.ticks <= ticks ? runs.at[low] : NONE;
}

/* Whether the run becomes one of the capture's tasks. */
static inline bool run_is_published(const DeviceLog *log, size_t run)
{
    return !log->runs.at[run].dropped && log->tasks[run].end_ns >= log->device->start_ns;
}

/* From the device's own uptime. */
static inline int64_t device_unix_ns(const AscendDevice *device, int64_t uptime_ns)
{
    return MIN(uptime_ns - device->uptime_ns + device->clock.monotonic_ns, LONGEST_UPTIME_NS) +
           device->clock.to_unix_ns;
}

/* memory_use.c. From the microseconds since the device's start that its memory samplers count. */
int64_t sampled_unix_ns(const AscendDevice *device, uint64_t us);

/* The stream and the task that the first eight bytes of a STARS record hold. */
void stars_ids(const uint8_t *record, IdEncoding encoding, unsigned sqe_type, uint16_t *stream, uint16_t *task);

/* collectives.c. Such as "hcom_allReduce__123_0_1". */
StrId collective_name(Msprof *capture, StrId call_name, StrId group_hash, int32_t number, uint32_t replay);

/* runs.c. It touches nothing but the log, so devices and the host can be read at once. */
void runs_read(DeviceLog *log);

/* scheduler.c */
void scheduler_read(DeviceLog *log, Edges *edges, Arena *edge_arena);

/* samplers.c. `logs` has one for each device. */
void samplers_read(Msprof *capture, const DeviceLog *logs, const DecodeSettings *settings, Notices *notices);

/* These add to the capture, one device at a time and in this order. */
void join_launches(Msprof *capture, DeviceLog *log);
void power_read(Msprof *capture, DeviceLog *log);
void memory_use_read(Msprof *capture, const DeviceLog *log);
void l2_cache_read(Msprof *capture, const DeviceLog *log);
void counters_read(Msprof *capture, DeviceLog *log);
void join_publish(Msprof *capture, DeviceLog *log);
void collectives_build(Msprof *capture, const DeviceLog *log);
void steps_build(Msprof *capture, DeviceLog *log);
void device_marks_build(Msprof *capture, DeviceLog *log);
