/* export.h: ASCEND_PROFILER_OUTPUT, as the offline parse of torch_npu or MindSpore writes it. */
#pragma once

#include "export/export.h"

bool framework_export(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                      Notices *notices, Error *err);
