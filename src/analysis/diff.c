#include "analysis/diff.h"

#include <math.h>

#include "analysis/op_names.h"
#include "base/sort.h"
#include "base/text.h"

/* Hundreds of rows are tested at once, so one must stand this many standard errors out. */
#define ROW_ERRORS 4.0

/* What the other rows' variance counts for, in degrees of freedom, unless a row's own is this many times larger. */
#define LENT_FREEDOM 8
#define UNUSUAL_VARIANCE 8

/* The host does things now and then, such as collecting garbage, that a short capture may or may not catch. */
#define NEW_ON_HOST_FACTOR 2.5

/* What the steps cannot show, on each side: the least scatter of one run, and what a change must be of the row's own
 * time and of the whole. Hosts differ from run to run far more than devices do. */
static const struct {
    double scatter, of_own, of_whole;
} floors[SIDE_COUNT] = {
    [SIDE_DEVICE] = {0.005, 0.015, 0.002},
    [SIDE_HOST] = {0.05, 0.10, 0.01},
    [SIDE_IDLE] = {0.05, 0.10, 0.01},
};

/* With one step, nothing shows the scatter, and the floors grow by this. */
#define LONE_STEP_FACTOR 4

/* A row of one scope must be this much larger: lesser changes are shown for the operator as a whole. */
#define SCOPED_FACTOR 2.5

enum { BEFORE, AFTER, BOTH };

typedef struct {
    Change change;
    Series series[BOTH];
} Row;

typedef struct {
    Interner keys;
    VEC(Row) list;
} Rows;

typedef struct {
    const Summary *summary;
    double samples;             /* Periods, on all devices. */
    double freedom;             /* Degrees of it, within devices. */
    double steps;               /* For each device. */
    double scatter[SIDE_COUNT]; /* The usual variance of a run, as a share of its square. */
} Run;

typedef struct {
    Arena *arena;
    Diff *diff;
    Run runs[BOTH];
    double errors; /* ROW_ERRORS, or more when there are few steps. */
} Comparer;

const char *side_name(Side side)
{
    return (const char *const[]){"device", "host", "idle"}[side];
}

const char *matching_name(Matching matching)
{
    return (const char *const[]){"scope", "operator", "category"}[matching];
}

static double t_95(double freedom)
{
    return student_t_95((size_t)MAX(MIN(freedom, 200), 1));
}

/* ---- Noise ---- */

/* Few steps give each row a poor estimate of its own variance, so all rows lend it theirs. */
static double usual_scatter(Arena *arena, const Run *run, Side side)
{
    Samples shares = {0};
    FOR_EACH (series, &run->summary->series)
        if (series->side == side && series->run_squares > 0 && run->freedom > 0)
            *VEC_ADD(arena, &shares) = series->squares / run->freedom / (series->run_squares / run->samples);

    double least = floors[side].scatter * (run->freedom > 0 ? 1 : LONE_STEP_FACTOR);
    double median_of_chi_square = pow(1 - 2 / (9 * MAX(run->freedom, 1)), 3);
    return MAX(DISTRIBUTION_OF(&shares).p50 / median_of_chi_square, least * least);
}

static Run run_of(Arena *arena, const Summary *summary)
{
    double devices = 0;
    FOR_EACH (device, &summary->devices)
        devices += device->period_count > 0;

    Run run = {summary, .samples = (double)MAX(summary->periods.count, 1)};
    run.freedom = (double)summary->periods.count - devices;
    run.steps = run.samples / MAX(devices, 1);
    for (Side side = 0; side < SIDE_COUNT; side++)
        run.scatter[side] = usual_scatter(arena, &run, side);
    return run;
}

/* How far apart chance may put a row's two means. Ranks that wait for each other do not vary apart, so only steps count
 * as samples, except for a device's own work. */
static double chance_of(const Comparer *comparer, const Row *row)
{
    Side side = row->change.side;
    double own = 0, lent = 0, freedom = 0;
    double run_squares = MIN(row->series[BEFORE].run_squares / comparer->runs[BEFORE].samples,
                             row->series[AFTER].run_squares / comparer->runs[AFTER].samples);
    for (size_t i = 0; i < BOTH; i++) {
        const Run *run = &comparer->runs[i];
        double samples =
            side == SIDE_DEVICE && row->series[i].category != CATEGORY_COMMUNICATION ? run->samples : run->steps;
        own += run->freedom > 0 ? row->series[i].squares / run->freedom / samples : 0;
        lent += run->scatter[side] * run_squares / samples;
        freedom += run->freedom;
    }

    /* A row that varies far more than the others has only its own few steps to go by. */
    if (own > lent * UNUSUAL_VARIANCE)
        return comparer->errors * sqrt(own);
    return ROW_ERRORS * sqrt(MAX(lent, (own * freedom + lent * LENT_FREEDOM) / (freedom + LENT_FREEDOM)));
}

static Measure measure_row(const Comparer *comparer, const Row *row)
{
    Side side = row->change.side;
    Measure time = {row->series[BEFORE].total_ps / comparer->runs[BEFORE].samples,
                    row->series[AFTER].total_ps / comparer->runs[AFTER].samples, 0};
    const Measure *whole = side == SIDE_DEVICE ? &comparer->diff->device : &comparer->diff->step;
    bool has_one_step = comparer->runs[BEFORE].freedom <= 0 || comparer->runs[AFTER].freedom <= 0;
    double least =
        MAX(MIN(time.before, time.after) * floors[side].of_own * (has_one_step ? LONE_STEP_FACTOR / 2.0 : 1),
            MIN(whole->before, whole->after) * floors[side].of_whole * (*row->change.scope ? SCOPED_FACTOR : 1));

    /* What only one side has is new or gone, however much it varies. */
    bool is_in_both = row->series[BEFORE].count && row->series[AFTER].count;
    time.noise = is_in_both            ? MAX(chance_of(comparer, row), least)
                 : side == SIDE_DEVICE ? least
                                       : least * NEW_ON_HOST_FACTOR;
    return time;
}

/* ---- The step and its parts ---- */

typedef double PeriodMeasure(const Period *period);

static double device_time_of(const Period *period)
{
    return period->parts[TIME_COMPUTE] + period->parts[TIME_TRANSFER];
}

static double communication_of(const Period *period)
{
    return period->parts[TIME_EXPOSED_COMMUNICATION];
}

static double idle_time_of(const Period *period)
{
    return period->parts[TIME_IDLE];
}

static double step_time_of(const Period *period)
{
    return device_time_of(period) + communication_of(period) + idle_time_of(period);
}

/* For each step, the mean over devices. */
static Samples by_step(Arena *arena, const Summary *summary, PeriodMeasure *measure, double *mean)
{
    Tallies steps = {0};
    FOR_EACH (device, &summary->devices)
        for (uint32_t i = 0; i < device->period_count; i++)
            tally_add(tally_of(&steps, arena, i), measure(&summary->periods.at[device->first_period + i]));

    Samples samples = {0};
    FOR_EACH (step, &steps.groups)
        *VEC_ADD(arena, &samples) = tally_mean(step);
    *mean = tallies_total(&steps) / (double)MAX(summary->periods.count, 1);
    return samples;
}

static double variance_of_mean(const Distribution *values)
{
    return values->count > 1 ? values->squares / (double)(values->count - 1) / (double)values->count : 0;
}

/* Welch's interval. */
static double noise_between(const Distribution *before, const Distribution *after)
{
    double first = variance_of_mean(before), second = variance_of_mean(after);
    if (first + second <= 0)
        return 0;

    double spread =
        first * first / (double)MAX(before->count - 1, 1) + second * second / (double)MAX(after->count - 1, 1);
    return t_95((first + second) * (first + second) / spread + 0.5) * sqrt(first + second);
}

/* Runs of one length often share a pattern, such as a slow first step. Comparing step with step takes that out. */
static Measure measure_periods(const Comparer *comparer, PeriodMeasure *of_period)
{
    Measure measure;
    Samples before = by_step(comparer->arena, comparer->diff->before, of_period, &measure.before);
    Samples after = by_step(comparer->arena, comparer->diff->after, of_period, &measure.after);
    Samples pairs = {0};
    for (size_t i = 0; before.count == after.count && i < before.count; i++)
        *VEC_ADD(comparer->arena, &pairs) = after.at[i] - before.at[i];

    Distribution first = DISTRIBUTION_OF(&before), second = DISTRIBUTION_OF(&after), paired = DISTRIBUTION_OF(&pairs);
    measure.noise = noise_between(&first, &second);
    if (paired.count > 1)
        measure.noise = MIN(measure.noise, t_95((double)paired.count - 1) * sqrt(variance_of_mean(&paired)));

    /* Nor is it chance when every step of one run is well beyond every step of the other. */
    double apart = MAX(second.min - first.max, first.min - second.max);
    if (apart > MIN(first.max - first.min, second.max - second.min) * 2 && apart > measure.before * 0.02 &&
        MIN(first.count, second.count) > 1)
        measure.noise = MIN(measure.noise, fabs(measure_delta(&measure)) - apart / 2);

    measure.noise = MAX(measure.noise, measure.before * floors[SIDE_DEVICE].scatter *
                                           (MIN(first.count, second.count) > 1 ? 1 : LONE_STEP_FACTOR));
    return measure;
}

/* ---- Rows ---- */

static void rows_init(Rows *rows, Arena *arena)
{
    *rows = (Rows){0};
    interner_init(&rows->keys, arena);
}

static void add_to_row(Comparer *comparer, Rows *rows, Change change, size_t run, const Series *series)
{
    const char *key =
        arena_printf(comparer->arena, "%d %zu %s%s", change.side, strlen(change.name), change.name, change.scope);
    size_t number = intern_text(&rows->keys, key) - 1;
    if (number == rows->list.count)
        *VEC_ADD(comparer->arena, &rows->list) = (Row){.change = change};

    Row *row = &rows->list.at[number];
    if (series->total_ps > MAX(row->series[BEFORE].total_ps, row->series[AFTER].total_ps))
        row->change = change;
    row->series[run].category = series->category;
    series_merge(&row->series[run], series);
}

static Change describe(const Comparer *comparer, const Summary *summary, const Series *series)
{
    Matching matching = comparer->diff->matching;
    Change change = {series->side, summary_text(summary, series->stable_name).at, "", .source = ""};
    change.category = series->side == SIDE_DEVICE ? op_category_name(series->category) : kind_name(series->category);

    bool is_the_users =
        series->side != SIDE_DEVICE && (series->category == KIND_HOST_CODE || series->category == KIND_DATA_LOADER);
    bool is_product = series->side == SIDE_DEVICE && op_category_is_dense(series->category);
    if (matching == MATCH_BY_CATEGORY ? !is_the_users : matching == MATCH_BY_OPERATOR && is_product)
        change.name = change.category;
    if (matching == MATCH_BY_SCOPE) {
        change.scope = summary_text(summary, series->scope).at;
        change.source = summary_text(summary, series->source).at;
    }
    return change;
}

static bool keep_if_changed(const Comparer *comparer, const Row *row, Changes *changes)
{
    Change change = row->change;
    change.time = measure_row(comparer, row);
    change.runs_before = (double)row->series[BEFORE].count / comparer->runs[BEFORE].samples;
    change.runs_after = (double)row->series[AFTER].count / comparer->runs[AFTER].samples;
    if (measure_changed(&change.time))
        *VEC_ADD(comparer->arena, changes) = change;
    return measure_changed(&change.time);
}

static uint64_t largest_rise_first(const void *change)
{
    return sort_key_descending(measure_delta(&((const Change *)change)->time));
}

/* Where shapes are not recorded, the same products with other amounts of arithmetic give them away. */
static bool has_other_shapes(const Comparer *comparer, const Series *before, const Series *after)
{
    if (before->most_shapes && after->most_shapes)
        return before->most_shapes != after->most_shapes || before->least_shapes != after->least_shapes;

    double first = before->flops / comparer->runs[BEFORE].samples,
           second = after->flops / comparer->runs[AFTER].samples;
    bool runs_as_often =
        (double)before->count * comparer->runs[AFTER].samples == (double)after->count * comparer->runs[BEFORE].samples;
    return comparer->diff->matching == MATCH_BY_SCOPE && before->category == CATEGORY_MATMUL && runs_as_often &&
           first > 0 && second > 0 && fabs(second / first - 1) > 0.1;
}

static void caution_about_shapes(Comparer *comparer, const Rows *rows)
{
    const Row *example = NULL;
    size_t count = 0;
    FOR_EACH (row, &rows->list) {
        bool differs = has_other_shapes(comparer, &row->series[BEFORE], &row->series[AFTER]);
        count += differs;
        example =
            differs && (!example || row->series[AFTER].total_ps > example->series[AFTER].total_ps) ? row : example;
    }

    if (example && comparer->diff->matching != MATCH_BY_CATEGORY)
        *VEC_ADD(comparer->arena, &comparer->diff->cautions) = arena_printf(
            comparer->arena, "The shapes of %zu operator%s differ, such as %s: the two may not do the same work.",
            count, count == 1 ? "" : "s", example->change.name);
}

/* Keeps the rows that changed, and returns the device's other rows joined by name, or else all as one. What is a little
 * slower in each of many places shows when they are taken together. */
static Rows keep_changed(Comparer *comparer, const Rows *rows, bool as_one)
{
    Rows rests;
    rows_init(&rests, comparer->arena);
    FOR_EACH (row, &rows->list) {
        const Change *own = &row->change;
        if (keep_if_changed(comparer, row, &comparer->diff->changes) || own->side != SIDE_DEVICE ||
            row->series->category == CATEGORY_COMMUNICATION)
            continue;

        Change rest = {SIDE_DEVICE, as_one ? "other operators" : own->name, "", as_one ? "other" : own->category,
                       .source = ""};
        for (size_t run = 0; run < BOTH; run++)
            add_to_row(comparer, &rests, rest, run, &row->series[run]);
    }
    return rests;
}

static void find_changes(Comparer *comparer)
{
    Diff *diff = comparer->diff;
    Rows rows, scopes;
    rows_init(&rows, comparer->arena);
    rows_init(&scopes, comparer->arena);

    for (size_t run = 0; run < BOTH; run++) {
        FOR_EACH (series, &comparer->runs[run].summary->series) {
            Change change = describe(comparer, comparer->runs[run].summary, series);
            add_to_row(comparer, &rows, change, run, series);
            if (*change.scope)
                add_to_row(comparer, &scopes, (Change){SIDE_DEVICE, "", change.scope, "", .source = ""}, run, series);
        }
    }

    Rows by_name = keep_changed(comparer, &rows, false);
    Rows all_others = keep_changed(comparer, &by_name, true);
    keep_changed(comparer, &all_others, true);
    FOR_EACH (row, &scopes.list)
        keep_if_changed(comparer, row, &diff->scopes);

    VEC_SORT(&diff->changes, largest_rise_first);
    VEC_SORT(&diff->scopes, largest_rise_first);
    caution_about_shapes(comparer, &rows);
}

/* ---- Whether the two are alike ---- */

static bool has_scopes(const Summary *summary)
{
    double with = 0, all = 0;
    FOR_EACH (series, &summary->series) {
        all += series->side == SIDE_DEVICE ? series->total_ps : 0;
        with += series->scope ? series->total_ps : 0;
    }
    return with > all / 4;
}

/* The share of one summary's device time in operators whose names the other has too. */
static double shared_share(const Summary *summary, const Summary *other)
{
    double shared = 0, all = 0;
    FOR_EACH (series, &summary->series) {
        StrId id;
        all += series->side == SIDE_DEVICE ? series->total_ps : 0;
        if (series->side == SIDE_DEVICE &&
            interner_find(&other->strings, summary_text(summary, series->stable_name), &id))
            shared += series->total_ps;
    }
    return all > 0 ? shared / all : 1;
}

#define FIRST_TEXT(summary, member) \
    ((summary)->devices.count ? summary_text(summary, (summary)->devices.at->member).at : "")

static Matching choose_matching(const Summary *before, const Summary *after)
{
    if (strcmp(FIRST_TEXT(before, vendor), FIRST_TEXT(after, vendor)) != 0 ||
        (strcmp(FIRST_TEXT(before, format), FIRST_TEXT(after, format)) != 0 &&
         MAX(shared_share(before, after), shared_share(after, before)) < 0.5))
        return MATCH_BY_CATEGORY;
    return has_scopes(before) == has_scopes(after) ? MATCH_BY_SCOPE : MATCH_BY_OPERATOR;
}

static void caution_if_unlike(Comparer *comparer, const char *what, const char *before, const char *after,
                              const char *effect)
{
    if (strcmp(before, after) != 0)
        *VEC_ADD(comparer->arena, &comparer->diff->cautions) =
            arena_printf(comparer->arena, "%s differ (%s, then %s)%s.", what, *before ? before : "none",
                         *after ? after : "none", effect);
}

static void add_cautions(Comparer *comparer)
{
    Diff *diff = comparer->diff;
    const Summary *before = diff->before, *after = diff->after;
    Arena *arena = comparer->arena;
    caution_if_unlike(comparer, "The devices", FIRST_TEXT(before, name), FIRST_TEXT(after, name), "");
    caution_if_unlike(comparer, "The numbers of devices", arena_printf(arena, "%zu", before->devices.count),
                      arena_printf(arena, "%zu", after->devices.count), "");
    caution_if_unlike(comparer, "The profiler's settings", FIRST_TEXT(before, settings), FIRST_TEXT(after, settings),
                      ", and they change the host's time");

    if (diff->matching == MATCH_BY_CATEGORY)
        *VEC_ADD(arena, &diff->cautions) =
            "The two name their operators differently, so these are compared by category.";
    if (diff->matching == MATCH_BY_OPERATOR)
        *VEC_ADD(arena, &diff->cautions) = "Only one of the two has scopes, so operators are compared without them.";
    if (diff->has_service)
        return;

    if (!summary_has_steps(before) || !summary_has_steps(after))
        *VEC_ADD(arena, &diff->cautions) =
            "A profile that marks no steps counts as one step, so both must hold the same amount of work.";
    else if (comparer->runs[BEFORE].freedom <= 0 || comparer->runs[AFTER].freedom <= 0)
        *VEC_ADD(arena, &diff->cautions) =
            "One step does not show how much steps vary, so small changes are missed and large noise is not.";
}

static void compare_service(Comparer *comparer)
{
    Diff *diff = comparer->diff;
    const Service *before = &diff->before->service, *after = &diff->after->service;
    for (Latency kind = 0; kind < LATENCY_KINDS; kind++) {
        const Distribution *first = &before->latencies[kind], *second = &after->latencies[kind];
        diff->latencies[kind] = (Measure){first->mean, second->mean,
                                          first->count && second->count ? noise_between(first, second) : INFINITY};
    }

    double first = (before->input_tokens + before->output_tokens) / (double)MAX(before->complete, 1);
    double second = (after->input_tokens + after->output_tokens) / (double)MAX(after->complete, 1);
    if (fabs(second - first) > first * 0.2)
        *VEC_ADD(comparer->arena, &diff->cautions) = arena_printf(
            comparer->arena, "The requests differ: they have %.0f tokens on average, then %.0f.", first, second);
}

Diff diff_summaries(Arena *arena, const Summary *before, const Summary *after)
{
    Diff diff = {before, after, choose_matching(before, after),
                 .has_service = before->has_service && after->has_service};
    Comparer comparer = {arena, &diff, .runs = {run_of(arena, before), run_of(arena, after)}};
    comparer.errors = MAX(ROW_ERRORS, 1.5 * t_95(comparer.runs[BEFORE].freedom + comparer.runs[AFTER].freedom));

    diff.step = measure_periods(&comparer, step_time_of);
    diff.device = measure_periods(&comparer, device_time_of);
    diff.communication = measure_periods(&comparer, communication_of);
    diff.idle = measure_periods(&comparer, idle_time_of);
    add_cautions(&comparer);
    find_changes(&comparer);
    if (diff.has_service)
        compare_service(&comparer);
    return diff;
}

Trips diff_gate(Arena *arena, const Diff *diff, double share)
{
    Trips trips = {0};
    if (!diff->has_service && measure_exceeds(&diff->step, share))
        *VEC_ADD(arena, &trips) = "step_ms";
    if (!diff->has_service && measure_exceeds(&diff->device, share))
        *VEC_ADD(arena, &trips) = "device_ms";

    for (Latency kind = 0; diff->has_service && kind <= LATENCY_WHOLE; kind++)
        if (measure_exceeds(&diff->latencies[kind], share))
            *VEC_ADD(arena, &trips) = latency_key(kind);
    return trips;
}
