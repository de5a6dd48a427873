/* distribution.h: percentiles, interpolated linearly, and their companions. */
#pragma once
#include "base/arena.h"

typedef VEC(double) Samples;

/* All zeros for no samples. */
typedef struct {
    size_t count;
    double min, max, mean, total, p50, p90, p99;
    double squares; /* The sum of squared distances from the mean. */
} Distribution;

/* Reorders the samples. */
Distribution distribution_of(double *samples, size_t count);

#define DISTRIBUTION_OF(samples) distribution_of((samples)->at, (samples)->count)

/* The factor by which a standard error widens to a 95% interval: Student's t. */
double student_t_95(size_t degrees_of_freedom);
