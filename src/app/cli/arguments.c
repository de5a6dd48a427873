/* The command line, read by getopt_long from a command's parameters. */
#include <getopt.h>
#include <inttypes.h>

#include "app/cli/command.h"
#include "base/buffer.h"
#include "base/text.h"

enum { FIRST_LONG_CODE = 256, CODE_ARGUMENT = 1 };

void invocation_init(Invocation *invocation, const Command *command)
{
    invocation->command = command;
    invocation->count = 0;

    for (size_t list = 0; list <= COUNT_OF(command->parameters); list++) {
        const Parameter *parameter =
            list < COUNT_OF(command->parameters) ? command->parameters[list] : common_parameters;
        for (; parameter && parameter->name; parameter++) {
            assert(invocation->count < COMMAND_MOST_PARAMETERS);
            invocation->values[invocation->count] = (Value){0};
            invocation->parameters[invocation->count++] = parameter;
        }
    }
}

static size_t position_named(const Invocation *invocation, const char *name)
{
    size_t position = 0;
    while (position < invocation->count && strcmp(invocation->parameters[position]->name, name) != 0)
        position++;

    assert(position < invocation->count);
    return position;
}

const Parameter *parameter_named(const Invocation *invocation, const char *name)
{
    return invocation->parameters[position_named(invocation, name)];
}

Value value_of(const Invocation *invocation, const char *name)
{
    return invocation->values[position_named(invocation, name)];
}

Str invocation_key(const Invocation *invocation, Arena *arena)
{
    Buffer key = {0};
    buffer_text(&key, invocation->command->name);
    for (size_t i = 0; i < invocation->count; i++) {
        const char *name = invocation->parameters[i]->name, *text = invocation->values[i].text;
        if (text && strcmp(name, "threads") != 0 && strcmp(name, "log-level") != 0 && strcmp(name, "bypass_cache") != 0)
            buffer_printf(&key, "%c%s=%s", 0, name, text);
    }

    return buffer_keep(&key, arena);
}

bool is_spelled(Str typed, const char *name)
{
    if (typed.len != strlen(name))
        return false;

    for (size_t i = 0; i < typed.len; i++)
        if ((typed.at[i] == '_' ? '-' : typed.at[i]) != (name[i] == '_' ? '-' : name[i]))
            return false;
    return true;
}

void suggestion_consider(Suggestion *suggestion, const char *word)
{
    size_t distance = edit_distance(suggestion->typed, str_of(word));
    bool is_close = distance <= 1 + strlen(word) / 5 ||
                    (suggestion->typed.len >= 3 && strncmp(word, suggestion->typed.at, suggestion->typed.len) == 0);

    if (is_close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}

static int choice_position(const Parameter *parameter, Str word)
{
    Str rest = str_of(parameter->value);
    for (int position = 0; rest.len; position++)
        if (str_equal(str_split(&rest, '|'), word))
            return position;
    return -1;
}

static bool refuse_choice(const Parameter *parameter, Str word, Error *err)
{
    return error_set(err, STATUS_INVALID, "--%s takes %s, not '%.*s'", parameter->name, parameter->value,
                     STR_ARGS(word));
}

/* Choices come separated by commas, as further arguments, or by repeating the flag. */
static bool read_choices(const Parameter *parameter, Value *value, int count, char **args, Error *err)
{
    Str rest = str_of(value->text);
    do {
        Str word = str_split(&rest, ',');
        int position = choice_position(parameter, word);
        if (position < 0)
            return refuse_choice(parameter, word, err);
        value->number |= (int64_t)1 << position;
    } while (rest.len);

    for (; optind < count && choice_position(parameter, str_of(args[optind])) >= 0; optind++)
        value->number |= (int64_t)1 << choice_position(parameter, str_of(args[optind]));
    return true;
}

/* The first word may be joined to the flag by "=". It then takes the flag's place among the arguments. */
static void read_words(Value *value, int count, char **args)
{
    *value = (Value){"", optarg != NULL, args + optind - (optarg != NULL)};
    if (optarg)
        value->words[0] = optarg;
    for (; optind < count && args[optind][0] != '-'; optind++)
        value->number++;
}

bool read_typed_value(const Parameter *parameter, Value *value, Error *err)
{
    Str text = str_of(value->text);
    switch (parameter->kind) {
    case PARAMETER_CHOICE:
        value->number = choice_position(parameter, text);
        return value->number >= 0 || refuse_choice(parameter, text, err);
    case PARAMETER_NUMBER:
        return (str_to_i64(text, &value->number) && value->number >= parameter->least &&
                value->number <= parameter->most) ||
               error_set(err, STATUS_INVALID, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                         parameter->name, parameter->least, parameter->most, value->text);
    case PARAMETER_TEXT:
        return text.len || error_set(err, STATUS_USAGE, "--%s needs %s", parameter->name, parameter->value);
    default:
        return true;
    }
}

static bool read_value(const Parameter *parameter, Value *value, int count, char **args, Error *err)
{
    value->text = parameter->kind == PARAMETER_SWITCH || !optarg ? "" : optarg;
    if (parameter->kind == PARAMETER_WORDS)
        read_words(value, count, args);
    return parameter->kind == PARAMETER_CHOICES ? read_choices(parameter, value, count, args, err)
                                                : read_typed_value(parameter, value, err);
}

/* Repeated words move to the front of `args`, which has been read by then. */
static bool read_argument(Invocation *invocation, char *text, char **args, Error *err)
{
    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        Value *value = &invocation->values[i];
        if (parameter->kind != PARAMETER_ARGUMENT || (value->text && !parameter->repeats))
            continue;

        value->text = text;
        if (parameter->repeats) {
            value->words = args + 1;
            value->words[value->number++] = text;
        }
        return true;
    }
    return error_set(err, STATUS_USAGE, "unexpected argument '%s'", text);
}

bool refuse_flag(const Invocation *invocation, const char *typed, Error *err)
{
    Str rest = str_of(typed), flag = str_split(&rest, '=');
    Suggestion suggestion = {.typed = flag};
    while (str_cut_prefix(&suggestion.typed, "-"))
        continue;

    for (size_t i = 0; i < invocation->count; i++)
        if (invocation->parameters[i]->kind != PARAMETER_ARGUMENT)
            suggestion_consider(&suggestion, invocation->parameters[i]->name);

    if (suggestion.best && !suggestion.distance && str_starts_with(flag, "--"))
        return error_set(err, STATUS_USAGE, "--%s takes no value", suggestion.best);
    if (suggestion.best)
        return error_set(err, STATUS_USAGE, "unknown option '%.*s'; did you mean --%s?", STR_ARGS(flag),
                         suggestion.best);
    return error_set(err, STATUS_USAGE, "unknown option '%.*s'", STR_ARGS(flag));
}

typedef struct {
    struct option longs[COMMAND_MOST_PARAMETERS + 1];
    char shorts[2 * COMMAND_MOST_PARAMETERS + 3];
} Flags;

static Flags list_flags(const Invocation *invocation)
{
    Flags flags = {.shorts = "-:"}; /* Arguments come in order, and a missing value has a code of its own. */
    size_t long_count = 0, short_count = strlen(flags.shorts);

    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        int has_value = parameter->kind == PARAMETER_WORDS ? optional_argument : parameter->kind != PARAMETER_SWITCH;
        if (parameter->kind != PARAMETER_ARGUMENT)
            flags.longs[long_count++] = (struct option){parameter->name, has_value, NULL, FIRST_LONG_CODE + (int)i};

        if (parameter->letter)
            flags.shorts[short_count++] = parameter->letter;
        if (parameter->letter && has_value)
            flags.shorts[short_count++] = ':';
    }
    return flags;
}

static size_t position_of_code(const Invocation *invocation, int code)
{
    size_t position = code >= FIRST_LONG_CODE ? (size_t)(code - FIRST_LONG_CODE) : 0;
    while (code < FIRST_LONG_CODE && invocation->parameters[position]->letter != code)
        position++;
    return position;
}

/* getopt_long accepts any unique prefix, but a script that used one would break when a flag is added. */
static bool is_abbreviated(const char *typed, const Parameter *parameter)
{
    Str rest = str_of(typed);
    return str_cut_prefix(&rest, "--") && !str_is(str_split(&rest, '='), parameter->name);
}

static bool read_flag(Invocation *invocation, int code, const char *typed, int count, char **args, Error *err)
{
    if (code == '?')
        return refuse_flag(invocation, typed, err);

    size_t position = position_of_code(invocation, code == ':' ? optopt : code);
    const Parameter *parameter = invocation->parameters[position];
    if (is_abbreviated(typed, parameter))
        return refuse_flag(invocation, typed, err);
    if (code == ':')
        return error_set(err, STATUS_USAGE, "--%s needs %s", parameter->name, parameter->value);
    return read_value(parameter, &invocation->values[position], count, args, err);
}

/* No flag has a space in its name, but a query may start with a comment. */
static bool starts_with_comment(const char *typed)
{
    return str_starts_with(str_of(typed), "--") && strcspn(typed, " \t\r\n") < strcspn(typed, "=");
}

bool invocation_parse(Invocation *invocation, int count, char **args, Error *err)
{
    Flags flags = list_flags(invocation);
    opterr = 0;
    optind = 0; /* This also forgets an earlier parse. */

    for (int code, at = 1; (code = getopt_long(count, args, flags.shorts, flags.longs, NULL)) != -1; at = optind) {
        bool ok = code == CODE_ARGUMENT || starts_with_comment(args[at])
                      ? read_argument(invocation, args[at], args, err)
                      : read_flag(invocation, code, args[at], count, args, err);
        if (!ok)
            return false;
    }

    for (int i = optind; i < count; i++)
        if (!read_argument(invocation, args[i], args, err))
            return false;

    for (size_t i = 0; i < invocation->count && !is_given(invocation, "help") && !is_given(invocation, "version");
         i++) {
        const Parameter *parameter = invocation->parameters[i];
        if (parameter->kind == PARAMETER_ARGUMENT && !parameter->optional && !invocation->values[i].text)
            return error_set(err, STATUS_USAGE, "%s needs a %s", invocation->command->name, parameter->value);
    }
    return true;
}
