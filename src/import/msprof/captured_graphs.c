/* Graphs that were captured from streams (aclgraph). Their tasks are launched once, on streams of the graph's own, with
 * no model or node call around them. The runtime describes them by id instead.
 *
 *     capture_stream_info   ends u16 @24 | the graph's stream u16 | the captured stream u16 | model u16 | device u8
 *     capture_op_info       model u32 @24 | device u32 | stream u32 | task u32 | core u32 | blocks u32 | name h @48
 *                           | type h | attributes h | hf32 u32 @80 | tensor count u32 | tensors @88
 *
 * The second comes as 256 bytes, or in `variable` files with just its payload. */
#include "base/sort.h"
#include "import/msprof/host.h"

enum { HEAD_SIZE = 24, OP_FIELDS_SIZE = 64, FIXED_SIZE = 256 };

typedef struct {
    uint64_t ticks;
    uint32_t model;
    uint16_t device, stream, original_stream;
} CaptureStart;

static uint64_t batch_key(uint16_t device, uint16_t stream, uint16_t batch)
{
    return (uint64_t)device << 32 | (uint64_t)stream << 16 | batch;
}

/* A stream's id is used again once its graph is destroyed, and that begins its next batch. */
static void read_streams(Host *host)
{
    VEC(CaptureStart) starts = {0};
    Records records = host_records(host, RAW_CAPTURED_STREAMS);
    for (const uint8_t *record; (record = records_next(&records));)
        if (load_u16(record + 24) == 0)
            *VEC_ADD(&host->scratch, &starts) = (CaptureStart){record_ticks(record), load_u16(record + 30), record[32],
                                                               load_u16(record + 26), load_u16(record + 28)};
    VEC_SORT_BY(&starts, ticks);

    Map latest = {0};
    FOR_EACH (start, &starts) {
        uint32_t *number = map_at(&latest, &host->scratch, batch_key(start->device, start->stream, 0));
        const CapturedStream *before = *number ? &host->captured_streams.at[*number - 1] : NULL;
        if (before && before->ticks == start->ticks && before->model == start->model)
            continue; /* Each start of profiling reports the live graphs again. */

        CapturedStream stream = {start->ticks,  start->model,           start->device,
                                 start->stream, start->original_stream, before ? (uint16_t)(before->batch + 1) : 0};
        *VEC_ADD(&host->scratch, &host->captured_streams) = stream;
        *number = (uint32_t)host->captured_streams.count;
        *map_at(&host->captured_batches, &host->scratch, batch_key(stream.device, stream.stream, stream.batch)) =
            *number;
    }
}

static uint64_t op_key(uint32_t model, uint32_t device, uint32_t stream, uint32_t task)
{
    return batch_key((uint16_t)device, (uint16_t)stream, (uint16_t)task) ^ (uint64_t)(uint16_t)model << 48;
}

static void read_operator(Host *host, Str payload, bool is_dynamic)
{
    const uint8_t *at = (const uint8_t *)payload.at;
    size_t count = MIN(load_u32(at + 60), (payload.len - OP_FIELDS_SIZE) / TENSOR_SIZE);
    StrId tensors = intern(&host->tensor_pieces, (Str){payload.at + OP_FIELDS_SIZE, count * TENSOR_SIZE});

    CapturedOperator captured = {.model = load_u32(at)};
    captured.op = (Operator){
        .name = host_hashed_text(host, load_u64(at + 24)),
        .type = host_hashed_text(host, load_u64(at + 32)),
        .state = is_dynamic ? WORD_DYNAMIC : WORD_STATIC,
        .hf32 = load_u32(at + 56) ? WORD_YES : WORD_NO,
        .attributes = load_u64(at + 40) ? host_hashed_text(host, load_u64(at + 40)) : STR_EMPTY,
        .core = load_u32(at + 16),
        .tensors = tensors_describe(host, &tensors, 1),
    };
    operator_set_blocks(&captured.op, load_u32(at + 20));
    *VEC_ADD(&host->scratch, &host->captured_operators) = captured;

    uint32_t models[] = {captured.model, NONE};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        *map_at(&host->captured_tasks, &host->scratch,
                op_key(models[i], load_u32(at + 4), load_u32(at + 8), load_u32(at + 12))) =
            (uint32_t)host->captured_operators.count;
}

void captured_graphs_read(Host *host)
{
    read_streams(host);

    Records records = host_records(host, RAW_CAPTURED_OPERATORS);
    for (const uint8_t *record; (record = records_next(&records));)
        read_operator(host, (Str){(const char *)record + HEAD_SIZE, FIXED_SIZE - HEAD_SIZE}, records_aging(&records));

    records = host_records(host, RAW_LONG_CAPTURED_OPERATORS);
    for (const uint8_t *head; (head = records_next(&records));) {
        Str payload = records_next_payload(&records, load_u32(head + 12));
        if (payload.len >= OP_FIELDS_SIZE)
            read_operator(host, payload, records_aging(&records));
    }
}

uint32_t captured_model(const Host *host, uint16_t device, uint16_t stream, uint16_t batch, uint64_t ticks)
{
    uint32_t number = map_get(&host->captured_batches, batch_key(device, stream, batch));
    const CapturedStream *captured = number ? &host->captured_streams.at[number - 1] : NULL;
    return captured && ticks >= captured->ticks ? captured->model : NONE;
}

const CapturedOperator *captured_operator(const Host *host, const Launch *launch)
{
    uint32_t number =
        map_get(&host->captured_tasks, op_key(launch->model, launch->device, launch->stream, launch->task));
    if (!number)
        number = map_get(&host->captured_tasks, op_key(NONE, launch->device, launch->stream, launch->task));
    return number ? &host->captured_operators.at[number - 1] : NULL;
}
