/* `anyprof merge`. */
#include "app/cli/commands.h"
#include "app/cli/file_list.h"
#include "app/cluster/merge.h"
#include "app/cluster/results.h"

static const Parameter parameters[] = {
    {"parts", PARAMETER_ARGUMENT, "PART ...", "What --shard wrote, or folders that hold it", .place = PLACE_SOURCE,
     .repeats = true},
    REPORT_LOOK_PARAMETERS,
    {0},
};

static bool take_summary(void *context, Str result)
{
    Summary *summary = context, one;
    summary_init(&one);
    bool ok = summary_unpack(&one, result);
    if (ok) {
        summary->objective = one.objective;
        summary->selection = one.selection;
        summary_merge(summary, &one);
    }
    summary_free(&one);
    return ok;
}

static bool merge_reports(Invocation *invocation, const Merger *merger, Error *err)
{
    Summary summary;
    summary_init(&summary);
    bool ok = merger_run(merger, take_summary, &summary, &invocation->notices, err);
    summary_finish(&summary);

    ok = ok && summary_check_selection(&summary, merger->parts.at->path, err);
    if (ok)
        print_report(invocation, &summary);
    summary_free(&summary);
    return ok;
}

static bool take_files(void *context, Str result)
{
    FileList *list = context;
    return export_unpack(result, list->add, &list->out);
}

static bool merge_exports(Invocation *invocation, const Merger *merger, Error *err)
{
    FileList list = file_list_begin(invocation);
    return file_list_end(invocation, &list, merger_run(merger, take_files, &list, &invocation->notices, err));
}

static bool run(Invocation *invocation, Error *err)
{
    Value parts = value_of(invocation, "parts");
    Merger merger;
    bool ok = merger_open(&merger, &(PathList){(const char **)parts.words, (size_t)parts.number, 0},
                          &invocation->notices, err);
    bool exports = ok && strcmp(merger.parts.at->command, export_command.name) == 0;
    ok = ok && (exports ? merge_exports : merge_reports)(invocation, &merger, err);
    arena_free(&merger.arena);
    return ok;
}

const Command merge_command = {
    .name = "merge",
    .summary = "Join the parts that `report --shard` or `export --shard` wrote",
    .details = "It prints what the command prints on one machine, and needs only the parts, not the captures.",
    .examples = "anyprof merge parts/\nanyprof merge part-0-of-2.anyprof part-1-of-2.anyprof --json",
    .parameters = {parameters},
    .run = run,
    .effect = COMMAND_NO_TOOL,
};
