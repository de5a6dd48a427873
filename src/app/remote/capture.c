#include "app/remote/capture.h"

#include <ctype.h>
#include <time.h>

#include "app/remote/grpc.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "capture/xplane_layout.h"
#include "codec/wire.h"

enum { DAY_MS = 86400000, MOST_ADDRESSES = 1024, RETRY_PAUSE_S = 1 };

/* Several programs start together, once all have been asked. A large profile takes minutes to collect. */
enum { COMMON_START_MS = 3000, COLLECTING_MS = 600000 };

const Parameter capture_parameters[] = {
    {"duration", PARAMETER_NUMBER, "MS", "How long to profile", .least = 1, .most = DAY_MS, .fallback = "1000"},
    {"delay", PARAMETER_NUMBER, "MS", "How long to wait first; for several addresses, 3000 unless given", .least = 0,
     .most = DAY_MS, .fallback = "0"},
    {"num_retry", PARAMETER_NUMBER, "N", "How often to try again if no profile comes", .least = 0, .most = 1000,
     .fallback = "0"},
    {"host_tracer_level", PARAMETER_NUMBER, "N", "From 0, off, to 3, verbose", .least = 0, .most = 3, .fallback = "2"},
    {"device_tracer_level", PARAMETER_NUMBER, "N", "0 leaves devices out", .least = 0, .most = 3, .fallback = "1"},
    {"python_tracer_level", PARAMETER_NUMBER, "N", "1 records Python calls", .least = 0, .most = 3, .fallback = "0"},
    {0},
};

typedef struct {
    const CaptureOrder *order;
    int64_t settings[SETTING_COUNT];
    const char *runs_folder, *run_name, *run_folder;
    uint64_t start_ns;
} Session;

typedef struct {
    const Session *session;
    const char *address, *file_name;
    pthread_t thread;
    bool has_thread, is_saved;
    Error failure;
} Target;

typedef VEC(Target) Targets;

/* ---- One program ---- */

/* A ProfileRequest. It asks for the profile in the reply. Releases that do not know how save it themselves. */
static void write_request(Buffer *out, const Target *target)
{
    const Session *session = target->session;
    const int64_t *settings = session->settings;
    wire_put_scalar(out, TAG_VARINT(1), (uint64_t)settings[SETTING_DURATION]);
    wire_put_bytes(out, 3, str_of("xplane.pb"));

    size_t options = wire_open(out, 4);
    wire_put_scalar(out, TAG_VARINT(1), true); /* include_dataset_ops */
    wire_put_scalar(out, TAG_VARINT(2), (uint64_t)settings[SETTING_HOST_LEVEL]);
    wire_put_scalar(out, TAG_VARINT(3), (uint64_t)settings[SETTING_DEVICE_LEVEL]);
    wire_put_scalar(out, TAG_VARINT(4), (uint64_t)settings[SETTING_PYTHON_LEVEL]);
    wire_put_scalar(out, TAG_VARINT(5), 1);    /* version */
    wire_put_scalar(out, TAG_VARINT(7), true); /* enable_hlo_proto */
    wire_put_scalar(out, TAG_VARINT(8), session->start_ns);
    wire_put_scalar(out, TAG_VARINT(9), (uint64_t)settings[SETTING_DURATION]);
    wire_close(out, options);

    wire_put_bytes(out, 5, str_of(session->runs_folder));
    wire_put_bytes(out, 6, str_of(session->run_name));
    wire_put_bytes(out, 7, xplane_host_name(target->file_name));
    wire_put_scalar(out, TAG_VARINT(9), true); /* emit_xspace */
}

/* A ProfileResponse. */
static bool save_reply(const Target *target, Str reply, Error *err)
{
    const char *folder = target->session->run_folder;
    Str space = wire_find(reply, TAG_BYTES(8)).payload;
    if (!wire_is_whole(reply) || !wire_is_whole(space))
        return error_set(err, STATUS_INVALID, "%s: its reply is damaged", target->address);
    if (wire_find(reply, TAG_VARINT(7)).scalar)
        return error_set(err, STATUS_INVALID, "%s: nothing happened while it was profiled", target->address);

    Arena scratch = {0};
    const char *path = path_join(&scratch, folder, target->file_name);
    bool ok = space.len ? output_save(path, space, err)
                        : path_exists(path) ||
                              error_set(err, STATUS_INVALID, "%s: it kept the profile on its own machine, in %s",
                                        target->address, folder);
    arena_free(&scratch);
    return ok;
}

static void *ask(void *context)
{
    Target *target = context;
    const Session *session = target->session;
    Buffer request = {0}, received = {0};
    write_request(&request, target);

    Str reply;
    GrpcCall call = {target->address,
                     "/tensorflow.ProfilerService/Profile",
                     buffer_view(&request),
                     session->settings[SETTING_DELAY] + 2 * session->settings[SETTING_DURATION] + COLLECTING_MS,
                     session->order->is_wanted,
                     session->order->context};
    target->is_saved =
        grpc_call(&call, &received, &reply, &target->failure) && save_reply(target, reply, &target->failure);
    buffer_free(&received);
    buffer_free(&request);
    return NULL;
}

/* ---- All of them ---- */

static bool list_targets(Session *session, Arena *arena, Targets *targets, Error *err)
{
    for (Str rest = str_of(session->order->addresses); rest.len;) {
        Str address = str_trim(str_split(&rest, ','));
        str_cut_prefix(&address, "grpc://");
        char *name = arena_printf(arena, "%.*s.xplane.pb", STR_ARGS(address));
        for (char *at = name; *at; at++)
            *at = isalnum((unsigned char)*at) || *at == '-' || (*at == '.' && at > name) ? *at : '_';
        *VEC_ADD(arena, targets) = (Target){session, arena_copy(arena, address), .file_name = name};
    }
    return (targets->count && targets->count <= MOST_ADDRESSES) ||
           error_set(err, STATUS_INVALID, "give from 1 to %d addresses, each as HOST:PORT", MOST_ADDRESSES);
}

static bool read_settings(Session *session, size_t target_count, Error *err)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        Value value = {.text = session->order->given[i] ? session->order->given[i] : capture_parameters[i].fallback};
        if (!read_typed_value(&capture_parameters[i], &value, err))
            return false;
        session->settings[i] = value.number;
    }

    if (target_count > 1 && !session->order->given[SETTING_DELAY])
        session->settings[SETTING_DELAY] = COMMON_START_MS;
    return true;
}

static void name_run(Session *session, Arena *arena)
{
    char stamp[32];
    struct tm local;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y_%m_%d_%H_%M_%S", localtime_r(&now, &local));

    for (int number = 1; !session->run_folder || path_exists(session->run_folder); number++) {
        session->run_name =
            number == 1 ? arena_printf(arena, "%s", stamp) : arena_printf(arena, "%s_%d", stamp, number);
        session->run_folder = path_join(arena, session->runs_folder, session->run_name);
    }
}

/* Returns whether any gave a profile. The calls must overlap, so each has a thread. */
static bool ask_all(Session *session, const Targets *targets)
{

    uint64_t delay_ns = (uint64_t)session->settings[SETTING_DELAY] * 1000000;
    session->start_ns = delay_ns ? (uint64_t)clock_unix_ns() + delay_ns : 0;

    FOR_EACH (target, targets) {
        target->has_thread = pthread_create(&target->thread, NULL, ask, target) == 0;
        if (!target->has_thread)
            error_set(&target->failure, STATUS_INTERNAL, "%s: cannot start a thread for it", target->address);
    }

    bool has_any = false;
    FOR_EACH (target, targets) {
        if (target->has_thread)
            pthread_join(target->thread, NULL);
        has_any |= target->is_saved;
    }
    return has_any;
}

bool capture_remotely(const CaptureOrder *order, Arena *arena, PathList *files, Notices *notices, Error *err)
{
    /* The program may have to save the profile itself, from another working folder. */
    const char *logdir = path_join(arena, *order->logdir == '/' ? "" : path_in_full(arena, "."), order->logdir);
    Targets targets = {0};
    Session session = {order, .runs_folder = path_join(arena, path_in_full(arena, logdir), XPLANE_RUNS_FOLDER)};
    if (!list_targets(&session, arena, &targets, err) || !read_settings(&session, targets.count, err) ||
        !outputs_check_folder(session.runs_folder, err))
        return false;

    name_run(&session, arena);
    for (int64_t retries = session.settings[SETTING_RETRIES]; !ask_all(&session, &targets); retries--) {
        *err = targets.at[0].failure;
        if (!retries || (order->is_wanted && !order->is_wanted(order->context)))
            return false;
        nanosleep(&(struct timespec){.tv_sec = RETRY_PAUSE_S}, NULL);
    }

    FOR_EACH (target, &targets) {
        if (target->is_saved)
            *VEC_ADD(arena, files) = path_join(arena, session.run_folder, target->file_name);
        else
            notice_error(notices, target->address, "left out: ", &target->failure);
    }
    return true;
}
