/* results.h: each file of ASCEND_PROFILER_OUTPUT. Any may be made on its own thread, so none changes the capture. */
#pragma once

#include "export/msprof/communication.h"
#include "export/msprof/timeline.h"
#include "import/framework/framework.h"

/* A capture, and what its results share. */
typedef struct {
    const Framework *capture;
    MsprofView cann;
    Communication communication; /* In the order of their steps, and within each, point to point first. */
    MatrixRows matrix;           /* Likewise. */
} FrameworkView;

typedef Table FrameworkTableMaker(const FrameworkView *view, Arena *arena);

FrameworkTableMaker kernel_details_table, step_trace_time_table, operator_details_table, shapes_table, dataset_table;
FrameworkTableMaker operator_memory_table, memory_record_table, module_megabytes_table;

/* For the databases. Their text columns hold the ids that `framework_string_id` gives. */
FrameworkTableMaker stored_allocations_table, stored_memory_table, stored_step_times_table;

void torch_timeline(const FrameworkView *view, Trace *trace);
void mindspore_timeline(const FrameworkView *view, Trace *trace);

/* Sets `communication` and `matrix`. */
void communication_group_by_step(FrameworkView *view, Arena *arena);
void communication_write_steps(const FrameworkView *view, Arena *arena, Output *output);
void communication_write_step_matrix(const FrameworkView *view, Output *output);

DatabaseTables torch_database_tables(const FrameworkView *view, Arena *arena, Notices *notices);

/* Strings of the PyTorch tables follow msprof's. First come the words below, then the capture's. */
enum { STRING_PTA = 1 << 28, STRING_PTA_AND_GE, STRING_WORKSPACE, STRING_GE, FIRST_CAPTURE_STRING };

static inline int64_t framework_string_id(StrId id)
{
    return id ? (int64_t)FIRST_CAPTURE_STRING + id - 1 : NONE;
}

static inline Cell cell_known(int64_t value)
{
    return value == NO_VALUE ? cell_null() : cell_int(value);
}

/* One end of an arrow. Both ends bind to the slice around them. The caller adds the id, and ends the event. */
static inline Buffer *framework_flow(Buffer *out, TraceLane lane, const char *name, const char *category,
                                     FlowPhase phase, int64_t time_ns)
{
    trace_flow(out, lane, str_of(name), str_of(category), phase, time_ns);
    if (phase == FLOW_START)
        buffer_text(out, "\"bp\":\"e\",");
    return json_key(out, "id");
}
