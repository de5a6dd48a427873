#include "app/cli/split_jobs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "base/output.h"
#include "base/text.h"
#include "table/terminal.h"

#define RAY_DRIVER "anyprof-ray"

const Parameter split_job_parameters[] = {
    {"shard", PARAMETER_TEXT, "I/N", .about = "Do part I of N, counted from 0, for `anyprof merge` to join"},
    {"part", PARAMETER_TEXT, "FILE", "Where that part goes (default: part-I-of-N" PART_SUFFIX ")",
     .place = PLACE_DESTINATION},
    {"ray", PARAMETER_TEXT, "ADDRESS",
     .about = "Do all parts on this Ray cluster, where the files are, and merge them"},
    {"list-captures", PARAMETER_SWITCH, .about = "For a scheduler: print the captures' names as JSON, and do nothing"},
    {"capture", PARAMETER_TEXT, "NAME", .about = "For a scheduler: with --part, do this one of those captures"},
    {0},
};

bool is_split_job_parameter(const Parameter *parameter)
{
    for (const Parameter *own = split_job_parameters; own->name; own++)
        if (own == parameter)
            return true;
    return false;
}

bool is_split_job(const Invocation *invocation)
{
    for (size_t i = 0; i < invocation->count; i++)
        if (invocation->values[i].text && is_split_job_parameter(invocation->parameters[i]))
            return true;
    return false;
}

/* ---- The flags as words again ---- */

#define FLAGS_OF_MERGE "json top all log-level"
#define FLAGS_OF_ONE_MACHINE "path output threads bypass_cache shard part ray list-captures capture"

static const char *spelled(Arena *arena, const Parameter *parameter, Value value)
{
    if (parameter->kind == PARAMETER_SWITCH)
        return arena_printf(arena, "--%s", parameter->name);
    if (parameter->kind != PARAMETER_CHOICES)
        return arena_printf(arena, "--%s=%s", parameter->name, value.text);

    const char *words = "";
    for (Str rest = str_of(parameter->value); rest.len; value.number >>= 1) {
        Str word = str_split(&rest, '|');
        words = value.number & 1 ? arena_printf(arena, "%s,%.*s", words, STR_ARGS(word)) : words;
    }
    return arena_printf(arena, "--%s=%s", parameter->name, words + 1);
}

/* Those that say how the merged result is shown, or else those that shape the result of each part. */
static PathList flags_for(const Invocation *invocation, Arena *arena, bool merging)
{
    PathList flags = {0};
    for (size_t i = 0; i < invocation->count; i++) {
        const char *name = invocation->parameters[i]->name;
        if (invocation->values[i].text && str_is_among(str_of(name), FLAGS_OF_MERGE, ' ') == merging &&
            !str_is_among(str_of(name), FLAGS_OF_ONE_MACHINE, ' '))
            *VEC_ADD(arena, &flags) = spelled(arena, invocation->parameters[i], invocation->values[i]);
    }
    return flags;
}

/* ---- Ray ---- */

static const char *from_root(Arena *arena, const char *path)
{
    char here[PATH_MAX];
    return *path == '/' || is_remote(path) || !getcwd(here, sizeof here) ? path : path_join(arena, here, path);
}

static bool describe_job(const Invocation *invocation, Arena *arena, Buffer *out, Error *err)
{
    const char *path = value_of(invocation, "path").text;
    PathList flags = flags_for(invocation, arena, false);
    bool exports = strcmp(invocation->command->name, "export") == 0;
    if (exports && is_given(invocation, "output"))
        *VEC_ADD(arena, &flags) =
            arena_printf(arena, "--output=%s", from_root(arena, value_of(invocation, "output").text));
    else if (exports && is_remote(path))
        return error_set(err, STATUS_USAGE, "with --ray and a URL, say with -o where the results go");

    json_open(out, '{');
    json_untrusted(json_key(out, "address"), str_of(value_of(invocation, "ray").text));
    json_string(json_key(out, "command"), str_of(invocation->command->name));
    json_untrusted(json_key(out, "path"), str_of(from_root(arena, path)));
    json_bool(json_key(out, "is_remote"), is_remote(path));
    json_int(json_key(out, "threads"), MAX(value_of(invocation, "threads").number, 1));
    json_texts(json_key(out, "flags"), flags.at, flags.count);
    flags = flags_for(invocation, arena, true);
    json_texts(json_key(out, "merge_flags"), flags.at, flags.count);
    json_close(out, '}');
    json_finish(out);
    return true;
}

/* The driver is a script of the wheel, which lies beside the program. It takes this process's place. */
static bool run_on_ray(const Invocation *invocation, Arena *arena, Error *err)
{
    Buffer job = {0};
    if (!describe_job(invocation, arena, &job, err))
        return false;

    char *arguments[] = {RAY_DRIVER, arena_copy(arena, buffer_view(&job)), NULL};
    buffer_free(&job);
    if (strchr(invocation->program, '/'))
        execv(path_join(arena, path_parent(arena, path_in_full(arena, invocation->program)), RAY_DRIVER), arguments);
    execvp(RAY_DRIVER, arguments);
    return error_set(err, STATUS_INTERNAL,
                     "--ray needs the wheel with its `ray` extra, and " RAY_DRIVER " cannot start: %s",
                     strerror(errno));
}

/* ---- One part ---- */

static void print_captures(const Shard *shard)
{
    Buffer out = {0};
    json_open(&out, '{');
    json_open(json_key(&out, "captures"), '[');
    FOR_EACH (capture, &shard->found) {
        json_open(&out, '{');
        json_untrusted(json_key(&out, "name"), str_of(*capture->relative_path ? capture->relative_path : "."));
        json_quoted_uint(json_key(&out, "identity"), shard_identity(shard, capture));
        json_close(&out, '}');
    }
    json_close(&out, ']');
    print_json_object(&out);
    buffer_free(&out);
}

static void print_part(Invocation *invocation, const Part *part, const char *file)
{
    Buffer out = {0};
    if (is_given(invocation, "json")) {
        json_open(&out, '{');
        json_untrusted(json_key(&out, "part"), str_of(file));
        json_uint(json_key(&out, "done"), part->captures.count);
        json_uint(json_key(&out, "found"), part->found_count);
        print_json_result(&out, &invocation->notices);
    } else {
        buffer_printf(&out, "Did %zu of %" PRIu64 " captures, and wrote ", part->captures.count, part->found_count);
        terminal_text(&out, str_of(file));
        buffer_char(&out, '\n');
        console_print(&out);
    }
    buffer_free(&out);
}

static bool read_shard(const char *typed, uint64_t *number, uint64_t *count, Error *err)
{
    Str rest = str_of(typed);
    return (str_to_u64(str_split(&rest, '/'), number) && str_to_u64(rest, count) && *number < *count &&
            *count <= UINT32_MAX) ||
           error_set(err, STATUS_INVALID, "--shard takes I/N with I from 0 to N-1, such as 0/8, not '%s'", typed);
}

static bool write_part(Invocation *invocation, Shard *shard, const ShardWork *work, Error *err)
{
    Arena *arena = &shard->arena;
    uint64_t number = 0, count = 1;
    const char *name = value_of(invocation, "capture").text, *file = value_of(invocation, "part").text;
    if (!name && !read_shard(value_of(invocation, "shard").text, &number, &count, err))
        return false;

    file = file ? file : arena_printf(arena, "part-%" PRIu64 "-of-%" PRIu64 PART_SUFFIX, number, count);
    name = name && strcmp(name, ".") == 0 ? "" : name;
    if (path_is_folder(file))
        return error_set(err, STATUS_PATH, "%s: is a folder, and --part names a file", file);
    if (!outputs_check_folder(path_parent(arena, file), err) ||
        !shard_open(shard, value_of(invocation, "path").text, name, work, &invocation->notices, err) ||
        !shard_run(shard, number, count, work, &invocation->notices, err))
        return false;

    Part *part = &shard->part;
    PathList flags = flags_for(invocation, arena, false);
    part->command = invocation->command->name;
    part->shard_count = name ? 0 : count;
    part->options = "";
    FOR_EACH (flag, &flags)
        part->options = arena_printf(arena, "%s %s", part->options, *flag);

    bool ok = part_write(part, file, err);
    if (ok)
        print_part(invocation, part, file);
    return ok;
}

static bool check_flags(const Invocation *invocation, Error *err)
{
    bool has_shard = is_given(invocation, "shard"), has_capture = is_given(invocation, "capture");
    if (has_shard + has_capture + is_given(invocation, "ray") + is_given(invocation, "list-captures") > 1)
        return error_set(err, STATUS_USAGE, "give only one of --shard, --ray, --list-captures and --capture");
    if (is_given(invocation, "part") ? !has_shard && !has_capture : has_capture)
        return error_set(err, STATUS_USAGE, "--part goes with --shard or --capture");
    return true;
}

bool run_split_job(Invocation *invocation, const ShardWork *work, Error *err)
{
    Shard shard = {0};
    bool ok = check_flags(invocation, err);
    if (ok && is_given(invocation, "ray"))
        ok = run_on_ray(invocation, &shard.arena, err);
    else if (ok && !is_given(invocation, "list-captures"))
        ok = write_part(invocation, &shard, work, err);
    else if (ok && (ok = shard_open(&shard, value_of(invocation, "path").text, NULL, work, &invocation->notices, err)))
        print_captures(&shard);

    shard_close(&shard);
    return ok;
}
