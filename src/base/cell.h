/* cell.h: one value of a result, with what a writer needs to spell it. */
#pragma once
#include "base/base.h"

typedef enum {
    CELL_NULL,
    CELL_INT,
    CELL_UINT,
    CELL_REAL,
    CELL_TEXT,
    CELL_DECIMAL, /* `integer` thousandths, with at least `decimals` places. */
    CELL_INSTANT, /* `integer` Unix ns, shown in microseconds and followed by a TAB. That makes spreadsheets keep
                     it as text; as a double it would lose digits. */
} CellKind;

typedef struct {
    uint16_t kind; /* CellKind */
    uint16_t decimals;
    uint32_t length;
    union {
        int64_t integer;
        double real;
        const char *text; /* Borrowed. */
    };
} Cell;

static inline Cell cell_null(void)
{
    return (Cell){.kind = CELL_NULL};
}

static inline Cell cell_int(int64_t value)
{
    return (Cell){.kind = CELL_INT, .integer = value};
}

static inline Cell cell_uint(uint64_t value)
{
    return (Cell){.kind = CELL_UINT, .integer = (int64_t)value};
}

static inline Cell cell_real(double value)
{
    return (Cell){.kind = CELL_REAL, .real = value};
}

static inline Cell cell_str(Str text)
{
    return (Cell){.kind = CELL_TEXT, .length = (uint32_t)text.len, .text = text.at};
}

ALWAYS_INLINE Cell cell_text(const char *text)
{
    return cell_str(str_of(text));
}

static inline Cell cell_decimal(int64_t thousandths, int decimals)
{
    return (Cell){.kind = CELL_DECIMAL, .decimals = (uint16_t)decimals, .integer = thousandths};
}

static inline Cell cell_instant(int64_t unix_ns)
{
    return (Cell){.kind = CELL_INSTANT, .decimals = 3, .integer = unix_ns};
}

static inline Str cell_view(const Cell *cell)
{
    return (Str){cell->text, cell->length};
}
