#include "codec/base64.h"

void base64_write(Buffer *out, Str bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    char *at = buffer_room(out, 4 * divide_up(bytes.len, 3));
    for (size_t i = 0; i < bytes.len; i += 3) {
        uint8_t three[3] = {0};
        size_t count = MIN(bytes.len - i, sizeof three);
        memcpy(three, bytes.at + i, count);
        uint32_t bits = (uint32_t)three[0] << 16 | (uint32_t)three[1] << 8 | three[2];
        for (size_t k = 0; k < 4; k++)
            *at++ = digits[k <= count ? bits >> (18 - 6 * k) & 63 : 64];
    }
    buffer_end_at(out, at);
}
