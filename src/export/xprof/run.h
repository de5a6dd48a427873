/* run.h: one of XProf's runs, which is a profile for each host, and what has been derived from them. One thread at a
 * time. */
#pragma once
#include "import/xplane/memory.h"
#include "import/xplane/op_stats.h"
#include "load/index.h"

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
    Notices *notices;
    Index index;

    OpStats *stats;
    Section stats_section;
    bool has_programs;
    RunPrograms programs;
    VEC(XSpace *) spaces; /* Those that stay open for their programs. */
    VEC(Mapping) mappings;
} XprofRun;

/* Reads nothing yet. The run must not move afterward. */
void run_open(XprofRun *run, const PathList *files, bool bypass_index, Notices *notices);
void run_close(XprofRun *run);

/* All hosts together. Of several, one that is damaged is left out with a notice. Valid until the next call. */
const OpStats *run_stats(XprofRun *run, StatsParts parts, Error *err);

/* Visits each host's space, one at a time. What was read from a damaged one fails the whole. */
typedef void SpaceVisitor(void *context, XSpace *space);
bool run_each_space(XprofRun *run, SpaceVisitor *visit, void *context, Error *err);

/* The programs of all hosts, and those of the files beside them, in the order of their names. They are the run's, and
 * last until it is closed. */
bool run_programs(XprofRun *run, RunPrograms *programs, Error *err);
