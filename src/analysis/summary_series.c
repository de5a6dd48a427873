/* What each operator, host range and cause of idle time takes in each of a device's periods. */
#include "analysis/summary_reduce.h"

#include "analysis/op_names.h"
#include "analysis/words.h"

typedef struct {
    Series series; /* Its `squares` are of the periods themselves, until it is closed. */
    size_t window;
    double in_window_ps;
    StrId shapes; /* The last that it saw. */
} Sum;

/* Operators that are alike in name, type and scope. */
typedef struct {
    uint32_t sum;
    Kind kind;
    StrId name;
    Tally runs;
} Site;

typedef struct {
    Reducer *reducer;
    Arena *arena;
    VEC(Sum) sums;
    VEC(Site) sites;
    PlacedMap sum_rows, site_rows, shapes;
    PlacedMap categories; /* Plus one, by name and type. */
} Adder;

static uint64_t key_of_three(uint32_t first, uint32_t second, uint32_t third)
{
    return key_of_pair(first, second) * KEY_SPREAD + third;
}

/* Its texts are the summary's. */
static uint32_t sum_for(Adder *adder, Series series)
{
    uint32_t row = placed_number(&adder->sum_rows, adder->arena,
                                 key_of_three(series.name, series.scope, series.category << 2 | series.side),
                                 MAX(series.name, series.scope));
    series.device = reducer_device_row(adder->reducer);
    if (row == adder->sums.count)
        *VEC_ADD(adder->arena, &adder->sums) = (Sum){.series = series};
    return row;
}

/* Most are the name itself, which needs no look-up. */
static StrId stable_name_for(Reducer *reducer, StrId name, Str stable)
{
    Interner *strings = &reducer->summary->strings;
    return str_equal(stable, interned(strings, name)) ? name : intern(strings, stable);
}

/* Returns whether this run is the longest so far. */
static bool add_run(Sum *sum, size_t window, Interval run)
{
    Series *series = &sum->series;
    double length = (double)(run.end - run.start);
    if (window != sum->window) {
        series->squares += sum->in_window_ps * sum->in_window_ps;
        sum->window = window;
        sum->in_window_ps = 0;
    }

    sum->in_window_ps += length;
    series->total_ps += length;
    series->run_squares += length * length;
    bool is_longest = !series->count++ || run.end - run.start > series->longest.end - series->longest.start;
    series->longest = is_longest ? run : series->longest;
    return is_longest;
}

/* ---- Operators ---- */

static OpOrigin origin_of(const Adder *adder, const Op *op)
{
    const OpOrigin *origins = adder->reducer->time->host->origins;
    return origins && !op->scope ? origins[op - adder->reducer->profile->ops.at] : (OpOrigin){0};
}

static Str scope_of(Adder *adder, const Op *op)
{
    const Profile *profile = adder->reducer->profile;
    OpOrigin origin = origin_of(adder, op);
    Str name = profile_text(profile, origin.operator_name);
    str_cut_prefix(&name, "autograd::engine::evaluate_function: ");
    if (!origin.range && !origin.operator_name)
        return scope_plain(adder->arena, profile_text(profile, op->scope));
    return str_of(arena_printf(adder->arena, "%s%s%s", profile_text(profile, origin.range).at,
                               origin.range && name.len ? "/" : "", name.at));
}

static Site new_site(Adder *adder, const Op *op)
{
    Reducer *reducer = adder->reducer;
    const Profile *profile = reducer->profile;
    Interner *strings = &reducer->summary->strings;
    uint32_t *category =
        placed_at(&adder->categories, adder->arena, key_of_three(op->name, op->type, op->kind), op->name);
    *category = *category ? *category : op_category(profile, op) + 1;

    Series series = {SIDE_DEVICE, *category - 1, .name = reducer_text(reducer, op->type ? op->type : op->name)};
    series.scope = intern(strings, scope_of(adder, op));
    bool is_autotuned = !op->type && op_category_is_dense(series.category);
    Str stable = is_autotuned ? str_of(op_category_name(series.category)) : op_stable_name(profile, op);
    series.stable_name = stable_name_for(reducer, series.name, stable);
    return (Site){sum_for(adder, series), op->kind, series.name, {0}};
}

static Site *site_of(Adder *adder, const Op *op)
{
    /* Some vendors number each collective in its name. */
    StrId name = op->kind == KIND_COMMUNICATION && op->type ? STR_EMPTY : op->name;
    OpOrigin origin = origin_of(adder, op);
    uint64_t key = key_of_three(name, op->type, op->scope) * 16 + op->kind +
                   key_of_pair(origin.range, origin.operator_name) * UINT64_C(0xC2B2AE3D27D4EB4F);
    uint32_t row = placed_number(&adder->site_rows, adder->arena, key, MAX(name, op->scope));
    if (row == adder->sites.count) {
        Site site = new_site(adder, op);
        *VEC_ADD(adder->arena, &adder->sites) = site;
    }
    return &adder->sites.at[row];
}

static void add_rates(Series *series, const Op *op, const Device *device)
{
    double length = (double)(op->end_ps - op->start_ps);
    double computing = op->flops > 0 && device->peak_flops > 0 ? (double)op->flops / device->peak_flops : 0;
    double moving = op->bytes > 0 && device->peak_bytes_per_s > 0 ? (double)op->bytes / device->peak_bytes_per_s : 0;
    double ideal_ps = MAX(MAX(computing, moving) * 1e12, length * op->utilization / 100);
    series->flops += (double)MAX(op->flops, 0);

    /* Arithmetic alone bounds only the operators that are made of it. */
    bool is_dense = op_category_is_dense(series->category);
    if (op->kind == KIND_COMPUTE && ideal_ps > 0 && (is_dense || moving > 0 || op->utilization > 0)) {
        series->rated_ps += length;
        series->ideal_ps += MIN(ideal_ps, length);
    }
    if (op->occupancy > 0) {
        series->occupied_ps += length;
        series->occupancy_ps += length * op->occupancy / 100;
    }
}

static void add_shapes(Adder *adder, Sum *sum, StrId shapes)
{
    uint32_t *hash = placed_at(&adder->shapes, adder->arena, shapes, shapes);
    if (!*hash) {
        *hash = (uint32_t)text_hash(0, profile_text(adder->reducer->profile, shapes)) | 1;
        adder->reducer->device->shapes_hash += *hash;
    }

    sum->shapes = shapes;
    sum->series.least_shapes = MIN(sum->series.least_shapes - 1, (uint64_t)*hash - 1) + 1;
    sum->series.most_shapes = MAX(sum->series.most_shapes, *hash);
}

/* Until the sums are closed, their sources and units are the profile's texts. */
static void add_ops(Adder *adder)
{
    Reducer *reducer = adder->reducer;
    const Profile *profile = reducer->profile;
    Bucket ops = reducer->time->ops;
    bool lists_all = !reducer->summary->selection.steps.count;
    size_t window = 0;

    for (size_t i = 0; i < ops.count; i++) {
        const Op *op = &profile->ops.at[ops.at[i]];
        Site *site = site_of(adder, op);
        bool is_chosen = reducer_chooses(reducer, &window, op->start_ps);
        if (is_chosen || lists_all)
            tally_add(&site->runs, (double)(op->end_ps - op->start_ps));
        if (!is_chosen)
            continue;

        Sum *sum = &adder->sums.at[site->sum];
        if (add_run(sum, window, (Interval){op->start_ps, op->end_ps})) {
            sum->series.source = op->source ? op->source : origin_of(adder, op).function;
            sum->series.unit = op->kind == KIND_TRANSFER ? op->name : op->unit;
        }
        add_rates(&sum->series, op, &profile->devices.at[op->device]);
        if (op->input_shapes && op->input_shapes != sum->shapes)
            add_shapes(adder, sum, op->input_shapes);
    }

    FOR_EACH (site, &adder->sites)
        if (site->runs.count)
            tally_merge(tally_of(&reducer->summary->ops, &reducer->summary->arena, key_of_pair(site->kind, site->name)),
                        &site->runs);
}

static void add_critical_time(Adder *adder)
{
    Reducer *reducer = adder->reducer;
    size_t window = 0;
    FOR_EACH (part, &reducer->time->path) {
        if (part->op == NO_ROW || !reducer_chooses(reducer, &window, part->start_ps))
            continue;

        const Op *op = &reducer->profile->ops.at[part->op];
        uint32_t sum = site_of(adder, op)->sum;
        adder->sums.at[sum].series.critical_ps += (double)part->exposed_ps;
        reducer->device->critical_communication_ps += op->kind == KIND_COMMUNICATION ? (double)part->exposed_ps : 0;
    }
}

/* ---- The host, and idle time ---- */

static Sum *sum_of_doing(Adder *adder, PlacedMap *known, Side side, StrId cause, StrId subject)
{
    uint32_t *row = placed_at(known, adder->arena, key_of_pair(cause, subject), subject);
    if (!*row) {
        StrId name = reducer_text(adder->reducer, subject ? subject : cause);
        Str stable = summary_text(adder->reducer->summary, name);
        uint64_t number; /* Some ranges are named anew in each step. */
        if (!str_cut_number(&stable, "#", &number))
            str_cut_number(&stable, " ", &number);
        *row = 1 + sum_for(adder,
                           (Series){side, cause, name, .stable_name = stable_name_for(adder->reducer, name, stable)});
    }
    return &adder->sums.at[*row - 1];
}

/* Where the host is the device, its operators are already counted. */
static void add_host(Adder *adder)
{
    const DeviceTime *time = adder->reducer->time;
    const HostSpells *spells = &time->host->spells;
    bool runs_on_host = str_is(profile_text(time->profile, time->profile->devices.at[time->device].name), "CPU");
    PlacedMap known = {0};

    for (size_t window = 0; window < time->windows.count; window++) {
        Interval span = {time->windows.at[window].start_ps, time->windows.at[window].end_ps};
        if (!adder->reducer->is_chosen[window])
            continue;

        for (size_t i = host_spell_after(time->host, span.start);
             i < spells->count && spells->at[i].start_ps < span.end; i++) {
            const HostSpell *spell = &spells->at[i];
            if (spell->doing.cause == KIND_WAITING || (spell->doing.cause == KIND_LAUNCHING && runs_on_host))
                continue;

            add_run(sum_of_doing(adder, &known, SIDE_HOST, spell->doing.cause, spell->doing.subject), window,
                    (Interval){MAX(spell->start_ps, span.start), MIN(spell->end_ps, span.end)});
        }
    }
}

static void add_idle(Adder *adder)
{
    PlacedMap known = {0};
    size_t window = 0;
    FOR_EACH (stall, &adder->reducer->time->stalls)
        if (stall->is_idle && reducer_chooses(adder->reducer, &window, stall->start_ps))
            add_run(sum_of_doing(adder, &known, SIDE_IDLE, stall->cause, stall->subject), window,
                    (Interval){stall->start_ps, stall->end_ps});
}

void reduce_series(Reducer *reducer)
{
    Adder adder = {reducer, .arena = &reducer->scratch};
    add_ops(&adder);
    add_critical_time(&adder);
    add_host(&adder);
    add_idle(&adder);

    FOR_EACH (sum, &adder.sums) {
        Series *series = &sum->series;
        series->squares += sum->in_window_ps * sum->in_window_ps;
        series->squares = MAX(series->squares - series->total_ps * per_period(reducer->device, series->total_ps), 0);
        series->source = reducer_text(reducer, series->source);
        series->unit = reducer_text(reducer, series->unit);
        if (series->count || series->critical_ps > 0)
            summary_add_series(reducer->summary, series);
    }
}
