/* results_layout.h: the files that a vendor's parse, or our export, has left. */
#pragma once

#include "base/path.h"

#define MSPROF_OUTPUT_FOLDER "mindstudio_profiler_output"
#define FRAMEWORK_OUTPUT_FOLDER "ASCEND_PROFILER_OUTPUT"

typedef enum {
    RESULT_DATABASE,
    RESULT_OP_SUMMARY,
    RESULT_TASK_TIME,
    RESULT_STEP_TRACE,
    RESULT_NPU_MEM,
    RESULT_TIMELINE,

    /* A framework's: */
    RESULT_PYTORCH_DATABASE,
    RESULT_MINDSPORE_DATABASE,
    RESULT_ANALYSIS_DATABASE,
    RESULT_KERNEL_DETAILS,
    RESULT_STEP_TRACE_TIME,
    RESULT_MEMORY_RECORD,
    RESULT_TRACE_VIEW,
    RESULT_KIND_COUNT,
} ResultKind;

typedef struct {
    bool exists;                       /* There is an output folder, or a result. */
    PathList files[RESULT_KIND_COUNT]; /* Of the newest export: one file, or its slices in order. */
    PathList others;
} Results;

/* Adds what `path` holds: an output folder, or one result file, which may have any name. */
void results_add(Arena *arena, const char *path, Results *results);

/* Adds the databases in a PROF_* folder, and its output folder. */
void results_add_msprof(Arena *arena, const char *capture_path, Results *results);

/* For results apart from their capture: `path` and the output folder in it. */
Results results_apart(Arena *arena, const char *path);

/* Whether a name is that of a result which shows its folder to be an output. */
bool results_recognise_name(const char *name);

static inline const char *result_path(const Results *results, ResultKind kind)
{
    return results->files[kind].count ? results->files[kind].at[0] : NULL;
}

/* The database that says most, or NULL. */
const char *results_database(const Results *results);

/* Whether a database or a table lists each run of an operator. */
bool results_list_operators(const Results *results);

/* The files of the timeline that says most. */
const PathList *results_timeline(const Results *results);

bool results_are_of_framework(const Results *results);
