/* run.h: one of XProf's runs, which is a profile for each host, as one command or request sees it. One thread at a
 * time. What is costly to derive lies on a shelf that all requests share, and the run holds it until it is closed. */
#pragma once
#include "capture/find.h"
#include "import/xplane/memory.h"
#include "import/xplane/op_stats.h"
#include "load/shelf.h"

typedef struct {
    uint64_t id;
    Str name;         /* As "jit_step(42)". */
    Str proto;        /* A serialized HloProto, which may be damaged. */
    const char *path; /* Of the file that holds it. */
    Mapping mapping;  /* Likewise, and borrowed. */
} RunProgram;

typedef VEC(RunProgram) RunPrograms;

typedef struct {
    Arena arena;
    PathList files;
    PathList program_files; /* The *.hlo_proto.pb beside them. */
    FoundCaptures captures; /* Of a run in another format, which has no `files`. */
    Notices *notices;
    Index index;
    StatsRules rules; /* A command may set them once the run is open. */

    Shelf *shelf; /* A server sets it once the run is open. Otherwise the run makes its own. */
    bool owns_shelf;
    VEC(Kept *) held;
    bool has_programs;
    RunPrograms programs;
    VEC(XSpace *) spaces; /* Those that stay open for their programs. */
    VEC(Mapping) mappings;
} XprofRun;

/* Reads nothing yet. The run must not move afterward. */
void run_open(XprofRun *run, const PathList *files, bool bypass_index, Notices *notices);
void run_open_captures(XprofRun *run, const FoundCaptures *captures, Notices *notices);
void run_close(XprofRun *run);

/* A kind of object that is built once, never changes, and is then read by many threads at once. */
typedef struct {
    const char *name;
    size_t size; /* Of its struct, which starts as zeros and never moves. */

    /* The object must not borrow from the run, the context or the notices, which it outlives. Whoever uses it later is
     * given the same notices. */
    bool (*build)(void *object, void *context, Notices *notices, Error *err);
    void (*clear)(void *object); /* Also after a build that failed. */
    size_t (*bytes)(const void *object);
} KeptKind;

/* The object of this kind that is made from `path`, or with NULL from the whole run. It is built unless it is on the
 * shelf and its input is unchanged. `variant` names whatever else it depends on. Valid until the run is closed. */
const void *run_keep(XprofRun *run, const KeptKind *kind, const char *path, const char *variant, void *context,
                     Error *err);

/* The same, or NULL unless it is on the shelf already. */
const void *run_find(XprofRun *run, const KeptKind *kind, const char *path, const char *variant);

/* All hosts together. Of several, one that is damaged is left out with a notice. Valid until the run is closed. */
const OpStats *run_stats(XprofRun *run, StatsParts parts, Error *err);

/* Visits each host's space, one at a time. What was read from a damaged one fails the whole. */
typedef void SpaceVisitor(void *context, XSpace *space);
bool run_each_space(XprofRun *run, SpaceVisitor *visit, void *context, Error *err);

/* The programs of all hosts, and those of the files beside them, in the order of their names. They are the run's, and
 * last until it is closed. */
bool run_programs(XprofRun *run, RunPrograms *programs, Error *err);
