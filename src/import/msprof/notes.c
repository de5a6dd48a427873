/* The records that describe operators and collectives, each chained to the call that it belongs to.
 *
 *     node_basic_info   name h @24 | core u32 @32 | type h @36 | blocks u16, mix ratio u16 @44 | HF32 u32 @48
 *     node_attr_info    name h @24 | kind u32 @32 | text h @36
 *     tensor_info       name h @24 | count u32 @32 | 44 bytes for each tensor
 *     context_id_info   name h @24 | count u32 @32 | u32 ids; under a communication call, the first and the last
 *     hccl_op_info      relay, retry bits @24 | data type u8 @25 | algorithm h @26 | count u64 @34 | group h @42
 *     hccl_info         name h @24 | group h @40 | u32 from 48: rank, remote rank, ranks, mode, plane, context
 *                       | notify u64 @72 | estimate f64 @88 | bytes u64 @112
 *                       | u32 from 120: reduction, data type, link, transport, RDMA type
 *
 * "h" is a u64 key of hash_dic. */
#include "import/msprof/host.h"

enum { MOST_TENSORS = 5, MOST_CONTEXTS = 55 };

static void read_basic(Host *host, const uint8_t *record, bool aging, Note *note)
{
    note->basic.type = host_hashed_text(host, load_u64(record + 36));
    note->basic.core = load_u32(record + 32);
    note->basic.blocks = load_u32(record + 44);
    note->basic.hf32 = load_u32(record + 48) != 0;
    note->basic.is_dynamic = aging;
}

static void read_attributes(Host *host, const uint8_t *record, bool aging, Note *note)
{
    (void)aging;
    note->attributes = host_hashed_text(host, load_u64(record + 36));
}

static void read_tensors(Host *host, const uint8_t *record, bool aging, Note *note)
{
    (void)aging;
    size_t count = MIN(load_u32(record + 32), (uint32_t)MOST_TENSORS);
    note->tensor_bytes = intern(&host->tensor_pieces, (Str){(const char *)record + 36, count * TENSOR_SIZE});
}

static void read_contexts(Host *host, const uint8_t *record, bool aging, Note *note)
{
    (void)aging;
    note->contexts.first = (uint32_t)host->contexts.count;
    note->contexts.count = MIN(load_u32(record + 32), (uint32_t)MOST_CONTEXTS);
    for (size_t i = 0; i < note->contexts.count; i++)
        *VEC_ADD(&host->scratch, &host->contexts) = load_u32(record + 36 + 4 * i);
}

static StrId group_hash(Host *host, uint64_t hash)
{
    uint32_t *known = map_at(&host->group_hashes, &host->scratch, hash);
    if (!*known)
        *known = intern_number(&host->capture->strings, hash);
    return *known;
}

static void read_collective(Host *host, const uint8_t *record, bool aging, Note *note)
{
    (void)aging;
    note->collective = (uint32_t)host->collectives.count;
    CollectiveCall call = {
        .count = load_u64(record + 34),
        .algorithm = host_hashed_text(host, load_u64(record + 26)),
        .group = host_hashed_text(host, load_u64(record + 42)),
        .group_hash = group_hash(host, load_u64(record + 42)),
        .data_type = record[25],
        .relay = (int8_t)(record[24] & 1),
        .retry = (int8_t)(record[24] >> 1 & 1),
    };
    *VEC_ADD(&host->scratch, &host->collectives) = call;
}

static uint16_t code_at(const uint8_t *at)
{
    return (uint16_t)MIN(load_u32(at), (uint32_t)CODE_INVALID);
}

static void read_transfer(Host *host, const uint8_t *record, bool aging, Note *note)
{
    (void)aging;
    note->transfer.row = (uint32_t)host->described.count;
    note->transfer.context = load_u32(record + 68);
    Transfer transfer = {
        .bytes = load_u64(record + 112),
        .notify_id = load_u64(record + 72),
        .estimated_us = load_f64(record + 88),
        .name = note->name,
        .group = host_hashed_text(host, load_u64(record + 40)),
        .group_hash = group_hash(host, load_u64(record + 40)),
        .local_rank = load_u32(record + 48),
        .remote_rank = load_u32(record + 52),
        .rank_count = load_u32(record + 56),
        .plane = (int32_t)load_u32(record + 64),
        .data_type = code_at(record + 124),
        .link = code_at(record + 128),
        .transport = code_at(record + 132),
        .rdma = code_at(record + 136),
    };
    *VEC_ADD(&host->scratch, &host->described) = transfer;
}

typedef struct {
    RawKind kind;
    void (*read)(Host *host, const uint8_t *record, bool aging, Note *note);
} NoteKind;

static const NoteKind note_kinds[] = {
    {RAW_NODE_BASIC, read_basic},  {RAW_NODE_ATTRIBUTE, read_attributes},  {RAW_TENSORS, read_tensors},
    {RAW_CONTEXTS, read_contexts}, {RAW_COLLECTIVE_INFO, read_collective}, {RAW_TRANSFER_INFO, read_transfer},
};

static void chain_note(Host *host, RawCall *call, Note note)
{
    *VEC_ADD(&host->scratch, &host->notes) = note;
    uint32_t number = (uint32_t)host->notes.count;

    if (call->last_note)
        host->notes.at[call->last_note - 1].next = number;
    else
        call->first_note = number;
    call->last_note = number;
}

static void read_kind(Host *host, const NoteKind *kind)
{
    Records records = host_records(host, kind->kind);
    for (const uint8_t *record; (record = records_next(&records));) {
        bool of_transfer = kind->kind == RAW_TRANSFER_INFO ||
                           (kind->kind == RAW_CONTEXTS && load_u16(record + 2) == LEVEL_COMMUNICATION);
        uint32_t thread = host_thread(host, record_thread(record));
        uint32_t call = call_around(host, thread, of_transfer ? TIER_COMMUNICATION : TIER_NODE, record_ticks(record));
        if (call == NONE)
            continue;

        Note note = {.kind = kind->kind};
        if (kind->kind != RAW_COLLECTIVE_INFO)
            note.name = host_hashed_text(host, load_u64(record + 24));
        kind->read(host, record, records_aging(&records), &note);
        chain_note(host, &host->calls.at[call], note);
    }
}

void notes_read(Host *host)
{
    interner_init(&host->tensor_pieces, &host->scratch);
    interner_init(&host->tensor_lists, &host->scratch);

    size_t estimate = 0;
    for (size_t i = 0; i < COUNT_OF(note_kinds); i++)
        estimate += records_estimate(host->folder, note_kinds[i].kind);
    VEC_RESERVE(&host->scratch, &host->notes, estimate);

    for (size_t i = 0; i < COUNT_OF(note_kinds); i++)
        if (note_kinds[i].kind != RAW_CONTEXTS || !chip_is_950(host->capture->chip)) /* Its tasks have no contexts. */
            read_kind(host, &note_kinds[i]);
}
