/* The commands that came with XProf 2.24, and what stands in for the rest of them. */
#include "app/agent/answers.h"

static const Parameter host_parameters[] = {HOST_PARAMETER(false), {0}};

static const Parameter device_time_parameters[] = {
    HOST_PARAMETER(true),
    {"include_summary", PARAMETER_SWITCH, .about = "Give the totals, and not only the kernels", .fallback = "True",
     .by_position = true},
    {0},
};

static const Parameter overlap_parameters[] = {
    HOST_PARAMETER(false),
    {"hidden_threshold", PARAMETER_NUMBER, "SHARE", "The overlap from which one counts as hidden", .fallback = "0.9"},
    {"exposed_threshold", PARAMETER_NUMBER, "SHARE", "The overlap up to which one is exposed", .fallback = "0.1"},
    {"top_k", PARAMETER_NUMBER, "N", "How many of the most exposed to list", .fallback = "20"},
    {"backend", PARAMETER_TEXT, "NAME", "Accepted; the profile itself is read", .fallback = "xplane"},
    {0},
};

static const Parameter diff_parameters[] = {
    {"baseline_session_id", PARAMETER_ARGUMENT, "BEFORE", "The run to compare with", .optional = true},
    {"optimized_session_id", PARAMETER_ARGUMENT, "AFTER", "The run that has changed", .optional = true},
    {0},
};

#define INSPECTION(name, summary)                                                                                \
    {AGENT_COMMAND(name, host_parameters, summary, "It also says which kinds of analysis have their data.", ""), \
     answer_inspection, RUN_AS_CHOSEN, .wrong_type = STATUS_USAGE}

const AgentCommand newer_commands[] = {
    INSPECTION("inspect_capture", "The planes and lines, with their counts of events"),
    INSPECTION("list_xplane_lines", "The same as inspect_capture"),
    INSPECTION("check_kernel_profiling", "The same as inspect_capture"),
    {AGENT_COMMAND("get_device_time_attribution", device_time_parameters, "The devices' time by line and by kernel",
                   "A moment in which several kernels ran counts once in the totals.", ""),
     answer_device_time, RUN_AS_CHOSEN, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND("analyze_async_overlap", overlap_parameters, "How well compute hides a TPU's copies and collectives",
                   "Each lasts from its start to its done, and is exposed while nothing else runs on its core.",
                   " --top_k 5"),
     answer_async_overlap, RUN_AS_CHOSEN, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND("export_json", host_parameters, "The top of the operator tree, as JSON",
                   "It holds get_profile_summary's table too.", ""),
     answer_summary_as_json, RUN_AS_CHOSEN, .wrong_type = STATUS_USAGE},
    {{"diff_sessions",
      "Two runs side by side",
      "The kernels whose time changed most, and each run's headline figures and top operators.",
      "anyprof diff_sessions BEFORE AFTER",
      {diff_parameters, agent_parameters},
      agent_run,
      .speaks_xprof = true},
     answer_session_diff,
     RUN_NOT_NEEDED,
     STATUS_USAGE,
     .is_uncached = true},
    {.answer = NULL},
};

#define SLOWEST(condition) \
    "`anyprof sql RUN \"SELECT name, sum(dur_ps) FROM ops" condition " GROUP BY 1 ORDER BY 2 DESC LIMIT 20\"`"
#define THEN_NEIGHBORS ", and get_hlo_neighborhood shows what feeds and uses one"
#define NO_LOW_LEVEL "a TPU's low-level operations are not read; get_kernel_utilization gives a kernel's use of units"

static const struct {
    const char *command, *alternative;
} alternatives[] = {
    {"create_events_db", "none is needed, since `anyprof sql RUN QUERY` reads the profile; events are in `slices`"},
    {"query_events_db", "`anyprof sql RUN QUERY` has events in the table `slices`, and device operators in `ops`"},
    {"events_db_info",
     "`anyprof sql RUN --schema` lists the tables, and inspect_capture counts the events of each line"},
    {"events_db_top_ops", "get_top_hlo_ops ranks operators, and so does " SLOWEST("")},
    {"query_hlo_graph", "`anyprof sql RUN QUERY` has the graph in the tables `hlo_instructions` and `hlo_operands`"},
    {"detect_layout_mismatch_copies", SLOWEST(" WHERE name LIKE '%copy%'") " ranks the copies" THEN_NEIGHBORS},
    {"detect_unfused_reshapes",
     SLOWEST(" WHERE name LIKE 'reshape%' OR name LIKE 'transpose%'") " ranks those outside fusions" THEN_NEIGHBORS},
    {"detect_unfused_updates", SLOWEST(" WHERE name LIKE '%update%slice%'") " ranks the updates" THEN_NEIGHBORS},
    {"detect_unnecessary_convert_reduce",
     SLOWEST(" WHERE name LIKE '%convert%reduce%'") " ranks the candidates" THEN_NEIGHBORS},
    {"detect_unnecessary_convert_dynamic_scale",
     SLOWEST(" WHERE name LIKE '%convert%'") " ranks the candidates" THEN_NEIGHBORS},
    {"get_llo_dump_analysis", NO_LOW_LEVEL},
    {"get_llo_static_analysis", NO_LOW_LEVEL},
    {"install_skills", "its skill for agents is the folder skills/anyprof of its source"},
};

const char *agent_alternative(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(alternatives); i++)
        if (is_spelled(str_of(name), alternatives[i].command))
            return alternatives[i].alternative;
    return NULL;
}
