/* The commands that copy a profile. */
#include <errno.h>
#include <stdlib.h>

#include "app/agent/agent.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "codec/input.h"
#include "codec/wire.h"

static void add_texts(Buffer *out, uint32_t number, const Strs *texts)
{
    FOR_EACH (text, texts)
        wire_put_bytes(out, number, *text);
}

/* A file that is in pieces, or cut, becomes one whole XSpace. */
static void copy_space(void *context, XSpace *space)
{
    Buffer *out = context;
    const XplaneFile *file = &space->file;
    if (!file->is_in_pieces && !file->cut) {
        buffer_str(out, file->bytes);
        return;
    }

    add_texts(out, 1, &file->planes);
    add_texts(out, 2, &file->errors);
    add_texts(out, 3, &file->warnings);
    add_texts(out, 4, &file->hostnames);
}

static bool choose_host(Call *call, Error *err)
{
    PathList *files = &call->run.files;
    const char *host = option_name(call, "host"), *named = user_path(&call->arena, call->session);
    named = is_remote(call->session) ? mirror_path(&call->source.mirror, NULL) : named;
    bool is_file = !host && !path_is_folder(named) && path_exists(named);
    VEC_KEEP_IF(files, path, is_file ? path_is_same(*path, named) : !host || str_is(xplane_host_name(*path), host));

    if (!files->count)
        return error_set(err, STATUS_PATH, "%s: has no host named %s", call->session, host);
    return files->count == 1 ||
           error_set(err, STATUS_INTERNAL, "%s: has %zu hosts; choose one with --host", call->session, files->count);
}

static bool answer_space(Call *call, Error *err)
{
    if (option_flag(call, "as_text"))
        return error_set(err, STATUS_INTERNAL,
                         "--as_text is not available; list_xplane_events and `anyprof sql` show the events");

    const char *path = option_filter(call, "output_path");
    call->form = REPLY_BYTES;
    bool ok = choose_host(call, err) && run_each_space(&call->run, copy_space, &call->reply, err);
    if (!ok || !path)
        return ok;

    ok = output_save(path, buffer_view(&call->reply), err);

    call->form = REPLY_TEXT;
    call->reply.len = 0;
    buffer_text(&call->reply, path);
    return ok;
}

static bool check_upload(const char *logdir, const char *file, const char *run, Error *err)
{
    if (!file)
        return error_set(err, STATUS_USAGE, "upload_trace needs a FILE");
    if (!logdir)
        return error_set(err, STATUS_INVALID, "upload_trace needs --logdir");
    if (!path_exists(file))
        return error_system(err, errno, "open it", file);
    if (!input_check(file, err))
        return false;
    if (!xplane_recognise(file))
        return error_set(err, STATUS_INVALID, "%s: not an XPlane profile", file);
    if (strpbrk(run, "/\\") || strstr(run, "..") || strcmp(run, ".") == 0)
        return error_set(err, STATUS_INVALID, "--run_name takes the name of one folder, not '%s'", run);
    return true;
}

/* A gzipped or renamed file gets the form and the name that every reader of the log directory knows. */
static bool answer_upload(Call *call, Error *err)
{
    Arena *arena = &call->arena;
    const char *logdir = option_name(call, "logdir"), *file = call->session, *run = option_name(call, "run_name");
    run = run && *run ? run : "imported_trace";
    if (!check_upload(logdir, file, run, err))
        return false;

    const char *runs = path_join(arena, user_path(arena, logdir), "plugins/profile");
    if (!path_make_folders(runs, err))
        return false;

    const char *folder = path_join(arena, path_in_full(arena, runs), run);
    const char *name = xplane_has_own_name(file)
                           ? path_name(file)
                           : arena_printf(arena, "%.*s.xplane.pb", STR_ARGS(xplane_host_name(file)));
    if (path_is_link(folder))
        return error_set(err, STATUS_INVALID, "%s: is a link, which may lead out of the log directory", folder);

    Outputs outputs;
    outputs_init(&outputs);
    bool ok = input_copy(file, outputs_add(&outputs, folder, name), err) && outputs_publish(&outputs, err);
    outputs_free(&outputs);

    reply_status(call, "success", "The profile is now part of the run '%s'.", run);
    put_text(&call->reply, "run_name", "%s", run);
    put_text(&call->reply, "run_path", "%s", folder);
    put_text(&call->reply, "imported_file", "%s", path_join(arena, folder, name));
    json_close(&call->reply, '}');
    return ok;
}

static const Parameter space_parameters[] = {
    {"as_text", PARAMETER_SWITCH, .about = "Not available, as in XProf", .by_position = true},
    {"output_path", PARAMETER_TEXT, "FILE", "Save it here, and do not print it", .by_position = true,
     .place = PLACE_DESTINATION},
    {"host", PARAMETER_TEXT, "NAME", .about = "Which of several hosts"},
    {0},
};

static const Parameter upload_parameters[] = {
    {"file_path", PARAMETER_ARGUMENT, "FILE", "The profile to copy", .optional = true, .place = PLACE_SOURCE},
    {"ttl", PARAMETER_NUMBER, "N", "Accepted; nothing expires", .by_position = true},
    {"tag", PARAMETER_TEXT, "LIST", "Accepted; tags are not kept", .by_position = true},
    {"run_name", PARAMETER_TEXT, "NAME", "The run to add it to", .fallback = "imported_trace", .by_position = true},
    {"logdir", PARAMETER_TEXT, "DIR", "The log directory to add it to", .place = PLACE_DESTINATION},
    BYPASS_CACHE_PARAMETER,
    {0},
};

const AgentCommand file_commands[] = {
    {AGENT_COMMAND_THAT(COMMAND_WRITES, "get_xspace_proto", space_parameters,
                        "One host's profile as a serialized XSpace", "A gzipped or Riegeli file comes out plain.",
                        " --output_path host.xplane.pb"),
     answer_space, RUN_AS_FOLDER, STATUS_USAGE, .is_uncached = true},
    {{"upload_trace",
      "Copy a profile into a log directory",
      "Nothing leaves this machine, unless --logdir is the URL of a store.",
      "anyprof upload_trace host.xplane.pb --logdir logs --run_name baseline",
      {upload_parameters},
      agent_run,
      .speaks_xprof = true,
      .effect = COMMAND_WRITES},
     answer_upload,
     RUN_NOT_NEEDED,
     STATUS_USAGE,
     .is_uncached = true},
    {.answer = NULL},
};
