/* The three tables of `analyze`, and the one of `compare`. */
#include "export/serving/results.h"

static const Column summary_columns[] = {{"Metric", NULL}, {"Average", NULL}, {"Max", NULL}, {"Min", NULL},
                                         {"P50", NULL},    {"P90", NULL},     {"P99", NULL}};

static void add_summary(Arena *arena, Cells *cells, const char *metric, Distribution values, double unit)
{
    const double figures[] = {values.mean, values.max, values.min, values.p50, values.p90, values.p99};
    CELLS_ADD(arena, cells, cell_text(metric));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        CELLS_ADD(arena, cells, cell_nearest(figures[i] / unit, 1e4));
}

typedef struct {
    int64_t end_ns, end_before_ns; /* Of its latest iteration and the one before; 0 for none. */
    int64_t iteration;
} Pace;

static void end_iteration(Pace *pace, Samples *gaps, Arena *arena)
{
    if (pace->end_before_ns)
        *VEC_ADD(arena, gaps) = (double)(pace->end_ns - pace->end_before_ns);
    pace->end_before_ns = pace->end_ns;
}

/* From the end of one iteration of a request to the end of its next. Where members have no number, each run of the
 * model is one. */
static Distribution iteration_gaps(const Serving *capture, Arena *arena)
{
    Pace *paces = ARENA_ARRAY(arena, Pace, capture->requests.count);
    Samples gaps = {0};
    FOR_EACH (entry, &capture->events) {
        const Event *event = *entry;
        for (size_t i = 0; event->has_list && i < event->member_count; i++) {
            uint32_t request = event_member(capture, event, i)->request;
            int64_t iteration = event_share(capture, event, i)->iteration;
            Pace *pace = &paces[request];
            iteration = iteration < 0 && event->kind == EVENT_MODEL ? pace->iteration + 1 : iteration;
            if (iteration < 0 || capture->requests.at[request].figures.latency_ps == NO_VALUE)
                continue;

            if (iteration != pace->iteration)
                end_iteration(pace, &gaps, arena);
            *pace = (Pace){event->end_ns, pace->end_before_ns, iteration};
        }
    }

    for (size_t i = 0; i < capture->requests.count; i++)
        end_iteration(&paces[i], &gaps, arena);
    return DISTRIBUTION_OF(&gaps);
}

Table request_summary_table(const ServingView *view, Arena *arena)
{
    Service service = service_of_capture(view);
    Samples model = {0}, input = {0}, output = {0};
    FOR_EACH (request, &view->capture->requests) {
        if (request->figures.latency_ps == NO_VALUE)
            continue;
        *VEC_ADD(arena, &model) = request->model_ns;
        *VEC_ADD(arena, &input) = (double)MAX(request->figures.input_tokens, 0);
        *VEC_ADD(arena, &output) = (double)MAX(request->figures.output_tokens, 0);
    }

    Cells cells = {0};
    add_summary(arena, &cells, "first_token_latency (ms)", service.latencies[LATENCY_FIRST_TOKEN], 1e9);
    add_summary(arena, &cells, "subsequent_token_latency (ms)", iteration_gaps(view->capture, arena), 1e6);
    add_summary(arena, &cells, "total_time (ms)", service.latencies[LATENCY_WHOLE], 1e9);
    if (kinds_have(view->capture->kinds, EVENT_MODEL))
        add_summary(arena, &cells, "exec_time (ms)", DISTRIBUTION_OF(&model), 1e6);
    add_summary(arena, &cells, "waiting_time (ms)", service.latencies[LATENCY_QUEUE], 1e9);
    add_summary(arena, &cells, "input_token_num", DISTRIBUTION_OF(&input), 1);
    add_summary(arena, &cells, "generated_token_num", DISTRIBUTION_OF(&output), 1);
    return TABLE_OF_CELLS(arena, "request_summary", summary_columns, &cells);
}

Table batch_summary_table(const ServingView *view, Arena *arena)
{
    Samples sizes[PHASE_COUNT] = {0}, times[PHASE_COUNT] = {0};
    FOR_EACH (step, &view->capture->steps) {
        if (step->is_new_list)
            *VEC_ADD(arena, &sizes[step->schedule->phase]) = step->schedule->member_count;
        if (step->model)
            *VEC_ADD(arena, &times[step->schedule->phase]) = (double)event_duration(step->model);
    }

    Cells cells = {0};
    add_summary(arena, &cells, "prefill_batch_num", DISTRIBUTION_OF(&sizes[PHASE_PREFILL]), 1);
    add_summary(arena, &cells, "decode_batch_num", DISTRIBUTION_OF(&sizes[PHASE_DECODE]), 1);
    if (kinds_have(view->capture->kinds, EVENT_MODEL)) {
        add_summary(arena, &cells, "prefill_exec_time (ms)", DISTRIBUTION_OF(&times[PHASE_PREFILL]), 1e6);
        add_summary(arena, &cells, "decode_exec_time (ms)", DISTRIBUTION_OF(&times[PHASE_DECODE]), 1e6);
    }
    return TABLE_OF_CELLS(arena, "batch_summary", summary_columns, &cells);
}

Table service_summary_table(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {{"Metric", NULL}, {"Value", NULL}};
    Service service = service_of_capture(view);
    service.seconds = cell_nearest(service.seconds, 1e4).real; /* As msServiceProfiler rounds it. */

    Cells cells = {0};
    CELLS_ADD(arena, &cells, cell_text("total_input_token_num"), cell_real(service.input_tokens));
    CELLS_ADD(arena, &cells, cell_text("total_generated_token_num"), cell_real(service.output_tokens));
    CELLS_ADD(arena, &cells, cell_text("generate_token_speed (token/s)"),
              cell_nearest(service_rate(&service, service.output_tokens), 1e4));
    CELLS_ADD(arena, &cells, cell_text("generate_all_token_speed (token/s)"),
              cell_nearest(service_rate(&service, service.input_tokens + service.output_tokens), 1e4));
    return TABLE_OF_CELLS(arena, "service_summary", columns, &cells);
}

/* Microseconds, by the id that each name has in `names`. */
static Samples *durations_by_name(const Serving *capture, Interner *names, size_t most_names, Arena *arena)
{
    Samples *all = ARENA_ARRAY(arena, Samples, most_names);
    FOR_EACH (event, &capture->events)
        *VEC_ADD(arena, &all[intern(names, serving_text(capture, (*event)->name))]) =
            (double)event_duration(*event) / 1e3;
    return all;
}

static void add_comparison(Arena *arena, Cells *cells, Str name, Distribution input, Distribution golden)
{
    const double before[] = {golden.mean, golden.p50, golden.p90}, after[] = {input.mean, input.p50, input.p90};
    Cell row[4][COUNT_OF(before)];
    for (size_t i = 0; i < COUNT_OF(before); i++) {
        double old = golden.count ? before[i] : NAN, now = input.count ? after[i] : NAN;
        row[0][i] = cell_nearest(old, 100);
        row[1][i] = cell_nearest(now, 100);
        row[2][i] = cell_nearest(now - old, 100);
        row[3][i] = cell_nearest((now - old) / old * 100, 100);
    }

    CELLS_ADD(arena, cells, cell_str(name));
    for (size_t i = 0; i < COUNT_OF(row); i++)
        cells_add(arena, cells, row[i], COUNT_OF(before));
}

Table comparison_table(const Serving *input, const Serving *golden, Arena *arena)
{
    static const Column columns[] = {
        {"name", NULL},         {"Golden-AVG", NULL}, {"Golden-P50", NULL},   {"Golden-P90", NULL},
        {"Input-AVG", NULL},    {"Input-P50", NULL},  {"Input-P90", NULL},    {"DIFF-AVG", NULL},
        {"DIFF-P50", NULL},     {"DIFF-P90", NULL},   {"RDIFF-AVG(%)", NULL}, {"RDIFF-P50(%)", NULL},
        {"RDIFF-P90(%)", NULL},
    };
    Interner names;
    interner_init(&names, arena);
    size_t most_names = input->strings.texts.count + golden->strings.texts.count;
    Samples *after = durations_by_name(input, &names, most_names, arena),
            *before = durations_by_name(golden, &names, most_names, arena);

    StrId *order = ARENA_ARRAY(arena, StrId, names.texts.count);
    for (StrId id = 0; id < names.texts.count; id++)
        order[id] = id;
    sort_by_text(&names, order, names.texts.count, arena);

    Cells cells = {0};
    for (size_t i = 0; i < names.texts.count; i++) {
        Distribution now = DISTRIBUTION_OF(&after[order[i]]), old = DISTRIBUTION_OF(&before[order[i]]);
        if (now.max > 0 || old.max > 0)
            add_comparison(arena, &cells, interned(&names, order[i]), now, old);
    }
    return TABLE_OF_CELLS(arena, "span_comparation_result", columns, &cells);
}
