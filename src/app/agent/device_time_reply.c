/* get_device_time_attribution. */

#include "app/agent/device_time.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/xplane_layout.h"

enum { LISTED_KERNELS = 10 };

typedef struct {
    const KernelShare *largest;
    size_t count;
    double total_ns;
} ShareSummary;

typedef bool TieBreak(Str subject, Str other);

static ShareSummary sum_shares(const KernelShares *shares, StrId kernel, TieBreak *wins)
{
    ShareSummary summary = {0};
    FOR_EACH (share, &shares->list) {
        const KernelShare *best = summary.largest;
        if (share->kernel != kernel)
            continue;

        summary.count++;
        summary.total_ns += (double)share->total_ns;
        if (!best || share->total_ns > best->total_ns ||
            (share->total_ns == best->total_ns &&
             wins(interned(&shares->subjects, share->subject), interned(&shares->subjects, best->subject))))
            summary.largest = share;
    }
    return summary;
}

static bool is_later_name(Str name, Str other)
{
    return str_compare(name, other) > 0;
}

static Launch launch_in(Str bytes)
{
    Launch launch;
    memcpy(&launch, bytes.at, sizeof launch);
    return launch;
}

static bool is_larger_launch(Str launch, Str other)
{
    KernelShape a = launch_in(launch).shape, b = launch_in(other).shape;
    const uint32_t pairs[][2] = {{a.registers, b.registers},
                                 {a.static_shared_bytes, b.static_shared_bytes},
                                 {a.dynamic_shared_bytes, b.dynamic_shared_bytes},
                                 {a.block[0], b.block[0]},
                                 {a.block[1], b.block[1]},
                                 {a.block[2], b.block[2]},
                                 {a.grid[0], b.grid[0]},
                                 {a.grid[1], b.grid[1]},
                                 {a.grid[2], b.grid[2]}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] > pairs[i][1];
    return launch_in(launch).occupancy_percent > launch_in(other).occupancy_percent;
}

/* Of the launch shape that took most of the kernel's time. */
static void put_launch(Buffer *out, const DeviceTime *time, const DeviceKernel *kernel)
{
    ShareSummary launches = sum_shares(&time->launches, kernel->name, is_larger_launch);
    Launch launch = launch_in(interned(&time->launches.subjects, launches.largest->subject));
    const KernelShape *shape = &launch.shape;
    json_uint(json_key(out, "registers_per_thread"), shape->registers);
    json_uint(json_key(out, "static_shmem_bytes"), shape->static_shared_bytes);
    json_uint(json_key(out, "dynamic_shmem_bytes"), shape->dynamic_shared_bytes);
    json_uint(json_key(out, "shmem_bytes"), (uint64_t)shape->static_shared_bytes + shape->dynamic_shared_bytes);
    buffer_printf(json_key(out, "block_dim"), "[%u,%u,%u],", shape->block[0], shape->block[1], shape->block[2]);
    buffer_printf(json_key(out, "grid_dim"), "[%u,%u,%u],", shape->grid[0], shape->grid[1], shape->grid[2]);
    json_double(json_key(out, "occupancy_pct"), launch.occupancy_percent != 0 ? launch.occupancy_percent : NAN);
    json_uint(json_key(out, "num_launch_configs"), launches.count);
    put_rounded(out, "launch_config_share_pct",
                launches.total_ns != 0 ? 100 * (double)launches.largest->total_ns / launches.total_ns : 100, 100);

    json_bool(json_key(out, "is_kernel_using_tensor_core"), kernel->uses_tensor_cores);
    if (kernel->has_framework_op)
        json_bool(json_key(out, "is_op_tensor_core_eligible"), kernel->could_use_them);
    else
        json_null(json_key(out, "is_op_tensor_core_eligible"));
}

static void put_kernels(Buffer *out, const DeviceTime *time)
{
    json_open(out, '[');
    for (size_t i = 0; i < MIN(time->ranking.count, (size_t)LISTED_KERNELS); i++) {
        const DeviceKernel *kernel = &time->ranking.at[i];
        ShareSummary ops = sum_shares(&time->instructions, kernel->name, is_later_name);
        Str op = interned(&time->instructions.subjects, ops.largest ? ops.largest->subject : STR_EMPTY);

        put_kernel_record(out, interned(&time->scan.names, kernel->name), op, kernel->count, kernel->total_us);
        json_bool(json_key(out, "is_intra_kernel_region"), false);
        if (kernel->is_on_gpu)
            put_launch(out, time, kernel);
        if (ops.count > 1)
            json_uint(json_key(out, "num_hlo_ops"), ops.count);
        json_close(out, '}');
    }
    json_close(out, ']');
}

/* Leaves the object open. */
static void put_transfers(Buffer *out, const char *key, Transfers *transfers)
{
    json_open(json_key(out, key), '{');
    json_uint(json_key(out, "count"), transfers->count);
    put_rounded(out, "total_duration_us", (double)transfers->total_ns / 1e3, 1e4);
    put_rounded(out, "wall_duration_us", (double)united_length(&transfers->busy_ns) / 1e3, 1e4);
}

static void put_all_transfers(Call *call, DeviceTime *time)
{
    Transfers all = {0};
    for (const Transfers *each = time->transfers; each < time->transfers + TRANSFER_KINDS; each++) {
        all.count += each->count;
        all.total_ns += each->total_ns;
        FOR_EACH (interval, &each->busy_ns)
            *VEC_ADD(&call->arena, &all.busy_ns) = *interval;
    }
    if (!all.count)
        return;

    Buffer *out = &call->reply;
    Interval kernels = {time->busy_ns.at[0].start, VEC_LAST(&time->busy_ns)->end};
    put_transfers(out, "excluded_gpu_non_kernel_events", &all);
    put_rounded(out, "kernel_span_us", (double)time_between(kernels.start, kernels.end) / 1e3, 1e4);
    FOR_EACH (interval, &all.busy_ns)
        *interval = (Interval){MAX(interval->start, kernels.start), MIN(interval->end, kernels.end)};
    put_rounded(out, "wall_duration_in_kernel_span_us", (double)united_length(&all.busy_ns) / 1e3, 1e4);

    json_open(json_key(out, "by_kind"), '{');
    for (TransferKind kind = 0; kind < TRANSFER_KINDS; kind++) {
        if (time->transfers[kind].count) {
            put_transfers(out, kind == TRANSFER_COPY ? "memcpy" : "memset", &time->transfers[kind]);
            json_close(out, '}');
        }
    }
    json_close(out, '}');
    put_text(out, "note",
             "Copies and fills are not kernels, so the device's time leaves them out. A total counts each stream, and "
             "a wall duration counts a moment once.");
    json_close(out, '}');
}

/* Returns whether there are any. */
static bool put_excluded_lines(Call *call, const DeviceTime *time, const char *key, bool wants_regions)
{
    Strs names = {0};
    for (StrId name = 0; name < time->lines.count; name++)
        if (wants_regions ? time->lines.at[name].has_regions : time->lines.at[name].is_derived)
            *VEC_ADD(&call->arena, &names) = interned(&time->line_names, name);
    if (!names.count)
        return false;

    VEC_ORDER(&names, compare_strs);
    json_open(json_key(&call->reply, key), '[');
    FOR_EACH (name, &names)
        json_string(&call->reply, *name);
    json_close(&call->reply, ']');
    return true;
}

static void put_scope(Call *call, const DeviceTime *time)
{
    Buffer *out = &call->reply;
    const PathList *files = &call->run.files;
    buffer_text(out, "\"device\":\"all\",\"device_planes\":[");
    for (StrId name = 1; name < time->plane_names.texts.count; name++)
        json_string(out, interned(&time->plane_names, name));
    json_close(out, ']');
    json_untrusted(json_key(out, "host"), files->count > 1 ? str_of("all") : xplane_host_name(files->at[0]));
    json_uint(json_key(out, "num_hosts"), files->count);

    json_bool(json_key(out, "truncated"), time->ranking.count > LISTED_KERNELS);
    json_uint(json_key(out, "total_records"), time->ranking.count);
    json_uint(json_key(out, "returned_records"), MIN(time->ranking.count, (size_t)LISTED_KERNELS));
    json_uint(json_key(out, "top_level_records"), time->ranking.count);
    put_rounded(out, "total_duration_us_all_records", time->outermost_us, 1e4);
}

static void put_summary(Call *call, DeviceTime *time)
{
    Buffer *out = &call->reply;
    uint64_t busy_ns = united_length(&time->busy_ns);
    json_open(out, '{');
    put_busy_time(out, busy_ns);

    json_open(json_key(out, "by_line_duration_ns"), '{');
    for (StrId name = 0; name < time->lines.count; name++)
        if (time->lines.at[name].busy_ns.count)
            json_uint(json_any_key(out, interned(&time->line_names, name)),
                      united_length(&time->lines.at[name].busy_ns));
    json_close(out, '}');

    double custom_ns = (double)united_length(&time->custom_calls_ns);
    put_rounded(out, "custom_call_duration_us", custom_ns / 1e3, 1e4);
    put_rounded(out, "custom_call_share_pct", safe_divide(custom_ns, (double)busy_ns) * 100, 100);
    put_kernels(json_key(out, "kernel_records"), time);
    put_program_times(out, &time->programs_us, busy_ns);
    put_scope(call, time);

    put_all_transfers(call, time);
    put_excluded_lines(call, time, "excluded_gpu_derived_lines", false);
    if (put_excluded_lines(call, time, "excluded_intra_kernel_region_lines", true))
        put_text(out, "note", "These lines show parts of kernels, which are counted already.");
    json_close(out, '}');
}

bool answer_device_time(Call *call, Error *err)
{
    DeviceTime time;
    bool ok = device_time_read(&time, &call->run, err);
    if (ok && !time.ranking.count)
        buffer_text(&call->reply, "{\"info\":\"No device ran a kernel.\"}");
    else if (ok && option_flag(call, "include_summary"))
        put_summary(call, &time);
    else if (ok)
        put_kernels(&call->reply, &time);

    scan_free(&time.scan);
    return ok;
}
