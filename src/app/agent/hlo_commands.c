/* The commands about compiled programs. */
#include "app/agent/agent.h"

const AgentCommand hlo_commands[] = {{.answer = NULL}};
