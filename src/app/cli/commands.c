/* The command table. */
#include "app/cli/commands.h"

const Command *const commands[] = {&report_command, &check_command,   &export_command, &sql_command,    &msprof_command,
                                   &parse_command,  &analyze_command, &split_command,  &compare_command};
const size_t command_count = COUNT_OF(commands);

const Parameter common_parameters[] = {
    {"json", PARAMETER_SWITCH, .about = "Print the result as JSON, for programs"},
    {"threads", PARAMETER_NUMBER, "N", "How many threads to use (default: one for each CPU)", .least = 1, .most = 4096},
    {"log-level", PARAMETER_CHOICE, "debug|info|warning|error|fatal|critical",
     .about = "How much to say on standard error (default: info)"},
    {"help", PARAMETER_SWITCH, .about = "Show this help", .letter = 'h'},
    {"version", PARAMETER_SWITCH, .about = "Show the version"},
    {0},
};

const Parameter analysis_parameters[] = {
    {"partial", PARAMETER_SWITCH, .about = "Analyse a capture even if its collection never stopped"},
    {0},
};

const Command *command_named(const char *name)
{
    for (size_t i = 0; i < command_count; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}
