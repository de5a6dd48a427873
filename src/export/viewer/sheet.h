/* sheet.h: a table that is kept, so that sorting, filtering and paging it cost little. */
#pragma once
#include "export/viewer/model.h"

typedef struct {
    VEC(Column) columns;
    PathList labels;
    Cells cells;
    VEC(Property) properties;
    bool is_cut; /* It would have had more rows than a sheet holds. */
} Sheet;

typedef struct {
    Arena arena;
    Interner texts;
    VEC(Sheet) list; /* One, unless they are a tool's. */
} Sheets;

/* Those of the query `sql`, of XProf's tool `tool`, or else the totals of `tracks` from `start` to `end`. */
const Sheets *call_sheets(ToolCall *call, Error *err);
