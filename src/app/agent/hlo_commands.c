/* The commands about compiled programs, and those of XProf's that only say what is not there. */
#include "app/agent/hlo_answers.h"

#define SPELLED(number) #number
#define AS_TYPED(number) SPELLED(number)

static bool answer_low_level_ops(Call *call, Error *err)
{
    (void)err;
    Buffer *out = &call->reply;
    json_open(out, '{');
    put_text(out, "status", "UNAVAILABLE");
    put_text(out, "reason", "LLO_DATA_ABSENT");
    put_text(out, "error", "anyprof does not read a TPU's low-level operations.");
    put_text(out, "remediation", "get_hlo_neighborhood and get_hlo_stats show the level above them.");
    json_close(out, '}');
    return true;
}

static bool answer_numerical_parity(Call *call, Error *err)
{
    (void)call;
    return error_set(err, STATUS_INTERNAL, "verify_numerical_parity is not available: anyprof runs no Python");
}

#define MODULE_NAME_PARAMETER(is_positional) \
    {"module_name", PARAMETER_TEXT, "NAME", "The module; by default the first by name", .by_position = (is_positional)}
#define LONG_FORM_PARAMETER \
    {"print_metadata", PARAMETER_SWITCH, .about = "The long form, with signatures and all constants"}
#define IGNORED_PARAMETER(name, is_positional) \
    {name, PARAMETER_TEXT, "VALUE", "Accepted, with no effect", .by_position = (is_positional)}

static const Parameter content_parameters[] = {
    {"fmt", PARAMETER_TEXT, "text", "The only format", .fallback = "text", .by_position = true},
    MODULE_NAME_PARAMETER(true),
    {"max_lines", PARAMETER_NUMBER, "N", "Lines to print; -1 for all", .fallback = AS_TYPED(DEFAULT_MAX_LINES),
     .by_position = true},
    LONG_FORM_PARAMETER,
    {0},
};

static const Parameter neighborhood_parameters[] = {
    {"instruction_name", PARAMETER_TEXT, "NAME", "The instruction in the middle", .by_position = true},
    {"radius", PARAMETER_NUMBER, "N", "Steps to take along operands and users", .fallback = AS_TYPED(DEFAULT_RADIUS),
     .by_position = true},
    MODULE_NAME_PARAMETER(true),
    {"op_name", PARAMETER_TEXT, "NAME", .about = "The same as --instruction_name"},
    LONG_FORM_PARAMETER,
    {0},
};

static const Parameter text_parameters[] = {
    {"path", PARAMETER_TEXT, "FILE", "Also save the text here", .by_position = true},
    MODULE_NAME_PARAMETER(true),
    {"op_name", PARAMETER_TEXT, "NAME", "Only the neighborhood of this instruction", .by_position = true},
    {0},
};

static const Parameter graph_parameters[] = {
    MODULE_NAME_PARAMETER(false),
    {"output_type", PARAMETER_TEXT, "TYPE", "short_txt, long_txt, graph, adj_nodes, pb, pbtxt or json",
     .fallback = "short_txt"},
    {"node_name", PARAMETER_TEXT, "NAME", .about = "The instruction or computation of a graph or adj_nodes"},
    {"graph_width", PARAMETER_NUMBER, "N", "Steps to draw around an instruction", .fallback = "1"},
    {"merge_fusion", PARAMETER_SWITCH, .about = "Draw a fusion as one node"},
    {"format", PARAMETER_TEXT, "dot|html", "The form of a graph", .fallback = "dot"},
    {"sources", PARAMETER_SWITCH, .about = "Add metadata and stack frames to text, and backend settings to a graph"},
    {"show_metadata", PARAMETER_SWITCH, .about = "No effect, as in XProf; see --sources"},
    {"symbol_id", PARAMETER_TEXT, "ID", .about = "Not available"},
    IGNORED_PARAMETER("symbol_type", false),
    IGNORED_PARAMETER("graph_type", false),
    IGNORED_PARAMETER("tag", false),
    IGNORED_PARAMETER("tool", false),
    IGNORED_PARAMETER("op_profile_limit", false),
    IGNORED_PARAMETER("use_xplane", false),
    {0},
};

static const Parameter peak_parameters[] = {
    {"limit", PARAMETER_NUMBER, "N", "Modules to list; 0 for all", .fallback = "10"},
    {"min_size_mib", PARAMETER_NUMBER, "MIB", "Add up the buffers that are smaller", .fallback = "1.0"},
    {"output_format", PARAMETER_TEXT, "json|markdown", "The form of the reply", .fallback = "json"},
    {"include_summary", PARAMETER_SWITCH, .about = "Start with each module's total", .fallback = "True"},
    {"aggregate_instructions", PARAMETER_SWITCH, .about = "Join buffers that are alike, or small", .fallback = "True"},
    {0},
};

static const Parameter analysis_parameters[] = {
    IGNORED_PARAMETER("host", true), IGNORED_PARAMETER("kernel", true), {0}};
static const Parameter debug_string_parameters[] = {IGNORED_PARAMETER("host", true), {0}};

static const Parameter parity_parameters[] = {
    IGNORED_PARAMETER("kernel_ref", true),
    IGNORED_PARAMETER("kernel_candidate", true),
    IGNORED_PARAMETER("shapes", true),
    IGNORED_PARAMETER("dtype_str", true),
    IGNORED_PARAMETER("tier", true),
    IGNORED_PARAMETER("max_allowed_ulp", true),
    IGNORED_PARAMETER("p99_9_allowed_ulp", true),
    IGNORED_PARAMETER("seed", true),
    IGNORED_PARAMETER("regimes", true),
    IGNORED_PARAMETER("kernel_oracle", true),
    IGNORED_PARAMETER("device_kind", true),
    {0},
};

const AgentCommand hlo_commands[] = {
    {AGENT_COMMAND("list_hlo_modules", NULL, "The names of the run's compiled programs",
                   "They come from every host's profile, and from *.hlo_proto.pb beside them.", ""),
     answer_module_list, RUN_AS_FOLDER, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND("get_hlo_module_content", content_parameters, "A module as HLO text",
                   "Computations come before those that call them, so the entry is last.",
                   " --module_name 'jit_step(7)' --max_lines=-1"),
     answer_module_content, RUN_AS_FOLDER, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND("get_hlo_neighborhood", neighborhood_parameters, "The instructions around one",
                   "It follows operands and users within one computation, and lists the nearest first.",
                   " fusion.12 --module_name 'jit_step(7)'"),
     answer_neighborhood, RUN_AS_FOLDER, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND_THAT(
         COMMAND_WRITES, "get_hlo_text", text_parameters, "A module or a neighborhood, also saved to a file",
         "The text is that of get_hlo_module_content or get_hlo_neighborhood with their defaults.", " --path step.hlo"),
     answer_hlo_text, RUN_AS_FOLDER, STATUS_INTERNAL, .save = save_hlo_text},
    {AGENT_COMMAND("get_graph_viewer", graph_parameters, "A module as text, a graph or a proto",
                   "A graph is Graphviz DOT, of a computation or of what lies around an instruction.",
                   " --output_type graph --node_name fusion.12"),
     answer_graph_viewer, RUN_AS_FOLDER, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND("get_peak_allocations", peak_parameters, "The buffers that are live at each module's peak",
                   "The figures are the compiler's plan for main device memory.", " --limit 1"),
     answer_peak_allocations, RUN_AS_FOLDER, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND_THAT(COMMAND_NO_TOOL, "get_llo_analysis", analysis_parameters, "Not available",
                        "The format of a TPU's low-level operations is not public.", ""),
     answer_low_level_ops, RUN_AS_FOLDER, .wrong_type = STATUS_USAGE},
    {AGENT_COMMAND_THAT(COMMAND_NO_TOOL, "get_llo_debug_string", debug_string_parameters, "Not available",
                        "The format of a TPU's low-level operations is not public.", ""),
     answer_low_level_ops, RUN_AS_FOLDER, .wrong_type = STATUS_USAGE},
    {{"verify_numerical_parity",
      "Not available",
      "In XProf it runs Python functions, and reads no profile.",
      "anyprof verify_numerical_parity",
      {parity_parameters, agent_parameters},
      agent_run,
      .speaks_xprof = true,
      .effect = COMMAND_NO_TOOL},
     answer_numerical_parity,
     RUN_NOT_NEEDED,
     STATUS_USAGE,
     .is_uncached = true},
    {.answer = NULL},
};
