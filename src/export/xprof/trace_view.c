/* What the timeline's writers share. */
#include "base/sort.h"
#include "capture/xplane_layout.h"
#include "export/xprof/trace.h"

enum { ROWS_PER_CHUNK = 2048, MOST_TWINS = 256 };

const char *trace_context_name(unsigned context)
{
    static const char *const names[] = {"",
                                        "",
                                        "tf_exec",
                                        "tfrt_exec",
                                        "batch_sched",
                                        "PjRt",
                                        "as_batch_sched",
                                        "tfrt_rt",
                                        "tpu_embed",
                                        "gpu_launch",
                                        "batcher",
                                        "tpu_stream",
                                        "tpu_launch",
                                        "pathways_exec",
                                        "pjrt_library_call",
                                        "threadpool_event",
                                        "jax_serving",
                                        "sparsecore_offload"};
    return context < COUNT_OF(names) ? names[context] : "";
}

/* The track, and how many such slices precede it there. That is far shorter in a reply than the row would be. */
uint64_t trace_unique_id(const TracePick *pick, size_t place)
{
    const Profile *profile = &pick->host->trace->profile;
    const Slice *own = &profile->slices.at[pick->rows.at[place].row];
    uint64_t twins = 0;
    for (size_t i = 1; i <= MIN(place, (size_t)MOST_TWINS) && pick->rows.at[place - i].start_ps == own->start_ps; i++) {
        const Slice *other = &profile->slices.at[pick->rows.at[place - i].row];
        twins += other->end_ps == own->end_ps && other->name == own->name;
    }
    return pick->track + twins * profile->tracks.count;
}

void trace_full_span(const TraceView *view, uint64_t *start_ps, uint64_t *end_ps)
{
    *start_ps = UINT64_MAX;
    *end_ps = 0;
    FOR_EACH (host, &view->hosts) {
        Interval span = host->trace->index.span;
        if (span.start <= span.end) {
            *start_ps = MIN(*start_ps, trace_time(host->trace, span.start));
            *end_ps = MAX(*end_ps, trace_time(host->trace, span.end));
        }
    }
    *start_ps = MIN(*start_ps, *end_ps);
}

bool trace_has_tpu(const TraceView *view)
{
    FOR_EACH (host, &view->hosts)
        FOR_EACH (process, &host->trace->shown.processes)
            if (process->has_dma)
                return true;
    return false;
}

/* Of two planes or lines with one number, the later gives the name. */
TraceProcesses trace_processes(const TraceView *view, bool with_host, Arena *arena)
{
    TraceProcesses processes = {0};
    Map numbers = {0};
    FOR_EACH (host, &view->hosts) {
        FOR_EACH (process, &host->trace->shown.processes) {
            Str name = profile_text(&host->trace->profile, process->name);
            if (with_host && host->path)
                name = str_of(arena_printf(arena, "%.*s %s", STR_ARGS(xplane_host_name(host->path)), name.at));

            uint32_t pid = host->pid_base + process->pid, number = map_number(&numbers, arena, pid);
            *(number < processes.count ? &processes.at[number] : VEC_ADD(arena, &processes)) =
                (TraceProcess){pid, .name = name};
        }
    }

    FOR_EACH (pick, &view->picks) {
        TraceProcess *process = &processes.at[map_find_number(&numbers, pick->pid)];
        if (pick_is_counter(pick))
            continue;

        process->threads.count -= process->threads.count && (*VEC_LAST(&process->threads))->tid == pick->tid;
        *VEC_ADD(arena, &process->threads) = pick;
    }
    VEC_SORT_BY(&processes, pid);
    return processes;
}

TraceChunks trace_chunks(const TraceView *view, Arena *arena)
{
    TraceChunks chunks = {0};
    FOR_EACH (pick, &view->picks)
        for (size_t first = 0; first < pick->rows.count; first += ROWS_PER_CHUNK)
            *VEC_ADD(arena, &chunks) = (TraceChunk){pick, first, MIN(first + ROWS_PER_CHUNK, pick->rows.count)};
    return chunks;
}
