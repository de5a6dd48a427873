/* request_groups.h: what requests.c finds out about a host's groups, for request_times.c to divide their time. */
#pragma once
#include "import/xplane/requests.h"

typedef enum {
    MARK_NONE,
    MARK_SESSION, /* The kinds of requests. Of these, only the last in this list that a host has counts. */
    MARK_SERVING,
    MARK_TFRT,
    MARK_BATCHING,
    MARK_BATCH,
    MARK_SCHEDULE,
    MARK_JOIN,
    MARK_EXECUTE,
    MARK_LAUNCH,
    MARK_COMPLETE,
    MARK_WRITE,
    MARK_READ,
    MARK_WRITE_BEGIN,
    MARK_WRITE_END,
    MARK_READ_BEGIN,
    MARK_READ_END,
    MARK_TENSOR,
} Mark;

/* Work whose model is not settled counts toward the first that was met. */
#define FIRST_MODEL UINT32_MAX

/* Lists are chained through one vector. A link is a position plus one. */
typedef struct {
    uint32_t next, value;
    Span span;
} Item;

typedef struct {
    StrId model;
    int32_t id, size, padding;
    Span span; /* Of its host events. */
    bool is_request, is_batch, has_model;
    unsigned marks; /* A bit for each that it has. */
    int64_t marked_ps[MARK_COMPLETE + 1 - MARK_SCHEDULE];
    uint32_t stages, tensors, programs, children; /* Lists of RequestStage, events, texts and groups. */
    uint32_t first_parent;
    uint32_t number; /* A batch's in the run. */
} Group;

typedef VEC(Item) Items;
typedef VEC(Group) Groups;

#define FOR_EACH_ITEM(item, items, list)                                    \
    for (const Item *item = (list) ? &(items)->at[(list) - 1] : NULL; item; \
         item = item->next ? &(items)->at[item->next - 1] : NULL)

/* Adds the host's batches and requests to the run. `first_model` is the first that the host named, if any. */
void served_run_add_groups(ServedRun *run, const XSpace *space, Groups *groups, const Items *items, StrId first_model);
