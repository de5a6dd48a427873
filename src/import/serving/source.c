/* Reads one database, in whichever layout. */
#include "base/text.h"
#include "import/serving/reading.h"

static Str keep_text(Source *source, Str text)
{
    return interner_keep(&source->strings, text);
}

/* The collector names a file PREFIX_HOST-PID.db. */
static void read_file_name(Source *source)
{
    Str name = str_of(path_name(source->path));
    str_cut_suffix(&name, ".gz");
    str_cut_suffix(&name, ".db");
    source->name = keep_text(source, name);

    uint64_t pid = 0;
    bool is_usual = str_cut_number(&name, "-", &pid) &&
                    (str_cut_prefix(&name, "ms_service_") || str_cut_prefix(&name, "ascend_service_profiler_"));
    source->host = keep_text(source, is_usual ? name : str_of(""));
    if (source->layout == LAYOUT_OPERATORS)
        *VEC_ADD(&source->arena, &source->pids) = (uint32_t)pid;
}

static void read_description(Source *source, SqliteReader *reader)
{
    FOR_EACH_ROW (reader, "SELECT name, value FROM Meta") {
        Str name = sqlite_reader_text(reader, 0), value = sqlite_reader_text(reader, 1);
        if (str_is(name, "hostname"))
            source->host = keep_text(source, value);
        else if (str_is(name, "dpRankId"))
            source->dp_rank = keep_text(source, value);
        else if (str_is(name, "ppid"))
            str_to_i64(value, &source->parent_pid);
        else if (str_is(name, "npuBlockNum"))
            str_to_i64(value, &source->total_blocks);
        else if (str_is(name, "service_type"))
            source->is_simulated = str_is(value, "liuren_simulation");
    }
}

static void read_rows(MessageReader *messages, SqliteReader *reader)
{
    const char *query = messages->source->layout == LAYOUT_SLICE
                            ? "SELECT timestamp, end_time, pid, tid, name, cat, args FROM slice"
                            : "SELECT timestamp, endTimestamp, pid, tid, NULL, NULL, message FROM Mstx";
    sqlite_reader_query(reader, "PRAGMA cache_size = 32"); /* No page is read twice. It acts once prepared. */
    reader->damaged |= !sqlite_reader_query(reader, query);
    while (sqlite_reader_next(reader))
        message_add(messages, &(EventRow){sqlite_reader_int(reader, 0), sqlite_reader_int(reader, 1),
                                          sqlite_reader_int(reader, 2), sqlite_reader_int(reader, 3),
                                          sqlite_reader_text(reader, 4), sqlite_reader_text(reader, 5),
                                          sqlite_reader_text(reader, 6)});
}

static void read_tables(Source *source, SqliteReader *reader, Notices *notices)
{
    MessageReader messages;
    message_reader_init(&messages, source);
    read_description(source, reader);

    if (source->layout == LAYOUT_OPERATORS)
        operators_read(source, reader);
    else if (source->layout == LAYOUT_MARKS)
        marks_read(&messages, reader, notices);
    else if (source->layout == LAYOUT_SLICE || source->layout == LAYOUT_MSTX)
        read_rows(&messages, reader);
    message_reader_finish(&messages, notices);

    if (reader->damaged)
        notice(notices, NOTICE_DAMAGE, source->path, "cut short or corrupt after %zu rows, which are kept",
               source->events.count + source->operators.count);
    else if (source->layout == LAYOUT_NONE)
        notice(notices, NOTICE_WARNING, source->path, "has none of the profiler's tables, so it is left out");
}

bool source_read(Source *source, Notices *notices, Error *err)
{
    vocabulary_init(&source->strings, &source->arena);
    source->dp_rank = str_of("");

    SqliteReader reader;
    bool opened = sqlite_reader_open(&reader, source->path, err) || sqlite_reader_salvage(&reader);
    source->layout = opened ? serving_layout_of(&reader) : LAYOUT_NONE;
    read_file_name(source);

    if (opened)
        read_tables(source, &reader, notices);
    else if (err->status != STATUS_INTERNAL)
        notice_error(notices, source->path, "left out: ", err);
    sqlite_reader_close(&reader);
    return opened || err->status != STATUS_INTERNAL;
}
