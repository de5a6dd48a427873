/* Reads a raw capture: CANN's side and the framework's at once, then the clock, then the joins. */
#include "base/number.h"
#include "base/pool.h"
#include "base/sort.h"
#include "import/framework/reading.h"

void framework_init(Framework *capture)
{
    *capture = (Framework){.settings.rank = -1};
    interner_init(&capture->strings, &capture->arena);
    msprof_init(&capture->cann);
}

void framework_free(Framework *capture)
{
    msprof_free(&capture->cann);
    arena_free(&capture->arena);
}

bool framework_open(Framework *capture, const char *path, Notices *notices, Error *err)
{
    capture->is_framework = true;
    if (!framework_list(&capture->arena, path, &capture->layout, err))
        return false;

    Error damage;
    if (!framework_read_settings(&capture->layout, &capture->settings, &damage))
        notice_error(notices, capture->layout.info_path, "", &damage);
    return true;
}

void framework_report_unstopped(Framework *capture, Notices *notices)
{
    if (!capture->layout.info_path)
        notice(notices, NOTICE_DAMAGE, path_join(&capture->arena, capture->layout.path, "profiler_info.json"),
               "missing: collection did not stop normally");
}

static bool has_raw_cann(Framework *capture)
{
    MsprofLayout layout;
    Error ignored; /* If it cannot be listed, reading it will say why. */
    return capture->layout.cann_path && (!msprof_list(&capture->arena, capture->layout.cann_path, &layout, &ignored) ||
                                         msprof_has_raw_data(&layout));
}

bool framework_has_raw_data(Framework *capture)
{
    bool has_host = capture->layout.has_host_data, has_device = has_raw_cann(capture);
    return (has_host || has_device) && (has_host || !capture->settings.on_host) &&
           (has_device || !capture->settings.on_device);
}

typedef struct {
    Framework *capture;
    const MsprofOptions *options;
    Notices *notices;
    Error cann_failure;
} Job;

static void read_host(Job *job)
{
    static void (*const readers[])(HostReader *) = {torch_read_operators, torch_read_queue, torch_read_python,
                                                    torch_read_memory, mindspore_read};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        HostReader reader = {.capture = job->capture, .notices = job->notices};
        readers[i](&reader);
        arena_free(&reader.scratch);
    }
}

static void read_cann(Job *job)
{
    Framework *capture = job->capture;
    const char *path = capture->layout.cann_path;
    msprof_free(&capture->cann);
    capture->has_cann = msprof_read(&capture->cann, path, job->options, job->notices, &job->cann_failure);
    if (capture->has_cann) {
        capture->overlap = msprof_overlap(&capture->cann, &capture->cann.arena);
        return;
    }

    notice_error(job->notices, path, "left out: ", &job->cann_failure);
    msprof_free(&capture->cann);
    msprof_init(&capture->cann);
}

static void read_side(void *context, size_t index)
{
    Job *job = context;
    if (index == 0)
        read_host(job);
    else if (job->capture->has_cann)
        read_cann(job);
}

typedef struct {
    bool counts_ticks, rounds;
    double ns_per_tick;
    int64_t ticks, monotonic_ns, to_unix_ns;
} HostClock;

/* CANN's reading of the clocks counts where there is one, so that both sides share a time axis. */
static HostClock host_clock(const Framework *capture)
{
    const FrameworkSettings *settings = &capture->settings;
    const Clock *cann = capture->has_cann ? &capture->cann.host_clock : NULL;
    double mhz = cann && cann->mhz > 0 ? cann->mhz : settings->tick_mhz >= 1e-3 ? settings->tick_mhz : 100;

    return (HostClock){
        .counts_ticks = settings->counts_ticks || (!settings->known && cann && cann->mhz > 0),
        .rounds = framework_is_mindspore(capture),
        .ns_per_tick = 1000 / mhz,
        .ticks = cann ? (int64_t)cann->ticks : settings->start_ticks,
        .monotonic_ns = cann ? capture->cann.host_clock_read_ns : believable_time(settings->start_monotonic_ns),
        .to_unix_ns = cann ? cann->to_unix_ns
                           : believable_time(settings->end_unix_ns) - believable_time(settings->end_monotonic_ns),
    };
}

static int64_t unix_ns(const HostClock *clock, int64_t ticks)
{
    if (!clock->counts_ticks)
        return believable_time(believable_time(ticks) + clock->to_unix_ns);

    double since_ns = (double)(int64_t)((uint64_t)ticks - (uint64_t)clock->ticks) * clock->ns_per_tick;
    int64_t monotonic_ns = clock->monotonic_ns + truncate_to_int(clock->rounds ? rint(since_ns) : since_ns);
    return believable_time(believable_time(monotonic_ns) + clock->to_unix_ns);
}

static void convert_span(const HostClock *clock, int64_t *start, int64_t *end)
{
    *start = unix_ns(clock, *start);
    *end = unix_ns(clock, *end);
    *end = MAX(*start, *end);
}

/* MindSpore's memory records and CPU kernels are in Unix time already. */
static void convert_times(Framework *capture)
{
    HostClock clock = host_clock(capture);
    FOR_EACH (op, &capture->ops)
        if (op->kind != HOST_CPU_KERNEL)
            convert_span(&clock, &op->start_ns, &op->end_ns);
    FOR_EACH (span, &capture->enqueues)
        convert_span(&clock, &span->start_ns, &span->end_ns);
    FOR_EACH (span, &capture->dequeues)
        convert_span(&clock, &span->start_ns, &span->end_ns);
    FOR_EACH (frame, &capture->frames)
        convert_span(&clock, &frame->start_ns, &frame->end_ns);
    FOR_EACH (collection, &capture->collections)
        convert_span(&clock, &collection->start, &collection->end);
    FOR_EACH (event, &capture->dataset)
        convert_span(&clock, &event->time_ns.start, &event->time_ns.end);

    FOR_EACH (record, &capture->memory)
        record->time_ns = framework_is_mindspore(capture) ? record->time_ns : unix_ns(&clock, record->time_ns);
    VEC_SORT_BY(&capture->memory, time_ns);
    VEC_SORT_BY(&capture->memory_changes, time_ns);
}

void framework_span_host(Framework *capture)
{
    Interval span = INTERVAL_NONE;
    for (size_t i = 0; !capture->cann.start_ns && i < capture->ops.count; i++)
        span = interval_cover(span, (Interval){capture->ops.at[i].start_ns, capture->ops.at[i].end_ns});

    if (span.start <= span.end) {
        capture->cann.start_ns = span.start;
        capture->cann.end_ns = span.end;
    }
}

static void report_missing_parts(Framework *capture, Notices *notices)
{
    const FrameworkLayout *layout = &capture->layout;
    const char *operators = layout->files[framework_is_mindspore(capture) ? MINDSPORE_EVENTS : TORCH_OPERATORS];
    if (capture->settings.on_host && !operators)
        notice(notices, NOTICE_DAMAGE, path_join(&capture->arena, layout->path, "FRAMEWORK"),
               "has no op_range file, although the profiler recorded the CPU");
    if (capture->settings.on_device && !capture->has_cann)
        notice(notices, NOTICE_DAMAGE, layout->path,
               "has no raw data in a PROF_* folder, although the profiler recorded the NPU");

    FOR_EACH (path, &layout->undecoded)
        notice(notices, NOTICE_WARNING, *path, "skipped: %s",
               path_is_folder(*path) ? "a capture has one PROF_* folder" : "anyprof does not decode this kind of file");
}

/* The file of the task queue is absent when that is off. Then operators launch on their own threads. */
static void report_missing_queue(Framework *capture, Notices *notices)
{
    if (framework_is_mindspore(capture) || capture->layout.files[TORCH_QUEUE_MARKS] || !capture->ops.count)
        return;

    Map threads = {0};
    FOR_EACH (op, &capture->ops)
        *map_at(&threads, &capture->arena, op->thread) = 1;

    bool any_launch = false;
    for (const WorkCause *cause = capture->causes; cause < capture->causes + msprof_work_count(&capture->cann);
         cause++) {
        if (cause->launch_ns != NO_VALUE && map_get(&threads, cause->thread))
            return;
        any_launch |= cause->launch_ns != NO_VALUE;
    }

    if (any_launch)
        notice(notices, NOTICE_DAMAGE, capture->layout.files[TORCH_OPERATORS],
               "has no torch.op_mark beside it, although a task queue launched the kernels");
}

bool framework_read(Framework *capture, const MsprofOptions *options, Notices *notices, Error *err)
{
    capture->has_cann = has_raw_cann(capture);
    if (!capture->has_cann && !capture->layout.has_host_data)
        return error_set(err, STATUS_INVALID, "%s: has no raw data, in FRAMEWORK or in a PROF_* folder",
                         capture->layout.path);

    Job job = {.capture = capture, .options = options, .notices = notices};
    report_missing_parts(capture, notices);
    parallel_for(2, read_side, &job);
    if (!capture->has_cann && !capture->layout.has_host_data) {
        *err = job.cann_failure;
        return false;
    }

    if (!capture->settings.known && capture->has_cann && !capture->cann.level_zero)
        capture->settings.level = PROFILER_LEVEL_1;

    convert_times(capture);
    framework_span_host(capture);
    join_host(capture);
    join_device(capture);
    steps_derive(capture);
    report_missing_queue(capture, notices);
    return true;
}
