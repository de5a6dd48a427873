/* viewer.h: the replies behind the viewer's pages. docs/viewer.md lists them. */
#pragma once
#include "analysis/summary.h"
#include "export/xprof/tools.h"

/* overview.c */
Tool view_report_tool, view_health_tool;

/* timeline.c, slice.c */
Tool view_tracks_tool, view_window_tool, view_slice_tool, view_search_tool;

/* sheet.c */
Tool view_sheet_tool;

/* sheet_sources.c: the reply of XProf's tool `tool`, or an empty object where it has no data. */
Tool view_json_tool;

/* serving.c */
Tool view_history_tool, view_request_tool, view_experts_tool;

/* model.c. Valid until the run is closed. */
const Summary *run_summary(XprofRun *run, Error *err);

/* overview.c: what the overview shows, as one JSON object. */
void view_report_json(Buffer *out, const Summary *summary, Notices *notices);

/* ---- page.c: what the build made of ui/ ---- */

typedef struct {
    const char *gzip;
    size_t gzip_size, size;
} PackedFile;

extern const PackedFile viewer_page, viewer_graphviz;

Str packed_file_text(Arena *arena, const PackedFile *file);

/* The overview as one HTML file that needs nothing else. */
bool write_report_page(const char *path, const char *title, const Summary *summary, Notices *notices, Error *err);
