/* How evenly the workers of a mixture of experts are loaded, from their operators. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "export/serving/charts.h"
#include "export/serving/results.h"

/* DeepSeek's expert layers, each of which runs two grouped products. */
enum { LAYERS = 58, PRODUCTS_PER_LAYER = 2 };

/* Nanoseconds, in order. */
static Samples durations_of(const Serving *capture, const Source *source, OperatorKind kind, Arena *arena)
{
    Samples durations = {0};
    FOR_EACH (op, &source->operators) {
        Str name = serving_text(capture, op->name);
        if (op->kind == kind &&
            (kind == OPERATOR_KERNEL ? str_is(name, "aclnnGroupedMatmulV4_GroupedMatmul_GroupedMatmul")
                                     : str_is(name, "MoeDistributeDispatch") || str_is(name, "MoeDistributeCombine")))
            *VEC_ADD(arena, &durations) = (double)(op->end_ns - op->start_ns);
    }
    return durations;
}

static const char *label_of(const Serving *capture, const Source *source, Arena *arena)
{
    return arena_printf(arena, "%" PRId64, capture->processes.at[source->process].unique_pid);
}

Table layer_balance_table(const ServingView *view, Arena *arena)
{
    const Serving *capture = view->capture;
    VEC(Column) columns = {0};
    VEC(double *) totals = {0};
    Map workers = {0};
    FOR_EACH (source, &capture->sources) {
        Samples durations = durations_of(capture, source, OPERATOR_KERNEL, arena);
        if (!durations.count || columns.count == TABLE_MOST_COLUMNS)
            continue;

        uint32_t worker = map_number(&workers, arena, source->process);
        if (worker == columns.count) {
            *VEC_ADD(arena, &columns) = (Column){label_of(capture, source, arena), NULL};
            *VEC_ADD(arena, &totals) = ARENA_ARRAY(arena, double, LAYERS);
        }
        for (size_t i = 0; i < durations.count - durations.count % PRODUCTS_PER_LAYER; i++)
            totals.at[worker][i / PRODUCTS_PER_LAYER % LAYERS] += durations.at[i];
    }

    Cells cells = {0};
    for (size_t layer = 0; layer < LAYERS; layer++)
        FOR_EACH (total, &totals)
            CELLS_ADD(arena, &cells, cell_int(truncate_to_int((*total)[layer])));
    return table_of_cells(arena, "ep_balance", columns.at, columns.count, cells.at, columns.count ? LAYERS : 0);
}

Table exchange_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Dataset", SQL_TEXT}, {"Mean", SQL_REAL}, {"CI_Lower", SQL_REAL}, {"CI_Upper", SQL_REAL}};
    Cells cells = {0};
    FOR_EACH (source, &view->capture->sources) {
        Samples durations = durations_of(view->capture, source, OPERATOR_COLLECTIVE, arena);
        Distribution times = DISTRIBUTION_OF(&durations);
        double margin = times.count > 1 ? student_t_95(times.count - 1) * sqrt(times.squares) / (double)times.count : 0;
        if (times.count)
            CELLS_ADD(arena, &cells, cell_text(label_of(view->capture, source, arena)), cell_real(times.mean),
                      cell_real(times.mean - margin), cell_real(times.mean + margin));
    }
    return TABLE_OF_CELLS(arena, "moe_analysis", columns, &cells);
}

static void draw_layers(const ServingView *view, const Table *table, Arena *arena)
{
    size_t count = table->column_count;
    const char **labels = ARENA_ARRAY(arena, const char *, count);
    double *values = ARENA_ARRAY(arena, double, LAYERS *count);
    Cell *cells = ARENA_ARRAY(arena, Cell, count);
    for (size_t layer = 0; layer < LAYERS; layer++) {
        table->fill(table->source, layer, cells);
        for (size_t i = 0; i < count; i++) {
            labels[i] = table->columns[i].name;
            values[layer * count + i] = (double)cells[i].integer / 1e3;
        }
    }
    chart_heat_map(outputs_add(view->outputs, view->folder, "ep_balance.svg"),
                   &(ChartText){"Time in the experts' products (us)", "Worker's pid", "Layer", labels}, values, LAYERS,
                   count);
}

static void draw_exchanges(const ServingView *view, const Table *table, Arena *arena)
{
    size_t count = table->row_count;
    const char **labels = ARENA_ARRAY(arena, const char *, count);
    double *means = ARENA_ARRAY(arena, double, count), *margins = ARENA_ARRAY(arena, double, count);
    for (size_t i = 0; i < count; i++) {
        Cell cells[4];
        table->fill(table->source, i, cells);
        labels[i] = cells[0].text;
        means[i] = cells[1].real / 1e3;
        margins[i] = cells[3].real / 1e3 - means[i];
    }
    chart_points(outputs_add(view->outputs, view->folder, "moe_analysis.svg"),
                 &(ChartText){"Dispatch and combine: mean and 95% interval", "Worker's pid", "Time (us)", labels},
                 means, margins, count);
}

void write_operator_charts(const ServingView *view, Arena *arena)
{
    Table layers = layer_balance_table(view, arena), exchanges = exchange_table(view, arena);
    if (layers.row_count)
        draw_layers(view, &layers, arena);
    if (exchanges.row_count)
        draw_exchanges(view, &exchanges, arena);
}
