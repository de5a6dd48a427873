/* scan.h: copies text while testing eight bytes at a time for ones that need escaping. */
#pragma once
#include "base/buffer.h"

#define SCAN_LANES(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Nonzero when any byte of `word` is below `limit`, which is at most 128. */
static inline uint64_t scan_below(uint64_t word, uint8_t limit)
{
    return (word - SCAN_LANES(limit)) & ~word & SCAN_LANES(0x80);
}

/* Appends `text` and returns true, unless it holds a control character, `a` or `b`: then nothing is added. */
ALWAYS_INLINE bool buffer_add_if_plain(Buffer *out, Str text, uint8_t a, uint8_t b)
{
    char *to = buffer_room(out, text.len);
    uint64_t found = 0;

    if (text.len < 8) {
        for (size_t i = 0; i < text.len; i++) {
            uint8_t c = (uint8_t)text.at[i];
            found |= (uint64_t)((c < ' ') | (c == a) | (c == b));
            to[i] = (char)c;
        }
    } else {
        for (size_t i = 0; i < text.len; i += 8) {
            size_t at = MIN(i, text.len - 8); /* The last word overlaps the one before. */
            uint64_t word = load_u64((const uint8_t *)text.at + at);
            found |= scan_below(word, ' ') | scan_below(word ^ SCAN_LANES(a), 1) | scan_below(word ^ SCAN_LANES(b), 1);
            memcpy(to + at, &word, 8);
        }
    }

    out->len += found ? 0 : text.len;
    return !found;
}
