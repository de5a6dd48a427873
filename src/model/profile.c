#include "model/profile.h"

const char *kind_name(Kind kind)
{
    static const char *const kinds[KIND_COUNT] = {
        [KIND_NONE] = "",
        [KIND_THREAD] = "thread",
        [KIND_STREAM] = "stream",
        [KIND_COUNTER] = "counter",
        [KIND_SUMMARY] = "summary",
        [KIND_COMPUTE] = "compute",
        [KIND_COMMUNICATION] = "communication",
        [KIND_TRANSFER] = "transfer",
        [KIND_CONTROL] = "control",
        [KIND_WHOLE_DEVICE] = "device",
        [KIND_HOST_CODE] = "host_code",
        [KIND_DATA_LOADER] = "data_loader",
        [KIND_GC] = "gc",
        [KIND_SYNC] = "sync",
        [KIND_COMPILATION] = "compilation",
        [KIND_LAUNCHING] = "launching",
        [KIND_COPYING] = "copying",
        [KIND_ALLOCATING] = "allocating",
        [KIND_WAITING] = "waiting",
        [KIND_UNTRACED] = "untraced",
    };
    return kinds[kind];
}

void profile_init(Profile *profile)
{
    *profile = (Profile){0};
    interner_init(&profile->strings, &profile->arena);
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        intern_text(&profile->strings, kind_name(kind));
}

void profile_free(Profile *profile)
{
    arena_free(&profile->arena);
}
