/* selection.h: which ranks and steps a question is about. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "model/intervals.h"

enum { MOST_NUMBER_RANGES = 32 };

/* All zeros holds every number. */
typedef struct {
    size_t count;
    Interval ranges[MOST_NUMBER_RANGES]; /* With both ends. */
} NumberSet;

typedef struct {
    NumberSet steps, ranks;
} Selection;

/* Reads text such as "3", "2-5,9" or "10-", which may be NULL. `flag` names it in an error. */
bool number_set_parse(const char *text, const char *flag, NumberSet *set, Error *err);

bool number_set_holds(const NumberSet *set, int64_t number);

/* Appends " AND (...)", a test of `column`, unless the set holds every number. */
void number_set_sql(Buffer *out, const NumberSet *set, const char *column);
