/* XProf's forms of flags: --x=v, --x v, --x for True, --nox for False, a letter that only one flag starts with, and
 * values by position. */
#include <ctype.h>

#include "app/agent/agent.h"
#include "base/text.h"

const Parameter run_argument[] = {
    {"session_id", PARAMETER_ARGUMENT, "RUN",
     "A profile, a run's folder, a log directory, or a run's name under --logdir", .optional = true},
    {0},
};

const Parameter agent_parameters[] = {
    {"logdir", PARAMETER_TEXT, "DIR", .about = "The log directory that holds the run"},
    BYPASS_CACHE_PARAMETER,
    {0},
};

static bool is_flag(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || (isalpha((unsigned char)word[1]) &&
                                                 (!word[2] || word[2] == '=' || isalpha((unsigned char)word[2]))));
}

/* The position of the parameter, or the count of them. */
static size_t find_flag(const Invocation *invocation, Str name)
{
    if (is_spelled(name, "session_dir") || is_spelled(name, "session_path") || is_spelled(name, "source"))
        return 0;

    size_t by_letter = 0, sharing = 0;
    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        if (is_spelled(name, parameter->name) || (name.len == 1 && parameter->letter == *name.at))
            return i;
        if (name.len == 1 && *parameter->name == *name.at && !is_common_parameter(parameter) && !sharing++)
            by_letter = i;
    }
    return sharing == 1 ? by_letter : invocation->count;
}

static bool read_flag(Invocation *invocation, char **word, char **end, bool *took_next, Error *err)
{
    Str value = str_of(*word + strspn(*word, "-"));
    bool has_value = strchr(*word, '=');
    Str name = str_split(&value, '=');
    bool is_alone = !has_value && (word + 1 == end || is_flag(word[1]));

    size_t position = find_flag(invocation, name);
    bool is_negated = position == invocation->count && is_alone && str_cut_prefix(&name, "no");
    position = is_negated ? find_flag(invocation, name) : position;
    if (position == invocation->count)
        return refuse_flag(invocation, *word, err);

    const Parameter *parameter = invocation->parameters[position];
    bool is_own_switch = is_common_parameter(parameter) && parameter->kind == PARAMETER_SWITCH;
    *took_next = !has_value && !is_alone && !is_own_switch;
    invocation->values[position].text = has_value ? value.at : *took_next ? word[1] : is_negated ? "False" : "True";
    return !is_common_parameter(parameter) || read_typed_value(parameter, &invocation->values[position], err);
}

static bool read_positional(Invocation *invocation, const char *text, Error *err)
{
    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        if ((parameter->kind == PARAMETER_ARGUMENT || parameter->by_position) && !invocation->values[i].text) {
            invocation->values[i].text = text;
            return true;
        }
    }
    return error_set(err, STATUS_USAGE, "unexpected argument '%s'", text);
}

/* Flags go first, since values by position fill only what they leave. */
bool agent_parse(Invocation *invocation, int count, char **args, Error *err)
{
    int positional_count = 0;
    for (int i = 1; i < count; i++) {
        bool took_next = false;
        if (strcmp(args[i], "--") == 0)
            continue;
        if (!is_flag(args[i]))
            args[1 + positional_count++] = args[i];
        else if (!read_flag(invocation, &args[i], args + count, &took_next, err))
            return false;
        i += took_next;
    }

    for (int i = 1; i <= positional_count; i++)
        if (!read_positional(invocation, args[i], err))
            return false;
    return true;
}
