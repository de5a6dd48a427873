/* op_tree.h: a run's device operators as a tree: by program or by scope, then by category, then by duplicates. */
#pragma once
#include "export/xprof/operators.h"

typedef enum { GROUP_BY_CATEGORY, GROUP_BY_PROGRAM, GROUP_BY_PROVENANCE } OpGrouping;

typedef struct OpNode {
    Str name;
    const OpRow *op; /* For an instruction, or the longest of a set of duplicates. */
    bool is_duplicates;
    bool is_alone; /* An instruction without duplicates. */
    OpSums sums;
    VEC(struct OpNode *) children; /* The longest first, and at most 100 below the programs. */
} OpNode;

/* NULL when the run has no device. The statistics must have PART_FUSED. */
const OpNode *op_tree(const OpStats *stats, OpGrouping grouping, bool with_idle, Arena *arena);

typedef enum { TRAFFIC_HBM, TRAFFIC_ON_CHIP_READ, TRAFFIC_ON_CHIP_WRITE, TRAFFIC_KINDS } Traffic;

/* In GiB/s. */
double op_node_bandwidth(const OpNode *node, Traffic traffic);
double op_node_bytes(const OpNode *node, Traffic traffic);

/* A set of duplicate fusions has none, since they may come from anywhere. */
Str op_node_provenance(const OpStats *stats, const OpNode *node);

bool op_is_fusion(const OpStats *stats, const OpRow *op);
