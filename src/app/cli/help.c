/* Help, written from the command table. */
#include "app/cli/command.h"
#include "app/cli/console.h"
#include "base/text.h"

enum { ABOUT_COLUMN = 30 };

const char program_summary[] = "reads the profiles of AI accelerators, and answers at once";

const char exit_codes[] =
    "  0 done, 1 internal error or full disk, 2 usage, 3 path, 4 invalid value or data,\n"
    "  5 check found a capture unparsed, or the gate of diff failed,\n"
    "  6 results were written, but part of the input was damaged, 7 a remote store refused or could not be reached\n";

static void add_heading(Buffer *out, const char *heading)
{
    buffer_printf(out, "\n%s%s%s\n", console_style(STYLE_BOLD), heading, console_style(STYLE_PLAIN));
}

/* Ends the line that began at `start` with an explanation, on a line of its own if there is no room. */
static void add_about(Buffer *out, size_t start, const char *about)
{
    size_t used = out->len - start;
    if (used + 2 > ABOUT_COLUMN) {
        buffer_char(out, '\n');
        used = 0;
    }

    buffer_repeat(out, ' ', ABOUT_COLUMN - used);
    buffer_printf(out, "%s\n", about);
}

void add_synopsis(Buffer *out, const Invocation *invocation)
{
    buffer_printf(out, "anyprof %s", invocation->command->name);
    for (size_t i = 0; i < invocation->count; i++)
        if (invocation->parameters[i]->kind == PARAMETER_ARGUMENT)
            buffer_printf(out, " %s", invocation->parameters[i]->value);
}

void add_spelling(Buffer *out, const Parameter *parameter)
{
    if (parameter->kind == PARAMETER_ARGUMENT) {
        buffer_text(out, parameter->value);
        return;
    }

    if (parameter->letter)
        buffer_printf(out, "-%c, ", parameter->letter);
    buffer_printf(out, "--%s", parameter->name);
    if (parameter->value)
        buffer_printf(out, " %s%s", parameter->value, parameter->kind == PARAMETER_CHOICES ? " ..." : "");
}

static void add_parameter(Buffer *out, const Parameter *parameter)
{
    size_t start = out->len;
    buffer_repeat(out, ' ', parameter->kind == PARAMETER_ARGUMENT || parameter->letter ? 2 : 6);
    add_spelling(out, parameter);
    add_about(out, start, parameter->about);
    if (parameter->fallback) {
        out->len--;
        buffer_printf(out, " (default: %s)\n", parameter->fallback);
    }
}

void print_overview(void)
{
    Buffer out = {0};
    buffer_printf(&out, "anyprof %s.\n", program_summary);

    add_heading(&out, "Usage");
    size_t start = out.len;
    buffer_text(&out, "  anyprof PATH");
    add_about(&out, start, "Short for `anyprof report PATH`");

    for (size_t i = 0; command_at(i); i++) {
        const Command *command = command_at(i);
        Invocation invocation;
        invocation_init(&invocation, command);
        if (command->speaks_xprof && !command_at(i - 1)->speaks_xprof)
            add_heading(&out, "XProf's commands for agents, as `anyprof COMMAND RUN`");

        start = out.len;
        buffer_printf(&out, "  %s", command->speaks_xprof ? command->name : "");
        if (!command->speaks_xprof)
            add_synopsis(&out, &invocation);
        add_about(&out, start, command->summary);
    }

    add_heading(&out, "Options of every command");
    for (const Parameter *parameter = common_parameters; parameter->name; parameter++)
        add_parameter(&out, parameter);

    add_heading(&out, "Exit codes");
    buffer_printf(&out, "%s\n`anyprof COMMAND --help` says more about a command.\n", exit_codes);
    console_print(&out);
    buffer_free(&out);
}

void print_help(const Command *command)
{
    Invocation invocation;
    invocation_init(&invocation, command);
    Buffer out = {0};
    buffer_printf(&out, "%s.\n%s\n", command->summary, command->details);

    add_heading(&out, "Usage");
    buffer_text(&out, "  ");
    add_synopsis(&out, &invocation);
    buffer_text(&out, " [OPTIONS]\n\n");
    for (size_t i = 0; i < invocation.count; i++)
        add_parameter(&out, invocation.parameters[i]);

    add_heading(&out, "Examples");
    for (Str rest = str_of(command->examples); rest.len;) {
        Str line = str_split(&rest, '\n');
        buffer_printf(&out, "  %.*s\n", STR_ARGS(line));
    }
    console_print(&out);
    buffer_free(&out);
}
