/* The task scheduler's log.
 *
 *     ts_track, 40 bytes   kind u8 @1 | size u16 @2 | ticks u64 @8, and then:
 *     step mark            index u64 @16 | model u64 @24 | stream u16 @32 | task u16 | tag u16
 *       on the 950         the same, but tag u16 @32 | stream u16 | task u32
 *     task state           stream u16 @16 | task u16 | type u16 @20 | state u8 @22
 *     flip                 stream u16 @16 | number u16 | task u16 @22
 *     block count          stream u16 @16 | task u16 | blocks u16, mix ratio u16 @20
 */
#include "import/msprof/device.h"

enum { STEP_MARK = 0x0A, TASK_STATE = 0x0C, FLIP = 0x0E, BLOCK_COUNT = 0x0F };
enum { TYPE_AI_CPU = 1, STATE_STARTED = 1, STATE_DONE = 2 };

static uint16_t stream_at(const DeviceLog *log, const uint8_t *at)
{
    return load_u16(at) & (log->encoding == IDS_EXPANDED ? 0x7FFF : 0x7FF);
}

/* Only the scheduler times the AI CPU tasks of chips that lack STARS. */
static void read_task_state(const DeviceLog *log, const uint8_t *record, Edges *edges, Arena *arena)
{
    uint8_t state = record[22];
    if (chip_has_stars(log->chip) || load_u16(record + 20) != TYPE_AI_CPU ||
        (state != STATE_STARTED && state != STATE_DONE))
        return;

    *VEC_ADD(arena, edges) = (Edge){
        .ticks = load_u64(record + 8),
        .context = NONE,
        .stream = stream_at(log, record + 16),
        .task = load_u16(record + 18),
        .type = TYPE_AI_CPU,
        .is_end = state == STATE_DONE,
    };
}

static StepMark step_mark(const DeviceLog *log, const uint8_t *record)
{
    bool is_wide = log->encoding == IDS_WIDE;
    return (StepMark){
        .ticks = load_u64(record + 8),
        .index = load_u64(record + 16),
        .model = load_u32(record + 24),
        .task = is_wide ? load_u32(record + 36) : load_u16(record + 34),
        .stream = is_wide ? load_u16(record + 34) : stream_at(log, record + 32),
        .tag = load_u16(record + (is_wide ? 32 : 36)),
    };
}

static BlockCount block_count(const DeviceLog *log, const uint8_t *record)
{
    TaskStamp stamp = {load_u64(record + 8), (uint16_t)log->device->number, stream_at(log, record + 16),
                       load_u16(record + 18), 0};
    if (log->encoding == IDS_WIDE)
        stars_ids(record + 12, IDS_WIDE, 0, &stamp.stream, &stamp.task);
    return (BlockCount){stamp, load_u32(record + 20)};
}

void scheduler_read(DeviceLog *log, Edges *edges, Arena *edge_arena)
{
    uint16_t device = (uint16_t)log->device->number;
    Records records = device_records(log, RAW_SCHEDULER);

    for (const uint8_t *record; (record = records_next(&records));) {
        uint64_t ticks = load_u64(record + 8);
        switch (record[1]) {
        case STEP_MARK:
            *VEC_ADD(&log->arena, &log->marks) = step_mark(log, record);
            break;
        case TASK_STATE:
            read_task_state(log, record, edges, edge_arena);
            break;
        case FLIP:
            *VEC_ADD(&log->arena, &log->flips) =
                (Flip){ticks, device, stream_at(log, record + 16), load_u16(record + 22), load_u16(record + 18)};
            break;
        case BLOCK_COUNT:
            *VEC_ADD(&log->arena, &log->block_counts) = block_count(log, record);
            break;
        default:
            break;
        }
    }
}
