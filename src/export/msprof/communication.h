/* communication.h: where each collective's time went, and what it moved over which link. `msprof --analyze=on`
 * reports this, and the frameworks group it by step. */
#pragma once

#include "codec/json_write.h"
#include "export/export.h"
#include "export/msprof/tables.h"

typedef enum { TRANSPORT_RDMA, TRANSPORT_HCCS, TRANSPORT_PCIE, TRANSPORT_SDMA, TRANSPORT_SIO, TRANSPORTS } Transport;

extern const char *const transport_names[TRANSPORTS];

typedef struct {
    double bytes, ns;
} Moved;

typedef struct {
    uint64_t bytes, count;
    double ns;
} PacketSize;

typedef struct {
    Moved moved;
    VEC(PacketSize) sizes;
} Traffic;

typedef struct {
    uint32_t from, to;     /* Ranks. */
    const char *transport; /* NULL when it is not known. */
    Moved moved;
} Link;

typedef struct {
    Str name, group; /* The group is its hash, as msprof has it. */
    int64_t start_ns;
    double elapsed_ns, transit_ns, wait_ns;
    double synchronization_ns;   /* The part of the wait that precedes the first transit. */
    Traffic traffic[TRANSPORTS]; /* SDMA's total includes HCCS, PCIE and SIO. */
    VEC(Link) links;

    Str step; /* A framework's, such as "step3". */
    bool is_point_to_point;
} CollectiveTraffic;

typedef VEC(CollectiveTraffic) Communication;

/* Empty at level 0, which does not describe the tasks of collectives. */
Communication communication_analyse(const Msprof *capture, Arena *arena);

/* The sum of `count` collectives. */
CollectiveTraffic *communication_total(const CollectiveTraffic *first, size_t count, Arena *arena);

/* GB/s, to four decimals. */
double moved_bandwidth(Moved moved);
double ratio_to_four_decimals(double part, double whole);

/* ---- As JSON. Each writes one member of an object. ---- */

Buffer *communication_key(Buffer *out, const CollectiveTraffic *collective);

/* A framework's totals have no start and no rates. */
void communication_json(Buffer *out, const CollectiveTraffic *collective, bool only_sums);

/* The object stays open for more members. */
void communication_open_link(Buffer *out, const Link *link);

/* ---- As tables. The last columns, from "step" on, are only the frameworks'. ---- */

typedef struct {
    Str name, group, step, op_name;
    const Link *link;
    bool is_point_to_point;
} MatrixRow;

typedef VEC(MatrixRow) MatrixRows;

Table communication_time_table(const Communication *communication);
Table communication_bandwidth_table(const Communication *communication, Arena *arena);
Table communication_matrix_table(const MatrixRows *rows);

void communication_write_database(const Communication *communication, unsigned rules, Arena *arena, Output *output);
void communication_write_json(const Communication *communication, AnalysisRule rule, Arena *arena, Output *output);
