/* Where steps begin and end, when all that is known is which kernels each has, and perhaps how long it took. */
#include <stdlib.h>

#include "base/sort.h"
#include "import/framework/reading.h"

/* Results round to a quarter of a microsecond. */
enum { FIT_TOLERANCE_NS = 500 };

StepWindow *step_window_for(Framework *capture, Map *rows, uint16_t device, int64_t number)
{
    uint32_t row = map_number(rows, &capture->arena, (uint64_t)number ^ (uint64_t)device << 52);
    if (row == capture->step_windows.count)
        *VEC_ADD(&capture->arena, &capture->step_windows) = (StepWindow){device, number, .time_ns = INTERVAL_NONE};
    return &capture->step_windows.at[row];
}

/* The idle time that a step's kernels do not span lies before the first, or after the last, up to a neighbour. */
static int64_t lead_of(const StepWindow *window, int64_t spare_ns, const StepWindow *before, const StepWindow *after,
                       int64_t first_task_ns)
{
    if (after)
        return spare_ns + FIT_TOLERANCE_NS >= after->time_ns.start - window->time_ns.end
                   ? spare_ns - (after->time_ns.start - window->time_ns.end)
                   : spare_ns;
    if (before)
        return llabs(window->time_ns.start - before->time_ns.end - spare_ns) <= FIT_TOLERANCE_NS ? spare_ns : 0;
    return MAX(0, MIN(spare_ns, window->time_ns.start - first_task_ns));
}

static int64_t first_busy_ns(const Msprof *cann, uint16_t number)
{
    const AscendDevice *device = msprof_device(cann, number);
    for (size_t i = device->first_task; i < device->first_task + device->task_count; i++)
        if (task_launch(cann, &cann->tasks.at[i])->spans_busy_time)
            return cann->tasks.at[i].start_ns;
    return LATEST_UNIX_NS;
}

void step_windows_fit(Framework *capture)
{
    Arena scratch = {0};
    VEC_SORT_BY(&capture->step_windows, number);
    VEC_SORT_BY(&capture->step_windows, device);
    size_t count = capture->step_windows.count;
    const StepWindow *kernels = vec_copy(&scratch, capture->step_windows.at, count, sizeof(StepWindow));

    for (const StepWindow *own = kernels; own < kernels + count; own++) {
        const StepWindow *before = own > kernels && own[-1].device == own->device ? own - 1 : NULL;
        const StepWindow *after = own + 1 < kernels + count && own[1].device == own->device ? own + 1 : NULL;
        Interval *time_ns = &capture->step_windows.at[own - kernels].time_ns;
        int64_t length_ns = step_window_length(own), spare_ns = length_ns - (time_ns->end - time_ns->start);

        if (length_ns) {
            time_ns->start -=
                lead_of(own, spare_ns, before, after, before || after ? 0 : first_busy_ns(&capture->cann, own->device));
            time_ns->end = time_ns->start + length_ns;
        } else if (after) {
            time_ns->end = MAX(time_ns->start, after->time_ns.start);
        }
    }
    arena_free(&scratch);
}
