/* commands.h: the rows of the command table, each defined beside the code that runs it. */
#pragma once
#include "analysis/summary.h"
#include "app/cli/command.h"
#include "export/export.h"

extern const Command report_command, diff_command, check_command, export_command, sql_command, cache_command,
    msprof_command;
extern const Command parse_command, analyze_command, split_command, compare_command, serve_command, capture_command;
extern const Command merge_command, completion_command, manual_command;
extern const Command mcp_command, config_command, find_slices_command, get_operators_command, get_links_command;
extern const Command save_query_command;

/* What every analysis takes. */
extern const Parameter analysis_parameters[];

#define PATH_ARGUMENT \
    {"path", PARAMETER_ARGUMENT, "PATH", .about = "A capture, or a folder that holds several", .place = PLACE_SOURCE}
#define SLO_PARAMETER \
    {"slo", PARAMETER_TEXT, "LIMITS", .about = "For an LLM server's goodput, such as ttft=500ms,tpot=50ms"}

/* Prints a finished summary, for a command that has these parameters. */
#define REPORT_LOOK_PARAMETERS                                                                                        \
    {"top", PARAMETER_NUMBER, "N", "How many operators to list (default: 10, or as many as fit)", .most = INT32_MAX}, \
        {"all", PARAMETER_SWITCH, .about = "Show every finding in full"}
void print_report(Invocation *invocation, const Summary *summary);

/* What every export of a serving capture takes. */
extern const Parameter serving_parameters[];
bool read_serving_options(const Invocation *invocation, ServingOptions *options, Error *err);

/* Exports, and prints the files that were written. */
bool export_and_list(Invocation *invocation, const char *path, ExportOptions *options, Error *err);
