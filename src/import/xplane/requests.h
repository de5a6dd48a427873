/* requests.h: a model server's requests and batches, and where the time of each went. */
#pragma once
#include "base/interner.h"
#include "import/xplane/space.h"

/* What fills a request's time. Where several overlap, the later in this list counts. */
typedef enum {
    STAGE_IDLE,
    STAGE_PREPARE,
    STAGE_FINISH,
    STAGE_BATCHING,
    STAGE_RUNTIME,
    STAGE_TO_DEVICE,
    STAGE_TO_HOST,
    STAGE_COMPUTE,
    STAGE_KINDS,
} RequestStage;

/* A request or a batch. */
typedef struct {
    int32_t id; /* Its group. */
    StrId model;
    uint64_t start_ps, duration_ps;
    uint64_t delay_ps; /* From a request's start to that of its batch. */
    uint64_t stage_ps[STAGE_KINDS];
    int64_t size, padding; /* A batch's size includes its padding. */

    StrId programs; /* The ids of those that a batch ran, with commas. */
    StrId tensors;  /* What it laid out for the device or the host, a line for each. */
    uint64_t tensors_ps;
    uint32_t first_batch, batch_count; /* In `batch_numbers`. */
} ServedWork;

typedef VEC(ServedWork) ServedWorks;

typedef struct {
    StrId name;
    bool has_settings;
    int64_t threads, timeout_us, largest_batch, most_queued;
    StrId allowed_sizes;
} ServedModel;

/* Hosts are added one at a time, and not kept. */
typedef struct {
    Arena *arena;
    Interner strings;
    VEC(ServedModel) models; /* Where there are any, work without one belongs to none. */
    ServedWorks requests, batches;
    VEC(uint32_t) batch_numbers;
} ServedRun;

/* By the names of the host's events and stats, and by its roots if it is decoded. The planes must be open. */
bool xspace_may_serve(const XSpace *space);

/* The space must not have been decoded. */
void served_run_add(ServedRun *run, XSpace *space);

/* request_settings.c: gives the models what TensorFlow Serving noted of their batching. */
void served_run_add_settings(ServedRun *run, XSpace *space);
