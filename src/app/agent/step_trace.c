/* get_step_trace. Figures are rounded at the stages where XProf rounds them, so that sums come out the same. */
#include <math.h>

#include "analysis/device_time.h"
#include "app/agent/answers.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/xprof/steps.h"

typedef enum { PART_COMPUTE, PART_COMMUNICATION, PART_INFEED, PART_OUTFEED, PART_IDLE, STEP_PARTS } StepPart;

static const char *const part_keys[STEP_PARTS] = {"compute", "communication", "infeed", "outfeed", "idle"};
static const char *const part_labels[STEP_PARTS] = {"Compute", "Communication", "Input / Infeed", "Output / Outfeed",
                                                    "Idle / Other"};

typedef struct {
    int64_t number;
    Str name; /* Stands for the number, if there is one. */
    double step_ms, ms[STEP_PARTS], percent[STEP_PARTS];
    const char *bottleneck;
    bool has_collectives;
    double collectives_ms;
} StepLine;

typedef VEC(StepLine) StepLines;

static double four_places(double value)
{
    return round_to(value, 1e4);
}

static double percent_of(double part, double whole)
{
    return whole > 0 ? round_to(part / whole * 100, 100) : 0;
}

/* The first of those that occur most. */
static const char *commonest(const char *const *first, size_t count, size_t stride)
{
    struct {
        const char *text;
        size_t count;
    } seen[(int)SHARE_KINDS + (int)STEP_PARTS] = {{0}}, *best = seen;

    for (size_t i = 0; i < count; i++) {
        const char *text = *(const char *const *)(const void *)((const char *)first + i * stride);
        size_t at = 0;
        while (seen[at].text && seen[at].text != text)
            at++;
        seen[at].text = text;
        seen[at].count++;
    }
    for (size_t at = 1; at < COUNT_OF(seen); at++)
        best = seen[at].count > best->count ? &seen[at] : best;
    return best->text;
}

/* ---- From each core's own shares, where a device did any work ---- */

static bool average_cores(const OpStats *stats, const RunStep *step, const Literal *only, Arena *arena, StepLine *line)
{
    VEC(const char *) bottlenecks = {0};
    double us[SHARE_KINDS] = {0}, step_us = 0;
    for (size_t i = step->first_core; i < step->first_core + step->core_count; i++) {
        const CoreStep *core = &stats->cores.at[i];
        if (only->kind != LITERAL_NONE && strcmp(only->text, arena_printf(arena, "%u", core->core)) != 0)
            continue;

        step_us += (double)core->duration_ps / 1e6;
        for (StepShare share = 0; share < SHARE_KINDS; share++)
            us[share] += (double)step_share_ps(core, share) / 1e6;
        *VEC_ADD(arena, &bottlenecks) = step_bottleneck(core);
    }

    double count = (double)MAX(bottlenecks.count, 1), ms[SHARE_KINDS];
    for (StepShare share = 0; share < SHARE_KINDS; share++)
        ms[share] = four_places(us[share] / count / 1000);

    *line = (StepLine){step->number,
                       .step_ms = four_places(step_us / count / 1000),
                       .ms = {ms[SHARE_DEVICE_COMPUTE], four_places(ms[SHARE_COLLECTIVES] + ms[SHARE_DEVICE_TO_DEVICE]),
                              ms[SHARE_INPUT], ms[SHARE_OUTPUT]},
                       .bottleneck = commonest(bottlenecks.at, bottlenecks.count, sizeof *bottlenecks.at),
                       .has_collectives = true,
                       .collectives_ms = ms[SHARE_COLLECTIVES]};
    double busy_ms =
        line->ms[PART_COMPUTE] + line->ms[PART_COMMUNICATION] + line->ms[PART_INFEED] + line->ms[PART_OUTFEED];
    line->ms[PART_IDLE] = four_places(MAX(line->step_ms - busy_ms, 0));
    for (StepPart part = 0; part < STEP_PARTS; part++)
        line->percent[part] = percent_of(line->ms[part], line->step_ms);
    return busy_ms > 0;
}

/* ---- Otherwise from the rows of the step table ---- */

static StepLine line_of_parts(const double ms[STEP_PARTS], double step_ms)
{
    StepLine line = {.step_ms = four_places(step_ms)};
    StepPart largest = 0;
    for (StepPart part = 0; part < STEP_PARTS; part++) {
        largest = ms[part] > ms[largest] ? part : largest;
        line.ms[part] = four_places(ms[part]);
        line.percent[part] = percent_of(ms[part], line.step_ms);
    }

    double busy_ms = ms[PART_COMPUTE] + ms[PART_COMMUNICATION] + ms[PART_INFEED] + ms[PART_OUTFEED];
    line.ms[PART_IDLE] = four_places(MAX(ms[PART_IDLE], line.step_ms - busy_ms));
    line.percent[PART_IDLE] = percent_of(line.ms[PART_IDLE], line.step_ms);
    line.bottleneck = part_labels[largest];
    return line;
}

static bool line_of_table(const OpStats *stats, const RunStep *step, StepLine *line)
{
    if (stats->facts.hardware == HARDWARE_TPU) {
        TpuStepTimes times = tpu_step_times(stats, step);
        double ms[STEP_PARTS] = {times.compute + (stats->facts.has_sparse_cores ? 0 : times.embedding_wait), 0,
                                 times.infeed, times.outfeed, times.idle + times.host_transfer};
        *line = line_of_parts(ms, ms[PART_COMPUTE] + ms[PART_INFEED] + ms[PART_OUTFEED] + ms[PART_IDLE]);
        line->percent[PART_INFEED] = round_to(times.infeed_percent_mean, 100);
        line->number = step->core_count ? (int32_t)step->number : -1;
        return true;
    }

    const CoreStep *core = first_host_of(stats, step);
    if (!core)
        return false;

    double ms[STEP_PARTS] = {step_share_ms(core, SHARE_DEVICE_COMPUTE),
                             step_share_ms(core, SHARE_DEVICE_TO_DEVICE) + step_share_ms(core, SHARE_COLLECTIVES),
                             step_share_ms(core, SHARE_INPUT), step_share_ms(core, SHARE_OUTPUT),
                             step_share_ms(core, SHARE_HOST_COMPUTE) + step_share_ms(core, SHARE_OTHER)};
    *line = line_of_parts(ms, (double)core->duration_ps / 1e9);
    line->number = step->number;
    if (core->name && !str_to_i64(stats_text(stats, core->name), &line->number))
        line->name = stats_text(stats, core->name);
    return true;
}

static bool is_wanted(const StepLine *line, const Literal *wanted)
{
    if (wanted->kind == LITERAL_NONE || wanted->kind == LITERAL_LIST)
        return wanted->kind == LITERAL_NONE;
    return wanted->kind == LITERAL_TEXT ? line->name.len && str_is(line->name, wanted->text)
                                        : !line->name.len && (double)line->number == wanted->real;
}

static StepLines list_steps(Call *call, const OpStats *stats)
{
    Literal wanted = option(call, "step_num"), core = option(call, "device_core");
    StepLines lines = {0};
    StepLine line;
    FOR_EACH (step, &stats->steps)
        if (average_cores(stats, step, &core, &call->arena, &line) && is_wanted(&line, &wanted))
            *VEC_ADD(&call->arena, &lines) = line;

    for (size_t i = 0, found = lines.count; !found && i < stats->steps.count; i++)
        if (line_of_table(stats, &stats->steps.at[i], &line) && is_wanted(&line, &wanted))
            *VEC_ADD(&call->arena, &lines) = line;
    return lines;
}

/* ---- The reply ---- */

static void put_part(Call *call, StepPart part, const char *suffix, const StepLine *line)
{
    buffer_printf(&call->reply, "\"%s_time_ms%s\":", part_keys[part], suffix);
    json_double(&call->reply, line->ms[part]);
    buffer_printf(&call->reply, "\"%s_percent\":", part_keys[part]);
    json_double(&call->reply, line->percent[part]);
}

static void put_parts(Call *call, const StepLine *line, const char *suffix, const char *bottleneck_key)
{
    for (StepPart part = 0; part < PART_IDLE; part++)
        put_part(call, part, suffix, line);
    put_text(&call->reply, bottleneck_key, "%s", line->bottleneck);
    put_part(call, PART_IDLE, suffix, line);
}

typedef struct {
    size_t count;
    StepLine mean;
    double min_ms, max_ms, deviation_ms;
} StepSummary;

static StepSummary sum_up(const StepLines *lines)
{
    double count = (double)lines->count, sum_ms = 0, squares = 0;
    StepSummary summary = {lines->count, .min_ms = INFINITY,
                           .mean.bottleneck = commonest(&lines->at->bottleneck, lines->count, sizeof *lines->at)};
    FOR_EACH (line, lines) {
        sum_ms += line->step_ms;
        summary.min_ms = MIN(summary.min_ms, line->step_ms);
        summary.max_ms = MAX(summary.max_ms, line->step_ms);
        for (StepPart part = 0; part < STEP_PARTS; part++)
            summary.mean.ms[part] += line->ms[part];
    }
    FOR_EACH (line, lines)
        squares += (line->step_ms - sum_ms / count) * (line->step_ms - sum_ms / count);

    summary.deviation_ms = lines->count > 1 ? sqrt(squares / (count - 1)) : 0;
    summary.mean.step_ms = four_places(sum_ms / count);
    for (StepPart part = 0; part < STEP_PARTS; part++)
        summary.mean.ms[part] = four_places(summary.mean.ms[part] / count);
    return summary;
}

/* For a step that the run does not have: the overview's averages. */
static StepSummary sum_up_overview(const OpStats *stats, Arena *arena)
{
    DataTable table = step_tables(stats, arena).steps;
    double step_ms = data_property_number(&table, "steptime_ms_average"),
           infeed_ms = data_property_number(&table, "tc_infeed_ms_average");
    double outfeed_ms = data_property_number(&table, "tc_outfeed_ms_average"),
           idle_ms = data_property_number(&table, "tc_idle_ms_average");
    StepLine mean = {
        .step_ms = step_ms,
        .ms = {four_places(MAX(step_ms - infeed_ms - outfeed_ms - idle_ms, 0)), 0, infeed_ms, outfeed_ms, idle_ms},
        .bottleneck = part_labels[percent_of(infeed_ms, step_ms) > 50 ? PART_INFEED : PART_COMPUTE]};
    return (StepSummary){table.cells.count / table.column_count, mean, step_ms, step_ms,
                         data_property_number(&table, "steptime_ms_standard_deviation")};
}

static void put_summary(Call *call, StepSummary *summary, bool is_aggregate)
{
    Buffer *out = &call->reply;
    for (StepPart part = 0; part < STEP_PARTS; part++)
        summary->mean.percent[part] = percent_of(summary->mean.ms[part], summary->mean.step_ms);

    json_open(json_key(out, "summary"), '{');
    json_uint(json_key(out, "total_steps"), summary->count);
    json_double(json_key(out, "step_time_ms_average"), summary->mean.step_ms);
    json_double(json_key(out, "step_time_ms_min"), summary->min_ms);
    json_double(json_key(out, "step_time_ms_max"), summary->max_ms);
    put_rounded(out, "step_time_ms_stddev", summary->deviation_ms, 1e4);
    put_parts(call, &summary->mean, "_average", "primary_bottleneck");
    json_bool(json_key(out, "is_aggregate"), is_aggregate);
    if (is_aggregate)
        put_text(out, "note", "No step matches, so these are the averages of the whole run.");
    json_close(out, '}');
}

static void put_line(Call *call, const StepLine *line)
{
    Buffer *out = &call->reply;
    Cell number = line->name.len ? cell_str(line->name) : cell_int(line->number);
    json_open(out, '{');
    json_cell(json_key(out, "step_num"), &number);
    json_double(json_key(out, "step_time_ms"), line->step_ms);
    put_parts(call, line, "", "bottleneck");
    if (line->has_collectives) {
        json_open(json_key(out, "communication_breakdown_ms"), '{');
        json_double(json_key(out, "all_reduce_ms"), line->collectives_ms);
        buffer_text(out, "\"send_ms\":0.0,\"recv_ms\":0.0},");
    }
    json_close(out, '}');
}

static void put_steps(Call *call, StepLines lines, StepSummary summary)
{
    Buffer *out = &call->reply;
    json_open(out, '{');
    if (option_flag(call, "include_summary"))
        put_summary(call, &summary, !lines.count);
    json_open(json_key(out, "step_breakdown"), '[');
    for (size_t i = 0, count = option_limit(call, "limit", lines.count); i < count; i++)
        put_line(call, &lines.at[i]);
    json_close(out, ']');
    json_close(out, '}');
}

static void put_no_steps(Call *call, const char *reason)
{
    reply_status(call, "NO_DATA", "%s", reason ? reason : "No step of this run matches.");
    json_close(&call->reply, '}');
}

bool answer_step_trace(Call *call, Error *err)
{
    const OpStats *stats = run_stats(&call->run, PART_RUN, err);
    if (!stats)
        return false;

    StepLines lines = list_steps(call, stats);
    StepSummary summary = lines.count ? sum_up(&lines) : sum_up_overview(stats, &call->arena);
    if (!lines.count && summary.mean.step_ms <= 0)
        put_no_steps(call, stats->steps.count ? NULL : missing_steps_reason(stats));
    else
        put_steps(call, lines, summary);
    return true;
}

/* ---- From the model ---- */

/* The sums over the devices that ran one step. */
typedef struct {
    int64_t number;
    double devices, step_ms, ms[STEP_PARTS];
} StepSums;

/* The parts do not overlap: communication counts where no compute hides it, and copies where nothing does. */
static void add_step(StepSums *sums, const Step *step, const TimeSplit *split)
{
    static const TimePart sources[] = {[PART_COMPUTE] = TIME_COMPUTE,
                                       [PART_COMMUNICATION] = TIME_EXPOSED_COMMUNICATION,
                                       [PART_INFEED] = TIME_TRANSFER};
    const int64_t totals_ps[] = {step->compute_ps, step->exposed_communication_ps, 0};
    double idle_ms = (double)(step->end_ps - step->start_ps) / 1e9;
    sums->devices++;
    sums->step_ms += idle_ms;

    for (size_t part = 0; part < COUNT_OF(sources); part++) {
        int64_t ps = step->compute_ps != NO_VALUE ? totals_ps[part]
                                                  : intervals_length_within(&split->parts[sources[part]],
                                                                            (Interval){step->start_ps, step->end_ps});
        sums->ms[part] += (double)ps / 1e9;
        idle_ms -= (double)ps / 1e9;
    }
    sums->ms[PART_IDLE] += MAX(idle_ms, 0);
}

typedef struct {
    Arena *arena;
    Literal only_device;
    Map positions;
    VEC(StepSums) steps;
} JobSteps;

static void add_device(void *context, const DeviceTime *time)
{
    JobSteps *job = context;
    if (job->only_device.kind != LITERAL_NONE && job->only_device.real != time->device)
        return;

    FOR_EACH (step, &time->profile->steps) {
        if (step->device != time->device)
            continue;

        uint32_t position =
            map_number(&job->positions, job->arena, (uint64_t)step->number ^ (uint64_t)step->name << 40);
        if (position == job->steps.count)
            *VEC_ADD(job->arena, &job->steps) = (StepSums){.number = step->number};
        add_step(&job->steps.at[position], step, &time->split);
    }
}

void answer_step_trace_from_model(Call *call, const Profile *profile)
{
    Literal wanted = option(call, "step_num");
    JobSteps job = {&call->arena, .only_device = option_number(call, "device_core")};
    device_times(profile, add_device, &job);
    VEC_SORT_BY(&job.steps, number);

    StepLines lines = {0};
    FOR_EACH (step, &job.steps) {
        for (StepPart part = 0; part < STEP_PARTS; part++)
            step->ms[part] /= step->devices;
        StepLine line = line_of_parts(step->ms, step->step_ms / step->devices);
        line.number = step->number;
        if (is_wanted(&line, &wanted))
            *VEC_ADD(&call->arena, &lines) = line;
    }

    if (lines.count)
        put_steps(call, lines, sum_up(&lines));
    else
        put_no_steps(
            call, profile->steps.count ? NULL : "The capture marks no steps. Call the profiler's step() in the loop.");
}
