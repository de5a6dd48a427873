/* When tasks ran. The device logs each start and each end as a record of its own.
 *
 *     stars_soc, 64 bytes   kind:6 sequence:4 SQE type:6 | mark u16 | two id words | ticks u64 @8
 *                           and for a subtask, type u8 @16 | context u16 @18
 *                           On the 950, 32 bytes, and the two words are one id.
 *     hwts, 64 bytes        kind:3 @0 | type u8 @1 | mark u16 | task u16 @6 | ticks u64 @8 | stream u32 @16
 */
#include "base/sort.h"
#include "import/msprof/device.h"

enum {
    TASK_START = 0,
    TASK_END = 1,
    SUBTASK_START = 0x22,
    SUBTASK_END = 0x23,
    SQE_PLACE_HOLDER = 3,
    SQE_EVENT_RECORD = 4,
    SHORT_RECORD_SIZE = 32,
};

/* Flag bits in the first word say that the two words have traded their low bits. */
void stars_ids(const uint8_t *record, IdEncoding encoding, unsigned sqe_type, uint16_t *stream, uint16_t *task)
{
    unsigned a = load_u16(record + 4), b = load_u16(record + 6);
    if (encoding == IDS_WIDE) {
        *stream = (uint16_t)b;
        *task = (uint16_t)a;
        return;
    }

    bool expanded = encoding == IDS_EXPANDED;
    bool traded = expanded ? (a & 0x8000) && sqe_type != SQE_PLACE_HOLDER && sqe_type != SQE_EVENT_RECORD
                           : (a & 0x3000) == 0x2000;
    unsigned stream_bits = expanded ? 0x7FFF : 0x7FF, traded_bits = expanded ? 0x7FFF : 0xFFF;

    *stream = (uint16_t)((traded ? b : a) & stream_bits);
    if (traded)
        *task = (uint16_t)((a & traded_bits) | (b & ~traded_bits));
    else
        *task = (uint16_t)(!expanded && (a & 0x1000) ? (b & 0x1FFF) | (a & 0xE000) : b);
}

/* Of an accelerator's levels, msprof takes the reads to come first only among the tasks of a 910B. */
static void keep_sample(DeviceLog *log, Records *records, const uint8_t *record)
{
    static const Code unread_kinds[] = {
        {0x16, "fused task"},
        {0x24, "block (block_detail)"},
        {STARS_ACCELERATOR_SAMPLE, "acc_pmu"},
        {STARS_SOC_SAMPLE, "stars_soc"},
        {0x18, "QoS"},
        {0x19, "SIO"},
        {0x1B, "chip transfer (stars_chip_trans)"},
        {0x1D, "low power"},
        {0, NULL},
    };
    unsigned kind = record[0] & 0x3F;
    if (records->size != sizeof log->soc_samples.at->record ||
        (kind != STARS_ACCELERATOR_SAMPLE && kind != STARS_SOC_SAMPLE)) {
        records_report_type(records, unread_kinds, kind);
        return;
    }

    StarsSample *sample =
        VEC_ADD(&log->arena, kind == STARS_SOC_SAMPLE ? &log->soc_samples : &log->accelerator_samples);
    memcpy(sample->record, record, sizeof sample->record);
    sample->reads_first = records->kind == RAW_STARS && log->chip == CHIP_910B;
}

static uint64_t sample_order(const void *item)
{
    return load_u64(((const StarsSample *)item)->record + 8);
}

static void read_stars_samples(DeviceLog *log)
{
    Records records = device_records(log, RAW_STARS_SAMPLES);
    if (chip_is_950(log->chip)) {
        records_report_unread(log->folder, RAW_STARS_SAMPLES,
                              "anyprof does not decode the 950's samples of its buses and power", log->notices);
        return;
    }

    for (const uint8_t *record; (record = records_next(&records));)
        keep_sample(log, &records, record);
    VEC_SORT(&log->accelerator_samples, sample_order);
}

static void read_stars(DeviceLog *log, Edges *edges, Arena *arena)
{
    Records records = device_records(log, RAW_STARS);
    records.size = chip_is_950(log->chip) ? SHORT_RECORD_SIZE : records.size;
    for (const uint8_t *record; (record = records_next(&records));) {
        unsigned kind = record[0] & 0x3F, sqe_type = record[1] >> 2;
        bool is_subtask = kind == SUBTASK_START || kind == SUBTASK_END;
        if (kind > TASK_END && !is_subtask) {
            keep_sample(log, &records, record);
            continue;
        }

        Edge *edge = VEC_ADD(arena, edges);
        *edge = (Edge){
            .ticks = load_u64(record + 8),
            .context = is_subtask ? load_u16(record + 18) : NONE,
            .type = is_subtask ? record[16] : (uint8_t)sqe_type,
            .is_end = kind & 1,
        };
        stars_ids(record, log->encoding, sqe_type, &edge->stream, &edge->task);
    }
}

static void read_hwts(DeviceLog *log, RawKind kind, Edges *edges, Arena *arena)
{
    Records records = device_records(log, kind);
    for (const uint8_t *record; (record = records_next(&records));) {
        if ((record[0] & 7) > TASK_END)
            continue;

        *VEC_ADD(arena, edges) = (Edge){
            .ticks = load_u64(record + 8),
            .context = NONE,
            .stream = load_u16(record + 16) & 0x7FF,
            .task = load_u16(record + 6),
            .type = record[1],
            .is_end = (record[0] & 7) == TASK_END,
        };
    }
}

static uint64_t edge_order(const void *item)
{
    const Edge *edge = item;
    return MIN(edge->ticks, UINT64_MAX >> 1) << 1 | edge->is_end;
}

/* The edges of one stream, task and context. */
typedef struct {
    int32_t open;
    bool lost_edge;          /* Starts and ends do not pair off, so an end takes the latest start, not the oldest. */
    uint32_t oldest, latest; /* Open runs, plus one. */
} Pairing;

typedef VEC(Pairing) Pairings;

static void survey_edges(DeviceLog *log, Edges *edges, Pairings *pairings, Arena *arena)
{
    FOR_EACH (edge, edges) {
        edge->id = map_number(&log->ids, &log->arena, run_key(edge->stream, edge->task, edge->context));
        if (edge->id == pairings->count)
            *VEC_ADD(arena, pairings) = (Pairing){0};

        Pairing *pairing = &pairings->at[edge->id];
        pairing->open += edge->is_end ? -1 : 1;
        pairing->lost_edge |= pairing->open < 0;
    }

    FOR_EACH (pairing, pairings)
        pairing->lost_edge |= pairing->open != 0;
}

/* While a run is open, `end_ticks` links it to the next open one. */
static void open_run(DeviceLog *log, Pairing *pairing, const Edge *edge)
{
    TaskStamp stamp = {edge->ticks, (uint16_t)log->device->number, edge->stream, edge->task, 0};
    *VEC_ADD(&log->arena, &log->runs) = (Run){stamp, 0, edge->context, edge->id, edge->type, false, false};

    uint32_t run = (uint32_t)log->runs.count;
    if (pairing->oldest && !pairing->lost_edge)
        log->runs.at[pairing->latest - 1].end_ticks = run;
    else
        pairing->oldest = run;
    pairing->latest = run;
}

static void close_run(DeviceLog *log, Pairing *pairing, const Edge *edge)
{
    if (!pairing->oldest)
        return;

    Run *run = &log->runs.at[pairing->oldest - 1];
    pairing->oldest = (uint32_t)run->end_ticks;
    run->end_ticks = edge->ticks;
    run->ended = true;
}

static void pair_edges(DeviceLog *log, Edges *edges, Arena *arena)
{
    Pairings pairings = {0};
    VEC_SORT(edges, edge_order);
    survey_edges(log, edges, &pairings, arena);

    VEC_RESERVE(&log->arena, &log->runs, edges->count / 2 + 64);
    FOR_EACH (edge, edges) {
        if (edge->is_end)
            close_run(log, &pairings.at[edge->id], edge);
        else
            open_run(log, &pairings.at[edge->id], edge);
    }
}

static void time_runs(DeviceLog *log, Arena *scratch)
{
    uint32_t *ids = ARENA_ARRAY(scratch, uint32_t, log->runs.count);
    log->tasks = ARENA_ARRAY(&log->arena, Task, log->runs.count);

    for (size_t i = 0; i < log->runs.count; i++) {
        const Run *run = &log->runs.at[i];
        TaskTime time = clock_task_time(&log->device->clock, run->stamp.ticks, run->end_ticks);
        log->tasks[i] = (Task){time.start_ns, time.end_ns, time.duration_ns, time.start_fraction_ns, .counters = NONE};
        ids[i] = run->id;
    }
    log->runs_of_id = buckets_build(&log->arena, ids, log->runs.count, log->ids.count);
}

void runs_read(DeviceLog *log)
{
    Arena scratch = {0};
    Edges edges = {0};
    VEC_RESERVE(&scratch, &edges, records_estimate(log->folder, RAW_STARS) + records_estimate(log->folder, RAW_HWTS));

    read_stars(log, &edges, &scratch);
    read_stars_samples(log);
    read_hwts(log, RAW_HWTS, &edges, &scratch);
    read_hwts(log, RAW_HWTS_VECTOR, &edges, &scratch);
    scheduler_read(log, &edges, &scratch);
    pair_edges(log, &edges, &scratch);
    arena_free(&scratch);

    if (log->has_batches) {
        VEC_ASSIGN_BATCHES(&log->runs, &log->flips);
        VEC_SORT_BY(&log->block_counts, stamp.ticks);
        VEC_ASSIGN_BATCHES(&log->block_counts, &log->flips);
    }

    VEC_KEEP_IF(&log->runs, run, run->ended);
    time_runs(log, &scratch);
    arena_free(&scratch);
}
