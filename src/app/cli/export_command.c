/* `anyprof export`, and the same job under msprof's spelling. */
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/json_result.h"
#include "app/cli/split_jobs.h"
#include "app/cluster/results.h"
#include "app/remote/mirror.h"
#include "export/export.h"
#include "table/terminal.h"

enum { MOST_FILES_LISTED = 24 };

static const Parameter export_parameters[] = {
    PATH_ARGUMENT,
    {"output", PARAMETER_TEXT, "DIR", "Write here, and leave PATH untouched (default: into each capture)",
     .letter = 'o', .place = PLACE_DESTINATION},
    {"format", PARAMETER_CHOICES, "csv|json|db|perfetto|chrome",
     .about = "Write only these: tables, JSON files, databases, or one merged timeline (default: as the vendor)"},
    {0},
};

static const Parameter msprof_parameters[] = {
    {"export", PARAMETER_CHOICE, "on|off", .about = "Write the database, timelines and summaries"},
    {"analyze", PARAMETER_CHOICE, "on|off", .about = "Write the time, bandwidth and matrix of collectives to analyze/"},
    {"rule", PARAMETER_CHOICES, "communication|communication_matrix", .about = "What to analyze (default: both)"},
    {"output", PARAMETER_TEXT, "DIR", .about = "A PROF_* folder, or a parent of several", .place = PLACE_SOURCE},
    {"python-path", PARAMETER_TEXT, "FILE", .about = "Accepted and ignored: no Python is needed"},
    {0},
};

static const Parameter shared_parameters[] = {
    {"type", PARAMETER_CHOICE, "text|db", .about = "text writes every format, and db only the database"},
    {"summary-format", PARAMETER_CHOICE, "csv|json", .about = "How summaries are written (default: csv)"},
    {"model-id", PARAMETER_NUMBER, "N", "With --iteration-id: the graph, or 4294967295 for a framework's steps",
     .most = UINT32_MAX},
    {"iteration-id", PARAMETER_NUMBER, "N", "With --model-id: export only this iteration", .most = UINT32_MAX},
    {"iteration-count", PARAMETER_NUMBER, "N", "How many iterations from there (default: 1)", .least = 1,
     .most = UINT32_MAX},
    {"reports", PARAMETER_TEXT, "FILE", .about = "A JSON file that picks the timeline's tracks"},
    {"clear", PARAMETER_CHOICE, "on|off",
     .about = "Afterward, remove the sqlite folders that msprof left in the capture"},
    {"slice-rows", PARAMETER_NUMBER, "N", "Cut summaries into files of N rows; 0 for never (default: 1000000)",
     .most = UINT32_MAX},
    {"slice-size", PARAMETER_NUMBER, "MB", "Cut timelines into files of at most this size; 0 for never",
     .most = 1 << 30},
    {"slice-config", PARAMETER_TEXT, "FILE", .about = "The msprof_slice.json to follow when --slice-size is not given"},
    {0},
};

static bool is_chosen(const Invocation *invocation, const char *name, const char *choice)
{
    return is_given(invocation, name) && strcmp(value_of(invocation, name).text, choice) == 0;
}

static bool read_options(const Invocation *invocation, ExportOptions *options, Error *err)
{
    bool by_iteration = is_given(invocation, "iteration-id");
    if (by_iteration != is_given(invocation, "model-id") || (is_given(invocation, "iteration-count") && !by_iteration))
        return error_set(err, STATUS_USAGE, "choosing an iteration needs both --model-id and --iteration-id");

    Value rows = value_of(invocation, "slice-rows");
    *options = (ExportOptions){
        .formats = !is_given(invocation, "type")         ? 0
                   : is_chosen(invocation, "type", "db") ? FORMAT_DATABASE
                                                         : FORMAT_ALL,
        .summaries_as_json = is_chosen(invocation, "summary-format", "json"),
        .clear = is_chosen(invocation, "clear", "on"),
        .model = (uint32_t)value_of(invocation, "model-id").number,
        .iteration = (uint32_t)value_of(invocation, "iteration-id").number,
        .iteration_count = by_iteration ? (uint32_t)MAX(value_of(invocation, "iteration-count").number, 1) : 0,
        .track_choice = value_of(invocation, "reports").text,
        .slice_rows = rows.text ? (size_t)rows.number : DEFAULT_SLICE_ROWS,
        .has_slice_bytes = is_given(invocation, "slice-size"),
        .slice_bytes = (uint64_t)value_of(invocation, "slice-size").number * MIB,
        .slice_config = value_of(invocation, "slice-config").text,
    };
    return true;
}

static void add_json_files(void *context, const char *capture_path, const char *destination, const Outputs *outputs)
{
    Buffer *out = context;
    json_open(out, '{');
    json_untrusted(json_key(out, "path"), str_of(capture_path));
    json_untrusted(json_key(out, "output"), str_of(destination));

    json_open(json_key(out, "files"), '[');
    FOR_EACH (file, &outputs->files) {
        json_open(out, '{');
        json_untrusted(json_key(out, "path"), str_of((*file)->path));
        json_uint(json_key(out, "bytes"), (*file)->size);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void print_files(void *context, const char *capture_path, const char *destination, const Outputs *outputs)
{
    (void)capture_path;
    Buffer *out = context;
    Arena arena = {0};
    size_t count = outputs->files.count, prefix = strlen(path_join(&arena, destination, "x")) - 1;

    buffer_printf(out, "Wrote %zu %s to ", count, count == 1 ? "file" : "files");
    terminal_text(out, str_of(destination));
    buffer_char(out, '\n');

    for (size_t i = 0; i < MIN(count, (size_t)MOST_FILES_LISTED); i++) {
        const Output *file = outputs->files.at[i];
        buffer_printf(out, "%s%11s%s  ", console_style(STYLE_DIM), readable_size(&arena, (double)file->size),
                      console_style(STYLE_PLAIN));
        terminal_text(out, str_of(file->path + prefix));
        buffer_char(out, '\n');
    }
    if (count > MOST_FILES_LISTED)
        buffer_printf(out, "%11s  and %zu more\n", "", count - MOST_FILES_LISTED);

    console_print(out);
    arena_free(&arena);
}

FileList file_list_begin(const Invocation *invocation)
{
    FileList list = {.add = is_given(invocation, "json") ? add_json_files : print_files};
    if (is_given(invocation, "json"))
        buffer_text(&list.out, "{\"captures\":[");
    return list;
}

bool file_list_end(Invocation *invocation, FileList *list, bool ok)
{
    if (ok && is_given(invocation, "json")) {
        json_close(&list->out, ']');
        print_json_result(&list->out, &invocation->notices);
    }
    buffer_free(&list->out);
    return ok;
}

/* Results never go into the mirror. */
static void choose_destination(const char *path, ExportOptions *options)
{
    if (!options->destination && is_mirrored(path))
        options->destination = "output";
}

bool export_and_list(Invocation *invocation, const char *path, ExportOptions *options, Error *err)
{
    FileList list = file_list_begin(invocation);
    choose_destination(path, options);
    options->serving.statistics = is_given(invocation, "json") ? NULL : &list.out;
    return file_list_end(invocation, &list, export_path(path, options, list.add, &list.out, &invocation->notices, err));
}

static bool choose_captures(void *options, const char *path, FoundCaptures *found, Error *err)
{
    if (found->at->kind == CAPTURE_SERVING)
        return error_set(err, STATUS_INVALID, "%s: a serving capture is exported as one piece, on one machine", path);

    choose_destination(path, options);
    export_keep_needed(found);
    return true;
}

static bool export_into_part(void *options, const FoundCapture *capture, Buffer *result, Notices *notices, Error *err)
{
    return export_found(capture, options, export_pack, result, notices, err);
}

static bool export_in_parts(Invocation *invocation, ExportOptions *options, Error *err)
{
    if (options->formats & ~(unsigned)FORMAT_ALL)
        return error_set(err, STATUS_USAGE, "a timeline of all ranks is one file, so one machine writes it");
    return run_split_job(invocation, &(ShardWork){choose_captures, export_into_part, options}, err);
}

static bool run_export(Invocation *invocation, Error *err)
{
    ExportOptions options;
    if (!read_options(invocation, &options, err))
        return false;
    if (is_given(invocation, "format") && is_given(invocation, "type"))
        return error_set(err, STATUS_USAGE, "give --format or --type, not both");

    options.destination = value_of(invocation, "output").text;
    if (is_given(invocation, "format"))
        options.formats = (unsigned)value_of(invocation, "format").number;
    return read_serving_options(invocation, &options.serving, err) &&
           (is_split_job(invocation) ? export_in_parts(invocation, &options, err)
                                     : export_and_list(invocation, value_of(invocation, "path").text, &options, err));
}

static bool run_msprof(Invocation *invocation, Error *err)
{
    bool analyzes = is_chosen(invocation, "analyze", "on");
    if (analyzes == is_chosen(invocation, "export", "on") || !is_given(invocation, "output"))
        return error_set(
            err, STATUS_USAGE,
            "give --export=on or --analyze=on, and --output=DIR; anyprof reads captures, and does not take them");

    ExportOptions options;
    if (!read_options(invocation, &options, err))
        return false;

    options.only_cann = true;
    if (analyzes)
        options.analysis_rules = is_given(invocation, "rule") ? (unsigned)value_of(invocation, "rule").number : 3;
    return export_and_list(invocation, value_of(invocation, "output").text, &options, err);
}

const Command export_command = {
    .name = "export",
    .summary = "Write the vendor's result files, or a timeline for Perfetto",
    .details = "For a PROF_* folder these are msprof_*.db and mindstudio_profiler_output/.\n"
               "For a *_ascend_pt or *_ascend_ms folder they are in ASCEND_PROFILER_OUTPUT/.\n"
               "For an LLM server's databases it does what `anyprof parse` does, into ./output.\n"
               "--format perfetto or chrome writes any format, with all its ranks, as ./timeline.pftrace or\n"
               "./timeline.json; -o may then name the file.",
    .examples = "anyprof export PROF_000001_20260716110804431_ABCDEFGHIJKLMNOP\n"
                "anyprof export captures/ -o results --format csv db\n"
                "anyprof export ranks/ --format perfetto -o job.pftrace\n"
                "anyprof export captures/ --model-id 1 --iteration-id 2 --slice-size 200",
    .parameters = {export_parameters, shared_parameters, serving_parameters, split_job_parameters},
    .run = run_export,
    .effect = COMMAND_WRITES,
};

const Command msprof_command = {
    .name = "msprof",
    .summary = "Export or analyze PROF_* folders, with msprof's flags",
    .details = "A link to anyprof that is named msprof takes them too.",
    .examples = "anyprof msprof --export=on --output=captures/\n"
                "anyprof msprof --export=on --output=captures/ --type=db\n"
                "anyprof msprof --analyze=on --output=captures/",
    .parameters = {msprof_parameters, shared_parameters},
    .run = run_msprof,
    .effect = COMMAND_WRITES,
};
