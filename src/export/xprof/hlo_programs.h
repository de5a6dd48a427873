/* hlo_programs.h: choosing among a run's compiled programs, and their views. A program that protobuf would reject is
 * left out, as damage. */
#pragma once
#include "export/xprof/hlo_graph.h"
#include "export/xprof/run.h"

/* Whether protobuf would accept it. Any thread may call it. */
bool program_is_sound(const RunProgram *program, Notices *notices);

/* All that are sound, in the order of their names. */
bool programs_list(XprofRun *run, Arena *arena, RunPrograms *programs, Error *err);

/* The first field that is not empty decides. With none, any program will do. */
typedef struct {
    Str name, id;
    Str instruction; /* The name of one that it holds. */
} ProgramChoice;

/* Sets `program` to the first sound one that suits, or to NULL. Only those that suit are checked. */
bool programs_choose(XprofRun *run, ProgramChoice choice, const RunProgram **program, Error *err);

/* Puts the program's file and name before the cause in `err`. Always returns false. */
bool program_refuse(const RunProgram *program, Error *err);

/* Call it before trusting what was read: the file may have shrunk meanwhile. */
bool program_is_whole(const RunProgram *program, Error *err);

/* The program is sound. NULL if XLA would reject it. */
const HloModule *program_decode(Arena *arena, const RunProgram *program, Error *err);

/* ---- hlo_views.c ---- */

typedef struct {
    const char *type;   /* Such as "short_txt" or "graph". */
    const char *format; /* Of a graph: "dot" or "html". */
    HloGraphOptions graph;
    bool shows_metadata;
} ProgramView;

/* The graph viewer's reply about a sound program. */
bool program_view(Arena *arena, const RunProgram *program, const ProgramView *view, Buffer *out, Error *err);
