/* The tokens that each expert got. Workers report running totals by layer and local expert, and each new routing of
 * the model's experts to their slots starts a period. */
#include "export/serving/experts.h"

#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/serving/charts.h"
#include "export/serving/results.h"

typedef struct {
    EventList samples;
    const Event *routing; /* Or NULL. */
} Period;

typedef struct {
    StrId instance;
    uint32_t rank;
    VEC(Period) periods;
} Worker;

typedef struct {
    const Serving *capture;
    ExpertMapVisitor *visit;
    void *context;
    Arena *arena;
    const char *name;
    const Worker *workers; /* By rank. */
    size_t worker_count;
    size_t layers, experts; /* Of one worker. */
    Samples spreads;
    Cells spread_cells;
} Instance;

/* An instance's hosts differ in the last two parts of their names. */
static Str instance_of(Str host)
{
    Str shared = str_before_last(str_before_last(host, '-'), '-');
    return shared.len ? shared : host;
}

static size_t length_of(const Json *list)
{
    size_t count = 0;
    for (const Json *item = json_first(list); item; item = item->next)
        count++;
    return count;
}

/* Reads a list of lists into rows of `stride` values, leaving out what lies past `rows` and `columns`. */
static void read_matrix(const Json *lists, double *values, size_t rows, size_t columns, size_t stride)
{
    const Json *list = json_first(lists);
    for (size_t row = 0; list && row < rows; row++, list = list->next) {
        const Json *item = json_first(list);
        for (size_t column = 0; item && column < columns; column++, item = item->next)
            values[row * stride + column] = json_real(item, 0);
    }
}

/* By layer, then by slot across the workers. */
static void read_sample(const Instance *instance, size_t period, size_t sample, double *loads)
{
    Arena scratch = {0};
    for (size_t i = 0; i < instance->worker_count; i++) {
        const Event *event = instance->workers[i].periods.at[period].samples.at[sample];
        read_matrix(json_get(event_json(instance->capture, event, &scratch), "expert_hot"),
                    loads + i * instance->experts, instance->layers, instance->experts,
                    instance->worker_count * instance->experts);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
}

static void sum_by_rank(const Instance *instance, const double *loads, double *sums)
{
    for (size_t i = 0; i < instance->layers * instance->worker_count; i++) {
        sums[i] = 0;
        for (size_t expert = 0; expert < instance->experts; expert++)
            sums[i] += loads[i * instance->experts + expert];
    }
}

/* The standard deviation across ranks of what each got since the sample before, averaged over layers. */
static double spread_between(const Instance *instance, double *before, const double *now)
{
    double total = 0;
    size_t ranks = instance->worker_count;
    for (size_t i = 0; i < instance->layers * ranks; i++)
        before[i] = now[i] - before[i];
    for (size_t layer = 0; layer < instance->layers; layer++)
        total += sqrt(distribution_of(before + layer * ranks, ranks).squares / (double)ranks);

    memcpy(before, now, instance->layers * ranks * sizeof *now);
    return total / (double)instance->layers;
}

static void give_map(const Instance *instance, size_t period, const char *by, const double *tokens, size_t width)
{
    instance->visit(instance->context, &(ExpertMap){instance->name, period, by, tokens, instance->layers, width});
}

static void write_map(void *context, const ExpertMap *map)
{
    const ServingView *view = context;
    const char *kind = map->by;
    const double *tokens = map->tokens;
    size_t width = map->width;
    Arena arena = {0};
    const Column columns[] = {{"layer", NULL}, {kind, NULL}, {"tokens", NULL}, {"share", NULL}};
    double *shares = ARENA_ARRAY(&arena, double, map->layers *width);
    Cells cells = {0};

    for (size_t layer = 0; layer < map->layers; layer++) {
        double total = 0;
        for (size_t i = layer * width; i < (layer + 1) * width; i++)
            total += tokens[i];
        for (size_t i = layer * width; i < (layer + 1) * width; i++) {
            shares[i] = total > 0 ? tokens[i] / total : 0;
            CELLS_ADD(&arena, &cells, cell_uint(layer), cell_uint(i % width), cell_known(tokens[i]),
                      cell_known(shares[i]));
        }
    }

    Table table = TABLE_OF_CELLS(
        &arena, arena_printf(&arena, "%s_eplb_%zu_summed_hot_map_by_%s", map->instance, map->period, kind), columns,
        &cells);
    write_csv(view, view->folder, &table, &arena);
    chart_heat_map(
        outputs_add(view->outputs, view->folder, arena_printf(&arena, "%s.svg", table.name)),
        &(ChartText){arena_printf(&arena, "%s, period %zu: share of each layer's tokens", map->instance, map->period),
                     kind, "layer", NULL},
        shares, map->layers, width);
    arena_free(&arena);
}

/* An expert may have several slots, each in some worker's routing. */
static void give_model_map(const Instance *instance, size_t period, const double *loads)
{
    size_t slots = instance->worker_count * instance->experts, size = instance->layers * slots, width = 0;
    double *routing = ARENA_ARRAY(instance->arena, double, size), *tokens = ARENA_ARRAY(instance->arena, double, size);
    bool *is_counted = ARENA_ARRAY(instance->arena, bool, size);

    for (size_t worker = 0; worker < instance->worker_count; worker++) {
        const Event *event = instance->workers[worker].periods.at[period].routing;
        Arena scratch = {0};
        const Json *lists = event ? json_get(event_json(instance->capture, event, &scratch), "expert_routing") : NULL;
        width = width ? width : MIN(length_of(json_first(lists)), slots);
        read_matrix(lists, routing, instance->layers, width, width);

        for (size_t i = 0; lists && i < instance->layers * width; i++) {
            size_t slot = routing[i] >= 0 && routing[i] < (double)slots ? i / width * slots + (size_t)routing[i] : size;
            if (slot < size && !is_counted[slot]) {
                tokens[i] += loads[slot];
                is_counted[slot] = true;
            }
        }
        arena_free(&scratch);
    }
    if (width)
        give_map(instance, period, "model_expert", tokens, width);
}

static void read_period(Instance *instance, size_t period)
{
    Arena *arena = instance->arena;
    const EventList *first = &instance->workers->periods.at[period].samples;
    size_t count = first->count, ranks = instance->worker_count;
    for (size_t i = 0; i < ranks; i++)
        count = MIN(count, instance->workers[i].periods.at[period].samples.count);

    const Json *shape = count ? json_get(event_json(instance->capture, first->at[0], arena), "expert_hot") : NULL;
    instance->layers = length_of(shape);
    instance->experts = length_of(json_first(shape));
    if (!instance->experts ||
        instance->layers * instance->experts > event_attributes(instance->capture, first->at[0])->json.len)
        return;

    double *loads = ARENA_ARRAY(arena, double, instance->layers * ranks * instance->experts);
    double *before = ARENA_ARRAY(arena, double, instance->layers *ranks),
           *now = ARENA_ARRAY(arena, double, instance->layers *ranks);
    for (size_t sample = 0; sample < count; sample++) {
        read_sample(instance, period, sample, loads);
        sum_by_rank(instance, loads, now);
        *VEC_ADD(arena, &instance->spreads) = spread_between(instance, before, now);
        CELLS_ADD(arena, &instance->spread_cells, cell_uint(period),
                  cell_kept(arena, cell_date(first->at[sample]->start_ns, DATE_MICROSECONDS)),
                  cell_known(*VEC_LAST(&instance->spreads)));
    }

    give_map(instance, period, "rank", now, ranks);
    give_map(instance, period, "expert", loads, ranks * instance->experts);
    give_model_map(instance, period, loads);
}

static void read_periods(Instance *instance)
{
    size_t periods = SIZE_MAX;
    for (size_t i = 0; i < instance->worker_count; i++)
        periods = MIN(periods, instance->workers[i].periods.count);
    for (size_t period = 0; period < periods; period++)
        read_period(instance, period);
}

static void write_balance(const ServingView *view, const Instance *instance)
{
    static const Column columns[] = {{"period", NULL}, {"time", NULL}, {"std", NULL}};
    Arena *arena = instance->arena;
    Table table = TABLE_OF_CELLS(arena, arena_printf(arena, "%s_balance_ratio", instance->name), columns,
                                 &instance->spread_cells);
    write_csv(view, view->folder, &table, arena);
    if (table.row_count)
        chart_points(outputs_add(view->outputs, view->folder, arena_printf(arena, "%s.svg", table.name)),
                     &(ChartText){arena_printf(arena, "%s: how unevenly ranks are loaded", instance->name), "sample",
                                  "standard deviation of tokens", NULL},
                     instance->spreads.at, NULL, instance->spreads.count);
}

/* Samples from before the first routing belong to no period, if there are routings at all. */
static void add_to_worker(Worker *worker, const Event *event, Str attributes, Arena *arena)
{
    bool is_routing = str_find(attributes, "\"expert_routing\":") != NULL;
    if (is_routing && worker->periods.count && !worker->periods.at->routing)
        worker->periods.count = 0;
    if (is_routing || !worker->periods.count)
        *VEC_ADD(arena, &worker->periods) = (Period){.routing = is_routing ? event : NULL};
    if (str_find(attributes, "\"expert_hot\":"))
        *VEC_ADD(arena, &VEC_LAST(&worker->periods)->samples) = event;
}

typedef VEC(Instance) Instances;

static Instances read_instances(const Serving *capture, Arena *arena, ExpertMapVisitor *visit, void *context)
{
    VEC(Worker) workers = {0};
    Map numbers = {0};
    Interner names;
    interner_init(&names, arena);
    FOR_EACH (event, &capture->events) {
        if ((*event)->domain != DOMAIN_EXPERTS)
            continue;

        uint32_t number = map_number(&numbers, arena, (*event)->process);
        if (number == workers.count)
            *VEC_ADD(arena, &workers) =
                (Worker){intern(&names, instance_of(process_host(capture, event_process(capture, *event)))),
                         .rank = (uint32_t)truncate_to_int(event_gauge(capture, *event, GAUGE_RANK))};
        add_to_worker(&workers.at[number], *event, event_attributes(capture, *event)->json, arena);
    }

    Instances instances = {0};
    VEC_SORT_BY(&workers, rank);
    VEC_SORT_BY(&workers, instance);
    for (size_t first = 0, end = 0; first < workers.count; first = end) {
        while (end < workers.count && workers.at[end].instance == workers.at[first].instance)
            end++;

        const char *name = file_name_for(arena, interned(&names, workers.at[first].instance));
        *VEC_ADD(arena, &instances) =
            (Instance){capture, visit, context, arena, name, workers.at + first, .worker_count = end - first};
        read_periods(VEC_LAST(&instances));
    }
    return instances;
}

void visit_expert_maps(const Serving *capture, Arena *arena, ExpertMapVisitor *visit, void *context)
{
    read_instances(capture, arena, visit, context);
}

void write_expert_load(const ServingView *view, Arena *arena)
{
    Instances instances = read_instances(view->capture, arena, write_map, (void *)view);
    FOR_EACH (instance, &instances)
        write_balance(view, instance);
}
