/* kernel_details.csv, which is msprof's op_summary with steps, and step_trace_time.csv. */
#include "base/text.h"
#include "export/framework/results.h"

typedef struct {
    const Framework *capture;
    Table summary;
    int name_column;
    const Str *names; /* MindSpore's, for each row; empty where it is the kernel's own. */
} Kernels;

/* The summary's columns, and then the step. */
static void fill_kernel(const void *source, size_t row, Cell *cells)
{
    const Kernels *kernels = source;
    const Framework *capture = kernels->capture;
    uint32_t step = framework_step_of_work(capture, op_summary_work(&kernels->summary, row));

    kernels->summary.fill(kernels->summary.source, row, cells);
    cells[kernels->summary.column_count] =
        step == NONE ? cell_null() : cell_str(framework_text(capture, capture->steps.at[step].label));
    if (kernels->names && kernels->names[row].len)
        cells[kernels->name_column] = cell_str(kernels->names[row]);
}

/* MindSpore puts the launching event before the kernel's name. */
static const Str *launched_names(const Kernels *kernels, Arena *arena)
{
    const Framework *capture = kernels->capture;
    const Msprof *cann = &capture->cann;
    Str *names = ARENA_ARRAY(arena, Str, kernels->summary.row_count);
    Map first_rows = {0};

    for (size_t row = 0; row < kernels->summary.row_count; row++) {
        size_t work = op_summary_work(&kernels->summary, row);
        if (capture->causes[work].op == NONE)
            continue;

        StrId event = capture->ops.at[capture->causes[work].op].name, kernel = msprof_work_name(cann, work);
        uint32_t *first = map_at(&first_rows, arena, key_of_pair(event, kernel));
        names[row] =
            *first
                ? names[*first - 1]
                : str_of(arena_printf(arena, "%s/%s", framework_text(capture, event).at, msprof_text(cann, kernel).at));
        *first = (uint32_t)row + 1;
    }
    return names;
}

static bool is_shown(const Framework *capture, const char *name)
{
    static const char basic[] =
        "Device_id|Op Name|OP Type|Task Type|Task Start Time(us)|Task Duration(us)|Task Wait Time(us)|Block Num";
    static const char tensors[] =
        "Input Shapes|Input Data Types|Input Formats|Output Shapes|Output Data Types|Output Formats";
    bool is_brief = capture->settings.level == PROFILER_LEVEL_0;

    if (!framework_is_mindspore(capture))
        return !is_brief || str_is_among(str_of(name), basic, '|') || str_is_among(str_of(name), tensors, '|');
    return strcmp(name, "Device_id") != 0 &&
           !(is_brief &&
             (str_is_among(str_of(name), tensors, '|') || str_is_among(str_of(name), "HF32 Eligible|Context ID", '|')));
}

static const char *renamed(const char *name)
{
    static const char *const labels[][2] = {
        {"Op Name", "Name"},
        {"OP Type", "Type"},
        {"Task Type", "Accelerator Core"},
        {"Task Start Time(us)", "Start Time(us)"},
        {"Task Duration(us)", "Duration(us)"},
        {"Task Wait Time(us)", "Wait Time(us)"},
    };
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (strcmp(name, labels[i][0]) == 0)
            return labels[i][1];
    return name;
}

Table kernel_details_table(const FrameworkView *view, Arena *arena)
{
    const Framework *capture = view->capture;
    bool is_mindspore = framework_is_mindspore(capture);
    Kernels *kernels = ARENA_NEW(arena, Kernels);
    *kernels = (Kernels){capture, .summary = op_summary_table(&view->cann, arena)};
    kernels->name_column = table_column(&kernels->summary, "Op Name");
    kernels->names = is_mindspore ? launched_names(kernels, arena) : NULL;

    size_t width = kernels->summary.column_count, shown = 0;
    Column *columns = ARENA_ARRAY(arena, Column, width + 1);
    int *positions = ARENA_ARRAY(arena, int, width + 1);
    columns[width].name = is_mindspore ? "Step ID" : "Step Id";

    if (framework_labels_steps(capture))
        positions[shown++] = (int)width;
    for (size_t i = 0; i < width; i++) {
        columns[i].name = renamed(kernels->summary.columns[i].name);
        if (is_shown(capture, kernels->summary.columns[i].name))
            positions[shown++] = (int)i;
    }

    Table all = {"kernel_details", columns, width + 1, kernels->summary.row_count, fill_kernel, kernels};
    return table_select(arena, &all, positions, shown);
}

static Cell microseconds(const Framework *capture, int64_t ns)
{
    return framework_is_mindspore(capture) ? cell_microseconds(ns) : ns ? cell_real((double)ns / 1000) : cell_int(0);
}

static void fill_step(const void *source, size_t row, Cell *cell)
{
    const Framework *capture = source;
    const StepTime *step = &capture->step_times.at[row];
    int64_t exposed_ns = step->parts_ns[TIME_EXPOSED_COMMUNICATION],
            communication_ns = step->parts_ns[TIME_COMMUNICATION];
    int64_t length_ns = step->cover_ns.start <= step->cover_ns.end ? step->cover_ns.end - step->cover_ns.start : 0;

    *cell++ = cell_int(step->device);
    if (step->step != NONE)
        *cell++ = cell_str(framework_text(capture, capture->steps.at[step->step].label));
    else
        *cell++ = framework_is_mindspore(capture) ? cell_text("0") : cell_null();

    *cell++ = microseconds(capture, step->parts_ns[TIME_COMPUTE]);
    *cell++ = microseconds(capture, exposed_ns);
    *cell++ = microseconds(capture, communication_ns - exposed_ns);
    *cell++ = microseconds(capture, communication_ns);
    *cell++ = microseconds(capture, step->parts_ns[TIME_IDLE]);
    *cell++ = microseconds(capture, length_ns - step->bubble_ns);
    *cell++ = microseconds(capture, step->bubble_ns);
    *cell++ = microseconds(capture, MAX(exposed_ns - step->bubble_ns, 0));
    *cell++ = microseconds(capture, step->preparing_ns);
}

Table step_trace_time_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"Device_id", NULL},  {"Step", NULL},
        {"Computing", NULL},  {"Communication(Not Overlapped)", NULL},
        {"Overlapped", NULL}, {"Communication", NULL},
        {"Free", NULL},       {"Stage", NULL},
        {"Bubble", NULL},     {"Communication(Not Overlapped and Exclude Receive)", NULL},
        {"Preparing", NULL},
    };
    const Framework *capture = view->capture;
    Table table = TABLE("step_trace_time", columns, capture->step_times.count, fill_step, capture);
    return framework_is_mindspore(capture) && capture->cann.devices.count <= 1
               ? table_without(arena, &table, "Device_id")
               : table;
}

Table stored_step_times_table(const FrameworkView *view, Arena *arena)
{
    static const Column columns[] = {
        {"deviceId", NULL},          {"step", SQL_TEXT},
        {"computing", SQL_NUMERIC},  {"communication_not_overlapped", SQL_NUMERIC},
        {"overlapped", SQL_NUMERIC}, {"communication", SQL_NUMERIC},
        {"free", SQL_NUMERIC},       {"stage", SQL_NUMERIC},
        {"bubble", SQL_NUMERIC},     {"communication_not_overlapped_and_exclude_receive", SQL_NUMERIC},
        {"preparing", SQL_NUMERIC},
    };
    (void)arena;
    return TABLE("StepTraceTime", columns, view->capture->step_times.count, fill_step, view->capture);
}
