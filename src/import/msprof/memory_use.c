/* How much of the device's memory is in use.
 *
 *     npu_mem, 32 bytes                     microseconds since the start u32 | whole device u32
 *                                           | the same microseconds u64, in format 2.0 | DDR bytes u64 | HBM bytes u64
 *     npu_module_mem, 24 bytes              module u32 | spare u32 | host ticks u64 | bytes u64
 */
#include "base/number.h"
#include "import/msprof/device.h"

/* msprof adds these up in doubles, which puts them on a grid of 256 ns. Rates are divided by the distances between
 * them, so the same grid makes those equal to msprof's. */
int64_t sampled_unix_ns(const AscendDevice *device, uint64_t us)
{
    const Clock *clock = &device->clock;
    int64_t start_us = device->start_ns / 1000;
    double to_unix_us = (double)start_us - (double)(device->start_ns - clock->to_unix_ns) / 1000;
    double to_unix_ns = to_unix_us * 1000, uptime_ns = (double)MIN(us, UINT64_C(1) << 46) * 1000;
    return truncate_to_int(uptime_ns + (double)clock->monotonic_ns + to_unix_ns);
}

static void read_memory(Msprof *capture, const DeviceLog *log, RawKind kind)
{
    Records records = device_records(log, kind);
    for (const uint8_t *record; (record = records_next(&records));) {
        *VEC_ADD(&capture->arena, &capture->memory) = (MemorySample){
            .time_ns =
                sampled_unix_ns(log->device, log->settings->is_format_2 ? load_u64(record + 8) : load_u32(record)),
            .ddr_bytes = load_u64(record + 16),
            .hbm_bytes = load_u64(record + 24),
            .device = (uint16_t)log->device->number,
            .whole_device = load_u32(record + 4) != 0,
        };
    }
}

static void read_module_memory(Msprof *capture, const DeviceLog *log)
{
    Records records = device_records(log, RAW_MODULE_MEMORY);
    for (const uint8_t *record; (record = records_next(&records));) {
        ModuleMemorySample sample = {
            .time_ns = clock_unix_ns(&capture->host_clock, load_u64(record + 8)),
            .bytes = MAX((int64_t)load_u64(record + 16), -1),
            .module = load_u32(record),
            .device = (uint16_t)log->device->number,
        };
        if (sample.time_ns >= log->device->start_ns)
            *VEC_ADD(&capture->arena, &capture->module_memory) = sample;
    }
}

void memory_use_read(Msprof *capture, const DeviceLog *log)
{
    read_memory(capture, log, RAW_MEMORY);
    read_memory(capture, log, RAW_PROCESS_MEMORY);
    read_module_memory(capture, log);
}
