/* database.h: what the files that declare the tables of msprof_*.db share. Its schema is version 1.2.0.
 * Text is an id of STRING_IDS, and those are the capture's own string ids. */
#pragma once
#include "export/msprof/tables.h"

typedef struct {
    const MsprofView *view;
    const Msprof *capture;
    Arena *arena;
    DatabaseTables tables;
    VEC(Str) more_strings; /* They follow the capture's in STRING_IDS. */
} Database;

/* A table without rows is not created. */
void database_add(Database *database, Table table);
void database_add_indexed(Database *database, Table table, const char *index_name, const char *index_columns);

/* The id of a string that the capture may not have. It must outlive the database. */
StrId database_string(Database *database, const char *text);

static inline int64_t global_thread_id(const Msprof *capture, uint32_t thread)
{
    return (int64_t)key_of_pair(capture->pid, thread);
}

void database_add_tasks(Database *database);
void database_add_collectives(Database *database);
void database_add_host(Database *database);
void database_add_samples(Database *database);
void database_add_samplers(Database *database);
void database_add_graph_memory(Database *database);
