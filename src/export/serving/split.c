/* A batch stage by stage, with the gaps between the stages. */
#include "base/sort.h"
#include "base/text.h"
#include "export/serving/results.h"

/* Pipelined engines finish a batch only after they have scheduled others. */
enum { PERIODS_SEARCHED = 3 };

typedef struct {
    const char *name;
    Interval time_ns;
    const Event *place; /* Gives the process and the thread; NULL for the whole period. */
    bool shows_ids;
} Stage;

typedef VEC(Stage) Stages;

typedef struct {
    const Serving *capture;
    Arena *arena;
    Phase phase;
    uint32_t request; /* The one that was asked for, or NO_ROW. */
} Splitter;

static const char *stage_names(const Serving *capture, const Event *schedule)
{
    StrId found;
    if (str_is(serving_text(capture, schedule->name), "BatchSchedule"))
        return "SerializeRequests DeserializeRequests GetInputMetadata preprocess forward sample postprocess "
               "GenerateOutput SerializeResponses deserializeResponses";
    if (interner_find(&capture->strings, str_of("deserializeExecuteResponse"), &found))
        return "preprocessBatch serializeExcueteMessage deserializeExecuteRequestsForInfer convertTensorBatchToBackend "
               "getInputMetadata preprocess forward sample postprocess generateOutput processPythonExecResult "
               "deserializeExecuteResponse saveoutAndContinueBatching continueBatching";
    return "preprocess forward";
}

/* The step that the same process schedules next, or NULL. */
static const ServingStep *next_step(const Serving *capture, const ServingStep *step)
{
    for (const ServingStep *later = step + 1; later <= VEC_LAST(&capture->steps); later++)
        if (later->schedule->process == step->schedule->process)
            return later;
    return NULL;
}

static void add_gap(const Splitter *splitter, Stages *stages, const char *next_name, int64_t next_start_ns)
{
    Stage last = *VEC_LAST(stages);
    *VEC_ADD(splitter->arena, stages) = (Stage){arena_printf(splitter->arena, "Between-%s-%s", last.name, next_name),
                                                {last.time_ns.end, next_start_ns},
                                                last.place,
                                                false};
}

static void add_stage(const Splitter *splitter, Stages *stages, const Event *event, bool follows_gap)
{
    const char *name = serving_text(splitter->capture, event->name).at;
    if (follows_gap)
        add_gap(splitter, stages, name, event->start_ns);
    *VEC_ADD(splitter->arena, stages) = (Stage){name, {event->start_ns, event->end_ns}, event, true};
}

static const Event *first_of_request(const Serving *capture, uint32_t request, const char *name)
{
    size_t first;
    const Interval seen = capture->requests.at[request].seen_ns;
    PARTITION_POINT(first, capture->events.count, i, capture->events.at[i]->start_ns < seen.start);
    for (size_t i = first; i < capture->events.count && capture->events.at[i]->start_ns <= seen.end; i++)
        if (str_is(serving_text(capture, capture->events.at[i]->name), name) &&
            event_holds(capture, capture->events.at[i], request))
            return capture->events.at[i];
    return NULL;
}

/* A stage is the worker's or the scheduler's next span of that name. */
static void add_inner_stages(const Splitter *splitter, Stages *stages, const ServingStep *step)
{
    const Serving *capture = splitter->capture;
    const ServingStep *limit = step;
    for (int i = 0; limit && i < PERIODS_SEARCHED; i++)
        limit = next_step(capture, limit);

    size_t position = step->position, end = limit ? limit->position : capture->events.count;
    for (Str rest = str_of(stage_names(capture, step->schedule)); rest.len;) {
        Str name = str_split(&rest, ' ');
        for (size_t i = position + 1; i < end; i++) {
            const Event *event = capture->events.at[i];
            if ((event->process == step->worker || event->process == step->schedule->process) &&
                str_equal(serving_text(capture, event->name), name)) {
                add_stage(splitter, stages, event, true);
                position = i;
                break;
            }
        }
    }
}

/* Empty for a step that the capture does not hold whole. */
static Stages stages_of(const Splitter *splitter, const ServingStep *step)
{
    const Serving *capture = splitter->capture;
    const ServingStep *next = next_step(capture, step);
    uint32_t request =
        splitter->request != NO_ROW ? splitter->request : event_member(capture, step->schedule, 0)->request;
    const Event *arrival = NULL, *encoding = NULL, *response = NULL;
    if (splitter->phase == PHASE_PREFILL) {
        arrival = first_of_request(capture, request, "httpReq");
        encoding = first_of_request(capture, request, "encode");
        response = first_of_request(capture, request, "httpRes");
    }

    Stages stages = {0};
    if (!next || step->worker == NO_ROW || (splitter->phase == PHASE_PREFILL && !arrival))
        return stages;

    if (arrival)
        add_stage(splitter, &stages, arrival, false);
    if (encoding)
        add_stage(splitter, &stages, encoding, false);
    add_stage(splitter, &stages, step->schedule, encoding != NULL);
    add_inner_stages(splitter, &stages, step);
    add_gap(splitter, &stages, "AllTime", next->schedule->start_ns);
    if (response)
        add_stage(splitter, &stages, response, false);
    *VEC_ADD(splitter->arena, &stages) =
        (Stage){"AllTime", {step->schedule->start_ns, next->schedule->start_ns}, NULL, false};
    return stages;
}

static void add_row(const Splitter *splitter, const Stage *stage, const Stages *all, Cells *cells)
{
    Arena *arena = splitter->arena;
    Samples times = {0};
    FOR_EACH (other, all)
        if (strcmp(other->name, stage->name) == 0)
            *VEC_ADD(arena, &times) = (double)(other->time_ns.end - other->time_ns.start) / 1e6;

    Distribution spread = DISTRIBUTION_OF(&times);
    const Event *place = stage->place;
    CELLS_ADD(arena, cells, cell_text(stage->name), cell_ms(stage->time_ns.end - stage->time_ns.start),
              cell_real(spread.max), cell_real(spread.min), cell_real(spread.mean),
              cell_real(spread.count > 1 ? sqrt(spread.squares / (double)(spread.count - 1)) : 0),
              cell_known(place ? (double)event_process(splitter->capture, place)->pid : NAN),
              cell_known(place ? (double)place->thread : NAN), cell_whole_ms(stage->time_ns.start),
              cell_whole_ms(stage->time_ns.end),
              stage->shows_ids ? cell_kept(arena, cell_ids(splitter->capture, place)) : cell_null());
}

static bool is_chosen(const Splitter *splitter, const BatchChoice *choice, const Event *schedule)
{
    return schedule->phase == splitter->phase &&
           (choice->request ? event_holds(splitter->capture, schedule, splitter->request)
                            : schedule->member_count == choice->size);
}

static void warn_of_no_batch(const ServingView *view, Phase phase, const char *name, Arena *arena)
{
    Samples sizes = {0};
    FOR_EACH (step, &view->capture->steps)
        if (step->schedule->phase == phase)
            *VEC_ADD(arena, &sizes) = step->schedule->member_count;

    Distribution seen = DISTRIBUTION_OF(&sizes);
    notice(view->notices, NOTICE_WARNING, name,
           "no whole batch matches; the capture has %zu of this phase, of sizes %.0f to %.0f", seen.count, seen.min,
           seen.max);
}

static void split_phase(const ServingView *view, Phase phase, const BatchChoice *choice, Arena *arena)
{
    static const Column columns[] = {
        {"name", NULL},
        {"during_time(ms)", NULL},
        {"max", NULL},
        {"min", NULL},
        {"mean", NULL},
        {"std", NULL},
        {"pid", NULL},
        {"tid", NULL},
        {"start_time(ms)", NULL},
        {"end_time(ms)", NULL},
        {"rid", NULL},
    };
    const Serving *capture = view->capture;
    Splitter splitter = {capture, arena, phase,
                         choice->request ? serving_find_request(capture, str_of(choice->request)) : NO_ROW};
    Stages all = {0};
    size_t shown = 0, found = 0;
    FOR_EACH (step, &capture->steps) {
        Stages stages = found < choice->count && is_chosen(&splitter, choice, step->schedule)
                            ? stages_of(&splitter, step)
                            : (Stages){0};
        FOR_EACH (stage, &stages)
            *VEC_ADD(arena, &all) = *stage;
        shown = shown ? shown : stages.count;
        found += stages.count > 0;
    }

    Cells cells = {0};
    for (size_t i = 0; i < shown; i++)
        add_row(&splitter, &all.at[i], &all, &cells);

    Table table = TABLE_OF_CELLS(arena, phase == PHASE_PREFILL ? "prefill" : "decode", columns, &cells);
    table = phase == PHASE_PREFILL ? table : table_without(arena, &table, "rid");
    write_csv(view, view->folder, &table, arena);
    if (!found)
        warn_of_no_batch(view, phase, table.name, arena);
}

void write_split(const ServingView *view, Arena *arena)
{
    if (batch_is_chosen(&view->options->prefill))
        split_phase(view, PHASE_PREFILL, &view->options->prefill, arena);
    if (batch_is_chosen(&view->options->decode))
        split_phase(view, PHASE_DECODE, &view->options->decode, arena);
}
