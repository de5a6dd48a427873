/* commands.h: the rows of the command table, each defined beside the code that runs it. */
#pragma once
#include "app/cli/command.h"

extern const Command report_command, check_command, export_command, sql_command, msprof_command;

/* What every analysis takes. */
extern const Parameter analysis_parameters[];

#define PATH_ARGUMENT {"path", PARAMETER_ARGUMENT, "PATH", .about = "A capture, or a folder that holds several"}
