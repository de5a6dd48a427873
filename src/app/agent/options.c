#include "app/agent/agent.h"

static Literal fallback_of(Call *call, const char *name)
{
    const char *fallback = parameter_named(call->invocation, name)->fallback;
    return literal_parse(&call->arena, fallback ? fallback : "None");
}

Literal option(Call *call, const char *name)
{
    const char *typed = value_of(call->invocation, name).text;
    return typed ? literal_parse(&call->arena, typed) : fallback_of(call, name);
}

void refuse_option(Call *call, Status status, const char *name, const char *wanted)
{
    if (!call->wrong_option.status)
        error_set(&call->wrong_option, status, "--%s takes %s, not %s", name, wanted,
                  value_of(call->invocation, name).text);
}

/* `kinds` has a bit for each LiteralKind that will do. */
static Literal option_of_kind(Call *call, const char *name, unsigned kinds, const char *wanted)
{
    Literal literal = option(call, name), fallback = fallback_of(call, name);
    if (kinds >> literal.kind & 1 || (literal.kind == LITERAL_NONE && fallback.kind == LITERAL_NONE))
        return literal;

    refuse_option(call, ((const AgentCommand *)call->invocation->command)->wrong_type, name, wanted);
    return fallback;
}

bool option_flag(Call *call, const char *name)
{
    Literal literal = option(call, name);
    return literal_is_true(&literal);
}

int64_t option_int(Call *call, const char *name)
{
    return option_of_kind(call, name, 1 << LITERAL_BOOL | 1 << LITERAL_INT, "a whole number").integer;
}

Literal option_number(Call *call, const char *name)
{
    return option_of_kind(call, name, 1 << LITERAL_BOOL | 1 << LITERAL_INT | 1 << LITERAL_REAL, "a number");
}

const char *option_text(Call *call, const char *name)
{
    Literal literal =
        option_of_kind(call, name, 1 << LITERAL_TEXT, "text (give a number or a list inner quotes, as '\"[abc]\"')");
    return literal.kind == LITERAL_NONE ? NULL : literal.text;
}

const char *option_name(Call *call, const char *name)
{
    Literal literal = option(call, name);
    return literal.kind == LITERAL_NONE || literal.kind == LITERAL_LIST ? option_text(call, name) : literal.text;
}

const char *option_run(Call *call, const char *name)
{
    const char *typed = value_of(call->invocation, name).text;
    return !typed || path_exists(typed) ? typed : option_name(call, name);
}

size_t option_limit(Call *call, const char *name, size_t count)
{
    int64_t limit = option_number(call, name).real > 0 ? option_int(call, name) : 0;
    return limit > 0 ? MIN((size_t)limit, count) : count;
}

const char *option_word(Call *call, const char *name)
{
    Literal literal = option(call, name);
    if (literal.kind == LITERAL_TEXT)
        return literal.text;

    const char *fallback = parameter_named(call->invocation, name)->fallback;
    refuse_option(call, STATUS_INTERNAL, name, "text");
    return fallback ? fallback : "";
}

const char *option_filter(Call *call, const char *name)
{
    return option_flag(call, name) ? option_word(call, name) : NULL;
}

size_t slice_length(int64_t end, size_t count)
{
    return end >= 0 ? MIN((size_t)end, count) : count - MIN(magnitude(end), count);
}
