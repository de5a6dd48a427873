/* The device's clock and voltages over time.
 *
 *     lpmFreqConv, lpmInfoConv, 888 bytes   count u32 | quantity u32 | 55 of: ticks u64, value u32, 4 spare bytes
 */
#include "base/sort.h"
#include "import/msprof/device.h"

enum { MOST_CHANGES_IN_RECORD = 55 };

/* Most entries predate the capture. The last of those is moved to the device's start. */
static void add_changes(DeviceLog *log, const uint8_t *record, PowerChanges *changes, uint32_t initial)
{
    uint64_t start = log->device->clock.ticks;
    if (!changes->count)
        *VEC_ADD(&log->arena, changes) = (PowerChange){start, initial};

    for (size_t i = 0; i < MIN(load_u32(record), (uint32_t)MOST_CHANGES_IN_RECORD); i++) {
        PowerChange change = {load_u64(record + 8 + 16 * i), load_u32(record + 16 + 16 * i)};
        if (change.ticks < start)
            changes->at[0].value = change.value;
        else
            *VEC_ADD(&log->arena, changes) = change;
    }
}

static void add_reading(Msprof *capture, const DeviceLog *log, ReadingKind kind, int64_t time_ns, uint32_t value)
{
    *VEC_ADD(&capture->arena, &capture->readings[kind]) = (Reading){time_ns, value, (uint16_t)log->device->number};
}

/* A reading at the capture's start, one at each change, and one at its end. */
static void publish_changes(Msprof *capture, const DeviceLog *log, ReadingKind kind, PowerChanges *changes,
                            uint32_t value)
{
    const AscendDevice *device = log->device;
    size_t first = capture->readings[kind].count;
    add_reading(capture, log, kind, device->start_ns, value);
    VEC_SORT_BY(changes, ticks);

    FOR_EACH (change, changes) {
        int64_t time_ns = clock_unix_ns(&device->clock, change->ticks);
        value = change->value;
        if (time_ns < device->start_ns)
            capture->readings[kind].at[first].value = value;
        else
            add_reading(capture, log, kind, time_ns, value);
    }

    if (device->has_end)
        add_reading(capture, log, kind, device->end_ns, value);
}

/* Older drivers write lpmFreqConv, and newer ones lpmInfoConv. Like msprof, we time counters by the first alone. */
void power_read(Msprof *capture, DeviceLog *log)
{
    uint32_t nominal_mhz = (uint32_t)log->device->nominal_mhz;
    PowerChanges logged[READING_KINDS] = {0};

    Records records = device_records(log, RAW_FREQUENCY);
    for (const uint8_t *record; (record = records_next(&records));)
        add_changes(log, record, &log->frequencies, nominal_mhz);

    records = device_records(log, RAW_POWER_STATE);
    for (const uint8_t *record; (record = records_next(&records));) {
        uint32_t kind = load_u32(record + 4);
        if (kind < READING_KINDS)
            add_changes(log, record, &logged[kind], kind == READING_FREQUENCY ? nominal_mhz : 0);
    }

    VEC_SORT_BY(&log->frequencies, ticks);
    PowerChanges *frequencies = logged[READING_FREQUENCY].count ? &logged[READING_FREQUENCY] : &log->frequencies;
    if (log->chip != CHIP_910A && !chip_is_950(log->chip))
        publish_changes(capture, log, READING_FREQUENCY, frequencies, nominal_mhz);

    for (ReadingKind kind = READING_CORE_MV; kind < READING_KINDS; kind++)
        if (logged[kind].count)
            publish_changes(capture, log, kind, &logged[kind], logged[kind].at[0].value);
}
