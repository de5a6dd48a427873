/* `anyprof export`, and the same job under msprof's spelling. */
#include "app/cli/commands.h"
#include "app/cli/file_list.h"
#include "app/cli/split_jobs.h"
#include "app/cluster/results.h"
#include "app/remote/mirror_paths.h"
#include "export/export.h"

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
        .slice_rows = (size_t)number_or(invocation, "slice-rows", DEFAULT_SLICE_ROWS),
        .has_slice_bytes = is_given(invocation, "slice-size"),
        .slice_bytes = (uint64_t)value_of(invocation, "slice-size").number * MIB,
        .slice_config = value_of(invocation, "slice-config").text,
    };
    return true;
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
        options.analysis_rules = (unsigned)number_or(invocation, "rule", RULES_ALL);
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
