/* samplers.h: where each sampler's samples go. `sampler_outputs` has a row for each row of `samplers`. */
#pragma once
#include "export/msprof/timeline.h"

/* What a column of a database table holds. */
typedef enum { OF_DEVICE, OF_TIME, OF_PART_NUMBER, OF_PART_LABEL, OF_NO_DIE, OF_FIELD, OF_WHOLE_FIELD } SampleSource;

typedef struct {
    Column column;
    SampleSource source;
    uint8_t field;
    double scale;
} SampleColumn;

typedef struct {
    const char *key; /* In a --reports file. */
    Layer layer;
    const char *table;
    const SampleColumn *columns; /* Up to one without a name. */
} SamplerOutput;

extern const SamplerOutput sampler_outputs[SAMPLER_COUNT];
