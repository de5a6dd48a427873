/* utilization.h: how busy a TPU's units were, by its hardware counters. */
#pragma once
#include "export/xprof/run.h"
#include "import/xplane/counters.h"

bool run_samples(XprofRun *run, SampleChoice choice, Arena *arena, SampledRun *sampled, Error *err);

/* The samples must be by kernel. Leaves a comma after it. */
void kernel_utilization_json(const SampledRun *sampled, Buffer *out);
