/* answers.h: the functions of the commands that have a file of their own. */
#pragma once
#include "app/agent/agent.h"
#include "export/xprof/operators.h"

bool answer_step_trace(Call *call, Error *err);
bool answer_host_boundness(Call *call, Error *err);
bool answer_op_profile(Call *call, Error *err);
bool answer_kernel_stats(Call *call, Error *err);
bool answer_average_step_time(Call *call, Error *err);

void answer_step_trace_from_model(Call *call, const Profile *profile);
void answer_kernel_stats_from_model(Call *call, const Profile *profile);
bool answer_summary_as_json(Call *call, Error *err);
bool answer_inspection(Call *call, Error *err);
bool answer_device_time(Call *call, Error *err);
bool answer_async_overlap(Call *call, Error *err);
bool answer_session_diff(Call *call, Error *err);
bool answer_readings(Call *call, Error *err);

/* ---- counter_commands.c ---- */

typedef struct {
    const char *name;
    double sum; /* Of the samples in which it had a peak. */
    size_t count;
    bool was_used;
} UnitPercent;

typedef VEC(UnitPercent) UnitPercents;

/* Of the units at `place`: a host, a device and a node. */
bool read_unit_percents(Call *call, const int64_t place[3], UnitPercents *units, Error *err);

/* The mean over the samples, or NaN. */
double unit_percent(const UnitPercents *units, const char *name);
double matrix_idle_percent(const UnitPercents *units);

/* ---- What several commands put in their replies ---- */

/* Leaves the object open. */
void put_hlo_row(Call *call, const OpStats *stats, const HloRow *row);

/* Leaves the object open. `efficiency` is a device's share of its roofline. By XProf 2.24's rules, a figure that was
 * not measured is null, and not 0. */
bool put_kpi_metrics(Call *call, const OpStats *stats, double efficiency, Error *err);

/* side_metrics.c: the same, with what XProf 2.24 adds. */
bool put_side_metrics(Call *side, const OpStats *stats, Error *err);

/* What the two commands that rank operators say of kernels whose work the compiler cannot see. */
#define CUSTOM_CALL_GUIDANCE                                                                                           \
    "The compiler cannot count the work inside a custom call, such as a Pallas kernel. aggregate_xplane_events gives " \
    "its times."

/* Adds the roofline's properties to the open object. */
void put_device_limits(Call *call, const OpStats *stats, const char *hbm_key);
