/* msprof_*.db as a whole, and its tables that describe the capture and the database itself. */
#include "export/msprof/database.h"

#include "base/text.h"

void database_add_indexed(Database *database, Table table, const char *index_name, const char *index_columns)
{
    if (table.row_count)
        *VEC_ADD(database->arena, &database->tables) = (DatabaseTable){table, index_name, index_columns};
}

void database_add(Database *database, Table table)
{
    database_add_indexed(database, table, NULL, NULL);
}

StrId database_string(Database *database, const char *text)
{
    StrId id;
    if (interner_find(&database->capture->strings, str_of(text), &id))
        return id;

    size_t more = 0;
    while (more < database->more_strings.count && !str_is(database->more_strings.at[more], text))
        more++;
    if (more == database->more_strings.count)
        *VEC_ADD(database->arena, &database->more_strings) = str_of(text);
    return (StrId)(database->capture->strings.texts.count + more);
}

/* A table of two columns. */
static void add_pairs(Database *database, const char *name, const Column columns[2], const Cell *cells, size_t count)
{
    const Cell *kept = vec_copy(database->arena, cells, 2 * count, sizeof *cells);
    database_add(database, table_of_cells(database->arena, name, columns, 2, kept, count));
}

static void add_session(Database *database)
{
    static const Column meta_columns[] = {{"name", SQL_TEXT}, {"value", SQL_TEXT}};
    static const Column time_columns[] = {{"startTimeNs", NULL}, {"endTimeNs", NULL}};
    static const Column host_columns[] = {{"hostUid", SQL_TEXT}, {"hostName", SQL_TEXT}};
    const Msprof *capture = database->capture;

    const Cell version[] = {
        cell_text("SCHEMA_VERSION"),       cell_text("1.2.0"), cell_text("SCHEMA_VERSION_MAJOR"), cell_text("1"),
        cell_text("SCHEMA_VERSION_MINOR"), cell_text("2"),     cell_text("SCHEMA_VERSION_MICRO"), cell_text("0"),
    };
    const Cell time[] = {cell_int(capture->start_ns), cell_int(capture->end_ns)};
    const Cell host[] = {cell_word(capture, capture->host_uid), cell_word(capture, capture->host_name)};

    add_pairs(database, "META_DATA", meta_columns, version, COUNT_OF(version) / 2);
    add_pairs(database, "SESSION_TIME_INFO", time_columns, time, 1);
    add_pairs(database, "HOST_INFO", host_columns, host, 1);
}

/* A capture without devices gets a row that says so. */
static void add_devices(Database *database)
{
    static const Column chip_columns[] = {{"id", NULL}, {"name", SQL_TEXT}};
    static const Column rank_columns[] = {{"rankId", NULL}, {"deviceId", NULL}};
    const Msprof *capture = database->capture;
    size_t count = MAX(capture->devices.count, 1);
    Cell *chips = ARENA_ARRAY(database->arena, Cell, 2 * count), *ranks = ARENA_ARRAY(database->arena, Cell, 2 * count);

    for (size_t i = 0; i < count; i++) {
        bool exists = i < capture->devices.count;
        chips[2 * i] = ranks[2 * i + 1] = cell_int(exists ? capture->devices.at[i].number : -1);
        chips[2 * i + 1] = cell_text(code_name(chip_names, exists ? (uint32_t)capture->chip : NONE, "UNKNOWN"));
        ranks[2 * i] = cell_int(-1);
    }

    add_pairs(database, "NPU_INFO", chip_columns, chips, count);
    add_pairs(database, "RANK_DEVICE_MAP", rank_columns, ranks, count);
}

static void fill_code(const void *source, size_t row, Cell *cell)
{
    const Code *code = (const Code *)source + row;
    *cell++ = cell_int(code->value);
    *cell++ = cell_text(code->name);
}

static void add_enumerations(Database *database)
{
    static const Column columns[] = {{"id", SQL_KEY}, {"name", SQL_TEXT}};
    static const Code overlap_names[] = {
        {TIME_COMPUTE, "COMPUTE"},
        {TIME_COMMUNICATION, "COMMUNICATION"},
        {TIME_EXPOSED_COMMUNICATION, "COMM_NOT_OVERLAP_COMP"},
        {TIME_IDLE, "FREE"},
        {CODE_INVALID, "RESERVE"},
        {0, NULL},
    };
    static const struct {
        const char *name;
        const Code *codes;
    } enumerations[] = {
        {"ENUM_API_TYPE", level_names},
        {"ENUM_MODULE", module_names},
        {"ENUM_HCCL_DATA_TYPE", hccl_data_type_names},
        {"ENUM_HCCL_LINK_TYPE", hccl_link_names},
        {"ENUM_HCCL_TRANSPORT_TYPE", hccl_transport_names},
        {"ENUM_HCCL_RDMA_TYPE", hccl_rdma_names},
        {"ENUM_MSTX_EVENT_TYPE", user_event_names},
        {"ENUM_MEMCPY_OPERATION", copy_direction_names},
        {"ENUM_OVERLAP_ANALYSIS_TYPE", overlap_names},
    };

    for (size_t i = 0; i < COUNT_OF(enumerations); i++) {
        size_t count = 0;
        while (enumerations[i].codes[count].name)
            count++;
        database_add(database, TABLE(enumerations[i].name, columns, count, fill_code, enumerations[i].codes));
    }
}

static void fill_string(const void *source, size_t row, Cell *cell)
{
    const Database *database = source;
    size_t own = database->capture->strings.texts.count;
    *cell++ = cell_int((int64_t)row);
    *cell++ = row < own ? cell_word(database->capture, (StrId)row) : cell_str(database->more_strings.at[row - own]);
}

DatabaseTables msprof_database_tables(const MsprofView *view, Arena *arena)
{
    static const Column string_columns[] = {{"id", SQL_KEY}, {"value", SQL_TEXT}};
    Database *database = ARENA_NEW(arena, Database);
    *database = (Database){.view = view, .capture = view->capture, .arena = arena};

    add_session(database);
    add_devices(database);
    add_enumerations(database);
    database_add_host(database);
    database_add_tasks(database);
    database_add_collectives(database);
    database_add_samples(database);
    database_add_samplers(database);
    database_add_graph_memory(database);

    size_t string_count = view->capture->strings.texts.count + database->more_strings.count;
    database_add(database, TABLE("STRING_IDS", string_columns, string_count, fill_string, database));
    return database->tables;
}

void database_write(const DatabaseTables *tables, Output *output)
{
    SqliteFile file;
    sqlite_begin(&file, output);

    FOR_EACH (entry, tables) {
        table_write_sqlite(&entry->table, &file);
        if (entry->index_name)
            table_write_sqlite_index(&entry->table, entry->index_name, entry->index_columns, &file);
    }
    sqlite_end(&file);
}

Output *database_output(Outputs *outputs, const char *folder, const char *name)
{
    static const char *const journals[] = {"-journal", "-wal", "-shm"};
    Output *output = outputs_add(outputs, folder, name);
    for (size_t i = 0; i < COUNT_OF(journals); i++)
        outputs_mark_obsolete(outputs, output->path, journals[i]);
    return output;
}
