/* moments.h: the mean and the deviation of integers, each rounded once, however large the sums grow. */
#pragma once
#include "base/buffer.h"

__extension__ typedef __int128 Int128;
__extension__ typedef unsigned __int128 Uint128;

/* All zeros is empty. */
typedef struct {
    Int128 sum;
    Uint128 squares; /* May wrap: only their distance from the mean has to fit. */
    int64_t min, max;
    uint64_t count;
} Moments;

static inline void moments_add(Moments *moments, int64_t value)
{
    moments->min = moments->count ? MIN(moments->min, value) : value;
    moments->max = moments->count ? MAX(moments->max, value) : value;
    moments->count++;
    moments->sum += value;
    moments->squares += (Uint128)((Int128)value * value);
}

double moments_mean(const Moments *moments);

/* Of a sample; 0 for fewer than two values. */
double moments_deviation(const Moments *moments);

void buffer_int128(Buffer *out, Int128 value);
