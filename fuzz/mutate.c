/* Changes that leave an input well formed, since changing bytes alone seldom gets past that check: one field deep in a
 * protobuf, with the lengths around it mended, or one number in text or in binary records. */
#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "codec/wire.h"
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

static uint64_t other_number(uint64_t number, unsigned *seed)
{
    uint64_t power = UINT64_C(1) << below(seed, 64);
    uint64_t choices[] = {below(seed, 4), below(seed, 140), number + 1, number - 1,  number ^ power, power,
                          power - 1,      -power,           INT64_MAX,  power << 52, UINT64_MAX};
    return choices[below(seed, COUNT_OF(choices))];
}

static void put_other_bytes(Buffer *out, Str bytes)
{
    size_t start = out->len, most = bytes.len + 32;
    buffer_str(out, bytes);
    buffer_room(out, most);
    out->len = start + LLVMFuzzerMutate((uint8_t *)out->at + start, bytes.len, most);
}

static void put_other_message(Buffer *out, Str message, unsigned *seed);

/* Drops it, repeats it, gives it another number, or changes its value. */
static void put_other_field(Buffer *out, WireField field, Str whole, unsigned *seed)
{
    size_t way = below(seed, 32);
    if (way < 2) {
        for (size_t copies = way * (2 + below(seed, 3)); copies--;)
            buffer_str(out, whole);
        return;
    }

    if (way == 2) {
        buffer_str(out, whole);
        field.tag = (uint32_t)(1 + below(seed, below(seed, 2) ? 10 : 100)) << 3 | (field.tag & 7);
    }
    if ((field.tag & 7) == WIRE_BYTES) {
        size_t opened = wire_open(out, field.tag >> 3);
        put_other_message(out, field.payload, seed);
        wire_close(out, opened);
    } else {
        wire_put_scalar(out, field.tag, other_number(field.scalar, seed));
    }
}

/* A long field is likelier to be chosen, since it holds more. */
static void put_other_message(Buffer *out, Str message, unsigned *seed)
{
    if (!message.len || !wire_is_whole(message) || !below(seed, 32)) {
        put_other_bytes(out, message);
        return;
    }

    WireField field = {0};
    Wire wire = wire_over(message);
    const char *chosen = message.at + below(seed, message.len), *start = message.at, *end = start;
    while (end <= chosen && wire_next(&wire, &field)) {
        start = end;
        end = (const char *)wire.at;
    }

    buffer_add(out, message.at, (size_t)(start - message.at));
    put_other_field(out, field, (Str){start, (size_t)(end - start)}, seed);
    buffer_add(out, end, (size_t)(message.at + message.len - end));
}

/* The digits around a place, or with none near, the eight bytes there. */
static void put_with_other_number(Buffer *out, Str input, unsigned *seed)
{
    static const char *const endings[] = {"", "", "", ".5", "000", "e300", "e-300"};
    size_t place = below(seed, input.len), start = place;
    while (start < MIN(input.len, place + 64) && !isdigit((unsigned char)input.at[start]))
        start++;

    size_t end = start;
    while (end < input.len && isdigit((unsigned char)input.at[end]))
        end++;
    while (start && isdigit((unsigned char)input.at[start - 1]))
        start--;

    if (start == end || memchr(input.at, 0, input.len)) {
        uint64_t number = 0;
        buffer_str(out, input);
        memcpy(&number, out->at + place, MIN(sizeof number, input.len - place));
        number = other_number(number, seed);
        memcpy(out->at + place, &number, MIN(sizeof number, input.len - place));
        return;
    }

    buffer_add(out, input.at, start);
    buffer_int(out, (int64_t)other_number(0, seed));
    buffer_text(out, endings[below(seed, COUNT_OF(endings))]);
    buffer_str(out, str_skip(input, end));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (!size || (!chosen_target->takes_protobuf && below(&seed, 3) == 0))
        return LLVMFuzzerMutate(data, size, most);

    Buffer out = {0};
    Str input = {(const char *)data, size};
    (chosen_target->takes_protobuf ? put_other_message : put_with_other_number)(&out, input, &seed);
    Str changed = {buffer_view(&out).at, MIN(out.len, most)};
    memcpy(data, changed.at, changed.len);
    buffer_free(&out);
    return changed.len;
}
