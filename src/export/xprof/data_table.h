/* data_table.h: the tables of Google Charts, which most of XProf's tools reply with, and its ways to spell numbers. */
#pragma once
#include "codec/json_write.h"
#include "table/table.h"

typedef enum { DATA_NUMBER, DATA_STRING, DATA_BOOLEAN } DataType;

typedef struct {
    const char *id, *label;
    DataType type;
    unsigned only; /* Bits that say when the column is there; 0 for always. */
    const char *role;
    void (*format)(Buffer *out, double value); /* How a number is shown. It needs no escaping. */
} DataColumn;

typedef struct {
    const char *key;
    Str value;
} Property;

typedef struct {
    Arena *arena;
    const DataColumn *columns; /* NULL for a placeholder, which is written as {}. */
    size_t column_count;
    unsigned shown;           /* The bits that hold. */
    Cells cells;              /* Those of hidden columns too. */
    VEC(Property) properties; /* In the order of their keys. */
} DataTable;

typedef VEC(DataTable) DataTables;

#define DATA_TABLE(arena, columns, shown) ((DataTable){arena, columns, COUNT_OF(columns), shown, {0}, {0}})
#define DATA_ROW(table, ...) CELLS_ADD((table)->arena, &(table)->cells, __VA_ARGS__)

static inline bool data_column_is_shown(const DataTable *table, const DataColumn *column)
{
    return !column->only || column->only & table->shown;
}

static inline Cell cell_count(uint64_t count)
{
    return cell_real((double)count);
}

void data_property(DataTable *table, const char *key, const char *format, ...) PRINTF_LIKE(3);

/* Empty if there is none. */
Str data_property_of(const DataTable *table, const char *key);

/* The number that it shows, less any percent sign; or 0. */
double data_property_number(const DataTable *table, const char *key);

/* Leaves a comma after it, as json_write.h does. */
void data_table_json(const DataTable *table, Buffer *out);

/* Labels and then rows, with every cell in quotes. */
void data_table_csv(const DataTable *table, Buffer *out);

/* ---- The JSON form of protobuf messages ---- */

void proto_double(Buffer *out, double value);
void proto_string(Buffer *out, Str text);

/* 0 when the divisor is as good as 0. */
static inline double safe_divide(double dividend, double divisor)
{
    return divisor > -1e-10 && divisor < 1e-10 ? 0 : dividend / divisor;
}
