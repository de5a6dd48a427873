/* Runs a command whose paths may be URLs. It sees only paths on this machine. */
#include "app/cli/console.h"
#include "app/cli/split_jobs.h"
#include "app/remote/upload.h"

typedef struct {
    Invocation *invocation;
    Arena arena;
    VEC(Source *) sources;
    VEC(Upload) uploads;
} Places;

/* A job that is split fetches only its own share, and on Ray its tasks do the writing. */
static bool is_left_to_job(const Invocation *invocation, Place place)
{
    return is_split_job(invocation) && (place == PLACE_SOURCE || is_given(invocation, "ray"));
}

static bool open_place(Places *places, Place place, const char **path, Error *err)
{
    if (!is_remote(*path) || is_left_to_job(places->invocation, place)) {
        *path = local_path(&places->arena, *path);
    } else if (place == PLACE_DESTINATION) {
        Upload *upload = VEC_ADD(&places->arena, &places->uploads);
        *path = upload_open(upload, *path, err) ? upload->path : NULL;
    } else {
        Source *source = ARENA_NEW(&places->arena, Source);
        *VEC_ADD(&places->arena, &places->sources) = source;
        *path = source_fetch_profiles(source, *path, &places->invocation->notices, err);
    }
    return *path != NULL;
}

static bool open_places(Places *places, Error *err)
{
    Invocation *invocation = places->invocation;
    for (size_t i = 0; i < invocation->count; i++) {
        const Parameter *parameter = invocation->parameters[i];
        Value *value = &invocation->values[i];
        const char **paths = parameter->repeats ? (const char **)value->words : &value->text;
        for (int64_t at = 0; parameter->place && value->text && at < (parameter->repeats ? value->number : 1); at++)
            if (!open_place(places, parameter->place, &paths[at], err))
                return false;
    }
    return true;
}

/* The command says what it wrote only once that is in the store. */
static bool run_and_upload(Places *places, Error *err)
{
    Buffer printed = {0};
    Buffer *outer = console_divert(&printed);
    bool ok = places->invocation->command->run(places->invocation, err);
    console_divert(outer);

    FOR_EACH (upload, &places->uploads)
        ok = ok && upload_send(upload, err);
    if (ok)
        console_print(&printed);
    buffer_free(&printed);
    return ok;
}

bool invocation_run(Invocation *invocation, Error *err)
{
    Places places = {.invocation = invocation};
    bool ok = open_places(&places, err) &&
              (places.uploads.count ? run_and_upload(&places, err) : invocation->command->run(invocation, err));

    FOR_EACH (source, &places.sources)
        source_close(*source);
    FOR_EACH (upload, &places.uploads)
        upload_close(upload);
    arena_free(&places.arena);
    return ok;
}
