/* split_jobs.h: the flags with which `report` and `export` spread over many machines. */
#pragma once
#include "app/cli/command.h"
#include "app/cluster/shard.h"

extern const Parameter split_job_parameters[];

bool is_split_job_parameter(const Parameter *parameter);

/* Whether the command has these flags, and one of them is given. Its PATH is then not fetched for it. */
bool is_split_job(const Invocation *invocation);

/* Writes one part, or has a Ray cluster write all and merges them. */
bool run_split_job(Invocation *invocation, const ShardWork *work, Error *err);
