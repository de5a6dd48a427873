/* overview.h: the tables of the overview page. */
#pragma once
#include "export/xprof/run.h"
#include "export/xprof/steps.h"

enum { OVERVIEW_ANALYSIS, OVERVIEW_STEPS, OVERVIEW_ENVIRONMENT, OVERVIEW_ADVICE, OVERVIEW_LATENCY };

/* The statistics must have PART_RUN. */
DataTables overview_tables(const OpStats *stats, Arena *arena);

/* inference_profile.c: fills the table of latencies. */
bool add_request_latencies(DataTable *table, XprofRun *files, Error *err);
