#include "analysis/distribution.h"

#include <math.h>

/* Moves the sample of this rank to its place, with none greater before it and none smaller after it. Unlike a
 * sort, it needs no memory. */
static double select_rank(double *samples, size_t count, size_t rank)
{
    uint64_t random = 1;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        random = random * UINT64_C(6364136223846793005) + 1;
        double pivot = samples[low + (ptrdiff_t)(random >> 33) % (high - low + 1)];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (samples[left] < pivot)
                left++;
            while (samples[right] > pivot)
                right--;
            if (left <= right) {
                double moved = samples[left];
                samples[left++] = samples[right];
                samples[right--] = moved;
            }
        }
        low = (ptrdiff_t)rank > right ? left : low;
        high = (ptrdiff_t)rank < left ? right : high;
    }
    return samples[rank];
}

static double percentile(double *samples, size_t count, double share)
{
    double place = share * (double)(count - 1);
    size_t rank = (size_t)place;
    double below = select_rank(samples, count, rank), above = samples[MIN(rank + 1, count - 1)];
    for (size_t i = rank + 2; i < count; i++)
        above = MIN(above, samples[i]);
    return below + (above - below) * (place - (double)rank);
}

Distribution distribution_of(double *samples, size_t count)
{
    if (!count)
        return (Distribution){0};

    Distribution result = {count, samples[0], .max = samples[0]};
    for (size_t i = 0; i < count; i++) {
        result.min = MIN(result.min, samples[i]);
        result.max = MAX(result.max, samples[i]);
        result.total += samples[i];
    }

    result.p50 = percentile(samples, count, 0.5);
    result.p90 = percentile(samples, count, 0.9);
    result.p99 = percentile(samples, count, 0.99);
    result.mean = result.total / (double)count;
    for (size_t i = 0; i < count; i++)
        result.squares += (samples[i] - result.mean) * (samples[i] - result.mean);
    return result;
}

/* The probability that |t| stays below sqrt(degrees) * tan(angle), which is a finite series. */
static double t_coverage(double angle, size_t degrees)
{
    bool is_odd = degrees % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= degrees && term > 1e-300; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_t_95(size_t degrees_of_freedom)
{
    double low = 0, high = M_PI_2;
    for (int round = 0; round < 56; round++) {
        double middle = (low + high) / 2;
        *(t_coverage(middle, degrees_of_freedom) < 0.95 ? &low : &high) = middle;
    }
    return sqrt((double)degrees_of_freedom) * tan(low);
}
