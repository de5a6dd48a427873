#include "app/agent/device_time.h"

#include "base/sort.h"
#include "base/text.h"

static LineContent content_on_tpu(Str name)
{
    size_t ending = MIN(name.len, strlen(" instructions"));
    if (is_any_of(name, "xla ops|pallas"))
        return HOLDS_KERNELS;
    if (is_any_of(name, "llo ops|pallas primitives") || is_any_of(str_skip(name, name.len - ending), " instructions"))
        return HOLDS_REGIONS;
    return names_any(name, "xla modules") ? HOLDS_PROGRAMS : HOLDS_NOTHING;
}

static LineContent content_of(const XPlane *plane, Str name)
{
    if (names_any(plane->name, "tpu"))
        return content_on_tpu(name);
    if (names_any(name, LINES_WITHOUT_KERNELS))
        return HOLDS_NOTHING;

    const char *source = str_find(name, " - from ");
    name.len = source ? (size_t)(source - name.at) : name.len;
    bool is_derived = is_any_of(str_trim(name), "steps|framework name scope|framework ops|xla ops|source code|"
                                                "launch stats|async xla ops|host offload ops|command buffers");
    return is_derived && names_any(plane->name, "gpu") ? HOLDS_DERIVED : HOLDS_KERNELS;
}

static bool note_plane(Scan *scan, Str name)
{
    if (is_device_plane(scan, name))
        intern_untrusted(&((DeviceTime *)scan)->plane_names, name);
    return is_device_plane(scan, name);
}

static bool note_line(Scan *scan, const XPlane *plane, const XLine *line)
{
    DeviceTime *time = (DeviceTime *)scan;
    StrId name = intern_untrusted(&time->line_names, line->name);
    while (time->lines.count <= name)
        *VEC_ADD(&scan->arena, &time->lines) = (NamedLine){0};

    time->lines.at[name].has_regions |= content_of(plane, line->name) == HOLDS_REGIONS;
    time->lines.at[name].is_derived |= content_of(plane, line->name) == HOLDS_DERIVED;
    return true;
}

/* ---- A GPU's events ---- */

static void add_share(Arena *arena, KernelShares *shares, StrId kernel, StrId subject, int64_t duration_ns)
{
    uint32_t number = map_number(&shares->numbers, arena, key_of_pair(kernel, subject));
    if (number == shares->list.count)
        *VEC_ADD(arena, &shares->list) = (KernelShare){kernel, subject, 0};
    shares->list.at[number].total_ns = time_add(shares->list.at[number].total_ns, duration_ns);
}

static StrId launch_of(DeviceTime *time, DeviceKernel *kernel, const XStats *stats)
{
    Str details = stat_text(stats, STAT_KERNEL_DETAILS);
    if (details.at == kernel->last_details)
        return kernel->last_launch;

    Launch launch;
    memset(&launch, 0, sizeof launch);
    launch.occupancy_percent = kernel_read_launch(&launch.shape, details);
    kernel->last_details = launch.occupancy_percent != 0 ? details.at : NULL;
    if (launch.occupancy_percent == 0)
        launch.occupancy_percent = round_to(stat_real(stats, STAT_OCCUPANCY), 1e6);
    return kernel->last_launch = intern(&time->launches.subjects, (Str){(const char *)&launch, sizeof launch});
}

static void note_framework_op(DeviceKernel *kernel, const XStats *stats)
{
    Str text = stat_text(stats, STAT_TF_OP), rest = text;
    if (!text.len || kernel->could_use_them)
        return;

    kernel->has_framework_op = true;
    kernel->could_use_them = kernel->uses_tensor_cores || equation_is_product_of_two(stat_text(stats, STAT_EQUATION));
    if (text.at == kernel->last_op)
        return;

    Str op = str_split(&rest, ':');
    kernel->last_op = text.at;
    kernel->could_use_them |=
        op_could_use_tensor_cores(op) || str_find(op, "dot_general") || str_find(op, "conv_general_dilated");
}

static void add_transfer(DeviceTime *time, const XStats *stats, Interval span)
{
    bool is_copy = stat_text(stats, STAT_COPY_DETAILS).len;
    if (!is_copy && !stat_text(stats, STAT_FILL_DETAILS).len)
        return;

    Transfers *transfers = &time->transfers[is_copy ? TRANSFER_COPY : TRANSFER_FILL];
    transfers->count++;
    transfers->total_ns += (uint64_t)MAX(span.end - span.start, 0);
    intervals_add(&time->scan.arena, &transfers->busy_ns, span);
}

/* Returns whether the event is a kernel. */
static bool add_gpu_event(DeviceTime *time, const XPlane *plane, const ScannedEvent *event, Interval span)
{
    XStats stats;
    Str bytes = scanned_bytes(&time->scan, event);
    xstats_read_inline(&stats, plane, bytes, STATS_OF_EVENT);
    if (!stat_text(&stats, STAT_KERNEL_DETAILS).len) {
        add_transfer(time, &stats, span);
        return false;
    }

    Arena *arena = &time->scan.arena;
    DeviceKernel *kernel = &time->kernels.at[event->name];
    if (time->is_nvidia && (!kernel->is_on_gpu || stat_has(&stats, STAT_TF_OP_NAME)))
        kernel->uses_tensor_cores |= kernel_uses_tensor_cores(xkind_of_event(plane, bytes)->name);
    kernel->is_on_gpu = true;
    note_framework_op(kernel, &stats);

    add_share(arena, &time->launches, event->name, launch_of(time, kernel, &stats), span.end - span.start);
    if (stat_text(&stats, STAT_HLO_OP).len)
        add_share(arena, &time->instructions, event->name,
                  intern_untrusted(&time->instructions.subjects, stat_text(&stats, STAT_HLO_OP)),
                  span.end - span.start);
    return true;
}

/* ---- Lines ---- */

static uint64_t earliest_first(const void *run)
{
    return sort_key_signed(((const KernelRun *)run)->span_ns.start);
}

static uint64_t latest_end_first(const void *run)
{
    return ~sort_key_signed(((const KernelRun *)run)->span_ns.end);
}

static void sort_runs(DeviceTime *time)
{
    for (size_t i = 1; i < time->runs.count; i++) {
        Interval before = time->runs.at[i - 1].span_ns, span = time->runs.at[i].span_ns;
        if (before.start > span.start || (before.start == span.start && before.end < span.end)) {
            VEC_SORT(&time->runs, latest_end_first);
            VEC_SORT(&time->runs, earliest_first);
            return;
        }
    }
}

static void finish_line(DeviceTime *time)
{
    Arena *arena = &time->scan.arena;
    int64_t covered_ns = -1;
    sort_runs(time);
    FOR_EACH (run, &time->runs) {
        DeviceKernel *kernel = &time->kernels.at[run->name];
        if (!kernel->count++) {
            Str name = interned(&time->scan.names, kernel->name = run->name);
            kernel->is_custom_call = str_starts_any_case(name, "custom-call") || names_any(name, "custom_call|pallas");
            *VEC_ADD(arena, &time->ranking) = *kernel;
        }

        kernel->total_us += run->duration_us;
        time->outermost_us += run->span_ns.start >= covered_ns ? run->duration_us : 0;
        covered_ns = MAX(covered_ns, run->span_ns.end);
        intervals_add(arena, &time->busy_ns, run->span_ns);
        if (kernel->is_custom_call || time->is_pallas)
            intervals_add(arena, &time->custom_calls_ns, run->span_ns);
    }
    time->runs.count = 0;
}

static void begin_line(DeviceTime *time, const XPlane *plane, const XLine *line)
{
    finish_line(time);
    if (time->line_path != time->scan.path) /* Addresses of the last file's text now mean nothing. */
        FOR_EACH (kernel, &time->kernels)
            kernel->last_op = kernel->last_details = NULL;

    XStats own;
    time->line = line;
    time->line_path = time->scan.path;
    time->line_name = intern_untrusted(&time->line_names, line->name);
    time->content = content_of(plane, line->name);
    time->is_pallas = names_any(line->name, "pallas");
    time->is_gpu = names_any(plane->name, "gpu");
    xstats_read(&own, plane, time->is_gpu ? plane->stats : str_of(""), STATS_OF_PLANE);
    time->is_nvidia = is_any_of(stat_text(&own, STAT_VENDOR), "nvidia");
}

static void add_events(Scan *scan, const XPlane *plane, const XLine *line, const ScannedEvent *events, size_t count)
{
    DeviceTime *time = (DeviceTime *)scan;
    VEC_COVER_NAMES(scan, &time->kernels);
    if (line != time->line || scan->path != time->line_path)
        begin_line(time, plane, line);

    for (const ScannedEvent *event = events; event < events + count; event++) {
        Interval span = scanned_span_ns(event);
        intervals_add(&scan->arena, &time->lines.at[time->line_name].busy_ns, span);
        if (time->content == HOLDS_PROGRAMS)
            *VEC_ADD(&scan->arena, &time->programs_us) = event->duration_ns / 1000;
        else if (time->content == HOLDS_KERNELS && (!time->is_gpu || add_gpu_event(time, plane, event, span)))
            *VEC_ADD(&scan->arena, &time->runs) = (KernelRun){span, event->duration_ns / 1000, event->name};
    }
}

static uint64_t longest_first(const void *kernel)
{
    return sort_key_descending(round_to(((const DeviceKernel *)kernel)->total_us, 1e4));
}

bool device_time_read(DeviceTime *time, XprofRun *run, Error *err)
{
    *time = (DeviceTime){.scan = {note_plane, note_line, .visit = add_events, .prefers_framework_names = true}};
    Interner *all[] = {&time->plane_names, &time->line_names, &time->launches.subjects, &time->instructions.subjects};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        interner_init(all[i], &time->scan.arena);
    if (!scan_run(&time->scan, run, err))
        return false;

    finish_line(time);
    FOR_EACH (kernel, &time->ranking)
        *kernel = time->kernels.at[kernel->name];
    VEC_SORT(&time->ranking, longest_first);
    return true;
}
