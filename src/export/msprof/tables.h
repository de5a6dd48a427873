/* tables.h: msprof's summaries and database tables. Each lives in `arena` and reads the capture as it is written. */
#pragma once
#include "base/number.h"
#include "import/msprof/msprof.h"
#include "table/table.h"

/* A capture, and what its outputs share. */
typedef struct {
    const Msprof *capture;
    OverlapSpans overlap;
    bool names_graphs; /* One iteration of a graph is exported, which adds columns. */
} MsprofView;

typedef Table TableMaker(const MsprofView *view, Arena *arena);

/* Summaries: the CSV files. */
TableMaker op_summary_table, task_time_table, op_statistic_table, api_statistic_table, communication_statistic_table;
TableMaker step_trace_table, fusion_op_table, user_range_table, memory_table, module_memory_table;
TableMaker graph_memory_table, graph_allocation_table, planned_memory_table, l2_cache_table, cpu_kernel_table;
TableMaker hbm_table, llc_table, ddr_table, pcie_table, hccs_table, nic_table, roce_table;
TableMaker host_cpu_table, host_memory_table, host_disk_table, host_network_table;

/* The piece of work that a row of op_summary is about. */
size_t op_summary_work(const Table *summary, size_t row);

typedef struct {
    Table table;
    const char *index_name, *index_columns; /* Or NULL. */
} DatabaseTable;

typedef VEC(DatabaseTable) DatabaseTables;

/* Every table of msprof_*.db that has rows. */
DatabaseTables msprof_database_tables(const MsprofView *view, Arena *arena);
void database_write(const DatabaseTables *tables, Output *output);

/* For a database that may replace another, whose journals SQLite would otherwise apply to the new one. */
Output *database_output(Outputs *outputs, const char *folder, const char *name);

/* ---- Cells as msprof spells them ---- */

static inline Cell cell_word(const Msprof *capture, StrId id)
{
    return cell_str(msprof_text(capture, id));
}

static inline Cell cell_na(void)
{
    return cell_text("N/A");
}

/* Nanoseconds as microseconds with three decimals. */
static inline Cell cell_microseconds(int64_t ns)
{
    return cell_decimal(ns, 3);
}

/* Rounded to three decimals, of which at least `decimals` are shown. */
static inline Cell cell_rounded(double value, int decimals)
{
    if (fabs(value) < 4e12) /* Beyond this a double has no thousandths. */
        return cell_decimal(round_half_up_thousandths(value), decimals);
    return decimals ? cell_real(value) : cell_int(truncate_to_int(value));
}
