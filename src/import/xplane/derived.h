/* derived.h: the lines that sum up a device's own: its steps, scopes, operators, programs and source lines. */
#pragma once
#include "import/xplane/filler.h"

/* What a derived event is called. Events with one label that follow each other become one. */
typedef struct {
    StrId name;
    uint32_t notes; /* Its first, in the deriver's. 0 is the empty list. */
} Label;

typedef struct {
    Span span;
    Label label;
    uint32_t group; /* Plus one. */
} DerivedEvent;

/* The latest event at one depth, while more may join it. */
typedef struct {
    uint32_t event;
    int64_t range; /* NO_RANGE joins any. */
} OpenEvent;

#define NO_RANGE INT64_MIN

/* The number of a line that is not shown. */
#define NO_TID UINT32_MAX

typedef struct DerivedLine {
    const XPlane *plane;
    const char *name, *category;
    uint32_t tid;
    Arena arena;
    VEC(DerivedEvent) events;
    VEC(OpenEvent) open;
    struct DerivedLine *followers[2]; /* They start anew whenever this line does. */
} DerivedLine;

typedef VEC(Label) Labels;

/* What the events of one site add to the derived lines. An empty name adds nothing. */
typedef struct {
    Labels scopes, instructions;
    Label op, program, source;
    bool takes_part, is_in_graph, is_offload;
} SiteLabels;

typedef struct {
    DerivedLine *scopes, *ops, *programs, *instructions, *sources;
} LineSet;

typedef struct {
    Filler *filler;
    VEC(DerivedLine *) lines;
    XNotes notes;
    Map long_names;
    uint32_t **tids; /* For each plane, NULL or the new number of each of its own lines. */
} Deriver;

/* Needs `deriver_free`. It derives nothing where the profiler did. */
void derive_lines(Deriver *deriver, Filler *filler);
void deriver_free(Deriver *deriver);

/* ---- For the two files below. One thread at a time. ---- */

DerivedLine *deriver_add_line(Deriver *deriver, const XPlane *plane, const char *name, const char *category,
                              uint32_t tid);

/* Makes the lines of scopes, operators, programs, instructions and sources, numbered from `first_tid` in that order. */
LineSet deriver_add_set(Deriver *deriver, const XPlane *plane, const char *suffix, uint32_t first_tid);

/* Adds a list that ends in a note without a key, and returns its position. */
uint32_t deriver_add_notes(Deriver *deriver, const XNote *notes);

Label deriver_label(Deriver *deriver, Str name, Str long_name);

/* Sets the scopes and the operator from text such as "layer_2/mlp/dot_general:". */
void deriver_label_op(Deriver *deriver, SiteLabels *labels, Str text);

/* Adds the line of steps, named as their groups are. */
void deriver_add_steps(Deriver *deriver, const XPlane *plane, uint32_t tid);

/* ---- Any thread, for lines of its own ---- */

/* Continues or starts an event for each label, each inside the one before. `ranges` has one for each, or is NULL. */
void derived_extend(DerivedLine *line, const Label *labels, size_t count, const XEvent *event, const int64_t *ranges);

/* Extends the scopes, operators and sources. */
void derived_extend_set(const LineSet *lines, const SiteLabels *labels, const XEvent *event);

void derived_close(DerivedLine *line, size_t depth);

/* derived_gpu.c, derived_tpu.c */
void derive_gpu_lines(Deriver *deriver);
void derive_tpu_lines(Deriver *deriver);
void range_tree_read(RangeTree *tree, XSpace *space);
