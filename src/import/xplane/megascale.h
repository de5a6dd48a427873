/* megascale.h: the transfers between TPU slices, which go through the hosts and their network. */
#pragma once
#include "base/interner.h"
#include "import/xplane/space.h"

/* Whole microseconds, as XProf counts them. */
typedef enum {
    TRANSFER_SLACK, /* From the send to the wait for the result, less the time in other transfers. */
    TRANSFER_OBSERVED,
    TRANSFER_SEND,
    TRANSFER_SEND_DONE,
    TRANSFER_RECV,
    TRANSFER_RECV_DONE,
    TRANSFER_STALL,
    TRANSFER_TIMES,
} TransferTime;

/* The transfers that meet under one name. */
typedef struct {
    StrId name, type, send_op, recv_op;
    uint64_t occurrences, bytes;
    uint64_t total_us[TRANSFER_TIMES];
} Rendezvous;

typedef struct {
    Arena *arena;
    Notices *notices;
    Interner strings;
    Map numbers;
    VEC(Rendezvous) list;
} MegascaleRun;

bool xspace_has_megascale(XSpace *space);

/* A SpaceVisitor for a MegascaleRun. The host's first TPU stands for all. */
void megascale_run_add(void *run, XSpace *space);
