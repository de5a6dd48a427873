/* sheet.h: a profile laid out as trace viewers want it: processes, and in each of them lanes whose bars nest. */
#pragma once
#include "base/buckets.h"
#include "base/output.h"
#include "model/profile.h"

/* Times are nanoseconds from the sheet's start, and never negative. */
typedef struct {
    int64_t start_ns, end_ns;
    StrId name, category;
    uint32_t lane;
    uint32_t op; /* Or NO_ROW. */
} Bar;

typedef struct {
    int64_t time_ns;
    double value;
    uint32_t lane;
} Reading;

typedef struct {
    uint32_t process;
    Str name;
    bool is_counter;
} SheetLane;

/* A bar's start, or with the low bit its end. */
typedef uint32_t Edge;

typedef struct {
    Arena arena;
    const Profile *profile;
    int64_t start_unix_ns; /* 0 if the profile has a clock of its own. */

    VEC(Str) processes;
    VEC(SheetLane) lanes;
    VEC(Str) texts;  /* The profile's, and after them the names of steps. */
    VEC(Bar) bars;   /* The profile's slices, and after them its steps. */
    VEC(Edge) edges; /* Those of each lane are in order. */
    VEC(Reading) readings;
} Sheet;

/* `shifts_ps` has what to add to the times of each capture. */
void sheet_build(Sheet *sheet, const Profile *profile, const int64_t *shifts_ps);
void sheet_free(Sheet *sheet);

/* What a viewer shows of an operator. */
typedef enum {
    FACT_TYPE,
    FACT_SCOPE,
    FACT_SOURCE,
    FACT_GROUP,
    FACT_SHAPES,
    FACT_TYPES,
    FACT_INSTRUCTION,
    TEXT_FACTS,
    FACT_FLOPS = TEXT_FACTS,
    FACT_BYTES,
    FACT_COUNT
} Fact;

extern const char *const fact_names[FACT_COUNT];

/* For text its id. NO_VALUE where it is not known. */
int64_t fact_of(const Op *op, Fact fact);

void sheet_write_perfetto(const Sheet *sheet, Output *output);
void sheet_write_chrome(const Sheet *sheet, Output *output);
