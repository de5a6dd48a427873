/* The spans that users ask about: their files, and the statistics on the screen. */
#include "analysis/tally.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/serving/results.h"
#include "table/terminal.h"

enum { SLOWEST_SHOWN = 5, NAME_WIDTH = 30, TABLE_WIDTH = 135 };

typedef VEC(StrId) Names;

/* In the order of their text. */
static Names chosen_names(const ServingView *view, Arena *arena)
{
    static const char *const usual[] = {"forward", "BatchSchedule", "batchFrameworkProcessing"};
    const ServingOptions *options = view->options;
    Names names = {0};
    Map seen = {0};
    for (size_t i = 0; i < COUNT_OF(usual) + options->span_count; i++) {
        StrId name;
        if (interner_find(&view->capture->strings,
                          str_of(i < COUNT_OF(usual) ? usual[i] : options->spans[i - COUNT_OF(usual)]), &name)) {
            if ((*map_at(&seen, arena, name))++ == 0)
                *VEC_ADD(arena, &names) = name;
        } else if (i >= COUNT_OF(usual)) {
            notice(view->notices, NOTICE_WARNING, "--span", "no span is named '%s'",
                   options->spans[i - COUNT_OF(usual)]);
        }
    }
    sort_by_text(&view->capture->strings, names.at, names.count, arena);
    return names;
}

static EventList events_named(const Serving *capture, StrId name, Arena *arena)
{
    EventList events = {0};
    FOR_EACH (event, &capture->events)
        if ((*event)->name == name)
            *VEC_ADD(arena, &events) = *event;
    return events;
}

static void fill_span(const void *source, size_t row, Cell *cells)
{
    const EventRows *rows = source;
    const Event *event = rows->events.at[row];
    const Process *process = event_process(rows->capture, event);
    ROW(cells, cell_str(serving_text(rows->capture, event->name)), cell_date(event->start_ns, DATE_MICROSECONDS),
        cell_date(event->end_ns, DATE_MICROSECONDS), cell_decimal((event_duration(event) + 500) / 1000, 3),
        cell_str(process_host(rows->capture, process)), cell_int(process->pid));
}

void write_span_files(const ServingView *view, Arena *arena)
{
    static const Column columns[] = {
        {"span_name", NULL},       {"start_datetime", NULL}, {"end_datetime", NULL},
        {"during_time(ms)", NULL}, {"hostname", NULL},       {"pid", NULL},
    };
    Names names = chosen_names(view, arena);
    FOR_EACH (name, &names) {
        EventRows rows = {view->capture, events_named(view->capture, *name, arena)};
        Table table = TABLE(file_name_for(arena, serving_text(view->capture, *name)), columns, rows.events.count,
                            fill_span, &rows);
        write_csv(view, path_join(arena, view->folder, "span_info"), &table, arena);
    }
}

typedef struct {
    const Serving *capture;
    Arena arena;
    Buffer *out;
    uint32_t slowest[SLOWEST_SHOWN];
    size_t slowest_count;
} Printer;

static void print_rule(Buffer *out)
{
    buffer_repeat(out, '-', TABLE_WIDTH);
    buffer_char(out, '\n');
}

static void print_name(Buffer *out, Str name)
{
    buffer_text(out, "| ");
    terminal_text(out, name);
    buffer_repeat(out, ' ', NAME_WIDTH - MIN(terminal_width(name), (size_t)NAME_WIDTH));
}

static void print_header(Buffer *out, Str label)
{
    print_rule(out);
    print_name(out, label);
    buffer_printf(out, " | %10s | %10s | %10s | %10s | %10s | %10s | %20s |\n", "min(ms)", "avg(ms)", "P50(ms)",
                  "P90(ms)", "P99(ms)", "max(ms)", "total(ms)");
    print_rule(out);
}

static void print_row(Buffer *out, Str name, Samples *milliseconds)
{
    Distribution times = DISTRIBUTION_OF(milliseconds);
    if (!times.count)
        return;

    print_name(out, name);
    buffer_printf(out, " | %10.2f | %10.2f | %10.2f | %10.2f | %10.2f | %10.2f | %20.2f |\n", times.min, times.mean,
                  times.p50, times.p90, times.p99, times.max, times.total);
}

/* Milliseconds: first those of all requests, then those of each slow one. */
typedef struct {
    Arena arena;
    Samples rows[1 + SLOWEST_SHOWN];
} RequestTimes;

static void add_time(const Printer *printer, RequestTimes *times, uint32_t request, int64_t ns)
{
    for (size_t row = 0; row <= printer->slowest_count; row++)
        if (!row || request == printer->slowest[row - 1])
            *VEC_ADD(&times->arena, &times->rows[row]) = (double)ns / 1e6;
}

/* It frees the times. */
static void print_by_request(Printer *printer, const char *heading, const char *label, RequestTimes *times)
{
    if (times->rows[0].count) {
        buffer_text(printer->out, heading);
        print_header(printer->out, str_of(label));
        for (size_t row = 0; row <= printer->slowest_count; row++)
            print_row(printer->out,
                      row ? serving_request_id(printer->capture, printer->slowest[row - 1]) : str_of("ALL"),
                      &times->rows[row]);
        print_rule(printer->out);
    }
    arena_free(&times->arena);
}

/* Adds up, for each request, the times from one forward's end to the next in the same process. With `gaps`, it
 * collects the pauses between them instead. */
static void follow_forwards(const Printer *printer, const EventList *forwards, Tally *paces, RequestTimes *gaps)
{
    Arena arena = {0};
    Map latest = {0}; /* Positions, plus one. */
    for (uint32_t at = 0; at < forwards->count; at++) {
        const Event *event = forwards->at[at];
        for (size_t i = 0; i < event->member_count; i++) {
            uint32_t request = event_member(printer->capture, event, i)->request;
            uint32_t *position = map_at(&latest, &arena, key_of_pair(event->process, request));
            const Event *before = *position ? forwards->at[*position - 1] : NULL;
            *position = at + 1;

            if (before && !gaps)
                tally_add(&paces[request], (double)(event->end_ns - before->end_ns));
            if (before && gaps && event->start_ns > before->end_ns)
                add_time(printer, gaps, request, event->start_ns - before->end_ns);
        }
    }
    arena_free(&arena);
}

static void find_slowest(Printer *printer, const EventList *forwards)
{
    size_t count = printer->capture->requests.count;
    Tally *paces = ARENA_ARRAY(&printer->arena, Tally, count);
    follow_forwards(printer, forwards, paces, NULL);

    VEC(SortEntry) order = {0};
    for (uint32_t request = 0; request < count; request++)
        if (paces[request].count)
            *VEC_ADD(&printer->arena, &order) = (SortEntry){sort_key_descending(tally_mean(&paces[request])), request};
    sort_entries(order.at, order.count);
    for (; printer->slowest_count < MIN(order.count, (size_t)SLOWEST_SHOWN); printer->slowest_count++)
        printer->slowest[printer->slowest_count] = order.at[printer->slowest_count].item;
}

static void print_members(Printer *printer, const EventList *events)
{
    RequestTimes times = {0};
    FOR_EACH (event, events)
        for (size_t i = 0; i < (*event)->member_count; i++)
            add_time(printer, &times, event_member(printer->capture, *event, i)->request, event_duration(*event));

    const char *name = events->count ? serving_text(printer->capture, events->at[0]->name).at : "";
    print_by_request(printer, "", arena_printf(&printer->arena, "Span:%s", name), &times);
}

static void print_requests(Printer *printer)
{
    EventList forwards = {0}, schedules = {0};
    FOR_EACH (event, &printer->capture->events)
        if ((*event)->kind == EVENT_FORWARD || (*event)->kind == EVENT_SCHEDULE)
            *VEC_ADD(&printer->arena, (*event)->kind == EVENT_FORWARD ? &forwards : &schedules) = *event;

    find_slowest(printer, &forwards);
    if (!printer->slowest_count)
        return;

    buffer_text(printer->out, "\n=== Request Statistics ===\n");
    print_members(printer, &forwards);
    print_members(printer, &schedules);

    RequestTimes gaps = {0};
    follow_forwards(printer, &forwards, NULL, &gaps);
    print_by_request(printer, "\n=== Bubble Statistics ===\n", "", &gaps);
}

void print_statistics(const ServingView *view, Buffer *out)
{
    Printer printer = {view->capture, .out = out};
    Names names = chosen_names(view, &printer.arena);
    if (names.count) {
        buffer_text(out, "=== Span Statistics ===\n");
        print_header(out, str_of("Category of span"));
        FOR_EACH (name, &names) {
            Samples times = {0};
            FOR_EACH (event, &view->capture->events)
                if ((*event)->name == *name)
                    *VEC_ADD(&printer.arena, &times) = (double)event_duration(*event) / 1e6;
            print_row(out, serving_text(view->capture, *name), &times);
        }
        print_rule(out);
        print_requests(&printer);
        buffer_char(out, '\n');
    }
    arena_free(&printer.arena);
}
