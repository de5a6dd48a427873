/* trace_read.h: the events of Chrome trace files, plain or gzipped, read on all threads through a small window.
 *
 *     [EVENT, ...]    or    {"traceEvents": [EVENT, ...], ...}
 */
#pragma once
#include <math.h>

#include "base/interner.h"
#include "codec/json_read.h"

/* An argument to keep. Arguments of one meaning may share a key, which is not 0. */
typedef struct {
    const char *name;
    uint8_t key;
    bool is_text; /* Arrays too are kept as they are written. */
} TraceKey;

/* The key of each of a counter's values. */
enum { TRACE_SERIES = 0 };

typedef struct {
    double number;
    StrId text; /* For a counter's value, the name of its series. */
    uint8_t key;
} TraceArgument;

/* What many events have in common. A process or thread may be given as a number or as a string. */
typedef struct {
    StrId process, thread, category, name;
    uint32_t file;
    char phase;
} TraceSite;

typedef struct {
    int64_t start_ns;
    union {
        int64_t duration_ps;
        uint64_t id; /* Of a flow or an asynchronous slice: a hash. */
    };
    uint32_t site, first_argument;
    uint16_t start_rest_ps;
    uint8_t argument_count;
    bool binds_to_enclosing; /* Of a flow's end. */
} TraceEvent;

typedef VEC(TraceEvent) TraceEvents;
typedef VEC(TraceArgument) TraceArguments;

/* The events of one or more files. It must not move. */
typedef struct {
    Arena arena;
    Interner strings, site_keys;
    const TraceKey *keys;
    Map key_numbers;
    bool only_counts; /* No event is kept. */

    VEC(TraceSite) sites;
    TraceEvents events;
    TraceArguments arguments;
    uint32_t file_count;
    uint64_t timed_count; /* Of events other than metadata. */
    const Json *members;  /* What stands beside "traceEvents" in the last file, as an object. */
} TraceLog;

/* `keys` ends with one that has no name. NULL keeps no events at all. */
void trace_log_init(TraceLog *log, const TraceKey *keys);
void trace_log_free(TraceLog *log);

/* Adds a file's whole events. `damage` is then "byte N: cause" for the first that was lost, or NULL. */
bool trace_log_read(TraceLog *log, const char *path, const char **damage, Error *err);

static inline const TraceArgument *trace_argument(const TraceLog *log, const TraceEvent *event, uint8_t key)
{
    for (uint32_t i = 0; i < event->argument_count; i++)
        if (log->arguments.at[event->first_argument + i].key == key)
            return &log->arguments.at[event->first_argument + i];
    return NULL;
}
