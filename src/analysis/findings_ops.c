/* Findings about the operators on the critical path. */
#include "analysis/finder.h"

#include <math.h>

#include "analysis/op_names.h"
#include "base/text.h"

/* Of the step, what fixing each must save. */
#define HOT_SHARE 0.15
#define MOVEMENT_SHARE 0.10

/* Few operators get nearer to the roofline. */
#define GOOD_ROOFLINE 0.7
#define LOW_OCCUPANCY 0.2

static double per_mean_period(const Finder *finder, double amount)
{
    return amount / (double)finder->summary->periods.count;
}

static bool is_dense(const Series *series)
{
    return op_category_is_dense(series->category);
}

static bool runs_on_a_cpu_core(const Finder *finder, const Series *series)
{
    return str_contains_any_case(summary_text(finder->summary, series->unit), "cpu");
}

/* The share of its time that tuning could save. Without a roofline it is a guess, and a low one for the products and
 * convolutions that a model is meant to spend its time in. */
static double savable_share(const Finder *finder, const Series *series)
{
    double roofline = series_roofline(series);
    if (runs_on_a_cpu_core(finder, series))
        return 0.9;
    if (!isnan(roofline))
        return MAX(1 - roofline / GOOD_ROOFLINE, 0) * (is_dense(series) ? 0.5 : 1);
    return is_dense(series) ? 0.25 : series_occupancy(series) < LOW_OCCUPANCY ? 0.75 : 0.5;
}

static const char *say_place(Finder *finder, const OpOverview *op)
{
    const Series *series = &op->all;
    bool is_mostly_there = op->largest_ps > series->total_ps / 2;
    const char *scope = series->scope && is_mostly_there ? SAY(finder, " in %s", say_text(finder, series->scope)) : "";
    return series->source && is_mostly_there ? SAY(finder, "%s (%s)", scope, say_text(finder, series->source)) : scope;
}

static const char *say_efficiency(Finder *finder, const Series *series)
{
    double roofline = series_roofline(series), occupancy = series_occupancy(series);
    return SAY(
        finder, "%s%s%s", isnan(roofline) ? "" : SAY(finder, " It reaches %.0f%% of the roofline.", roofline * 100),
        isnan(occupancy) ? "" : SAY(finder, " Its occupancy is %.0f%%.", occupancy * 100),
        runs_on_a_cpu_core(finder, series) ? SAY(finder, " It runs on the %s.", say_text(finder, series->unit)) : "");
}

static const char *advice_for_op(const Finder *finder, const Series *series)
{
    if (runs_on_a_cpu_core(finder, series))
        return "It fell back to the device's CPU cores. Use a data type or an operator that its compute cores support.";
    if (is_dense(series))
        return "Check that it uses 16-bit or 8-bit types, that its sizes are multiples of 64, and that each call has "
               "enough work.";
    if (series_occupancy(series) < LOW_OCCUPANCY)
        return "It fills little of the device. Give each launch more work, or lower its use of registers and shared "
               "memory.";
    return "See whether the model needs it at this size, or fuse it with its neighbours so that its data is read once.";
}

static const char *say_path_query(Finder *finder, const char *test)
{
    const Summary *summary = finder->summary;
    Buffer devices = {0};
    for (size_t i = 0; summary->devices.count < summary->devices_seen && i < summary->devices.count; i++)
        buffer_printf(&devices, "%s%u%s", i ? ", " : " AND o.device_id IN (", summary->devices.at[i].id,
                      i + 1 < summary->devices.count ? "" : ")");

    const char *query = SAY(
        finder, "SELECT sum(exposed_ps) / %zue9 AS ms FROM critical_path p JOIN ops o ON o.id = op_id WHERE %s%.*s%s",
        summary->periods.count, test, STR_ARGS(buffer_view(&devices)), say_sql_steps(finder, "step"));
    buffer_free(&devices);
    return query;
}

static void consider_hot_op(Finder *finder, const OpOverview *op)
{
    const Series *series = &op->all;
    double critical_ps = per_mean_period(finder, series->critical_ps),
           cost_ps = critical_ps * savable_share(finder, series);
    if (series->category >= CATEGORY_LAYOUT ||
        cost_ps <= finder->period_ps * (runs_on_a_cpu_core(finder, series) ? HOT_SHARE / 3 : HOT_SHARE))
        return;

    double runs = ceil(per_mean_period(finder, (double)series->count));
    const char *name = say_sql_text(finder, summary_text(finder->summary, series->name));
    finder_add(
        finder,
        (Problem){PROBLEM_HOT_OP, say_text(finder, series->name), op_category_name(series->category), cost_ps,
                  .evidence = SAY(finder, "It holds the critical path for %s%s, in %.0f run%s%s.%s",
                                  say_time(finder, critical_ps), finder->per, runs, runs == 1 ? "" : "s",
                                  say_place(finder, op), say_efficiency(finder, series)),
                  .advice = advice_for_op(finder, series),
                  .sql = say_path_query(finder, SAY(finder, "kind = 'compute' AND coalesce(type, name) = %s", name)),
                  .device = &finder->summary->devices.at[series->device], .window = series->longest});
}

static const char *advice_for_movement(Str name, OpCategory category)
{
    if (category == CATEGORY_LAYOUT)
        return "Keep tensors in one type and layout from operator to operator, or compile the model so that these are "
               "fused away.";
    if (str_contains_any_case(name, "pageable"))
        return "These copies use pageable memory. Pin the host's buffers, and copy without blocking on a stream of "
               "their own.";
    return "Keep the data on the device, or copy it on a stream of its own while the device computes.";
}

/* Operators that only move data are one finding, named after the costliest. */
static void consider_movement(Finder *finder, const OpOverviews *ops, OpCategory category)
{
    const OpOverview *worst = NULL;
    double critical_ps = 0;
    const char *names = "";
    size_t count = 0;
    FOR_EACH (op, &ops->list) {
        double own_ps = per_mean_period(finder, op->all.critical_ps);
        if (op->all.category != category || own_ps <= finder->period_ps * MOVEMENT_SHARE / 20)
            continue;

        worst = worst && worst->all.critical_ps >= op->all.critical_ps ? worst : op;
        critical_ps += own_ps;
        names = SAY(finder, "%s%s%s", names, count++ ? ", " : "",
                    say_sql_text(finder, summary_text(finder->summary, op->all.name)));
    }
    if (!worst || critical_ps <= finder->period_ps * MOVEMENT_SHARE)
        return;

    const Series *series = &worst->all;
    finder_add(
        finder,
        (Problem){PROBLEM_DATA_MOVEMENT, say_text(finder, category == CATEGORY_TRANSFER ? series->unit : series->name),
                  op_category_name(category), critical_ps,
                  .evidence = SAY(finder, "%s hold the critical path for %s%s; %s%s takes %s of that.",
                                  category == CATEGORY_LAYOUT ? "Casts, transposes and copies within the device"
                                                              : "Copies that no compute hides",
                                  say_time(finder, critical_ps), finder->per, say_text(finder, series->name),
                                  say_place(finder, worst),
                                  count > 1 ? say_time(finder, per_mean_period(finder, series->critical_ps)) : "all"),
                  .advice = advice_for_movement(summary_text(finder->summary, series->unit), category),
                  .sql = say_path_query(finder, SAY(finder, "kind = '%s' AND coalesce(type, name) IN (%s)",
                                                    kind_name(op_category_kind(category)), names)),
                  .device = &finder->summary->devices.at[series->device], .window = series->longest});
}

void find_costly_ops(Finder *finder)
{
    OpOverviews ops = summary_op_overviews(finder->arena, finder->summary);
    FOR_EACH (op, &ops.list)
        consider_hot_op(finder, op);
    consider_movement(finder, &ops, CATEGORY_LAYOUT);
    consider_movement(finder, &ops, CATEGORY_TRANSFER);
}
