#include "base/text.h"
#include "import/hlo/module.h"

static bool starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool suits_name(char c, size_t place)
{
    return starts_name(c) || (place && ((c >= '0' && c <= '9') || c == '.' || c == '-'));
}

static bool is_type_name(Str name)
{
    if (memchr(name.at, '.', name.len))
        return false;

    for (HloType type = TYPE_PRED; type < TYPE_COUNT; type++)
        if (hlo_types[type].name[0] == name.at[0] && str_is(name, hlo_types[type].name))
            return type != TYPE_TUPLE && type != TYPE_BUFFER;
    return false;
}

Str hlo_tidy_name(Arena *arena, Str name)
{
    size_t sound = 0;
    while (sound < name.len && suits_name(name.at[sound], sound))
        sound++;
    if (!name.len || (sound == name.len && name.at[0] != '_' && !is_type_name(name)))
        return name;

    char *text = memcpy(ARENA_ARRAY(arena, char, name.len + 1), name.at, name.len);
    Str tidy = {text, name.len};
    for (size_t i = sound; i < name.len; i++)
        if (!suits_name(text[i], i))
            text[i] = '_';

    if (is_type_name(tidy))
        text[tidy.len++] = '_';
    if (str_starts_with(tidy, "__") && !str_starts_with(tidy, "__xla_"))
        text[0] = 'a';
    return tidy;
}
