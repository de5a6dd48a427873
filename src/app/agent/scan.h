/* scan.h: a run's events just as they are stored, for the commands that neither group nor derive anything. They are
 * decoded on all threads, and handed over in the file's order. */
#pragma once
#include "app/agent/answers.h"
#include "base/text.h"

typedef struct {
    double start_ns, duration_ns; /* As XProf's reader gives them, so that they round alike. */
    StrId name;
    uint32_t at; /* Where its field starts in its chunk. */
} ScannedEvent;

typedef struct Scan Scan;

struct Scan {
    /* These are the caller's. */
    bool (*wants_plane)(Scan *scan, Str name);
    bool (*wants_line)(Scan *scan, const XPlane *plane, const XLine *line);
    bool (*wants_chunk)(Scan *scan, size_t event_count); /* Asked in order, before any of the host's are visited. */
    void (*visit)(Scan *scan, const XPlane *plane, const XLine *line, const ScannedEvent *events, size_t count);
    bool prefers_framework_names;
    bool may_repeat_names; /* Equal names need not have one id. */

    const char *path; /* These two hold during a visit. */
    Str chunk;

    Arena arena;
    Interner names; /* A name is there before the first event that has it is visited. */
};

/* `scan` is the first member of the caller's own state. It needs `scan_free` either way. */
bool scan_run(Scan *scan, XprofRun *run, Error *err);
void scan_free(Scan *scan);

/* The stored fields of an event that is being visited. */
static inline Str scanned_bytes(const Scan *scan, const ScannedEvent *event)
{
    Wire wire = wire_over(str_skip(scan->chunk, event->at));
    WireField field;
    return wire_next(&wire, &field) ? field.payload : str_of("");
}

/* Grows a vector with zeros, so that it has an item for each of the scan's names. */
#define VEC_COVER_NAMES(scan, vec) \
    (VEC_RESERVE(&(scan)->arena, vec, (scan)->names.texts.count), (vec)->count = (scan)->names.texts.count)
