/* counters.h: the hardware counters of devices, and what a TPU's say about the use of its units. */
#pragma once
#include "import/xplane/stats.h"

/* ---- counter_rows.c: readings as they are stored ---- */

/* Part of a line that may hold readings. */
typedef struct {
    XLineRef of;
    Str bytes;
    int64_t chip;
} CounterChunk;

typedef VEC(CounterChunk) CounterChunks;

typedef struct {
    const XKind *kind;
    uint64_t value;
    Str about, sets;
} CounterReading;

/* Whether an event of a TPU holds a reading. */
bool xspace_has_readings(XSpace *space);

/* Of the devices that say which chip they are. */
CounterChunks xspace_counter_chunks(XSpace *space, Arena *arena);

/* `rest` starts as a walk over the chunk's bytes. Any thread may call it. */
bool counter_next(const CounterChunk *chunk, Wire *rest, CounterReading *reading);

/* ---- tpu_units.c ---- */

typedef struct TpuModel TpuModel;

/* NULL unless its counters are known. */
const TpuModel *tpu_model_named(Str device_type);

/* The counters of one sample, by their ids. */
typedef struct {
    uint64_t value;
    int64_t time_ps;
} Counter;

#define NO_READING ((Counter){0, INT64_MIN})

typedef struct {
    Map numbers;
    VEC(Counter) list;
} Counters;

/* Valid until the next is made. */
static inline Counter *counter_at(Counters *counters, Arena *arena, uint64_t id)
{
    uint32_t number = map_number(&counters->numbers, arena, id);
    if (number == counters->list.count)
        *VEC_ADD(arena, &counters->list) = NO_READING;
    return &counters->list.at[number];
}

typedef struct {
    const char *name, *unit;
    uint32_t node; /* A core of either kind, by its number on the chip. */
    double achieved, peak;
} UnitUse;

typedef VEC(UnitUse) UnitUses;

/* Replaces `uses`. */
void tpu_unit_uses(const TpuModel *model, const Counters *counters, Arena *arena, UnitUses *uses);

/* Takes the cores' cycles from a duration: where they were not counted, or with `always` everywhere. */
void tpu_assume_cycles(const TpuModel *model, Counters *counters, Arena *arena, double duration_us, bool always);

/* ---- counter_samples.c: each line of counters is a sample ---- */

typedef struct {
    bool is_by_kernel; /* Readings of one counter then add up, and the rest of this counts. */
    Str kernel;        /* Only those whose name holds this. */
    double duration_us;
    bool forces_duration;
    int64_t device; /* Negative for all. */
} SampleChoice;

typedef struct {
    int64_t id;
    Str kernel;
    double duration_us;
    UnitUses uses;
} UnitSample;

typedef struct {
    uint32_t host;
    int64_t id;
    Str type;
    VEC(UnitSample) samples;
} SampledDevice;

typedef struct {
    Arena *arena;
    SampleChoice choice;
    uint32_t host_count;
    VEC(SampledDevice) devices;
} SampledRun;

/* A SpaceVisitor whose context is a SampledRun, which borrows nothing from the space. */
void sampled_run_add(void *context, XSpace *space);
