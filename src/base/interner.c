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

void interner_reserve(Interner *interner, size_t total)
{
    if (total * 2 <= interner->slot_count)
        return;

    size_t count = 32;
    while (count < total * 2)
        count *= 2;

    InternerSlot *slots = ARENA_ARRAY(interner->arena, InternerSlot, count);
    for (const InternerSlot *old = interner->slots; old < interner->slots + interner->slot_count; old++) {
        size_t at = old->hash & (count - 1);
        while (old->id && slots[at].id)
            at = (at + 1) & (count - 1);
        if (old->id)
            slots[at] = *old;
    }

    arena_give_back(interner->arena, interner->slots, interner->slot_count * sizeof *slots);
    interner->slots = slots;
    interner->slot_count = count;
}

uint32_t interner_hash(Str bytes)
{
    return (uint32_t)XXH3_64bits(bytes.at, bytes.len);
}

/* Where non-empty `bytes` are, or the free slot where they would go. */
static InternerSlot *look_up(const Interner *interner, Str bytes, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        InternerSlot *slot = &interner->slots[at & (interner->slot_count - 1)];
        if (!slot->id || (slot->hash == hash && str_equal(interned(interner, slot->id), bytes)))
            return slot;
    }
}

static StrId append(Interner *interner, Str bytes)
{
    *VEC_ADD(interner->arena, &interner->texts) = (Str){arena_copy(interner->arena, bytes), bytes.len};
    return (StrId)interner->texts.count - 1;
}

StrId intern(Interner *interner, Str bytes)
{
    if (!bytes.len)
        return STR_EMPTY;

    interner_reserve(interner, interner->texts.count);
    uint32_t hash = interner_hash(bytes);
    InternerSlot *slot = look_up(interner, bytes, hash);
    if (!slot->id)
        *slot = (InternerSlot){hash, append(interner, bytes)};
    return slot->id;
}

static StrId with_valid_text(StrId (*keep)(Interner *, Str), Interner *interner, Str text)
{
    if (str_is_ascii(text))
        return keep(interner, text);

    Buffer valid = {0};
    buffer_valid_utf8(&valid, text);
    StrId id = keep(interner, buffer_view(&valid));
    buffer_free(&valid);
    return id;
}

StrId intern_untrusted(Interner *interner, Str text)
{
    return with_valid_text(intern, interner, text);
}

StrId interner_append(Interner *interner, Str text)
{
    return text.len ? with_valid_text(append, interner, text) : STR_EMPTY;
}

StrId intern_number(Interner *interner, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return intern_text(interner, text);
}

bool interner_find(const Interner *interner, Str bytes, StrId *id)
{
    *id = bytes.len && interner->slot_count ? look_up(interner, bytes, interner_hash(bytes))->id : STR_EMPTY;
    return *id || !bytes.len;
}
