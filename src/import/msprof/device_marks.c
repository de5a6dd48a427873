/* When a stream reached a user's mark or range. The index of such a step mark is the host's mark id. */
#include "base/sort.h"
#include "import/msprof/device.h"

enum { TAG_USER_MARK = 11, TAG_USER_RANGE = 12 };

static DeviceMark describe_mark(const DeviceLog *log, const StepMark *first, const StepMark *last)
{
    const AscendDevice *device = log->device;
    return (DeviceMark){
        .start_ns = clock_unix_ns(&device->clock, first->ticks),
        .end_ns = clock_unix_ns(&device->clock, last->ticks),
        .connection = USER_RANGE_NO_CONNECTION + 1 + first->index,
        .model = first->model,
        .message = WORD_NA,
        .device = (uint16_t)device->number,
        .stream = first->stream,
        .task = first->task,
    };
}

/* The last mark of the range that starts at `first`; NULL when its end is missing. Before CANN 9.1 both kinds have
 * one tag, and all the marks of an index make one range. */
static const StepMark *last_of_range(const DeviceLog *log, const StepMark *first)
{
    const StepMark *end = log->marks.at + log->marks.count, *last = first;
    if (log->settings->marks_ranges_apart && first->tag == TAG_USER_MARK)
        return first;
    if (log->settings->marks_ranges_apart)
        return first + 1 < end && first[1].index == first->index ? first + 1 : NULL;

    while (last + 1 < end && last[1].index == first->index)
        last++;
    return last;
}

static void link_to_host(Msprof *capture, size_t first_mark, Arena *arena)
{
    Map ranges = {0};
    FOR_EACH (range, &capture->user_ranges)
        *map_at(&ranges, arena, range->connection) = (uint32_t)(range - capture->user_ranges.at) + 1;

    for (size_t i = first_mark; i < capture->device_marks.count; i++) {
        uint32_t found = map_get(&ranges, capture->device_marks.at[i].connection);
        UserRange *range = found ? &capture->user_ranges.at[found - 1] : NULL;
        if (range) {
            capture->device_marks.at[i].message = range->message;
            range->device_mark = MIN(range->device_mark, (uint32_t)i);
        }
    }
}

void device_marks_build(Msprof *capture, DeviceLog *log)
{
    size_t first_mark = capture->device_marks.count;
    VEC_KEEP_IF(&log->marks, mark, mark->tag == TAG_USER_MARK || mark->tag == TAG_USER_RANGE);
    VEC_SORT_BY(&log->marks, ticks);
    VEC_SORT_BY(&log->marks, index);

    for (size_t i = 0; i < log->marks.count; i++) {
        const StepMark *first = &log->marks.at[i], *last = last_of_range(log, first);
        if (!last)
            continue;

        DeviceMark mark = describe_mark(log, first, last);
        if (mark.start_ns >= log->device->start_ns)
            *VEC_ADD(&capture->arena, &capture->device_marks) = mark;
        i += (size_t)(last - first);
    }

    if (log->marks.count)
        link_to_host(capture, first_mark, &log->arena);
}
