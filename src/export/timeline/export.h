/* export.h: everything under a path as one timeline, for Perfetto or any viewer of Chrome traces. */
#pragma once
#include "export/export.h"

/* The destination is a folder, or for one format a file with that format's suffix. */
bool timeline_export(const char *path, const ExportOptions *options, ExportListener *listen, void *context,
                     Notices *notices, Error *err);
