/* An LLM server's part of a report, and the story of one request. */
#include "app/cli/report_screen.h"

static void print_latencies(Screen *screen, const Service *service)
{
    screen_heading(screen, "Latency", "");
    SCREEN_COLUMNS(screen, "", "P50", "P90", "P99", "Max", "Mean");

    for (Latency kind = 0; kind < LATENCY_KINDS; kind++) {
        const Distribution *times = &service->latencies[kind];
        const double figures[] = {times->p50, times->p90, times->p99, times->max, times->mean};
        SCREEN_CELLS(screen, latency_label(kind));
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            SCREEN_CELLS(screen, times->count ? screen_duration(screen, figures[i]) : "-");
    }
    screen_table(screen, true);
}

void service_screen(Screen *screen, const Summary *summary)
{
    const Service *service = &summary->service;
    Arena *arena = &screen->arena;
    print_latencies(screen, service);

    screen_heading(screen, "Throughput",
                   arena_printf(arena, "%.1f requests/s, %.0f input and %.0f output tokens/s",
                                service_rate(service, (double)service->complete),
                                service_rate(service, service->input_tokens),
                                service_rate(service, service->output_tokens)));
    if (summary->objective.is_set)
        screen_heading(screen, "Goodput",
                       arena_printf(arena, "%.1f requests/s; %s of complete requests meet the objective",
                                    service_rate(service, (double)service->good),
                                    screen_percent(screen, (double)service->good, (double)service->complete)));
    screen_heading(screen, "Batches",
                   arena_printf(arena, "%zu, of %.1f requests on average and %.0f at most", service->batch_size.count,
                                service->batch_size.mean, service->batch_size.max));

    const Distribution *use = &service->cache_use;
    const char *filled = use->count
                             ? arena_printf(arena, "%s used at the median, %s at the peak",
                                            screen_percent(screen, use->p50, 1), screen_percent(screen, use->max, 1))
                             : "its size is not recorded";
    screen_heading(screen, "KV cache",
                   arena_printf(arena, "%s; %s, %s", filled,
                                screen_count(screen, (uint64_t)service->preemptions, "preemption"),
                                screen_count(screen, (uint64_t)service->swaps, "swap")));
}

void request_screen(Buffer *out, const Profile *profile, const RequestStory *story)
{
    Screen screen = {.out = out};
    double whole_ps = (double)(story->request->end_ps - story->request->start_ps);
    screen_heading(&screen, SCREEN_TEXT(&screen, "Request %s", profile_text(profile, story->request->name).at),
                   SCREEN_TEXT(&screen, "%s, slower than %zu of the other %zu; the median is %s",
                               screen_duration(&screen, whole_ps), story->faster, story->complete,
                               screen_duration(&screen, story->usual_latency_ps)));
    screen_explanation(&screen, story->verdict, story->advice, story->sql);

    buffer_char(out, '\n');
    SCREEN_COLUMNS(&screen, "", "Median", "This one", "Share", "");
    for (RequestPhase phase = 0; phase < REQUEST_PHASES; phase++) {
        double own_ps = story->own_ps[phase];
        if (own_ps > 0 || story->usual_ps[phase] > 0)
            SCREEN_CELLS(&screen, request_phase_label(phase), screen_duration(&screen, story->usual_ps[phase]),
                         screen_duration(&screen, own_ps), screen_percent(&screen, own_ps, whole_ps),
                         screen_bar(&screen, own_ps, whole_ps));
    }
    screen_table(&screen, true);
    arena_free(&screen.arena);
}
