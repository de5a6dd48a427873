/* child.h: another program, heard line by line, and ended if it gets nowhere. Any thread may run one. */
#pragma once
#include "base/path.h"

typedef enum { LINE_IS_IDLE, LINE_IS_PROGRESS, LINE_IS_ENOUGH } LineVerdict;

typedef LineVerdict LineListener(void *context, Str line);

typedef struct {
    PathList arguments, environment; /* Each ends in NULL. The program is looked for on PATH. */
    LineListener *listen;            /* To both of its streams. */
    void *context;
    int patience_s; /* How long it may go without progress. */
} Child;

typedef struct {
    int start_failure; /* An errno value. */
    bool ran_out_of_time;
    int code; /* Not 0 after a signal. */
} ChildEnd;

ChildEnd child_run(const Child *child);
