/* host.h: the steps that decode host/data, and what they share. Only this folder uses it.
 *
 * Every record starts   mark u16 | level u16 | type u32 | thread u32
 * and all but calls go on   payload size u32 | ticks u64 | payload at 24.
 * A record does not name the call that it describes: it belongs to the one around its time on its thread. */
#pragma once
#include "import/msprof/msprof.h"
#include "import/msprof/records.h"

enum { TENSOR_SIZE = 44 };

/* The levels whose calls can hold records. */
typedef enum { TIER_ACL, TIER_MODEL, TIER_NODE, TIER_COMMUNICATION, TIER_COUNT } Tier;

typedef struct {
    uint64_t begin, end;
    uint64_t item;
    uint32_t type, thread;
    uint32_t parent;     /* The node call around a node call, or NONE. */
    uint32_t first_note; /* Notes are counted from 1 here, so that 0 is none. */
    uint32_t last_note;
    uint16_t level;
} RawCall;

/* The calls of one tier on one thread, by begin. */
typedef struct {
    VEC(uint32_t) calls;
    size_t cursor; /* How many began before the time last asked about. */
} Lane;

typedef struct {
    Lane lanes[TIER_COUNT];
} HostThread;

/* One record that describes a call. */
typedef struct {
    RawKind kind;
    uint32_t next;
    StrId name;
    union {
        struct {
            StrId type;
            uint32_t core, blocks;
            bool hf32, is_dynamic;
        } basic;
        StrId attributes;
        StrId tensor_bytes; /* In `Host.tensor_pieces`. */
        struct {
            uint32_t first, count; /* In `Host.contexts`. */
        } contexts;
        struct {
            uint32_t row, context; /* In `Host.described`. */
        } transfer;
        uint32_t collective; /* In `Host.collectives`. */
    };
} Note;

/* A stream of a captured graph, from when it was made. */
typedef struct {
    uint64_t ticks;
    uint32_t model;
    uint16_t device, stream, original_stream, batch;
} CapturedStream;

typedef struct {
    Operator op;
    uint32_t model;
} CapturedOperator;

typedef struct {
    Msprof *capture;
    const MsprofFolder *folder;
    Notices *notices;
    Arena scratch;

    Map types, group_hashes; /* To string ids. */
    Map unlisted_hashes;
    VEC(RawCall) calls;
    Map thread_numbers;
    VEC(HostThread) threads;

    VEC(Note) notes;
    VEC(uint32_t) contexts;
    VEC(Transfer) described;
    VEC(CollectiveCall) collectives;
    Interner tensor_pieces, tensor_lists;

    VEC(CapturedStream) captured_streams;
    VEC(CapturedOperator) captured_operators;
    Map captured_batches, captured_tasks; /* To their rows, from 1. */
} Host;

static inline uint32_t record_thread(const uint8_t *record)
{
    return load_u32(record + 8);
}

static inline uint64_t record_ticks(const uint8_t *record)
{
    return load_u64(record + 16);
}

static inline Records host_records(const Host *host, RawKind kind)
{
    return records_open(host->folder, kind, host->notices);
}

/* dictionary.c. A key that is not listed reads as its number. */
void dictionaries_read(Host *host);
StrId host_unlisted_text(Host *host, uint64_t hash);
bool host_knows_hash(const Host *host, uint64_t hash);
StrId host_type_name(Host *host, uint16_t level, uint32_t type);

static inline StrId host_hashed_text(Host *host, uint64_t hash)
{
    uint32_t entry = map_get(&host->capture->hashes, hash);
    return entry ? entry - 1 : host_unlisted_text(host, hash);
}

/* calls.c */
void calls_read(Host *host);
void calls_publish(Host *host);

/* Whether the call records an event or waits for one. Such calls are joined to their tasks by a flow. */
bool call_is_event(Host *host, const RawCall *call);

/* The thread's number, made if it is new. */
uint32_t host_thread(Host *host, uint32_t thread);

/* The innermost call of a tier with begin < ticks <= end, or NONE. */
uint32_t call_around(Host *host, uint32_t thread_number, Tier tier, uint64_t ticks);

/* notes.c */
void notes_read(Host *host);

#define FOR_EACH_NOTE(note, host, call) \
    for (const Note *note = note_at(host, (host)->calls.at[call].first_note); note; note = note_at(host, note->next))

static inline const Note *note_at(const Host *host, uint32_t number)
{
    return number ? &host->notes.at[number - 1] : NULL;
}

/* tensors.c. `pieces` are the `tensor_bytes` of an operator's notes. Returns a row of `tensors`. */
uint32_t tensors_describe(Host *host, const StrId *pieces, size_t count);

/* captured_graphs.c. The last two give NONE and NULL for a task of no captured graph. */
void captured_graphs_read(Host *host);
uint32_t captured_model(const Host *host, uint16_t device, uint16_t stream, uint16_t batch, uint64_t ticks);
const CapturedOperator *captured_operator(const Host *host, const Launch *launch);

/* launches.c */
void launches_read(Host *host);

/* served_groups.c */
void served_groups_read(Host *host);

/* graphs.c */
void graphs_read(Host *host);

/* graph_memory.c */
void graph_memory_read(Host *host);

/* user_ranges.c */
void user_ranges_read(Host *host);

/* Runs all of the above. It alone may use the capture's arena and strings meanwhile. */
void host_read(Msprof *capture, Notices *notices);
