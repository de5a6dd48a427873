/* Runs a command whose paths may be URLs. It sees only paths on this machine. */
#include "app/cli/command.h"
#include "app/cli/console.h"
#include "app/remote/source.h"

enum { MOST_URLS = 4 };

typedef struct {
    Arena arena;
    size_t source_count;
    Source sources[MOST_URLS];
    Upload upload;
} Places;

static bool open_place(Places *places, const Parameter *parameter, Value *value, Notices *notices, Error *err)
{
    if (!is_remote(value->text)) {
        value->text = local_path(&places->arena, value->text);
    } else if (parameter->place == PLACE_DESTINATION) {
        value->text = upload_open(&places->upload, value->text, err) ? places->upload.path : NULL;
    } else {
        assert(places->source_count < MOST_URLS);
        value->text = source_fetch_profiles(&places->sources[places->source_count++], value->text, notices, err);
    }
    return value->text != NULL;
}

/* The command says what it wrote only once that is in the store. */
static bool run_and_upload(Invocation *invocation, Upload *upload, Error *err)
{
    Buffer printed = {0};
    Buffer *outer = console_divert(&printed);
    bool ok = invocation->command->run(invocation, err);
    console_divert(outer);

    ok = ok && upload_send(upload, err);
    if (ok)
        console_print(&printed);
    buffer_free(&printed);
    return ok;
}

bool invocation_run(Invocation *invocation, Error *err)
{
    Places places = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < invocation->count; i++)
        if (invocation->parameters[i]->place && invocation->values[i].text)
            ok = open_place(&places, invocation->parameters[i], &invocation->values[i], &invocation->notices, err);

    ok = ok && (places.upload.path ? run_and_upload(invocation, &places.upload, err)
                                   : invocation->command->run(invocation, err));

    for (size_t i = 0; i < places.source_count; i++)
        source_close(&places.sources[i]);
    upload_close(&places.upload);
    arena_free(&places.arena);
    return ok;
}
