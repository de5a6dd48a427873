/* Picks the command, runs it, and turns the outcome into messages and an exit code. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "app/agent/agent.h"
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/remote/location.h"
#include "base/hidden.h"
#include "base/pool.h"
#include "base/text.h"

static void end_by_signal(int number)
{
    /* NOLINTBEGIN(bugprone-signal-handler): these use only atomics, `unlink` and `rmdir`. */
    if (hidden_puts_off(number))
        return;
    hidden_remove_all();
    /* NOLINTEND(bugprone-signal-handler) */
    signal(number, SIG_DFL);
    raise(number);
}

static void end_without_memory(void)
{
    hidden_remove_all();
    fputs("anyprof: error: out of memory\n", stderr);
    _exit(STATUS_INTERNAL);
}

static void prepare_for_sudden_ends(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (signal(fatal[i], end_by_signal) == SIG_IGN) /* As under nohup. */
            signal(fatal[i], SIG_IGN);

    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like a full disk. */
    on_out_of_memory(end_without_memory);
}

static const Parameter *flag_among(const Parameter *parameters, const char *typed)
{
    Str rest = str_of(typed), flag = str_split(&rest, '=');
    bool is_long = str_cut_prefix(&flag, "--"), is_short = !is_long && flag.len == 2 && flag.at[0] == '-';
    for (const Parameter *parameter = parameters; parameter->name; parameter++)
        if (is_long ? str_is(flag, parameter->name) : is_short && flag.at[1] == parameter->letter)
            return parameter;
    return NULL;
}

/* XProf starts its server when it is given these and no command. */
static const Parameter *server_flag(const char *typed)
{
    const Parameter *own = flag_among(serve_command.parameters[0], typed);
    return own ? own : flag_among(serve_command.parameters[1], typed);
}

static bool takes_value(const char *typed)
{
    const Parameter *parameter = server_flag(typed) ? server_flag(typed) : flag_among(common_parameters, typed);
    return parameter && parameter->kind != PARAMETER_SWITCH && parameter->kind != PARAMETER_WORDS &&
           !strchr(typed, '=');
}

static bool is_for_server(int count, char **args)
{
    bool found = strcmp(path_name(args[0]), "xprof") == 0 || strcmp(path_name(args[0]), "xprof-rs") == 0;
    for (int i = 1; i < count; i++)
        found |= server_flag(args[i]) != NULL;
    return found;
}

/* The position of the first argument that is no option, or `count`. */
static int first_word(int count, char **args)
{
    int at = 1;
    while (at < count && args[at][0] == '-')
        at += takes_value(args[at]) ? 2 : 1;
    return MIN(at, count);
}

/* A word that names nothing on disk, but nearly names a command, is a mistyped command. */
static bool check_not_mistyped(const char *word, Error *err)
{
    if (agent_alternative(word) && !path_exists(word))
        return error_set(err, STATUS_USAGE, "anyprof has no %s: %s", word, agent_alternative(word));

    Suggestion suggestion = {.typed = str_of(word)};
    for (size_t i = 0; command_at(i); i++)
        suggestion_consider(&suggestion, command_at(i)->name);

    return !suggestion.best || path_exists(word) ||
           error_set(err, STATUS_USAGE, "unknown command '%s'; did you mean '%s'?", word, suggestion.best);
}

/* A folder may be called `capture` or `diff`. Alone, such a word cannot be the command, which needs more. */
static bool is_lone_path(const Command *command, int count, char **args, int at)
{
    const Parameter *first = command->parameters[0];
    if (!first || first->kind != PARAMETER_ARGUMENT || first->optional || !path_exists(args[at]))
        return false;

    Arena arena = {0};
    Invocation report = {0};
    Error ignored;
    invocation_init(&report, &report_command);
    bool fits = invocation_parse(&report, count, vec_copy(&arena, args, (size_t)count, sizeof *args), &ignored);
    arena_free(&arena);
    return fits && !is_given(&report, "help");
}

/* Takes the command's name out of the arguments. A link named after a command runs that command. Without a name
 * the command is `serve` if a flag says so; else it is `report`, and `*command` stays NULL. */
static bool pick_command(int *count, char **args, const Command **command, Error *err)
{
    int at = first_word(*count, args);
    *command = command_named(path_name(args[0]));
    if (!*command && at == *count && is_for_server(*count, args))
        *command = &serve_command;
    if (*command || at == *count)
        return true;

    if (strcmp(args[at], "help") == 0) {
        args[at] = "--help";
        return pick_command(count, args, command, err);
    }

    *command = strcmp(args[at], "server") == 0 ? &serve_command : command_named(args[at]);
    if (*command && is_lone_path(*command, *count, args, at))
        *command = NULL;
    if (*command)
        memmove(&args[at], &args[at + 1], (size_t)((*count)-- - at) * sizeof *args);
    else if ((path_exists(args[at]) || is_url(args[at])) && is_for_server(*count, args))
        *command = &serve_command;
    return *command || check_not_mistyped(args[at], err);
}

static void print_version(void)
{
    Buffer out = {0};
    buffer_text(&out, "anyprof " ANYPROF_VERSION "\n");
    console_print(&out);
    buffer_free(&out);
}

static bool run(Invocation *invocation, int count, char **args, Error *err)
{
    const Command *named;
    if (!pick_command(&count, args, &named, err))
        return false;

    if (!named && count == 1) {
        print_overview();
        return error_set(err, STATUS_USAGE, "give a PATH or a command");
    }

    invocation->program = args[0];
    invocation_init(invocation, named ? named : &report_command);
    if (!(invocation->command->speaks_xprof ? agent_parse : invocation_parse)(invocation, count, args, err))
        return false;

    invocation->was_understood = true;
    console_start((LogLevel)number_or(invocation, "log-level", LOG_INFO));
    pool_set_threads((int)value_of(invocation, "threads").number);

    if (is_given(invocation, "version"))
        print_version();
    else if (!is_given(invocation, "help"))
        return invocation_run(invocation, err);
    else if (named)
        print_help(named);
    else
        print_overview();
    return true;
}

static void report_failure(const Invocation *invocation, const Error *err)
{
    if (err->status == STATUS_USAGE && invocation->command && !str_ends_with(str_of(err->message), "?"))
        console_log(LOG_ERROR, "%s (see `anyprof %s --help`)", err->message, invocation->command->name);
    else
        console_log(LOG_ERROR, "%s", err->message);

    if (invocation->was_understood && invocation->command->speaks_xprof)
        agent_print_error(err);
    else if (invocation->command && is_given(invocation, "json"))
        print_json_error(err);
}

int main(int count, char **args)
{
    prepare_for_sudden_ends();
    Invocation invocation = {.entry = main};
    notices_init(&invocation.notices);

    Error err;
    bool ok = run(&invocation, count, args, &err) && console_finish(&err);
    console_notices(&invocation.notices);
    if (!ok)
        report_failure(&invocation, &err);

    Status status = !ok                               ? err.status
                    : invocation.outcome              ? invocation.outcome
                    : invocation.notices.damage_count ? STATUS_PARTIAL
                                                      : STATUS_DONE;
    notices_free(&invocation.notices);
    return (int)status;
}
