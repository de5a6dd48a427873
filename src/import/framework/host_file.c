#include <inttypes.h>

#include "codec/window.h"
#include "import/framework/reading.h"

typedef enum { NEXT_RECORD, NEXT_END, NEXT_CUT, NEXT_TOO_LONG } Next;

static Next take(Window *window, size_t head, size_t length, Str *record)
{
    if (length > TLV_LONGEST_VALUE)
        return NEXT_TOO_LONG;
    if (!window_need(window, head + length))
        return NEXT_CUT;

    *record = (Str){window->at + head, length};
    window->at += head + length;
    return NEXT_RECORD;
}

/* A last line needs no end. */
static Next next_line(Window *window, Str *record)
{
    const char *end;
    while (!(end = memchr(window->at, '\n', window_size(window))) && window_size(window) <= TLV_LONGEST_VALUE &&
           window_need(window, 2 * window_size(window)))
        continue;

    end = end ? end : memchr(window->at, '\n', window_size(window));
    return take(window, 0, end ? (size_t)(end + 1 - window->at) : window_size(window), record);
}

static Next next_record(Window *window, int row_size, Str *record)
{
    if (!window_need(window, 1))
        return NEXT_END;
    if (row_size == ROWS_OF_TEXT)
        return next_line(window, record);
    if (row_size != ROWS_OF_TLV)
        return take(window, 0, (size_t)row_size, record);
    return window_need(window, TLV_HEAD_SIZE) ? take(window, TLV_HEAD_SIZE, tlv_length(window->at), record) : NEXT_CUT;
}

static void report_end(const Window *window, Next next, const char *path, Notices *notices)
{
    if (window->input.problem)
        notice(notices, NOTICE_DAMAGE, path, "byte %" PRIu64 ": %s", window->bytes_read, window->input.problem);
    else if (next == NEXT_CUT)
        notice(notices, NOTICE_DAMAGE, path, "cut short at byte %" PRIu64 ", %zu bytes into a record",
               window->bytes_read, window_size(window));
    else if (next == NEXT_TOO_LONG)
        notice(notices, NOTICE_DAMAGE, path, "byte %" PRIu64 ": a record of more than 16 MiB; the rest is left out",
               window_offset(window));
    else if (!window->bytes_read) /* The profilers make a file when they have its first record. */
        notice(notices, NOTICE_DAMAGE, path, "empty");
}

void host_file_read(HostReader *reader, FrameworkFile file, RecordVisitor *visit, void *context)
{
    const char *path = reader->capture->layout.files[file];
    Window window;
    Error err;
    if (!path)
        return;
    if (!window_open(&window, path, &err)) {
        notice_error(reader->notices, path, "", &err);
        return;
    }

    uint64_t bad_count = 0, first_bad_at = 0, offset = 0;
    Next next;
    for (Str record; (next = next_record(&window, framework_formats[file].row_size, &record)) == NEXT_RECORD;) {
        if (!visit(context, record) && !bad_count++)
            first_bad_at = offset;
        offset = window_offset(&window);
    }

    if (bad_count)
        notice(reader->notices, NOTICE_DAMAGE, path, "%" PRIu64 " records make no sense, the first at byte %" PRIu64,
               bad_count, first_bad_at);
    report_end(&window, next, path, reader->notices);
    window_close(&window);
}
