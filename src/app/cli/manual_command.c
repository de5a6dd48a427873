/* `anyprof manual`: the manual page, written from the command table. */
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "base/text.h"

/* As lines of plain text in roff. */
static void add_text(Buffer *out, Str text)
{
    while (text.len) {
        Str line = str_trim(str_split(&text, '\n'));
        buffer_text(out, "\\&");
        for (const char *at = line.at; at < line.at + line.len; at++) {
            const char *escape = *at == '-'    ? "\\-"
                                 : *at == '\\' ? "\\e"
                                 : *at == '\'' ? "\\(aq"
                                 : *at == '`'  ? "\\(ga"
                                               : NULL;
            buffer_str(out, escape ? str_of(escape) : (Str){at, 1});
        }
        buffer_char(out, '\n');
    }
}

/* Empties `text`. */
static void add_request(Buffer *out, const char *request, Buffer *text)
{
    buffer_text(out, request);
    add_text(out, buffer_view(text));
    text->len = 0;
}

static void add_parameter(Buffer *out, const Parameter *parameter)
{
    Buffer text = {0};
    add_spelling(&text, parameter);
    add_request(out, ".TP\n.B ", &text);

    buffer_text(&text, parameter->about);
    if (parameter->fallback)
        buffer_printf(&text, " (default: %s)", parameter->fallback);
    add_request(out, "", &text);
    buffer_free(&text);
}

static void add_command(Buffer *out, const Command *command)
{
    Invocation invocation;
    invocation_init(&invocation, command);
    Buffer text = {0};
    add_synopsis(&text, &invocation);
    add_request(out, ".SS ", &text);

    buffer_printf(&text, "%s.\n%s", command->summary, command->details);
    add_request(out, "", &text);
    for (size_t i = 0; i < invocation.count; i++)
        if (!is_common_parameter(invocation.parameters[i]))
            add_parameter(out, invocation.parameters[i]);

    buffer_text(&text, command->examples);
    add_request(out, ".PP\n.EX\n", &text);
    buffer_text(out, ".EE\n");
    buffer_free(&text);
}

static bool run(Invocation *invocation, Error *err)
{
    (void)invocation, (void)err;
    Buffer out = {0};
    buffer_printf(&out, ".TH ANYPROF 1 \"\" \"anyprof %s\"\n.SH NAME\nanyprof \\- %s\n", ANYPROF_VERSION,
                  program_summary);
    buffer_text(&out, ".SH SYNOPSIS\n.B anyprof\nPATH\n.br\n.B anyprof\nCOMMAND [ARGUMENTS] [OPTIONS]\n.SH OPTIONS\n");
    for (const Parameter *parameter = common_parameters; parameter->name; parameter++)
        add_parameter(&out, parameter);

    buffer_text(&out, ".SH COMMANDS\n");
    for (size_t i = 0; command_at(i); i++)
        add_command(&out, command_at(i));

    buffer_text(&out, ".SH EXIT STATUS\n");
    add_text(&out, str_of(exit_codes));
    console_print(&out);
    buffer_free(&out);
    return true;
}

const Command manual_command = {
    .name = "manual",
    .summary = "Print the manual page",
    .details = "It is in roff, which `man -l -` shows.",
    .examples = "anyprof manual",
    .run = run,
    .effect = COMMAND_NO_TOOL,
};
