/* job.h: one call, run in a process of its own. So it can be stopped at any moment, its memory goes back when it ends,
 * and nothing that it prints can reach the client unframed. The server itself starts no threads, which makes forking
 * safe. */
#pragma once
#include <sys/types.h>

#include "app/cli/command.h"
#include "base/buffer.h"

typedef enum { STREAM_RESULT, STREAM_MESSAGES, JOB_STREAMS } JobStream;

typedef struct {
    int fd; /* -1 once it has ended. */
    Buffer kept;
    uint64_t size;
} JobOutput;

typedef struct {
    Arena arena;
    Str id; /* The request's, as JSON. */
    PathList line;
    pid_t process; /* 0 while it waits for its turn. */
    double deadline_s;
    JobOutput outputs[JOB_STREAMS];
} Job;

bool job_start(Job *job, ProgramEntry *entry, Error *err);

/* Reads once from a stream that is ready. */
void job_read(Job *job, JobStream stream);

static inline bool job_has_ended(const Job *job)
{
    return job->process && job->outputs[STREAM_RESULT].fd < 0 && job->outputs[STREAM_MESSAGES].fd < 0;
}

/* Its exit code, or minus the signal that ended it. */
int job_wait(Job *job);

/* Stops it if it still runs. */
void job_free(Job *job);
