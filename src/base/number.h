/* number.h: rounding that stays defined for any double, damaged input included. */
#pragma once
#include <math.h>

#include "base/base.h"

/* Drops the fraction. NaN gives 0, and values out of range give about +-2^62. */
static inline int64_t truncate_to_int(double value)
{
    const double limit = 4.6e18;
    return value > -limit && value < limit ? (int64_t)value
           : value > 0                     ? (int64_t)limit
           : value < 0                     ? -(int64_t)limit
                                           : 0;
}

/* The nearest count of 1/`unit`, judged on the exact binary value. `tie` is the answer when it lies just between. */
ALWAYS_INLINE int64_t round_with_tie(double value, double unit, double (*tie)(double scaled))
{
    double scaled = value * unit;
    double nearest = fabs(scaled) < 0x1p51 ? scaled + 0x1.8p52 - 0x1.8p52 : scaled; /* `rint`, without the call. */
    if (fabs(nearest - scaled) == 0.5) { /* The product may only look like a tie. */
        double lost = fma(value, unit, -scaled);
        nearest = lost > 0 ? ceil(scaled) : lost < 0 ? floor(scaled) : tie(scaled);
    }
    return truncate_to_int(nearest);
}

/* Ties go to the even neighbour, as with `printf` and Python's `round`. */
static inline int64_t round_exactly(double value, double unit)
{
    return round_with_tie(value, unit, rint);
}

/* What Python's `round` gives for the decimals that `unit` stands for, such as 100 for two. */
static inline double round_to(double value, double unit)
{
    return fabs(value * unit) < 0x1p52 ? copysign((double)round_exactly(value, unit) / unit, value) : value;
}

/* Thousandths, with ties going away from zero, as with SQLite's ROUND. */
static inline int64_t round_half_up_thousandths(double value)
{
    return round_with_tie(value, 1000, round);
}

/* As x86-64 converts, also where C leaves the result open: vendors' figures show that for input that makes no sense. */
static inline uint64_t double_to_u64(double value)
{
    return value >= 0 && value < 0x1p64    ? (uint64_t)value
           : value < 0 && value >= -0x1p63 ? (uint64_t)(int64_t)value
                                           : UINT64_C(1) << 63;
}
