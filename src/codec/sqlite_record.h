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
    SQLITE_RECORD_SLACK = 8, /* Writing may touch this many bytes past the record. */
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

static inline size_t sqlite_varint_size(uint64_t value)
{
    return value >> 56 ? 9 : (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline uint8_t *sqlite_put_varint(uint8_t *at, uint64_t value)
{
    if (value < 0x80) {
        *at = (uint8_t)value;
        return at + 1;
    }

    size_t size = sqlite_varint_size(value), last_bits = size == 9 ? 8 : 7;
    at[size - 1] = (uint8_t)(value & ((1u << last_bits) - 1));
    value >>= last_bits;
    for (size_t i = size - 1; i-- > 0; value >>= 7)
        at[i] = (uint8_t)(value | 0x80);
    return at + size;
}

/* A row that has been measured and is ready to be written. */
typedef struct {
    size_t count, header_size, size;
    struct {
        uint64_t serial_type;
        uint64_t bits; /* A number's bytes, at the top. */
        uint32_t size;
    } fields[SQLITE_MOST_COLUMNS];
} SqliteRecord;

/* As the library does, a whole number is stored as an integer and NaN as NULL. */
static inline Cell sqlite_storage_of(Cell cell)
{
    if (cell.kind == CELL_DECIMAL)
        cell = cell_real((double)cell.integer / 1000);
    if (cell.kind != CELL_REAL)
        return cell;
    if (fabs(cell.real) < 9.2e18 && (double)(int64_t)cell.real == cell.real)
        return cell_int((int64_t)cell.real);
    return isnan(cell.real) ? cell_null() : cell;
}

static inline void sqlite_measure_field(SqliteRecord *record, size_t column, Cell cell)
{
    static const uint8_t type_by_bytes[] = {1, 2, 3, 4, 5, 5, 6, 6}, size_by_type[] = {0, 1, 2, 3, 4, 6, 8, 8};
    uint64_t bits = (uint64_t)cell.integer, type = 0;
    uint32_t size = 0;

    if (cell.kind == CELL_TEXT) {
        size = cell.length;
        type = 13 + 2 * (uint64_t)size;
        record->header_size += sqlite_varint_size(type) - 1;
    } else if (cell.kind == CELL_REAL) {
        size = 8;
        type = 7;
    } else if (cell.kind != CELL_NULL && bits <= 1) {
        type = 8 + bits;
    } else if (cell.kind != CELL_NULL) {
        type = type_by_bytes[(63 - __builtin_clrsbll(cell.integer)) / 8];
        size = size_by_type[type];
        bits <<= 64 - 8 * size;
    }

    record->fields[column].serial_type = type;
    record->fields[column].bits = bits;
    record->fields[column].size = size;
    record->size += size;
}

static inline void sqlite_measure_record(SqliteRecord *record, const Cell *cells, size_t count)
{
    record->count = record->header_size = count;
    record->size = 0;
    for (size_t i = 0; i < count; i++)
        sqlite_measure_field(record, i, sqlite_storage_of(cells[i]));

    record->header_size += record->header_size < 127 ? 1 : 2;
    record->size += record->header_size;
}

/* Returns the end of the record. */
static inline uint8_t *sqlite_put_record(uint8_t *at, const SqliteRecord *record, const Cell *cells)
{
    uint8_t *value = at + record->header_size;
    at = sqlite_put_varint(at, record->header_size);

    for (size_t i = 0; i < record->count; i++) {
        at = sqlite_put_varint(at, record->fields[i].serial_type);
        if (record->fields[i].serial_type > 13) {
            memcpy(value, cells[i].text, record->fields[i].size);
        } else {
            uint64_t big_endian = __builtin_bswap64(record->fields[i].bits);
            memcpy(value, &big_endian, sizeof big_endian);
        }
        value += record->fields[i].size;
    }
    return value;
}
