#include "app/server/answers.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/cli/console.h"
#include "base/text.h"
#include "codec/gzip.h"

/* How often a reply is begun again because its files changed while they were read. */
enum { MOST_ATTEMPTS = 3 };

typedef struct {
    char content_type[64];
    bool has_data;
    Buffer bytes; /* As they are sent. */
} Reply;

/* One attempt at a reply. */
typedef struct {
    ToolSink sink;
    Server *server;
    Visit *visit; /* Or NULL. */
    const Question *question;
    bool is_gzip;
    Arena arena;
    Notices notices;
    XprofRun run;
    Str name; /* In the index. */

    Kept *claim; /* Until it is published or given up. */
    Reply reply;
    GzipStream gzip;
    bool is_streaming, is_unwanted, inputs_changed;
} Attempt;

/* ---- The run ---- */

static bool is_confined(const Attempt *attempt)
{
    FOR_EACH (path, &attempt->run.files)
        if (!catalog_confines(&attempt->server->catalog, *path))
            return false;
    FOR_EACH (path, &attempt->run.program_files)
        if (!catalog_confines(&attempt->server->catalog, *path))
            return false;
    FOR_EACH (capture, &attempt->run.captures)
        if (!catalog_confines(&attempt->server->catalog, capture->path))
            return false;
    return true;
}

/* XPlane files were checked when they were listed. */
static bool open_run(Attempt *attempt, Error *err)
{
    const Question *question = attempt->question;
    XprofRun *run = &attempt->run;
    notices_init(&attempt->notices);
    if (question->run.captures.count)
        run_open_captures(run, &question->run.captures, &attempt->notices);
    else
        run_open(run, &question->files, false, &attempt->notices);

    run->shelf = attempt->server->profiles;
    VEC_KEEP_IF(&run->program_files, path, catalog_confines(&attempt->server->catalog, *path));
    return question->files.count || is_confined(attempt) ||
           error_set(err, STATUS_PATH, "%s: a symbolic link in it leads out of the folder that is served",
                     question->run.path);
}

static void close_attempt(Attempt *attempt)
{
    server_report(&attempt->notices);
    buffer_free(&attempt->reply.bytes);
    run_close(&attempt->run);
    notices_free(&attempt->notices);
    arena_free(&attempt->arena);
}

/* Bytes that were read from a file that changed meanwhile can be anything. */
static bool inputs_hold(Attempt *attempt)
{
    attempt->inputs_changed =
        attempt->inputs_changed || !index_is_current(&attempt->run.index) || !is_confined(attempt);
    return !attempt->inputs_changed;
}

/* ---- Names ---- */

/* The files stand for the run and its hosts, and nothing that is kept is ever stale. */
static bool shapes_reply(Str parameter)
{
    static const char *const others[] = {"run",   "session_path", "run_path", "host",
                                         "hosts", "tag",          "token",    "use_saved_result"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (str_is(parameter, others[i]))
            return false;
    return true;
}

static void add_counted(Buffer *out, Str text)
{
    buffer_printf(out, " %zu:", text.len);
    buffer_str(out, text);
}

static ShelfKey name_reply(Attempt *attempt)
{
    Buffer name = {0};
    buffer_printf(&name, "reply %s %d", attempt->question->name, attempt->is_gzip);
    FOR_EACH (parameter, &attempt->question->query) {
        if (shapes_reply(parameter->name)) {
            add_counted(&name, parameter->name);
            add_counted(&name, parameter->value);
        }
    }

    buffer_printf(&name, " with %zu programs of", attempt->run.program_files.count);
    FOR_EACH (path, &attempt->run.index.inputs)
        add_counted(&name, str_of(*path));

    attempt->name = buffer_keep(&name, &attempt->arena);
    return (ShelfKey){digest_of(attempt->name), attempt->run.index.state};
}

/* Windows, searches and single nodes are many, and seldom asked for twice. */
static bool is_worth_saving(const Query *query)
{
    return !query_value(query, "start_time_ms", NULL) && !query_value(query, "end_time_ms", NULL) &&
           !query_value(query, "search_prefix", NULL) && !query_value(query, "node_name", NULL);
}

/* ---- Sending ---- */

static void describe(Attempt *attempt, const Reply *reply, const Notices *notices)
{
    HttpRequest *request = attempt->visit->request;
    visit_describe_reply(attempt->visit, reply->content_type, attempt->is_gzip);
    if (attempt->question->saved_as)
        reply_header(request, "Content-Disposition", "attachment; filename=\"%s\"", attempt->question->saved_as);
    if (notices->damage_count)
        reply_header(request, "Anyprof-Partial", "true");
}

static void send_kept(Attempt *attempt, Kept *kept)
{
    const Reply *reply = kept_object(kept);
    if (!reply->has_data && !attempt->question->may_be_empty) {
        visit_reply(attempt->visit, 404, TEXT_TYPE, str_of("No Data"));
        return;
    }

    describe(attempt, reply, kept_notices(kept));
    reply_last(attempt->visit->request, buffer_view(&reply->bytes));
}

static void give_up_claim(Attempt *attempt, const Error *err)
{
    if (attempt->claim)
        kept_abandon(attempt->claim, err);
    attempt->claim = NULL;
}

static bool is_wanted(ToolSink *sink)
{
    Attempt *attempt = (Attempt *)sink;
    attempt->is_unwanted |= attempt->visit && !request_is_wanted(attempt->visit->request);
    return !attempt->is_unwanted && !attempt->inputs_changed;
}

static void note_content_type(Reply *reply, const char *content_type)
{
    snprintf(reply->content_type, sizeof reply->content_type, "%s", content_type ? content_type : JSON_TYPE);
}

/* Those who wait for the same reply then make their own, so that none depends on the pace of another's client. */
static bool stream(Attempt *attempt, Str bytes)
{
    give_up_claim(attempt, NULL);
    if (attempt->visit && !attempt->is_streaming)
        describe(attempt, &attempt->reply, &attempt->notices);

    attempt->is_streaming = true;
    attempt->is_unwanted = !attempt->visit || !reply_part(attempt->visit->request, bytes);
    return !attempt->is_unwanted;
}

static bool take_piece(ToolSink *sink, const char *content_type, Str piece)
{
    Attempt *attempt = (Attempt *)sink;
    Buffer *bytes = &attempt->reply.bytes;
    if (!is_wanted(sink))
        return false;

    note_content_type(&attempt->reply, content_type);
    attempt->reply.has_data = true;
    if (attempt->is_streaming && !attempt->is_gzip)
        return inputs_hold(attempt) && stream(attempt, piece);

    if (attempt->is_gzip)
        gzip_add(&attempt->gzip, piece, bytes);
    else
        buffer_str(bytes, piece);
    if (!attempt->is_streaming && bytes->len <= attempt->server->largest_kept_reply)
        return true;

    bool ok = inputs_hold(attempt) && stream(attempt, buffer_view(bytes));
    buffer_free(bytes);
    return ok;
}

/* ---- Making ---- */

static void take_end(Attempt *attempt, ToolCall *call)
{
    Reply *reply = &attempt->reply;
    note_content_type(reply, call->content_type);
    reply->has_data |= call->body.len > 0;

    if (attempt->is_gzip) {
        gzip_finish(&attempt->gzip, buffer_view(&call->body), &reply->bytes);
    } else if (reply->bytes.len) {
        buffer_str(&reply->bytes, buffer_view(&call->body));
    } else {
        buffer_free(&reply->bytes);
        reply->bytes = call->body;
        call->body = (Buffer){0};
    }
}

static bool compute(Attempt *attempt, Error *err)
{
    console_log(LOG_DEBUG, "computing %s of %s", attempt->question->name, attempt->question->run.name);
    Arena scratch = {0};
    ToolCall call = {&attempt->run, attempt->question->query, &scratch, .sink = &attempt->sink};
    bool ok = attempt->question->tool(&call, err);
    arena_free(&scratch);

    ok = inputs_hold(attempt) && ok && !attempt->is_unwanted;
    if (ok)
        take_end(attempt, &call);
    buffer_free(&call.body);
    return ok;
}

static void list_reply(Section *section, void *subject)
{
    Reply *reply = subject;
    Str bytes = buffer_view(&reply->bytes);
    section_value(section, reply->content_type, sizeof reply->content_type);
    section_value(section, &reply->has_data, sizeof reply->has_data);
    section_text(section, &bytes);
    if (section->is_loading)
        buffer_str(&reply->bytes, bytes);
}

static bool load_saved(Attempt *attempt)
{
    Section section;
    bool ok = index_load(&attempt->run.index, attempt->name, list_reply, &attempt->reply, &section, &attempt->notices);
    section_close(&section);
    return ok;
}

static void clear_reply(void *object)
{
    buffer_free(&((Reply *)object)->bytes);
}

static Kept *publish(Attempt *attempt)
{
    Kept *kept = attempt->claim;
    Reply *reply = reallocate(NULL, sizeof *reply);
    *reply = attempt->reply;
    reply->bytes.at = reallocate(reply->bytes.at, reply->bytes.len);
    reply->bytes.capacity = reply->bytes.len;
    attempt->reply.bytes = (Buffer){0};
    attempt->claim = NULL;

    notices_copy(kept_notices(kept), &attempt->notices);
    kept_publish(kept, reply, reply->bytes.len, clear_reply);
    return kept;
}

/* Saving comes after sending, so that the client does not wait for it. */
static bool make_and_send(Attempt *attempt, Error *err)
{
    bool saves = !attempt->question->is_passing && is_worth_saving(&attempt->question->query),
         was_saved = saves && load_saved(attempt);
    if (!was_saved && !compute(attempt, err)) {
        give_up_claim(attempt, attempt->is_unwanted || attempt->inputs_changed ? NULL : err);
        if (attempt->is_streaming && !attempt->is_unwanted)
            console_log(LOG_WARNING, "%s: a reply was broken off: %s", attempt->question->run.path,
                        attempt->inputs_changed ? "the profile changed" : err->message);
        return attempt->is_streaming || attempt->is_unwanted;
    }
    if (attempt->is_streaming) {
        reply_last(attempt->visit->request, buffer_view(&attempt->reply.bytes));
        return true;
    }

    Kept *kept = publish(attempt);
    if (attempt->visit)
        send_kept(attempt, kept);
    if (saves && !was_saved)
        index_save(&attempt->run.index, attempt->name, list_reply, (void *)kept_object(kept), &attempt->notices, 0);
    kept_release(kept);
    return true;
}

static bool try_to_answer(Attempt *attempt, Error *err)
{
    bool is_mine;
    Kept *kept = shelf_claim(attempt->server->replies, name_reply(attempt), &is_mine, err);
    if (is_mine) {
        attempt->claim = kept;
        return make_and_send(attempt, err);
    }

    if (kept && attempt->visit)
        send_kept(attempt, kept);
    if (kept)
        kept_release(kept);
    return kept != NULL;
}

static bool answer(Server *server, Visit *visit, const Question *question, Error *err)
{
    bool is_gzip = !question->is_packed && (!visit || request_takes_gzip(visit->request));
    for (int i = 0; i < MOST_ATTEMPTS; i++) {
        Attempt attempt = {{take_piece, is_wanted}, server, visit, question, .is_gzip = is_gzip};
        bool ok = open_run(&attempt, err) && try_to_answer(&attempt, err);
        if (attempt.inputs_changed) /* What it said is about a file that is no more. */
            attempt.notices.list.count = 0;

        close_attempt(&attempt);
        if (ok || !attempt.inputs_changed)
            return ok;
    }
    return error_set(err, STATUS_INVALID, "%s: the profile keeps changing; ask again once it has been written",
                     question->run.path);
}

bool answer_visit(Visit *visit, const Question *question, Error *err)
{
    return answer(visit->server, visit, question, err);
}

void answer_ahead(Server *server, const Question *question)
{
    Error err;
    if (!answer(server, NULL, question, &err))
        console_log(LOG_DEBUG, "%s", err.message);
}

bool use_run(Server *server, const Question *question, RunUser *use, void *context, Error *err)
{
    Attempt attempt = {.server = server, .question = question};
    bool ok = open_run(&attempt, err) && use(context, &attempt.run, err) &&
              (inputs_hold(&attempt) ||
               error_set(err, STATUS_INVALID, "%s: the profile changed; ask again", question->run.path));
    close_attempt(&attempt);
    return ok;
}

bool answer_in_place(Server *server, const Question *question, Buffer *body, Error *err)
{
    Attempt attempt = {.server = server, .question = question};
    ToolCall call = {&attempt.run, question->query, .arena = &attempt.arena};
    bool ok = open_run(&attempt, err) && question->tool(&call, err);
    *body = call.body;
    close_attempt(&attempt);
    return ok;
}
