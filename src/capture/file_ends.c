#include <unistd.h>

#include "base/text.h"
#include "capture/health.h"
#include "codec/tlv.h"
#include "codec/window.h"

enum { HEAD_SIZE = 32, SHORT_TAIL = 4096 };

typedef struct {
    Window window;
    uint64_t size;
    unsigned char head[HEAD_SIZE];
    Str tail;
} Ends;

/* A gzipped or converted file has to be read through. */
static bool read_packed_ends(Ends *ends, size_t tail_size)
{
    Window *window = &ends->window;
    window_need(window, HEAD_SIZE);
    memcpy(ends->head, window->at, MIN(window_size(window), (size_t)HEAD_SIZE));

    while (window_need(window, 2 * tail_size))
        window->at = window->end - tail_size;
    ends->size = window->bytes_read;
    ends->tail = (Str){window->at, window_size(window)};
    return !window->input.problem;
}

static bool read_ends(Ends *ends, size_t tail_size)
{
    const Input *input = &ends->window.input;
    if (!input_is_plain(input))
        return read_packed_ends(ends, tail_size);

    size_t length = (size_t)MIN(input->stored_size, tail_size);
    char *tail = buffer_room(&ends->window.memory, length);
    ends->size = input->stored_size;
    ends->tail = (Str){tail, length};
    return pread(input->fd, ends->head, HEAD_SIZE, 0) >= 0 &&
           pread(input->fd, tail, length, (off_t)(ends->size - length)) == (ssize_t)length;
}

typedef bool WholeTest(const Ends *ends, const void *context);

static FindingKind check_ends(const char *path, size_t tail_size, WholeTest *is_whole, const void *context,
                              FindingKind if_cut)
{
    Ends ends = {0};
    Error ignored;
    if (!window_open(&ends.window, path, &ignored))
        return FINDING_UNREADABLE;

    FindingKind finding = !read_ends(&ends, tail_size) ? if_cut
                          : !ends.size                 ? FINDING_EMPTY
                          : is_whole(&ends, context)   ? FINDING_KIND_COUNT
                                                       : if_cut;
    window_close(&ends.window);
    return finding;
}

static uint64_t big_endian(const unsigned char *at, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | at[i];
    return value;
}

/* SQLite's header has the size of a page at byte 16, where 1 means 65536, and their number at byte 28. */
static bool is_whole_database(const Ends *ends, const void *unused)
{
    (void)unused;
    uint64_t page_size = big_endian(ends->head + 16, 2);
    return memcmp(ends->head, "SQLite format 3", 16) == 0 &&
           ends->size >= (page_size == 1 ? 65536 : page_size) * big_endian(ends->head + 28, 4);
}

static bool is_whole_timeline(const Ends *ends, const void *unused)
{
    (void)unused;
    Str text = str_trim(ends->tail);
    bool is_object = memchr(ends->head, '{', 4) && !memchr(ends->head, '[', 4);
    if (is_object)
        return str_ends_with(text, "}");
    return str_cut_suffix(&text, "]") && (str_ends_with(str_trim(text), "}") || ends->size < 8);
}

static bool is_whole_table(const Ends *ends, const void *unused)
{
    (void)unused;
    return str_ends_with(ends->tail, "\n") || str_ends_with(ends->tail, "\r");
}

FindingKind check_result_file(const char *path, ResultKind kind)
{
    Str name = str_of(path);
    str_cut_suffix(&name, ".gz");
    bool is_database = kind == RESULT_DATABASE || kind == RESULT_PYTORCH_DATABASE || str_ends_with(name, ".db");

    WholeTest *test = is_database                                            ? is_whole_database
                      : kind == RESULT_TIMELINE || kind == RESULT_TRACE_VIEW ? is_whole_timeline
                                                                             : is_whole_table;
    return check_ends(path, SHORT_TAIL, test, NULL, FINDING_CUT_RESULT);
}

/* Values of one file have one type, so a whole file has one of that type that ends just where the file does. */
static bool is_whole_host_file(const Ends *ends, const void *context)
{
    const FrameworkFormat *format = context;
    if (format->row_size != ROWS_OF_TLV)
        return format->row_size == ROWS_OF_TEXT || ends->size % (uint64_t)format->row_size == 0;

    for (size_t size = TLV_HEAD_SIZE + 1; size <= ends->tail.len; size++) {
        const char *head = ends->tail.at + ends->tail.len - size;
        if (tlv_length(head) == size - TLV_HEAD_SIZE && tlv_type(head) == tlv_type((const char *)ends->head))
            return true;
    }
    return false;
}

FindingKind check_host_file(const char *path, const FrameworkFormat *format)
{
    FindingKind finding = check_ends(path, SHORT_TAIL, is_whole_host_file, format, FINDING_CUT_RECORDS);
    return finding == FINDING_CUT_RECORDS ? check_ends(path, MIB, is_whole_host_file, format, finding) : finding;
}
