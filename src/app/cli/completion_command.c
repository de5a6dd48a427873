/* `anyprof completion`. A shell's script only passes the line on, so what it offers is always this program's own
 * command table. */
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "base/text.h"

static const Parameter parameters[] = {
    {"shell", PARAMETER_ARGUMENT, "SHELL", "bash, zsh or fish", .optional = true},
    {"line", PARAMETER_TEXT, "TEXT", .about = "For the scripts: list what the last word of this line may become"},
    {0},
};

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "_anyprof() {\n"
             "    local IFS=$'\\n'\n"
             "    COMPREPLY=($(\"$1\" completion --line=\"${COMP_LINE:0:COMP_POINT}\" 2>/dev/null | cut -f1))\n"
             "    if ((COMP_CWORD == 1 && ${#COMPREPLY[@]} > 0)) && [[ $2 != -* ]]; then\n"
             "        compopt -o filenames 2>/dev/null\n"
             "        COMPREPLY+=($(compgen -f -- \"$2\"))\n"
             "    fi\n"
             "}\n"
             "complete -o default -F _anyprof anyprof\n"},
    {"zsh", "#compdef anyprof\n"
            "_anyprof() {\n"
            "    local -a offers=(${(f)\"$(anyprof completion --line=\"${words[1,CURRENT]}\" 2>/dev/null)\"})\n"
            "    compset -P '--*='\n"
            "    offers=(${offers/$'\\t'/:})\n"
            "    _describe anyprof offers\n"
            "    if ((CURRENT == 2 || $#offers == 0)); then _files; fi\n"
            "}\n"
            "if [[ $funcstack[1] == _anyprof ]]; then _anyprof; else compdef _anyprof anyprof; fi\n"},
    {"fish", "function __anyprof_offers\n"
             "    set -l flag (string match -r -- '^--[^=]*=' (commandline -ct))\n"
             "    for offer in (anyprof completion --line=(commandline -cp | string join ' ') 2>/dev/null)\n"
             "        printf '%s\\n' \"$flag$offer\"\n"
             "    end\n"
             "end\n"
             "complete -c anyprof -a '(__anyprof_offers)'\n"},
};

typedef struct {
    const Command *command; /* NULL until the line names one. */
    size_t words_before;    /* Without the program's name. */
    Str previous, word;
} Line;

static Line read_line(Arena *arena, Str text)
{
    Line line = {.word = str_after_last(text, ' ')};
    Str rest = str_trim(str_before_last(text, ' '));
    for (str_split(&rest, ' '); rest.len; rest = str_trim(rest)) {
        line.previous = str_split(&rest, ' ');
        line.command = line.command ? line.command : command_named(arena_copy(arena, line.previous));
        line.words_before++;
    }

    if (str_starts_with(line.word, "--") && str_find(line.word, "="))
        line.previous = str_split(&line.word, '=');
    return line;
}

static void offer(Buffer *out, Str typed, const char *word, const char *about)
{
    if (strncmp(word, typed.at, typed.len) == 0)
        buffer_printf(out, "%s%s%s\n", word, *about ? "\t" : "", about);
}

static const Parameter *flag_before(const Invocation *invocation, Str previous)
{
    for (size_t i = 0; i < invocation->count && str_starts_with(previous, "--"); i++)
        if (is_spelled(str_skip(previous, 2), invocation->parameters[i]->name))
            return invocation->parameters[i];
    return NULL;
}

/* Where nothing is offered, the shell offers files. */
static void add_offers(Buffer *out, Arena *arena, Line line)
{
    Invocation invocation;
    invocation_init(&invocation, line.command ? line.command : &report_command);
    const Parameter *flag = flag_before(&invocation, line.previous);

    if (flag && (flag->kind == PARAMETER_CHOICE || flag->kind == PARAMETER_CHOICES)) {
        for (Str rest = str_of(flag->value); rest.len;)
            offer(out, line.word, arena_copy(arena, str_split(&rest, '|')), "");
    } else if (str_starts_with(line.word, "-")) {
        for (const Parameter **own = invocation.parameters; own < invocation.parameters + invocation.count; own++)
            if ((*own)->kind != PARAMETER_ARGUMENT)
                offer(out, line.word, arena_printf(arena, "--%s", (*own)->name), (*own)->about);
    } else if (!line.words_before || str_is(line.previous, "help")) {
        for (size_t i = 0; command_at(i); i++)
            offer(out, line.word, command_at(i)->name, command_at(i)->summary);
    }
}

static bool run(Invocation *invocation, Error *err)
{
    const char *shell = value_of(invocation, "shell").text, *line = value_of(invocation, "line").text;
    Arena arena = {0};
    Buffer out = {0};
    if (line)
        add_offers(&out, &arena, read_line(&arena, str_of(line)));
    for (size_t i = 0; shell && i < COUNT_OF(scripts); i++)
        if (strcmp(shell, scripts[i].shell) == 0)
            buffer_text(&out, scripts[i].script);

    bool ok = line || out.len || error_set(err, STATUS_USAGE, "name a shell: bash, zsh or fish");
    console_print(&out);
    buffer_free(&out);
    arena_free(&arena);
    return ok;
}

const Command completion_command = {
    .name = "completion",
    .summary = "Print the script that completes commands and flags",
    .details = "For bash and zsh, put `source <(anyprof completion SHELL)` into the start-up file.\n"
               "For fish, `anyprof completion fish | source`.",
    .examples = "anyprof completion bash",
    .parameters = {parameters},
    .run = run,
    .effect = COMMAND_NO_TOOL,
};
