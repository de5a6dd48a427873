/* op_lines.h: nodes of the operator tree as the flat entries that commands list. */
#pragma once
#include "app/agent/answers.h"
#include "export/xprof/op_tree.h"

typedef enum { BY_TIME, BY_FLOPS, BY_BYTES, MEASURES } Measure;

typedef struct {
    const OpNode *node;
    const char *path;
    Str category;
    double values[MEASURES]; /* Time is in milliseconds. */
} OpLine;

typedef VEC(OpLine) OpLines;

OpLine op_line(const OpNode *node, const char *path, Str category);

/* A copy, with the largest first and equals in their order. */
OpLines op_lines_sorted(Call *call, const OpLines *lines, Measure measure);

/* Leaves the object open. With `only_known_source`, empty parts of the source are left out. */
void put_op_line(Call *call, const OpStats *stats, const OpLine *line, bool only_known_source);

/* Sets `*root` to the tree by program, which is NULL for a run without a device. */
const OpStats *program_tree(Call *call, const OpNode **root, Error *err);

/* "parent/name", or the name alone. */
const char *path_below(Call *call, const char *parent, Str name);
