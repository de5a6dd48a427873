/* export.h: the vendor's result files, for whatever a path holds. */
#pragma once
#include "base/notices.h"
#include "base/output.h"
#include "capture/find.h"
#include "export/serving/options.h"

typedef enum {
    FORMAT_SUMMARY = 1 << 0,   /* csv */
    FORMAT_TIMELINE = 1 << 1,  /* json */
    FORMAT_DATABASE = 1 << 2,  /* db */
    FORMAT_ALL = (1 << 3) - 1, /* Of the vendor's. */
    FORMAT_PERFETTO = 1 << 3,
    FORMAT_CHROME = 1 << 4,
} ExportFormat;

/* What `msprof --analyze=on` writes. */
typedef enum { RULE_COMMUNICATION = 1 << 0, RULE_MATRIX = 1 << 1, RULES_ALL = 3 } AnalysisRule;

enum { DEFAULT_SLICE_ROWS = 1000000 };

typedef struct {
    const char *destination; /* It stands in for the path that is exported. NULL writes into each capture. */
    unsigned formats;        /* 0 for what the vendor's tool would write. */
    bool only_cann;          /* Of a framework's capture, export the PROF_* folder, as msprof does. */
    unsigned analysis_rules; /* A set of AnalysisRule, to analyse by instead of exporting. */
    bool summaries_as_json;
    bool clear;

    uint32_t model, iteration;
    uint32_t iteration_count; /* 0 exports the whole capture. */

    const char *track_choice; /* The path of a file that picks timeline tracks, or NULL. */

    size_t slice_rows; /* 0 for no limit. */
    bool has_slice_bytes;
    uint64_t slice_bytes;
    const char *slice_config;

    ServingOptions serving;
} ExportOptions;

/* Told of the files of each capture, once they are in place. */
typedef void ExportListener(void *context, const char *capture_path, const char *destination, const Outputs *outputs);

bool export_path(const char *path, const ExportOptions *options, ExportListener *listen, void *context,
                 Notices *notices, Error *err);

/* The two halves of that, for a caller that shares out the captures. What needs no export is passed over, unless there
 * is nothing else. */
void export_keep_needed(FoundCaptures *found);
bool export_found(const FoundCapture *capture, const ExportOptions *options, ExportListener *listen, void *context,
                  Notices *notices, Error *err);
