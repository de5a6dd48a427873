/* scan.h: copies text while testing eight bytes at a time for ones that need escaping. */
#pragma once
#include "base/base.h"

#define SCAN_LANES(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Nonzero when any byte of `word` is below `limit`, which is at most 128. */
static inline uint64_t scan_below(uint64_t word, uint8_t limit)
{
    return (word - SCAN_LANES(limit)) & ~word & SCAN_LANES(0x80);
}

static inline uint64_t scan_special(uint64_t word, uint8_t a, uint8_t b)
{
    return scan_below(word, ' ') | scan_below(word ^ SCAN_LANES(a), 1) | scan_below(word ^ SCAN_LANES(b), 1);
}

/* Copies `text` to `to`, and returns whether it is free of control characters, `a` and `b`. Short text is moved as
 * pieces that overlap, so that no length needs a loop over bytes. */
ALWAYS_INLINE bool copy_is_plain(char *to, Str text, uint8_t a, uint8_t b)
{
    const uint8_t *from = (const uint8_t *)text.at;
    size_t length = text.len;

    if (length >= 8) {
        uint64_t last = load_u64(from + length - 8), found = scan_special(last, a, b);
        for (size_t i = 0; i < length - 8; i += 8) {
            found |= scan_special(load_u64(from + i), a, b);
            memcpy(to + i, from + i, 8);
        }
        memcpy(to + length - 8, &last, 8);
        return !found;
    }

    if (length >= 4) {
        uint32_t head = load_u32(from), tail = load_u32(from + length - 4);
        memcpy(to, &head, 4);
        memcpy(to + length - 4, &tail, 4);
        return !scan_special(head | (uint64_t)tail << 32, a, b);
    }

    if (length == 0)
        return true;

    uint8_t first = from[0], middle = from[length / 2], last = from[length - 1];
    to[0] = (char)first;
    to[length / 2] = (char)middle;
    to[length - 1] = (char)last;
    return !scan_special(SCAN_LANES('x') << 24 | (uint32_t)(first | middle << 8 | last << 16), a, b);
}
