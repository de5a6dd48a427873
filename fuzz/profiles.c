/* Targets that read a profile from files, and go on to the report, the timeline and the exports. */
#include <stdlib.h>

#include "app/cli/report_screen.h"
#include "app/cluster/merge.h"
#include "app/cluster/results.h"
#include "base/text.h"
#include "codec/input.h"
#include "export/export.h"
#include "export/report/report_json.h"
#include "export/report/summarise.h"
#include "export/timeline/sheet.h"
#include "export/xprof/tools.h"
#include "fuzz.h"

static void report(Arena *arena, Summary *summary)
{
    Buffer out = {0};
    summary_finish(summary);
    report_screen(&out, summary, (ReportLook){.top = -1, .shows_all = true});
    report_json(&out, summary, 10);
    report_periods_json(&out, summary);

    Diff diff = diff_summaries(arena, summary, summary);
    diff_json(&out, &diff, 0.05);
    buffer_free(&out);
}

static void analyse_profile(void *arena, const Profile *profile)
{
    Summary summary;
    summary_init(&summary);
    summary_add(&summary, profile);
    report(arena, &summary);
    summary_free(&summary);

    Sheet sheet;
    sheet_build(&sheet, profile, ARENA_ARRAY(arena, int64_t, profile->captures.count));
    sheet_free(&sheet);
}

static void analyse(Arena *arena, const char *path)
{
    Error err;
    Inputs inputs;
    Notices notices;
    notices_init(&notices);
    if (inputs_open(&inputs, path, false, &err))
        load_each(&inputs, &(LoadOptions){DETAIL_ALL, .allow_unstopped = true}, analyse_profile, arena, &notices, &err);

    inputs_close(&inputs);
    notices_free(&notices);
}

static void ignore_files(void *context, const char *capture_path, const char *destination, const Outputs *outputs)
{
    (void)context, (void)capture_path, (void)destination, (void)outputs;
}

static void export(const char *path, ExportOptions options)
{
    Error err;
    Notices notices;
    notices_init(&notices);
    options.destination = "exported";
    export_path(path, &options, ignore_files, NULL, &notices, &err);
    notices_free(&notices);
}

static Str read_file(Arena *arena, const char *path)
{
    Str bytes;
    Error err;
    require(input_read_all(arena, path, 64 * MIB, &bytes, &err), "a file that fuzz_seeds.py made");
    return bytes;
}

void fuzz_xplane(Arena *arena, Str input)
{
    static const char *const tags[] = {
        "overview_page",      "input_pipeline_analyzer", "framework_op_stats", "kernel_stats",    "hlo_stats",
        "op_profile",         "roofline_model",          "memory_profile",     "pod_viewer",      "trace_viewer@",
        "trace_viewer",       "smart_suggestion",        "inference_profile",  "megascale_stats", "perf_counters",
        "utilization_viewer", "kernel_utilization"};
    const char *path = put_file("input.xplane.pb", input);
    analyse(arena, path);

    Error err;
    XprofRun run;
    Notices notices;
    notices_init(&notices);
    run_open(&run, &(PathList){&path, 1, 1}, false, &notices);
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        ToolCall call = {.run = &run, .query = query_parse(arena, str_of(input.len % 2 ? "format=pb" : "")), arena};
        tool_tagged(str_of(tags[i]))(&call, &err);
        buffer_free(&call.body);
    }
    run_close(&run);
    notices_free(&notices);
}

void fuzz_chrome(Arena *arena, Str input)
{
    analyse(arena, put_file("input.json", input));
    export("input.json", (ExportOptions){.formats = input.len % 2 ? FORMAT_PERFETTO : FORMAT_CHROME});
}

static void restore(Arena *arena, const char *path)
{
    put_file(path, read_file(arena, path_join(arena, "originals", path)));
}

/* The input's first line picks a file from the list in "files", and the rest stands in for that file. */
void fuzz_capture(Arena *arena, Str input)
{
    static bool is_restored; /* A crash leaves a file changed. */
    Str wanted = str_split(&input, '\n');
    const char *path = NULL;
    for (Str list = read_file(arena, "files"); list.len;) {
        Str listed = str_split(&list, '\n');
        if (!is_restored)
            restore(arena, arena_copy(arena, listed));
        if (str_equal(listed, wanted))
            path = arena_copy(arena, listed);
    }

    is_restored = true;
    if (path) {
        Str rest = str_of(put_file(path, input));
        const char *capture = arena_copy(arena, str_split(&rest, '/'));
        analyse(arena, capture);
        export(capture, (ExportOptions){.formats = FORMAT_ALL});
        restore(arena, path);
    }
}

static Str indexed_report(Arena *arena)
{
    Error err;
    Inputs inputs;
    Summary summary;
    Notices notices;
    summary_init(&summary);
    notices_init(&notices);
    require(inputs_open(&inputs, "trace.json", false, &err) && summarise(&inputs, false, &summary, &notices, &err),
            "a report");

    Buffer out = {0};
    report_json(&out, &summary, 10);
    Str kept = {arena_copy(arena, buffer_view(&out)), out.len};
    buffer_free(&out);
    summary_free(&summary);
    inputs_close(&inputs);
    notices_free(&notices);
    return kept;
}

/* The input says which bits of a true section to flip. Whatever they are, the report stays the same. */
void fuzz_index(Arena *arena, Str input)
{
    setenv("XDG_CACHE_HOME", path_in_full(arena, "."), true);
    Str right = indexed_report(arena);
    IndexFiles files = index_files(arena, index_folder(arena));
    require(files.count == 1, "one section in the index");

    Str section = read_file(arena, files.at->path);
    char *flipped = arena_copy(arena, section);
    for (size_t i = 0; i < MIN(input.len, section.len); i++)
        flipped[i] = (char)(flipped[i] ^ input.at[i]);

    put_file(files.at->path, (Str){flipped, section.len});
    index_file_subject(arena, files.at);
    require(str_equal(indexed_report(arena), right), "the same report from a damaged index");
    put_file(files.at->path, section);
}

/* As two ranks, so that the findings that compare ranks run too. */
void fuzz_summary(Arena *arena, Str input)
{
    Summary one, all;
    summary_init(&one);
    summary_init(&all);
    if (summary_unpack(&one, input)) {
        all.objective = one.objective;
        all.selection = one.selection;
        summary_merge(&all, &one);
        summary_merge(&all, &one);
        report(arena, &all);
    }
    summary_free(&all);
    summary_free(&one);
}

static bool take_result(void *context, Str result)
{
    return export_unpack(result, ignore_files, context);
}

/* The input gets a true checksum, or nothing behind that would be reached. */
void fuzz_part(Arena *arena, Str input)
{
    Buffer file = {0};
    Digest checksum = digest_of(input);
    buffer_str(&file, input);
    buffer_add(&file, &checksum, sizeof checksum);
    const char *path = put_file("input" PART_SUFFIX, buffer_view(&file));
    buffer_free(&file);

    Error err;
    Merger merger;
    Notices notices;
    notices_init(&notices);
    if (merger_open(&merger, &(PathList){&path, 1, 1}, &notices, &err))
        merger_run(&merger, take_result, arena, &notices, &err);
    arena_free(&merger.arena);
    notices_free(&notices);
}
