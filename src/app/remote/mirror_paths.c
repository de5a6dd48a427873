#include "app/remote/mirror_paths.h"

#include <pthread.h>
#include <stdatomic.h>

#include "app/remote/claims.h"
#include "base/text.h"

enum { NAME_LENGTH = 32 };

static _Atomic(const char *) mirror_in_use;

const char *mirror_use(Error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Arena arena;
    pthread_mutex_lock(&lock);
    if (!mirror_in_use)
        mirror_in_use = mirror_prepare(&arena, err);
    pthread_mutex_unlock(&lock);
    return mirror_in_use;
}

bool is_mirrored(const char *path)
{
    Str rest = str_of(path);
    return mirror_in_use && str_cut_prefix(&rest, mirror_in_use) && str_starts_with(rest, "/");
}

Str mirror_show_urls(Buffer *out, Str text)
{
    const char *mirror = mirror_in_use, *at = mirror ? str_find(text, mirror) : NULL;
    if (!at)
        return text;

    for (; at; at = str_find(text, mirror)) {
        size_t before = (size_t)(at - text.at), end = before + strlen(mirror);
        Str rest = str_skip(text, end);
        bool is_url_part = str_cut_prefix(&rest, "/") && str_split(&rest, '/').len == NAME_LENGTH;
        Str scheme = str_split(&rest, '/');
        is_url_part = is_url_part && scheme.len <= strlen("https") && rest.len;

        buffer_add(out, text.at, is_url_part ? before : end);
        if (is_url_part)
            buffer_printf(out, "%.*s://", STR_ARGS(scheme));
        text = is_url_part ? rest : str_skip(text, end);
    }
    buffer_str(out, text);
    return buffer_view(out);
}
