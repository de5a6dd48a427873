/* Adds what the framework knows to what the model already has from CANN. */
#include "import/framework/reading.h"

typedef struct {
    const Framework *capture;
    Profile *profile;
    Arena scratch;
    uint32_t capture_row;
    size_t first_device;
    StringCopier texts;
    Map threads;
} Filler;

static StrId text_of(Filler *filler, StrId id)
{
    return string_copied(&filler->texts, id);
}

static StrId word(Filler *filler, const char *text)
{
    return intern_text(&filler->profile->strings, text);
}

static int64_t time_of(const Filler *filler, int64_t unix_ns)
{
    return profile_time_ps(filler->profile, unix_ns);
}

/* Memory records can name a device that CANN did not record. */
static uint32_t device_row(Filler *filler, int number)
{
    Profile *profile = filler->profile;
    for (size_t row = filler->first_device; row < profile->devices.count; row++)
        if (profile->devices.at[row].number == number)
            return (uint32_t)row;
    return PROFILE_ADD(
        profile, devices,
        (Device){filler->capture_row, word(filler, "Ascend"), word(filler, "Huawei"), number, .cores = NO_VALUE});
}

static uint32_t add_slice(Filler *filler, uint32_t thread, StrId name, StrId category, Interval time_ns)
{
    uint32_t *track = map_at(&filler->threads, &filler->scratch, thread);
    if (!*track) {
        StrId label = word(filler, arena_printf(&filler->scratch, "Thread %u", thread));
        *track =
            PROFILE_ADD(filler->profile, tracks, (Track){filler->capture_row, NO_ROW, label, KIND_THREAD, thread}) + 1;
    }
    return PROFILE_ADD(
        filler->profile, slices,
        (Slice){time_of(filler, time_ns.start), time_of(filler, time_ns.end), *track - 1, name, .category = category});
}

static void add_operators(Filler *filler, const uint32_t *op_of_work)
{
    const Framework *capture = filler->capture;
    Profile *profile = filler->profile;
    StrId cpu_op = word(filler, "cpu_op"), python = word(filler, "python_function");
    uint32_t *slices = ARENA_ARRAY(&filler->scratch, uint32_t, capture->ops.count);

    FOR_EACH (op, &capture->ops)
        if (op->kind != HOST_FLOW_START)
            slices[op - capture->ops.at] =
                add_slice(filler, op->thread, text_of(filler, op->name), op->kind == HOST_PYTHON ? python : cpu_op,
                          (Interval){op->start_ns, op->end_ns});
    FOR_EACH (frame, &capture->frames)
        add_slice(filler, frame->thread, text_of(filler, frame->name), python,
                  (Interval){frame->start_ns, frame->end_ns});

    for (size_t work = 0; work < msprof_work_count(&capture->cann); work++)
        if (capture->causes[work].op != NONE && op_of_work[work] != NO_ROW)
            PROFILE_ADD(profile, flows,
                        (Flow){slices[capture->causes[work].op], profile->ops.at[op_of_work[work]].slice});
}

static void add_queue(Filler *filler)
{
    const Framework *capture = filler->capture;
    StrId enqueue = word(filler, "enqueue"), dequeue = word(filler, "dequeue");
    uint32_t first = (uint32_t)filler->profile->slices.count;

    FOR_EACH (span, &capture->enqueues)
        add_slice(filler, span->thread, text_of(filler, span->name), enqueue, (Interval){span->start_ns, span->end_ns});
    FOR_EACH (span, &capture->dequeues) {
        uint32_t slice = add_slice(filler, span->thread, text_of(filler, span->name), dequeue,
                                   (Interval){span->start_ns, span->end_ns});
        if (span->cause != NONE)
            PROFILE_ADD(filler->profile, flows, (Flow){first + span->cause, slice});
    }
}

static void add_timeline(Filler *filler, size_t first_track, const uint32_t *op_of_work)
{
    Profile *profile = filler->profile;
    for (size_t row = first_track; row < profile->tracks.count; row++)
        if (profile->tracks.at[row].kind == KIND_THREAD)
            *map_at(&filler->threads, &filler->scratch, (uint64_t)profile->tracks.at[row].number) = (uint32_t)row + 1;

    add_operators(filler, op_of_work);
    add_queue(filler);
    FOR_EACH (collection, &filler->capture->collections)
        add_slice(filler, filler->capture->pid, word(filler, "GC"), word(filler, "gc"), *collection);
}

static void add_steps(Filler *filler)
{
    FOR_EACH (window, &filler->capture->step_windows) {
        Step step = step_of_operators(time_of(filler, window->time_ns.start), time_of(filler, window->time_ns.end),
                                      window->number, device_row(filler, window->device), STR_EMPTY);
        if (window->only_totals) {
            step.compute_ps = window->parts_ns[TIME_COMPUTE] * 1000;
            step.communication_ps = window->parts_ns[TIME_COMMUNICATION] * 1000;
            step.exposed_communication_ps = window->parts_ns[TIME_EXPOSED_COMMUNICATION] * 1000;
        }
        PROFILE_ADD(filler->profile, steps, step);
    }
}

/* Results keep only totals, so a change is the difference from the record before, whatever the source. */
static void add_memory(Filler *filler)
{
    const Framework *capture = filler->capture;
    const StrId pools[] = {word(filler, "framework"), word(filler, "workspace")};
    Map latest = {0};

    FOR_EACH (record, &capture->memory) {
        MemoryEvent event = {time_of(filler, record->time_ns),
                             NO_VALUE,
                             record->allocated,
                             record->reserved,
                             device_row(filler, framework_device(capture, record)),
                             pools[record->is_workspace]};
        uint32_t *before = map_at(&latest, &filler->scratch, key_of_pair(event.device, event.pool));
        if (*before)
            event.change_bytes = (int64_t)((uint64_t)record->allocated -
                                           (uint64_t)filler->profile->memory.at[*before - 1].allocated_bytes);
        *before = PROFILE_ADD(filler->profile, memory, event) + 1;
    }
}

static void describe_capture(Filler *filler)
{
    const Framework *capture = filler->capture;
    Profile *profile = filler->profile;
    Capture *row = VEC_LAST(&profile->captures);

    if (capture->layout.path)
        row->path = intern_untrusted(&profile->strings, str_of(capture->layout.path));
    if (capture->is_framework)
        row->format = word(filler, framework_is_mindspore(capture) ? "mindspore" : "torch_npu");
    if (capture->settings.rank >= 0)
        row->rank = capture->settings.rank;

    const FrameworkSettings *settings = &capture->settings;
    if (settings->known)
        row->settings = word(filler, arena_printf(&filler->scratch, "level%d%s%s%s", settings->level,
                                                  settings->record_shapes ? ",record_shapes" : "",
                                                  settings->with_stack ? ",with_stack" : "",
                                                  settings->profile_memory ? ",profile_memory" : ""));
}

void framework_fill_profile(const Framework *capture, Detail detail, Profile *profile)
{
    Filler filler = {capture, profile, .capture_row = (uint32_t)profile->captures.count,
                     .first_device = profile->devices.count};
    filler.texts = string_copier(&filler.scratch, &profile->strings, &capture->strings);
    uint32_t *op_of_work = ARENA_ARRAY(&filler.scratch, uint32_t, msprof_work_count(&capture->cann));
    size_t first_track = profile->tracks.count, first_step = profile->steps.count;

    msprof_fill_profile(&capture->cann, detail, profile, op_of_work);
    describe_capture(&filler);
    if (detail & DETAIL_TIMELINE)
        add_timeline(&filler, first_track, op_of_work);

    if (capture->step_windows.count) /* They hold the steps that CANN saw. */
        profile->steps.count = first_step;
    add_steps(&filler);
    add_memory(&filler);
    arena_free(&filler.scratch);
}
