/* Tables of the host's operators: operator_details.csv, and MindSpore's dataset.csv. */
#include "analysis/tally.h"
#include "base/text.h"
#include "export/framework/results.h"

/* Sums are unsigned, so that those of damaged times wrap. */
typedef struct {
    uint64_t all_ns, cube_ns;
} DeviceTime;

typedef struct {
    uint64_t children_ns;
    DeviceTime own, total;
} OperatorTime;

typedef struct {
    const Framework *capture;
    OperatorTime *times;
    VEC(uint32_t) rows;
} Operators;

static void add_device_time(DeviceTime *sum, DeviceTime more)
{
    *sum = (DeviceTime){sum->all_ns + more.all_ns, sum->cube_ns + more.cube_ns};
}

static void add_up(Operators *operators)
{
    const Framework *capture = operators->capture;
    const Msprof *cann = &capture->cann;
    for (size_t work = 0; work < msprof_work_count(cann); work++) {
        Interval time = msprof_work_time(cann, work);
        uint64_t ns = (uint64_t)(time.end - time.start);
        bool on_cube = work < cann->tasks.count &&
                       str_is(msprof_text(cann, task_shown_type(cann, &cann->tasks.at[work])), "AI_CORE");
        if (capture->causes[work].op != NONE)
            add_device_time(&operators->times[capture->causes[work].op].own, (DeviceTime){ns, on_cube ? ns : 0});
    }

    for (size_t row = capture->ops.count; row-- > 0;) { /* Children follow their parents. */
        const HostOp *op = &capture->ops.at[row];
        OperatorTime *time = &operators->times[row];
        add_device_time(&time->total, time->own);
        if (op->parent != NONE) {
            add_device_time(&operators->times[op->parent].total, time->total);
            operators->times[op->parent].children_ns += (uint64_t)(op->end_ns - op->start_ns);
        }
    }
}

static Cell device_cell(uint64_t ns)
{
    return cell_decimal((int64_t)ns, ns != 0);
}

static void fill_operator(const void *source, size_t row, Cell *cell)
{
    const Operators *operators = source;
    const Framework *capture = operators->capture;
    const HostOp *op = &capture->ops.at[operators->rows.at[row]];
    const OperatorTime *time = &operators->times[operators->rows.at[row]];

    *cell++ = cell_str(framework_text(capture, op->name));
    *cell++ = cell_str(framework_text(capture, op->details[OP_SHAPES]));
    *cell++ = cell_str(framework_text(capture, op->details[OP_STACK]));
    *cell++ = cell_decimal((int64_t)((uint64_t)(op->end_ns - op->start_ns) - time->children_ns), 1);
    *cell++ = cell_decimal(op->end_ns - op->start_ns, 1);
    *cell++ = device_cell(time->own.all_ns);
    *cell++ = device_cell(time->total.all_ns);
    *cell++ = device_cell(time->own.cube_ns);
    *cell++ = device_cell(time->total.cube_ns);
}

Table operator_details_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Name", NULL},
        {"Input Shapes", NULL},
        {"Call Stack", NULL},
        {"Host Self Duration(us)", NULL},
        {"Host Total Duration(us)", NULL},
        {"Device Self Duration(us)", NULL},
        {"Device Total Duration(us)", NULL},
        {"Device Self Duration With AICore(us)", NULL},
        {"Device Total Duration With AICore(us)", NULL},
    };
    const Framework *capture = view->capture;
    Operators *operators = ARENA_NEW(arena, Operators);
    *operators = (Operators){capture, .times = ARENA_ARRAY(arena, OperatorTime, capture->ops.count)};
    add_up(operators);

    VEC_RESERVE(arena, &operators->rows, capture->ops.count);
    for (uint32_t row = 0; row < capture->ops.count; row++)
        if (!framework_is_step(framework_text(capture, capture->ops.at[row].name)))
            *VEC_ADD(arena, &operators->rows) = row;
    return TABLE("operator_details", columns, operators->rows.count, fill_operator, operators);
}

static void fill_shapes(const void *source, size_t row, Cell *cell)
{
    const Framework *capture = source;
    *cell++ = cell_str(framework_text(capture, capture->shapes.at[row].name));
    *cell++ = cell_str(framework_text(capture, capture->shapes.at[row].shapes));
}

Table shapes_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {{"Name", NULL}, {"Input Shapes", NULL}};
    (void)arena;
    return TABLE("operator_details", columns, view->capture->shapes.count, fill_shapes, view->capture);
}

Table dataset_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Operation", NULL}, {"Stage", NULL}, {"Occurrences", NULL}, {"Avg. time (us)", NULL}, {"Custom Info", NULL}};
    const Framework *capture = view->capture;
    Tallies groups = {0};
    Interner keys;
    interner_init(&keys, arena);

    FOR_EACH (event, &capture->dataset) {
        const StrId key[] = {event->operation, event->stage, event->info};
        tally_add(tally_of(&groups, arena, intern(&keys, (Str){(const char *)key, sizeof key})),
                  (double)(event->time_ns.end - event->time_ns.start));
    }

    Cells cells = {0};
    FOR_EACH (group, &groups.groups) {
        StrId key[3];
        memcpy(key, interned(&keys, (StrId)group->key).at, sizeof key);
        CELLS_ADD(arena, &cells, cell_str(framework_text(capture, key[0])), cell_str(framework_text(capture, key[1])),
                  cell_uint(group->count), cell_real((double)round_exactly(tally_mean(group) / 1000, 100) / 100),
                  cell_str(framework_text(capture, key[2])));
    }
    return TABLE_OF_CELLS(arena, "dataset", columns, &cells);
}
