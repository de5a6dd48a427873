/* slicing.h: when a timeline is cut into several files. */
#pragma once
#include "codec/trace_file.h"

typedef struct {
    bool on;
    uint64_t limit_bytes; /* 0 leaves the size to the strategy. */
    int strategy;         /* 0 for the fewest files that a viewer opens in 30 s; 1 for files that open in 10 s. */
} TimelineSlicing;

/* Reads a msprof_slice.json: {"slice_switch": "on", "slice_file_size(MB)": 200, "strategy": 0}. */
bool slicing_read(const char *path, TimelineSlicing *slicing, Error *err);

/* The msprof_slice.json that applies to a capture, or NULL. docs/export.md lists the places. */
const char *slicing_find(Arena *arena, const char *capture_path);

/* The most bytes for one part of a timeline that has been measured. */
uint64_t slicing_limit(const TimelineSlicing *slicing, const Trace *trace, const TracePlan *plan, size_t device_count);
