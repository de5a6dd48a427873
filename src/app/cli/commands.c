/* The command table. */
#include "app/cli/commands.h"

#include "app/agent/agent.h"

static const Command *const commands[] = {
    &report_command,      &diff_command,          &check_command,     &export_command, &serve_command,
    &capture_command,     &sql_command,           &mcp_command,       &cache_command,  &merge_command,
    &msprof_command,      &parse_command,         &analyze_command,   &split_command,  &compare_command,
    &find_slices_command, &get_operators_command, &get_links_command, &config_command, &save_query_command,
    &completion_command,  &manual_command};

static const AgentCommand *const agent_lists[] = {summary_commands, operator_commands, event_commands, hlo_commands,
                                                  file_commands,    counter_commands,  newer_commands};

const Command *command_at(size_t position)
{
    if (position < COUNT_OF(commands))
        return commands[position];

    position -= COUNT_OF(commands);
    for (size_t i = 0; i < COUNT_OF(agent_lists); i++)
        for (const AgentCommand *row = agent_lists[i]; row->command.name; row++)
            if (!position--)
                return &row->command;
    return NULL;
}

const Parameter common_parameters[] = {
    {"json", PARAMETER_SWITCH, .about = "Print the result as JSON, for programs"},
    {"threads", PARAMETER_NUMBER, "N", "How many threads to use (default: one for each CPU)", .least = 1, .most = 4096},
    {"log-level", PARAMETER_CHOICE, "debug|info|warning|error|fatal|critical",
     .about = "How much to say on standard error (default: info)"},
    {"help", PARAMETER_SWITCH, .about = "Show this help", .letter = 'h'},
    {"version", PARAMETER_SWITCH, .about = "Show the version"},
    {0},
};

bool is_common_parameter(const Parameter *parameter)
{
    for (const Parameter *common = common_parameters; common->name; common++)
        if (common == parameter)
            return true;
    return false;
}

const Parameter analysis_parameters[] = {
    {"partial", PARAMETER_SWITCH, .about = "Analyse a capture even if its collection never stopped"},
    BYPASS_CACHE_PARAMETER,
    {0},
};

/* XProf's commands may be spelled with hyphens. */
const Command *command_named(const char *name)
{
    const Command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (is_spelled(str_of(name), command->name))
            break;
    return command;
}
