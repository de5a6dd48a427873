/* What the AI CPU logs about its own work. Its records have the header of the host's, with the device's ticks.
 *
 *     aicpu, 256 bytes, a kernel   stream u16 @24 | task u16 | the figures @32
 *     DATA_PREPROCESS.AICPU, 128   mark u16 | tag u16 | stream u16 | task u16 | the figures @8; from older releases
 *     the figures                  start ticks u64 @8 | microseconds u64 at: compute @16, copy @24, copy's end @32
 *                                  | end ticks u64 @48 | submitted ticks u64 @64 | finished ticks u64 @88
 *                                  | microseconds of dispatch u32 @100
 */
#include "base/sort.h"
#include "import/msprof/device.h"

enum { TYPE_KERNEL = 0, OLD_KERNEL_TAG = 60, SQE_AI_CPU = 1 };

static const Code unread_types[] = {
    {1, "data preprocessing (dp)"},
    {2, "model queue"},
    {3, "data queue (aicpu_mi)"},
    {0, NULL},
};

static StrId kernel_name(const Msprof *capture, const DeviceLog *log, const CpuKernel *kernel, uint64_t end_ticks)
{
    uint32_t id = run_id(log, kernel->stream, kernel->task, NONE), run = id == NONE ? NONE : run_at(log, id, end_ticks);
    const Operator *op = run == NONE ? NULL : launch_operator(capture, task_launch(capture, &log->tasks[run]));
    return op && op->core == CORE_CPU ? op->name : WORD_NA;
}

static double ticks_between_us(const DeviceLog *log, const uint8_t *from, const uint8_t *to)
{
    return (double)(int64_t)(load_u64(to) - load_u64(from)) / log->device->clock.mhz;
}

static void add_kernel(Msprof *capture, const DeviceLog *log, CpuKernel kernel, const uint8_t *figures)
{
    uint64_t start_ticks = load_u64(figures + 8), end_ticks = load_u64(figures + 48);
    kernel.start_ns = clock_unix_ns(&log->device->clock, start_ticks);
    if (!start_ticks || !end_ticks || kernel.start_ns < log->device->start_ns)
        return;

    kernel.device = (uint16_t)log->device->number;
    kernel.name = kernel_name(capture, log, &kernel, end_ticks);
    kernel.compute_us = (double)(int64_t)(load_u64(figures + 24) - load_u64(figures + 16));
    kernel.copy_us = (double)(int64_t)(load_u64(figures + 32) - load_u64(figures + 24));
    kernel.task_us = ticks_between_us(log, figures + 8, figures + 48);
    kernel.dispatch_us = load_u32(figures + 100);
    kernel.total_us = ticks_between_us(log, figures + 64, figures + 88);
    *VEC_ADD(&capture->arena, &capture->cpu_kernels) = kernel;
}

static void read_record(Msprof *capture, DeviceLog *log, Records *records, const uint8_t *record)
{
    uint32_t type = load_u32(record + 4);
    if (type == TYPE_KERNEL) {
        CpuKernel kernel = {0};
        stars_ids(record + 20, log->expanded_ids, SQE_AI_CPU, &kernel.stream, &kernel.task);
        add_kernel(capture, log, kernel, record + 32);
    } else {
        records_report_type(records, unread_types, type);
    }
}

void ai_cpu_read(Msprof *capture, DeviceLog *log)
{
    Records records = device_records(log, RAW_AI_CPU);
    for (const uint8_t *record; (record = records_next(&records));)
        read_record(capture, log, &records, record);

    records = device_records(log, RAW_OLD_AI_CPU);
    for (const uint8_t *record; (record = records_next(&records));)
        if (load_u16(record + 2) == OLD_KERNEL_TAG)
            add_kernel(capture, log, (CpuKernel){.stream = load_u16(record + 4) & 0x7FF, .task = load_u16(record + 6)},
                       record + 8);

    VEC_SORT_BY(&capture->cpu_kernels, start_ns);
    VEC_SORT_BY(&capture->cpu_kernels, device);
}
