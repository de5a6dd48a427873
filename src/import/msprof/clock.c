#include "import/msprof/clock.h"

#include "base/number.h"

/* Damaged ticks stop at three years, which keeps all later arithmetic in range. */
#define LONGEST_US 1e14

typedef struct {
    int64_t ns;
    int64_t ps; /* 0 to 999 */
} FineTime;

static FineTime ticks_as_time(const Clock *clock, uint64_t ticks)
{
    double us = MIN((double)ticks / (clock->mhz > 0 ? clock->mhz : 1000), LONGEST_US);
    int64_t whole_us = (int64_t)us;
    int64_t ps = (int64_t)((us - (double)whole_us) * 1e6 + 0.5);
    return (FineTime){whole_us * 1000 + ps / 1000, ps % 1000};
}

static FineTime monotonic_time(const Clock *clock, uint64_t ticks)
{
    if (clock->mhz <= 0)
        return (FineTime){(int64_t)MIN(ticks, (uint64_t)(LONGEST_US * 1000 * 30)), 0};

    if (ticks >= clock->ticks) {
        FineTime after = ticks_as_time(clock, ticks - clock->ticks);
        return (FineTime){clock->monotonic_ns + after.ns, after.ps};
    }

    FineTime before = ticks_as_time(clock, clock->ticks - ticks);
    return (FineTime){clock->monotonic_ns - before.ns - (before.ps > 0), (1000 - before.ps) % 1000};
}

int64_t clock_unix_ns(const Clock *clock, uint64_t ticks)
{
    return monotonic_time(clock, ticks).ns + clock->to_unix_ns;
}

int64_t clock_duration_ns(const Clock *clock, uint64_t ticks)
{
    return ticks_as_time(clock, ticks).ns;
}

/* msprof holds task times in doubles that it sums digit by digit, lowest first. Rounding the same way moves a time
 * by a nanosecond at most in the first 104 days of uptime, far below the 20 ns of a tick, and makes every duration,
 * total and utilisation equal to msprof's in its last digit. */
static double as_summed_digits(FineTime time)
{
    if (time.ns < 0)
        return (double)time.ns;

    int64_t tenths = time.ps / 100, hundredths = time.ps / 10 % 10, thousandths = time.ps % 10;
    double sum = (double)thousandths * 0.001 + (double)hundredths * 0.01 + (double)tenths * 0.1;
    double place = 1;
    for (uint64_t rest = (uint64_t)time.ns; rest; rest /= 10) {
        sum += (double)(int)(rest % 10) * place;
        place *= 10;
    }
    return sum;
}

TaskTime clock_task_time(const Clock *clock, uint64_t start_ticks, uint64_t end_ticks)
{
    double start = as_summed_digits(monotonic_time(clock, start_ticks));
    double end = as_summed_digits(monotonic_time(clock, end_ticks));
    double duration = MAX(end - start, 0);

    int64_t start_ns = (int64_t)start, whole_ns = (int64_t)duration;
    double start_fraction = start - (double)start_ns;

    /* Each part is kept to six decimals before they are added. */
    bool carry = round_exactly(start_fraction, 1e6) + round_exactly(duration - (double)whole_ns, 1e6) >= 1000000;
    start_ns += clock->to_unix_ns;
    return (TaskTime){start_ns, start_ns + whole_ns + carry, duration, (float)start_fraction};
}
