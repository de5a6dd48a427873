/* The Overlap Analysis: when each device computes, communicates, or is free. */
#include "import/msprof/msprof.h"

static void add_device(const Msprof *capture, const AscendDevice *device, Arena *arena, OverlapSpans *spans)
{
    Arena scratch = {0};
    TimeSplit split = {.span = INTERVAL_NONE};
    VEC_RESERVE(&scratch, &split.parts[TIME_COMPUTE], device->task_count);

    for (size_t i = device->first_task; i < device->first_task + device->task_count; i++) {
        const Task *task = &capture->tasks.at[i];
        const Launch *launch = task_launch(capture, task);
        Interval time = {task->start_ns, task->start_ns + (int64_t)task->duration_ns};

        if (operator_computes(launch_operator(capture, launch)))
            *VEC_ADD(&scratch, &split.parts[TIME_COMPUTE]) = time;
        if (launch->spans_busy_time)
            split.span = interval_cover(split.span, time);
    }

    FOR_EACH (collective, &capture->collectives)
        if (collective->device == device->number)
            *VEC_ADD(&scratch, &split.parts[TIME_COMMUNICATION]) = (Interval){collective->start_ns, collective->end_ns};
    time_split_finish(&split, &scratch);

    for (TimePart part = TIME_COMPUTE; part <= TIME_IDLE; part++)
        FOR_EACH (time, &split.parts[part])
            if (time->end > time->start)
                *VEC_ADD(arena, spans) = (OverlapSpan){*time, (uint16_t)device->number, (uint8_t)part};
    arena_free(&scratch);
}

OverlapSpans msprof_overlap(const Msprof *capture, Arena *arena)
{
    OverlapSpans spans = {0};
    VEC_RESERVE(arena, &spans, 2 * capture->tasks.count + 4 * capture->collectives.count);
    FOR_EACH (device, &capture->devices)
        add_device(capture, device, arena, &spans);
    return spans;
}
