/* What to say about a run's steps. The thresholds are XProf's, in percent of step time. */
#include <stdlib.h>

#include "base/text.h"
#include "export/xprof/steps.h"

static const double SOME_FEEDING = 5, MUCH_FEEDING = 20, SOME_OVERHEAD = 3, MUCH_OVERHEAD = 15;

static Verdict judge_input(Arena *arena, double input, double other)
{
    if (input >= MUCH_FEEDING)
        return (Verdict){
            "host",
            arena_printf(arena,
                         "Steps wait for input %.1f%% of the time. Speed up the input pipeline before anything else.",
                         input)};
    if (input >= SOME_FEEDING)
        return (Verdict){
            "both",
            arena_printf(
                arena,
                "Steps wait for input %.1f%% of the time. Both the input pipeline and the model are worth speeding up.",
                input)};
    if (other >= SOME_OVERHEAD)
        return (Verdict){"both", arena_printf(arena,
                                              "Nothing that was recorded explains %.1f%% of step time. Look for Python "
                                              "code or file reads between launches.",
                                              other)};
    return (Verdict){"device",
                     arena_printf(arena,
                                  "Steps wait for input only %.1f%% of the time, so any gain lies in the model itself.",
                                  input)};
}

static Verdict judge_output(Arena *arena, double output)
{
    if (output < SOME_FEEDING)
        return (Verdict){"device", ""};
    return (Verdict){
        output >= MUCH_FEEDING ? "host" : "both",
        arena_printf(arena, "Sending results to the host takes %.1f%% of step time. Send less, or send it less often.",
                     output)};
}

static Verdict judge_overhead(Arena *arena, double percent, const char *subject)
{
    if (percent < SOME_OVERHEAD)
        return (Verdict){"no", ""};
    return (Verdict){percent >= MUCH_OVERHEAD ? "high" : "moderate",
                     arena_printf(arena, "Steps spend %.1f%% of their time %s.", percent, subject)};
}

Verdicts judge_steps(Arena *arena, bool has_steps, const double percent[SHARE_KINDS])
{
    double input = percent[SHARE_INPUT], other = percent[SHARE_OTHER];
    return (Verdicts){
        .input = has_steps ? judge_input(arena, input, other)
                           : (Verdict){"unknown", "Without steps there is no telling what holds the job back."},
        .output = judge_output(arena, percent[SHARE_OUTPUT]),
        .collectives = judge_overhead(arena, percent[SHARE_COLLECTIVES], "in collectives that no compute hides"),
        .launch = judge_overhead(arena, percent[SHARE_LAUNCH], "launching kernels"),
        .other = judge_overhead(arena, input >= SOME_FEEDING ? other : 0,
                                "on work that was not recorded, such as Python code"),
    };
}

const char *next_step_advice(const Verdict *input, bool uses_pipeline)
{
    if (strcmp(input->level, "host") != 0 && strcmp(input->level, "both") != 0)
        return "The input pipeline needs no attention.";
    return uses_pipeline ? "The table of the host's input operators shows which stage is slow."
                         : "No stage of an input pipeline was recorded. Name your loader's parts with trace "
                           "annotations, and look for them in the timeline.";
}

DataTable input_advice_table(Arena *arena)
{
    static const DataColumn columns[] = {{"link", "link", .type = DATA_STRING}};
    DataTable table = DATA_TABLE(arena, columns, 0);
    DATA_ROW(&table, cell_text("If enqueueing is slow, send fewer and larger batches to the device."),
             cell_text("If preprocessing is slow, run more map calls in parallel, or store the data already prepared."),
             cell_text("If reading ahead is slow, interleave more files and give the readers larger buffers."),
             cell_text("If files are read on demand, prefetch them so that reading overlaps the step."),
             cell_text("If the time is unclassified, the loader is not traced: annotate it, or move it to tf.data."));
    return table;
}

const char *missing_steps_reason(const OpStats *stats)
{
    if (stats->steps.count)
        return NULL;
    return stats->facts.steps_never_meet ? "The hosts recorded steps, but none that all of them share. Profile them "
                                           "over the same stretch of time."
                                         : "The profile holds no whole step. Mark steps, as with "
                                           "jax.profiler.StepTraceAnnotation, and profile for longer than one takes.";
}

DataTable diagnostics_table(const OpStats *stats, Diagnosis diagnosis, Arena *arena)
{
    static const DataColumn columns[] = {{"severity", "Severity", .type = DATA_STRING},
                                         {"message", "Message", .type = DATA_STRING}};
    DataTable table = DATA_TABLE(arena, columns, 0);
    for (size_t i = 0; diagnosis == DIAGNOSE_CAPTURE && i < stats->warnings.count; i++)
        DATA_ROW(&table, cell_text("WARNING"), cell_str(stats_text(stats, stats->warnings.at[i])));
    if (diagnosis != DIAGNOSE_NOTHING && missing_steps_reason(stats))
        DATA_ROW(&table, cell_text("WARNING"), cell_text(missing_steps_reason(stats)));

    size_t count = diagnosis == DIAGNOSE_CAPTURE ? stats->errors.count : 0;
    const char **errors = ARENA_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        errors[i] = stats_text(stats, stats->errors.at[i]).at;
    qsort(errors, count, sizeof *errors, compare_c_strings);
    for (size_t i = 0; i < count; i++)
        DATA_ROW(&table, cell_text("ERROR"), cell_text(errors[i]));
    return table;
}
