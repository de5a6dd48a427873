/* answers.h: the functions of the commands that have a file of their own. */
#pragma once
#include "app/agent/agent.h"

bool answer_step_trace(Call *call, Error *err);
bool answer_host_boundness(Call *call, Error *err);
bool answer_op_profile(Call *call, Error *err);
bool answer_kernel_stats(Call *call, Error *err);
bool answer_average_step_time(Call *call, Error *err);

void answer_step_trace_from_model(Call *call, const Profile *profile);
void answer_kernel_stats_from_model(Call *call, const Profile *profile);

/* What the two commands that rank operators say of kernels whose work the compiler cannot see. */
#define CUSTOM_CALL_GUIDANCE                                                                                           \
    "The compiler cannot count the work inside a custom call, such as a Pallas kernel. aggregate_xplane_events gives " \
    "its times."

/* Adds the roofline's properties to the open object. */
void put_device_limits(Call *call, const OpStats *stats, const char *hbm_key);
