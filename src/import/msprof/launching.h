/* launching.h: turns one task_track record into launches. launches.c drives it; operators.c and transfers.c add what
 * the calls around the record say about it. */
#pragma once
#include "import/msprof/batches.h"
#include "import/msprof/host.h"

/* What follows from the runtime's name for a kind of task. */
typedef struct {
    StrId name;
    uint32_t core;     /* For a kernel that is an operator even without a node call; else NONE. */
    bool is_kernel;    /* Under a node call it is that node's operator. */
    bool has_contexts; /* The device splits it into subtasks. */
    bool is_simt;
    bool spans_busy_time;
} TaskClass;

typedef struct {
    TaskStamp stamp;
    uint32_t thread;
    uint32_t type; /* A row of `Launching.classes`. */
    StrId kernel_name;
    uint32_t blocks; /* As in node_basic_info, or NONE when the record has none. For SIMT, a row of `thread_shapes`. */
} TaskRecord;

/* The notes of one operator. A node call has several only when it launches a whole subgraph. */
typedef struct {
    StrId name;
    const Note *basic, *attributes, *contexts, *tensors;
} OperatorNotes;

typedef struct {
    uint32_t context;
    uint32_t description; /* A row of `Host.described`, or NONE. */
} TransferPart;

typedef struct {
    Host *host;
    Msprof *capture;
    VEC(TaskClass) classes;
    size_t launch_limit;

    /* The record in hand: */
    const TaskRecord *record;
    const TaskClass *class;
    uint32_t node, communication; /* The calls around it, or NONE. */
    Launch base;                  /* What its launches share. */

    /* Reused from one record to the next: */
    VEC(OperatorNotes) operators;
    VEC(StrId) pieces;
    Map core_names;
    Map collective_of_node;
    VEC(TransferPart) parts;
    Arena brief; /* Emptied after each record. */
} Launching;

/* Adds a launch of the record in hand. */
void launching_add(Launching *launching, uint32_t context, uint32_t op);

/* operators.c */
void launch_node_operators(Launching *launching);
void launch_plain_task(Launching *launching);

/* transfers.c. Marks the launches from `first` on as parts of a collective, or adds them if there are none. */
void launch_transfers(Launching *launching, size_t first);
