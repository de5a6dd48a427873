/* steps.h: where the time of each step went, and what that says about the input pipeline. */
#pragma once
#include "export/xprof/data_table.h"
#include "import/xplane/op_stats.h"

/* In the order of the table's columns. */
typedef enum {
    SHARE_DEVICE_COMPUTE,
    SHARE_DEVICE_TO_DEVICE,
    SHARE_COLLECTIVES,
    SHARE_HOST_COMPUTE,
    SHARE_LAUNCH,
    SHARE_INPUT,
    SHARE_OUTPUT,
    SHARE_COMPILE,
    SHARE_OTHER,
    SHARE_KINDS,
} StepShare;

/* Of a step on a GPU or a CPU. */
uint64_t step_share_ps(const CoreStep *core, StepShare share);
double step_share_ms(const CoreStep *core, StepShare share);

/* The share that is largest, by its label. */
const char *step_bottleneck(const CoreStep *core);
extern const char *const share_labels[SHARE_KINDS];

/* What the first host did; NULL if it took no part. */
const CoreStep *first_host_of(const OpStats *stats, const RunStep *step);

/* "no", "moderate" or "high", or for input "device", "both", "host" or "unknown"; and a sentence if there is
 * something to say. */
typedef struct {
    const char *level, *statement;
} Verdict;

typedef struct {
    Verdict input, output, collectives, launch, other;
} Verdicts;

/* step_advice.c. Percentages are of all step time; `has_steps` false means that there is none. */
Verdicts judge_steps(Arena *arena, bool has_steps, const double percent[SHARE_KINDS]);

typedef struct {
    DataTable steps; /* With the headline figures as properties. */
    DataTable input_ops;
    Verdicts verdicts;
} StepTables;

StepTables step_tables(const OpStats *stats, Arena *arena);

/* input_ops.c: the host's input operators. `feeding_share` is the part of a step that goes to copying input. */
DataTable input_ops_table(const OpStats *stats, double feeding_share, bool *uses_pipeline, Arena *arena);

/* step_advice.c */

const char *next_step_advice(const Verdict *input, bool uses_pipeline);
DataTable input_advice_table(Arena *arena);

/* Why there are no steps; NULL if there are some. */
const char *missing_steps_reason(const OpStats *stats);

typedef enum { DIAGNOSE_NOTHING, DIAGNOSE_STEPS, DIAGNOSE_CAPTURE } Diagnosis;
DataTable diagnostics_table(const OpStats *stats, Diagnosis diagnosis, Arena *arena);
