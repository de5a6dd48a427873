/* base.h: the few types and macros that every file uses. */
#pragma once
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "anyprof reads little-endian records in place"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* For writers that take a literal: inlining turns its length and its copy into constants. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Borrowed bytes, usually UTF-8. Not terminated. */
typedef struct {
    const char *at;
    size_t len;
} Str;

/* The arguments for a "%.*s" conversion. */
#define STR_ARGS(s) (int)(s).len, (s).at

ALWAYS_INLINE Str str_of(const char *text)
{
    return (Str){text, strlen(text)};
}

static inline size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/* Little-endian fields at any alignment. */

static inline uint16_t load_u16(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t load_u32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t load_u64(const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline double load_f64(const uint8_t *at)
{
    double value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double double_of_bits(uint64_t bits)
{
    return load_f64((const uint8_t *)&bits);
}

static inline uint64_t bits_of_double(double value)
{
    return load_u64((const uint8_t *)&value);
}
