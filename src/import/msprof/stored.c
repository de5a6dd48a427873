#include "import/msprof/stored.h"

#include "base/sort.h"
#include "base/text.h"

enum { MOST_DEVICE_NUMBER = 4095 };

uint16_t stored_device(Msprof *capture, int64_t number)
{
    number = MAX(0, MIN(number, MOST_DEVICE_NUMBER));
    FOR_EACH (device, &capture->devices)
        if (device->number == number)
            return (uint16_t)number;

    *VEC_ADD(&capture->arena, &capture->devices) = (AscendDevice){.number = (int)number};
    return (uint16_t)number;
}

Launch stored_launch(uint16_t device, StrId type)
{
    return (Launch){
        .connection = NONE,
        .model = NONE,
        .context = NONE,
        .type = type,
        .kernel_name = WORD_NA,
        .op = NONE,
        .transfer = NONE,
        .copy = NONE,
        .device = device,
    };
}

void stored_add_task(Msprof *capture, const Launch *launch, Interval time_ns)
{
    int64_t end_ns = MAX(time_ns.start, time_ns.end);
    *VEC_ADD(&capture->arena, &capture->tasks) = (Task){
        .start_ns = time_ns.start,
        .end_ns = end_ns,
        .duration_ns = (double)(end_ns - time_ns.start),
        .launch = (uint32_t)capture->launches.count,
        .counters = NONE,
        .device_type = launch->type,
    };
    *VEC_ADD(&capture->arena, &capture->launches) = *launch;
}

CollectiveCall *stored_add_collective(Msprof *capture, uint16_t device, StrId name, Interval time_ns)
{
    *VEC_ADD(&capture->arena, &capture->collectives) = (Collective){
        .start_ns = time_ns.start,
        .end_ns = MAX(time_ns.start, time_ns.end),
        .call = (uint32_t)capture->collective_calls.count,
        .name = name,
        .device = device,
    };

    Str stem = msprof_text(capture, name); /* A run's name is its call's, and "_GROUP_NUMBER_RUN". */
    uint64_t number;
    for (int i = 0; i < 3 && str_cut_number(&stem, "_", &number); i++)
        continue;
    name = intern(&capture->strings, stem);

    CollectiveCall *call = VEC_ADD(&capture->arena, &capture->collective_calls);
    *call =
        (CollectiveCall){.connection = NONE, .model = NONE, .name = name, .type = WORD_NA, .data_type = CODE_INVALID};
    return call;
}

static void order_tasks(Msprof *capture, Arena *scratch)
{
    VEC_SORT_BY(&capture->tasks, start_ns);
    VEC_SORT_BY(&capture->devices, number);

    size_t count = capture->tasks.count;
    const Task *by_start = vec_copy(scratch, capture->tasks.at, count, sizeof(Task));
    uint32_t *task_of_launch = ARENA_ARRAY(scratch, uint32_t, count);

    uint32_t placed = 0;
    FOR_EACH (device, &capture->devices) {
        device->first_task = placed;
        for (size_t i = 0; i < count; i++) {
            if (task_launch(capture, &by_start[i])->device == device->number) {
                task_of_launch[by_start[i].launch] = placed;
                capture->tasks.at[placed++] = by_start[i];
            }
        }
        device->task_count = placed - device->first_task;
    }

    FOR_EACH (metric, &capture->stored_metrics)
        metric->task = task_of_launch[metric->task];
}

static bool is_of_vector_unit(const Msprof *capture, const StoredMetric *metric)
{
    return str_starts_with(msprof_text(capture, metric->label), "aiv_");
}

/* Results give zeros for a unit that did none of a task's work. A task's metrics stand together, in any order. */
static void drop_idle_units(Msprof *capture)
{
    StoredMetric *metrics = capture->stored_metrics.at;
    size_t count = capture->stored_metrics.count, kept = 0;

    for (size_t first = 0, end; first < count; first = end) {
        bool is_idle[2] = {false, false};
        for (end = first; end < count && metrics[end].task == metrics[first].task; end++)
            if (metrics[end].value == 0 && str_ends_with(msprof_text(capture, metrics[end].label), "total_cycles"))
                is_idle[is_of_vector_unit(capture, &metrics[end])] = true;

        for (size_t i = first; i < end; i++)
            if (!is_idle[is_of_vector_unit(capture, &metrics[i])])
                metrics[kept++] = metrics[i];
    }
    capture->stored_metrics.count = kept;
}

void stored_finish(Msprof *capture)
{
    Arena scratch = {0};
    drop_idle_units(capture);
    order_tasks(capture, &scratch);
    VEC_SORT_BY(&capture->collectives, start_ns);
    VEC_SORT_BY(&capture->collectives, device);
    arena_free(&scratch);

    Interval span = INTERVAL_NONE;
    FOR_EACH (task, &capture->tasks)
        span = interval_cover(span, (Interval){task->start_ns, task->end_ns});
    FOR_EACH (run, &capture->collectives)
        span = interval_cover(span, (Interval){run->start_ns, run->end_ns});

    if (!capture->start_ns && span.start <= span.end) {
        capture->start_ns = span.start;
        capture->end_ns = span.end;
    }
}
