/* options.h: what to make of a serving capture. */
#pragma once
#include "analysis/service.h"
#include "base/buffer.h"

typedef enum { JOB_PARSE, JOB_ANALYZE, JOB_SPANS, JOB_SPLIT, JOB_COMPARE } ServingJob;

typedef struct {
    enum { MOMENT_NONE, MOMENT_AFTER_START, MOMENT_UNIX } kind;
    int64_t ns;
} Moment;

/* Reads a duration, or a date and time as the results spell them. NULL gives MOMENT_NONE. */
bool moment_parse(const char *text, Moment *moment, Error *err);

typedef struct {
    size_t size, count;
    const char *request; /* Takes the place of the size. */
} BatchChoice;

static inline bool batch_is_chosen(const BatchChoice *choice)
{
    return choice->size || choice->request;
}

typedef struct {
    ServingJob job;
    bool is_required; /* No other kind of capture will do. */
    Objective objective;
    Buffer *statistics; /* Takes the tables for the screen; may be NULL. */

    const char *request; /* These three narrow the timeline. */
    Moment from, to;

    char **spans;
    size_t span_count;
    BatchChoice prefill, decode;
    const char *golden;
} ServingOptions;
