/* stored.h: a capture whose raw data is gone, rebuilt from its results as far as they go. What follows from a
 * capture is then derived by the same code as for a raw one, and so gives the same figures. */
#pragma once

#include "codec/csv_read.h"
#include "codec/sqlite_read.h"
#include "import/msprof/msprof.h"

/* An open database, and what its ids stand for in the capture. */
typedef struct {
    SqliteReader reader;
    Msprof *capture;
    Arena arena;
    Map strings, connections;
} StoredDatabase;

/* Both need an initialised capture. A database needs closing either way, which reports it if it was damaged. One that
 * is cut short opens only if the caller `salvages`. */
bool stored_database_open(StoredDatabase *database, Msprof *capture, const char *path, bool salvages, Error *err);
void stored_database_close(StoredDatabase *database, const char *path, Notices *notices);
void stored_database_read(StoredDatabase *database, Detail detail);

/* The string or the time in a column of the current row. */
StrId stored_text(const StoredDatabase *database, int column);
int64_t stored_time(const StoredDatabase *database, int column);

/* From op_summary or kernel_details, task_time and npu_mem. It fails only if no row can be read. */
bool stored_summaries_read(Msprof *capture, const Results *results, Detail detail, Notices *notices, Error *err);

/* A graph's iterations, which the database lacks. */
void stored_iterations_read(Msprof *capture, const Results *results, Notices *notices);

/* ---- What the readers share ---- */

/* Makes sure that the capture has the device, and returns its number. */
uint16_t stored_device(Msprof *capture, int64_t number);

/* A launch of no operator, model or call. */
Launch stored_launch(uint16_t device, StrId type);

/* Adds a task, with a launch of its own. */
void stored_add_task(Msprof *capture, const Launch *launch, Interval time_ns);

/* Adds a collective, and returns its call to be described further. */
CollectiveCall *stored_add_collective(Msprof *capture, uint16_t device, StrId name, Interval time_ns);

/* Puts rows in the order that `Msprof` promises. A stored metric must name its task by the task's launch. */
void stored_finish(Msprof *capture);

typedef void CsvVisitor(void *context, CsvReader *csv);

/* Opens each file for `read`. Failures become notices, and the last is also left in `err`. */
bool stored_read_files(const PathList *paths, CsvVisitor *read, void *context, Notices *notices, Error *err);

/* The device of the current row. Older files have no such column, and only one device. */
uint16_t stored_row_device(Msprof *capture, CsvReader *csv, int column);

/* Moves to the next row whose times can be read. */
bool stored_next_span(CsvReader *csv, int start_column, int duration_column, Interval *time_ns);
