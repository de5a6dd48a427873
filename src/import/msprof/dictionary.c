/* Records hold numbers for names. hash_dic has lines of "HASH:text", and type_info_dic of "LEVEL_TYPE:text". */
#include "base/text.h"
#include "import/msprof/host.h"

static bool parse_key(Str text, RawKind kind, uint64_t *key)
{
    if (kind == RAW_HASH_DICTIONARY)
        return str_to_u64(text, key);

    uint64_t level, type;
    if (!str_to_u64(str_split(&text, '_'), &level) || !str_to_u64(text, &type))
        return false;
    *key = key_of_pair((uint32_t)level, (uint32_t)type);
    return true;
}

/* Ids are stored plus one, because the text may be empty. */
static void read_dictionary(Host *host, RawKind kind, Map *map, Arena *arena)
{
    Arena scratch = {0};
    for (Str rest = records_read_text(&scratch, host->folder, kind, host->notices); rest.len;) {
        Str text = str_split(&rest, '\n');
        str_cut_suffix(&text, "\r");

        uint64_t key;
        if (str_find(text, ":") && parse_key(str_split(&text, ':'), kind, &key))
            *map_at(map, arena, key) = intern_untrusted(&host->capture->strings, text) + 1;
    }
    arena_free(&scratch);
}

void dictionaries_read(Host *host)
{
    read_dictionary(host, RAW_HASH_DICTIONARY, &host->capture->hashes, &host->capture->arena);
    read_dictionary(host, RAW_TYPE_DICTIONARY, &host->types, &host->scratch);
}

static StrId look_up(Host *host, Map *map, uint64_t key, uint64_t number)
{
    uint32_t *entry = map_at(map, &host->scratch, key);
    if (!*entry)
        *entry = intern_number(&host->capture->strings, number) + 1;
    return *entry - 1;
}

StrId host_unlisted_text(Host *host, uint64_t hash)
{
    return look_up(host, &host->unlisted_hashes, hash, hash);
}

bool host_knows_hash(const Host *host, uint64_t hash)
{
    return map_get(&host->capture->hashes, hash) != 0;
}

StrId host_type_name(Host *host, uint16_t level, uint32_t type)
{
    return look_up(host, &host->types, key_of_pair(level, type), type);
}
