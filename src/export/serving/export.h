/* export.h: msServiceProfiler's results. */
#pragma once
#include "capture/find.h"
#include "export/export.h"

/* Fails unless the first of them is a serving capture. */
bool serving_check_found(const FoundCaptures *found, const char *path, Error *err);

/* Adds the results to `outputs`, which the caller publishes. */
bool serving_export(const FoundCaptures *found, const char *destination, const ExportOptions *options, Outputs *outputs,
                    Notices *notices, Error *err);
