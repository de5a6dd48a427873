/* What the AI CPU logs about its own work. Its records have the header of the host's, with the device's ticks.
 *
 *     aicpu, 256 bytes, a kernel   stream u16 @24 | task u16 | the figures @32
 *     DATA_PREPROCESS.AICPU, 128   mark u16 | tag u16 | stream u16 | task u16 | the figures @8; from older releases
 *     the figures                  start ticks u64 @8 | microseconds u64 at: compute @16, copy @24, copy's end @32
 *                                  | end ticks u64 @48 | submitted ticks u64 @64 | finished ticks u64 @88
 *                                  | microseconds of dispatch u32 @100
 *     a turn of communication      7 ticks u64 @24 | stream u16 @92 | task u16 | turn u8 @98
 *     a turn of computation        3 ticks u64 @24 | stream u16 @60 | task u16 | turn u8 @66
 *     a collective                 relay and retry bits @24 | group h @42 | stream u16 @54 | task u16
 *     its first or last task       server stream u16 @24 | task u16 | stream u16 | task u16 | is last u16
 *     two tasks, at 24 and 140     name h | group h @16 | from, to and ranks u32 @24 | notify u64 @40 | ticks u64
 *                                  | estimate f64 | bytes u64 @80 | task u32 | stream u16 @96
 *                                  | data type, link, transport and RDMA type u8 @101
 */
#include "base/sort.h"
#include "import/msprof/cpu_collectives.h"

enum {
    TYPE_KERNEL = 0,
    TYPE_COMMUNICATION_TURN = 4,
    TYPE_COMPUTE_TURN = 5,
    TYPE_CALL = 10,
    TYPE_BOUND = 12,
    TYPE_TASKS = 13
};
enum { OLD_KERNEL_TAG = 60, SQE_AI_CPU = 1, TASK_SIZE = 116 };

static const Code unread_types[] = {
    {1, "data preprocessing (dp)"},
    {2, "model queue"},
    {3, "data queue (aicpu_mi)"},
    {0, NULL},
};

static StrId kernel_name(const Msprof *capture, const DeviceLog *log, const CpuKernel *kernel, uint64_t end_ticks)
{
    uint32_t id = run_id(log, log->encoding == IDS_WIDE ? 0 : kernel->stream, kernel->task, NONE);
    uint32_t run = id == NONE ? NONE : run_at(log, id, end_ticks);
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

static void add_turn(Msprof *capture, DeviceLog *log, Map *spelled, const uint8_t *record, const char *const *names,
                     size_t count)
{
    const uint8_t *ticks = record + 24, *ids = ticks + 8 * (count + 2);
    TurnPhase phase = {.device = (uint16_t)log->device->number};
    stars_ids(ids, log->encoding, SQE_AI_CPU, &phase.stream, &phase.task);

    for (size_t i = 0; i < count; i++) {
        Arena *arena = &log->arena;
        StrId *name = map_at(spelled, arena, key_of_pair((uint32_t)(count << 8 | i), ids[10]));
        *name = *name ? *name : intern_text(&capture->strings, arena_printf(arena, "%s %u", names[i], ids[10]));

        phase.name = *name;
        phase.start_ns = clock_unix_ns(&log->device->clock, load_u64(ticks + 8 * i));
        phase.end_ns = MAX(phase.start_ns, clock_unix_ns(&log->device->clock, load_u64(ticks + 8 * i + 8)));
        if (phase.start_ns >= log->device->start_ns)
            *VEC_ADD(&capture->arena, &capture->turn_phases) = phase;
    }
}

static StrId hashed_text(Msprof *capture, const uint8_t *hash)
{
    uint32_t entry = map_get(&capture->hashes, load_u64(hash));
    return entry ? entry - 1 : intern_number(&capture->strings, load_u64(hash));
}

static void add_call(Msprof *capture, DeviceLog *log, ServerLog *server, const uint8_t *record)
{
    uint16_t task;
    ServedCall served = {.ticks = load_u64(record + 16)};
    stars_ids(record + 50, log->encoding, SQE_AI_CPU, &served.stream, &task);
    served.call = (CollectiveCall){
        .group = hashed_text(capture, record + 42),
        .group_hash = intern_number(&capture->strings, load_u64(record + 42)),
        .relay = (int8_t)(record[24] & 1),
        .retry = (int8_t)(record[24] >> 1 & 1),
    };
    *VEC_ADD(&log->arena, &server->calls) = served;
}

/* A stream's ids come round again, but much later than a task is described. NONE if no such task ran. */
static uint32_t nearest_run(const DeviceLog *log, uint16_t stream, uint16_t task, uint64_t ticks)
{
    uint32_t id = run_id(log, stream, task, NONE);
    if (id == NONE)
        return NONE;

    Bucket runs = bucket_of(&log->runs_of_id, id);
    size_t next;
    PARTITION_POINT(next, runs.count, i, log->runs.at[runs.at[i]].stamp.ticks < ticks);
    bool is_past = next == runs.count || (next && ticks - log->runs.at[runs.at[next - 1]].stamp.ticks <
                                                      log->runs.at[runs.at[next]].stamp.ticks - ticks);
    return runs.count ? runs.at[next - is_past] : NONE;
}

static void add_bound(DeviceLog *log, ServerLog *server, const uint8_t *record)
{
    uint16_t stream, task;
    ServedBound bound = {.ticks = load_u64(record + 16), .is_first = load_u16(record + 32) == 0};
    stars_ids(record + 20, log->encoding, SQE_AI_CPU, &bound.server_stream, &task);
    stars_ids(record + 24, log->encoding, SQE_AI_CPU, &stream, &task);

    bound.run = nearest_run(log, stream, task, bound.ticks);
    if (bound.run != NONE && load_u16(record + 32) <= 1)
        *VEC_ADD(&log->arena, &server->bounds) = bound;
}

static void add_transfer(Msprof *capture, DeviceLog *log, ServerLog *server, const uint8_t *at)
{
    uint8_t ids[] = {0, 0, 0, 0, at[96], at[97], at[88], at[89]};
    uint16_t stream, task;
    stars_ids(ids, log->encoding, SQE_AI_CPU, &stream, &task);
    uint32_t run = nearest_run(log, stream, load_u16(at + 88), load_u64(at + 48));
    if (run == NONE || !load_u64(at + 16))
        return;

    Transfer transfer = {
        .bytes = load_u64(at + 80),
        .notify_id = load_u64(at + 40),
        .estimated_us = load_f64(at + 56),
        .name = hashed_text(capture, at),
        .local_rank = load_u32(at + 24),
        .remote_rank = load_u32(at + 28),
        .rank_count = load_u32(at + 32),
        .data_type = at[101],
        .link = at[102],
        .transport = at[103],
        .rdma = at[104],
    };
    *VEC_ADD(&log->arena, &server->transfers) = transfer;
    *map_at(&server->transfer_of_run, &log->arena, run) = (uint32_t)server->transfers.count;
}

static void read_record(Msprof *capture, DeviceLog *log, ServerLog *server, const uint8_t *record)
{
    static const char *const communication[] = {"StartServer", "TaskWaitRequest", "TaskOrchestration",
                                                "TaskLaunch",  "TaskExecute",     "Finalize"};
    static const char *const computation[] = {"WaitCompute", "Compute"};
    CpuKernel kernel = {0};

    switch (load_u32(record + 4)) {
    case TYPE_KERNEL:
        stars_ids(record + 20, log->encoding, SQE_AI_CPU, &kernel.stream, &kernel.task);
        add_kernel(capture, log, kernel, record + 32);
        break;
    case TYPE_COMMUNICATION_TURN:
        add_turn(capture, log, &server->turn_names, record, communication, COUNT_OF(communication));
        break;
    case TYPE_COMPUTE_TURN:
        add_turn(capture, log, &server->turn_names, record, computation, COUNT_OF(computation));
        break;
    case TYPE_CALL:
        add_call(capture, log, server, record);
        break;
    case TYPE_BOUND:
        add_bound(log, server, record);
        break;
    case TYPE_TASKS:
        add_transfer(capture, log, server, record + 24);
        add_transfer(capture, log, server, record + 24 + TASK_SIZE);
        break;
    default:
        break;
    }
}

/* Its records give a task's stream, and only the low half of its id. */
static void read_950_record(Msprof *capture, DeviceLog *log, Records *records, const uint8_t *record)
{
    static const Code unread[] = {{TYPE_COMMUNICATION_TURN, "turn (MC2)"}, {TYPE_TASKS, "collective"}, {0, NULL}};
    records_report_type(records, unread, load_u32(record + 4));
    if (load_u32(record + 4) == TYPE_KERNEL)
        add_kernel(capture, log, (CpuKernel){.stream = load_u16(record + 24), .task = load_u16(record + 26)},
                   record + 32);
}

ServerLog ai_cpu_read(Msprof *capture, DeviceLog *log)
{
    ServerLog server = {0};
    Records records = device_records(log, RAW_AI_CPU);
    for (const uint8_t *record; (record = records_next(&records));) {
        if (chip_is_950(log->chip))
            read_950_record(capture, log, &records, record);
        else
            read_record(capture, log, &server, record);
        records_report_type(&records, unread_types, load_u32(record + 4));
    }

    records = device_records(log, RAW_OLD_AI_CPU);
    for (const uint8_t *record; (record = records_next(&records));)
        if (load_u16(record + 2) == OLD_KERNEL_TAG)
            add_kernel(capture, log, (CpuKernel){.stream = load_u16(record + 4) & 0x7FF, .task = load_u16(record + 6)},
                       record + 8);

    VEC_SORT_BY(&capture->cpu_kernels, start_ns);
    VEC_SORT_BY(&capture->cpu_kernels, device);
    return server;
}
