/* sqlite_record.h: rows in SQLite's file format (https://sqlite.org/fileformat2.html, section 2.1).
 *
 *     header size (varint) | one serial type (varint) per column | the values, big-endian
 */
#pragma once
#include <math.h>

#include "base/cell.h"

enum {
    SQLITE_MOST_COLUMNS = 64,
    SQLITE_VARINT_MAX = 9,
    SQLITE_RECORD_SLACK = 8,        /* Writing may touch this many bytes past the end. */
    SQLITE_LONGEST_SHORT_TEXT = 57, /* Its serial type fits one byte. */
};

static inline void store_be16(uint8_t *at, size_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static inline void store_be32(uint8_t *at, uint32_t value)
{
    value = __builtin_bswap32(value);
    memcpy(at, &value, sizeof value);
}

/* Stores all eight bytes, of which the first `size` are the low ones of `value`. */
ALWAYS_INLINE uint8_t *put_big_endian(uint8_t *at, uint64_t value, size_t size)
{
    value = __builtin_bswap64(value << (-8 * size & 63));
    memcpy(at, &value, sizeof value);
    return at + size;
}

static inline size_t sqlite_varint_size(uint64_t value)
{
    return value >> 56 ? 9 : (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/* Spreads 56 bits over eight bytes, seven to each. */
static inline uint64_t spread_septets(uint64_t value)
{
    value = (value & 0xFFFFFFF) | (value >> 28) << 32;
    value = (value & 0x00003FFF00003FFF) | (value & 0x0FFFC0000FFFC000) << 2;
    return (value & 0x007F007F007F007F) | (value & 0x3F803F803F803F80) << 1;
}

/* It may touch SQLITE_RECORD_SLACK bytes. */
ALWAYS_INLINE uint8_t *sqlite_put_varint(uint8_t *at, uint64_t value)
{
    const uint64_t more = UINT64_C(0x8080808080808080);
    if (value >> 56 == 0)
        return put_big_endian(at, spread_septets(value) | more << 8, sqlite_varint_size(value));

    at[8] = (uint8_t)value;
    return put_big_endian(at, spread_septets(value >> 8) | more, 8) + 1;
}

ALWAYS_INLINE uint8_t *sqlite_put_integer(uint8_t *at, int64_t value, uint64_t *serial_type)
{
    static const uint8_t types[] = {1, 2, 3, 4, 5, 5, 6, 6}, sizes[] = {1, 2, 3, 4, 6, 6, 8, 8};
    size_t bytes = (size_t)(63 - __builtin_clrsbll(value)) / 8;
    bool is_implied = (uint64_t)value <= 1;

    *serial_type = is_implied ? 8 + (uint64_t)value : types[bytes];
    return put_big_endian(at, (uint64_t)value, is_implied ? 0 : sizes[bytes]);
}

/* As the library does, a whole number is stored as an integer and NaN as NULL. */
ALWAYS_INLINE uint8_t *sqlite_put_real(uint8_t *at, double value, uint64_t *serial_type)
{
    if (fabs(value) < 9.2e18 && (double)(int64_t)value == value)
        return sqlite_put_integer(at, (int64_t)value, serial_type);

    *serial_type = isnan(value) ? 0 : 7;
    return put_big_endian(at, bits_of_double(value), isnan(value) ? 0 : 8);
}

ALWAYS_INLINE uint8_t *sqlite_put_value(uint8_t *at, const Cell *cell, uint64_t *serial_type)
{
    if (cell->kind == CELL_INT || cell->kind == CELL_UINT || cell->kind == CELL_INSTANT)
        return sqlite_put_integer(at, cell->integer, serial_type);
    if (cell->kind == CELL_REAL || cell->kind == CELL_DECIMAL)
        return sqlite_put_real(at, cell->kind == CELL_REAL ? cell->real : (double)cell->integer / 1000, serial_type);

    *serial_type = cell->kind == CELL_TEXT ? 13 + 2 * (uint64_t)cell->length : 0;
    if (cell->length)
        memcpy(at, cell->text, cell->length);
    return at + cell->length;
}

/* Writes a record in one pass, which works when every serial type fits one byte. Returns its end, or NULL for a row
 * with longer text. */
ALWAYS_INLINE uint8_t *sqlite_put_short_record(uint8_t *at, const Cell *cells, size_t count)
{
    uint8_t *value = at + 1 + count;
    for (size_t i = 0; i < count; i++) {
        uint64_t serial_type;
        if (cells[i].length > SQLITE_LONGEST_SHORT_TEXT)
            return NULL;

        value = sqlite_put_value(value, &cells[i], &serial_type);
        at[1 + i] = (uint8_t)serial_type;
    }

    at[0] = (uint8_t)(1 + count);
    return value;
}
