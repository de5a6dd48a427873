#include "app/mcp/tools.h"

#include <inttypes.h>

#include "app/cli/split_jobs.h"
#include "base/text.h"

/* A query that names no limit gets this one. */
#define USUAL_ROWS "200"

const Command *tool_named(Str name)
{
    const Command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (command->effect != COMMAND_NO_TOOL && str_is(name, command->name))
            break;
    return command;
}

/* The server chooses how results are printed, and the deadline. */
static bool is_offered(const Parameter *parameter)
{
    return !is_common_parameter(parameter) && !is_split_job_parameter(parameter) &&
           strcmp(parameter->name, "csv") != 0 && strcmp(parameter->name, "timeout") != 0 &&
           strcmp(parameter->name, "html") != 0;
}

static bool takes(const Invocation *invocation, const char *name)
{
    for (size_t i = 0; i < invocation->count; i++)
        if (strcmp(invocation->parameters[i]->name, name) == 0)
            return true;
    return false;
}

static bool is_list(const Parameter *parameter)
{
    return parameter->kind == PARAMETER_WORDS || parameter->kind == PARAMETER_CHOICES;
}

/* ---- Schemas ---- */

static void put_name(Buffer *out, const char *name)
{
    buffer_char(out, '"');
    for (; *name; name++)
        buffer_char(out, *name == '-' ? '_' : *name);
    buffer_char(out, '"');
}

static void put_type(Buffer *out, const Command *command, const Parameter *parameter)
{
    const char *number = command->speaks_xprof ? "number" : "integer";
    json_string(json_key(out, "type"), str_of(parameter->kind == PARAMETER_SWITCH   ? "boolean"
                                              : parameter->kind == PARAMETER_NUMBER ? number
                                                                                    : "string"));
    if (parameter->kind == PARAMETER_CHOICE || parameter->kind == PARAMETER_CHOICES) {
        json_open(json_key(out, "enum"), '[');
        for (Str rest = str_of(parameter->value); rest.len;)
            json_string(out, str_split(&rest, '|'));
        json_close(out, ']');
    }
}

static void put_parameter(Buffer *out, const Command *command, const Parameter *parameter, Arena *scratch)
{
    put_name(out, parameter->name);
    buffer_text(out, is_list(parameter) ? ":{\"type\":\"array\",\"items\":{" : ":{");
    put_type(out, command, parameter);
    if (is_list(parameter))
        json_close(out, '}');

    const char *about = parameter->about;
    if (parameter->fallback)
        about = arena_printf(scratch, "%s (default: %s)", about, parameter->fallback);
    json_string(json_key(out, "description"), str_of(about));
    json_close(out, '}');
}

static void put_tool(Buffer *out, const Command *command, Arena *scratch)
{
    Invocation invocation;
    invocation_init(&invocation, command);
    json_open(out, '{');
    json_string(json_key(out, "name"), str_of(command->name));
    json_string(json_key(out, "description"),
                str_of(arena_printf(scratch, "%s. %s", command->summary, command->details ? command->details : "")));
    json_open(json_key(out, "annotations"), '{');
    json_bool(json_key(out, "readOnlyHint"), command->effect == COMMAND_READS);
    json_close(out, '}');

    buffer_text(out, "\"inputSchema\":{\"type\":\"object\",\"properties\":{");
    for (size_t i = 0; i < invocation.count; i++)
        if (is_offered(invocation.parameters[i]))
            put_parameter(out, command, invocation.parameters[i], scratch);
    json_close(out, '}');

    json_open(json_key(out, "required"), '[');
    for (size_t i = 0; i < invocation.count; i++) {
        if (invocation.parameters[i]->kind == PARAMETER_ARGUMENT && !invocation.parameters[i]->optional) {
            put_name(out, invocation.parameters[i]->name);
            buffer_char(out, ',');
        }
    }
    json_close(out, ']');
    json_close(out, '}');
    json_close(out, '}');
}

void tools_list(Buffer *out)
{
    Arena scratch = {0};
    for (size_t i = 0; command_at(i); i++)
        if (command_at(i)->effect != COMMAND_NO_TOOL)
            put_tool(out, command_at(i), &scratch);
    arena_free(&scratch);
}

/* ---- From arguments to a command line ---- */

typedef struct {
    Arena *arena;
    Invocation invocation;
    const Json *given[COMMAND_MOST_PARAMETERS];
    PathList *line;
} Translation;

static void add_word(Translation *translation, const char *word)
{
    *VEC_ADD(translation->arena, translation->line) = word;
}

/* "path" stands for the first argument, whatever its name. */
static bool match_argument(Translation *translation, const Json *argument, Error *err)
{
    const Invocation *invocation = &translation->invocation;
    Suggestion suggestion = {.typed = argument->key};
    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        bool is_alias = i == 0 && parameter->kind == PARAMETER_ARGUMENT && str_is(argument->key, "path");
        if (is_offered(parameter) && (is_alias || is_spelled(argument->key, parameter->name))) {
            translation->given[i] = json_is(argument, JSON_NULL) ? NULL : argument;
            return true;
        }
        if (is_offered(parameter))
            suggestion_consider(&suggestion, parameter->name);
    }

    return error_set(err, STATUS_USAGE, "%s has no argument '%.*s'%s%s", invocation->command->name,
                     STR_ARGS(argument->key), suggestion.best ? "; it has " : "",
                     suggestion.best ? suggestion.best : "");
}

static bool read_word(Translation *translation, const Parameter *parameter, const Json *value, const char **word,
                      Error *err)
{
    Str text = json_text(value);
    *word = arena_copy(translation->arena, text);
    return ((json_is(value, JSON_STRING) || json_is(value, JSON_NUMBER)) && strlen(*word) == text.len) ||
           error_set(err, STATUS_USAGE, "%s takes %s", parameter->name,
                     parameter->kind == PARAMETER_NUMBER ? "a number" : "text");
}

/* XProf reads each value as a Python literal, so text needs quotes to stay text. */
static void add_xprof_flag(Translation *translation, const Parameter *parameter, const Json *value)
{
    Buffer text = {0};
    bool is_text = parameter->kind == PARAMETER_TEXT && strcmp(parameter->value, "LIST") != 0;
    if (json_is(value, JSON_TRUE) || json_is(value, JSON_FALSE)) {
        buffer_text(&text, json_is(value, JSON_TRUE) ? "True" : "False");
    } else if (json_is(value, JSON_STRING) && !is_text) {
        buffer_str(&text, value->text);
    } else {
        json_value(&text, value);
        json_finish(&text);
    }

    add_word(translation, arena_printf(translation->arena, "--%s=%.*s", parameter->name, STR_ARGS(buffer_view(&text))));
    buffer_free(&text);
}

static bool add_flag(Translation *translation, const Parameter *parameter, const Json *value, Error *err)
{
    if (parameter->kind == PARAMETER_SWITCH) {
        if (json_is(value, JSON_TRUE))
            add_word(translation, arena_printf(translation->arena, "--%s", parameter->name));
        return json_is(value, JSON_TRUE) || json_is(value, JSON_FALSE) ||
               error_set(err, STATUS_USAGE, "%s takes true or false", parameter->name);
    }

    bool is_many = is_list(parameter) && json_is(value, JSON_ARRAY);
    for (const Json *item = is_many ? value->first : value; item; item = is_many ? item->next : NULL) {
        const char *word;
        bool follows = parameter->kind == PARAMETER_WORDS && is_many && item != value->first;
        if (!read_word(translation, parameter, item, &word, err))
            return false;
        if (follows && word[0] == '-')
            return error_set(err, STATUS_USAGE, "%s: a word cannot start with '-'", parameter->name);
        add_word(translation, follows ? word : arena_printf(translation->arena, "--%s=%s", parameter->name, word));
    }
    return true;
}

static bool add_flags(Translation *translation, Error *err)
{
    const Invocation *invocation = &translation->invocation;
    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        const Json *value = translation->given[i];
        if (value && invocation->command->speaks_xprof)
            add_xprof_flag(translation, parameter, value);
        else if (value && parameter->kind != PARAMETER_ARGUMENT && !add_flag(translation, parameter, value, err))
            return false;
    }
    return true;
}

static bool add_arguments(Translation *translation, Error *err)
{
    const Invocation *invocation = &translation->invocation;
    add_word(translation, "--json");
    add_word(translation, "--");

    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        const char *word;
        if (parameter->kind != PARAMETER_ARGUMENT || (parameter->optional && !translation->given[i]))
            continue;
        if (!translation->given[i])
            return error_set(err, STATUS_USAGE, "%s needs the argument '%s'", invocation->command->name,
                             parameter->name);
        if (!read_word(translation, parameter, translation->given[i], &word, err))
            return false;
        add_word(translation, word);
    }
    return true;
}

bool tool_command_line(Arena *arena, const Command *command, const Json *arguments, int64_t query_seconds,
                       PathList *line, Error *err)
{
    Translation translation = {.arena = arena, .line = line};
    invocation_init(&translation.invocation, command);
    for (const Json *argument = json_first(arguments); argument; argument = argument->next)
        if (!match_argument(&translation, argument, err))
            return false;

    add_word(&translation, "anyprof");
    add_word(&translation, command->name);
    bool is_query = !command->speaks_xprof && takes(&translation.invocation, "timeout");
    if (is_query)
        add_word(&translation, arena_printf(arena, "--timeout=%" PRId64, query_seconds));
    if (is_query && strcmp(command->name, "sql") == 0)
        add_word(&translation, "--limit=" USUAL_ROWS);

    return add_flags(&translation, err) && (command->speaks_xprof || add_arguments(&translation, err));
}
