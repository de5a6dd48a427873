/* overview.h: the tables of the overview page. */
#pragma once
#include "export/xprof/steps.h"

enum { OVERVIEW_ANALYSIS, OVERVIEW_STEPS, OVERVIEW_ENVIRONMENT, OVERVIEW_ADVICE };

/* The statistics must have PART_RUN. */
DataTables overview_tables(const OpStats *stats, Arena *arena);
