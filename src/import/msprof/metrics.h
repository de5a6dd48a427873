/* metrics.h: turns the hardware counters of an AI core into the figures of a metric set. */
#pragma once
#include "base/arena.h"

enum { COUNTER_SLOTS = 10, METRIC_MOST_TERMS = 5 };

/* The 910B and the 950 have separate cube and vector cores. Other chips have one kind, which counts as UNIT_CUBE. */
typedef enum { UNIT_CUBE, UNIT_VECTOR, UNIT_COUNT } Unit;

/* What one unit counted during one task. */
typedef struct {
    double time_us;
    double cycles; /* Like the counters, exact up to 2^53. */
    double slots[COUNTER_SLOTS];
} UnitCounters;

typedef enum {
    METRIC_TOTAL_TIME,
    METRIC_CYCLES,
    METRIC_SUM,       /* Of the weighted counters. */
    METRIC_WORK,      /* The same, or 0 when no cycles were counted. */
    METRIC_RATIO,     /* The sum for each cycle. */
    METRIC_TIME,      /* That share of the total time. */
    METRIC_BANDWIDTH, /* The weights are bits for each event. */
    METRIC_QUOTIENT,  /* The first counter over the second. */
} MetricForm;

typedef struct {
    const char *name;  /* In the database, where times are in ns. */
    const char *label; /* In CSV, with its unit. */
    MetricForm form;
    Unit unit;
    bool applies;    /* False for a part that this kind of core lacks. */
    bool unmeasured; /* The chip has the part, but its counter says nothing. */
    uint8_t term_count;
    uint8_t slots[METRIC_MOST_TERMS];
    double weights[METRIC_MOST_TERMS];
} Metric;

typedef VEC(Metric) Metrics;

typedef struct {
    int chip;
    Unit unit;
    Str set;    /* Such as "PipeUtilization". */
    Str events; /* What each slot counts, such as "0x8,0xa". */
} MetricChoice;

/* Appends the unit's time and cycles, then its set's metrics. An unknown set gives the plain counters. */
void metrics_add(Metrics *metrics, Arena *arena, const MetricChoice *choice);

/* What CSV files call the metric of this name. */
const char *metric_label(Arena *arena, Str name);

/* False for a name such as aiv_mac_ratio, which the database has although that kind of core has no such part. */
bool metric_name_applies(Str name);

/* The position of the metric of this name, or -1. */
int metrics_find(const Metrics *metrics, const char *name);

static inline bool metric_is_time(const Metric *metric)
{
    return metric->form == METRIC_TOTAL_TIME || metric->form == METRIC_TIME;
}

/* Times are in microseconds. */
static inline double metric_value(const Metric *metric, const UnitCounters *counters, double nominal_mhz)
{
    double sum = 0, cycles = counters->cycles;
    for (size_t i = 0; i < metric->term_count; i++)
        sum += metric->weights[i] * counters->slots[metric->slots[i]];

    if (metric->form == METRIC_SUM)
        return sum;
    if (cycles == 0)
        return 0;

    switch (metric->form) {
    case METRIC_TOTAL_TIME:
        return counters->time_us;
    case METRIC_CYCLES:
        return cycles;
    case METRIC_RATIO:
        return sum / cycles;
    case METRIC_TIME:
        return counters->time_us * (sum / cycles);
    case METRIC_BANDWIDTH:
        return nominal_mhz > 0 ? sum / (cycles / (nominal_mhz * 1e6)) / 0x1p33 : 0;
    case METRIC_QUOTIENT:
        return counters->slots[metric->slots[1]] > 0 ? sum / counters->slots[metric->slots[1]] : 0;
    default:
        return sum;
    }
}
