/* The tasks that the host handed to streams.
 *
 *     task_track    device u16 @24 | stream u16 | task u16 | flip u16 | type u64 @32 | kernel name h @40
 *                   and, when the payload is 40 bytes, blocks u16 @48 | mix ratio in 3 bits @52
 *                   or, for SIMT, the grid and the block as 3 u16 each. On the 950, task and flip are one id.
 *     memcpy_info   bytes u64 @24 | most bytes for one task u64 @32 | direction u16 @40
 */
#include <stdio.h>

#include "base/sort.h"
#include "base/text.h"
#include "import/msprof/launching.h"

enum { TYPE_MAINTENANCE = 6, TYPE_FLIP = 98, DEVICE_CLASS_DPU = 1, LAST_COPY_DIRECTION = 7 };

/* A range of contexts makes many launches from one record. Damaged ranges must not exhaust memory. */
enum { MOST_LAUNCHES_PER_RECORD = 64, LAUNCHES_ALWAYS_ALLOWED = 1 << 22 };

typedef VEC(TaskRecord) TaskRecords;

bool task_type_spans_busy_time(Str type)
{
    bool runs_on_cores = str_starts_with(type, "KERNEL_") && !str_is(type, "KERNEL_AICPU");
    return !runs_on_cores && !str_is(type, "FFTS_PLUS") && !str_is(type, "PROFILING_ENABLE") &&
           !str_is(type, "PROFILING_DISABLE");
}

static TaskClass classify(const Msprof *capture, StrId name)
{
    static const struct {
        const char *name;
        TaskClass class;
    } known[] = {
        {"KERNEL_AICORE", {.core = CORE_CUBE, .has_contexts = true}},
        {"KERNEL_AIVEC", {.core = CORE_VECTOR, .has_contexts = true}},
        {"KERNEL_MIX_AIC", {.core = CORE_MIX_CUBE, .has_contexts = true}},
        {"KERNEL_MIX_AIV", {.core = CORE_MIX_VECTOR, .has_contexts = true}},
        {"KERNEL_SIMT", {.core = CORE_VECTOR, .is_simt = true}},
        {"KERNEL_AICPU", {.core = CORE_CPU}},
        {"FFTS_PLUS", {.core = NONE, .has_contexts = true}},
    };

    Str text = msprof_text(capture, name);
    TaskClass class = {.core = NONE};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (str_is(text, known[i].name))
            class = known[i].class;

    class.name = name;
    class.spans_busy_time = task_type_spans_busy_time(text);
    class.is_kernel = str_starts_with(text, "KERNEL") || str_is(text, "STARS_COMMON");
    return class;
}

static uint32_t class_number(Launching *launching, Map *numbers, uint32_t type)
{
    Host *host = launching->host;
    uint32_t number = map_number(numbers, &host->scratch, type);
    if (number == launching->classes.count)
        *VEC_ADD(&host->scratch, &launching->classes) =
            classify(host->capture, host_type_name(host, LEVEL_RUNTIME, type));
    return number;
}

static StrId spell_dimensions(Msprof *capture, const uint8_t *at)
{
    char text[24];
    snprintf(text, sizeof text, "%u,%u,%u", load_u16(at), load_u16(at + 2), load_u16(at + 4));
    return intern_text(&capture->strings, text);
}

static uint32_t add_thread_shape(Msprof *capture, const uint8_t *record)
{
    ThreadShape shape = {WORD_NA, WORD_NA};
    if (load_u32(record + 12) == 40)
        shape = (ThreadShape){spell_dimensions(capture, record + 48), spell_dimensions(capture, record + 54)};
    *VEC_ADD(&capture->arena, &capture->thread_shapes) = shape;
    return (uint32_t)capture->thread_shapes.count - 1;
}

static void read_task_records(Launching *launching, TaskRecords *tasks, Flips *flips)
{
    Host *host = launching->host;
    Map class_numbers = {0};
    VEC_RESERVE(&host->scratch, tasks, records_estimate(host->folder, RAW_TASK_TRACK));

    Records records = host_records(host, RAW_TASK_TRACK);
    for (const uint8_t *record; (record = records_next(&records));) {
        TaskStamp stamp = {record_ticks(record), load_u16(record + 24), load_u16(record + 26), load_u16(record + 28),
                           load_u16(record + 30)};
        uint64_t type = load_u64(record + 32), kernel = load_u64(record + 40);

        if (type == TYPE_FLIP)
            *VEC_ADD(&host->scratch, flips) = (Flip){stamp.ticks, stamp.device, stamp.stream, stamp.task, stamp.batch};
        if (type == TYPE_FLIP || type == TYPE_MAINTENANCE || stamp.device >> 12 == DEVICE_CLASS_DPU)
            continue;

        TaskRecord task = {
            .stamp = stamp,
            .thread = record_thread(record),
            .type = class_number(launching, &class_numbers, (uint32_t)type),
            .kernel_name = kernel ? host_hashed_text(host, kernel) : WORD_NA,
            .blocks = load_u32(record + 12) == 40 ? load_u16(record + 48) | (record[52] & 7u) << 16 : NONE,
        };
        if (launching->classes.at[task.type].is_simt)
            task.blocks = add_thread_shape(host->capture, record);
        *VEC_ADD(&host->scratch, tasks) = task;
    }
}

void launching_add(Launching *launching, uint32_t context, uint32_t op)
{
    Msprof *capture = launching->capture;
    Launch launch = launching->base;
    launch.context = context;
    launch.op = op;
    launch.ends_flow |= op != NONE;

    if (capture->launches.count < launching->launch_limit)
        *VEC_ADD(&capture->arena, &capture->launches) = launch;
}

/* Calls are sorted with the outer first, so of those around one moment the last is the innermost. */
static uint32_t innermost(uint32_t a, uint32_t b)
{
    return a == NONE ? b : b == NONE ? a : MAX(a, b);
}

/* Whether the node call around the record describes it as an operator. */
static bool is_node_operator(const Launching *launching)
{
    bool is_subgraph = launching->class->name == WORD_FFTS_PLUS && launching->communication == NONE;
    if (launching->node == NONE || !(launching->class->is_kernel || is_subgraph))
        return false;

    Host *host = launching->host;
    const RawCall *node = &host->calls.at[launching->node];
    StrId type = host_type_name(host, node->level, node->type), name = host_hashed_text(host, node->item);
    return !str_is(msprof_text(host->capture, type), "step_info") &&
           !str_starts_with(msprof_text(host->capture, name), "Lccl");
}

/* A task outside any call gets a number of its thread's, past those of the calls. */
static void connect_plain_task(Launching *launching, uint32_t thread, uint32_t model)
{
    Host *host = launching->host;
    uint32_t acl = call_around(host, thread, TIER_ACL, launching->record->stamp.ticks);
    uint32_t call = innermost(innermost(acl, model), innermost(launching->node, launching->communication));

    launching->base.connection = (call == NONE ? (uint32_t)host->calls.count + thread : call) + 1;
    if (call != NONE)
        launching->base.ends_flow |= call_is_event(host, &host->calls.at[call]);
}

static void launch_record(Launching *launching, const TaskRecord *record)
{
    Host *host = launching->host;
    const TaskStamp *stamp = &record->stamp;
    uint32_t thread = host_thread(host, record->thread), model = call_around(host, thread, TIER_MODEL, stamp->ticks);

    bool is_wide = chip_is_950(host->capture->chip);
    uint16_t batch = is_wide ? 0 : stamp->batch;

    launching->record = record;
    launching->class = &launching->classes.at[record->type];
    launching->node = call_around(host, thread, TIER_NODE, stamp->ticks);
    launching->communication = call_around(host, thread, TIER_COMMUNICATION, stamp->ticks);
    launching->base = (Launch){
        .time_ns = clock_unix_ns(&host->capture->host_clock, stamp->ticks),
        .connection = launching->node + 1,
        .model = model == NONE ? captured_model(host, stamp->device, stamp->stream, batch, stamp->ticks)
                               : (uint32_t)host->calls.at[model].item,
        .type = launching->class->name,
        .kernel_name = record->kernel_name,
        .transfer = NONE,
        .copy = NONE,
        .device = stamp->device,
        .stream = stamp->stream,
        .task = is_wide ? (uint32_t)stamp->batch << 16 | stamp->task : stamp->task,
        .batch = batch,
        .ends_flow = launching->class->name == WORD_MEMCPY_ASYNC,
        .spans_busy_time = launching->class->spans_busy_time,
    };

    size_t first = host->capture->launches.count;
    bool in_collective = launching->node != NONE && launching->communication != NONE;
    if (is_node_operator(launching)) {
        launch_node_operators(launching);
    } else if (!in_collective) {
        connect_plain_task(launching, thread, model);
        launch_plain_task(launching);
    }
    if (in_collective)
        launch_transfers(launching, first);
}

typedef struct {
    uint64_t bytes_left, most_bytes;
    uint16_t direction;
} CopyRequest;

typedef struct {
    Map numbers;
    VEC(CopyRequest) list;
} CopyRequests;

/* A request and its tasks carry the same thread and time. */
static uint64_t copy_key(uint32_t thread, uint64_t ticks)
{
    return ticks + thread * KEY_SPREAD;
}

static void read_copy_requests(Host *host, CopyRequests *requests)
{
    Records records = host_records(host, RAW_COPY_INFO);
    for (const uint8_t *record; (record = records_next(&records));) {
        uint32_t number =
            map_number(&requests->numbers, &host->scratch, copy_key(record_thread(record), record_ticks(record)));
        if (number == requests->list.count)
            VEC_ADD(&host->scratch, &requests->list)->bytes_left = 0;
        requests->list.at[number] = (CopyRequest){load_u64(record + 24), load_u64(record + 32), load_u16(record + 40)};
    }
}

/* A large copy is split over several tasks, each taking as much as it may. */
static void describe_copy(Host *host, CopyRequests *requests, const TaskRecord *record)
{
    Msprof *capture = host->capture;
    Copy copy = {.launch = (uint32_t)capture->launches.count - 1, .direction = CODE_INVALID};
    uint32_t number = map_find_number(&requests->numbers, copy_key(record->thread, record->stamp.ticks));

    if (number != NONE && requests->list.at[number].bytes_left) {
        CopyRequest *request = &requests->list.at[number];
        copy.bytes = MIN(request->bytes_left, request->most_bytes);
        copy.direction = request->direction <= LAST_COPY_DIRECTION ? request->direction : CODE_INVALID;
        request->bytes_left -= copy.bytes;
    }

    capture->launches.at[copy.launch].copy = (uint32_t)capture->copies.count;
    *VEC_ADD(&capture->arena, &capture->copies) = copy;
}

void launches_read(Host *host)
{
    Msprof *capture = host->capture;
    Launching launching = {.host = host, .capture = capture};
    TaskRecords tasks = {0};
    Flips flips = {0};
    CopyRequests requests = {0};

    read_copy_requests(host, &requests);
    read_task_records(&launching, &tasks, &flips);
    VEC_SORT_BY(&tasks, stamp.ticks);
    if (capture->has_batches)
        VEC_ASSIGN_BATCHES(&tasks, &flips);

    launching.launch_limit = LAUNCHES_ALWAYS_ALLOWED + MOST_LAUNCHES_PER_RECORD * (tasks.count + host->notes.count);
    VEC_RESERVE(&capture->arena, &capture->launches, tasks.count + tasks.count / 8);
    VEC_RESERVE(&capture->arena, &capture->operators, tasks.count);

    FOR_EACH (task, &tasks) {
        launch_record(&launching, task);
        arena_reset(&launching.brief);
        if (capture->launches.count == launching.launch_limit) {
            notice(host->notices, NOTICE_DAMAGE, host->folder->path,
                   "its context records name too many tasks to be true");
            break;
        }
        if (launching.base.type == WORD_MEMCPY_ASYNC && requests.list.count)
            describe_copy(host, &requests, task);
    }
    arena_free(&launching.brief);
}
