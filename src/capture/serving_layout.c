#include "capture/serving_layout.h"

#include <time.h>

#include "base/text.h"
#include "capture/msprof_layout.h"

ServingLayout serving_layout_of(SqliteReader *reader)
{
    static const struct {
        ServingLayout layout;
        const char *query;
    } signs[] = {
        {LAYOUT_SLICE, "SELECT Meta.slice, slice.args FROM Meta, slice"},
        {LAYOUT_MSTX, "SELECT message FROM Mstx"},
        {LAYOUT_MARKS, "SELECT message FROM MsprofTxEx"},
        {LAYOUT_OPERATORS, "SELECT correlationId FROM Api"},
        {LAYOUT_OPERATORS, "SELECT correlationId FROM Kernel"},
        {LAYOUT_OPERATORS, "SELECT correlationId FROM Communication"},
        {LAYOUT_IDLE, "SELECT name, value FROM Meta"},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (sqlite_reader_query(reader, signs[i].query))
            return signs[i].layout;
    return LAYOUT_NONE;
}

/* msprof leaves a msproftx.db for any program that marks ranges, so only its messages tell a server's. */
bool serving_is_database(const char *path)
{
    SqliteReader reader;
    Error ignored;
    bool opened = sqlite_reader_open(&reader, path, &ignored) || sqlite_reader_salvage(&reader);
    ServingLayout layout = opened ? serving_layout_of(&reader) : LAYOUT_NONE;

    bool found = layout != LAYOUT_NONE;
    if (layout == LAYOUT_MARKS)
        found = sqlite_reader_query(&reader, "SELECT 1 FROM MsprofTxEx WHERE message GLOB 'span=[0-9]*[*]*' "
                                             "OR message GLOB '*[\"^]domain[\"^]:*' LIMIT 1") &&
                sqlite_reader_next(&reader);
    sqlite_reader_close(&reader);
    return found;
}

/* A name with a space or a bracket is a file manager's copy, and would count twice. */
static bool is_collector_file(const char *name)
{
    Str rest = str_of(name);
    str_cut_suffix(&rest, ".gz");
    return str_cut_suffix(&rest, ".db") && !strpbrk(name, " ()") && !str_is(rest, "ms_service_parsed") &&
           (str_starts_with(rest, "ms_service_") || str_starts_with(rest, "ascend_service_profiler_"));
}

static const char *maybe_gzipped(Arena *arena, const char *folder, const char *name)
{
    const char *plain = path_join(arena, folder, name), *packed = arena_printf(arena, "%s.gz", plain);
    return !path_exists(plain) && path_exists(packed) ? packed : plain;
}

const char *serving_side_file(Arena *arena, const char *database, const char *name)
{
    const char *folder = path_parent(arena, database), *beside = maybe_gzipped(arena, folder, name);
    const char *below = maybe_gzipped(arena, path_join(arena, folder, "host"), name);
    return path_exists(beside)  ? beside
           : path_exists(below) ? below
                                : maybe_gzipped(arena, path_parent(arena, folder), name);
}

static bool add_marks(Arena *arena, const char *folder, const char *place, PathList *databases)
{
    const char *path = maybe_gzipped(arena, folder, place);
    bool found = path_exists(path) && serving_is_database(path);
    if (found)
        *VEC_ADD(arena, databases) = path;
    return found;
}

static bool has_operators(Arena *arena, const char *folder)
{
    MsprofLayout layout;
    Error ignored;
    return msprof_list(arena, folder, &layout, &ignored) && layout.devices.count > 0;
}

bool serving_collect(Arena *arena, const char *folder, const PathList *names, PathList *databases)
{
    bool is_marked = false;
    FOR_EACH (name, names) {
        const char *path = is_collector_file(*name) ? path_join(arena, folder, *name) : NULL;
        Str unpacked = str_of(path ? path : "");
        if (path && !(str_cut_suffix(&unpacked, ".gz") && path_exists(arena_copy(arena, unpacked))))
            *VEC_ADD(arena, databases) = path;

        if (strcmp(*name, "msproftx.db") == 0)
            add_marks(arena, folder, *name, databases);
        if (strcmp(*name, "host") == 0)
            is_marked = add_marks(arena, folder, "host/sqlite/msproftx.db", databases);
    }
    return is_marked && !has_operators(arena, folder);
}

bool serving_check_unlocked(const PathList *databases, Error *err)
{
    int waits_left = 20;
    FOR_EACH (path, databases) {
        while (sqlite_is_locked(*path)) {
            if (!waits_left--)
                return error_set(err, STATUS_INVALID,
                                 "%s: the db is locked: profiling has to finish before it is parsed", *path);
            nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        }
    }
    return true;
}
