/* msServiceProfiler's commands, under its spelling. */
#include "app/cli/commands.h"

static const Parameter path_parameters[] = {
    {"input-path", PARAMETER_TEXT, "DIR", .about = "The folder that holds the server's databases, at any depth",
     .place = PLACE_SOURCE},
    {"output-path", PARAMETER_TEXT, "DIR", .about = "Where to write (default: ./output)", .place = PLACE_DESTINATION},
    {0},
};

static const Parameter parse_parameters[] = {
    {"format", PARAMETER_CHOICES, "csv|json|db", .about = "Write only these: tables, the timeline, profiler.db"},
    {"span", PARAMETER_WORDS, "[NAME ...]",
     .about = "Write only span_info/, for these spans, forward and the scheduler's"},
    {0},
};

const Parameter serving_parameters[] = {
    SLO_PARAMETER,
    {"request", PARAMETER_TEXT, "ID", .about = "Cut a server's timeline down to this request"},
    {"from", PARAMETER_TEXT, "TIME",
     .about = "Start it here: a time after the first event, such as 1.5s, or a date and time"},
    {"to", PARAMETER_TEXT, "TIME", .about = "End it here"},
    {0},
};

static const Parameter split_parameters[] = {
    {"prefill-batch-size", PARAMETER_NUMBER, "N", "Split prefill batches of this size", .most = INT32_MAX},
    {"prefill-rid", PARAMETER_TEXT, "ID", .about = "Or those that hold this request"},
    {"prefill-number", PARAMETER_NUMBER, "K", "How many to take statistics over (default: 1)", .most = INT32_MAX},
    {"decode-batch-size", PARAMETER_NUMBER, "N", "Split decode batches of this size", .most = INT32_MAX},
    {"decode-rid", PARAMETER_TEXT, "ID", .about = "Or those that hold this request"},
    {"decode-number", PARAMETER_NUMBER, "K", "How many to take statistics over (default: 1)", .most = INT32_MAX},
    {0},
};

static const Parameter compare_parameters[] = {
    {"input", PARAMETER_ARGUMENT, "INPUT", .about = "A serving capture", .place = PLACE_SOURCE},
    {"golden", PARAMETER_ARGUMENT, "GOLDEN", .about = "The one to hold it against", .place = PLACE_SOURCE},
    {"output-path", PARAMETER_TEXT, "DIR", .about = "Where to write (default: ./compare_result)",
     .place = PLACE_DESTINATION},
    {0},
};

bool read_serving_options(const Invocation *invocation, ServingOptions *options, Error *err)
{
    const char *objective = value_of(invocation, "slo").text;
    options->request = value_of(invocation, "request").text;
    return (!objective || objective_parse(objective, &options->objective, err)) &&
           moment_parse(value_of(invocation, "from").text, &options->from, err) &&
           moment_parse(value_of(invocation, "to").text, &options->to, err);
}

static bool run_job(Invocation *invocation, ExportOptions *options, Error *err)
{
    if (!is_given(invocation, "input-path"))
        return error_set(err, STATUS_USAGE, "%s needs --input-path DIR", invocation->command->name);

    options->destination = value_of(invocation, "output-path").text;
    options->serving.is_required = true;
    return export_and_list(invocation, value_of(invocation, "input-path").text, options, err);
}

static bool run_parse(Invocation *invocation, Error *err)
{
    Value spans = value_of(invocation, "span");
    ExportOptions options = {
        .formats = (unsigned)value_of(invocation, "format").number,
        .serving = {.job = spans.text                                ? JOB_SPANS
                           : invocation->command == &analyze_command ? JOB_ANALYZE
                                                                     : JOB_PARSE,
                    .spans = spans.words,
                    .span_count = (size_t)spans.number},
    };
    return read_serving_options(invocation, &options.serving, err) && run_job(invocation, &options, err);
}

static BatchChoice batch_choice(Value size, Value request, Value number)
{
    return (BatchChoice){(size_t)size.number, number.text ? (size_t)number.number : 1,
                         request.text && strcmp(request.text, "-1") != 0 ? request.text : NULL};
}

static bool run_split(Invocation *invocation, Error *err)
{
    ExportOptions options = {
        .serving = {
            .job = JOB_SPLIT,
            .prefill = batch_choice(value_of(invocation, "prefill-batch-size"), value_of(invocation, "prefill-rid"),
                                    value_of(invocation, "prefill-number")),
            .decode = batch_choice(value_of(invocation, "decode-batch-size"), value_of(invocation, "decode-rid"),
                                   value_of(invocation, "decode-number")),
        }};
    if (!batch_is_chosen(&options.serving.prefill) && !batch_is_chosen(&options.serving.decode))
        return error_set(
            err, STATUS_USAGE,
            "choose batches with --prefill-batch-size, --prefill-rid, --decode-batch-size or --decode-rid");
    return run_job(invocation, &options, err);
}

static bool run_compare(Invocation *invocation, Error *err)
{
    ExportOptions options = {
        .destination = text_or(invocation, "output-path", "compare_result"),
        .serving = {.job = JOB_COMPARE, .is_required = true, .golden = value_of(invocation, "golden").text},
    };
    return export_and_list(invocation, value_of(invocation, "input").text, &options, err);
}

const Command parse_command = {
    .name = "parse",
    .summary = "Turn an LLM server's capture into tables and a timeline",
    .details = "It reads MindIE, vLLM and SGLang captures, and takes msServiceProfiler's flags.",
    .examples = "anyprof parse --input-path prof/ --slo ttft=500ms,tpot=50ms\n"
                "anyprof parse --input-path prof/ --format json --from 2s --to 2.5s",
    .parameters = {path_parameters, parse_parameters, serving_parameters},
    .run = run_parse,
    .effect = COMMAND_WRITES,
};

const Command analyze_command = {
    .name = "analyze",
    .summary = "Parse, and sum up requests, batches and the service",
    .details = "It adds request_summary.csv, batch_summary.csv and service_summary.csv to what `anyprof parse` writes.",
    .examples = "anyprof analyze --input-path prof/ --format csv",
    .parameters = {path_parameters, parse_parameters, serving_parameters},
    .run = run_parse,
    .effect = COMMAND_WRITES,
};

const Command split_command = {
    .name = "split",
    .summary = "Show an LLM server's batch stage by stage",
    .details = "It writes prefill.csv and decode.csv.",
    .examples = "anyprof split --input-path prof/ --prefill-batch-size 1 --decode-batch-size 4 --decode-number 3",
    .parameters = {path_parameters, split_parameters},
    .run = run_split,
    .effect = COMMAND_WRITES,
};

const Command compare_command = {
    .name = "compare",
    .summary = "Compare the spans of two serving captures",
    .details = "It writes span_comparation_result.csv.",
    .examples = "anyprof compare after/ before/",
    .parameters = {compare_parameters},
    .run = run_compare,
    .effect = COMMAND_WRITES,
};
