/* unit.h: cmocka, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline uint64_t random_bits(void)
{
    static uint64_t seed = 88172645463325252u;
    seed ^= seed << 13;
    seed ^= seed >> 7;
    seed ^= seed << 17;
    return seed;
}

static inline size_t random_below(size_t limit)
{
    return (size_t)(random_bits() % limit);
}

/* Every length is as likely as any other. */
static inline int64_t random_int(void)
{
    return (int64_t)random_bits() >> random_below(64);
}
