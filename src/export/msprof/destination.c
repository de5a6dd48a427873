#include "export/msprof/destination.h"

#include <time.h>

#include "base/text.h"
#include "codec/sqlite_read.h"

static PathList names_in(Arena *arena, const char *folder)
{
    PathList names;
    Error ignored; /* A folder that is not there yet holds nothing. */
    path_list(arena, folder, &names, &ignored);
    return names;
}

static bool any_has(const PathList *names, const char *stamp)
{
    FOR_EACH (name, names)
        if (strstr(*name, stamp))
            return true;
    return false;
}

void destination_stamps(const char *folder, const char *text_folder, char stamps[2][STAMP_SIZE])
{
    Arena arena = {0};
    PathList beside = names_in(&arena, folder), texts = names_in(&arena, text_folder);

    size_t found = 0;
    for (time_t moment = time(NULL); found < 2; moment++) {
        struct tm local;
        strftime(stamps[found], STAMP_SIZE, "%Y%m%d%H%M%S", localtime_r(&moment, &local));
        found += !any_has(&beside, stamps[found]) && !any_has(&texts, stamps[found]);
    }
    arena_free(&arena);
}

static bool is_of_capture(const char *path, const Msprof *capture)
{
    SqliteReader reader;
    Error ignored;
    bool same = false;

    if (sqlite_reader_open(&reader, path, &ignored) &&
        sqlite_reader_query(&reader, "SELECT startTimeNs, endTimeNs FROM SESSION_TIME_INFO") &&
        sqlite_reader_next(&reader))
        same = sqlite_reader_int(&reader, 0) == capture->start_ns && sqlite_reader_int(&reader, 1) == capture->end_ns;
    sqlite_reader_close(&reader);
    return same;
}

const char *destination_database(Arena *arena, const char *folder, const Msprof *capture)
{
    PathList names = names_in(arena, folder);
    FOR_EACH (name, &names) {
        const char *path = path_join(arena, folder, *name);
        if (str_starts_with(str_of(*name), "msprof_") && str_ends_with(str_of(*name), ".db") &&
            path_modified_s(path) >= capture->layout.newest_data_s && is_of_capture(path, capture))
            return path;
    }
    return NULL;
}
