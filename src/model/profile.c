#include "model/profile.h"

void profile_init(Profile *profile)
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
    };

    *profile = (Profile){0};
    interner_init(&profile->strings, &profile->arena);
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        intern_text(&profile->strings, kinds[kind]);
}

void profile_free(Profile *profile)
{
    arena_free(&profile->arena);
}
