#include "app/agent/agent.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/cli/console.h"
#include "base/number.h"
#include "base/output.h"
#include "base/text.h"
#include "codec/json_python.h"
#include "table/terminal.h"

#define LARGEST_PRINTED (10 * MIB)

static void put_formatted(Buffer *out, const char *key, const char *format, va_list args)
{
    Arena scratch = {0};
    char small[256];
    va_list again;
    va_copy(again, args);
    bool fits = (size_t)vsnprintf(small, sizeof small, format, args) < sizeof small;
    json_untrusted(key ? json_key(out, key) : out, str_of(fits ? small : arena_vprintf(&scratch, format, again)));
    va_end(again);
    arena_free(&scratch);
}

void put_markdown_cell(Buffer *out, Str name)
{
    for (const char *c = name.at; c < name.at + name.len; c++) {
        buffer_text(out, *c == '|' ? "\\" : "");
        buffer_char(out, (char)(*c == '\n' || *c == '\r' ? ' ' : *c == '`' ? '\'' : *c));
    }
}

void put_text(Buffer *out, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_formatted(out, key, format, args);
    va_end(args);
}

void put_rounded(Buffer *out, const char *key, double value, double unit)
{
    json_double(json_key(out, key), round_to(value, unit));
}

void reply_status(Call *call, const char *status, const char *format, ...)
{
    json_open(&call->reply, '{');
    put_text(&call->reply, "status", "%s", status);

    va_list args;
    va_start(args, format);
    put_formatted(&call->reply, "message", format, args);
    va_end(args);
}

static void print_json(Buffer *compact)
{
    Buffer out = {0};
    json_finish(compact);
    json_indent(&out, buffer_view(compact));
    buffer_char(&out, '\n');
    console_print(&out);
    buffer_free(&out);
    buffer_free(compact);
}

void agent_print_error(const Error *err)
{
    static const char *const reasons[] = {[STATUS_INTERNAL] = "INTERNAL_ERROR",
                                          [STATUS_USAGE] = "USAGE_ERROR",
                                          [STATUS_PATH] = "PATH_ERROR",
                                          [STATUS_INVALID] = "INVALID_VALUE",
                                          [STATUS_STORE] = "PATH_ERROR"};
    Buffer out = {0};
    json_open(&out, '{');
    put_text(&out, "status", "ERROR");
    put_text(&out, "reason", "%s", reasons[err->status]);
    put_text(&out, "error", "%s", err->message);
    json_close(&out, '}');
    print_json(&out);
}

/* ---- From a reply to what is printed ---- */

/* Only an object has room to say so. Otherwise the exit code and the message do. */
static void mark_partial(Call *call)
{
    Buffer *out = &call->reply;
    json_finish(out);
    if (!call->run.notices->damage_count || !str_ends_with(buffer_view(out), "}"))
        return;

    out->len--;
    buffer_text(out, str_ends_with(buffer_view(out), "{") ? "" : ",");
    json_bool(json_key(out, "partial"), true);
    json_close(out, '}');
    json_finish(out);
}

static void add_capture(Call *call)
{
    Str reply = buffer_view(&call->reply);
    if (!call->capture.len || !str_cut_prefix(&reply, "{"))
        return;

    Buffer out = {0};
    json_open(&out, '{');
    buffer_str(&out, call->capture);
    buffer_str(&out, reply);
    buffer_free(&call->reply);
    call->reply = out;
}

static void lay_out(Call *call)
{
    if (call->form >= REPLY_TEXT)
        return;

    Buffer text = {0};
    mark_partial(call);
    add_capture(call);
    if (call->form == REPLY_JSON)
        json_indent(&text, buffer_view(&call->reply));
    else
        json_itemize(&text, buffer_view(&call->reply));

    buffer_free(&call->reply);
    call->reply = text;
    call->form = text.len ? REPLY_TEXT : REPLY_BYTES;
}

/* The file is private, and its name is new. */
static bool spill(Call *call, Str reply, Error *err)
{
    const char *folder = getenv("TMPDIR"), *suffix = call->form == REPLY_BYTES ? ".pb" : ".json";
    char *path = arena_printf(&call->arena, "%s/xprof_spill_%s_XXXXXX%s", folder && *folder ? folder : "/tmp",
                              call->invocation->command->name, suffix);
    Output file = {.fd = mkstemps(path, (int)strlen(suffix)), .named = true};
    if (file.fd < 0)
        return error_system(err, errno, "write it", path);

    output_append(&file, reply);
    output_finish(&file);
    if (file.failure) {
        unlink(path);
        return error_system(err, file.failure, "write it", path);
    }

    Buffer out = {0};
    json_open(&out, '{');
    put_text(&out, "status", "SAVED_TO_FILE");
    json_uint(json_key(&out, "size_bytes"), reply.len);
    put_rounded(&out, "size_mib", (double)reply.len / (double)MIB, 100);
    put_text(&out, "file_path", "%s", path);
    put_text(&out, "message", "The result is over 10 MiB, so it is in this file.");
    json_close(&out, '}');
    print_json(&out);
    return true;
}

static bool print_reply(Call *call, Str reply, Error *err)
{
    const AgentCommand *command = (const AgentCommand *)call->invocation->command;
    if (command->save && !command->save(call, reply, err))
        return false;

    if (reply.len > LARGEST_PRINTED)
        return spill(call, reply, err);
    if (!isatty(STDOUT_FILENO))
        console_print(&(Buffer){(char *)reply.at, reply.len, 0});

    Buffer out = {0};
    for (Str rest = isatty(STDOUT_FILENO) ? reply : str_of(""); rest.len;) {
        Str line = str_split(&rest, '\n');
        terminal_text(&out, line);
        buffer_text(&out, rest.at > line.at + line.len ? "\n" : "");
    }
    buffer_text(&out, call->form == REPLY_TEXT ? "\n" : "");
    console_print(&out);
    buffer_free(&out);
    return true;
}

/* ---- A call ---- */

typedef struct {
    ReplyForm form;
    Str text;
} SavedReply;

static void list_reply(Section *section, void *subject)
{
    SavedReply *reply = subject;
    section_value(section, &reply->form, sizeof reply->form);
    section_text(section, &reply->text);
}

static bool answer_from_model(Call *call, Error *err)
{
    Profile profile;
    profile_init(&profile);
    bool ok = load_together(&call->inputs, &(LoadOptions){.detail = DETAIL_DEVICES}, &profile, call->run.notices, err);
    if (ok)
        ((const AgentCommand *)call->invocation->command)->answer_from_model(call, &profile);
    profile_free(&profile);
    return ok;
}

static bool answer(Call *call, Error *err)
{
    const AgentCommand *command = (const AgentCommand *)call->invocation->command;
    if (!(call->inputs.path ? answer_from_model : command->answer)(call, err))
        return false;
    if (call->wrong_option.status) {
        *err = call->wrong_option;
        return false;
    }

    lay_out(call);
    return true;
}

static Str reply_key(Call *call)
{
    Str words = invocation_key(call->invocation, &call->arena);
    char *key = arena_take(&call->arena, words.len + call->capture.len, 1);
    memcpy(key, words.at, words.len);
    memcpy(key + words.len, call->capture.at, call->capture.len);
    return (Str){key, words.len + call->capture.len};
}

static bool answer_with_index(Call *call, Error *err)
{
    Notices *notices = call->run.notices;
    Str name = reply_key(call);
    const Index *index = call->inputs.path ? &call->inputs.index : &call->run.index;
    SavedReply reply;
    Section section;
    bool ok = index_load(index, name, list_reply, &reply, &section, notices);

    size_t first_notice = notices->list.count;
    if (!ok && (ok = answer(call, err))) {
        reply = (SavedReply){call->form, buffer_view(&call->reply)};
        index_save(index, name, list_reply, &reply, notices, first_notice);
    }

    if (ok)
        call->form = reply.form;
    ok = ok && print_reply(call, reply.text, err);
    section_close(&section);
    return ok;
}

/* Keeps the error about XPlane files if there is no other capture either. */
static bool open_other_format(Call *call)
{
    Error ignored;
    if (!((const AgentCommand *)call->invocation->command)->answer_from_model)
        return false;

    const char *path = user_path(&call->arena, call->session);
    if (is_remote(call->session)) {
        source_close(&call->source);
        call->source = (Source){0};
        path = source_fetch_profiles(&call->source, call->session, call->run.notices, &ignored);
    }
    return path && inputs_open(&call->inputs, path, option_flag(call, "bypass_cache"), &ignored);
}

static bool open_run(Call *call, RunNaming naming, Error *err)
{
    const char *first = call->invocation->parameters[0]->name;
    if (option(call, "logdir").kind == LITERAL_BOOL)
        return error_set(err, STATUS_USAGE, "--logdir needs DIR");

    call->session = option_run(call, first);
    if (naming == RUN_NOT_NEEDED)
        return true;

    call->session = call->session ? call->session : option_name(call, "logdir");
    if (!call->session)
        return error_set(err, STATUS_USAGE, "%s needs a RUN", call->invocation->command->name);
    if (!*call->session)
        return error_set(err, STATUS_INVALID, "the run's name is empty");

    PathList files;
    if (!find_run_files(call, naming, &files, err))
        return err->status == STATUS_PATH && open_other_format(call);
    run_open(&call->run, &files, option_flag(call, "bypass_cache"), call->run.notices);
    return true;
}

bool agent_run(Invocation *invocation, Error *err)
{
    const AgentCommand *command = (const AgentCommand *)invocation->command;
    Call call = {invocation, .capture = str_of(""), .run.notices = &invocation->notices};
    bool ok = open_run(&call, command->naming, err) &&
              (command->is_uncached ? answer(&call, err) && print_reply(&call, buffer_view(&call.reply), err)
                                    : answer_with_index(&call, err));

    buffer_free(&call.reply);
    run_close(&call.run);
    source_close(&call.source);
    inputs_close(&call.inputs);
    arena_free(&call.arena);
    return ok;
}
