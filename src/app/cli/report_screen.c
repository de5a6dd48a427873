#include "app/cli/report_screen.h"

#include <inttypes.h>

#include <math.h>

#include "app/cli/console.h"
#include "base/sort.h"
#include "table/terminal.h"

enum { MOST_DEVICES_SHOWN = 8, LONGEST_NAME = 48, BAR_WIDTH = 24, INDENT = 2 };

static const struct {
    TimePart part;
    const char *label, *heading;
} shown_parts[] = {
    {TIME_COMPUTE, "compute", "Compute"},
    {TIME_EXPOSED_COMMUNICATION, "exposed communication", "Exposed comm."},
    {TIME_TRANSFER, "transfers", "Transfers"},
    {TIME_IDLE, "idle", "Idle"},
};

typedef struct {
    Arena arena;
    const Summary *summary;
    Buffer *out;
    VEC(Column) columns;
    VEC(Cell) cells;
} Screen;

static void add_column(Screen *screen, const char *name)
{
    *VEC_ADD(&screen->arena, &screen->columns) = (Column){name, NULL};
}

static void add_cell(Screen *screen, const char *text)
{
    *VEC_ADD(&screen->arena, &screen->cells) = cell_text(text);
}

/* Prints the columns and cells that were added, and forgets them. */
static void print_table(Screen *screen, bool with_header)
{
    size_t width = screen->columns.count;
    Table table =
        table_of_cells(&screen->arena, "", screen->columns.at, width, screen->cells.at, screen->cells.count / width);
    TerminalLayout layout = {
        .colour = console_has_colour(), .indent = INDENT, .longest_text = LONGEST_NAME, .headless = !with_header};

    table_terminal_rows(&table, &layout, screen->out);
    screen->columns.count = screen->cells.count = 0;
}

static void print_heading(Screen *screen, const char *title, const char *remark)
{
    buffer_printf(screen->out, "%s%s", screen->out->len ? "\n" : "", console_style(STYLE_BOLD));
    terminal_text(screen->out, str_of(title));
    buffer_text(screen->out, console_style(STYLE_PLAIN));
    buffer_text(screen->out, *remark ? "  " : "");
    terminal_text(screen->out, str_of(remark));
    buffer_char(screen->out, '\n');
}

static const char *text_of(const Screen *screen, StrId id)
{
    return interned(&screen->summary->strings, id).at;
}

static const char *duration(Screen *screen, double picoseconds)
{
    return readable_duration(&screen->arena, picoseconds);
}

static const char *percent(Screen *screen, double part, double whole)
{
    return arena_printf(&screen->arena, "%.1f%%", whole > 0 ? part / whole * 100 : 0);
}

static const char *bar(Screen *screen, double part, double whole)
{
    static const char full[BAR_WIDTH + 1] = "########################";
    int length = whole > 0 ? (int)lround(part / whole * (double)BAR_WIDTH) : 0;
    return arena_printf(&screen->arena, "%.*s", length, full);
}

static const char *counted(Screen *screen, uint64_t count, const char *noun)
{
    return arena_printf(&screen->arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* Its mean step where it has steps, and else all of its active time. */
static TimeShares typical_time(const DeviceSummary *device)
{
    if (!device->steps.count)
        return device->active;

    TimeShares mean = {.total = tally_mean(&device->steps)};
    for (TimePart part = 0; part < TIME_PARTS; part++)
        mean.parts[part] = device->in_steps.parts[part] / (double)device->steps.count;
    return mean;
}

static const char *describe_steps(Screen *screen, const DeviceSummary *device)
{
    const Tally *steps = &device->steps;
    if (!steps->count)
        return "from the first operator to the last; the profile marks no steps";
    if (steps->count == 1)
        return "of the only step";

    const char *gap = device->between_steps_ps > 0 ? arena_printf(&screen->arena, ", with %s between steps",
                                                                  duration(screen, device_step_gap_ps(device)))
                                                   : "";
    return arena_printf(&screen->arena, "mean of %" PRIu64 " steps from %s to %s%s", steps->count,
                        duration(screen, steps->min), duration(screen, steps->max), gap);
}

static const char *device_label(Screen *screen, const DeviceSummary *device)
{
    const char *rank = device->rank == NO_VALUE ? "" : arena_printf(&screen->arena, "rank %" PRId64 ", ", device->rank);
    return arena_printf(&screen->arena, "%sdevice %" PRId64, rank, device->number);
}

static void print_one_device(Screen *screen, const DeviceSummary *device)
{
    const char *host = text_of(screen, device->host);
    print_heading(screen, text_of(screen, device->name),
                  arena_printf(&screen->arena, "%s%s%s, %s", device_label(screen, device), *host ? " on " : "", host,
                               counted(screen, device->op_count, "operator run")));
    if (!device->op_count && !device->steps.count)
        return;

    TimeShares time = typical_time(device);
    const char *title = arena_printf(&screen->arena, "%s %s", device->steps.count ? "Step time" : "Device time",
                                     duration(screen, time.total));
    print_heading(screen, title, describe_steps(screen, device));

    for (size_t i = 0; i < 4; i++)
        add_column(screen, "");
    for (size_t i = 0; i < COUNT_OF(shown_parts); i++) {
        double part = time.parts[shown_parts[i].part];
        add_cell(screen, shown_parts[i].label);
        add_cell(screen, duration(screen, part));
        add_cell(screen, percent(screen, part, time.total));
        add_cell(screen, bar(screen, part, time.total));
    }
    print_table(screen, false);

    if (device->peak_memory_bytes != NO_VALUE)
        print_heading(screen,
                      arena_printf(&screen->arena, "Peak memory %s",
                                   readable_size(&screen->arena, (double)device->peak_memory_bytes)),
                      "");
}

static void add_device_row(Screen *screen, const DeviceSummary *device, bool with_memory)
{
    TimeShares time = typical_time(device);
    const char *label = device_label(screen, device);
    if (screen->summary->capture_count > 1 && device->rank == NO_VALUE)
        label = arena_printf(&screen->arena, "%s of %s", label, path_name(text_of(screen, device->path)));

    add_cell(screen, label);
    add_cell(screen, text_of(screen, device->name));
    add_cell(screen, device->steps.count ? arena_printf(&screen->arena, "%" PRIu64, device->steps.count) : "");
    add_cell(screen, duration(screen, time.total));
    for (size_t i = 0; i < COUNT_OF(shown_parts); i++)
        add_cell(screen, percent(screen, time.parts[shown_parts[i].part], time.total));

    if (with_memory)
        add_cell(screen, device->peak_memory_bytes == NO_VALUE
                             ? ""
                             : readable_size(&screen->arena, (double)device->peak_memory_bytes));
}

/* When they do not all fit, the ones that compute least and most are those worth seeing. */
static const bool *choose_devices(Screen *screen)
{
    size_t count = screen->summary->devices.count;
    SortEntry *order = ARENA_ARRAY(&screen->arena, SortEntry, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] =
            (SortEntry){sort_key_descending(typical_time(&screen->summary->devices.at[i]).parts[TIME_COMPUTE]), i};
    sort_entries(order, count);

    bool *chosen = ARENA_ARRAY(&screen->arena, bool, count);
    for (size_t i = 0; i < count; i++)
        chosen[order[i].item] = i < MOST_DEVICES_SHOWN / 2 || count - i <= MOST_DEVICES_SHOWN / 2;
    return chosen;
}

static void print_devices(Screen *screen)
{
    const Summary *summary = screen->summary;
    const bool *chosen = choose_devices(screen);
    bool with_memory = false;
    FOR_EACH (device, &summary->devices)
        with_memory |= device->peak_memory_bytes != NO_VALUE;

    print_heading(screen, counted(screen, summary->devices.count, "device"),
                  summary->devices.count > MOST_DEVICES_SHOWN
                      ? "the four that compute most, and least; --json lists all"
                      : "time is the mean step, or all active time without steps");
    add_column(screen, "Device");
    add_column(screen, "Chip");
    add_column(screen, "Steps");
    add_column(screen, "Time");
    for (size_t i = 0; i < COUNT_OF(shown_parts); i++)
        add_column(screen, shown_parts[i].heading);
    if (with_memory)
        add_column(screen, "Peak memory");

    for (size_t i = 0; i < summary->devices.count; i++)
        if (chosen[i])
            add_device_row(screen, &summary->devices.at[i], with_memory);
    print_table(screen, true);
}

static void print_operators(Screen *screen, size_t top)
{
    static const char *const names[] = {"Operator", "Kind", "Runs", "Total", "Mean", "Share"};
    const Summary *summary = screen->summary;
    size_t count = summary->ops.groups.count;
    double total = tallies_total(&summary->ops);

    print_heading(screen, "Top operators",
                  count > top ? arena_printf(&screen->arena, "%zu of %zu, by device time", top, count)
                              : "by device time");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_column(screen, names[i]);

    for (const Tally *op = summary->ops.groups.at; op < summary->ops.groups.at + MIN(top, count); op++) {
        add_cell(screen, summary_op_name(summary, op).at);
        add_cell(screen, summary_op_kind(summary, op).at);
        add_cell(screen, arena_printf(&screen->arena, "%" PRIu64, op->count));
        add_cell(screen, duration(screen, op->total));
        add_cell(screen, duration(screen, tally_mean(op)));
        add_cell(screen, percent(screen, op->total, total));
    }
    print_table(screen, true);
}

static void print_latencies(Screen *screen, const Service *service)
{
    static const char *const names[] = {"", "P50", "P90", "P99", "Max", "Mean"};
    static const char *const labels[LATENCY_KINDS] = {"first token", "each later token", "whole request",
                                                      "waiting in queues", "longest token gap"};
    print_heading(screen, "Latency", "");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_column(screen, names[i]);

    for (Latency kind = 0; kind < LATENCY_KINDS; kind++) {
        const Distribution *times = &service->latencies[kind];
        const double figures[] = {times->p50, times->p90, times->p99, times->max, times->mean};
        add_cell(screen, labels[kind]);
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            add_cell(screen, times->count ? duration(screen, figures[i]) : "-");
    }
    print_table(screen, true);
}

static void print_service(Screen *screen, const Service *service)
{
    Arena *arena = &screen->arena;
    print_heading(
        screen, counted(screen, service->requests, "request"),
        arena_printf(arena, "%zu complete, over %s", service->complete, duration(screen, service->seconds * 1e12)));
    print_latencies(screen, service);

    print_heading(screen, "Throughput",
                  arena_printf(arena, "%.1f requests/s, %.0f input and %.0f output tokens/s",
                               service_rate(service, (double)service->complete),
                               service_rate(service, service->input_tokens),
                               service_rate(service, service->output_tokens)));
    if (screen->summary->objective.is_set)
        print_heading(screen, "Goodput",
                      arena_printf(arena, "%.1f requests/s; %s of complete requests meet the objective",
                                   service_rate(service, (double)service->good),
                                   percent(screen, (double)service->good, (double)service->complete)));
    print_heading(screen, "Batches",
                  arena_printf(arena, "%zu, of %.1f requests on average and %.0f at most", service->batch_size.count,
                               service->batch_size.mean, service->batch_size.max));

    const Distribution *use = &service->cache_use;
    const char *filled = use->count ? arena_printf(arena, "%s used at the median, %s at the peak",
                                                   percent(screen, use->p50, 1), percent(screen, use->max, 1))
                                    : "its size is not recorded";
    print_heading(screen, "KV cache",
                  arena_printf(arena, "%s; %s, %s", filled,
                               counted(screen, (uint64_t)service->preemptions, "preemption"),
                               counted(screen, (uint64_t)service->swaps, "swap")));
}

void report_screen(Buffer *out, const Summary *summary, size_t top, bool partial)
{
    Screen screen = {.summary = summary, .out = out};
    if (summary->has_service)
        print_service(&screen, &summary->service);
    if (summary->devices.count == 1)
        print_one_device(&screen, &summary->devices.at[0]);
    else if (summary->devices.count)
        print_devices(&screen);

    if (!summary->ops.groups.count && !summary->has_service)
        print_heading(&screen, "The profile lists no operator on a device", "");
    else if (top && summary->ops.groups.count)
        print_operators(&screen, top);

    if (partial)
        print_heading(&screen, "Partial", "part of the input is damaged or missing, so these figures may be too low");
    arena_free(&screen.arena);
}
