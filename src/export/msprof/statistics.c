/* The summaries that add up: op_statistic, communication_statistic and api_statistic. */
#include <stdlib.h>

#include "analysis/tally.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/msprof/tables.h"

/* A group of operators or collectives on one device. */
typedef struct {
    Tally ns; /* Its key is the type and the kind of core. */
    double percent;
    int device;
} Share;

typedef struct {
    const Msprof *capture;
    VEC(Share) rows;
    StrId model_name;
    bool of_operators;
} Shares;

static void add_shares(Shares *shares, Arena *arena, const Tallies *tallies, int device)
{
    double total = tallies_total(tallies);
    FOR_EACH (group, &tallies->groups)
        *VEC_ADD(arena, &shares->rows) = (Share){*group, total > 0 ? group->total / total * 100 : 0, device};
}

static uint64_t by_total(const void *item)
{
    return sort_key_descending(((const Share *)item)->ns.total);
}

static StrId share_type(const Share *share)
{
    return (StrId)(share->ns.key >> 32);
}

static Str share_core(const Shares *shares, const Share *share)
{
    return msprof_text(shares->capture, (StrId)share->ns.key);
}

static const Column share_columns[] = {
    {"Device_id", NULL},    {"Model Name", NULL},     {"OP Type", NULL},      {"Core Type", NULL},
    {"Count", NULL},        {"Total Time(us)", NULL}, {"Min Time(us)", NULL}, {"Avg Time(us)", NULL},
    {"Max Time(us)", NULL}, {"Ratio(%)", NULL},
};

/* msprof averages operators in SQL, where a quotient of whole numbers is whole. */
static double mean_ns(const Shares *shares, const Tally *ns)
{
    bool all_whole = ns->total == floor(ns->total) && ns->min == floor(ns->min) && ns->max == floor(ns->max);
    return shares->of_operators && all_whole ? floor(tally_mean(ns)) : tally_mean(ns);
}

static void fill_share(const void *source, size_t row, Cell *cell)
{
    const Shares *shares = source;
    const Share *share = &shares->rows.at[row];

    *cell++ = cell_int(share->device);
    *cell++ = cell_word(shares->capture, shares->model_name);
    *cell++ = cell_word(shares->capture, share_type(share));
    *cell++ = cell_str(share_core(shares, share));
    *cell++ = cell_uint(share->ns.count);
    *cell++ = cell_rounded(share->ns.total / 1000, 0);
    *cell++ = cell_rounded(share->ns.min / 1000, 0);
    *cell++ = cell_rounded(mean_ns(shares, &share->ns) / 1000, 0);
    *cell++ = cell_rounded(share->ns.max / 1000, 0);
    *cell++ = cell_rounded(share->percent, 0);
}

static Table shares_table(const char *name, Shares *shares, bool with_model, Arena *arena)
{
    VEC_SORT(&shares->rows, by_total);
    Table table = TABLE(name, share_columns, shares->capture->level_zero ? 0 : shares->rows.count, fill_share, shares);

    if (!with_model)
        table = table_without(arena, &table, "Model Name");
    return shares->of_operators ? table : table_without(arena, &table, "Core Type");
}

static void tally_operators(const Msprof *capture, const AscendDevice *device, Tallies *tallies, Arena *arena)
{
    for (size_t i = device->first_task; i < device->first_task + device->task_count; i++) {
        const Task *task = &capture->tasks.at[i];
        const Operator *op = launch_operator(capture, task_launch(capture, task));

        if (op && op->core != CORE_COMMUNICATION && op->core != CORE_COMMUNICATION_CPU &&
            task->start_ns > device->start_ns)
            tally_add(tally_of(tallies, arena, key_of_pair(op->type, op->core_name)), task->duration_ns);
    }
}

Table op_statistic_table(const MsprofView *view, Arena *arena)
{
    const Msprof *capture = view->capture;
    Shares *shares = ARENA_NEW(arena, Shares);
    shares->capture = capture;
    shares->of_operators = true;
    if (view->names_graphs)
        shares->model_name = msprof_model_name(capture, capture->iterations.at[0].model);

    FOR_EACH (device, &capture->devices) {
        Tallies tallies = {0};
        tally_operators(capture, device, &tallies, arena);
        add_shares(shares, arena, &tallies, device->number);
    }

    /* These count toward the total, but have no row. */
    VEC_KEEP_IF(&shares->rows, share,
                share_type(share) != WORD_NA && !str_is(share_core(shares, share), "WRITE_BACK") &&
                    !str_is(share_core(shares, share), "INVALID"));
    return shares_table("op_statistic", shares, view->names_graphs, arena);
}

Table communication_statistic_table(const MsprofView *view, Arena *arena)
{
    const Msprof *capture = view->capture;
    Shares *shares = ARENA_NEW(arena, Shares);
    shares->capture = capture;

    FOR_EACH (device, &capture->devices) {
        Tallies tallies = {0};
        FOR_EACH (run, &capture->collectives)
            if (run->device == device->number && !run->is_fused)
                tally_add(tally_of(&tallies, arena, key_of_pair(capture->collective_calls.at[run->call].type, 0)),
                          run->duration_ns);

        bool any_typed =
            tallies.groups.count > 1 || (tallies.groups.count && tallies.groups.at[0].key >> 32 != WORD_NA);
        if (any_typed)
            add_shares(shares, arena, &tallies, device->number);
    }
    return shares_table("communication_statistic", shares, false, arena);
}

typedef struct {
    Str name;
    Tally us; /* Its key is the name and the level. */
    double shown_mean, squares;
} ApiRow;

static uint64_t api_key(const Call *call)
{
    return key_of_pair(call->name, call->level);
}

static double call_us(const Call *call)
{
    return (double)(call->end_ns - call->start_ns) / 1000;
}

static int compare_api_rows(const void *left, const void *right)
{
    const ApiRow *a = left, *b = right;
    int order = str_compare(a->name, b->name);
    return order ? order : (a->us.key > b->us.key) - (a->us.key < b->us.key);
}

static void fill_api(const void *source, size_t row, Cell *cell)
{
    const ApiRow *api = (const ApiRow *)source + row;
    *cell++ = cell_text("host");
    *cell++ = cell_text(code_name(level_names, (uint32_t)api->us.key, ""));
    *cell++ = cell_str(api->name);
    *cell++ = cell_rounded(api->us.total, 0);
    *cell++ = cell_uint(api->us.count);
    *cell++ = cell_rounded(api->shown_mean, 0);
    *cell++ = cell_rounded(api->us.min, 0);
    *cell++ = cell_rounded(api->us.max, 0);
    *cell++ = cell_rounded(round(api->squares / (double)api->us.count * 1000) / 1000, 0);
}

/* The variance is taken around the mean as it is shown. */
Table api_statistic_table(const MsprofView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL}, {"Level", NULL},   {"API Name", NULL}, {"Time(us)", NULL}, {"Count", NULL},
        {"Avg(us)", NULL},   {"Min(us)", NULL}, {"Max(us)", NULL},  {"Variance", NULL},
    };
    const Msprof *capture = view->capture;
    Tallies tallies = {0};
    FOR_EACH (call, &capture->calls)
        tally_add(tally_of(&tallies, arena, api_key(call)), call_us(call));

    ApiRow *rows = ARENA_ARRAY(arena, ApiRow, tallies.groups.count);
    for (size_t i = 0; i < tallies.groups.count; i++) {
        const Tally *group = &tallies.groups.at[i];
        rows[i] = (ApiRow){msprof_text(capture, (StrId)(group->key >> 32)), *group,
                           round(tally_mean(group) * 1000) / 1000, 0};
    }

    FOR_EACH (call, &capture->calls) {
        ApiRow *row = &rows[map_find_number(&tallies.numbers, api_key(call))];
        row->squares += (call_us(call) - row->shown_mean) * (call_us(call) - row->shown_mean);
    }

    qsort(rows, tallies.groups.count, sizeof *rows, compare_api_rows);
    return TABLE("api_statistic", columns, tallies.groups.count, fill_api, rows);
}
