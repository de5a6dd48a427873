/* trace_scan.h: turns one stretch of a trace's text into events. It only reads the log, so stretches can be scanned
 * side by side; what the log does not know yet waits until the stretch is joined to it. */
#pragma once
#include "base/buffer.h"
#include "codec/trace_read.h"

typedef enum {
    SCAN_AT_LIMIT,
    SCAN_AT_TEXT_END, /* In or before the event at `stop`. */
    SCAN_AT_LIST_END,
} ScanEnd;

/* All zeros is an unused one. */
typedef struct {
    const char *begin, *stop;
    ScanEnd ending;
    const char *first_damage;
    size_t damage_count, timed_count;

    Arena arena, round; /* The second holds what one scan copies. */
    TraceEvents events;
    TraceArguments arguments;
    VEC(Str) unknown;
    Buffer site_key;
} TraceScan;

void trace_keys_index(TraceLog *log);

/* The first place from `from` on that looks like the start of an event, or `limit`. `text` is where the text begins. */
const char *trace_guess_event(const char *text, const char *from, const char *limit);

typedef struct {
    const char *end;     /* It is padded for json_cursor.h. */
    const char *overdue; /* An event that starts before this, and has not ended by `end`, never will. */
} TraceText;

/* Reads the events that start in begin .. limit. They may run on to the text's end. */
void trace_scan(TraceScan *scan, const TraceLog *log, const char *begin, const char *limit, TraceText text);

void trace_scan_join(const TraceScan *scan, TraceLog *log);
void trace_scan_free(TraceScan *scan);
