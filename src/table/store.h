/* store.h: a table that is held in memory, described column by column so that SQL can treat all of them alike. */
#pragma once
#include "base/cell.h"
#include "base/interner.h"

/* In a FIELD_REF: no row. */
#define NO_ROW UINT32_MAX

/* In a FIELD_INT: not known. */
#define NO_VALUE INT64_MIN

typedef enum {
    FIELD_ID,       /* The row's own number. It is not stored. */
    FIELD_REF,      /* uint32_t: a row of another table. */
    FIELD_INT,      /* int64_t */
    FIELD_REAL,     /* double */
    FIELD_AMOUNT,   /* double; 0 stands for not known. */
    FIELD_PERCENT,  /* float; likewise. */
    FIELD_TEXT,     /* StrId; the empty string stands for not known. */
    FIELD_START,    /* int64_t: where the row's span of time starts. */
    FIELD_END,      /* int64_t: where it ends, never before its start. */
    FIELD_DURATION, /* The end less the start. Its offset is the start's, which the end follows. */
} FieldKind;

typedef struct {
    const char *name;
    FieldKind kind;
    size_t offset;
    const char *about;
} Field;

typedef struct {
    const char *name;
    const char *about;
    const Field *fields;
    size_t field_count;
    size_t row_size;
} StoreSchema;

typedef struct {
    const StoreSchema *schema;
    const void *rows;
    size_t count;
} Store;

#define ID_FIELD {"id", FIELD_ID, 0, "The row's number"}

#define SCHEMA(name, Type, fields, about) (&(const StoreSchema){name, about, fields, COUNT_OF(fields), sizeof(Type)})

/* The fields of a row that has `start_ps` and, right after it, `end_ps`. */
#define SPAN_FIELDS(Type)                                                                         \
    {"start_ps", FIELD_START, offsetof(Type, start_ps), "Picoseconds from the profile's origin"}, \
        {"end_ps", FIELD_END, offsetof(Type, end_ps), "Likewise"},                                \
        {"dur_ps", FIELD_DURATION, offsetof(Type, start_ps), "end_ps - start_ps"}

/* A field's stored number: a string's id for text, the bits for a real. */
static inline int64_t store_key(const Store *store, const Field *field, size_t row)
{
    const uint8_t *at = (const uint8_t *)store->rows + row * store->schema->row_size + field->offset;
    switch (field->kind) {
    case FIELD_ID:
        return (int64_t)row;
    case FIELD_REF:
    case FIELD_TEXT:
    case FIELD_PERCENT:
        return load_u32(at);
    case FIELD_DURATION:
        return (int64_t)(load_u64(at + 8) - load_u64(at));
    default:
        return (int64_t)load_u64(at);
    }
}

static inline bool field_is_real(FieldKind kind)
{
    return kind == FIELD_REAL || kind == FIELD_AMOUNT || kind == FIELD_PERCENT;
}

Cell store_cell(const Store *store, const Field *field, size_t row, const Interner *strings);

/* The field's type in SQL. */
const char *field_sql_type(const Field *field);
