/* hlo_graph.h: the graph viewer's pictures of a module, as Graphviz DOT. */
#pragma once
#include "import/hlo/facts.h"

typedef struct {
    Str node;            /* An instruction or a computation, in either case of letters, with or without its "%". */
    int64_t radius;      /* How far to go from an instruction. A computation is drawn whole. */
    bool shows_configs;  /* Backend settings, in full. */
    bool merges_fusions; /* A fusion is one node, and not a box of its instructions. */
} HloGraphOptions;

bool hlo_graph_dot(const HloModule *module, const HloGraphOptions *options, Buffer *out, Error *err);

/* JSON with the names of an instruction's operands and users, looking through get-tuple-element. */
bool hlo_adjacent_nodes(const HloModule *module, Str node, Buffer *out, Error *err);

/* A page that draws `dot` with a Graphviz `engine`, such as "dot" or "neato". */
void hlo_graph_page(Str dot, const char *engine, Buffer *out);

/* Text for a DOT label in angle brackets, and for a string in quotes. Neither can end what holds it. */
void dot_label_text(Buffer *out, Str text);
void dot_string_text(Buffer *out, Str text);
