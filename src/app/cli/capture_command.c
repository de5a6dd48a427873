/* `anyprof capture`. */
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/remote/capture.h"
#include "table/terminal.h"

static const Parameter parameters[] = {
    {"address", PARAMETER_ARGUMENT, "HOST:PORT", .about = "The program's profiler service; commas separate several"},
    {"logdir", PARAMETER_TEXT, "DIR", "The run goes to DIR/plugins/profile (default: .)", .letter = 'o',
     .place = PLACE_DESTINATION},
    {0},
};

static void print_files(Invocation *invocation, const PathList *files)
{
    Buffer out = {0};
    if (is_given(invocation, "json")) {
        json_open(&out, '{');
        json_texts(json_key(&out, "files"), files->at, files->count);
        print_json_result(&out, &invocation->notices);
    } else {
        FOR_EACH (path, files) {
            terminal_text(&out, str_of(*path));
            buffer_char(&out, '\n');
        }
        console_print(&out);
    }
    buffer_free(&out);
}

static bool run(Invocation *invocation, Error *err)
{
    CaptureOrder order = {value_of(invocation, "address").text, .logdir = text_or(invocation, "logdir", ".")};
    for (size_t i = 0; i < SETTING_COUNT; i++)
        order.given[i] = value_of(invocation, capture_parameters[i].name).text;

    Arena arena = {0};
    PathList files = {0};
    bool ok = capture_remotely(&order, &arena, &files, &invocation->notices, err);
    if (ok)
        print_files(invocation, &files);
    arena_free(&arena);
    return ok;
}

const Command capture_command = {
    .name = "capture",
    .summary = "Take a profile of a running JAX, TensorFlow or PyTorch/XLA program",
    .details =
        "The program must have started its profiler service, as with jax.profiler.start_server(9999). The profile\n"
        "comes over the connection, so the program may run on another machine.",
    .examples = "anyprof capture localhost:9999 -o logs\nanyprof capture node1:9999,node2:9999 --duration 5000",
    .parameters = {parameters, capture_parameters},
    .run = run,
    .effect = COMMAND_NO_TOOL,
};
