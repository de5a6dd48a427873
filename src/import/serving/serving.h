/* serving.h: the events of an LLM server (MindIE, vLLM or SGLang), and the requests and batches that they show.
 * Times are Unix nanoseconds. */
#pragma once
#include <math.h>

#include "base/buffer.h"
#include "base/notices.h"
#include "capture/serving_layout.h"
#include "codec/json_read.h"
#include "model/intervals.h"
#include "model/profile.h"

/* What an event means, whichever engine named it. */
typedef enum {
    EVENT_OTHER,
    EVENT_ARRIVE,
    EVENT_TOKENIZE,
    EVENT_ENQUEUE,
    EVENT_DEQUEUE,
    EVENT_QUEUE_SIZE,
    EVENT_SCHEDULE,
    EVENT_HAND_OVER, /* The scheduler passes a batch on, and does not wait for it. */
    EVENT_MODEL,     /* The scheduler waits for the model. */
    EVENT_RUNNER,
    EVENT_PREPROCESS,
    EVENT_FORWARD,
    EVENT_DRAFT,
    EVENT_SEND,
    EVENT_OUTPUT,
    EVENT_DETOKENIZE,
    EVENT_RESPOND,
    EVENT_STATE,
    EVENT_ALLOCATE,
    EVENT_SWAP_OUT,
    EVENT_CACHE_STATUS,
    EVENT_CACHE_HIT,
    EVENT_PULL,
    EVENT_PREFILL_RECEIVE,
    EVENT_DECODE_SEND,
    EVENT_DECODE_SENT,
    EVENT_PREFILL_RESPOND,
    EVENT_DECODE_RESPOND,
    EVENT_DECODE_RECEIVE,
    EVENT_DISPATCH,
    EVENT_COORDINATOR_TOKEN,
    EVENT_COORDINATOR_FINISH,
    EVENT_KINDS,
} EventKind;

/* Domains that matter have fixed string ids. */
typedef enum {
    DOMAIN_NONE = STR_EMPTY,
    DOMAIN_CACHE,
    DOMAIN_SCHEDULE_CACHE,
    DOMAIN_SCHEDULE,
    DOMAIN_REQUEST,
    DOMAIN_STATE,
    DOMAIN_META,
    DOMAIN_PULL,
    DOMAIN_COORDINATOR,
    DOMAIN_EXPERTS,
    DOMAIN_NPU,
    DOMAIN_COUNT,
} Domain;

typedef enum {
    PHASE_NONE,
    PHASE_PREFILL,
    PHASE_DECODE,
    PHASE_BOTH,
    PHASE_EXTEND,
    PHASE_MIXED,
    PHASE_DUMMY,
    PHASE_OTHER,
    PHASE_COUNT,
} Phase;

typedef enum { QUEUE_UNNAMED, QUEUE_WAITING, QUEUE_RUNNING, QUEUE_SWAPPED, QUEUE_OTHER } Queue;

typedef enum {
    GAUGE_INPUT_TOKENS,
    GAUGE_OUTPUT_TOKENS,
    GAUGE_QUEUE_SIZE,
    GAUGE_FREE_BLOCKS,
    GAUGE_FREE_BEFORE,
    GAUGE_TOTAL_BLOCKS,
    GAUGE_ALLOCATED,
    GAUGE_CACHE_USE,
    GAUGE_HIT_RATE,
    GAUGE_DEVICE_USE,
    GAUGE_GROUP, /* The data-parallel group that a cache serves. */
    GAUGE_RANK,
    GAUGE_BATCH_TYPE,
    GAUGE_COUNT,
} Gauge;

/* A message without its name, domain and ids. Events with equal ones share it. */
typedef struct {
    Str json; /* Its members, each followed by a comma. */
    Str batch_type, dp_rank;
    double gauges[GAUGE_COUNT]; /* NaN where absent. */
    Queue queue;
    bool has_queue_label;
} Attributes;

/* What a batch says of one member besides its id. Numbers are -1 where absent. */
typedef struct {
    Str json; /* Likewise. */
    int32_t iteration, type, tokens, drafted, accepted;
} Share;

/* The share of an id that stands alone, and not in an object. */
enum { SHARE_BARE = 0 };

typedef struct {
    uint32_t request, share;
} Member;

typedef struct {
    int64_t start_ns, end_ns;
    StrId name, domain;
    uint32_t attributes, first_member, member_count;
    uint32_t thread;
    uint32_t step; /* The scheduler's step that it is part of, or NO_ROW. */
    uint16_t source, process;
    uint8_t kind, phase;
    bool has_list;
} Event;

typedef VEC(const Event *) EventList;

typedef enum { OPERATOR_CALL, OPERATOR_KERNEL, OPERATOR_COLLECTIVE } OperatorKind;

typedef struct {
    int64_t start_ns, end_ns;
    StrId name;
    uint32_t lane; /* A thread or a stream. */
    uint16_t device, kind;
} ServingOperator;

/* One database. Its events refer to its own attributes, shares and members. */
typedef struct {
    Arena arena;
    const char *path;
    ServingLayout layout;
    Str name, host, dp_rank; /* The name is the file's, without ".db". */
    int64_t parent_pid, total_blocks;
    bool is_simulated, has_batch_codes;

    VEC(Event) events;
    VEC(Member) members;
    VEC(Attributes) attributes;
    VEC(Share) shares;
    VEC(ServingOperator) operators;
    uint16_t process; /* Of its operators. */

    /* Until the sources are joined, names, ids and processes are numbered by these. */
    Interner strings;
    VEC(int64_t) pids;
    Map links; /* From an engine's id to the client's. */
} Source;

typedef struct {
    StrId name;
    int64_t offset_ns; /* What was added to its times. */
} Host;

typedef struct {
    int64_t pid;
    int64_t unique_pid; /* Differs from the pid where another host has that too. */
    uint32_t host;
    const Source *source;
    uint64_t kinds; /* A bit for each EventKind that it has. */
} Process;

typedef struct {
    const Event *schedule;
    const Event *model; /* The span that waits for the model, or NULL. */
    size_t position;    /* Of the schedule span among all events. */
    int64_t end_ns;     /* Of the last span that is part of it. */
    uint32_t worker;    /* The process that first ran a batch of these members, or NO_ROW. */
    bool is_new_list;   /* No earlier step of its phase had the same members. */
} ServingStep;

typedef struct {
    StrId id;
    bool is_listed;             /* Some event is about it alone. */
    int64_t arrival_ns, end_ns; /* Or NO_VALUE. */
    Interval seen_ns;
    uint32_t deliveries;
    double hit_rate, model_ns;
    Request figures; /* Without its name and its place in time. */
} ServedRequest;

/* Blocks; NaN where unknown. */
typedef struct {
    const Event *event;
    double total, free, allocated, use;
} CacheState;

typedef struct {
    Arena arena;
    Interner strings;
    VEC(Source) sources;
    VEC(Host) hosts;
    VEC(Process) processes;
    EventList events; /* By start. */
    uint64_t kinds;   /* A bit for each EventKind that occurs. */
    Interval span_ns;

    VEC(ServedRequest) requests;
    Map request_of_id;
    VEC(ServingStep) steps;
    VEC(CacheState) cache;
} Serving;

/* The capture needs `serving_free` either way, and must not move. */
bool serving_read(Serving *capture, const char *path, const PathList *databases, Notices *notices, Error *err);
void serving_free(Serving *capture);

void serving_fill_profile(const Serving *capture, const char *path, Detail detail, Profile *profile);

/* The request that an id of the client's or the engine's stands for, or NO_ROW. */
uint32_t serving_find_request(const Serving *capture, Str id);

static inline Str serving_text(const Serving *capture, StrId id)
{
    return interned(&capture->strings, id);
}

static inline Str serving_request_id(const Serving *capture, uint32_t request)
{
    return serving_text(capture, capture->requests.at[request].id);
}

static inline bool kinds_have(uint64_t kinds, EventKind kind)
{
    return kinds >> kind & 1;
}

static inline const Source *event_source(const Serving *capture, const Event *event)
{
    return &capture->sources.at[event->source];
}

static inline const Process *event_process(const Serving *capture, const Event *event)
{
    return &capture->processes.at[event->process];
}

static inline Str process_host(const Serving *capture, const Process *process)
{
    return serving_text(capture, capture->hosts.at[process->host].name);
}

static inline const Attributes *event_attributes(const Serving *capture, const Event *event)
{
    return &event_source(capture, event)->attributes.at[event->attributes];
}

static inline double event_gauge(const Serving *capture, const Event *event, Gauge gauge)
{
    return event_attributes(capture, event)->gauges[gauge];
}

static inline int64_t event_duration(const Event *event)
{
    return event->end_ns - event->start_ns;
}

static inline bool event_is_of_cache(const Event *event)
{
    return event->domain == DOMAIN_CACHE || event->domain == DOMAIN_SCHEDULE_CACHE;
}

static inline const Member *event_member(const Serving *capture, const Event *event, size_t index)
{
    return &event_source(capture, event)->members.at[event->first_member + index];
}

static inline const Share *event_share(const Serving *capture, const Event *event, size_t index)
{
    return &event_source(capture, event)->shares.at[event_member(capture, event, index)->share];
}

bool event_holds(const Serving *capture, const Event *event, uint32_t request);

/* Its attributes as a tree, for those that have no gauge. */
const Json *event_json(const Serving *capture, const Event *event, Arena *arena);

/* As the engine spells it; empty when unknown. */
Str event_batch_type(const Serving *capture, const Event *event);

/* Members and scheduled tokens, by phase. */
typedef struct {
    int64_t sizes[PHASE_BOTH], tokens[PHASE_BOTH];
} BatchShape;

Phase member_phase(const Serving *capture, const Event *batch, size_t index);
BatchShape batch_shape(const Serving *capture, const Event *event);
