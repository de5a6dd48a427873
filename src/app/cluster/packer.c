#include "app/cluster/packer.h"

#include "app/remote/mirror_paths.h"
#include "base/text.h"

static Str take(Packer *packer, size_t size)
{
    packer->has_failed |= size > packer->rest.len;
    Str taken = {packer->rest.at, packer->has_failed ? 0 : size};
    packer->rest = str_skip(packer->rest, taken.len);
    return taken;
}

void pack_value(Packer *packer, void *value, size_t size)
{
    if (packer->out) {
        buffer_add(packer->out, value, size);
    } else if (size) {
        Str stored = take(packer, size);
        memset(value, 0, size);
        memcpy(value, stored.at, stored.len);
    }
}

void pack_bytes(Packer *packer, Str *bytes)
{
    PACK(packer, &bytes->len);
    if (packer->out)
        buffer_str(packer->out, *bytes);
    else
        *bytes = take(packer, bytes->len);
}

/* A path in the mirror means nothing on the machine that unpacks it. */
void pack_text(Packer *packer, const char **text)
{
    Buffer changed = {0};
    Str bytes = packer->out ? mirror_show_urls(&changed, str_of(*text)) : str_of("");
    pack_bytes(packer, &bytes);
    if (!packer->out)
        *text = arena_copy(packer->arena, bytes);
    buffer_free(&changed);
}

void *pack_count(Packer *packer, void *items, size_t *count, size_t size, size_t least_size)
{
    PACK(packer, count);
    if (packer->out)
        return items;

    packer->has_failed |= *count > packer->rest.len / least_size;
    *count = packer->has_failed ? 0 : *count;
    return *count ? arena_take(packer->arena, *count, size) : NULL;
}

void *pack_rows(Packer *packer, void *rows, size_t *count, size_t size)
{
    rows = pack_count(packer, rows, count, size, size);
    pack_value(packer, rows, *count * size);
    return rows;
}
