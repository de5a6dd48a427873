/* find.h: the captures under a path, known by their contents and not by their names. */
#pragma once
#include "base/path.h"

/* How many folders below the given path a capture may lie. */
enum { CAPTURE_MOST_DEPTH = 8 };

typedef enum {
    CAPTURE_MSPROF,
    CAPTURE_FRAMEWORK,
    CAPTURE_RESULTS, /* An output folder, or one file of it, apart from its capture. */
    CAPTURE_SERVING, /* All the serving profiler's databases under the path, as one. */
    CAPTURE_XPLANE,  /* One host's file. */
    CAPTURE_CHROME,  /* One trace file. */
    CAPTURE_KIND_COUNT,
} CaptureKind;

typedef struct {
    CaptureKind kind;
    const char *path;
    const char *relative_path; /* From the path that was searched; empty when they are the same. */
    PathList databases;        /* Of a serving capture. */
} FoundCapture;

typedef VEC(FoundCapture) FoundCaptures;

/* Fails unless there is at least one. They come in the order of their paths, after the serving capture if there is one.
 */
bool captures_find(Arena *arena, const char *path, FoundCaptures *found, Error *err);

/* That order, by kind and relative path, for captures that were found apart. */
int captures_compare(const FoundCapture *a, const FoundCapture *b);
