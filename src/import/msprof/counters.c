/* Hardware counters, attached to the runs that they measured.
 *
 *     ffts_profile, 128 bytes   8 bytes as in stars_soc | subtask type u8 @16 | context u16 @18
 *                               | core kind in bit 0 @20 | mode in the top 3 bits @21 | cycles u64 @32
 *                               | 8 counters @48 | end ticks u64 @120
 *     the same, on the 950      8 bytes as in stars_soc | cycles u64 @8 | core kind in bit 0 @20 | 10 counters @32
 *                               | start and end ticks u64 @112
 *     aicore, 128 bytes         task u16 @6 | cycles u64 @16 | 8 counters @32 | stream u32 @96
 *
 * A mixed task runs on both units. One record covers its main unit, and one for each block covers the other.
 * The 950 has one record for each unit. */
#include "base/number.h"
#include "base/sort.h"
#include "import/msprof/device.h"

enum {
    WHOLE_TASK = 0x28,
    ONE_BLOCK = 0x29,
    WHOLE_UNIT = 0x2A,
    OLDER_SLOTS = 8,
    MODE_PLAIN = 0,
    MODE_FFTS_PLUS = 4,
    SUBTASK_MIX_CUBE = 6,
    SUBTASK_MIX_VECTOR = 7
};

/* What has been gathered for one run. */
typedef struct {
    uint32_t units[UNIT_COUNT];
    uint32_t blocks_seen;
    float mhz; /* 0 until its own record has come. */
    uint8_t main_unit;
} Gathered;

typedef struct {
    Msprof *capture;
    DeviceLog *log;
    Gathered *runs;
    uint32_t *taken; /* For each id, how many of its runs records without a time have passed. */
} Gathering;

static const Operator *operator_of_run(const Gathering *gathering, uint32_t run)
{
    return launch_operator(gathering->capture, task_launch(gathering->capture, &gathering->log->tasks[run]));
}

static uint32_t next_core_run(Gathering *gathering, uint32_t id)
{
    Bucket runs = bucket_of(&gathering->log->runs_of_id, id);
    while (gathering->taken[id] < runs.count) {
        uint32_t run = runs.at[gathering->taken[id]++];
        const Operator *op = operator_of_run(gathering, run);
        if (op && op->core != CORE_CPU && op->core != CORE_DSA && op->core != CORE_DVPP &&
            gathering->runs[run].mhz == 0)
            return run;
    }
    return NONE;
}

static void accumulate(Gathering *gathering, uint32_t run, Unit unit, const uint8_t *cycles)
{
    Msprof *capture = gathering->capture;
    uint32_t *row = &gathering->runs[run].units[unit];
    if (!*row) {
        *row = (uint32_t)capture->unit_counters.count;
        *VEC_ADD(&capture->arena, &capture->unit_counters) = (UnitCounters){0};
    }

    UnitCounters *counters = &capture->unit_counters.at[*row];
    counters->cycles += (double)load_u64(cycles);
    for (size_t slot = 0; slot < OLDER_SLOTS; slot++)
        counters->slots[slot] += (double)load_u64(cycles + 16 + 8 * slot);
}

/* The 910B changes its clock under load, and logs when. */
static double frequency_at(const DeviceLog *log, uint64_t ticks)
{
    size_t low, count = chip_has_two_units(log->chip) ? log->frequencies.count : 0;
    PARTITION_POINT(low, count, i, log->frequencies.at[i].ticks <= ticks);
    return low && log->frequencies.at[low - 1].value ? log->frequencies.at[low - 1].value : log->device->nominal_mhz;
}

static void add_whole_task(Gathering *gathering, uint32_t run, Unit unit, const uint8_t *cycles, uint64_t ticks)
{
    if (run == NONE || gathering->runs[run].mhz != 0)
        return;

    double mhz = frequency_at(gathering->log, ticks);
    gathering->runs[run].mhz = mhz > 0 ? (float)mhz : -1;
    gathering->runs[run].main_unit = (uint8_t)unit;
    gathering->runs[run].units[unit] = 0;
    accumulate(gathering, run, unit, cycles);
}

static void add_block(Gathering *gathering, uint32_t run, Unit unit, const uint8_t *cycles)
{
    const Operator *op = run == NONE ? NULL : operator_of_run(gathering, run);
    if (op && gathering->runs[run].blocks_seen++ < op->mix_blocks)
        accumulate(gathering, run, unit, cycles);
}

static void read_stars_record(Gathering *gathering, const uint8_t *record)
{
    const DeviceLog *log = gathering->log;
    unsigned kind = record[0] & 0x3F, mode = record[21] >> 5, type = record[16];
    bool two_units = chip_has_two_units(log->chip), is_subtask = two_units && mode == MODE_FFTS_PLUS;
    bool is_mixed = is_subtask && (type == SUBTASK_MIX_CUBE || type == SUBTASK_MIX_VECTOR);
    bool on_cube = !two_units || mode == MODE_PLAIN || (is_subtask && (type == 0 || type == SUBTASK_MIX_CUBE));
    Unit main_unit = on_cube ? UNIT_CUBE : UNIT_VECTOR, core_unit = record[20] & 1 ? UNIT_VECTOR : UNIT_CUBE;
    if (kind != WHOLE_TASK && !(kind == ONE_BLOCK && is_mixed && core_unit != main_unit))
        return;

    uint16_t stream, task;
    stars_ids(record, log->encoding, 0, &stream, &task);
    uint32_t id = run_id(log, stream, task, is_subtask ? load_u16(record + 18) : NONE);
    if (id == NONE)
        return;

    uint64_t ticks = load_u64(record + 120);
    uint32_t run = run_at(log, id, ticks);
    if (kind == ONE_BLOCK)
        add_block(gathering, run, core_unit, record + 32);
    else
        add_whole_task(gathering, run == NONE && !two_units ? next_core_run(gathering, id) : run, main_unit,
                       record + 32, ticks);
}

static void read_950_record(Gathering *gathering, Records *records, const uint8_t *record)
{
    static const Code unread_kinds[] = {{ONE_BLOCK, "block (block_detail)"}, {0, NULL}};
    Msprof *capture = gathering->capture;
    const DeviceLog *log = gathering->log;
    records_report_type(records, unread_kinds, record[0] & 0x3F);

    uint64_t start = load_u64(record + 112), end = MAX(start, load_u64(record + 120));
    uint32_t id = run_id(log, load_u16(record + 6), load_u16(record + 4), NONE);
    uint32_t run = (record[0] & 0x3F) != WHOLE_UNIT || id == NONE ? NONE : run_at(log, id, end);
    if (run == NONE)
        return;

    gathering->runs[run].mhz = -1;
    gathering->runs[run].units[record[20] & 1] = (uint32_t)capture->unit_counters.count;
    UnitCounters *counters = VEC_ADD(&capture->arena, &capture->unit_counters);
    counters->time_us = (double)round_exactly((double)(end - start) / log->device->clock.mhz, 100) / 100;
    counters->cycles = (double)load_u64(record + 8);
    for (size_t slot = 0; slot < COUNTER_SLOTS; slot++)
        counters->slots[slot] = (double)load_u64(record + 32 + 8 * slot);
}

static void read_hwts_record(Gathering *gathering, const uint8_t *record)
{
    uint32_t id = run_id(gathering->log, load_u16(record + 96) & 0x7FF, load_u16(record + 6), NONE);
    if (id != NONE)
        add_whole_task(gathering, next_core_run(gathering, id), UNIT_CUBE, record + 16, 0);
}

/* The cycles are summed over all blocks, which run in waves of as many as there are cores. */
static double unit_time_us(const DeviceLog *log, Unit unit, double cycles, uint32_t blocks, double mhz)
{
    size_t cores = (size_t)log->device->cores[unit];
    if (!blocks || !cores || mhz <= 0)
        return 0;

    double time_us = cycles / mhz / blocks * (double)divide_up(blocks, cores);
    return chip_has_two_units(log->chip) ? time_us : (double)round_exactly(time_us, 100) / 100; /* As msprof does. */
}

static void publish_run(Gathering *gathering, uint32_t run)
{
    Msprof *capture = gathering->capture;
    DeviceLog *log = gathering->log;
    const Gathered *gathered = &gathering->runs[run];
    const Operator *op = operator_of_run(gathering, run);

    for (Unit unit = 0; op && !chip_is_950(log->chip) && unit < UNIT_COUNT; unit++) {
        UnitCounters *counters = &capture->unit_counters.at[gathered->units[unit]];
        uint32_t blocks = unit == gathered->main_unit ? op->blocks : op->mix_blocks;
        counters->time_us = unit_time_us(log, unit, counters->cycles, blocks, gathered->mhz);
    }

    log->tasks[run].counters = (uint32_t)capture->counters.count;
    *VEC_ADD(&capture->arena, &capture->counters) = (TaskCounters){log->tasks[run].launch,
                                                                   {gathered->units[0], gathered->units[1]},
                                                                   (uint32_t)(log->device - capture->devices.at)};
}

void counters_read(Msprof *capture, DeviceLog *log)
{
    Arena scratch = {0};
    Gathering gathering = {capture, log, ARENA_ARRAY(&scratch, Gathered, log->runs.count),
                           ARENA_ARRAY(&scratch, uint32_t, log->ids.count)};
    size_t estimate =
        records_estimate(log->folder, RAW_STARS_COUNTERS) + records_estimate(log->folder, RAW_HWTS_COUNTERS);
    VEC_RESERVE(&capture->arena, &capture->unit_counters,
                capture->unit_counters.count + MIN(estimate, 2 * log->runs.count));
    VEC_RESERVE(&capture->arena, &capture->counters, capture->counters.count + MIN(estimate, log->runs.count));

    Records records = device_records(log, RAW_STARS_COUNTERS);
    for (const uint8_t *record; (record = records_next(&records));)
        if (chip_is_950(log->chip))
            read_950_record(&gathering, &records, record);
        else
            read_stars_record(&gathering, record);

    records = device_records(log, RAW_HWTS_COUNTERS);
    for (const uint8_t *record; (record = records_next(&records));)
        read_hwts_record(&gathering, record);

    for (uint32_t run = 0; run < log->runs.count; run++)
        if (gathering.runs[run].mhz != 0 && !log->runs.at[run].dropped)
            publish_run(&gathering, run);
    arena_free(&scratch);
}
