/* `anyprof cache`. */
#include "analysis/tally.h"
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/remote/claims.h"
#include "load/index.h"
#include "table/terminal.h"

static const Parameter parameters[] = {
    {"action", PARAMETER_ARGUMENT, "[clear]", "Remove everything in it", .optional = true},
    {0},
};

typedef struct {
    const char *folder;
    Interner subjects;
    Tallies sizes; /* Of each subject's sections. */
    uint64_t mirror_bytes;
} Contents;

static void print_json(const Contents *contents)
{
    Buffer out = {0};
    json_open(&out, '{');
    json_untrusted(json_key(&out, "folder"), str_of(contents->folder));
    json_uint(json_key(&out, "bytes"), (uint64_t)tallies_total(&contents->sizes));
    json_uint(json_key(&out, "limit_bytes"), index_size_limit());
    json_uint(json_key(&out, "mirror_bytes"), contents->mirror_bytes);
    json_uint(json_key(&out, "mirror_limit_bytes"), mirror_size_limit());

    json_open(json_key(&out, "profiles"), '[');
    FOR_EACH (subject, &contents->sizes.groups) {
        json_open(&out, '{');
        json_string(json_key(&out, "path"), interned(&contents->subjects, (StrId)subject->key));
        json_uint(json_key(&out, "sections"), subject->count);
        json_uint(json_key(&out, "bytes"), (uint64_t)subject->total);
        json_close(&out, '}');
    }
    json_close(&out, ']');
    print_json_object(&out);
    buffer_free(&out);
}

static void print_text(const Contents *contents)
{
    Buffer out = {0};
    terminal_text(&out, str_of(contents->folder));
    buffer_printf(&out, ": %.1f of %.0f MiB\n", tallies_total(&contents->sizes) / (double)MIB,
                  (double)index_size_limit() / (double)MIB);

    FOR_EACH (subject, &contents->sizes.groups) {
        buffer_printf(&out, "%9.1f MiB  ", subject->total / (double)MIB);
        terminal_text(&out, interned(&contents->subjects, (StrId)subject->key));
        buffer_char(&out, '\n');
    }
    if (contents->mirror_bytes)
        buffer_printf(&out, "The mirror of remote files: %.1f of %.0f MiB\n",
                      (double)contents->mirror_bytes / (double)MIB, (double)mirror_size_limit() / (double)MIB);
    console_print(&out);
    buffer_free(&out);
}

static bool show(Invocation *invocation, Arena *arena, Error *err)
{
    const char *action = value_of(invocation, "action").text;
    Contents contents = {.folder = index_folder(arena)};
    if (action && strcmp(action, "clear") != 0)
        return error_set(err, STATUS_USAGE, "unexpected argument '%s'", action);
    if (!contents.folder)
        return error_set(err, STATUS_PATH, "there is no index, since neither XDG_CACHE_HOME nor HOME is set");
    if (action)
        index_trim(contents.folder, 0);
    contents.mirror_bytes = mirror_size(mirror_folder(arena), action != NULL);

    IndexFiles files = index_files(arena, contents.folder);
    if (action && files.count)
        return error_set(err, STATUS_PATH, "%s: cannot remove its files", contents.folder);

    interner_init(&contents.subjects, arena);
    FOR_EACH (file, &files) {
        StrId subject = intern_untrusted(&contents.subjects, index_file_subject(arena, file));
        tally_add(tally_of(&contents.sizes, arena, subject), (double)file->size);
    }

    tallies_rank(&contents.sizes);
    (is_given(invocation, "json") ? print_json : print_text)(&contents);
    return true;
}

static bool run(Invocation *invocation, Error *err)
{
    Arena arena = {0};
    bool ok = show(invocation, &arena, err);
    arena_free(&arena);
    return ok;
}

const Command cache_command = {
    .name = "cache",
    .summary = "Show or clear the index",
    .details =
        "The index keeps what was costly to derive, so that a second question is answered at once. It lies under\n"
        "XDG_CACHE_HOME. ANYPROF_CACHE_MB bounds it, and 0 turns it off. Clearing it loses nothing.\n"
        "The mirror of remote files lies beside it, and is cleared with it. ANYPROF_MIRROR_MB bounds that.",
    .examples = "anyprof cache\nanyprof cache clear",
    .parameters = {parameters},
    .run = run,
    .effect = COMMAND_NO_TOOL,
};
