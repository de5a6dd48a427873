/* operators.h: what several tools derive from a run's operators: their order, their rates, and the framework's view. */
#pragma once
#include "export/xprof/data_table.h"
#include "import/xplane/op_stats.h"

typedef VEC(const OpRow *) OpList;

/* The most self time first, and at most `most` of them. */
OpList ops_by_self_time(const OpStats *stats, const OpRow *rows, size_t count, size_t most, Arena *arena);

bool op_is_idle(const OpStats *stats, const OpRow *op);
bool op_has_offloaded_work(const OpStats *stats, const OpRow *op);
bool op_is_outside_compilation(const OpStats *stats, const OpRow *op);

/* Escapes what HTML would take for markup. */
void add_html(Buffer *out, Str text);

/* A fragment of HTML, or nothing. */
Str op_source_html(const OpStats *stats, const OpRow *op, Arena *arena);

/* Where bytes move. All but the first are a TPU's. */
typedef enum { PATH_HBM, PATH_CMEM_READ, PATH_CMEM_WRITE, PATH_VMEM_READ, PATH_VMEM_WRITE, PATH_KINDS } MemoryPath;

/* In GFLOP/s, GiB/s and FLOP/byte. */
typedef struct {
    double flop_rate, model_flop_rate, bandwidth, intensity;
    double path_bandwidth[PATH_KINDS], path_intensity[PATH_KINDS];
    const char *bound_by;
    double bound_intensity;
} Rates;

Rates rates_of(const OpStats *stats, const OpWork *work, uint64_t time_ps);

static inline double microseconds(uint64_t picoseconds)
{
    return (double)picoseconds / 1e6;
}

#define GIGA_PER_GIBI (1073741824 / 1e9)

static inline double gibibytes_a_second(uint64_t bytes, uint64_t time_ps)
{
    return safe_divide((double)bytes, (double)time_ps / 1e3) / GIGA_PER_GIBI;
}

/* A device's operators added up by the framework's operator that they came from, or a host's own. */
typedef struct {
    Str name, type;
    bool is_eager, is_idle;
    OpSums sums;
    bool has_kernels, could_use_tensor_cores;
    uint64_t kernel_ns, tensor_core_ns;
} FrameworkRow;

typedef VEC(FrameworkRow) FrameworkRows;

enum { MOST_FRAMEWORK_OPS = 500 };

/* Both are ordered like `ops_by_self_time`, as far as XProf lists them. */
FrameworkRows framework_ops_of_devices(const OpStats *stats, Arena *arena);
FrameworkRows framework_ops_of_hosts(const OpStats *stats, Arena *arena);

/* op_tables.c: a row of hlo_stats. */
typedef struct {
    const OpRow *op, *parent;
    uint64_t rank;
    double share, cumulative_share;
} HloRow;

typedef VEC(HloRow) HloRows;

HloRows hlo_rows(const OpStats *stats, Arena *arena);

/* roofline.c */

typedef struct {
    const char *step;
    const OpRow *op; /* NULL for a whole program. */
    uint64_t rank, occurrences;
    bool includes_feeds;
    double total_us, mean_us, self_us, mean_self_us, self_share, cumulative_share, stalled_share, time_share;
    Rates rates;
    double optimal_flop_rate, efficiency, compute_efficiency, memory_efficiency;
} RooflineRow;

typedef VEC(RooflineRow) RooflineRows;

/* The whole run comes first. None without a GPU or a TPU. */
RooflineRows roofline_rows(const OpStats *stats, Arena *arena);
RooflineRow roofline_of_run(const OpStats *stats);

/* With its columns and the device's limits, and no rows. */
DataTable roofline_table(const OpStats *stats, Arena *arena);

static inline bool names_gpu(const OpStats *stats)
{
    return stats->facts.hardware == HARDWARE_GPU;
}
