/* merge.h: parts as the one job that they came from. */
#pragma once
#include "app/cluster/part.h"

typedef struct {
    const PartCapture *capture;
    const char *file;
} MergedCapture;

typedef struct {
    Arena arena;
    VEC(Part) parts;
    VEC(MergedCapture) captures; /* Each once, in the order in which one machine finds them. */
} Merger;

/* `paths` are parts, or folders of them. Captures that no part holds are damage. Free the arena either way. */
bool merger_open(Merger *merger, const PathList *paths, Notices *notices, Error *err);

/* False if the result makes no sense. */
typedef bool ResultTaker(void *context, Str result);

/* Hands over each capture's result. Notices and failures come out as they do on one machine. */
bool merger_run(const Merger *merger, ResultTaker *take, void *context, Notices *notices, Error *err);
