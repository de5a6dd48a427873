#include "base/interner.h"

#include <inttypes.h>
#include <stdio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buffer.h"
#include "base/text.h"

void interner_init(Interner *interner, Arena *arena)
{
    *interner = (Interner){.arena = arena};
    *VEC_ADD(arena, &interner->texts) = str_of("");
}

/* The id of non-empty `bytes`, or 0 with `key` set to where it would go. Strings that share a hash take the
 * keys after it. */
static StrId look_up(const Interner *interner, Str bytes, uint64_t *key)
{
    for (*key = XXH3_64bits(bytes.at, bytes.len);; ++*key) {
        StrId id = map_get(&interner->by_hash, *key);
        if (!id || str_equal(interned(interner, id), bytes))
            return id;
    }
}

StrId intern(Interner *interner, Str bytes)
{
    if (!bytes.len)
        return STR_EMPTY;

    uint64_t key;
    StrId id = look_up(interner, bytes, &key);
    if (!id) {
        id = (StrId)interner->texts.count;
        *VEC_ADD(interner->arena, &interner->texts) = arena_str(interner->arena, bytes);
        *map_at(&interner->by_hash, interner->arena, key) = id;
    }
    return id;
}

StrId intern_untrusted(Interner *interner, Str text)
{
    if (str_is_ascii(text))
        return intern(interner, text);

    Buffer valid = {0};
    buffer_valid_utf8(&valid, text);
    StrId id = intern(interner, buffer_view(&valid));
    buffer_free(&valid);
    return id;
}

StrId intern_number(Interner *interner, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return intern_text(interner, text);
}

bool interner_find(const Interner *interner, Str bytes, StrId *id)
{
    uint64_t key;
    *id = bytes.len ? look_up(interner, bytes, &key) : STR_EMPTY;
    return *id || !bytes.len;
}
