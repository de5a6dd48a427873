#include "base/notices.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/sort.h"

void notices_init(Notices *notices)
{
    *notices = (Notices){0};
    pthread_mutex_init(&notices->lock, NULL);
}

void notices_free(Notices *notices)
{
    pthread_mutex_destroy(&notices->lock);
    arena_free(&notices->arena);
}

void notice(Notices *notices, NoticeKind kind, const char *path, const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    pthread_mutex_lock(&notices->lock);
    Arena *arena = &notices->arena;
    Notice added = {kind, arena_copy(arena, str_of(path)), arena_copy(arena, str_of(message))};
    *VEC_ADD(arena, &notices->list) = added;
    notices->damage_count += kind == NOTICE_DAMAGE;
    pthread_mutex_unlock(&notices->lock);
}

void notice_error(Notices *notices, const char *path, const char *prefix, const Error *err)
{
    notice(notices, NOTICE_DAMAGE, path, "%s%s", prefix, error_cause(err, path));
}

void notices_copy(Notices *notices, const Notices *from)
{
    FOR_EACH (item, &from->list)
        notice(notices, item->kind, item->path, "%s", item->message);
}

static int compare_notices(const void *left, const void *right)
{
    const Notice *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->message, b->message);
}

void notices_settle(Notices *notices)
{

    VEC_ORDER(&notices->list, compare_notices);

    size_t kept = 0;
    FOR_EACH (item, &notices->list)
        if (!kept || compare_notices(item, &notices->list.at[kept - 1]) != 0)
            notices->list.at[kept++] = *item;
    notices->list.count = kept;
}
