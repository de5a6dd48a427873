/* `anyprof serve`. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "app/agent/agent.h"
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/server/server.h"
#include "base/system.h"
#include "base/text.h"
#include "codec/input.h"
#include "table/terminal.h"

enum { DEFAULT_PORT = 8791, FURTHER_PORTS = 20, DEFAULT_PRELOADED_RUNS = 2, WANTED_FILES = 10240 };

static const Parameter parameters[] = {
    {"path", PARAMETER_ARGUMENT, "[PATH]", "A profile, or a folder with runs at any depth (default: .)",
     .optional = true},
    {"port", PARAMETER_NUMBER, "N", "0 takes any that is free (default: 8791, or the next that is free)", .letter = 'p',
     .least = 0, .most = 65535},
    {"host", PARAMETER_TEXT, "ADDRESS", .about = "The address to listen on (default: 127.0.0.1)"},
    {"allow-host", PARAMETER_TEXT, "NAMES", .about = "Names under which a proxy passes requests on, with commas"},
    {"no-token", PARAMETER_SWITCH, .about = "Let in anyone who can reach the port"},
    {"memory", PARAMETER_TEXT, "SIZE", .about = "What caches may take, such as 512M or 8G (default: a quarter of all)"},
    {"preload", PARAMETER_NUMBER, "N", "How many of the newest runs to load ahead (default: 2)", .least = 0,
     .most = 1000},
    {"xprof-ui", PARAMETER_WORDS, "[DIR]", .about = "Serve XProf's own pages, from the installed xprof package"},
    {0},
};

static const Parameter xprof_parameters[] = {
    {"logdir", PARAMETER_TEXT, "DIR", "The same as PATH", .letter = 'l'},
    {"src_prefix", PARAMETER_TEXT, "PREFIX", .about = "For XProf's pages: where source files lie"},
    {"hide_capture_profile_button", PARAMETER_SWITCH, .about = "For XProf's pages"},
    {"enable_tab_name_label", PARAMETER_SWITCH, .about = "For XProf's pages"},
    {"grpc_port", PARAMETER_NUMBER, "N", "Accepted and ignored: there are no workers", .least = 0, .most = 65535},
    {"worker_service_address", PARAMETER_TEXT, "ADDRESSES", .about = "Likewise"},
    {"max_concurrent_worker_requests", PARAMETER_NUMBER, "N", "Likewise", .least = 0, .most = INT32_MAX},
    {0},
};

static bool read_memory(const char *typed, size_t *bytes, Error *err)
{
    *bytes = system_memory_size() / 4;
    if (!typed)
        return true;

    Str number = str_of(typed);
    if (str_cut_suffix(&number, "B"))
        str_cut_suffix(&number, "i");

    static const char units[] = "KkMmGgTt";
    const char *unit = number.len ? strchr(units, number.at[--number.len]) : NULL;
    double count;
    if (!unit || !str_to_double(number, &count) || count < 0 || count > 1e6)
        return error_set(err, STATUS_INVALID, "--memory takes a size such as 512M or 8G, not '%s'", typed);

    *bytes = (size_t)(count * (double)(KIB << (unit - units) / 2 * 10));
    return true;
}

static bool read_root(const Invocation *invocation, Arena *arena, Server *server, Error *err)
{
    const char *path = value_of(invocation, "path").text, *logdir = value_of(invocation, "logdir").text;
    if (path && logdir)
        return error_set(err, STATUS_USAGE, "give a PATH or --logdir, not both");

    path = path ? path : logdir ? logdir : ".";
    if (is_remote(path) && !(server->remote = remote_logs_open(arena, path, &path, err)))
        return false;

    path = user_path(arena, path);
    if (access(path, R_OK) != 0)
        return error_system(err, errno, "open it", path);
    if (!path_is_folder(path) && !input_check(path, err))
        return false;

    catalog_init(&server->catalog, path_in_full(arena, path));
    return path_is_folder(path) || catalog_list(&server->catalog, arena).count ||
           error_set(err, STATUS_PATH, "%s: not a profile that can be served", path);
}

static bool read_pages(const Invocation *invocation, Arena *arena, Server *server, Error *err)
{
    server->source_prefix = value_of(invocation, "src_prefix").text;
    server->hides_capture = is_given(invocation, "hide_capture_profile_button");
    server->labels_tabs = is_given(invocation, "enable_tab_name_label");

    Value folder = value_of(invocation, "xprof-ui");
    if (folder.number > 1)
        return error_set(err, STATUS_USAGE, "--xprof-ui takes one folder; put PATH before it");
    return !folder.text || (server->xprof_ui = find_xprof_ui(arena, folder.number ? folder.words[0] : NULL, err));
}

static const char *address_of(const Invocation *invocation)
{
    return text_or(invocation, "host", "127.0.0.1");
}

/* The name under which others reach the server. */
static const char *public_name(Arena *arena, const char *address)
{
    char *own = ARENA_ARRAY(arena, char, 256);
    if ((strcmp(address, "0.0.0.0") == 0 || strcmp(address, "::") == 0) && gethostname(own, 255) == 0)
        return own;
    return strchr(address, ':') ? arena_printf(arena, "[%s]", address) : address;
}

static bool read_access(const Invocation *invocation, Arena *arena, Access *access, Error *err)
{
    const char *names = value_of(invocation, "allow-host").text;
    for (Str rest = str_of(names ? names : ""); rest.len;) {
        const char *name = arena_copy(arena, str_trim(str_split(&rest, ',')));
        if (*name)
            *VEC_ADD(arena, &access->hosts) = name;
    }

    access->takes_addresses = !host_is_loopback(str_of(address_of(invocation)));
    if (access->takes_addresses)
        *VEC_ADD(arena, &access->hosts) = public_name(arena, address_of(invocation));
    return is_given(invocation, "no-token") || (access->token = access_make_token(arena, err));
}

static Listener *start_listening(const Invocation *invocation, Error *err)
{
    if (is_given(invocation, "port"))
        return http_listen(address_of(invocation), (int)value_of(invocation, "port").number, err);

    for (int port = DEFAULT_PORT;; port++) {
        Listener *listener = http_listen(address_of(invocation), port, err);
        if (listener && port != DEFAULT_PORT)
            console_log(LOG_WARNING, "port %d is taken, so this server is on port %d", DEFAULT_PORT, port);
        if (listener || err->status != STATUS_PATH || port == DEFAULT_PORT + FURTHER_PORTS)
            return listener;
    }
}

static void announce(const Invocation *invocation, Arena *arena, const Server *server)
{
    const Access *access = &server->access;
    const char *url = arena_printf(arena, "http://%s:%d/%s%s", public_name(arena, address_of(invocation)), access->port,
                                   access->token ? "?token=" : "", access->token ? access->token : "");
    if (!access->token)
        console_log(LOG_WARNING, "with --no-token, anyone who can reach port %d can read these profiles", access->port);

    Buffer out = {0};
    if (is_given(invocation, "json")) {
        json_open(&out, '{');
        json_untrusted(json_key(&out, "url"), str_of(url));
        json_int(json_key(&out, "port"), access->port);
        print_json_object(&out);
    } else {
        buffer_text(&out, "Serving ");
        terminal_text(&out, str_of(server->catalog.root));
        buffer_printf(&out, " at %s\n", url);
        console_print(&out);
    }
    buffer_free(&out);
}

/* Each client takes a descriptor, and the usual limit is 256 or 1024. */
static void allow_more_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < WANTED_FILES) {
        limit.rlim_cur = MIN(limit.rlim_max, (rlim_t)WANTED_FILES);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool run(Invocation *invocation, Error *err)
{
    static Arena arena; /* Threads use these two until the process ends. */
    static Server server;
    server.preloaded_runs = (size_t)number_or(invocation, "preload", DEFAULT_PRELOADED_RUNS);
    if (!read_memory(value_of(invocation, "memory").text, &server.memory, err) ||
        !read_pages(invocation, &arena, &server, err) || !read_root(invocation, &arena, &server, err) ||
        !read_access(invocation, &arena, &server.access, err))
        return false;

    allow_more_files();
    Listener *listener = start_listening(invocation, err);
    if (!listener)
        return false;

    server.access.port = http_port(listener);
    announce(invocation, &arena, &server);
    return server_run(&server, listener, err);
}

const Command serve_command = {
    .name = "serve",
    .summary = "Serve the viewer and XProf's HTTP API for the runs under a folder",
    .details =
        "It listens on this machine only, and runs until it is interrupted. Programs of your own user get in as\n"
        "they are; anyone else needs the token in the address that it prints. New runs appear by themselves.",
    .examples = "anyprof serve logs\nanyprof serve logs --xprof-ui\nanyprof --logdir logs --port 6006",
    .parameters = {parameters, xprof_parameters},
    .run = run,
    .effect = COMMAND_NO_TOOL,
};
