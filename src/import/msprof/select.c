/* One iteration of a capture, or a few in a row. */
#include "import/msprof/msprof.h"

typedef struct {
    bool found;
    int64_t previous_end_ns; /* Host work for an iteration starts once the one before has ended. */
    int64_t start_ns, end_ns;
} Window;

typedef struct {
    uint32_t model, first, count;
    Window *devices;
    Window host;
} Selection;

static bool is_of_model(const Iteration *iteration, uint32_t model)
{
    return model == NONE ? iteration->from_framework : !iteration->from_framework && iteration->model == model;
}

static Window find_window(const Msprof *capture, const Selection *selection, int device)
{
    Window window = {.previous_end_ns = INT64_MIN};
    uint32_t seen = 0;

    FOR_EACH (iteration, &capture->iterations) {
        if (iteration->device != device || !is_of_model(iteration, selection->model))
            continue;

        if (iteration->number < selection->first) {
            window.previous_end_ns = iteration->end_ns;
        } else if (iteration->number - selection->first < selection->count) {
            window.start_ns = seen++ ? window.start_ns : iteration->start_ns;
            window.end_ns = iteration->end_ns;
        }
    }

    window.found = seen >= selection->count;
    return window;
}

static bool overlaps(const Window *window, int64_t start_ns, int64_t end_ns)
{
    return window->found && end_ns >= window->start_ns && start_ns <= window->end_ns;
}

static bool on_device(const Msprof *capture, const Selection *selection, int device, int64_t start_ns, int64_t end_ns)
{
    for (size_t i = 0; i < capture->devices.count; i++)
        if (capture->devices.at[i].number == device)
            return overlaps(&selection->devices[i], start_ns, end_ns);
    return false;
}

static bool in_model(const Selection *selection, uint32_t model)
{
    return selection->model == NONE || model == selection->model;
}

static void select_tasks(Msprof *part, const Selection *selection, Arena *arena)
{
    const Task *all = part->tasks.at;
    part->tasks.at = NULL;
    part->tasks.count = part->tasks.capacity = 0;

    VEC_DETACH(arena, &part->devices);
    FOR_EACH (device, &part->devices) {
        const Window *window = &selection->devices[device - part->devices.at];
        size_t first = part->tasks.count;
        for (size_t i = device->first_task; i < device->first_task + device->task_count; i++)
            if (overlaps(window, all[i].start_ns, all[i].end_ns))
                *VEC_ADD(arena, &part->tasks) = all[i];

        device->first_task = first;
        device->task_count = part->tasks.count - first;
    }

    /* What ran beside a graph keeps its place on the timeline, but is not one of its operators. */
    VEC_DETACH(arena, &part->launches);
    FOR_EACH (launch, &part->launches)
        launch->op = in_model(selection, launch->model) ? launch->op : NONE;
}

static void select_collectives(Msprof *part, const Selection *selection, Arena *arena)
{
    VEC_DETACH(arena, &part->collectives);
    VEC_KEEP_IF(&part->collectives, run,
                in_model(selection, part->collective_calls.at[run->call].model) &&
                    on_device(part, selection, run->device, run->start_ns, run->end_ns));

    VEC_DETACH(arena, &part->collective_tasks);
    VEC_KEEP_IF(&part->collective_tasks, task,
                in_model(selection, part->launches.at[task->launch].model) &&
                    on_device(part, selection, part->launches.at[task->launch].device, task->start_ns, task->end_ns));
}

static bool is_selected(const Selection *selection, uint32_t number)
{
    return number >= selection->first && number - selection->first < selection->count;
}

static void select_steps(Msprof *part, const Selection *selection, Arena *arena)
{
    VEC_DETACH(arena, &part->iterations);
    VEC_KEEP_IF(&part->iterations, step, is_of_model(step, selection->model) && is_selected(selection, step->number));

    VEC_DETACH(arena, &part->reduces);
    VEC_KEEP_IF(&part->reduces, span, span->model == selection->model && is_selected(selection, span->iteration));

    VEC_DETACH(arena, &part->fetches);
    VEC_KEEP_IF(&part->fetches, span, span->model == selection->model && is_selected(selection, span->iteration));
}

static void select_host(Msprof *part, const Selection *selection, Arena *arena)
{
    const Window *host = &selection->host;
    VEC_DETACH(arena, &part->calls);
    VEC_KEEP_IF(&part->calls, call, call->start_ns > host->previous_end_ns && call->start_ns <= host->end_ns);

    VEC_DETACH(arena, &part->user_ranges);
    VEC_KEEP_IF(&part->user_ranges, range, range->start_ns > host->previous_end_ns && range->start_ns <= host->end_ns);

    VEC_DETACH(arena, &part->device_marks);
    VEC_KEEP_IF(&part->device_marks, mark, on_device(part, selection, mark->device, mark->start_ns, mark->end_ns));

    VEC_DETACH(arena, &part->cpu_kernels);
    VEC_KEEP_IF(&part->cpu_kernels, kernel,
                on_device(part, selection, kernel->device, kernel->start_ns, kernel->start_ns));

    VEC_DETACH(arena, &part->turn_phases);
    VEC_KEEP_IF(&part->turn_phases, phase, on_device(part, selection, phase->device, phase->start_ns, phase->end_ns));

    VEC_DETACH(arena, &part->fusions);
    VEC_KEEP_IF(&part->fusions, fusion, in_model(selection, fusion->model));
}

static bool refuse(const Msprof *capture, const Selection *selection, Error *err)
{
    uint32_t lowest = NONE, highest = 0;
    FOR_EACH (iteration, &capture->iterations) {
        if (is_of_model(iteration, selection->model)) {
            lowest = MIN(lowest, iteration->number);
            highest = MAX(highest, iteration->number);
        }
    }

    const char *path = capture->layout.path;
    if (lowest != NONE)
        return error_set(err, STATUS_INVALID, "%s: model %u has iterations %u to %u only", path, selection->model,
                         lowest, highest);
    if (!capture->iterations.count)
        return error_set(err, STATUS_INVALID, "%s: the capture marks no iterations", path);

    const Iteration *example = &capture->iterations.at[0];
    return error_set(err, STATUS_INVALID, "%s: model %u has no iterations; model %u has", path, selection->model,
                     example->from_framework ? NONE : example->model);
}

bool msprof_select_iteration(const Msprof *capture, uint32_t model, uint32_t iteration, uint32_t count, Arena *arena,
                             Msprof *part, Error *err)
{
    Selection selection = {model, iteration, count, ARENA_ARRAY(arena, Window, capture->devices.count), {0}};
    Window *host = &selection.host;

    for (size_t i = 0; i < capture->devices.count; i++) {
        Window window = selection.devices[i] = find_window(capture, &selection, capture->devices.at[i].number);
        if (window.found && host->found) {
            host->previous_end_ns = MIN(host->previous_end_ns, window.previous_end_ns);
            host->end_ns = MAX(host->end_ns, window.end_ns);
        } else if (window.found) {
            *host = window;
        }
    }
    if (!host->found)
        return refuse(capture, &selection, err);

    *part = *capture;
    select_tasks(part, &selection, arena);
    select_collectives(part, &selection, arena);
    select_steps(part, &selection, arena);
    select_host(part, &selection, arena);
    return true;
}
