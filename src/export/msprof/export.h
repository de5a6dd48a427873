/* export.h: what `msprof --export=on` writes, from a raw Ascend capture. */
#pragma once
#include "export/export.h"

bool msprof_export(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                   Notices *notices, Error *err);

/* Removes the intermediate databases that msprof itself leaves in a capture. */
bool msprof_clear(const char *capture_path, Error *err);

/* readme.c */
extern const char msprof_readme[];

/* The communication analysis, in place of the results above. */
bool msprof_analyze(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                    Notices *notices, Error *err);
