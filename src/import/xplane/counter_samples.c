#include "base/number.h"
#include "base/pool.h"
#include "base/text.h"
#include "import/xplane/counters.h"

enum { FEWEST_BATCHES = 8, MOST_IN_BATCH = 256 };

/* What an event's kind says, for events that do not say it themselves. */
typedef struct {
    uint64_t id, value;
    bool has_value;
} KindCounter;

typedef struct {
    const XPlane *plane;
    const TpuModel *model;
    const KindCounter *kinds;
    size_t device;
    const XLine *line;
    UnitSample sample;
    bool has_counters;
} SampleTask;

typedef struct {
    SampledRun *run;
    XSpace *space;
    Arena arena;
    VEC(SampleTask) tasks;
    size_t batch_size;
} Sampling;

static void take_stat(KindCounter *counter, StatName meaning, XStat stat)
{
    uint64_t integer = stat.type == VALUE_INT || stat.type == VALUE_UINT ? stat.bits : 0;
    double real = stat.type == VALUE_REAL ? double_of_bits(stat.bits) : 0;
    if (meaning == STAT_COUNTER) {
        counter->id = integer;
    } else {
        counter->has_value = true;
        counter->value = real >= 0x1p64 ? UINT64_MAX : real > 0 ? (uint64_t)real : integer;
    }
}

ALWAYS_INLINE void take_field(KindCounter *counter, const XPlane *plane, const WireField *field, uint32_t tag)
{
    StatName meaning = field->tag == tag ? xstat_meaning(plane, field->payload) : STAT_OTHER;
    if (meaning == STAT_COUNTER || meaning == STAT_COUNTER_VALUE)
        take_stat(counter, meaning, xstat_read(field->payload));
}

static const KindCounter *read_kinds(Arena *arena, const XPlane *plane)
{
    KindCounter *kinds = ARENA_ARRAY(arena, KindCounter, plane->kinds.count);
    WireField field;
    FOR_EACH (kind, &plane->kinds)
        for (Wire wire = wire_over(kind->message); wire_next(&wire, &field);)
            take_field(&kinds[kind - plane->kinds.at], plane, &field, STATS_OF_KIND);
    return kinds;
}

/* Returns its duration. */
static int64_t add_reading(const Sampling *sampling, SampleTask *task, Str event, Counters *counters, Arena *arena)
{
    XEventHead head;
    WireField field;
    Wire rest = xevent_take_head(event, &head);
    KindCounter read = task->kinds[xkind_of_event(task->plane, event) - task->plane->kinds.at];
    while (xevent_next(&rest, &field)) {
        xevent_head_add(&head, &field);
        take_field(&read, task->plane, &field, STATS_OF_EVENT);
    }
    if (rest.damaged)
        xspace_mark_damage(sampling->space, rest.at, "an event");

    read.id = read.id ? read.id : head.kind_id;
    Counter *counter = read.has_value && read.id ? counter_at(counters, arena, read.id) : NULL;
    task->has_counters |= counter != NULL;
    if (counter && sampling->run->choice.is_by_kernel)
        counter->value += read.value;
    else if (counter && head.offset_ps >= counter->time_ps)
        *counter = (Counter){read.value, head.offset_ps};
    return head.duration_ps;
}

static void read_sample(const Sampling *sampling, SampleTask *task, Counters *counters, UnitUses *uses, Arena *arena)
{
    const SampleChoice *choice = &sampling->run->choice;
    int64_t longest_ps = 0;
    FOR_EACH (counter, &counters->list)
        *counter = NO_READING;

    Wire wire = wire_over(task->line->bytes);
    for (WireField field; wire_next(&wire, &field);) {
        int64_t duration_ps =
            field.tag == TAG_BYTES(4) ? add_reading(sampling, task, field.payload, counters, arena) : 0;
        longest_ps = MAX(longest_ps, duration_ps);
    }
    if (wire.damaged)
        xspace_mark_damage(sampling->space, wire.at, "a line");
    if (!task->has_counters)
        return;

    task->sample.duration_us = choice->duration_us > 0 ? choice->duration_us : (double)longest_ps / 1e3 / 1e3;
    if (choice->is_by_kernel && task->sample.duration_us > 0)
        tpu_assume_cycles(task->model, counters, arena, task->sample.duration_us, choice->forces_duration);
    tpu_unit_uses(task->model, counters, arena, uses);
    task->sample.uses = *uses;

    pthread_mutex_lock(&sampling->space->lock);
    VEC_DETACH(sampling->run->arena, &task->sample.uses);
    pthread_mutex_unlock(&sampling->space->lock);
}

/* Samples mostly have the same counters, so several share one table. */
static void read_samples(void *context, size_t index)
{
    const Sampling *sampling = context;
    Arena scratch = {0};
    Counters counters = {0};
    UnitUses uses = {0};
    for (size_t i = index * sampling->batch_size; i < MIN((index + 1) * sampling->batch_size, sampling->tasks.count);
         i++)
        read_sample(sampling, &sampling->tasks.at[i], &counters, &uses, &scratch);
    arena_free(&scratch);
}

/* The name of the earliest event on the first line of kernels that has any. */
static Str first_kernel(const XPlane *plane)
{
    FOR_EACH (line, &plane->lines) {
        if (!str_is(line->name, "XLA Ops") && !str_is(line->name, "XLA OPS") && !str_is(line->name, "Pallas") &&
            !str_is(line->name, "PALLAS"))
            continue;

        Str name = str_of("");
        XEventHead first = {0}, head;
        WireField field;
        for (Wire wire = wire_over(line->bytes); wire_next(&wire, &field);) {
            xevent_take_head(field.payload, &head);
            bool is_earlier = !name.len || head.offset_ps < first.offset_ps ||
                              (head.offset_ps == first.offset_ps && head.duration_ps > first.duration_ps);
            if (field.tag == TAG_BYTES(4) && is_earlier && xkind_of_event(plane, field.payload)->name.len)
                first = head, name = xkind_of_event(plane, field.payload)->name;
        }
        if (name.len)
            return name;
    }
    return str_of("");
}

static Str kernel_of(Str line, Str first)
{
    if (str_is(line, "counters_0") || str_is(line, "_counters_") || str_is(line, "counters"))
        line = first;
    else if (!str_cut_prefix(&line, "counters_"))
        line.len = 0;
    return line.len ? line : str_of("default_kernel");
}

static void add_device(Sampling *sampling, const XPlane *plane)
{
    SampledRun *run = sampling->run;
    const SampleChoice *choice = &run->choice;
    XStats own;
    xstats_read(&own, plane, plane->stats, STATS_OF_PLANE);
    int64_t id = stat_has(&own, STAT_DEVICE_ID) ? (int64_t)stat_integer(&own, STAT_DEVICE_ID)
                 : choice->is_by_kernel && plane->role == PLANE_TENSOR_CORE ? (int64_t)plane->ordinal
                                                                            : -1;
    Str type = stat_text(&own, STAT_DEVICE_TYPE);
    if (id == -1 || !tpu_model_named(type) || (choice->device >= 0 && id != choice->device))
        return;

    *VEC_ADD(run->arena, &run->devices) =
        (SampledDevice){run->host_count, id, .type = str_of(arena_copy(run->arena, type))};
    if (!plane->has_stat[STAT_COUNTER_VALUE])
        return;

    SampleTask task = {plane, tpu_model_named(type), read_kinds(&sampling->arena, plane),
                       .device = run->devices.count - 1};
    Str first = choice->is_by_kernel ? first_kernel(plane) : str_of("");
    FOR_EACH (line, &plane->lines) {
        task.line = line;
        task.sample = (UnitSample){line->id, .kernel = str_of(arena_copy(run->arena, kernel_of(line->name, first)))};
        if (!choice->kernel.len || str_find(task.sample.kernel, choice->kernel.at))
            *VEC_ADD(&sampling->arena, &sampling->tasks) = task;
    }
}

void sampled_run_add(void *context, XSpace *space)
{
    SampledRun *run = context;
    Sampling sampling = {run, .space = space};
    FOR_EACH (plane, &space->planes) {
        if (plane->role < PLANE_TENSOR_CORE)
            continue;

        xplane_open(space, plane);
        if (run->choice.is_by_kernel || plane->has_stat[STAT_COUNTER_VALUE])
            add_device(&sampling, plane);
    }

    sampling.batch_size = MIN(sampling.tasks.count / FEWEST_BATCHES + 1, (size_t)MOST_IN_BATCH);
    parallel_for(divide_up(sampling.tasks.count, sampling.batch_size), read_samples, &sampling);
    FOR_EACH (task, &sampling.tasks)
        if (task->has_counters)
            *VEC_ADD(run->arena, &run->devices.at[task->device].samples) = task->sample;
    run->host_count++;
    arena_free(&sampling.arena);
}
