#include "base/digits.h"

#define ENTRY(a, b, c) (('0' + (a)) | ('0' + (b)) << 8 | ('0' + (c)) << 16 | ((c) ? 3 : (b) ? 2 : (a) ? 1 : 0) << 24)

// clang-format off
#define TEN(a, b) ENTRY(a, b, 0), ENTRY(a, b, 1), ENTRY(a, b, 2), ENTRY(a, b, 3), ENTRY(a, b, 4), \
                  ENTRY(a, b, 5), ENTRY(a, b, 6), ENTRY(a, b, 7), ENTRY(a, b, 8), ENTRY(a, b, 9)
#define HUNDRED(a) TEN(a, 0), TEN(a, 1), TEN(a, 2), TEN(a, 3), TEN(a, 4), \
                   TEN(a, 5), TEN(a, 6), TEN(a, 7), TEN(a, 8), TEN(a, 9)

const uint32_t three_digits[1000] = {
    HUNDRED(0), HUNDRED(1), HUNDRED(2), HUNDRED(3), HUNDRED(4), HUNDRED(5), HUNDRED(6), HUNDRED(7), HUNDRED(8), HUNDRED(9),
};
// clang-format on

/* The eight digits of a value below 10^8, one to a byte, first digit lowest. All lanes divide at once. */
static inline uint64_t eight_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

static inline char *put_eight(char *at, uint32_t value)
{
    uint64_t text = eight_digits(value) + ASCII_ZEROS;
    memcpy(at, &text, 8);
    return at + 8;
}

/* For values from 1 to 10^8 - 1. */
static inline char *put_up_to_eight(char *at, uint32_t value)
{
    uint64_t digits = eight_digits(value);
    int zeros = __builtin_ctzll(digits) / 8;
    uint64_t text = (digits + ASCII_ZEROS) >> (8 * zeros);
    memcpy(at, &text, 8);
    return at + 8 - zeros;
}

char *put_large(char *at, uint64_t value)
{
    const uint64_t group = 100000000;
    if (value < group)
        return put_up_to_eight(at, (uint32_t)value);

    uint64_t high = value / group;
    if (high < group)
        at = put_up_to_eight(at, (uint32_t)high);
    else
        at = put_eight(put_up_to_eight(at, (uint32_t)(high / group)), (uint32_t)(high % group));
    return put_eight(at, (uint32_t)(value % group));
}
