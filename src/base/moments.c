#include "base/moments.h"

#include <math.h>

/* A real number as the sum of two doubles, which holds about 106 bits. */
typedef struct {
    double high, low;
} Wide;

static Wide wide_of(Uint128 value)
{
    Uint128 top = value >> 75 ? value & ~(Uint128)0 << 75 : (Uint128)(double)value;
    return (Wide){(double)top, (double)(Int128)(value - top)};
}

static Wide wide_divide(Wide value, double divisor)
{
    double high = (value.high + value.low) / divisor;
    return (Wide){high, (fma(-high, divisor, value.high) + value.low) / divisor};
}

double moments_mean(const Moments *moments)
{
    bool is_negative = moments->sum < 0;
    Wide mean = wide_divide(wide_of((Uint128)(is_negative ? -moments->sum : moments->sum)), (double)moments->count);
    return is_negative ? -(mean.high + mean.low) : mean.high + mean.low;
}

double moments_deviation(const Moments *moments)
{
    if (moments->min == moments->max)
        return 0;

    /* The squares are taken about the mean's whole part, and then corrected for the rest of it. */
    Int128 count = moments->count, whole = moments->sum / count, rest = moments->sum % count;
    Uint128 spread = moments->squares - (Uint128)whole * (Uint128)(moments->sum + rest);
    Uint128 correction = (Uint128)(rest * rest), scaled;

    Wide variance = __builtin_mul_overflow(spread, (Uint128)count, &scaled)
                        ? wide_of(spread - correction / (Uint128)count)
                        : wide_divide(wide_of(scaled - correction), (double)count);
    variance = wide_divide(variance, (double)(count - 1));

    double root = sqrt(variance.high);
    return root + (fma(-root, root, variance.high) + variance.low) / (2 * root);
}

void buffer_int128(Buffer *out, Int128 value)
{
    const int64_t unit = INT64_C(1000000000000000000);
    if (value == (int64_t)value)
        buffer_int(out, (int64_t)value);
    else
        buffer_printf(out, "%lld%018llu", (long long)(value / unit),
                      (unsigned long long)magnitude((int64_t)(value % unit)));
}
