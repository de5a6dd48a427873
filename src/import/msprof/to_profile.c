/* Says what an Ascend capture holds in the terms of the vendor-neutral model. */
#include "base/text.h"
#include "import/msprof/msprof.h"

typedef struct {
    const Msprof *capture;
    Profile *profile;
    bool with_timeline, with_metrics;
    Arena scratch;
    uint32_t capture_row, first_device, first_call_slice;
    StringCopier texts;
    StrId *metric_names;
    uint32_t *op_of_work;
    Map tracks, shapes, scopes;
} Filler;

/* N/A becomes "not known". */
static StrId text_of(Filler *filler, StrId id)
{
    return id == WORD_NA ? STR_EMPTY : string_copied(&filler->texts, id);
}

/* Without their quotes. */
static StrId shapes_of(Filler *filler, StrId id)
{
    uint32_t *known = map_at(&filler->shapes, &filler->scratch, id);
    if (!*known && id != WORD_NA) {
        Str text = msprof_text(filler->capture, id);
        str_cut_prefix(&text, "\"");
        str_cut_suffix(&text, "\"");
        *known = intern(&filler->profile->strings, text);
    }
    return *known;
}

static StrId word(Filler *filler, const char *text)
{
    return intern_text(&filler->profile->strings, text);
}

static int64_t time_of(const Filler *filler, int64_t unix_ns)
{
    return profile_time_ps(filler->profile, unix_ns);
}

static uint32_t device_row(const Filler *filler, int number)
{
    return filler->first_device + (uint32_t)(msprof_device(filler->capture, number) - filler->capture->devices.at);
}

/* `number` tells apart the tracks of one kind on one device. For threads and streams it follows the name. */
static uint32_t track_for(Filler *filler, uint32_t device, Kind kind, uint32_t number, Str name)
{
    uint32_t *row = map_at(&filler->tracks, &filler->scratch, key_of_pair((device + 1) << 8 | kind, number));
    if (!*row) {
        bool numbered = kind == KIND_THREAD || kind == KIND_STREAM;
        Str full = numbered ? str_of(arena_printf(&filler->scratch, "%.*s %u", STR_ARGS(name), number)) : name;
        Track track = {filler->capture_row, device, intern(&filler->profile->strings, full), kind,
                       numbered ? (int64_t)number : NO_VALUE};
        *row = PROFILE_ADD(filler->profile, tracks, track) + 1;
    }
    return *row - 1;
}

static uint32_t add_slice(Filler *filler, uint32_t track, StrId name, StrId category, int64_t start_ns, int64_t end_ns)
{
    Slice slice = {time_of(filler, start_ns), time_of(filler, end_ns), track, text_of(filler, name),
                   .category = category};
    return PROFILE_ADD(filler->profile, slices, slice);
}

static void add_calls(Filler *filler)
{
    const Msprof *capture = filler->capture;
    Profile *profile = filler->profile;
    Map categories = {0};
    filler->first_call_slice = (uint32_t)profile->slices.count;
    VEC_RESERVE(&profile->arena, &profile->slices, profile->slices.count + capture->calls.count + capture->tasks.count);

    FOR_EACH (call, &capture->calls) {
        uint32_t *category = map_at(&categories, &filler->scratch, call->level);
        if (!*category)
            *category =
                word(filler, call->level == LEVEL_COMMUNICATION ? "hccl" : code_name(level_names, call->level, "api"));

        uint32_t track = track_for(filler, NO_ROW, KIND_THREAD, call->thread, str_of("Thread"));
        add_slice(filler, track, call->name, *category, call->start_ns, call->end_ns);
    }
}

static void add_user_ranges(Filler *filler)
{
    const Msprof *capture = filler->capture;
    StrId category = word(filler, "user");
    uint32_t first_mark = (uint32_t)filler->profile->slices.count;

    FOR_EACH (mark, &capture->device_marks) {
        uint32_t track =
            track_for(filler, device_row(filler, mark->device), KIND_STREAM, mark->stream, str_of("Stream"));
        add_slice(filler, track, mark->message, category, mark->start_ns, mark->end_ns);
    }

    FOR_EACH (range, &capture->user_ranges) {
        uint32_t track = track_for(filler, NO_ROW, KIND_THREAD, range->thread, str_of("Thread"));
        uint32_t slice = add_slice(filler, track, range->message, category, range->start_ns, range->end_ns);
        if (range->device_mark != NONE)
            PROFILE_ADD(filler->profile, flows, (Flow){slice, first_mark + range->device_mark});
    }
}

/* Adds the operator, and on a timeline its slice and the flow from its launch. */
static uint32_t add_op(Filler *filler, Op op, uint32_t track, uint32_t connection)
{
    op.slice = op.launch = NO_ROW;
    if (filler->with_timeline) {
        op.slice =
            PROFILE_ADD(filler->profile, slices, (Slice){op.start_ps, op.end_ps, track, op.name, .category = op.kind});
        uint32_t call = msprof_find_call(filler->capture, connection);
        op.launch = call == NONE ? NO_ROW : filler->first_call_slice + call;
    }

    if (op.launch != NO_ROW)
        PROFILE_ADD(filler->profile, flows, (Flow){op.launch, op.slice});
    return PROFILE_ADD(filler->profile, ops, op);
}

/* A graph's operator names are paths, such as "layer_2/mlp/MatMul". */
static StrId scope_of(Filler *filler, StrId name)
{
    uint32_t *known = map_at(&filler->scopes, &filler->scratch, name);
    if (!*known) {
        *known = intern(&filler->profile->strings, str_before_last(msprof_text(filler->capture, name), '/')) + 1;
    }
    return *known - 1;
}

static Kind kind_of(const Msprof *capture, const Task *task)
{
    const Launch *launch = task_launch(capture, task);
    if (launch->op != NONE)
        return KIND_COMPUTE;

    /* A kernel that the host did not describe, or did not see at all, is still at work. */
    Str type = msprof_text(capture, task_type(launch, task));
    if (str_starts_with(type, "KERNEL_") || str_starts_with(type, "AI") || str_starts_with(type, "MIX_AI"))
        return KIND_COMPUTE;
    return str_starts_with(type, "MEMCPY") || str_starts_with(type, "SDMA") || str_starts_with(type, "PCIE_DMA")
               ? KIND_TRANSFER
               : KIND_CONTROL;
}

static void describe_operator(Filler *filler, const Operator *source, Op *op)
{
    const Tensors *tensors = &filler->capture->tensors.at[source->tensors];
    op->name = text_of(filler, source->name);
    op->type = text_of(filler, source->type);
    op->scope = scope_of(filler, source->name);
    op->input_shapes = shapes_of(filler, tensors->inputs[TENSOR_SHAPES]);
    op->input_types = text_of(filler, tensors->inputs[TENSOR_TYPES]);
    op->output_shapes = shapes_of(filler, tensors->outputs[TENSOR_SHAPES]);
    op->output_types = text_of(filler, tensors->outputs[TENSOR_TYPES]);
}

static bool is_pipeline_share(Str label)
{
    return str_ends_with(label, "mac_ratio") || str_ends_with(label, "vec_ratio") ||
           str_ends_with(label, "mte2_ratio") || str_ends_with(label, "mte3_ratio");
}

static void add_metric(Filler *filler, OpMetric metric, bool is_work)
{
    if (filler->with_metrics)
        PROFILE_ADD(filler->profile, op_metrics, metric);

    float *utilization = &filler->profile->ops.at[metric.op].utilization;
    if (metric.value * 100 > *utilization && is_pipeline_share(profile_text(filler->profile, metric.name)))
        *utilization = (float)MIN(metric.value * 100, 100);

    int64_t *flops = &filler->profile->ops.at[metric.op].flops;
    if (is_work && metric.value >= 0)
        *flops = MIN(MAX(*flops, 0), INT64_MAX / 2) + (int64_t)MIN(metric.value, 1e18);
}

static void add_stored_metrics(Filler *filler)
{
    FOR_EACH (metric, &filler->capture->stored_metrics) {
        uint32_t op = filler->op_of_work[metric->task];
        if (op != NO_ROW)
            add_metric(filler, (OpMetric){op, text_of(filler, metric->label), metric->value},
                       str_ends_with(msprof_text(filler->capture, metric->label), "_fops"));
    }
}

/* Only the units that did some of the work. */
static void add_metrics(Filler *filler, uint32_t op, const TaskCounters *counters)
{
    const Msprof *capture = filler->capture;
    for (size_t i = 0; i < capture->metrics.count; i++) {
        const Metric *metric = &capture->metrics.at[i];
        bool is_wanted = filler->with_metrics || metric->form == METRIC_WORK || metric->form == METRIC_RATIO;
        if (!is_wanted || !metric->applies || metric->unmeasured || !counters->units[metric->unit])
            continue;

        add_metric(filler, (OpMetric){op, filler->metric_names[i], counter_metric(capture, counters, metric)},
                   metric->form == METRIC_WORK);
    }
}

/* The parts of a collective are slices only, because the collective is the operator. */
static void add_task(Filler *filler, uint32_t device, const Task *task)
{
    const Msprof *capture = filler->capture;
    const Launch *launch = task_launch(capture, task);
    const Operator *source = launch_operator(capture, launch);
    uint32_t track =
        filler->with_timeline ? track_for(filler, device, KIND_STREAM, launch->stream, str_of("Stream")) : NO_ROW;

    if (launch->transfer != NONE || (source && !operator_computes(source))) {
        if (filler->with_timeline)
            add_slice(filler, track, source ? source->name : task_type(launch, task), KIND_COMMUNICATION,
                      task->start_ns, task->end_ns);
        return;
    }

    Op op = {
        .start_ps = time_of(filler, task->start_ns),
        .end_ps = time_of(filler, task->end_ns),
        .flops = NO_VALUE,
        .bytes = launch->copy == NONE ? NO_VALUE : (int64_t)capture->copies.at[launch->copy].bytes,
        .device = device,
        .name = text_of(filler, launch->kernel_name != WORD_NA ? launch->kernel_name : task_type(launch, task)),
        .kind = kind_of(capture, task),
        .unit = text_of(filler, task_shown_type(capture, task)),
    };
    if (source)
        describe_operator(filler, source, &op);

    uint32_t row = filler->op_of_work[task - capture->tasks.at] = add_op(filler, op, track, launch->connection);
    if (task->counters != NONE)
        add_metrics(filler, row, &capture->counters.at[task->counters]);
}

static int64_t collective_bytes(const CollectiveCall *call)
{
    static const uint8_t element_sizes[] = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16, 0, 1, 1, 1, 1};
    bool known = call->data_type < COUNT_OF(element_sizes) && element_sizes[call->data_type] && call->count >> 56 == 0;
    return known ? (int64_t)(call->count * element_sizes[call->data_type]) : NO_VALUE;
}

static void add_collective(Filler *filler, const Collective *collective)
{
    const CollectiveCall *call = &filler->capture->collective_calls.at[collective->call];
    Op op = {
        .start_ps = time_of(filler, collective->start_ns),
        .end_ps = time_of(filler, collective->end_ns),
        .flops = NO_VALUE,
        .bytes = collective_bytes(call),
        .device = device_row(filler, collective->device),
        .name = text_of(filler, collective->name),
        .type = text_of(filler, call->type != WORD_NA ? call->type : call->name),
        .kind = KIND_COMMUNICATION,
        .unit = word(filler, "COMMUNICATION"),
        .group = text_of(filler, collective->group),
    };

    Str group = op.group ? profile_text(filler->profile, op.group) : str_of("Communication");
    uint32_t track = filler->with_timeline ? track_for(filler, op.device, KIND_COMMUNICATION, op.group, group) : NO_ROW;
    size_t work = filler->capture->tasks.count + (size_t)(collective - filler->capture->collectives.at);
    filler->op_of_work[work] = add_op(filler, op, track, call->connection);
}

/* A task that sends by RDMA only starts the transfer, so its time says nothing of the link. */
static void add_links(Filler *filler)
{
    const Msprof *capture = filler->capture;
    Profile *profile = filler->profile;
    size_t first = profile->links.count;
    Map rows = {0}, pairs = {0};

    FOR_EACH (task, &capture->collective_tasks) {
        const Transfer *transfer = collective_task_transfer(capture, task);
        Str name = msprof_text(capture, transfer->name);
        bool is_copy = str_is(name, "Memcpy") || str_is(name, "Reduce_Inline");
        if ((!is_copy && transfer->rdma != RDMA_SEND_PAYLOAD) || transfer->remote_rank == NONE ||
            transfer->remote_rank == transfer->local_rank)
            continue;

        uint32_t device = device_row(filler, capture->launches.at[task->launch].device);
        uint32_t pair =
            map_number(&pairs, &filler->scratch, key_of_pair(device << 8 | (transfer->link & 255), transfer->group));
        size_t row = first + map_number(&rows, &filler->scratch, key_of_pair(pair, transfer->remote_rank));
        if (row == profile->links.count)
            PROFILE_ADD(profile, links,
                        (PeerLink){transfer->remote_rank, .device = device,
                                   word(filler, code_name(hccl_link_names, transfer->link, "")),
                                   text_of(filler, transfer->group)});

        PeerLink *link = &profile->links.at[row];
        link->transfers++;
        link->bytes = MIN(link->bytes, INT64_MAX / 2) + (int64_t)MIN(transfer->bytes, (uint64_t)INT64_MAX / 2);
        link->busy_ps = is_copy && link->busy_ps != NO_VALUE
                            ? (int64_t)MIN((double)link->busy_ps + MAX(task->duration_ns, 0) * 1e3, 1e18)
                            : NO_VALUE;
    }
}

/* A framework's steps hold those of the graphs that it runs, so they alone count when there are any. */
static void add_steps(Filler *filler)
{
    const Msprof *capture = filler->capture;
    bool has_framework_steps = false;
    FOR_EACH (iteration, &capture->iterations)
        has_framework_steps |= iteration->from_framework;

    FOR_EACH (iteration, &capture->iterations) {
        StrId name = text_of(filler, msprof_model_name(capture, iteration->model));
        if (!name && !iteration->from_framework)
            name = word(filler, arena_printf(&filler->scratch, "model %u", iteration->model));

        Step step = step_of_operators(time_of(filler, iteration->start_ns), time_of(filler, iteration->end_ns),
                                      iteration->number, device_row(filler, iteration->device), name);
        if (iteration->from_framework == has_framework_steps)
            PROFILE_ADD(filler->profile, steps, step);
    }
}

static void add_readings(Filler *filler)
{
    static const char *const names[READING_KINDS] = {"AI Core Freq (MHz)", "AI Core Voltage (mV)", "Bus Voltage (mV)"};
    for (ReadingKind kind = 0; kind < READING_KINDS; kind++) {
        FOR_EACH (reading, &filler->capture->readings[kind]) {
            uint32_t track =
                track_for(filler, device_row(filler, reading->device), KIND_COUNTER, kind, str_of(names[kind]));
            PROFILE_ADD(filler->profile, counters,
                        (CounterSample){time_of(filler, reading->time_ns), reading->value, track});
        }
    }
}

/* A counter for each figure that a part shows. */
typedef struct {
    size_t count;
    uint32_t tracks[MOST_TRACKS * MOST_TRACK_FIGURES];
    uint8_t fields[MOST_TRACKS * MOST_TRACK_FIGURES];
} PartCounters;

static void add_part_tracks(Filler *filler, const Sampler *sampler, const SamplePart *part, PartCounters *counters)
{
    uint32_t device = part->device == MSPROF_HOST ? NO_ROW : device_row(filler, part->device);
    for (const SampleTrack *shown = sampler->tracks; shown < sampler->tracks + MOST_TRACKS; shown++) {
        for (size_t i = 0; track_shows_part(shown, part) && i < MOST_TRACK_FIGURES && shown->figures[i].title; i++) {
            StrId name = word(filler, sample_part_name(&filler->scratch, part, shown->figures[i].title));
            Track track = {filler->capture_row, device, name, KIND_COUNTER, NO_VALUE};
            counters->tracks[counters->count] = PROFILE_ADD(filler->profile, tracks, track);
            counters->fields[counters->count++] = shown->figures[i].field;
        }
    }
}

static void add_samples(Filler *filler, const Sampler *sampler, const Measurements *samples)
{
    PartCounters *parts = ARENA_ARRAY(&filler->scratch, PartCounters, samples->parts.count);
    for (size_t i = 0; i < samples->parts.count; i++)
        add_part_tracks(filler, sampler, &samples->parts.at[i], &parts[i]);

    FOR_EACH (sample, &samples->rows) {
        const PartCounters *part = &parts[sample->part];
        for (size_t i = 0; !sample->is_hidden && i < part->count; i++)
            PROFILE_ADD(filler->profile, counters,
                        (CounterSample){time_of(filler, sample->time_ns),
                                        sample_fields(samples, sample)[part->fields[i]], part->tracks[i]});
    }
}

static void add_graph_memory(Filler *filler)
{
    const Msprof *capture = filler->capture;
    FOR_EACH (change, &capture->graph_memory)
        FOR_EACH (device, &capture->devices)
            if (device->number == graph_memory_device(capture, change) && change->time_ns >= capture->start_ns)
                PROFILE_ADD(filler->profile, memory,
                            (MemoryEvent){time_of(filler, change->time_ns), change->bytes, change->allocated,
                                          change->reserved, device_row(filler, device->number), word(filler, "graph")});
}

static void add_memory(Filler *filler)
{
    FOR_EACH (sample, &filler->capture->memory) {
        MemoryEvent event = {
            .time_ps = time_of(filler, sample->time_ns),
            .change_bytes = NO_VALUE,
            .allocated_bytes = NO_VALUE,
            .reserved_bytes = (int64_t)((sample->ddr_bytes + sample->hbm_bytes) & INT64_MAX),
            .device = device_row(filler, sample->device),
            .pool = sample->whole_device ? KIND_WHOLE_DEVICE : word(filler, "process"),
        };
        PROFILE_ADD(filler->profile, memory, event);
    }
}

static void add_capture(Filler *filler)
{
    const Msprof *capture = filler->capture;
    Profile *profile = filler->profile;
    if (!profile->captures.count)
        profile->origin_ns = capture->start_ns;

    Capture row = {
        .path = intern_untrusted(&profile->strings, str_of(capture->layout.path)),
        .format = word(filler, "msprof"),
        .host = text_of(filler, capture->host_name),
        .rank = capture->rank < 0 ? NO_VALUE : capture->rank,
        .start_ps = time_of(filler, capture->start_ns),
        .end_ps = time_of(filler, MAX(capture->start_ns, capture->end_ns)),
    };
    filler->capture_row = PROFILE_ADD(profile, captures, row);
    filler->first_device = (uint32_t)profile->devices.count;

    StrId name = capture->chip_name ? text_of(filler, capture->chip_name) : word(filler, "Ascend");
    StrId vendor = word(filler, "Huawei");
    FOR_EACH (device, &capture->devices)
        PROFILE_ADD(profile, devices,
                    (Device){filler->capture_row, name, vendor, device->number,
                             .cores = device->cores[UNIT_CUBE] ? device->cores[UNIT_CUBE] : NO_VALUE});
}

void msprof_fill_profile(const Msprof *capture, Detail detail, Profile *profile, uint32_t *op_of_work)
{
    Filler filler = {.capture = capture,
                     .profile = profile,
                     .with_timeline = detail & DETAIL_TIMELINE,
                     .with_metrics = detail_has_all(detail, DETAIL_METRICS)};
    filler.texts = string_copier(&filler.scratch, &profile->strings, &capture->strings);
    filler.op_of_work = op_of_work ? op_of_work : ARENA_ARRAY(&filler.scratch, uint32_t, msprof_work_count(capture));
    for (size_t i = 0; i < msprof_work_count(capture); i++)
        filler.op_of_work[i] = NO_ROW;

    filler.metric_names = ARENA_ARRAY(&filler.scratch, StrId, capture->metrics.count);
    for (size_t i = 0; i < capture->metrics.count; i++)
        filler.metric_names[i] = word(&filler, capture->metrics.at[i].label);

    add_capture(&filler);
    if (filler.with_timeline) {
        add_calls(&filler);
        add_user_ranges(&filler);
        add_readings(&filler);
        for (size_t kind = 0; kind < SAMPLER_COUNT; kind++)
            add_samples(&filler, &samplers[kind], &capture->samples[kind]);
    }

    VEC_RESERVE(&profile->arena, &profile->ops, profile->ops.count + capture->tasks.count + capture->collectives.count);
    FOR_EACH (device, &capture->devices)
        for (size_t i = device->first_task; i < device->first_task + device->task_count; i++)
            if (!capture->tasks.at[i].has_subtasks)
                add_task(&filler, device_row(&filler, device->number), &capture->tasks.at[i]);
    FOR_EACH (collective, &capture->collectives)
        add_collective(&filler, collective);

    add_stored_metrics(&filler);
    add_links(&filler);
    add_steps(&filler);
    add_memory(&filler);
    add_graph_memory(&filler);
    arena_free(&filler.scratch);
}
