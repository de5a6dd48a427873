#include "table/store.h"

#include "table/table.h"

Cell store_cell(const Store *store, const Field *field, size_t row, const Interner *strings)
{
    int64_t key = store_key(store, field, row);
    switch (field->kind) {
    case FIELD_REF:
        return key == NO_ROW ? cell_null() : cell_int(key);
    case FIELD_TEXT:
        return key == STR_EMPTY ? cell_null() : cell_str(interned(strings, (StrId)key));
    case FIELD_REAL:
        return cell_real(double_of_bits(key));
    case FIELD_AMOUNT:
        return key ? cell_real(double_of_bits(key)) : cell_null();
    case FIELD_PERCENT: {
        float percent;
        memcpy(&percent, &key, sizeof percent);
        return key ? cell_real(percent) : cell_null();
    }
    default:
        return key == NO_VALUE ? cell_null() : cell_int(key);
    }
}

const char *field_sql_type(const Field *field)
{
    return field->kind == FIELD_TEXT ? SQL_TEXT : field_is_real(field->kind) ? SQL_REAL : SQL_INTEGER;
}
